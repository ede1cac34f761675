"""Yes/no outcomes."""

from datetime import date

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from pyrulefit import (
    GivenRules,
    Horseshoe,
    InformativeHorseshoe,
    Lasso,
    RuleFitClassifier,
    explain,
    load,
)
from r_oracle import r_numbers
from small_fits import CLASSIFIER_SHRINKAGES, mixed_cohort, small_fit

X, Y = mixed_cohort()
EVENT = Y > 5
LONGER = {"chains": 1, "draws": 300, "warmup": 100}
# The default choice gives up some accuracy for a shorter model.
SHRINKAGES = [Lasso(choice="min"), Horseshoe(**LONGER), InformativeHorseshoe(**LONGER)]


def classifier(X, y, shrinkage="horseshoe", **params):
    return small_fit(X, y, shrinkage, RuleFitClassifier, **params)


def logistic_cohort(n_rows, seed, intercept=-1.0):
    generator = np.random.default_rng(seed)
    table = pd.DataFrame(generator.normal(size=(n_rows, 4)), columns=list("abcd"))
    log_odds = intercept + table["a"] + 2 * ((table["b"] > 0) & (table["c"] > 0))
    return table, generator.random(n_rows) < expit(log_odds), log_odds


@pytest.mark.parametrize(("choice", "free"), [("1se", []), ("min", []), ("1se", ["d"])])
def test_the_lasso_equals_cv_glmnet(choice, free, tmp_path):
    table, y, _ = logistic_cohort(300, seed=0)
    model = classifier(table, y, Lasso(choice=choice), unpenalized=free, random_state=7)
    table.to_numpy().ravel("F").tofile(tmp_path / "x")
    (tmp_path / "y").write_text(" ".join(y.astype(int).astype(str)))
    (tmp_path / "rules.R").write_text("\n".join(model.rules_))
    script = f"""
    table <- setNames(data.frame(matrix(readBin("x", "double", 1200), 300)), letters[1:4])
    linear <- sapply(table, function(x) {{
      clipped <- pmin(pmax(x, quantile(x, 0.025)), quantile(x, 0.975))
      0.4 * clipped / sd(clipped)
    }})
    x <- cbind(linear, sapply(parse("rules.R"), eval, table))
    set.seed(7)
    fit <- glmnet::cv.glmnet(
      x, scan("y"), family = "binomial", standardize = FALSE,
      penalty.factor = as.numeric(colnames(x) != "{"".join(free) or "none"}")
    )
    predict(fit, x, s = "lambda.{choice}")
    """
    assert np.count_nonzero(model.coef_[4:]) > 0
    assert_allclose(
        model.decision_function(table), r_numbers(script, cwd=tmp_path), rtol=0, atol=1e-6
    )


@pytest.mark.parametrize("shrinkage", SHRINKAGES)
def test_a_logistic_truth_is_recovered_and_explained_in_log_odds(shrinkage):
    table, y, _ = logistic_cohort(1000, seed=0)
    new, _, log_odds = logistic_cohort(500, seed=1)
    model = classifier(table, y, shrinkage)
    assert np.abs(model.predict_proba(new)[:, 1] - expit(log_odds)).mean() < 0.08
    explanation = explain(model, new)
    assert explanation.outcome == "log odds of y"
    total = explanation.baseline + explanation.values.sum(axis=1)
    assert_allclose(total, model._ensemble.predict(model._ensemble.rows(new).x), atol=1e-10)
    assert explanation.values.abs().mean().idxmin() == "d"


def test_unpenalized_odds_ratios_and_intervals_are_those_of_logistic_regression():
    table, y, _ = logistic_cohort(600, seed=0)
    options = {"rules": GivenRules([]), "unpenalized": list(table), "winsorize": 0}
    model = classifier(table, y, Horseshoe(chains=1, draws=3000, warmup=50), **options)
    fit = sm.Logit(y, sm.add_constant(table)).fit(disp=False)
    expected = np.c_[fit.params, fit.conf_int()][1:]
    found = np.log(
        model.summary().sort_index()[["odds_ratio", "odds_ratio_lower", "odds_ratio_upper"]]
    )
    # The posterior is not quite the Wald interval's normal, and has Monte Carlo error.
    assert_allclose((found - expected) / fit.bse.to_numpy()[1:, None], 0, atol=0.4)
    bounds = fit.get_prediction().conf_int()
    assert_allclose(np.transpose(model.predict_interval(table)), bounds, atol=0.025)


