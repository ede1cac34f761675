import numpy as np

from pyrulefit import explain
from pyrulefit._shapley import attributions
from small_fits import mixed_cohort, small_fit


def test_importances_from_a_sample_of_rows_are_close_to_those_from_all(monkeypatch):
    model, X = small_fit(*mixed_cohort()), mixed_cohort(20_000, seed=1)[0]
    sampled = explain(model, X).importance()
    monkeypatch.setattr(attributions, "_MOST_ROWS_FOR_IMPORTANCE", len(X))
    exact = explain(model, X).importance()
    assert not sampled.equals(exact)
    assert sampled["mean_abs"].equals(exact["mean_abs"])
    errors = (sampled - exact).abs()
    width = exact["upper"] - exact["lower"]
    np.testing.assert_array_less(
        errors[["lower", "upper", "ci_distance"]].max(axis=1), 0.05 * width
    )
    assert errors["share_significant"].max() < 0.015
