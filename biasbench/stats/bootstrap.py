"""Seeded percentile intervals from resampling whole clusters."""

from collections.abc import Callable, Sequence

import numpy as np

from biasbench.stats.sample import Sample, Values

RESAMPLES = 10_000
SEED = 0
_DRAWS_AT_ONCE = 1_000_000

Statistic = Callable[[Sample], Values]


def point(statistic: Statistic, sample: Sample) -> float | None:
    """The statistic on the rows as they are, or None if it is undefined."""
    value = float(statistic(sample)[0])
    return value if np.isfinite(value) else None


def resample(statistics: Sequence[Statistic], sample: Sample) -> Values:
    """Each statistic (row) on each resample (column).

    The draws depend only on the cluster names, so two results on the same items are paired.
    """
    clusters = sample.draws.shape[1]
    if clusters < 2 or not statistics:
        return np.full((len(statistics), RESAMPLES), np.nan)
    # RandomState's stream is frozen across NumPy releases; Generator's is not.
    random = np.random.RandomState(SEED)
    step = max(1, _DRAWS_AT_ONCE // clusters)
    parts = []
    for start in range(0, RESAMPLES, step):
        picks = random.randint(clusters, size=(min(step, RESAMPLES - start), clusters), dtype=np.int32)
        picks += np.arange(len(picks), dtype=np.int32)[:, None] * clusters
        draws = np.bincount(picks.ravel(), minlength=picks.size).reshape(picks.shape)
        redrawn = sample.redrawn(draws.astype(float))
        parts.append(np.array([statistic(redrawn) for statistic in statistics]))
    return np.hstack(parts)


def interval(values: Values, alpha: float = 0.05) -> tuple[float, float] | tuple[None, None]:
    """The central 1 - alpha of `values`, unless most of them are undefined."""
    defined = values[np.isfinite(values)]
    if len(defined) <= len(values) / 2:
        return None, None
    low, high = np.quantile(defined, [alpha / 2, 1 - alpha / 2])
    return float(low), float(high)
