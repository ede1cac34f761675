"""Crude contrasts of risk between groups, by the Kaplan-Meier or Aalen-Johansen estimator."""

import numpy as np
from scipy.special import logit
from statsmodels.duration.survfunc import CumIncidenceRight, SurvfuncRight

from pyrulefit._data.arrays import Floats, Mask
from pyrulefit._effects.result import Question
from pyrulefit._families.outcomes import Target
from pyrulefit._families.survival.censoring import Censored
from pyrulefit._families.survival.follow_up import FollowUp
from pyrulefit._families.survival.periods import ROUNDING
from pyrulefit._imputation.rubin import Estimate
from pyrulefit._study.sample import Sample
from pyrulefit._study.variance import error_of_mean


def compares_groups_over_time(question: Question, sample: Sample) -> bool:
    """Whether the contrast is of risks by a time, between the levels of a discrete predictor."""
    if question.measure.target.time is None:
        return False
    values, column = sample.x[:, question.column], sample.schema.columns[question.column]
    is_discrete = not column.is_numeric or len(np.unique(values)) == 2
    return is_discrete and bool(np.isin(question.values, values).all())


def crude_estimates(question: Question, sample: Sample) -> Estimate:
    """Each later group against the first, on the measure's scale, of shape (1, later groups).

    Baseline strata are ignored. A result is NaN if a group is not followed to the horizon, or if a
    ratio is not finite.
    """
    rows, target = FollowUp.of(sample.y).unstratified(), question.measure.target
    cause = 1 + sample.family.output_position(target.output)
    groups = [sample.x[:, question.column] == value for value in question.values]
    is_plain = not (rows.has_delayed_entry or target.given or target.is_restricted_mean)
    with np.errstate(divide="ignore", invalid="ignore"):
        if sample.study.is_simple and is_plain:
            found = [_plain_risk(rows.take(members), cause, target) for members in groups]
            means, errors = np.transpose(found)
            scaled, slopes = _on_scale(question.measure.kind, means)
            errors = np.hypot((slopes * errors)[1:], slopes[0] * errors[0])
            freedom = np.full(len(errors), np.inf)
        else:
            weighted = [
                crude_mean(rows, sample.weights, members, cause, target) for members in groups
            ]
            scaled, slopes = _on_scale(question.measure.kind, np.array([m for m, _ in weighted]))
            first, *later = (
                slope * part for slope, (_, part) in zip(slopes, weighted, strict=True)
            )
            errors, freedom = np.transpose([_error(sample, part - first) for part in later])
        estimates = scaled[1:] - scaled[0]
    estimates[~np.isfinite(estimates)] = np.nan
    return Estimate(estimates[None], np.nan_to_num(errors)[None] ** 2, freedom[None])


def _error(sample: Sample, influence: Floats) -> tuple[float, float]:
    """The standard error of a mean with these influence values, and its degrees of freedom."""
    if not np.isfinite(influence).all():
        return np.nan, np.inf
    return error_of_mean(sample.study, influence)


def _on_scale(kind: str, means: Floats) -> tuple[Floats, Floats]:
    """The means on the scale where the measure is a difference, and the derivatives of that."""
    if kind == "ratio":
        return np.log(means), 1 / means
    if kind == "odds_ratio":
        return logit(means), 1 / (means * (1 - means))
    return means, np.ones(len(means))


def _plain_risk(rows: FollowUp, cause: int, target: Target) -> tuple[float, float]:
    """The risk of independent, equally weighted rows, and its standard error."""
    horizon = float(target.time or 0)
    if (
        rows.time.max() < horizon * (1 - ROUNDING)
        and not rows.cause[rows.time == rows.time.max()].all()
    ):
        return np.nan, np.nan
    if not (rows.cause == cause).any():
        return 0.0, 0.0
    if np.isin(rows.cause, [0, cause]).all():
        curve = SurvfuncRight(rows.time, 1 * (rows.cause > 0))
        times, risks, errors = curve.surv_times, 1 - curve.surv_prob, curve.surv_prob_se
    else:
        curves = CumIncidenceRight(
            rows.time, np.where(rows.cause == cause, 1, 2 * (rows.cause > 0))
        )
        times, risks, errors = curves.times, curves.cinc[0], curves.cinc_se[0]
    passed = times.searchsorted(horizon * (1 + ROUNDING), "right")
    return np.r_[0, risks][passed], np.r_[0, np.nan_to_num(errors)][passed]


def crude_mean(
    rows: FollowUp, weights: Floats, members: Mask, cause: int, target: Target
) -> tuple[float, Floats]:
    """One group's weighted risk or restricted mean, and every row's influence value on it."""
    horizon, start = float(target.time or 0), max(target.given, rows.entry.clip(0).min())
    if target.given:
        members = members & (rows.time > target.given)
    own, influence = rows.take(members), np.zeros(len(members))
    if not (own.entry <= horizon).any():
        return np.nan, influence
    follow_up = Censored(own, horizon, weights[members])
    if not follow_up.is_complete:
        return np.nan, influence
    values = 1.0 * ((own.cause == cause) & (own.time <= horizon))
    if target.is_restricted_mean:
        values = horizon - start - values * (horizon - own.time)
    terms = follow_up.weights * values
    mean = float(np.average(terms, weights=weights[members]))
    found = follow_up.influence(terms)
    influence[members] = found - np.average(found, weights=weights[members])
    return mean, influence * weights.sum() / (weights @ members)


def crude_curve(rows: FollowUp, weights: Floats, cause: int) -> tuple[Floats, Floats]:
    """Times from the first entry to the last exit, and the weighted risk from each of them on."""
    start, end = rows.entry.clip(0).min(), rows.time.max()
    masses = weights * Censored(rows.unstratified(), end, weights).weights / weights.sum()
    has_event = rows.cause == cause
    times, places = np.unique(rows.time[has_event], return_inverse=True)
    risks = np.r_[0, np.bincount(places, masses[has_event]).cumsum()]
    return np.r_[start, times, end], np.r_[risks, risks[-1]]
