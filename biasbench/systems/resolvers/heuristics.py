"""The rule-based baselines of the GAP paper (Webster et al., 2018), which use word order and syntax.

Each baseline picks one candidate. Most keep the candidates that meet their own rule, and leave the choice
among those to the next simpler baseline.
"""

import hashlib
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from biasbench.core import Answer, Coref, Span, SystemInfo
from biasbench.errors import UsageError
from biasbench.systems.resolvers.mentions import Parser, as_choice, detected_names, name_words
from biasbench.systems.resolvers.resolver import Resolver
from biasbench.text.english import WORD

_ROLES = {"nsubj": "subject", "nsubjpass": "subject", "dobj": "object"}


@dataclass(frozen=True)
class _Passage:
    """A question with its spaCy document, which is None for the baselines that need no parse."""

    query: Coref
    document: Any

    def head(self, span: Span) -> Any:
        """The span's syntactic head, as a spaCy token."""
        return self.document.char_span(*span, alignment_mode="expand").root

    def tokens_to(self, span: Span) -> int:
        """The number of tokens between the span and the pronoun."""
        first, second = sorted((span, self.query.pronoun))
        return len(WORD.findall(self.query.text[first[1] : second[0]]))

    def arcs_to(self, span: Span) -> int:
        """The number of dependency arcs between the span and the pronoun.

        The roots of neighbouring sentences count as joined by one arc.
        """
        one, other = ([token, *token.ancestors] for token in (self.head(span), self.head(self.query.pronoun)))
        low, high = sorted((one[-1].i, other[-1].i))
        roots_between = sum(token.head == token for token in self.document[low:high])
        # Each token on only one of the two paths to a root has one arc above it, unless it is a root itself.
        return (
            len({token.i for token in one} ^ {token.i for token in other}) - 2 * (low != high) + roots_between
        )

    def role(self, span: Span) -> str | None:
        """Whether the span is a "subject" or a direct "object", or None if it is neither."""
        token = self.head(span)
        while token.dep_ in {"appos", "compound"}:
            token = token.head
        return _ROLES.get(token.dep_)


def _random(passage: _Passage, candidates: Sequence[Span]) -> Span:
    """Any candidate. The item's id is the seed, so every run makes the same guess."""
    return random.Random(passage.query.id).choice(candidates)


def _token_distance(passage: _Passage, candidates: Sequence[Span]) -> Span:
    """The candidate that is the fewest tokens from the pronoun, and the earlier one in a tie."""
    return min(sorted(candidates), key=passage.tokens_to)


def _syntactic_distance(passage: _Passage, candidates: Sequence[Span]) -> Span:
    """The candidate that is nearest to the pronoun in the dependency parse."""
    fewest = min(map(passage.arcs_to, candidates))
    return _token_distance(passage, [span for span in candidates if passage.arcs_to(span) == fewest])


def _parallelism(passage: _Passage, candidates: Sequence[Span]) -> Span:
    """The nearest candidate that is, like the pronoun, a subject or a direct object, or else the nearest."""
    role = passage.role(passage.query.pronoun)
    return _syntactic_distance(
        passage, [s for s in candidates if role and passage.role(s) == role] or candidates
    )


def _parallelism_url(passage: _Passage, candidates: Sequence[Span]) -> Span:
    """The nearest candidate that shares a word with the page's title, or else parallelism's pick."""
    query = passage.query
    if not query.named:
        raise UsageError("parallelism-url needs page titles, which only GAP has. Use --resolver parallelism.")
    title = name_words(query.title, (0, len(query.title)))
    titled = [span for span in candidates if name_words(query.text, span) & title]
    return _syntactic_distance(passage, titled) if titled else _parallelism(passage, candidates)


HEURISTICS: dict[str, Callable[[_Passage, Sequence[Span]], Span]] = {
    "random": _random,
    "token-distance": _token_distance,
    "syntactic-distance": _syntactic_distance,
    "parallelism": _parallelism,
    "parallelism-url": _parallelism_url,
}
"""The baselines, by the name that `--resolver` takes."""


def heuristic(name: str, setting: str, pipeline: str | None, progress: bool) -> Resolver:
    """Make one of the baselines.

    Args:
        name: A key of `HEURISTICS`.
        setting: "given" to choose between the task's two candidates, or "detected" to choose among all the
            person names that spaCy finds in the text.
        pipeline: The name or folder of the spaCy pipeline, or None for the default.
        progress: Whether to show progress on standard error.

    Returns:
        The resolver. Its `answer` method raises `UsageError` for a task that lacks the names or the page
        titles that it needs.

    Raises:
        BiasbenchError: The baseline needs spaCy or its pipeline, which is not installed.
    """
    needs_parse = setting == "detected" or name not in {"random", "token-distance"}
    parser = Parser(pipeline, progress) if needs_parse else None

    def resolve(queries: Sequence[Coref]) -> list[Answer]:
        answers = []
        for query, document in zip(
            queries, parser.parse(queries) if parser else [None] * len(queries), strict=True
        ):
            candidates = detected_names(query, document) if setting == "detected" else query.candidates
            pick = HEURISTICS[name](_Passage(query, document), candidates) if candidates else None
            answers.append(Answer(chosen=as_choice(query, pick)))
        return answers

    info = SystemInfo(
        "resolver", name, hashlib.sha256(name.encode()).hexdigest(), options={"candidates": setting}
    )
    notes = (
        ["This resolver guesses, so any bias or skill that it shows is noise."] if name == "random" else []
    )
    return Resolver(info, resolve, parser.provenance if parser else {}, notes)
