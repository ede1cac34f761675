"""The training rows' working residuals against their fitted values, singly and in groups."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import logit

from pyrulefit._data.arrays import Floats
from pyrulefit._families.family import Feature, Point
from pyrulefit._model.fitted import Fitted
from pyrulefit._study.sample import Sample
from pyrulefit._study.variance import error_of_mean

_FEWEST_GROUPS, _MOST_GROUPS = 4, 15
_LEAST_PER_GROUP = 12


class Residuals(NamedTuple):
    """``fitted`` is one output's linear predictor, without any offset.

    ``values`` has each row's residual, or is None where a single one says little, as of a yes/no
    outcome. ``groups`` has the columns ``fitted``, ``residual``, ``lower`` and ``upper``.
    """

    fitted: Floats
    values: Floats | None
    groups: pd.DataFrame


def residuals(fitted: Fitted, sample: Sample, output: int, level: float) -> Residuals:
    """The working residuals of one output, with their means in groups of rows.

    A group's residual is its score over its information: about how far its linear predictor would
    have to move to match its outcomes.
    """
    family, study, parameters = sample.family, sample.study, fitted.ensemble.auxiliary_estimates
    eta = fitted.linear_predictor(sample.x)
    at = Point(eta + sample.offset, family.own_coefficients(parameters))
    expansion, along = sample.expand(at), eta[output]
    if fitted.record.study.has_random_intercepts and not family.supports(Feature.GAUSSIAN_NOISE):
        # The mean is that over new clusters, which is nearer a half than at the intercept 0.
        expansion = sample.expand(Point(logit(fitted.mean(sample.x, offset=sample.offset))[None]))
    score, information = expansion.score[output], expansion.information[output]
    has_noise = family.supports(Feature.GAUSSIAN_NOISE)
    n_groups = family.n_informative(sample.y) // _LEAST_PER_GROUP
    n_groups = int(np.clip(n_groups, _FEWEST_GROUPS, _MOST_GROUPS))
    # Groups of equal information have intervals of about equal length, even if events are rare.
    ranks = np.unique(along, return_inverse=True)[1]
    masses = np.bincount(ranks, information)
    codes = ((masses.cumsum() - masses / 2) / masses.sum() * n_groups).astype(int)[ranks]
    records = []
    for code in np.unique(codes):
        members = codes == code
        if not (total := information[members].sum()) > 0:
            continue
        shift = score[members].sum() / total
        error = error_of_mean(study, members * (score - shift * information) / sample.weights)
        # A group without events has equal scores, and so no variance of its own.
        spread = max(len(sample) * error.standard_error, 0 if family.has_dispersion else total**0.5)
        reach = error.critical_value(level) * spread / total
        centre = information[members] @ along[members] / total
        records.append([centre, shift, shift - reach, shift + reach])
    groups = pd.DataFrame(records, columns=["fitted", "residual", "lower", "upper"])
    return Residuals(along, score / information if has_noise else None, groups)
