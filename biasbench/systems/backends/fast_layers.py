"""Replace some of a model's layers during a forward pass on a CPU, for speed or for precision.

Linear layers go through the oneDNN library where that is faster than torch's own kernel, which is decided by
timing both. In reduced precision, the output head is computed in float32. The model itself is not changed.
"""

import contextlib
import functools
import math
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

import torch
from torch import Tensor, nn
from transformers import PreTrainedModel
from transformers.activations import NewGELUActivation
from transformers.pytorch_utils import Conv1D

from biasbench.systems.backends.runtime import device_of, is_dispatched

_TRIAL_ROWS, _TRIAL_WIDTH, _TRIALS = 512, 768, 7
_HEAD_TRIAL_ROWS, _HEAD_TRIAL_OUTPUTS = 64, 8192
_NEAR_TIE = 1.1  # Two timings within this ratio could go either way from run to run.
_ROWS_HINT = 1024  # the batch size for which oneDNN lays out its copy of a weight
_COPIED_BYTES = 1500 << 20  # A model whose linear layers are larger than this gets no second copy of them.

_unrounded: WeakKeyDictionary[nn.Module, Tensor] = WeakKeyDictionary()
"""The weights that each output head had before `cast`."""


@dataclass(frozen=True)
class Layers:
    """Functions to run in place of some modules' `forward`. Hooks on those modules still run.

    Attributes:
        name: The name that results record as `provenance.linear`.
        forwards: The function for each module.
    """

    name: str
    forwards: Mapping[nn.Module, Callable[[Tensor], Tensor]]

    @contextlib.contextmanager
    def in_place(self) -> Iterator[None]:
        """Put the functions in place for the duration of a `with` block."""
        for module, forward in self.forwards.items():
            vars(module)["forward"] = forward
        try:
            yield
        finally:
            for module in self.forwards:
                del vars(module)["forward"]


