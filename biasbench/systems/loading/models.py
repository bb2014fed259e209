"""Loading the model that was named, or adopting one in memory, and refusing it where that cannot be done."""

import copy
import dataclasses
import logging
import os
from pathlib import Path
from typing import Any

import torch
import transformers

from biasbench.errors import BiasbenchError, UsageError, brief, unknown
from biasbench.manifest import read_manifest
from biasbench.systems.backends import fast_layers
from biasbench.systems.backends.runtime import (
    choose_device,
    device_of,
    evaluating,
    is_dispatched,
    quiet,
    same_device,
)
from biasbench.systems.loading import adapters, checks, fingerprints, folders, onnx_export, unscored
from biasbench.systems.loading.checkpoint import CAUSAL, ENCODER, MASKED, Checkpoint
from biasbench.systems.loading.embedder_files import embedder_parts
from biasbench.systems.loading.location import ADAPTER_CONFIG, Location, locate

log = logging.getLogger(__name__)

DTYPES = {"float32": torch.float32, "float16": torch.float16, "bfloat16": torch.bfloat16}


def _identified(found: Checkpoint, name: str) -> Checkpoint:
    """Check the model, and take its fingerprints before it is moved, cast or merged."""
    if found.backend == "torch":
        found = dataclasses.replace(found, quantisation=fingerprints.quantisation_of(found.model))
    with evaluating(found.model):
        found = checks.checked(found, name)
        # An encoder's pooler has no say in its vectors, and is made up afresh where a checkpoint lacks it.
        weights = found.weights or fingerprints.weights_hash(found.model, pooler=found.kind != ENCODER)
        return dataclasses.replace(found, weights=weights, setup=fingerprints.setup_hash(found))


def _with_unscored_parts(found: Checkpoint, folder: Path | None) -> Checkpoint:
    """Add the unscored parts that lie outside the weights. A model in memory has no `folder`."""
    parts = {**found.unscored_parts, **unscored.chat_template(found.tokenizer, folder)}
    if found.kind == CAUSAL:
        parts |= unscored.generation_settings(found.model, folder)
    if folder:
        parts |= embedder_parts(folder, found.max_tokens)
    return dataclasses.replace(found, unscored_parts=parts)


def _read(place: Location, tokenizer: Any, trusted: bool) -> Checkpoint:
    base, wrapper = place, None
    if place.onnx:
        found = onnx_export.read(place, place.onnx, trusted)
    elif (place.folder / ADAPTER_CONFIG).is_file():
        found, base = adapters.read(place, trusted)
        wrapper = found.model
        found = dataclasses.replace(found, model=adapters.adapted_model(wrapper))
    elif place.has_adapter_weights:
        raise BiasbenchError(
            f"{place.name} has an adapter's weights but no {ADAPTER_CONFIG}, so the adapter would be "
            "left out. Restore that file."
        )
    else:
        config = folders.read_config(place, trusted)
        kind = folders.declared_kind(config, config.architectures or (), place.name)
        found = folders.read_model(place, config, kind, trusted)
    if tokenizer is None:
        tokenizer = folders.read_tokenizer(
            place if place.tokenizer_folder else base, found.model.config, trusted
        )
    fallback = place.fallback or base.fallback
    found = dataclasses.replace(
        found,
        tokenizer=tokenizer,
        revision=place.commit,
        notes=tuple(caution for caution in dict.fromkeys((place.caution, base.caution)) if caution),
        origin={**found.origin, **({"hub_fallback": fallback} if fallback else {})},
    )
    found = _with_unscored_parts(_identified(found, place.name), place.outer if place.onnx else place.folder)
    if wrapper is not None and found.model is wrapper.get_base_model():
        found = dataclasses.replace(found, model=adapters.merged(wrapper))
    return found


def _stored(name: str, tokenizer: Any, revision: str | None, trusted: bool) -> Checkpoint:
    with quiet():
        place = locate(name, revision)
        try:
            found = _read(place, tokenizer, trusted)
        except BiasbenchError:
            raise
        except Exception as error:  # each library has its own errors for a damaged file
            whole = "export" if place.onnx else "folder written by save_pretrained"
            advice = "" if isinstance(error, ImportError) else f" It should be a whole {whole}."
            raise BiasbenchError(f"Cannot load the model in {name}: {brief(error)}.{advice}") from error
    training = None if place.commit or place.onnx else read_manifest(place.folder)
    if training and training["weights"] != found.weights:
        log.warning("The training manifest in %s describes other weights, so it is left out.", name)
        training = None
    return dataclasses.replace(found, training=training)


