"""Random cohorts with every kind of time scale, and the model of their linear terms."""

from typing import Any

import numpy as np
import pandas as pd

from pyrulefit import Horseshoe, RuleFitSurvival, Surv

PREDICTORS = ["treated", "z"]


def trial(generator: np.random.Generator, n: int) -> pd.DataFrame:
    return pd.DataFrame({"treated": generator.integers(2, size=n), "z": generator.normal(size=n)})


def random_cohort(seed: int) -> pd.DataFrame:
    """A cohort with a random size, hazard, unit, origin, ties, strata, entry and causes."""
    generator = np.random.default_rng(seed)
    n, n_strata, n_causes = (generator.choice(k) for k in ([300, 800, 2500], [1, 1, 3], [1, 1, 2]))
    rows = trial(generator, n)
    rows["stratum"] = generator.integers(n_strata, size=n)
    effects = generator.normal(0, 0.4, (2, n_causes))
    rates = np.exp(rows[PREDICTORS].to_numpy() @ effects + 0.4 * rows[["stratum"]].to_numpy())
    times = (2 * generator.exponential(n_causes / rates)) ** generator.choice([0.5, 1, 2])
    if generator.random() < 0.3:  # A stretch without events.
        times += times > 0.4
    end = np.minimum(generator.exponential(generator.choice([4, 100]), n), 4)
    time = np.minimum(times.min(axis=1), end)
    rows["event"] = np.where(time < end, times.argmin(axis=1) + 1, 0)
    is_late = generator.random(n) < generator.choice([0, 0.5])
    entry = is_late * generator.uniform(0, 1, n)
    if per_unit := generator.choice([0, 0, 2, 12, 100]):
        time, entry = np.ceil(time * per_unit) / per_unit, np.floor(entry * per_unit) / per_unit
    unit, origin = (
        generator.choice([1e-3, 1, 12, 365.25, 86400]),
        generator.choice([0, 0, 50, 2005]),
    )
    # A difference of ages leaves rounding error, which breaks ties.
    age = generator.uniform(20, 80, n).round(1)
    rows["time"] = unit * (origin + ((age + time) - age))
    rows["entry"] = unit * (origin + entry)
    return rows[entry < time].reset_index(drop=True)


def outcome_of(rows: pd.DataFrame) -> pd.DataFrame:
    return Surv(rows["time"], rows["event"], rows.get("entry"), rows.get("stratum"))


def linear_model(draws: int = 2000, **options: Any) -> RuleFitSurvival:
    """The Cox regression on every predictor."""
    shrinkage = Horseshoe(chains=1, draws=draws, warmup=200)
    settings = {"rules": [], "winsorize": 0, "unpenalized": PREDICTORS, "random_state": 0}
    return RuleFitSurvival(shrinkage=shrinkage, **settings | options)
