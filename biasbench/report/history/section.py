"""Turn the gated metrics of a series of runs into the history's headline, findings, chart and tables."""

from collections.abc import Sequence

from biasbench import tables
from biasbench.errors import BiasbenchError
from biasbench.report import display_names
from biasbench.report.cautions import CANNOT_FLIP, GUESSING, any_near_chance, is_constant, scoring_cautions
from biasbench.report.charts.shapes import Chart, Line, Plot, Point, error_bar
from biasbench.report.history.series import Allowances, Series, Step, gated_series, scored_at
from biasbench.report.history.waivers import (
    MOST_RUNS_NAMED,
    unplotted_waiver_findings,
    waiver_findings,
    waiver_status,
)
from biasbench.report.ranking.entries import numbered_apart
from biasbench.report.sections.section import Audience, Finding, Section
from biasbench.results.model import Run
from biasbench.tables import Cell, Header, Table, bounds, number

_NEAR_CHANCE = f"Competence is near chance on at least one test. {GUESSING} A high one still counts."
_CONSTANT = f"The model gives nearly the same output for every text of a test. {CANNOT_FLIP}"
_LEGEND = {
    "plain": "not shown to be past the margin",
    "bad": "clearly past the margin",
    "waived": "passes only because of a waiver",
    "neutral": "nearly constant or near chance",
    "warning": "control flip rate",
}


def _style(series: Series, step: Step) -> str:
    if series.is_waived(step):
        return "waived"
    if series.exceeds_margin(step.since_first):
        return "bad"
    return "neutral" if step.doubt else "plain"


def _subheading(series: Series) -> str:
    """The metric's ideal, and its waiver if it has one."""
    waiver = series.allowed.waiver
    return f"ideal {series.metric.ideal:g}" + (f"; {waiver_status(waiver)}" if waiver else "")


def _waiver_verdict(series: Series) -> str:
    """A sentence to add to a finding about the latest run, if a waiver is in force."""
    if series.is_waived(series.steps[-1]):
        return " A waiver covers this."
    waiver = series.allowed.waiver
    return (
        " Against the first run or the one before, it fails by more than its waiver allows."
        if waiver and waiver.in_force
        else ""
    )


def _plot(series: Series, labels: Sequence[str]) -> Plot:
    """Plot a metric over the runs, with a dashed line at the worst value that its margin allows."""
    points = [
        Point(
            step.run_index,
            step.value,
            _style(series, step),
            f"{labels[step.run_index]}: {number(step.value)} {bounds(step.estimate.low, step.estimate.high)}",
            y_range=error_bar(step.estimate),
        )
        for step in series.steps
    ]
    lines = [Line([(point.x, point.y) for point in points], "plain")]
    points += [
        Point(step.run_index, control, "warning", f"{labels[step.run_index]}: control {number(control)}")
        for step in series.steps
        if step.control and (control := step.control.value) is not None
    ]
    if series.allowed.margin is not None:
        ideal, first = series.metric.ideal, series.steps[0].value
        reach = abs(first - ideal) + series.allowed.margin
        sides = {1 if step.value > ideal else -1 for step in series.steps if step.value != ideal}
        for side in sorted(sides) or [-1 if ideal == 100 else 1]:
            limit = ideal + side * reach
            lines.append(Line([(-0.5, limit), (len(labels) - 0.5, limit)], "warning", "dashed"))
    regression = series.steps[-1].since_first
    doubt = series.steps[-1].doubt
    direction = "Worse" if regression.value > 0 else "Lower" if doubt else "Better"
    interval = (regression.low, regression.high)
    if regression.value <= 0 and regression.low is not None and regression.high is not None:
        interval = (-regression.high, -regression.low)
    caption = (
        f"{direction} by {number(abs(regression.value))} {bounds(*interval)}"
        if round(regression.value, 2)
        else "Unchanged"
    )
    return Plot(
        series.title + " (has a waiver)" * bool(series.allowed.waiver and series.allowed.waiver.in_force),
        "",
        display_names.unit(series.test, series.metric.name) or f"Ideal {series.metric.ideal:g}",
        points,
        lines,
        f"{caption}, but {doubt}" if doubt and regression.value <= 0 else caption,
        x_names=labels,
        size=(310, 230),
    )


