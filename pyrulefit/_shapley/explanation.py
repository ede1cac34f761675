"""The one result type that ``explain`` returns and every plot reads."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from pyrulefit._data.errors import InputError
from pyrulefit._data.messages import check_choice, check_level, count, warn
from pyrulefit._shapley.attributions import Attributions
from pyrulefit._shapley.draws import Draws, ShapleyDraws


class Explanation(Attributions):
    """Shapley values of some rows, with their credible intervals. ``explain`` makes it.

    Attributes
    ----------
    values : DataFrame
        The index of the rows, and a column for each predictor or group.
    baseline : float
        The baseline plus a row's values is its prediction, on the scale that ``outcome`` names.
        For a row with gaps, that is the prediction with each gap at its expected value.
    data : DataFrame
        The explained rows.
    groups : dict of str to list of str
        The predictors behind each column of ``values``.
    approach : str
    method : str
        How the values were computed, in words, such as "closed form" or "all 64 coalitions".
    outcome : str
        What the values are measured in, for an axis: the outcome's name, "prediction", or words
        such as "log odds of diabetes" and "log odds of status = case".
    monte_carlo_error : DataFrame
        The standard error that sampling left in each value; zero where values are exact.
    """

    def __init__(
        self,
        values: pd.DataFrame,
        baseline: float,
        data: pd.DataFrame,
        *,
        groups: Mapping[str, Sequence[str]],
        approach: str,
        method: str = "closed form",
        outcome: str = "prediction",
        monte_carlo_error: np.ndarray | None = None,
        draws: Draws | None = None,
        sample_weight: np.ndarray | InputError | None = None,
        effects: Mapping[str, str] | None = None,
        by_level: Callable[[Any], dict[Any, "Explanation"]] | None = None,
    ) -> None:
        super().__init__(values, data, draws, sample_weight, effects)
        self.baseline, self.approach, self.outcome = baseline, approach, outcome
        self.method, self._explain_levels = method, by_level
        self._levels: dict[Any, dict[Any, Explanation]] = {}
        self.groups = {name: list(members) for name, members in groups.items()}
        self.monte_carlo_error = self._like_values(
            np.zeros(values.shape) if monte_carlo_error is None else monte_carlo_error
        )

    def __repr__(self) -> str:
        return (
            f"Explanation of {count(len(self.values), 'row')} by {self.approach} Shapley values, "
            f"baseline {self.baseline:.4g}. {self._largest()}"
        )

    def importance(self, level: float = 0.95, *, by: str | None = None) -> pd.DataFrame:
        """The mean absolute Shapley value of each predictor, with its credible interval.

        Parameters
        ----------
        level : float, default=0.95
        by : str, optional
            One of the ``modifiers`` of a model without an exposure. The table is then indexed by
            (level, predictor), and each level's rows are compared with that level's own.

        Returns
        -------
        DataFrame
            ``mean_abs``, ``lower``, ``upper``, ``ci_distance`` and ``share_significant``, as
            ``Interactions.importance`` describes them.
        """
        if by is None:
            return super().importance(level)
        tables = {label: own.importance(level) for label, own in self._by_level(by).items()}
        table = pd.concat(tables, names=[by, "predictor"])
        alone = [name for name, members in self.groups.items() if members == [by]]
        return self._with_effects(table.drop(index=alone, level="predictor"))

    def verdict(self, level: float = 0.95, *, by: str | None = None) -> pd.DataFrame:
        """Whether each predictor is associated with the outcome, given the others.

        The chance that any is wrongly said to matter, the family-wise error, is at most
        ``1 - level``. The tests are those of the training rows, so the verdict on rows that are a
        subgroup of them is refused: use ``by``.

        Parameters
        ----------
        level : float, default=0.95
        by : str, optional
            One of the ``modifiers`` of a model without an exposure. The table is then indexed by
            (level, predictor), and the error is over all its rows. ``differs`` says whether the
            predictor's curve in that level differs from its curve in the others, with the same
            error, and ``difference_evidence`` is 1 less that test's p-value.

        Returns
        -------
        DataFrame
            ``matters`` and ``evidence``, with the ``attrs`` that ``Interactions.verdict``
            describes.
        """
        if by is None:
            return super().verdict(level)
        table = self._verdict_by(by, level)
        if caveat := self._posterior().hypotheses.caveat:
            warn(caveat)
        return self._with_effects(table)

    def _verdict_by(self, by: str, level: float) -> pd.DataFrame:
        check_level(level)
        hypotheses, schema = self._posterior().hypotheses, self._posterior().ensemble.schema
        column = hypotheses.subgroup_column(schema, by)
        if not hypotheses.evidence:
            raise InputError("This model holds no tests by subgroup.", "Fit it again.")
        return hypotheses.by_subgroup(schema, column, level)

    def _by_level(self, by: str) -> dict[Any, "Explanation"]:
        """The explanation of each level's rows, against a background from that level."""
        if self._explain_levels is None:
            if self._draws is not None:
                self._draws.hypotheses.subgroup_column(self._draws.ensemble.schema, by)
            raise InputError(
                "Only pyrulefit's own models give results by subgroup.",
                "Explain each subgroup's rows, with those rows as the background.",
            )
        if by not in self._levels:
            self._levels[by] = self._explain_levels(by)
        return self._levels[by]

    def by_term(self, row: Hashable, *, predictor: str | None = None) -> pd.DataFrame:
        """What each term adds for one row, largest first.

        Parameters
        ----------
        row : label in the index of values
        predictor : str, optional
            Show only the terms' shares of this predictor's, or group's, Shapley value.

        Returns
        -------
        DataFrame
            ``term`` in words, its ``kind``, its ``value`` (1 if a rule fired), its
            ``coefficient`` and its ``contribution``, which is measured from the background: a
            rule that did not fire contributes too. With the first row, the baseline, the
            contributions add up to the prediction; for a ``predictor`` there is no such row and
            they add up to its Shapley value.
        """
        if self._draws is None:
            raise ValueError("Only pyrulefit's own rule ensembles have terms to list.")
        if not isinstance(self._draws, ShapleyDraws):
            raise ValueError('Terms add up only on the link scale. Explain with scale="link".')
        if predictor is not None:
            check_choice("predictor", predictor, list(self.values.columns))
        ensemble, position = self._draws.ensemble, self._position(row)
        weights = np.zeros(len(ensemble.terms))
        for player, terms, part in self._draws.weights.for_rows(slice(position, position + 1)):
            if predictor in (None, self.values.columns[player]):
                weights[terms] += part[:, 0]
        table = ensemble.describe(ensemble.rows(self.data.iloc[[position]]).x)
        table["contribution"] = weights * ensemble.coef
        table = table[table["contribution"] != 0].sort_values(
            "contribution", key=abs, ascending=False
        )
        if predictor is None:
            first = {"term": ["baseline"], "kind": ["baseline"], "contribution": [self.baseline]}
            table = pd.concat([pd.DataFrame(first), table])[table.columns]
        return table.reset_index(drop=True)

    def to_frame(self, level: float = 0.95) -> pd.DataFrame:
        """A long table: ``row``, ``predictor``, ``value``, ``shapley``, ``lower``, ``upper``."""
        n_rows, n_players = self.values.shape
        lower, upper = self.interval(level) if self.has_intervals else (self.values * np.nan,) * 2
        columns = {
            "row": self.values.index.to_flat_index().repeat(n_players),
            "predictor": np.tile(self.values.columns, n_rows),
            "value": self._player_data().to_numpy(dtype=object).ravel(),
            "shapley": self.values.to_numpy().ravel(),
            "lower": lower.to_numpy().ravel(),
            "upper": upper.to_numpy().ravel(),
        }
        return pd.DataFrame(columns)

    def to_shap(self) -> Any:
        """A ``shap.Explanation``, for that package's plots. Factors are shown by their labels."""
        try:
            import shap
        except ImportError:
            raise ImportError("to_shap needs the shap package: pip install shap") from None
        shown = self._player_data()
        coded = shown.apply(
            lambda c: (
                c.cat.codes.where(c.notna()) if isinstance(c.dtype, pd.CategoricalDtype) else c
            )
        )
        return shap.Explanation(
            self.values.to_numpy(),
            base_values=np.full(len(self.values), self.baseline),
            data=coded.to_numpy(dtype=float),
            display_data=shown.to_numpy(dtype=object),
            feature_names=list(self.values.columns),
        )

    def _player_data(self) -> pd.DataFrame:
        """The predictor's own value in each cell of ``values``; NaN for a group of several."""
        columns = {
            name: self.data[members[0]].array if len(members) == 1 else np.nan
            for name, members in self.groups.items()
        }
        return pd.DataFrame(columns, self.values.index)

    def _position(self, row: Hashable) -> int:
        positions = np.flatnonzero(self.values.index.isin([row]))
        if len(positions) != 1:
            raise KeyError(
                f"{count(len(positions), 'explained row')} have the label {row!r}. Give a label "
                f"that occurs once in values.index, such as {self.values.index.tolist()[0]!r}."
            )
        return int(positions[0])
