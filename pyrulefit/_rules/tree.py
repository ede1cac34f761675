"""Growing a binary tree with any way of choosing splits, and reading it as rules."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from pyrulefit._data.arrays import Floats, Ints
from pyrulefit._data.schema import Column
from pyrulefit._rules.rule import Condition, Interval, Levels, Rule, narrowed


class Split(NamedTuple):
    left: Condition
    right: Condition


class Node(NamedTuple):
    """A node of a tree: the training rows that reach it, and the rule that leads to it."""

    rows: Ints
    rule: Rule
    depth: int
    is_leaf: bool
    is_left: bool


def cut_at(position: int, column: Column, value: float) -> Split:
    """``x <= value`` against ``x > value``, for a numeric or an ordered predictor."""
    if column.is_numeric:
        return Split(Interval(position, upper=value), Interval(position, lower=value))
    return part_levels(position, np.arange(int(value) + 1), np.arange(len(column.levels)))


def spread_cuts(values: Floats, n_cuts: int, offset: float) -> Floats:
    """Observed values at evenly spaced quantiles, moved along by ``offset`` (0 to 1) of a step."""
    return np.unique(np.sort(values)[_spread_positions(len(values), n_cuts, offset)])


def spread_steps(values: Floats, n_cuts: int, offset: float) -> Floats:
    """The same for ``x <= cut``. A quantile among tied values goes to the nearer end of the tie.

    The steps are then the same if the predictor's direction is reversed.
    """
    distinct, counts = np.unique(values, return_counts=True)
    ends, wanted = counts.cumsum()[:-1], 1 + _spread_positions(len(values), n_cuts, offset)
    return np.unique(distinct[np.searchsorted((ends[:-1] + ends[1:]) / 2, wanted)])


def _spread_positions(n_rows: int, n_cuts: int, offset: float) -> Ints:
    shares = 0.02 + 0.96 * (np.arange(n_cuts) + offset) / max(1, n_cuts)
    return np.round(shares * (n_rows - 1)).astype(int)


def part_levels(column: int, left: Ints, among: Ints) -> Split:
    right = set(among.tolist()).difference(left.tolist())
    return Split(Levels(column, tuple(sorted(left.tolist()))), Levels(column, tuple(sorted(right))))


def grow_tree(
    x: Floats, rows: Ints, find_split: Callable[[Ints], Split | None], max_depth: float
) -> Iterator[Node]:
    """Every node, depth first and left first, starting with the root."""
    nodes = grow_trees(
        x, [rows], lambda asked: [find_split(node_rows) for _, node_rows in asked], max_depth
    )
    return (node for _, node in nodes)


def grow_trees(
    x: Floats,
    roots: Sequence[Ints],
    find_splits: Callable[[list[tuple[int, Ints]]], list[Split | None]],
    max_depth: float,
) -> Iterator[tuple[int, Node]]:
    """Several trees in step, each depth first, so that one call can split a node of each.

    ``find_splits`` gets the trees' numbers with their nodes' rows.
    """
    stacks: dict[int, list[tuple[Ints, Rule, int, bool]]] = {
        tree: [(rows, (), 0, True)] for tree, rows in enumerate(roots)
    }
    while stacks:
        tops = {tree: pending.pop() for tree, pending in stacks.items()}
        asked = [(tree, top[0]) for tree, top in tops.items() if top[2] < max_depth]
        splits = iter(find_splits(asked))
        for tree, (rows, rule, depth, is_left) in tops.items():
            split, pending = next(splits) if depth < max_depth else None, stacks[tree]
            yield tree, Node(rows, rule, depth, split is None, is_left)
            if split is not None:
                goes_left = split.left.holds(x[:, split.left.column][rows])
                # compress is several times quicker than indexing by an irregular mask.
                left, right = rows.compress(goes_left), rows.compress(~goes_left)
                pending.append((right, narrowed(rule, split.right), depth + 1, False))
                pending.append((left, narrowed(rule, split.left), depth + 1, True))
            elif not pending:
                del stacks[tree]