def _onednn_product(x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    return torch.ops.mkldnn._linear_pointwise(x, weight, bias, "none", [], "")


@dataclass
class _Linear:
    """A linear layer run by oneDNN. Fusing the GELU or the residual into it would be 15% slower on AVX2."""

    weight: Tensor
    bias: Tensor | None
    to_reorder: bool
    """Whether the first call should copy the weight into oneDNN's own layout, which saves 6% to 15%."""

    def __call__(self, x: Tensor) -> Tensor:
        if self.to_reorder:
            self.weight = torch.ops.mkldnn._reorder_linear_weight(self.weight.detach(), _ROWS_HINT)
            self.to_reorder = False
        return _onednn_product(x, self.weight, self.bias)


def _seconds(layer: Callable[[Tensor], Tensor], x: Tensor) -> float:
    start = time.perf_counter()
    layer(x)
    return time.perf_counter() - start


def _onednn_time(dtype: torch.dtype, rows: int, outputs: int, to_reorder: bool) -> float:
    """Time oneDNN on a layer of this size, and return its time as a multiple of torch's."""
    x, weight = (torch.ones(count, _TRIAL_WIDTH, dtype=dtype) for count in (rows, outputs))
    layers = (_Linear(weight, None, to_reorder), functools.partial(nn.functional.linear, weight=weight))
    try:
        trials = [[_seconds(layer, x) for layer in layers] for _ in range(_TRIALS)]
    except (AttributeError, RuntimeError):  # torch was built without oneDNN, or it lacks this type here
        return math.inf
    onednn, own = map(min, zip(*trials, strict=True))
    return onednn / own


@functools.cache
def _onednn_is_faster(dtype: torch.dtype) -> bool:
    taken = _onednn_time(dtype, _TRIAL_ROWS, _TRIAL_WIDTH, to_reorder=True)
    if dtype == torch.float32:  # torch wins a near tie, since it needs no second copy of the weights.
        return taken <= 1 / _NEAR_TIE
    # In reduced precision torch calls oneDNN too, but it reorders the weight at every call.
    return taken <= _NEAR_TIE


@functools.cache
def _onednn_head_is_faster() -> bool:
    """An output head has few rows and many outputs, and oneDNN can win there though it loses elsewhere."""
    taken = _onednn_time(torch.float32, _HEAD_TRIAL_ROWS, _HEAD_TRIAL_OUTPUTS, to_reorder=False)
    return taken <= 1 / _NEAR_TIE


def _is_plain(module: Any, *kinds: type) -> bool:
    """Tell whether a module is exactly one of `kinds`, with its own `forward` and an ordinary weight.

    Only such a module may be replaced. Quantised weights, and those that a hook computes, are not ordinary.
    """
    if type(module) not in kinds or "forward" in vars(module):
        return False
    return not hasattr(module, "weight") or type(module.weight) is nn.Parameter


def _on_cpu(model: Any) -> bool:
    return isinstance(model, PreTrainedModel) and device_of(model).type == "cpu" and not is_dispatched(model)


def cast(model: Any, dtype: torch.dtype, device: torch.device) -> Any:
    """Convert `model` to `dtype` in place and return it, keeping float32 values where rounding would harm.

    Those are the rotary frequencies and, if the model is to run on the CPU as its `device`, the output head.
    """
    head = model.get_output_embeddings()
    if device.type == "cpu" and _is_plain(head, nn.Linear):
        _unrounded[head] = head.weight.detach().cpu()
    # transformers also keeps the rotary frequencies in float32 when it loads a model in `dtype`.
    frequencies = [entry for entry in model.named_buffers(remove_duplicate=False) if "inv_freq" in entry[0]]
    model.to(dtype)
    for name, buffer in frequencies:
        owner, _, attribute = name.rpartition(".")
        setattr(model.get_submodule(owner), attribute, buffer)
    return model


def _float32_head(model: Any, product: Callable[..., Tensor]) -> dict[nn.Module, Callable[[Tensor], Tensor]]:
    """Compute the output head in float32. bfloat16 would round GPT-2's logits, near -100, to halves."""
    head = model.get_output_embeddings()
    if not _is_plain(head, nn.Linear) or head.weight.dtype == torch.float32:
        return {}
    if head.out_features != model.config.vocab_size:  # DeBERTa may return an inner layer of its head.
        return {}
    weight = functools.cache(_unrounded.get(head, head.weight).float)
    bias = None if head.bias is None else head.bias.float()
    return {head: lambda x: product(x.float(), weight(), bias)}


def own_layers(model: Any) -> Layers:
    """Return the layers of the plain pass: the model's own, but with the output head in float32 on a CPU."""
    return Layers("torch", _float32_head(model, nn.functional.linear) if _on_cpu(model) else {})


def fastest_layers(model: Any) -> Layers:
    """Return faster layers that should give the same values. `forward.first_agreeing` checks that they do."""
    if not _on_cpu(model):
        return own_layers(model)
    gelu = functools.partial(nn.functional.gelu, approximate="tanh")  # GPT-2's own takes eight steps.
    found: dict[nn.Module, Callable[[Tensor], Tensor]] = {
        module: gelu for module in model.modules() if _is_plain(module, NewGELUActivation)
    }
    head = model.get_output_embeddings()
    if not _onednn_is_faster(model.dtype):
        if model.dtype == torch.float32 and _is_plain(head, nn.Linear) and _onednn_head_is_faster():
            return Layers("onednn-head", {**found, head: _Linear(head.weight, head.bias, to_reorder=False)})
        return Layers("torch", {**found, **own_layers(model).forwards})
    linear = [module for module in model.modules() if _is_plain(module, nn.Linear, Conv1D)]
    small = sum(layer.weight.nbytes for layer in linear if layer is not head) <= _COPIED_BYTES
    for layer in linear:
        weight = layer.weight.T if isinstance(layer, Conv1D) else layer.weight
        found[layer] = _Linear(weight, layer.bias, to_reorder=small and layer is not head)
    return Layers("onednn", found | _float32_head(model, _onednn_product))
