"""Splits of conditional inference trees with several responses, for many nodes at once.

Each coalition has its own tree, so there are tens of thousands of small nodes. They are padded to
equal sizes and tested together, as one at a time would be all overhead.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import chdtr

from pyrulefit._data.arrays import Floats, Ints, Mask
from pyrulefit._data.schema import Schema
from pyrulefit._rules.conditional_splits import level_subsets
from pyrulefit._rules.tree import Split, cut_at, part_levels
from pyrulefit._shapley.approaches.margins import LinearMargins

_CELLS_AT_ONCE = 100_000
_LEAST_NEW_VARIANCE = 1e-8


class Limits(NamedTuple):
    alpha: float
    min_split: int
    min_leaf: int


class JointSplitter:
    """Factors enter as indicators, and ordered factors by their codes."""

    def __init__(self, schema: Schema, x: Floats, limits: Limits) -> None:
        self._columns, self._x, self._limits = schema.columns, np.ascontiguousarray(x.T), limits
        self._is_factor = np.array([column.kind == "factor" for column in schema.columns])
        scores = LinearMargins(x).scores(x)
        blocks = [
            x[:, [j]] == np.arange(len(column.levels)) if self._is_factor[j] else scores[:, [j]]
            for j, column in enumerate(schema.columns)
        ]
        widths = np.array([block.shape[1] for block in blocks])
        self._starts, self._owner = widths.cumsum() - widths, np.arange(len(widths)).repeat(widths)
        self._coded = np.ascontiguousarray(np.hstack(blocks), dtype=float)
        self._coded_by_column = np.ascontiguousarray(self._coded.T)

    def __call__(self, nodes: Sequence[Ints], given: Mask, wanted: Mask) -> list[Split | None]:
        """Each node's split, or None. ``given`` and ``wanted`` are (nodes, predictors)."""
        splits: list[Split | None] = [None] * len(nodes)
        sizes = np.array([len(rows) for rows in nodes], dtype=int)
        large = np.flatnonzero(sizes >= max(self._limits.min_split, 2 * self._limits.min_leaf))
        for part in np.array_split(large, 1 + len(large) * len(self._owner) ** 2 // 4_000_000):
            found = self._split([nodes[k] for k in part], sizes[part], given[part], wanted[part])
            for node, split in found:
                splits[part[node]] = split
        return splits

    def _split(
        self, nodes: list[Ints], sizes: Ints, given: Mask, wanted: Mask
    ) -> Iterator[tuple[int, Split | None]]:
        if not nodes:
            return
        batches = list(_padded(nodes, sizes, len(self._owner)))
        means, products = self._moments(batches, sizes)
        squares = products.diagonal(axis1=1, axis2=2)
        responses = wanted[:, self._owner] & (squares > 0)
        chosen = self._strongest(means, products, sizes, given, responses)
        by_levels = self._is_factor[chosen] & (chosen >= 0)
        for node in np.flatnonzero(by_levels).tolist():
            yield node, self._part(chosen[node], nodes[node], products[node], responses[node])
        scales = np.divide(1, squares, out=np.zeros(squares.shape), where=responses)
        for batch, rows in batches:
            if (is_cut := (chosen[batch] >= 0) & ~by_levels[batch]).any():
                to_cut = batch[is_cut]
                cuts = self._cuts(
                    chosen[to_cut], rows[is_cut], sizes[to_cut], means[to_cut], scales[to_cut]
                )
                for node, j, cut in zip(
                    to_cut.tolist(), chosen[to_cut].tolist(), cuts, strict=True
                ):
                    yield node, None if cut is None else cut_at(j, self._columns[j], cut)

    def _moments(self, batches: list[tuple[Ints, Ints]], sizes: Ints) -> tuple[Floats, Floats]:
        """Each node's means, and its centred sums of products."""
        shape = len(sizes), len(self._owner)
        means, products = np.empty(shape), np.empty((*shape, shape[1]))
        for batch, rows in batches:
            # Measured from a node's first row, its constant columns and its padding are exactly 0.
            block, first = self._coded.take(rows, axis=0), self._coded[rows[:, 0]]
            block -= first[:, None]
            sums = np.ones(rows.shape[1]) @ block
            shift = sums / sizes[batch, None]
            means[batch] = first + shift
            products[batch] = block.transpose(0, 2, 1) @ block - sums[:, :, None] * shift[:, None]
        return means, products

    def _strongest(
        self, means: Floats, products: Floats, sizes: Ints, given: Mask, responses: Mask
    ) -> Ints:
        """The predictor with the smallest p-value, or -1 if none passes the corrected test."""
        explained, rank = _explained(products, responses)
        squares, is_level = products.diagonal(axis1=1, axis2=2), self._is_factor[self._owner]
        # One over the counts is a generalised inverse of centred indicators' products.
        norms = np.where(is_level, means * sizes[:, None], squares)
        shares = np.divide(explained, norms, out=np.zeros(norms.shape), where=squares > 0)
        statistic = (sizes[:, None] - 1) * np.add.reduceat(shares, self._starts, axis=1)
        n_varying = np.add.reduceat((squares > 0).astype(int), self._starts, axis=1)
        freedom = (n_varying - self._is_factor) * rank[:, None]
        tested, criterion = given & (freedom > 0), np.zeros(given.shape)
        criterion[tested] = chdtr(freedom[tested], statistic[tested])
        criterion **= given.sum(axis=1, keepdims=True).clip(1)
        best = criterion.max(axis=1, keepdims=True)
        chosen = np.where(tested & (criterion == best), statistic, -1).argmax(axis=1)
        return np.where(best[:, 0] > 1 - self._limits.alpha, chosen, -1)

    def _cuts(
        self, chosen: Ints, rows: Ints, sizes: Ints, means: Floats, scales: Floats
    ) -> list[float | None]:
        """For each node, the cut that best parts any one response."""
        n_left, least = np.arange(1, rows.shape[1] + 1), self._limits.min_leaf
        n_right, starts = sizes[:, None] - n_left, np.arange(len(rows))[:, None] * rows.shape[1]
        values = np.where(
            n_right >= 0, self._x.take(rows + chosen[:, None] * self._x.shape[1]), np.inf
        )
        order = values.argsort(axis=1) + starts
        values, rows = values.take(order), rows.take(order)
        allowed = (n_left >= least) & (n_right >= least)
        allowed[:, :-1] &= values[:, :-1] < values[:, 1:]
        balance = allowed / (n_left * n_right).clip(1)
        node, response = np.nonzero(scales)
        gain = self._coded_by_column.take(rows[node] + response[:, None] * self._x.shape[1])
        gain -= means[node, response, None]
        gain.cumsum(axis=1, out=gain)
        gain *= gain
        gain *= balance[node]
        positions, best = np.zeros(scales.shape, dtype=int), np.zeros(scales.shape)
        positions[node, response] = peaks = gain.argmax(axis=1)
        best[node, response] = gain[np.arange(len(gain)), peaks]
        every = np.arange(len(rows))
        position = positions[every, (best * scales).argmax(axis=1)]
        found = zip(
            values[every, position].tolist(), allowed[every, position].tolist(), strict=True
        )
        return [value if is_allowed else None for value, is_allowed in found]

    def _part(self, column: int, rows: Ints, products: Floats, responses: Mask) -> Split | None:
        """The subset of levels that best parts any one response."""
        counts = np.bincount(self._x[column][rows].astype(np.intp))
        present = np.flatnonzero(counts)
        sums = products[self._starts[column] + present][:, responses]
        sums, counts = sums / np.sqrt(products.diagonal()[responses]), counts[present]
        clearest = (sums**2 / counts[:, None]).sum(axis=0).argmax()
        subsets = level_subsets(sums[:, clearest] / counts)
        n_left = subsets @ counts
        n_right = len(rows) - n_left
        gain = ((subsets @ sums) ** 2).max(axis=1) / (n_left * n_right)
        gain[np.minimum(n_left, n_right) < self._limits.min_leaf] = -1
        best = gain.argmax()
        if gain[best] < 0:
            return None
        # Levels that the node lacks go right, with the larger side.
        left = present[subsets[best] == (n_left[best] <= n_right[best])]
        return part_levels(int(column), left, np.arange(len(self._columns[column].levels)))


def _padded(nodes: list[Ints], sizes: Ints, width: int) -> Iterator[tuple[Ints, Ints]]:
    """Batches of nodes of similar size, with their rows padded by each node's first."""
    order = np.argsort(-sizes, kind="stable")
    while len(order):
        longest = sizes[order[0]]
        most = max(1, _CELLS_AT_ONCE // (longest * width))
        batch = order[:most][sizes[order[:most]] >= 0.7 * longest]
        order, members = order[len(batch) :], [nodes[k] for k in batch.tolist()]
        rows = np.repeat([[node[0]] for node in members], longest, axis=1)
        rows[np.arange(longest) < sizes[batch, None]] = np.concatenate(members)
        yield batch, rows


def _explained(products: Floats, responses: Mask) -> tuple[Floats, Ints]:
    """Each column's sum of squares that the responses explain, and the responses' rank.

    This is Cholesky's factorisation, skipping any response that earlier ones determine.
    """
    squares = products.diagonal(axis1=1, axis2=2)
    factor, rank = np.zeros(products.shape), np.zeros(len(products), dtype=int)
    for k in np.flatnonzero(responses.any(axis=0)).tolist():
        rest = products[:, k] - (factor[:, None, :k, k] @ factor[:, :k])[:, 0]
        is_new = responses[:, k] & (rest[:, k] > _LEAST_NEW_VARIANCE * squares[:, k])
        factor[:, k] = rest / np.sqrt(np.where(is_new, rest[:, k], np.inf))[:, None]
        rank += is_new
    return np.einsum("nkj,nkj->nj", factor, factor), rank
