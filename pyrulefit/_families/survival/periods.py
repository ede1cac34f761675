"""Periods of follow-up: where they are cut, and who is at risk in each.

A period runs from after one cut up to and including the next, as in R's ``survSplit``.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from pyrulefit._data.arrays import Floats, Ints
from pyrulefit._families.survival.follow_up import FollowUp

ROUNDING = 1e-11
"""Times that differ by a smaller share than this are equal."""
EVENTS_PER_PERIOD = 30
# With fewer, a risk is biased at the time when an effect ends.
MOST_AUTOMATIC_PERIODS = 10
# A cut may move by this share of a period's events to reach a round time.
_LEEWAY = 0.3


def period_of(cuts: Sequence[float], times: Any) -> Any:
    """The position of the period that holds each time."""
    return _limits(cuts).searchsorted(times)


def _limits(cuts: Sequence[float]) -> Floats:
    return np.array(cuts, dtype=float) * (1 + ROUNDING)


def split(rows: FollowUp, cuts: Sequence[float]) -> Iterator[tuple[Ints, FollowUp]]:
    """For each period, the positions of the rows at risk in it and their follow-up within it."""
    limits = np.r_[-np.inf, _limits(cuts), np.inf]
    for start, end in pairwise(limits):
        members = np.flatnonzero((rows.time > start) & (rows.entry < end))
        own = rows.take(members)
        entry, time = np.maximum(own.entry, start), np.minimum(own.time, end)
        yield members, own._replace(entry=entry, time=time, cause=own.cause * (own.time <= end))


def automatic_cuts(event_times: Floats) -> tuple[float, ...]:
    """Round times that divide the events about equally, or none if the events are few.

    Each is the roundest time among at least 18 consecutive events, so it shows no event's own.
    """
    times = np.sort(event_times)
    n_periods = min(MOST_AUTOMATIC_PERIODS, len(times) // EVENTS_PER_PERIOD)
    cuts: list[float] = []
    for number in range(1, n_periods):
        ranks = (number + np.array([-_LEEWAY, 0, _LEEWAY])) * len(times) / n_periods
        cut = roundest(*times[ranks.astype(int)].tolist())
        # Ties can leave a period with next to no events.
        sizes = np.bincount(period_of([*cuts, cut], times), minlength=len(cuts) + 2)
        if cut > 0 and sizes.min() >= EVENTS_PER_PERIOD * (1 - 2 * _LEEWAY):
            cuts.append(cut)
    return tuple(cuts)


def roundest(low: float, middle: float, high: float) -> float:
    """The roundest number from ``low`` to ``high``; of several, the nearest to ``middle``."""
    if high <= low * (1 + 1e-9):
        return high
    powers = 10.0 ** (np.floor(np.log10(high)) - np.arange(12))
    units = np.outer(powers, [5, 2, 1]).ravel()
    firsts, lasts = np.ceil(low / units - 1e-9), np.floor(high / units + 1e-9)
    k = np.argmax(firsts <= lasts)
    return float(f"{np.clip(np.round(middle / units[k]), firsts[k], lasts[k]) * units[k]:.13g}")


def period_words(cuts: Sequence[float], period: int) -> str:
    """The period in words, such as "from time 2 to 5"."""
    if period == 0:
        return f"up to time {cuts[0]:.10g}"
    if period == len(cuts):
        return f"after time {cuts[-1]:.10g}"
    return f"from time {cuts[period - 1]:.10g} to {cuts[period]:.10g}"
