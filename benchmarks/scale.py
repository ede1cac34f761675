"""Wall time and peak memory of the default recipe on every core: ``python -m benchmarks.scale``.

Each job fits, explains every row, and takes the importances and verdicts, in a process of its own.
"""

import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.memory import PeakMemory
from pyrulefit import RuleFitClassifier, RuleFitRegressor, RuleFitSurvival, Surv, datasets, explain

JOBS = {
    "wide": ("d1", 200, 5_000),
    "cohort": ("cohort", 20_000, 30),
    "cohort-binary": ("logistic", 20_000, 30),
    "cohort-survival": ("survival", 20_000, 30),
    "biobank": ("cohort", 1_000_000, 30),
    "biobank-survival": ("survival", 500_000, 30),
}
_SHARE_OF_EVENTS = 0.1


def simulated(truth: str, n_rows: int, n_predictors: int) -> tuple[Any, pd.DataFrame, Any]:
    """The estimator's class and its data. Survival has the cohort's signal as its log hazard."""
    name = "cohort" if truth == "survival" else truth
    data = datasets.simulate(name, n_rows=n_rows, n_predictors=n_predictors, random_state=0)
    if truth != "survival":
        return RuleFitRegressor if data.truth.noise_sd else RuleFitClassifier, data.X, data.y
    times = np.random.default_rng(1).exponential(np.exp(-data.truth.predict(data.X)))
    end = np.quantile(times, _SHARE_OF_EVENTS)
    return RuleFitSurvival, data.X, Surv(np.ceil(3650 * np.minimum(times / end, 1)), times < end)


def run(truth: str, n_rows: int, n_predictors: int) -> dict[str, Any]:
    estimator, X, y = simulated(truth, n_rows, n_predictors)
    with PeakMemory() as peak:
        start = time.perf_counter()
        model = estimator(n_jobs=-1, random_state=0, verbose=False).fit(X, y)
        fitted = time.perf_counter()
        explanation = explain(model, X)
        findings = explanation.importance().join(explanation.verdict())
        end = time.perf_counter()
    return {
        "truth": truth,
        "rows": n_rows,
        "predictors": n_predictors,
        "terms": len(model.terms_),
        "named": int(findings["matters"].sum()),
        "converged": model.diagnostics().converged,
        "fit_seconds": fitted - start,
        "explain_seconds": end - fitted,
        "peak_megabytes": peak.megabytes,
    }


def main(names: list[str]) -> None:
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        rows = [pool.submit(run, *JOBS[name]).result() for name in names or JOBS]
    print(pd.DataFrame(rows).round(1).to_string(index=False))


if __name__ == "__main__":
    main(sys.argv[1:])
