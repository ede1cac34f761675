"""The empirical approach (Aas, Jullum and Løland, 2021): background rows weighted by nearness."""

import numpy as np

from pyrulefit._data.arrays import Floats, Mask
from pyrulefit._data.messages import check_integer, check_number
from pyrulefit._shapley.approaches.approach import Conditional, Sampler, Setting
from pyrulefit._shapley.approaches.completions import Completion, Neighbours
from pyrulefit._shapley.approaches.margins import LinearMargins
from pyrulefit._shapley.approaches.normal import covariance_root, principal_axes


class Empirical(Conditional):
    """Conditional values for numeric predictors, from the background rows that are near each row.

    Nothing is sampled. Rows of equal weight are kept or left out together, so the order of the
    background does not matter.

    Parameters
    ----------
    sigma : float, default=0.1
        The bandwidth, for the Mahalanobis distance in the known predictors over their number.
    eta : float, default=0.95
        The heaviest rows are kept until they hold this share of the weight.
    max_neighbors : int, default=1000
        The most rows kept.

    Examples
    --------
    >>> approach = Empirical(sigma=0.2)
    """

    _name = "empirical"

    def __init__(self, *, sigma: float = 0.1, eta: float = 0.95, max_neighbors: int = 1000) -> None:
        self.sigma = sigma
        self.eta = eta
        self.max_neighbors = max_neighbors

    def _check(self) -> None:
        check_number("sigma", self.sigma, 0, ends="()")
        check_number("eta", self.eta, 0, 1, ends="(]")
        check_integer("max_neighbors", self.max_neighbors, 1)

    def _fit(self, setting: Setting) -> Sampler:
        return _EmpiricalSampler(setting, self.sigma, self.eta, self.max_neighbors)


class _EmpiricalSampler(Sampler):
    def __init__(self, setting: Setting, sigma: float, eta: float, most: int) -> None:
        margins = LinearMargins(setting.background)
        self._background, self._sigma, self._eta, self._most = setting.background, sigma, eta, most
        self._explained = margins.scores(setting.x)
        self._others = margins.scores(setting.background)
        self._root = covariance_root(self._others)
        self.cells_per_row = len(setting.background)

    def complete(self, known: Mask, rows: slice) -> Completion:
        weights = self._kernel(known, rows)
        ascending = np.sort(weights, axis=1)
        totals = ascending.cumsum(axis=1)
        n_light = np.count_nonzero(totals <= (1 - self._eta) * totals[:, -1:], axis=1)
        lightest = n_light.clip(weights.shape[1] - self._most, weights.shape[1] - 1)
        # The slack keeps tied rows together in spite of rounding.
        weights *= weights >= np.take_along_axis(ascending, lightest[:, None], axis=1) * (1 - 1e-9)
        weights /= weights.sum(axis=1, keepdims=True)
        return Neighbours(self._background, weights, np.arange(len(weights)))

    def _kernel(self, known: Mask, rows: slice) -> Floats:
        """The kernel weights, of shape (rows, background), with 1 for the nearest."""
        whiten = principal_axes(self._root[:, known])[1] / (self._sigma * known.sum())
        explained, others = self._explained[rows, known] @ whiten, self._others[:, known] @ whiten
        # A row's own square is the same for all its neighbours, and cancels.
        exponents = explained @ others.T
        exponents -= np.einsum("ij,ij->i", others, others) / 2
        exponents -= exponents.max(axis=1, keepdims=True)
        # Weights near underflow are slow to compute with, and add nothing.
        return np.exp(exponents.clip(-100, out=exponents), out=exponents)
