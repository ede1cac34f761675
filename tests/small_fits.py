"""A small mixed cohort, and settings that fit it in a moment."""

import warnings
from contextlib import contextmanager

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning

from pyrulefit import ConditionalTrees, Horseshoe, InformativeHorseshoe, Lasso, RuleFitRegressor

SHORT = {"chains": 1, "draws": 40, "warmup": 20}
SHRINKAGES = {
    "lasso": lambda: Lasso(n_folds=3),
    "horseshoe": lambda: Horseshoe(**SHORT),
    "informative": lambda: InformativeHorseshoe(**SHORT),
    "variational": lambda: InformativeHorseshoe(method="variational", max_iter=10, tol=0, **SHORT),
}
CLASSIFIER_SHRINKAGES = ("lasso", "horseshoe", "informative")


@contextmanager
def short_chains_allowed():
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The chains have not mixed", ConvergenceWarning)
        yield


def small_model(shrinkage="horseshoe", estimator=RuleFitRegressor, **params):
    settings = {
        "rules": ConditionalTrees(n_trees=8, learning_rate=0.2),
        "shrinkage": SHRINKAGES[shrinkage]() if isinstance(shrinkage, str) else shrinkage,
        "random_state": 1,
    }
    return estimator(**settings | params)


def small_fit(X, y, shrinkage="horseshoe", estimator=RuleFitRegressor, **params):
    with short_chains_allowed():
        return small_model(shrinkage, estimator, **params).fit(X, y)


def mixed_cohort(n_rows=200, seed=0):
    """Predictors of every kind, and an outcome with a slope, steps and an interaction."""
    generator = np.random.default_rng(seed)
    grades = pd.CategoricalDtype(["low", "middle", "high"], ordered=True)
    columns = {
        "age": generator.uniform(20, 80, n_rows),
        "sex": generator.choice(["female", "male"], n_rows),
        "region": pd.Categorical(generator.choice(["north", "south", "west"], n_rows)),
        "income": pd.Categorical.from_codes(generator.integers(3, size=n_rows), dtype=grades),
        "smoker": generator.random(n_rows) < 0.4,
        "visits": pd.array(generator.poisson(3, n_rows), dtype="Int64"),
    }
    X = pd.DataFrame(columns, index=[f"person {k}" for k in range(n_rows)])
    signal = (
        0.05 * X["age"]
        + 3 * ((X["region"] == "south") & (X["age"] > 50))
        + 1.5 * X["smoker"]
        + (X["income"] == "high")
        + (X["sex"] == "male")
    )
    return X, (signal + generator.normal(0, 0.5, n_rows)).rename("outcome")