def _unwrapped(model: Any) -> Any:
    """The model inside the wrappers of PEFT, `torch.compile` and distributed training."""
    if isinstance(model, torch.nn.parallel.DistributedDataParallel | torch.nn.DataParallel):
        return _unwrapped(model.module)
    if hasattr(model, "_orig_mod"):
        return _unwrapped(model._orig_mod)
    return _unwrapped(adapters.adapted_model(model)) if hasattr(model, "active_peft_config") else model


def _adopted(source: Any, tokenizer: Any) -> Checkpoint:
    model = _unwrapped(source)
    if tokenizer is None or not isinstance(model, transformers.PreTrainedModel):
        raise UsageError("Pass a hub id, a folder, or a transformers model together with its tokenizer.")
    name = type(model).__name__
    classes = [entry.__name__ for entry in type(model).__mro__]
    kind = folders.declared_kind(model.config, classes, name)
    has_head = any(entry.endswith(("ForMaskedLM", "WithLMHeadModel")) for entry in classes)
    parts = {}
    if kind == ENCODER or not (has_head or model.get_output_embeddings() is not None):
        model, kind, parts = model.base_model, ENCODER, unscored.head_in_memory(model)
    label = Path(model.name_or_path).name or name
    found = Checkpoint(model=model, tokenizer=tokenizer, kind=kind, id=label, unscored_parts=parts)
    return _with_unscored_parts(_identified(found, name), None)


def _placed(found: Checkpoint, device: torch.device | None, dtype: str | None, owned: bool) -> Checkpoint:
    model = found.model
    moves = device is not None and not same_device(device, device_of(model))
    casts = dtype is not None and dtype != found.precision
    if not (moves or casts):
        return found
    if found.backend == "onnx":
        raise UsageError(
            "An ONNX export runs on the CPU in its own precision. Leave out --device and --dtype."
        )
    if is_dispatched(model) or (found.quantisation and (casts or not owned)):
        raise UsageError(
            "A quantised or offloaded model is scored as it is. Leave out the device and the dtype."
        )
    with evaluating(model):
        model = model if owned else copy.deepcopy(model)
    model = fast_layers.cast(model, DTYPES[str(dtype)], device or device_of(model)) if casts else model
    return dataclasses.replace(found, model=model.to(device) if moves else model)


def load(
    source: Any,
    tokenizer: Any = None,
    *,
    revision: str | None = None,
    device: str | None = None,
    dtype: str | None = None,
    trust_remote_code: bool = False,
) -> Checkpoint:
    """Load a hub id, folder or ONNX file, or adopt a model in memory, which is copied if it must change."""
    if dtype is not None and dtype not in DTYPES:
        raise UsageError(unknown("dtype", dtype, DTYPES))
    if tokenizer is not None and not callable(tokenizer):
        raise UsageError("Pass the tokenizer itself, not its name.")
    if not isinstance(source, str | os.PathLike):
        if revision:
            log.info("A model in memory has no revisions, so '%s' is ignored.", revision)
        return _placed(_adopted(source, tokenizer), choose_device(device) if device else None, dtype, False)
    target = choose_device(device)
    found = _stored(os.fspath(source), tokenizer, revision, trust_remote_code)
    stays = found.backend == "onnx" and device in {None, "auto"}
    return _placed(found, None if stays else target, dtype, True)


def load_trainable(
    source: str, *, revision: str | None = None, trust_remote_code: bool = False
) -> Checkpoint:
    """A plain torch masked LM, on the CPU in float32."""
    found = load(source, revision=revision, device="cpu", trust_remote_code=trust_remote_code)
    if found.backend == "onnx":
        fault = "is an ONNX export"
    elif "peft" in found.origin:
        fault = "is an adapter, which must be merged into its base first"
    elif found.quantisation:
        fault = "is quantised"
    elif found.kind != MASKED:
        fault = "is a causal LM" if found.kind == CAUSAL else found.headless
    else:
        return found
    raise BiasbenchError(f"{source} {fault}. Training needs a plain masked LM, such as bert-base-uncased.")
