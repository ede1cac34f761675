"""The smooth additive regression whose residuals the default's trees are grown on.

Trees that were grown on smooth curves, or on the bend of a link function, would go on for the sake
of those, and bring many rules that fit only the noise.
"""

from dataclasses import replace

import numpy as np

from pyrulefit._data.arrays import Floats
from pyrulefit._data.ranks import rank_scores
from pyrulefit._families.family import Feature, Point
from pyrulefit._study.least_squares import LeastSquares
from pyrulefit._study.sample import Sample

_SCORING_STEPS = 4


def additive_residuals(sample: Sample, output: int, predictors: list[int], degree: int) -> Floats:
    """Each row's score at the ``additive_fit``, over its working weight at the sample's centre."""
    rows = LeastSquares.of(sample, output)
    if sample.family.supports(Feature.GAUSSIAN_NOISE):
        residual, y = _residuals(rows, _basis(sample, predictors, degree)), rows.y - rows.y.mean()
        return residual if residual @ residual > 1e-20 * (y @ y) else np.zeros(len(rows))
    at = additive_fit(sample, output, predictors, degree)
    return sample.expand(at).score[output] / rows.weights


def additive_fit(sample: Sample, output: int, predictors: list[int], degree: int) -> Point:
    """A few steps of Fisher scoring, on dummies or a line and a polynomial in ranks."""
    at, basis = sample.centre, _basis(sample, predictors, degree)
    for _ in range(_SCORING_STEPS):
        rows = LeastSquares.of(replace(sample, working=replace(sample.working, centre=at)), output)
        goal = sample.offset + rows.y - _residuals(rows, basis)
        at = _uphill(sample, at, output, goal - at.eta[output])
    return at


def _basis(sample: Sample, predictors: list[int], degree: int) -> Floats:
    columns = [np.ones(len(sample))]
    for k, ranks in zip(predictors, rank_scores(sample.x[:, predictors]).T, strict=True):
        values = sample.x[:, k]
        if sample.schema.columns[k].kind == "factor":
            columns += [1.0 * (values == code) for code in np.unique(values)[1:]]
        else:
            columns += [values - values.mean(), *(ranks**power for power in range(1, degree + 1))]
    basis = np.column_stack(columns)
    return basis / np.abs(basis).max(axis=0).clip(1e-300)


def _residuals(rows: LeastSquares, basis: Floats) -> Floats:
    y, white = rows.y - rows.y.mean(), rows.whiten(basis)
    return y - basis @ np.linalg.lstsq(white.T @ white, rows.whiten(y) @ white, rcond=1e-12)[0]


def _uphill(sample: Sample, start: Point, output: int, step: Floats) -> Point:
    """The step in one output's linear predictor, halved until the likelihood rises."""
    least = sample.expand(start).log_likelihood
    for length in 0.5 ** np.arange(10):
        eta = start.eta.copy()
        eta[output] += length * step
        with np.errstate(all="ignore"):
            if sample.expand(point := Point(eta, start.own)).log_likelihood > least:
                return point
    return start
