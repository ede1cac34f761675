"""Another library's model gets the rows that it would get from the user, or is refused."""

import warnings

import catboost
import lightgbm as lgb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
import xgboost as xgb
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.ensemble import ExtraTreesRegressor, RandomForestRegressor
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from enumeration import coalition_values
from mixed_tables import shapley_values
from pyrulefit import Causal, Gaussian, Vine, compare_approaches, explain

LIGHT = {"n_estimators": 5, "min_child_samples": 5, "verbose": -1}
CAT = {"iterations": 5, "depth": 3, "verbose": 0, "allow_writing_files": False}


def one_hot(column, X, y, unknown="ignore"):
    coder = make_column_transformer(
        (OneHotEncoder(handle_unknown=unknown), [column]), remainder="passthrough"
    )
    return make_pipeline(coder, LinearRegression()).fit(X, y)


@pytest.mark.parametrize("gaps", [[None], [None, np.nan], [np.nan, None]], ids=str)
def test_each_kind_of_gap_in_text_stays_what_it_was(gaps):
    cells = [*gaps, "no", "yes", "no"]
    X = pd.DataFrame({"smoke": pd.Series(cells * 4, dtype=object), "age": 1.0})
    y = np.tile(np.arange(len(cells)) ** 2, 4)
    model = one_hot("smoke", X, y)
    found = explain(model, X[:3], background=X)
    np.testing.assert_allclose(found.values["smoke"], model.predict(X[:3]) - y.mean())
    assert found.data["smoke"].isna().tolist() == X["smoke"][:3].isna().tolist()


def test_objects_stay_objects_and_huge_integers_stay_distinct():
    X = pd.DataFrame({"code": pd.Series([1, 2], dtype=object), "hash": [2**60, 2**60 + 1]})
    found = explain(
        lambda rows: rows.select_dtypes(object).sum(axis=1) + 4 * (rows["hash"] % 2),
        X,
        background=X,
    )
    np.testing.assert_allclose(found.values, [[-0.5, -2], [0.5, 2]])


def test_a_row_of_objects_still_reaches_a_model_that_needs_numbers():
    X = pd.DataFrame({"a": [1.0, np.e]}, dtype=object)
    np.testing.assert_allclose(explain(np.log, X, background=X).values["a"], [-0.5, 0.5])


def test_polars_and_arrow_keep_their_types_and_their_nulls():
    X = pl.DataFrame(
        {
            "size": pl.Series(["big", "small"], dtype=pl.Enum(["small", "big", "unused"])),
            "town": pl.Series(["a", None], dtype=pl.Categorical),
            "visits": pl.Series([None, 3], dtype=pl.Int8),
            "nan": [np.nan, 1.0],
            "null": [None, 1.0],
            "day": pl.Series([0, 1]).cast(pl.Date),
        }
    )

    def checked(rows):
        assert rows.schema == X.schema
        return rows.select(
            pl.col("size").to_physical()
            + 2 * pl.col("town").is_null()
            + 4 * pl.col("visits").is_null()
            + 8 * pl.col("nan").is_nan()
            + 16 * pl.col("null").is_null()
        ).to_series()

    expected = [[0.5, -1, 2, 4, 8, 0]]
    found = explain(checked, X[:1], background=X[X.columns[::-1]])
    np.testing.assert_allclose(found.values, expected)
    arrow = pa.table({"a": pa.array([None, 2], pa.int16()), "b": ["u", "v"]})

    def nulls(rows):
        assert rows.schema == arrow.schema
        return rows["a"].is_null()

    found = explain(nulls, arrow, background=arrow)
    assert found.values.to_dict("list") == {"a": [0.5, -0.5], "b": [0, 0]}


def test_a_function_written_for_pandas_still_takes_polars():
    X = pl.DataFrame({"a": [2.0, 0.0], "b": [1.0, 5.0]})
    found = explain(lambda rows: rows.sum(axis=1), X, background=X)
    np.testing.assert_allclose(found.values, [[1, -2], [-1, 2]])


@pytest.mark.parametrize("library", ["xgboost", "lightgbm", "catboost"])
def test_boosting_on_polars_categories(library):
    X = pd.DataFrame({"kind": pd.Categorical(["u", "é", "w"] * 20), "dose": np.arange(60) % 4})
    rows, y = (
        pl.from_pandas(X).cast({"kind": pl.Enum(["w", "é", "u"])}),
        (X["kind"] == "é") * X["dose"],
    )
    model, training = {
        "xgboost": (xgb.XGBRegressor(n_estimators=5, enable_categorical=True), rows),
        "lightgbm": (lgb.LGBMRegressor(**LIGHT), X),
        "catboost": (catboost.CatBoostRegressor(cat_features=["kind"], **CAT), rows),
    }[library]
    predictions = model.fit(training, y).predict(training)
    found = explain(model, rows[:6], background=rows)
    assert found.method == "closed form"
    np.testing.assert_allclose(
        found.values.sum(axis=1), predictions[:6] - predictions.mean(), atol=1e-6
    )


