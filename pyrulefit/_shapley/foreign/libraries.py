"""What is known of a model from the library that made it: its scales, columns and trees."""

from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.base import BaseEstimator
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags
from sklearn.utils.validation import check_is_fitted

from pyrulefit._shapley import scales as names
from pyrulefit._shapley.foreign.containers import is_instance
from pyrulefit._shapley.foreign.table import FittedNames
from pyrulefit._shapley.scales import Scale, Scales
from pyrulefit._shapley.trees import catboost_trees, lightgbm_trees, sklearn_trees, xgboost_trees


def tree_library(model: Any) -> ModuleType | None:
    """The module that reads this model's trees, with ``read`` and ``category_columns``."""
    if is_instance(model, "xgboost", "Booster", "XGBModel"):
        return xgboost_trees
    if is_instance(model, "lightgbm", "Booster", "LGBMModel"):
        return lightgbm_trees
    if is_instance(model, "catboost", "CatBoost"):
        return catboost_trees
    return sklearn_trees if isinstance(model, sklearn_trees.MODELS) else None


def check_fitted(model: Any) -> None:
    library = type(model).__module__.partition(".")[0]
    if isinstance(model, BaseEstimator) and library in ("sklearn", "xgboost", "lightgbm"):
        check_is_fitted(model)
    if tree_library(model) is catboost_trees and not model.is_fitted():
        raise ValueError(f"This {type(model).__name__} is not fitted yet. Call fit first.")


def acceptable_table(model: Any, table: Any) -> Any:
    """The table, in pandas for LightGBM, which aborts on polars' or Arrow's categories."""
    model = getattr(model, "best_estimator_", model)
    model = model[-1] if isinstance(model, Pipeline) and len(model) == 1 else model
    is_lightgbm = tree_library(getattr(model, "__self__", model)) is lightgbm_trees
    return table.to_pandas() if is_lightgbm and hasattr(table, "to_pandas") else table


def fitted_names(model: Any) -> FittedNames:
    library = tree_library(model)
    if library is xgboost_trees:
        return FittedNames(xgboost_trees.booster_of(model).feature_names, are_expected=True)
    if library in (lightgbm_trees, catboost_trees):
        given = library.feature_names(model)
        return FittedNames(given, are_expected=hasattr(model, "feature_names_in_"))
    if (fit := _statsmodels_model(model)) is not None:
        # A formula finds its own columns. Without one, statsmodels goes by position.
        design = None if getattr(fit, "formula", None) else getattr(fit.data, "orig_exog", None)
        return FittedNames(list(design.columns) if isinstance(design, pd.DataFrame) else None)
    return FittedNames(getattr(model, "feature_names_in_", None), are_expected=True)


def scales_of(model: Any, some_rows: Callable[[], Any]) -> Scales:
    library = tree_library(model)
    if library is not None and library is not sklearn_trees:
        return library.scales(model)
    if len(classes := list(getattr(model, "classes_", []))):
        return _classifier_scales(model, classes, some_rows)
    if isinstance(model, HistGradientBoostingRegressor) and model.loss in ("poisson", "gamma"):
        link = Scale(lambda rows: np.log(model.predict(rows)), names.LOG_PREDICTION)
        return Scales(link, Scale(model.predict, names.PREDICTION))
    if _role(model) == "outlier_detector" and hasattr(model, "decision_function"):
        return Scales(Scale(model.decision_function, "score (negative for an outlier)"), None)
    if _role(model) in ("clusterer", "density_estimator", "outlier_detector"):
        return _cluster_scales(model, some_rows)
    function = getattr(model, "predict", model)
    if not callable(function) or isinstance(model, type):
        raise TypeError(
            "model must be a fitted model with a predict method, or a function of a table, "
            f"not {type(model).__name__}."
        )
    return Scales.single(Scale(function, _name_of_prediction(function)))


def _role(model: Any) -> str | None:
    return get_tags(model).estimator_type if isinstance(model, BaseEstimator) else None


def _statsmodels_model(results: Any) -> Any:
    is_results = type(results).__module__.startswith("statsmodels.")
    return getattr(results, "model", None) if is_results else None


def _name_of_prediction(function: Any) -> str:
    owner = getattr(function, "__self__", None)
    if _role(owner) not in (None, "regressor") and function.__name__ == "predict":
        return "predicted label, taken as a number"
    # For new rows, statsmodels leaves out the exposure and the offset that it was fitted with.
    fit = _statsmodels_model(owner)
    has_exposure, has_offset = (np.any(getattr(fit, part, None)) for part in ("exposure", "offset"))
    name = "rate per unit of exposure" if has_exposure else names.PREDICTION
    # GEE keeps its offset under another name.
    has_offset = has_offset or np.any(getattr(fit, "_offset", None))
    return f"{name} at an offset of 0" if has_offset else name


def _classifier_scales(model: Any, classes: list[Any], some_rows: Callable[[], Any]) -> Scales:
    if np.ndim(classes[0]):
        raise ValueError(
            "The model has several outputs, each with classes of its own. Pass a function that "
            "returns one number for each row, as in "
            "lambda rows: model.predict_proba(rows)[0][:, 1]."
        )
    chance = None
    if hasattr(model, "predict_proba"):
        chance = Scale(model.predict_proba, names.PROBABILITY)
    if not hasattr(model, "decision_function") or (len(classes) > 2 and _scores_pairs(model)):
        if chance is not None:
            return Scales.single(chance, classes)
        return Scales(_indicators(model, classes), None, classes, len(classes))
    if len(classes) > 2:
        return Scales(Scale(model.decision_function, names.SCORE), chance, classes, len(classes))
    name = names.SCORE
    if chance is not None:
        scores = np.asarray(model.decision_function(some_rows()))
        chances = np.asarray(model.predict_proba(some_rows()))[:, -1]
        if scores.size == chances.size and np.allclose(expit(scores.ravel()), chances, atol=1e-6):
            name = names.LOG_ODDS
    return Scales(Scale(model.decision_function, name), chance, classes)


def _scores_pairs(model: Any) -> bool:
    """Whether ``decision_function`` has a column for each pair of classes, as an SVC's may."""
    model = getattr(model, "best_estimator_", model)
    options = model.get_params() if isinstance(model, BaseEstimator) else {}
    return any(
        name.endswith("decision_function_shape") and value == "ovo"
        for name, value in options.items()
    )


def _indicators(model: Any, classes: list[Any]) -> Scale:
    return Scale(
        lambda rows: np.reshape(model.predict(rows), (-1, 1)) == np.array(classes),
        "indicator of predicting {}",
    )


def _cluster_scales(model: Any, some_rows: Callable[[], Any]) -> Scales:
    if not hasattr(model, "predict_proba"):
        raise ValueError(
            f"This {type(model).__name__} predicts labels, which are not quantities. Pass a "
            "function that returns one, such as lambda rows: model.predict(rows) == 0."
        )
    n_clusters = model.predict_proba(some_rows()).shape[1]
    return Scales.single(Scale(model.predict_proba, "probability of cluster {}"), range(n_clusters))
