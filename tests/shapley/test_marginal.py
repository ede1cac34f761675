"""Marginal Shapley values against enumeration of all coalitions."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from numpy.testing import assert_allclose

from enumeration import draws_function, enumerated, shapley_draws
from pyrulefit import GivenRules, explain, explain_interactions
from pyrulefit._data import chunks
from random_models import problems
from small_fits import mixed_cohort, small_fit

EXACT = {"rtol": 0, "atol": 1e-10}


@given(problems())
def test_values_and_intervals_equal_enumeration(problem):
    model, X, background, options = problem
    explanation, values = explain(model, X, **options), enumerated(model, X, background)
    draws = shapley_draws(values)
    assert_allclose(explanation.values, draws.mean(axis=2), **EXACT)
    assert_allclose(explanation.baseline, values[frozenset()].mean(), **EXACT)
    assert_allclose(
        explanation.baseline + explanation.values.sum(axis=1), model.predict(X), **EXACT
    )
    expected = np.quantile(draws, [0.1, 0.9], axis=2, method="linear")
    assert_allclose(explanation.interval(0.8), expected, **EXACT)


@given(problems())
def test_values_add_up_to_the_prediction_in_every_draw(problem):
    model, X, background, options = problem
    predict, rows = draws_function(model), model._ensemble.rows
    total = np.tile(predict(rows(background).x).mean(axis=0), (len(X), 1))
    for part, _, draws in explain(model, X, **options)._draws.chunks():
        total[part] += draws
    assert_allclose(total, predict(rows(X).x), **EXACT)


def test_a_fitted_model_equals_enumeration_with_one_value_for_a_factor(pooled_model, cohort):
    X = cohort[0]
    assert any("region %in%" in rule and "&" in rule for rule in pooled_model.rules_)
    values = explain(pooled_model, X[:4]).values
    assert list(values.columns) == list(X.columns)
    expected = shapley_draws(enumerated(pooled_model, X[:4], X)).mean(axis=2)
    assert_allclose(values, expected, **EXACT)


def test_a_rule_on_ten_predictors_equals_enumeration():
    generator = np.random.default_rng(0)
    X = pd.DataFrame(generator.random((60, 10))).add_prefix("x")
    rule = " & ".join(f"{name} > 0.15" for name in X)
    y = 5 * (X > 0.15).all(axis=1) + generator.normal(size=60)
    model = small_fit(X, y, rules=GivenRules([rule]), linear_terms=False)
    expected = shapley_draws(enumerated(model, X[:3], X)).mean(axis=2)
    assert_allclose(explain(model, X[:3]).values, expected, **EXACT)


def test_all_202_background_rows_are_used(pooled_model):
    background, _ = mixed_cohort(202, seed=1)
    whole, first, second = (
        explain(pooled_model, background[:20], background=rows).values
        for rows in (background, background[:101], background[101:])
    )
    assert not np.allclose(first, second)
    assert_allclose(whole, (first + second) / 2, **EXACT)


def test_a_row_has_the_same_values_alone_as_among_others(pooled_model, cohort):
    among, alone = (explain(pooled_model, cohort[0][rows]) for rows in (slice(9), slice(7, 8)))
    assert_allclose(alone.values, among.values[7:8], **EXACT)
    assert_allclose(alone.interval()[0], among.interval()[0][7:8], **EXACT)


@pytest.mark.parametrize("cells_per_chunk", [1, 1000])
def test_chunking_changes_nothing(pooled_model, cohort, monkeypatch, cells_per_chunk):
    def results():
        X = cohort[0][:19]
        tables = [pooled_model.predict(X), *pooled_model.predict_interval(X)]
        for result in (explain(pooled_model, X), explain_interactions(pooled_model, X)):
            tables += [result.values, *result.interval(), *result.band(), result.importance()]
            tables.append(result.verdict()["evidence"])
        return tables

    expected = results()
    monkeypatch.setattr(chunks, "_CELLS_PER_CHUNK", cells_per_chunk)
    for found, wanted in zip(results(), expected, strict=True):
        assert_allclose(found, wanted, **EXACT)
