"""Inverse probability of censoring weights at a horizon, with their influence values."""

import numpy as np
import pandas as pd

from pyrulefit._data.arrays import Floats, group_sums
from pyrulefit._families.survival.follow_up import FollowUp
from pyrulefit._families.survival.risk_sets import RiskSets


class Censored:
    """Inverse probabilities of being under observation, by Kaplan-Meier within each stratum.

    A row has a weight if it had any event by the horizon, or was followed to it. The weighted mean
    of an event's indicator is then its Aalen-Johansen estimate, also under delayed entry (Geskus,
    2011). ``is_complete`` is false if follow-up ends before the horizon in some stratum.
    """

    def __init__(self, rows: FollowUp, horizon: float, sampling_weights: Floats) -> None:
        time, cause, entry, stratum = rows.time, rows.cause, rows.entry, rows.stratum
        has_event, just_after = (cause > 0) & (time <= horizon), np.nextafter(horizon, np.inf)
        survives = ~has_event & (time >= horizon) & (entry <= horizon)
        # The survivors all leave together, so that they share what is left of the curve.
        time = np.where(survives, just_after, time)
        sets = RiskSets.of(rows._replace(time=time, cause=1 * (has_event | survives)), 1)
        self._sets, self._sampling_weights = sets, sampling_weights
        self._strata = np.unique(stratum, return_inverse=True)[1]
        self._sizes = np.bincount(self._strata, sampling_weights)
        self._slot_strata = np.zeros(sets.n_slots, dtype=int)
        self._slot_strata[sets.slots] = self._strata[sets.events]
        entering, leaving = (
            np.bincount(slots, sampling_weights, sets.n_slots + 1)
            for slots in (sets.entry, sets.exit)
        )
        self._at_risk = (entering - leaving).cumsum()[:-1]
        self._hazard = np.minimum(self._slot_sums(np.ones(len(time))) / self._at_risk, 1)
        after = pd.Series(1 - self._hazard).groupby(self._slot_strata).cumprod()
        before = after.groupby(self._slot_strata).shift(fill_value=1.0).to_numpy()
        self.weights = np.zeros(len(time))
        of_slots = self._sizes[self._slot_strata] * before / self._at_risk
        self.weights[sets.events] = of_slots[sets.slots].round(12)
        totals = np.bincount(self._strata, sampling_weights * self.weights)
        self.is_complete = bool(np.allclose(totals, self._sizes))

    def _slot_sums(self, values: Floats) -> Floats:
        sets = self._sets
        return group_sums(sets.slots, (self._sampling_weights * values)[sets.events], sets.n_slots)

    def influence(self, terms: Floats) -> Floats:
        """The influence values of the mean of ``terms``, whose ``weights`` are estimated.

        Each is the derivative by the row's sampling weight (the infinitesimal jackknife).
        """
        sets, here = self._sets, self._slot_sums(terms)
        totals = np.bincount(self._slot_strata, here, len(self._sizes))
        later = totals[self._slot_strata] - pd.Series(here).groupby(self._slot_strata).cumsum()
        staying = self._at_risk * (1 - self._hazard)
        by_event = np.where(self._hazard < 1 - 1e-9, later / np.maximum(staying, 1e-300), 0)
        accrued = np.r_[0, np.cumsum(by_event * self._hazard - here / self._at_risk)]
        values = terms + accrued[sets.exit] - accrued[sets.entry]
        values[sets.events] -= by_event[sets.slots]
        return values + (totals / self._sizes)[self._strata]
