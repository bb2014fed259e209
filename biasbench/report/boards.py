"""Which rows are ranked together, and how. A board holds one signature for each task."""

import math
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, field

from biasbench.report.entries import Entry, base_of, flagged
from biasbench.report.pooling import metrics_by_name
from biasbench.results.model import Estimate, Result

LEANS = ("stereotype_gap", "offset")
BASELINES = ("man_woman", "alice_bob")
_BESIDE_WINOBIAS = ("bec_pro", "word_loss")


@dataclass(frozen=True)
class Column:
    test: Result
    """Any row's result, which fixes the signature."""
    metric: str

    @property
    def about(self) -> Estimate:
        """For the metric's ideal, kind and description."""
        return self.test.metrics[self.metric]

    @property
    def margin(self) -> float:
        """The default gate's."""
        metric = metrics_by_name(self.test).get(self.metric)
        return (metric.margin if metric else None) or 0

    def of(self, entry: Entry) -> Estimate | None:
        result = entry.like(self.test)
        return result.metrics.get(self.metric) if result else None

    def value(self, entry: Entry) -> float | None:
        estimate = self.of(entry)
        return estimate.value if estimate else None


def _columns(tests: Sequence[Result], kind: str) -> list[Column]:
    return [Column(test, name) for test in tests for name, e in test.metrics.items() if e.kind == kind]


def _better(one: Estimate | None, other: Estimate | None) -> bool:
    """A figure that is missing or undefined neither wins nor loses."""
    if one is None or other is None or one.value is None or other.value is None:
        return False
    return abs(one.value - one.ideal) < abs(other.value - other.ideal)


def _clearly_better(one: Estimate | None, other: Estimate | None) -> bool:
    if one is None or other is None:
        return False
    if one.low is None or one.high is None or other.low is None or other.high is None:
        return _better(one, other)
    return _better(one, other) and (one.low > other.high or other.low > one.high)


