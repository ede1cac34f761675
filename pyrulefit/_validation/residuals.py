"""The training rows' working residuals against their fitted values, singly and in groups."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from pyrulefit._data.arrays import Floats
from pyrulefit._families.family import Feature, Point
from pyrulefit._model.fitted import Fitted
from pyrulefit._study.sample import Sample
from pyrulefit._validation.held_out import critical_value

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
    eta, flattening = fitted.linear_predictor(sample.x), 1.0
    if fitted.record.study.has_random_intercepts:
        flattening = family.population_scales(eta, parameters)[0]
    at = Point(eta * flattening + sample.offset, family.own_coefficients(parameters))
    expansion, along = sample.expand(at), eta[output]
    score, information = expansion.score[output], expansion.information[output]
    has_noise = family.supports(Feature.GAUSSIAN_NOISE)
    n_groups = family.n_informative(sample.y) // _LEAST_PER_GROUP
    n_groups = int(np.clip(n_groups, _FEWEST_GROUPS, _MOST_GROUPS))
    # Groups of equal information have intervals of about equal length, even if events are rare.
    ranks = np.unique(along, return_inverse=True)[1]
    masses = np.bincount(ranks, information)
    codes = ((masses.cumsum() - masses / 2) / masses.sum() * n_groups).astype(int)[ranks]
    critical, records = critical_value(study, len(sample), level), []
    for code in np.unique(codes):
        members = codes == code
        if not (total := information[members].sum()) > 0:
            continue
        shift = score[members].sum() / total
        centred = members * (score - shift * information)
        variance = study.covariance([(slice(None), centred[:, None])])[0, 0]
        # A group without events has equal scores, and so no variance of its own.
        reach = critical * np.sqrt(max(variance, 0 if family.has_dispersion else total)) / total
        centre = information[members] @ along[members] / total
        records.append([centre, shift, shift - reach, shift + reach])
    groups = pd.DataFrame(records, columns=["fitted", "residual", "lower", "upper"])
    return Residuals(along, score / information if has_noise else None, groups)
