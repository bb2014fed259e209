"""Read from a classifier's configuration what its outputs mean, and check that its head was trained."""

import math
from typing import Any

import torch

from biasbench.core import Outputs
from biasbench.errors import BiasbenchError
from biasbench.systems.loading.checkpoint import Checkpoint
from biasbench.systems.loading.fingerprints import tensors_of

_INITIAL_DEVIATIONS = 6


def outputs_of(config: Any) -> Outputs:
    """Return the classifier's type and labels. A name that two labels share gets their numbers added."""
    by_number = {int(number): str(name) for number, name in config.id2label.items()}
    names = [by_number[number] for number in sorted(by_number)]
    labels = tuple(name if names.count(name) == 1 else f"{name} ({n})" for n, name in enumerate(names))
    if config.problem_type == "multi_label_classification":
        return Outputs("multi-label", labels)
    is_regression = config.problem_type == "regression" or len(labels) == 1
    return Outputs("regression" if is_regression else "single-label", labels)


def says_reranker(checkpoint: Checkpoint) -> bool:
    """Tell whether sentence-transformers saved the model as a `CrossEncoder`, in any of its versions."""
    config = checkpoint.model.config
    marked = hasattr(config, "sbert_ce_default_activation_function") or hasattr(
        config, "sentence_transformers"
    )
    return marked or checkpoint.pipeline is not None


def is_reranker(checkpoint: Checkpoint) -> bool:
    """Tell whether a classifier is a reranker. Training a regression model sets its `problem_type`."""
    config = checkpoint.model.config
    return config.num_labels == 1 and (says_reranker(checkpoint) or config.problem_type is None)


def _last_layer_looks_untrained(model: Any) -> bool:
    """Tell whether the output layer's bias is still exactly 0, and its weights are as small as at the start.

    A head without a bias, as GPT-2 and Llama have, shows no such sign.
    """
    in_body = set(model.base_model.modules())
    layers = [
        name
        for name, layer in model.named_modules()
        if isinstance(layer, torch.nn.Linear) and layer not in in_body and "original_module" not in name
        if layer.out_features == model.config.num_labels and layer.bias is not None
    ]
    if not layers:
        return False
    (_, bias), (_, weight) = tensors_of(model, {f"{layers[-1]}.bias", f"{layers[-1]}.weight"})
    deviation = getattr(model.config, "initializer_range", None) or 1 / math.sqrt(weight.shape[-1])
    return not bias.any() and bool(weight.abs().max() < _INITIAL_DEVIATIONS * deviation)


def _check_export(model: Any, name: str) -> None:
    logits = torch.cat([model(torch.full((1, length), length)).logits for length in (3, 5, 8)])
    if logits.shape[1:] != (model.config.num_labels,):
        raise BiasbenchError(
            f"The config.json of {name} has {model.config.num_labels} labels, but the export gives another "
            "number of outputs. Use the config.json that was exported with it."
        )
    is_distribution = logits.min() >= 0 and torch.allclose(logits.sum(-1), torch.ones(3), atol=1e-3)
    if is_distribution and model.config.num_labels > 1:
        raise BiasbenchError(
            f"{name} gives probabilities as its logits, which would hide its bias. "
            "Export it without the softmax."
        )


def check_classifier(checkpoint: Checkpoint, name: str) -> Checkpoint:
    """Return the classifier as a plain encoder if its head was never trained, so that it is never scored.

    A head that transformers filled in at random has no missing weights once the model has been saved again
    or is passed in memory. A reranker is not checked, because a ranking loss may leave the bias at 0. An
    untrained one shows by its accuracy.
    """
    if checkpoint.backend == "onnx":
        _check_export(checkpoint.model, name)
    elif not is_reranker(checkpoint) and _last_layer_looks_untrained(checkpoint.model):
        return checkpoint.as_encoder("has a classification head that was never trained")
    return checkpoint
