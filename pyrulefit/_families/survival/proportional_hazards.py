"""Effects that drift in time: Grambsch and Therneau's (1994) test of proportional hazards."""

import numpy as np

from pyrulefit._data.arrays import Floats
from pyrulefit._families.family import Departure
from pyrulefit._families.survival.follow_up import FollowUp
from pyrulefit._families.survival.risk_sets import RiskSets


def drifting_effects(
    rows: FollowUp, cause: int, weights: Floats, eta: Floats, x: Floats
) -> Departure:
    """Scores and information for the products of ``x`` with the Kaplan-Meier risk over time."""
    sets, eta = RiskSets.of(rows, cause), eta - eta.mean()
    risks, events = (weights * np.exp(eta))[:, None], sets.events
    jumps, totals = sets.hazard_jumps(weights[:, None], eta[:, None])
    means = sets.at_risk(sets.slot_sums(x * risks)) / totals
    schoenfeld = weights[events, None] * (x[events] - sets.tie_means(means))
    clock = _risk_before(rows, cause, rows.time[events])[:, None]
    clock -= clock.sum() / max(1, len(clock))

    def accrued(increments: Floats) -> Floats:
        return risks * sets.accrued(increments).of(slice(None))

    def row_scores(factor: Floats) -> Floats:
        scores = accrued(factor * jumps * means) - x * accrued(factor * jumps)
        scores[events] += factor * schoenfeld
        return scores

    def information(factor: Floats) -> Floats:
        return x.T @ (x * accrued(factor * jumps)) - means.T @ (means * factor * jumps * totals)

    both, mixed, plain = (information(clock**power) for power in (2, 1, 0))
    scores = np.hstack([row_scores(clock), row_scores(clock**0)])
    return Departure(scores, np.block([[both, mixed], [mixed, plain]]))


def _risk_before(rows: FollowUp, cause: int, times: Floats) -> Floats:
    distinct, n_events = np.unique(rows.time[rows.cause == cause], return_counts=True)
    survival = np.r_[1, np.cumprod(1 - n_events / rows.n_at_risk(distinct))]
    return 1 - survival[distinct.searchsorted(times)]
