"""Shapley values of the probability, rate or risk, against enumeration of every draw."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from enumeration import coalition_values, shapley_draws
from family_cases import NAMES, family_case
from family_fits import family_fit
from pyrulefit import explain
from pyrulefit._data.errors import InputError
from pyrulefit._estimators.base import fitted_of
from pyrulefit._model.target import target_of
from pyrulefit._shapley.response import routes

EXACT = {"rtol": 0, "atol": 1e-10}


def rows_of(fit, n_rows):
    """Of one baseline stratum, which a risk needs."""
    return (
        fit.X[fit.X["region"] == "south"][:n_rows]
        if fit.target.get("output") == "death"
        else fit.X[:n_rows]
    )


def enumerated(model, X, background, **target):
    """The values (rows, predictors), and their draws (rows, predictors, draws)."""
    fitted = fitted_of(model)
    x, reference = (fitted.ensemble.rows(table).x for table in (X, background))

    def predict(rows):
        own = target_of(fitted, X, **target).take(np.zeros(len(rows), int))
        return np.column_stack([fitted.mean(rows, own), np.vstack([*fitted.mean_draws(rows, own)])])

    values = shapley_draws(coalition_values(predict, x, reference))
    return values[..., 0], values[..., 1:]


@pytest.mark.parametrize("name", [name for name in NAMES if name != "gaussian"])
def test_values_and_intervals_equal_enumeration(name):
    fit = family_fit(name)
    X, background = rows_of(fit, 3), fit.X[-12:]
    found = explain(fit.model, X, background=background, scale="response", **fit.target)
    values, draws = enumerated(fit.model, X, background, **fit.target)
    assert_allclose(found.values, values, **EXACT)
    assert_allclose(found.values, draws.mean(axis=2), **EXACT)
    assert_allclose(found.interval(0.9), np.quantile(draws, [0.05, 0.95], axis=2), **EXACT)


def test_a_lognormal_mean_follows_a_noise_that_varies():
    case = family_case("lognormal")
    y = case.y * np.exp(np.random.default_rng(0).normal(0, 2 * case.X["smoker"]))
    model, X = case._replace(y=y).fit(noise="varying"), case.X
    assert fitted_of(model).record.study.has_varying_noise
    found = explain(model, X[:3], background=X[-12:], scale="response")
    values, draws = enumerated(model, X[:3], X[-12:])
    assert_allclose(found.values, values)
    assert_allclose(found.interval(), np.quantile(draws, [0.025, 0.975], axis=2))


def test_values_add_up_to_the_public_predictions():
    def total(name, **options):
        model, X, *_ = family_fit(name)
        found = explain(model, X[:4], background=X[:30], scale="response", **options)
        return found.baseline + found.values.sum(axis=1), model, X[:4]

    found, model, X = total("multinomial", output="foot")
    assert_allclose(found, model.predict_proba(X)[:, 2])
    found, model, X = total("cox", time=3)
    assert_allclose(found, model.predict_risk(X, [3])[:, 0])
    found, model, X = total("poisson")
    assert_allclose(found, model.predict(X))


@pytest.mark.parametrize("name", ["binomial", "multinomial", "cox"])
def test_sampled_orders_come_near_enumeration(name):
    fit = family_fit(name)
    X, options = fit.X[:10], {"background": fit.X, "scale": "response", **fit.target}
    exact = explain(fit.model, X, method="exact", **options)
    found = explain(fit.model, X, method="permutation", random_state=0, **options)
    assert (np.abs(found.values - exact.values) <= 5 * found.monte_carlo_error + 1e-9).all(
        axis=None
    )
    assert_allclose(found.values.sum(axis=1), exact.values.sum(axis=1))
    bounds = np.array(exact.interval())
    assert np.quantile(np.abs(found.interval() - bounds) / np.ptp(bounds, axis=0), 0.95) < 0.15


def test_a_large_problem_is_sampled_and_says_so(monkeypatch):
    model, X, *_ = family_fit("binomial")
    monkeypatch.setattr(routes, "_MOST_EVALUATIONS", 1000)
    found = explain(model, X, scale="response", random_state=0)
    assert "permutation sampling" in found.method
    assert "intervals against 64 background rows" in found.method
    assert_allclose(found.baseline + found.values.sum(axis=1), model.predict_proba(X)[:, 1])


@pytest.mark.parametrize("scale", ["link", "response"])
def test_weights_count_as_repeats_of_rows(scale):
    model, X, *_ = family_fit("poisson")
    X, weights = X[:12], np.arange(12) % 3
    repeated = X.loc[X.index.repeat(weights)]
    found = explain(
        model, X, background=X, background_weights=weights, sample_weight=weights, scale=scale
    )
    expected = explain(model, repeated, background=repeated, scale=scale)
    assert_allclose(found.importance(), expected.importance(), **EXACT)


@pytest.mark.parametrize("scale", ["link", "response"])
def test_a_weighted_model_compares_with_its_weighted_training_rows(scale):
    case = family_case("binomial", n_rows=100)
    model, X, weights = case.fit("sample_weight"), case.X, case.study["sample_weight"]
    expected = explain(model, X, background=X, background_weights=weights, scale=scale)
    found = explain(model, X, sample_weight=weights, scale=scale)
    assert_allclose(found.values, expected.values, atol=1e-6)


@pytest.mark.parametrize(
    ("name", "options", "words"),
    [
        ("binomial", {"scale": "response"}, "Pass them as background"),
        ("binomial", {"time": 1}, "Leave out time"),
        ("cox", {"time": 1e9}, "is not known"),
        ("cox", {"scale": "response"}, "needs a horizon"),
        ("cox_in_full", {"scale": "response", "time": 1}, "rows of one 'region' at a time"),
        ("multinomial", {}, "output"),
        ("ordinal", {"output": "x"}, 'scale="response"'),
    ],
)
def test_a_question_without_an_answer_is_refused_in_words(name, options, words):
    model, X, *_ = family_fit(name)
    with pytest.raises(InputError, match=words):
        explain(model, X[:20], **options)
