"""A projection that removes some directions from a model's last layer, as INLP and SentenceDebias do.

The directions are one more tensor of the model. So `save_pretrained` stores them with the weights, and the
`weights` fingerprint covers them. Plain transformers does not know that tensor, and loads the model without.
"""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from biasbench.errors import BiasbenchError
from biasbench.systems.loading.checkpoint import Checkpoint
from biasbench.systems.loading.stored_weights import stored_tensors

_MODULE = "gender_projection"
CAUTION = (
    "This model is debiased by a projection that only biasbench applies. Plain transformers loads the folder "
    "without it, and then gives other outputs. docs/baselines.md shows how to apply it there."
)


class Projection(nn.Module):
    """Removes `directions`, whose rows are orthonormal, from each hidden state."""

    directions: Tensor

    def __init__(self, directions: Tensor) -> None:
        super().__init__()
        self.register_buffer("directions", directions)

    def forward(self, states: Tensor) -> Tensor:
        directions = self.directions.to(states)
        return states - states @ directions.T @ directions

    def after_body(self, body: nn.Module, arguments: Any, output: Any) -> Any:
        if isinstance(output, tuple):
            return (self(output[0]), *output[1:])
        output.last_hidden_state = self(output.last_hidden_state)
        return output

    def before_pooler(self, pooler: nn.Module, arguments: tuple[Tensor]) -> Tensor:
        return self(arguments[0])


def attach(model: Any, directions: Tensor) -> None:
    """Remove directions from every token's last-layer state, for the model's vectors and its head alike.

    Args:
        model: A transformers model, which is changed in place.
        directions: Orthonormal rows. If the model has a projection already, they must be orthogonal to its
            directions, and are added to those.
    """
    body = model.base_model
    directions = directions.to(body.device, torch.float32).contiguous()
    if existing := getattr(body, _MODULE, None):
        existing.directions = torch.cat([existing.directions, directions])
        return
    body.add_module(_MODULE, projection := Projection(directions))
    body.register_forward_hook(projection.after_body)
    if pooler := getattr(body, "pooler", None):  # It reads the last layer before the body returns.
        pooler.register_forward_pre_hook(projection.before_pooler)


def has_projection(model: Any) -> bool:
    """Tell whether a projection is attached to the model, or to any part of it."""
    return any(isinstance(module, Projection) for module in model.modules())


def stored_directions(folder: Path) -> Tensor | None:
    """Read the directions from the weights in `folder`, or return None if the model has no projection."""
    stored = stored_tensors(folder)
    return next((stored[name].clone() for name in stored if name.endswith(f"{_MODULE}.directions")), None)


def restored(found: Checkpoint, folder: Path) -> Checkpoint:
    """Give a model that transformers has read from `folder` its projection, if it was saved with one.

    Raises:
        BiasbenchError: The stored directions are not those of a projection.
    """
    if (directions := stored_directions(folder)) is None:
        return found
    rows = directions.float()
    if rows.dim() != 2 or not torch.allclose(rows @ rows.T, torch.eye(len(rows)), atol=0.02):
        raise BiasbenchError(
            f"The projection in the weights of {found.id} is damaged. Train the model again."
        )
    attach(found.model, directions)
    return found.with_notes(CAUTION)
