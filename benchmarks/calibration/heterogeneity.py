"""Exposures whose effect differs between people, and the importance of a noise predictor."""

import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

from benchmarks.calibration.exposures import interval_scores
from pyrulefit import RuleFitClassifier, RuleFitRegressor, RuleFitSurvival, Surv, contrast, explain

Generator = np.random.Generator


class Outcome(NamedTuple):
    """``draw`` and ``mean`` take a linear predictor, and ``asked`` are options of ``contrast``."""

    estimator: Any
    draw: Callable[[np.ndarray, Generator], Any]
    mean: Callable[[np.ndarray], np.ndarray]
    asked: dict[str, Any]


def _follow_up(eta: np.ndarray, generator: Generator) -> Any:
    time = generator.exponential(size=len(eta)) / (0.3 * np.exp(eta))
    end = generator.uniform(1, 3, len(eta))
    return Surv(np.minimum(time, end), time < end)


OUTCOMES = {
    "numeric": Outcome(RuleFitRegressor, lambda eta, g: g.normal(eta), np.asarray, {}),
    "yes/no": Outcome(
        RuleFitClassifier,
        lambda eta, g: g.logistic(2 * eta - 0.5) > 0,
        lambda eta: expit(2 * eta - 0.5),
        {"measure": "difference"},
    ),
    "survival": Outcome(
        RuleFitSurvival,
        _follow_up,
        lambda eta: 1 - np.exp(-0.3 * np.exp(eta)),
        {"measure": "difference", "time": 1},
    ),
}


def _normal(generator: Generator, n_rows: int, n_columns: int) -> pd.DataFrame:
    return pd.DataFrame(generator.normal(size=(n_rows, n_columns))).add_prefix("z")


def score_exposed(name: str, n_rows: int, seed: int) -> dict[str, float]:
    """The severely ill are more often treated, and gain more. Eight predictors make up severity."""
    generator, outcome = np.random.default_rng([seed, n_rows]), OUTCOMES[name]
    X = _normal(generator, n_rows, 8)
    severity = X.sum(axis=1).to_numpy() / np.sqrt(8)
    X["a"] = exposed = 1.5 * severity + generator.logistic(size=n_rows) > 1.5
    untreated, gain = 0.5 * severity, 0.2 + 0.35 * severity
    effects = outcome.mean(untreated + gain) - outcome.mean(untreated)
    scores = {}
    with warnings.catch_warnings(action="ignore"):
        model = outcome.estimator(exposure="a", random_state=seed, verbose=False)
        model.fit(X, outcome.draw(untreated + exposed * gain, generator))
        for whom, rows in ("everyone", slice(None)), ("exposed", exposed), ("unexposed", ~exposed):
            row = contrast(model, X[rows], "a", **outcome.asked).table.iloc[0]
            scores |= interval_scores(whom, row, effects[rows].mean())
    return {key: float(value) for key, value in scores.items()}


def score_hump(name: str, n_rows: int, seed: int) -> dict[str, float]:
    """A trial whose treatment works only in the middle of a modifier's range."""
    generator, outcome = np.random.default_rng([seed, n_rows]), OUTCOMES[name]
    X = _normal(generator, n_rows, 2).assign(a=generator.integers(2, size=n_rows))
    untreated, gain = 0.5 * X["z0"].to_numpy(), 0.6 * np.exp(-2 * X["z0"].to_numpy() ** 2)
    effects = pd.Series(outcome.mean(untreated + gain) - outcome.mean(untreated))
    truths = effects.groupby(pd.qcut(X["z0"], 3, labels=False)).mean()
    with warnings.catch_warnings(action="ignore"):
        model = outcome.estimator(exposure="a", modifiers="z0", random_state=seed, verbose=False)
        model.fit(X, outcome.draw(untreated + X["a"].to_numpy() * gain, generator))
        found = contrast(model, X, "a", by="z0", **outcome.asked)
    scores = interval_scores("difference", found.between.iloc[0], truths[1] - truths[0])
    for third, label in enumerate(("low", "middle", "high")):
        scores |= interval_scores(label, found.table.iloc[third], truths[third])
    return {key: float(value) for key, value in scores.items()}


def score_importance(name: str, n_rows: int, seed: int) -> dict[str, float]:
    """Whether the intervals hold the importances of a strong, a weak and a null predictor."""
    generator = np.random.default_rng([seed, n_rows])
    X, slopes = _normal(generator, n_rows, 3), np.array([0.5, 0.1, 0])
    model = RuleFitRegressor(random_state=seed, verbose=False).fit(X, generator.normal(X @ slopes))
    table, truth = explain(model, X).importance(), (X - X.mean()).abs().mean() * slopes
    covered = (table["lower"] <= truth) & (truth <= table["upper"])
    return dict(zip(("strong", "weak", "noise"), map(float, covered), strict=True))
