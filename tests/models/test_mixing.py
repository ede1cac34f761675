"""R-hat and effective sample sizes, of single chains and of pooled rule sets."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from arviz_stats.base import array_stats
from numpy.testing import assert_allclose
from scipy.signal import lfilter

from pyrulefit import RuleFitClassifier
from pyrulefit._data.chunks import sampled_rows
from pyrulefit._data.schema import Column, Schema
from pyrulefit._model.diagnostics import Diagnosis
from pyrulefit._model.ensemble import Ensemble, RuleSet
from pyrulefit._model.r_hat import pooled_r_hat_and_ess, r_hat_and_ess
from pyrulefit._shrinkage.posterior import Posterior
from pyrulefit._terms.background import Background
from pyrulefit._terms.factors import Ramp
from pyrulefit._terms.term import Term


def autoregressive(correlation, shape, seed=0):
    return lfilter([1], [1, -correlation], np.random.default_rng(seed).normal(size=shape))


@pytest.mark.parametrize("correlation", [0, 0.5, 0.9])
def test_r_hat_and_ess_are_those_of_arviz(correlation):
    draws = np.exp(autoregressive(correlation, (12, 3, 401)))
    r_hat, ess = r_hat_and_ess(draws)
    assert_allclose(r_hat, array_stats.rhat(draws), atol=1e-4)
    assert_allclose(ess, array_stats.ess(draws), rtol=0.02)


def diagnosed(draws):
    """One slope, with draws of shape (rule sets, chains, draws)."""
    x, terms = np.linspace(-1, 1, 30)[:, None], [Term("linear", (Ramp(0),))]
    rule_sets = []
    for own in 100 + draws.reshape(len(draws), -1, 1):
        posterior = Posterior(0.0, own.mean(axis=0), np.zeros(len(own)), own)
        rule_sets.append(RuleSet(np.array([0]), replace(posterior, n_chains=draws.shape[1])))
    return Diagnosis(
        [Ensemble(Schema((Column("x"),)), terms, rule_sets, Background.of(terms, x))], x
    )


def test_chains_are_compared_within_rule_sets_and_judged_by_the_pooled_spread():
    draws = autoregressive(0, (8, 2, 250))
    apart = 5 * np.arange(8)[:, None, None]
    assert diagnosed(draws + apart).result().converged
    draws[3, 0] += 4
    assert not diagnosed(draws).result().converged
    assert diagnosed(draws).lagging_rule_sets(100) == [3]
    # Beside the differences between these rule sets, that error moves no pooled quantile much.
    assert diagnosed(draws + apart).result().converged


@pytest.mark.parametrize("spread", [0, 1])
def test_the_effective_size_gives_the_monte_carlo_error_of_the_pooled_mean(spread):
    draws = autoregressive(0.8, (400, 8, 2, 250)) * np.sqrt(1 - 0.8**2)
    draws[:, :4] = autoregressive(0, (400, 4, 2, 250), seed=1)
    draws += spread * np.linspace(-1.5, 1.5, 8)[:, None, None]
    found = pooled_r_hat_and_ess(draws)[1].mean()
    assert found == pytest.approx(draws.var() / draws.mean(axis=(1, 2, 3)).var(), rel=0.2)


def rare_flags():
    generator = np.random.default_rng(2)
    X = pd.DataFrame(1 * (generator.random((1500, 10)) < 0.01)).add_prefix("flag")
    X["a"] = generator.normal(size=len(X))
    return X, generator.logistic(size=len(X)) + 0.7 * X["a"] + 1.5 * X["flag0"] > 3.2


def separated_classes():
    X = pd.DataFrame(np.random.default_rng(2).normal(size=(150, 2)), columns=["a", "b"])
    return X, pd.cut(X["a"], [-9, -0.5, 0.5, 9], labels=list("xyz")).astype(str)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("study", [rare_flags, separated_classes])
def test_the_default_mixes_where_the_likelihood_is_far_from_quadratic(study):
    model = RuleFitClassifier(random_state=0, verbose=False).fit(*study())
    assert model.diagnostics().converged, model.diagnostics()


@pytest.mark.parametrize("period", [2, 3, 4])
def test_a_sample_of_rows_takes_every_arm_of_a_matched_design(period):
    arms = (np.arange(2000 * period - period + 1) % period)[:, None]
    shares = np.bincount(sampled_rows(arms, 2000)[:, 0], minlength=period) / 2000
    assert_allclose(shares, 1 / period, atol=0.04)
