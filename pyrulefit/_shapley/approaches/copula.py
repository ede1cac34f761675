"""The Gaussian copula approach (Aas, Jullum and Løland, 2021)."""

from pyrulefit._shapley.approaches.approach import (
    Sampler,
    Setting,
    Steps,
    Stepwise,
    check_n_samples,
)
from pyrulefit._shapley.approaches.margins import RankMargins
from pyrulefit._shapley.approaches.normal import NormalSampler


class Copula(Stepwise):
    """Conditional values for numeric predictors whose normal scores are jointly normal.

    Each predictor keeps the distribution that it has in the background, however skewed. Rules
    with up to two unknown predictors have closed forms.

    Parameters
    ----------
    n_samples : int, default=1024
        Draws for each row and coalition, from 64 to 131,072, rounded up to a power of two.

    Examples
    --------
    >>> approach = Copula(n_samples=256)
    """

    _name = "copula"

    def __init__(self, *, n_samples: int = 1024) -> None:
        self.n_samples = n_samples

    def _check(self) -> None:
        check_n_samples(self.n_samples)

    def _fit_steps(self, setting: Setting, steps: Steps) -> Sampler:
        return NormalSampler(
            setting, RankMargins(setting.background, setting.is_code), self.n_samples, steps
        )
