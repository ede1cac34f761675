"""Effects, verdicts and regressions that are pooled over imputations."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import expit

from pyrulefit import RuleFitRegressor, RuleFitSurvival, Surv, contrast
from pyrulefit._imputation.randomness import Stratified
from pyrulefit._imputation.rubin import Estimate, pooled, pooled_z_scores
from r_oracle import r_numbers

LINEAR = {"rules": [], "winsorize": 0, "missing": "impute", "random_state": 1}


def confounded(n_rows):
    generator = np.random.default_rng(0)
    X = pd.DataFrame(generator.normal(size=(n_rows, 4)), columns=["z", "u", "v", "w"])
    X["a"] = 1.0 * (X["z"] + generator.logistic(size=n_rows) > 0)
    return X, X["a"] + X["z"] + 0.5 * (X["u"] + X["v"] + X["w"]), generator


def effect(model, X):
    (row,) = contrast(model, X, "a").table.itertuples()
    return row


@pytest.mark.parametrize("name", ["a", "z"])
def test_gaps_in_a_yes_no_exposure_or_its_confounder_leave_the_effect_of_1_against_0(name):
    X, eta, generator = confounded(3000)
    y = eta + 0.7 * generator.normal(size=3000)
    gappy = X.assign(**{name: X[name].mask(generator.random(3000) < 0.35)})
    model = RuleFitRegressor(exposure="a", missing="impute", n_rule_sets=4, random_state=1)
    row, full = effect(model.fit(gappy, y), gappy), sm.OLS(y, sm.add_constant(X)).fit()
    assert (row.value, row.reference) == (1, 0)
    assert row.estimate == pytest.approx(full.params["a"], abs=2 * full.bse["a"])
    assert row.lower < 1 < row.upper


def test_a_dose_with_gaps_is_compared_at_the_doses_that_occur():
    X, eta, generator = confounded(300)
    X["a"] = pd.Series(generator.choice([0, 10, 20], 300)).mask(generator.random(300) < 0.3)
    model = RuleFitRegressor(n_rule_sets=2, **LINEAR).fit(X, eta + generator.normal(size=300))
    table = contrast(model, X, "a").table
    assert {*table["value"], *table["reference"]} == {0, 10, 20}


def test_an_average_effect_is_over_the_modifiers_true_values_if_gaps_go_with_the_outcome():
    X, eta, generator = confounded(4000)
    y = eta + X["a"] * X["z"] + 0.7 * generator.normal(size=4000)
    gappy = X.assign(z=X["z"].mask(generator.random(4000) < expit(0.4 * y - 1)))
    model = RuleFitRegressor(exposure="a", modifiers=["z"], **LINEAR).fit(gappy, y)
    assert effect(model, gappy).estimate == pytest.approx(1 + X["z"].mean(), abs=0.06)


def test_a_confounder_that_was_recorded_at_the_first_visit_counts_at_every_visit():
    generator, visit = np.random.default_rng(0), np.arange(1500) % 5
    person, severity = np.arange(1500) // 5, generator.normal(size=300)
    is_treated = 1 * (1.5 * severity + generator.logistic(size=300) > 0)
    X = pd.DataFrame({"a": is_treated[person], "severity": severity[person], "visit": visit})
    y = X["severity"] + generator.normal(size=300)[person] + generator.normal(size=1500)
    gappy = X.assign(severity=X["severity"].where(visit == 0))
    model = RuleFitRegressor(exposure="a", n_rule_sets=2, **LINEAR).fit(gappy, y, clusters=person)
    full = sm.OLS(y, sm.add_constant(X)).fit().params["a"]
    assert effect(model, gappy).estimate == pytest.approx(full, abs=0.02)


def test_rubins_rules_are_those_of_mice():
    values, variances = np.array([0.9, 1.3, 1.1, 0.7]), np.array([0.04, 0.05, 0.03, 0.06])
    expected = r_numbers(
        """sapply(c(12, Inf), function(n) unlist(mice::pool.scalar(
             c(0.9, 1.3, 1.1, 0.7), c(0.04, 0.05, 0.03, 0.06), n, 2)[c("qbar", "t", "df")]))"""
    )
    found = [pooled(Estimate(values, variances, np.full(4, size))) for size in (10, np.inf)]
    assert_allclose(np.ravel(found), expected, rtol=1e-3)


@pytest.mark.parametrize("between", [0.3, 1.0])
def test_the_verdicts_scores_hold_their_level_in_the_tail(between):
    size = 200_000
    centres = np.sqrt(1 + between) * np.random.default_rng(1).normal(size=size)
    z_scores = centres + np.sqrt(between) * np.array(
        [Stratified(0, k, 8).normals(size) for k in range(8)]
    )
    found = pooled_z_scores(z_scores, np.full(z_scores.shape, np.inf))
    assert np.mean(np.abs(found) > stats.norm.isf(0.001)) < 0.002
    assert 0.025 < np.mean(np.abs(found) > stats.norm.isf(0.025)) < 0.05


def test_a_verdict_from_two_imputations_that_disagree_has_few_degrees_of_freedom():
    (found,) = pooled_z_scores(np.array([[4.0], [8.0]]), np.full((2, 1), np.inf))
    # The variance is 1 + 1.5 * 8, of which 12 / 13 lies between the imputations.
    assert stats.norm.sf(found) == pytest.approx(stats.t.sf(6 / np.sqrt(13), (13 / 12) ** 2))


def test_equal_imputations_leave_a_score_as_it_is():
    z_scores = np.tile([-30.0, -2.0, 0.0, 5.0], (5, 1))
    assert_allclose(pooled_z_scores(z_scores, np.full((5, 4), 1e6)), z_scores[0], rtol=1e-4)


@pytest.mark.parametrize("family", ["gaussian", "cox"])
def test_the_crude_and_regression_rows_agree_with_mice(family, tmp_path):
    X, eta, generator = confounded(1000)
    X["a"] = X["a"].mask(generator.random(1000) < 0.35)
    time, lost = generator.exponential(size=(2, 1000)) * [np.exp(-eta / 2), np.ones(1000)]
    if family == "cox":
        outcome = {"time": np.minimum(time, lost), "event": 1 * (time < lost)}
        model, y = RuleFitSurvival(n_rule_sets=2, **LINEAR), Surv(*outcome.values())
    else:
        outcome = {"y": eta + generator.normal(size=1000)}
        model, y = RuleFitRegressor(n_rule_sets=2, **LINEAR), outcome["y"]
    X.assign(**outcome).to_csv(tmp_path / "rows.csv", index=False)
    expected = r_numbers(
        """rows <- transform(read.csv("rows.csv"), a = factor(a))
        is_cox <- "time" %in% names(rows)
        if (is_cox) rows$time <- mice::nelsonaalen(rows, time, event)
        imputed <- mice::mice(rows, 40, maxit = 1, seed = 1, printFlag = FALSE)
        tables <- mice::complete(imputed, "all")
        sapply(c("a", "a + z + u + v + w"), function(terms) {
          formula <- reformulate(terms, if (is_cox) "survival::Surv(time, event)" else "y")
          fits <- lapply(tables, if (is_cox) survival::coxph else lm, formula = formula)
          of <- function(f) sapply(fits, f)
          found <- mice::pool.scalar(of(\\(m) coef(m)[["a1"]]), of(\\(m) vcov(m)["a1", "a1"]), 1000)
          c(found$qbar, qt(0.975, found$df) * sqrt(found$t))
        })""",
        cwd=tmp_path,
    ).reshape(2, 2)
    table = contrast(model.fit(X, y), X, "a", measure="conditional", y=y).table.set_index("method")
    for method, (estimate, reach) in zip(["crude", "regression"], expected, strict=True):
        row = table.loc[method, ["estimate", "lower", "upper"]].astype(float)
        found, lower, upper = np.log(row) if family == "cox" else row
        assert found == pytest.approx(estimate, abs=0.25 * reach)
        assert (upper - lower) / 2 == pytest.approx(reach, rel=0.15)
