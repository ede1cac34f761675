"""Cox's partial likelihood for one cause, with Efron's ties, delayed entry and strata."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.linalg import block_diag

from pyrulefit._data.arrays import Floats, Ints, group_sums
from pyrulefit._families.expansion import Columns, Expansion, cross_products
from pyrulefit._families.survival.follow_up import FollowUp


@dataclass(frozen=True)
class RiskSets:
    """The rows at risk at each event, as ranges of slots.

    A slot is a distinct event time within a stratum, and slots are sorted by stratum and time. A
    row is at risk from the slot ``entry`` to before ``exit``. ``events`` are the rows with the
    event, in the order of their ``slots``. Efron's method takes the share ``fractions`` of the tied
    rows out of the risk set of each. Sums over slots start afresh at each stratum's first slot, in
    ``openings``, since the hazards of one stratum may dwarf those of another.
    """

    entry: Ints
    exit: Ints
    events: Ints
    slots: Ints
    fractions: Floats
    n_slots: int
    openings: Ints

    @classmethod
    def of(cls, rows: FollowUp, cause: int) -> "RiskSets":
        events = np.flatnonzero(rows.cause == cause)
        times = np.unique(rows.time[events])
        start = rows.stratum * (len(times) + 1)
        leaves, enters = (start + times.searchsorted(t, "right") for t in (rows.time, rows.entry))
        events = events[leaves[events].argsort(kind="stable")]
        keys, first, slots, ties = np.unique(leaves[events], True, True, True)
        fractions = (np.arange(len(events)) - first[slots]) / ties[slots]
        entry, exit_ = keys.searchsorted(enters, "right"), keys.searchsorted(leaves, "right")
        entry, exit_ = np.where(entry < exit_, [entry, exit_], 0)
        openings = np.unique(rows.stratum[events[first]], return_index=True)[1]
        return cls(entry, exit_, events, slots, fractions, len(keys), openings)

    @cached_property
    def late_entry(self) -> Ints:
        """``entry``, but 0 for a row that is at risk from the first slot of its stratum."""
        return np.where(np.isin(self.entry, self.openings), 0, self.entry)

    def running_sums(self, by_slot: Floats, direction: int = 1) -> Floats:
        """Cumulative sums within each stratum: from its last slot if ``direction`` is -1."""
        parts = np.split(by_slot, self.openings[1:])
        return np.concatenate([part[::direction].cumsum(axis=0)[::direction] for part in parts])

    def slot_sums(self, values: Floats, rows: slice = slice(None)) -> Floats:
        """Some rows' sums by slot, for ``at_risk``. Those of several chunks can be added."""
        size, is_event = self.n_slots + 1, np.zeros(len(self.exit), dtype=bool)
        is_event[self.events] = True
        exits, is_event = self.exit[rows], is_event[rows]
        values = np.ascontiguousarray(values)
        leaving = group_sums(exits, values, size) - group_sums(self.late_entry[rows], values, size)
        return np.stack([leaving, group_sums(exits[is_event], values[is_event], size)])[:, 1:]

    def at_risk(self, slot_sums: Floats) -> Floats:
        """For each event, the sum over its risk set."""
        leaving, tied = slot_sums
        present = self.running_sums(leaving, -1)
        return present[self.slots] - self.fractions[:, None] * tied[self.slots]

    def tie_means(self, values: Floats) -> Floats:
        """For each event, the mean of the events' values over its ties."""
        sums = group_sums(self.slots, values, self.n_slots)
        return (sums.T / np.bincount(self.slots)).T[self.slots]

    def accrued(self, increments: Floats) -> "Accrued":
        whole = self.running_sums(group_sums(self.slots, increments, self.n_slots))
        missed = group_sums(self.slots, increments * self.fractions[:, None], self.n_slots)
        return Accrued(self, np.pad(whole, [(1, 0), (0, 0)]), missed)

    def hazard_jumps(self, weights: Floats, eta: Floats) -> tuple[Floats, Floats]:
        """Each event's step in the baseline hazard, and the summed risk of its risk set.

        Both have a column for each column of ``weights`` or ``eta``.
        """
        risks = weights * np.exp(eta)
        totals = np.maximum(self.at_risk(self.slot_sums(risks)), 1e-300)
        if self.late_entry.any():
            # Taking the rows that have yet to enter from a running sum leaves rounding error.
            entering = group_sums(self.late_entry, risks, self.n_slots + 1)[1:]
            totals = np.maximum(totals, 1e-15 * self.running_sums(entering, -1)[self.slots])
        return self.tie_means(weights[self.events]) / totals, totals


