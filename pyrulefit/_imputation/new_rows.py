"""The gaps of new rows, which have no outcome to be imputed from."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri
from scipy.stats import qmc

from pyrulefit._data.arrays import Floats, Ints, Mask
from pyrulefit._data.schema import Schema

_LEAST_GROUP = 5
_LEAST_SHIFT_IN_ERRORS = 2
# The number is fixed, so that a row's values do not depend on the other rows.
_NEWTON_STEPS = 10

Ranges = Mapping[str, Sequence[float]]


def _without_rare_values(schema: Schema, x: Floats) -> Floats:
    """The one-hot matrix, with nothing left that singles out a few rows.

    The covariances of a level with one member would spell out that member's whole row, and so
    would those of a numeric column in which one row differs from the rest.
    """
    blocks = []
    for column, values in zip(schema.columns, x.T, strict=True):
        block = Schema((column,)).one_hot(values[:, None])
        _, which, counts = np.unique(values, return_inverse=True, return_counts=True)
        if len(x) - counts.max() < _LEAST_GROUP:
            block[:] = 0
        elif not column.is_numeric:
            is_rare = counts[which] < _LEAST_GROUP
            block[is_rare] = 0 if is_rare.all() else block[~is_rare].mean(axis=0)
        blocks.append(block)
    return np.hstack(blocks)


class _Pattern(NamedTuple):
    """Rows that lack the same ``columns``, and the moments of those columns' one-hot ``places``."""

    rows: Ints
    columns: Ints
    places: Mask
    means: Floats
    covariance: Floats


