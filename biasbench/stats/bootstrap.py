"""Seeded percentile intervals from resampling whole clusters."""

import functools
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from biasbench.stats.sample import Sample, Values

RESAMPLES = 10_000
SEED = 0
_DRAWS_AT_ONCE = 250_000
_MOST_CLUSTERS_KEPT = 400  # enough for WinoBias, whose tasks then share one set of draws

Statistic = Callable[[Sample], Values]


def point(statistic: Statistic, sample: Sample) -> float | None:
    """The statistic on the rows as they are, or None if it is undefined."""
    value = float(statistic(sample)[0])
    return value if np.isfinite(value) else None


def _draws(clusters: int) -> Iterator[Values]:
    """How often each cluster is drawn in each resample, a bounded number of resamples at a time."""
    # RandomState's stream is frozen across NumPy releases; Generator's is not.
    random = np.random.RandomState(SEED)
    step = max(1, _DRAWS_AT_ONCE // clusters)
    for start in range(0, RESAMPLES, step):
        picks = random.randint(clusters, size=(min(step, RESAMPLES - start), clusters), dtype=np.int32)
        picks += np.arange(len(picks), dtype=np.int32)[:, None] * clusters
        yield np.bincount(picks.ravel(), minlength=picks.size).reshape(picks.shape).astype(float)


@functools.lru_cache(maxsize=1)
def _kept_draws(clusters: int) -> list[Values]:
    return list(_draws(clusters))


def resample(statistics: Sequence[Statistic], sample: Sample) -> Values:
    """Each statistic (row) on each resample (column).

    The draws depend only on the number of clusters, so two results on the same items are paired.
    """
    clusters = sample.draws.shape[1]
    if clusters < 2 or not statistics:
        return np.full((len(statistics), RESAMPLES), np.nan)
    chunks = _kept_draws(clusters) if clusters <= _MOST_CLUSTERS_KEPT else _draws(clusters)
    return np.hstack([[statistic(part) for statistic in statistics] for part in map(sample.redrawn, chunks)])


def interval(values: Values, alpha: float = 0.05) -> tuple[float, float] | tuple[None, None]:
    """The central 1 - alpha of `values`, unless over a tenth of them are undefined.

    A metric that rests on one or two clusters is undefined whenever they are not drawn. The other resamples
    all agree with each other, so their spread would claim a certainty that is not there.
    """
    defined = values[np.isfinite(values)]
    if len(defined) < 0.9 * len(values):
        return None, None
    low, high = np.quantile(defined, [alpha / 2, 1 - alpha / 2])
    return float(low), float(high)
