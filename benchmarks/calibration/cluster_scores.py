"""Errors in clustered studies, and a cluster trial's interval beside that from cluster means."""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from benchmarks.calibration.exposures import interval_scores, least_squares
from benchmarks.studies import clustered
from benchmarks.studies.study import Study
from pyrulefit import contrast, explain

TRIAL_EFFECT, TRIAL_CLUSTER_SIZE = 0.3, 30
# In units of the noise's SD. A right interval is about 1.5 wide.
_ABSURD_WIDTH = 10


def _effect(model: Any, X: pd.DataFrame, values: list[int] | None = None) -> pd.Series:
    return contrast(model, X, "a", values=values).table.iloc[0]


def _false_verdict(model: Any, X: pd.DataFrame) -> dict[str, float]:
    matters = explain(model, X[:20]).verdict()["matters"]
    return {"error": matters.drop("z0").any(), "power": matters["z0"]}


def _missed_zero(model: Any, X: pd.DataFrame, values: list[int] | None = None) -> dict[str, float]:
    row = _effect(model, X, values)
    return {"error": not row["lower"] <= 0 <= row["upper"], "width": row["upper"] - row["lower"]}


def _false_or_absurd(model: Any, X: pd.DataFrame) -> dict[str, float]:
    scores, width = _false_verdict(model, X), _missed_zero(model, X)["width"]
    return scores | {"error": scores["error"] or width > _ABSURD_WIDTH, "width": width}


class Cell(NamedTuple):
    simulate: Callable[[int, np.random.Generator], Study]
    n_rows: int
    score: Callable[[Any, pd.DataFrame], dict[str, float]]


_missed_zero_slope = partial(_missed_zero, values=[-1, 1])
CELLS = {
    cell.simulate.__name__: cell
    for cell in (
        Cell(clustered.weighted_centres, 900, _false_verdict),
        Cell(clustered.counts_in_centres, 900, _false_verdict),
        Cell(clustered.cluster_trial, 600, _false_or_absurd),
        Cell(clustered.confounded_between_people, 800, _missed_zero_slope),
        Cell(clustered.slopes_vary_by_centre, 900, _missed_zero_slope),
        Cell(clustered.uneven_noise_in_centres, 800, _missed_zero),
    )
}
TRIALS = {f"{n_clusters} clusters": n_clusters for n_clusters in (8, 20, 60)}


def score_clustered(name: str, n_rows: int, seed: int) -> dict[str, float]:
    """An error is a false finding, or a 95% interval that misses the truth."""
    study = CELLS[name].simulate(n_rows, np.random.default_rng(seed))
    with warnings.catch_warnings(action="ignore"):
        scores = CELLS[name].score(study.fit(seed), study.X)
    return {key: float(value) for key, value in scores.items()}


def score_trial(name: str, n_rows: int, seed: int) -> dict[str, float]:
    """The rivals regress cluster means on the arm, alone or with the clusters' covariates."""
    generator = np.random.default_rng([seed, n_rows])
    study = clustered.cluster_trial(n_rows, generator, n_clusters=TRIALS[name], effect=TRIAL_EFFECT)
    with warnings.catch_warnings(action="ignore"):
        scores = interval_scores("effect", _effect(study.fit(seed), study.X), TRIAL_EFFECT)
    means = study.X.assign(y=study.y).groupby(study.design["clusters"]).mean()
    for rival, columns in {"arm": ["a"], "adjusted": ["a", *clustered.CENTRE_COVARIATES]}.items():
        row = least_squares(means[columns], means["y"]).loc["a"]
        scores |= interval_scores(f"means_{rival}", row, TRIAL_EFFECT)
        scores[f"width_over_means_{rival}"] = (
            scores["effect_width"] / scores[f"means_{rival}_width"]
        )
    return {key: float(value) for key, value in scores.items()}
