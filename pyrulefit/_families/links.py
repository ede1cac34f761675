"""The links between a linear predictor and a mean response."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from pyrulefit._data.arrays import Floats


@dataclass(frozen=True)
class Link:
    """``inverse`` maps a linear predictor to a mean, which lies between ``lower`` and ``upper``."""

    inverse: Callable[[Floats], Floats]
    lower: float = -np.inf
    upper: float = np.inf

    @property
    def is_identity(self) -> bool:
        """Whether the mean response is the linear predictor itself."""
        return self.inverse is np.asarray

    @property
    def gives_ratios(self) -> bool:
        """Whether an exponentiated effect is a ratio: of means, odds or hazards."""
        return self.lower == 0

    @property
    def mean_is_share(self) -> bool:
        """Whether the mean response is a probability."""
        return (self.lower, self.upper) == (0, 1)


def _risk(log_cumulative_hazard: Floats) -> Floats:
    return -np.expm1(-np.exp(log_cumulative_hazard))


IDENTITY = Link(np.asarray)
LOG = Link(np.exp, 0)
LOGIT = Link(expit, 0, 1)
COMPLEMENTARY_LOG_LOG = Link(_risk, 0, 1)

# The exponential of a very uncertain linear predictor, as of an outlying row or with few clusters,
# has a mean that a single draw decides, or none. So under a log link no draw counts for more than
# so many times the mean response at the estimate. That lowers a mean by under 2% up to a posterior
# SD of 0.8.
MOST_TIMES_ESTIMATE = 7.0
