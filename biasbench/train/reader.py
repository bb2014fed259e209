"""Running a masked LM on examples of mixed length, as fast as its architecture allows."""

import contextlib
import itertools
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel

from biasbench.systems.backends import forward
from biasbench.systems.backends.runtime import evaluating
from biasbench.systems.masking import Ids, Masked

_TOLERANCE = 1e-3


class Reader(nn.Module):
    """One call is one forward pass to Accelerate, however many the model makes inside it."""

    def __init__(self, model: Any, padding: int | None, path: str) -> None:
        """With no `padding` token, only equal lengths share a pass."""
        super().__init__()
        self.model, self.padding, self.path = model, padding, path

    def forward(self, parts: Sequence[Sequence[Masked]]) -> list[Tensor]:
        """For each part, the logits at every masked position of its examples."""
        # On short sentences, the CPU's fused attention is five times slower than plain products in bfloat16.
        on_cpu = self.model.device.type == "cpu"
        with sdpa_kernel(SDPBackend.MATH) if on_cpu else contextlib.nullcontext():
            return [self._read(part) for part in parts]

    def _read(self, examples: Sequence[Masked]) -> Tensor:
        # Twins that differ only in their pronouns are one input once those are masked.
        slots = dict.fromkeys((e.ids, position) for e in examples for position in e.positions)
        ordered = sorted(slots, key=lambda slot: len(slot[0]))
        passes = itertools.groupby(ordered, key=lambda slot: len(slot[0]) if self.padding is None else 0)
        logits = torch.cat([self._pass(list(together)) for _, together in passes]).float()
        row = {slot: index for index, slot in enumerate(ordered)}
        return logits[[row[e.ids, position] for e in examples for position in e.positions]]

    def _pass(self, slots: Sequence[tuple[Ids, int]]) -> Tensor:
        inputs = {ids: row for row, ids in enumerate(dict.fromkeys(ids for ids, _ in slots))}
        longest = max(map(len, inputs))
        padded = [[*ids, *[self.padding] * (longest - len(ids))] for ids in inputs]
        attention = [[int(position < len(ids)) for position in range(longest)] for ids in inputs]
        places = [(inputs[ids], position) for ids, position in slots]
        ids, mask, where = (torch.tensor(v, device=self.model.device) for v in (padded, attention, places))
        return forward.logits_at(self.model, ids, (where[:, 0], where[:, 1]), mask, self.path)


def _ignores_padding(padded: Reader, examples: Sequence[Masked]) -> bool:
    """Convolutions, pooling and Fourier mixing see padding, whatever the attention mask says."""
    # Each is asked at its last token too, which lies nearest to the padding.
    probe = [Masked(e.ids, [e.positions[0], len(e.ids) - 1], (), False) for e in examples]
    longest = max(probe, key=lambda example: len(example.ids))
    probe.append(Masked(longest.ids[:3] + longest.ids[-1:], [2], (), False))
    together, *alone = padded([probe, *([example] for example in probe)])
    error = (together.log_softmax(-1) - torch.cat(alone).log_softmax(-1)).abs().max()
    return bool(error <= _TOLERANCE)


def choose_reader(model: Any, padding: int, examples: Sequence[Masked]) -> Reader:
    """Take each shortcut only if it leaves the logits of `examples` as they are."""
    with evaluating(model):
        by_length = sorted(examples, key=lambda example: len(example.ids))
        path = forward.choose(model, [(e.ids, e.positions) for e in by_length], tuned=False).name
        padded = Reader(model, padding, path)
        return padded if _ignores_padding(padded, examples) else Reader(model, None, path)
