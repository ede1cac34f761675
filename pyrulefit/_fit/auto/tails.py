"""Beyond the training data, the default stays level and its interval widens.

A hinge at each end of a predictor's range cancels the slope there. The data say nothing of its
coefficient, so its draws come from a prior. No fitted value within the range changes.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from pyrulefit._data.arrays import Floats
from pyrulefit._fit.auto.tuning import TUNING
from pyrulefit._shrinkage.posterior import Posterior
from pyrulefit._terms.factors import Ramp
from pyrulefit._terms.term import Term

Ranges = dict[int, tuple[float, float]]


def curved_ranges(x: Floats, terms: Iterable[Term]) -> Ranges:
    """The range of each predictor that has a hinge. The others' slopes are next to nothing."""
    columns = sorted({term.ramp.column for term in terms if term.kind == "hinge"})
    return {k: (float(np.nanmin(x[:, k])), float(np.nanmax(x[:, k]))) for k in columns}


def tail_terms(ranges: Ranges) -> list[Term]:
    return [
        Term("hinge", (side,))
        for column, (least, most) in ranges.items()
        for side in (Ramp(column, upper=least), Ramp(column, lower=most))
    ]


def with_tails(posterior: Posterior, terms: Sequence[Term], ranges: Ranges, seed: int) -> Posterior:
    """The posterior of ``terms`` and then of the ``tail_terms``."""
    if not ranges:
        return posterior
    positions = [k for k, term in enumerate(terms) if term.is_ramp and term.ramp.column in ranges]
    shares = np.array([_slope_shares(terms[k].ramp, ranges) for k in positions])
    coef = np.vstack([posterior.coef[positions], posterior.coef_draws[:, positions]])
    slopes = np.tensordot(coef, shares.reshape(len(positions), len(ranges), 3), 1)
    sizes = np.sqrt(np.mean(slopes**2, axis=0))
    sd = TUNING.tail_slope_sd * np.maximum(sizes[:, :2], sizes[:, 2:]).ravel()
    tails = -slopes[..., :2].reshape(len(coef), -1)
    noise = np.random.default_rng(seed).standard_normal(tails[1:].shape)
    tails[1:] += sd * (noise - noise.sum(axis=0) / max(1, len(noise)))
    # A hinge equals its knot, not 0, on its flat side.
    shifts = tails @ np.ravel(list(ranges.values()))
    return replace(
        posterior,
        intercept=posterior.intercept - float(shifts[0]),
        intercept_draws=posterior.intercept_draws - shifts[1:],
        coef=np.r_[posterior.coef, tails[0]],
        coef_draws=np.hstack([posterior.coef_draws, tails[1:]]),
    )


def _slope_shares(ramp: Ramp, ranges: Ranges) -> Floats:
    """For each predictor, the ramp's slope below the range, above it, and on average across it."""
    shares, (least, most) = np.zeros((len(ranges), 3)), ranges[ramp.column]
    across = (min(ramp.upper, most) - max(ramp.lower, least)) / (most - least)
    shares[list(ranges).index(ramp.column)] = math.isinf(ramp.lower), math.isinf(ramp.upper), across
    return shares
