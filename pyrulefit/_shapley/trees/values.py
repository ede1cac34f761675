"""Exact marginal Shapley values and interaction values of a forest, summed over its leaves."""

from collections import defaultdict

import numpy as np
from scipy import sparse

from pyrulefit._data.arrays import Floats, Ints
from pyrulefit._shapley.trees.forest import Forest
from pyrulefit._shapley.trees.leaf_games import leaf_values
from pyrulefit._shapley.trees.paths import blocks_of_rows
from pyrulefit._terms.games import teams

Teams = list[tuple[int, ...]]


def forest_values(
    forest: Forest, x: Floats, background: Floats, weights: Floats | None, owner: Ints, order: int
) -> tuple[Floats, Teams]:
    """Shape (rows, teams): every single player, then for order 2 the pairs that share a path."""
    weights = np.ones(len(background)) if weights is None else weights
    shares, n_players = weights / weights.sum(), int(owner.max()) + 1
    # A team is keyed by its first and last player, which for a single one are the same.
    totals: dict[int, Floats] = defaultdict(lambda: np.zeros(len(x)))
    for rows, (nodes, players, fails) in blocks_of_rows(forest, x, owner, background):
        ends = np.sort(players[:, [(t[0], t[-1]) for t in teams(players.shape[1], order)]])
        keys = ends[:, :, 0] * n_players + ends[:, :, 1]
        explained, other = np.hsplit(fails, [-len(background)])
        for leaves, values in leaf_values(explained, other, shares, players.shape[1], order):
            for key, part in sums_by_team(keys[leaves], forest.value[nodes[leaves]], values):
                totals[key][rows] += part
    singles = [player * (n_players + 1) for player in range(n_players)]
    pairs = sorted(set(totals) - set(singles))
    cells = np.array([totals[key] for key in singles + pairs]).T
    return cells, [*((j,) for j in range(n_players)), *(divmod(key, n_players) for key in pairs)]


def sums_by_team(keys: Ints, worth: Floats, values: Floats) -> list[tuple[int, Floats]]:
    """Sum values of shape (leaves, rows, teams) over the leaves in which each team occurs."""
    distinct, which = np.unique(keys.ravel(), return_inverse=True)
    adder = sparse.csc_array((worth.repeat(keys.shape[1]), which, np.arange(keys.size + 1)))
    sums = adder @ values.transpose(0, 2, 1).reshape(keys.size, -1)
    return list(zip(distinct.tolist(), sums, strict=True))
