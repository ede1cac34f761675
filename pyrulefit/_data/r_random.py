"""The random numbers that R gives after ``set.seed``, so that an R script can be matched."""

from array import array
from collections.abc import Iterator

import numpy as np
from scipy.special import ndtri

from pyrulefit._data.arrays import Floats, Ints
from pyrulefit._data.chunks import row_chunks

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
        positions = np.ceil(self.uniform(size) * np.arange(n_rows, n_rows - size, -1)) - 1
        return np.fromiter(map(remaining.pop, positions.astype(int).tolist()), np.intp, size)

    def weighted_subsamples(self, weights: Floats, size: int, n_samples: int) -> Iterator[Ints]:
        """``sample(seq_along(weights), size, prob = weights) - 1``, so many times over.

        Each draw inverts the distribution of the rows that remain, from the heaviest down.
        """
        order = _heap_order(weights.tolist())
        for part in row_chunks(n_samples, len(weights)):
            shares = self.uniform(len(range(n_samples)[part]) * size).reshape(-1, size)
            yield from order[_draw_without_replacement(weights[order], shares)]


def _heap_order(values: list[float]) -> Ints:
    """From the largest to the smallest, with ties where heapsort (Williams, 1964) leaves them."""
    heap = list(range(len(values)))

    def sift_down(parent: int, end: int) -> None:
        while (child := 2 * parent + 1) < end:
            child += child + 1 < end and values[heap[child + 1]] < values[heap[child]]
            if values[heap[parent]] <= values[heap[child]]:
                return
            heap[parent], heap[child], parent = heap[child], heap[parent], child

    for parent in reversed(range(len(heap) // 2)):
        sift_down(parent, len(heap))
    for end in reversed(range(1, len(heap))):
        heap[0], heap[end] = heap[end], heap[0]
        sift_down(0, end)
    return np.array(heap)


def _draw_without_replacement(weights: Floats, shares: Floats) -> Ints:
    """A sample for each row of uniform ``shares``, by descending a binary tree of sums."""
    depth, samples = (len(weights) - 1).bit_length(), np.arange(len(shares))
    tree = np.zeros(2 << depth)
    tree[1 << depth :][: len(weights)] = weights
    for node in reversed(range(1, 1 << depth)):
        tree[node] = tree[2 * node] + tree[2 * node + 1]
    sums, drawn = np.repeat(tree[:, None], len(shares), axis=1), np.empty(shares.shape, dtype=int)
    for step, share in enumerate(shares.T):
        nodes, mass = np.ones(len(shares), dtype=int), share * sums[1]
        for _ in range(depth):
            left = sums[2 * nodes, samples]
            goes_right = mass > left
            nodes, mass = 2 * nodes + goes_right, mass - goes_right * left
        drawn[:, step] = nodes - (1 << depth)
        sums[nodes >> np.arange(depth + 1)[:, None], samples] -= sums[nodes, samples]
    return drawn
