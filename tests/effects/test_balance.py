"""Standardised differences against their formulas."""

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose
from scipy.special import expit

from pyrulefit._effects.balance import standardised_differences
from pyrulefit._effects.values import groups_of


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


def test_inverse_probability_weights_remove_a_difference():
    X, eta = exposed_by(np.positive)
    weights, groups = 1 / expit(np.where(X["exposed"], eta, -eta)), groups_of(X["exposed"])
    assert standardised_differences(X, groups)["x0"] > 0.8
    assert standardised_differences(X, groups, weights)["x0"] < 0.1
