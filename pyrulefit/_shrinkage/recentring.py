"""Keeping the mean prediction where the likelihood put it.

Under a nonlinear link, widening the draws or leaving out contextual effects moves the mean of the
predictions. The intercepts, or the cut points, are shifted to undo that.
"""

import numpy as np

from pyrulefit._data.arrays import Floats
from pyrulefit._data.chunks import sampled_positions
from pyrulefit._families.expansion import in_one_chunk
from pyrulefit._families.family import Feature, Point
from pyrulefit._families.links import LOG, MOST_TIMES_ESTIMATE
from pyrulefit._shrinkage.problem import Problem

_MOST_CELLS = 300_000
_MOST_DRAWS = 250
_MOST_STEPS = 10
_SETTLED = 1e-3


def recentred(
    problem: Problem, before: Floats, after: Floats, cluster_sds: tuple[Floats, Floats] | None
) -> Floats:
    """The draws ``after``, shifted until their model has the mean score of the fit ``before``.

    ``cluster_sds`` has the draws of any random intercepts' SD, before and after.
    """
    sample, family = problem.sample, problem.sample.family
    # A baseline hazard is estimated from each draw, and so needs no shift.
    if family.supports(Feature.GAUSSIAN_NOISE) or family.supports(Feature.TIME):
        return after
    if sample.is_matched:  # Matched sets have no mean to keep.
        return after
    kept = sampled_positions(len(after), _MOST_DRAWS)
    rows = sampled_positions(len(sample), _MOST_CELLS // len(kept))
    etas = [
        problem.linear_predictors(before[kept], rows),
        problem.linear_predictors(after[kept], rows, of_model=True),
    ]
    if cluster_sds is not None:
        normal = np.random.default_rng(0).standard_normal((len(rows), len(kept)))
        etas = [eta + normal * sd[kept] for eta, sd in zip(etas, cluster_sds, strict=True)]
    if family.link == LOG:  # As a prediction limits each draw.
        etas[1] = etas[1].clip(
            max=etas[1].mean(axis=2, keepdims=True) + np.log(MOST_TIMES_ESTIMATE)
        )
    old, new = (eta.reshape(len(eta), -1) for eta in etas)
    y, weights = (values[rows].repeat(len(kept)) for values in (sample.y, sample.weights))
    own, ones = after[:, problem.n_terms :].mean(axis=0), in_one_chunk(np.ones((len(y), 1)))

    def derivatives(eta: Floats) -> tuple[Floats, Floats]:
        score, information = family.expand(y, weights, Point(eta, own)).derivatives(ones)
        return score[: len(eta)], information[: len(eta), : len(eta)]

    # Over all rows the posterior mean of an intercept's score is 0, without Monte Carlo error.
    is_known = len(rows) == len(sample) and cluster_sds is None
    goal, shift = 0 if is_known else derivatives(old)[0], np.zeros(len(old))
    for _ in range(_MOST_STEPS):
        score, information = derivatives(new + shift[:, None])
        shift += (step := np.linalg.lstsq(information, score - goal)[0].clip(-1, 1))
        if np.abs(step).max() < _SETTLED:
            break
    shifted = after.copy()
    if problem.has_ones:
        shifted[:, : problem.n_terms : problem.width] += shift
    else:
        shifted[:, problem.n_terms :] -= shift
    return shifted
