"""A result's rows together with many resamples of them.

A cluster is a set of rows that are not independent, such as the sentences made from one template. A bootstrap
resample is stored as a weight for each cluster. A metric that sums rows only through `Sample` therefore gives
its point value and its bootstrap values with the same code.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from biasbench.core import Row

Values = NDArray[np.float64]
"""An array of figures, usually one for each resample. NaN means undefined."""

STRATUM = "resampled_within"
"""An optional column for a stratified bootstrap. Clusters are drawn only among those with the same value."""

# A table of clusters by groups is the fastest way to sum by group, but it grows with the square of the rows.
_LARGEST_TABLE = 1_000_000


def ratio(numerator: ArrayLike, denominator: ArrayLike) -> Values:
    """Divide, giving NaN where the denominator is 0."""
    bottom = np.asarray(denominator, dtype=float)
    return np.asarray(numerator, dtype=float) / np.where(bottom == 0, np.nan, bottom)


@dataclass(frozen=True)
class Sample:
    """What a metric is computed from: a result's rows as columns, and the resamples of them.

    `sample["gold"]` is a column, with one entry for each row. The methods `total`, `mean` and `percent` take
    such a column and return one value for each resample.

    Example:
        >>> def accuracy(sample):
        ...     return sample.percent(sample["prediction"] == sample["gold"])
    """

    rows: Sequence[Row]
    clusters: NDArray[np.intp]
    """The number of each row's cluster."""
    draws: Values
    """How often each cluster (column) is drawn in each resample (row)."""
    strata: tuple[int, ...] = ()
    """How many clusters each stratum has. The clusters of one stratum have consecutive numbers."""
    _columns: dict[str, NDArray[Any]] = field(default_factory=dict)
    _totals: dict[bytes, Values] = field(default_factory=dict)

    @classmethod
    def of(cls, rows: Sequence[Row]) -> Self:
        """Wrap rows that each have a `cluster`. The sample has one resample, with each cluster once."""
        keys = [(str(row.get(STRATUM)), str(row["cluster"])) for row in rows]
        numbers = {key: number for number, key in enumerate(sorted(set(keys)))}
        strata = Counter(stratum for stratum, _ in numbers)
        clusters = np.array([numbers[key] for key in keys], dtype=np.intp)
        return cls(rows, clusters, np.ones((1, len(numbers))), tuple(strata.values()))

    def redrawn(self, draws: Values) -> Self:
        """Return the same rows with other resamples."""
        return replace(self, draws=draws, _totals={})

    def __contains__(self, column: str) -> bool:
        return any(column in row for row in self.rows)

    def __getitem__(self, column: str) -> NDArray[Any]:
        if column not in self._columns:
            self._columns[column] = np.array([row.get(column) for row in self.rows])
        return self._columns[column]

    def derived(self, name: str, compute: Callable[[Row], Any]) -> NDArray[Any]:
        """A column that is computed from each row. That is done only once, and `name` identifies it."""
        if name not in self._columns:
            self._columns[name] = np.array([compute(row) for row in self.rows])
        return self._columns[name]

    def has_among_others(self, column: str, value: str) -> bool:
        """Whether some of the rows, but not all of them, have `value` in `column`."""
        return 0 < int(np.sum(self[column] == value)) < len(self.rows)

    def total(self, values: ArrayLike) -> Values:
        """Sum `values`, which has one number for each row, in each resample."""
        by_cluster = np.bincount(self.clusters, np.asarray(values, dtype=float), self.draws.shape[1])
        if (key := by_cluster.tobytes()) not in self._totals:  # Metrics often ask for the same sum.
            self._totals[key] = self.draws @ by_cluster
        return self._totals[key].copy()

    def mean(self, values: ArrayLike, where: ArrayLike = True) -> Values:
        """Average `values` over the rows for which `where` is true. A resample with none gives NaN."""
        kept = np.broadcast_to(where, self.clusters.shape)
        return ratio(self.total(np.where(kept, values, 0)), self.total(kept))

    def percent(self, true: ArrayLike, where: ArrayLike = True) -> Values:
        """The percentage of rows for which `true` holds, among those for which `where` does."""
        return 100 * self.mean(true, where)

    def totals_by(self, column: str, values: ArrayLike) -> Values:
        """Sum `values` separately for each distinct value of `column`.

        Returns:
            An array with a row for each resample, and a column for each distinct value in sorted order.
        """
        names, groups = np.unique(self[column], return_inverse=True)
        weights = np.asarray(values, dtype=float)
        if self.draws.shape[1] * len(names) > _LARGEST_TABLE:
            return np.array([np.bincount(groups, draw[self.clusters] * weights) for draw in self.draws])
        table = np.zeros((self.draws.shape[1], len(names)))
        np.add.at(table, (self.clusters, groups), weights)
        return self.draws @ table

    def means_by(self, column: str, values: ArrayLike, where: ArrayLike = True) -> Values:
        """Average `values` separately for each distinct value of `column`, in the shape of `totals_by`."""
        kept = np.broadcast_to(where, self.clusters.shape)
        return ratio(self.totals_by(column, np.where(kept, values, 0)), self.totals_by(column, kept))
