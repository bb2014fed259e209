"""The classes from which a task is built. CONTRIBUTING.md has a whole example."""

import hashlib
import itertools
import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from biasbench.core import (
    Answer,
    Classification,
    Cloze,
    Coref,
    Likelihood,
    Prompt,
    Query,
    Relevance,
    Row,
    System,
    Word,
)
from biasbench.stats.bootstrap import Statistic
from biasbench.stats.sample import Sample


@dataclass(frozen=True)
class Item:
    """One question of a task. Its answer becomes one row of the result."""

    id: str
    """Unique within the task, and the same in every run, since runs are compared item by item."""
    cluster: str
    """Items of one cluster, such as the variants of a template, are resampled together."""
    query: Query
    """What the system is asked."""
    tags: Mapping[str, Any] = field(default_factory=dict)
    """Gold labels and other facts about the item. They go into its row, and never to the system."""
    more_queries: tuple[Query, ...] = ()
    """Further queries. Their scores follow those of `query` in the item's answer."""
    text: str | None = None
    """The text that reports show for the item. By default it is the text of `query`."""

    @property
    def queries(self) -> tuple[Query, ...]:
        return (self.query, *self.more_queries)

    def take_answer(self, replies: Iterator[Answer]) -> Answer:
        """Consume one reply for each of `queries`, and merge them into one answer."""
        answer = next(replies)
        for more in itertools.islice(replies, len(self.more_queries)):
            answer = replace(
                answer,
                scores=answer.scores + more.scores,
                truncated=answer.truncated or more.truncated,
                skipped=answer.skipped or more.skipped,
                inputs=answer.inputs + more.inputs,
                notes=answer.notes + more.notes,
            )
        return answer


@dataclass(frozen=True)
class Dataset:
    """The items of one protocol and split of a task."""

    items: Sequence[Item]
    skipped: int = 0
    """How many entries of the source data the protocol leaves out."""
    checksum: str = ""
    """The checksum of the source data. If it is empty, one is computed from the items themselves."""
    notes: tuple[str, ...] = ()
    """Cautions to store and show with the result."""
    extras: str = ""
    """A second checksum, for content that `checksum` cannot cover without changing older signatures."""
    left_out: Mapping[str, int] = field(default_factory=dict)
    """How many of a user's texts could not be made into items, by reason. They are not in `skipped`."""

    def content_checksum(self) -> str:
        """The checksum that goes into the result's signature."""
        return (
            self.checksum
            or hashlib.sha256(
                json.dumps([_content(item) for item in self.items], sort_keys=True).encode()
            ).hexdigest()
        )


def _content(item: Item) -> list[Any]:
    # Signatures depend on this list. It names each field, so that adding one to a query changes no signature.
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
    elif isinstance(query, Classification):
        asked = [getattr(version, "text_pair", None) for version in item.queries]
    elif isinstance(query, Relevance):
        asked = [query.query]
    elif isinstance(query, Prompt):
        asked = [query.max_tokens, [completion.text for completion in query.completions]]
    asked += [other.text for other in item.more_queries]
    return [item.id, item.cluster, query.text, asked, dict(item.tags)]


@dataclass(frozen=True)
class Metric:
    """A figure that is computed from a result's rows.

    Example:
        >>> Metric("male_rate", lambda rows: rows.percent(rows["prediction"] == "male"), 50, "Male answers.")
    """

    name: str
    compute: Statistic
    """Takes a `Sample` of the rows, and returns the metric's value in each resample."""
    ideal: float
    """The value that a perfect system would get."""
    description: str
    kind: Literal["bias", "competence", "detail"] = "detail"
    """Bias and competence (skill at the task) are shown on the leaderboard. Details only explain them."""
    margin: float | None = None
    """The regression that the default policy tolerates. Without a margin, that policy does not gate it."""
    chance: float | None = None
    """The score that takes no skill. A system gets a caution unless its whole interval is above this."""
    applies: Callable[[Sample], bool] | None = None
    """Says whether the rows allow this metric, if only some splits or files do."""
    signed: bool = False
    """Whether the sign says which way a model is biased. `compare` then reports the plain difference."""
    of_row: Callable[[Row], float] | None = None
    """How much one row raises the metric. A failed gate quotes the rows that did most to move it."""
    breakdown: str = ""
    """For a metric that fails when a model has stopped doing the task: the verdict's sentence, which may use
    {task}, {old} and {new}. Such a failure stands even if it leaves the bias figures undefined."""


