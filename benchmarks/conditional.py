"""Conditional Shapley values of a rule model, side by side with the R package shapr.

The model has 10 correlated predictors and is fitted to 1,000 rows. shapr runs if it is installed
for the R that peers.py chooses.
"""

import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks.peers import rscript
from pyrulefit import Gaussian, GivenRules, RuleFitRegressor, explain

RULES = {
    "x1 > 0.25": 0.8,
    "x1 > 0.25 & x3 <= 1": 1.2,
    "x2 <= 0.4 & x4 > -0.2": -0.9,
    "x5 > 0.5 & x8 <= 0.4": 1.5,
    "x1 <= -0.3 & x6 > -0.5 & x9 > -1": -1.1,
    "x7 > 1": 0.7,
    "x2 > 0.2 & x7 > -0.4 & x10 <= 1": 0.95,
    "x6 > -0.75 & x6 <= 0.6": -0.6,
}
SLOPES = [0.6, -0.4, 0, 0.25, 0, -0.3, 0.2, 0, -0.2, 0.3]

SHAPR = """
arguments <- commandArgs(TRUE)
setwd(arguments[1])
data.table::setDTthreads(1)
train <- read.csv("train.csv")
rows <- read.csv("rows.csv")
formula <- str2lang(readLines("model.txt"))
predict_rules <- function(model, newdata) eval(formula, newdata)
invisible(loadNamespace("shapr"))
seconds <- system.time(result <- shapr::explain(
  structure(list(), class = "rules"), rows, train, approach = arguments[2],
  phi0 = mean(predict_rules(NULL, train)), predict_model = predict_rules,
  iterative = as.logical(arguments[3]), seed = 1, verbose = NULL
))
write.csv(as.data.frame(result$shapley_values_est)[names(train)], "values.csv", row.names = FALSE)
writeLines(format(seconds[["user.self"]] + seconds[["sys.self"]]), "seconds.txt")
"""


class Job(NamedTuple):
    """pyrulefit takes all coalitions in each; ``iterative`` is shapr's mode."""

    approach: str
    n_rows: int
    iterative: bool


JOBS = [
    Job("gaussian", 100, iterative=False),
    Job("empirical", 100, iterative=True),
    Job("ctree", 10, iterative=True),
    Job("ctree", 10, iterative=False),
]


def problem() -> tuple[RuleFitRegressor, pd.DataFrame, pd.DataFrame]:
    generator, steps = np.random.default_rng(0), np.arange(10)
    x = generator.multivariate_normal(np.zeros(10), 0.6 ** abs(steps - steps[:, None]), 1100)
    X = pd.DataFrame(x, columns=[f"x{j + 1}" for j in steps])
    y = x @ SLOPES + sum(size * X.eval(rule) for rule, size in RULES.items())
    y += generator.normal(0, 0.5, len(X))
    model = RuleFitRegressor(
        rules=GivenRules(list(RULES)), shrinkage="lasso", winsorize=0, random_state=0
    )
    return model.fit(X[:1000], y[:1000]), X[:1000], X[1000:]


def run_shapr(
    job: Job, model: RuleFitRegressor, train: pd.DataFrame, rows: pd.DataFrame
) -> tuple[float, np.ndarray] | None:
    program, environment = rscript()
    probe = ["-e", 'loadNamespace("shapr")']
    if subprocess.run([program, *probe], env=environment, capture_output=True).returncode:
        return None
    terms = zip(model.coef_.tolist(), model.terms_, strict=True)
    formula = " + ".join([repr(model.intercept_), *(f"{c!r} * ({t})" for c, t in terms if c)])
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        train.to_csv(folder / "train.csv", index=False)
        rows.to_csv(folder / "rows.csv", index=False)
        (folder / "model.txt").write_text(formula + "\n")
        (folder / "run.R").write_text(SHAPR)
        subprocess.run(
            [program, folder / "run.R", folder, job.approach, str(job.iterative).upper()],
            env=environment,
            check=True,
        )
        values = pd.read_csv(folder / "values.csv").to_numpy()
        return float((folder / "seconds.txt").read_text()), values


def compare() -> list[dict[str, Any]]:
    """The times, and each side's root mean squared error.

    The errors are against all coalitions, with 32 times the draws for the Gaussian approach.
    """
    model, train, held_out = problem()
    results = []
    for job in JOBS:
        rows, seconds = held_out[: job.n_rows], []
        for _ in range(3):
            start = time.process_time()
            ours = explain(model, rows, background=train, approach=job.approach, random_state=1)
            seconds.append(time.process_time() - start)
        truth = ours.values.to_numpy()
        if job.approach == "gaussian":
            precise = Gaussian(n_samples=32 * Gaussian().n_samples)
            truth = explain(model, rows, background=train, approach=precise, random_state=2)
            truth = truth.values.to_numpy()
        peer = run_shapr(job, model, train, rows)
        results.append(
            {
                "work": f"Conditional values, {job.approach}, {job.n_rows} rows of 10 predictors",
                "peer": f"shapr, {'iterative' if job.iterative else 'all coalitions'}",
                "ours_seconds": float(np.median(seconds)),
                "peer_seconds": peer and peer[0],
                "ours_error": np.sqrt(np.mean((ours.values.to_numpy() - truth) ** 2)),
                "peer_error": peer and np.sqrt(np.mean((peer[1] - truth) ** 2)),
            }
        )
    return results


def measure() -> list[dict[str, Any]]:
    """CPU seconds on one thread."""
    with threadpool_limits(1):
        return [{k: v for k, v in row.items() if not k.endswith("_error")} for row in compare()]


if __name__ == "__main__":
    with threadpool_limits(1):
        print(pd.DataFrame(compare()).to_string(index=False, float_format="{:.3g}".format))
