"""A rule ensemble's values term by term: the closed forms, and the credible intervals."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from scipy.stats import multivariate_normal

from pyrulefit import Causal, Copula, CTree, Gaussian, Vine, explain
from pyrulefit._data import chunks
from pyrulefit._rules.rule import Interval
from pyrulefit._shapley.approaches.boxes import Boxes
from pyrulefit._shapley.coalitions import term_weights
from pyrulefit._terms.factors import Ramp
from random_models import problems

LINEAR = {"x1": 0.5, "x3": -1.0}
RULES = {
    "hinge x2 > 0.3": 1.0,
    "hinge x3 <= -0.2": 0.7,
    "x1 > 0": 1.0,
    "x1 > -0.5 & x1 <= 1 & x2 >= -1 & x2 < 0.5": -2.0,
    "x1 <= 0.5 & x2 > -0.3 & x3 <= 1 & x3 > -1": 1.5,
    (Ramp(0, -1.0, 0.5, "rising"), Interval(1, upper=0.2), Ramp(2, 0.0, 1.0, "falling")): 1.2,
    (Ramp(1, -2.0, 2.0, "slope", 0.1), Ramp(2, -1.0, 1.5)): -0.4,
}
ORDERING = [["x1"], ["x2", "x3"], ["x4"]]
APPROACHES = [
    *("gaussian", "copula", "empirical", "ctree"),
    Vine(families="parametric"),
    Causal(ordering=ORDERING, confounded=True),
    Causal(ordering=ORDERING, conditional="ctree"),
    Causal(ordering=ORDERING, asymmetric=True, conditional="empirical"),
]


@pytest.fixture(scope="module")
def train(correlated):
    return correlated(200, 4)


@pytest.fixture(scope="module")
def model(train, rule_model):
    return rule_model(train, LINEAR, RULES, intercept=100, n_draws=5)


@pytest.mark.parametrize("approach", APPROACHES, ids=lambda own: " ".join(str(own).split()))
def test_intervals_are_the_quantiles_of_each_draws_own_values(approach, train, model, rule_model):
    options = {"background": train, "approach": approach, "random_state": 0}
    found = explain(model, train[:3], **options)
    each = []
    for coef in model.coef_draws_:
        linear, rules = (
            dict(zip(LINEAR, coef, strict=False)),
            dict(zip(RULES, coef[2:], strict=True)),
        )
        each.append(explain(rule_model(train, linear, rules), train[:3], **options).values)
    np.testing.assert_allclose(
        found.interval(0.8), np.quantile(each, [0.1, 0.9], axis=0), atol=1e-10
    )
    np.testing.assert_allclose(found.values.sum(axis=1) + found.baseline, model.predict(train[:3]))
    assert found.by_term(1)["contribution"].sum() == pytest.approx(model.predict(train[1:2])[0])
    assert pickle.loads(pickle.dumps(found)).band()[0].equals(found.band()[0])


def test_sampled_coalitions_keep_their_intervals(correlated, rule_model):
    train = correlated(200, 12)
    model = rule_model(train, LINEAR, RULES, n_draws=5)
    found = explain(
        model, train[:3], background=train, approach="gaussian", tol=0.05, random_state=0
    )
    assert found.method.startswith("kernel")
    np.testing.assert_allclose(found._draws.mean(), found.values, atol=1e-10)


@pytest.mark.filterwarnings("ignore:A background of")
@settings(max_examples=25)
@given(problems())
def test_terms_agree_with_predictions_for_any_ensemble(problem):
    background = pd.concat([problem.background] * 3)
    options = {"background": background, "approach": CTree(alpha=1, min_split=2, min_leaf=1)}
    found, asked = (
        explain(m, problem.X, **options) for m in (problem.model, problem.model.predict)
    )
    np.testing.assert_allclose(found.values, asked.values, atol=1e-10)
    np.testing.assert_allclose(found._draws.mean(), asked.values, atol=1e-10)


@pytest.mark.parametrize("kind", [Gaussian, Copula])
def test_closed_forms_agree_with_many_draws(kind, train, rule_model):
    # Rounding makes ties, on which the strict and the inclusive bounds differ for the copula.
    train = (2 * train).round() / 2
    model = rule_model(train, LINEAR, RULES)
    options = {"background": train, "approach": kind(n_samples=2**15), "random_state": 0}
    found, drawn = (explain(own, train[:3], **options) for own in (model, model.predict))
    np.testing.assert_allclose(found.values, drawn.values, atol=2e-3)


@pytest.mark.parametrize("correlation", [-0.95, -0.5, 0.0, 0.29, 0.7, 0.9])
def test_the_bivariate_normal_matches_scipys(correlation):
    limits = [(-np.inf, np.inf), (-np.inf, 0.3), (-1.2, np.inf), (-0.4, 1.7)]
    limits += [(-np.inf, -0.8), (0.6, np.inf), (-2.0, 0.1)]
    matrix = np.array([[1, correlation], [correlation, 1]])
    boxes = Boxes(np.array(limits)[:, :, None], np.array([0, 0, 0, 0, 1, 1, 1]), matrix, None)
    parts = np.array([(first, second) for first in (1, 2, 3) for second in (4, 5, 6)])
    found = np.empty(len(parts))
    for places, chances in boxes.chances(parts):
        found[places] = chances.ravel()
    lower, upper = np.array(limits)[parts].transpose(2, 0, 1)
    expected = multivariate_normal(cov=matrix).cdf(upper, lower_limit=lower)
    np.testing.assert_allclose(found, expected, atol=1e-7)


@pytest.mark.parametrize("route", ["terms", "function"])
def test_the_error_of_the_draws_is_reported_honestly(route, train, model):
    own = model if route == "terms" else model.predict
    options = {"background": train, "approach": Gaussian(n_samples=128)}
    runs = [explain(own, train[:4], random_state=seed, **options) for seed in range(30)]
    spread = np.var([run.values for run in runs], axis=0, ddof=1).mean()
    reported = np.mean([run.monte_carlo_error**2 for run in runs])
    assert 0.75 < np.sqrt(spread / reported) < 1.25


@pytest.mark.parametrize("approach", ["gaussian", "ctree", APPROACHES[6]], ids=["g", "t", "c"])
def test_large_jobs_give_the_same_intervals_in_pieces(approach, train, model, monkeypatch):
    options = {"background": train, "approach": approach, "random_state": 0}
    whole = explain(model, train[:7], **options)
    expected = whole.interval()
    monkeypatch.setattr(chunks, "_CELLS_PER_CHUNK", 500)
    monkeypatch.setattr(term_weights, "_MOST_CELLS_IN_DOUBLE", 0)
    monkeypatch.setattr(term_weights, "_MOST_CELLS_KEPT", 0)
    pieces = explain(model, train[:7], **options)
    np.testing.assert_allclose(pieces.values, whole.values, atol=1e-10)
    np.testing.assert_allclose(pieces.interval(), expected, atol=1e-5)


def test_rounding_gives_no_evidence_for_a_predictor_without_effect(train, model):
    found = explain(model, train[:20], background=train, approach=CTree(min_split=1000))
    assert not found.values["x4"].any()
    assert found.importance().loc["x4", "share_significant"] == 0
    np.testing.assert_allclose(found.interval(), explain(model, train[:20]).interval(), atol=1e-10)


def test_a_model_of_no_terms_has_no_values(train, rule_model):
    model = rule_model(train, {"x1": 0.0}, {"x2 > 0": 0.0}, intercept=3)
    found = explain(model, train[:2], background=train, approach="gaussian")
    assert not found.values.any(axis=None)
    assert found.by_term(0)["contribution"].tolist() == [3]