@pytest.mark.parametrize(
    "model",
    [
        xgb.XGBRegressor(n_estimators=5),
        lgb.LGBMRegressor(**LIGHT),
        catboost.CatBoostRegressor(**CAT),
        RandomForestRegressor(2, random_state=0),
    ],
    ids=lambda model: type(model).__name__,
)
def test_absent_sparse_cells_stay_absent_and_stored_zeros_stay_stored(model):
    cells = np.random.default_rng(0).choice([np.nan, 0, 1, 2], size=(120, 3))

    def stored(x):
        return sparse.csr_matrix((x[~np.isnan(x)], np.nonzero(~np.isnan(x))), shape=x.shape)

    model.fit(stored(cells), 3 * np.isnan(cells[:, 0]) + (cells[:, 1] == 0) * (cells[:, 2] > 0))
    worth = coalition_values(lambda x: model.predict(stored(x)), cells[:8], cells[8:30])
    options = {"background": stored(cells[8:30]), "background_weights": np.ones(22)}
    for subject, method in ((model, "closed form"), (model.predict, "all 8 coalitions")):
        found = explain(subject, stored(cells[:8]), **options)
        assert found.method == method
        np.testing.assert_allclose(found.values, shapley_values(worth), atol=1e-6)


def test_rows_that_cannot_be_handed_back_as_they_were_are_refused():
    X = pd.DataFrame({"a": [1.0, 2.0], "kind": pd.Categorical(["u", "v"])}, index=[5, 9])
    with pytest.raises(ValueError, match=r"predicts 1 for the row at position 0 of X, but 0"):
        explain(lambda rows: rows.index > 4, X, background=X)
    alone = X[1:].assign(kind=pd.Categorical(["v"]))
    with pytest.raises(ValueError, match="column types and categories"):
        explain(lambda rows: rows["kind"].cat.codes, alone, background=X)
    x = np.tile([[0.0], [1.0]], (20, 1))
    model = xgb.XGBRegressor(n_estimators=3).fit(sparse.csr_matrix(x), 1 - x)
    with pytest.raises(ValueError, match=r"of background.*same kind of table"):
        explain(model, x, background=sparse.csr_matrix(x))
    with pytest.raises(TypeError, match="X is a DMatrix"):
        explain(model, xgb.DMatrix(x), background=x)


def test_a_function_that_changes_its_rows_leaves_the_users_alone():
    def doubled(rows):
        rows["a"] *= 2
        return rows["a"]

    X = pd.DataFrame({"a": [0.0, 1.0], "b": ["u", "v"]})
    assert explain(doubled, X, background=X).values["a"].tolist() == [-1, 1]
    assert X["a"].tolist() == [0, 1]


def stages(dtype):
    stage = np.repeat([1] * 17 + [2, 2, 3], 10).astype(dtype)
    return pd.DataFrame({"stage": stage, "age": np.tile(np.linspace(-1, 1, 10), 20)})


@pytest.mark.parametrize(
    ("dtype", "unknown"), [(int, "ignore"), ("float32", "ignore"), (int, "error")]
)
def test_group_codes_never_become_fractions(dtype, unknown):
    X = stages(dtype)
    model = one_hot("stage", X, 10 * (X["stage"] == 3), unknown)
    for approach in ("gaussian", "copula"):
        with pytest.raises(ValueError, match=r"reads 'stage' as codes.*ctree"):
            explain(model, X[:1], background=X, approach=approach)
    for approach in ("ctree", Causal(ordering=[["age"], ["stage"]]), Vine(families="parametric")):
        found = explain(model, X[:1], background=X, approach=approach, random_state=0)
        error = found.monte_carlo_error["stage"].item()
        assert found.values["stage"].item() == pytest.approx(-0.5, abs=4 * error + 1e-9)
    assert "gaussian" not in compare_approaches(model, X[:2], background=X).index


def test_whole_numbers_that_are_amounts_may_be_drawn_between():
    X = stages(int)
    y = X["stage"] ** 2 + X["age"]
    for model in (
        lambda rows: np.abs(rows["stage"] - 2) + (rows["stage"] >= 2),
        make_pipeline(ExtraTreesRegressor(5, random_state=0)).fit(X, y),
    ):
        found = explain(model, X[:1], background=X, approach=Gaussian(n_samples=64))
        assert found.method == "all 4 coalitions"


