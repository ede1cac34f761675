"""The distribution of the unknown predictors of some rows, and expectations under it.

Every result ends in an axis of batches: independent estimates, or just one if it is exact.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import reduce
from typing import Protocol

import numpy as np
from scipy import sparse

from pyrulefit._data.arrays import Floats, Ints, Mask
from pyrulefit._data.chunks import row_chunks
from pyrulefit._shapley.approaches.catalogue import (
    Catalogue,
    FactorTable,
    all_of,
    count_bits,
    packed,
    product_of,
    unpacked,
)
from pyrulefit._terms.factors import factor_values

N_BATCHES = 8

Predict = Callable[[Floats], Floats]
Blocks = Iterator[tuple[Ints | slice, Floats]]


class Completion(Protocol):
    def function_means(self, predict: Predict, x: Floats, known: Mask) -> Floats:
        """The mean prediction of the rows ``x``, of shape (rows, batches) and then its own."""

    def ramp_means(self, catalogue: Catalogue, ramps: Ints) -> Floats:
        """The means of some ramps on unknown predictors, of shape (ramps, rows, batches)."""

    def chances(self, catalogue: Catalogue, parts: Ints) -> Blocks:
        """Blocks of ``parts``, each with the chances that they hold: (parts, rows, batches)."""

    def product_means(self, catalogue: Catalogue, parts: Ints) -> Blocks:
        """The same for the means of parts of products."""


@dataclass(frozen=True)
class Neighbours:
    """Weighted background rows. ``weights`` is (sets, background), and each row has one set."""

    background: Floats
    weights: Floats
    set_of: Ints

    @staticmethod
    def everyone(background: Floats, weights: Floats | None, n_rows: int) -> "Neighbours":
        weights = np.ones(len(background)) if weights is None else weights
        return Neighbours(background, weights[None] / weights.sum(), np.zeros(n_rows, dtype=int))

    def function_means(self, predict: Predict, x: Floats, known: Mask) -> Floats:
        # Rows that agree on the known predictors have the same neighbours and the same mean.
        _, first, kind_of = np.unique(x[:, known], axis=0, return_index=True, return_inverse=True)
        weights, means = sparse.csr_array(self.weights), []
        for part in row_chunks(len(first), np.diff(weights.indptr).max() * len(known)):
            neighbours = weights[self.set_of[first[part]]]
            filled = np.empty((len(known), neighbours.nnz))
            filled[known] = x[first[part]].T[known].repeat(np.diff(neighbours.indptr), axis=1)
            filled[~known] = self.background.T[~known].take(neighbours.indices, axis=1)
            sums = sparse.csr_array((neighbours.data, np.arange(neighbours.nnz), neighbours.indptr))
            means.append(sums @ predict(filled.T))
        return np.concatenate(means)[kind_of.ravel(), None]

    def ramp_means(self, catalogue: Catalogue, ramps: Ints) -> Floats:
        return (catalogue.background.ramps[ramps] @ self.weights.T)[:, self.set_of, None]

    def chances(self, catalogue: Catalogue, parts: Ints) -> Blocks:
        for chunk in row_chunks(len(parts), len(self.background)):
            chances = self._set_chances(all_of(catalogue.background.bits, parts[chunk]))
            yield chunk, chances.take(self.set_of, axis=1)[:, :, None]

    def product_means(self, catalogue: Catalogue, parts: Ints) -> Blocks:
        for chunk in row_chunks(len(parts), len(self.background)):
            means = product_of(catalogue.background.factors, parts[chunk]) @ self.weights.T
            yield chunk, means.take(self.set_of, axis=1)[:, :, None]

    def _set_chances(self, bits: Ints) -> Floats:
        return unpacked(bits, len(self.background)).astype(float) @ self.weights.T


class Leaves(Neighbours):
    """Sets with equal weights inside, whose chances are counts of bits."""

    def _set_chances(self, bits: Ints) -> Floats:
        members = self.weights > 0
        counts = np.array([count_bits(bits & member_bits) for member_bits in packed(members)])
        return counts.T / members.sum(axis=1)


@dataclass(frozen=True)
class Draws:
    """``values`` is (unknown predictors, rows, batches, draws), in the predictors' order."""

    known: Mask
    values: Floats

    def _of(self, column: int) -> Floats:
        return self.values[np.count_nonzero(~self.known[:column])]

    def function_means(self, predict: Predict, x: Floats, known: Mask) -> Floats:
        filled = np.empty((len(known), *self.values.shape[1:]))
        filled[known], filled[~known] = x.T[known][:, :, None, None], self.values
        predictions = predict(filled.reshape(len(known), -1).T)
        return predictions.reshape(*filled.shape[1:], *predictions.shape[1:]).mean(axis=2)

    def ramp_means(self, catalogue: Catalogue, ramps: Ints) -> Floats:
        wanted = [catalogue.ramps[ramp] for ramp in ramps]
        return np.array([self._of(r.column).clip(r.lower, r.upper).mean(axis=2) for r in wanted])

    def chances(self, catalogue: Catalogue, parts: Ints) -> Blocks:
        numbers, renumbered = np.unique(parts, return_inverse=True)
        bits = np.array([packed(self._factor(catalogue.rules, number)) for number in numbers])
        for chunk in row_chunks(len(parts), 8 * bits[0].size):
            joint = all_of(bits, renumbered.reshape(parts.shape)[chunk])
            yield chunk, count_bits(joint) / self.values.shape[3]

    def product_means(self, catalogue: Catalogue, parts: Ints) -> Blocks:
        numbers, (n_rows, n_batches, n_draws) = np.union1d(parts, [0]), self.values.shape[1:]
        means = np.empty((len(parts), n_rows, n_batches))
        for rows in row_chunks(n_rows, len(numbers) * n_batches * n_draws // 2):
            own = Draws(self.known, self.values[:, rows])
            # Single precision is twice as fast, and errs far less than the draws do.
            values = {k: own._factor(catalogue.products, k).astype(np.float32) for k in numbers}
            for mean, (*others, last) in zip(means, parts.tolist(), strict=True):
                factors = [values[k] for k in others if k] or [values[0]]
                mean[rows] = np.vecdot(reduce(np.multiply, factors), values[last])
        yield slice(None), means / n_draws

    def _factor(self, table: FactorTable, number: int) -> np.ndarray:
        if not number:
            return np.ones(self.values.shape[1:], dtype=bool)
        return factor_values(table.factors[number], self._of(table.columns[number]))
