"""The time of a default fit of each family and design, as a ratio to the plain Gaussian one.

All share one cohort of 2,000 rows and 20 predictors, and one linear predictor. Each time is the
mean over three seeds.
"""

import warnings
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit
from threadpoolctl import threadpool_limits

from benchmarks.peers import timed
from benchmarks.workloads import IS_QUICK
from pyrulefit import RuleFitClassifier, RuleFitRegressor, RuleFitSurvival, Surv, datasets
from pyrulefit._estimators.base import fitted_of

N_ROWS, N_SEEDS, N_RULE_SETS = (200, 1, 1) if IS_QUICK else (2000, 3, "auto")
SIGNAL_SD, CLUSTER_SD = 0.7, 0.5

Job = tuple[Any, Any, dict[str, Any]]


def _families(eta: np.ndarray, generator: np.random.Generator) -> dict[str, Job]:
    """Each family's estimator, outcome and further arguments of ``fit``."""
    latent, mean = eta + generator.logistic(size=N_ROWS), np.exp(eta)
    utilities = np.outer(eta, [0, 1, -1]) + generator.gumbel(size=(N_ROWS, 3))
    times = generator.exponential([np.ones(N_ROWS), 2 / mean, 3 * mean])
    numbers = {
        "gaussian": generator.normal(eta),
        "lognormal": generator.lognormal(eta),
        "poisson": generator.poisson(mean),
        "negative_binomial": generator.negative_binomial(2, 2 / (2 + mean)),
    }
    return {
        **{name: (partial(RuleFitRegressor, family=name), y, {}) for name, y in numbers.items()},
        "binomial": (RuleFitClassifier, latent > 1, {}),
        "ordinal": (
            RuleFitClassifier,
            pd.cut(latent, [-np.inf, -1, 0, 1, np.inf], labels=list("abcd")),
            {},
        ),
        "multinomial": (RuleFitClassifier, utilities.argmax(axis=1), {}),
        "cox": (RuleFitSurvival, Surv(times[:2].min(axis=0), times[1] < times[0]), {}),
        "cox, two causes": (
            partial(RuleFitSurvival, event=1),
            Surv(times.min(axis=0), np.array([0, 1, 3])[times.argmin(axis=0)]),
            {},
        ),
    }


def _designs(eta: np.ndarray, generator: np.random.Generator) -> dict[str, Job]:
    rows, noise = np.arange(N_ROWS), generator.normal(size=N_ROWS)
    centres, people = rows % 50, rows // 4
    by_centre, by_person = (
        eta + generator.normal(0, CLUSTER_SD, N_ROWS)[c] for c in (centres, people)
    )
    weights = {"sample_weight": generator.lognormal(0, 0.6, N_ROWS)}
    survey = {**weights, "clusters": centres, "strata": centres % 10}
    events = generator.random(N_ROWS) < expit(by_centre - 1)
    return {
        "gaussian, uneven noise": (RuleFitRegressor, eta + np.exp(eta / 2) * noise, {}),
        "gaussian, weights": (RuleFitRegressor, eta + noise, weights),
        "gaussian, 50 centres": (RuleFitRegressor, by_centre + noise, {"clusters": centres}),
        "gaussian, four visits": (RuleFitRegressor, by_person + noise, {"clusters": people}),
        "gaussian, survey": (RuleFitRegressor, by_centre + noise, survey),
        "binomial, 50 centres": (RuleFitClassifier, events, {"clusters": centres}),
        "binomial, survey": (RuleFitClassifier, events, survey),
    }


def _timings() -> Iterator[dict[str, Any]]:
    for seed in range(N_SEEDS):
        data = datasets.simulate("cohort", n_rows=N_ROWS, random_state=seed)
        signal, generator = data.truth.predict(data.X), np.random.default_rng([seed, 1])
        eta = SIGNAL_SD * (signal - signal.mean()) / signal.std()
        jobs = _families(eta, generator) | _designs(eta, generator)
        for name, (estimator, y, study) in jobs.items():
            model = estimator(n_rule_sets=N_RULE_SETS, random_state=seed, verbose=False)
            seconds, _ = timed(partial(model.fit, data.X, y, **study))
            yield {"fit": name, "outputs": fitted_of(model).family.n_outputs, "seconds": seconds}


def measure() -> pd.DataFrame:
    with warnings.catch_warnings(action="ignore"), threadpool_limits(1):
        next(_timings())  # The first fit also starts R and fills caches.
        table = pd.DataFrame(_timings()).groupby("fit", sort=False).mean()
    ratios = table["seconds"] / table["outputs"] / table.loc["gaussian", "seconds"]
    return table.assign(ratio_for_each_output=ratios).reset_index()
