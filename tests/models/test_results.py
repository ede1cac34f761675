"""The summary, prediction intervals, diagnostics and the sparse summary of a regressor."""

import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import r2_score

from enumeration import draws_function, enumerated, shapley_draws
from pyrulefit import ConditionalTrees, Diagnostics, GivenRules, Horseshoe, explain
from pyrulefit._model.diagnostics import Diagnosis
from pyrulefit._terms.term import term_values
from small_fits import mixed_cohort, small_fit, small_model

X, Y = mixed_cohort()
STEP = 'region %in% c("south") & age > 50'
LONG = Horseshoe(chains=2, draws=600, warmup=100)


@pytest.fixture(scope="module")
def true_model():
    """A long fit of the terms that made the outcome."""
    return small_fit(X, Y, LONG, rules=GivenRules([STEP]), winsorize=0)


def test_the_summary_gives_terms_in_words_and_original_units(true_model):
    table = true_model.summary(level=0.8)
    step = table.iloc[0]
    assert (step["term"], step["kind"]) == ("region is south and age > 50", "rule")
    fired = (X["region"] == "south") & (X["age"] > 50)
    assert step["support"] == pytest.approx(fired.mean())
    assert step["importance"] == pytest.approx(step["coefficient"] * fired.std())
    assert table["importance"].is_monotonic_decreasing
    assert_array_equal(table["coefficient"], true_model.coef_[table.index])
    bounds = np.quantile(true_model.coef_draws_[:, table.index], [0.1, 0.9], axis=0)
    assert_allclose(table[["lower", "upper"]].T, bounds, atol=1e-12)


def test_the_summarys_intervals_hold_the_true_coefficients(true_model):
    table = true_model.summary(level=0.999).set_index("term")
    truth = {
        "region is south and age > 50": 3,
        "age, per unit": 0.05,
        "smoker is TRUE (against FALSE)": 1.5,
        "sex is male (against female)": 1,
        "income is high (against low)": 1,
    }
    for term, value in truth.items():
        assert value / 2 < table.loc[term, "lower"] < value < table.loc[term, "upper"] < 2 * value
    assert table.loc["visits, per unit", "lower"] < 0 < table.loc["visits, per unit", "upper"]


def test_a_lassos_summary_has_its_nonzero_terms_and_no_intervals():
    model = small_fit(X, Y, "lasso")
    table = model.summary(max_terms=None)
    assert sorted(table.index) == np.flatnonzero(model.coef_).tolist()
    assert table[["lower", "upper", "stability"]].isna().all(axis=None)
    assert model.summary(max_terms=3).equals(table[:3])


def test_a_pooled_summary_merges_near_equal_rules_and_says_how_stable_they_are():
    generator = np.random.default_rng(0)
    table = pd.DataFrame({"x": generator.random(400)})
    y = 2 * (table["x"] > 0.5) + generator.normal(0, 1, 400)
    model = small_fit(table, y, n_rule_sets=4, linear_terms=False)
    summary = model.summary(max_terms=None)
    first = summary.iloc[0]
    assert len(summary) < len(model.terms_) - 2
    assert first["stability"] == 1
    assert first["lower"] < -2 < first["upper"] < 0
    # The merged rules share one effect, so their sum is known better than the first's part of it.
    lower, upper = np.quantile(model.coef_draws_[:, first.name], [0.025, 0.975])
    assert first["upper"] - first["lower"] < upper - lower
    assert first["term"].startswith("x ≤ ")


def test_intervals_of_the_mean_are_quantiles_of_the_draws(pooled_model):
    draws = draws_function(pooled_model)(pooled_model._ensemble.rows(X).x)
    assert_allclose(pooled_model.predict(X), draws.mean(axis=1), atol=1e-10)
    expected = np.quantile(draws, [0.05, 0.95], axis=1)
    assert_allclose(pooled_model.predict_interval(X, level=0.9), expected, atol=1e-10)


@pytest.mark.parametrize(("kind", "column"), [("mean", "mean_ci"), ("observation", "obs_ci")])
def test_without_shrinkage_intervals_are_those_of_least_squares(kind, column):
    table, y = X[["age", "visits"]][:30].astype(float), Y[:30]
    options = {"rules": GivenRules([]), "unpenalized": list(table), "winsorize": 0}
    model = small_fit(table, y, Horseshoe(chains=1, draws=6000, warmup=10), **options)
    expected = sm.OLS(y, sm.add_constant(table)).fit().get_prediction().summary_frame(alpha=0.1)
    lower, upper = expected[f"{column}_lower"], expected[f"{column}_upper"]
    errors = np.array(model.predict_interval(table, level=0.9, kind=kind)) - [lower, upper]
    # Four Monte Carlo standard errors of a 5% quantile, as a share of the width.
    assert_allclose(errors / (upper - lower).to_numpy(), 0, atol=0.035)


