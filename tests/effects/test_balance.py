"""Standardised differences against their formulas, and overlap against a known propensity."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

from pyrulefit._data.schema import Schema
from pyrulefit._effects.balance import EXTREME_ODDS, overlap, standardised_differences
from pyrulefit._effects.values import groups_of
from pyrulefit._families import Gaussian
from pyrulefit._study.sample import Sample
from pyrulefit._study.study import Study


def test_standardised_differences_follow_the_usual_formulas(cohort):
    X = cohort[0].assign(age=cohort[0]["age"].mask(np.arange(200) % 9 == 0))
    first, second = (part for _, part in X.groupby("smoker"))
    p, q = ((part["sex"] == "male").mean() for part in (first, second))
    u, v = (
        part["region"].value_counts(normalize=True, sort=False).to_numpy()[1:]
        for part in (first, second)
    )
    covariance = (np.diag(u + v) - np.outer(u, u) - np.outer(v, v)) / 2
    expected = [
        abs(first["age"].mean() - second["age"].mean())
        / np.sqrt((first["age"].var() + second["age"].var()) / 2),
        abs(p - q) / np.sqrt((p * (1 - p) + q * (1 - q)) / 2),
        np.sqrt((u - v) @ np.linalg.solve(covariance, u - v)),
    ]
    found = standardised_differences(X[["age", "sex", "region"]], groups_of(X["smoker"]))
    assert_allclose(found, expected)


def test_groups_that_share_no_level_are_infinitely_far_apart(cohort):
    X = cohort[0]
    assert standardised_differences(X[["sex"]], groups_of(X["sex"])).item() == np.inf


def exposed_by(log_odds, n_rows=4000, n_predictors=3):
    generator = np.random.default_rng(0)
    X = pd.DataFrame(generator.normal(size=(n_rows, n_predictors))).add_prefix("x")
    eta = log_odds(X["x0"].to_numpy())
    return X.assign(exposed=1 * (generator.random(n_rows) < expit(eta))), eta


def overlap_in(X):
    schema = Schema.infer(X)
    return overlap(
        Sample(schema, schema.encode(X), np.zeros(len(X)), Gaussian(), Study()), "exposed"
    )


def test_inverse_probability_weights_remove_a_difference():
    X, eta = exposed_by(np.positive)
    weights, groups = 1 / expit(np.where(X["exposed"], eta, -eta)), groups_of(X["exposed"])
    assert standardised_differences(X, groups)["x0"] > 0.8
    assert standardised_differences(X, groups, weights)["x0"] < 0.1


@pytest.mark.parametrize("slope", [0, 1, 3])
def test_the_share_without_counterparts_is_that_of_the_true_propensity(slope):
    X, eta = exposed_by(lambda x: slope * x)
    found = overlap_in(X)
    assert found.share == pytest.approx(np.mean(np.abs(eta) > np.log(EXTREME_ODDS)), abs=0.03)
    assert (found.warning is not None) == (slope == 3)
    if found.warning:
        assert "differ most in 'x0'." in found.warning.problem


def test_exposure_at_both_ends_of_a_predictor_is_poor_overlap():
    assert overlap_in(exposed_by(lambda x: 6 * np.abs(x) - 4)[0]).warning


def test_a_small_trial_with_many_predictors_gets_no_warning():
    assert overlap_in(exposed_by(np.zeros_like, 60, 20)[0]).warning is None