@dataclass(frozen=True)
class GapFiller:
    """The linear regression of a row's gaps on its other predictors.

    Only moments of the completed training data are kept, with an indicator for every level.
    ``shift`` is how far the training rows that lacked a column lay from that regression, as they do
    if gaps go with the outcome. ``pairs`` has the two values of each yes/no column, or two zeros.
    """

    schema: Schema
    mean: Floats
    covariance: Floats
    shift: Floats
    pairs: Floats

    @classmethod
    def plain(cls, schema: Schema, mean: Floats, covariance: Floats) -> "GapFiller":
        """A filler that knows of no shift and of no yes/no column, as those of old files."""
        return cls(schema, mean, covariance, np.zeros(len(mean)), np.zeros((len(schema), 2)))

    @classmethod
    def of(cls, schema: Schema, given: Floats, completed: list[Floats]) -> "GapFiller":
        means = [schema.one_hot(x).mean(axis=0) for x in completed]
        masked = (_without_rare_values(schema, x) for x in completed)
        covariance = sum(np.atleast_2d(np.cov(values.T)) for values in masked)
        plain = cls.plain(schema, np.mean(means, axis=0), np.asarray(covariance) / len(completed))
        ends = np.c_[completed[0].min(axis=0), completed[0].max(axis=0)]
        is_pair = (completed[0][..., None] == ends).any(axis=2).all(axis=0)
        is_pair &= [column.is_numeric for column in schema.columns]
        pairs = np.where((is_pair & (ends[:, 0] < ends[:, 1]))[:, None], ends, 0.0)
        return replace(plain, shift=plain._shift(given, completed), pairs=pairs)

    def _shift(self, given: Floats, completed: list[Floats]) -> Floats:
        """The mean residual of each column's imputed values, if it is clearly not 0."""
        is_gap = np.isnan(given)[:, self._owners]
        sums, variances = np.zeros((2, len(self.mean)))
        for x in completed if is_gap.any() else ():
            sums += np.sum(self.schema.one_hot(x), axis=0, where=is_gap) / len(completed)
        for rows, _, places, means, covariance in self._patterns(given):
            sums[places] -= means.sum(axis=0)
            variances[places] += len(rows) * covariance.diagonal()
        counts = is_gap.sum(axis=0)
        is_clear = (sums**2 > _LEAST_SHIFT_IN_ERRORS**2 * variances) & (counts >= _LEAST_GROUP)
        is_shifted = np.bincount(self._owners, is_clear & (variances > 0)) > 0
        return is_shifted[self._owners] * sums / counts.clip(1)

    def fill(self, x: Floats) -> Floats:
        """Each gap gets its expected value, or the likeliest level of a factor or a yes/no."""
        filled = x.copy(order="F")
        for rows, columns, places, means, _ in self._patterns(x):
            for column in columns:
                block, (low, high) = means[:, self._owners[places] == column], self.pairs[column]
                if not self.schema.columns[column].is_numeric:
                    filled[rows, column] = block.argmax(axis=1)
                elif low < high:
                    filled[rows, column] = np.where(block[:, 0] > (low + high) / 2, high, low)
                else:
                    filled[rows, column] = block[:, 0]
        return filled

    def versions(self, x: Floats, size: int, ranges: Ranges) -> Floats:
        """Shape (size, rows, predictors): imputations of each row, independent of the others."""
        versions = np.repeat(x[None], size, axis=0)
        for pattern in self._patterns(x):
            uniforms = _even_points(size, len(pattern.columns))[:, None]
            values = self._drawn(pattern, np.repeat(pattern.means[None], size, 0), uniforms, ranges)
            versions[:, pattern.rows[:, None], pattern.columns] = values
        return versions

    def drawn(self, x: Floats, ranges: Ranges) -> Floats:
        """One quasi-random imputation, whose Monte Carlo error nearly cancels over the rows."""
        filled, gaps = x.copy(order="F"), np.isnan(x)
        if not gaps.any():
            return filled
        points, start = _even_points(int(gaps.any(axis=1).sum()), gaps.sum(axis=1).max()), 0
        for pattern in self._patterns(x):
            order = pattern.means[:, 0].argsort(kind="stable")
            uniforms, start = points[start : start + len(order)], start + len(order)
            values = self._drawn(pattern, pattern.means[order], uniforms, ranges)
            filled[pattern.rows[order, None], pattern.columns] = values
        return filled

    def _drawn(self, pattern: _Pattern, means: Floats, uniforms: Floats, ranges: Ranges) -> Floats:
        """Draw one column after another, each given those before it. ``means`` is overwritten."""
        owners, covariance = self._owners[pattern.places], pattern.covariance
        values = np.empty((*means.shape[:-1], len(pattern.columns)))
        for k, column in enumerate(pattern.columns):
            about = self.schema.columns[column]
            own = owners == column
            low, high = self.pairs[column]
            mean = means[..., own]
            uniform = uniforms[..., k, None]
            variance = covariance[own][:, own]
            if not about.is_numeric:
                chances = mean.clip(1e-12).cumsum(axis=-1)
                codes = np.sum(chances < uniform * chances[..., -1:], axis=-1, keepdims=True)
                value, coded = codes, codes == np.arange(len(about.levels))
            elif low < high:
                value = coded = np.where(low + (1 - uniform) * (high - low) < mean, high, low)
            else:
                sd = float(np.sqrt(variance[0, 0].clip(0)))
                value = coded = mean + sd * ndtri(uniform)
                if (ends := ranges.get(about.name)) is not None:
                    value = (coded + _shift_before_clipping(mean, sd, *ends)).clip(*ends)
            values[..., k] = value[..., 0]
            if k + 1 < len(pattern.columns):
                slopes = _slopes(covariance, own)
                means += (coded - mean) @ slopes
                covariance = covariance - covariance[:, own] @ slopes
        return values

    @cached_property
    def _owners(self) -> Ints:
        widths = [len(column.levels) or 1 for column in self.schema.columns]
        return np.repeat(np.arange(len(self.schema)), widths)

    def _patterns(self, x: Floats) -> Iterator[_Pattern]:
        gaps = np.isnan(x)
        incomplete = np.flatnonzero(gaps.any(axis=1))
        patterns, which = np.unique(gaps[incomplete], axis=0, return_inverse=True)
        for number, pattern in enumerate(patterns):
            rows, places = incomplete[which.ravel() == number], pattern[self._owners]
            slopes = _slopes(self.covariance, ~places)[:, places]
            deviations = (self.schema.one_hot(x[rows]) - self.mean)[:, ~places]
            means = (self.mean + self.shift)[places] + deviations @ slopes
            of_gaps = self.covariance[places]
            left = of_gaps[:, places] - of_gaps[:, ~places] @ slopes
            yield _Pattern(rows, np.flatnonzero(pattern), places, means, left)


def _shift_before_clipping(mean: Floats, sd: float, low: float, high: float) -> Floats:
    """What to add to a normal variable for it to keep its mean when clipped to a range.

    A skewed predictor has much of its normal below its least value, so clipping alone adds bias.
    """
    shift = np.zeros(mean.shape)
    for _ in range(_NEWTON_STEPS if sd > 0 else 0):
        z = np.array([mean + shift - low, mean + shift - high]) / sd
        shares = ndtr(z)
        excess = sd * (z * shares + np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi))
        error = low + excess[0] - excess[1] - mean.clip(low, high)
        shift -= error / (shares[0] - shares[1]).clip(1e-6)
    return shift


def _slopes(covariance: Floats, is_known: Mask) -> Floats:
    """Shape (known, all): the regression of every place on the known ones."""
    sd = np.sqrt(covariance.diagonal()[is_known].clip(0))[:, None]
    sd[sd == 0] = np.inf
    scaled = covariance[is_known] / sd
    # A factor's indicators add up to 1, so the matrix is singular without the ridge.
    return np.linalg.solve(scaled[:, is_known] / sd.T + 1e-6 * np.eye(len(sd)), scaled) / sd


def _even_points(size: int, dimensions: int) -> Floats:
    """Fixed points that fill the unit cube evenly, and none of which is on its edge."""
    power = (size - 1).bit_length()
    points = qmc.Sobol(int(dimensions), scramble=False).random_base2(power)[:size]
    return points + 0.5 ** (power + 1)
