"""An exposure's risk differences and restricted mean, where its hazard ratio changes over time."""

import warnings

import numpy as np
import pandas as pd

from benchmarks.calibration.exposures import interval_scores
from benchmarks.workloads import cpu_seconds
from pyrulefit import RuleFitSurvival, Surv
from pyrulefit._effects.standardisation import Population, mean_responses
from pyrulefit._estimators.base import fitted_of
from pyrulefit._families.family import Target

HAZARDS = ("proportional", "waning", "crossing")
TIMES, END = (0.5, 1, 2, 3, 4), 4
_GRID = np.linspace(0, END, 801)


def _cumulative_ratio(name: str, generator: np.random.Generator) -> np.ndarray:
    """The integral of the exposure's hazard ratio over the grid.

    It is 0.65 throughout; or 0.4 until a random time near 1 and then 1; or it rises evenly on the
    log scale from 0.45 to 3, so that the risks cross near time 3.
    """
    ratios = {
        "proportional": np.full(len(_GRID) - 1, 0.65),
        "waning": np.where(_GRID[1:] <= generator.uniform(0.7, 1.4), 0.4, 1),
        "crossing": np.geomspace(0.45, 3, len(_GRID) - 1),
    }
    return np.r_[0, np.cumsum(ratios[name] * np.diff(_GRID))]


def score_hazards(name: str, n_rows: int, seed: int) -> dict[str, float]:
    generator = np.random.default_rng([seed, n_rows])
    X = pd.DataFrame(generator.standard_normal((n_rows, 2))).add_prefix("z")
    X["exposed"] = 1 * (0.4 * X["z0"] + generator.logistic(size=n_rows) > 0)
    rates, exposed = 0.25 * np.exp(0.5 * X["z0"].to_numpy()), _cumulative_ratio(name, generator)
    drawn = generator.exponential(size=n_rows) / rates
    times = np.where(X["exposed"], np.interp(drawn, exposed, _GRID, right=np.inf), drawn)
    ends = generator.exponential(20, n_rows).clip(max=END)
    y = Surv(np.minimum(times, ends), times < ends)
    curve = np.mean(np.exp(-np.outer(rates, _GRID)) - np.exp(-np.outer(rates, exposed)), axis=0)
    truths = {f"risk_{t:g}": (Target(time=t), np.interp(t, _GRID, curve)) for t in TIMES}
    truths["restricted_mean"] = (
        Target(time=END, is_restricted_mean=True),
        -np.trapezoid(curve, _GRID),
    )
    scores, seconds = _scores(X, y, "auto", truths, seed)
    if name == "proportional":
        plain, plain_seconds = _scores(X, y, None, truths, seed)
        scores |= {f"plain_{key}": plain[key] for key in plain if key.endswith("coverage")}
        scores |= {
            f"{key}_ratio": scores[key] / plain[key] for key in plain if key.endswith("width")
        }
        scores["seconds_ratio"] = seconds / plain_seconds
    return {key: float(value) for key, value in scores.items()} | {"seconds": seconds}


def _scores(
    X: pd.DataFrame, y: pd.DataFrame, periods: str | None, truths: dict, seed: int
) -> tuple[dict[str, float], float]:
    start = cpu_seconds()
    with warnings.catch_warnings(action="ignore"):
        model = RuleFitSurvival(exposure="exposed", periods=periods, random_state=seed).fit(X, y)
    seconds, scores = cpu_seconds() - start, {}
    population = Population(np.asfortranarray(X, dtype=float), np.full((1, len(X)), 1 / len(X)))
    for label, (target, truth) in truths.items():
        # A restricted mean costs a pass over the baseline's steps for each row and draw.
        fitted = fitted_of(model).thinned(63 if target.is_restricted_mean else 125, recentre=True)
        draws = np.diff(mean_responses(fitted, population, 2, np.arange(2.0), target)[0], axis=0)
        lower, upper = np.quantile(draws, [0.025, 0.975])
        row = pd.Series({"estimate": draws.mean(), "lower": lower, "upper": upper})
        scores |= interval_scores(label, row, truth)
    return {key: value for key, value in scores.items() if "squared" not in key}, seconds
