"""The marginal values of leaves, for each pattern of failed conditions that a row has.

A leaf with few players has a table over all patterns. With many, that table would grow as 4^depth,
so only the patterns that occur are paired, and the cost is at most rows times background rows.
"""

from collections.abc import Iterator

import numpy as np
from scipy import sparse
from scipy.special import beta

from pyrulefit._data.arrays import Floats, Ints
from pyrulefit._data.chunks import row_chunks
from pyrulefit._terms.games import kernel, teams

_MOST_PLAYERS_TABLED = 8


def leaf_values(
    fails: Ints, background: Ints, shares: Floats, n_players: int, order: int
) -> Iterator[tuple[slice, Floats]]:
    """Leaves, and their values of shape (leaves, rows, teams), for a leaf worth 1."""
    n_teams, (n_leaves, n_rows) = len(teams(n_players, order)), fails.shape
    # A table's multiplications are a hundred times cheaper than pairing two patterns.
    if n_players <= _MOST_PLAYERS_TABLED and 4**n_players < 100 * n_rows * len(shares):
        tabulate, width = _all_patterns, max(n_rows, 2**n_players) * n_teams
    else:
        pairs = min(n_rows, 2**n_players) * min(len(shares), 2**n_players)
        tabulate, width = _occurring_patterns, max(n_rows * n_teams, pairs // 8)
    # Small chunks stay in the processor's cache.
    for leaves in row_chunks(n_leaves, 8 * max(width, len(shares))):
        table, entries = tabulate(fails[leaves], background[leaves], shares, n_players, order)
        yield leaves, table.take(entries, axis=0)


def _all_patterns(
    fails: Ints, background: Ints, shares: Floats, n_players: int, order: int
) -> tuple[Floats, Ints]:
    """A table of (leaves × patterns, teams), and each leaf and row's entry in it."""
    n_leaves, n_patterns = len(fails), 2**n_players
    starts = np.arange(n_leaves)[:, None] * n_patterns
    mass = np.bincount(
        (starts + background).ravel(), np.tile(shares, n_leaves), starts.size * n_patterns
    )
    # The kernel goes by conditions met, which reverses the order of the patterns.
    met = np.ascontiguousarray(mass.reshape(n_leaves, -1)[:, ::-1])
    table = (met @ kernel(n_players, order).reshape(n_patterns, -1)).reshape(
        n_leaves, -1, n_patterns
    )
    return table[:, :, ::-1].transpose(0, 2, 1).reshape(n_leaves * n_patterns, -1), starts + fails


def _distinct(patterns: Ints) -> tuple[Ints, Ints]:
    """Each leaf's distinct patterns, padded with all bits set, and each row's flat index there."""
    order = patterns.argsort(axis=1, kind="stable")
    ordered = np.take_along_axis(patterns, order, axis=1)
    rank = np.zeros(patterns.shape, dtype=np.intp)
    np.cumsum(ordered[:, 1:] != ordered[:, :-1], axis=1, out=rank[:, 1:])
    distinct = np.full(
        (len(patterns), rank.max() + 1), np.iinfo(patterns.dtype).max, patterns.dtype
    )
    rank += np.arange(len(patterns))[:, None] * distinct.shape[1]
    distinct.put(rank, ordered)
    entries = np.empty_like(rank)
    np.put_along_axis(entries, order, rank, axis=1)
    return distinct, entries


def _occurring_patterns(
    fails: Ints, background: Ints, shares: Floats, n_players: int, order: int
) -> tuple[Floats, Ints]:
    """The table and the entries of ``_all_patterns``, for only the patterns that occur.

    A row reaches the leaf if the players that fail the background row are known, and those that
    fail the row itself are not. So only pairs of disjoint patterns count.
    """
    (explained, entries), (other, other_entries) = _distinct(fails), _distinct(background)
    mass = np.bincount(other_entries.ravel(), np.tile(shares, len(fails)), other.size)
    first, second = _disjoint_pairs(explained, other)
    starts = np.searchsorted(first, np.arange(explained.size + 1))
    barred, needed = (pattern_bits(side.ravel(), n_players) for side in (explained, other))
    n_barred, n_needed = (side.sum(axis=1).astype(np.intp) for side in (barred, needed))
    sizes, pair_mass = n_needed[second] * (n_players + 1) + n_barred[first], mass[second]

    def summed(in_needed: int, in_barred: int, columns: Floats) -> Floats:
        """Over background patterns, for a team with so many members on either side."""
        rest = np.arange(n_players + 1)
        weight = beta((rest[:, None] - in_needed).clip(0) + 1, (rest - in_barred).clip(0) + 1)
        matrix = (weight.take(sizes) * pair_mass, second, starts)
        return sparse.csr_array(matrix, shape=(explained.size, other.size)) @ columns

    ones = np.ones((other.size, 1))
    singles = summed(1, 0, needed) - barred * summed(0, 1, ones)
    if order == 1:
        return singles, entries
    left, right = np.triu_indices(n_players, 1)
    mixed = summed(1, 1, needed)
    pairs = summed(2, 0, needed[:, left] * needed[:, right])
    pairs += barred[:, left] * barred[:, right] * summed(0, 2, ones)
    pairs -= mixed[:, left] * barred[:, right] + mixed[:, right] * barred[:, left]
    members = np.eye(n_players)[left] + np.eye(n_players)[right]
    return np.hstack([singles - pairs @ members / 2, pairs]), entries


def _disjoint_pairs(explained: Ints, other: Ints) -> tuple[Ints, Ints]:
    """The flat indices of each leaf's disjoint pairs of patterns, ordered by the first."""
    firsts, leaf_of = [], np.arange(explained.size) // explained.shape[1]
    for part in row_chunks(explained.size, other.shape[1]):
        disjoint = (explained.ravel()[part, None] & other[leaf_of[part]]) == 0
        firsts.append(np.flatnonzero(disjoint) + part.start * other.shape[1])
    flat = np.concatenate(firsts)
    first = flat // other.shape[1]
    return first, flat + (leaf_of[first] - first) * other.shape[1]


def pattern_bits(patterns: Ints, n_players: int) -> Floats:
    """The patterns with a further axis of their bits."""
    return (patterns[..., None] >> np.arange(n_players, dtype=patterns.dtype) & 1).astype(float)
