"""Path-dependent values, against shap and against their definition."""

from itertools import product

import catboost
import lightgbm as lgb
import numpy as np
import pandas as pd
import pytest
import shap
import xgboost as xgb
from sklearn import ensemble as ens
from sklearn.linear_model import LinearRegression
from sklearn.tree import DecisionTreeRegressor

from mixed_tables import shapley_values, table
from pyrulefit import compare_approaches, explain
from pyrulefit._data import chunks
from pyrulefit._shapley.trees import paths

LIGHT = {"n_estimators": 6, "min_child_samples": 5, "min_data_per_group": 5, "verbose": -1}
CAT = {"iterations": 6, "depth": 4, "verbose": 0, "allow_writing_files": False}


def assert_equals_shap(model, X, output=None):
    expected = shap.TreeExplainer(model)(X)
    expected = expected if output is None else expected[:, :, output]
    found = explain(model, X, approach="tree_path", output=output)
    assert (found.approach, found.method) == ("tree_path", "closed form")
    np.testing.assert_allclose(found.values, expected.values, rtol=0, atol=1e-6)
    np.testing.assert_allclose(found.baseline, expected.base_values, rtol=0, atol=1e-6)


@pytest.mark.parametrize(
    ("model", "gaps", "factors"),
    [
        (ens.RandomForestRegressor(3, random_state=0), True, False),
        (
            ens.GradientBoostingRegressor(n_estimators=6, subsample=0.5, random_state=0),
            False,
            False,
        ),
        (ens.HistGradientBoostingRegressor(max_iter=6), True, False),
        (xgb.XGBRegressor(n_estimators=6, enable_categorical=True), True, True),
        (lgb.LGBMRegressor(**LIGHT), True, True),
        (catboost.CatBoostRegressor(cat_features=["b"], **CAT), False, True),
    ],
    ids=lambda value: type(value).__name__,
)
def test_values_equal_shaps(model, gaps, factors):
    X, y = table(gaps, factors)
    model.fit(X, (y - y.mean()) / y.std(), sample_weight=1 + np.arange(len(X)) % 3)
    # A few rows are worked one by one, and many through a table of their patterns.
    assert_equals_shap(model, X[:3])
    assert_equals_shap(model, X)


@pytest.mark.parametrize(
    "model",
    [
        ens.RandomForestClassifier(3, random_state=0),
        xgb.XGBClassifier(n_estimators=4),
        lgb.LGBMClassifier(**LIGHT),
        catboost.CatBoostClassifier(**CAT),
    ],
    ids=lambda model: type(model).__name__,
)
def test_one_of_three_classes_equals_shaps(model):
    X, y = table()
    assert_equals_shap(model.fit(X, pd.qcut(y, 3, labels=False)), X[:40], output=2)


def test_deep_trees_in_chunks_equal_shaps(monkeypatch):
    generator = np.random.default_rng(0)
    x = generator.random((400, 30), dtype=np.float32)
    model = DecisionTreeRegressor(random_state=0).fit(x, generator.normal(size=len(x)))
    assert model.get_depth() > 20
    monkeypatch.setattr(chunks, "_CELLS_PER_CHUNK", 2000)
    monkeypatch.setattr(paths, "_ROWS_AT_ONCE", 7)
    assert_equals_shap(model, x[:10])


def test_groups_follow_the_definition():
    X, y = table()
    tree = (model := DecisionTreeRegressor(max_depth=6, random_state=0).fit(X, y)).tree_
    player_of, row = [0, 0, 1, 2, 1], X.iloc[0].to_numpy(np.float32)

    def expected(node, known):
        sides = [tree.children_left[node], tree.children_right[node]]
        if sides[0] < 0:
            return tree.value[node, 0, 0]
        if known[player_of[tree.feature[node]]]:
            return expected(sides[int(row[tree.feature[node]] > tree.threshold[node])], known)
        means = [expected(side, known) for side in sides]
        return np.average(means, weights=tree.n_node_samples[sides])

    worth = {
        frozenset(np.flatnonzero(known).tolist()): np.array([[expected(0, known)]])
        for known in product([False, True], repeat=3)
    }
    groups = {"first": ["a", "b"], "second": ["c", "count"]}
    found = explain(model, X[:1], approach="tree_path", groups=groups)
    np.testing.assert_allclose(found.values, shapley_values(worth), atol=1e-12)
    assert found.baseline == pytest.approx(y.mean())


def test_what_has_no_tree_path_is_refused():
    X, y = table()
    trees = xgb.XGBClassifier(n_estimators=2).fit(X, y > 21)
    for model, options, message in [
        (LinearRegression().fit(X, y), {}, "needs a sum of trees"),
        (xgb.XGBRegressor(booster="gblinear").fit(X, y), {}, "needs a sum of trees"),
        (trees, {"scale": "response"}, "on the scale where they add up"),
        (trees, {"background": X}, "Leave out background="),
        (trees, {"method": "kernel"}, "Leave out method="),
        (catboost.CatBoostRegressor(**CAT).fit(X, y), {"groups": {"g": ["a", "b"]}}, "out groups="),
    ]:
        with pytest.raises(ValueError, match=message):
            explain(model, X, approach="tree_path", **options)
    with pytest.raises(ValueError, match="cannot be compared"):
        compare_approaches(trees, X, background=X, approaches=["tree_path"])
