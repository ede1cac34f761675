"""Rubin's rules, with Barnard and Rubin's (1999) degrees of freedom."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri, stdtr, stdtrit

from pyrulefit._data.arrays import Floats

_LEAST_TAIL = 1e-300


class Estimate(NamedTuple):
    """Estimates with their variances and degrees of freedom, which may be infinite."""

    value: Floats
    variance: Floats
    freedom: Floats


def pooled(imputations: Estimate) -> Estimate:
    """The pooled estimate, from arrays whose first axis is the imputation."""
    values, variances, freedom = imputations
    if len(values) == 1:
        return Estimate(values[0], variances[0], freedom[0])
    between = (1 + 1 / len(values)) * values.var(axis=0, ddof=1)
    total = variances.mean(axis=0) + between
    share = between / np.where(total > 0, total, 1)
    return Estimate(
        values.mean(axis=0), total, pooled_freedom(share, len(values), freedom.mean(axis=0))
    )


def pooled_freedom(share: Floats, n_imputations: int, complete: Floats) -> Floats:
    """The degrees of freedom, if this ``share`` of the variance lies between the imputations."""
    with np.errstate(divide="ignore"):
        of_observed = (1 + 2 / (complete + 1)) / complete / np.maximum(1 - share, 1e-12)
        return 1 / (share**2 / (n_imputations - 1) + of_observed)


def pooled_z_scores(z_scores: Floats, freedom: Floats) -> Floats:
    """Standard normal scores of the pooled tests. The first axis is the imputation.

    Each imputation's score stands for a t statistic with so many degrees of ``freedom``.
    """
    if len(z_scores) == 1:
        return z_scores[0]
    t_scores = -np.sign(z_scores) * stdtrit(freedom, ndtr(-np.abs(z_scores)).clip(_LEAST_TAIL))
    value, variance, freedom = pooled(
        Estimate(t_scores.clip(-1e100, 1e100), np.ones(z_scores.shape), freedom)
    )
    tail = stdtr(freedom, -np.abs(value) / np.sqrt(variance))
    return -np.sign(value) * ndtri(tail.clip(_LEAST_TAIL))
