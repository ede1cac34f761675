"""The round times, around a horizon, at which a report compares risks."""

import numpy as np

from pyrulefit._families.survival.cox import Cox
from pyrulefit._families.survival.follow_up import FollowUp

_N_EARLIER, _LEAST_EVENTS, _LEAST_AT_RISK = 2, 10, 20
_LEAST_SHARE_AT_RISK = 0.1
# A time closer than this to the horizon, as a ratio of lengths of follow-up, tells nothing new.
_LEAST_RATIO = 1.4


def reported_times(family: Cox, rows: FollowUp, horizon: float) -> list[float]:
    """The horizon, up to two earlier times and one later, in order.

    They lie 1, 2 or 5 times a power of ten after the start. An earlier one needs ten events before
    it. A later one needs a tenth of the largest risk set, and twenty rows, to be still at risk.
    """
    if (length := horizon - family.start) <= 0:
        return [horizon]
    powers = 10.0 ** (np.floor(np.log10(length)) + np.arange(-1, 2)).repeat(3)
    lengths = powers * np.tile([1, 2, 5], 3)
    times = lengths + np.round(family.start / powers * 10) * powers / 10
    events = np.sort(rows.time[rows.cause == 1])
    is_early = (times - family.start) * _LEAST_RATIO <= length
    is_early &= events.searchsorted(times, "right") >= _LEAST_EVENTS
    least = max(_LEAST_AT_RISK, _LEAST_SHARE_AT_RISK * rows.n_at_risk(rows.time).max())
    is_late = (times - family.start >= _LEAST_RATIO * length) & (times <= min(family.ends))
    is_late &= rows.n_at_risk(times) >= least
    others = np.r_[times[is_early][-_N_EARLIER:], times[is_late][:1]]
    return sorted({horizon, *(float(f"{time:.12g}") for time in others)})
