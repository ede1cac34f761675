"""A table of Shapley values or interaction values, and the inference that draws allow on it."""

from functools import cached_property

import numpy as np
import pandas as pd

from pyrulefit._data.arrays import Floats
from pyrulefit._data.messages import check_level
from pyrulefit._models.summary import tails
from pyrulefit._shapley.draws import Quantiles, ShapleyDraws, Spread

# The way that a column points is read from the same draws, which flatters the evidence even in a
# narrow table. docs/intervals.md has the error that this allowance gives.
_LEAST_TESTS = 50


def least_evidence(level: float, n_tests: int) -> float:
    """The evidence at which one of so many columns matters."""
    return round(1 - (1 - level) / max(_LEAST_TESTS, n_tests), 12)


class Attributions:
    """What ``Explanation`` and ``Interactions`` share. Intervals are computed when first asked."""

    def __init__(
        self, values: pd.DataFrame, data: pd.DataFrame, draws: ShapleyDraws | None
    ) -> None:
        self.values, self.data, self._draws = values, data, draws
        self._quantiles_at: dict[float, Quantiles] = {}

    @property
    def has_intervals(self) -> bool:
        """Whether the model has a posterior."""
        return self._draws is not None and self._draws.ensemble.n_draws > 0

    def interval(self, level: float = 0.95) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Lower and upper credible bounds for each cell of ``values``, taken one at a time."""
        quantiles = self._quantiles(level)
        return self._like_values(quantiles.lower), self._like_values(quantiles.upper)

    def minimum_effect(self, level: float = 0.95) -> pd.DataFrame:
        """ψ: the end of each interval that is nearer to zero, or 0 if the interval holds zero."""
        lower, upper, _ = self._quantiles(level)
        return self._like_values(np.maximum(lower, 0) + np.minimum(upper, 0))

    def importance(self, level: float = 0.95) -> pd.DataFrame:
        """One row for each column of ``values``, in their order.

        Returns
        -------
        DataFrame
            ``mean_abs`` is the mean size of the values. ``lower`` and ``upper`` bound that same
            mean, taken in each draw, with ``lower`` at most ``mean_abs``. A size is never
            negative, so a lower bound above zero shows nothing by itself: see :meth:`verdict`.
            ``ci_distance`` is the mean size of ψ, and ``share_significant`` the share of rows
            whose interval excludes zero.
            Without a posterior, all but ``mean_abs`` are NaN.
        """
        table = self.values.abs().mean().to_frame("mean_abs")
        table[["lower", "upper", "ci_distance", "share_significant"]] = np.nan
        if self.has_intervals:
            draws, psi = self._quantiles(level).mean_abs, self.minimum_effect(level)
            table[["lower", "upper"]] = np.quantile(draws, tails(level), axis=1).T
            # Noise adds to a size, so a small estimate can lie below nearly all of its draws.
            table["lower"] = table["lower"].clip(upper=table["mean_abs"])
            table["ci_distance"], table["share_significant"] = psi.abs().mean(), psi.ne(0).mean()
        return table

    def band(self, level: float = 0.95) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Bounds that hold all rows of a column at once with probability ``level``."""
        check_level(level)
        half_width = self._spread.sd * np.quantile(self._spread.largest, level, axis=1)
        return self.values - half_width, self.values + half_width

    def verdict(self, level: float = 0.95) -> pd.DataFrame:
        """Whether each column matters, judged over all rows and allowing for the many columns.

        Returns
        -------
        DataFrame
            ``evidence`` is the posterior probability that the column's values, taken together,
            point the way that they are estimated to. Noise often reaches 0.9. A column
            ``matters`` if the doubt that is left, times the number of columns or 50 if that is
            more, is at most ``1 - level``. For interactions that number counts every predictor
            and every pair that shares a rule, even after ``top``.

        Notes
        -----
        Judge predictors by marginal values. A conditional approach takes its estimated
        dependence as known, so even a predictor that the model never uses can matter under it.

        Doubt is counted in draws. With more columns than ``1 - level`` times the draws, a column
        matters if every draw agrees, and the allowance for further columns grows no stricter.
        """
        check_level(level)
        draws = self._posterior()
        doubt = (draws.agreement(self.values.to_numpy()) <= 0).mean(axis=1)
        matters = np.round(1 - doubt, 12) >= least_evidence(level, draws.weights.n_players)
        return pd.DataFrame({"matters": matters, "evidence": 1 - doubt}, self.values.columns)

    def _posterior(self) -> ShapleyDraws:
        if self._draws is None:
            raise ValueError(
                "Only a Bayesian rule ensemble has credible intervals. Fit a RuleFitRegressor or "
                'RuleFitClassifier with shrinkage="auto", "horseshoe" or "informative". If it is '
                "the last step of a Pipeline, call explain(pipe[-1], pipe[:-1].transform(X))."
            )
        self._draws.ensemble.require_draws()
        return self._draws

    def _quantiles(self, level: float) -> Quantiles:
        if level not in self._quantiles_at:
            self._quantiles_at[level] = self._posterior().quantiles(tails(level))
        return self._quantiles_at[level]

    @cached_property
    def _spread(self) -> Spread:
        return self._posterior().spread(self.values.to_numpy())

    def _like_values(self, cells: Floats) -> pd.DataFrame:
        return pd.DataFrame(cells, self.values.index, self.values.columns, copy=True)
