"""Any family's ordinary regression, by Newton's method."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import pinvh

from pyrulefit._data.arrays import Floats
from pyrulefit._families.expansion import in_one_chunk
from pyrulefit._families.family import Point
from pyrulefit._study.sample import Sample

_MOST_STEPS = 30
_MOST_HALVINGS = 30
_SETTLED = 1e-8
# Under separation there is no maximum, and each further step moves some linear predictor by 1.
_STEP_OF_DIVERGENCE = 0.1


class Estimates(NamedTuple):
    """``coef`` has the shape (outputs, columns). ``covariance`` is the inverse information."""

    intercept: Floats
    coef: Floats
    at: Point
    covariance: Floats
    diverges: bool

    def predict(self, design: Floats) -> Floats:
        """The linear predictor of new rows, without an offset."""
        return self.intercept[:, None] + self.coef @ design.T


def maximum_likelihood(
    sample: Sample, design: Floats, precision: float = 0.0, held: Floats | None = None
) -> Estimates:
    """The weighted fit to the columns of ``design``, which should be of about unit size.

    ``precision`` is that of a Gaussian prior on each slope. The pseudo-inverse settles collinear
    columns. The first coefficient of each output in ``covariance`` is the intercept, which is 0 if
    the family has no use for one. ``held`` has the value of each slope that is fixed, and else NaN.
    """
    ones = np.full(len(design), float(sample.family.has_intercept))
    x, at = np.column_stack([ones, design]), sample.family.null_fit(sample)
    coef = np.zeros((len(at.eta), x.shape[1]))
    coef[:, 0] = (at.eta - sample.offset).mean(axis=1)
    is_free = np.ones(coef.shape, dtype=bool)
    if held is not None:
        is_free[:, 1:], coef[:, 1:] = np.isnan(held), np.nan_to_num(held)
        at = Point(at.eta + coef[:, 1:] @ design.T, at.own)
    free = np.r_[is_free.ravel(), np.ones(len(at.own))]
    prior = np.r_[np.tile(np.r_[0, np.full(design.shape[1], precision)], len(coef)), 0 * at.own]
    values, unit = np.r_[coef.ravel(), at.own], sample.family.location_and_unit(sample)[1]

    def point(values: Floats) -> Point:
        eta = values[: coef.size].reshape(coef.shape) @ x.T
        return Point(eta + sample.offset, values[coef.size :])

    expansion = sample.expand(at)
    for _ in range(_MOST_STEPS):
        gradient, information = expansion.derivatives(in_one_chunk(x))
        covariance = pinvh((information + np.diag(prior)) * np.outer(free, free), rtol=1e-13)
        step = covariance @ (gradient - prior * values)
        change = np.abs(point(values + step).eta - at.eta).max() / unit
        before = expansion.log_likelihood - prior @ values**2 / 2
        for _ in range(_MOST_HALVINGS):
            with np.errstate(all="ignore"):
                expansion = sample.expand(at := point(values + step))
            after = expansion.log_likelihood - prior @ (values + step) ** 2 / 2
            if after >= before - 1e-12 * abs(before):
                break
            step /= 2
        values = values + step
        if max(change, np.abs(step[coef.size :]).max(initial=0)) < _SETTLED:
            break
    coef = values[: coef.size].reshape(coef.shape)
    return Estimates(coef[:, 0], coef[:, 1:], at, covariance, bool(change > _STEP_OF_DIVERGENCE))
