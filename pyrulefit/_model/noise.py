"""How the size of the noise changes with the predictors, and what shape it has."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pyrulefit._data.arrays import Floats
from pyrulefit._terms.term import Term, weighted_sum


@dataclass(frozen=True)
class Noise:
    """A new outcome is its mean, plus sigma times ``scale`` times one of the ``errors``.

    The log of the scale is a sum of ``terms``, on the predictors and then the linear predictor as
    a last column. It is flat beyond the data. ``errors`` are evenly spaced quantiles.
    """

    terms: Sequence[Term]
    coef: Floats
    intercept: float
    errors: Floats

    def uses_fit(self, n_predictors: int) -> bool:
        return any(term.columns == [n_predictors] for term in self.terms)

    def scale(self, x: Floats, eta: Floats) -> Floats:
        if not self.terms:
            return np.full(len(x), np.exp(self.intercept))
        return np.exp(self.intercept + weighted_sum(self.terms, self.coef, np.c_[x, eta]))
