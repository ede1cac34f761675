"""Outcomes that normal errors cannot describe, and the family that can."""

import numpy as np

from pyrulefit._data.arrays import Floats
from pyrulefit._data.errors import InputWarning, either, parameter

_LEAST_ROWS = 20
_SHARE_OF_A_SPIKE = 0.5
_LEAST_SKEWNESS = 1.0
_LEAST_SKEWNESS_OF_COUNTS = 0.5
_LEAST_SHARE_OF_NEGATIVE_BOUNDS = 0.25
# Larger whole numbers are more often days or money.
_MOST_MEDIAN_OF_COUNTS = 20
_POISSON = parameter("family", "poisson")
_AS_CLASSES = either("RuleFitClassifier", parameter("family", "ordinal"))


def spike(y: Floats, outcome: str) -> InputWarning | None:
    """A warning if the outcome has only two values, or most rows at a floor or a ceiling."""
    at_floor, at_ceiling = np.mean(y == y.min()), np.mean(y == y.max())
    if len(y) < _LEAST_ROWS:
        return None
    if np.all((y == y.min()) | (y == y.max())):
        cure = either("RuleFitClassifier", parameter("family", "binomial"))
        problem = f"The outcome {outcome!r} has only two values, but is fitted as a measurement."
        return InputWarning(problem, "Fit it as yes/no, with " + cure + ".")
    if max(at_floor, at_ceiling) <= _SHARE_OF_A_SPIKE:
        return None
    return InputWarning(
        f"The outcome {outcome!r} is at its {'lowest' if at_floor > at_ceiling else 'highest'} "
        f"value in {max(at_floor, at_ceiling):.0%} of the rows. Normal errors do not describe "
        "that, so noise can seem to matter.",
        "Cut it into ordered classes, and fit those with " + _AS_CLASSES + ".",
    )


def never_negative(y: Floats, fit: Floats, outcome: str) -> InputWarning | None:
    """A warning if the outcome has many zeros, or is a count or skewed, and the fit nears 0."""
    if len(y) < _LEAST_ROWS or y.min() < 0 or np.all((y == y.min()) | (y == y.max())):
        return None
    if (share := np.mean(y == 0)) > _SHARE_OF_A_SPIKE:
        return InputWarning(
            f"The outcome {outcome!r} is 0 in {share:.0%} of the rows. Normal errors do not "
            "describe that, so a few large values can make noise seem to matter.",
            "Use " + _POISSON + ", which takes any amount with zeros and gives ratios of means.",
        )
    residual = y - fit
    is_count = bool(np.all(y % 1 == 0) and y.min() <= 1 and np.median(y) <= _MOST_MEDIAN_OF_COUNTS)
    least = _LEAST_SKEWNESS_OF_COUNTS if is_count else _LEAST_SKEWNESS
    if (
        np.mean(fit < 2 * residual.std()) < _LEAST_SHARE_OF_NEGATIVE_BOUNDS
        or _skewness(y) < least
        or _skewness(residual) < least / 2
    ):
        return None
    cure = "Use " + _POISSON + ", for ratios of means."
    if is_count:
        cure = "Use " + _POISSON + " or " + parameter("family", "negative_binomial") + "."
    elif y.min() > 0:
        cure = "Use " + parameter("family", "lognormal") + ", or " + _POISSON + " for its mean."
    shape = "looks like a count" if is_count else "is skewed and never negative"
    return InputWarning(
        f"The outcome {outcome!r} {shape}, but is fitted with normal errors. Its largest values "
        "then weigh too much, and predictions or their bounds can be negative.",
        cure,
    )


def _skewness(values: Floats) -> float:
    spread = values.std()
    return float(np.mean(((values - values.mean()) / spread) ** 3)) if spread else 0.0
