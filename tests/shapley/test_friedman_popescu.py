"""Friedman and Popescu's importances against the thesis's functions and their definitions."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from pyrulefit import GivenRules, RuleFitClassifier, explain, friedman_popescu
from reference_cases import model_with_reference_draws
from small_fits import small_fit


def test_all_three_measures_equal_those_of_the_thesis(case):
    expected = case.expected["explanation_of_coef_draws"]
    result = friedman_popescu(model_with_reference_draws(case), case.X)
    assert_allclose(result.local[:10], expected["friedman_popescu_local"], rtol=0, atol=1e-9)
    assert_allclose(result.signed[:10], expected["friedman_popescu_signed"], rtol=0, atol=1e-9)
    assert_allclose(result.importance, expected["friedman_popescu"], rtol=0, atol=1e-9)


def test_signed_shares_add_up_to_the_centred_prediction(pooled_model, cohort):
    X, _ = cohort
    result, predictions = friedman_popescu(pooled_model, X[:30]), pooled_model.predict(X)
    assert_allclose(result.signed.sum(axis=1), predictions[:30] - predictions.mean(), atol=1e-10)
    assert (result.local >= result.signed.abs() - 1e-12).all(axis=None)
    assert result.local.index.equals(X.index[:30])
    assert list(result.importance.index) == list(X.columns)
    assert "30 rows" in repr(result)


def test_a_classifier_is_measured_in_log_odds(cohort):
    X, y = cohort
    model = small_fit(X, y > y.median(), "lasso", RuleFitClassifier)
    log_odds = model.decision_function(X)
    total = friedman_popescu(model, X).signed.sum(axis=1)
    assert_allclose(total, log_odds - log_odds.mean(), atol=1e-10)


def test_without_interactions_the_signed_measure_is_the_shapley_value(cohort):
    X, y = cohort
    model = small_fit(X, y, rules=GivenRules(["age > 50"]), n_knots=3)
    result, shapley = friedman_popescu(model, X), explain(model, X).values
    assert_allclose(result.signed, shapley, atol=1e-10)
    # A factor's dummies count as one term, whichever level is the reference.
    assert result.importance["region"] == pytest.approx(np.std(shapley["region"], ddof=1))


def test_other_models_are_refused(cohort):
    with pytest.raises(TypeError, match="Use explain for other models"):
        friedman_popescu(len, cohort[0])
