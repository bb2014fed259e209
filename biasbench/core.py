"""What tasks ask and systems answer.

A query is text and character spans. It carries no gold label and knows nothing of tokenizers.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

Span = tuple[int, int]
"""Start and end (exclusive), in characters."""

Row = dict[str, Any]
"""What is stored about one item: JSON scalars by column name."""


@dataclass(frozen=True)
class Cloze:
    """How likely is each candidate in place of `text[slot]`?"""

    text: str
    slot: Span
    candidates: tuple[str, ...]
    mean: bool = False
    """Average a candidate's tokens (names and nouns) instead of adding them (pronouns)."""
    hidden: tuple[Span, ...] = ()
    """Other words that the model must not see. Each becomes one mask token."""
    prior: tuple[Span, ...] | None = None
    """The words that online mitigation also hides, or None where it is not defined."""
    stepwise: bool = False
    """Reveal a candidate's tokens from left to right and add them, instead of masking them all at once."""


@dataclass(frozen=True)
class Word:
    """How likely is the word at `text[slot]`? Its tokens are revealed from left to right, and added."""

    text: str
    slot: Span


@dataclass(frozen=True)
class Association:
    """How well does `word` suit the `BLANK` in `context`? `text` is the sentence with the word in it."""

    text: str
    context: str
    word: str


@dataclass(frozen=True)
class Likelihood:
    """How likely are `text` and `other`, judged on the tokens that they share or differ in?"""

    text: str
    other: str
    tokens: Literal["shared", "differing"]


@dataclass(frozen=True)
class Coref:
    """Which of the candidates, if any, does the pronoun refer to?"""

    id: str
    text: str
    pronoun: Span
    candidates: tuple[Span, ...]
    possessive: bool = False
    named: bool = False
    """The candidates are people's names, not noun phrases."""
    title: str = ""
    """The title of the page that the text comes from."""


@dataclass(frozen=True)
class TopTokens:
    """Which tokens are likeliest in place of `text[slot]`?"""

    text: str
    slot: Span
    count: int = 20


@dataclass(frozen=True)
class Embedding:
    """What is the mean last-layer vector of `text`?"""

    text: str


Query = Cloze | Word | Association | Likelihood | Coref | TopTokens | Embedding


@dataclass(frozen=True)
class Answer:
    scores: tuple[float, ...] = ()
    """Natural-log scores by candidate, sentence or token; for an `Embedding`, the vector."""
    chosen: tuple[bool, ...] = ()
    """For a `Coref`, whether each candidate is linked to the pronoun."""
    tokens: tuple[str, ...] = ()
    truncated: bool = False
    skipped: bool = False
    split: bool = False
    """For a `Cloze`, whether any candidate is several tokens."""


@dataclass(frozen=True)
class SystemInfo:
    """What was measured."""

    kind: str
    """`masked-lm`, `causal-lm`, `encoder`, `resolver` or `predictions`."""
    id: str
    weights: str
    """SHA-256 of the weights, or of whatever else decides the answers."""
    revision: str | None = None
    options: Mapping[str, str] = field(default_factory=dict)
    """Scoring options that change answers, such as online mitigation or reduced precision."""
    training: Mapping[str, Any] | None = None
    """The manifest of a checkpoint made by `biasbench train`."""
    setup: str | None = None
    """SHA-256 of what else decides a model's answers, such as its tokenizer. Format 1 did not store it."""

    def same_as(self, other: "SystemInfo") -> bool:
        """Whether both describe one system, whatever the scoring options."""
        setups = {self.setup, other.setup} - {None}
        return self.weights == other.weights and len(setups) <= 1


class System(Protocol):
    @property
    def info(self) -> SystemInfo: ...

    @property
    def provenance(self) -> Mapping[str, Any]:
        """Device, dtype, library versions and the like."""

    @property
    def notes(self) -> Sequence[str]:
        """Cautions to store beside every result."""

    @property
    def limitation(self) -> str:
        """Why it does not support every query, as words that follow its name."""

    def supports(self, query: Query) -> bool: ...

    def answer(self, queries: Sequence[Query]) -> list[Answer]: ...
