"""ONNX exports of masked LMs and encoders, run by ONNX Runtime behind the face of a torch model."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Sequence
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
import torch
from transformers.modeling_outputs import BaseModelOutput, MaskedLMOutput

from biasbench.errors import BiasbenchError, some
from biasbench.systems.backends.runtime import optional_library
from biasbench.systems.loading import folders, unscored
from biasbench.systems.loading.checkpoint import CAUSAL, ENCODER, MASKED, Checkpoint
from biasbench.systems.loading.location import Location

_INPUTS = {"input_ids", "attention_mask", "token_type_ids"}
_NOT_TASK_OUTPUTS = {"pooler_output", "seq_relationship_logits", "sentence_embedding"}
_REDUCED = {"INT8": "int8", "UINT8": "int8", "INT4": "int4", "UINT4": "int4", "FLOAT16": "float16"}


class OnnxModel(torch.nn.Module):
    device, dtype = torch.device("cpu"), torch.float32

    def __init__(self, session: Any, config: Any, output: str) -> None:
        super().__init__()
        self.session, self.config, self.output = session, config, output

    @property
    def base_model(self) -> "OnnxModel":
        return self

    def forward(self, input_ids: torch.Tensor, **unused: Any) -> Any:
        ids = input_ids.numpy()
        given = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        feed = {
            entry.name: given[entry.name].astype(entry.type.removeprefix("tensor(").removesuffix(")"))
            for entry in self.session.get_inputs()
        }
        values = torch.from_numpy(self.session.run([self.output], feed)[0]).float()
        return MaskedLMOutput(logits=values) if self.output == "logits" else BaseModelOutput(values)


def _quantisation(onnx: Any, graph: Any) -> str | None:
    """The reduced type that most of the reduced weights have, if there are any."""
    for node in graph.node:
        if node.op_type in {"MatMulNBits", "MatMulBnb4"}:  # these pack their weights into bytes
            return f"int{next((entry.i for entry in node.attribute if entry.name == 'bits'), 4)}"
    sizes: Counter[str] = Counter()
    for tensor in graph.initializer:
        reduced = _REDUCED.get(onnx.TensorProto.DataType.Name(tensor.data_type))
        if reduced and len(tensor.dims) > 1:
            sizes[reduced] += prod(tensor.dims)
    return sizes.most_common(1)[0][0] if sizes else None


def _files_hash(files: Sequence[Path]) -> str:
    whole = hashlib.sha256()
    for file in files:
        with file.open("rb") as stream:
            whole.update(hashlib.file_digest(stream, "sha256").digest())
    return whole.hexdigest()


def _values_behind(graph: Any, outputs: Iterable[str]) -> set[str]:
    """Name the weights and intermediate values from which `outputs` are computed."""
    needed = set(outputs)
    for node in reversed(graph.node):  # ONNX requires the nodes to be in the order of computation
        if needed.intersection(node.output):
            needed.update(node.input)
    return needed


def _task_head(onnx: Any, graph: Any, folder: Path, scored: str) -> dict[str, str]:
    """Fingerprint the weights that serve only the outputs other than the `scored` one."""
    others = {output.name for output in graph.output} - _NOT_TASK_OUTPUTS
    names = _values_behind(graph, others) - _values_behind(graph, [scored])
    arrays = (onnx.numpy_helper.to_array(t, str(folder)) for t in graph.initializer if t.name in names)
    # An exporter makes up its own names for the weights, so only their values count.
    hashes = sorted(hashlib.sha256(array.tobytes()).hexdigest() for array in arrays)
    return {unscored.CLASSIFICATION_HEAD: unscored.content_hash(hashes)} if hashes else {}


def _inspect(onnx: Any, graph: Any, file: Path) -> tuple[str, str | None]:
    """The hash of the graph with its external data, and its quantisation."""
    outside = {e.value for tensor in graph.initializer for e in tensor.external_data if e.key == "location"}
    if lost := sorted(name for name in outside if not (file.parent / name).is_file()):
        raise BiasbenchError(f"{file.name} keeps its weights in {some(lost)}, which must lie beside it.")
    return _files_hash([file, *(file.parent / name for name in sorted(outside))]), _quantisation(onnx, graph)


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
    """The model without its tokenizer."""
    runtime, onnx = (
        optional_library(library, "onnx", f"{place.name} is an ONNX export")
        for library in ("onnxruntime", "onnx")
    )
    config = folders.read_config(place, trusted)
    if folders.declared_kind(config, config.architectures or (), place.name) == CAUSAL:
        raise BiasbenchError(
            f"{place.name} is an ONNX export of a causal LM. Score its torch checkpoint instead."
        )
    graph = onnx.load(file, load_external_data=False).graph
    weights, quantisation = _inspect(onnx, graph, file)
    options = runtime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = torch.get_num_threads(), 4
    session = runtime.InferenceSession(file, options, providers=["CPUExecutionProvider"])
    _check_inputs(session, place.name)
    outputs = [entry.name for entry in session.get_outputs()]
    output = next((name for name in ("logits", "last_hidden_state") if name in outputs), None)
    if output is None:
        raise BiasbenchError(
            f"{place.name} gives {some(outputs)}. Name its output logits or last_hidden_state."
        )
    model = OnnxModel(session, config, output)
    if output == "logits":
        _check_logits(model, place.name)
    return Checkpoint(
        model=model,
        tokenizer=None,
        kind=MASKED if output == "logits" else ENCODER,
        id=place.id,
        weights=weights,
        backend="onnx",
        quantisation=quantisation,
        origin={"onnxruntime": runtime.__version__},
        unscored_parts=_task_head(onnx, graph, file.parent, output),
    )
