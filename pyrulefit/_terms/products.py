"""Smooth interactions of two predictors, as weighted sums of rules.

A rule ensemble has no product of two ramps, so staircases stand in for the ramps. Their product
has one coefficient, where its rules would need dozens, and the model stays a plain sum of rules.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np
from numpy.polynomial.legendre import legval

from pyrulefit._data.arrays import Floats
from pyrulefit._data.schema import Schema
from pyrulefit._rules.rule import Condition, Levels
from pyrulefit._rules.tree import cut_at
from pyrulefit._terms.term import Term

# A staircase with this many steps is correlated with a line at about 0.99.
_STEPS_OF_A_MODIFIER = 12
_MOST_LEVELS = 4


@dataclass(frozen=True, eq=False)
class Staircase:
    """A function of one predictor with the mean 0, and one of ``heights`` between any two ``cuts``.

    It equals ``base`` plus each of the ``steps`` whose condition holds.
    """

    column: int
    cuts: Floats
    heights: Floats
    base: float
    steps: dict[Condition, float]

    def values(self, x: Floats) -> Floats:
        # With so few cuts, counting is several times quicker than a binary search.
        bins = (x[:, self.column] > self.cuts[:, None]).view(np.uint8).sum(axis=0, dtype=np.uint8)
        return self.heights.take(bins)


@dataclass(frozen=True)
class Product:
    left: Staircase
    right: Staircase

    @cached_property
    def weights(self) -> dict[Term, float]:
        left, right = sorted((self.left, self.right), key=lambda side: side.column)
        weights = {
            Term("rule", (a, b)): left.steps[a] * right.steps[b]
            for a, b in product(left.steps, right.steps)
        }
        for side, other in (left, right), (right, left):
            weights |= {Term("rule", (a,)): step * other.base for a, step in side.steps.items()}
        return weights

    def values(self, x: Floats) -> Floats:
        """The weighted sum of the terms."""
        return self.left.values(x) * self.right.values(x) - self.left.base * self.right.base


def regression_columns(schema: Schema, x: Floats, column: int) -> list[Staircase]:
    """What a regression would have for a predictor: its dummies, or its values."""
    if levels := schema.columns[column].levels:
        return [_dummy(x, column, code) for code in range(1, len(levels))]
    values = x[:, column]
    cuts = _cuts(values, _STEPS_OF_A_MODIFIER, 0.5)
    bins = cuts.searchsorted(values)
    return [_stairs(schema, column, cuts, np.bincount(bins, values) / np.bincount(bins), bins)]


def polynomials(
    schema: Schema, x: Floats, column: int, degree: int, n_steps: int, shift: float = 0.5
) -> list[Staircase]:
    """Legendre's polynomials in a predictor's ranks, or the dummies of its commonest levels."""
    values = x[:, column]
    if schema.columns[column].kind == "factor":
        counts = np.bincount(values.astype(np.intp))
        commonest = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
        codes = commonest[: 1 if len(commonest) == 2 else _MOST_LEVELS]
        return [_dummy(x, column, code) for code in codes.tolist()]
    cuts = _cuts(values, n_steps, shift)
    bins = cuts.searchsorted(values)
    shares = np.bincount(bins) / len(bins)
    ranks = 2 * shares.cumsum() - shares - 1
    orders = np.eye(1 + min(degree, len(cuts)))[1:]
    return [_stairs(schema, column, cuts, legval(ranks, order), bins) for order in orders]


def _cuts(values: Floats, n_steps: int, shift: float) -> Floats:
    """Evenly spaced quantiles, moved along by ``shift`` (0 to 1) of a step, short of the last."""
    cuts = np.unique(values)
    if len(cuts) <= n_steps + 1:
        return cuts[:-1]
    shares = (np.arange(n_steps) + 0.5 + shift) / (n_steps + 1)
    return np.setdiff1d(np.quantile(values, shares, method="lower"), cuts[-1:])


def _stairs(
    schema: Schema, column: int, cuts: Floats, heights: Floats, bins: np.ndarray
) -> Staircase:
    heights = heights - heights[bins].mean()
    conditions = [cut_at(column, schema.columns[column], cut).right for cut in cuts.tolist()]
    steps = dict(zip(conditions, np.diff(heights).tolist(), strict=True))
    return Staircase(column, cuts, heights, float(heights[0]), steps)


def _dummy(x: Floats, column: int, code: int) -> Staircase:
    base = -float(np.mean(x[:, column] == code))
    cuts, heights = np.array([code - 0.5, code + 0.5]), base + np.array([0.0, 1, 0])
    return Staircase(column, cuts, heights, base, {Levels(column, (code,)): 1.0})
