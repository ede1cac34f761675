"""Error on held-out rows of public tables: ``python -m benchmarks.accuracy [HALF ...]``.

The error is the squared error, the Poisson deviance, the log loss, or one less the concordance.
Each result is added to a file, so a run can be stopped and taken up again.
The default is always fitted anew.
"""

import json
import warnings
from pathlib import Path

import click
import numpy as np
import pandas as pd
from sklearn.metrics import log_loss, mean_poisson_deviance
from sksurv.metrics import concordance_index_censored
from threadpoolctl import threadpool_limits

from benchmarks.accuracy.methods import methods_for
from benchmarks.accuracy.tables import REPORTING, TUNING, Table, splits
from benchmarks.workloads import cpu_seconds

HALVES = {"reporting": REPORTING, "tuning": TUNING}


def error(kind: str, outcome: pd.DataFrame, predicted: np.ndarray) -> float:
    if kind == "survival":
        return 1 - concordance_index_censored(outcome["y"] == 1, outcome["time"], predicted)[0]
    if kind == "counts":
        return mean_poisson_deviance(outcome["y"], predicted)
    if kind in ("binary", "classes"):
        return log_loss(outcome["y"], predicted)
    return float(np.mean((outcome["y"] - predicted) ** 2))


def measure(table: Table, method: str) -> dict[str, float]:
    errors, start = [], cpu_seconds()
    for split in splits(table):
        with warnings.catch_warnings(action="ignore"), threadpool_limits(1):
            predicted = methods_for(table.kind)[method](split)
        errors.append(error(table.kind, split.new_outcome, predicted))
    return {"error": float(np.mean(errors)), "seconds": (cpu_seconds() - start) / len(errors)}


def _read(path: Path) -> dict[tuple[str, str], dict[str, float]]:
    lines = map(json.loads, path.read_text().splitlines() if path.exists() else [])
    return {(table, method): result for table, method, result in lines}


def _summary(results: pd.DataFrame) -> str:
    errors = results["error"].unstack(sort=False)
    ratios = errors.div(errors.drop(columns="default", errors="ignore").min(axis=1), axis=0)
    ratios.loc["geometric mean"] = np.exp(np.log(ratios).mean())
    seconds = results["seconds"].unstack(sort=False)
    return (
        f"Error over the best peer's\n{ratios.round(3).to_string(na_rep='')}\n\n"
        f"CPU seconds for a fit and its predictions\n{seconds.round(1).to_string(na_rep='')}"
    )


@click.command()
@click.argument("halves", nargs=-1, type=click.Choice(list(HALVES)))
@click.option("--results", type=Path, default="build/accuracy.jsonl", show_default=True)
@click.option("--method", "methods", multiple=True, help="Run only these methods.")
def main(halves: tuple[str, ...], results: Path, methods: tuple[str, ...]) -> None:
    results.parent.mkdir(parents=True, exist_ok=True)
    for half in halves or HALVES:
        jobs = [(table, method) for table in HALVES[half] for method in methods_for(table.kind)]
        for table, method in jobs:
            is_missing = method == "default" or (table.name, method) not in _read(results)
            if is_missing and (method in methods or not methods):
                line = json.dumps([table.name, method, measure(table, method)])
                with results.open("a") as file:
                    print(line, file=file)
        done = _read(results)
        rows = {key: done[key] for table, method in jobs if (key := (table.name, method)) in done}
        click.echo(f"\n{half}\n{_summary(pd.DataFrame(rows).T)}")


if __name__ == "__main__":
    main()