@pytest.mark.parametrize(
    "labels",
    [
        ["dose", "body mass", "é"],
        [2020, 2019, 2021],
        [2, 0, 1],
        ["dose", 7, 1.5],
    ],
    ids=str,
)
@pytest.mark.parametrize(
    "fit",
    [
        lambda X, y: lgb.LGBMRegressor(**LIGHT).fit(X, y),
        lambda X, y: lgb.train({"verbose": -1}, lgb.Dataset(X, y), 5),
        lambda X, y: xgb.XGBRegressor(n_estimators=5).fit(X, y),
        lambda X, y: catboost.CatBoostRegressor(**CAT).fit(X, y),
        lambda X, y: sm.OLS(y, X).fit(),
    ],
    ids=["LGBMRegressor", "LightGBM's Booster", "XGBoost", "CatBoost", "statsmodels"],
)
def test_columns_are_matched_by_name(fit, labels, correlated):
    X = correlated(100, 3).set_axis(labels, axis=1)
    model = fit(X, X.to_numpy() @ [3, 1, 0])
    expected = explain(model, X[:3], background=X)
    np.testing.assert_allclose(
        expected.values.sum(axis=1) + expected.baseline, model.predict(X[:3]), atol=1e-5
    )
    found = explain(model, X.iloc[:3, [2, 0, 1]].assign(extra=1), background=X.iloc[:, ::-1])
    assert list(found.values) in ([str(name) for name in labels], list(expected.values))
    np.testing.assert_array_equal(found.values, expected.values)


@pytest.mark.parametrize(
    "labels", [[2019, 2020], pd.to_datetime(["2019", "2020"]), [("bp", 1), ("bp", 2)]], ids=str
)
def test_a_functions_background_is_matched_by_any_label(labels):
    X = pd.DataFrame([[1.0, 10.0], [-1.0, 10.0]], columns=pd.Index(labels))
    with warnings.catch_warnings(action="error"):
        found = explain(lambda rows: rows[labels[0]], X[:1], background=X.iloc[:, ::-1])
    np.testing.assert_allclose(found.values, [[1, 0]])


def test_columns_that_cannot_be_matched_are_named(correlated):
    X = correlated(40, 2).set_axis([2019, 2020], axis=1)
    by_position = LinearRegression().fit(X, X[2019])
    with pytest.raises(ValueError, match="background lacks 1 column: 2020"):
        explain(by_position, X, background=X.rename(columns={2020: 2021}))
    with pytest.warns(UserWarning, match="different orders.*by position"):
        explain(by_position, X[[2020, 2019]], background=X)
    X = correlated(40, 2)
    booster = lgb.train({"verbose": -1}, lgb.Dataset(X, X["x1"]), 1)
    with pytest.raises(ValueError, match="X lacks 1 column: 'x2'"):
        explain(booster, X.rename(columns={"x2": "other"}), background=X)


AGES = pd.DataFrame({"age": [80.0, 40.0, 30.0, 50.0]})


@pytest.mark.parametrize(
    "model",
    [
        smf.ols("y ~ I(age - age.mean())", AGES.assign(y=AGES["age"])).fit(),
        lambda rows: rows["age"] / rows["age"].std(),
        lambda rows: rows["age"].rank(),
        lambda rows: rows["age"].cumsum(),
        lambda rows: rows["age"].sort_values(),
        lambda rows: rows["age"] + np.random.default_rng().normal(size=len(rows)),
    ],
    ids=["formula", "scaled", "ranked", "summed", "sorted", "random"],
)
@pytest.mark.parametrize("n_rows", [1, 4])
def test_a_prediction_that_depends_on_its_batch_is_refused(model, n_rows):
    with pytest.raises(ValueError, match="depends on the other rows of its batch"):
        explain(model, AGES[:n_rows], background=AGES)


def test_a_formula_that_remembers_its_centre_is_explained():
    model = smf.ols("y ~ center(age)", AGES.assign(y=AGES["age"])).fit()
    assert explain(model, AGES[:1], background=AGES).values["age"].item() == pytest.approx(30)


@pytest.mark.parametrize("approach", ["gaussian", "copula", "empirical", "ctree"])
def test_a_background_too_small_for_the_dependence_gets_a_warning(approach, correlated):
    X, options = correlated(41, 4), {"approach": approach, "groups": 2}
    with pytest.warns(UserWarning, match="background of 8 rows is too small.*at least 40 rows"):
        explain(lambda rows: rows["x1"], X[:1], background=X[1:9], **options)
    with warnings.catch_warnings(action="error"):
        explain(lambda rows: rows["x1"], X[:1], background=X[1:], **options)
