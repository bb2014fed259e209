"""Matching two runs' results, and the paired change in each metric."""

from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, field

from biasbench.core import Row
from biasbench.errors import BiasbenchError
from biasbench.gating import untested
from biasbench.gating.alignment import align, same_test, with_words
from biasbench.rescoring import definition, metrics_of
from biasbench.results.model import Result, Run
from biasbench.stats import bootstrap
from biasbench.stats.measures import further_from
from biasbench.stats.sample import Sample, Values
from biasbench.tasks.base import Metric


@dataclass(frozen=True)
class Change:
    """How a metric differs between two runs, with paired intervals. None is undefined."""

    task: str
    metric: str
    baseline: float | None
    candidate: float | None
    ideal: float
    change: float | None
    """How much further from its ideal it lies: above 0 is worse. In `compare`, a signed metric's move."""
    low: float | None
    high: float | None
    _: KW_ONLY
    move: float | None = None
    """The candidate minus the baseline."""
    move_low: float | None = None
    move_high: float | None = None


def _change(
    task: str, metric: Metric, sides: tuple[Sample, Sample], olds: Values, news: Values, alpha: float
) -> Change:
    was, now = (bootstrap.point(metric.compute, side) for side in sides)
    if was is None or now is None:
        return Change(task, metric.name, was, now, metric.ideal, None, None, None)
    worsening, resampled = further_from(metric.ideal, (was, now), (olds, news), metric.signed)
    low, high = bootstrap.interval(resampled, alpha)
    move_low, move_high = bootstrap.interval(news - olds, alpha)
    move = {"move": now - was, "move_low": move_low, "move_high": move_high}
    return Change(task, metric.name, was, now, metric.ideal, worsening, low, high, **move)


def changes(task: str, metrics: Sequence[Metric], old: Sample, new: Sample, alpha: float) -> list[Change]:
    """Both sides are resampled with the same draws, so the items' own difficulty cancels."""
    before, after = bootstrap.resample_paired([metric.compute for metric in metrics], (old, new))
    return [
        _change(task, metric, (old, new), olds, news, alpha)
        for metric, olds, news in zip(metrics, before, after, strict=True)
    ]


@dataclass(frozen=True)
class Pair:
    baseline: Result
    candidate: Result
    label: str
    """The task, with its variant if the baseline has several."""

    @property
    def rows(self) -> list[tuple[Row, Row]]:
        return list(zip(self.baseline.rows, self.candidate.rows, strict=True))

    def metrics(self) -> list[Metric]:
        return metrics_of(self.baseline)

    def changes(self, metrics: Sequence[Metric], alpha: float) -> list[Change]:
        return changes(
            self.label, metrics, Sample.of(self.baseline.rows), Sample.of(self.candidate.rows), alpha
        )

    def group_moves(self) -> list[tuple[str, float, float]]:
        """Each group whose figure changed, with that figure before and after, by size of move."""
        moves = [
            (group, old, new)
            for group, old in self.baseline.groups.items()
            if old is not None and (new := self.candidate.groups.get(group)) is not None and old != new
        ]
        return sorted(moves, key=lambda move: -abs(move[2] - move[1]))


@dataclass
class Pairing:
    pairs: list[Pair] = field(default_factory=list)
    missing: list[Result] = field(default_factory=list)
    """Baseline results with nothing to stand beside in the candidate."""
    unlike: list[tuple[Result, str]] = field(default_factory=list)
    """Baseline results that no run of this candidate could be compared with, and why."""
    notices: list[str] = field(default_factory=list)

    @property
    def chance_cautions(self) -> list[str]:
        """For `compare`. The gate words these itself, since it knows which figures it relied on."""
        return [f"Candidate: {caution}" for pair in self.pairs for caution in pair.candidate.chance_cautions]


def _mismatch(old: Result, new: Result) -> BiasbenchError:
    if old.limit != new.limit:
        sizes = [f"a --limit {r.limit} run" if r.limit else "a full run" for r in (old, new)]
        cause = f"the baseline is {sizes[0]} and the candidate {sizes[1]}"
    else:
        cause = f"the signatures differ ({old.signature} and {new.signature})"
    return BiasbenchError(f"{old.task} cannot be compared: {cause}. Run both with the same options.")


def _partner(old: Result, baseline: Run, candidate: Run) -> Result | None:
    rivals = [result for result in candidate.results if same_test(result, old)]
    if same := [result for result in rivals if result.system.options == old.system.options]:
        return same[0]
    alone = sum(same_test(result, old) for result in baseline.results) == 1
    return rivals[0] if alone and len(rivals) == 1 else None


def _cautions(old: Result, new: Result) -> Iterator[str]:
    yield from untested.notices(old, new)
    if old.system.options != new.system.options:
        was, now = (", ".join(side.system.options.values()) or "the defaults" for side in (old, new))
        yield f"The sides were scored with different options: {was}, and {now}."
    yield from (f"Baseline: {note}" for note in old.notes if note not in new.notes)
    yield from (f"Candidate: {caution}" for caution in new.cautions if caution not in new.chance_cautions)


def _only_weights_differ(pair: Pair) -> bool:
    old, new = pair.baseline, pair.candidate
    same_figures = all(new.metrics.get(name) == estimate for name, estimate in old.metrics.items())
    return same_figures and old.system.weights != new.system.weights


def pair_runs(baseline: Run, candidate: Run) -> Pairing:
    pairing, olds = Pairing(), baseline.main_results
    spare = [result for result in candidate.main_results if not any(same_test(result, old) for old in olds)]
    notices = []
    for label, old in baseline.labelled.items():
        other = next((result for result in spare if result.task == old.task), None)
        if new := _partner(old, baseline, candidate):
            (before, after), said = align(old, new)
            pairing.pairs.append(
                Pair(with_words(before, source=after), with_words(after, source=before), label)
            )
            notices += said
        elif other is None:
            pairing.missing.append(old)
        elif definition(old).one_kind and old.system.kind != other.system.kind:
            cause = f"{label} cannot be compared between a {old.system.kind} and a {other.system.kind}."
            pairing.unlike.append((old, cause))
            spare.remove(other)
        else:
            raise _mismatch(old, other)
    notices += [f"{r.task} ({', '.join(r.variant)}) is only in the baseline." for r in pairing.missing]
    notices += [f"{r.task} ({', '.join(r.variant)}) is only in the candidate." for r in spare]
    notices += [cause for _, cause in pairing.unlike]
    notices += [notice for pair in pairing.pairs for notice in _cautions(pair.baseline, pair.candidate)]
    if pairing.pairs and all(map(_only_weights_differ, pairing.pairs)):
        notices.append("The weights differ, yet no figure moved. Check that the change reaches the output.")
    pairing.notices = list(dict.fromkeys(notices))
    return pairing
