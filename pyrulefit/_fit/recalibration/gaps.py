"""What the new rows' gaps add to their outcomes, and an update must not count a second time.

A prediction is a mean over the plausible values of a gap. The regression sees the filled rows, and
so would hand the spread of those values to the noise or to the baseline hazard as well.
"""

import numpy as np
from scipy.special import softmax

from pyrulefit._data.arrays import Floats, Ints, group_sums
from pyrulefit._families.family import Point
from pyrulefit._families.survival.follow_up import FollowUp
from pyrulefit._fit.recalibration.new_rows import NewRows
from pyrulefit._model.fitted import Fitted
from pyrulefit._model.gap_draws import deviations_over_gaps

_MOST_ROUNDS = 100
_TOLERANCE = 1e-3
# Single precision holds no larger exponential.
_MOST_LOG_FACTOR = 80


def _deviations(fitted: Fitted, rows: NewRows) -> tuple[Ints, Floats] | None:
    """The rows with gaps, and how far each imputation takes each linear predictor from the fill.

    The shape is (periods and outputs, those rows, imputations).
    """
    incomplete, filler = (
        np.flatnonzero(np.isnan(rows.with_gaps).any(axis=1)),
        fitted.ensemble.filler,
    )
    if filler is None or not (len(incomplete) and fitted.record.averages_over_gaps):
        return None

    def linear(x: Floats) -> Floats:
        return fitted.in_periods(lambda ensemble: ensemble.predict(x))

    given, filled = rows.with_gaps[incomplete], np.asfortranarray(rows.sample.x[incomplete])
    return incomplete, deviations_over_gaps(linear, given, filled, filler, fitted.record.ranges)


def gap_moments(fitted: Fitted, rows: NewRows) -> tuple[Floats, Floats]:
    """The mean and the variance of what each row's gaps add to its one linear predictor."""
    means, variances = np.zeros((2, len(rows.sample)))
    if (found := _deviations(fitted, rows)) is not None:
        incomplete, (deviations,) = found
        means[incomplete], variances[incomplete] = deviations.mean(axis=1), deviations.var(axis=1)
    return means, variances


def noise_variance(squares: Floats, of_gaps: Floats, weights: Floats) -> tuple[float, float]:
    """The variance that squared residuals show beyond that ``of_gaps``, by maximum likelihood.

    The second number is its information, as a share of what complete rows would hold.
    """
    variance, shares = np.average(squares, weights=weights), np.ones(len(squares))
    for _ in range(_MOST_ROUNDS if of_gaps.any() and variance > 0 else 0):
        shares = (variance / (variance + of_gaps)) ** 2
        before, found = variance, np.average(squares - of_gaps, weights=weights * shares)
        # Where the gaps could explain all of it, the estimate stops at its standard error.
        error = before * np.sqrt(2 * (weights @ weights / weights.sum()) / (weights @ shares))
        variance = max(found, min(error, before))
        if abs(variance - before) < _TOLERANCE * before:
            break
    return float(variance), float(np.average(shares, weights=weights))


def log_frailties(fitted: Fitted, rows: NewRows) -> Floats:
    """Shape (outputs, pieces): the log of the mean factor by which gaps multiply a piece's hazard.

    The mean is given the row's outcome. With these as offsets, Breslow's baseline is that of the
    EM algorithm for a frailty.
    """
    pieces, n_outputs = rows.pieces, len(fitted.ensembles)
    offsets = np.zeros((n_outputs, len(pieces)))
    if (found := _deviations(fitted, rows)) is None:
        return offsets
    incomplete, by_period = found
    periods, owners = rows.origins_of_pieces
    own = np.flatnonzero(np.isin(owners, incomplete))
    owners = incomplete.searchsorted(owners[own])
    deviations = by_period[periods[own] * n_outputs + np.arange(n_outputs)[:, None], owners]
    factors = np.exp(deviations.clip(-_MOST_LOG_FACTOR, _MOST_LOG_FACTOR))
    events = 1.0 * (FollowUp.of(pieces.y).cause[own] == 1 + np.arange(n_outputs)[:, None])
    eta, weights = rows.linear_predictor(fitted) + pieces.offset, pieces.likelihood_weights[own]
    for _ in range(_MOST_ROUNDS):
        # A score is the events less the cumulative hazard.
        hazards = events - pieces.expand(Point(eta + offsets)).score[:, own] / weights
        of_pieces = np.einsum("op,opv->pv", events, deviations)
        of_pieces -= np.einsum("op,opv->pv", hazards / np.exp(offsets[:, own]), factors)
        chances = softmax(group_sums(owners, of_pieces, len(incomplete)), axis=1)
        before = offsets[:, own]
        offsets[:, own] = np.log(np.einsum("pv,opv->op", chances[owners], factors))
        if np.abs(offsets[:, own] - before).max(initial=0) < _TOLERANCE:
            break
    return offsets
