"""Outcomes that are far from all the others, and outcomes that suit another family."""

import numpy as np

from pyrulefit._data.arrays import Floats, Ints
from pyrulefit._models.checks.check import Check, in_rows
from pyrulefit._models.checks.training import Training

_MOST_SHARE = 0.05
_LEAST_GAP = 4
_TAIL_ROWS, _LEAST_TAIL_ROWS = 20, 8
_LEVEL = 1e-3
# That of a normal tail in a large sample. Ties would otherwise make any gap look impossible.
_LEAST_TAIL_INDEX = 0.1
_LEAST_UNEXPLAINED = 0.25


def outlying_outcomes(training: Training) -> Check | None:
    """They are measured from the fit without predictors, which one wild value cannot bend."""
    sample, family = training.sample, training.sample.family
    if family.classes:
        return None
    null = family.expand(sample.y, np.ones(len(sample)), family.null_fit(sample))
    score = null.score[0]
    pearson = score / np.sqrt(np.maximum(null.information[0], 1e-300))
    # Where most outcomes are zero, the rest are compared with each other.
    others = np.flatnonzero(sample.y != np.median(sample.y))
    rows = others[_beyond_a_gap(np.abs(pearson - np.median(pearson))[others])]
    rows = rows[np.abs(training.residuals[rows]) > _LEAST_UNEXPLAINED * np.abs(score[rows])]
    if not len(rows):
        return None
    problem = (
        f"The outcome {training.outcome!r} is far from all its other values "
        f"{in_rows((training.positions[np.sort(rows)] + 1).tolist())}. So wild a value can hide "
        "real effects and make false ones."
    )
    cure = (
        "Look for a slipped decimal point, other units or a code for a gap. If it is right, see "
        "whether the findings hold without it."
    )
    return Check("outlying outcome", problem, cure, (training.outcome,), training.numbers(rows))


def _beyond_a_gap(distances: Floats) -> Ints:
    """The largest distances, if the gap below them is more than even a Pareto tail would leave.

    Under such a tail, each rank times the log of the ratio to the next distance is exponential
    (Rényi, 1953). So the gaps further down give an F test, which adapts to a skewed outcome.
    """
    most = max(1, int(_MOST_SHARE * len(distances)))
    order = np.argsort(-distances)[: min(most + _TAIL_ROWS + 1, np.count_nonzero(distances))]
    gaps = -np.diff(np.log(distances[order]))
    spacings = gaps * np.arange(1, len(gaps) + 1)
    for last in np.flatnonzero(gaps[:most] > np.log(_LEAST_GAP))[::-1]:
        tail = spacings[last + 1 : last + 1 + _TAIL_ROWS]
        if len(tail) >= _LEAST_TAIL_ROWS:
            total = max(tail.sum(), _LEAST_TAIL_INDEX * len(tail))
            if (1 + spacings[last] / total) ** -len(tail) < _LEVEL:
                return order[: last + 1]
    return order[:0]


def wrong_family(training: Training) -> Check | None:
    sample = training.sample
    if (advice := sample.family.misfit(sample.y, training.at, training.outcome)) is None:
        return None
    return Check("family", advice.problem, advice.cure, (training.outcome,))
