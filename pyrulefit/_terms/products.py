"""Smooth interactions of two predictors: the product of a centred curve in each.

Such a product has one coefficient in the fit, and is then multiplied out into terms.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise, product

import numpy as np
from numpy.polynomial.legendre import legval

from pyrulefit._data.arrays import Floats
from pyrulefit._data.schema import Schema
from pyrulefit._rules.rule import Interval, Levels
from pyrulefit._rules.tree import cut_at
from pyrulefit._terms.factors import Factor, Ramp, factor_values
from pyrulefit._terms.term import Term

_MOST_LEVELS = 4
# A few extreme values would otherwise decide a product's coefficient.
_CLIPPED_SHARE = 0.01


@dataclass(frozen=True, eq=False)
class Curve:
    """A function of one predictor with the mean 0: ``base`` plus a weighted sum of factors."""

    column: int
    base: float
    weights: dict[Factor, float]

    def values(self, x: Floats) -> Floats:
        values, total = x[:, self.column], np.full(len(x), self.base)
        for factor, weight in self.weights.items():
            total += weight * factor_values(factor, values)
        return total


@dataclass(frozen=True)
class Product:
    left: Curve
    right: Curve

    @cached_property
    def weights(self) -> dict[Term, float]:
        left, right = sorted((self.left, self.right), key=lambda side: side.column)
        weights = {
            Term.of((a, b)): left.weights[a] * right.weights[b]
            for a, b in product(left.weights, right.weights)
        }
        return weights | {Term.of((uncentred(f),)): weight for f, weight in self._singles}

    @property
    def _singles(self) -> list[tuple[Factor, float]]:
        """Each side's factors, times the other's base."""
        sides = (self.left, self.right), (self.right, self.left)
        return [(f, w * b.base) for a, b in sides if b.base for f, w in a.weights.items()]

    def values(self, x: Floats) -> Floats:
        """The weighted sum of the terms."""
        origins = sum(w * f.origin for f, w in self._singles if isinstance(f, Ramp))
        constant = origins - self.left.base * self.right.base
        return self.left.values(x) * self.right.values(x) + constant


def uncentred(factor: Factor) -> Factor:
    """A hinge has no origin, since the intercept stands in for it."""
    return factor._replace(origin=0.0) if isinstance(factor, Ramp) else factor


def regression_columns(schema: Schema, x: Floats, column: int) -> list[Curve]:
    """What a regression would have for a predictor: its dummies, or its values."""
    if levels := schema.columns[column].levels:
        return [_indicator(x, Levels(column, (code,))) for code in range(1, len(levels))]
    return curves(schema, x, column, 1, clipped_share=0)


def indicators(schema: Schema, x: Floats, column: int) -> list[Curve]:
    """One for each level or value that occurs, or just one if there are two."""
    values = np.unique(x[:, column]).tolist()
    conditions: list[Interval | Levels] = [
        Levels(column, (int(value),))
        if schema.columns[column].levels
        else Interval(column, value, value, includes_lower=True)
        for value in values
    ]
    return [_indicator(x, condition) for condition in conditions[len(values) == 2 :]]


def curves(
    schema: Schema,
    x: Floats,
    column: int,
    degree: int,
    clipped_share: float = _CLIPPED_SHARE,
) -> list[Curve]:
    """So many uncorrelated curves (a trend, a hump, a wave and so on), or a factor's dummies."""
    values, kind = x[:, column], schema.columns[column].kind
    distinct, counts = np.unique(values, return_counts=True)
    if kind == "factor":
        codes = distinct[np.argsort(-counts, kind="stable")].astype(int).tolist()
        return [
            _indicator(x, Levels(column, (code,)))
            for code in codes[: 1 if len(codes) == 2 else _MOST_LEVELS]
        ]
    if kind == "ordered":
        return _polynomials_in_levels(schema, column, distinct, counts / len(x), degree)
    if len(distinct) <= 2:
        return [_indicator(x, Interval(column, lower=cut)) for cut in distinct[:-1].tolist()]
    return _broken_lines(column, values, degree, clipped_share)


def _indicator(x: Floats, condition: Interval | Levels) -> Curve:
    share = float(np.mean(condition.holds(x[:, condition.column])))
    return Curve(condition.column, -share, {condition: 1.0})


def _polynomials_in_levels(
    schema: Schema, column: int, codes: Floats, shares: Floats, degree: int
) -> list[Curve]:
    """Legendre's polynomials in the ranks of an ordered factor."""
    steps = [cut_at(column, schema.columns[column], cut).right for cut in codes[:-1].tolist()]
    ranks, found = 2 * shares.cumsum() - shares - 1, []
    for order in np.eye(1 + min(degree, len(steps)))[1:]:
        heights = legval(ranks, order)
        weights: dict[Factor, float] = dict(zip(steps, np.diff(heights).tolist(), strict=True))
        found.append(Curve(column, float(heights[0] - heights @ shares), weights))
    return found


def _broken_lines(column: int, values: Floats, n_pieces: int, clipped_share: float) -> list[Curve]:
    """The whole slope, and then ever wavier patterns of extra slopes in equal parts of the rows."""
    inner = np.arange(1, n_pieces) / n_pieces
    knots = np.quantile(values, [clipped_share, *inner, 1 - clipped_share], method="nearest")
    if knots[0] == knots[-1]:
        knots[[0, -1]] = values.min(), values.max()
    whole, *pieces = (knots[0], knots[-1]), *pairwise(np.unique(knots))
    # The middle piece keeps the whole slope, and the others are placed by their distance from it.
    places = np.arange(len(pieces)) - len(pieces) // 2
    ends = [whole, *(pair for pair, place in zip(pieces, places, strict=True) if place)]
    ramps = [Ramp(column, float(lower), float(upper)) for lower, upper in ends]
    ramps = [ramp._replace(origin=float(ramp.values(values).mean())) for ramp in ramps]
    columns = np.array([ramp.values(values) for ramp in ramps])
    sds, shapes = columns.std(axis=1), np.eye(len(ramps))
    shapes[1:, 1:] = places[places != 0] ** np.arange(1, len(ramps))[:, None]
    # Gram and Schmidt's process, on the weights of the standardised ramps.
    correlation, basis = np.atleast_2d(np.corrcoef(columns)), list[Floats]()
    for shape in shapes:
        rest = shape - sum(b * (b @ correlation @ shape) for b in basis)
        if (variance := rest @ correlation @ rest) > 1e-6:
            basis.append(rest / np.sqrt(variance))
    return [
        Curve(column, 0.0, {r: w for r, w in zip(ramps, (b / sds).tolist(), strict=True) if w})
        for b in basis
    ]
