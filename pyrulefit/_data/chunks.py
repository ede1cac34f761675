"""Cutting work on many rows into pieces of bounded memory."""

from collections.abc import Iterator

import numpy as np

from pyrulefit._data.arrays import Floats

_CELLS_PER_CHUNK = 4_000_000


def row_chunks(n_rows: int, cells_per_row: int) -> Iterator[slice]:
    step = max(1, _CELLS_PER_CHUNK // max(1, cells_per_row))
    return (slice(start, min(start + step, n_rows)) for start in range(0, n_rows, step))


def sampled_rows(x: Floats, most: int) -> Floats:
    """At most so many rows, evenly spaced, for work that only needs a sample of them."""
    if len(x) <= most:
        return x
    return np.asfortranarray(x[np.linspace(0, len(x) - 1, most).astype(int)])
