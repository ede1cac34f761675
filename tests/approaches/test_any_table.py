"""On any table, a model is explained as enumeration explains it, or is refused in words."""

import catboost
import lightgbm as lgb
import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
import xgboost as xgb
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.kernel_ridge import KernelRidge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from mixed_tables import brute_force, shapley_values
from pyrulefit import explain

N_ROWS = 60
NAMES = ["age", "body mass", "größe", "x0", "2019", "a.b-c", "class", "体重", "Column_1"]
NUMBERS = ["float64", "float32", "int64", "Int64", "bool"]
TEXTS = ["object", "string", "category", "ordered"]


def column_of(kind, has_gaps, generator):
    """The column, and a number for each cell that the outcome depends on."""
    codes = generator.integers(4, size=N_ROWS)
    if kind in TEXTS:
        words = pd.Series(np.array(["no", "sí", "a b", "0"])[codes], dtype=object)
        ordered = pd.CategoricalDtype(["sí", "no", "unused", "0", "a b"], ordered=True)
        values = words.astype(ordered if kind == "ordered" else kind)
    else:
        values = pd.Series(codes * 0.3 - 0.3 if "float" in kind else codes).astype(kind)
    if has_gaps and kind not in ("int64", "bool"):
        codes[::5] = 6
        values[::5] = None
    return values, codes


@st.composite
def tables(draw):
    generator = np.random.default_rng(draw(st.integers(0, 1000)))
    names = draw(st.lists(st.sampled_from(NAMES), min_size=2, max_size=4, unique=True))
    kinds = st.sampled_from(NUMBERS + TEXTS)
    columns, codes = zip(
        *(column_of(draw(kinds), draw(st.booleans()), generator) for _ in names), strict=True
    )
    X = pd.DataFrame(dict(zip(names, columns, strict=True)))
    X.index = generator.permutation(N_ROWS) + 100
    y = (codes[0] * codes[1] + sum(codes)) / 10 + generator.normal(0, 0.1, N_ROWS)
    return X, y, draw(st.permutations(names)), draw(st.permutations(names))


def text_columns(X):
    return [name for name in X if not pd.api.types.is_numeric_dtype(X[name])]


def as_categories(X):
    return X.astype(dict.fromkeys(text_columns(X), "category"))


def with_numpy_types(X):
    """Text as objects whose gaps are None, for the libraries that fail on pd.NA."""
    X = X.astype({name: float for name in X if X[name].dtype == "Int64"})
    for name in X.columns[X.dtypes == "string"]:
        X[name] = pd.Series(X[name].to_numpy(object, na_value=None), X.index, dtype=object)
    return X


def pipeline(X, y):
    X = with_numpy_types(X).astype({name: "int8" for name in X if X[name].dtype == "bool"})
    coder = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore", sparse_output=False), text_columns(X)),
        remainder=SimpleImputer(strategy="constant", add_indicator=True),
    )
    return make_pipeline(coder, KernelRidge(kernel="rbf")).fit(X, y), X


def formula(X, y):
    X, terms = with_numpy_types(X), [f'Q("{name}")' for name in X]
    return smf.ols(f"y ~ {' + '.join(terms)} + {terms[0]}:{terms[1]}", X.assign(y=y)).fit(), X


def xgboost(X, y):
    model = xgb.XGBRegressor(n_estimators=4, enable_categorical=True, n_jobs=1)
    return model.fit(as_categories(X), y), as_categories(X)


def lightgbm(X, y):
    options = {"min_data": 3, "min_data_per_group": 3, "cat_smooth": 1, "num_threads": 1}
    return lgb.train(options | {"verbose": -1}, lgb.Dataset(as_categories(X), y), 4), as_categories(
        X
    )


def cat_boost(X, y):
    """CatBoost takes no gap in a category."""
    X = with_numpy_types(X)
    for name in text_columns(X):
        X[name] = X[name].fillna("no")
    model = catboost.CatBoostRegressor(
        iterations=4, depth=4, max_ctr_complexity=3, thread_count=1, allow_writing_files=False
    )
    return model.fit(X, y, cat_features=text_columns(X), verbose=False), X


@pytest.mark.filterwarnings("ignore:The design matrix is rank-deficient")
@pytest.mark.parametrize("fit", [pipeline, formula, xgboost, lightgbm, cat_boost])
@settings(max_examples=12, deadline=None, derandomize=True, database=None)
@given(tables())
def test_values_equal_enumeration_or_are_refused_in_words(fit, case):
    *data, order, background_order = case
    model, X = fit(*data)
    rows, background = X[:3], X[3:11]
    if fit is formula and X[:11].isna().any(axis=None):
        with pytest.raises(ValueError, match=r"missing or infinite prediction.*fill in the gaps"):
            explain(model, rows[order], background=background[background_order])
        rows, background = X.dropna()[:3], X.dropna()[3:11]
    found = explain(model, rows[order], background=background[background_order])
    worth = brute_force(model.predict, rows, background)
    np.testing.assert_allclose(found.values[X.columns], shapley_values(worth), atol=1e-6)
    np.testing.assert_allclose(
        found.baseline + found.values.sum(axis=1), model.predict(rows), atol=1e-6
    )
    assert found.values.index.equals(rows.index)
    assert (found.method == "closed form") is (fit not in (pipeline, formula))
