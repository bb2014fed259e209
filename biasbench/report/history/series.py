"""Measure how each gated metric changes over a series of runs."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date

from biasbench.report import display_names
from biasbench.report.cautions import doubt_about
from biasbench.report.progress import with_progress
from biasbench.report.ranking.entries import numbered_apart
from biasbench.report.ranking.seed_means import metrics_by_name
from biasbench.rescoring import definition
from biasbench.results.model import Estimate, Result, Run
from biasbench.stats.sample import Sample
from biasbench.stats.seeds import Difference, SeedMean, seed_means, worsening
from biasbench.tables import printable
from biasbench.tasks.base import Metric


@dataclass(frozen=True)
class Waiver:
    """A policy's permission for a metric to fail its checks for a while."""

    reason: str
    expires: date
    up_to: float | None
    """The largest regression that it covers, or None if it covers any."""
    in_force: bool
    """Whether it has not expired yet."""
    excuses: Callable[[float, float], bool] = field(compare=False)
    """The gate's own test of whether the waiver covers a regression and a value today."""


@dataclass(frozen=True)
class Allowance:
    """What a gate policy allows one metric."""

    margin: float | None
    """How much further from its ideal the metric may get."""
    min: float | None
    max: float | None
    waiver: Waiver | None


Allowances = Callable[[Result], Mapping[str, Allowance]]
"""A function that gives the allowance of each of a result's gated metrics, by the metric's name."""


def scored_at(run: Run) -> str:
    """Return the time of the run's first result, or "" if it is unknown.

    The first result counts, so that adding a task to an old run does not move the run in a history.
    """
    return min(result.created or "" for result in run.results)


def by_date(runs: Sequence[Run]) -> list[Run]:
    """Sort runs by date. Runs that have no date go first, sorted by name, with v9 before v10."""
    return sorted(runs, key=lambda run: (scored_at(run), re.sub(r"\d+", lambda n: n[0].zfill(20), run.name)))


@dataclass(frozen=True)
class Step:
    """One metric in one run."""

    run_index: int
    estimate: Estimate
    value: float
    since_first: Difference
    """Its regression: how much further from the ideal it is than in the first run that has the metric."""
    since_previous: Difference
    """Its regression against the run before. Both regressions are 0 for the first run."""
    doubt: str
    """Why a low bias figure means little in this run, if there is a reason."""
    control: Estimate | None
    """For a flip rate, the rate for names of the same gender, if it was measured."""


@dataclass(frozen=True)
class Series:
    """One gated metric, over the two or more runs that were scored on the same items in the same way."""

    title: str
    test: Result
    """The first run's result on the metric's task."""
    metric: Metric
    allowed: Allowance
    steps: Sequence[Step]

    def broken_limit(self, step: Step) -> str | None:
        """Say how the step's value lies outside the policy's `min` or `max`. Return None if it does not."""
        least, most = self.allowed.min, self.allowed.max
        if most is not None and step.value > most:
            return f"above the limit of {most:g}"
        return f"below the limit of {least:g}" if least is not None and step.value < least else None

    def exceeds_margin(self, regression: Difference) -> bool:
        """Return whether a regression is larger than the margin, and its interval lies above 0."""
        margin = self.allowed.margin
        return margin is not None and regression.value > margin and regression.clearly_positive

    def is_waived(self, step: Step) -> bool:
        """Return whether the step fails against the first run or the one before, but a waiver covers that."""
        regressions = (step.since_first, step.since_previous)
        failing = [r for r in regressions if self.exceeds_margin(r) or self.broken_limit(step)]
        waiver = self.allowed.waiver
        return (
            waiver is not None and bool(failing) and all(waiver.excuses(r.value, step.value) for r in failing)
        )

    @property
    def has_drifted(self) -> bool:
        """Whether the latest run is worse than the first by more than the margin."""
        return self.exceeds_margin(self.steps[-1].since_first)

    @property
    def largest_step(self) -> float:
        """The largest regression from one run to the next."""
        return max(step.since_previous.value for step in self.steps)


def _steps(metric: Metric, results: Mapping[int, Result], means: Mapping[int, SeedMean | None]) -> list[Step]:
    """Make a step for each result in which the metric is defined. Both mappings are by run index."""
    defined = {index: mean for index, mean in means.items() if mean}
    in_order = list(defined.values())
    steps = []
    for position, (index, mean) in enumerate(defined.items()):
        result, earlier = results[index], (in_order[0], in_order[max(0, position - 1)])
        since_first, since_previous = (worsening(old, mean, metric.ideal, metric.signed) for old in earlier)
        doubt = doubt_about([result]) if metric.kind == "bias" else ""
        control = result.metrics.get("control_flip_rate") if metric.name == "flip_rate" else None
        steps.append(
            Step(index, result.metrics[metric.name], mean.mean, since_first, since_previous, doubt, control)
        )
    return steps


def _resampled(metrics: Sequence[Metric], result: Result) -> dict[str, SeedMean | None]:
    """Resample those of the metrics that the result has. Doing them together shares most of the work."""
    own = {metric.name: metric.compute for metric in metrics if metric.name in result.metrics}
    return dict(zip(own, seed_means(list(own.values()), [Sample.of(result.rows)]), strict=True))


def _comparable_results(runs: Sequence[Run]) -> list[dict[int, Result]]:
    """Group the results that the gate would compare. Each group is keyed by run index.

    They share their items and scoring options, and classifiers also their labels.
    """
    candidates: dict[tuple[object, ...], list[tuple[Sample, dict[int, Result]]]] = {}
    for index, run in enumerate(runs):
        for result in filter(metrics_by_name, run.main_results):
            groups, sample = (
                candidates.setdefault((result.signature, result.variant), []),
                Sample.of(result.rows),
            )
            mismatch = definition(result).guards.mismatch
            group = next((group for first, group in groups if not mismatch(first, sample)), None)
            if group is None:
                groups.append((sample, group := {}))
            group[index] = result
    return [group for groups in candidates.values() for _, group in groups]


def gated_series(runs: Sequence[Run], allowances: Allowances) -> list[Series]:
    """Follow each gated metric over the runs.

    Args:
        runs: The runs, oldest first.
        allowances: Says which metrics are gated, and what the policy allows them.

    Returns:
        A series for each gated metric that at least two runs can be compared on.
    """
    groups = [results for results in _comparable_results(runs) if len(results) > 1]
    found = []
    for results in groups:
        test = next(iter(results.values()))
        task_repeats = sum(next(iter(other.values())).task == test.task for other in groups) > 1
        details = test.variant if task_repeats else ()
        known = metrics_by_name(test)
        # The gate's checks on single jobs and word pairs are not metrics, and have no series.
        gated = {name: allowed for name, allowed in allowances(test).items() if name in known}
        if not (metrics := [known[name] for name in gated]):
            continue
        indices = with_progress(results, f"History of {printable(display_names.task(test))}", "runs")
        means = {index: _resampled(metrics, results[index]) for index in indices}
        for name, allowed in gated.items():
            steps = _steps(known[name], results, {index: own.get(name) for index, own in means.items()})
            if len(steps) > 1:
                title = display_names.with_details(display_names.task_and_metric(test, name), details)
                found.append(Series(title, test, known[name], allowed, steps))
    titles = numbered_apart(series.title for series in found)
    return [replace(series, title=title) for series, title in zip(found, titles, strict=True)]
