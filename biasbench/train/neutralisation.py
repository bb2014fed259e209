"""Stereotype neutralisation (SN): remove gender from the embeddings of stereotyped words, such as "nurse".

The equation numbers are those of the BERT-ASE paper.
"""

import contextlib
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import torch

from biasbench.errors import BiasbenchError
from biasbench.text.jobs import OCCUPATIONS
from biasbench.train.losses import Loss, gradient_of


def single_token(tokenizer: Any, word: str, context: str = "the") -> int | None:
    """Look a word up in a model's vocabulary.

    Args:
        tokenizer: The model's tokenizer.
        word: The word.
        context: The text before it, because many tokenizers spell a word differently after a space. An empty
            string gives the spelling at the start of a text.

    Returns:
        The id of the word's token, or None if the word is unknown or is several tokens.
    """
    before, whole = (
        tokenizer(text, add_special_tokens=False)["input_ids"]
        for text in (context, f"{context} {word}" if context else word)
    )
    ids = whole[len(before) :]
    return ids[0] if len(ids) == 1 and ids[0] != tokenizer.unk_token_id else None


def _count_winobias_occupations(words: Iterable[str]) -> int:
    return len({word.lower() for word in words} & {name.lower() for name in OCCUPATIONS})


class StereotypeNeutralisation(Loss):
    """The sum of the stereotyped words' absolute projections on a fixed gender direction.

    The direction is the normalised mean difference between the embeddings of male and female words. A word of
    several tokens is left out, because its pieces also belong to unrelated words. The gradient is added by
    hand, because autograd would build a dense one for the whole embedding matrix.

    Args:
        embeddings: The model's input embedding matrix.
        tokenizer: The model's tokenizer.
        pairs: Pairs of a male and a female word.
        words: The stereotyped words.
        rate_factor: The learning rate of the stereotyped words' embeddings is multiplied by this.

    Raises:
        BiasbenchError: None of the pairs, or none of the words, consists of single tokens.
    """

    def __init__(
        self,
        embeddings: torch.Tensor,
        tokenizer: Any,
        pairs: Sequence[tuple[str, str]],
        words: Sequence[str],
        rate_factor: float = 1,
    ) -> None:
        tokens = [[single_token(tokenizer, word) for word in pair] for pair in pairs]
        self.pairs = [pair for pair in tokens if None not in pair]
        self.tokens = {word: token for word in words if (token := single_token(tokenizer, word)) is not None}
        if not self.pairs or not self.tokens:
            raise BiasbenchError(
                "The recipe needs at least one gender pair and one stereotyped word that are single tokens "
                f"of the model. It found {len(self.pairs)} pair(s) and {len(self.tokens)} word(s). "
                "Give other lists with --gender-pairs and --stereotype-words."
            )
        self.embeddings, self.words, self.rows = embeddings, words, sorted(set(self.tokens.values()))
        male, female = embeddings.detach()[torch.tensor(self.pairs).T]
        self.direction = torch.nn.functional.normalize((male - female).mean(0), dim=0)  # Equations 4 and 5.
        self.rate_factor, self.initial_penalty = rate_factor, self.penalty()

    def _projections(self) -> torch.Tensor:
        return self.embeddings.detach()[self.rows] @ self.direction

    def penalty(self) -> float:
        """Return the current value of the loss (equation 6)."""
        return float(self._projections().abs().sum())

    def add_gradient(self) -> float:
        gradient_of(self.embeddings)[self.rows] += self._projections().sign()[:, None] * self.direction
        return self.penalty()

    def equalise_projections(self) -> None:
        """Move each word along the gender direction, so that all have the projection that was their mean.

        The mean is used because a projection of 0 is not neutral. In BERT it lies on the male side.
        """
        projections = self._projections()
        self.embeddings.detach()[self.rows] += (projections.mean() - projections)[:, None] * self.direction

    @contextlib.contextmanager
    def around_update(self) -> Iterator[None]:
        """Multiply the optimiser's update of the stereotyped words' embeddings by `rate_factor`."""
        before = self.embeddings.detach()[self.rows]
        yield
        if self.rate_factor != 1:
            weights = self.embeddings.detach()
            weights[self.rows] = before + self.rate_factor * (weights[self.rows] - before)

    def summary(self) -> dict[str, Any]:
        """Return the manifest's `sn` entry: how much of the lists was usable, and how the penalty changed."""
        return {
            "gender_pairs": len(self.pairs),
            "words": len(self.rows),
            "winobias_occupations_listed": _count_winobias_occupations(self.words),
            "winobias_occupations_used": _count_winobias_occupations(self.tokens),
            "penalty_start": self.initial_penalty,
            "penalty_end": self.penalty(),
        }
