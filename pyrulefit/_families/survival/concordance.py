"""Harrell's concordance, with weights, delayed entry and strata, in O(n log² n) time."""

import numpy as np

from pyrulefit._data.arrays import Floats, Ints
from pyrulefit._data.errors import InputError
from pyrulefit._families.survival.follow_up import FollowUp
from pyrulefit._families.survival.risk_sets import RiskSets


def concordance(rows: FollowUp, scores: Floats, weights: Floats) -> tuple[float, Floats]:
    """The share of comparable pairs in which the earlier event has the higher score.

    An event of cause 1 is compared with each row of its stratum that was at risk then, unless that
    row had the event at the same time. Tied scores count as half. Each row's influence value is
    returned too.
    """
    sets, ranks = RiskSets.of(rows, 1), np.unique(scores, return_inverse=True)[1]
    events, slots, exits = sets.events, sets.slots, sets.exit.copy()
    exits[events] -= 1
    ends, end_ranks = np.r_[sets.entry, exits], np.r_[ranks, ranks]
    # First each row meets the events that it outlasted, and then each event meets those rows.
    sums = _sums_before(slots, -ranks[events], weights[events], ends, -end_ranks)
    agreeing, compared = sums[:, len(scores) :] - sums[:, : len(scores)]
    sums = _sums_before(ends, end_ranks, np.r_[weights, -weights], slots + 1, ranks[events])
    agreeing[events] += sums[0]
    compared[events] += sums[1]
    if (n_pairs := weights @ compared) < 1e-9:
        raise InputError("No row outlasts another's event, so there is no concordance.")
    share = float(weights @ agreeing / n_pairs)
    return share, 2 * len(scores) * (agreeing - share * compared) / n_pairs


def _sums_before(keys: Ints, ranks: Ints, mass: Floats, limits: Ints, query_ranks: Ints) -> Floats:
    """For each query, the mass with a key below its limit: of a lower rank, and in all.

    An equal rank counts as half. Two ranks first differ in exactly one binary digit, so one search
    for each digit finds them all.
    """
    span = max(keys.max(initial=0), limits.max(initial=0)) + 1
    lowest = min(ranks.min(initial=0), query_ranks.min(initial=0))
    ranks, query_ranks = ranks - lowest, query_ranks - lowest

    def within(groups: Ints, query_groups: Ints) -> Floats:
        order = np.argsort(codes := groups * span + keys)
        totals, starts = np.r_[0, mass[order].cumsum()], query_groups * span
        ends, begins = codes[order].searchsorted([starts + limits, starts])
        return totals[ends] - totals[begins]

    lower = within(ranks, query_ranks) / 2
    for digit in range(int(query_ranks.max(initial=0)).bit_length()):
        leading = query_ranks >> digit
        lower += (leading & 1) * within(ranks >> digit, leading - 1)
    return np.array([lower, within(0 * ranks, 0 * query_ranks)])
