"""Splits of a conditional inference tree (Hothorn, Hornik and Zeileis, 2006)."""

import math
from functools import cache

import numpy as np
from scipy.special import chdtrc

from pyrulefit._data.arrays import Floats, Ints, Mask
from pyrulefit._data.schema import Schema
from pyrulefit._rules.tree import Split, cut_at, part_levels

MIN_SPLIT = 20
MIN_LEAF = 7
_MIN_LEAF_SHARE = 0.01
_PREDICTORS_TRIED = 2
_MOST_LEVELS_ENUMERATED = 12


class ConditionalSplitter:
    """Tests each predictor's association with ``response``, then cuts the strongest.

    A row counts as often as its weight, in the tests and in the least sizes of nodes.
    """

    def __init__(self, schema: Schema, x: Floats, alpha: float, weights: Floats) -> None:
        self._columns, self._x, self._alpha, self._weights = schema.columns, x, alpha, weights
        self._factors = [j for j, column in enumerate(schema.columns) if column.kind == "factor"]
        spread = x.std(axis=0)
        # Standardising once lets a node's sums of squares be taken without centring again.
        self._scaled = np.ascontiguousarray((x - x.mean(axis=0)) / np.where(spread, spread, 1))
        # partykit gives a tie to the later predictor, and rounding must not overrule that.
        self._tie_breaker = 1 + 1e-12 * np.arange(x.shape[1])
        self.response = np.zeros(len(x))

    def __call__(self, rows: Ints) -> Split | None:
        weights = self._weights[rows]
        if (size := weights.sum()) < MIN_SPLIT:
            return None
        response = self.response[rows]
        centred = response - (weights * response).sum() / size
        weighted = weights * centred
        total = weighted @ centred
        if total <= 1e-20 * (response @ response):
            return None
        least = max(MIN_LEAF, math.ceil(_MIN_LEAF_SHARE * size))
        for column in self._significant(rows, weights, weighted / math.sqrt(total)):
            values = self._x[:, column][rows]
            if self._columns[column].kind == "factor":
                split = _part_factor(column, values.astype(np.intp), weights, weighted, least)
            else:
                cut = _best_cut(values, weights, weighted, least)
                split = None if cut is None else cut_at(column, self._columns[column], cut)
            if split is not None:
                return split
        return None

    def _significant(self, rows: Ints, weights: Floats, unit_response: Floats) -> list[int]:
        """The strongest predictors that pass the test, corrected for the number that vary."""
        size = weights.sum()
        block = self._scaled.take(rows, axis=0)
        squares = weights @ block**2
        spread = squares - (weights @ block) ** 2 / size
        varies = spread > 1e-13 * squares
        statistic = (size - 1) * (unit_response @ block) ** 2 / np.where(varies, spread, np.inf)
        freedom = np.ones(len(statistic))
        for column in self._factors:
            codes = self._x[:, column][rows].astype(np.intp)
            counts, sums = np.bincount(codes, weights), np.bincount(codes, unit_response)
            present = counts > 0
            statistic[column] = (size - 1) * (sums[present] ** 2 / counts[present]).sum()
            freedom[column] = max(1, present.sum() - 1)
        statistic *= self._tie_breaker
        # With equal degrees of freedom the largest statistics have the smallest p-values.
        order = (-statistic).argsort(kind="stable")
        order = order if self._factors else order[:_PREDICTORS_TRIED]
        p_values = chdtrc(freedom[order], statistic[order])
        n_tests = np.count_nonzero(varies)
        return [
            int(order[k])
            for k in p_values.argsort(kind="stable")[:_PREDICTORS_TRIED]
            if varies[order[k]] and 1 - (1 - p_values[k]) ** n_tests < self._alpha
        ]


def _gains(sums: Floats, n_left: Floats, size: float, least: int) -> Floats:
    """Of each split, from the weighted, centred response on its left; -1 if a side is too small."""
    n_right = size - n_left
    is_allowed = np.minimum(n_left, n_right) >= least
    return np.divide(sums**2, n_left * n_right, out=np.full(len(sums), -1.0), where=is_allowed)


def _best_cut(values: Floats, weights: Floats, weighted: Floats, least: int) -> float | None:
    order = values.argsort()
    ordered, n_left = values[order], weights[order].cumsum()
    gain = _gains(weighted[order].cumsum(), n_left, n_left[-1], least)
    gain[:-1][ordered[:-1] == ordered[1:]] = -1
    best = gain.argmax()
    return float(ordered[best]) if gain[best] >= 0 else None


def _part_factor(
    column: int, codes: Ints, weights: Floats, weighted: Floats, least: int
) -> Split | None:
    present = np.flatnonzero(np.bincount(codes, weights))
    counts, sums = (np.bincount(codes, v)[present].astype(float) for v in (weights, weighted))
    subsets = level_subsets(sums / counts)
    gain = _gains(subsets @ sums, subsets @ counts, counts.sum(), least)
    best = gain.argmax()
    if gain[best] < 0:
        return None
    return part_levels(column, present[subsets[best] == subsets[best, 0]], present)


def level_subsets(level_means: Floats) -> Mask:
    """The ways to part some levels in two: all of them, or for many levels those by mean."""
    if len(level_means) <= _MOST_LEVELS_ENUMERATED:
        return _all_subsets(len(level_means))
    return level_means.argsort().argsort() < np.arange(1, len(level_means))[:, None]


@cache
def _all_subsets(n_levels: int) -> Mask:
    return (np.arange(1, 2**n_levels - 1, 2)[:, None] >> np.arange(n_levels) & 1).astype(bool)
