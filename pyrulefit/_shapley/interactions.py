"""Shapley interaction values: how much of a prediction belongs to pairs of predictors."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from pyrulefit._data.arrays import Floats
from pyrulefit._data.errors import InputError
from pyrulefit._data.messages import check_integer, count
from pyrulefit._shapley.arguments import inputs_of, with_hypotheses
from pyrulefit._shapley.attributions import Attributions
from pyrulefit._shapley.closed_form import closed_form
from pyrulefit._shapley.draws import ShapleyDraws
from pyrulefit._shapley.groups import players_of
from pyrulefit._study.effect_labels import effect_labels


class Interactions(Attributions):
    """Interaction values of some rows, with credible intervals. ``explain_interactions`` makes it.

    Attributes
    ----------
    values : DataFrame
        A column for each pair that shares a rule, named by the two predictors, strongest first.
        It holds the pair's whole interaction; pairs that are not listed have none.
    main_effects : DataFrame
        Each predictor's Shapley value less half of each of its interactions.
    baseline : float
        The baseline plus a row's main effects and interactions is its prediction.
    data : DataFrame
        The explained rows.
    outcome : str
        What the values are measured in, as in ``Explanation``.
    """

    _draws: ShapleyDraws | None

    def __init__(
        self,
        values: pd.DataFrame,
        main_effects: pd.DataFrame,
        baseline: float,
        data: pd.DataFrame,
        draws: ShapleyDraws | None,
        outcome: str = "prediction",
        sample_weight: np.ndarray | InputError | None = None,
        effects: Mapping[Any, str] | None = None,
    ) -> None:
        super().__init__(values, data, draws, sample_weight, effects)
        self.main_effects, self.baseline, self.outcome = main_effects, baseline, outcome

    def __repr__(self) -> str:
        ranking = f" {self._largest()}" if self.values.size else ""
        n_rows, n_pairs = self.values.shape
        return f"Interactions of {count(n_pairs, 'pair')} in {count(n_rows, 'row')}.{ranking}"

    def top(self, n_pairs: int = 10) -> "Interactions":
        """Only the strongest pairs, whose intervals are quicker to compute than those of all."""
        check_integer("n_pairs", n_pairs, 1)
        return self._select(list(range(self.values.shape[1])[:n_pairs]))

    def _select(self, positions: list[int]) -> "Interactions":
        draws = self._draws and self._draws.select(positions)
        return Interactions(
            self.values.iloc[:, positions],
            self.main_effects,
            self.baseline,
            self.data,
            draws,
            self.outcome,
            self._refusal or self._weights,
            self._effects,
        )

    def to_array(self) -> Floats:
        """Shape (rows, predictors, predictors), as in shap: half of a pair on either side."""
        names = self.main_effects.columns
        first, second = (names.get_indexer(self.values.columns.get_level_values(k)) for k in (0, 1))
        cube = self.main_effects.to_numpy()[:, :, None] * np.eye(len(names))
        cube[:, first, second] = cube[:, second, first] = self.values.to_numpy() / 2
        return cube


def interactions_from(
    cells: Floats,
    teams: Sequence[tuple[int, ...]],
    names: Sequence[str],
    baseline: float,
    data: pd.DataFrame,
    draws: ShapleyDraws | None,
    outcome: str,
    weights: Floats | InputError | None,
    effects: Mapping[Any, str] | None = None,
) -> Interactions:
    """The result, strongest pair first. ``cells`` has the single players and then the pairs."""
    known = None if isinstance(weights, InputError) else weights
    strength = np.average(np.abs(cells), axis=0, weights=known)[len(names) :]
    ranked = len(names) + np.argsort(-strength, kind="stable")[: np.count_nonzero(strength)]
    sides = [[names[teams[team][side]] for team in ranked] for side in (0, 1)]
    pairs = pd.MultiIndex.from_arrays(sides, names=["first", "second"])
    return Interactions(
        pd.DataFrame(cells[:, ranked], data.index, pairs),
        pd.DataFrame(cells[:, : len(names)], data.index, list(names)),
        baseline,
        data,
        draws and draws.select(ranked.tolist()),
        outcome,
        weights,
        effects,
    )


def explain_interactions(
    model: Any,
    X: Any,
    *,
    background: Any = None,
    background_weights: Any = None,
    groups: Any = None,
    output: Any = None,
    sample_weight: Any = None,
) -> Interactions:
    """Exact marginal Shapley interaction values of the rows of ``X``.

    Parameters
    ----------
    model : estimator
        One of pyrulefit's estimators, or a tree, forest or gradient boosting model of
        scikit-learn, XGBoost, LightGBM or CatBoost.
    X, background, background_weights, groups, output, sample_weight
        As in ``explain``.

    Returns
    -------
    Interactions

    Examples
    --------
    >>> from sklearn.tree import DecisionTreeRegressor
    >>> X = pd.DataFrame({"a": [0, 0, 1, 1], "b": [0, 1, 0, 1]})
    >>> tree = DecisionTreeRegressor().fit(X, 4 * X["a"] * X["b"])
    >>> explain_interactions(tree, X, background=X).values["a", "b"].tolist()
    [1.0, -1.0, -1.0, 1.0]
    """
    inputs = inputs_of(
        model, X, background, background_weights, sample_weight=sample_weight, output=output
    )
    players = players_of(groups, inputs.schema, lambda: inputs.background)
    form = closed_form(inputs, players, order=2)
    if form is None:
        raise TypeError(
            f"Interaction values need a model that can be read exactly as rules, and this "
            f"{type(model).__name__} cannot. Use a rule ensemble, or a tree, forest or gradient "
            "boosting model of scikit-learn, XGBoost, LightGBM or CatBoost. Of a Pipeline, pass "
            "pipe[-1] with pipe[:-1].transform of the rows. explain takes any model."
        )
    pairs = [tuple(players.names[player] for player in team) for team in form.teams]
    members = {pair: [name for side in pair for name in players.members[side]] for pair in pairs}
    return interactions_from(
        form.cells,
        form.teams,
        players.names,
        form.baseline,
        inputs.data,
        with_hypotheses(form.draws, inputs, players),
        inputs.outcome,
        inputs.row_weights,
        effect_labels(inputs.effects, members),
    )
