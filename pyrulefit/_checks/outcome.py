"""Outcomes that are far from all the others, and outcomes that suit another family."""

import numpy as np

from pyrulefit._checks.training import Training
from pyrulefit._data.arrays import Floats, Ints
from pyrulefit._model.check import Check, in_rows

_MOST_SHARE_OF_A_SIDE = 0.1
_LEAST_GAP = 3
_TAIL_ROWS, _LEAST_TAIL_ROWS = 20, 8
_LEVEL = 5e-3
# That of a normal tail in a large sample. Ties would otherwise make any gap look impossible.
_LEAST_TAIL_INDEX = 0.1
_LEAST_UNEXPLAINED = 0.25
# The ensemble can overfit fewer outliers than this, so its fit does not explain them.
_LEAST_ROWS_OF_A_SUBGROUP = 5


def outlying_outcomes(training: Training) -> Check | None:
    """A check that fails if some outcomes are far from all the others.

    Residuals are taken from the null model, which cannot fit an outlier as the ensemble can.
    """
    sample, family = training.sample, training.sample.family
    if family.classes:
        return None
    null, ones, median = family.null_fit(sample), np.ones(len(sample)), np.median(sample.y)
    score = family.expand(sample.y, ones, null).score[0]
    # At a wild outcome itself, the observed information can be large enough to hide it.
    information = family.expand(median * ones, ones, null).information[0]
    pearson = score / np.sqrt(np.maximum(information, 1e-300))
    # Where most outcomes are zero, the rest are compared with each other.
    distances = (pearson - np.median(pearson)) * (sample.y != median)
    rows = np.concatenate([_beyond_a_gap((side * distances).clip(0)) for side in (1, -1)])
    is_unexplained = np.abs(training.residuals[rows]) > _LEAST_UNEXPLAINED * np.abs(score[rows])
    if np.sum(~is_unexplained) >= _LEAST_ROWS_OF_A_SUBGROUP:
        rows = rows[is_unexplained]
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
    rows = np.flatnonzero(distances)
    most = max(1, int(_MOST_SHARE_OF_A_SIDE * len(rows)))
    order = rows[np.argsort(-distances[rows])[: most + _TAIL_ROWS + 1]]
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
