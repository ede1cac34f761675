"""The horizon at which risks are validated, and the weights of an outcome without censoring."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pyrulefit._data.arrays import Floats
from pyrulefit._data.errors import parameter
from pyrulefit._families.family import Family, Feature
from pyrulefit._families.survival.cox import Cox
from pyrulefit._families.survival.follow_up import FollowUp

_LATEST_QUANTILE, _LATEST_QUANTILE_OF_A_STRATUM = 0.75, 0.9
_LEAST_SHARE_OF_EVENTS_KEPT = 0.6


def horizon_of(family: Family, y: Floats, time: Any) -> float | None:
    """The ``time`` given, once checked, or else a round one. None if the outcome has no times.

    A quarter of the rows, and a tenth of each stratum's, are followed beyond the default.
    """
    if time is not None:
        family.require(Feature.TIME, "Leave out " + parameter("time") + ".")
    if not isinstance(family, Cox):
        return None
    rows = FollowUp.of(y)
    if time is not None:
        return family.checked_time(time, rows.stratum)
    times, event_times = pd.Series(rows.time), rows.time[rows.cause == 1]
    of_strata = times.groupby(rows.stratum).quantile(_LATEST_QUANTILE_OF_A_STRATUM)
    latest = min(times.quantile(_LATEST_QUANTILE), of_strata.min()) or times.max()
    unit = 10.0 ** np.floor(np.log10(latest))
    roundest = unit * max(digit for digit in (1, 2, 5) if digit * unit <= latest * (1 + 1e-9))
    candidates = [roundest, *(np.floor(latest / u + 1e-9) * u for u in unit / 10 ** np.arange(6))]
    needed = max(1, _LEAST_SHARE_OF_EVENTS_KEPT * np.sum(event_times <= latest))
    enough = [candidate for candidate in candidates if np.sum(event_times <= candidate) >= needed]
    return float(f"{enough[0] if enough else np.median(event_times):.6g}")


@dataclass(frozen=True)
class Uncensored:
    """Every row's outcome is known."""

    weights: Floats
    is_complete: bool = True

    def influence(self, terms: Floats) -> Floats:
        """The influence values of the mean of ``terms``, which include the ``weights``."""
        return terms
