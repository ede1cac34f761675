"""Sums over a study's independent units, and the design-based covariance of their total."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from pyrulefit._data.arrays import Floats, Ints, group_sums
from pyrulefit._data.chunks import row_chunks
from pyrulefit._study.study import Study


class Matrix(NamedTuple):
    """A matrix that may be too large to hold. ``take`` builds the rows that it is given."""

    take: Callable[[Any], Floats]
    n_rows: int
    width: int

    @classmethod
    def of(cls, values: Floats) -> "Matrix":
        return cls(values.__getitem__, *values.shape)

    def chunks(self) -> Iterator[tuple[slice, Floats]]:
        return ((rows, self.take(rows)) for rows in row_chunks(self.n_rows, self.width))


class Batch(NamedTuple):
    """Some whole units: their ``rows``, their positions, and each row's unit within the batch.

    ``members`` is None where each row is a unit.
    """

    rows: Any
    units: slice
    members: Ints | None

    def sums(self, values: Floats) -> Floats:
        if self.members is None:
            return values
        return group_sums(self.members, values, self.units.stop - self.units.start)

    def spread(self, values: Floats) -> Floats:
        return values if self.members is None else values[self.members]


def batches(study: Study, n_rows: int, width: int) -> list[Batch]:
    """All units, in batches whose rows of ``width`` columns fit in memory."""
    chunks, clusters = list(row_chunks(n_rows, width)), study.clusters
    if clusters is None:
        return [Batch(rows, rows, None) for rows in chunks]
    if len(chunks) == 1:
        return [Batch(slice(None), slice(0, study.n_clusters), clusters)]
    order = clusters.argsort(kind="stable")
    ordered = clusters[order]
    firsts = np.unique(ordered[[rows.start for rows in chunks]]).tolist()
    found = []
    for first, stop in zip(firsts, [*firsts[1:], study.n_clusters], strict=True):
        rows = order[slice(*ordered.searchsorted([first, stop]))]
        found.append(Batch(rows, slice(first, stop), clusters[rows] - first))
    return found


class StratumSums:
    """The units' variances summed in each stratum, for the degrees of freedom that strata cost."""

    def __init__(self, study: Study) -> None:
        self._is_stratified = study.is_stratified
        self._sums: Any = 0
        self._squares: Any = 0
        if study.is_stratified:
            strata, units = np.asarray(study.unit_strata), np.asarray(study.units)
            self._strata = strata[np.unique(units) if study.is_clustered else units]
            self._sizes = np.bincount(strata)

    def add(self, units: slice, variances: Floats) -> None:
        """Add some units' variances, of shape (units, contrasts)."""
        if self._is_stratified:
            strata, size = self._strata[units], len(self._sizes)
            self._sums += group_sums(strata, variances, size)
            self._squares += group_sums(strata, variances**2, size)

    def spread(self) -> Floats | float:
        """What centring within strata adds to half the variance of each contrast's sandwich."""
        if not self._is_stratified:
            return 0.0
        return np.maximum(self._sizes - 1, 1) ** -2.0 @ (self._sums**2 - self._squares)


def covariance_of_totals(study: Study, parts: Iterable[tuple[slice, Floats]]) -> Floats:
    """The covariance of column totals, for units drawn with replacement within any strata.

    ``parts`` gives the rows' weighted values in chunks. Without strata they must have the
    expectation 0, as scores and centred influence values do.
    """
    strata, units = np.asarray(study.unit_strata), np.asarray(study.units)
    chunks: Iterable[tuple[Any, Floats]] = parts
    if study.is_clustered:
        totals = sum(group_sums(units[rows], part, len(strata)) for rows, part in parts)
        chunks, units = [(slice(None), np.asarray(totals))], np.arange(len(strata))
    if not study.is_stratified:
        return np.asarray(sum(part.T @ part for _, part in chunks))
    sizes = np.bincount(strata)
    root = np.sqrt(sizes / np.maximum(sizes - 1, 1))
    squares: Any = 0
    sums: Any = 0
    for rows, part in chunks:
        stratum = strata[units[rows]]
        scaled = part * root[stratum, None]
        squares, sums = squares + scaled.T @ scaled, sums + group_sums(stratum, scaled, len(root))
    return squares - sums.T @ (sums / sizes[:, None])
