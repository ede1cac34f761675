"""The calibration study: ``python -m benchmarks.calibration [PART ...]``.

Each finished trial is added to the results file, so a run can be stopped and taken up again.
"""

import json
from collections.abc import Iterable
from itertools import product
from pathlib import Path

import click
import pandas as pd
from joblib import Parallel, delayed
from tqdm import tqdm

from benchmarks.calibration.methods import MAIN, OPTIONS
from benchmarks.calibration.scores import Trial, score

# The recipe was chosen on seeds below 100.
FIRST_FRESH_SEED = 1000
WIDTHS = {"d1": 100, "d2": 100, "linear": 100, "noise": 100, "cohort": 20}


def _trials(
    methods: Iterable[str], widths: dict[str, int], sizes: list[int], seeds: range
) -> list[Trial]:
    combinations = product(seeds, methods, widths.items(), sizes)
    return [Trial(method, truth, n, p, seed) for seed, method, (truth, p), n in combinations]


def plan(first_seed: int) -> dict[str, list[Trial]]:
    def seeds(count: int) -> range:
        return range(first_seed, first_seed + count)

    narrow = dict.fromkeys(WIDTHS, 20)
    return {
        "main": _trials(MAIN, WIDTHS, [1000], seeds(10)),
        "verdict": [
            *_trials(["default"], {"noise": 100}, [1000], seeds(50)),
            # The verdict's allowance for narrow tables was set on the first 50 of these.
            *_trials(["default"], {"noise": 20}, [1000], seeds(100)[50:]),
        ],
        "binary": _trials(["default"], {"logistic": 20}, [2000], seeds(10))
        + _trials(["default"], {"logistic": 20}, [10_000], seeds(3)),
        "sizes": _trials(["default", "HorseRule"], narrow, [300, 3000], seeds(2))
        + _trials(["default"], {"cohort": 20, "noise": 20}, [300], seeds(10)[2:]),
        "options": _trials(OPTIONS, {"d1": 20, "d2": 20, "cohort": 20}, [1000], seeds(2)),
    }


def _read(path: Path) -> dict[Trial, dict[str, float]]:
    lines = map(json.loads, path.read_text().splitlines() if path.exists() else [])
    return {Trial(*trial): scores for trial, scores in lines}


def _summary(results: dict[Trial, dict[str, float]]) -> pd.DataFrame:
    table = pd.DataFrame([trial._asdict() | scores for trial, scores in results.items()])
    groups = table.groupby(["truth", "n_rows", "n_predictors", "method"], sort=False)
    means = groups.mean().assign(seed=groups.size()).rename(columns={"seed": "seeds"})
    errors = groups.sem().filter(["mse", "coverage"]).add_suffix("_se")
    return means.join(errors).sort_index(level=[0, 1, 2], sort_remaining=False)


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(list(plan(0))))
@click.option("--results", type=Path, default="build/calibration.jsonl", show_default=True)
@click.option("--first-seed", default=FIRST_FRESH_SEED, show_default=True)
@click.option("--method", "methods", multiple=True, help="Run only these methods.")
@click.option("--jobs", default=1, help="Trials at once; 0 only prints what is done.")
def main(
    parts: tuple[str, ...], results: Path, first_seed: int, methods: tuple[str, ...], jobs: int
) -> None:
    """Run the trials that the results file lacks, and print the means. Delete it to start anew."""
    results.parent.mkdir(parents=True, exist_ok=True)
    for part in parts or plan(first_seed):
        trials = [t for t in plan(first_seed)[part] if t.method in methods or not methods]
        done = _read(results)
        if jobs and (missing := [trial for trial in trials if trial not in done]):
            outcomes = Parallel(jobs, return_as="generator")(map(delayed(score), missing))
            for trial, scores in zip(tqdm(missing, part, disable=None), outcomes, strict=True):
                with results.open("a") as file:
                    print(json.dumps([trial, scores]), file=file)
            done = _read(results)
        if finished := {trial: done[trial] for trial in trials if trial in done}:
            click.echo(f"\n{part}\n{_summary(finished).round(3).to_string(na_rep='')}")


main()
