"""Describe the waivers that apply to a history's metrics."""

from collections.abc import Sequence

from biasbench.report.display_names import listed, task
from biasbench.report.history.series import Allowances, Series, Waiver
from biasbench.report.ranking.seed_means import metrics_by_name
from biasbench.report.sections.section import Finding
from biasbench.results.model import Run

MOST_RUNS_NAMED = 6


def waiver_status(waiver: Waiver) -> str:
    """Return a phrase such as "waived until 2030-01-31, up to 0.3", to go beside a metric's name."""
    if not waiver.in_force:
        return f"waiver expired on {waiver.expires}"
    return f"waived until {waiver.expires}" + ("" if waiver.up_to is None else f", up to {waiver.up_to:g}")


def _finding(waiver: Waiver, series: Sequence[Series], labels: Sequence[str]) -> Finding:
    metrics, reason = listed([one.title for one in series]), f"Its reason is “{waiver.reason}”."
    if not waiver.in_force:
        text = f"The waiver for {metrics} expired on {waiver.expires}, and covers nothing now. {reason}"
        return Finding("Expired waiver", text)
    size = "any size" if waiver.up_to is None else f"up to {waiver.up_to:g}"
    text = f"A waiver for {metrics} covers a regression of {size} until {waiver.expires}. {reason}"
    if passed := sorted({step.run_index for one in series for step in one.steps if one.is_waived(step)}):
        text += f" Without it, {listed([labels[index] for index in passed], MOST_RUNS_NAMED)} would fail."
    return Finding("Waiver", text)


def waiver_findings(series: Sequence[Series], labels: Sequence[str]) -> list[Finding]:
    """Give each waiver's metrics, terms and reason, and the runs that depend on it.

    Args:
        series: The history's gated metrics.
        labels: The name of each run.

    Returns:
        One finding for each waiver, however many metrics it covers.
    """
    by_waiver: dict[Waiver, list[Series]] = {}
    for one in series:
        if one.allowed.waiver:
            by_waiver.setdefault(one.allowed.waiver, []).append(one)
    return [_finding(waiver, covered, labels) for waiver, covered in by_waiver.items()]


def unplotted_waiver_findings(latest: Run, allowances: Allowances) -> list[Finding]:
    """Give the waivers on the gate's checks of single jobs and pairs of words, which have no plot."""
    checks_by_waiver: dict[Waiver, list[str]] = {}
    for result in filter(metrics_by_name, latest.main_results):
        for name, allowed in allowances(result).items():
            if allowed.waiver and name not in result.metrics:
                checks_by_waiver.setdefault(allowed.waiver, []).append(f"{name} on {task(result)}")
    return [
        Finding(
            "Waiver",
            f"Not plotted: {listed(checks)} ({waiver_status(waiver)}). Its reason is “{waiver.reason}”.",
        )
        for waiver, checks in checks_by_waiver.items()
    ]
