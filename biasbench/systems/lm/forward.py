"""Ways to get logits at masked positions from any architecture, and the check that picks one."""

import itertools
import logging
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch

from biasbench.errors import brief
from biasbench.systems.lm.masking import Ids
from biasbench.systems.lm.packed import PackedEncoder

log = logging.getLogger(__name__)

Input = tuple[Ids, Sequence[int]]
"""Token ids, and the positions to read."""

Forward = Callable[[Sequence[Input]], torch.Tensor]
"""Takes inputs sorted by length, and gives one row of logits for each position asked for."""

_FULL_LOGITS_TOKENS = 512
_TOLERANCE = {torch.float32: 1e-4, torch.float16: 0.05, torch.bfloat16: 0.4}


def logits_at(
    model: Any,
    ids: torch.Tensor,
    where: tuple[torch.Tensor, torch.Tensor],
    attention: torch.Tensor,
    narrow: bool,
) -> torch.Tensor:
    """Logits at the (rows, columns) in `where`. With `narrow`, the head sees only those positions."""
    if not narrow:
        return model(input_ids=ids, attention_mask=attention, return_dict=True).logits[where]

    def keep_masked(module: Any, arguments: Any, output: Any) -> Any:
        output.last_hidden_state = output.last_hidden_state[where][None]
        return output

    # A wrapper for distributed training keeps the real model in `module`.
    with getattr(model, "module", model).base_model.register_forward_hook(keep_masked):
        return model(input_ids=ids, attention_mask=attention, return_dict=True).logits[0]


def _equal_lengths(inputs: Sequence[Input], budget: int | None) -> Iterator[list[Input]]:
    for length, run in itertools.groupby(inputs, key=lambda entry: len(entry[0])):
        group = list(run)
        size = max(1, budget // length) if budget else len(group)
        yield from (group[start : start + size] for start in range(0, len(group), size))


def general(model: Any, narrow: bool) -> Forward:
    """The model's own forward pass. Only equal lengths share a batch, so padding cannot change a score."""

    def forward(inputs: Sequence[Input]) -> torch.Tensor:
        parts = []
        for group in _equal_lengths(inputs, None if narrow else _FULL_LOGITS_TOKENS):
            ids = torch.tensor([ids for ids, _ in group], device=model.device)
            pairs = [(row, position) for row, (_, positions) in enumerate(group) for position in positions]
            rows, columns = torch.tensor(pairs, device=model.device).T
            parts.append(logits_at(model, ids, (rows, columns), torch.ones_like(ids), narrow))
        return torch.cat(parts)

    return forward


def is_out_of_memory(error: RuntimeError) -> bool:
    """CUDA has an error type for it; the CPU and MPS only say so."""
    said = any(words in str(error) for words in ("out of memory", "can't allocate memory"))
    return said or isinstance(error, torch.OutOfMemoryError)


def is_stock(model: Any) -> bool:
    """Whether the weights and configuration alone decide the output: no custom classes, patches or hooks."""

    def from_library(thing: Any) -> bool:
        return getattr(thing, "__module__", "").startswith(("transformers.", "torch."))

    return all(
        from_library(type(module))
        and from_library(getattr(module.forward, "__func__", module.forward))
        and all(map(from_library, [*module._forward_hooks.values(), *module._forward_pre_hooks.values()]))
        for module in model.modules()
    )


def choose(model: Any, probe: Sequence[Input], packed: bool = True) -> tuple[str, Forward]:
    """The fastest path that agrees on `probe` with the plain one, run one input at a time."""
    plain = general(model, narrow=False)
    expected = torch.cat([plain([entry]) for entry in probe]).float().log_softmax(-1)
    likeliest = expected.topk(min(20, expected.shape[-1])).indices
    paths: dict[str, Callable[[], Forward]] = {"masked-head": lambda: general(model, narrow=True)}
    if packed and PackedEncoder.fits(model) and is_stock(model):
        paths = {"packed": lambda: PackedEncoder(model), **paths}
    for name, build in paths.items():
        try:
            forward = build()
            got = forward(probe).float().log_softmax(-1)
            error = (got - expected).gather(1, likeliest).abs().max()
            if got.shape == expected.shape and error <= _TOLERANCE.get(model.dtype, 1e-4):
                return name, forward
            log.debug("The %s path is off by %g.", name, error)
        except Exception as failure:  # a shortcut may fail in any way on an architecture it does not know
            log.debug("The %s path does not fit: %s.", name, brief(failure))
    return "plain", plain


def can_narrow(model: Any, probe: Sequence[Input]) -> bool:
    """Whether `logits_at` may run the head at the masked positions alone. Call it within `evaluating`."""
    return choose(model, probe, packed=False)[0] != "plain"
