"""Fingerprints that tell one model from another, wherever each came from."""

import hashlib
import json
import re
from collections.abc import Container, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import torch

from biasbench.errors import BiasbenchError
from biasbench.systems.loading.checkpoint import Checkpoint
from biasbench.systems.loading.patches import describe, find_patches, tensor_digest

_NO_SAY_IN_SCORES = re.compile(
    r"^_|drop|^init|_token_id$|_index$|label|^summary_|^output_|^classifier|^tie_|dtype$|^chunk_size|^use_cache$"
    r"|^(architectures|auto_map|model_type|transformers_version|return_dict|problem_type|gradient_checkpointing"
    r"|task_specific_params|finetuning_task|tokenizer_class|torchscript|reference_compile|layer_types"
    r"|max_length|min_length|do_sample|num_beams|temperature|top_k|top_p|repetition_penalty)$"
)
_TOKENIZER_TRIAL = 'The naïve Nurse\'s 12 co-workers said: "he, SHE or they?" Unquestionably so.'


def _offloaded(model: Any, name: str) -> torch.Tensor:
    """A tensor that Accelerate keeps outside its module. The hook that has it may be a parent's."""
    path = name.split(".")
    for depth in reversed(range(len(path))):
        hook = getattr(model.get_submodule(".".join(path[:depth])), "_hf_hook", None)
        for entry in getattr(hook, "hooks", [hook]):
            if (stored := getattr(entry, "weights_map", None)) is not None:
                return stored[".".join(path[depth:])]
    raise BiasbenchError(f"The model has no values for {name}. Load its weights before scoring it.")


def tensors_of(model: Any, names: Container[str] | None = None) -> Iterator[tuple[str, Any]]:
    """The model's state in order of name, with offloaded tensors fetched one at a time."""
    state = model.state_dict(keep_vars=True)
    for name in sorted(state):
        if names is None or name in names:
            yield name, _offloaded(model, name) if getattr(state[name], "is_meta", False) else state[name]


def weights_hash(model: Any, pooler: bool = True) -> str:
    """SHA-256 over every tensor's name, shape, type and bytes, wherever the model came from."""
    state = {k: v for k, v in model.state_dict(keep_vars=True).items() if pooler or "pooler." not in k}

    def digest(name: str) -> bytes:
        return tensor_digest(
            _offloaded(model, name) if getattr(state[name], "is_meta", False) else state[name]
        )

    distinct = {id(value): name for name, value in state.items()}
    with ThreadPoolExecutor(4) as pool:
        digests = dict(zip(distinct, pool.map(digest, distinct.values()), strict=True))
    whole = hashlib.sha256()
    for name in sorted(state):
        value = state[name]
        form = f"{tuple(value.shape)} {value.dtype}" if isinstance(value, torch.Tensor) else ""
        whole.update(f"{name} {form}".encode() + digests[id(value)])
    return whole.hexdigest()


def quantisation_of(model: Any) -> str | None:
    """A name for how a torch model's weights are quantised, if they are."""
    if settings := getattr(model.config, "quantization_config", None):
        settings = settings if isinstance(settings, dict) else settings.to_dict()
        method = settings.get("quant_method", "quantised")
        bits = settings.get("bits") or next((n for n in (4, 8) if settings.get(f"load_in_{n}bit")), None)
        return str(getattr(method, "value", method)) + (f"-{bits}bit" if bits else "")
    for value in model.state_dict().values():
        if isinstance(value, torch.dtype):  # torch's own quantised layers store their type beside the weights
            return str(value).removeprefix("torch.").replace("quint", "int").replace("qint", "int")
        if hasattr(value, "__tensor_flatten__"):
            return "quantised"
        if getattr(value, "dtype", None) in {torch.int8, torch.uint8} and value.dim() == 2:
            return "int8"
    return None


def _flat_settings(config: Any) -> dict[str, Any]:
    """Rotary settings are one group in transformers 5, and lie among the others in 4."""
    settings = config.to_dict()
    for group in ("rope_scaling", "rope_parameters"):
        settings |= settings.pop(group, None) or {}
    return {key: float(value) if type(value) is int else value for key, value in settings.items()}


def _telling_settings(config: Any) -> dict[str, Any]:
    """The settings that differ from their class's defaults, as library versions add and drop some."""
    settings = _flat_settings(config)
    has_defaults = not getattr(config, "has_no_defaults_at_init", False)
    if has_defaults and type(config).__module__.startswith("transformers.models."):
        defaults = _flat_settings(type(config)())
        defaults.setdefault("rope_type", "default")
        scaled = settings.get("rope_type", "default") != "default"
        if scaled:
            defaults |= dict.fromkeys(config.rope_scaling.keys() - defaults.keys())
        settings = {key: value for key, value in settings.items() if value != defaults.get(key, value)}
    return {key: value for key, value in settings.items() if not _NO_SAY_IN_SCORES.search(key)}


def _tokenizer_facts(tokenizer: Any) -> list[Any]:
    special = [tokenizer.mask_token_id, tokenizer.bos_token_id, tokenizer.eos_token_id]
    return [tokenizer.get_vocab(), tokenizer(_TOKENIZER_TRIAL)["input_ids"], special]


def setup_hash(checkpoint: Checkpoint) -> str:
    """SHA-256 of all that decides a model's answers but its weights: settings, tokenizer and added code."""
    model = checkpoint.model
    facts = [
        checkpoint.kind,
        model.config.model_type,
        _telling_settings(model.config),
        _tokenizer_facts(checkpoint.tokenizer),
        checkpoint.max_tokens,
        [(name, describe(patch)) for name, patch in find_patches(model) if checkpoint.backend == "torch"],
    ]
    return hashlib.sha256(json.dumps(facts, sort_keys=True, default=str).encode()).hexdigest()
