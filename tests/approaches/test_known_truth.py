"""A linear model of normal predictors, whose conditional values have a closed form."""

import os
from importlib.util import find_spec
from itertools import product

import numpy as np
import pandas as pd
import pytest

from enumeration import team_index
from pyrulefit import VAEAC, Causal, Vine, compare_approaches, explain

needs_torch = pytest.mark.skipif(
    find_spec("torch") is None and not os.environ.get("PYRULEFIT_REQUIRE_TORCH"),
    reason="needs the extra vaeac",
)
SLOPES = np.array([1.0, -0.5, 2.0, 0.0, 0.7])


def linear(rows):
    return rows.to_numpy() @ SLOPES


def true_values(x, covariance):
    worth = {}
    for known in map(np.array, product([False, True], repeat=x.shape[1])):
        expected = x[:, known] @ np.linalg.solve(covariance[known][:, known], covariance[known])
        worth[frozenset(np.flatnonzero(known).tolist())] = expected @ SLOPES
    return np.column_stack([team_index(worth, (j,)) for j in range(x.shape[1])])


@pytest.mark.parametrize(
    "approach",
    [
        *("gaussian", "copula", "empirical", "ctree", "vine"),
        Vine(families="nonparametric"),
        pytest.param("vaeac", marks=needs_torch),
    ],
    ids=str,
)
def test_conditioning_halves_the_error_of_marginal_values(approach, correlated):
    train, X = correlated(1000, 5), correlated(50, 5, seed=1)
    truth = true_values(X.to_numpy(), 0.7 + 0.3 * np.eye(5))
    marginal, conditional = (
        np.abs(explain(linear, X, background=train, approach=own, random_state=0).values - truth)
        for own in ("marginal", approach)
    )
    assert conditional.mean(axis=None) < marginal.mean(axis=None) / 2


def test_gaussian_values_of_linear_terms_are_exact_for_the_backgrounds_moments(
    correlated, rule_model
):
    train, X = correlated(200, 5), correlated(5, 5, seed=1)
    model = rule_model(train, dict(zip(train, SLOPES, strict=True)), {})
    found = explain(model, X, background=train, approach="gaussian")
    expected = true_values((X - train.mean()).to_numpy(), train.cov().to_numpy())
    np.testing.assert_allclose(found.values, expected, atol=1e-10)
    assert not found.monte_carlo_error.any(axis=None)


@pytest.mark.parametrize("conditional", ["gaussian", "copula", "ctree"])
@pytest.mark.parametrize(
    ("options", "share"),
    [
        ({"ordering": [["x1"], ["x2"]]}, 0.5),
        ({"ordering": [["x1"], ["x2"]], "asymmetric": True}, 1),
        ({"ordering": [["x2"], ["x1"]]}, 0),
        ({"ordering": [["x1", "x2"]]}, 0.5),
        ({"ordering": [["x1", "x2"]], "confounded": True}, 0),
        ({"ordering": [["x1", "x2"]], "confounded": True, "asymmetric": True}, 0),
    ],
    ids=["chain", "asymmetric", "fork", "cycle", "confounder", "asymmetric confounder"],
)
def test_an_unused_predictor_gets_its_share_of_the_effect_that_it_causes(
    correlated, conditional, options, share
):
    train, X = correlated(4000, 2), correlated(40, 2, seed=1)
    approach = Causal(conditional=conditional, **options)
    found = explain(lambda r: r["x2"], X, background=train, approach=approach, random_state=0)
    # The mean size of the whole indirect effect is 0.56.
    assert (found.values["x1"] - share * 0.7 * X["x1"]).abs().mean() < 0.1
    np.testing.assert_allclose(found.values.sum(axis=1) + found.baseline, X["x2"])


def test_an_intervention_passes_along_a_chain_of_factors():
    generator = np.random.default_rng(0)
    chain = np.logical_xor.accumulate(generator.random((4000, 3)) < [0.5, 0.1, 0.2], axis=1)
    train = pd.DataFrame(chain, columns=list("abc"))
    row, approach = train[train.all(axis=1)][:1], Causal(ordering=[["a"], ["b"], ["c"]])
    found = explain(lambda r: r["c"], row, background=train, approach=approach, random_state=0)
    chance = {(): 0.5, (0,): 0.9 * 0.8 + 0.1 * 0.2, (1,): 0.8, (0, 1): 0.8}
    worth = {frozenset(known): value for known, value in chance.items()}
    worth |= {known | {2}: 1 for known in worth}
    np.testing.assert_allclose(
        found.values, [[team_index(worth, (j,)) for j in range(3)]], atol=0.02
    )


def test_a_vine_finds_dependence_that_has_no_correlation():
    generator = np.random.default_rng(0)
    x = generator.normal(size=(1050, 2))
    x[:, 1] = x[:, 0] ** 2 + 0.3 * x[:, 1]
    approaches = ["copula", "vine"]
    table = compare_approaches(
        lambda r: r[:, 1], x[:50], background=x[50:], approaches=approaches, random_state=0
    )
    assert table.loc["vine", "mse"] < table.loc["copula", "mse"] / 2


@needs_torch
def test_vaeac_learns_factors_and_leaves_torchs_generator_alone():
    import torch

    generator = np.random.default_rng(0)
    codes = generator.integers(3, size=1030)
    X = pd.DataFrame({"kind": np.array(list("abc"))[codes], "size": generator.normal(codes, 0.2)})
    state = torch.get_rng_state()
    table = compare_approaches(
        lambda r: r["size"] + r["kind"].eq("c"),
        X[:30],
        background=X[30:],
        approaches={"marginal": "marginal", "vaeac": VAEAC(epochs=40)},
        random_state=0,
    )
    assert table.loc["vaeac", "mse"] < table.loc["marginal", "mse"] / 5
    assert torch.equal(torch.get_rng_state(), state)


@needs_torch
def test_vaeac_repeats_with_a_seed_and_gives_intervals(cohort, pooled_model):
    X, approach = cohort[0], VAEAC(epochs=2, n_samples=64)
    first, again = (
        explain(pooled_model, X[:2], background=X, groups=3, approach=approach, random_state=1)
        for _ in range(2)
    )
    assert first.values.equals(again.values)
    np.testing.assert_allclose(first._draws.mean(), first.values, atol=1e-10)


def test_the_comparison_is_the_weighted_error_of_the_worths(correlated):
    train, X = correlated(500, 5), correlated(60, 5, seed=1)
    table = compare_approaches(linear, X, background=train, random_state=0)
    assert set(table.index[:2]) == {"gaussian", "copula"}
    assert table.index[-1] == "marginal"
    assert table.loc["marginal", "excess"] > 3 * table.loc["marginal", "excess_se"]
    unknown = np.array(list(product([0, 1], repeat=5))[1:-1])
    weights = np.array([0, 1 / 20, 1 / 60, 1 / 60, 1 / 20])[unknown.sum(axis=1)]
    errors = (((X - train.mean()) * SLOPES).to_numpy() @ unknown.T) ** 2 @ weights / weights.sum()
    assert table.loc["marginal", "mse"] == pytest.approx(errors.mean())
    sampled = compare_approaches(
        linear, X, background=train, approaches=["marginal"], max_coalitions=29, random_state=0
    )
    assert sampled["mse"].item() == pytest.approx(errors.mean(), rel=0.5)
