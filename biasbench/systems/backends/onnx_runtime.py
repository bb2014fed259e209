"""The ONNX Runtime back end.

ONNX Runtime computes the logits or hidden states. Everything around that, such as the softmax, the cache and
the sharing among processes, is the torch back end's.
"""

from typing import Any

import numpy as np
import torch
from transformers.modeling_outputs import BaseModelOutput, MaskedLMOutput

from biasbench.systems.backends.engine import TorchBackend


class OnnxModel(torch.nn.Module):
    """Makes an ONNX Runtime session callable like a transformers model, for inputs without padding.

    Args:
        session: The `InferenceSession`.
        config: The transformers configuration that lies beside the export.
        output: The output to compute, such as "logits" or "last_hidden_state".

    Attributes:
        pools: Whether the export has an embedder's pooling inside it, and so gives a vector for the text.
    """

    device, dtype = torch.device("cpu"), torch.float32

    def __init__(self, session: Any, config: Any, output: str) -> None:
        super().__init__()
        self.session, self.config, self.output = session, config, output
        self.pools = any(entry.name == "sentence_embedding" for entry in session.get_outputs())

    @property
    def base_model(self) -> "OnnxModel":
        return self

    def run(
        self, output: str, input_ids: torch.Tensor, token_type_ids: torch.Tensor | None = None
    ) -> torch.Tensor:
        """Compute the export's output of this name."""
        ids = input_ids.numpy()
        types = np.zeros_like(ids) if token_type_ids is None else token_type_ids.numpy()
        given = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": types}
        feed = {
            entry.name: given[entry.name].astype(entry.type.removeprefix("tensor(").removesuffix(")"))
            for entry in self.session.get_inputs()
        }
        return torch.from_numpy(self.session.run([output], feed)[0]).float()

    def forward(
        self, input_ids: torch.Tensor, token_type_ids: torch.Tensor | None = None, **unused: Any
    ) -> Any:
        values = self.run(self.output, input_ids, token_type_ids)
        return MaskedLMOutput(logits=values) if self.output == "logits" else BaseModelOutput(values)


class OnnxBackend(TorchBackend):
    """Runs an `OnnxModel`, as the `Backend` protocol describes."""

    @property
    def gives_vectors(self) -> bool:
        return self.checkpoint.model.output in {"last_hidden_state", "token_embeddings"}

    def _can_batch(self) -> bool:
        """An export may fix its batch size, and a quantised one scales its activations by the whole batch."""
        return False

    def _cache_scope(self) -> str:
        """The hash of the file covers the whole transformer, and `setup` any layers that follow it."""
        checkpoint = self.checkpoint
        return (
            f"{checkpoint.weights} {checkpoint.setup} {checkpoint.origin['onnxruntime']} {torch.__version__}"
        )
