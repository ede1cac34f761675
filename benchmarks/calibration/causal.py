"""Average effects beside grf's causal forest, on data-generating processes from the literature."""

import subprocess
import tempfile
import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit, ndtr

from benchmarks.calibration.exposures import interval_scores
from pyrulefit import RuleFitRegressor, contrast
from r_bridge import find_runtime

Generator = np.random.Generator
_GRF = """
rows <- read.csv("rows.csv")
x <- rows[startsWith(names(rows), "x")]
forest <- grf::causal_forest(x, rows$y, rows$a, num.threads = 1, seed = 1)
found <- sapply(c("all", "treated"), function(whom) grf::average_treatment_effect(forest, whom))
writeLines(format(found, digits = 15), "effects.txt")
"""


class Process(NamedTuple):
    """The outcome is ``untreated`` plus ``effect`` times the exposure, plus N(0, 1) noise."""

    x: np.ndarray
    propensity: np.ndarray
    untreated: np.ndarray
    effect: np.ndarray


def _nie_wager_a(n_rows: int, generator: Generator) -> Process:
    """Setup A of Nie and Wager (2021): hard nuisance functions and an easy effect."""
    x = generator.random((6, n_rows))
    wave, effect = np.sin(np.pi * x[0] * x[1]), (x[0] + x[1]) / 2
    middle = wave + 2 * (x[2] - 0.5) ** 2 + x[3] + 0.5 * x[4]
    return Process(x, wave.clip(0.1, 0.9), middle - effect / 2, effect)


def _nie_wager_d(n_rows: int, generator: Generator) -> Process:
    """Their setup D: unrelated outcomes in the two arms."""
    x = generator.standard_normal((6, n_rows))
    first, second = x[:3].sum(axis=0).clip(0), x[3:5].sum(axis=0).clip(0)
    return Process(x, 1 / (1 + np.exp(-x[0]) + np.exp(-x[1])), second, first - second)


def _wager_athey(n_rows: int, generator: Generator) -> Process:
    """The confounding of Wager and Athey (2018), with their sigmoid effect."""
    x = generator.random((6, n_rows))
    effect = np.prod(1 + expit(20 * (x[:2] - 1 / 3)), axis=0)
    propensity = (1 + 20 * x[0] * (1 - x[0]) ** 3) / 4
    return Process(x, propensity, 2 * x[0] - 1 - effect / 2, effect)


def _hahn(n_rows: int, generator: Generator) -> Process:
    """After the nonlinear, heterogeneous case of Hahn, Murray and Carvalho (2020)."""
    x = generator.standard_normal((5, n_rows))
    x[3], x[4] = x[3] > 0, generator.integers(3, size=n_rows)
    untreated = -6 + np.choose(x[4].astype(int), [2, -1, -4]) + 6 * np.abs(x[2] - 1)
    chance = 0.8 * ndtr(3 * untreated / untreated.std() - 0.5 * x[0]) + 0.05
    return Process(x, chance + generator.random(n_rows) / 10, untreated, 1 + 2 * x[1] * x[3])


PROCESSES = {
    "Nie-Wager A": _nie_wager_a,
    "Nie-Wager D": _nie_wager_d,
    "Wager-Athey": _wager_athey,
    "Hahn": _hahn,
}


def score_causal(name: str, n_rows: int, seed: int) -> dict[str, float]:
    """The truths are the mean effects over these rows, and over the exposed among them."""
    generator = np.random.default_rng([seed, n_rows])
    x, propensity, untreated, effect = PROCESSES[name](n_rows, generator)
    exposed = generator.random(n_rows) < propensity
    X = pd.DataFrame(x.T).add_prefix("x").assign(a=1 * exposed)
    y, scores = generator.normal(untreated + exposed * effect), {}
    with warnings.catch_warnings(action="ignore"):
        model = RuleFitRegressor(exposure="a", random_state=seed, verbose=False).fit(X, y)
        targets = ("everyone", slice(None)), ("exposed", exposed)
        for (whom, rows), of_grf in zip(targets, _grf(X.assign(y=y)), strict=True):
            own, truth = contrast(model, X[rows], "a").table.iloc[0], effect[rows].mean()
            scores |= interval_scores(whom, own, truth) | interval_scores(
                f"grf_{whom}", of_grf, truth
            )
    return {key: float(value) for key, value in scores.items()}


def _grf(rows: pd.DataFrame) -> list[pd.Series]:
    runtime = find_runtime()
    with tempfile.TemporaryDirectory() as folder:
        rows.to_csv(Path(folder, "rows.csv"), index=False)
        command = [runtime.rscript, "--vanilla", "-e", _GRF]
        subprocess.run(command, env=runtime.environment(), cwd=folder, check=True)
        found = np.loadtxt(Path(folder, "effects.txt")).reshape(2, 2)
    names = ["estimate", "lower", "upper"]
    return [pd.Series(mean + 1.96 * error * np.array([0, -1, 1]), names) for mean, error in found]
