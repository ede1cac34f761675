"""A contrast does not set a predictor while a column that is bound to it stays as it is."""

import warnings

import numpy as np
import pandas as pd
import pytest

from pyrulefit import GivenRules, contrast, load
from pyrulefit._data.schema import Schema
from pyrulefit._study.ties import find_ties
from small_fits import small_fit

N_ROWS = 400


def cohort():
    generator = np.random.default_rng(0)
    columns = {
        "z": generator.normal(size=N_ROWS),
        "age": generator.integers(20, 81, N_ROWS),
        "trt": generator.integers(2, size=N_ROWS),
        "weight": generator.normal(75, 12, N_ROWS).round(1),
        "height": generator.normal(1.7, 0.1, N_ROWS).round(2),
    }
    return pd.DataFrame(columns), generator.integers(1, 31, N_ROWS)


X, DOSE = cohort()
BOUND = {
    "square": ("age", {"age2": X["age"] ** 2}, "'age2' is a function of 'age'"),
    "centred square": ("age", {"u": (X["age"] - 50.0) ** 2}, "'u' is a function of 'age'"),
    "bands": ("age", {"band": pd.cut(X["age"], 3, labels=list("bca"))}, "'band' is a function"),
    "product": ("age", {"both": X["age"] * X["trt"]}, "equation to 'trt', 'both'"),
    "dose": ("trt", {"dose": X["trt"] * DOSE}, "'dose' is 0 in every row where 'trt' is 0"),
    "dose with gaps": ("trt", {"dose": np.where(X["trt"], DOSE, np.nan)}, "'dose' is missing"),
    "drug": ("trt", {"drug": np.where(X["trt"], DOSE % 3, "none")}, "'drug' is none"),
    "the dose itself": ("dose", {"dose": X["trt"] * DOSE}, "leave out the rows where it is 0"),
    "threshold": ("old", {"old": X["age"] > 65}, "'old' is a function of 'age'"),
    "two thresholds": (
        "frail",
        {"frail": (X["age"] > 65) | (X["weight"] < 65)},
        "'frail' is a function of 'age', 'weight'",
    ),
    "formula": (
        "bmi",
        {"bmi": (X["weight"] / X["height"] ** 2).round(1)},
        "equation to 'weight', 'height'",
    ),
}


def fitted(table, y=X["z"], **options):
    with warnings.catch_warnings(action="ignore"):
        return small_fit(table, y, rules=GivenRules(["z > 0"]), winsorize=0, **options)


@pytest.mark.parametrize("case", BOUND)
def test_a_bound_column_is_refused_by_name(case):
    name, columns, message = BOUND[case]
    table = X.assign(**columns)
    missing = "impute" if table.isna().any(axis=None) else "raise"
    for exposure in (name, None):
        with pytest.raises(ValueError, match=message):
            contrast(fitted(table, exposure=exposure, missing=missing), table, name)


def test_a_saved_model_refuses_the_exposed_alone_who_cannot_show_the_tie(tmp_path):
    table = X.assign(dose=X["trt"] * DOSE)
    fitted(table, exposure="trt").save(tmp_path / "model")
    for value in (0, 1):
        with pytest.raises(ValueError, match="Fit without 'dose'"):
            contrast(load(tmp_path / "model"), table[table["trt"] == value], "trt")


def test_the_cures_give_the_right_effects():
    table = X.assign(dose=X["trt"] * DOSE)
    y = -0.03 * table["dose"] + np.random.default_rng(1).normal(0, 0.3, N_ROWS)
    whole = contrast(fitted(X, y, exposure="trt"), X, "trt").table.iloc[0]
    assert whole["lower"] < -0.03 * DOSE.mean() < whole["upper"]
    model, treated = fitted(table, y, exposure="dose"), table[table["trt"] == 1]
    step = contrast(model, treated, "dose", values=[10, 20]).table.iloc[0]
    assert step["lower"] < -0.3 < step["upper"]


def test_a_contraindication_is_an_extrapolation_except_among_the_treated():
    table = X.assign(renal=(DOSE > 20) & (X["trt"] == 0))
    model = fitted(table, exposure="trt")
    with pytest.warns(UserWarning, match="extrapolation") as caught:
        contrast(model, table, "trt")
    assert f"turns {table['renal'].sum()} rows into" in str(caught[0].message)
    assert not contrast(model, table[table["trt"] == 1], "trt").notes


@pytest.mark.parametrize(("n_rows", "n_columns"), [(12, 6), (40, 40), (100, 400)])
def test_chance_makes_no_tie(n_rows, n_columns):
    generator = np.random.default_rng(0)
    shape = n_rows, n_columns // 2
    table = pd.DataFrame(np.c_[generator.random(shape) < 0.15, generator.normal(size=shape)])
    schema = Schema.infer(table := table.add_prefix("x"))
    for column in (0, 1, 2, n_columns - 1):
        assert not find_ties(schema, schema.encode(table), column)


def test_a_few_clusters_count_as_few_rows():
    clusters = np.arange(6).repeat(50)
    table = pd.DataFrame({"arm": clusters // 3, "beds": 100 + 30 * clusters})
    schema = Schema.infer(table)
    assert find_ties(schema, schema.encode(table), 0)
    assert not find_ties(schema, schema.encode(table), 0, clusters)


@pytest.mark.parametrize("slope", [0.2, 0.5])
def test_a_steep_but_random_assignment_is_no_tie(slope):
    generator = np.random.default_rng(0)
    for _ in range(30):
        table = X.assign(age=generator.uniform(20, 80, N_ROWS))
        table["trt"] = 1 * (generator.logistic(size=N_ROWS) < slope * (table["age"] - 50))
        schema = Schema.infer(table)
        assert not find_ties(schema, schema.encode(table), 2)
