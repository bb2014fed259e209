"""Forward paths for masked LMs, encoders and classifiers, and the check that picks the fastest correct one.

A forward path is one way to compute a model's logits at chosen positions. The plain path is the model's own
forward pass. A faster path skips work, and is used only if it agrees with the plain one on a few inputs.
"""

import inspect
import itertools
import logging
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch

from biasbench.errors import brief
from biasbench.systems.backends.fast_layers import Layers, fastest_layers, own_layers
from biasbench.systems.backends.masked_positions import Where, only_at, paths_for
from biasbench.systems.backends.protocol import Ids
from biasbench.systems.backends.runtime import device_of

log = logging.getLogger(__name__)

Input = tuple[Ids, Sequence[Any]]
"""Token ids, and the positions whose logits are wanted."""

Forward = Callable[[Sequence[Input]], Iterable[torch.Tensor]]
"""Yields a row of logits for each wanted position, in order. The rows come in parts, to save memory."""

PLAIN = "plain"
_FULL_LOGITS_TOKENS = 512  # The plain path holds logits for every token, so its batches must be smaller.
_REDUCED_TOLERANCE = {torch.float16: 0.05, torch.bfloat16: 0.4}


@dataclass(frozen=True)
class ForwardPath:
    """A named way to compute logits, with the layers that stand in for the model's own while it runs."""

    name: str
    forward: Forward
    layers: Layers

    def __call__(self, inputs: Sequence[Input]) -> Iterator[torch.Tensor]:
        # The model gets its own layers back before each yield, so a caller that fails leaves it unchanged.
        with self.layers.in_place():
            parts = iter(self.forward(inputs))
        while True:
            with self.layers.in_place():
                logits = next(parts, None)
            if logits is None:
                return
            yield logits


def logits_of(output: Any) -> torch.Tensor:
    """Take the LM head's logits from a model's output. A model for pre-training calls them otherwise."""
    return output.prediction_logits if hasattr(output, "prediction_logits") else output.logits


def model_inputs(model: Any, ids: torch.Tensor, attention: torch.Tensor | None = None) -> dict[str, Any]:
    """Build the keyword arguments for a pass over `ids`. Without an `attention` mask, nothing is padding."""
    if model.config.model_type == "fnet":  # FNet has no attention, and transformers 4 refuses a mask for it.
        return {"input_ids": ids, "return_dict": True}
    mask = torch.ones_like(ids) if attention is None else attention
    return {"input_ids": ids, "attention_mask": mask, "return_dict": True}


def logits_at(
    model: Any, ids: torch.Tensor, where: Where, attention: torch.Tensor, path: str
) -> torch.Tensor:
    """Run a masked LM on one batch.

    Args:
        model: The masked LM.
        ids: The batch of token ids.
        where: The rows and columns of the positions whose logits are wanted.
        attention: The attention mask.
        path: The name of the forward path that `choose` gave.

    Returns:
        One row of logits for each wanted position.
    """
    given = model_inputs(model, ids, attention)
    if path == PLAIN:
        return logits_of(model(**given))[where]
    with only_at(model, path, where, ids.shape):
        return logits_of(model(**given))[0]


