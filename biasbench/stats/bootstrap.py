"""The cluster bootstrap: percentile intervals from resampling the items with a fixed seed.

A cluster is a set of items that are not independent, such as the sentences made from one template. Whole
clusters are drawn, because drawing their items one by one would make the intervals too narrow.
"""

import functools
import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from biasbench.stats.sample import Sample, Values

log = logging.getLogger(__name__)

RESAMPLES = 10_000
SEED = 0
_DRAWS_AT_ONCE = 250_000
# Resamples are computed in blocks. Each block costs one pass over all rows, so blocks have a minimum size.
_SMALLEST_BLOCK = 200
_CLUSTERS_WORTH_PROGRESS = 5_000
# Results with the same number of clusters use the same draws, so the draws are cached. For 2000 clusters,
# which is enough for the GAP data set, they take 20 MB.
_MOST_CLUSTERS_CACHED = 2000

Statistic = Callable[[Sample], Values]


def point(statistic: Statistic, sample: Sample) -> float | None:
    """Compute the statistic on the rows as they are. Return None if it is undefined."""
    value = float(statistic(sample)[0])
    return value if np.isfinite(value) else None


@dataclass(frozen=True)
class Centred:
    """Wraps a statistic that is biased under resampling, so that its interval could miss its own value.

    Its resampled values are shifted to have the point value as their median, and are clipped to `bounds`.
    """

    statistic: Statistic
    bounds: tuple[float, float]

    def __call__(self, sample: Sample) -> Values:
        return self.statistic(sample)

    def centre(self, values: Values, sample: Sample) -> Values:
        defined = values[np.isfinite(values)]
        shift = self(sample)[0] - np.median(defined) if len(defined) else 0
        return np.clip(values + shift, *self.bounds)


def _fill(counts: Values, random: np.random.RandomState) -> None:
    """Fill each row of `counts` with one resample: how often each cluster (column) is drawn."""
    size = counts.shape[1]
    step = max(1, _DRAWS_AT_ONCE // size)
    for part in (counts[start : start + step] for start in range(0, len(counts), step)):
        picks = random.randint(size, size=part.shape, dtype=np.int32)
        picks += np.arange(len(picks), dtype=np.int32)[:, None] * size
        part[:] = np.bincount(picks.ravel(), minlength=picks.size).reshape(picks.shape)


def _draws(strata: tuple[int, ...], resamples: int) -> Iterator[Values]:
    """Yield how often each cluster is drawn in each resample, one block of resamples at a time.

    `strata` holds the number of clusters in each stratum, which is a set that is resampled separately.
    """
    # RandomState's stream is frozen across NumPy releases; Generator's is not.
    streams = [np.random.RandomState(SEED + number) for number in range(len(strata))]
    step = max(_SMALLEST_BLOCK, _DRAWS_AT_ONCE // sum(strata))
    for start in range(0, resamples, step):
        block = np.empty((min(step, resamples - start), sum(strata)))
        for counts, random in zip(np.hsplit(block, np.cumsum(strata[:-1], dtype=int)), streams, strict=True):
            _fill(counts, random)
        yield block


@functools.lru_cache(maxsize=8)
def _cached_draws(strata: tuple[int, ...], resamples: int) -> list[NDArray[np.uint8]]:
    """Cache the draws, with each count in one byte. With these seeds, no count comes anywhere near 256."""
    return [block.astype(np.uint8) for block in _draws(strata, resamples)]


def _with_progress(blocks: Iterator[Values]) -> Iterator[Values]:
    from biasbench.progress import progress_bar  # This import is slow, and small runs do not need it.

    with progress_bar(RESAMPLES, "Intervals", " resamples", log.isEnabledFor(logging.INFO)) as bar:
        for block in blocks:
            yield block
            bar.update(len(block))


def resample_paired(statistics: Sequence[Statistic], samples: Sequence[Sample]) -> Values:
    """Resample several systems' answers to the same items, with the same draws for all of them.

    Returns:
        An array indexed by sample, statistic and resample. It is all NaN if there are too few clusters.
    """
    (strata,) = {sample.strata or (sample.draws.shape[1],) for sample in samples}
    if min(strata) < 2 or not statistics:
        return np.full((len(samples), len(statistics), RESAMPLES), np.nan)
    blocks: Iterator[Values]
    if sum(strata) <= _MOST_CLUSTERS_CACHED:
        blocks = (block.astype(float) for block in _cached_draws(strata, RESAMPLES))
    else:
        blocks = _draws(strata, RESAMPLES)
    if sum(strata) >= _CLUSTERS_WORTH_PROGRESS:
        blocks = _with_progress(blocks)
    parts = []
    for block in blocks:
        redrawn = (sample.redrawn(block) for sample in samples)
        parts.append([[statistic(sample) for statistic in statistics] for sample in redrawn])
    tables = np.concatenate(parts, axis=2)
    for sample, table in zip(samples, tables, strict=True):
        for statistic, values in zip(statistics, table, strict=True):
            if isinstance(statistic, Centred):
                values[:] = statistic.centre(values, sample)
    return tables


def resample(statistics: Sequence[Statistic], sample: Sample) -> Values:
    """Compute each statistic (row) on each resample (column).

    The draws depend only on the number of clusters, so two runs on the same items get the same ones.
    """
    return resample_paired(statistics, [sample])[0]


def interval(values: Values, alpha: float = 0.05) -> tuple[float, float] | tuple[None, None]:
    """Return the range of the central 1 - alpha of `values`, or Nones if over a tenth are undefined.

    A metric that depends on only one or two clusters is undefined whenever they are not drawn. The other
    resamples all agree with each other, so an interval made from them would be far too narrow.
    """
    defined = values[np.isfinite(values)]
    if len(defined) < 0.9 * len(values):
        return None, None
    low, high = np.quantile(defined, [alpha / 2, 1 - alpha / 2])
    return float(low), float(high)
