"""Sparing a masked LM's last steps the positions that nobody reads. The caller checks that scores stay."""

import contextlib
from collections.abc import Iterator
from typing import Any

from torch import Tensor, nn

from biasbench.systems.backends.runtime import device_of
from biasbench.systems.loading.patches import find_patches

LAST_LAYER, HEAD = "masked-layer", "masked-head"

Where = tuple[Tensor, Tensor]
"""The rows and columns of the positions that are read."""

_AFTER_ATTENTION = 3  # the attention's output layer, and the two of the feed-forward block


@contextlib.contextmanager
def _head_at(model: Any, where: Where) -> Iterator[None]:
    """The output head gets one sequence, made of the positions in `where`."""

    def keep_read(module: Any, arguments: Any, output: Any) -> Any:
        output.last_hidden_state = output.last_hidden_state[where][None]
        return output

    with model.base_model.register_forward_hook(keep_read):
        yield


@contextlib.contextmanager
def _layer_at(layer: nn.Module, where: Where, shape: tuple[int, ...]) -> Iterator[None]:
    """The layer gives 0 at other positions. After the last attention, no position sees another."""
    gathered = False

    def gather(module: Any, arguments: tuple[Tensor]) -> Tensor:
        nonlocal gathered
        (states,) = arguments
        # A pooler, and a layer that is given chunks or padding of the model's own, run as they are.
        gathered = states.shape[:-1] == shape
        return states[where] if gathered else states

    def scatter(module: Any, arguments: tuple[Tensor], output: Tensor) -> Tensor:
        return output.new_zeros(*shape, output.shape[-1]).index_put_(where, output) if gathered else output

    with layer.register_forward_pre_hook(gather), layer.register_forward_hook(scatter):
        yield


@contextlib.contextmanager
def narrowed(model: Any, path: str, where: Where, shape: tuple[int, ...]) -> Iterator[None]:
    """Take `path` in passes over a batch of this shape."""
    with contextlib.ExitStack() as hooks:
        hooks.enter_context(_head_at(model, where))
        if path == LAST_LAYER:
            linear = [module for module in model.base_model.modules() if isinstance(module, nn.Linear)]
            for layer in linear[-_AFTER_ATTENTION:]:
                hooks.enter_context(_layer_at(layer, where, shape))
        yield


def paths_for(model: Any) -> list[str]:
    """The paths worth trying, fastest first. A user's hook expects to see every position."""
    return [LAST_LAYER, HEAD] if device_of(model).type == "cpu" and not any(find_patches(model)) else [HEAD]
