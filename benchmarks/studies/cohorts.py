"""One cohort, collected in several ways and with each kind of outcome.

Five predictors matter: a hump in age that is steeper in men, a slope, a threshold, a yes/no and a
factor. Five do not, of which two are correlated at about 0.6 with those that do.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, ndtr

from benchmarks.studies import outcomes
from benchmarks.studies.study import Study
from pyrulefit import RuleFitClassifier, RuleFitRegressor, RuleFitSurvival, Surv

ACTIVE = ["age", "bmi", "glucose", "sex", "smoking"]
_SMOKING = {"never": 0.0, "former": 0.1, "current": 0.3}
Generator = np.random.Generator


@dataclass(frozen=True)
class Cohort(Study):
    """The explained linear predictor is ``size`` times ``signal``."""

    size: float = 1.0
    output: Any = None
    noise: Callable[[pd.DataFrame, Generator], np.ndarray] | None = None

    def shapley_values(self, rows: pd.DataFrame) -> pd.DataFrame:
        """The truth's marginal values, against the weighted training rows."""
        mean = partial(np.average, axis=0, weights=self.design.get("sample_weight"))
        values = _main_effects(rows) - mean(_main_effects(self.X))
        (a, b), (all_a, all_b) = _interacting(rows), _interacting(self.X)
        whole, difference = a * b - mean(all_a * all_b), a * mean(all_b) - b * mean(all_a)
        values["age"] += (whole + difference) / 2
        values["sex"] += (whole - difference) / 2
        return self.size * values.reindex(columns=rows.columns, fill_value=0.0)


def predictors(latent: np.ndarray) -> pd.DataFrame:
    """From ten columns of standard normal values."""
    z = latent.T
    columns = {
        "age": 20 + 60 * ndtr(z[0]),
        "bmi": 26 * np.exp(0.17 * (0.3 * z[0] + 0.95 * z[1])),
        "glucose": 5.5 * np.exp(0.15 * z[2]),
        "sex": np.where(z[3] > 0, "male", "female"),
        "smoking": np.select([z[4] < 0, z[4] < 0.75], ["never", "former"], "current"),
        "pressure": 125 + 15 * (0.6 * z[0] + 0.8 * z[5]),
        "waist": 90 + 12 * (0.6 * z[1] + 0.8 * z[6]),
        "income": np.exp(10 + 0.7 * z[7]),
        "urban": z[8] > 0.3,
        "region": np.select([z[9] < -0.5, z[9] < 0.4], ["north", "east"], "south"),
    }
    return pd.DataFrame(columns)


def _main_effects(X: pd.DataFrame) -> pd.DataFrame:
    effects = {
        "age": -0.7 * ((X["age"] - 55) / 30) ** 2,
        "bmi": 0.035 * X["bmi"],
        "glucose": 0.35 * (X["glucose"] > 6),
        "sex": 0.25 * (X["sex"] == "male"),
        "smoking": X["smoking"].map(_SMOKING).astype(float),
    }
    return pd.DataFrame(effects)


