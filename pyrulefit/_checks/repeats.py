"""Rows that are the same person or unit, in a fit or a risk that takes them as independent."""

from dataclasses import replace

import numpy as np
import pandas as pd
from pandas.util import hash_array

from pyrulefit._checks.training import Training
from pyrulefit._data.arrays import Floats, Ints, Mask
from pyrulefit._data.errors import parameter
from pyrulefit._data.messages import count, listed
from pyrulefit._families.survival.follow_up import FollowUp
from pyrulefit._families.survival.histories import Histories
from pyrulefit._fit.auto.additive import additive_residuals
from pyrulefit._fit.auto.screening import screen
from pyrulefit._fit.auto.tuning import TUNING
from pyrulefit._imputation.screening import residuals_of, standardised
from pyrulefit._model.check import Check
from pyrulefit._study.least_squares import LeastSquares
from pyrulefit._study.sample import WorkingModel

# Fewer repeats than this share of the rows narrow an interval by under 5%.
_LEAST_SHARE = 0.05
_LEAST_GROUPS = 5
_LEAST_CORRELATION = 0.1
# Rules partly fit a group's shared error, which makes the test conservative.
_LEAST_Z = 2
_LEAST_EXCESS = 0.1
_CLUSTERS = "name each row's person or unit in " + parameter("clusters") + "."


def repeated_rows(training: Training) -> Check | None:
    """A check that fails if rows are copies, or share their predictors and their residual."""
    sample = training.sample
    predictors = list(sample.x.T)
    # Rows that differ only in their time at risk or their weight are no copies.
    others = [
        values for values in (sample.study.offset, sample.study.weights) if values is not None
    ]
    groups = _unlikely_repeats([*predictors, *np.column_stack([sample.y, *others]).T])
    if groups is not None:
        fault = "an earlier row in every column"
        cure = "Drop the copies, or if they are real, " + _CLUSTERS
    else:
        groups = _unlikely_repeats(predictors)
        if groups is None or not _share_errors(training, groups):
            return None
        fault = "all the predictors of an earlier row, with a like outcome"
        cure = "If they are repeated visits or share a place, " + _CLUSTERS
    repeats = np.flatnonzero(pd.Index(groups).duplicated())
    example = training.numbers(np.flatnonzero(groups == groups[repeats[0]]))
    problem = (
        f"{count(len(repeats), 'row')} of {len(sample):,} repeat {fault}, such as rows "
        f"{listed(example)} (from 1). They are taken as independent, so the intervals are too "
        "narrow and noise can seem to matter."
    )
    return Check("repeated rows", problem, cure, rows=training.numbers(repeats))


def recurrent_events(training: Training) -> Check | None:
    """A check that fails if people's events recur sooner than their predictors explain.

    Hazard ratios still hold, as ratios of rates. A risk needs events that occur independently.
    """
    sample, study = training.sample, training.sample.study
    if study.people is None or not study.has_recurrences:
        return None
    rows = FollowUp.of(sample.y)
    histories = Histories.of(study.people, rows.entry, rows.time)
    order, has_event = histories.order, 1 * (rows.cause == 1)
    so_far = pd.Series(has_event[order]).groupby(study.people[order]).cumsum().to_numpy()
    later = order[so_far > has_event[order]]
    observed, excess = int(has_event[later].sum()), training.residuals[later].sum()
    if excess <= max(_LEAST_Z * np.sqrt(max(0, observed - excess)), _LEAST_EXCESS * observed):
        return None
    problem = (
        f"People who have had an event go on to have {observed:,} more, where the model expects "
        f"{observed - excess:,.0f}. Hazard ratios hold as ratios of event rates, but the risks "
        "overstate the chance of a first event, since they take a person's events as independent."
    )
    cure = (
        "For the risk of a first event, keep each person's rows up to it, or make the number of "
        "earlier events a predictor."
    )
    return Check("recurrent events", problem, cure, (training.outcome,))


def _unlikely_repeats(columns: list[Floats]) -> Ints | None:
    """Each row's group of equal rows, unless there are few repeats or chance could explain them.

    Where coarse columns make rows equal by chance, they make many more differ in one column only.
    So a repeat counts only if it has no such neighbour, which holds however the columns correlate.
    """
    whole = sum(_hashes(values, number) for number, values in enumerate(columns))
    groups, distinct = pd.factorize(np.asarray(whole))
    if len(groups) - len(distinct) < _LEAST_SHARE * len(groups):
        return None
    sizes, member = np.bincount(groups), np.empty(len(distinct), dtype=int)
    member[groups] = np.arange(len(groups))
    is_lone: Mask = sizes > 1
    n_repeated = is_lone.sum()
    for number, values in enumerate(columns):
        is_lone &= ~pd.Index(distinct - _hashes(values[member], number)).duplicated(keep=False)
        if is_lone.sum() < max(_LEAST_GROUPS, 0.75 * n_repeated):
            return None
    return groups if np.sum(sizes[is_lone] - 1) >= _LEAST_SHARE * len(groups) else None


def _hashes(values: Floats, column: int) -> np.ndarray:
    """A hash of each value and its column. Their sum over the columns identifies a row."""
    return hash_array(hash_array(values + 0.0) + np.uint64(column))


def _share_errors(training: Training, groups: Ints) -> bool:
    """Whether the residuals are correlated within groups, at the fit or at a smooth regression.

    Trees can fit all of a group's shared error, and a few curves and products cannot.
    """
    if _are_correlated(training.residuals, groups):
        return True
    sample = replace(training.sample, x=training.filled, working=WorkingModel())
    found = screen(LeastSquares.of(sample))
    residuals = additive_residuals(sample, 0, found.predictors, TUNING.smoothest_degree)
    z = standardised(sample.x)
    products = [z[:, a] * z[:, b] for a, b in found.pairs]
    design = np.column_stack([np.ones(len(z)), z[:, found.predictors], *products])
    return _are_correlated(residuals_of(residuals[:, None], design)[:, 0], groups)


def _are_correlated(residuals: Floats, groups: Ints) -> bool:
    """Whether the intraclass correlation is both clear and large enough to matter."""
    centred, sizes = residuals - residuals.mean(), np.bincount(groups)
    squares = np.bincount(groups, centred**2)
    products = np.bincount(groups, centred) ** 2 - squares
    variance = 2 * (squares @ squares - np.sum(centred**4))
    is_large = products.sum() > _LEAST_CORRELATION * (sizes - 1) @ squares
    return bool(is_large and products.sum() > _LEAST_Z * np.sqrt(max(variance, 0)))
