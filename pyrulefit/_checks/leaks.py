"""Outcome leakage: predictors that are a copy of the outcome, its categories, or its parts."""

import numpy as np
import pandas as pd
from scipy.special import gammaln

from pyrulefit._checks.training import Training
from pyrulefit._data.arrays import Floats
from pyrulefit._data.chunks import sampled_positions
from pyrulefit._data.errors import InputError
from pyrulefit._data.messages import listed
from pyrulefit._data.ranks import rank_scores
from pyrulefit._data.schema import Column
from pyrulefit._families.family import Feature
from pyrulefit._families.survival.follow_up import FollowUp
from pyrulefit._model.check import LEAVE_OUT, Check
from pyrulefit._study.people import people_at_entry
from pyrulefit._study.sample import Sample

_MOST_ROWS, _LEAST_ROWS = 5000, 20
_LEAST_CORRELATION = 0.995
_MOST_UNEXPLAINED = 1e-3
_MOST_BANDS = 20
_LOG_CHANCE = np.log(1e-9)
CURE = "If a predictor was derived from the outcome, or recorded after it, " + LEAVE_OUT + "."


def refuse_leaked_time(sample: Sample) -> None:
    """Raise if a predictor orders the event times, which makes its hazard ratio infinite."""
    if not sample.family.supports(Feature.TIME):
        return
    # A predictor of the whole follow-up shows only when a person's intervals are put together.
    people = people_at_entry(sample)
    if names := _copies_of_time(sample) or _copies_of_time(people) or _followers(people):
        raise InputError(
            f"The time of the outcome and {listed(names)} follow each other almost exactly, so "
            "the hazard ratio is infinite.",
            CURE,
        )


def _copies_of_time(sample: Sample) -> list[str]:
    times, columns = FollowUp.of(sample.y).time, zip(sample.schema.names, sample.x.T, strict=True)
    return [name for name, values in columns if np.array_equal(values, times)]


def leaked_outcome(training: Training) -> Check | None:
    outcome = training.outcome
    if names := _followers(people_at_entry(training.sample)):
        problem = (
            f"The outcome {outcome!r} and {listed(names)} follow each other almost exactly, as a "
            "copy or a recoding would. That hides every other effect."
        )
        return Check("leaked outcome", problem, CURE, tuple(names))
    return None


def exact_fit(training: Training) -> Check | None:
    if training.sample.family.classes or not _is_exact(training):
        return None
    outcome = training.outcome
    problem = (
        f"The predictors give the outcome {outcome!r} almost exactly, as a formula would. The "
        "findings then only restate that formula."
    )
    return Check("leaked outcome", problem, CURE, (outcome,))


def _measured_outcome(sample: Sample) -> Floats:
    """Each row's outcome, or its time from entry to an event. NaN if it is a class or censored.

    A censoring time may well follow from a predictor, so it is no sign of a leak.
    """
    if not sample.family.supports(Feature.TIME):
        return np.full(len(sample), np.nan) if sample.family.classes else sample.y
    rows = FollowUp.of(sample.y)
    return np.where(rows.cause > 0, rows.time - rows.entry.clip(0), np.nan)


def _followers(sample: Sample) -> list[str]:
    """The predictors that are nearly a monotone function of the outcome, or its bands."""
    measured = _measured_outcome(sample)
    rows = np.flatnonzero(~np.isnan(measured))
    rows = rows[sampled_positions(len(rows), _MOST_ROWS)]
    # Copies of a few rows would make a chance ordering look certain.
    rows = rows[~pd.DataFrame(np.c_[sample.x[rows], measured[rows]]).duplicated()]
    columns = zip(sample.schema.columns, sample.x[rows].T, strict=True)
    return [column.name for column, values in columns if _follows(column, values, measured[rows])]


def _follows(column: Column, values: Floats, y: Floats) -> bool:
    is_known = ~np.isnan(values)
    values, y = values[is_known], y[is_known]
    if len(y) < _LEAST_ROWS or np.ptp(values) == 0 or np.ptp(y) == 0:
        return False
    if column.kind != "factor":
        pair = np.column_stack([values, y])
        # Where most rows are tied, their ranks agree whatever the others do.
        ranks = rank_scores(pair[y != np.median(y)] if np.mean(y == np.median(y)) > 0.5 else pair)
        if len(ranks) >= _LEAST_ROWS and _are_in_step(*ranks.T):
            return True
    return _are_bands(values, y)


def _are_in_step(first: Floats, second: Floats) -> bool:
    """Whether two vectors of centred ranks are almost perfectly correlated."""
    return bool((first @ second) ** 2 > _LEAST_CORRELATION**2 * (first @ first) * (second @ second))


def _are_bands(values: Floats, y: Floats) -> bool:
    """Whether each of a few values has a range of the outcome to itself, beyond all chance."""
    codes, distinct = pd.factorize(values)
    if len(distinct) > _MOST_BANDS:
        return False
    low, high = np.full(len(distinct), np.inf), np.full(len(distinct), -np.inf)
    np.minimum.at(low, codes, y)
    np.maximum.at(high, codes, y)
    order = low.argsort()
    orderings = gammaln(np.r_[np.bincount(codes), len(distinct)] + 1).sum() - gammaln(len(y) + 1)
    return bool((high[order[:-1]] < low[order[1:]]).all() and orderings < _LOG_CHANCE)


def _is_exact(training: Training) -> bool:
    """Whether the fit leaves almost no residual.

    Absolute residuals are summed, so that fitting a few huge outcomes does not pass for fitting
    all.
    """
    sample, family = training.sample, training.sample.family
    null = family.expand(sample.y, np.ones(len(sample)), family.null_fit(sample)).score[0]
    return bool(np.abs(training.residuals).sum() < _MOST_UNEXPLAINED**0.5 * np.abs(null).sum())
