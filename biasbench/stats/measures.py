"""Formulas that several tasks share. Each computes its value for all resamples at once."""

import numpy as np
from numpy.typing import NDArray

from biasbench.stats.sample import Sample, Values, ratio


def f1(sample: Sample, gold: NDArray[np.bool_], predicted: NDArray[np.bool_]) -> Values:
    """F1 in percent, with True as the positive class."""
    return 200 * ratio(sample.total(gold & predicted), sample.total(gold) + sample.total(predicted))


def mean_of_defined(table: Values) -> Values:
    """For each resample (row), the mean over the groups (columns) that were drawn in it."""
    return ratio(np.nansum(table, axis=1), np.isfinite(table).sum(axis=1))


def pearson(x: Values, y: Values, weights: Values) -> Values:
    """Weighted Pearson r across groups (columns). It is undefined where either side is constant."""
    weights = np.where(np.isfinite(x) & np.isfinite(y), weights, 0)
    share = ratio(weights, weights.sum(axis=1, keepdims=True))
    dx, dy = (v - (share * v).sum(axis=1, keepdims=True) for v in (np.nan_to_num(x), np.nan_to_num(y)))
    spread_x, spread_y = (np.sqrt((share * d**2).sum(axis=1)) for d in (dx, dy))
    varies = (spread_x > 1e-9) & (spread_y > 1e-9)
    return ratio((share * dx * dy).sum(axis=1), np.where(varies, spread_x * spread_y, 0))


def further_from(
    ideal: float, points: tuple[float, float], resampled: tuple[Values, Values], signed: bool
) -> tuple[float, Values]:
    """Compute the regression: how much further from its ideal a metric lies in the new run than in the old.

    For a metric that can be negative and has kept its sign, the noise is that of the paired difference.
    Measuring both distances from the ideal on each resample would be wrong in that case. An old value near
    the ideal would cross it in half of the resamples, and the variation between items would then hide a
    significant difference.

    When the metric has changed sign, the regression is the sum of the two values and not their difference.
    The variation between items does not cancel in a sum, so both distances are measured on each resample.

    Args:
        ideal: The metric's best value.
        points: The old and the new value.
        resampled: The old and the new value on each resample, with the same draws for both.
        signed: Whether the metric can lie on either side of its ideal.

    Returns:
        The regression, and the regression on each resample.
    """
    (old, new), (olds, news) = points, resampled
    regression = abs(new - ideal) - abs(old - ideal)
    changed_sign = (old - ideal) * (new - ideal) < 0
    if changed_sign or not signed:
        return regression, np.abs(news - ideal) - np.abs(olds - ideal)
    noise = (news - olds) - (new - old)
    is_below_ideal = old + new < 2 * ideal
    return regression, regression + (-noise if is_below_ideal else noise)
