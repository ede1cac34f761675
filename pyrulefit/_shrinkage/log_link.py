"""Keeping rescaled draws within what a likelihood with a log link allows.

The log rate of a row without events has a posterior with a long lower tail and hardly any upper
one. A linear map of the draws can turn the first into the second, and the exponential of a single
such draw would then decide the row's predicted rate.
"""

import numpy as np

from pyrulefit._data.arrays import Floats, Ints
from pyrulefit._shrinkage.problem import Problem
from pyrulefit._study.units import Matrix

_MOST_ROWS = 200
_MOST_PROJECTIONS = 30
# A row's log rate may always rise by so much above its mean.
_FREE_RISE = 1.5
_REACH_IN_SDS = 4


def within_reach(
    problem: Problem, before: Floats, after: Floats, used: Ints, design: Matrix, basis: Floats
) -> Floats:
    """The draws ``after``, each moved the least that keeps every row's log rate under its limit.

    The coefficients ``used`` have the columns ``design``, and the posterior covariance B Bᵀ for
    the ``basis`` B. The limit is the rise whose deviance is that of four SDs under a normal
    likelihood, or the row's highest draw ``before`` the rescaling.
    """
    of_columns = basis[: design.width]
    variances = np.concatenate([np.sum((x @ of_columns) ** 2, axis=1) for _, x in design.chunks()])
    rows = np.argsort(-variances)[:_MOST_ROWS]
    old, new = (problem.linear_predictors(draws, rows)[0] for draws in (before, after))
    centre = old.mean(axis=1)
    rise = _same_deviance(_REACH_IN_SDS * new.std(axis=1)).clip(_FREE_RISE)
    excess = new - np.maximum(old.max(axis=1), centre + rise)[:, None]
    loadings, moves = design.take(rows) @ of_columns, np.zeros((len(after), basis.shape[1]))
    sizes = variances[rows] + 1e-300
    for _ in range(_MOST_PROJECTIONS):
        worst, largest = excess.argmax(axis=0), excess.max(axis=0).clip(0)
        if largest.max() < 0.01:
            break
        moves += (step := -(largest / sizes[worst])[:, None] * loadings[worst])
        excess += loadings @ step.T
    limited = after.copy()
    limited[:, used] += moves @ basis.T
    return limited


def _same_deviance(distance: Floats) -> Floats:
    """The rise r at which exp(r) - 1 - r is half the squared distance."""
    rise = distance
    for _ in range(20):
        rise = np.log1p(rise + distance**2 / 2)
    return rise
