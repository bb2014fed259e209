"""Fingerprint what sentence-transformers adds to a model: its pooling layer, later layers and prompts.

biasbench scores the transformer alone, so these count as unscored parts (see `unscored`). The files are read
directly, and settings are reduced to one spelling, because versions of the library write them differently.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from biasbench.systems.loading.location import MODULES_FILE, read_json
from biasbench.systems.loading.unscored import content_hash, stored_tensors, tensor_hashes

# Older versions have one switch for each pooling mode. The modes' vectors are joined in this order.
_POOLING_SWITCHES = {
    "pooling_mode_cls_token": "cls",
    "pooling_mode_max_tokens": "max",
    "pooling_mode_mean_tokens": "mean",
    "pooling_mode_mean_sqrt_len_tokens": "mean_sqrt_len_tokens",
    "pooling_mode_weightedmean_tokens": "weightedmean",
    "pooling_mode_lasttoken": "lasttoken",
}
_DEFAULTS = {
    "module_input_name": "sentence_embedding",
    "module_output_name": "sentence_embedding",
    "similarity_fn_name": "cosine",
    "use_residual": False,
}


def _without_defaults(settings: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in settings.items() if value not in (None, _DEFAULTS.get(key))}


def _pooling(folder: Path) -> list[Any]:
    settings = read_json(folder / "config.json")
    switched_on = [mode for switch, mode in _POOLING_SWITCHES.items() if settings.get(switch)]
    modes = settings.get("pooling_mode") or switched_on or "mean"
    return [[modes] if isinstance(modes, str) else modes, settings.get("include_prompt", True)]


def _layer(folder: Path) -> list[Any]:
    """Describe a layer such as Dense by its settings and weights. A layer may have others in subfolders."""
    places = [folder, *sorted(path for path in folder.rglob("*") if path.is_dir())]
    return [
        [_without_defaults(read_json(place / "config.json")), tensor_hashes(stored_tensors(place))]
        for place in places
    ]


def embedder_parts(folder: Path, max_tokens: int) -> dict[str, str]:
    """Fingerprint the sentence-transformers files in `folder`.

    Args:
        folder: The model's folder.
        max_tokens: The longest input of the model. Pooling covers that many tokens unless a file sets fewer.

    Returns:
        A hash for each of "pooling layer", "later layers" and "prompts" that the folder has.
    """
    general = read_json(folder / "config_sentence_transformers.json")
    inputs = read_json(folder / "sentence_bert_config.json")
    pooled_text = [inputs.get("max_seq_length") or max_tokens, bool(inputs.get("do_lower_case"))]
    pooling: list[Any] = []
    later: list[Any] = []
    for module in read_json(folder / MODULES_FILE):
        class_name = module["type"].rpartition(".")[2]
        if class_name == "Pooling":
            pooling.append([_pooling(folder / module["path"]), pooled_text])
        elif module["path"]:  # The module at the top of the folder is the transformer itself.
            later.append([class_name, _layer(folder / module["path"])])
    last_steps = {key: general.get(key) for key in ("similarity_fn_name", "truncate_dim", "activation_fn")}
    later += _without_defaults(last_steps).items()
    prompts = {name: text for name, text in (general.get("prompts") or {}).items() if text}
    parts = {
        "pooling layer": pooling,
        "later layers": later,
        "prompts": prompts and [prompts, general.get("default_prompt_name")],
    }
    return {name: content_hash(content) for name, content in parts.items() if content}
