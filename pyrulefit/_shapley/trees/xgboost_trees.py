"""Reading an XGBoost model from its JSON form, and asking it for margins."""

import json
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from pyrulefit._shapley.trees.forest import Forest, Rows, Tree

_LOG_ODDS = ("binary:logistic", "binary:logitraw", "reg:logistic")
_LOGS = ("count:poisson", "reg:gamma", "reg:tweedie", "survival:cox", "survival:aft")


def booster_of(model: Any) -> Any:
    return model.get_booster() if hasattr(model, "get_booster") else model


def margin(model: Any) -> tuple[Callable[[Any], Any], str]:
    """The output before the link, where trees add up, and its name."""
    import xgboost

    booster = booster_of(model)
    objective = json.loads(booster.save_config())["learner"]["objective"]["name"]
    if objective in _LOG_ODDS:
        name = f"log odds of {getattr(model, 'classes_', [0, 1])[1]}"
    elif objective in _LOGS:
        name = "log of prediction"
    else:
        name = "score for 1" if objective == "binary:hinge" else "prediction"
    if booster is not model:
        return partial(model.predict, output_margin=True), name
    return lambda rows: booster.predict(
        xgboost.DMatrix(rows, enable_categorical=True), output_margin=True
    ), name


def read(model: Any, rows: Rows) -> Forest | None:
    """None for a linear booster, or one with several outputs or no tree."""
    booster = booster_of(model)
    learner = json.loads(booster.save_raw("json"))["learner"]
    boosting, sizes = learner["gradient_booster"], learner["learner_model_param"]
    n_outputs = max(int(sizes["num_class"]), int(sizes.get("num_target", 1)))
    content = boosting.get("gbtree", boosting)["model"]
    if n_outputs > 1 or not content.get("trees"):
        return None
    trees = content["trees"]
    # After early stopping the scikit-learn wrapper predicts from the best round; a Booster doesn't.
    if booster is not model and (best := booster.attr("best_iteration")) is not None:
        trees = trees[: (int(best) + 1) * int(content["gbtree_model_param"]["num_parallel_tree"])]
    scales = boosting.get("weight_drop") or content.get("weight_drop") or [1.0] * len(trees)
    categories = _stored_categories(booster) if content.get("cats", {}).get("enc") else []
    missing = getattr(model, "missing", None)
    return Forest(
        [_tree(tree, scale) for tree, scale in zip(trees, scales, strict=False)],
        lambda x: _encode(rows(x), categories, np.nan if missing is None else missing),
        precision=np.float32,
    )


def _tree(tree: dict[str, Any], scale: float) -> Tree:
    left, right, missing_left = tree["left_children"], tree["right_children"], tree["default_left"]
    codes = {}
    for node, start, size in zip(
        tree["categories_nodes"], tree["categories_segments"], tree["categories_sizes"], strict=True
    ):
        # XGBoost lists the categories that go right.
        codes[node] = tree["categories"][start : start + size]
        left[node], right[node], missing_left[node] = (
            right[node],
            left[node],
            1 - missing_left[node],
        )
    # One array holds both the thresholds, which a row must be strictly below, and the leaves.
    numbers = np.array(tree["split_conditions"], dtype=np.float32)
    below = np.nextafter(numbers, np.float32(-np.inf))
    value = scale * numbers.astype(float)
    return Tree(left, right, tree["split_indices"], below, missing_left, value, codes)


def _stored_categories(booster: Any) -> list[pd.Index | None]:
    """From version 3.1, XGBoost recodes a column's categories to those seen in training."""
    stored = booster.get_categories(export_to_arrow=True).to_arrow()
    return [None if own is None else pd.Index(own.to_pylist()) for _, own in stored]


def _encode(rows: Any, categories: list[pd.Index | None], missing: float) -> np.ndarray:
    if isinstance(rows, pd.DataFrame):
        rows = rows.copy(deep=False)
        for place, dtype in enumerate(rows.dtypes):
            if isinstance(dtype, pd.CategoricalDtype):
                values, trained = rows.iloc[:, place], categories[place] if categories else None
                codes = (dtype.categories if trained is None else trained).get_indexer(values)
                rows.isetitem(place, np.where(values.isna(), np.nan, codes))
        rows = rows.to_numpy(dtype=np.float32, na_value=np.nan)
    numbers = np.asarray(rows, dtype=np.float32)
    return np.where(numbers == np.float32(missing), np.float32(np.nan), numbers)
