"""Growing a binary tree with any way of choosing splits, and reading it as rules."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from pyrulefit._data.arrays import Floats, Ints
from pyrulefit._data.schema import Column
from pyrulefit._rules.rule import Condition, Interval, Levels, Rule, narrowed


class Split(NamedTuple):
    left: Condition
    right: Condition


class Node(NamedTuple):
    """The training rows that reach a node, the rule that leads to it, and its place."""

    rows: Ints
    rule: Rule
    depth: int
    is_leaf: bool
    is_left: bool


def cut_at(place: int, column: Column, value: float) -> Split:
    """``x <= value`` against ``x > value``, for a numeric or an ordered predictor."""
    if column.is_numeric:
        return Split(Interval(place, upper=value), Interval(place, lower=value))
    return part_levels(place, np.arange(int(value) + 1), np.arange(len(column.levels)))


def spread_cuts(values: Floats, n_cuts: int, offset: float) -> Floats:
    """Observed values at evenly spaced quantiles, moved along by ``offset`` (0 to 1) of a step."""
    shares = 0.02 + 0.96 * (np.arange(n_cuts) + offset) / max(1, n_cuts)
    return np.unique(np.quantile(values, shares, method="nearest"))


def part_levels(place: int, left: Ints, among: Ints) -> Split:
    right = np.setdiff1d(among, left)
    return Split(Levels(place, tuple(sorted(left.tolist()))), Levels(place, tuple(right.tolist())))


def grow_tree(
    x: Floats, rows: Ints, find_split: Callable[[Ints], Split | None], max_depth: float
) -> Iterator[Node]:
    """Every node, depth first and left first, starting with the root."""
    pending: list[tuple[Ints, Rule, int, bool]] = [(rows, (), 0, True)]
    while pending:
        rows, rule, depth, is_left = pending.pop()
        split = find_split(rows) if depth < max_depth else None
        yield Node(rows, rule, depth, split is None, is_left)
        if split is not None:
            goes_left = split.left.holds(x[:, split.left.column][rows])
            pending.append((rows[~goes_left], narrowed(rule, split.right), depth + 1, False))
            pending.append((rows[goes_left], narrowed(rule, split.left), depth + 1, True))
