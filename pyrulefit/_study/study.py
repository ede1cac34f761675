"""How the rows were collected: their weights, clusters, strata and offsets."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.model_selection import (
    GroupKFold,
    GroupShuffleSplit,
    KFold,
    StratifiedGroupKFold,
    StratifiedKFold,
    train_test_split,
)

from pyrulefit._data.arrays import Floats, Ints, Mask

# With fewer clusters than this, a subsample of them would leave out much of the population.
_LEAST_CLUSTERS_TO_SUBSAMPLE = 10
_BY_ROW = ("weights", "units", "offset", "people", "is_entry")


@dataclass(frozen=True)
class Study:
    """The weights, sampling units, strata and offsets. With none, a simple random sample.

    ``weights`` have the mean 1. ``units`` numbers each row's sampling unit, which is its cluster
    if ``is_clustered`` and else the row itself. ``unit_strata`` has the stratum of every unit of
    the design, even one whose rows were all left out, as the variance of a subpopulation needs.

    Where rows are intervals of follow-up, ``people`` numbers each row's person, and ``is_entry``
    marks the earliest row of each. ``has_recurrences`` says that some are followed past an event.
    """

    weights: Floats | None = None
    units: Ints | None = None
    unit_strata: Ints | None = None
    offset: Floats | None = None
    is_clustered: bool = False
    is_stratified: bool = False
    people: Ints | None = None
    is_entry: Mask | None = None
    has_recurrences: bool = False

    @property
    def is_survey(self) -> bool:
        """Whether inference is design-based, and so about the population that was sampled."""
        return self.weights is not None or self.is_stratified

    @property
    def is_simple(self) -> bool:
        """Whether the rows are independent and equally weighted."""
        return not (self.is_survey or self.is_clustered)

    @cached_property
    def clusters(self) -> Ints | None:
        """Each row's cluster, numbered from 0 without gaps."""
        if not self.is_clustered:
            return None
        return np.unique(np.asarray(self.units), return_inverse=True)[1]

    @cached_property
    def n_clusters(self) -> int:
        return len(np.unique(np.asarray(self.units))) if self.is_clustered else 0

    @cached_property
    def n_people(self) -> int:
        """The number of people, or 0 if each row is one."""
        return 0 if self.people is None else len(np.unique(self.people))

    @property
    def clusters_are_people(self) -> bool:
        """Whether the clusters only serve a sandwich variance over each person's intervals."""
        return self.is_clustered and self.n_clusters == self.n_people

    @cached_property
    def blocks(self) -> Ints | None:
        """The rows that a split keeps together: clusters or else people, numbered without gaps."""
        if self.is_clustered or self.people is None:
            return self.clusters
        return np.unique(self.people, return_inverse=True)[1]

    @property
    def n_blocks(self) -> int:
        return self.n_clusters or self.n_people

    def entry_rows(self, n_rows: int) -> Ints:
        """The row that stands for each person in a mean."""
        return np.arange(n_rows) if self.is_entry is None else np.flatnonzero(self.is_entry)

    @property
    def population_weights(self) -> Floats | None:
        """The weights in a mean over people, which are 0 in all but a person's earliest row."""
        if self.is_entry is None:
            return self.weights
        return np.where(self.is_entry, 1.0 if self.weights is None else self.weights, 0.0)

    def take(self, rows: np.ndarray) -> "Study":
        by_row = {name: getattr(self, name) for name in _BY_ROW}
        taken = {name: values[rows] for name, values in by_row.items() if values is not None}
        if self.weights is not None:
            taken["weights"] = taken["weights"] / taken["weights"].mean()
        return replace(self, **taken)

    def mean(self, values: Floats) -> Any:
        """The weighted mean over the first axis."""
        return np.average(values, axis=0, weights=self.weights)

    def sd(self, values: Floats) -> Any:
        """The weighted standard deviation over the first axis, dividing by n - 1."""
        n_rows = len(values)
        return np.sqrt(self.mean((values - self.mean(values)) ** 2) * n_rows / max(1, n_rows - 1))

    def quantile(self, values: Floats, shares: Any) -> Any:
        """Quantiles of R's type 7, or with weights by inverting the distribution function."""
        if self.weights is None:
            return np.quantile(values, shares)
        return np.quantile(values, shares, weights=self.weights, method="inverted_cdf")

    def effective_size(self, n_rows: int) -> float:
        """Kish's effective sample size: how many equal weights would estimate a mean as well."""
        return n_rows if self.weights is None else n_rows / float(np.mean(self.weights**2))

    def degrees_of_freedom(self, n_rows: int) -> int:
        """The design's degrees of freedom: the units with any row, less their strata."""
        if self.units is None or self.unit_strata is None:
            return max(1, n_rows - 1)
        present = np.unique(self.units)
        return max(1, len(present) - len(np.unique(self.unit_strata[present])))

    def subsample(self, n_rows: int, size: int, generator: np.random.Generator) -> Ints:
        """About ``size`` random rows. The blocks stay whole, unless they are few or too large."""
        clusters = self.blocks
        if clusters is None or size >= n_rows or self.n_blocks < _LEAST_CLUSTERS_TO_SUBSAMPLE:
            return generator.choice(n_rows, size, replace=False)
        order = generator.permutation(clusters.max() + 1)
        ends = np.bincount(clusters)[order].cumsum()
        n_taken = np.clip(np.abs(ends - size).argmin() + 1, len(order) // 2, len(order) - 1)
        rows = np.flatnonzero(np.isin(clusters, order[:n_taken]))
        return rows if len(rows) <= 1.5 * size else generator.choice(rows, size, replace=False)

    def folds(
        self, n_rows: int, n_folds: int, seed: int, balanced: Ints | None = None
    ) -> list[tuple[Ints, Ints]]:
        """Training and test rows that share no block, with ``balanced`` spread evenly."""
        rows = np.arange(n_rows)
        if self.blocks is None:
            splitter = KFold if balanced is None else StratifiedKFold
            return list(splitter(n_folds, shuffle=True, random_state=seed).split(rows, balanced))
        splitter = GroupKFold if balanced is None else StratifiedGroupKFold
        grouped = splitter(min(n_folds, self.n_blocks), shuffle=True, random_state=seed)
        return [pair for pair in grouped.split(rows, balanced, self.blocks) if len(pair[1])]

    def holdout(
        self, n_rows: int, share: float, seed: int, balanced: Ints | None = None
    ) -> tuple[Ints, Ints]:
        """Training rows and a held-out ``share``: of whole blocks, or else of ``balanced``."""
        rows = np.arange(n_rows)
        if self.blocks is not None:
            splitter = GroupShuffleSplit(1, test_size=share, random_state=seed)
            return next(splitter.split(rows, groups=self.blocks))
        train, test = train_test_split(rows, test_size=share, stratify=balanced, random_state=seed)
        return np.sort(train), np.sort(test)
