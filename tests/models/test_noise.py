"""Noise whose size changes with the predictors, or whose shape is not normal."""

import numpy as np
import pandas as pd
import pytest

from pyrulefit import RuleFitRegressor

pytestmark = pytest.mark.filterwarnings("ignore:The chains have not mixed")


def table(noise, n_rows, seed):
    generator = np.random.default_rng(seed)
    X = pd.DataFrame(generator.uniform(-1, 1, (n_rows, 3)), columns=["a", "b", "c"])
    return X, X["a"] + noise(X, generator)


def uneven(X, generator):
    return np.exp(1.2 * X["b"]) * generator.standard_normal(len(X))


def bounds_and_outcomes(errors, seed=0, **params):
    model = RuleFitRegressor(n_rule_sets=2, random_state=0, **params).fit(
        *table(errors, 1500, seed)
    )
    X, y = table(errors, 4000, seed + 100)
    return X, y, *model.predict_interval(X, kind="observation")


@pytest.mark.parametrize(("noise", "holds"), [("auto", True), ("constant", False)])
def test_new_outcomes_are_covered_where_the_noise_is_large_and_where_it_is_small(noise, holds):
    coverages = []
    for seed in range(3):
        X, y, lower, upper = bounds_and_outcomes(uneven, seed, noise=noise)
        coverages.append(y.between(lower, upper).groupby(pd.qcut(X["b"], 5, labels=False)).mean())
    assert pd.DataFrame(coverages).mean().between(0.92, 0.98).all() == holds


def test_skewed_noise_misses_on_both_sides():
    misses = []
    for seed in range(3):
        _, y, lower, upper = bounds_and_outcomes(lambda X, own: own.exponential(1, len(X)), seed)
        misses.append([np.mean(y < lower), np.mean(y > upper)])
    assert pd.DataFrame(misses).mean().between(0.005, 0.045).all()


def test_even_noise_gives_even_intervals():
    _, _, lower, upper = bounds_and_outcomes(lambda X, generator: generator.normal(0, 1, len(X)))
    assert (upper - lower).between(0.9 * 3.92, 1.1 * 3.92).all()
