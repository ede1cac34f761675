"""The random numbers that R gives after ``set.seed``, so that an R script can be matched."""

from array import array

import numpy as np
from scipy.special import ndtri

from pyrulefit._data.arrays import Floats, Ints

_STATE_WORDS = 624
_DISCARDED_WORDS = 51


class RRandom:
    """R's default generators: the Mersenne Twister, with normal draws by inversion."""

    def __init__(self, seed: int) -> None:
        words = []
        for _ in range(_DISCARDED_WORDS + _STATE_WORDS):
            seed = (69069 * seed + 1) % 2**32
            words.append(seed)
        key = np.array(words[_DISCARDED_WORDS:], dtype=np.uint32)
        self._bits = np.random.MT19937()
        self._bits.state = {"bit_generator": "MT19937", "state": {"key": key, "pos": _STATE_WORDS}}

    def uniform(self, size: int) -> Floats:
        """``runif(size)``."""
        return np.maximum(self._bits.random_raw(size), 0.5) / 2.0**32

    def normal(self, size: int) -> Floats:
        """``rnorm(size)``."""
        coarse, fine = self.uniform(2 * size).reshape(size, 2).T
        return ndtri((np.floor(2**27 * coarse) + fine) / 2**27)

    def subsample(self, n_rows: int, size: int) -> Ints:
        """``sample(1:n_rows, size, prob = rep(1, n_rows)) - 1``, which takes quadratic time."""
        # R sorts the weights first, and its sort leaves equal weights rotated by one place.
        remaining = array("i", np.roll(np.arange(n_rows, dtype=np.int32), -1).tobytes())
        places = np.ceil(self.uniform(size) * np.arange(n_rows, n_rows - size, -1)) - 1
        return np.fromiter(map(remaining.pop, places.astype(int).tolist()), np.intp, size)
