import numpy as np
import pytest
from pandas.testing import assert_frame_equal
from scipy.special import expit
from scipy.stats import kstest

from pyrulefit.datasets import simulate


@pytest.mark.parametrize(
    ("name", "r2"), [("d1", 0.83), ("linear", 0.7), ("noise", 0), ("cohort", 0.1)]
)
def test_signal_and_noise_have_the_stated_sizes(name, r2):
    data = simulate(name, n_rows=50_000, n_predictors=7, random_state=0)
    signal = data.truth.predict(data.X)
    assert signal.var() / data.y.var() == pytest.approx(r2, abs=0.01)
    assert (data.y - signal).std() == pytest.approx(data.truth.noise_sd, rel=0.015)


def test_binary_outcome_follows_the_log_odds():
    data = simulate("logistic", n_rows=50_000, random_state=0)
    risk = expit(data.truth.predict(data.X))
    assert set(data.y) == {0, 1}
    assert data.y.mean() == pytest.approx(0.25, abs=0.01)
    assert np.polyfit(risk, data.y, 1) == pytest.approx([1, 0], abs=0.04)


@pytest.mark.parametrize("correlation", [None, 0.6])
def test_copula_correlates_the_columns_and_keeps_them_uniform(correlation):
    X = simulate("d1", n_rows=20_000, n_predictors=5, correlation=correlation, random_state=0).X
    expected = 6 / np.pi * np.arcsin((correlation or 0) / 2)
    assert X.corr().to_numpy()[np.triu_indices(5, 1)] == pytest.approx(expected, abs=0.03)
    assert max(kstest(X[name], "uniform").statistic for name in X) < 0.015


def test_cohort_is_mixed_skewed_and_correlated():
    X = simulate("cohort", n_rows=5000, n_predictors=22, random_state=0).X
    assert list(X)[-2:] == ["marker_1", "marker_2"]
    assert X["education"].cat.ordered
    assert not X["region"].cat.ordered
    assert X["crp"].skew() > 2
    assert X["bmi"].corr(X["waist"]) > 0.7


@pytest.mark.parametrize("name", ["d2", "logistic"])
def test_the_seed_settles_the_data(name):
    first, again, other = (simulate(name, n_rows=50, random_state=seed) for seed in (1, 1, 2))
    assert_frame_equal(first.X, again.X)
    assert first.y.equals(again.y)
    assert not first.y.equals(other.y)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("d3", {}, "must be one of"),
        ("d2", {"n_predictors": 6}, "at least 7"),
        ("d1", {"n_rows": 0}, "n_rows"),
        ("d1", {"correlation": 1}, "below 1"),
        ("cohort", {"correlation": 0.3}, "of its own"),
    ],
)
def test_bad_options_are_refused(name, options, message):
    with pytest.raises(ValueError, match=message):
        simulate(name, **options)
