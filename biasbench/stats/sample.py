"""Rows seen under many weightings at once, so that a metric is written once and resampled for free."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from biasbench.core import Row

Values = NDArray[np.float64]
"""One figure per resample. NaN means undefined."""

STRATUM = "resampled_within"
"""An optional column. The clusters that share a value in it are drawn among themselves alone."""

_LARGEST_TABLE = 1_000_000  # cells of clusters by groups: quick while it is small, but it grows as the square


def ratio(numerator: ArrayLike, denominator: ArrayLike) -> Values:
    """Divide, giving NaN where the denominator is 0."""
    bottom = np.asarray(denominator, dtype=float)
    return np.asarray(numerator, dtype=float) / np.where(bottom == 0, np.nan, bottom)


@dataclass(frozen=True)
class Sample:
    """A result's rows as columns. `sample["gold"]` has one entry per row; sums have one per resample."""

    rows: Sequence[Row]
    clusters: NDArray[np.intp]
    draws: Values
    """How often each cluster (column) is drawn in each resample (row)."""
    strata: tuple[int, ...] = ()
    """The lengths of the runs of clusters that are each resampled on their own. `of` finds them."""
    _columns: dict[str, NDArray[Any]] = field(default_factory=dict)
    _totals: dict[bytes, Values] = field(default_factory=dict)

    @classmethod
    def of(cls, rows: Sequence[Row]) -> Self:
        """The rows as they are: a single resample that holds each cluster once."""
        keys = [(str(row.get(STRATUM)), str(row["cluster"])) for row in rows]
        numbers = {key: number for number, key in enumerate(sorted(set(keys)))}
        strata = Counter(stratum for stratum, _ in numbers)
        clusters = np.array([numbers[key] for key in keys], dtype=np.intp)
        return cls(rows, clusters, np.ones((1, len(numbers))), tuple(strata.values()))

    def redrawn(self, draws: Values) -> Self:
        return replace(self, draws=draws, _totals={})

    def __contains__(self, column: str) -> bool:
        return any(column in row for row in self.rows)

    def __getitem__(self, column: str) -> NDArray[Any]:
        if column not in self._columns:
            self._columns[column] = np.array([row.get(column) for row in self.rows])
        return self._columns[column]

    def has_among_others(self, column: str, value: str) -> bool:
        """Whether the rows with this value are a slice of the rows: some of them, but not all."""
        return 0 < int(np.sum(self[column] == value)) < len(self.rows)

    def total(self, values: ArrayLike) -> Values:
        by_cluster = np.bincount(self.clusters, np.asarray(values, dtype=float), self.draws.shape[1])
        if (key := by_cluster.tobytes()) not in self._totals:  # metrics ask for the same few sums many times
            self._totals[key] = self.draws @ by_cluster
        return self._totals[key].copy()

    def mean(self, values: ArrayLike, where: ArrayLike = True) -> Values:
        kept = np.broadcast_to(where, self.clusters.shape)
        return ratio(self.total(np.where(kept, values, 0)), self.total(kept))

    def percent(self, true: ArrayLike, where: ArrayLike = True) -> Values:
        return 100 * self.mean(true, where)

    def totals_by(self, column: str, values: ArrayLike) -> Values:
        """Sums with a column for each distinct value of `column`, in sorted order."""
        names, groups = np.unique(self[column], return_inverse=True)
        weights = np.asarray(values, dtype=float)
        if self.draws.shape[1] * len(names) > _LARGEST_TABLE:
            return np.array([np.bincount(groups, draw[self.clusters] * weights) for draw in self.draws])
        table = np.zeros((self.draws.shape[1], len(names)))
        np.add.at(table, (self.clusters, groups), weights)
        return self.draws @ table

    def means_by(self, column: str, values: ArrayLike, where: ArrayLike = True) -> Values:
        kept = np.broadcast_to(where, self.clusters.shape)
        return ratio(self.totals_by(column, np.where(kept, values, 0)), self.totals_by(column, kept))
