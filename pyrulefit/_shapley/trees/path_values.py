"""Path-dependent Shapley values of a forest (Lundberg, Erion and Lee, 2018).

A split on an unknown player sends a row both ways, in the shares of the training weight. So a leaf
is reached with the chance prod(met[k] if k is known, else share[k]) over its players k. Player j's
Shapley value in such a product is (met[j] - share[j]) times the integral over t from 0 to 1 of
prod(t * met[k] + (1 - t) * share[k]) over the others (Owen, 1972). That is a polynomial in t, which
Gauss-Legendre quadrature integrates exactly.
"""

from functools import cache

import numpy as np
from scipy.special import roots_sh_legendre

from pyrulefit._data.arrays import Floats, Ints
from pyrulefit._data.chunks import row_chunks
from pyrulefit._shapley.trees.forest import Forest
from pyrulefit._shapley.trees.leaf_games import pattern_bits
from pyrulefit._shapley.trees.paths import Paths, blocks_of_rows
from pyrulefit._shapley.trees.values import sums_by_team

# A branch that no training row took has the share 0, whose logarithm is needed.
_LEAST_SHARE = 1e-200

_quadrature = cache(roots_sh_legendre)


def forest_path_values(forest: Forest, x: Floats, owner: Ints) -> Floats:
    """The path-dependent Shapley values, of shape (rows, players)."""
    totals, parent = np.zeros((owner.max() + 1, len(x))), _parents(forest)
    for rows, paths in blocks_of_rows(forest, x, owner):
        shares = _shares(forest, parent, paths, owner)
        (n_leaves, n_players), n_rows = shares.shape, paths.fails.shape[1]
        for leaves in row_chunks(n_leaves, 32 * n_rows * n_players):
            fails = paths.fails[leaves]
            if 2**n_players <= n_rows:
                table = _leaf_values(shares[leaves], np.arange(2**n_players)[None])
                starts = np.arange(len(fails))[:, None] * 2**n_players
                values = table.reshape(-1, n_players).take(starts + fails, axis=0)
            else:
                values = _leaf_values(shares[leaves], fails)
            worth = forest.value[paths.nodes[leaves]]
            for player, part in sums_by_team(paths.players[leaves], worth, values):
                totals[player, rows] += part
    return totals.T


def _parents(forest: Forest) -> Ints:
    parent, splits = np.full(len(forest.value), -1), np.flatnonzero(~forest.is_leaf)
    parent[forest.left[splits]] = parent[forest.right[splits]] = splits
    return parent


def _shares(forest: Forest, parent: Ints, paths: Paths, owner: Ints) -> Floats:
    """The share of the training weight that each player's conditions let through to each leaf."""
    shares, nodes = np.ones(paths.players.shape), paths.nodes
    leaves = np.arange(len(nodes))
    while len(leaves):
        above = parent[nodes]
        slots = (paths.players[leaves] == owner[forest.column[above], None]).argmax(axis=1)
        shares[leaves, slots] *= forest.cover[nodes] / np.maximum(forest.cover[above], _LEAST_SHARE)
        continues = parent[above] >= 0
        leaves, nodes = leaves[continues], above[continues]
    return shares.clip(_LEAST_SHARE)


def _leaf_values(shares: Floats, fails: Ints) -> Floats:
    """Shape (leaves, patterns of failed conditions, players), for a leaf worth 1."""
    n_players = shares.shape[1]
    t, weights = _quadrature((n_players + 1) // 2)
    failed = pattern_bits(fails, n_players)
    if_failed = shares[:, :, None] * (1 - t)
    if_met = if_failed + t
    products = failed @ np.log(if_failed / if_met)
    products += np.log(if_met).sum(axis=1)[:, None]
    np.exp(products, out=products)
    # Dividing by a player's own factor leaves the product over the others.
    gains = products @ ((1 - shares[:, :, None]) * weights / if_met).transpose(0, 2, 1)
    losses = products @ (-weights / (1 - t))
    return np.where(failed > 0, losses[:, :, None], gains)
