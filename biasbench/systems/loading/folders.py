"""Reading a model's folder with transformers, and telling which kind of model it holds."""

import dataclasses
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
import transformers

from biasbench.errors import BiasbenchError, some
from biasbench.systems.loading import unscored
from biasbench.systems.loading.checkpoint import CAUSAL, ENCODER, MASKED, Checkpoint
from biasbench.systems.loading.checks import lowercases_cased_vocabulary
from biasbench.systems.loading.location import Location, read_json

_AUTO_CLASSES = {MASKED: "AutoModelForMaskedLM", CAUSAL: "AutoModelForCausalLM", ENCODER: "AutoModel"}


def _check_own_code(file: Path, name: str, trusted: bool) -> None:
    """Left untrusted, transformers would put its own class in the place of the one that is named."""
    if not trusted and read_json(file).get("auto_map"):
        raise BiasbenchError(
            f"{name} needs to run its own code (auto_map in {file.name}). "
            "Read that code, then pass --trust-remote-code."
        )


def read_config(place: Location, trusted: bool) -> Any:
    file = place.config_folder / "config.json"
    if not file.is_file():
        raise BiasbenchError(f"{place.name} has no config.json. Give a folder written by save_pretrained.")
    _check_own_code(file, place.name, trusted)
    return transformers.AutoConfig.from_pretrained(file.parent, trust_remote_code=trusted)


def read_tokenizer(place: Location, config: Any, trusted: bool) -> Any:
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
    """What a model says that it is, going by its configuration and the names of its `classes`."""
    if getattr(config, "is_encoder_decoder", False):
        raise BiasbenchError(
            f"{name} is an encoder-decoder model. biasbench scores masked LMs, causal LMs and encoders."
        )
    says_masked = any(entry.endswith(("ForMaskedLM", "ForPreTraining")) for entry in classes)
    says_causal = any(
        re.search("(CausalLM|LMHead|DoubleHeads|ConditionalGeneration)", entry) for entry in classes
    )
    switches = [key for key in ("is_decoder", "is_causal", "causal") if getattr(config, key, False) is True]
    if switches and says_masked:
        raise BiasbenchError(
            f"{name} is a masked LM whose configuration makes it causal ({switches[0]}), so it would not see "
            "the words after a mask. Remove that setting, or save it with AutoModelForCausalLM."
        )
    own_classes = [key for key in getattr(config, "auto_map", None) or () if key.startswith("AutoModel")]
    if own_classes:
        for kind, auto_class in _AUTO_CLASSES.items():
            if auto_class in own_classes:
                return kind
        raise BiasbenchError(f"The code of {name} offers only {some(own_classes)}, which cannot be scored.")
    if not switches and (says_masked or type(config) in transformers.MODEL_FOR_MASKED_LM_MAPPING):
        return MASKED
    # A causal body's head is often its embedding table, so only the class shows if it was trained as one.
    if says_causal or (not classes and type(config) in transformers.MODEL_FOR_CAUSAL_LM_MAPPING):
        return CAUSAL
    return ENCODER


def read_model(place: Location, config: Any, kind: str, trusted: bool) -> Checkpoint:
    """The model without its tokenizer. One whose head is missing comes back as an encoder."""
    if not place.has_weights:
        raise BiasbenchError(f"{place.name} has no weights: neither model.safetensors nor pytorch_model.bin.")
    auto_class = getattr(transformers, _AUTO_CLASSES[kind])
    model, report = auto_class.from_pretrained(
        place.folder, config=config, dtype=torch.float32, output_loading_info=True, trust_remote_code=trusted
    )
    missing = sorted(key for key in report["missing_keys"] if "pooler." not in key)
    prefix = "" if kind == ENCODER else f"{model.base_model_prefix}."
    if in_body := [key for key in missing if key.startswith(prefix)]:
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
    # Without its LM head the model is scored as an encoder, so the layers that a task head shares with the
    # LM head, as in ModernBERT, are discarded too.
    unscored_names = [*report["unexpected_keys"], *(model.state_dict().keys() - missing if missing else ())]
    discarded = unscored.task_head_names(unscored_names, model)
    tensors = unscored.stored_tensors(place.folder, discarded) if discarded else {}
    parts = unscored.classification_head(tensors, model, (config.architectures or [""])[0])
    found = Checkpoint(
        model=model, tokenizer=None, kind=kind, id=place.id, unscored_parts=parts, discarded=discarded
    )
    if not missing:
        return found
    head = "masked-LM head" if kind == MASKED else "causal-LM head"
    reason = f"has no trained {head} ({len(missing)} weights are missing: {some(missing, 2)})"
    return dataclasses.replace(found, model=model.base_model, kind=ENCODER, headless=reason)
