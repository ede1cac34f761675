"""Efficient score tests of columns that are added to a fit."""

import numpy as np
from scipy.linalg import inv

from pyrulefit._data.arrays import Floats, Ints

_RIDGE = 1e-9
# A column of which the others explain all but this share cannot be told from them.
_LEAST_OWN_INFORMATION = 1e-6


class EfficientScores:
    """Scores that are adjusted for the ``nuisance`` coefficients, other than those being tested."""

    def __init__(self, information: Floats, nuisance: Ints) -> None:
        self.information, self.nuisance = information, nuisance
        self._rows = information[nuisance]
        block = self._rows[:, nuisance]
        ridge = _RIDGE * np.maximum(block.diagonal(), 1e-3 * block.diagonal().max(initial=1e-100))
        self.inverse = inv(block + np.diag(ridge)) if len(block) else block

    def directions(self, tested: Ints, also_null: Ints) -> Floats:
        """Shape (coefficients, tested): each column's efficient score, given those before it.

        Each has unit information, or is 0 if the others explain it. ``also_null`` are nuisance
        columns that vanish under the null hypothesis, and so are not adjusted for.
        """
        information = self.information
        is_outside = ~np.isin(tested, self.nuisance)
        inside = self.nuisance.searchsorted(np.concatenate([also_null, tested[~is_outside]]))
        outside = tested[is_outside]
        # Each tested column less its regression on the others, as weights on the columns.
        of_inside = self.inverse[:, inside] @ np.linalg.inv(self.inverse[np.ix_(inside, inside)])
        slopes = self.inverse @ self._rows[:, outside]
        residuals = np.zeros((len(self.nuisance) + len(outside), len(inside) + len(outside)))
        residuals[: len(self.nuisance)] = np.hstack(
            [of_inside, of_inside @ slopes[inside] - slopes]
        )
        residuals[len(self.nuisance) :, len(inside) :] = np.eye(len(outside))
        residuals, used = residuals[:, len(also_null) :], np.r_[self.nuisance, outside]
        gram = residuals.T @ information.take(used, axis=0).take(used, axis=1) @ residuals
        least = _LEAST_OWN_INFORMATION * information.diagonal()[tested]
        directions = np.zeros((len(information), len(tested)))
        directions[used] = residuals @ _orthonormalising(gram, least)
        return directions


def _orthonormalising(gram: Floats, least: Floats) -> Floats:
    """Gram-Schmidt's weights, with a column of zeros where nothing is left of a vector."""
    weights = np.eye(len(gram))
    for k in range(len(gram)):
        weights[:, k] -= weights[:, :k] @ (gram[k] @ weights[:, :k])
        size = weights[:, k] @ gram @ weights[:, k]
        weights[:, k] *= 1 / np.sqrt(size) if size > max(least[k], 0) else 0
    return weights
