"""One row's survival curve as a function, in the form that scikit-survival's tools expect."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pyrulefit._data.arrays import Floats


@dataclass(frozen=True, eq=False)
class SurvivalFunction:
    """One less a row's risk: ``y`` at the times ``x``, with a constant hazard between them.

    It is 1 before ``x`` starts, and NaN after follow-up ends.
    """

    x: Floats
    y: Floats

    @property
    def domain(self) -> tuple[float, float]:
        return 0.0, float(self.x[-1])

    def __call__(self, times: Any) -> Any:
        logs = np.log(self.y.clip(1e-300))
        return np.exp(np.interp(times, self.x, logs, left=0, right=np.nan))
