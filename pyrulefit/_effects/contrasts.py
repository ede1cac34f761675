"""What changing one predictor does to the prediction, averaged over the others as they are.

These are differences between two points of a partial dependence curve. They are linear in the
coefficients, so each has an exact credible interval.
"""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from pyrulefit._data.arrays import Floats
from pyrulefit._families.sample import Sample
from pyrulefit._models.ensemble import Ensemble
from pyrulefit._models.fitted import Fitted
from pyrulefit._models.summary import tails
from pyrulefit._terms.term import Term, term_values

_QUANTILES = np.linspace(0.05, 0.95, 19)
_MOST_DISCRETE_VALUES = 5
_LEAST_SHARE_OF_RANGE = 0.15


class Contrast(NamedTuple):
    """The prediction at ``end`` less that at ``start``. Without a posterior the bounds are NaN."""

    start: float | str
    end: float | str
    estimate: float
    lower: float
    upper: float

    @property
    def is_clear(self) -> bool:
        return self.estimate != 0 and not self.lower <= 0 <= self.upper


class _Curve:
    """The partial dependence of the linear predictor on one column, at the points of a grid."""

    def __init__(
        self, ensemble: Ensemble, sample: Sample, column: int, grid: Floats, level: float
    ) -> None:
        used = np.flatnonzero([column in term.columns for term in ensemble.terms])
        means = _term_means([ensemble.terms[term] for term in used.tolist()], sample, column, grid)
        means -= means[:, :1].copy()  # Equal predictions must differ by exactly 0.
        self.values, self._draws = ensemble.coef[used] @ means, ensemble.draws_of(used, means)
        levels = ensemble.schema.columns[column].levels
        self._names, self._tails = levels or grid.tolist(), tails(level)

    def contrast(self, start: int, end: int) -> Contrast:
        draws = self._draws[end] - self._draws[start]
        lower, upper = np.quantile(draws, self._tails) if draws.size else (math.nan, math.nan)
        estimate = float(self.values[end] - self.values[start])
        return Contrast(self._names[start], self._names[end], estimate, lower, upper)


def _term_means(terms: list[Term], sample: Sample, column: int, grid: Floats) -> Floats:
    """Shape (terms, grid): each term's mean over the rows, with the column set to a grid point.

    A term is a product of conditions, so that mean is its factor on this column times the share
    of rows that meet its other conditions.
    """
    points = np.zeros((len(grid), sample.x.shape[1]))
    points[:, column] = grid
    means, weights = np.empty((len(terms), len(grid))), sample.weights
    for mean, term in zip(means, terms, strict=True):
        on_column = tuple(c for c in term.conditions if c.column == column)
        mean[:] = term_values([term._replace(conditions=on_column)], points)[0]
        if others := tuple(c for c in term.conditions if c.column != column):
            mean *= term_values([Term("rule", others)], sample.x)[0] @ weights / len(sample)
    return means


def contrasts(
    fitted: Fitted, sample: Sample, column: int, level: float, *, turns: bool = True
) -> list[Contrast]:
    """Each level against the model's first, or the rises and falls along a numeric predictor.

    Without ``turns``, a numeric predictor gets one contrast, from end to end.
    """
    ensemble = fitted.ensemble
    if levels := ensemble.schema.columns[column].levels:
        curve = _Curve(ensemble, sample, column, np.arange(float(len(levels))), level)
        return [curve.contrast(0, code) for code in range(1, len(levels))]
    grid = _grid(sample.x[:, column])
    if not turns and len(grid) > 1:
        return [_Curve(ensemble, sample, column, grid[[0, -1]], level).contrast(0, 1)]
    curve = _Curve(ensemble, sample, column, grid, level)
    legs = _legs(curve, only_clear_turns=True)
    # A hump with ends of equal height would otherwise be told as no change at all.
    return legs if any(leg.is_clear for leg in legs) else _legs(curve, only_clear_turns=False)


def spans_percentiles(values: Floats) -> bool:
    """Whether a predictor is followed from its 5th to its 95th percentile, not its whole range."""
    has_many = len(np.unique(values)) > _MOST_DISCRETE_VALUES
    return has_many and bool(np.ptp(np.quantile(values, _QUANTILES, method="nearest")))


def _grid(values: Floats) -> Floats:
    """Points from the 5th to the 95th percentile, rounded so that a sentence can quote them."""
    distinct = np.unique(values)
    if len(distinct) <= _MOST_DISCRETE_VALUES:
        return distinct
    if spans_percentiles(values):
        grid = np.quantile(values, _QUANTILES, method="nearest")
    else:
        grid = np.quantile(distinct, np.linspace(0, 1, len(_QUANTILES)), method="nearest")
    return np.unique(grid.round(2 - math.floor(math.log10(np.ptp(grid)))))


def _legs(curve: _Curve, *, only_clear_turns: bool) -> list[Contrast]:
    """From end to end, by way of the highest and the lowest point if the curve turns there."""
    values, last = curve.values, len(curve.values) - 1
    points = sorted({0, int(values.argmin()), int(values.argmax()), last})

    def strength(start: int, end: int) -> float:
        leg = curve.contrast(start, end)
        return abs(leg.estimate) * (leg.is_clear or not only_clear_turns)

    while len(points) > 2:
        turns = {
            middle: min(strength(before, middle), strength(middle, after))
            for before, middle, after in zip(points, points[1:], points[2:], strict=False)
        }
        weakest = min(turns, key=turns.__getitem__)
        if turns[weakest] > _LEAST_SHARE_OF_RANGE * np.ptp(values):
            break
        points.remove(weakest)
    return [curve.contrast(*leg) for leg in pairwise(points)]
