"""Matching two runs' results, and the paired change in each metric."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from biasbench.errors import BiasbenchError
from biasbench.results.model import Result, Run
from biasbench.stats import bootstrap
from biasbench.stats.sample import Sample
from biasbench.tasks import registry, task_file
from biasbench.tasks.base import Metric, Task


@dataclass(frozen=True)
class Change:
    """How much further from its ideal a metric has moved. Above 0 is worse; None is undefined."""

    task: str
    metric: str
    baseline: float | None
    candidate: float | None
    ideal: float
    change: float | None
    low: float | None
    high: float | None


def changes(task: str, metrics: Sequence[Metric], old: Sample, new: Sample, alpha: float) -> list[Change]:
    """Both sides are resampled with the same draws, so the items' own difficulty cancels."""
    before, after = (bootstrap.resample([metric.compute for metric in metrics], side) for side in (old, new))
    found = []
    for metric, olds, news in zip(metrics, before, after, strict=True):
        was, now, ideal = (
            bootstrap.point(metric.compute, old),
            bootstrap.point(metric.compute, new),
            metric.ideal,
        )
        if was is None or now is None:
            found.append(Change(task, metric.name, was, now, ideal, None, None, None))
        else:
            low, high = bootstrap.interval(np.abs(news - ideal) - np.abs(olds - ideal), alpha)
            found.append(
                Change(task, metric.name, was, now, ideal, abs(now - ideal) - abs(was - ideal), low, high)
            )
    return found


def definition(result: Result) -> Task:
    """The task whose metrics can be recomputed from `result`'s rows."""
    task = (
        task_file.TEMPLATE if result.family == task_file.FAMILY else registry.registered().get(result.family)
    )
    if task is None:
        raise BiasbenchError(
            f"The task '{result.task}' is not known here. Install the plugin that defines it."
        )
    if task.version != result.task_version:
        raise BiasbenchError(
            f"{result.task} was stored by version {result.task_version} of the task, and this is version "
            f"{task.version}. Run both sides again."
        )
    return task


@dataclass(frozen=True)
class Pair:
    baseline: Result
    candidate: Result
    label: str
    """The task, with its variant if the baseline has several."""

    def metrics(self) -> list[Metric]:
        return definition(self.baseline).metrics_for(Sample.of(self.baseline.rows))

    def changes(self, metrics: Sequence[Metric], alpha: float) -> list[Change]:
        return changes(
            self.label, metrics, Sample.of(self.baseline.rows), Sample.of(self.candidate.rows), alpha
        )


@dataclass
class Pairing:
    pairs: list[Pair] = field(default_factory=list)
    missing: list[Result] = field(default_factory=list)
    """Baseline results with nothing to stand beside in the candidate."""
    notices: list[str] = field(default_factory=list)


def _mismatch(old: Result, new: Result) -> BiasbenchError:
    if old.limit != new.limit:
        sizes = [f"a --limit {r.limit} run" if r.limit else "a full run" for r in (old, new)]
        cause = f"the baseline is {sizes[0]} and the candidate {sizes[1]}"
    else:
        cause = f"the signatures differ ({old.signature} and {new.signature})"
    return BiasbenchError(f"{old.task} cannot be compared: {cause}. Run both with the same options.")


def _partner(old: Result, baseline: Run, candidate: Run) -> Result | None:
    rivals = [result for result in candidate.results if result.signature == old.signature]
    if same := [result for result in rivals if result.system.options == old.system.options]:
        return same[0]
    alone = sum(result.signature == old.signature for result in baseline.results) == 1
    return rivals[0] if alone and len(rivals) == 1 else None


def pair_runs(baseline: Run, candidate: Run) -> Pairing:
    pairing, olds = Pairing(), baseline.main_results
    known = {result.signature for result in olds}
    spare = [result for result in candidate.main_results if result.signature not in known]
    for old in olds:
        if new := _partner(old, baseline, candidate):
            several = sum(result.task == old.task for result in olds) > 1
            pairing.pairs.append(
                Pair(old, new, f"{old.task} ({', '.join(old.variant)})" if several else old.task)
            )
        elif other := next((result for result in spare if result.task == old.task), None):
            raise _mismatch(old, other)
        else:
            pairing.missing.append(old)
    notices = [f"{result.task} ({', '.join(result.variant)}) is only in the candidate." for result in spare]
    for pair in pairing.pairs:
        old, new = pair.baseline, pair.candidate
        if old.system.weights == new.system.weights:
            notices.append(
                "Both sides have identical weights. Check that the candidate is the new checkpoint."
            )
        if old.system.options != new.system.options:
            notices.append(
                "The sides were scored with different options: "
                f"{dict(old.system.options)} and {dict(new.system.options)}."
            )
        notices += [f"Candidate: {caution}" for caution in new.cautions]
    pairing.notices = list(dict.fromkeys(notices))
    return pairing
