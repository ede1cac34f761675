"""KernelSHAP, permutation sampling and growing backgrounds, against exact values."""

import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning

from pyrulefit import Marginal, explain
from pyrulefit._shapley import routes


def tangled(x):
    """Interactions of high order, which pairing alone does not make exact. The last is unused."""
    return np.tanh(x[:, :5].sum(axis=1) - x[:, 5:11].sum(axis=1)) + x[:, :4].prod(axis=1) / 2


@pytest.fixture(scope="module")
def x():
    return np.random.default_rng(0).normal(size=(4000, 12))


@pytest.fixture(scope="module")
def exact(x):
    return explain(tangled, x[:3], background=x[3:13], method="exact")


def assert_errors_are_honest(runs, truth):
    """Over repeated runs, the reported standard errors are the size of the true errors."""
    errors = np.array([run.values - truth for run in runs])
    reported = np.array([run.monte_carlo_error for run in runs])
    assert 0.75 < np.sqrt(np.mean(errors**2) / np.mean(reported**2)) < 1.25


@pytest.mark.parametrize(("method", "tol"), [("kernel", 0.05), ("permutation", 0.03)])
def test_sampling_converges_and_knows_its_error(x, exact, method, tol):
    runs = [
        explain(tangled, x[:3], background=x[3:13], method=method, tol=tol, random_state=seed)
        for seed in range(15)
    ]
    assert_errors_are_honest(runs, exact.values)
    for run in runs:
        assert run.method.startswith(method)
        assert run.monte_carlo_error.max(axis=1).mean() <= tol * run.values.abs().max(axis=1).mean()
        assert run.baseline == pytest.approx(exact.baseline)
        np.testing.assert_allclose(run.values.sum(axis=1) + run.baseline, tangled(x[:3]))


def test_paired_sampling_is_exact_for_pairwise_interactions(x):
    def pairwise(rows):
        return rows[:, 0] * rows[:, 1] + rows[:, 2:].sum(axis=1) ** 2

    found = explain(pairwise, x[:2], background=x[2:7], random_state=0)
    expected = explain(pairwise, x[:2], background=x[2:7], method="exact")
    assert found.method.startswith("kernel")
    np.testing.assert_allclose(found.values, expected.values, atol=1e-10)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("method", ["kernel", "permutation"])
def test_rounding_does_not_keep_a_constant_from_converging(x, method):
    found = explain(lambda rows: np.full(len(rows), 5.1), x[:2], background=x[:50], method=method)
    np.testing.assert_allclose(found.values, 0, atol=1e-12)


def test_all_coalitions_are_taken_once_sampling_would_need_as_many(x, exact):
    found = explain(tangled, x[:3], background=x[3:13], tol=1e-6, random_state=0)
    assert found.method == "all 4,096 coalitions"
    np.testing.assert_allclose(found.values, exact.values, atol=1e-12)


@pytest.mark.parametrize("method", ["kernel", "permutation"])
def test_running_out_of_samples_warns(x, method):
    with pytest.warns(ConvergenceWarning, match="raise max_samples"):
        explain(tangled, x[:2], background=x[2:9], method=method, max_samples=100, random_state=0)


@pytest.mark.parametrize("method", ["kernel", "permutation"])
def test_a_seed_repeats_the_values(x, method):
    first, again, other = (
        explain(tangled, x[:2], background=x[2:9], method=method, tol=0.2, random_state=seed).values
        for seed in (1, 1, 2)
    )
    assert first.equals(again)
    assert not first.equals(other)


def test_permutations_follow_weights_and_groups(x):
    options = {
        "background": x[3:23],
        "background_weights": np.arange(20) ** 3,
        "groups": {"early": [f"x{j}" for j in range(2, 9)]},
    }
    found = explain(tangled, x[:3], method="permutation", tol=0.02, random_state=0, **options)
    expected = explain(tangled, x[:3], **options)
    assert ((found.values - expected.values).abs() <= 4 * found.monte_carlo_error).all(axis=None)


def test_a_heavy_job_samples_the_background(x, monkeypatch):
    monkeypatch.setattr(routes, "_MOST_PREDICTIONS", 1000)
    found = explain(tangled, x[:2], background=x, tol=0.2, random_state=0)
    assert found.method.startswith("permutation")


def product(x):
    return x.prod(axis=1) + x[:, 0]


@pytest.mark.parametrize("weights", [None, np.arange(4000) % 5])
def test_a_background_grows_until_the_values_settle(x, weights):
    options = {"background": x[:, :3], "background_weights": weights}
    grow = {"approach": Marginal(grow=True), "tol": 0.05}
    runs = [explain(product, x[:8, :3], random_state=k, **options, **grow) for k in range(40)]
    assert_errors_are_honest(runs, explain(product, x[:8, :3], **options).values)
    assert not any("4,000 of" in run.method for run in runs)
    np.testing.assert_allclose(runs[0].values.sum(axis=1) + runs[0].baseline, product(x[:8, :3]))


def test_a_background_that_runs_out_gives_the_exact_values_and_intervals(cohort, pooled_model):
    X = cohort[0]
    grown = explain(pooled_model, X[:3], background=X, approach=Marginal(grow=True), tol=1e-6)
    whole = explain(pooled_model, X[:3])
    assert grown.method == "closed form, against 200 of 200 background rows"
    assert not grown.monte_carlo_error.any(axis=None)
    assert grown.baseline == pytest.approx(whole.baseline)
    np.testing.assert_allclose(grown.interval(), whole.interval(), atol=1e-12)


@pytest.mark.parametrize(("method", "n_players"), [("exact", 17), ("auto", 1001)])
def test_too_many_players_are_refused(method, n_players):
    wide = np.zeros((2, n_players))
    with pytest.raises(ValueError, match=r"takes at most .* Use groups="):
        explain(tangled, wide, background=wide, method=method)