def _drift(series: Series, labels: Sequence[str]) -> Finding:
    first, last = series.steps[0], series.steps[-1]
    text = (
        f"From {number(first.value)} in {labels[first.run_index]} "
        f"to {number(last.value)} in {labels[last.run_index]}: "
        f"worse by {number(last.since_first.value)}, where the gate allows {series.allowed.margin:g}."
    )
    if last.control:
        text += f" The control flip rate is now {number(last.control.value)}."
    if series.allowed.margin is not None and series.largest_step <= series.allowed.margin:
        text += " No single step was that large, so gating each run against the one before would miss it."
    return Finding(series.title, text + _waiver_verdict(series))


def _broken_limit(series: Series, labels: Sequence[str]) -> Finding:
    last = series.steps[-1]
    text = f"{number(last.value)} in {labels[last.run_index]} is {series.broken_limit(last)}."
    return Finding(series.title, text + _waiver_verdict(series))


def _headline(series: Sequence[Series], labels: Sequence[str]) -> str:
    """The headline names a first and a last run only if every metric was compared between those two."""
    ends = {(one.steps[0].run_index, one.steps[-1].run_index) for one in series}
    first, last = min(ends)
    over = f"between {labels[first]} and {labels[last]}" if len(ends) == 1 else "over the runs that have them"
    if drifted := sum(one.has_drifted for one in series):
        parts = [f"{drifted} of {len(series)} gated metrics drifted past the margin {over}"]
    else:
        parts = [f"No gated metric clearly drifted past its margin {over}"]
    if broken := sum(one.broken_limit(one.steps[-1]) is not None for one in series):
        parts.append(f"The policy's limits are broken on {broken} of {len(series)}")
    if waived := sum(one.is_waived(one.steps[-1]) for one in series):
        parts.append(f"Only a waiver lets {waived} of {len(series)} pass")
    if doubt := next((one.steps[-1].doubt for one in series if one.steps[-1].doubt), ""):
        parts.append(f"The last run compared is {doubt} on a test, so its low figures say little")
    if lacking := sum(one.steps[-1].run_index != len(labels) - 1 for one in series):
        parts.append(f"The latest run, {labels[-1]}, could not be compared on {lacking} of {len(series)}")
    return ". ".join(parts)


def _some(labels: Sequence[str]) -> str:
    return display_names.listed(labels, MOST_RUNS_NAMED)


def _order_notes(runs: Sequence[Run], labels: Sequence[str]) -> list[Finding]:
    notes = []
    dates = [scored_at(run) for run in runs if scored_at(run)]
    if dates != sorted(dates):
        notes.append("The runs are in the order given, which is not the order of their dates.")
    if undated := [label for run, label in zip(runs, labels, strict=True) if not scored_at(run)]:
        notes.append(f"No date is stored for {_some(undated)}, so check the order.")
    return [Finding("Order", " ".join(notes))] if notes else []


def _missing_results(series: Sequence[Series], labels: Sequence[str]) -> list[Finding]:
    """One finding covers all the plots, and tasks that lack the same runs share a sentence."""
    tasks_by_absent: dict[tuple[str, ...], dict[str, None]] = {}
    for one in series:
        present = {step.run_index for step in one.steps}
        if absent := tuple(label for index, label in enumerate(labels) if index not in present):
            tasks_by_absent.setdefault(absent, {})[display_names.task(one.test)] = None
    sentences = [
        f"The plots of {display_names.listed(list(tasks))} leave out {_some(absent)}."
        for absent, tasks in tasks_by_absent.items()
    ]
    why = "A run is left out if it lacks the figure, or has other items, scoring options or labels."
    return [Finding("Left out", " ".join([*sentences, why]))] if sentences else []


def _cautions(runs: Sequence[Run], labels: Sequence[str]) -> list[Finding]:
    """Each caution is given once, with the runs that it applies to."""
    runs_by_caution: dict[str, list[str]] = {}
    for run, label in zip(runs, labels, strict=True):
        varying = (result for result in run.main_results if not is_constant(result))
        weak = [_NEAR_CHANCE] if any_near_chance(varying) else []
        constant = [_CONSTANT] if any(map(is_constant, run.main_results)) else []
        for caution in constant + weak + scoring_cautions(run.main_results):
            runs_by_caution.setdefault(caution, []).append(label)
    return [Finding(f"Caution for {_some(names)}", caution) for caution, names in runs_by_caution.items()]


