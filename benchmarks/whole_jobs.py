"""The time of whole jobs: a default fit beside BART, the informative horseshoe, and a report.

The time to import and to start R is left out, except for the report, which is a whole command.
"""

import os
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from arviz_stats.base import array_stats
from threadpoolctl import threadpool_limits

import pyrulefit as prf
from benchmarks.peers import ONE_THREAD, PeerRun, row, run_peer
from benchmarks.workloads import IS_QUICK, cpu_seconds

BART_WARMUP, BART_DRAWS = (10, 40) if IS_QUICK else (500, 2000)
TABLES = {"d1": "D1", "nhanes": "NHANES", "classifier": "a yes/no outcome"}
_ROWS = slice(150 if IS_QUICK else None)


def _table(name: str) -> tuple[pd.DataFrame, pd.Series]:
    if name == "d1":
        thesis = prf.datasets.load_thesis("d1")
        return thesis.X_train[_ROWS], thesis.y_train[_ROWS]
    if name == "nhanes":
        cohort = prf.datasets.load_nhanes().dropna().sample(2000, random_state=0)[_ROWS]
        return cohort.drop(columns="chol"), cohort["chol"]
    data = prf.datasets.simulate("logistic", n_rows=2000, n_predictors=20, random_state=0)
    return data.X[_ROWS], data.y[_ROWS]


def _mixture_ess(model: Any) -> dict[str, float]:
    """Of the importances: K² / Σ(1 / ESS) over the K rule sets."""
    traces = model.diagnostics().traces
    draws = np.stack([traces[name] for name in traces if name.startswith("importance")])
    ess = draws.shape[1] ** 2 / (1 / array_stats.ess(draws)).sum(axis=1)
    return {"median_ess": float(np.median(ess)), "least_ess": float(ess.min())}


def _warm_up(estimator: Any, X: pd.DataFrame, y: pd.Series) -> None:
    short = prf.Horseshoe(draws=10, warmup=0, chains=1)
    prf.explain(estimator(shrinkage=short, n_rule_sets=1).fit(X[:100], y[:100]), X[:2])


def _bart(X: pd.DataFrame, y: pd.Series) -> PeerRun:
    with tempfile.TemporaryDirectory() as folder:
        pd.get_dummies(X, dtype=float).to_csv(Path(folder, "predictors.csv"), index=False)
        y.to_frame("y").to_csv(Path(folder, "outcome.csv"), index=False)
        return run_peer(Path(folder), "time_bart", BART_WARMUP, BART_DRAWS)


def measure_default() -> Iterator[dict[str, Any]]:
    sweeps = f"{BART_WARMUP + BART_DRAWS:,} sweeps, without Shapley values."
    for name, title in TABLES.items():
        X, y = _table(name)
        estimator = prf.RuleFitClassifier if name == "classifier" else prf.RuleFitRegressor
        with warnings.catch_warnings(action="ignore"), threadpool_limits(1):
            _warm_up(estimator, X, y)
            start = cpu_seconds()
            model = estimator(n_rule_sets=1 if IS_QUICK else "auto", random_state=0).fit(X, y)
            prf.explain(model, X).interval()
            seconds = cpu_seconds() - start
        bart, work = _bart(X, y), f"Default fit and intervals: {title}"
        timing = row(work, "dbarts", seconds, bart.seconds, bart.problem or sweeps)
        yield timing | _mixture_ess(model)


def measure_informative() -> list[dict[str, Any]]:
    """Seconds for 100 effective draws of the importances, with the thesis's rules."""
    X, y = _table("d1")
    rules = prf.GivenRules(prf.datasets.load_thesis("d1").rules[_ROWS])
    shrinkage = prf.InformativeHorseshoe(center=False, chains=1, draws=2000)
    model = prf.RuleFitRegressor(rules=rules, shrinkage=shrinkage, winsorize=0.05, random_state=0)
    with warnings.catch_warnings(action="ignore"), threadpool_limits(1):
        _warm_up(prf.RuleFitRegressor, X, y)
        start = cpu_seconds()
        model.fit(X, y)
        seconds, ess = cpu_seconds() - start, _mixture_ess(model)
    work = "Informative horseshoe: 100 effective draws"
    return [{"work": work, "ours_seconds": 100 * seconds / ess["median_ess"], **ess}]


def measure_report() -> list[dict[str, Any]]:
    with tempfile.TemporaryDirectory() as folder:
        data = Path(folder, "nhanes.csv")
        prf.datasets.load_nhanes()[_ROWS].to_csv(data, index=False)
        flags = ["--outcome", "chol", "--folds", "2" if IS_QUICK else "5", "-j", "1", "-q"]
        command = [sys.executable, "-m", "pyrulefit", "report", data, *flags, "-o", "report.html"]
        start = cpu_seconds()
        subprocess.run(command, cwd=folder, env=os.environ | ONE_THREAD, check=True)
        return [{"work": "pyrulefit report on NHANES", "ours_seconds": cpu_seconds() - start}]