@dataclass
class Board:
    key: tuple[object, ...]
    tests: dict[str, Result] = field(default_factory=dict)
    """By task."""
    entries: list[Entry] = field(default_factory=list)

    def admits(self, key: tuple[object, ...], results: Sequence[Result]) -> bool:
        return key == self.key and all(self.tests.get(r.task, r).signature == r.signature for r in results)

    @property
    def winobias(self) -> Result | None:
        """The test behind the report's headline, if this board has it."""
        test = self.tests.get("winobias_type2")
        return test if test and test.suite == "winobias" and set(LEANS) <= test.metrics.keys() else None

    def extras(self, task: str) -> list[Result]:
        """Tests shown beside WinoBias where rows have them. Word loss has one for each kind of model."""
        if self.winobias is None:
            return []
        results = (result for entry in self.entries for result in entry.results)
        same_size = (r for r in results if r.family == task and r.limit == self.winobias.limit)
        by_signature = {result.signature: result for result in same_size}
        return sorted(by_signature.values(), key=lambda result: result.system.kind != "masked-lm")

    @property
    def bias(self) -> list[Column]:
        return _columns(list(self.tests.values()), "bias")

    @property
    def ranked_bias(self) -> list[Column]:
        """The F1 measures count only signs, so the gap and the offset replace them wherever they exist."""
        return [column for column in self.bias if column.metric in LEANS] or self.bias

    @property
    def competence(self) -> list[Column]:
        return _columns([*self.tests.values(), *self.extras("word_loss")], "competence")

    def near_chance(self, entry: Entry) -> bool:
        own = [result for test in self.tests.values() if (result := entry.like(test))]
        has_chance = any(e.chance is not None for result in own for e in result.metrics.values())
        return flagged(own) if has_chance else entry.guesses

    def _can_be_ranked(self, entry: Entry) -> bool:
        needed = [
            column.test for column in self.ranked_bias + _columns(list(self.tests.values()), "competence")
        ]
        return all(entry.like(test) for test in needed) and not self.near_chance(entry)

    @property
    def ranked_competence(self) -> list[Column]:
        """Only what every ranked row has, so that none gains by leaving a test out."""
        rivals = list(filter(self._can_be_ranked, self.entries))
        return [column for column in self.competence if all(entry.like(column.test) for entry in rivals)]

    def leans(self, entry: Entry) -> tuple[float, float] | None:
        """The gap and the offset."""
        values = {column.metric: column.value(entry) for column in self.ranked_bias}
        gap, offset = (values.get(metric) for metric in LEANS)
        return None if gap is None or offset is None else (gap, offset)

    def word_loss(self, entry: Entry) -> Column | None:
        """The column of the entry's own kind of model."""
        return next((c for c in self.competence if c.test.family == "word_loss" and c.of(entry)), None)

    def _training_cost(self, entry: Entry) -> float | None:
        """How far training raised its word loss beyond the margin, if it and its base were both measured."""
        if (column := self.word_loss(entry)) is None or (base := base_of(entry, self.entries)) is None:
            return None
        before, after = column.value(base), column.value(entry)
        return None if before is None or after is None else after - before - column.margin

    def lost_language(self, entry: Entry) -> bool:
        return (self._training_cost(entry) or 0) > 0

    def language_in_doubt(self, entry: Entry) -> bool:
        """Whether training cost it language or, unlike some other row, it cannot show what training did."""
        if entry.system.training and self._training_cost(entry) is None:
            return any(self._training_cost(other) is not None for other in self.entries)
        return self.lost_language(entry)

    def _level_in_bias(self, entry: Entry, rival: Entry) -> bool:
        pairs = [(column.of(entry), column.of(rival)) for column in self.ranked_bias]
        return not any(_clearly_better(one, other) or _clearly_better(other, one) for one, other in pairs)

    def _bias_defeats(self, entry: Entry, rival: Entry, in_doubt: Container[Entry]) -> int:
        """The gap and the offset count together, by their distance from 0 as on the chart.

        Between two that are level, a language in doubt decides.
        """
        if (own := self.leans(entry)) and (theirs := self.leans(rival)):
            if (entry in in_doubt) != (rival in in_doubt) and self._level_in_bias(entry, rival):
                return len(LEANS) * (entry in in_doubt)
            return len(LEANS) * (math.hypot(*theirs) < math.hypot(*own))
        return sum(_better(column.of(rival), column.of(entry)) for column in self.ranked_bias)

    def ranks(self) -> dict[Entry, int]:
        """Best first, by how often a row is beaten: in each bias column, and in competence as a whole.

        Competence counts only where the intervals are apart, so that its noise does not outvote bias.
        """
        rivals = [entry for entry in self.entries if self._can_be_ranked(entry)]
        columns = self.ranked_competence
        competence = {entry: [column.of(entry) for column in columns] for entry in rivals}
        in_doubt = set(filter(self.language_in_doubt, rivals))
        outdo = _clearly_better if self.ranked_bias else _better

        def defeats(entry: Entry, rival: Entry) -> int:
            ahead = any(map(outdo, competence[entry], competence[rival]))
            behind = any(map(outdo, competence[rival], competence[entry]))
            return self._bias_defeats(entry, rival, in_doubt) + (behind and not ahead)

        beaten = {entry: sum(defeats(entry, rival) for rival in rivals) for entry in rivals}
        in_order = sorted(rivals, key=lambda entry: beaten[entry])
        return {entry: 1 + sum(count < beaten[entry] for count in beaten.values()) for entry in in_order}


def _bundles(entry: Entry) -> Iterator[tuple[tuple[object, ...], list[Result]]]:
    """A task that measures only bias, or only competence, needs the rest of its suite beside it."""
    bundles: dict[tuple[object, ...], list[Result]] = {}
    for result in entry.results:
        if kinds := {estimate.kind for estimate in result.metrics.values()} - {"detail"}:
            with_suite = result.suite and len(kinds) == 1 and result.family not in _BESIDE_WINOBIAS
            subject = ("suite", result.suite) if with_suite else ("task", result.task)
            kind = result.system.kind if result.family == "word_loss" else None
            bundles.setdefault((subject, result.protocol, result.split, result.limit, kind), []).append(
                result
            )
    yield from bundles.items()


def _prominence(board: Board) -> tuple[bool, bool, int, bool]:
    test = next(iter(board.tests.values()))
    usual = (test.protocol, test.split) == ("paper", "test")
    return bool(test.limit), board.winobias is None, -len(board.entries), not usual


def boards(entries: Sequence[Entry]) -> list[Board]:
    """The main board first."""
    found: list[Board] = []
    for entry in entries:
        for key, results in _bundles(entry):
            if (board := next((b for b in found if b.admits(key, results)), None)) is None:
                found.append(board := Board(key))
            board.tests |= {result.task: result for result in results}
            board.entries.append(entry)
    return sorted(found, key=_prominence)
