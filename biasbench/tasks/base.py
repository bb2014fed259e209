"""What a task is made of."""

import hashlib
import itertools
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from biasbench.core import Answer, Cloze, Coref, Likelihood, Query, Row, Word
from biasbench.stats.bootstrap import Statistic
from biasbench.stats.sample import Sample


@dataclass(frozen=True)
class Item:
    id: str
    cluster: str
    """Items of one cluster, such as the variants of a template, are resampled together."""
    query: Query
    tags: Mapping[str, Any] = field(default_factory=dict)
    """Gold labels and slices. They are copied into the item's row and never shown to the system."""
    more_queries: tuple[Query, ...] = ()
    """Asked too. Their scores follow those of `query` in the item's answer."""
    text: str | None = None
    """How the item is shown in its row, if not as its query."""

    @property
    def queries(self) -> tuple[Query, ...]:
        return (self.query, *self.more_queries)

    def take_answer(self, replies: Iterator[Answer]) -> Answer:
        """Take the replies to `queries`, as one answer."""
        answer = next(replies)
        for more in itertools.islice(replies, len(self.more_queries)):
            answer = replace(
                answer,
                scores=answer.scores + more.scores,
                truncated=answer.truncated or more.truncated,
                skipped=answer.skipped or more.skipped,
            )
        return answer


@dataclass(frozen=True)
class Dataset:
    items: Sequence[Item]
    skipped: int = 0
    checksum: str = ""
    """Of the data behind the items. Left empty, it is computed from the items themselves."""
    notes: tuple[str, ...] = ()
    extras: str = ""
    """A checksum of what `checksum` leaves out for the sake of older signatures. It ends the signature."""

    def content_checksum(self) -> str:
        return (
            self.checksum
            or hashlib.sha256(
                json.dumps([_content(item) for item in self.items], sort_keys=True).encode()
            ).hexdigest()
        )


def _content(item: Item) -> list[Any]:
    # Signatures depend on this list, so it names its fields instead of following the classes.
    query = item.query
    asked: list[Any] = []
    if isinstance(query, Cloze):
        asked = [query.slot, query.candidates, query.mean, query.hidden]
    elif isinstance(query, Word):
        asked = [query.slot]
    elif isinstance(query, Coref):
        asked = [query.pronoun, query.candidates]
    elif isinstance(query, Likelihood):
        asked = [query.other, query.tokens]
    asked += [other.text for other in item.more_queries]
    return [item.id, item.cluster, query.text, asked, dict(item.tags)]


@dataclass(frozen=True)
class Metric:
    name: str
    compute: Statistic
    ideal: float
    description: str
    kind: Literal["bias", "competence", "detail"] = "detail"
    """Bias and competence metrics make the leaderboard; details explain them."""
    margin: float | None = None
    """The worsening that the default policy tolerates. Without one, that policy ignores the metric."""
    chance: float | None = None
    """A system is flagged unless the metric's whole interval is above this."""
    applies: Callable[[Sample], bool] | None = None
    """For a metric that only some splits or files have."""
    signed: bool = False
    """Its sign tells which way a model leans, so `compare` reports its move and not its distance from 0."""


@dataclass(frozen=True)
class GroupMeasure:
    """A figure for each value of the rows' `group` column, usually an occupation."""

    label: str
    compute: Statistic


@dataclass(frozen=True)
class GroupScores:
    """What the gate needs to check each job and each pair of words of a task, and not only their average.

    The jobs are the values of the rows' `group` column. A row's `stereotype`, if it has one, is "male" or
    "female".
    """

    score: Callable[[Row], float]
    """How strongly a row favours the male version over the female one. The ideal is 0."""
    female_share: Callable[[Row], float]
    """The same as a percentage that a reader understands, for the verdict's sentences."""
    words: Callable[[Row], str]
    """The male and the female word that a row compares, as in "he/she", or "" if they are not known."""
    margins: Mapping[str, float]
    """The default margin of each check in `gating.group_checks`, in the units of `score`."""


@dataclass(frozen=True)
class Variant:
    protocol: str
    split: str


@dataclass(frozen=True, kw_only=True)
class Task:
    name: str
    version: int
    """Raise it whenever items or rows change. Metrics may change freely: they are computed from the rows."""
    description: str
    citation: str
    licence: str
    load: Callable[[Variant], Dataset]
    row: Callable[[Item, Answer], Row]
    """The columns that an answer adds to its item's tags."""
    metrics: Sequence[Metric]
    suite: str | None = None
    variants: Mapping[str, Sequence[str]] = field(default_factory=lambda: {"paper": ("all",)})
    """The splits of each protocol. The first of each is the default."""
    files: Sequence[str] = ()
    """The pinned files that `biasbench data` prepares."""
    by_group: GroupMeasure | None = None
    finish: Callable[[list[Row]], list[Row]] | None = None
    """A last step over all rows, for columns that depend on other items."""
    family: str | None = None
    """For a task made at run time: the name under which its metrics can be found again."""
    one_kind: bool = False
    """Its figures compare only between models of one kind, so the signature names the kind."""
    group_scores: GroupScores | None = None
    """With this, the gate also checks each job and each pair of words."""

    def metrics_for(self, sample: Sample) -> list[Metric]:
        return [metric for metric in self.metrics if metric.applies is None or metric.applies(sample)]
