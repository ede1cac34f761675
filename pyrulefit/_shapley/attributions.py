"""A table of Shapley values or interaction values, and the inference that draws allow on it."""

from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from pyrulefit._data.arrays import Floats
from pyrulefit._data.chunks import sampled_positions
from pyrulefit._data.errors import InputError
from pyrulefit._data.messages import check_level, warn
from pyrulefit._model.summary import tails
from pyrulefit._shapley.draws import Draws, Quantiles, Spread
from pyrulefit._study.effect_labels import effects_sentence

# A cell's interval sorts all its draws, which for a million rows would take half an hour.
_MOST_ROWS_FOR_IMPORTANCE = 10_000


class Attributions:
    """What ``Explanation`` and ``Interactions`` share. Intervals are computed when first asked."""

    def __init__(
        self,
        values: pd.DataFrame,
        data: pd.DataFrame,
        draws: Draws | None,
        weights: Floats | InputError | None,
        effects: Mapping[Any, str] | None = None,
    ) -> None:
        """``weights`` may be the error that a mean over the rows must raise for lack of them."""
        self.values, self.data, self._draws = values, data, draws
        self._weights = None if isinstance(weights, InputError) else weights
        self._refusal = weights if isinstance(weights, InputError) else None
        self._effects = {column: effects[column] for column in values} if effects else {}
        self._quantiles_at: dict[float, Quantiles] = {}

    @property
    def has_intervals(self) -> bool:
        """Whether the model has a posterior."""
        return self._draws is not None and self._draws.ensemble.n_draws > 0

    @property
    def _has_verdict(self) -> bool:
        return self.has_intervals and self._posterior().hypotheses.selected_by is None

    def interval(self, level: float = 0.95) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Lower and upper credible bounds for each cell of ``values``, taken one at a time."""
        quantiles = self._quantiles(level)
        return self._like_values(quantiles.lower), self._like_values(quantiles.upper)

    def minimum_effect(self, level: float = 0.95) -> pd.DataFrame:
        """ψ: the end of each interval that is nearer to zero, or 0 if the interval holds zero."""
        lower, upper, *_ = self._quantiles(level)
        return self._like_values(np.maximum(lower, 0) + np.minimum(upper, 0))

    def importance(self, level: float = 0.95) -> pd.DataFrame:
        """The mean absolute value of each column of ``values``, with its credible interval.

        Returns
        -------
        DataFrame
            ``mean_abs`` is the mean size of the values, and ``lower`` and ``upper`` bound the true
            one. ``lower`` is 0 where the values could all be 0. It is no test: see ``verdict``.
            ``ci_distance`` is the mean size of ψ, and ``share_significant`` the share of rows
            whose interval excludes zero.
            Without a posterior, all but ``mean_abs`` are NaN. The means and the share use any
            ``sample_weight`` of the explained rows. Of more than 10,000 rows, ``mean_abs`` uses
            all, and the other columns a fixed random 10,000, scaled to match it. With clusters,
            ``attrs["effects"]`` says for each row which comparison it rests on.
        """
        table = self._mean(self.values.abs()).to_frame("mean_abs")
        table[["lower", "upper", "ci_distance", "share_significant"]] = np.nan
        if self.has_intervals and (sample := self._sample_of_rows) is not None:
            of_sample = sample.importance(level)
            ratio = (table["mean_abs"] / of_sample["mean_abs"]).where(of_sample["mean_abs"] > 0, 1)
            for size in "lower", "upper", "ci_distance":
                table[size] = ratio * of_sample[size]
            table["share_significant"] = of_sample["share_significant"]
        elif self.has_intervals:
            psi = self.minimum_effect(level)
            table[["lower", "upper"]] = self._quantiles(level).importance_bounds(tails(level)).T
            table["ci_distance"] = self._mean(psi.abs())
            table["share_significant"] = self._mean(psi.ne(0))
        return self._with_effects(table)

    def band(self, level: float = 0.95) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Bounds that hold all rows of a column at once with probability ``level``."""
        check_level(level)
        half_width = self._spread.sd * np.quantile(self._spread.largest, level, axis=1)
        return self.values - half_width, self.values + half_width

    def verdict(self, level: float = 0.95) -> pd.DataFrame:
        """Whether each column is associated with the outcome, given the other predictors.

        The chance that any column is wrongly said to matter, the family-wise error, is at most
        ``1 - level``. The tests were made on the training rows when the model was fitted, and
        account for weights, clusters and imputation. Where that error does not hold, there is a
        warning, whose text is in ``attrs["caveat"]``. ``attrs["reasons"]`` then lists any of
        "grown rules", "wide table", "conditional approach" and "no tests".

        Returns
        -------
        DataFrame
            ``evidence`` is 1 less the p-value, so noise reaches 0.9 one time in ten. A column
            ``matters`` by Holm's procedure, from the evidence in ``attrs["needed"]``. For a pair,
            the p-value is adjusted for the number of pairs. The model's ``exposure``, and
            its pair with each of the ``modifiers``, were named in advance. Each is judged on its
            own, so it needs the evidence ``level``. They are listed in ``attrs["named"]``.
            ``attrs["effects"]`` is as in ``importance``.
        """
        self._posterior().hypotheses.require_whole_population()
        table = self._verdict(level)
        if caveat := self._posterior().hypotheses.caveat:
            warn(caveat)
        return self._with_effects(table)

    def _verdict(self, level: float) -> pd.DataFrame:
        """``verdict`` without its warning, for a caller that shows the caveat itself."""
        check_level(level)
        draws, columns = self._posterior(), self.values.columns
        if not draws.hypotheses.evidence:
            doubt = (draws.agreement(self.values.to_numpy()) <= 0).mean(axis=1)
            return draws.hypotheses.by_posterior(columns, level, doubt, draws.n_players)
        table = draws.hypotheses.by_tests(columns, level)
        # A pruned model may have no term left for a predictor.
        is_used = self.values.any()
        is_used[~is_used] = np.array([self._has_term(name) for name in columns[~is_used]], bool)
        table["matters"] &= is_used
        return table

    def _has_term(self, column: Any) -> bool:
        """Whether a predictor or pair has a term, even if it is constant in the explained rows."""
        draws = self._posterior()
        names = column if isinstance(column, tuple) else (column,)
        players = [set(draws.hypotheses.members[name]) for name in names]
        return any(
            coef and all(members & set(term.columns) for members in players)
            for term, coef in zip(draws.ensemble.terms, draws.ensemble.coef, strict=True)
        )

    def _posterior(self) -> Draws:
        if self._draws is None:
            raise ValueError(
                "Only a Bayesian rule ensemble has credible intervals. Fit one of pyrulefit's "
                'estimators with shrinkage="auto", "horseshoe" or "informative". If it is the last '
                "step of a Pipeline, call explain(pipe[-1], pipe[:-1].transform(X))."
            )
        self._draws.ensemble.require_draws()
        return self._draws

    def _quantiles(self, level: float) -> Quantiles:
        if level not in self._quantiles_at:
            self._quantiles_at[level] = self._posterior().quantiles(tails(level), self._weights)
        return self._quantiles_at[level]

    @cached_property
    def _sample_of_rows(self) -> "Attributions | None":
        rows = sampled_positions(len(self.values), _MOST_ROWS_FOR_IMPORTANCE)
        if len(rows) == len(self.values) or (draws := self._posterior().on_rows(rows)) is None:
            return None
        weights = None if self._weights is None else self._weights[rows]
        return Attributions(self.values.iloc[rows], self.data.iloc[rows], draws, weights)

    @cached_property
    def _spread(self) -> Spread:
        return self._posterior().spread(self.values.to_numpy())

    def _mean(self, table: pd.DataFrame) -> pd.Series:
        """The weighted mean of each column over the explained rows."""
        if self._refusal is not None:
            raise InputError(self._refusal.problem, self._refusal.cure)
        return self._ordering(table)

    def _ordering(self, table: pd.DataFrame) -> pd.Series:
        """Means by which to order columns, which are unweighted if the weights are unknown."""
        if self._weights is None:
            return table.mean()
        return pd.Series(np.average(table.to_numpy(float), 0, self._weights), table.columns)

    def _with_effects(self, table: pd.DataFrame) -> pd.DataFrame:
        if self._effects:
            table.attrs["effects"] = dict(self._effects)
        return table

    def _effects_sentence(self, columns: Iterable[Any], label: Callable[[str], str] = str) -> str:
        """Which effects these columns show, or "" without clusters. ``label`` words a name."""
        return effects_sentence(
            {
                " × ".join(map(label, column if isinstance(column, tuple) else [column])): effect
                for column in columns
                if (effect := self._effects.get(column))
            }
        )

    def _largest(self) -> str:
        """The end of a repr: the largest importances, and which effects they are."""
        if self._refusal is not None:
            return f"It has no importances. {self._refusal}"
        sizes = self._mean(self.values.abs()).nlargest(10)
        table = sizes.to_string(float_format="{:.4g}".format)
        effects = self._effects_sentence(sizes.index)
        return f"Largest mean absolute values:\n{table}\n{effects}".rstrip()

    def _like_values(self, cells: Floats) -> pd.DataFrame:
        return pd.DataFrame(cells, self.values.index, self.values.columns, copy=True)
