"""Rewriting trees whose splits read several columns at once as trees that read one at a time.

A leaf is then a rule again: one condition for each column, all of which must hold.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from pyrulefit._data.arrays import Mask
from pyrulefit._shapley.trees.forest import Tree

_MOST_NODES = 10_000_000


class TooManyNodesError(ValueError):
    """The rewritten trees would not fit in memory."""


class Threshold(NamedTuple):
    """A row goes left if its value is at most ``border``."""

    column: int
    border: float


class _Question(NamedTuple):
    """A split on one column, and the part of that column's range on either side."""

    column: int
    border: float
    left: tuple[Any, ...]
    right: tuple[Any, ...]
    is_categorical: bool


Known = dict[int, tuple[Any, ...]]
"""What the path to a node says of a column: a category's codes, or a number's two bounds."""

_ANY_NUMBER = (-np.inf, np.inf)


@dataclass(eq=False)
class Lookup:
    """A split as a table. An axis has a category's codes, or the intervals between borders."""

    axes: Sequence[tuple[int, tuple[float, ...] | None]]
    goes_right: Mask
    _answers: dict[tuple[Any, ...], "bool | _Question"] = field(default_factory=dict)

    def answer(self, known: Known) -> "bool | _Question":
        """Whether the rows go right, or else what to ask them next."""
        key = tuple([known.get(column) for column, _ in self.axes])
        if key not in self._answers:
            self._answers[key] = self._work_out(known)
        return self._answers[key]

    def _work_out(self, known: Known) -> "bool | _Question":
        cells = [
            known.get(column, tuple(range(size)))
            if borders is None
            else _intervals(borders, *known.get(column, _ANY_NUMBER))
            for (column, borders), size in zip(self.axes, self.goes_right.shape, strict=True)
        ]
        table = self.goes_right[np.ix_(*cells)]
        if table.all() or not table.any():
            return bool(table.any())
        # Levels with the same slice of the table need never be told apart.
        kinds = [_kinds(table, axis) for axis in range(table.ndim)]
        axis = min(
            (axis for axis in range(table.ndim) if max(kinds[axis])), key=lambda a: max(kinds[a])
        )
        (column, borders), kind = self.axes[axis], kinds[axis]
        if borders is not None:
            lower, upper = known.get(column, _ANY_NUMBER)
            border = borders[cells[axis][kind.index(1) - 1]]
            return _Question(column, border, (lower, border), (border, upper), False)
        left, right = (
            tuple(code for code, k in zip(cells[axis], kind, strict=True) if k % 2 == side)
            for side in (0, 1)
        )
        return _Question(column, 0.0, left, right, True)


Node = float | tuple[Threshold | Lookup, "Node", "Node"]
"""A leaf's value, or a test with its left and right side."""


def expand(roots: Sequence[Node]) -> list[Tree]:
    trees, n_nodes = [], 0
    for root in roots:
        trees.append(_Builder(root, _MOST_NODES - n_nodes).tree())
        n_nodes += len(trees[-1].value)
    return trees


class _Builder:
    def __init__(self, root: Node, most_nodes: int) -> None:
        self._nodes: list[Any] = []
        self._left_codes: dict[int, tuple[int, ...]] = {}
        self._most_nodes = most_nodes
        self._add(root, {})

    def tree(self) -> Tree:
        left, right, column, border, value = np.array(self._nodes).T
        left, right, column = (field.astype(np.int32) for field in (left, right, column))
        # The rows come without gaps, and a rewritten split has no training weight.
        unused = np.zeros(len(value), dtype=bool)
        border = border.astype(np.float32)
        return Tree(left, right, column, border, unused, value.copy(), unused, self._left_codes)

    def _add(self, node: Node, known: Known) -> int:
        """Append what is left of a subtree for the rows that are so known; return its root."""
        number = len(self._nodes)
        while isinstance(node, tuple):
            test, left, right = node
            answer = test.answer(known) if isinstance(test, Lookup) else _compared(test, known)
            if isinstance(answer, bool):
                node = right if answer else left
                continue
            if number > self._most_nodes:
                raise TooManyNodesError
            self._nodes.append(None)
            if answer.is_categorical:
                self._left_codes[number] = answer.left
            # A lookup may need further questions, so it is asked again on either side.
            sides = (node, node) if isinstance(test, Lookup) else (left, right)
            self._nodes[number] = (
                self._add(sides[0], known | {answer.column: answer.left}),
                self._add(sides[1], known | {answer.column: answer.right}),
                answer.column,
                answer.border,
                0.0,
            )
            return number
        self._nodes.append((-1, -1, 0, 0.0, node))
        return number


def _compared(test: Threshold, known: Known) -> bool | _Question:
    lower, upper = known.get(test.column, _ANY_NUMBER)
    if not lower < test.border < upper:
        return test.border <= lower
    return _Question(*test, (lower, test.border), (test.border, upper), False)


def _intervals(borders: tuple[float, ...], lower: float, upper: float) -> tuple[int, ...]:
    """Which intervals between the borders hold a number above ``lower`` and at most ``upper``."""
    first, last = np.searchsorted(borders, lower, "right"), np.searchsorted(borders, upper, "left")
    return tuple(range(first, last + 1))


def _kinds(table: Mask, axis: int) -> list[int]:
    """A number for each slice along an axis, equal for equal slices, in order of appearance."""
    numbers: dict[bytes, int] = {}
    return [numbers.setdefault(part.tobytes(), len(numbers)) for part in table.swapaxes(0, axis)]
