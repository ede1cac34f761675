"""The columns on which effects are tested. Their form does not depend on the outcome."""

import numpy as np
from numpy.polynomial.legendre import legvander

from pyrulefit._data.arrays import Floats
from pyrulefit._data.ranks import rank_scores
from pyrulefit._data.schema import Column

_MOST_LEVELS = 30
_MOST_LEVELS_IN_PAIRS = 4
_CLIPPED_SHARE = 0.01


def is_smooth(column: Column) -> bool:
    """Whether its basis runs from the trend to ever finer detail. A factor's has no order."""
    return column.kind != "factor" or len(column.levels) == 2


def predictor_basis(column: Column, values: Floats, size: int) -> Floats:
    """Shape (vectors, rows): a line and then polynomials in the ranks, or a factor's dummies."""
    ordered = np.sort(values)
    n_distinct = 1 + np.count_nonzero(np.diff(ordered))
    if not is_smooth(column):
        commonest = np.argsort(-np.bincount(values.astype(int)), kind="stable")[:n_distinct]
        basis = (values == commonest[1:_MOST_LEVELS, None]).astype(float)
    else:
        # A few extreme values would otherwise decide the trend, whose score is then not normal.
        n_clipped = int(_CLIPPED_SHARE * len(values))
        low, high = ordered[n_clipped], ordered[-1 - n_clipped]
        basis = legvander(rank_scores(values[:, None])[:, 0], min(size, int(n_distinct) - 1)).T[1:]
        basis[:1] = values.clip(low, high) if low < high else basis[:1]
    basis = basis - basis.mean(axis=1, keepdims=True)
    return basis / basis.std(axis=1, keepdims=True)


def pair_basis(first: Floats, second: Floats, are_smooth: tuple[bool, bool]) -> Floats:
    """Products of two bases, from that of the trends on."""
    sizes = (2 if all(are_smooth) else 1 if flag else _MOST_LEVELS_IN_PAIRS for flag in are_smooth)
    first, second = (basis[:size] for basis, size in zip((first, second), sizes, strict=True))
    return (first[:, None] * second).reshape(-1, first.shape[1])
