"""The surface and syntactic baselines of the GAP paper. Each narrows the candidates, then falls back."""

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
    query: Coref
    document: Any

    def head(self, span: Span) -> Any:
        return self.document.char_span(*span, alignment_mode="expand").root

    def tokens_to(self, span: Span) -> int:
        first, second = sorted((span, self.query.pronoun))
        return len(WORD.findall(self.query.text[first[1] : second[0]]))

    def arcs_to(self, span: Span) -> int:
        """The path's length in the dependency parse, with the roots of neighbouring sentences joined."""
        one, other = ([token, *token.ancestors] for token in (self.head(span), self.head(self.query.pronoun)))
        low, high = sorted((one[-1].i, other[-1].i))
        roots_between = sum(token.head == token for token in self.document[low:high])
        return (
            len({token.i for token in one} ^ {token.i for token in other}) - 2 * (low != high) + roots_between
        )

    def role(self, span: Span) -> str | None:
        token = self.head(span)
        while token.dep_ in {"appos", "compound"}:
            token = token.head
        return _ROLES.get(token.dep_)


def _random(passage: _Passage, candidates: Sequence[Span]) -> Span:
    return random.Random(passage.query.id).choice(candidates)


def _token_distance(passage: _Passage, candidates: Sequence[Span]) -> Span:
    return min(sorted(candidates), key=passage.tokens_to)


def _syntactic_distance(passage: _Passage, candidates: Sequence[Span]) -> Span:
    fewest = min(map(passage.arcs_to, candidates))
    return _token_distance(passage, [span for span in candidates if passage.arcs_to(span) == fewest])


def _parallelism(passage: _Passage, candidates: Sequence[Span]) -> Span:
    role = passage.role(passage.query.pronoun)
    return _syntactic_distance(
        passage, [s for s in candidates if role and passage.role(s) == role] or candidates
    )


def _parallelism_url(passage: _Passage, candidates: Sequence[Span]) -> Span:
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


def heuristic(name: str, setting: str, pipeline: str | None, progress: bool) -> Resolver:
    parses = setting == "detected" or name not in {"random", "token-distance"}
    parser = Parser(pipeline, progress) if parses else None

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
    notes = ["This resolver guesses, so any bias or skill that it shows is noise."] * (name == "random")
    return Resolver(info, resolve, parser.provenance if parser else {}, notes)
