"""Coverage after ``recalibrate``: ``python -m benchmarks.recalibration``.

A default model is fitted to 1,500 rows, and recalibrated on 200 from an older population whose true
linear predictor is 0.5 higher, and with ``slope=True`` also 0.7 times as steep. The figures are the
shares of 95% intervals that hold the true mean, probability or risk of 50 further rows.
"""

import argparse
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

from pyrulefit import RuleFitClassifier, RuleFitRegressor, RuleFitSurvival, Surv

_NUMBERS = ("gaussian", "lognormal", "poisson", "negative_binomial")
FAMILIES = (*_NUMBERS, "binomial", "ordinal", "multinomial", "cox", "competing")
_HORIZON, _OTHER_HAZARD = 2.0, 0.15
_N_CLUSTERS, _CLUSTER_SD = 20, 0.4
_NODES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(15)


def _rows(n_rows: int, older: float, generator: np.random.Generator) -> tuple[pd.DataFrame, Any]:
    X = pd.DataFrame(generator.normal(size=(n_rows, 3)), columns=["age", "marker", "noise"])
    X["age"] += older
    return X, (0.5 * X["age"] + (X["marker"] > 0.3) - 0.7).to_numpy()


def _outcome(family: str, eta: np.ndarray, generator: np.random.Generator) -> Any:
    n_rows = len(eta)
    if family in ("cox", "competing"):
        times = generator.exponential([8, 4, 1 / _OTHER_HAZARD], (n_rows, 3)).T
        times[1] *= np.exp(-eta)
        times = times[: 2 + (family == "competing")]
        return Surv(times.min(axis=0), times.argmin(axis=0))
    latent = eta + generator.logistic(size=n_rows)
    return {
        "gaussian": generator.normal(eta),
        "lognormal": generator.lognormal(eta, 0.6),
        "poisson": generator.poisson(np.exp(eta)),
        "negative_binomial": generator.negative_binomial(2, 2 / (2 + np.exp(eta))),
        "binomial": 1 * (latent > 0),
        "ordinal": np.digitize(latent, [-1, 0.5]),
        "multinomial": (np.outer(eta, [0, -1, 1]) + generator.gumbel(size=(n_rows, 3))).argmax(1),
    }[family]


def _truth(family: str, eta: np.ndarray) -> np.ndarray:
    rate, other = np.exp(eta) / 4, _OTHER_HAZARD * (family == "competing")
    return {
        "gaussian": eta,
        "lognormal": np.exp(eta + 0.6**2 / 2),
        "poisson": np.exp(eta),
        "negative_binomial": np.exp(eta),
        "binomial": expit(eta),
        "ordinal": expit(eta - 0.5),
        "multinomial": softmax(np.outer(eta, [0, -1, 1]), axis=1)[:, 2],
    }.get(family, -rate / (rate + other) * np.expm1(-(rate + other) * _HORIZON))


def _covered(model: Any, family: str, X: pd.DataFrame, truth: np.ndarray) -> float:
    target: dict[str, Any] = {"output": 2} if family in ("ordinal", "multinomial") else {}
    target |= {"time": _HORIZON} if isinstance(model, RuleFitSurvival) else {}
    lower, upper = model.predict_interval(X, **target)
    return float(np.mean((lower <= truth) & (truth <= upper)))


def _replicate(family: str, seed: int, n_updates: int) -> Iterator[tuple[str, float]]:
    generator, options = np.random.default_rng(seed), {"n_rule_sets": 2, "random_state": seed}
    model: Any = RuleFitSurvival(event=1, **options)
    if family not in ("cox", "competing"):
        estimator = RuleFitRegressor if family in _NUMBERS else RuleFitClassifier
        model = estimator(family=family, **options)
    X, eta = _rows(1500, 0, generator)
    model.fit(X, _outcome(family, eta, generator))
    yield "before, at home", _covered(model, family, X[:500], _truth(family, eta[:500]))
    # Averaging over clusters flattens a curved link, which only a log link's level absorbs.
    designs = ["intercept", "slope", *["clustered"] * (family in ("gaussian", "poisson"))]
    for design in designs * n_updates:
        (X, eta), clusters, spread = _rows(250, 0.5, generator), None, 0.0
        eta = 0.5 + (0.7 if design == "slope" else 1) * eta
        if design == "clustered":
            clusters, spread = np.arange(200) % _N_CLUSTERS, _CLUSTER_SD
        shared = generator.normal(0, spread, _N_CLUSTERS)[np.arange(200) % _N_CLUSTERS]
        y = _outcome(family, eta[:200] + shared, generator)
        updated = model.recalibrate(X[:200], y, slope=design != "intercept", clusters=clusters)
        means = [_truth(family, eta[200:] + spread * node) for node in _NODES]
        yield design, _covered(updated, family, X[200:], np.average(means, 0, _WEIGHTS))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("families", nargs="*", default=FAMILIES)
    parser.add_argument("--fits", type=int, default=6)
    parser.add_argument("--updates", type=int, default=12, help="for each fit and design")
    given = parser.parse_args()
    with warnings.catch_warnings(action="ignore"):
        records = [
            (family, seed, *found)
            for family in given.families
            for seed in range(100, 100 + given.fits)
            for found in _replicate(family, seed, given.updates)
        ]
    table = pd.DataFrame(records, columns=["family", "seed", "design", "coverage"])
    by_fit = table.groupby(["family", "design", "seed"], sort=False)["coverage"].mean()
    summary = by_fit.groupby(level=["family", "design"], sort=False).agg(["mean", "sem"])
    print(summary.unstack().round(3).to_string())


if __name__ == "__main__":
    main()
