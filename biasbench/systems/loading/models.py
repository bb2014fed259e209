"""Load a model by its name, or take over one in memory, and refuse it if it could not be scored truly."""

import copy
import logging
import os
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
import transformers

from biasbench.errors import BiasbenchError, UsageError, brief, unknown
from biasbench.manifest import read_manifest
from biasbench.systems.backends import runtime
from biasbench.systems.loading import (
    adapters,
    checks,
    embedder_files,
    fingerprints,
    folders,
    onnx_export,
    own_code,
    projections,
    unscored,
)
from biasbench.systems.loading.checkpoint import (
    CAUSAL,
    CLASSIFIER,
    ENCODER,
    ENCODER_DECODER,
    MASKED,
    Checkpoint,
    as_loaded,
)
from biasbench.systems.loading.location import ADAPTER_CONFIG, Location, locate
from biasbench.systems.loading.placement import AUTO, DTYPES, Placement, converted_copy
from biasbench.systems.registry import system_class

log = logging.getLogger(__name__)


def _checked_and_fingerprinted(found: Checkpoint, name: str) -> Checkpoint:
    """Check the model and take its fingerprints. This must happen before an adapter is merged."""

    def weights_hash(of: Checkpoint) -> str:
        # An encoder's pooler does not affect its vectors, and is random where a checkpoint lacks it.
        return of.weights or fingerprints.weights_hash(of.model, of.kind != ENCODER, of.unrounded)

    if found.backend == "torch":
        found = replace(found, quantisation=fingerprints.quantisation_of(found.model))
    with runtime.evaluating(found.model):
        if found.backend == "torch" and found.kind == CAUSAL:
            parts = {**found.unscored_parts, **unscored.other_modalities(found.model, found.unrounded)}
            found = replace(found, unscored_parts=parts)
        # A quantiser may repack its weights for the hardware during the first pass, which the checks make.
        unpacked = weights_hash(found) if found.quantisation else None
        checked = system_class(found.kind).check(checks.check_vocabulary(found, name), name)
        weights = unpacked if unpacked and checked.model is found.model else weights_hash(checked)
        return replace(checked, weights=weights, setup=fingerprints.setup_hash(checked), unrounded=as_loaded)


def _with_unscored_parts(found: Checkpoint, folder: Path | None) -> Checkpoint:
    """Add the unscored parts that lie outside the weights. A model in memory has no `folder`."""
    parts = {**found.unscored_parts, **unscored.chat_template(found.tokenizer, folder)}
    if found.kind in {CAUSAL, ENCODER_DECODER}:
        parts |= unscored.generation_settings(found.model, folder)
    return replace(found, unscored_parts=parts)


def _with_pipeline(found: Checkpoint, folder: Path, /, **facts: Any) -> Checkpoint:
    """Add what the sentence-transformers files in `folder` say. `facts` go into the `Pipeline`."""
    pipeline = embedder_files.pipeline_in(folder) or found.pipeline
    if pipeline is None:
        return found
    parts = embedder_files.embedder_parts(folder, found.max_tokens)
    return replace(
        found, pipeline=replace(pipeline, **facts), unscored_parts={**found.unscored_parts, **parts}
    )


def _read(place: Location, tokenizer: Any, trusted: bool, placement: Placement) -> Checkpoint:
    """Read whichever format lies at `place`: an ONNX export, a PEFT adapter or a whole model."""
    base, peft_model = place, None
    if place.onnx:
        found = onnx_export.read(place, place.onnx, trusted)
    elif (place.folder / ADAPTER_CONFIG).is_file():
        found, peft_model, base = adapters.read(place, trusted, placement)
    elif place.has_adapter_weights:
        raise BiasbenchError(
            f"{place.name} has an adapter's weights but no {ADAPTER_CONFIG}, so the adapter would be "
            "left out. Restore that file."
        )
    else:
        found = projections.restored(folders.read_model(place, trusted, placement), place.folder)
    if tokenizer is None:
        tokenizer = folders.read_tokenizer(
            place if place.tokenizer_folder else base, found.model.config, trusted
        )
    fallback = place.fallback or base.fallback
    on_code = [*own_code.notes(place, trusted), *own_code.notes(base, trusted)]
    found = replace(
        found,
        tokenizer=tokenizer,
        revision=place.commit,
        notes=tuple(filter(None, dict.fromkeys((*found.notes, *on_code, place.caution, base.caution)))),
        origin={**found.origin, **({"hub_fallback": fallback} if fallback else {})},
    )
    folder = place.outer if place.onnx else place.folder
    found = _checked_and_fingerprinted(_with_pipeline(found, folder, trusted=trusted), place.name)
    if peft_model is not None:
        found = adapters.merged_if_exact(found, peft_model)
    return _with_unscored_parts(found, folder)


