"""Any library's trees as flat arrays, with one rule for which way a row goes."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from pyrulefit._data.arrays import Floats, Ints, Mask

Rows = Callable[[Floats], Any]


class Tree(NamedTuple):
    """Node 0 is the root, and a leaf's ``left`` is negative.

    A row goes left if its value is at most ``threshold``, or, at a node in ``left_codes``, is one
    of those codes. ``value`` is what a leaf adds to the output.
    """

    left: ArrayLike
    right: ArrayLike
    feature: ArrayLike
    threshold: ArrayLike
    missing_left: ArrayLike
    value: Floats
    left_codes: Mapping[int, ArrayLike]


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
        self.encode, self.roots, self._precision = encode, sizes.cumsum() - sizes, precision
        left, right, feature, self._threshold, missing_left, self.value = (
            np.concatenate(field) for field in list(zip(*trees, strict=True))[:6]
        )
        self.is_leaf, shift = left < 0, self.roots.repeat(sizes)
        self.left, self.right = left + shift, right + shift
        self._feature = np.where(self.is_leaf, 0, feature)
        self.column = self._feature if columns is None else columns[self._feature]
        self._missing_left = missing_left.astype(bool)
        self._left_codes = {
            root + node: codes
            for root, tree in zip(self.roots.tolist(), trees, strict=True)
            for node, codes in tree.left_codes.items()
        }

    def goes_left(self, nodes: Ints, features: np.ndarray, has_gaps: bool) -> Mask:
        """``features`` is (features, rows), and the result (nodes, rows)."""
        values = features[self._feature[nodes]]
        left = values <= self._threshold[nodes, None]
        for place, node in enumerate(nodes.tolist() if self._left_codes else []):
            if node in self._left_codes:
                left[place] = np.isin(np.floor(values[place]), self._left_codes[node])
        if has_gaps:
            left |= np.isnan(values) & self._missing_left[nodes, None]
        return left

    def rounding(self, size: float) -> float:
        """How far the library's own sum of leaves may be off, for outputs up to ``size``."""
        size = max(size, np.abs(self.value[self.is_leaf]).max())
        return float(
            size * (1e-10 + 4 * np.finfo(self._precision).eps * (len(self.roots) + 1) ** 0.5)
        )
