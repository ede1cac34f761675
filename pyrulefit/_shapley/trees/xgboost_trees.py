"""Reading an XGBoost model from its JSON form, and asking it for margins."""

import json
from collections.abc import Callable
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import expit, softmax

from pyrulefit._shapley.scales import Scales, linked_scales
from pyrulefit._shapley.trees.forest import Forest, Request, Tree

_INVERSE_LINKS: dict[str, Callable[[Any], Any]] = {
    **dict.fromkeys(("binary:logistic", "binary:logitraw", "reg:logistic"), expit),
    **dict.fromkeys(("count:poisson", "reg:gamma", "reg:tweedie"), np.exp),
    **dict.fromkeys(("survival:cox", "survival:aft"), np.exp),
    **dict.fromkeys(("multi:softmax", "multi:softprob"), softmax),
}


def booster_of(model: Any) -> Any:
    return model.get_booster() if hasattr(model, "get_booster") else model


def category_columns(model: Any) -> list[int]:
    return [j for j, kind in enumerate(booster_of(model).feature_types or []) if kind == "c"]


def scales(model: Any) -> Scales:
    import xgboost

    booster = booster_of(model)
    learner = json.loads(booster.save_config())["learner"]
    objective, sizes = learner["objective"]["name"], learner["learner_model_param"]

    def margin(rows: Any) -> Any:
        if booster is model:
            rows = xgboost.DMatrix(rows, enable_categorical=True)
        return model.predict(rows, output_margin=True)

    return linked_scales(
        margin,
        _INVERSE_LINKS.get(objective),
        max(int(sizes["num_class"]), int(sizes.get("num_target", 1))),
        getattr(model, "classes_", [0, 1] if objective == "binary:hinge" else []),
    )


def read(request: Request) -> Forest | None:
    """The model's trees; None for a linear booster, no trees, or vectors in the leaves."""
    model, booster = request.model, booster_of(request.model)
    boosting = json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]
    content = boosting.get("gbtree", boosting)["model"]
    trees = content.get("trees")
    if not trees or int(trees[0]["tree_param"]["size_leaf_vector"]) > 1:
        return None
    # After early stopping the scikit-learn wrapper predicts from the best round; a Booster doesn't.
    if booster is not model and (best := booster.attr("best_iteration")) is not None:
        trees = trees[: content["iteration_indptr"][int(best) + 1]]
    weights = boosting.get("weight_drop") or content.get("weight_drop") or [1.0] * len(trees)
    stored, missing = content.get("cats", {}).get("enc", []), getattr(model, "missing", None)
    return Forest(
        [
            _tree(tree, weight)
            for tree, weight, output in zip(trees, weights, content["tree_info"], strict=False)
            if output == request.output
        ],
        lambda x: _encode(request.rows(x), stored, np.nan if missing is None else missing),
        precision=np.float32,
    )


def _tree(tree: dict[str, Any], weight: float) -> Tree:
    left, right, missing_left = tree["left_children"], tree["right_children"], tree["default_left"]
    codes = {}
    for node, start, size in zip(
        tree["categories_nodes"], tree["categories_segments"], tree["categories_sizes"], strict=True
    ):
        # XGBoost lists the categories that go right.
        codes[node] = tuple(tree["categories"][start : start + size])
        left[node], right[node], missing_left[node] = (
            right[node],
            left[node],
            1 - missing_left[node],
        )
    # One array holds both the thresholds, which a row must be strictly below, and the leaves.
    numbers = np.array(tree["split_conditions"], dtype=np.float32)
    below = np.nextafter(numbers, np.float32(-np.inf))
    value, cover = weight * numbers.astype(float), tree["sum_hessian"]
    return Tree(left, right, tree["split_indices"], below, missing_left, value, cover, codes)


def _encode(rows: Any, stored: list[dict[str, Any]], missing: float) -> np.ndarray:
    if sparse.issparse(rows):
        cells, rows = rows.tocoo(), np.full(rows.shape, np.nan)
        rows[cells.row, cells.col] = cells.data
    elif isinstance(rows, pd.DataFrame):
        rows = rows.copy(deep=False)
        for column, dtype in enumerate(rows.dtypes):
            if isinstance(dtype, pd.CategoricalDtype):
                codes = _training_codes(dtype.categories, stored[column] if stored else {})
                rows.isetitem(column, np.append(codes, np.nan)[rows.iloc[:, column].cat.codes])
        rows = rows.to_numpy(dtype=np.float32, na_value=np.nan)
    numbers = np.asarray(rows, dtype=np.float32)
    return np.where(numbers == np.float32(missing), np.float32(np.nan), numbers)


def _training_codes(categories: pd.Index, stored: dict[str, Any]) -> list[int]:
    """From version 3.1, XGBoost recodes a column's categories to those seen in training."""
    if not stored.get("values"):
        return list(range(len(categories)))
    trained, given = stored["values"], list(categories)
    if "offsets" in stored:
        trained = _cut(bytes(byte % 256 for byte in trained), stored["offsets"])
        given = [str(name).encode() for name in categories]
        if not set(given) <= set(trained):
            # From pandas, XGBoost cuts the joined names' UTF-8 bytes at counts of characters.
            # It does so in training and in prediction, and matches the pieces.
            lengths = (len(str(name)) for name in categories)
            given = _cut(b"".join(given), list(accumulate(lengths, initial=0)))
    code_of = {name: code for code, name in reversed(list(enumerate(trained)))}
    return [code_of.get(name, -1) for name in given]


def _cut(text: bytes, offsets: list[int]) -> list[bytes]:
    return [text[start:stop] for start, stop in pairwise(offsets)]
