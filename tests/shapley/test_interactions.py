"""Interaction values against enumeration of all coalitions."""

from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from numpy.testing import assert_allclose

from enumeration import enumerated, shapley_draws, team_index
from pyrulefit import GivenRules, explain, explain_interactions
from random_models import problems
from small_fits import small_fit

EXACT = {"rtol": 0, "atol": 1e-10}


@given(problems())
def test_interactions_and_their_intervals_equal_enumeration(problem):
    model, X, background, options = problem
    found, values = explain_interactions(model, X, **options), enumerated(model, X, background)
    cube, (lower, upper) = found.to_array(), found.interval(0.8)
    for first, second in combinations(range(X.shape[1]), 2):
        draws, pair = team_index(values, (first, second)), tuple(X.columns[[first, second]])
        assert_allclose(2 * cube[:, first, second], draws.mean(axis=1), **EXACT)
        bounds = [side[pair] if pair in side else np.zeros(len(X)) for side in (lower, upper)]
        assert_allclose(bounds, np.quantile(draws, [0.1, 0.9], axis=1), **EXACT)
    assert_allclose(cube, cube.transpose(0, 2, 1), **EXACT)
    assert_allclose(cube.sum(axis=2), shapley_draws(values).mean(axis=2), **EXACT)
    total = found.baseline + found.main_effects.sum(axis=1) + found.values.sum(axis=1)
    assert_allclose(total, model.predict(X), **EXACT)


def test_the_true_pair_ranks_first(pooled_model, cohort):
    interactions = explain_interactions(pooled_model, cohort[0])
    assert interactions.values.columns[0] == ("age", "region")
    assert interactions.importance()["mean_abs"].is_monotonic_decreasing
    assert interactions.verdict()["matters"].iloc[0]


def test_the_top_pairs_keep_their_values_and_intervals(pooled_model, cohort):
    interactions = explain_interactions(pooled_model, cohort[0][:10])
    top = interactions.top(2)
    assert top.values.equals(interactions.values.iloc[:, :2])
    assert_allclose(top.interval(), np.array(interactions.interval())[..., :2], **EXACT)
    assert_allclose(top.top(1).importance(), interactions.importance()[:1], **EXACT)


@pytest.mark.parametrize("shrinkage", ["lasso", "horseshoe"])
def test_an_additive_model_has_no_pairs(cohort, shrinkage):
    model = small_fit(*cohort, shrinkage, rules=GivenRules(["age > 50"]))
    interactions = explain_interactions(model, cohort[0])
    assert interactions.values.shape == (len(cohort[0]), 0)
    assert_allclose(interactions.main_effects, explain(model, cohort[0]).values, **EXACT)
    assert interactions.importance().empty
    assert "0 pairs" in repr(interactions.top())
    if interactions.has_intervals:
        assert interactions.verdict().empty
        assert interactions.band()[0].empty