def _equal_lengths(inputs: Sequence[Input], budget: int | None) -> Iterator[list[Input]]:
    """Split `inputs` into runs of one length, each with at most `budget` tokens or else a single input."""
    for length, run in itertools.groupby(inputs, key=lambda entry: len(entry[0])):
        group = list(run)
        size = max(1, budget // length) if budget else len(group)
        yield from (group[start : start + size] for start in range(0, len(group), size))


def masked_logits(model: Any, path: str = PLAIN, budget: int | None = None) -> Forward:
    """Make a masked LM's forward function for the named `path`, with at most `budget` tokens in a pass.

    Only inputs of equal length share a pass, so padding cannot change a score.
    """

    def forward(inputs: Sequence[Input]) -> Iterator[torch.Tensor]:
        for group in _equal_lengths(inputs, budget or (_FULL_LOGITS_TOKENS if path == PLAIN else None)):
            ids = torch.tensor([ids for ids, _ in group], device=device_of(model))
            pairs = [(row, position) for row, (_, positions) in enumerate(group) for position in positions]
            rows, columns = torch.tensor(pairs).T
            yield logits_at(model, ids, (rows, columns), torch.ones_like(ids), path)

    return forward


def applying(function: Callable[[Sequence[Any]], torch.Tensor], budget: int | None = None) -> Forward:
    """Make a forward function from a `function` that gives a row for each of some equally long inputs."""
    return lambda inputs: (function(group).float() for group in _equal_lengths(inputs, budget))


def mean_states(model: Any, inputs: Sequence[tuple[Ids, Any]]) -> torch.Tensor:
    """Compute each input's mean last-layer hidden state. The inputs must be of equal length."""
    ids = torch.tensor([ids for ids, _ in inputs], device=device_of(model))
    return model.base_model(**model_inputs(model, ids))[0].float().mean(1)


def class_logits(model: Any, inputs: Sequence[tuple[Ids, Any]]) -> torch.Tensor:
    """Run a classifier on inputs of equal length, each of which is its token ids and its token types."""
    # A decoder finds the end of a text by its padding token, and refuses a batch if it has none. An
    # encoder-decoder refuses a batch whose rows differ in their number of end tokens.
    config = model.config
    needs_single_inputs = getattr(config, "pad_token_id", None) is None or getattr(
        config, "is_encoder_decoder", False
    )
    if needs_single_inputs and len(inputs) > 1:
        return torch.cat([class_logits(model, [entry]) for entry in inputs])
    given = model_inputs(model, torch.tensor([ids for ids, _ in inputs], device=device_of(model)))
    # Some tokenizers give token types that their model does not take.
    if inputs[0][1] and "token_type_ids" in inspect.signature(type(model).forward).parameters:
        given["token_type_ids"] = torch.tensor([types for _, types in inputs], device=device_of(model))
    return model(**given).logits


def first_agreeing(
    model: Any,
    paths: Mapping[str, Forward],
    plain: Forward,
    probe: Sequence[Input],
    tolerance: float = 1e-4,
    tuned: bool = True,
) -> ForwardPath:
    """Pick the first of `paths` that agrees with the plain pass, or else the plain pass itself.

    Args:
        model: The model.
        paths: The faster forward functions by name, fastest first.
        plain: The plain forward function. It is run on one input at a time to get the expected values.
        probe: The few inputs to compare on.
        tolerance: How far the log-probabilities of the 20 likeliest tokens may differ in float32.
        tuned: Whether to try each path with the layers of `fast_layers` before the model's own.
    """
    reference = ForwardPath(PLAIN, plain, own_layers(model))
    expected = torch.cat([logits for entry in probe for logits in reference([entry])]).float().log_softmax(-1)
    likeliest = expected.topk(min(20, expected.shape[-1])).indices
    layers = [fastest_layers(model), reference.layers] if tuned else [reference.layers]
    for (name, function), chosen in itertools.product({**paths, PLAIN: plain}.items(), layers):
        if (path := ForwardPath(name, function, chosen)) == reference:
            break
        try:
            got = torch.cat(list(path(probe))).float().log_softmax(-1)
            error = (got - expected).gather(1, likeliest).abs().max()
            if got.shape == expected.shape and error <= _REDUCED_TOLERANCE.get(model.dtype, tolerance):
                return path
            log.debug("The %s path on %s is off by %g.", name, chosen.name, error)
        except Exception as failure:  # A fast path may fail in any way on an architecture it does not know.
            log.debug("The %s path on %s does not fit: %s.", name, chosen.name, brief(failure))
    return reference


def choose(model: Any, probe: Sequence[Input], tuned: bool = True) -> ForwardPath:
    """Pick the fastest correct path for a masked LM. The arguments are those of `first_agreeing`."""
    paths = {path: masked_logits(model, path) for path in paths_for(model)}
    return first_agreeing(model, paths, masked_logits(model), probe, tuned=tuned)