def test_intervals_for_observations_hold_new_outcomes(true_model):
    new, y = mixed_cohort(4000, seed=1)
    lower, upper = true_model.predict_interval(new, level=0.9, kind="observation")
    assert y.between(lower, upper).mean() == pytest.approx(0.9, abs=0.04)
    alone = true_model.predict_interval(new[5:6], level=0.9, kind="observation")
    assert_allclose(alone, [lower[5:6], upper[5:6]])


def test_long_chains_pass_without_a_warning():
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        diagnostics = small_model(LONG, rules=GivenRules([STEP])).fit(X, Y).diagnostics()
    assert diagnostics.converged
    assert repr(diagnostics).startswith("The chains agree")
    assert {"importance of age", "noise SD", "predictions"} <= set(diagnostics.table.index)
    assert diagnostics.traces["noise SD"].shape == (1, 2, 600)


def test_short_chains_warn_at_the_callers_line_with_the_cure():
    with pytest.warns(ConvergenceWarning, match="have not mixed.*thin=20") as caught:
        model = small_model().fit(X, Y)
    assert caught[0].filename == __file__
    assert not model.diagnostics().converged


def test_chains_that_disagree_are_noticed_but_rule_sets_may_differ(true_model):
    ensemble, x = true_model._ensemble, true_model._ensemble.rows(X).x
    (rule_set,) = ensemble.rule_sets

    def shifted(shift):
        draws = rule_set.posterior.intercept_draws + shift
        return replace(rule_set, posterior=replace(rule_set.posterior, intercept_draws=draws))

    def diagnosed(ensemble, x):
        return Diagnosis([ensemble], x).result()

    apart = diagnosed(replace(ensemble, rule_sets=[shifted(np.repeat([0, 0.2], 600))]), x)
    assert not apart.converged
    assert apart.table["r_hat"].idxmax() == "predictions"
    assert diagnosed(replace(ensemble, rule_sets=[rule_set, shifted(0.2)]), x).converged
    one_stuck = [rule_set, shifted(np.repeat([0, 0.2], 600))]
    assert not diagnosed(replace(ensemble, rule_sets=one_stuck), x).converged


@pytest.mark.parametrize("shrinkage", ["lasso", "variational"])
def test_a_fit_without_chains_says_so(shrinkage):
    diagnostics = small_fit(X, Y, shrinkage).diagnostics()
    assert diagnostics.converged
    assert "no Markov chain" in repr(diagnostics)


def test_a_sparse_model_is_the_least_squares_image_of_every_draw(pooled_model):
    sparse, x = pooled_model.prune(X, max_terms=5), pooled_model._ensemble.rows(X).x
    assert len(sparse.terms_) == 5
    assert set(sparse.terms_) < set(pooled_model.terms_)
    basis = np.c_[np.ones(len(x)), term_values(sparse._ensemble.terms, x).T]
    images = basis @ np.linalg.lstsq(basis, draws_function(pooled_model)(x))[0]
    assert_allclose(draws_function(sparse)(x), images, atol=1e-9)
    assert_allclose(sparse.predict(X), images.mean(axis=1), atol=1e-9)
    assert sparse.fit_kept_ == pytest.approx(r2_score(pooled_model.predict(X), sparse.predict(X)))
    expected = shapley_draws(enumerated(sparse, X[:3], X)).mean(axis=2)
    assert_allclose(explain(sparse, X[:3]).values, expected, atol=1e-10)


@pytest.mark.parametrize(("shrinkage", "depth"), [("lasso", 3), ("horseshoe", 1)])
def test_more_terms_keep_more_of_the_fit(shrinkage, depth):
    # A Bayesian model loses the rules whose interactions its tests do not find.
    rules = ConditionalTrees(n_trees=8, learning_rate=0.2, max_depth=depth)
    model = small_fit(X, Y, shrinkage, rules=rules)
    kept = [model.prune(X, max_terms=k).fit_kept_ for k in (1, 3, 6, 90)]
    assert kept == sorted(kept)
    assert kept[0] < 0.8 < 0.95 < kept[2]
    assert kept[3] == pytest.approx(1) == model.fit_kept_


def test_a_sparse_model_keeps_the_unpenalized_terms():
    model = small_fit(X, Y, unpenalized=["visits", "region"], winsorize=0)
    sparse = model.prune(X, max_terms=4)
    assert sparse.terms_[:3] == ['region %in% c("south")', 'region %in% c("west")', "visits"]
    with pytest.raises(ValueError, match="max_terms must be at least 3"):
        model.prune(X, max_terms=2)
    with pytest.raises(ValueError, match="needs more than 20 rows"):
        model.prune(X[:20])


@pytest.mark.parametrize(
    ("r_hat", "ess", "passes"), [(1.0502, 99.7, True), (1.0506, 200, False), (1, 99.4, False)]
)
def test_the_verdict_on_mixing_agrees_with_the_printed_figures(r_hat, ess, passes):
    table = pd.DataFrame({"r_hat": [r_hat], "ess": [ess]}, ["predictions"])
    assert Diagnostics(table, {}).converged == passes
