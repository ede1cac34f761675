"""Clustered studies that each pose one difficulty for a variance.

``z0`` always has an effect. ``a`` is the exposure, and has none unless the study says so.
"""

import numpy as np
import pandas as pd
from numpy.random import Generator

from benchmarks.studies.study import Study
from pyrulefit import RuleFitRegressor

CENTRE_COVARIATES = ["k0", "k1"]


def _in_centres(
    n_centres: int, n_rows: int, generator: Generator
) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
    """The predictors, centres and linear predictor. ``a``, ``k0`` and ``k1`` are the centre's."""
    centres = np.arange(n_rows) * n_centres // n_rows
    X = pd.DataFrame(generator.standard_normal((n_rows, 2)), columns=["z0", "z1"])
    X["a"] = centres % 2
    X[CENTRE_COVARIATES] = generator.standard_normal((2, n_centres)).T[centres]
    intercepts = generator.normal(0, 0.5, n_centres)
    return X, centres, 0.4 * X["z0"].to_numpy() + intercepts[centres]


def _with_exposure(X: pd.DataFrame, y: np.ndarray, clusters: np.ndarray) -> Study:
    return Study(X, y, RuleFitRegressor(exposure="a"), {"clusters": clusters})


def weighted_centres(n_rows: int, generator: Generator) -> Study:
    X, centres, eta = _in_centres(30, n_rows, generator)
    y, weights = generator.normal(eta), generator.uniform(0.7, 1.3, n_rows)
    return Study(X, y, design={"clusters": centres, "sample_weight": weights})


def counts_in_centres(n_rows: int, generator: Generator) -> Study:
    X, centres, eta = _in_centres(30, n_rows, generator)
    y = generator.poisson(np.exp(0.5 + eta))
    return Study(X, y, RuleFitRegressor(family="poisson"), {"clusters": centres})


def cluster_trial(
    n_rows: int, generator: Generator, *, n_clusters: int = 10, effect: float = 0.0
) -> Study:
    X, centres, eta = _in_centres(n_clusters, n_rows, generator)
    return _with_exposure(X, generator.normal(eta + effect * X["a"]), centres)


def confounded_between_people(n_rows: int, generator: Generator) -> Study:
    """Four visits each. An unmeasured trait raises both a person's exposure and their outcome."""
    people, trait = np.arange(n_rows) // 4, generator.standard_normal(n_rows // 4)
    X = pd.DataFrame({"z0": generator.standard_normal(n_rows)})
    X["a"] = generator.normal(generator.normal(0.5 * trait, 0.87)[people], 0.6)
    return _with_exposure(X, generator.normal(0.5 * X["z0"] + trait[people]), people)


def slopes_vary_by_centre(n_rows: int, generator: Generator) -> Study:
    X, centres, eta = _in_centres(15, n_rows, generator)
    X = X[["z0"]].assign(a=generator.standard_normal(n_rows))
    slopes = generator.normal(0, 0.4, 15)[centres]
    return _with_exposure(X, generator.normal(eta + slopes * X["a"]), centres)


def uneven_noise_in_centres(n_rows: int, generator: Generator) -> Study:
    """The noise's SD is three times as large in the exposed tenth of the rows."""
    X, centres, eta = _in_centres(40, n_rows, generator)
    X = X[["z0"]].assign(a=(generator.random(n_rows) < 0.1).astype(int))
    return _with_exposure(X, generator.normal(eta, 1 + 2 * X["a"]), centres)
