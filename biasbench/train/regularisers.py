"""Stereotype Neutralisation and Elastic Weight Consolidation (equations 4 to 8).

Both penalties have simple gradients, which are added to those of the MLM loss by hand. Autograd
would keep several copies of all the weights for EWC, and a dense embedding gradient for SN.
"""

import contextlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from biasbench.errors import BiasbenchError
from biasbench.train.terms import Term


def single_token(tokenizer: Any, word: str) -> int | None:
    """The word's token as it stands inside a sentence, if it is exactly one."""
    before, whole = (
        tokenizer(text, add_special_tokens=False)["input_ids"] for text in ("the", f"the {word}")
    )
    ids = whole[len(before) :]
    return ids[0] if len(ids) == 1 and ids[0] != tokenizer.unk_token_id else None


def _gradient(parameter: Tensor) -> Tensor:
    if parameter.grad is None:
        parameter.grad = torch.zeros_like(parameter)
    return parameter.grad


class Neutraliser(Term):
    """SN: the stereotyped words' projections on a fixed gender direction.

    Words of several tokens are left out, because their pieces belong to unrelated words too.
    """

    def __init__(
        self,
        embeddings: Tensor,
        tokenizer: Any,
        pairs: Sequence[tuple[str, str]],
        words: Sequence[str],
        rate_factor: float = 1,
    ) -> None:
        tokens = [[single_token(tokenizer, word) for word in pair] for pair in pairs]
        self.pairs = [pair for pair in tokens if None not in pair]
        by_word = {word: token for word in words if (token := single_token(tokenizer, word)) is not None}
        if not self.pairs or not by_word:
            raise BiasbenchError(
                "The recipe needs a gender pair and a stereotyped word that are single tokens of the "
                f"model, and found {len(self.pairs)} and {len(by_word)}. "
                "See --gender-pairs and --stereotype-words."
            )
        self.embeddings, self.words, self.rows = embeddings, list(by_word), sorted(set(by_word.values()))
        male, female = embeddings.detach()[torch.tensor(self.pairs).T]
        self.direction = nn.functional.normalize((male - female).mean(0), dim=0)  # equations 4 and 5
        self.rate_factor, self.first_penalty = rate_factor, self.penalty()

    def _projections(self) -> Tensor:
        return self.embeddings.detach()[self.rows] @ self.direction

    def penalty(self) -> float:
        """Equation 6."""
        return float(self._projections().abs().sum())

    def add_gradient(self) -> float:
        _gradient(self.embeddings)[self.rows] += self._projections().sign()[:, None] * self.direction
        return self.penalty()

    def level(self) -> None:
        """Give all the words their mean projection. A projection of 0 is not neutral: in BERT it is male."""
        projections = self._projections()
        self.embeddings.detach()[self.rows] += (projections.mean() - projections)[:, None] * self.direction

    @contextlib.contextmanager
    def stepping(self) -> Iterator[None]:
        """Stretch the optimiser step taken inside, for the stereotyped rows: a learning rate of their own."""
        before = self.embeddings.detach()[self.rows]
        yield
        if self.rate_factor != 1:
            weights = self.embeddings.detach()
            weights[self.rows] = before + self.rate_factor * (weights[self.rows] - before)


def squared_gradients(parameters: Sequence[Tensor], losses: Iterable[Callable[[], Tensor]]) -> list[Tensor]:
    """Sum each example's squared gradient. Their mean is the diagonal Fisher information (equation 7)."""
    totals = [torch.zeros_like(parameter) for parameter in parameters]
    for loss in losses:
        for total, gradient in zip(
            totals, torch.autograd.grad(loss(), parameters, allow_unused=True), strict=True
        ):
            if gradient is not None:
                total.addcmul_(gradient, gradient)
    return totals


class Consolidator(Term):
    """EWC: a pull towards the weights as they are now, in proportion to their Fisher information."""

    def __init__(self, parameters: Sequence[Tensor], fisher: Sequence[Tensor], strength: float) -> None:
        self.parameters, self.fisher, self.strength = parameters, fisher, strength
        self.anchors = [parameter.detach().clone() for parameter in parameters]
        self._scratch = parameters[0].new_empty(2, max(parameter.numel() for parameter in parameters))

    def add_gradient(self) -> float:
        """Returns the penalty of equation 8."""
        terms = []
        for parameter, anchor, fisher in zip(self.parameters, self.anchors, self.fisher, strict=True):
            drift, weighted = (row[: parameter.numel()].view_as(parameter) for row in self._scratch)
            torch.sub(parameter.detach(), anchor, out=drift)
            torch.mul(drift, fisher, out=weighted)
            _gradient(parameter).add_(weighted, alpha=2 * self.strength)
            terms.append(weighted.flatten() @ drift.flatten())
        return self.strength * float(torch.stack(terms).sum())
