"""Each gated metric over a series of runs, to show drift that no single release would be failed for."""

import itertools
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from biasbench import tables
from biasbench.errors import BiasbenchError
from biasbench.report import words
from biasbench.report.answer import Finding
from biasbench.report.charts import span
from biasbench.report.entries import distinct
from biasbench.report.pooling import metrics_by_name
from biasbench.report.shapes import Chart, Line, Plot, Point
from biasbench.results.model import Estimate, Result, Run
from biasbench.stats.sample import Sample
from biasbench.stats.seeds import Difference, seed_means, worsening
from biasbench.tables import Cell, Header, Table, bounds, number
from biasbench.tasks.base import Metric


@dataclass(frozen=True)
class Allowance:
    """What a policy allows a metric: how much it may worsen, and the limits on its value."""

    margin: float | None
    min: float | None
    max: float | None


Allowances = Callable[[Result], Mapping[str, Allowance]]
"""Those of a result's gated metrics."""


def made(run: Run) -> str:
    """When its first result was scored, so that a task added later does not move it. Empty if unknown."""
    return min(result.created or "" for result in run.results)


def by_date(runs: Sequence[Run]) -> list[Run]:
    """Undated runs were stored by an earlier biasbench, so they go first, with v9 before v10."""
    return sorted(runs, key=lambda run: (made(run), re.sub(r"\d+", lambda n: n[0].zfill(20), run.name)))


@dataclass(frozen=True)
class Step:
    place: int
    """Which of the runs."""
    estimate: Estimate
    value: float
    since_first: Difference


@dataclass(frozen=True)
class Series:
    title: str
    test: Result
    metric: Metric
    allowed: Allowance
    steps: Sequence[Step]

    @property
    def margin(self) -> float | None:
        return self.allowed.margin

    @property
    def broken_limit(self) -> str | None:
        """How the latest value lies outside the policy's limits, if it does."""
        value, least, most = self.steps[-1].value, self.allowed.min, self.allowed.max
        if most is not None and value > most:
            return f"above the limit of {most:g}"
        return f"below the limit of {least:g}" if least is not None and value < least else None

    def is_over(self, step: Step) -> bool:
        change = step.since_first
        return self.margin is not None and change.value > self.margin and change.clearly_positive

    @property
    def largest_step(self) -> float:
        distances = [abs(step.value - self.metric.ideal) for step in self.steps]
        return max(after - before for before, after in itertools.pairwise(distances))


@dataclass(frozen=True)
class History:
    headline: str
    findings: Sequence[Finding]
    chart: Chart
    table: Table
    csv: str


def _steps(metric: Metric, results: Mapping[int, Result]) -> list[Step]:
    means = {place: seed_means([metric.compute], [Sample.of(r.rows)])[0] for place, r in results.items()}
    defined = {place: mean for place, mean in means.items() if mean}
    first = next(iter(defined.values()), None)
    return [
        Step(
            place,
            results[place].metrics[metric.name],
            mean.mean,
            worsening(first, mean, metric.ideal, metric.signed),
        )
        for place, mean in defined.items()
        if first
    ]


def _tests(runs: Sequence[Run]) -> list[dict[int, Result]]:
    """For each test and way of scoring it, the runs that have it."""
    found: dict[tuple[object, ...], dict[int, Result]] = {}
    for place, run in enumerate(runs):
        for result in run.main_results:
            found.setdefault((result.signature, result.variant), {})[place] = result
    return list(found.values())


def _series(runs: Sequence[Run], allowances: Allowances) -> list[Series]:
    tests = [results for results in _tests(runs) if len(results) > 1]
    found = []
    for results in tests:
        test = next(iter(results.values()))
        twins = sum(next(iter(other.values())).task == test.task for other in tests) > 1
        known = metrics_by_name(test)
        for name, allowed in allowances(test).items() if known else ():
            if len(steps := _steps(known[name], results)) > 1:
                title = words.titled(words.task_and_metric(test, name), list(test.variant) if twins else [])
                found.append(Series(title, test, known[name], allowed, steps))
    return found


def _plot(series: Series, labels: Sequence[str]) -> Plot:
    points = [
        Point(
            step.place,
            step.value,
            "costly" if series.is_over(step) else "plain",
            f"{labels[step.place]}: {number(step.value)} {bounds(step.estimate.low, step.estimate.high)}",
            y_range=span(step.estimate),
        )
        for step in series.steps
    ]
    lines = [Line([(point.x, point.y) for point in points], "plain")]
    if series.margin is not None:
        ideal, first = series.metric.ideal, series.steps[0].value
        reach = abs(first - ideal) + series.margin
        for side in sorted({1 if step.value >= ideal else -1 for step in series.steps}):
            limit = ideal + side * reach
            lines.append(Line([(-0.5, limit), (len(labels) - 0.5, limit)], "weak", "dashed"))
    change = series.steps[-1].since_first
    direction = "Worse" if change.value > 0 else "Better"
    size = (change.low, change.high)
    if change.value <= 0 and change.low is not None and change.high is not None:
        size = (-change.high, -change.low)
    caption = f"{direction} by {number(abs(change.value))} {bounds(*size)}" if change.value else "Unchanged"
    return Plot(
        series.title,
        "",
        f"Ideal {series.metric.ideal:g}",
        points,
        lines,
        caption,
        x_names=labels,
        size=(310, 230),
    )


