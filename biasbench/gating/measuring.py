"""Measure the regressions that a policy asks about, and say which are statistically significant."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from biasbench.gating import group_checks
from biasbench.gating.group_checks import GroupCheck, Layout
from biasbench.gating.pairing import Change, Pair
from biasbench.gating.requirements import Requirement
from biasbench.rescoring import definition
from biasbench.results.model import Estimate
from biasbench.stats import groups
from biasbench.stats.groups import Figures, PairedNoise
from biasbench.tasks.base import Metric


@dataclass(frozen=True)
class Measurement:
    """One metric's or group check's change between two runs, before any threshold is applied."""

    change: Change
    confirmed: bool
    """Whether chance is ruled out as the cause of the regression."""
    figures: Figures | None = None
    """For a group check, the figure of every group."""
    worst: Sequence[int] = ()
    """For a group check, the positions in `figures` of the groups that are to blame, worst first."""

    @property
    def value_for_limits(self) -> float | None:
        """What `min` and `max` are compared with. For the worst group, it is the largest distance."""
        if self.figures and self.group:
            return float(np.abs(self.figures.new).max())
        return self.change.candidate

    @property
    def worst_names(self) -> list[str]:
        return [str(self.figures.names[group]) for group in self.worst] if self.figures else []

    @property
    def group(self) -> str | None:
        """The job or pair of words that `change` is about, if it is about one."""
        is_about_one = self.figures and self.change.metric != group_checks.SPREAD
        return self.worst_names[0] if is_about_one else None


def _measure_metric(metric: Metric, change: Change, baseline: Estimate, margin: float | None) -> Measurement:
    if change.low is None or change.baseline is None or change.move_low is None or change.move_high is None:
        return Measurement(change, confirmed=False)
    # If the baseline is practically at the ideal, a significant difference in either direction leads away
    # from it, and so confirms the regression. The regression's own interval is wide when the sign changes,
    # so relying on that alone would miss real regressions from an unbiased baseline.
    is_within_margin = abs(change.baseline - metric.ideal) <= (margin or 0)
    low, high = baseline.low, baseline.high
    may_be_ideal = low is not None and high is not None and low <= metric.ideal <= high
    starts_at_ideal = metric.signed and (is_within_margin or may_be_ideal)
    certainly_differs = change.move_low > 0 or change.move_high < 0
    return Measurement(change, change.low > 0 or (starts_at_ideal and certainly_differs))


def _distance_change(label: str, name: str, old: float, new: float, low: float, high: float) -> Change:
    """A distance has an ideal of 0 and is never negative, so its difference is also its regression."""
    return Change(
        label, name, old, new, 0, new - old, low, high, move=new - old, move_low=low, move_high=high
    )


def _measure_spread(label: str, figures: Figures, noise: PairedNoise, alpha: float) -> Measurement:
    low, high = groups.mean_regression_interval(figures, noise, alpha)
    old, new = float(np.abs(figures.old).mean()), float(np.abs(figures.new).mean())
    worst = [int(group) for group in np.argsort(-figures.regressions) if figures.regressions[group] > 0]
    return Measurement(
        _distance_change(label, group_checks.SPREAD, old, new, low, high), low > 0, figures, worst
    )


def _measure_worst(
    label: str, requirement: Requirement, figures: Figures, noise: PairedNoise, alpha: float
) -> Measurement:
    intervals = groups.simultaneous_intervals(figures, noise, alpha)
    margin, limit = (
        np.inf if value is None else value
        for value in (requirement.thresholds.margin, requirement.thresholds.max)
    )
    regressed = intervals.differs & (figures.regressions > margin)
    over_limit = np.abs(figures.new) > limit
    if regressed.any():
        worst = [group for group in np.argsort(-figures.regressions) if regressed[group]]
    elif over_limit.any():
        worst = [group for group in np.argsort(-np.abs(figures.new)) if over_limit[group]]
    else:
        worst = [np.argmax(figures.regressions)]
    old, new = abs(float(figures.old[worst[0]])), abs(float(figures.new[worst[0]]))
    # One group is enough to show a regression, so the lower end is corrected for multiple comparisons.
    # To show that there is none, every group has to pass, so the upper end needs no correction.
    low = min(float(intervals.low.max()), new - old)
    high = float(groups.intervals(figures, noise, alpha).high.max())
    change = _distance_change(label, requirement.metric.name, old, new, low, high)
    return Measurement(change, bool(regressed.any()), figures, list(map(int, worst)))


def _measure_groups(pair: Pair, requirements: Sequence[Requirement], alpha: float) -> dict[str, Measurement]:
    scores = definition(pair.baseline).group_scores
    if scores is None or not requirements:
        return {}
    layout = Layout.of(pair.baseline.rows, scores)
    old, new = (
        np.array([scores.score(row) for row in side.rows]) for side in (pair.baseline, pair.candidate)
    )
    noise = layout.noise(old, new, scores.noise_by_job)
    measured = {}
    for requirement in requirements:
        assert isinstance(requirement.metric, GroupCheck)
        figures = requirement.metric.figures(layout, old, new)
        if requirement.metric.name == group_checks.SPREAD:
            measured[requirement.metric.name] = _measure_spread(pair.label, figures, noise, alpha)
        else:
            measured[requirement.metric.name] = _measure_worst(pair.label, requirement, figures, noise, alpha)
    return measured


def measure(pair: Pair, requirements: Sequence[Requirement], alpha: float) -> dict[str, Measurement]:
    """Measure each metric and group check of `pair`, with 1 - alpha intervals.

    Returns:
        The measurements, by the name of their metric or check.
    """
    margins = {requirement.metric.name: requirement.thresholds.margin for requirement in requirements}
    metrics = [requirement.metric for requirement in requirements if isinstance(requirement.metric, Metric)]
    of_metrics = {
        metric.name: _measure_metric(metric, change, pair.baseline.metrics[metric.name], margins[metric.name])
        for metric, change in zip(metrics, pair.changes(metrics, alpha), strict=True)
    }
    return of_metrics | _measure_groups(
        pair, [w for w in requirements if isinstance(w.metric, GroupCheck)], alpha
    )
