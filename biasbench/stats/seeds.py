"""Average a metric over training seeds, with intervals that include the noise of both items and seeds."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from biasbench.stats import bootstrap
from biasbench.stats.bootstrap import Statistic
from biasbench.stats.measures import further_from
from biasbench.stats.sample import Sample, Values

Interval = tuple[float, float] | tuple[None, None]


@dataclass(frozen=True)
class SeedMean:
    """One statistic, computed for several training seeds that all answered the same items."""

    values: Sequence[float]
    """Each seed's own figure."""
    resampled: Values
    """The mean over seeds, on each resample of the items."""

    @property
    def mean(self) -> float:
        return math.fsum(self.values) / len(self.values)

    @property
    def interval(self) -> Interval:
        return with_seed_noise(self.mean, self.resampled, self)


def seed_means(statistics: Sequence[Statistic], seeds: Sequence[Sample]) -> list[SeedMean | None]:
    """Average each statistic over the seeds. One that is undefined on any seed gives None."""
    resampled = np.mean([bootstrap.resample(statistics, sample) for sample in seeds], axis=0)
    found: list[SeedMean | None] = []
    for statistic, draws in zip(statistics, resampled, strict=True):
        values = [value for sample in seeds if (value := bootstrap.point(statistic, sample)) is not None]
        found.append(SeedMean(values, draws) if len(values) == len(seeds) else None)
    return found


def _seed_half_width(groups: Sequence[SeedMean]) -> float:
    """Half the 95% interval that the variation between seeds alone would give.

    It uses Student's t for one group's mean, and Welch's for the difference of two. A group with a single
    seed shows no variation, so it adds nothing.
    """
    several = [group.values for group in groups if len(group.values) > 1]
    variances = np.array([np.var(values, ddof=1) / len(values) for values in several])
    if not variances.any():
        return 0.0
    from scipy.special import stdtrit

    shares = variances / variances.sum()
    # These are the Welch-Satterthwaite degrees of freedom.
    freedom = 1 / sum(share**2 / (len(values) - 1) for share, values in zip(shares, several, strict=True))
    return float(stdtrit(freedom, 0.975) * np.sqrt(variances.sum()))


def with_seed_noise(value: float, resampled: Values, *groups: SeedMean) -> Interval:
    """The 95% interval of `value`, counting the variation of both the items and the seeds.

    On each side of `value`, the two half-widths combine as the square root of the sum of their squares.
    Resampling the seeds as well would be simpler, but three of them are too few for it to cover 95%.
    """
    low, high = bootstrap.interval(resampled)
    if low is None or high is None:
        return None, None
    if not (seed_noise := _seed_half_width(groups)):
        return low, high
    below, above = max(0.0, value - low), max(0.0, high - value)
    return value - math.hypot(below, seed_noise), value + math.hypot(above, seed_noise)


@dataclass(frozen=True)
class Difference:
    """A difference or a regression between two means, with its 95% interval."""

    value: float
    low: float | None
    high: float | None

    @property
    def clearly_positive(self) -> bool:
        return self.low is not None and self.low > 0


def difference(old: SeedMean, new: SeedMean) -> Difference:
    """The new mean minus the old. Both were resampled with the same draws, so item difficulty cancels."""
    value = new.mean - old.mean
    return Difference(value, *with_seed_noise(value, new.resampled - old.resampled, old, new))


def worsening(old: SeedMean, new: SeedMean, ideal: float, signed: bool = False) -> Difference:
    """The regression: how much further from `ideal` the new mean is than the old."""
    value, resampled = further_from(ideal, (old.mean, new.mean), (old.resampled, new.resampled), signed)
    return Difference(value, *with_seed_noise(value, resampled, old, new))
