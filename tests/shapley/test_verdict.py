"""How an explanation turns a model's tests into a verdict, and that verdict's error for groups."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from scipy.stats import binom
from statsmodels.stats.multitest import multipletests

from enumeration import enumerated, shapley_draws
from pyrulefit import GivenRules, RuleFitRegressor, datasets, explain, explain_interactions
from pyrulefit._data.errors import InputWarning
from pyrulefit._effects.groups import judge_groups
from pyrulefit._estimators.base import fitted_of
from pyrulefit._study.variance import Variance
from pyrulefit._verdict.evidence import holm
from small_fits import small_fit


@pytest.fixture(scope="module")
def model(cohort):
    rules = GivenRules(['region %in% c("south") & age > 50', 'sex %in% c("male") & visits > 3'])
    return small_fit(*cohort, rules=rules)


def with_p_values(model, p_values, **record):
    """Without p-values, the model is one that was saved without tests."""
    fitted = fitted_of(model)
    evidence = p_values and replace(fitted.ensemble.evidence, predictors=np.array(p_values))
    ensemble, record = replace(fitted.ensemble, evidence=evidence), replace(fitted.record, **record)
    return type(model)()._adopt(replace(fitted, ensemble=ensemble, record=record))


@pytest.mark.filterwarnings("error")
def test_the_verdict_tells_signal_from_noise(model, cohort):
    verdict = explain(model, cohort[0]).verdict()
    assert verdict.index[~verdict["matters"]].tolist() == ["visits"]
    assert (verdict.attrs["caveat"], verdict.attrs["reasons"]) == (None, [])
    pairs = explain_interactions(model, cohort[0]).verdict()
    assert pairs.index[pairs["matters"]].tolist() == [("age", "region")]


def test_holm_steps_down_and_stops_at_the_first_failure(model, cohort):
    # The limits are 0.05 over 6, 5, 4, 3, 2 and 1.
    p_values = [0.0099, 0.008, 0.013, 0.014, 0.02, 0.04]
    verdict = explain(with_p_values(model, p_values), cohort[0]).verdict()
    assert verdict["matters"].tolist() == [True, True, False, False, False, False]
    assert_allclose(verdict["evidence"], 1 - np.array(p_values))
    assert verdict.attrs["needed"] == pytest.approx(1 - 0.05 / 4)


def test_the_exposure_is_judged_at_the_stated_level_and_costs_the_others_nothing(model, cohort):
    named = with_p_values(model, [0.0099, 0.04, 0.04, 0.5, 0.5, 0.5], exposure="sex")
    verdict = explain(named, cohort[0]).verdict()
    assert verdict.index[verdict["matters"]].tolist() == ["age", "sex"]
    assert verdict.attrs["named"] == ["sex"]
    assert not explain(named, cohort[0]).verdict(0.97)["matters"]["sex"]


def test_a_verdict_without_a_known_error_says_why(model, pooled_model, cohort):
    X = cohort[0][:20]
    explanations = {
        "grown rules": explain(pooled_model, X),
        "no tests": explain(with_p_values(model, None), X),
        "conditional approach": explain(
            model, X[:2], background=cohort[0], approach="ctree", groups=2
        ),
    }
    for reason, explanation in explanations.items():
        with pytest.warns(InputWarning) as caught:
            attrs = explanation.verdict().attrs
        assert (attrs["reasons"], attrs["caveat"]) == ([reason], str(caught[0].message))


@pytest.mark.filterwarnings("ignore:This model was saved without")
@pytest.mark.parametrize("level", [0.3, 0.95])
def test_without_tests_the_verdict_counts_draws_that_point_the_estimated_way(model, cohort, level):
    X = cohort[0][:12]
    draws = shapley_draws(enumerated(model, X, X))
    agrees = np.einsum("ij,ijk->jk", draws.mean(axis=2), draws) > 0
    verdict = explain(with_p_values(model, None), X, background=X).verdict(level)
    assert_allclose(verdict["evidence"], agrees.mean(axis=1))
    assert verdict["matters"].tolist() == list(50 * (~agrees).mean(axis=1) <= 1 - level)


def correlated_trios(seed):
    """The trio a acts through its sum, and c alone. The trios b and d are noise, b like c."""
    generator = np.random.default_rng(seed)
    shared = generator.normal(size=(200, 4))
    trios = shared[:, :3].repeat(3, axis=1) + 0.2 * generator.normal(size=(200, 9))
    X = pd.DataFrame(trios, columns=[f"{trio}{k}" for trio in "abd" for k in range(3)])
    X["c"] = 0.6 * shared[:, 1] + 0.8 * shared[:, 3]
    return X, 0.13 * trios[:, :3].sum(axis=1) + X["c"] + generator.normal(size=200)


def test_groups_of_noise_are_rarely_named_and_a_group_that_acts_together_is_found():
    groups = {trio: [f"{trio}{k}" for k in range(3)] for trio in "abd"}
    n_sets, n_false, n_found, n_found_singly = 40, 0, 0, 0
    for seed in range(n_sets):
        X, y = correlated_trios(seed)
        model = small_fit(X, y, rules=[])
        n_false += explain(model, X, groups=groups).verdict()["matters"][["b", "d"]].any()
        singly = explain(model, X).verdict()["matters"]
        n_found_singly += singly[groups["a"]].any()
        n_found += groups["a"] in judge_groups(model, X, singly, 0.95).clear
    assert n_false <= binom.ppf(0.99, n_sets, 0.05)
    assert n_found > 0.75 * n_sets > 3 * n_found_singly


def test_an_interaction_does_not_hide_the_effect_of_a_rare_and_confounded_predictor():
    rows = datasets.load_nhanes().dropna().sample(2000, random_state=0)
    regression = smf.ols("chol ~ bs(age, df=4) + bs(bmi, df=4) + sbp + sex + diabetes", rows).fit()
    assert regression.pvalues.filter(like="diabetes").min() < 1e-6
    X = rows.drop(columns="chol")
    model = RuleFitRegressor(n_rule_sets=2, random_state=0).fit(X, rows["chol"])
    assert explain(model, X[:5]).verdict().loc["diabetes", "evidence"] > 0.9999


def test_in_a_small_sample_the_tests_use_the_true_variance_of_the_noise(monkeypatch):
    variances, covariance = [], Variance.covariance

    def recorded(variance, design):
        variances.append(variance.components.dispersion / variance.weights.mean())
        return covariance(variance, design)

    monkeypatch.setattr(Variance, "covariance", recorded)
    ratios = []
    for seed in range(6):
        data = datasets.simulate("cohort", n_rows=300, n_predictors=20, random_state=seed)
        RuleFitRegressor(n_rule_sets=2, random_state=0, verbose=False).fit(data.X, data.y)
        ratios.append(variances[-1] / np.var(data.y - data.truth.predict(data.X)))
    # The posterior mean of the variance is a tenth too low here.
    assert np.mean(ratios) == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize("seed", range(5))
def test_holms_procedure_is_that_of_statsmodels(seed):
    for p_values in np.random.default_rng(seed).uniform(0, 0.3, (3, 6)).round(2) ** 2:
        assert (holm(p_values, 0.95)[0] == multipletests(p_values, method="holm")[0]).all()
