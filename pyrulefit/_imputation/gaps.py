"""One column's missing values (the recipients) and observed values (the donors)."""

import numpy as np

from pyrulefit._data.arrays import Floats, Ints, group_sums
from pyrulefit._imputation.grouping import group_means, groupings, own_values
from pyrulefit._imputation.table import Table
from pyrulefit._study.sample import Sample

# The regression of a column with few gaps is fitted to a sample of the rows.
_LEAST_DONORS, _DONORS_PER_GAP, _MOST_DONORS = 1000, 10, 50_000


class Gaps:
    """The units are rows, or else clusters or people if the column is constant within them.

    ``donors`` are the units that a regression is fitted to, and ``recipients`` have no value.
    ``groups`` has each row's cluster or person, if the study has any.
    """

    def __init__(self, sample: Sample, table: Table, column: int, seed: int) -> None:
        self.column, self.coding = column, table.codings[column]
        self.places, self.values = table.places(column), sample.x[:, column]
        self.rows = np.flatnonzero(np.isnan(self.values))
        self.groups: Ints | None = None
        self.is_of_groups = False
        for groups in groupings(sample.study):
            self.groups = groups
            if (own := own_values(self.values, groups)) is not None:
                self.values, self.is_of_groups = own, True
                break
        is_gap = np.isnan(self.values)
        self.recipients, self.donors = np.flatnonzero(is_gap), np.flatnonzero(~is_gap)
        self.share = float(is_gap.mean())
        most = np.clip(_DONORS_PER_GAP * len(self.recipients), _LEAST_DONORS, _MOST_DONORS)
        self.support, self.bins = self.coding.support(self.values[self.donors])
        if len(self.donors) > most and not self.has_intercepts:
            kept = np.random.default_rng([seed, column]).choice(len(self.donors), most, False)
            self.donors, self.bins = self.donors[kept], self.bins[kept]
        self.coded_support = self.coding(self.support)

    @property
    def has_intercepts(self) -> bool:
        return self.groups is not None and not self.is_of_groups

    @property
    def needs_model(self) -> bool:
        return len(self.recipients) > 0 and len(self.support) > 1

    def filled(self, bins: Ints | int) -> Floats:
        """The values of ``rows``, when the recipients are in these bins."""
        values = self.values.copy()
        values[self.recipients] = self.support[bins]
        return self._in_rows(values)

    def known(self) -> Floats:
        """The values of ``rows`` that are observed in another row of their group, else NaN."""
        return self._in_rows(self.values)

    def _in_rows(self, values: Floats) -> Floats:
        return values[np.asarray(self.groups)[self.rows] if self.is_of_groups else self.rows]

    def rows_of(self, units: Ints) -> Ints | slice:
        """The rows from which the features of these units are computed."""
        return units if self.groups is None else slice(None)

    def mean(self, values: Floats, units: Ints) -> Floats:
        """Each unit's mean of ``values``, which belong to ``rows_of(units)``."""
        if self.groups is None:
            return values
        return (group_means(values, self.groups) if self.is_of_groups else values)[units]

    def total(self, values: Floats, units: Ints) -> Floats:
        if self.groups is None or not self.is_of_groups:
            return self.mean(values, units)
        return group_sums(self.groups, values, len(self.values))[units]
