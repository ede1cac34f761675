"""The regression that chooses a gap's value among a column's observed ones.

Value g has the log odds a[g] + sum of statistic[g] * (features @ slopes). With a free ``a`` and the
value as the only statistic, that is Rathouz and Gao's (2009) semiparametric generalised linear
model. It holds the normal, logistic and Poisson regressions, and with dummies the multinomial.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_solve, cholesky, solve_triangular

from pyrulefit._data.arrays import Floats, Ints

# The tilts' own intercepts absorb the smooth part of ``a``. A wider prior on the rest would make
# the draws unstable for a value that only one row has.
_BASE_SD = 1.0
_MOST_STEPS, _MOST_HALVINGS = 40, 20
# A step that gains less log posterior than this leaves an error far below a standard error.
_SETTLED = 0.05


class Tilt(NamedTuple):
    """A ``statistic`` of shape (values,) or (rows, values), and the features of its slope."""

    statistic: Floats
    features: Floats
    prior_sd: float


@dataclass(frozen=True)
class Choice:
    """The normal approximation to the posterior. ``root`` is the precision's Cholesky factor."""

    counts: Floats
    mode: Floats
    root: Floats

    @classmethod
    def fit(
        cls, tilts: Sequence[Tilt], chosen: Ints, n_values: int, start: Floats | None = None
    ) -> "Choice":
        """Newton's method, for rows that have the values numbered ``chosen``."""
        counts = np.bincount(chosen, minlength=n_values).clip(0.5)
        sizes = [n_values, *(tilt.features.shape[1] for tilt in tilts)]
        prior = np.repeat([_BASE_SD, *(tilt.prior_sd for tilt in tilts)], sizes) ** -2.0
        coef = np.zeros(len(prior)) if start is None else start
        cells = (np.arange(len(chosen)), chosen)

        def evaluate(coef: Floats) -> tuple[Floats, float]:
            chances = _chances(tilts, counts, coef)
            return chances, np.log(chances[cells] + 1e-300).sum() - prior @ coef**2 / 2

        chances, best = evaluate(coef)
        for _ in range(_MOST_STEPS):
            gradient, information = _derivatives(tilts, chances, cells)
            gradient -= prior * coef
            diagonal = np.diag(prior + 1e-10 * information.diagonal())
            root = cholesky(information + diagonal, check_finite=False)
            step = cho_solve((root, False), gradient, check_finite=False)
            if step @ gradient < 2 * _SETTLED:
                return cls(counts, coef + step, root)
            for _ in range(_MOST_HALVINGS):
                chances, found = evaluate(coef + step)
                if found >= best:
                    break
                step /= 2
            coef, best = coef + step, found
        return cls(counts, coef, root)

    def coefficients(self, normals: Floats) -> Floats:
        """The posterior draw that these standard normal numbers stand for."""
        coef = self.mode + solve_triangular(self.root, normals, check_finite=False)
        # The log of a rare value's share is skewed, and its mean lies so far below its mode.
        coef[: len(self.counts)] -= 0.5 / (self.counts + _BASE_SD**-2)
        return coef

    def choose(self, tilts: Sequence[Tilt], coef: Floats, uniforms: Floats) -> Ints:
        """Each row's value, by inverting its distribution function."""
        below = _chances(tilts, self.counts, coef).cumsum(axis=1)[:, :-1]
        return np.sum(below < uniforms[:, None], axis=1)


def _chances(tilts: Sequence[Tilt], counts: Floats, coef: Floats) -> Floats:
    start = len(counts)
    odds = np.tile(np.log(counts) + coef[:start], (len(tilts[0].features), 1))
    for statistic, features, _ in tilts:
        odds += (features @ coef[start : start + features.shape[1]])[:, None] * statistic
        start += features.shape[1]
    odds -= odds.max(axis=1, keepdims=True)
    # Chances below this would be subnormal in products, which is slow.
    np.exp(odds.clip(-100, out=odds), out=odds)
    return odds / odds.sum(axis=1, keepdims=True)


def _derivatives(
    tilts: Sequence[Tilt], chances: Floats, cells: tuple[Ints, Ints]
) -> tuple[Floats, Floats]:
    """The gradient, and the upper triangle of the information."""
    n_values, totals = chances.shape[1], chances.sum(axis=0)
    ends = np.cumsum([n_values, *(tilt.features.shape[1] for tilt in tilts)])
    parts = list(map(slice, ends[:-1], ends[1:]))
    gradient, information = np.empty(ends[-1]), np.zeros((ends[-1], ends[-1]))
    gradient[:n_values] = np.bincount(cells[1], minlength=n_values) - totals
    information[:n_values, :n_values] = np.diag(totals) - chances.T @ chances
    for k, (statistic, features, _) in enumerate(tilts):
        centred = statistic - _row_sums(chances, statistic)[:, None]
        weighted = chances * centred
        gradient[parts[k]] = centred[cells] @ features
        information[:n_values, parts[k]] = weighted.T @ features
        for earlier, part in zip(tilts[: k + 1], parts, strict=False):
            covariance = _row_sums(weighted, earlier.statistic)
            information[part, parts[k]] = earlier.features.T @ (covariance[:, None] * features)
    return gradient, information


def _row_sums(weights: Floats, statistic: Floats) -> Floats:
    return weights @ statistic if statistic.ndim == 1 else np.einsum("ij,ij->i", weights, statistic)
