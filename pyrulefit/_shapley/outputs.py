"""Which output of someone else's model is explained, and what it is called."""

import sys
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit
from sklearn.ensemble import HistGradientBoostingRegressor

from pyrulefit._data.arrays import Floats
from pyrulefit._data.messages import count, listed
from pyrulefit._shapley.trees import xgboost_trees

_ONE_OUTPUT = (
    "Pass a function that returns one number for each row, as in "
    "lambda rows: model.predict_proba(rows)[:, 0]."
)


class Output(NamedTuple):
    function: Callable[[Any], Any]
    name: str

    def __call__(self, rows: Any) -> Floats:
        given = self.function(rows)
        try:
            values = np.asarray(given, dtype=float)
        except (TypeError, ValueError):
            raise ValueError(f"The model's predictions are not numbers. {_ONE_OUTPUT}") from None
        if values.shape not in ((len(rows),), (len(rows), 1)):
            raise ValueError(
                f"For {count(len(rows), 'row')} the model returned an array of shape "
                f"{values.shape}. {_ONE_OUTPUT}"
            )
        if not np.isfinite(values).all():
            raise ValueError(
                "The model returned a missing or infinite prediction. Shapley values need one for "
                "every mixture of a row of X with the background: fill in the gaps of both, and "
                "clip probabilities before taking log odds."
            )
        return values.ravel()


def is_xgboost(model: Any) -> bool:
    xgboost = sys.modules.get("xgboost")
    return xgboost is not None and isinstance(model, xgboost.Booster | xgboost.XGBModel)


def fitted_names(model: Any) -> Any:
    if is_xgboost(model):
        return xgboost_trees.booster_of(model).feature_names
    return getattr(model, "feature_names_in_", None)


def output_of(model: Any, some_rows: Any) -> Output:
    """The scale on which the model adds up, if it has one."""
    classes = list(getattr(model, "classes_", []))
    if classes and (len(classes) != 2 or np.ndim(classes[0])):
        raise ValueError(
            f"The model has several outputs or more than two classes ({listed(classes)}). "
            + _ONE_OUTPUT
        )
    if is_xgboost(model):
        return Output(*xgboost_trees.margin(model))
    if classes:
        return _classifier_output(model, classes[1], some_rows)
    if isinstance(model, HistGradientBoostingRegressor) and model.loss in ("poisson", "gamma"):
        return Output(lambda rows: np.log(model.predict(rows)), "log of prediction")
    function = getattr(model, "predict", model)
    if not callable(function) or isinstance(model, type):
        raise TypeError(
            "model must be a fitted model with a predict method, or a function of a table, "
            f"not {type(model).__name__}."
        )
    return Output(function, "prediction")


def _classifier_output(model: Any, event: Any, some_rows: Any) -> Output:
    has_score, has_chance = hasattr(model, "decision_function"), hasattr(model, "predict_proba")
    chance = Output(lambda rows: model.predict_proba(rows)[:, 1], f"probability of {event}")
    if not has_score:
        return chance if has_chance else Output(lambda r: model.predict(r) == event, chance.name)
    is_log_odds = has_chance and np.allclose(
        expit(model.decision_function(some_rows)), chance(some_rows), atol=1e-6
    )
    return Output(
        model.decision_function, f"{'log odds of' if is_log_odds else 'score for'} {event}"
    )
