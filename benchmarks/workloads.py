"""Pieces of work that any version of pyrulefit can do: ``python -P workloads.py NAME``.

Each prints its CPU seconds, R's included, and what shows that the work was done as well.
The time to import and to start R is left out, except for the report, which is a whole command.
"""

import json
import os
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import psutil
from arviz_stats.base import array_stats

import pyrulefit as prf

IS_QUICK = os.environ.get("PYRULEFIT_QUICK") == "1"
_ROWS = slice(150 if IS_QUICK else None)


def cpu_seconds() -> float:
    own = psutil.Process()
    return sum(sum(process.cpu_times()[:4]) for process in [own, *own.children(recursive=True)])


def table(name: str) -> tuple[pd.DataFrame, pd.Series]:
    if name == "d1":
        thesis = prf.datasets.load_thesis("d1")
        return thesis.X_train[_ROWS], thesis.y_train[_ROWS]
    if name == "nhanes":
        cohort = prf.datasets.load_nhanes().dropna().sample(2000, random_state=0)[_ROWS]
        return cohort.drop(columns="chol"), cohort["chol"]
    data = prf.datasets.simulate("logistic", n_rows=2000, n_predictors=20, random_state=0)
    return data.X[_ROWS], data.y[_ROWS]


def _mixture_ess(model: Any) -> dict[str, float]:
    """Of the importances: K² / Σ(1 / ESS) over the K rule sets, whichever version fitted."""
    traces = model.diagnostics().traces
    draws = np.stack([traces[name] for name in traces if name.startswith("importance")])
    ess = draws.shape[1] ** 2 / (1 / array_stats.ess(draws)).sum(axis=1)
    return {"median_ess": float(np.median(ess)), "least_ess": float(ess.min())}


def _warm_up(estimator: Any, X: pd.DataFrame, y: pd.Series) -> None:
    short = prf.Horseshoe(draws=10, warmup=0, chains=1)
    prf.explain(estimator(shrinkage=short, n_rule_sets=1).fit(X[:100], y[:100]), X[:2])


def default_fit(name: str) -> dict[str, float]:
    X, y = table(name)
    estimator = prf.RuleFitClassifier if name == "classifier" else prf.RuleFitRegressor
    _warm_up(estimator, X, y)
    start = cpu_seconds()
    model = estimator(n_rule_sets=1 if IS_QUICK else "auto", random_state=0).fit(X, y)
    fitted = cpu_seconds()
    prf.explain(model, X).interval()
    return {"seconds": cpu_seconds() - start, "fit_seconds": fitted - start, **_mixture_ess(model)}


def informative() -> dict[str, float]:
    """Seconds for 100 effective draws of the importances, with the thesis's rules."""
    X, y = table("d1")
    _warm_up(prf.RuleFitRegressor, X, y)
    rules = prf.GivenRules(prf.datasets.load_thesis("d1").rules[_ROWS])
    shrinkage = prf.InformativeHorseshoe(center=False, chains=1, draws=2000)
    start = cpu_seconds()
    model = prf.RuleFitRegressor(rules=rules, shrinkage=shrinkage, winsorize=0.05, random_state=0)
    model.fit(X, y)
    seconds, ess = cpu_seconds() - start, _mixture_ess(model)
    return {"seconds": 100 * seconds / ess["median_ess"], **ess}


def report() -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        data = Path(folder, "nhanes.csv")
        prf.datasets.load_nhanes()[_ROWS].to_csv(data, index=False)
        flags = ["--outcome", "chol", "--folds", "2" if IS_QUICK else "5", "-j", "1", "-q"]
        flags += ["-o", "report.html"]
        start = cpu_seconds()
        subprocess.run(
            [sys.executable, "-m", "pyrulefit", "report", data, *flags], cwd=folder, check=True
        )
        return {"seconds": cpu_seconds() - start}


WORKLOADS: dict[str, Callable[[], dict[str, float]]] = {
    **{name: partial(default_fit, name) for name in ("d1", "nhanes", "classifier")},
    "informative": informative,
    "report": report,
}

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print(json.dumps({"package": prf.__file__, **WORKLOADS[sys.argv[1]]()}))