@dataclass(frozen=True)
class Accrued:
    """The events' increments, summed over the time that a row was at risk."""

    sets: RiskSets
    cumulative: Floats
    missed: Floats

    def of(self, rows: slice) -> Floats:
        sets = self.sets
        total = self.cumulative[sets.exit[rows]] - self.cumulative[sets.late_entry[rows]]
        events, positions = _among(sets.events, rows, len(sets.exit))
        total[positions] -= self.missed[sets.slots[events]]
        return total


def _among(events: Ints, rows: slice, n_rows: int) -> tuple[Ints, Ints]:
    """Which of the events are among the rows, and where."""
    start, stop, _ = rows.indices(n_rows)
    chosen = np.flatnonzero((events >= start) & (events < stop))
    return chosen, events[chosen] - start


@dataclass(frozen=True)
class _Cause:
    sets: RiskSets
    weights: Floats
    risks: Floats
    jumps: Floats
    totals: Floats

    def risk_set_means(self, columns: Columns) -> Floats:
        sums = sum(self.sets.slot_sums(x * self.risks[rows, None], rows) for rows, x in columns())
        return self.sets.at_risk(np.asarray(sums)) / self.totals


@dataclass(frozen=True)
class CoxExpansion(Expansion):
    """``score`` holds the martingale residuals, and ``information`` the expected events."""

    causes: list[_Cause]

    @classmethod
    def of(cls, rows: FollowUp, weights: Floats, eta: Floats) -> "CoxExpansion":
        log_likelihood, causes, observed, expected = 0.0, [], [], []
        for code, centred in enumerate(eta - eta.mean(axis=1, keepdims=True), start=1):
            sets, risks = RiskSets.of(rows, code), weights * np.exp(centred)
            jumps, totals = sets.hazard_jumps(weights[:, None], centred[:, None])
            observed.append(weights * (rows.cause == code))
            expected.append(risks * sets.accrued(jumps).of(slice(None))[:, 0].clip(0))
            log_likelihood += observed[-1] @ centred - np.sum(jumps * totals * np.log(totals))
            causes.append(_Cause(sets, weights, risks, jumps, totals))
        return cls(log_likelihood, np.subtract(observed, expected), np.array(expected), causes)

    def derivatives(self, columns: Columns) -> tuple[Floats, Floats]:
        gradient: Any = 0
        blocks: list[Any] = [0] * len(self.causes)
        sums: list[Any] = [0] * len(self.causes)
        for rows, x in columns():
            gradient = gradient + self.score[:, rows] @ x
            for k, cause in enumerate(self.causes):
                blocks[k] = blocks[k] + cross_products(x, self.information[k, rows])
                sums[k] = sums[k] + cause.sets.slot_sums(x * cause.risks[rows, None], rows)
        for block, total, cause in zip(blocks, sums, self.causes, strict=True):
            means = cause.sets.at_risk(total) / cause.totals
            block -= cross_products(means, (cause.jumps * cause.totals)[:, 0])
        return gradient.ravel(), block_diag(*blocks)

    def row_scores(self, columns: Columns) -> Iterator[tuple[slice, Floats]]:
        """The score residuals, which measure each row from the means of its risk sets."""
        means = [cause.risk_set_means(columns) for cause in self.causes]
        accrued = [c.sets.accrued(c.jumps * m) for c, m in zip(self.causes, means, strict=True)]
        tied = [cause.sets.tie_means(mean) for cause, mean in zip(self.causes, means, strict=True)]
        for rows, x in columns():
            parts = []
            for k, cause in enumerate(self.causes):
                part = x * self.score[k, rows, None] + cause.risks[rows, None] * accrued[k].of(rows)
                events, positions = _among(cause.sets.events, rows, len(cause.risks))
                part[positions] -= cause.weights[rows][positions, None] * tied[k][events]
                parts.append(part)
            yield rows, np.hstack(parts)
