"""Read and fingerprint what sentence-transformers adds to a model: its pooling, later layers and prompts.

Only the `ranking` task runs these parts. Their files are read directly, so that the other tasks do not need
the library. Settings are reduced to one spelling, because its versions write them differently.
"""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from biasbench.systems.loading.checkpoint import PIPELINE_PARTS, Pipeline
from biasbench.systems.loading.location import MODULES_FILE, read_json
from biasbench.systems.loading.unscored import content_hash, stored_tensors, tensor_hashes

GENERAL_SETTINGS, INPUT_SETTINGS = "config_sentence_transformers.json", "sentence_bert_config.json"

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
    general = read_json(folder / GENERAL_SETTINGS)
    inputs = read_json(folder / INPUT_SETTINGS)
    pooled_text = [inputs.get("max_seq_length") or max_tokens, bool(inputs.get("do_lower_case"))]
    pooling: list[Any] = []
    later: list[Any] = []
    for module in read_json(folder / MODULES_FILE):
        class_name = module["type"].rpartition(".")[2]
        if class_name == "Pooling":
            pooling.append([_pooling(folder / module["path"]), pooled_text])
        elif module["path"]:  # The module at the top of the folder is the transformer itself.
            later.append([class_name, _layer(folder / module["path"])])
    last_steps = {key: general.get(key) for key in ("similarity_fn_name", "truncate_dim")}
    last_steps |= {
        key: inputs.get(key) or None for key in ("query_length", "document_length", "processing_kwargs")
    }
    later += _without_defaults(last_steps).items()
    prompts = {name: text for name, text in (general.get("prompts") or {}).items() if text}
    contents = (pooling, later, prompts and [prompts, general.get("default_prompt_name")])
    return {name: content_hash(part) for name, part in zip(PIPELINE_PARTS, contents, strict=True) if part}


def pipeline_in(folder: Path) -> Pipeline | None:
    """Describe the sentence-transformers model in `folder`, or return None if the folder holds none."""
    if not (modules := read_json(folder / MODULES_FILE)):
        return None
    general = read_json(folder / GENERAL_SETTINGS)
    layers = [(module["type"].rpartition(".")[2], folder / module["path"]) for module in modules[1:]]
    pooling = [_pooling(path)[0] for name, path in layers if name == "Pooling"]
    kinds = {"CrossEncoder": "reranker", "SentenceTransformer": "embedder" if pooling else "unsupported"}
    only_pools = all(name in {"Pooling", "Normalize"} for name, _ in layers) and not general.get(
        "truncate_dim"
    )
    has_prompts = any((general.get("prompts") or {}).values())
    return Pipeline(
        kind=kinds.get(general.get("model_type", "SentenceTransformer"), "unsupported"),
        folder=folder,
        pools_by_mean=pooling == [["mean"]] and only_pools and not has_prompts,
    )


def write_settings(instance: Any, folder: Path) -> None:
    """Save a sentence-transformers model without its transformer, so that it can be read like a folder."""
    modules = []
    for number, layer in enumerate(instance):
        modules.append({"path": str(number) if number else "", "type": type(layer).__qualname__})
        if number:
            (folder / str(number)).mkdir()
            layer.save(str(folder / str(number)))
    general = ("model_type", "prompts", "default_prompt_name", "similarity_fn_name", "truncate_dim")
    inputs = ("max_seq_length", "do_lower_case", "query_length", "document_length", "processing_kwargs")
    files = {
        MODULES_FILE: modules,
        GENERAL_SETTINGS: {key: getattr(instance, key, None) for key in general},
        INPUT_SETTINGS: {key: getattr(instance[0], key, None) for key in inputs},
    }
    for name, content in files.items():
        (folder / name).write_text(json.dumps(content, default=str))
