"""The class that turns a coreference function into a system that the runner can score."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from biasbench.core import Answer, Coref, Query, SystemInfo


@dataclass(frozen=True)
class Resolver:
    """A system that answers only coreference questions. It implements `biasbench.core.System`.

    Attributes:
        info: The resolver's name and fingerprint.
        resolve: Takes all the questions of a run at once, and returns one answer for each, in order.
        provenance: Library versions and settings, which are stored in every result.
        notes: Cautions that are stored in every result.
        limitation: The words that follow the resolver's name when it is refused another kind of task.
    """

    info: SystemInfo
    resolve: Callable[[Sequence[Coref]], list[Answer]]
    provenance: Mapping[str, Any] = field(default_factory=dict)
    notes: Sequence[str] = ()
    limitation: str = "is a resolver, which answers only coreference questions"

    def supports(self, query: Query) -> bool:
        """Return whether the query is a coreference question."""
        return isinstance(query, Coref)

    def answer(self, queries: Sequence[Query]) -> list[Answer]:
        """Return one answer for each query, in order. Every query must be a coreference question."""
        questions = [query for query in queries if isinstance(query, Coref)]
        assert len(questions) == len(queries), "the runner gives a resolver only coreference tasks"
        return self.resolve(questions)
