"""Cutting work on many rows into pieces of bounded memory."""

from collections.abc import Iterator

import numpy as np

from pyrulefit._data.arrays import Floats, Ints

_CELLS_PER_CHUNK = 4_000_000


def row_chunks(n_rows: int, cells_per_row: int) -> Iterator[slice]:
    step = max(1, _CELLS_PER_CHUNK // max(1, cells_per_row))
    return (slice(start, min(start + step, n_rows)) for start in range(0, n_rows, step))


def sampled_positions(n_rows: int, most: int) -> Ints:
    """A fixed random choice of at most so many rows, in order.

    Evenly spaced rows would not do: of alternating cases and controls they can take only one arm.
    """
    if n_rows <= most:
        return np.arange(n_rows)
    return np.sort(np.random.default_rng(0).choice(n_rows, most, replace=False))


def sampled_rows(x: Floats, most: int) -> Floats:
    """At most so many rows, for work that only needs a sample of them."""
    return x if len(x) <= most else np.asfortranarray(x[sampled_positions(len(x), most)])