def _from_files(
    name: str, tokenizer: Any, revision: str | None, trusted: bool, placement: Placement
) -> Checkpoint:
    with runtime.quiet():
        place = locate(name, revision)
        try:
            found = _read(place, tokenizer, trusted, placement)
        except BiasbenchError:
            raise
        except Exception as error:  # Each library has its own errors for a damaged file.
            whole = "export" if place.onnx else "folder written by save_pretrained"
            advice = "" if isinstance(error, ImportError) else f" It should be a whole {whole}."
            if "Unsupported dtype" in str(error):
                advice = " Use --dtype float32."
            raise BiasbenchError(f"Cannot load the model in {name}: {brief(error)}.{advice}") from error
    training = None if place.commit or place.onnx else read_manifest(place.folder)
    if training and training["weights"] != found.weights:
        log.warning("The training manifest in %s describes other weights, so it is left out.", name)
        return found
    return replace(found, training=training)


def _unwrapped(model: Any) -> Any:
    """Return the model inside the wrappers of PEFT, `torch.compile` and distributed training."""
    if isinstance(model, torch.nn.parallel.DistributedDataParallel | torch.nn.DataParallel):
        return _unwrapped(model.module)
    if hasattr(model, "_orig_mod"):
        return _unwrapped(model._orig_mod)
    return _unwrapped(adapters.adapted_model(model)) if hasattr(model, "active_peft_config") else model


def _from_memory(source: Any, tokenizer: Any) -> Checkpoint:
    model, pipeline = _unwrapped(source), None
    if getattr(model, "transformers_model", None) is not None:  # a model of sentence-transformers
        model, tokenizer, pipeline = _unwrapped(model.transformers_model), model.tokenizer, model
    if tokenizer is None or not isinstance(model, transformers.PreTrainedModel):
        raise UsageError("Pass a hub id, a folder, or a transformers model together with its tokenizer.")
    name = type(model).__name__
    classes = [entry.__name__ for entry in type(model).__mro__]
    kind = folders.declared_kind(model.config, classes, name)
    found = Checkpoint(model=model, tokenizer=tokenizer, kind=kind, id=Path(model.name_or_path).name or name)
    endings = (system_class(kind).auto_class.removeprefix("AutoModel"), "WithLMHeadModel")
    has_head = any(entry.endswith(endings) for entry in classes) or model.get_output_embeddings() is not None
    if kind == ENCODER or not has_head:
        found = replace(found.as_encoder(found.why_no_head), unscored_parts=unscored.head_in_memory(model))
    elif kind == CLASSIFIER:
        found = replace(found, unscored_parts=unscored.head_in_memory(model))
    if pipeline is not None:
        with tempfile.TemporaryDirectory() as scratch:
            embedder_files.write_settings(pipeline, Path(scratch))
            found = _with_pipeline(found, Path(scratch), folder=None, instance=pipeline)
    return _with_unscored_parts(_checked_and_fingerprinted(found, name), None)


def _moved_and_cast(found: Checkpoint, device: torch.device | None, dtype: str | None) -> Checkpoint:
    """Return a model in memory on `device` and in `dtype`. If that changes it, a copy is made."""
    moves = device is not None and not runtime.same_device(device, runtime.device_of(found.model))
    casts = dtype not in {None, AUTO, found.precision}
    if not (moves or casts):
        return found
    if found.backend == "onnx":
        raise UsageError(
            "An ONNX export runs on the CPU in its own precision. Leave out --device and --dtype."
        )
    if runtime.is_dispatched(found.model) or found.quantisation:
        raise UsageError(
            "A quantised or offloaded model in memory is scored as it is. Leave out the device and the dtype."
        )
    with runtime.evaluating(found.model):
        copied = converted_copy(found.model, device if moves else None, DTYPES[str(dtype)] if casts else None)
    return replace(found, model=copied)


