"""LightGBM's trees, against every coalition of its own predictions."""

import lightgbm as lgb
import numpy as np
import pandas as pd
import pytest
from scipy.special import logit

from mixed_tables import assert_exact, brute_force, shapley_values, table
from pyrulefit import explain

FEW = {
    "n_estimators": 6,
    "learning_rate": 0.5,
    "min_child_samples": 5,
    "min_data_per_group": 5,
    "n_jobs": 1,
    "verbose": -1,
}
FOREST = {"boosting_type": "rf", "subsample": 0.6, "subsample_freq": 1}


def assert_equal(model, predict, X, outcome="prediction", **options):
    assert_exact(model, predict, X, outcome, atol=1e-9, **options)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"zero_as_missing": True},
        {"use_missing": False},
        {"max_cat_to_onehot": 10},
        {"boosting_type": "dart"},
        FOREST,
    ],
    ids=str,
)
def test_categories_and_gaps(options):
    X, y = table(gaps=True, factors=True)
    model = lgb.LGBMRegressor(**FEW, **options).fit(X, y)
    assert "==" in model.booster_.trees_to_dataframe()["decision_type"].tolist()
    assert_equal(model, model.predict, X)


def test_gaps_and_levels_that_training_never_saw():
    X, y = table(factors=True)
    model = lgb.LGBMRegressor(**FEW).fit(X, y)
    new = table(gaps=True, factors=True)[0]
    new["b"] = (
        new["b"].cat.rename_categories({"u": "new"}).cat.reorder_categories(["new", *"vwxyz"])
    )
    assert_equal(model.booster_, model.predict, new)


def test_numbers_as_categories():
    X, y = table()
    X["count"] *= 17
    model = lgb.LGBMRegressor(**FEW).fit(X, y, categorical_feature=["count"])
    X["count"] = X["count"] + np.resize([0, 0.5, -0.5, 0, -200, np.nan], len(X))
    assert_equal(model, model.predict, X)
    with pytest.raises(ValueError, match="reads 'count' as codes"):
        explain(model, X.dropna()[:2], background=X.dropna(), approach="gaussian")


@pytest.mark.parametrize("options", [{}, FOREST], ids=["boosting", "forest"])
def test_log_odds(options):
    X, y = table(gaps=True)
    model = lgb.LGBMClassifier(**FEW, **options).fit(X, np.where(y > 22, "yes", "no"))
    assert_equal(model, lambda rows: logit(model.predict_proba(rows)[:, 1]), X, "log odds of yes")


@pytest.mark.parametrize(
    ("options", "link", "outcome"),
    [
        ({"objective": "poisson"}, np.log, "log of prediction"),
        ({"reg_sqrt": True}, np.sqrt, "signed square root of prediction"),
        ({"objective": "binary", "sigmoid": 2}, lambda p: logit(p) / 2, "score for 1"),
        ({"objective": "cross_entropy"}, logit, "log odds of 1"),
    ],
    ids=["poisson", "sqrt", "sigmoid", "cross entropy"],
)
def test_both_scales_of_a_booster(options, link, outcome):
    X, y = table()
    y = y if link in (np.log, np.sqrt) else y > 21
    model = lgb.train({"verbose": -1, "num_threads": 1} | options, lgb.Dataset(X, y), 5)
    assert_equal(model, lambda rows: link(model.predict(rows)), X, outcome)
    found = explain(model, X[:2], background=X[2:9], scale="response")
    expected = shapley_values(brute_force(model.predict, X[:2], X[2:9]))
    np.testing.assert_allclose(found.values, expected, atol=1e-9)


@pytest.mark.parametrize("objective", ["multiclass", "multiclassova"])
def test_one_of_three_classes(objective):
    X, y = table(factors=True)
    model = lgb.LGBMClassifier(objective=objective, **FEW).fit(X, pd.qcut(y, 3, list("abc")))
    raw = lambda rows: model.predict(rows, raw_score=True)[:, 2]  # noqa: E731
    assert_equal(model, raw, X, "score for c", output="c")
    found = explain(model, X[:2], background=X[2:9], output="c", scale="response")
    assert found.outcome == "probability of c"
    total = found.values.sum(axis=1) + found.baseline
    np.testing.assert_allclose(total, model.predict_proba(X[:2])[:, 2])


def test_early_stopping():
    X, y = table()
    model = lgb.train(
        {"learning_rate": 1, "min_data": 2, "verbose": -1, "num_threads": 1},
        lgb.Dataset(X[:200], y[:200]),
        valid_sets=[lgb.Dataset(X[200:], y[200:])],
        callbacks=[lgb.early_stopping(3, verbose=False)],
        keep_training_booster=True,
    )
    assert model.best_iteration < model.current_iteration()
    assert_equal(model, model.predict, X)


def test_a_tree_without_splits_has_no_values():
    X = table()[0]
    found = explain(lgb.LGBMRegressor(**FEW).fit(X, np.full(len(X), 2)), X[:2], background=X)
    assert (found.method, found.baseline) == ("closed form", 2)
    assert not found.values.any(axis=None)


def test_linear_leaves_are_explained_from_predictions():
    X, y = table()
    model = lgb.LGBMRegressor(linear_tree=True, **FEW).fit(X, y)
    found = explain(model, X[:2], background=X[2:9])
    expected = shapley_values(brute_force(model.predict, X[:2], X[2:9]))
    np.testing.assert_allclose(found.values, expected, atol=1e-9)
