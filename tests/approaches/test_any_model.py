"""Marginal values of models that can only be asked for predictions, and what they are handed."""

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LinearRegression, LogisticRegression, PoissonRegressor
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import LinearSVC

from pyrulefit import explain


def test_the_taxi_fare_is_shared_as_in_jullums_slides():
    fares = {"": 0, "R": 12, "B": 21, "G": 15, "RB": 30, "RG": 36, "BG": 21, "RBG": 36}
    riders = pd.DataFrame({"R": [True], "B": [True], "G": [True]})

    def fare(rows):
        return [fares["".join(rows.columns[row])] for row in rows.to_numpy()]

    found = explain(fare, riders, background=~riders)
    np.testing.assert_allclose(found.values, [[14, 11, 11]])
    assert found.baseline == 0


def test_a_rule_ensemble_as_a_function_has_the_same_values(cohort, pooled_model):
    X = cohort[0]
    found = explain(pooled_model.predict, X[:4], background=X[:40])
    expected = explain(pooled_model, X[:4], background=X[:40])
    pd.testing.assert_frame_equal(found.values, expected.values, atol=1e-10)
    assert found.baseline == pytest.approx(expected.baseline)
    assert found.method == "all 64 coalitions"
    assert not found.has_intervals
    assert not found.monte_carlo_error.any(axis=None)


def test_the_model_is_handed_the_types_that_it_was_given(cohort):
    X = cohort[0][:20].assign(
        small=np.float32(0.1), seen=pd.Timestamp("2020-01-01"), note=pd.Series(dtype=object)
    )
    X["region"] = X["region"].cat.add_categories("unused")
    X.loc[X.index[0], ["age", "sex", "visits"]] = None

    def checked(rows):
        pd.testing.assert_series_equal(rows.dtypes.drop("note"), X.dtypes.drop("note"))
        return rows["age"].fillna(0) + rows["sex"].isna() + rows["visits"].isna()

    found = explain(checked, X[:2], background=X, groups={"rest": X.columns.drop(["age", "sex"])})
    np.testing.assert_allclose(found.values["sex"], [0.95, -0.05])


def test_arrays_stay_arrays_and_numbered_columns_keep_their_numbers():
    x = np.arange(6).reshape(3, 2)
    for rows, function in ((x, lambda r: r[:, 1]), (pd.DataFrame(x), lambda r: r[1])):
        found = explain(function, rows, background=rows)
        assert found.values.to_dict("list") == {"x0": [0, 0, 0], "x1": [-2, 0, 2]}


def test_a_level_that_the_background_lacks_is_kept():
    background = pd.DataFrame({"kind": pd.Categorical(["a", "b"]), "size": [1, 2]})
    row = pd.DataFrame({"size": [2.5], "kind": ["c"]})
    found = explain(lambda r: 3 * r["kind"].eq("c") + r["size"], row, background=background)
    assert found.values.iloc[0].to_dict() == pytest.approx({"size": 1, "kind": 3})


def test_a_pipeline_gets_its_own_columns_from_a_wider_table(cohort):
    X, y = cohort
    coding = make_column_transformer((OneHotEncoder(), ["sex"]), remainder="passthrough")
    model = make_pipeline(coding, LinearRegression()).fit(X[["sex", "age"]], y)
    found = explain(model, X[:5], background=X)
    assert list(found.values) == ["sex", "age"]
    slope = model[-1].coef_[-1]
    np.testing.assert_allclose(found.values["age"], slope * (X["age"][:5] - X["age"].mean()))


def test_a_linear_model_has_a_closed_form_unless_it_has_a_link(correlated):
    X = correlated(100, 3)
    y = np.exp(X["x1"] - X["x2"])
    linear = LinearRegression().fit(X, y)
    found = explain(linear, X, background=X)
    assert found.method == "closed form"
    np.testing.assert_allclose(found.values, (X - X.mean()) * linear.coef_)
    counts = PoissonRegressor().fit(X, y)
    found = explain(counts, X, background=X)
    assert found.method == "all 8 coalitions"
    np.testing.assert_allclose(found.values.sum(axis=1) + found.baseline, counts.predict(X))


@pytest.mark.parametrize(
    ("model", "outcome", "output"),
    [
        (LogisticRegression(), "log odds of yes", lambda m, X: m.decision_function(X)),
        (LinearSVC(), "score for yes", lambda m, X: m.decision_function(X)),
        (GaussianNB(), "probability of yes", lambda m, X: m.predict_proba(X)[:, 1]),
    ],
)
def test_a_classifiers_scale_is_named(model, outcome, output, correlated):
    X = correlated(50, 2)
    found = explain(model.fit(X, np.where(X["x1"] > 0, "yes", "no")), X, background=X)
    assert found.outcome == outcome
    np.testing.assert_allclose(
        found.values.sum(axis=1) + found.baseline, output(model, X), atol=1e-12
    )


@pytest.mark.parametrize("method", ["auto", "kernel"])
def test_a_weight_counts_as_repeats_of_a_row(cohort, pooled_model, method):
    X, repeats = cohort[0], np.arange(20) % 4
    options = {"method": method, "random_state": 0}
    for model in (pooled_model, pooled_model.predict):
        weighted = explain(model, X[:3], background=X[:20], background_weights=repeats, **options)
        repeated = explain(
            model, X[:3], background=X.iloc[np.arange(20).repeat(repeats)], **options
        )
        pd.testing.assert_frame_equal(weighted.values, repeated.values, atol=1e-10)
        assert weighted.baseline == pytest.approx(repeated.baseline)
        if weighted.has_intervals:
            pd.testing.assert_frame_equal(
                weighted.interval()[0], repeated.interval()[0], atol=1e-10
            )


TABLE = pd.DataFrame({"a": [1.0, 2, 3], "b": [0.0, 1, 0]})


def total(rows):
    return rows.sum(axis=1)


@pytest.mark.parametrize(
    ("model", "options", "error", "message"),
    [
        (total, {"background": None}, ValueError, "training rows, or X itself, as background="),
        ("model", {}, TypeError, "predict method, or a function"),
        (LinearRegression(), {}, NotFittedError, "not fitted"),
        (lambda rows: rows, {}, ValueError, r"shape \(3, 2\)"),
        (lambda rows: ["high"] * len(rows), {}, ValueError, "not numbers"),
        (lambda rows: rows["a"] / rows["b"], {}, ValueError, "missing or infinite prediction"),
        (total, {"background": TABLE[["a"]]}, ValueError, "background lacks 1 column: 'b'"),
        (total, {"background": np.ones((2, 3))}, ValueError, "background has 3 columns"),
        (total, {"background": TABLE.astype(str)}, ValueError, "Column 'a' has the type"),
        (total, {"background_weights": [1, 2]}, ValueError, "there are 3 rows"),
        (total, {"background_weights": [1, -1, 1]}, ValueError, "1 negative value"),
        (total, {"background_weights": TABLE["a"][::-1]}, ValueError, "in another order"),
        (total, {"approach": "normal"}, ValueError, "approach must be one of 'marginal'"),
        (total, {"approach": "causal"}, ValueError, r"Causal\(ordering="),
        (total, {"method": "tree"}, ValueError, "method must be one of"),
        (total, {"tol": 0}, ValueError, "tol must be"),
        (total, {"approach": "ctree", "method": "permutation"}, ValueError, "for the marginal"),
    ],
)
def test_bad_input_is_named(model, options, error, message):
    with pytest.raises(error, match=message):
        explain(model, TABLE, **{"background": TABLE} | options)
