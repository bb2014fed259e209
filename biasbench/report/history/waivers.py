"""Describe the waivers that apply to a history's metrics."""

from collections.abc import Sequence

from biasbench.report.display_names import listed
from biasbench.report.history.series import Series, Waiver
from biasbench.report.page.first_screen import Finding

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
