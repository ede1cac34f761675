"""Reading a CatBoost model from its JSON form, and asking it for raw values."""

import json
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import expit, softmax

from pyrulefit._data.arrays import Floats
from pyrulefit._shapley.scales import Scale, Scales, linked_scales
from pyrulefit._shapley.trees.catboost_lookups import tabulate_splits
from pyrulefit._shapley.trees.forest import Forest, Request
from pyrulefit._shapley.trees.lookup_trees import Lookup, Node, Threshold, TooManyNodesError, expand

_INVERSE_LINKS: dict[str, Any] = {
    **dict.fromkeys(("Logloss", "CrossEntropy", "Focal"), expit),
    **dict.fromkeys(("MultiLogloss", "MultiCrossEntropy"), expit),
    **dict.fromkeys(("Poisson", "Tweedie", "Cox", "SurvivalAft"), np.exp),
    "MultiClass": softmax,
    # Not expit itself, which would make these separate outcomes rather than classes.
    "MultiClassOneVsAll": lambda scores: expit(scores),
}


def feature_names(model: Any) -> list[Any]:
    """CatBoost numbers the columns that had no names."""
    numbers = list(range(len(model.feature_names_)))
    return numbers if model.feature_names_ == list(map(str, numbers)) else model.feature_names_


def category_columns(model: Any) -> list[int]:
    return model.get_cat_feature_indices()


def scales(model: Any) -> Scales:
    import catboost

    def margin(rows: Any) -> Any:
        return catboost.CatBoost.predict(model, rows, prediction_type="RawFormulaVal")

    options = json.loads(dict(model.get_metadata()).get("params", "{}"))
    loss = options.get("loss_function", {}).get("type")
    if loss == "RMSEWithUncertainty":
        return Scales(Scale(margin, "mean and log SD"), Scale(model.predict, "mean and variance"))
    n_margins = len(model.get_leaf_values()) // model.get_tree_leaf_counts().sum()
    return linked_scales(margin, _INVERSE_LINKS.get(loss), n_margins, model.classes_)


def read(request: Request) -> Forest | None:
    """The model's trees; None for text, embeddings, or combinations of too many categories."""
    model = request.model
    if model.get_text_feature_indices() or model.get_embedding_feature_indices():
        return None
    with TemporaryDirectory() as folder:
        model.save_model(str(path := Path(folder, "model.json")), format="json")
        content = json.loads(path.read_bytes())
    seen, codes, levels = np.vstack(request.seen), {}, {}
    for column in category_columns(model):
        codes[column], first_rows = np.unique(seen[:, column], return_index=True)
        levels[column] = _columns(request.rows(seen[first_rows]), [column], object)[:, 0]
    numeric = content["features_info"].get("float_features", [])
    try:
        lookups = tabulate_splits(content, levels, seen.shape[1])
        trees = expand(_roots(content, lookups, request.output))
    except TooManyNodesError:
        return None
    return Forest(trees, lambda x: _encode(x, request.rows(x), numeric, codes))


def own_path_values(request: Request, x: Floats) -> Floats:
    """CatBoost's own path-dependent values, which share a combination's value among its columns."""
    import catboost

    pool = catboost.Pool(request.rows(x), cat_features=category_columns(request.model))
    values = request.model.get_feature_importance(pool, type="ShapValues")
    return values.reshape(len(x), -1, values.shape[-1])[:, request.output, :-1]


def _encode(
    x: Floats, rows: Any, numeric: list[dict[str, Any]], codes: dict[int, Floats]
) -> np.ndarray:
    """Numbers as float32, with a missing one at either end, and categories by their rank."""
    features = np.zeros(x.shape, dtype=np.float32)
    columns = [feature["flat_feature_index"] for feature in numeric]
    gaps = [
        np.inf if feature["nan_value_treatment"] == "AsTrue" else -np.inf for feature in numeric
    ]
    numbers = _columns(rows, columns, np.float32)
    features[:, columns] = np.where(np.isnan(numbers), gaps, numbers)
    for column, distinct in codes.items():
        features[:, column] = distinct.searchsorted(x[:, column])
    return features


def _columns(rows: Any, columns: list[int], dtype: type) -> np.ndarray:
    if isinstance(rows, pd.DataFrame):
        return rows.iloc[:, columns].astype(dtype).to_numpy()
    return (rows.toarray() if sparse.issparse(rows) else rows)[:, columns].astype(dtype)


def _roots(content: dict[str, Any], lookups: dict[int, Lookup], output: int) -> list[Node]:
    numeric, factor = content["features_info"].get("float_features"), content["scale_and_bias"][0]

    def test_of(split: dict[str, Any]) -> Threshold | Lookup:
        if split["split_type"] != "FloatFeature":
            return lookups[split["split_index"]]
        column = numeric[split["float_feature_index"]]["flat_feature_index"]
        return Threshold(column, split["border"])

    def symmetric(tree: dict[str, Any]) -> Node:
        tests = [test_of(split) for split in tree["splits"] or []]
        leaves = np.reshape(tree["leaf_values"], (2 ** len(tests), -1))
        return _symmetric(tests, factor * leaves[:, output])

    def nested(node: dict[str, Any]) -> Node:
        if "split" not in node:
            return float(factor * np.atleast_1d(node["value"])[output])
        return test_of(node["split"]), nested(node["left"]), nested(node["right"])

    return [
        *map(symmetric, content.get("oblivious_trees", [])),
        *map(nested, content.get("trees", [])),
    ]


def _symmetric(tests: Sequence[Threshold | Lookup], leaves: Floats) -> Node:
    """Test k sets bit k of the leaf's number. The tests commute, so lookups are asked first."""
    order = sorted(range(len(tests)), key=lambda bit: isinstance(tests[bit], Lookup))
    by_bit = leaves.reshape((2,) * len(tests)).T
    nodes: list[Any] = by_bit.transpose(order[::-1]).ravel().tolist()
    for bit in order:
        pairs = zip(nodes[::2], nodes[1::2], strict=True)
        nodes = [left if left == right == 0 else (tests[bit], left, right) for left, right in pairs]
    return nodes[0]
