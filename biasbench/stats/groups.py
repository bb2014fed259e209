"""Compare two runs group by group, where a group is a job or a pair of words such as he/she.

The bootstrap treats a test's jobs as a sample of all jobs, so a large change in a few of them looks like
noise. Here the groups are fixed, and the only noise is the variation among the sentences within a group. Each
group has a figure, such as its mean log-odds. Every figure is a weighted sum of the rows' scores, so its
standard error has a closed form.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from biasbench.stats.sample import Values

Labels = NDArray[np.str_]

_FEWEST_DEGREES_OF_FREEDOM = 10
# For normal noise, the standard deviation is 1.4826 times the median absolute deviation. That estimate is
# as precise as an ordinary one from 37% as many values.
_MAD_TO_DEVIATION, _MAD_EFFICIENCY = 1.4826, 0.37


@dataclass(frozen=True)
class Noise:
    """How much a score varies from one sentence of a group to the next."""

    deviation: float
    degrees_of_freedom: float

    @classmethod
    def within(cls, cells: NDArray[np.intp], scores: Values) -> Self:
        """Estimate one standard deviation from all cells together, since a single cell has too few rows.

        A cell is a set of rows that share both their job and their pair of words. If most cells have one row,
        the variation among all rows is used instead. It is then measured by the median absolute deviation, so
        that the few rows that really changed do not inflate it.

        Args:
            cells: For each row, the number of its cell, counted from 0 without gaps.
            scores: Each row's score.
        """
        sizes = np.bincount(cells)
        degrees_of_freedom = len(scores) - len(sizes)
        if degrees_of_freedom < _FEWEST_DEGREES_OF_FREEDOM:
            typical_distance = float(np.median(np.abs(scores - np.median(scores))))
            return cls(_MAD_TO_DEVIATION * typical_distance, _MAD_EFFICIENCY * (len(scores) - 1))
        residuals = scores - (np.bincount(cells, scores) / sizes)[cells]
        return cls(float(np.sqrt(np.sum(residuals**2) / degrees_of_freedom)), degrees_of_freedom)

    def half_width(self, alpha: float) -> float:
        """Half the width of one sentence's 1 - alpha interval, by Student's t."""
        from scipy.special import stdtrit

        return float(stdtrit(self.degrees_of_freedom, 1 - alpha / 2)) * self.deviation


@dataclass(frozen=True)
class Figures:
    """A signed figure for each group, whose ideal is 0, in the old and in the new run."""

    names: Labels
    old: Values
    new: Values
    relative_error: Values
    """Each figure's standard error, as a multiple of one sentence's standard deviation."""

    @property
    def regressions(self) -> Values:
        return np.abs(self.new) - np.abs(self.old)

    @property
    def changed_sign(self) -> NDArray[np.bool_]:
        return self.old * self.new < 0


def distances_from_mean(groups: Labels, old: Values, new: Values) -> Figures:
    """Each group's mean score minus the mean over groups. Rows whose group is empty are left out."""
    kept = groups != ""
    names, numbers, sizes = np.unique(groups[kept], return_inverse=True, return_counts=True)
    old_means, new_means = (np.bincount(numbers, scores[kept]) / sizes for scores in (old, new))
    # A group's own mean is a part of the mean over groups. The term -2 / len(names) is their covariance.
    variance = (1 - 2 / len(names)) / sizes + np.sum(1 / sizes) / len(names) ** 2
    return Figures(names, old_means - old_means.mean(), new_means - new_means.mean(), np.sqrt(variance))


def weighted_sums(groups: Labels, weights: Values, old: Values, new: Values) -> Figures:
    """Each group's weighted sum of scores. Groups whose weights are all 0 are left out."""
    kept = weights != 0
    names, numbers = np.unique(groups[kept], return_inverse=True)

    def sums(values: Values) -> Values:
        return np.bincount(numbers, (weights * values)[kept]).astype(float)

    return Figures(names, sums(old), sums(new), np.sqrt(sums(weights)))


@dataclass(frozen=True)
class PairedNoise:
    """The noise of the scores that a regression depends on."""

    of_difference: Noise
    """The noise of each row's new score minus its old one."""
    of_sum: Noise
    """The noise of the new score plus the old one. It applies instead when a figure changes sign."""
    of_new: Noise

    @classmethod
    def within(cls, cells: NDArray[np.intp], old: Values, new: Values) -> Self:
        return cls(Noise.within(cells, new - old), Noise.within(cells, new + old), Noise.within(cells, new))


@dataclass(frozen=True)
class Intervals:
    """For each group, the interval of its regression, and whether its figure changed beyond the noise."""

    low: Values
    high: Values
    differs: NDArray[np.bool_]


def intervals(figures: Figures, noise: PairedNoise, alpha: float) -> Intervals:
    """Give each group an interval that holds with probability 1 - alpha."""
    difference_noise = noise.of_difference.half_width(alpha) * figures.relative_error
    sum_noise = noise.of_sum.half_width(alpha) * figures.relative_error
    half_widths = np.where(figures.changed_sign, sum_noise, difference_noise)
    differences = np.abs(figures.new - figures.old)
    largest_difference = differences + difference_noise
    # A figure's distance from 0 cannot change by more than the figure does, and cannot rise by more than its
    # new value. The second bound lets a debiased model pass, whose scores are all near 0 although they differ
    # a lot from the old ones.
    largest_new = np.abs(figures.new) + noise.of_new.half_width(alpha) * figures.relative_error
    return Intervals(
        low=np.maximum(figures.regressions - half_widths, -largest_difference),
        high=np.minimum.reduce([figures.regressions + half_widths, largest_difference, largest_new]),
        differs=differences > difference_noise,
    )


def simultaneous_intervals(figures: Figures, noise: PairedNoise, alpha: float) -> Intervals:
    """Give intervals that all hold at once with probability 1 - alpha, by dividing alpha among the groups."""
    return intervals(figures, noise, alpha / len(figures.names))


def mean_regression_interval(figures: Figures, noise: PairedNoise, alpha: float) -> tuple[float, float]:
    """The 1 - alpha interval of the groups' mean regression."""
    difference_noise = noise.of_difference.half_width(alpha) * figures.relative_error
    sum_noise = noise.of_sum.half_width(alpha) * figures.relative_error
    largest_possible = np.abs(figures.new - figures.old) + difference_noise
    half_widths = np.where(figures.changed_sign, np.minimum(sum_noise, largest_possible), difference_noise)
    half_width = float(np.linalg.norm(half_widths)) / len(half_widths)
    mean = float(figures.regressions.mean())
    return mean - half_width, mean + half_width
