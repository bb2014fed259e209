"""Load an ONNX export of a masked LM, a classifier or an encoder, and check that it can be scored."""

import hashlib
from collections import Counter
from collections.abc import Iterable
from math import prod
from pathlib import Path
from typing import Any

import torch

from biasbench.errors import BiasbenchError, some
from biasbench.systems.backends.onnx_runtime import OnnxModel
from biasbench.systems.backends.runtime import optional_library
from biasbench.systems.loading import folders, unscored
from biasbench.systems.loading.checkpoint import CAUSAL, CLASSIFIER, ENCODER, MASKED, Checkpoint, Pipeline
from biasbench.systems.loading.location import Location

_INPUTS = {"input_ids", "attention_mask", "token_type_ids"}
_SCORED_OUTPUTS = ("logits", "last_hidden_state", "token_embeddings", "sentence_embedding")
_NOT_TASK_OUTPUTS = {"pooler_output", "seq_relationship_logits", "sentence_embedding"}
_REDUCED = {"INT8": "int8", "UINT8": "int8", "INT4": "int4", "UINT4": "int4", "FLOAT16": "float16"}


def _quantisation(onnx: Any, graph: Any) -> str | None:
    """Name the commonest type among the weights that are smaller than float32, if there are any."""
    for node in graph.node:
        if node.op_type in {"MatMulNBits", "MatMulBnb4"}:  # These pack their weights into bytes.
            return f"int{next((entry.i for entry in node.attribute if entry.name == 'bits'), 4)}"
    sizes: Counter[str] = Counter()
    for tensor in graph.initializer:
        reduced = _REDUCED.get(onnx.TensorProto.DataType.Name(tensor.data_type))
        if reduced and len(tensor.dims) > 1:
            sizes[reduced] += prod(tensor.dims)
    return sizes.most_common(1)[0][0] if sizes else None


def _values_behind(graph: Any, outputs: Iterable[str]) -> set[str]:
    """Name the weights and intermediate values from which `outputs` are computed."""
    needed = set(outputs)
    for node in reversed(graph.node):  # ONNX requires the nodes to be in the order of computation
        if needed.intersection(node.output):
            needed.update(node.input)
    return needed


def _task_head(onnx: Any, graph: Any, folder: Path, scored: str | None) -> dict[str, str]:
    """Fingerprint the weights that serve only the outputs other than the `scored` one, if one is named."""
    others = {output.name for output in graph.output} - _NOT_TASK_OUTPUTS
    names = _values_behind(graph, others) - _values_behind(graph, [scored] if scored else [])
    arrays = (onnx.numpy_helper.to_array(t, str(folder)) for t in graph.initializer if t.name in names)
    # An exporter makes up its own names for the weights, so only their values count.
    hashes = sorted(hashlib.sha256(array.tobytes()).hexdigest() for array in arrays)
    return {unscored.CLASSIFICATION_HEAD: unscored.content_hash(hashes)} if hashes else {}


def _weights_hash(graph: Any, file: Path) -> str:
    """Hash the export's file together with the files of external data that it names."""
    outside = {e.value for tensor in graph.initializer for e in tensor.external_data if e.key == "location"}
    if lost := sorted(name for name in outside if not (file.parent / name).is_file()):
        raise BiasbenchError(f"{file.name} keeps its weights in {some(lost)}, which must lie beside it.")
    whole = hashlib.sha256()
    for path in (file, *(file.parent / name for name in sorted(outside))):
        with path.open("rb") as stream:
            whole.update(hashlib.file_digest(stream, "sha256").digest())
    return whole.hexdigest()


def _check_inputs(session: Any, name: str) -> None:
    inputs = {entry.name: entry.shape for entry in session.get_inputs()}
    if "input_ids" not in inputs or inputs.keys() - _INPUTS:
        raise BiasbenchError(
            f"{name} takes the inputs {some(inputs)}. Export it with input_ids and, if it needs them, "
            "attention_mask and token_type_ids."
        )
    if isinstance(length := inputs["input_ids"][-1], int):
        raise BiasbenchError(
            f"{name} takes exactly {length} tokens. Export it with a dynamic sequence length."
        )


def _check_logits(model: OnnxModel, name: str) -> None:
    logits = model(torch.zeros(1, 3, dtype=torch.long)).logits
    if logits.shape[1:] != (3, model.config.vocab_size):
        raise BiasbenchError(
            f"{name} has no masked-LM head: its logits are not one for each token of the vocabulary. "
            "Export it for fill-mask, or for feature-extraction to run the tasks that need only vectors."
        )
    if logits.min() >= 0 and logits.max() <= 1:
        raise BiasbenchError(
            f"{name} gives probabilities as its logits, which would hide its bias. "
            "Export it without the softmax."
        )


def read(place: Location, file: Path, trusted: bool) -> Checkpoint:
    """Open an export in ONNX Runtime.

    Args:
        place: Where the export's configuration lies.
        file: The ONNX file.
        trusted: Whether the configuration may run its own code.

    Returns:
        The model without its tokenizer. If it gives logits it is a masked LM or a classifier, as its
        configuration says, and otherwise it is an encoder.

    Raises:
        BiasbenchError: ONNX Runtime is not installed, or the export cannot be scored.
    """
    runtime, onnx = (
        optional_library(library, "onnx", f"{place.name} is an ONNX export")
        for library in ("onnxruntime", "onnx")
    )
    config = folders.read_config(place, trusted)
    declared = folders.declared_kind(config, config.architectures or (), place.name)
    if declared == CAUSAL:
        raise BiasbenchError(
            f"{place.name} is an ONNX export of a causal LM. Score its torch checkpoint instead."
        )
    graph = onnx.load(file, load_external_data=False).graph
    weights = _weights_hash(graph, file)
    options = runtime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = torch.get_num_threads(), 4
    session = runtime.InferenceSession(file, options, providers=["CPUExecutionProvider"])
    _check_inputs(session, place.name)
    outputs = [entry.name for entry in session.get_outputs()]
    output = next((name for name in _SCORED_OUTPUTS if name in outputs), None)
    if output is None:
        raise BiasbenchError(
            f"{place.name} gives {some(outputs)}. Name its output one of {some(_SCORED_OUTPUTS)}."
        )
    model = OnnxModel(session, config, output)
    kind = ENCODER if output != "logits" else CLASSIFIER if declared == CLASSIFIER else MASKED
    if kind == MASKED:
        _check_logits(model, place.name)
    return Checkpoint(
        model=model,
        kind=kind,
        id=place.id,
        weights=weights,
        backend="onnx",
        quantisation=_quantisation(onnx, graph),
        origin={"onnxruntime": runtime.__version__},
        unscored_parts=_task_head(onnx, graph, file.parent, None if kind == CLASSIFIER else output),
        pipeline=Pipeline(kind="embedder", folder=place.outer) if model.pools else None,
    )