@pytest.mark.parametrize("shrinkage", SHRINKAGES)
@pytest.mark.parametrize("unpenalized", [None, ["age"]])
def test_separated_classes_give_finite_results(shrinkage, unpenalized):
    y = X["age"] > 50
    model = classifier(X, y, shrinkage, unpenalized=unpenalized)
    assert model.score(X, y) > 0.98
    assert np.isfinite(model.summary()["coefficient"]).all()
    assert np.isfinite(explain(model, X).values).all(axis=None)
    if not isinstance(shrinkage, Lasso):
        assert np.abs(model.decision_function(X)).max() < 40
        assert np.isfinite(model.summary()["odds_ratio_upper"]).all()


@pytest.mark.parametrize("shrinkage", SHRINKAGES)
def test_two_percent_of_events_give_calibrated_risks(shrinkage):
    table, y, _ = logistic_cohort(1500, seed=0, intercept=-5.3)
    assert y.mean() == pytest.approx(0.02, abs=0.005)
    new, outcome, _ = logistic_cohort(5000, seed=1, intercept=-5.3)
    risk = classifier(table, y, shrinkage).predict_proba(new)[:, 1]
    assert risk.mean() == pytest.approx(y.mean(), rel=0.3)
    assert roc_auc_score(outcome, risk) > 0.7


def test_the_lasso_fits_three_events_however_the_folds_fall():
    y = np.arange(60) < 3
    for seed in range(6):
        model = classifier(X[:60], y, "lasso", random_state=seed)
        assert model.predict_proba(X[:60])[:, 1].mean() == pytest.approx(0.05, abs=1e-4)
    with pytest.raises(ValueError, match=r'occurs in 2 rows.*shrinkage="horseshoe"'):
        classifier(X[:60], np.arange(60) < 2, "lasso")


@pytest.mark.parametrize(
    ("no", "yes", "dtype"),
    [
        (0, 1, "int8"),
        (1, 2, "Int64"),
        (-1.0, 0.5, float),
        (False, True, "boolean"),
        ("no", "yes", "category"),
        ("nein", "ça va", "string"),
        (0, "yes", object),
        (b"no", b"yes", object),
        (date(2020, 1, 1), date(2021, 1, 1), object),
        (pd.Interval(0, 1), pd.Interval(1, 2), "category"),
    ],
)
def test_labels_of_any_type_come_back(no, yes, dtype):
    y = pd.Series([yes if event else no for event in EVENT], X.index, dtype)
    model, plain = classifier(X, y, event=yes), classifier(X, EVENT)
    assert_array_equal(model.coef_, plain.coef_)
    assert model.event_ == yes
    labels = model.predict(X).tolist()
    assert labels == [yes if event else no for event in plain.predict(X)]
    assert set(map(type, labels)) == {type(no), type(yes)}


@pytest.mark.parametrize("shrinkage", SHRINKAGES, ids=CLASSIFIER_SHRINKAGES)
def test_the_event_is_stated_and_sets_the_sign_of_what_is_read(shrinkage):
    y = EVENT.map({True: "case", False: "control"}).rename("status")
    default, chosen = classifier(X, y, shrinkage), classifier(X, y, shrinkage, event="control")
    for model, event, sign in ((default, "case", 1), (chosen, "control", -1)):
        assert model.classes_.tolist() == ["case", "control"]
        assert model.score(X, y) > 0.85
        assert roc_auc_score(EVENT, model.predict_proba(X)[:, 0]) > 0.9
        assert model.summary().columns.name == f"event: {event}"
        explanation = explain(model, X)
        assert explanation.outcome == f"log odds of status = {event}"
        assert sign * explanation.values["age"].corr(X["age"]) > 0.5
    if not isinstance(shrinkage, Lasso):
        lower, upper = default.predict_interval(X)
        assert pd.Series(chosen.predict_proba(X)[:, 0], X.index).between(lower, upper).all()


def test_labels_that_a_file_cannot_hold_are_refused_at_saving(tmp_path):
    classifier(X, EVENT.map({False: 0, True: "yes"})).save(tmp_path / "mixed")
    assert load(tmp_path / "mixed").classes_.tolist() == [0, "yes"]
    with pytest.raises(ValueError, match=r"not b'no'\. Convert the class labels"):
        classifier(X, EVENT.map({False: b"no", True: b"yes"})).save(tmp_path / "bytes")


@pytest.mark.parametrize(
    ("y", "params", "message"),
    [
        (Y > 99, {}, "one class only, False"),
        ([np.nan, *X["sex"][1:]], {}, "'y' has 1 missing value"),
        (X["region"], {"family": "binomial"}, "'region' has the values"),
        (Y, {}, "is continuous.*se RuleFitRegressor"),
        (X["sex"], {"event": "Male"}, "event must be one of 'female', 'male', not 'Male'"),
        (EVENT, {"shrinkage": "variational"}, 'Use method="gibbs"'),
    ],
)
def test_an_unusable_outcome_or_option_is_named(y, params, message):
    with pytest.raises(ValueError, match=message):
        classifier(X, y, **params)
