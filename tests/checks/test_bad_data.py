"""Each kind of fault gets one warning, which names its rows or columns and its cure."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from checked_fits import clean_cohort, failed_checks, only_check, quick_model
from family_cases import ESTIMATORS, NAMES, family_case
from pyrulefit import Lasso, RuleFitClassifier, RuleFitSurvival, Surv

X, CHOL = clean_cohort()
N_ROWS = len(X)


@pytest.fixture
def generator():
    return np.random.default_rng(1)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("study", [(), ("sample_weight", "clusters", "strata")])
def test_clean_data_of_every_family_fail_no_check(name, study):
    case = family_case(name)
    model = quick_model(ESTIMATORS[name])
    assert failed_checks(case.X, case.y, model, **case.arguments(*study)).empty


@pytest.mark.parametrize("shrinkage", [{}, {"shrinkage": Lasso(n_folds=3), "rules": []}])
def test_copied_rows(shrinkage):
    rows = np.repeat(np.arange(100), 3)
    check = only_check("repeated rows", X.iloc[rows], CHOL.iloc[rows], quick_model(**shrinkage))
    assert "200 rows of 300" in check["problem"]
    assert "rows 1, 2, 3" in check["problem"]
    assert check["rows"][:4] == [2, 3, 5, 6]
    assert "clusters" in check["cure"]


@pytest.mark.parametrize("name", ["gaussian", "binomial"])
def test_copies_in_clusters_get_about_the_intervals_of_one_row_each(name):
    rows, y = np.repeat(np.arange(150), 3), CHOL > 5.3 if name == "binomial" else CHOL
    once, thrice = (
        quick_model(ESTIMATORS[name], rules=[], unpenalized=list(X), shrinkage="auto")
        for _ in range(2)
    )
    assert failed_checks(X[:150], y[:150], once).empty
    assert failed_checks(X.iloc[rows], y.iloc[rows], thrice, clusters=rows).empty
    expected = once.coef_draws_.std(axis=0)
    assert thrice.coef_draws_.std(axis=0) == pytest.approx(expected, rel=0.25)


def test_copies_of_a_few_rows_are_no_leak():
    rows = np.repeat(np.arange(8), 10)
    assert "leaked outcome" not in failed_checks(X.iloc[rows], CHOL.iloc[rows]).index


def test_repeated_visits_are_a_fault_only_without_clusters(generator):
    people = np.repeat(np.arange(100), 3)
    visits, y = X.iloc[people], CHOL.iloc[people] + generator.normal(0, 0.8, 300)
    assert "clusters" in only_check("repeated rows", visits, y)["cure"]
    assert failed_checks(visits, y, clusters=people).empty


def test_independent_replicates_of_curves_and_interactions_are_no_fault(generator):
    replicates = X.iloc[np.repeat(np.arange(100), 3)]
    age, bmi = ((replicates[k] - X[k].mean()) / X[k].std() for k in ("age", "bmi"))
    for signal in (age**2 + bmi, age * bmi + age):
        assert failed_checks(replicates, signal + generator.normal(0, 0.8, 300)).empty


def test_rows_that_coarse_columns_make_equal_are_no_copies(generator):
    coarse = pd.DataFrame(generator.integers(3, size=(2000, 5)), columns=list("abcde"))
    y = generator.random(2000) < expit(coarse["a"] - 1)
    assert coarse.assign(y=y).duplicated().mean() > 0.5
    assert failed_checks(coarse, y, quick_model(RuleFitClassifier)).empty


@pytest.mark.parametrize(
    ("family", "typos"),
    [
        ("gaussian", {7: 597.0}),
        ("gaussian", {7: -59.7, 100: -59.7, 250: -59.7}),
        ("lognormal", {7: 597.0}),
        ("poisson", {7: 5970.0}),
        ("negative_binomial", {7: 5970.0}),
    ],
)
def test_a_mistyped_outcome(family, typos):
    y = CHOL.round() if family == "negative_binomial" else CHOL.copy()
    y[list(typos)] = list(typos.values())
    check = only_check("outlying outcome", X, y, quick_model(family=family))
    assert check["rows"] == [row + 1 for row in typos]
    assert check["columns"] == ["chol"]


def test_rows_are_counted_in_the_table_as_it_was_given():
    y = CHOL.mask(CHOL.index < 3).mask(CHOL.index == 7, 597)
    assert only_check("outlying outcome", X, y, quick_model(missing="drop"))["rows"] == [8]


@pytest.mark.parametrize(
    ("shape", "cure"),
    [
        ("zeros", 'family="poisson"'),
        ("counts", 'family="negative_binomial"'),
        ("skewed", 'family="lognormal"'),
        ("two values", "RuleFitClassifier"),
        ("ceiling", "ordered classes"),
    ],
)
def test_an_outcome_that_is_not_normal_is_sent_to_its_family(generator, shape, cure):
    eta = (X["age"].to_numpy() - 50) / 40
    y = {
        "zeros": generator.lognormal(5, 1, N_ROWS) * (generator.random(N_ROWS) < 0.15),
        "counts": generator.poisson(1.5 * np.exp(eta)),
        "skewed": generator.lognormal(eta),
        "two values": (CHOL > 5).astype(float),
        "ceiling": CHOL.clip(upper=5),
    }[shape]
    assert cure in only_check("family", X, y)["cure"]
    if "family" in cure:
        assert failed_checks(X, y, quick_model(family=cure.split('"')[1])).empty


@pytest.mark.parametrize(
    "copy",
    [
        CHOL,
        (38.67 * CHOL).round(),
        -np.log(CHOL),
        CHOL.mask(CHOL.index % 3 == 0),
        pd.cut(CHOL, [0, 5, 6.2, 99], labels=["normal", "borderline", "high"]).astype(str),
    ],
    ids=["copy", "other units", "transformed", "with gaps", "bands"],
)
def test_a_copy_of_the_outcome(copy):
    model = quick_model(missing="impute", n_rule_sets=2)
    check = only_check("leaked outcome", X.assign(copy=copy), CHOL, model)
    assert check["columns"] == ["copy"]
    assert "leave it out" in check["cure"]


def test_an_outcome_that_is_the_sum_of_its_parts(generator):
    part = generator.normal(1.5, 0.8, N_ROWS)
    check = only_check("leaked outcome", X.assign(hdl=part, rest=CHOL - part), CHOL)
    assert "formula" in check["problem"]


def test_the_time_of_an_event_is_refused_as_its_own_predictor(generator):
    years = generator.exponential(5, N_ROWS)
    y = Surv(X["age"] + years.clip(max=8), years < 8, entry=X["age"])
    for leak in (np.round(365 * years.clip(max=8)), y["time"]):
        with pytest.raises(ValueError, match=r"'leak' follow each other.*leave it out"):
            quick_model(RuleFitSurvival).fit(X.assign(leak=leak), y)


def test_a_strong_predictor_of_the_time_is_fitted_and_is_no_leak(generator):
    years = generator.exponential(5, N_ROWS)
    y, model = Surv(years.clip(max=8), years < 8), quick_model(RuleFitSurvival)
    marker = y["time"] + generator.normal(size=N_ROWS)
    assert "leaked outcome" not in failed_checks(X.assign(marker=marker), y, model).index
    assert np.corrcoef(model.predict(X.assign(marker=marker)), marker)[0, 1] < -0.9


@pytest.mark.parametrize("n_classes", [2, 3])
def test_one_predictor_that_separates_the_classes(n_classes):
    y = pd.qcut(X["bmi"], n_classes, labels=list("abc")[:n_classes]).astype(str).rename("class")
    check = only_check("separation", X, y, quick_model(RuleFitClassifier))
    assert check["columns"] == ["bmi"]


def test_predictors_that_separate_the_classes_together():
    y = (X["age"] > 45) & (X["bmi"] > 26)
    model = quick_model(RuleFitClassifier, rules="conditional")
    assert "together" in only_check("separation", X, y, model)["problem"]


@pytest.mark.parametrize("name", ["binomial", "poisson", "cox"])
def test_a_level_without_any_event(generator, name):
    has_event = (generator.random(N_ROWS) < 0.4) & (X["sex"] == "f")
    y = Surv(generator.exponential(size=N_ROWS), has_event) if name == "cox" else has_event * 1
    check = only_check("separation", X, y, quick_model(ESTIMATORS[name]))
    assert f"none of the {sum(X['sex'] == 'm')} rows with sex = m" in check["problem"]


def test_few_events():
    y = pd.Series(np.arange(N_ROWS) % 60 == 0, name="stroke")
    assert (
        "only 5 rows" in only_check("few events", X, y, quick_model(RuleFitClassifier))["problem"]
    )


def test_few_clusters():
    assert "3 clusters" in only_check("few clusters", X, CHOL, clusters=X.index % 3)["problem"]


def test_one_row_with_much_of_the_weight():
    weights = np.where(X.index == 41, 500, 1)
    assert only_check("extreme weights", X, CHOL, sample_weight=weights)["rows"] == [42]
