"""A clean cohort to spoil, and quick fits whose warnings are compared with their checks."""

import warnings

import numpy as np
import pandas as pd

from pyrulefit import Horseshoe, RuleFitRegressor
from pyrulefit._data.errors import InputWarning
from small_fits import SHORT, short_chains_allowed


def clean_cohort(n_rows=300, seed=0):
    """Age and BMI raise the cholesterol, and the other two predictors are noise."""
    generator = np.random.default_rng(seed)
    columns = {
        "age": generator.integers(20, 80, n_rows),
        "bmi": generator.normal(27, 4, n_rows).round(1),
        "sex": generator.choice(["f", "m"], n_rows),
        "noise": generator.normal(size=n_rows).round(2),
    }
    X = pd.DataFrame(columns)
    chol = 3 + 0.02 * X["age"] + 0.05 * X["bmi"] + generator.normal(0, 0.8, n_rows)
    return X, chol.round(2).rename("chol")


def quick_model(estimator=RuleFitRegressor, **params):
    """The default recipe, with one rule set and a short chain."""
    shrinkage = Horseshoe(global_scale="kind", **SHORT)
    return estimator(**{"n_rule_sets": 1, "shrinkage": shrinkage, "random_state": 1} | params)


def advice_of(function, *arguments, **keywords):
    """The warnings about the input that a call gives."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        with short_chains_allowed():
            function(*arguments, **keywords)
    return [str(own.message) for own in caught if own.category is InputWarning]


def failed_checks(X, y, model=None, **study):
    """The fit's checks by name, each of which must have been a warning too."""
    model = quick_model() if model is None else model
    advice = advice_of(model.fit, X, y, **study)
    checks = model.checks().set_index("check")
    assert set(checks["problem"] + " " + checks["cure"]) <= set(advice)
    return checks


def only_check(name, X, y, model=None, **study):
    checks = failed_checks(X, y, model, **study)
    assert checks.index.tolist() == [name]
    return checks.iloc[0]
