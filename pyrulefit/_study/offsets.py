"""Refusing person-time where there is no rate, and a time that was given in place of its log."""

import warnings

import numpy as np

from pyrulefit._data.arrays import Floats
from pyrulefit._data.chunks import sampled_positions
from pyrulefit._data.errors import InputError, parameter
from pyrulefit._families.family import Family
from pyrulefit._study.sample import Sample

# Ranges of the log of a time: e^25 is more seconds than a century has, and no cohort follows a
# tenth of its people e^7, or a thousand, times as long as another tenth.
_WIDEST_RANGE, _WIDEST_RANGE_OF_PEOPLE = 25, 7
_MOST_ROWS, _MOST_COLUMNS, _ROWS_PER_COLUMN = 10_000, 200, 5
_LEAST_UNEXPLAINED_SHARE = 0.01
_DECISIVE_Z, _CLEAR_Z = 5, 3


def models_rates(family: Family) -> bool:
    """Whether the exponential of the family's offset is each row's time at risk."""
    return family.name in ("poisson", "negative_binomial")


def relative_times(sample: Sample) -> Floats:
    """The rows' times at risk over the longest, or ones if the outcome is not a rate."""
    logs = sample.offset if models_rates(sample.family) else np.zeros(len(sample))
    return np.exp(logs - logs.max())


def require_rates(family: Family) -> None:
    if not models_rates(family):
        raise InputError(
            parameter("person_time") + f" is for a rate, and this is {family.words.outcome}.",
            "Fit a count with " + parameter("family", "poisson") + ", or a time to an event by "
            "a survival model.",
        )


def refuse_unlogged_offset(sample: Sample) -> None:
    """Raise if the offset of a count is a time at risk, and not the log of one."""
    offset = sample.study.offset
    if offset is None or not models_rates(sample.family) or offset.min() < 0:
        return
    low, high = np.quantile(offset, [0.1, 0.9])
    has_people = np.isin(sample.y, (0, 1)).all()
    if np.ptp(offset) > _WIDEST_RANGE or (has_people and high - low > _WIDEST_RANGE_OF_PEOPLE):
        sign = f"it runs from {offset.min():.4g} to {offset.max():.4g}, too far for a logarithm"
    elif _is_proportional_to_offset(sample):
        sign = "the counts are proportional to it, and not to its exponential"
    else:
        return
    raise InputError(
        parameter("offset") + f" must be the log of the time at risk, but {sign}.",
        "Give the time itself as " + parameter("person_time") + ". If the offset is a logarithm "
        "already, give its exponential there.",
    )


def _is_proportional_to_offset(sample: Sample) -> bool:
    """Whether a Poisson regression's slope is 1 for the offset's log, and clearly not for itself.

    Both are adjusted for the predictors, since person-time often falls as the rate rises.
    """
    rows = sampled_positions(len(sample), _MOST_ROWS)
    rows = rows[sample.offset[rows] > 0]
    x, y, offset = sample.schema.one_hot(sample.x[rows]), sample.y[rows], sample.offset[rows]
    if x.shape[1] > min(_MOST_COLUMNS, len(y) / _ROWS_PER_COLUMN):
        return False
    if not (np.ptp(offset) and y.any()):
        return False
    basis = _basis(x)
    unexplained = offset - basis @ (basis.T @ offset)
    if unexplained.var() < _LEAST_UNEXPLAINED_SHARE * offset.var():
        return False
    slope, error = _slope(y, basis, offset)
    if not 1 - slope > _DECISIVE_Z * error:
        return False
    slope, error = _slope(y, basis, np.log(offset))
    return abs(slope - 1) < _CLEAR_Z * error < slope


def _basis(x: Floats) -> Floats:
    """Orthonormal columns that span an intercept and ``x``, with gaps at their column's mean."""
    means = np.nansum(x, axis=0) / np.maximum(1, np.isfinite(x).sum(axis=0))
    centred = np.nan_to_num(x - means)
    scaled = centred / np.where(np.ptp(centred, axis=0) > 0, centred.std(axis=0), np.inf)
    vectors, sizes, _ = np.linalg.svd(np.c_[np.ones(len(x)), scaled], full_matrices=False)
    return vectors[:, sizes > 1e-8 * sizes[0]]


def _slope(y: Floats, basis: Floats, values: Floats) -> tuple[float, float]:
    """The Poisson coefficient of ``values`` and its sandwich standard error."""
    # Imported here, since it takes a second and few fits need it.
    from statsmodels.genmod.families import Poisson
    from statsmodels.genmod.generalized_linear_model import GLM

    with warnings.catch_warnings():
        # A level without events has no finite coefficient, which does not disturb this one.
        warnings.simplefilter("ignore")
        fit = GLM(y, np.c_[values, basis], Poisson()).fit(cov_type="HC0")
    return float(fit.params[0]), float(fit.bse[0])
