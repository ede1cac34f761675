"""The arguments of ``explain``, checked and turned into a subject."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pyrulefit._data.arrays import Floats
from pyrulefit._data.messages import check_choice
from pyrulefit._models.rulefit import RuleFitModel
from pyrulefit._shapley.draws import ShapleyDraws
from pyrulefit._shapley.foreign.subject import foreign_subject
from pyrulefit._shapley.groups import Players
from pyrulefit._shapley.judge import Judge
from pyrulefit._shapley.own_subject import own_subject
from pyrulefit._shapley.subject import Subject


def subject_of(
    model: Any,
    X: Any,
    background: Any,
    weights: Any = None,
    *,
    scale: str = "link",
    output: Any = None,
    time: Any = None,
    needs_background: bool = True,
) -> Subject:
    check_choice("scale", scale, ("link", "response"))
    if weights is not None:
        weights = _checked_weights(weights, background)
    if isinstance(getattr(model, "best_estimator_", None), RuleFitModel):
        model = model.best_estimator_
    if isinstance(model, RuleFitModel):
        return own_subject(model, X, background, weights, scale=scale, output=output, time=time)
    if time is not None:
        raise ValueError(
            "time is for pyrulefit's own survival models. For another, pass a function that "
            "returns each row's risk at that time."
        )
    return foreign_subject(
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


def with_judge(
    draws: ShapleyDraws | None, subject: Subject, players: Players, *, is_marginal: bool = True
) -> ShapleyDraws | None:
    if draws is None:
        return None
    evidence = draws.ensemble.evidence
    judge = Judge.of(
        evidence, players.names, players.owner, subject.caveat, is_marginal=is_marginal
    )
    return replace(draws, judge=judge)
