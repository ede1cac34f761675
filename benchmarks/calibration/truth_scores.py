"""How a model did on one data set of ``datasets.simulate``, which has many noise predictors."""

import warnings

import numpy as np
import pandas as pd

from pyrulefit import Explanation, Horseshoe, RuleFitRegressor, explain
from pyrulefit.datasets import Truth, simulate

LEVEL = 0.95
_TEST_ROWS = 2000
_SCORED_ROWS = 300
_D2_JUMPS = {"x.3": [0.5], "x.5": [0.25, 0.75], "x.7": [0.75]}
_NEAR_A_JUMP = 0.02


def score_truth(
    name: str, n_rows: int, seed: int, *, n_predictors: int = 0, is_textbook: bool = False
) -> dict[str, float]:
    """Errors and widths are in units of the noise. The textbook model is HorseRule."""
    n_predictors = n_predictors or (20 if name == "cohort" else 40)
    train, test = (
        simulate(name, n_rows=size, n_predictors=n_predictors, random_state=generator)
        for size, generator in zip(
            (n_rows, _TEST_ROWS), np.random.default_rng(seed).spawn(2), strict=True
        )
    )
    model = RuleFitRegressor(random_state=seed, verbose=False)
    if is_textbook:
        model.set_params(rules="conditional", shrinkage=Horseshoe(draws=500, warmup=150, chains=2))
    truth, rows = train.truth, train.X[:_SCORED_ROWS]
    with warnings.catch_warnings(action="ignore"):  # Poor mixing is recorded below.
        errors = model.fit(train.X, train.y).predict(test.X) - truth.predict(test.X)
        explanation, true_values = explain(model, rows), truth.shapley_values(rows, train.X)
        scores = _interval_scores(explanation, true_values, truth, truth.noise_sd)
    scores["squared_error"] = np.mean(errors**2) / truth.noise_sd**2
    scores["converged"] = model.diagnostics().converged
    if name == "d2":
        scores["coverage_at_jump"] = _coverage_at_jumps(explanation, true_values, rows)
    return {key: float(value) for key, value in scores.items()}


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
        "cell_power": significant.mean()[active].mean(),
        "cell_false": significant.mean()[noise].mean(),
        "power": matters[active].mean(),
        "false": matters[noise].any(),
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
