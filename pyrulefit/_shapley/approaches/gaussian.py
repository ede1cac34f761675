"""The Gaussian approach (Aas, Jullum and Løland, 2021)."""

from pyrulefit._shapley.approaches.approach import (
    Sampler,
    Setting,
    Steps,
    Stepwise,
    check_n_samples,
)
from pyrulefit._shapley.approaches.margins import LinearMargins
from pyrulefit._shapley.approaches.normal import NormalSampler


class Gaussian(Stepwise):
    """Conditional values for numeric predictors that are jointly normal.

    The mean and covariance are the background's, and the covariance may be singular. For a rule
    ensemble or a linear model, linear terms, hinges and rules with up to two unknown predictors
    have closed forms, and only the rest is sampled.

    Parameters
    ----------
    n_samples : int, default=1024
        Draws for each row and coalition, from 64 to 131,072, rounded up to a power of two.

    Examples
    --------
    >>> approach = Gaussian(n_samples=4096)
    """

    _name = "gaussian"

    def __init__(self, *, n_samples: int = 1024) -> None:
        self.n_samples = n_samples

    def _check(self) -> None:
        check_n_samples(self.n_samples)

    def _fit_steps(self, setting: Setting, steps: Steps) -> Sampler:
        return NormalSampler(setting, LinearMargins(setting.background), self.n_samples, steps)
