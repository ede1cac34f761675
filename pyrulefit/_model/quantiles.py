"""Exact quantiles of many rows of draws, which take most of an interval's time."""

from collections.abc import Sequence

import numpy as np

from pyrulefit._data.arrays import Floats, Mask

_THINNING = 16
_LEAST_DRAWS_TO_SIFT = 1000
_WIDEST_TAIL_TO_SIFT = 0.06


def row_quantiles(draws: Floats, probabilities: Sequence[float]) -> Floats:
    """Each row's type 7 quantiles, of shape (probabilities, rows). The rows may be reordered."""
    n_draws = draws.shape[1]
    position = np.array(probabilities) * (n_draws - 1)
    below = np.minimum(position.astype(int), n_draws - 2)
    neighbours = np.empty((2, len(draws), len(below)))
    is_found = np.zeros(len(draws), dtype=bool)
    in_tails = np.minimum(below, n_draws - below).max() < _WIDEST_TAIL_TO_SIFT * n_draws
    if n_draws >= _LEAST_DRAWS_TO_SIFT and in_tails and len(draws):
        thinned, is_found = np.sort(draws[:, ::_THINNING], axis=1), ~is_found
        for k, rank in enumerate(below.tolist()):
            if 2 * rank < n_draws:
                neighbours[..., k], has_enough = _smallest(draws, thinned, rank)
            else:
                largest, has_enough = _smallest(-draws, -thinned[:, ::-1], n_draws - 2 - rank)
                neighbours[..., k] = -largest[::-1]
            is_found &= has_enough
    if not is_found.all():
        # A vectorised sort is several times quicker than np.quantile's search.
        rest = draws[~is_found] if is_found.any() else draws
        rest.sort(axis=1)
        neighbours[:, ~is_found] = rest[:, below], rest[:, below + 1]
    low, high = neighbours
    return (low + (high - low) * (position - below)).T


def _smallest(draws: Floats, thinned: Floats, rank: int) -> tuple[Floats, Mask]:
    """The order statistics ``rank`` and the next, and the rows for which they were found.

    Only the draws under a limit are sorted. That is read from the sorted, ``thinned`` draws, three
    standard errors further in than it need be.
    """
    expected = (rank + 2) / _THINNING
    limit = thinned[:, round(expected + 3 * np.sqrt(expected))]
    cells = np.flatnonzero(draws < limit[:, None])
    counts = np.diff(cells.searchsorted(np.arange(len(draws) + 1) * draws.shape[1]))
    tails = np.full((len(draws), max(rank + 2, counts.max())), limit[:, None])
    tails[np.arange(tails.shape[1]) < counts[:, None]] = draws.ravel()[cells]
    tails.sort(axis=1)
    return tails[:, rank : rank + 2].T, counts >= rank + 2
