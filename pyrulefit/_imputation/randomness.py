"""Random numbers that are spread evenly over the imputations."""

import numpy as np
from scipy.special import ndtri

from pyrulefit._data.arrays import Floats

_N_ORDERS = 1024


class Stratified:
    """One imputation's row of a Latin hypercube (McKay and others, 1979).

    Each imputation alone has independent uniform numbers, and so is proper. Together they hold each
    number once in every 1/m of its range. That takes most of the Monte Carlo error out of their
    mean, and so the mixture of m posteriors has about the variance of infinitely many. All
    imputations must ask for the same sizes in the same order.
    """

    def __init__(self, seed: int, number: int, n_imputations: int) -> None:
        self._shared = np.random.default_rng(seed)
        self._own = np.random.default_rng([seed, 1, number])
        orders = np.tile(np.arange(n_imputations), (_N_ORDERS, 1))
        self._strata = self._shared.permuted(orders, axis=1)[:, number]
        self._n_strata = n_imputations

    def uniforms(self, size: int) -> Floats:
        strata = self._strata[self._shared.integers(_N_ORDERS, size=size)]
        return (strata + self._own.random(size)) / self._n_strata

    def normals(self, size: int) -> Floats:
        return ndtri(self.uniforms(size).clip(1e-15, 1 - 1e-15))
