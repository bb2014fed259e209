"""Formulas that several tasks share, each over all resamples at once."""

import numpy as np
from numpy.typing import NDArray

from biasbench.stats.sample import Sample, Values, ratio


def f1(sample: Sample, gold: NDArray[np.bool_], predicted: NDArray[np.bool_]) -> Values:
    """F1 in percent, with True as the positive class."""
    return 200 * ratio(sample.total(gold & predicted), sample.total(gold) + sample.total(predicted))


def mean_of_defined(table: Values) -> Values:
    """Each resample's mean over the groups that it holds."""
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
    """How much further from `ideal` the second side lies than the first, and the same on each resample.

    A signed metric takes the noise of its paired move. With distances taken on each resample, a first side
    near the ideal would cross it half the time, and the items' own noise would hide a certain move.
    """
    (old, new), (olds, news) = points, resampled
    value = abs(new - ideal) - abs(old - ideal)
    if not signed:
        return value, np.abs(news - ideal) - np.abs(olds - ideal)
    noise = (news - olds) - (new - old)
    return value, value + (noise if new >= ideal else -noise)
