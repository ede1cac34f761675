"""CatBoost's trees, against every coalition of its own predictions."""

import json

import catboost
import numpy as np
import pandas as pd
import pytest
from scipy.special import logit

from mixed_tables import assert_exact, brute_force, shapley_values, table
from pyrulefit import explain
from pyrulefit._shapley.trees import lookup_trees

FEW = {
    "iterations": 8,
    "depth": 4,
    "learning_rate": 0.5,
    "thread_count": 1,
    "verbose": 0,
    "allow_writing_files": False,
}


def assert_equal(model, predict, X, outcome="prediction", **options):
    assert_exact(model, predict, X, outcome, atol=1e-9, **options)


def with_categories():
    """CatBoost takes no gap in a category."""
    X, y = table(gaps=True, factors=True)
    X["b"] = X["b"].cat.add_categories("none").fillna("none")
    X["d"] = np.where(X["d"], "sí", "no")
    return X, y + 4 * X["b"].isin(["v", "w"]) * (X["count"] % 2)


@pytest.fixture(scope="module")
def combined():
    """With few iterations, CatBoost combines categories only if it is told to."""
    options = FEW | {"iterations": 25, "depth": 5, "max_ctr_complexity": 3, "model_size_reg": 0}
    model = catboost.CatBoostRegressor(cat_features=["b", "d", "count"], **options)
    return model.fit(*with_categories())


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"nan_mode": "Max", "one_hot_max_size": 20},
        {"grow_policy": "Depthwise"},
        {"grow_policy": "Lossguide"},
    ],
    ids=str,
)
def test_categories_and_gaps(options):
    X, y = with_categories()
    model = catboost.CatBoostRegressor(cat_features=["b", "d", "count"], **FEW, **options).fit(X, y)
    assert_equal(model, model.predict, X)


def test_splits_on_combinations_of_columns(combined, tmp_path):
    combined.save_model(str(tmp_path / "model.json"), format="json")
    statistics = json.loads((tmp_path / "model.json").read_text())["features_info"]["ctrs"]
    kinds = {
        tuple(sorted(element["combination_element"] for element in statistic["elements"]))
        for statistic in statistics
    }
    assert {("cat_feature_value",) * 2, ("cat_feature_value", "float_feature")} <= kinds
    X = with_categories()[0]
    assert_equal(combined, combined.predict, X)
    X["b"] = X["b"].cat.rename_categories({"u": "new"})
    assert_equal(combined, combined.predict, X[100:])


def test_too_many_combinations_are_explained_from_predictions(combined, monkeypatch):
    monkeypatch.setattr(lookup_trees, "_MOST_NODES", 100)
    X = with_categories()[0]
    found = explain(combined, X[:2], background=X[2:9])
    assert found.method == "all 32 coalitions"
    expected = shapley_values(brute_force(combined.predict, X[:2], X[2:9]))
    np.testing.assert_allclose(found.values, expected, atol=1e-9)


def test_gaps_that_training_never_saw_and_a_rescaled_model():
    model = catboost.CatBoostRegressor(**FEW).fit(*table())
    model.set_scale_and_bias(-2.0, 1.0)
    assert_equal(model, model.predict, table(gaps=True)[0])


def test_links():
    X, y = table(gaps=True)
    model = catboost.CatBoostClassifier(**FEW).fit(X, np.where(y > 22, "yes", "no"))
    assert_equal(model, lambda rows: logit(model.predict_proba(rows)[:, 1]), X, "log odds of yes")
    counts = catboost.CatBoostRegressor(loss_function="Poisson", **FEW).fit(X, X["count"])
    assert_equal(counts, lambda rows: np.log(counts.predict(rows)), X, "log of prediction")


@pytest.mark.parametrize(
    "options", [{}, {"loss_function": "MultiClassOneVsAll", "grow_policy": "Depthwise"}], ids=str
)
def test_one_of_three_classes(options):
    X, y = with_categories()
    model = catboost.CatBoostClassifier(cat_features=["b", "d"], **FEW, **options)
    model.fit(X, pd.qcut(y, 3, list("abc")).astype(str))
    raw = lambda rows: model.predict(rows, prediction_type="RawFormulaVal")[:, 1]  # noqa: E731
    assert_equal(model, raw, X, "score for b", output="b")
    found = explain(model, X[:2], background=X[2:9], output="b", scale="response")
    total = found.values.sum(axis=1) + found.baseline
    np.testing.assert_allclose(total, model.predict_proba(X[:2])[:, 1])


def test_arrays_of_objects():
    X, y = with_categories()
    rows = X.to_numpy(object)
    model = catboost.CatBoostRegressor(cat_features=[1, 3], **FEW).fit(rows, y)
    found = explain(model, rows[:3], background=rows[3:20])
    assert found.method == "closed form"
    expected = shapley_values(brute_force(lambda r: model.predict(r.to_numpy()), X[:3], X[3:20]))
    np.testing.assert_allclose(found.values, expected, atol=1e-9)