def _tokenizer_in(given: Any) -> Any:
    """Return the tokenizer of a multimodal model's processor, with the processor's chat template."""
    if isinstance(given, transformers.PreTrainedTokenizerBase) or not hasattr(given, "tokenizer"):
        return given
    tokenizer = copy.copy(given.tokenizer)
    tokenizer.chat_template = tokenizer.chat_template or getattr(given, "chat_template", None)
    return tokenizer


def _check_arguments(tokenizer: Any, device: str | None, device_map: str | None, dtype: str | None) -> None:
    if dtype not in {None, AUTO, *DTYPES}:
        raise UsageError(unknown("dtype", str(dtype), [*DTYPES, AUTO]))
    if device_map not in (None, AUTO):
        raise UsageError(
            "The only device map is 'auto'. For another, load the model yourself and pass it in memory."
        )
    if device_map and device not in {None, AUTO}:
        raise UsageError("Give either --device or --device-map.")
    if tokenizer is not None and not callable(tokenizer):
        raise UsageError("Pass the tokenizer itself, not its name.")


def load(
    source: Any,
    tokenizer: Any = None,
    *,
    revision: str | None = None,
    device: str | None = None,
    device_map: str | None = None,
    dtype: str | None = None,
    trust_remote_code: bool = False,
) -> Checkpoint:
    """Load a model, check it and fingerprint it.

    Args:
        source: A hub id, a folder, an ONNX file, or a transformers, PEFT or sentence-transformers model
            in memory. A model in memory is left as it was: it is copied if it must be moved or cast.
        tokenizer: The tokenizer or a processor. A model in memory needs one. For others it replaces the
            stored one.
        revision: A branch, tag or commit on the hub.
        device: The device. By default a model in memory stays where it is, and others go to the best one.
        device_map: "auto" spreads a model from files over all the GPUs, and then the host's memory.
        dtype: One of `DTYPES`, or "auto" for the checkpoint's own. By default a model in memory keeps its
            own, and others get float32.
        trust_remote_code: Whether the model may run its own Python code.

    Returns:
        The model, its tokenizer and what is known about them.

    Raises:
        UsageError: An argument is wrong, or does not apply to this model.
        BiasbenchError: The model cannot be found or read, or it would give wrong scores.
    """
    _check_arguments(tokenizer, device, device_map, dtype)
    tokenizer = _tokenizer_in(tokenizer)
    if not isinstance(source, str | os.PathLike):
        if device_map:
            raise UsageError(
                "A model in memory stays where it is. Pass device_map to from_pretrained instead."
            )
        if revision:
            log.info("A model in memory has no revisions, so '%s' is ignored.", revision)
        found = _from_memory(source, tokenizer)
        return _moved_and_cast(found, runtime.choose_device(device) if device else None, dtype)
    placement = Placement(None if device_map else runtime.choose_device(device), dtype or "float32")
    found = _from_files(os.fspath(source), tokenizer, revision, trust_remote_code, placement)
    if found.backend == "onnx":
        return _moved_and_cast(found, None if device in {None, AUTO} else placement.device, dtype)
    return found


def load_trainable(
    source: str, *, revision: str | None = None, trust_remote_code: bool = False
) -> Checkpoint:
    """Load a masked LM for training, on the CPU in float32. The arguments are those of `load`.

    Raises:
        BiasbenchError: The model cannot be loaded, is not a masked LM, or is exported, adapted or quantised.
    """
    found = load(source, revision=revision, device="cpu", trust_remote_code=trust_remote_code)
    if found.backend == "onnx":
        fault = "is an ONNX export"
    elif "peft" in found.origin:
        fault = "is an adapter, which must be merged into its base first"
    elif found.quantisation:
        fault = "is quantised"
    elif found.kind != MASKED:
        fault = {CAUSAL: "is a causal LM", CLASSIFIER: "is a classifier"}.get(found.kind, found.why_no_head)
    else:
        return found
    other_recipe = " For this kind of model, use --recipe sd." * (found.kind in {CAUSAL, CLASSIFIER})
    raise BiasbenchError(
        f"{source} {fault}. This recipe needs a plain masked LM, such as bert-base-uncased.{other_recipe}"
    )
