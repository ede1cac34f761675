"""Boosted regression trees on binned predictors, for as long as rows that they left out agree."""

from collections.abc import Mapping

import numpy as np

from pyrulefit._data.arrays import Floats, Ints
from pyrulefit._fit.auto.tuning import TUNING
from pyrulefit._rules.rule import Rule, narrowed
from pyrulefit._rules.tree import Split, cut_at, part_levels
from pyrulefit._study.least_squares import LeastSquares

# For each depth, each node's position in the chosen columns and its last bin on the left.
_Levels = list[tuple[Ints, Ints]]


class _Grower:
    """Splits all nodes of one depth at once, from histograms of weights and residuals."""

    def __init__(
        self, rows: LeastSquares, columns: Mapping[int, bool], generator: np.random.Generator
    ) -> None:
        self._generator = generator
        self._schema, self._columns, self._weights = rows.schema, list(columns), rows.weights
        # The extended BIC's charge for the choice of one split.
        charge = np.log(len(rows) * len(columns)) * rows.design_effect
        self._charges = np.where(list(columns.values()), 0, charge)[:, None]
        n_bins = TUNING.bins
        self._edges, codes = [], []
        for column in columns:
            values = rows.x[:, column]
            edges = np.unique(values)
            if len(edges) > n_bins and rows.schema.columns[column].is_numeric:
                edges = np.unique(
                    np.sort(values)[np.arange(1, n_bins + 1) * len(rows) // n_bins - 1]
                )
            self._edges.append(edges)
            codes.append(edges.searchsorted(values))
        self._codes = np.column_stack(codes)
        self._bins = self._codes.copy()
        self._n_bins = max(2, *map(len, self._edges))
        self._starts = np.arange(len(columns)) * self._n_bins
        kinds = [rows.schema.columns[column].kind for column in columns]
        self._factors = [k for k, kind in enumerate(kinds) if kind == "factor"]
        self._is_weighted = bool(np.ptp(rows.weights) > 0)

    def grow(self, rows: Ints, residual: Floats) -> tuple[Floats, _Levels, dict[int, Ints]]:
        """A tree fitted to ``rows``: its prediction of all rows, and what ``rules`` reads."""
        weights = self._weights[rows]
        weighted = weights * residual[rows]
        orders = self._rank_levels(rows, weighted)
        cells, n_columns = self._bins[rows] + self._starts, len(self._columns)
        repeated = weighted.repeat(n_columns), weights.repeat(n_columns)
        node, every = np.zeros(len(residual), dtype=np.intp), np.arange(len(residual))
        least_gains = self._charges * (weighted @ residual[rows]) / len(rows)
        levels = []
        for depth in range(TUNING.tree_depth):
            flat = (cells + (node[rows] * (n_columns * self._n_bins))[:, None]).ravel()
            levels.append(self._best_splits(flat, *repeated, least_gains, 2**depth))
            positions, last_bins = levels[-1]
            node = 2 * node + (self._bins[every, positions[node]] > last_bins[node])
        leaves, size = node[rows], 2**TUNING.tree_depth
        means = np.bincount(leaves, weighted, size) / (np.bincount(leaves, weights, size) + 1e-12)
        return means[node], levels, orders

    def _best_splits(
        self, cells: Ints, weighted: Floats, weights: Floats, least_gains: Floats, n_nodes: int
    ) -> tuple[Ints, Ints]:
        """Each node's column and last bin on the left. Without a split, every row goes left."""

        def up_to_bin(values: Floats | None) -> Floats:
            shape = n_nodes, len(self._columns), self._n_bins
            return np.bincount(cells, values, np.prod(shape)).reshape(shape).cumsum(axis=2)

        sums, counts = up_to_bin(weighted), up_to_bin(None)
        sizes = up_to_bin(weights) if self._is_weighted else counts
        total = sizes[:, :1, -1:]
        gain = (sums - sizes * (sums[:, :1, -1:] / (total + 1e-12))) ** 2
        gain *= total / (sizes * (total - sizes) + 1e-12)
        gain *= gain > least_gains
        least = TUNING.least_rows_in_leaf
        gain *= (counts >= least) & (counts <= counts[:, :1, -1:] - least)
        gain = gain.reshape(n_nodes, -1)
        positions, last_bins = np.divmod(gain.argmax(axis=1), self._n_bins)
        return positions, np.where(gain.max(axis=1) > 0, last_bins, self._n_bins)

    def _rank_levels(self, rows: Ints, weighted: Floats) -> dict[int, Ints]:
        """Each unordered factor's levels by mean residual, which also recodes their bins."""
        orders: dict[int, Ints] = {}
        for k in self._factors:
            codes, size = self._codes[rows, k], len(self._edges[k])
            totals = np.bincount(codes, self._weights[rows], size)
            orders[k] = np.argsort(np.bincount(codes, weighted, size) / (totals + 1e-12))
            self._bins[:, k] = orders[k].argsort()[self._codes[:, k]]
        return orders

    def rules(self, levels: _Levels, orders: dict[int, Ints]) -> list[Rule]:
        """A tree's rules: one side of each split, since the other is its parent less that one."""
        nodes: list[Rule] = [()]
        rules = []
        for positions, last_bins in levels:
            children = []
            for rule, k, last in zip(nodes, positions.tolist(), last_bins.tolist(), strict=True):
                if last == self._n_bins:
                    children += [rule, rule]
                else:
                    children += [narrowed(rule, side) for side in self._split(k, last, orders)]
                    rules.append(children[-1 - self._generator.integers(2)])
            nodes = children
        return rules

    def _split(self, position: int, last_bin: int, orders: dict[int, Ints]) -> Split:
        column, edges = self._columns[position], self._edges[position]
        if position in orders:
            ranked = edges[orders[position]].astype(np.intp)
            return part_levels(column, ranked[: last_bin + 1], ranked)
        return cut_at(column, self._schema.columns[column], float(edges[last_bin]))


def boosted_rules(
    rows: LeastSquares,
    residual: Floats,
    columns: Mapping[int, bool],
    generator: np.random.Generator,
) -> list[Rule]:
    """The rules of the trees up to the last that lowers the error on the rows left out.

    ``columns`` says of each predictor whether it passed the screen. One that did not may still act
    in a subgroup, but its split must be clear, or the trees would fit the noise with it.
    """
    grower, size = (
        _Grower(rows, columns, generator),
        min(len(rows) // 2, TUNING.most_rows_per_tree),
    )
    trees: list[tuple[_Levels, dict[int, Ints]]] = []
    gains = [0.0]
    errors = rows.whiten(residual) ** 2
    while len(trees) < min(TUNING.most_trees, int(np.argmax(gains)) + TUNING.patience):
        seen = rows.study.subsample(len(rows), max(1, size), generator)
        prediction, levels, orders = grower.grow(seen, rows.within(residual))
        residual = residual - TUNING.learning_rate * prediction
        before, errors = errors, rows.whiten(residual) ** 2
        gain = before - errors
        gains.append(gains[-1] + gain.sum() - gain[seen].sum())
        trees.append((levels, orders))
    return [rule for tree in trees[: np.argmax(gains)] for rule in grower.rules(*tree)]
