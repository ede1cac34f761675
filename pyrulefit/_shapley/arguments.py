"""The arguments of ``explain``, checked and coded."""

from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from pyrulefit._data.arrays import Floats, Mask
from pyrulefit._data.errors import InputError, parameter
from pyrulefit._data.messages import check_choice
from pyrulefit._estimators.base import RuleFitModel
from pyrulefit._shapley.draws import Draws
from pyrulefit._shapley.foreign.inputs import foreign_inputs
from pyrulefit._shapley.groups import Players
from pyrulefit._shapley.inputs import ShapleyInputs
from pyrulefit._shapley.own_inputs import own_inputs
from pyrulefit._study.arguments import row_numbers

_Draws = TypeVar("_Draws", bound=Draws)


def inputs_of(
    model: Any,
    X: Any,
    background: Any,
    weights: Any = None,
    *,
    scale: str = "link",
    output: Any = None,
    time: Any = None,
    needs_background: bool = True,
) -> ShapleyInputs:
    check_choice("scale", scale, ("link", "response"))
    if weights is not None:
        weights = _checked_weights(weights, background)
    if isinstance(getattr(model, "best_estimator_", None), RuleFitModel):
        model = model.best_estimator_
    if isinstance(model, RuleFitModel):
        return own_inputs(model, X, background, weights, scale=scale, output=output, time=time)
    if time is not None:
        raise ValueError(
            "time is for pyrulefit's own survival models. For another, pass a function that "
            "returns each row's risk at that time."
        )
    return foreign_inputs(
        model, X, background, weights, scale=scale, output=output, needs_background=needs_background
    )


def _checked_weights(given: Any, background: Any) -> Floats:
    if background is None:
        raise ValueError("background_weights needs the rows that they weigh, as background=.")
    try:
        weights = np.asarray(given, dtype=float)
    except (TypeError, ValueError):
        raise ValueError(
            "background_weights must be numbers, one for each row of background."
        ) from None
    n_rows = background.shape[0] if hasattr(background, "shape") else len(background)
    if weights.shape != (n_rows,):
        raise ValueError(
            f"background_weights needs one number for each of the {n_rows:,} rows of "
            f"background, but has the shape {weights.shape}."
        )
    both_labelled = isinstance(given, pd.Series) and isinstance(background, pd.DataFrame)
    if both_labelled and not given.index.equals(background.index):
        raise ValueError(
            "background_weights and background have different indexes. Align them, as in "
            "weights.loc[background.index]."
        )
    if not (np.isfinite(weights).all() and weights.min() >= 0 and weights.any()):
        raise ValueError("background_weights must be finite, not negative, and not all zero.")
    return weights / weights.max()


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


def explained_weights(given: Any, X: Any, inputs: ShapleyInputs) -> Floats | None:
    usable = np.ones(len(inputs.x), dtype=bool) if inputs.usable is None else inputs.usable
    return row_weights("sample_weight", given, X, usable)


def row_weights(name: str, given: Any, X: Any, usable: Mask) -> Floats | None:
    """The checked weights of the usable rows of ``X``. The largest is 1."""
    if given is None:
        return None
    is_labelled = isinstance(given, pd.Series) and isinstance(X, pd.DataFrame)
    if is_labelled and len(given) == len(X) and not given.index.equals(X.index):
        problem = parameter(name) + " and X have different indexes."
        raise InputError(problem, "Align them, as in weights.loc[X.index].")
    weights = row_numbers(name, given, usable)[usable]
    if weights.min() < 0 or not weights.any():
        problem = parameter(name) + " must not be negative, nor all zero."
        raise InputError(problem, "A weight is how many people a row stands for.")
    return weights / weights.max()
