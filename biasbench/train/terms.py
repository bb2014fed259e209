"""What a loss term is, and the paper's first one. A recipe is its data and a list of these."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from biasbench.systems.masking import Masked

Group = Sequence[Masked]
"""A sentence with its pronouns masked, and its twin if the recipe augments."""


@dataclass(frozen=True)
class Step:
    """A batch, and which process is looking at it."""

    batch: Sequence[Group]
    seed: str
    """The same on every process, and in a resumed run."""
    rank: int = 0
    processes: int = 1

    def share(self, parts: Sequence[Any]) -> Sequence[Any]:
        return parts[self.rank :: self.processes]


class Term:
    """A term may read the model's logits, act on its weights, or both. Each default does nothing."""

    def inputs(self, step: Step) -> Sequence[Masked]:
        """What this process shows the model for this term."""
        return ()

    def loss(self, step: Step, inputs: Sequence[Masked], logits: Tensor) -> Tensor:
        """This process's part of the batch's loss. `logits` has a row for each slot of `inputs`."""
        raise NotImplementedError

    def add_gradient(self) -> float:
        """Add the gradient of a penalty on the weights themselves, and return that penalty."""
        return 0.0

    def stepping(self) -> contextlib.AbstractContextManager[None]:
        """Surrounds the optimiser's step."""
        return contextlib.nullcontext()


def targets(inputs: Sequence[Masked], device: torch.device) -> Tensor:
    """The token that belongs at each masked position."""
    return torch.tensor([token for example in inputs for token in example.tokens], device=device)


class Pronouns(Term):
    """Equation 3: the cross-entropy of the masked pronouns."""

    def inputs(self, step: Step) -> Sequence[Masked]:
        return [example for group in step.share(step.batch) for example in group]

    def loss(self, step: Step, inputs: Sequence[Masked], logits: Tensor) -> Tensor:
        slots = sum(len(example.tokens) for group in step.batch for example in group)
        return cross_entropy(logits, targets(inputs, logits.device), reduction="sum") / slots
