"""Growing one scikit-learn tree on mixed predictors and reading it as rules."""

import math
from typing import Any

import numpy as np
from sklearn.tree import DecisionTreeRegressor

from pyrulefit._data.arrays import Floats, Ints
from pyrulefit._rules.rule import Rule, narrowed
from pyrulefit._rules.tree import Split, cut_at, part_levels
from pyrulefit._study.least_squares import LeastSquares

_LEAST_SD = 1e-4
_MOST_SDS_FROM_ZERO = 1e4


def in_safe_units(response: Floats) -> Floats:
    """The response, standardised if its units would mislead scikit-learn's trees.

    They take a node with a variance below 2e-16 for pure, and sum squares without centring.
    """
    mean, sd = response.mean(), response.std()
    is_safe = sd >= _LEAST_SD and abs(mean) <= _MOST_SDS_FROM_ZERO * sd
    return response if is_safe or sd == 0 else (response - mean) / sd


class CartGrower:
    """Grows trees on ranks, which are exact in float32, and cuts at observed values.

    An unordered factor's levels are ranked anew for each tree, by their mean response.
    """

    def __init__(self, sample: LeastSquares, generator: np.random.Generator) -> None:
        self._columns, self._generator = sample.schema.columns, generator
        ranked = [np.unique(values, return_inverse=True) for values in sample.x.T]
        self._distinct = [distinct for distinct, _ in ranked]
        self._ranks = np.column_stack([ranks for _, ranks in ranked])
        self._factors = [j for j, column in enumerate(self._columns) if column.kind == "factor"]
        self.features = self._ranks.astype(np.float32)
        self.weights = sample.weights if np.ptp(sample.weights) > 1e-9 else None
        self._study = sample.study

    def subsample(self, share: float | None) -> Ints:
        """Rows for one tree; by default about 11 times the root of their number."""
        n_rows = len(self.features)
        size = min(n_rows, 11 * math.sqrt(n_rows) + 1) if share is None else share * n_rows
        return self._study.subsample(n_rows, max(1, int(size)), self._generator)

    def grow(
        self, rows: Ints, response: Floats, **limits: Any
    ) -> tuple[DecisionTreeRegressor, list[Rule]]:
        """A tree fitted to ``features`` and its rules. ``response`` is that of ``rows``."""
        level_orders = self.rank_levels(rows, response)
        seed = int(self._generator.integers(2**31))
        tree = DecisionTreeRegressor(random_state=seed, **limits)
        tree.fit(
            self.features[rows], response, None if self.weights is None else self.weights[rows]
        )
        nodes, rules = tree.tree_, []
        pending: list[tuple[int, Rule]] = [(0, ())]
        while pending:
            node, rule = pending.pop()
            rules.append(rule)
            if nodes.children_left[node] >= 0:
                split = self._split(int(nodes.feature[node]), nodes.threshold[node], level_orders)
                pending.append((nodes.children_right[node], narrowed(rule, split.right)))
                pending.append((nodes.children_left[node], narrowed(rule, split.left)))
        return tree, rules[1:]

    def rank_levels(self, rows: Ints, response: Floats) -> dict[int, Ints]:
        orders: dict[int, Ints] = {}
        for column in self._factors:
            ranks, size = self._ranks[:, column], len(self._distinct[column])
            sums = np.bincount(ranks[rows], response - response.mean(), size)
            order = np.argsort(sums / np.maximum(1, np.bincount(ranks[rows], minlength=size)))
            self.features[:, column] = order.argsort()[ranks]
            orders[column] = self._distinct[column][order].astype(np.intp)
        return orders

    def _split(self, column: int, threshold: float, level_orders: dict[int, Ints]) -> Split:
        if column in level_orders:
            return part_levels(
                column, level_orders[column][: int(threshold) + 1], level_orders[column]
            )
        return cut_at(column, self._columns[column], float(self._distinct[column][int(threshold)]))