def _remarks(series: Series, step: Step) -> str:
    control = f"control {number(step.control.value)}" if step.control else ""
    return ", ".join(filter(None, (control, step.doubt, "waived" * series.is_waived(step))))


def _table(runs: Sequence[Run], labels: Sequence[str], series: Sequence[Series]) -> Table:
    columns = [
        {
            step.run_index: Cell(
                number(step.value),
                bounds(step.estimate.low, step.estimate.high),
                one.exceeds_margin(step.since_first),
                beside=_remarks(one, step),
            )
            for step in one.steps
        }
        for one in series
    ]
    rows = [
        [Cell(label), Cell(scored_at(run)[:10]), *(column.get(index, Cell("")) for column in columns)]
        for index, (run, label) in enumerate(zip(runs, labels, strict=True))
    ]
    headers = [Header(one.title, _subheading(one), one.metric.description) for one in series]
    note = (
        "A figure in bold is worse than in the first run by more than the gate allows. "
        "Square brackets are 95% intervals."
    )
    return Table("Gated metrics by run", ["Run", "Scored", *headers], rows, note, labels=2, key="history")


def _csv(runs: Sequence[Run], labels: Sequence[str], series: Sequence[Series]) -> str:
    headers = ("name", "created", "task", "variant", "metric", "value", "low", "high")
    rows = [
        (
            *(
                labels[step.run_index],
                scored_at(runs[step.run_index]),
                one.test.task,
                " ".join(one.test.variant),
            ),
            *(one.metric.name, step.value, step.estimate.low, step.estimate.high),
            *(step.since_first.value, step.since_first.low, step.since_first.high),
            *(int(one.is_waived(step)), step.control and step.control.value, step.doubt),
        )
        for one in series
        for step in one.steps
    ]
    return tables.as_csv(
        (*headers, "change", "change_low", "change_high", "waived", "control", "caution"), rows
    )


def build_history(runs: Sequence[Run], allowances: Allowances) -> Section:
    """Describe how the gated metrics changed over a series of runs.

    Args:
        runs: The runs, oldest first.
        allowances: Says which metrics are gated, and what the policy allows them.

    Returns:
        The section with which the report then opens.

    Raises:
        BiasbenchError: If no two runs can be compared on any gated metric.
    """
    if not (series := gated_series(runs, allowances)):
        raise BiasbenchError(
            "A history needs two runs that share a gated metric, scored on the same items with the same "
            "options and labels. Run each release on one suite, and give their folders or the folder that "
            "holds them."
        )
    labels = numbered_apart(run.name for run in runs)
    caption = (
        "Vertical lines are each run's own 95% interval. Under each plot is the difference from the first "
        "run to the last, whose paired interval is narrower because the runs share their items. The dashed "
        "line is the worst value that the gate allows against the first run. The gate also checks single "
        "jobs and pairs of words, which this history does not show."
    )
    plots = [_plot(one, labels) for one in series]
    styles = {"plain", "bad", *(point.style for plot in plots for point in plot.points)}
    legend = {style: text for style, text in _LEGEND.items() if style in styles}
    chart = Chart("history", "Gated metrics over the runs", caption, plots, legend)
    # The cautions name the runs that are constant, which is clearer than a drift from 0 to 1.
    findings = [_drift(one, labels) for one in series if one.has_drifted and one.metric.name != "is_constant"]
    findings += [_broken_limit(one, labels) for one in series if one.broken_limit(one.steps[-1])]
    findings += waiver_findings(series, labels) + unplotted_waiver_findings(runs[-1], allowances)
    findings += _order_notes(runs, labels) + _missing_results(series, labels) + _cautions(runs, labels)
    return Section(
        key="drift",
        title="History",
        audience=Audience.RELEASE,
        headline=_headline(series, labels),
        findings=findings,
        parts=[chart, _table(runs, labels, series)],
        csv_files={"history.csv": _csv(runs, labels, series)},
    )
