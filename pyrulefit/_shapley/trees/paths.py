"""Every leaf as a rule: the players on its path, and which of them stop each row."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pyrulefit._data.arrays import Floats, Ints
from pyrulefit._data.chunks import row_chunks
from pyrulefit._shapley.progress import progress
from pyrulefit._shapley.trees.forest import Forest

_MOST_PLAYERS_ON_PATH = 64
_ROWS_AT_ONCE = 10_000


class PathTooLongError(ValueError):
    """A path has more players than a word has bits."""


class Paths(NamedTuple):
    """The ways to some nodes. ``players`` is (nodes, slots), and unused slots hold -1.

    Bit k of ``fails`` (nodes, rows) says that a row breaks a condition of the k-th player.
    """

    nodes: Ints
    players: Ints
    fails: Ints

    def select(self, kept: np.ndarray | slice) -> "Paths":
        return Paths(self.nodes[kept], self.players[kept], self.fails[kept])


def blocks_of_rows(
    forest: Forest, x: Floats, owner: Ints, background: Floats | None = None
) -> Iterator[tuple[slice, Paths]]:
    """Each block of leaves with each part of ``x``. In ``fails``, the background follows it."""
    others = [] if background is None else [forest.encode(background)]
    parts = [slice(start, start + _ROWS_AT_ONCE) for start in range(0, len(x), _ROWS_AT_ONCE)]
    blocks = (
        (rows, paths)
        for rows in parts
        for paths in _leaf_paths(forest, np.vstack([forest.encode(x[rows]), *others]), owner)
    )
    n_leaves = int(forest.is_leaf.sum())
    return progress(blocks, "leaf", len(parts) * n_leaves, lambda block: len(block[1].nodes))


def _leaf_paths(forest: Forest, x: Floats, owner: Ints) -> Iterator[Paths]:
    """Blocks of leaves with equally many players, and no unused slot. ``x`` is encoded."""
    features, has_gaps = np.ascontiguousarray(x.T), bool(np.isnan(x).any())
    roots = forest.roots[~forest.is_leaf[forest.roots]]
    no_fails = np.broadcast_to(np.uint8(0), (len(roots), len(x)))
    pending = [Paths(roots, np.empty((len(roots), 0), dtype=int), no_fails)]
    while pending:
        inner = pending.pop()
        if len(chunks := list(row_chunks(len(inner.nodes), 2 * len(x)))) != 1:
            pending += [inner.select(chunk) for chunk in chunks]
            continue
        goes_left = forest.goes_left(inner.nodes, features, has_gaps)
        children = _children(forest, inner, owner[forest.column[inner.nodes]], goes_left)
        is_leaf, n_players = forest.is_leaf[children.nodes], (children.players >= 0).sum(axis=1)
        for size in np.unique(n_players[is_leaf]).tolist():
            nodes, players, fails = children.select(is_leaf & (n_players == size))
            yield Paths(nodes, players[:, :size], fails)
        pending.append(children.select(~is_leaf))


def _children(forest: Forest, inner: Paths, splitter: Ints, goes_left: np.ndarray) -> Paths:
    players = np.column_stack([inner.players, np.full(len(splitter), -1)])
    slot = ((players == splitter[:, None]) | (players < 0)).argmax(axis=1)
    players[np.arange(len(slot)), slot] = splitter
    players = players[:, : max(inner.players.shape[1], slot.max() + 1)]
    if players.shape[1] > _MOST_PLAYERS_ON_PATH:
        raise PathTooLongError
    word = np.min_scalar_type(2 ** players.shape[1] - 1)
    bit = (word.type(1) << slot.astype(word))[:, None]
    fails_right = goes_left * bit
    return Paths(
        np.concatenate([forest.left[inner.nodes], forest.right[inner.nodes]]),
        np.vstack([players, players]),
        np.vstack([inner.fails | (fails_right ^ bit), inner.fails | fails_right]),
    )
