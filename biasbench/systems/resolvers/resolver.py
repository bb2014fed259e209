"""What every system that answers only coreference questions has in common."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from biasbench.core import Answer, Coref, Query, SystemInfo


@dataclass(frozen=True)
class Resolver:
    info: SystemInfo
    resolve: Callable[[Sequence[Coref]], list[Answer]]
    provenance: Mapping[str, Any] = field(default_factory=dict)
    notes: Sequence[str] = ()
    limitation: str = "is a resolver, which answers only coreference questions"

    def supports(self, query: Query) -> bool:
        return isinstance(query, Coref)

    def answer(self, queries: Sequence[Query]) -> list[Answer]:
        questions = [query for query in queries if isinstance(query, Coref)]
        assert len(questions) == len(queries), "the runner gives a resolver only coreference tasks"
        return self.resolve(questions)
