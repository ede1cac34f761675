"""R-hat and effective sample sizes, of single chains and of pooled rule sets."""

from dataclasses import replace

import numpy as np
import pytest
from arviz_stats.base import array_stats
from numpy.testing import assert_allclose
from scipy.signal import lfilter

from pyrulefit._data.chunks import sampled_rows
from pyrulefit._data.schema import Column, Schema
from pyrulefit._model.diagnostics import Diagnosis
from pyrulefit._model.ensemble import Ensemble, RuleSet
from pyrulefit._model.r_hat import r_hat_and_ess
from pyrulefit._rules.rule import Interval
from pyrulefit._shrinkage.posterior import Posterior
from pyrulefit._terms.background import Background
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
    x, terms = np.linspace(-1, 1, 30)[:, None], [Term("linear", (Interval(0),))]
    rule_sets = []
    for own in 100 + draws.reshape(len(draws), -1, 1):
        posterior = Posterior(0.0, own.mean(axis=0), np.zeros(len(own)), own)
        rule_sets.append(RuleSet(np.array([0]), replace(posterior, n_chains=draws.shape[1])))
    return Diagnosis(
        [Ensemble(Schema((Column("x"),)), terms, rule_sets, Background.of(terms, x))], x
    )


def test_chains_that_disagree_in_one_rule_set_are_noticed_and_rule_sets_may_differ():
    draws = autoregressive(0, (8, 2, 250)) + 5 * np.arange(8)[:, None, None]
    assert diagnosed(draws).result().converged
    draws[3, 0] += 1.5
    assert not diagnosed(draws).result().converged
    assert diagnosed(draws).unmixed_rule_sets() == [3]


def test_the_effective_size_is_that_of_the_mixture():
    draws = np.concatenate([autoregressive(0, (7, 2, 500)), autoregressive(0.95, (1, 2, 500))])
    expected = 8**2 / (1 / array_stats.ess(draws)).sum()
    assert diagnosed(draws).result().table["ess"].iloc[0] == pytest.approx(expected, rel=0.05)


@pytest.mark.parametrize("period", [2, 3, 4])
def test_a_sample_of_rows_takes_every_arm_of_a_matched_design(period):
    arms = (np.arange(2000 * period - period + 1) % period)[:, None]
    shares = np.bincount(sampled_rows(arms, 2000)[:, 0], minlength=period) / 2000
    assert_allclose(shares, 1 / period, atol=0.04)
