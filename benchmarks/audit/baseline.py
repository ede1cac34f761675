"""The risks of a model of linear terms against ``survfit.coxph``, at and between event times."""

import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.audit.result import Result
from benchmarks.studies.follow_up import PREDICTORS, linear_model, outcome_of, random_cohort
from pyrulefit import RuleFitSurvival
from r_bridge import find_runtime

RISK_TOLERANCE, ERROR_TOLERANCE, FEW = 0.005, 0.5, 20
PERSON = pd.DataFrame({"treated": [1], "z": [0.5], "stratum": [0]})


def check_baseline(cohort: int, result: Result) -> None:
    errors = risk_errors(cohort, survfit_curves([cohort])[0])
    worst = errors.iloc[errors["excess"].argmax()]
    result.measures["baseline_excess"] = worst["excess"]
    if not worst["excess"] <= 1:
        result.fail(
            "risk differs from survfit",
            f"random_cohort({cohort}): {worst['ours']:.4f} against {worst['theirs']:.4f} by time "
            f"{worst['time']:.8g}, with {worst['at_risk']:.0f} at risk. That is "
            f"{worst['excess']:.2f} times the tolerance.",
        )


def survfit_curves(cohorts: Sequence[int]) -> list[pd.DataFrame]:
    """The person's curve in each of these random cohorts, from one run of R."""
    runtime, script = find_runtime(), Path(__file__).with_name("survfit.R")
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{cohort}.csv") for cohort in cohorts]
        for cohort, path in zip(cohorts, paths, strict=True):
            random_cohort(cohort).to_csv(path)
        command = [runtime.rscript, "--vanilla", script, *paths]
        done = subprocess.run(
            command, env=runtime.environment(), capture_output=True, text=True, check=False
        )
        if done.returncode:
            raise RuntimeError(f"R failed:\n{done.stderr}")
        return [pd.read_csv(path) for path in paths]


def risk_errors(cohort: int, theirs: pd.DataFrame) -> pd.DataFrame:
    """Both risks just after and just before R's times. ``excess`` is their gap in tolerances."""
    rows = random_cohort(cohort)
    model = linear_model(event=1).fit(rows[PREDICTORS], outcome_of(rows))
    later, parts = theirs.shift(-1), []
    is_sparse = (theirs["events"].cumsum() < FEW) | (later["at_risk"] < FEW)
    tolerance = np.maximum(RISK_TOLERANCE, ERROR_TOLERANCE * theirs["error"])
    tolerance = np.maximum(tolerance, is_sparse * _one_step(model, theirs["time"]))
    for share in (1e-3, 0.999):
        times = theirs["time"] + share * (later["time"] - theirs["time"])
        columns = {"time": times, "theirs": theirs["risk"], "at_risk": later["at_risk"]}
        part = pd.DataFrame(columns | {"tolerance": tolerance})[:-1]
        parts.append(part.assign(ours=model.predict_risk(PERSON, part["time"])[0]))
    table = pd.concat(parts, ignore_index=True)
    return table.assign(excess=(table["ours"] - table["theirs"]).abs() / table["tolerance"])


def _one_step(model: RuleFitSurvival, times: pd.Series) -> np.ndarray:
    """The rise in the person's risk over the larger of the steps next to each time."""
    steps = [step for step in model._cox.steps if step[:2] == (0, 0)]
    spans = np.array([[step.start * (1 - 1e-9), step.end] for step in steps])
    heights = np.diff(model.predict_risk(PERSON, spans.clip(model._cox.start).ravel())[0])[::2]
    nearest = spans[:, 1].searchsorted(times)
    return heights[np.clip([nearest - 1, nearest], 0, len(steps) - 1)].max(axis=0)
