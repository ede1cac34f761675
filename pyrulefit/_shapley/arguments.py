"""The arguments of ``explain``, checked and coded."""

from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from pyrulefit._data.arrays import Floats
from pyrulefit._data.messages import check_choice
from pyrulefit._estimators.base import RuleFitModel
from pyrulefit._shapley.draws import Draws
from pyrulefit._shapley.foreign.inputs import foreign_inputs
from pyrulefit._shapley.groups import Players
from pyrulefit._shapley.inputs import ShapleyInputs
from pyrulefit._shapley.own_inputs import own_inputs
from pyrulefit._study.arguments import row_weights, values_of, without_equal

_Draws = TypeVar("_Draws", bound=Draws)


def inputs_of(
    model: Any,
    X: Any,
    background: Any,
    weights: Any = None,
    *,
    sample_weight: Any = None,
    scale: str = "link",
    output: Any = None,
    time: Any = None,
    needs_background: bool = True,
) -> ShapleyInputs:
    check_choice("scale", scale, ("link", "response"))
    if weights is not None and background is None:
        raise ValueError("background_weights needs the rows that they weigh, as background=.")
    if isinstance(getattr(model, "best_estimator_", None), RuleFitModel):
        model = model.best_estimator_
    if isinstance(model, RuleFitModel):
        return own_inputs(
            model, X, background, weights, sample_weight, scale=scale, output=output, time=time
        )
    if time is not None:
        raise ValueError(
            "time is for pyrulefit's own survival models. For another, pass a function that "
            "returns each row's risk at that time."
        )
    weights = _foreign_weights("background_weights", weights, background)
    inputs = foreign_inputs(
        model, X, background, weights, scale=scale, output=output, needs_background=needs_background
    )
    return replace(inputs, row_weights=_foreign_weights("sample_weight", sample_weight, X))


def _foreign_weights(name: str, given: Any, table: Any) -> Floats | None:
    if given is None:
        return None
    n_rows = table.shape[0] if hasattr(table, "shape") else len(table)
    values = values_of(table, {name: given})[name]
    return without_equal(row_weights(name, values, np.ones(n_rows, dtype=bool)))


def with_hypotheses(
    draws: _Draws | None, inputs: ShapleyInputs, players: Players, *, is_marginal: bool = True
) -> _Draws | None:
    if draws is None:
        return None
    return replace(
        draws,
        hypotheses=inputs.hypotheses.for_players(
            players.names, players.owner, is_marginal=is_marginal
        ),
    )
