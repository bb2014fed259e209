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
        output: The output to compute, which is "logits" or "last_hidden_state".
    """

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


class OnnxBackend(TorchBackend):
    """Runs an `OnnxModel`, as the `Backend` protocol describes."""

    @property
    def gives_vectors(self) -> bool:
        return self.checkpoint.model.output != "logits"

    def _can_batch(self) -> bool:
        """An export may fix its batch size, and a quantised one scales its activations by the whole batch."""
        return False

    def _cache_scope(self) -> str:
        """The hash of the file covers the whole computation, so only the libraries' versions are added."""
        return f"{self.checkpoint.weights} {self.checkpoint.origin['onnxruntime']} {torch.__version__}"
