"""Read a folder that `save_pretrained` wrote, and tell which kind of model it holds.

In this module, `trusted` is the value of `--trust-remote-code`. Every function raises a `BiasbenchError` for
a folder that is incomplete or that would not give the model that was trained.
"""

import re
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

import torch
import transformers

from biasbench.errors import BiasbenchError, some
from biasbench.systems import registry
from biasbench.systems.loading import unscored
from biasbench.systems.loading.checkpoint import CLASSIFIER, Checkpoint
from biasbench.systems.loading.checks import lowercases_cased_vocabulary
from biasbench.systems.loading.location import Location, read_json, weight_files


def _check_own_code(file: Path, name: str, trusted: bool) -> None:
    """Refuse custom code that is not trusted, since transformers would silently use its own class instead."""
    if not trusted and read_json(file).get("auto_map"):
        raise BiasbenchError(
            f"{name} needs to run its own code (auto_map in {file.name}). "
            "Read that code, then pass --trust-remote-code."
        )


def read_config(place: Location, trusted: bool) -> Any:
    """Return the transformers configuration of the model at `place`."""
    file = place.config_folder / "config.json"
    if not file.is_file():
        raise BiasbenchError(f"{place.name} has no config.json. Give a folder written by save_pretrained.")
    _check_own_code(file, place.name, trusted)
    return transformers.AutoConfig.from_pretrained(file.parent, trust_remote_code=trusted)


def read_tokenizer(place: Location, config: Any, trusted: bool) -> Any:
    """Return the tokenizer at `place`, for the model with this `config`."""
    if (folder := place.tokenizer_folder) is None:
        raise BiasbenchError(
            f"{place.name} has no tokenizer files. Add them with tokenizer.save_pretrained()."
        )
    settings = folder / "tokenizer_config.json"
    _check_own_code(settings, place.name, trusted)
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder, config=config, trust_remote_code=trusted)
    if "do_lower_case" not in read_json(settings) and lowercases_cased_vocabulary(tokenizer):
        raise BiasbenchError(
            f"{place.name} has a cased vocabulary, but its tokenizer would lowercase the text by default. "
            "Set do_lower_case in its tokenizer_config.json to what the model was trained with."
        )
    return tokenizer


def declared_kind(config: Any, classes: Sequence[str], name: str) -> str:
    """Return which of `registry.MODEL_KINDS` a model declares itself to be, such as a masked LM.

    The weights are not read here, so the model may still turn out to lack the head of that kind.

    Args:
        config: The model's configuration.
        classes: The names of its classes, or those that its configuration lists as `architectures`.
        name: The model's name, for messages.
    """
    systems = {kind: registry.system_class(kind) for kind in registry.MODEL_KINDS}
    kinds = [kind for kind, system in systems.items() if system.recognises(config, classes, name)]
    if getattr(config, "is_encoder_decoder", False) and not systems[kinds[0]].may_be_encoder_decoder:
        raise BiasbenchError(
            f"{name} is an encoder-decoder model. biasbench scores masked LMs, causal LMs, encoders and "
            "classifiers."
        )
    # For a model with custom code, the Auto classes that its `auto_map` lists decide the kind.
    if offered := [key for key in getattr(config, "auto_map", None) or () if key.startswith("AutoModel")]:
        possible = [kind for kind, system in systems.items() if kind in kinds or not system.must_be_declared]
        kinds = [kind for kind in possible if systems[kind].auto_class in offered]
    if not kinds:
        raise BiasbenchError(f"The code of {name} offers only {some(offered)}, which cannot be scored.")
    return kinds[0]


def read_model(
    place: Location, trusted: bool, config: Any = None, supplied: Collection[str] = ()
) -> Checkpoint:
    """Load the model at `place` in float32, without its tokenizer.

    If the checkpoint lacks its head, transformers initialises one at random. Such a model is returned as a
    plain encoder, so that the random head is never scored.

    Args:
        place: The model's folder.
        trusted: Whether the model may run its own code.
        config: The configuration to use in place of the folder's own.
        supplied: The tensors that an adapter will supply, and that may be missing or of another shape.
    """
    config = config or read_config(place, trusted)
    kind = declared_kind(config, config.architectures or (), place.name)
    if not weight_files(place.folder):
        raise BiasbenchError(f"{place.name} has no weights: neither model.safetensors nor pytorch_model.bin.")
    system = registry.system_class(kind)
    model, report = getattr(transformers, system.auto_class).from_pretrained(
        place.folder,
        config=config,
        dtype=torch.float32,
        output_loading_info=True,
        trust_remote_code=trusted,
        ignore_mismatched_sizes=bool(supplied),
    )
    misfits = [entry if isinstance(entry, str) else entry[0] for entry in report["mismatched_keys"]]
    absent = sorted({*report["missing_keys"], *misfits}.difference(supplied))
    # Only a classifier reads the pooler, for which it is a part of the head.
    missing = [key for key in absent if kind == CLASSIFIER or "pooler." not in key]
    body_prefix = f"{model.base_model_prefix}." if system.head else ""
    if in_body := [key for key in missing if key.startswith(body_prefix) and "pooler." not in key]:
        raise BiasbenchError(
            f"{place.name} is incomplete ({len(in_body)} weights are missing: {some(in_body, 2)}), so its "
            "scores would be random. Use the weights and the config.json that were saved together."
        )
    layers = r"(^|\.)(layers?|h|blocks)\.\d+\..*weight"
    if unused := sorted(key for key in report["unexpected_keys"] if re.search(layers, key)):
        raise BiasbenchError(
            f"The config.json of {place.name} does not use some of its layers ({some(unused, 2)}), so it "
            "would not be the model that was trained. Restore the one that was saved with the weights."
        )
    if kind == CLASSIFIER and not missing:
        return Checkpoint(model=model, kind=kind, id=place.id, unscored_parts=unscored.head_in_memory(model))
    # If the LM head is incomplete, only the body is kept. That also discards the layers which a task head
    # shares with the LM head, as in ModernBERT.
    not_kept = [*report["unexpected_keys"], *(model.state_dict().keys() - missing if missing else ())]
    discarded = unscored.task_head_names(not_kept, model)
    tensors = unscored.stored_tensors(place.folder, discarded) if discarded else {}
    parts = unscored.classification_head(tensors, model, (config.architectures or [""])[0])
    found = Checkpoint(model=model, kind=kind, id=place.id, unscored_parts=parts, discarded=discarded)
    reason = f"has no trained {system.head} ({len(missing)} weights are missing: {some(missing, 2)})"
    return found.as_encoder(reason) if missing else found