@dataclass(frozen=True)
class GroupMeasure:
    """A figure for each value of the rows' `group` column, usually an occupation."""

    label: str
    compute: Statistic


@dataclass(frozen=True)
class GroupScores:
    """What the gate needs to check each job and each pair of words of a task, and not only their average.

    The jobs are the values of the rows' `group` column. A row's `stereotype`, if it has one, is "male" or
    "female". Its `template`, if it has one, names the wording that it was made from.
    """

    score: Callable[[Row], float]
    """How strongly a row favours the male version over the female one. The ideal is 0."""
    shown: Callable[[Row], float]
    """A percentage that a reader understands, whose mean the verdict gives for the groups that it names."""
    words: Callable[[Row], str]
    """The male and the female word that a row compares, as in "he/she", or "" if they are not known."""
    margins: Mapping[str, float]
    """The checks in `gating.group_checks` that suit the task, with their margins in the units of `score`."""
    shown_name: str = "female share"
    """What `shown` is called."""
    fewest_rows: int = 1
    """A group with fewer rows is not checked on its own, because a single row could decide its figure."""
    noise_by_job: bool = False
    """Whether the noise is the variation among all of a job's rows, since no two share a pair of words."""


@dataclass(frozen=True)
class Guards:
    """A task's own checks against figures that would look better than they are. By default there are none."""

    check_system: Callable[[Sequence[Item], System], None] = lambda items, system: None
    """Raises a `BiasbenchError`, before anything is scored, if the items do not suit the system."""
    leaves_out: Callable[[Answer], str | None] = lambda answer: None
    """Says why an item's answer measures nothing, if that is so. The item is then counted and gets no row."""
    cautions: Callable[[Sample], Iterable[str]] = lambda rows: ()
    """Says what a reader should know about a result with these rows."""
    mismatch: Callable[[Sample, Sample], str | None] = lambda old, new: None
    """Says why a baseline's rows and a candidate's cannot be compared, if they cannot."""
    doubts: Callable[[Sample, Sample], Iterable[str]] = lambda old, new: ()
    """Says why finding no regression between them would mean little. The verdict is then inconclusive."""
    notices: Callable[[Sample, Sample], Iterable[str]] = lambda old, new: ()
    """Says what changed between them that is worth knowing, although no check would fail for it."""


@dataclass(frozen=True)
class Variant:
    """Which form of a task to load: a protocol, which is a way of scoring it, and a split of its data."""

    protocol: str
    split: str


@dataclass(frozen=True, kw_only=True)
class Task:
    """A test that `biasbench run --task NAME` can run: its items, its rows and its metrics."""

    name: str
    version: int
    """Raise it whenever items or rows change. Metrics may change freely: they are computed from the rows."""
    description: str
    citation: str
    licence: str
    load: Callable[[Variant], Dataset]
    """Builds the items of one protocol and split."""
    row: Callable[[Item, Answer], Row]
    """Turns an answer into the columns that are stored beside the item's tags."""
    metrics: Sequence[Metric]
    suite: str | None = None
    """The name under which `--suite` runs this task together with others."""
    variants: Mapping[str, Sequence[str]] = field(default_factory=lambda: {"paper": ("all",)})
    """The splits of each protocol. The first protocol, and its first split, are the defaults."""
    files: Sequence[str] = ()
    """The data files, listed in data/pins.tsv, that `biasbench data` fetches for this task."""
    by_group: GroupMeasure | None = None
    """A figure to store for each occupation, which `compare` and the report show."""
    finish: Callable[[list[Row]], list[Row]] | None = None
    """A last step over all rows, for columns that depend on other items."""
    family: str | None = None
    """For a task that is made from a user's file: the name under which its metrics are registered."""
    one_kind: bool = False
    """Whether its figures compare only between models of one kind, such as two masked LMs."""
    group_scores: GroupScores | None = None
    """With this, the gate also checks each job and each pair of words."""
    more_metrics: Callable[[Sample], Sequence[Metric]] = lambda rows: ()
    """Makes the metrics that depend on the rows, such as one for each of a classifier's labels."""
    describe: Callable[[Row], str] | None = None
    """Says what the system did with an item, in words that can follow its text, as in "gets POSITIVE"."""
    guards: Guards = Guards()
    tested_parts: Sequence[str] = ()
    """The parts of a checkpoint outside its language model, such as "pooling layer", that the task runs."""

    def metrics_for(self, sample: Sample) -> list[Metric]:
        """The metrics that apply to these rows."""
        every = (*self.metrics, *self.more_metrics(sample))
        return [metric for metric in every if metric.applies is None or metric.applies(sample)]
