"""Evenly spread random numbers, in independent batches."""

from functools import lru_cache

import numpy as np

from pyrulefit._data.arrays import Floats, Ints
from pyrulefit._shapley.approaches.completions import N_BATCHES

_BITS = 30


def uniforms(n_dimensions: int, size: int, generator: np.random.Generator) -> Floats:
    """Shape (dimensions, batches, size): Sobol' points with a random digital shift per batch."""
    shifts = generator.integers(2**_BITS, size=(n_dimensions, N_BATCHES, 1))
    return ((_points(n_dimensions, size)[:, None] ^ shifts) + 0.5) / 2**_BITS


@lru_cache(maxsize=32)
def _points(n_dimensions: int, size: int) -> Ints:
    # Scrambling anew for each coalition would cost more than using the points.
    from scipy.stats import qmc

    engine = qmc.Sobol(n_dimensions, bits=_BITS, seed=np.random.default_rng(0))
    return (engine.random(size).T * 2**_BITS).astype(np.int64)
