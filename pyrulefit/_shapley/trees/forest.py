"""Any library's trees as flat arrays, with one rule for which way a row goes."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from pyrulefit._data.arrays import Floats, Ints, Mask

Rows = Callable[[Floats], Any]


class Request(NamedTuple):
    """The trees of one ``output`` of a model, counted from 0, for mixtures of the ``seen`` rows.

    ``rows`` turns coded rows into a DataFrame, an array or a sparse matrix that the model takes.
    """

    model: Any
    output: int
    rows: Rows
    seen: Sequence[Floats]


class Tree(NamedTuple):
    """One tree, or several with their ``roots``. A leaf's ``left`` is negative.

    A row goes left if its value is at most ``threshold``, or, at a node in ``left_codes``, is one
    of those codes. ``value`` is what a leaf adds to the output, and ``cover`` the training weight
    that reached a node.
    """

    left: ArrayLike
    right: ArrayLike
    feature: ArrayLike
    threshold: ArrayLike
    missing_left: ArrayLike
    value: Floats
    cover: ArrayLike
    left_codes: Mapping[int, tuple[int, ...]]
    roots: Sequence[int] = (0,)


def codes_in(words: Ints) -> tuple[int, ...]:
    """The members of a bit set that is stored in words of 32 bits."""
    return tuple(np.flatnonzero(words[:, None] >> np.arange(32) & 1).tolist())


class Forest:
    """``encode`` turns coded rows into the numbers that the library itself compares.

    ``columns`` is the predictor behind each of their features, and ``precision`` the type in
    which the library adds up its leaves.
    """

    def __init__(
        self,
        trees: Sequence[Tree],
        encode: Callable[[Floats], np.ndarray],
        columns: Ints | None = None,
        precision: type = np.float64,
    ) -> None:
        sizes = np.array([len(tree.value) for tree in trees])
        self.encode, self._precision, starts = encode, precision, sizes.cumsum() - sizes
        placed = list(zip(starts.tolist(), trees, strict=True))
        self.roots = np.array([start + root for start, tree in placed for root in tree.roots])
        left, right, feature, self._threshold, missing_left, self.value, self.cover = (
            np.concatenate(field) for field in list(zip(*trees, strict=True))[:7]
        )
        self.is_leaf, shift = left < 0, starts.repeat(sizes)
        self.left, self.right = left + shift, right + shift
        self._feature = np.where(self.is_leaf, 0, feature)
        self.column = self._feature if columns is None else columns[self._feature]
        self._missing_left = missing_left.astype(bool)
        self._set_of = np.full(len(left), -1)
        sets: dict[tuple[int, ...], int] = {}
        for start, tree in placed:
            for node, codes in tree.left_codes.items():
                self._set_of[start + node] = sets.setdefault(codes, len(sets))
        # The last column stands for any code that no set holds.
        self._codes = np.array([*sorted({code for codes in sets for code in codes}), np.inf])
        self._members = np.zeros((len(sets), len(self._codes)), dtype=bool)
        for members, codes in zip(self._members, sets, strict=True):
            members[self._codes.searchsorted(codes)] = True

    def goes_left(self, nodes: Ints, features: np.ndarray, has_gaps: bool) -> Mask:
        """``features`` is (features, rows), and the result (nodes, rows)."""
        used = self._feature[nodes]
        left = features[used] <= self._threshold[nodes, None]
        sets = self._set_of[nodes]
        for feature in np.unique(used[sets >= 0]).tolist():
            codes = np.floor(features[feature])
            found = self._codes[:-1].searchsorted(codes)
            found[self._codes[found] != codes] = -1
            splits = np.flatnonzero((sets >= 0) & (used == feature))
            distinct, set_of_split = np.unique(sets[splits], return_inverse=True)
            left[splits] = self._members[np.ix_(distinct, found)][set_of_split]
        if has_gaps:
            left |= np.isnan(features)[used] & self._missing_left[nodes, None]
        return left

    def rounding(self, size: float) -> float:
        """How far the library's own sum of leaves may be off, for outputs up to ``size``."""
        size = max(size, np.abs(self.value[self.is_leaf]).max())
        return float(
            size * (1e-10 + 4 * np.finfo(self._precision).eps * (len(self.roots) + 1) ** 0.5)
        )
