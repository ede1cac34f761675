"""Reading scikit-learn's trees, forests and gradient boosting."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn import ensemble
from sklearn.base import is_classifier
from sklearn.tree import BaseDecisionTree
from sklearn.utils import check_array

from pyrulefit._shapley.trees.forest import Forest, Request, Tree, codes_in

_FORESTS = (
    ensemble.RandomForestRegressor,
    ensemble.RandomForestClassifier,
    ensemble.ExtraTreesRegressor,
    ensemble.ExtraTreesClassifier,
)
_BOOSTED = (ensemble.GradientBoostingRegressor, ensemble.GradientBoostingClassifier)
_HISTOGRAM = (ensemble.HistGradientBoostingRegressor, ensemble.HistGradientBoostingClassifier)
MODELS = (BaseDecisionTree, *_FORESTS, *_BOOSTED, *_HISTOGRAM)
# From scikit-learn 1.10, a node's split_kind says how it divides the levels of a factor.
_BY_BITSET, _BY_HASH = 1, 2


def category_columns(model: Any) -> list[int]:
    is_factor = getattr(model, "is_categorical_", None)
    return [] if is_factor is None else np.flatnonzero(is_factor).tolist()


def read(request: Request) -> Forest | None:
    """The model's trees; None if it is not a constant plus a sum of trees."""
    model, output = request.model, request.output
    if isinstance(model, _HISTOGRAM):
        return _read_histogram(request)
    if isinstance(model, BaseDecisionTree):
        members, scale = [model], 1.0
    elif isinstance(model, _FORESTS):
        members, scale = model.estimators_, 1 / len(model.estimators_)
    elif isinstance(model, _BOOSTED) and model.init in (None, "zero"):
        members, scale, output = model.estimators_[:, output], model.learning_rate, 0
    else:
        return None
    trees = [_tree(member, scale, output) for member in members]
    if category_columns(model):
        return Forest(trees, lambda x: model._preprocess_X(request.rows(x), reset=False))
    return Forest(trees, lambda x: _encode(request.rows(x)))


def _encode(rows: Any) -> np.ndarray:
    """These trees round a row to float32, and compare it with a float64 threshold."""
    numbers = check_array(rows, accept_sparse=True, dtype=np.float32, ensure_all_finite=False)
    return numbers.toarray() if sparse.issparse(numbers) else numbers


def _tree(member: BaseDecisionTree, scale: float, output: int) -> Tree:
    tree = member.tree_
    value = tree.value.reshape(tree.node_count, -1)
    return Tree(
        tree.children_left,
        tree.children_right,
        tree.feature,
        tree.threshold,
        tree.missing_go_to_left,
        scale * value[:, output] / (value.sum(axis=1) if is_classifier(member) else 1),
        tree.weighted_n_node_samples,
        _left_codes(tree) if category_columns(member) else {},
    )


def _left_codes(tree: Any) -> dict[int, tuple[int, ...]]:
    """The codes that go left at each split of a factor. Extra trees choose them by a hash."""
    nodes, n_levels, codes = tree.__getstate__()["nodes"], tree._n_categories, {}
    for node in np.flatnonzero(nodes["split_kind"] == _BY_BITSET).tolist():
        codes[node] = codes_in(nodes["left_cat_bitset"][node])
    for node in np.flatnonzero(nodes["split_kind"] == _BY_HASH).tolist():
        levels = np.arange(n_levels[nodes["feature"][node]], dtype=np.uint32)
        hashes = _lowbias32(levels ^ nodes["left_cat_bitset"][node, 0])
        codes[node] = tuple(np.flatnonzero(hashes & 1).tolist())
    return codes


def _lowbias32(words: np.ndarray) -> np.ndarray:
    """Wellons's hash of 32-bit integers."""
    words = (words ^ words >> 16) * np.uint32(0x7FEB352D)
    words = (words ^ words >> 15) * np.uint32(0x846CA68B)
    return words ^ words >> 16


def _read_histogram(request: Request) -> Forest | None:
    """These compare in float64, after an encoder that puts the categorical columns first."""
    model = request.model
    try:
        trees = [_histogram_tree(predictors[request.output]) for predictors in model._predictors]
        prepare = model._preprocess_X
    except (AttributeError, ValueError):
        # The trees have no public form, so another release may keep them otherwise.
        return None
    is_factor = model.is_categorical_
    columns = None if is_factor is None else np.argsort(~is_factor, kind="stable")
    return Forest(trees, lambda x: prepare(request.rows(x), reset=False), columns)


def _histogram_tree(predictor: Any) -> Tree:
    nodes, words = predictor.nodes, predictor.raw_left_cat_bitsets
    codes = {
        node: codes_in(words[nodes["bitset_idx"][node]])
        for node in np.flatnonzero(nodes["is_categorical"] > nodes["is_leaf"]).tolist()
    }
    return Tree(
        np.where(nodes["is_leaf"], -1, nodes["left"].astype(int)),
        nodes["right"].astype(int),
        nodes["feature_idx"],
        nodes["num_threshold"],
        nodes["missing_go_to_left"],
        nodes["value"],
        nodes["count"].astype(float),
        codes,
    )
