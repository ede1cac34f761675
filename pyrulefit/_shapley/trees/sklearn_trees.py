"""Reading scikit-learn's trees, forests and gradient boosting."""

from typing import Any

import numpy as np
from sklearn import ensemble
from sklearn.base import is_classifier
from sklearn.tree import BaseDecisionTree
from sklearn.utils import check_array

from pyrulefit._shapley.trees.forest import Forest, Rows, Tree

_FORESTS = (
    ensemble.RandomForestRegressor,
    ensemble.RandomForestClassifier,
    ensemble.ExtraTreesRegressor,
    ensemble.ExtraTreesClassifier,
)
_BOOSTED = (ensemble.GradientBoostingRegressor, ensemble.GradientBoostingClassifier)
_HISTOGRAM = (ensemble.HistGradientBoostingRegressor, ensemble.HistGradientBoostingClassifier)


def read(model: Any, rows: Rows) -> Forest | None:
    """None if the model is not a constant plus a sum of trees."""
    if isinstance(model, _HISTOGRAM):
        return _read_histogram(model, rows)
    if isinstance(model, BaseDecisionTree):
        members, scale = [model], 1.0
    elif isinstance(model, _FORESTS):
        members, scale = model.estimators_, 1 / len(model.estimators_)
    elif isinstance(model, _BOOSTED) and model.init in (None, "zero"):
        members, scale = model.estimators_[:, 0], model.learning_rate
    else:
        return None
    # These trees round a row to float32, and compare it with a float64 threshold.
    return Forest(
        [_tree(member, scale) for member in members],
        lambda x: check_array(rows(x), dtype=np.float32, ensure_all_finite=False),
    )


def _tree(member: BaseDecisionTree, scale: float) -> Tree:
    tree = member.tree_
    value = tree.value[:, 0]
    return Tree(
        tree.children_left,
        tree.children_right,
        tree.feature,
        tree.threshold,
        tree.missing_go_to_left,
        scale * (value[:, -1] / value.sum(axis=1) if is_classifier(member) else value[:, 0]),
        {},
    )


def _read_histogram(model: Any, rows: Rows) -> Forest | None:
    """These compare in float64, after an encoder that puts the categorical columns first."""
    try:
        trees = [_histogram_tree(predictors[0]) for predictors in model._predictors]
        prepare = model._preprocess_X
    except (AttributeError, ValueError):
        # The trees have no public form, so another release may keep them otherwise.
        return None
    is_factor = model.is_categorical_
    columns = None if is_factor is None else np.argsort(~is_factor, kind="stable")
    return Forest(trees, lambda x: prepare(rows(x), reset=False), columns)


def _histogram_tree(predictor: Any) -> Tree:
    nodes, words = predictor.nodes, predictor.raw_left_cat_bitsets
    codes = {
        node: np.flatnonzero(words[nodes["bitset_idx"][node], :, None] >> np.arange(32) & 1)
        for node in np.flatnonzero(nodes["is_categorical"] > nodes["is_leaf"]).tolist()
    }
    return Tree(
        np.where(nodes["is_leaf"], -1, nodes["left"].astype(int)),
        nodes["right"].astype(int),
        nodes["feature_idx"],
        nodes["num_threshold"],
        nodes["missing_go_to_left"],
        nodes["value"],
        codes,
    )
