"""Shapley values, intervals and importances against the functions of Spadaccini (2023)."""

from numpy.testing import assert_allclose

from pyrulefit import explain
from reference_cases import model_with_reference_draws


def test_explanation_of_fixed_draws_equals_that_of_the_thesis(case):
    expected = case.expected["explanation_of_coef_draws"]
    explanation = explain(model_with_reference_draws(case), case.X)
    lower, upper = explanation.interval(0.95)
    for key, table in {"shapley": explanation.values, "lower": lower, "upper": upper}.items():
        assert_allclose(table[:10], expected[key], rtol=0, atol=1e-9, err_msg=key)
    importance = explanation.importance(0.95)
    for key in ("mean_abs", "ci_distance", "share_significant"):
        assert_allclose(importance[key], expected[key], rtol=0, atol=1e-9, err_msg=key)
