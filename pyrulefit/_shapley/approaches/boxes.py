"""The chance that normal variables fall in a box: exact in up to two dimensions, else sampled."""

from collections.abc import Callable
from functools import cache

import numpy as np
from scipy.special import ndtr

from pyrulefit._data.arrays import Floats, Ints
from pyrulefit._data.chunks import row_chunks
from pyrulefit._shapley.approaches.catalogue import all_of, count_bits, packed
from pyrulefit._shapley.approaches.completions import Blocks

_FAR = 9.0
# Quadrature nodes that give seven decimals, up to each size of correlation.
_NODES = {0.3: 3, 0.7: 6, 0.95: 12}

_legendre = cache(np.polynomial.legendre.leggauss)


class Boxes:
    """Conditions on standard normal variables, for several rows.

    ``bounds`` is (conditions, 2, rows), and ``variable`` says which variable each condition is
    on. Condition 0 always holds. ``noise`` gives draws of shape (variables, batches, draws).
    """

    def __init__(
        self, bounds: Floats, variable: Ints, correlation: Floats, noise: Callable[[], Floats]
    ) -> None:
        self._variable, self._correlation, self._noise = variable, correlation, noise
        # Mirroring a condition that has no upper bound leaves few with a lower one.
        mirrored = np.isposinf(bounds[:, 1, 0])
        self._sign = np.where(mirrored, -1.0, 1.0)
        self._two_sided = ~mirrored & ~np.isneginf(bounds[:, 0, 0])
        self._upper = np.where(mirrored[:, None], -bounds[:, 0], bounds[:, 1]).clip(-_FAR, _FAR)
        self._lower = np.minimum(bounds[:, 0].clip(-_FAR), self._upper)
        self._single = ndtr(self._upper)
        self._single[self._two_sided] -= ndtr(self._lower[self._two_sided])

    def chances(self, parts: Ints) -> Blocks:
        """The chance that each part holds. A part is condition numbers, left-padded with 0."""
        depth = np.count_nonzero(parts, axis=1)
        is_left = depth > 1
        yield np.flatnonzero(~is_left), self._single[parts[~is_left, -1]][:, :, None]
        if not is_left.any():
            return
        size = np.abs(self._between(parts[:, -2], parts[:, -1]))
        for most, n_nodes in _NODES.items():
            if (pairs := np.flatnonzero(is_left & (depth == 2) & (size <= most))).size:
                yield pairs, self._pairs(parts[pairs, -2], parts[pairs, -1], n_nodes)[:, :, None]
                is_left[pairs] = False
        if is_left.any():
            yield np.flatnonzero(is_left), self._sampled(parts[is_left])

    def _between(self, first: Ints, second: Ints) -> Floats:
        correlation = self._correlation[self._variable[first], self._variable[second]]
        return correlation * self._sign[first] * self._sign[second]

    def _pairs(self, first: Ints, second: Ints, n_nodes: int) -> Floats:
        chances = self._single[first] * self._single[second]
        correlation = self._between(first, second)
        corners = [
            (1, self._upper, self._upper, np.ones(len(first), dtype=bool)),
            (-1, self._lower, self._upper, self._two_sided[first]),
            (-1, self._upper, self._lower, self._two_sided[second]),
            (1, self._lower, self._lower, self._two_sided[first] & self._two_sided[second]),
        ]
        for sign, h, k, has_corner in corners:
            cornered = np.flatnonzero(has_corner)
            for part in row_chunks(len(cornered), 200 * chances.shape[1]):
                pairs = cornered[part]
                chances[pairs] += sign * _excess(
                    h[first[pairs]], k[second[pairs]], correlation[pairs], n_nodes
                )
        return chances

    def _sampled(self, parts: Ints) -> Floats:
        noise = self._noise().astype(np.float32)
        numbers, renumbered = np.unique(parts, return_inverse=True)
        bits = np.array([self._holds(number, noise) for number in numbers])
        return count_bits(all_of(bits, renumbered.reshape(parts.shape))) / noise.shape[2]

    def _holds(self, number: int, noise: np.ndarray) -> Ints:
        draws = noise[self._variable[number]].ravel() * np.float32(self._sign[number])
        holds = draws < self._upper[number, :, None].astype(np.float32)
        if self._two_sided[number]:
            holds &= draws > self._lower[number, :, None].astype(np.float32)
        return packed(holds.reshape(-1, *noise.shape[1:]))


def _excess(h: Floats, k: Floats, correlation: Floats, n_nodes: int) -> Floats:
    """P(X < h, Y < k) less its value under independence, by Sheppard's integral over an angle."""
    nodes, weights = _legendre(n_nodes)
    angle = np.arcsin(correlation)[:, None]
    product, squares, total = h * k, (h * h + k * k) / 2, np.zeros(h.shape)
    for node, weight in zip(nodes, weights, strict=True):
        sine = np.sin(angle * (node + 1) / 2)
        total += weight * np.exp((sine * product - squares) / (1 - sine * sine))
    return total * (angle / (4 * np.pi))
