"""Singular and badly scaled data, groups, and what the approaches refuse."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

from pyrulefit import (
    VAEAC,
    Causal,
    Copula,
    CTree,
    Empirical,
    Gaussian,
    Marginal,
    Vine,
    compare_approaches,
    explain,
)
from pyrulefit._shapley.approaches import approach as base

NUMERIC = ["gaussian", "copula", "empirical", "ctree", "vine"]


def bumpy(rows):
    return rows["x1"] * (rows["x2"] > 0) + rows["x2"]


@pytest.mark.parametrize("approach", NUMERIC)
def test_units_do_not_matter(approach, correlated):
    X, units = correlated(200, 3), [1e-9, 1, 1e9]
    options = {"approach": approach, "random_state": 0}
    plain = explain(bumpy, X[:4], background=X, **options)
    scaled = explain(lambda r: bumpy(r / units), X[:4] * units, background=X * units, **options)
    pd.testing.assert_frame_equal(scaled.values, plain.values, atol=1e-8)


@pytest.mark.parametrize("approach", NUMERIC)
def test_copies_in_equal_roles_get_equal_values(approach, correlated, rule_model):
    X = correlated(300, 2).assign(copy=lambda rows: 2 * rows["x1"], constant=0.1)
    model = rule_model(X, {"x1": 1.0, "copy": 0.5}, {"x1 > 0.3 & copy > 0.6 & x2 > 0": 1.0})
    found = explain(model, X[:20], background=X, approach=approach, random_state=0)
    sizes, gap = found.values.abs().mean(), (found.values["x1"] - found.values["copy"]).abs().mean()
    assert gap <= 1e-6 + 3 * found.monte_carlo_error["x1"].mean()
    assert sizes["constant"] < sizes["copy"] / 20


def test_a_determined_predictor_on_a_threshold_falls_on_the_right_side(correlated, rule_model):
    X = correlated(100, 1).round(1).assign(copy=lambda rows: 3 * rows["x1"])
    model = rule_model(X, {}, {"x1 <= 0.3": 1.0, "x1 < -0.2": 2.0})
    found = explain(model, X[X["x1"].isin([0.3, -0.2])], background=X, approach="gaussian")
    np.testing.assert_allclose(found.values["x1"], found.values["copy"], atol=1e-12)


@pytest.mark.parametrize("approach", ["gaussian", "copula", "empirical", "ctree"])
def test_more_predictors_than_rows(approach, correlated):
    X = correlated(25, 60)
    with pytest.warns(UserWarning, match="too small to estimate"):
        found = explain(bumpy, X[:3], background=X[3:], groups=3, approach=approach, random_state=0)
    np.testing.assert_allclose(found.values.sum(axis=1) + found.baseline, bumpy(X[:3]))
    assert found.values.abs().max(axis=None) < 5


def test_the_order_of_tied_rows_does_not_matter_to_the_empirical_approach(correlated):
    X = correlated(300, 3).round()
    first, second = (
        explain(bumpy, X[:5], background=own, approach="empirical").values for own in (X, X[::-1])
    )
    pd.testing.assert_frame_equal(first, second, atol=1e-12)


def test_ctree_parts_a_factor_of_many_levels_and_routes_an_unseen_one():
    generator = np.random.default_rng(0)
    codes = generator.integers(20, size=600)
    X = pd.DataFrame({"site": pd.Categorical(codes), "x": codes % 2 * 10 + generator.random(600)})
    rows = pd.DataFrame({"site": [4, 7, 99], "x": 5.5})
    found = explain(lambda r: r["x"], rows, background=X, approach="ctree")
    np.testing.assert_allclose(found.values["site"][:2], [-2.5, 2.5], atol=0.3)
    assert np.isfinite(found.values).all(axis=None)


def test_clusters_are_the_blocks_of_dependent_predictors(correlated):
    first, second = correlated(300, 2), correlated(300, 2, seed=1)
    X = first.assign(y=-second["x1"], sign=np.where(second["x2"] > 0, "up", "down"))
    found = explain(bumpy, X[:3], background=X, groups=2, approach="ctree")
    assert found.groups == {"x1 + x2": ["x1", "x2"], "y + sign": ["y", "sign"]}


def test_5000_predictors_in_25_groups_are_exact(rule_model):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 5000))).add_prefix("g")
    groups = {f"set {k}": list(X.columns[200 * k : 200 * k + 200]) for k in range(25)}
    rules = {f"g{j} > 0 & g{j + 1} > -1 & g{j + 200} <= 1": 1.0 for j in (0, 700, 4500)}
    model = rule_model(X, {"g3": 1.0, "g4999": 2.0}, rules, n_draws=5)
    found = explain(model, X[:2], groups=groups)
    # Each rule joins only two groups, for which paired sampling is exact too.
    sampled = explain(model, X[:2], background=X, groups=groups, method="kernel", random_state=0)
    assert (found.method, found.values.shape) == ("closed form", (2, 25))
    np.testing.assert_allclose(found.interval(), sampled.interval(), atol=1e-10)


def test_an_ordering_may_name_groups(correlated):
    X, groups = correlated(100, 3), {"pair": ["x2", "x3"]}
    by_group, by_member = (
        explain(bumpy, X[:2], background=X, groups=groups, approach=approach, random_state=0).values
        for approach in (Causal(ordering=[own, ["x1"]]) for own in (["pair"], ["x2", "x3"]))
    )
    assert by_group.equals(by_member)
    divided = Causal(ordering=[["x1", "x2"], ["x3"]], asymmetric=True)
    with pytest.raises(ValueError, match="divides the group 'pair'"):
        explain(bumpy, X, background=X, groups=groups, approach=divided)


@pytest.mark.parametrize("approach", ["gaussian", "copula", "empirical", "vine"])
def test_a_numeric_approach_names_those_that_take_factors(approach, cohort, pooled_model):
    with pytest.raises(ValueError, match=r"'sex', 'region'.*\"ctree\" or \"vaeac\""):
        explain(pooled_model, cohort[0], background=cohort[0], approach=approach)


def test_conditional_values_need_a_complete_unweighted_background(cohort, pooled_model, correlated):
    with pytest.raises(ValueError, match="background="):
        explain(pooled_model, cohort[0], approach="ctree")
    X = correlated(30, 2)
    for options, message in [
        ({"background": X.mask(X > 1)}, "background has missing or infinite values in 'x1'"),
        ({"background": X[:1]}, "only 1 row"),
        ({"background": X, "background_weights": np.arange(30)}, "for the marginal approach"),
    ]:
        with pytest.raises(ValueError, match=message):
            explain(bumpy, X, approach="gaussian", **options)


@pytest.mark.parametrize("extra", ["vine", "vaeac"])
def test_a_missing_extra_is_named(extra, correlated, monkeypatch):
    monkeypatch.setattr(base, "find_spec", lambda _: None)
    with pytest.raises(ImportError, match=rf"{extra}.* needs the package .*pip install"):
        explain(bumpy, correlated(2, 2), background=correlated(30, 2), approach=extra)


@pytest.mark.parametrize(
    ("approach", "message"),
    [
        (Marginal(grow="yes"), "grow must be"),
        (Gaussian(n_samples=10), "n_samples must be"),
        (Copula(n_samples=1.5), "n_samples must be"),
        (Empirical(sigma=0), "sigma must be"),
        (CTree(alpha=2), "alpha must be"),
        (Vine(families="t"), "families must be"),
        (VAEAC(epochs=0), "epochs must be"),
        (Causal(ordering=["x1", "x2"]), "list of lists"),
        (Causal(ordering=[["x1"]]), "ordering lacks 'x2'"),
        (Causal(ordering=[["x1"], ["x1", "x2"]]), "'x1' more than once"),
        (Causal(ordering=[["x1"], ["x9"]]), "'x9', which is not a predictor"),
        (Causal(ordering=[["x1"], ["x2"]], confounded=[True]), "2 components"),
        (Causal(ordering=[["x1"], ["x2"]], conditional="empirical"), "need conditional="),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_options_are_checked_when_used_and_not_when_made(approach, message, correlated):
    assert clone(approach).get_params() == approach.get_params()
    with pytest.raises(ValueError, match=message):
        explain(bumpy, correlated(2, 2), background=correlated(30, 2), approach=approach)


def test_nested_parameters_can_be_set():
    approach = Causal(ordering=[["a"]], conditional="ctree").set_params(conditional__min_leaf=30)
    assert approach.get_params()["conditional__min_leaf"] == 30


def test_a_causal_ordering_cannot_be_compared(correlated):
    X = correlated(30, 2)
    with pytest.raises(ValueError, match="cannot judge a causal ordering"):
        compare_approaches(bumpy, X, background=X, approaches=[Causal(ordering=[["x1", "x2"]])])
