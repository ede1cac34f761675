"""The sampler's parts and routes against exact answers."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import log_expit, softmax

from pyrulefit import Horseshoe, RuleFitClassifier, RuleFitRegressor, RuleFitSurvival, Surv
from pyrulefit._estimators.base import fitted_of
from r_bridge._build import sampler_library
from r_oracle import r_numbers
from r_tables import r_frame

LINEAR = {"rules": [], "winsorize": 0, "random_state": 0}


def test_polya_gamma_draws_follow_their_definition_as_a_sum_of_gammas():
    script = """
    set.seed(1)
    sampler <- loadNamespace("pyrulefitsampler", lib.loc = commandArgs(TRUE)[1])
    sampler$polya_gamma(rep(c(0, 1, -3, 3.3, 12, 90), each = 10000))
    """
    generator, k = np.random.default_rng(0), np.arange(1, 5001) - 0.5
    found = r_numbers(script, sampler_library()).reshape(6, -1)
    for z, draws in zip((0, 1, -3, 3.3, 12, 90), found, strict=True):
        weights = 1 / (2 * np.pi**2 * k**2 + z**2 / 2)
        # The many small terms are replaced by their mean.
        sums = generator.exponential(size=(10000, 150)) @ weights[:150] + weights[150:].sum()
        assert stats.ks_2samp(draws, sums).pvalue > 0.001
        mean = np.tanh(z / 2) / (2 * z) if z else 0.25
        assert abs(draws.mean() - mean) < 4 * stats.sem(draws)


def test_the_noise_of_a_small_regression_has_the_degrees_of_freedom_of_least_squares():
    generator = np.random.default_rng(0)
    X, y = pd.DataFrame({"x": generator.normal(size=9)}), generator.normal(size=9)
    model = RuleFitRegressor(unpenalized="x", shrinkage=Horseshoe(draws=2500), **LINEAR).fit(X, y)
    squares = np.polyfit(X["x"], y, 1, full=True)[1][0]
    precision = fitted_of(model).ensemble.auxiliary["sigma"] ** -2
    assert np.mean(squares * precision) == pytest.approx(9 - 2, abs=0.2)


@pytest.mark.parametrize("n_rows", [3000, 12_000])
def test_a_rare_exposure_without_events_gets_its_exact_interval(n_rows):
    exposed = np.arange(n_rows) < 50
    y = ~exposed & (np.arange(n_rows) % 8 == 0)
    X = pd.DataFrame({"exposed": exposed})
    model = RuleFitClassifier(unpenalized="exposed", n_rule_sets=8, **LINEAR).fit(X, y)
    # The posterior on a grid: a flat intercept, and the slab of SD 2.5.
    base, effect = np.linspace(-2.4, -1.5, 200)[:, None], np.linspace(-14, 2, 1600)
    log_density = y.sum() * log_expit(base) + (n_rows - 50 - y.sum()) * log_expit(-base)
    log_density = log_density + 50 * log_expit(-base - effect) - effect**2 / (2 * 2.5**2)
    cumulative = np.exp(log_density - log_density.max()).sum(axis=0).cumsum()
    draws = model.coef_draws_[:, 0]
    reached = np.interp(
        np.quantile(draws, [0.025, 0.5, 0.975]), effect, cumulative / cumulative[-1]
    )
    assert_allclose(reached, [0.025, 0.5, 0.975], atol=0.04)
    assert_allclose(reached[[0, 2]], [0.025, 0.975], atol=0.015)
    assert fitted_of(model).record.methods["route"] == "metropolis"


def test_with_heavy_ties_the_posterior_is_that_of_efrons_likelihood():
    """Efron's is not a model of the data, so the joint-distribution check cannot reach it."""
    generator, exposed = np.random.default_rng(0), np.arange(80) % 2 == 0
    entry = 1.0 * (np.arange(80) % 5 == 0)
    time = entry + np.ceil(generator.exponential(np.where(exposed, 0.5, 2.5)))
    table = pd.DataFrame({"x": 1.0 * exposed, "entry": entry, "time": time.clip(max=4)})
    table["event"] = 1.0 * (time <= 4)
    script = f"""d <- {r_frame(table)}
    library(survival)
    sapply(c("efron", "breslow"), function(ties) sapply(seq(-0.5, 3.5, length.out = 81), function(b)
      coxph(Surv(entry, time, event) ~ x, d, ties = ties, init = b, iter.max = 0)$loglik[1]))
    """
    effect = np.linspace(-0.5, 3.5, 81)
    log_density = r_numbers(script).reshape(2, -1) - effect**2 / (2 * 2.5**2)
    efron, breslow = softmax(log_density, axis=1)
    mean, sd = efron @ effect, np.sqrt(efron @ effect**2 - (efron @ effect) ** 2)
    model = RuleFitSurvival(unpenalized="exposed", shrinkage=Horseshoe(draws=2500), **LINEAR)
    model.fit(pd.DataFrame({"exposed": exposed}), Surv(table["time"], table["event"], entry))
    assert abs(breslow @ effect - mean) > sd, "These data tell the two apart."
    assert model.coef_[0] == pytest.approx(mean, abs=0.05 * sd)
    assert model.coef_draws_.std() == pytest.approx(sd, rel=0.04)
