"""How one method did on one simulated data set."""

import warnings
from typing import NamedTuple

import numpy as np
import pandas as pd

from benchmarks.calibration.methods import METHODS
from pyrulefit import Explanation, explain
from pyrulefit.datasets import Truth, simulate

LEVEL = 0.95
_TEST_ROWS = 3000
_SCORED_ROWS = 300
_D2_JUMPS = {"x.3": [0.5], "x.5": [0.25, 0.75], "x.7": [0.75]}
_NEAR_A_JUMP = 0.02


class Trial(NamedTuple):
    method: str
    truth: str
    n_rows: int
    n_predictors: int
    seed: int


def score(trial: Trial) -> dict[str, float]:
    """Errors and widths are in units of the noise, or in log odds for a binary outcome."""
    train, test = (
        simulate(trial.truth, n_rows=size, n_predictors=trial.n_predictors, random_state=generator)
        for size, generator in zip(
            (trial.n_rows, _TEST_ROWS), np.random.default_rng(trial.seed).spawn(2), strict=True
        )
    )
    with warnings.catch_warnings(action="ignore"):  # Poor mixing is recorded below.
        model = METHODS[trial.method](train, trial.seed)
    truth, unit = train.truth, train.truth.noise_sd or 1.0
    predicted = model.predict(test.X) if truth.noise_sd else model.decision_function(test.X)
    # The expected error on new outcomes: the noise's share is known, and need not be sampled.
    excess = float(np.mean((predicted - truth.predict(test.X)) ** 2)) / unit**2
    scores = {"mse": excess + bool(truth.noise_sd)}
    if hasattr(model, "coef_draws_"):
        rows = train.X[:_SCORED_ROWS]
        true_values = truth.shapley_values(rows, train.X)
        explanation = explain(model, rows)
        scores |= _interval_scores(explanation, true_values, truth, unit)
        if trial.truth == "d2":
            scores["coverage_at_jumps"] = _coverage_at_jumps(explanation, true_values, rows)
        scores["converged"] = model.diagnostics().converged
    if trial.truth == "linear" and trial.method == "default":
        is_linear, fit = np.isin(model.terms_, train.X.columns), model.predict(train.X)
        slopes = train.X[np.array(model.terms_)[is_linear]] @ model.coef_[is_linear]
        scores["linear_share"] = 1 - np.var(fit - slopes) / np.var(fit)
    return {name: float(value) for name, value in scores.items()}


def _interval_scores(
    explanation: Explanation, true_values: pd.DataFrame, truth: Truth, unit: float
) -> dict[str, float]:
    lower, upper = explanation.interval(LEVEL)
    miss = (lower - true_values).clip(lower=0) + (true_values - upper).clip(lower=0)
    width = (upper - lower) / unit
    # Gneiting and Raftery's (2007) interval score, which a wider interval cannot game.
    interval_score = width + 2 / (1 - LEVEL) * miss / unit
    significant = (lower > 0) | (upper < 0)
    matters = explanation.verdict(LEVEL)["matters"]
    active, noise = truth.active, true_values.columns.difference(truth.active)
    return {
        "coverage": miss.eq(0).mean()[active or noise].mean(),
        "width": width.mean()[active or noise].mean(),
        "interval_score": interval_score.mean()[active or noise].mean(),
        "interval_score_all": interval_score.mean().mean(),
        "cell_power": significant.mean()[active].mean(),
        "cell_false": significant.mean()[noise].mean(),
        "verdict_power": matters[active].mean(),
        "verdict_false": matters[noise].any(),
    }


def _coverage_at_jumps(
    explanation: Explanation, true_values: pd.DataFrame, rows: pd.DataFrame
) -> float:
    lower, upper = explanation.interval(LEVEL)
    covered = (lower <= true_values) & (true_values <= upper)
    near = [
        covered[name][(rows[name] - jump).abs() < _NEAR_A_JUMP]
        for name, jumps in _D2_JUMPS.items()
        for jump in jumps
    ]
    return pd.concat(near).mean()
