"""What each source of rules grows, and which of its rules are kept."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from pyrulefit import BoostedTrees, ConditionalTrees, GivenRules, RandomForest, SmoothingForest
from pyrulefit._data.schema import Schema
from pyrulefit._fit.auto.screened_rules import ScreenedRules
from pyrulefit._rules.cart import CartGrower
from pyrulefit._rules.cleaning import RuleFilter
from pyrulefit._rules.linear_fit import linear_residuals
from pyrulefit._rules.rule import evaluate
from pyrulefit._rules.text import parse_rule, rule_text
from pyrulefit._study.least_squares import LeastSquares
from pyrulefit._study.sample import Sample
from small_fits import mixed_cohort, small_fit

GROWERS = [ConditionalTrees, BoostedTrees, RandomForest, SmoothingForest]
X, Y = mixed_cohort(300)


def sample_of(table, y):
    schema = Schema.infer(table)
    return Sample(schema, schema.encode(table), np.asarray(y, dtype=float))


def grown(source, sample, seed=1):
    seen = RuleFilter(sample.x)
    return [rule for rules in source._propose(sample, seed) for rule in source._admit(rules, seen)]


@pytest.mark.parametrize("grower", GROWERS)
def test_rules_are_distinct_within_their_limits_and_read_back(grower):
    sample = sample_of(X, Y)
    rules = grown(grower(n_trees=15, max_depth=2), sample)
    fired = evaluate(rules, sample.x)
    assert {len(rule) for rule in rules} == {1, 2}
    assert len(np.unique(np.vstack([fired, ~fired]), axis=0)) == 2 * len(rules)
    assert [parse_rule(rule_text(rule, sample.schema), sample.schema) for rule in rules] == rules


@pytest.mark.parametrize("grower", GROWERS)
def test_the_seed_decides_the_rules(grower):
    first, again, other = (grown(grower(n_trees=5), sample_of(X, Y), seed) for seed in (1, 1, 2))
    assert first == again != other


@pytest.mark.parametrize("grower", GROWERS)
def test_rules_come_one_tree_at_a_time_as_the_progress_bar_counts_them(grower):
    assert len(list(grower(n_trees=5)._propose(sample_of(X, Y), 1))) == 5


# Rounding breaks the ties in SmoothingForest's deep trees, so only the next test suits it.
@pytest.mark.parametrize(("offset", "unit"), [(1e9, 1), (0, 1e-9)])
@pytest.mark.parametrize("source", [ScreenedRules(), *(g(n_trees=5) for g in GROWERS[:3])])
def test_the_units_of_the_outcome_change_no_rule(source, offset, unit):
    # Eighths are exact beside the offset, so that both samples hold the same numbers.
    y = (Y * 8).round() / 8
    assert grown(source, sample_of(X, y * unit + offset)) == grown(source, sample_of(X, y))


@pytest.mark.parametrize("unit", [1, 1e-9])
@pytest.mark.parametrize("grower", GROWERS)
def test_an_interaction_of_a_number_and_a_factor_is_found(grower, unit):
    truth = ((X["region"] == "south") & (X["age"] > 50)).to_numpy()
    sample = sample_of(X, unit * (3 * truth + np.random.default_rng(0).normal(0, 0.5, len(X))))
    fired = evaluate(grown(grower(n_trees=40, max_depth=2), sample), sample.x)
    assert np.abs(np.corrcoef(truth, fired)[0, 1:]).max() > 0.95


@pytest.mark.parametrize("grower", GROWERS[1:])
def test_min_support_holds_on_both_sides(grower):
    sample = sample_of(X, Y)
    support = evaluate(grown(grower(n_trees=20, min_support=0.2), sample), sample.x).mean(axis=1)
    assert 0.2 <= support.min() <= support.max() <= 0.8


@pytest.mark.parametrize(("offset", "unit"), [(0, 1), (1, 1e-12), (2**40, 1), (0, 1e90)])
def test_rules_hold_for_exactly_the_rows_in_scikit_learns_nodes(offset, unit):
    sample = sample_of(X.assign(age=offset + unit * X["age"]), Y)
    grower = CartGrower(sample, np.random.default_rng(0))
    rows = grower.subsample(0.5)
    tree, rules = grower.grow(rows, sample.y[rows], max_depth=5)
    in_node = tree.decision_path(grower.features).toarray().T[1:]
    assert_array_equal(evaluate(rules, sample.x), in_node)


@pytest.mark.parametrize("grower", GROWERS)
def test_a_step_between_values_that_float32_cannot_tell_apart_is_found(grower):
    steps = np.arange(200) % 10
    table = pd.DataFrame({"x": 1 + 1e-12 * steps})
    assert table["x"].astype(np.float32).nunique() == 1
    sample = sample_of(table, steps > 6)
    fired = evaluate(grown(grower(n_trees=10), sample), sample.x)
    assert any(np.all(row == (steps > 6)) or np.all(row == (steps <= 6)) for row in fired)


def test_conditional_trees_do_not_split_noise_unless_told_to():
    sample = sample_of(X, np.random.default_rng(0).normal(size=len(X)))
    assert grown(ConditionalTrees(n_trees=20, alpha=1e-4), sample) == []
    assert len(grown(ConditionalTrees(n_trees=20, alpha=1), sample)) > 40


def test_boosting_on_residuals_leaves_a_slope_alone():
    generator = np.random.default_rng(0)
    table = pd.DataFrame(generator.uniform(-1, 1, (400, 2)), columns=["slope", "bend"])
    sample = sample_of(table, 10 * table["slope"] + table["bend"].abs())

    def share_on_slope(on_residuals):
        rules = grown(BoostedTrees(n_trees=30, max_depth=1, on_residuals=on_residuals), sample)
        return np.mean([rule[0].column == 0 for rule in rules])

    assert (share_on_slope(False), share_on_slope(True)) == (1, 0)


def test_trees_on_residuals_are_the_trees_of_the_residuals():
    sample = sample_of(X, Y)
    rules = grown(RandomForest(n_trees=5, on_residuals=True), sample)
    assert rules == grown(
        RandomForest(n_trees=5), sample_of(X, linear_residuals(LeastSquares.of(sample)))
    )
    assert rules != grown(RandomForest(n_trees=5), sample)


def test_linear_residuals_are_those_of_least_squares_on_the_true_predictors():
    generator = np.random.default_rng(0)
    table = pd.DataFrame(generator.normal(size=(300, 20))).add_prefix("x")
    y = 2 * table["x3"] - table["x7"] + generator.normal(size=300)
    design = np.c_[np.ones(300), table[["x3", "x7"]]]
    expected = y - design @ np.linalg.lstsq(design, y)[0]
    assert_allclose(linear_residuals(LeastSquares.of(sample_of(table, y))), expected, atol=1e-10)


@pytest.mark.parametrize(
    "repeat",
    [
        "visits <= 2 & visits < 10",
        "visits <= 2.5",
        "visits > 2",
        "smoker == TRUE & age > 50",
        "age > 0",
        "age < 0",
    ],
)
def test_a_rule_that_adds_no_column_is_dropped_and_the_earliest_stays(repeat):
    sample = sample_of(X, Y)
    texts = ["visits <= 2", "age > 50 & smoker == TRUE", repeat, "visits <= 3"]
    rules = [parse_rule(text, sample.schema) for text in texts]
    assert RuleFilter(sample.x).keep(rules) == [*rules[:2], rules[3]]


def test_a_union_has_each_sources_new_rules_in_order():
    sources = [GivenRules(["visits <= 2.5"]), RandomForest(n_trees=15), BoostedTrees(n_trees=15)]
    model = small_fit(X, Y, "lasso", rules=sources)
    sample, expected = sample_of(X, Y), {}
    for rule in (rule for source in sources for rule in grown(source, sample)):
        fired = evaluate([rule], sample.x)[0]
        expected.setdefault((fired == fired[0]).tobytes(), rule_text(rule, sample.schema))
    assert model.rules_ == list(expected.values())


def test_given_rules_are_kept_in_order_with_their_repeats():
    texts = ["visits <= 2", 'age > 50 & sex %in% c("male")', "visits > 2", "visits <= 2"]
    assert small_fit(X, Y, rules=GivenRules(np.array(texts))).rules_ == texts


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        (GivenRules(["age > 200"]), "holds for no training row"),
        (GivenRules(["age > 0"]), "holds for every training row"),
        (GivenRules(['sex == "male" & sex == "female"']), "holds for no training row"),
        (GivenRules("age > 50"), "takes a list of texts"),
        (GivenRules(iter(["age > 50"])), "takes a list of texts"),
        (GivenRules(None), "takes a list of texts"),
        (["age > 50"], "Put rules of your own in GivenRules"),
        (ConditionalTrees(n_trees=0), "n_trees must be a whole number of at least 1"),
        (ConditionalTrees(max_depth=11), "max_depth must be a whole number from 1 to 10"),
        (BoostedTrees(subsample=0), r"subsample must be a number in \(0, 1\]"),
        (RandomForest(min_support=0.5), "min_support"),
        (SmoothingForest(max_depth=None), "max_depth"),
    ],
)
def test_a_bad_source_is_refused_with_the_cause(rules, message):
    with pytest.raises(ValueError, match=message):
        small_fit(X, Y, rules=rules)
