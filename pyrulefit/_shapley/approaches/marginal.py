"""The marginal approach: unknown predictors come from the background, whatever is known."""

from pyrulefit._data.arrays import Mask
from pyrulefit._data.messages import check_choice
from pyrulefit._shapley.approaches.approach import Approach, Sampler, Setting
from pyrulefit._shapley.approaches.completions import Completion, Neighbours


class Marginal(Approach):
    """Marginal (interventional) values, which ignore the dependence between predictors.

    Parameters
    ----------
    grow : bool, default=False
        Start from 128 random background rows, and add more until the values reach the ``tol`` of
        ``explain`` or the rows run out. The baseline is the mean over the rows used.

    Examples
    --------
    >>> approach = Marginal(grow=True)
    """

    _name = "marginal"

    def __init__(self, *, grow: bool = False) -> None:
        self.grow = grow

    def _check(self) -> None:
        check_choice("grow", self.grow, (False, True))

    def _sampler(self, setting: Setting) -> Sampler:
        return _MarginalSampler(setting)


class _MarginalSampler(Sampler):
    def __init__(self, setting: Setting) -> None:
        self._setting = setting

    def complete(self, known: Mask, rows: slice) -> Completion:
        setting = self._setting
        return Neighbours.everyone(setting.background, setting.weights, len(setting.x[rows]))