def _interacting(X: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    return 0.4 * (X["age"].to_numpy() - 50) / 30, (X["sex"] == "male").to_numpy(dtype=float)


def signal(X: pd.DataFrame) -> np.ndarray:
    """About 0 on average, with an SD near 0.45."""
    return _main_effects(X).sum(axis=1).to_numpy() + np.multiply(*_interacting(X)) - 0.98


def _plain(n_rows: int, generator: Generator) -> pd.DataFrame:
    return predictors(generator.standard_normal((n_rows, 10)))


def _with_noise(noise: Callable[..., np.ndarray], n_rows: int, generator: Generator) -> Cohort:
    X = _plain(n_rows, generator)
    return Cohort(X, signal(X) + noise(X, generator), noise=noise)


def _even(X: pd.DataFrame, generator: Generator) -> np.ndarray:
    return generator.standard_normal(len(X))


def _uneven(X: pd.DataFrame, generator: Generator) -> np.ndarray:
    """Its SD changes with one predictor that matters and one that does not."""
    log_sd = 0.9 * (X["age"] - 50) / 30 + 0.4 * (X["waist"] - 90) / 12 - 0.43
    return np.exp(log_sd.to_numpy()) * generator.standard_normal(len(X))


def _skewed(X: pd.DataFrame, generator: Generator) -> np.ndarray:
    return generator.exponential(size=len(X)) - 1


def _in_clusters(
    shares: list[float], per_cluster: int, n_rows: int, generator: Generator
) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
    """``shares`` has each predictor's share of variance between clusters."""
    n_clusters, between = n_rows // per_cluster, np.array(shares)
    clusters = generator.integers(n_clusters, size=n_rows)
    shared = generator.standard_normal((n_clusters, 11))[clusters]
    own = generator.standard_normal((n_rows, 10))
    X = predictors(np.sqrt(between) * shared[:, :10] + np.sqrt(1 - between) * own)
    return X, clusters, shared[:, 10]


# In centres two noise predictors are constant. Over visits, most predictors are nearly so.
_centres = partial(_in_clusters, [0.1, 0.1, 0, 0, 0, 0.1, 0, 1, 1, 0], 20)
_visits = partial(_in_clusters, [0.98, 0.8, 0.3, 1, 0.7, 0.4, 0.7, 1, 1, 1], 4)


def _clustered(layout: Callable[..., Any], icc: float, n_rows: int, generator: Generator) -> Cohort:
    X, clusters, effect = layout(n_rows, generator)
    noise = np.sqrt(icc) * effect + np.sqrt(1 - icc) * generator.standard_normal(n_rows)
    return Cohort(X, signal(X) + noise, design={"clusters": clusters}, noise=_even)


def _informative(n_rows: int, generator: Generator) -> Cohort:
    """High outcomes are sampled more where a noise predictor is high, and less where it is low."""
    X = _plain(30 * n_rows, generator)
    noise = generator.standard_normal(len(X))
    chance = 0.1 + expit(
        0.8 * noise * (X["pressure"].to_numpy() - 125) / 15 - 1.5 * X["urban"].to_numpy()
    )
    taken = generator.choice(len(X), n_rows, replace=False, p=chance / chance.sum())
    X = X.iloc[taken].reset_index(drop=True)
    return Cohort(
        X, signal(X) + noise[taken], design={"sample_weight": 1 / chance[taken]}, noise=_even
    )


def _survey(n_rows: int, generator: Generator) -> Cohort:
    """Two sampling units in each of 25 strata, with unequal weights."""
    cohort = _clustered(
        partial(_in_clusters, _centres.args[0], n_rows // 50), 0.05, n_rows, generator
    )
    clusters = np.unique(cohort.design["clusters"], return_inverse=True)[1]
    strata = np.minimum(clusters // 2, (clusters.max() - 1) // 2)
    weights = np.exp(0.5 * generator.standard_normal(n_rows))
    return replace(
        cohort, design={"clusters": clusters, "strata": strata, "sample_weight": weights}
    )


def _binomial(n_rows: int, generator: Generator) -> Cohort:
    X = _plain(n_rows, generator)
    y = outcomes.yes_no(2 * signal(X) - 1, generator)
    return Cohort(X, y, RuleFitClassifier(), size=2)


def _binomial_in_centres(n_rows: int, generator: Generator) -> Cohort:
    X, clusters, effect = _centres(n_rows, generator)
    y = outcomes.yes_no(2 * signal(X) - 1 + 0.8 * effect, generator)
    return Cohort(X, y, RuleFitClassifier(), {"clusters": clusters}, size=2)


def _counts(family: str, n_rows: int, generator: Generator) -> Cohort:
    """Overdispersed, over unequal times at risk."""
    X, years = _plain(n_rows, generator), generator.uniform(0.5, 3, n_rows)
    y = outcomes.overdispersed_counts(years * np.exp(signal(X)), generator)
    return Cohort(X, y, RuleFitRegressor(family=family), {"offset": np.log(years)})


def _costs(n_rows: int, generator: Generator) -> Cohort:
    X = _plain(n_rows, generator)
    y = outcomes.costs(900 * np.exp(signal(X)), generator)
    return Cohort(X, y, RuleFitRegressor(family="poisson"))


def _ordinal(n_rows: int, generator: Generator) -> Cohort:
    X = _plain(n_rows, generator)
    y = outcomes.grades(2 * signal(X), [-1, 0.3, 1.5, 3], generator)
    return Cohort(X, y, RuleFitClassifier(family="ordinal"), size=2)


def _multinomial(n_rows: int, generator: Generator) -> Cohort:
    X = _plain(n_rows, generator)
    y = outcomes.classes(np.outer(signal(X), [0, -1, 2]), generator)
    return Cohort(X, y, RuleFitClassifier(), size=2, output=2)


def _survival(share: float, has_rival: bool, n_rows: int, generator: Generator) -> Cohort:
    """``share`` of the rows have the event. Times are rounded, so many are tied."""
    X = _plain(n_rows, generator)
    times = outcomes.event_times(1.5 * signal(X), generator)
    other = generator.exponential(2, n_rows) * np.exp(-(X["age"].to_numpy() - 50) / 30)
    observed, status = outcomes.followed_up(times, other, share, steps=200, has_rival=has_rival)
    return Cohort(X, Surv(observed, status), RuleFitSurvival(event=1), size=1.5)


DESIGNS: dict[str, Callable[[int, Generator], Cohort]] = {
    "independent": partial(_with_noise, _even),
    "centres": partial(_clustered, _centres, 0.15),
    "visits": partial(_clustered, _visits, 0.5),
    "informative": _informative,
    "uneven": partial(_with_noise, _uneven),
    "skewed": partial(_with_noise, _skewed),
    "survey": _survey,
}
FAMILIES: dict[str, Callable[[int, Generator], Cohort]] = {
    "binomial": _binomial,
    "binomial in centres": _binomial_in_centres,
    "poisson": partial(_counts, "poisson"),
    "costs": _costs,
    "negative binomial": partial(_counts, "negative_binomial"),
    "ordinal": _ordinal,
    "multinomial": _multinomial,
    "survival": partial(_survival, 0.4, False),
    "survival, 100 events": partial(_survival, 0.1, False),
    "competing risks": partial(_survival, 0.3, True),
}
COHORTS = DESIGNS | FAMILIES


def new_rows(n_rows: int, generator: Generator) -> pd.DataFrame:
    return _plain(n_rows, generator)
