"""The predictors as regressors of about unit size, and the values that a gap may take."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import eval_legendre

from pyrulefit._data.arrays import Floats, Ints
from pyrulefit._study.sample import Sample

N_CURVES = 5
_MOST_DUMMIES = 30
_LEAST_BINS, _ROWS_PER_BIN, _MOST_BINS = 8, 5, 32
_RANK_KNOTS = np.linspace(0, 1, 41)


class Regressor(NamedTuple):
    """A coded column, or one of its curves, times any ``partner`` column.

    Curve 1 is the square, and later ones are Legendre polynomials in the rank.
    """

    place: int
    curve: int = 0
    partner: int | None = None


class Support(NamedTuple):
    """The observed ``values`` that stand for a column's bins, and each observed row's bin."""

    values: Floats
    bins: Ints


class Coding:
    """A number is standardised, with wild values clipped. A factor gets centred dummies."""

    def __init__(self, observed: Floats, *, is_factor: bool) -> None:
        distinct, counts = np.unique(observed, return_counts=True)
        self.is_discrete = is_factor or len(distinct) <= 2
        if self.is_discrete:
            commonest = np.argsort(-counts, kind="stable")[1 : 1 + _MOST_DUMMIES]
            self._levels, self._shares = distinct[commonest], counts[commonest] / len(observed)
            self.width = len(commonest)
            return
        self._origin, self.width = distinct[len(distinct) // 2], 1
        shifted = observed - self._origin
        low, high = np.quantile(shifted, [0.02, 0.98], method="nearest")
        reach = 2 * (high - low) or np.inf
        self._limits = low - reach, high + reach
        clipped = shifted.clip(*self._limits)
        self._mean, self._sd = clipped.mean(), clipped.std()
        knots = np.quantile((clipped - self._mean) / self._sd, _RANK_KNOTS, method="nearest")
        self._knots, which = np.unique(knots, return_inverse=True)
        self._ranks = np.bincount(which, 2 * _RANK_KNOTS - 1) / np.bincount(which)

    def __call__(self, values: Floats) -> Floats:
        """Shape (rows, width). A gap is coded as the mean."""
        column = values[:, None]
        if self.is_discrete:
            coded = (column == self._levels) - self._shares
        else:
            coded = ((column - self._origin).clip(*self._limits) - self._mean) / self._sd
        return np.where(np.isnan(column), 0, coded)

    def curve(self, coded: Floats, number: int) -> Floats:
        if number < 2:
            return coded**2 if number else coded
        return eval_legendre(number - 1, np.interp(coded, self._knots, self._ranks))

    def support(self, observed: Floats) -> Support:
        """Every value, or else bins that are halfway between equal counts and equal widths.

        A bin stands for its mean, so the rounding is a Berkson error, which biases no slope.
        """
        distinct, which, counts = np.unique(observed, return_inverse=True, return_counts=True)
        most = int(np.clip(len(observed) // _ROWS_PER_BIN, _LEAST_BINS, _MOST_BINS))
        if self.is_discrete or len(distinct) <= most:
            return Support(distinct, which)
        coded = self(distinct)[:, 0]
        places = (counts.cumsum() - counts / 2) / len(observed) + (coded - coded[0]) / np.ptp(coded)
        bins = np.unique((places * most / 2).round(9).astype(int), return_inverse=True)[1]
        means = np.bincount(bins, counts * coded) / np.bincount(bins, counts)
        order = np.lexsort((np.abs(coded - means[bins]).round(9), bins))
        return Support(distinct[order[bins.searchsorted(np.arange(len(means)))]], bins[which])


@dataclass(frozen=True)
class Table:
    """The coded predictors and then the design's columns, with the gaps as they are now filled.

    ``owners`` has the column behind each place of ``coded``. ``weight`` is the weights' place.
    """

    codings: list[Coding]
    owners: Ints
    coded: Floats
    weight: int | None

    @classmethod
    def of(cls, sample: Sample) -> "Table":
        study, kinds = sample.study, (column.kind == "factor" for column in sample.schema.columns)
        columns = list(zip(sample.x.T, kinds, strict=True))
        columns.append((sample.offset, False))
        # Matched sets are clusters, and so have random intercepts instead.
        if not sample.is_matched:
            columns.append((1.0 * sample.family.baseline_groups(sample.y), True))
        if study.is_stratified:
            columns.append((1.0 * np.asarray(study.unit_strata)[study.units], True))
        columns.append((np.log(sample.weights), False))
        codings = [Coding(values[~np.isnan(values)], is_factor=flag) for values, flag in columns]
        blocks = [coding(values) for coding, (values, _) in zip(codings, columns, strict=True)]
        owners = np.repeat(np.arange(len(codings)), [coding.width for coding in codings])
        weight = len(owners) - 1 if codings[-1].width else None
        return cls(codings, owners, np.asfortranarray(np.hstack(blocks)), weight)

    def copy(self) -> "Table":
        return replace(self, coded=self.coded.copy(order="F"))

    def places(self, columns: int | Sequence[int] | Ints) -> Ints:
        return np.flatnonzero(np.isin(self.owners, columns))

    def coding_at(self, place: int) -> Coding:
        return self.codings[self.owners[place]]

    def values(self, regressors: Sequence[Regressor], rows: Ints | slice = slice(None)) -> Floats:
        """Shape (rows, regressors)."""
        places = np.array([regressor.place for regressor in regressors], dtype=int)
        values = self.coded[rows if isinstance(rows, slice) else rows[:, None], places]
        for column, (place, curve, partner) in zip(values.T, regressors, strict=True):
            if curve:
                column[:] = self.coding_at(place).curve(column, curve)
            if partner is not None:
                column *= self.coded[rows, partner]
        return values
