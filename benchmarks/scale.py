"""Wall time and peak memory of the default recipe on every core: ``python -m benchmarks.scale``.

Each job fits, explains every row and takes the interval of every cell, in a process of its own.
"""

import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import Any

import pandas as pd

from benchmarks.memory import PeakMemory
from pyrulefit import RuleFitClassifier, RuleFitRegressor, datasets, explain

JOBS = {
    "d1": ("d1", 1_000, 100),
    "helius": ("cohort", 21_570, 12),
    "helius-binary": ("logistic", 21_570, 12),
    "tenth": ("cohort", 20_000, 30),
    "biobank": ("cohort", 200_000, 30),
    "wide": ("d1", 200, 5_000),
}


def run(truth: str, n_rows: int, n_predictors: int) -> dict[str, Any]:
    data = datasets.simulate(truth, n_rows=n_rows, n_predictors=n_predictors, random_state=0)
    estimator = RuleFitRegressor if data.truth.noise_sd else RuleFitClassifier
    with PeakMemory() as peak:
        start = time.perf_counter()
        model = estimator(n_jobs=-1, random_state=0, verbose=False).fit(data.X, data.y)
        fitted = time.perf_counter()
        explain(model, data.X).interval()
        end = time.perf_counter()
    return {
        "truth": truth,
        "rows": n_rows,
        "predictors": n_predictors,
        "terms": len(model.terms_),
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
