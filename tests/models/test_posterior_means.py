"""A prediction is the posterior mean of the mean response, above all for a rare event."""

import warnings
from functools import cache, partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, logit

from family_fits import family_fit
from pyrulefit import RuleFitClassifier, RuleFitRegressor, RuleFitSurvival, Surv, explain
from pyrulefit._estimators.base import fitted_of
from small_fits import short_chains_allowed

# At the end of follow-up no step of the baseline hazard is interpolated.
N_ROWS, HORIZON = 600, 1.0
FAMILIES = ("binomial", "poisson", "negative_binomial", "ordinal", "multinomial", "cox")
OPTIONS = {"n_rule_sets": 2, "random_state": 1}


@cache
def rare_fit(family, seed=0):
    """A fit to about 35 events, its table, each row's count of events, and its predictions."""
    generator = np.random.default_rng(seed)
    X = pd.DataFrame(generator.normal(size=(N_ROWS, 15))).add_prefix("x")
    eta = 0.7 * X["x0"].to_numpy() - 3
    latent = eta + generator.logistic(size=N_ROWS)
    if family == "cox":
        time = generator.exponential(np.exp(-eta))
        model, y, events = (
            RuleFitSurvival(**OPTIONS),
            Surv(time.clip(max=1), time < 1),
            time < HORIZON,
        )
    elif family in ("poisson", "negative_binomial"):
        model = RuleFitRegressor(family=family, **OPTIONS)
        y = events = generator.poisson(np.exp(eta))
    else:
        model, events = RuleFitClassifier(family=family, **OPTIONS), latent > 0
        y = events if family == "binomial" else np.digitize(latent, [-2.5, 0])
    with short_chains_allowed():
        model.fit(X, y)
    return model, X, events, partial(predicted, model)


def predicted(model, X):
    if isinstance(model, RuleFitSurvival):
        return model.predict_risk(X, HORIZON)[:, 0]
    is_classifier = isinstance(model, RuleFitClassifier)
    return model.predict_proba(X)[:, -1] if is_classifier else model.predict(X)


@pytest.mark.parametrize("family", FAMILIES)
def test_the_mean_prediction_is_the_observed_rate_of_a_rare_event(family):
    _, X, events, predict = rare_fit(family)
    # Cox's model has no intercept that would tie its mean risk to the observed one.
    share = 1 / 3 if family == "cox" else 1 / 5
    assert abs(predict(X).mean() - events.mean()) < share * events.std() / np.sqrt(N_ROWS)


def test_a_lognormal_mean_is_right_when_the_errors_are_not_normal():
    generator = np.random.default_rng(0)
    X = pd.DataFrame(generator.normal(size=(2000, 2))).add_prefix("x")
    y = np.exp(0.4 * X["x0"]) * generator.exponential(size=2000)
    model = RuleFitRegressor(family="lognormal", **OPTIONS).fit(X, y)
    # With normal errors of this SD, the mean would be 28% too high.
    assert np.mean(model.predict(X) / np.exp(0.4 * X["x0"])) == pytest.approx(1, abs=0.06)
    lower, upper = model.predict_interval(X, kind="observation")
    assert np.mean((lower < y) & (y < upper)) == pytest.approx(0.95, abs=0.015)


def test_a_prediction_is_near_the_mean_over_all_draws():
    model, X, _, predict = rare_fit("binomial")
    risks = np.vstack(list(fitted_of(model).mean_draws(X.to_numpy())))
    errors = (predict(X) - risks.mean(axis=1)) / risks.std(axis=1)
    # A plain mean of 256 independent draws would have an error of 1/16.
    assert np.sqrt(np.mean(errors**2)) < 1 / 16


@pytest.mark.parametrize("family", ["binomial", "multinomial", "cox"])
def test_a_prediction_does_not_depend_on_the_other_rows(family):
    _, X, _, predict = rare_fit(family)
    whole = predict(pd.concat([X] * 15))
    assert_array_equal(whole, np.tile(whole[:N_ROWS], 15))
    assert_array_equal(predict(X[301:302]), whole[301:302])


def test_scores_are_the_log_odds_of_the_probabilities():
    model, X, _, predict = rare_fit("binomial")
    assert_allclose(model.decision_function(X), logit(predict(X)))


def test_sampled_values_add_up_and_state_their_error():
    model, X, _, predict = rare_fit("poisson")
    groups = {"others": list(X)[4:]}
    options = {"background": X[:200], "groups": groups, "scale": "response"}
    exact = explain(model, X[:20], method="exact", **options)
    found = explain(model, X[:20], method="permutation", random_state=0, **options)
    assert_allclose(found.baseline + found.values.sum(axis=1), predict(X[:20]))
    z_scores = ((found.values - exact.values) / found.monte_carlo_error).to_numpy()
    assert 0.4 < np.sqrt(np.mean(z_scores**2)) < 1.6


@pytest.mark.parametrize("family", ["binomial", "lognormal"])
def test_the_mean_prediction_is_that_of_new_clusters(family):
    generator, clusters = np.random.default_rng(0), np.arange(3000) % 300
    X = pd.DataFrame(generator.normal(size=(3000, 2))).add_prefix("x")
    intercepts = generator.normal(size=300)[clusters]
    if family == "binomial":
        y = generator.random(3000) < expit(0.5 * X["x0"] - 3 + 1.5 * intercepts)
        model = RuleFitClassifier(rules=[], random_state=1)
    else:
        y = generator.lognormal(0.3 * X["x0"] + 0.8 * intercepts, 0.4)
        model = RuleFitRegressor(family=family, rules=[], random_state=1)
    with short_chains_allowed():
        model.fit(X, y, clusters=clusters)
    error = pd.Series(y).groupby(clusters).mean().sem()
    assert abs(predicted(model, X).mean() - y.mean()) < error


@pytest.mark.parametrize("family", ["lognormal", "poisson"])
@pytest.mark.parametrize("seed", range(3))
def test_a_few_clusters_do_not_blow_up_a_mean_under_a_log_link(family, seed):
    generator, clusters = np.random.default_rng(seed), np.arange(400) % 4
    X = pd.DataFrame(generator.normal(size=(400, 3))).add_prefix("x")
    eta = 0.3 * X["x0"] + generator.normal(0, 0.7, 4)[clusters]
    y = generator.lognormal(eta, 0.5) if family == "lognormal" else generator.poisson(np.exp(eta))
    with warnings.catch_warnings(action="ignore"):
        model = RuleFitRegressor(family=family, rules=[], random_state=1)
        model.fit(X, y, clusters=clusters)
    assert 0.5 < model.predict(X).mean() / y.mean() < 2


@pytest.mark.parametrize("name", ["cox", "cox_in_full"])
def test_a_curve_has_the_risks_of_its_times_one_by_one(name):
    model, X, *_ = family_fit(name)
    times = [0.5, 1, 1, 3, 0.75, 2]
    singly = np.hstack([model.predict_risk(X, [time]) for time in times])
    assert_allclose(model.predict_risk(X, times), singly, rtol=0, atol=1e-12)