def _drift(series: Series, labels: Sequence[str]) -> Finding:
    first, last = series.steps[0], series.steps[-1]
    text = (
        f"From {number(first.value)} in {labels[first.place]} "
        f"to {number(last.value)} in {labels[last.place]}: "
        f"worse by {number(last.since_first.value)}, where the gate allows {series.margin:g}."
    )
    if series.margin is not None and series.largest_step <= series.margin:
        text += " No single step was that large, so a gate between neighbours would miss it."
    return Finding(series.title, text)


def _breach(series: Series, labels: Sequence[str]) -> Finding:
    last = series.steps[-1]
    return Finding(series.title, f"{number(last.value)} in {labels[last.place]} is {series.broken_limit}.")


def _headline(series: Sequence[Series], labels: Sequence[str]) -> str:
    """It names two runs only if every metric was compared between just those."""
    ends = {(one.steps[0].place, one.steps[-1].place) for one in series}
    first, last = min(ends)
    over = f"between {labels[first]} and {labels[last]}" if len(ends) == 1 else "over the runs that have it"
    if drifted := sum(one.is_over(one.steps[-1]) for one in series):
        parts = [f"{drifted} of {len(series)} gated metrics drifted past the margin {over}"]
    else:
        parts = [f"No gated metric clearly drifted past its margin {over}"]
    if broken := sum(one.broken_limit is not None for one in series):
        parts.append(f"The policy's limits are broken on {broken} of {len(series)}")
    if lacking := sum(one.steps[-1].place != len(labels) - 1 for one in series):
        parts.append(f"The latest run, {labels[-1]}, could not be compared on {lacking} of {len(series)}")
    return ". ".join(parts)


def _cautions(runs: Sequence[Run], labels: Sequence[str], series: Sequence[Series]) -> list[Finding]:
    notes = []
    dates = [made(run) for run in runs if made(run)]
    if dates != sorted(dates):
        notes.append("The runs are in the order given, which is not the order of their dates.")
    if undated := [label for run, label in zip(runs, labels, strict=True) if not made(run)]:
        notes.append(f"No date is stored for {words.listed(undated)}, so check the order.")
    for one in series:
        present = {step.place for step in one.steps}
        if absent := [label for place, label in enumerate(labels) if place not in present]:
            notes.append(
                f"{words.task(one.test)} is left out for {words.listed(absent)}: it was not run, "
                "is undefined, or had other items or scoring options."
            )
    for run, label in zip(runs, labels, strict=True):
        notes += [f"{label}: {caution}" for result in run.main_results for caution in result.cautions]
    return [Finding("Note", note) for note in dict.fromkeys(notes)]


def _table(runs: Sequence[Run], labels: Sequence[str], series: Sequence[Series]) -> Table:
    columns = [
        {
            step.place: Cell(
                number(step.value), bounds(step.estimate.low, step.estimate.high), one.is_over(step)
            )
            for step in one.steps
        }
        for one in series
    ]
    rows = [
        [Cell(label), Cell(made(run)[:10]), *(column.get(place, Cell("")) for column in columns)]
        for place, (run, label) in enumerate(zip(runs, labels, strict=True))
    ]
    headers = [Header(one.title, f"ideal {one.metric.ideal:g}", one.metric.description) for one in series]
    note = "Bold is worse than the first run by more than the gate allows. Square brackets are 95% intervals."
    return Table("Gated metrics by run", ["Run", "Scored", *headers], rows, note, labels=2, key="history")


def _csv(runs: Sequence[Run], labels: Sequence[str], series: Sequence[Series]) -> str:
    headers = ("name", "created", "task", "variant", "metric", "value", "low", "high")
    rows = [
        (
            *(labels[step.place], made(runs[step.place]), one.test.task, " ".join(one.test.variant)),
            *(one.metric.name, step.value, step.estimate.low, step.estimate.high),
            *(step.since_first.value, step.since_first.low, step.since_first.high),
        )
        for one in series
        for step in one.steps
    ]
    return tables.as_csv((*headers, "change", "change_low", "change_high"), rows)


def history(runs: Sequence[Run], allowances: Allowances) -> History:
    if not (series := _series(runs, allowances)):
        raise BiasbenchError(
            "A history needs two runs that share a gated metric, scored on the same items with the same "
            "options. Run each release on one suite, and give their folders or the folder that holds them."
        )
    labels = distinct(run.name for run in runs)
    caption = (
        "Bars are each run's own 95% interval. The runs share their items, so a change is known more "
        "closely: the one from first to last is under each plot, with its paired interval. The dashed line "
        "is the most that the gate allows against the first run."
    )
    legend = {"plain": "not shown to be past the margin", "costly": "clearly past the margin"}
    chart = Chart(
        "history", "Gated metrics over the runs", caption, [_plot(one, labels) for one in series], legend
    )
    findings = [_drift(one, labels) for one in series if one.is_over(one.steps[-1])]
    findings += [_breach(one, labels) for one in series if one.broken_limit]
    findings += _cautions(runs, labels, series)
    return History(
        _headline(series, labels), findings, chart, _table(runs, labels, series), _csv(runs, labels, series)
    )
