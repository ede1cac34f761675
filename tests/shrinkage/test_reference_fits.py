"""The fitters against glmnet, infHS and long runs of independent samplers."""

import numpy as np
import pytest
from arviz_stats.base import array_stats
from numpy.testing import assert_allclose

from pyrulefit import Horseshoe, InformativeHorseshoe, Lasso
from pyrulefit._terms.term import term_values

CHAINS = 2
# Of the 22 means in a case, a correct sampler puts one this far out in 1 run of 700.
MOST_STANDARD_ERRORS = 4


def details(model):
    return model._ensemble.rule_sets[0].posterior.details


def prediction_draws(model, X):
    ensemble = model._ensemble
    return ensemble.draws_at(term_values(ensemble.terms, ensemble.rows(X).x))


def standard_errors_apart(draws, mean, reference_error):
    own_error = array_stats.mcse(draws.reshape(*draws.shape[:-1], CHAINS, -1))
    return np.abs(draws.mean(axis=-1) - mean) / np.hypot(own_error, reference_error)


def test_lasso_equals_cv_glmnet(case):
    model, expected = case.fit(Lasso()), case.expected["lasso"]
    assert_allclose(details(model)["lambda"], expected["lambda_1se"], rtol=0, atol=1e-6)
    assert_allclose(model.predict(case.new), expected["predict_new"], rtol=0, atol=1e-6)


@pytest.mark.parametrize("setting", range(5))
def test_variational_fit_equals_infhs(case, setting):
    expected = case.expected["informative_variational"][setting]
    options = {key: expected[key] for key in ("codata", "mu", "eta", "center", "max_iter", "tol")}
    model = case.fit(InformativeHorseshoe(method="variational", draws=10, **options))
    found = {"coef": model.coef_, "predict_new": model.predict(case.new), **details(model)}
    for key in ("coef", "predict_new", "gamma", "tau2", "sigma2"):
        assert_allclose(found[key], expected[key], rtol=0, atol=1e-6, err_msg=key)


def test_horseshoe_draws_from_the_reference_posterior(case):
    expected = case.expected["horseshoe_posterior"]
    model = case.fit(Horseshoe(mu=1, eta=2, chains=CHAINS, draws=1200, warmup=200))
    predictions, sigma = prediction_draws(model, case.new), model._ensemble.auxiliary["sigma"]
    quantities = {
        "predict_new": predictions,
        "sigma2": (sigma / case.y.std()) ** 2,
        "log_tau": np.log(details(model)["tau_draws"][:, 0]),
    }
    for name, draws in quantities.items():
        apart = standard_errors_apart(draws, expected[f"{name}_mean"], expected[f"{name}_mcse"])
        assert np.max(apart) < MOST_STANDARD_ERRORS, name
    # The reference leaves out the intercept, whose variance is sigma^2 / n.
    sd = np.sqrt(np.square(expected["predict_new_sd"]) + np.mean(sigma**2) / len(case.y))
    ratio = predictions.std(axis=1, ddof=1) / sd
    assert_allclose(ratio, 1, atol=0.1)
    assert ratio.mean() == pytest.approx(1, abs=0.025)


def test_informative_horseshoe_draws_from_the_reference_posterior(case):
    expected = case.expected["informative_posterior"]
    options = {"codata": expected["codata"], "center": expected["center"]}
    model = case.fit(InformativeHorseshoe(chains=CHAINS, draws=1200, warmup=200, **options))
    predictions, sd = prediction_draws(model, case.new), np.array(expected["predict_new_sd"])
    assert np.max(np.abs(model.predict(case.new) - expected["predict_new_mean"]) / sd) < 0.15
    assert_allclose(predictions.std(axis=1, ddof=1) / sd, 1, atol=0.15)
    sigma2 = (model._ensemble.auxiliary["sigma"] / case.y.std()) ** 2
    assert abs(sigma2.mean() - expected["sigma2_mean"]) < 0.15 * sigma2.std()
