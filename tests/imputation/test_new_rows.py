"""The prediction and the interval of a new row with a gap."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit

from family_cases import NAMES, family_case
from pyrulefit import (
    RuleFitClassifier,
    RuleFitRegressor,
    RuleFitSurvival,
    Surv,
    explain,
    load,
    validate,
)

LINEAR = {"rules": [], "winsorize": 0, "missing": "impute", "n_rule_sets": 2, "random_state": 1}


def cohort(n_rows, generator):
    z = generator.normal(size=n_rows)
    columns = {
        "z": z,
        "x": 0.6 * z + 0.8 * generator.normal(size=n_rows),
        "sex": 1.0 + (z + generator.logistic(size=n_rows) > 0),
        "site": generator.choice(["a", "b", "c"], n_rows),
    }
    X = pd.DataFrame(columns)
    return X, X["z"] + X["x"] + X["sex"] + X["site"].map({"a": -2, "b": -1, "c": -3})


@pytest.fixture(scope="module")
def fitted():
    generator = np.random.default_rng(0)
    X, eta = cohort(3000, generator)
    return RuleFitRegressor(**LINEAR).fit(X, eta + 0.5 * generator.normal(size=3000))


@pytest.mark.parametrize("names", [["x"], ["x", "z"], ["x", "sex", "site"]])
def test_the_interval_holds_what_the_whole_row_would_have_given(fitted, names):
    generator = np.random.default_rng(1)
    X, eta = cohort(2000, generator)
    gappy = X.assign(**dict.fromkeys(names, np.nan))
    for kind, truth in ("mean", eta), ("observation", eta + 0.5 * generator.normal(size=2000)):
        lower, upper = fitted.predict_interval(gappy, kind=kind)
        assert np.mean((lower < truth) & (truth < upper)) == pytest.approx(0.95, abs=0.02)


def test_the_interval_of_a_risk_holds_too():
    generator = np.random.default_rng(0)
    X, eta = cohort(4000, generator)
    model = RuleFitClassifier(**LINEAR).fit(X, eta + generator.logistic(size=4000) > 0)
    X, eta = cohort(2000, generator)
    lower, upper = model.predict_interval(X.assign(x=np.nan))
    assert np.mean((lower < expit(eta)) & (expit(eta) < upper)) == pytest.approx(0.95, abs=0.03)


def test_a_yes_no_stays_one_and_its_interval_reaches_both(fitted):
    X = cohort(50, np.random.default_rng(1))[0].assign(z=0.1, x=0.0)
    assert set(fitted._ensemble.rows(X.assign(sex=np.nan)).x[:, 2]) <= {1, 2}
    lower, upper = fitted.predict_interval(X.assign(sex=np.nan))
    assert_allclose(lower, fitted.predict(X.assign(sex=1)), atol=0.08)
    assert_allclose(upper, fitted.predict(X.assign(sex=2)), atol=0.08)


def test_an_interval_depends_on_no_other_row_and_survives_saving(fitted, tmp_path):
    generator = np.random.default_rng(1)
    X = cohort(12, generator)[0].mask(generator.random((12, 4)) < 0.3)
    together = np.array(fitted.predict_interval(X))
    alone = np.hstack([fitted.predict_interval(X[k : k + 1]) for k in range(12)])
    assert_allclose(alone, together, atol=1e-10)
    fitted.save(tmp_path / "model")
    assert_array_equal(load(tmp_path / "model").predict_interval(X), together)


@pytest.mark.parametrize("name", NAMES)
def test_a_gap_in_a_strong_predictor_widens_the_interval_in_every_family(name):
    case = family_case(name, 600)
    model = case.fit(missing="impute")
    rows, target = case.X[:60], case.target(model)
    whole, gappy = (
        np.diff(model.predict_interval(X, **target), axis=0).mean()
        for X in (rows, rows.assign(marker=np.nan))
    )
    assert gappy > 1.3 * whole


@pytest.mark.parametrize("shrinkage", ["auto", "lasso"])
def test_a_rate_is_the_mean_over_the_missing_predictor(shrinkage):
    generator = np.random.default_rng(0)
    X = cohort(4000, generator)[0][["z", "x"]]
    model = RuleFitRegressor(
        family="poisson", shrinkage=shrinkage, unpenalized=["z", "x"], **LINEAR
    )
    model.fit(X, generator.poisson(np.exp(0.3 * X["z"] + X["x"])))
    new = pd.DataFrame({"z": [-1.0, 0.0, 0.5], "x": np.nan})
    # Given z, x is normal with the mean 0.6 z and the variance 0.64. At that mean it is 27% less.
    assert_allclose(model.predict(new), np.exp(0.9 * new["z"] + 0.32), rtol=0.08)


def test_a_rare_risk_is_the_mean_over_the_missing_predictor():
    generator = np.random.default_rng(0)
    X = cohort(8000, generator)[0][["z", "x"]]
    time = generator.exponential(np.exp(3 - 1.2 * X["x"]))
    classifier = RuleFitClassifier(**LINEAR).fit(
        X, 1.2 * X["x"] - 3 > generator.logistic(size=8000)
    )
    survival = RuleFitSurvival(**LINEAR).fit(X, Surv(time.clip(max=2), time < 2))
    new = pd.DataFrame({"z": [0.0, 1.0], "x": np.nan})
    eta = 1.2 * (0.6 * new[["z"]].to_numpy() + 0.8 * generator.normal(size=100_000)) - 3
    assert_allclose(classifier.predict_proba(new)[:, 1], expit(eta).mean(axis=1), rtol=0.12)
    risks = survival.predict_risk(new, [1])[:, 0]
    assert_allclose(risks, -np.expm1(-np.exp(eta)).mean(axis=1), rtol=0.12)
    curves = survival.predict_survival_function(new, return_array=True)
    assert_allclose(1 - curves, survival.predict_risk(new, survival.unique_times_), atol=1e-12)


def test_plausible_values_of_a_skewed_predictor_keep_its_mean():
    generator = np.random.default_rng(0)
    X = pd.DataFrame({"z": generator.normal(size=2000), "x": generator.lognormal(size=2000)})
    model = RuleFitRegressor(**LINEAR).fit(X, X["x"] + 0.1 * generator.normal(size=2000))
    # A normal with this mean and SD, clipped at 0, has a mean that is 17% higher.
    assert model.predict(X[:200].assign(x=np.nan)).mean() == pytest.approx(X["x"].mean(), rel=0.02)


def test_a_missing_yes_no_counts_by_its_chance_but_is_explained_at_the_likelier(fitted):
    row = pd.DataFrame({"z": [0.5], "x": 0.3, "sex": np.nan, "site": "a"})
    low, high = (fitted.predict(row.assign(sex=sex))[0] for sex in (1, 2))
    assert (fitted.predict(row)[0] - low) / (high - low) == pytest.approx(expit(0.5), abs=0.04)
    explanation = explain(fitted, row)
    assert explanation.baseline + explanation.values.sum(axis=None) == pytest.approx(high)


@pytest.mark.parametrize("name", NAMES)
def test_a_prediction_depends_on_no_other_row(name):
    case = family_case(name, 300)
    model, whole = case.fit(missing="impute"), case.X[:8]
    mixed = whole.assign(marker=whole["marker"].mask(np.arange(8) % 2 == 1))

    def means(X):
        if hasattr(model, "predict_risk"):
            return model.predict_risk(X, [case.target(model)["time"]])
        return getattr(model, "predict_proba", model.predict)(X)

    assert_array_equal(means(mixed)[::2], means(whole)[::2])
    alone = np.concatenate([means(mixed[k : k + 1]) for k in range(8)])
    assert_allclose(alone, means(mixed), rtol=1e-12)


def test_scores_and_validations_use_the_same_predictions(fitted):
    generator = np.random.default_rng(2)
    X, eta = cohort(400, generator)
    y, gappy = eta + generator.logistic(size=400) > 0, X.mask(generator.random(X.shape) < 0.2)
    lasso = RuleFitClassifier(shrinkage="lasso", **LINEAR).fit(X, y)
    risks = lasso.predict_proba(gappy)[:, 1]
    assert_allclose(expit(lasso.decision_function(gappy)), risks)
    assert_allclose(validate(lasso, gappy, y).predictions["rule ensemble"], risks)
    found = validate(fitted, gappy, eta).predictions["rule ensemble"]
    assert_allclose(found, fitted.predict(gappy))


def strong_and_weak(n_rows, generator, share_missing=0.0):
    X = pd.DataFrame(generator.normal(size=(n_rows, 2)), columns=["a", "b"])
    eta = (1.2 * X["a"] + 0.4 * X["b"]).to_numpy()
    return X.assign(a=X["a"].mask(generator.random(n_rows) < share_missing)), eta


@pytest.mark.parametrize("has_rival", [False, True])
def test_a_later_risk_counts_the_values_that_survivors_have(has_rival):
    generator = np.random.default_rng(0)
    X, eta = strong_and_weak(1000, generator)
    time = generator.exponential(10 * np.exp(-eta))
    causes = np.where(has_rival & (generator.random(1000) < 0.5), 2, 1)
    model = RuleFitSurvival(event=1, **LINEAR).fit(X, Surv(time.clip(max=10), causes * (time < 10)))
    new = pd.DataFrame({"a": [np.nan, 0.5, np.nan], "b": [0.0, 0.0, 1.0]})
    gone = sum(model.predict_risk(new, 5, output=cause) for cause in np.unique(causes))
    expected = (model.predict_risk(new, [7, 9]) - model.predict_risk(new, 5)) / (1 - gone)
    assert_allclose(model.predict_risk(new, [7, 9], given=5), expected, rtol=0.04)


@pytest.mark.parametrize("family", ["gaussian", "lognormal"])
@pytest.mark.parametrize("share_missing", [0.5, 1.0])
def test_a_recalibration_keeps_the_spread_of_gaps_out_of_the_noise(family, share_missing):
    generator = np.random.default_rng(0)

    def rows(share):
        X, eta = strong_and_weak(4000, generator, share)
        y = eta + 0.7 * generator.normal(size=4000)
        return X, np.exp(y) if family == "lognormal" else y

    model, (X, y) = RuleFitRegressor(family=family, **LINEAR).fit(*rows(0)), rows(share_missing)
    local = model.recalibrate(X, y)
    assert local._ensemble.auxiliary_estimates["sigma"] == pytest.approx(0.7, rel=0.15)
    assert local.predict(X).mean() == pytest.approx(y.mean(), rel=0.12, abs=1e-3)


def test_a_recalibration_counts_a_missing_yes_no_by_its_chance():
    generator = np.random.default_rng(0)
    X = pd.DataFrame({"z": generator.normal(size=1000), "flag": generator.random(1000) < 0.4})
    X = X.astype(float)
    y = X["z"] + 3 * X["flag"] + generator.normal(size=1000)
    gappy = X.assign(flag=X["flag"].mask(np.arange(1000) % 2 == 0))
    local = RuleFitRegressor(**LINEAR).fit(X, y).recalibrate(gappy, y + 1)
    assert local.predict(gappy).mean() == pytest.approx(y.mean() + 1, abs=1e-3)


@pytest.mark.parametrize("periods", [None, [2, 5]])
@pytest.mark.parametrize("has_rival", [False, True])
def test_a_recalibrated_baseline_gives_the_observed_risks_in_rows_with_gaps(periods, has_rival):
    generator = np.random.default_rng(0)

    def rows(share):
        X, eta = strong_and_weak(1500, generator, share)
        time = generator.exponential(10 * np.exp(-eta))
        causes = np.where(has_rival & (generator.random(1500) < 0.3), 2, 1) * (time < 10)
        return X, Surv(time.clip(max=10), causes), np.where(causes == 1, time, np.inf)

    model = RuleFitSurvival(event=1, periods=periods, **LINEAR).fit(*rows(0)[:2])
    (X, y, time), times = rows(0.6), [1, 2, 5, 9]
    risks = model.recalibrate(X, y).predict_risk(X, times).mean(axis=0)
    assert_allclose(risks, (time[:, None] <= times).mean(axis=0), rtol=0.06)
