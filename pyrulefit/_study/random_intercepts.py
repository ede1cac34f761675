"""A likelihood with each cluster's normal random intercept integrated out."""

import numpy as np

from pyrulefit._data.arrays import Floats
from pyrulefit._families.expansion import Expansion
from pyrulefit._families.family import Point
from pyrulefit._study.sample import Sample

# In posterior SDs from the mode. The trapezoid rule on this grid is exact for a normal posterior
# to about 1e-6.
_NODES = np.linspace(-5.25, 5.25, 15)
_MOST_NEWTON_STEPS = 50
_LEAST_RETAINED = 1e-9


def marginal_expansion(
    sample: Sample, weights: Floats, at: Point, variance: float
) -> tuple[Expansion, Floats]:
    """The rows' marginal scores and information, and the share of information left for a mean.

    The first two are expectations under the intercept's posterior. The share is each cluster's
    information on a shift of all its rows, as a fraction of the sum of its rows' (Louis, 1982).
    """
    clusters = np.asarray(sample.clusters)

    def shifted(intercepts: Floats) -> tuple[np.ndarray, ...]:
        rows = sample.family.expand(sample.y, weights, Point(at.eta + intercepts[clusters], at.own))
        score, information = rows.score[0], rows.information[0]
        return score, information, np.bincount(clusters, score), np.bincount(clusters, information)

    mode = np.zeros(sample.n_clusters)
    for _ in range(_MOST_NEWTON_STEPS):
        *_, slope, curvature = shifted(mode)
        precision = curvature + 1 / variance
        step = (slope - mode / variance) / precision
        if np.max(step**2 * precision) < 1e-4:
            break
        # A logistic likelihood is flat far from its mode, where a whole step would overshoot.
        mode += step.clip(-np.sqrt(variance), np.sqrt(variance))
    grid = mode + _NODES[:, None] / np.sqrt(precision)
    scores, informations, slopes, curvatures = map(np.array, zip(*map(shifted, grid), strict=True))
    shares = _posterior_shares(grid, slopes, curvatures, variance)
    score, information = (np.sum(shares[:, clusters] * v, axis=0) for v in (scores, informations))
    missing = np.sum(shares * (slopes - np.sum(shares * slopes, axis=0)) ** 2, axis=0)
    retained = 1 - missing / np.maximum(np.bincount(clusters, information), 1e-300)
    return Expansion(np.nan, score[None], information[None]), retained.clip(_LEAST_RETAINED, 1)


def _posterior_shares(grid: Floats, slopes: Floats, curvatures: Floats, variance: float) -> Floats:
    """Each node's posterior probability. The log likelihood is the integral of its slope."""
    step = grid[1] - grid[0]
    rises = step * (slopes[1:] + slopes[:-1]) / 2 + step**2 * np.diff(curvatures, axis=0) / 12
    log_density = np.vstack([0 * step, rises.cumsum(axis=0)]) - grid**2 / (2 * variance)
    density = np.exp(log_density - log_density.max(axis=0))
    return density / density.sum(axis=0)
