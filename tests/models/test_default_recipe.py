"""What the default recipe is for, on truths that are known."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import expit

from pyrulefit import GivenRules, RuleFitClassifier, RuleFitRegressor, explain
from pyrulefit._data.schema import Schema
from pyrulefit._estimators.base import fitted_of
from pyrulefit._fit.auto.boosting import boosted_rules
from pyrulefit._fit.auto.screened_rules import ScreenedRules
from pyrulefit._fit.auto.screening import screen
from pyrulefit._rules.tree import spread_steps
from pyrulefit._study.least_squares import LeastSquares
from pyrulefit._study.sample import Sample
from small_fits import small_fit


def uniform_table(n_rows, n_predictors, seed=0):
    generator = np.random.default_rng(seed)
    names = [f"x{j}" for j in range(n_predictors)]
    X = pd.DataFrame(generator.uniform(-1, 1, (n_rows, n_predictors)), columns=names)
    return X, generator.standard_normal(n_rows)


def as_sample(X, y):
    schema = Schema.infer(X)
    return Sample(schema, schema.encode(X), np.asarray(y, dtype=float))


def screened(X, y):
    return screen(LeastSquares.of(as_sample(X, y)))


def test_the_screen_finds_effects_that_have_no_trend():
    X, noise = uniform_table(800, 40)
    X["x3"] = pd.cut(X["x3"], 3, labels=["a", "b", "c"]).astype(str)
    y = 3 * X["x0"] ** 2 + 2 * X["x1"] * X["x2"] + (X["x3"] == "b") + noise
    found = screened(X, y)
    assert {0, 1, 2, 3} <= set(found.predictors)
    assert found.pairs[0] == (1, 2)


def test_the_screen_passes_less_than_one_noise_predictor_on_average():
    screens = [screened(*uniform_table(200, 50, seed)) for seed in range(40)]
    assert np.mean([len(found.predictors) for found in screens]) < 1


def test_the_screen_passes_one_of_two_copies_and_no_constant():
    X, noise = uniform_table(300, 3)
    X = X.assign(x1=X["x0"], x2=1.0)
    assert screened(X, 3 * X["x0"] + noise).predictors == [0]


def test_trees_stop_early_on_a_line_but_not_on_an_interaction():
    def n_deep_rules(signal):
        samples = [as_sample(X, signal(X) + noise) for X, noise in tables]
        rules = [rule for s in samples for rule in next(ScreenedRules()._propose(s, 0))]
        return sum(len(rule) == 3 for rule in rules) / len(tables)

    tables = [uniform_table(600, 3, seed) for seed in range(4)]
    assert n_deep_rules(lambda X: 2 * X.sum(axis=1)) < 10
    assert n_deep_rules(lambda X: 6 * (X > 0).all(axis=1)) > 30


def test_the_default_recovers_a_parabola_and_names_only_its_predictor():
    X, noise = uniform_table(500, 6)
    signal = 3 * X["x0"] ** 2
    e = explain(RuleFitRegressor(random_state=0).fit(X, signal + noise), X)
    truth = signal - signal.mean()
    lower, upper = e.interval()
    assert np.sqrt(np.mean((e.values["x0"] - truth) ** 2)) < 0.2
    assert truth.between(lower["x0"], upper["x0"]).mean() > 0.8
    assert e.verdict().query("matters").index.tolist() == ["x0"]


def test_many_more_predictors_than_rows_do_not_pass_for_the_noise():
    generator = np.random.default_rng(0)
    X = generator.standard_normal((80, 1500))
    y = 3 * X[:, 0] - 3 * X[:, 1] + generator.standard_normal(80)
    model = RuleFitRegressor(rules=[], random_state=0).fit(X, y)
    assert 0.5 < fitted_of(model).ensemble.auxiliary["sigma"].mean() < 1.5
    with pytest.warns(UserWarning, match="fewer than 4 rows for each predictor"):
        verdict = explain(model, X[:3]).verdict()
    assert verdict.query("matters").index.tolist() == ["x0", "x1"]
    assert verdict.attrs["reasons"] == ["wide table"]


def test_given_rules_can_join_the_default_ones():
    X, noise = uniform_table(200, 2)
    rules = [GivenRules(["x1 > 0.123"]), "auto"]
    model = small_fit(X, 3 * X["x0"] ** 2 + noise, rules=rules, n_rule_sets=2)
    assert model.rules_[0] == "x1 > 0.123"
    assert any(term.startswith("pmax(x0") for term in model.terms_)


@pytest.mark.parametrize(("intercept", "jump"), [(-0.5, 1.0), (-4.5, 4.0)], ids=["common", "rare"])
def test_a_large_binary_fit_agrees_with_maximum_likelihood(intercept, jump):
    X, _ = uniform_table(12_000, 2)
    X["x1"] = (X["x1"] > 0.85).astype(float)
    y = np.random.default_rng(1).binomial(1, expit(intercept + 0.8 * X["x0"] + jump * X["x1"]))
    model = RuleFitClassifier(rules=[], unpenalized=["x0", "x1"], winsorize=0, random_state=0)
    draws = model.fit(X, y).coef_draws_
    assert model._state.record.methods["route"] == "expansion"
    reference = sm.Logit(y, sm.add_constant(X)).fit(disp=False)
    errors = reference.bse.to_numpy()[1:]
    np.testing.assert_array_less(abs(model.coef_ - reference.params[1:]), 0.2 * errors)
    np.testing.assert_allclose(draws.std(axis=0), errors, rtol=0.1)


def test_beyond_the_data_the_default_stays_level_and_its_interval_widens():
    X, noise = uniform_table(400, 2)
    model = RuleFitRegressor(n_rule_sets=2, random_state=0).fit(X, 3 * X["x0"] + noise)
    rows = pd.DataFrame({"x0": [X["x0"].max(), 2, 4, X["x0"].min(), -4], "x1": 0.0})
    with pytest.warns(UserWarning, match="well outside"):
        mean, (lower, upper) = model.predict(rows), model.predict_interval(rows)
    np.testing.assert_allclose(mean, mean[[0, 0, 0, 3, 3]], atol=1e-9)
    assert mean[0] == pytest.approx(3, abs=0.5)
    assert (upper - lower)[:3].is_monotonic_increasing
    assert (3 * rows["x0"]).between(lower, upper).all()


def test_a_jump_is_placed_within_a_few_rows():
    X, noise = uniform_table(1000, 2)
    y = 3 * (X["x0"] > 0.37) + X["x0"] ** 2 + noise
    model = RuleFitRegressor(n_rule_sets=2, random_state=0).fit(X, y)
    below, above = model.predict(pd.DataFrame({"x0": [0.35, 0.39], "x1": 0.0}))
    assert above - below == pytest.approx(3, abs=0.6)


def test_trees_are_few_on_smooth_curves_or_a_steep_link_and_many_on_an_interaction():
    X, noise = uniform_table(600, 4)

    def n_joint_rules(y, estimator=RuleFitRegressor):
        model = estimator(n_rule_sets=1, random_state=0).fit(X, y)
        return sum(sum(name in term for name in X) > 2 for term in model.terms_)

    assert n_joint_rules(2 * (X**2).sum(axis=1) + noise) < 15
    assert n_joint_rules(4 * X.sum(axis=1) + noise > 2, RuleFitClassifier) < 15
    assert n_joint_rules(5 * (X > -0.4).all(axis=1) + noise) > 100


def test_trees_split_on_an_unscreened_predictor_only_where_it_clearly_acts():
    X, noise = uniform_table(1000, 6)
    y = 3 * (X["x0"] > 0) + 2 * np.sign(X["x0"]) * (X["x1"] > 0) + noise
    rows, passed = LeastSquares.of(as_sample(X, y)), {k: k == 0 for k in range(6)}
    rules = boosted_rules(rows, rows.y - rows.y.mean(), passed, np.random.default_rng(0))
    uses = np.bincount([condition.column for rule in rules for condition in rule], minlength=6)
    assert uses[1] > 50
    assert uses[2:].sum() < uses[1] / 4


def test_the_rule_sets_run_from_priors_for_curves_to_priors_for_steps():
    X, noise = uniform_table(1000, 5)
    rule_sets = fitted_of(RuleFitRegressor(random_state=0).fit(X, noise)).ensemble.rule_sets
    smoothest, *_, roughest = (own.posterior.details["tau_draws"].min(axis=0) for own in rule_sets)
    hinges, _, rules = np.log(roughest / smoothest)[[0, 1, -1]]
    assert hinges < -1 < 1 < rules


def test_steps_among_tied_values_do_not_depend_on_the_direction_of_a_predictor():
    counts = np.random.default_rng(0).negative_binomial(1, 0.45, 500).astype(float)
    forward, backward = spread_steps(counts, 3, 0.3), spread_steps(-counts, 3, 0.7)
    assert forward[0] == 0
    assert forward.tolist() == (-1 - backward[::-1]).tolist()


def test_rates_are_found_among_large_counts_with_uneven_person_time():
    generator = np.random.default_rng(0)
    X = pd.DataFrame(generator.normal(size=(100, 3)), columns=["a", "b", "c"])
    years, rate = generator.lognormal(8, 2, 100), np.exp(X["a"] + (X["b"] > 0))
    model = RuleFitRegressor(family="poisson", n_rule_sets=2, random_state=0)
    lower, upper = model.fit(
        X, generator.poisson(years * rate), person_time=years
    ).predict_interval(X)
    assert np.median(np.abs(np.log(model.predict(X) / rate))) < 0.05
    assert np.median(upper / lower) < 2
