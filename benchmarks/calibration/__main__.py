"""The calibration study: ``python -m benchmarks.calibration [PART ...]``.

Each finished trial is added to the results file, so a run can be stopped and taken up again.
"""

import json
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import click
import pandas as pd
from joblib import Parallel, delayed
from tqdm import tqdm

from benchmarks.calibration.causal import PROCESSES, score_causal
from benchmarks.calibration.cluster_scores import (
    CELLS,
    TRIAL_CLUSTER_SIZE,
    TRIALS,
    score_clustered,
    score_trial,
)
from benchmarks.calibration.cohort_scores import score_cohort
from benchmarks.calibration.exposures import score_exposure, score_pruning
from benchmarks.calibration.hazards import HAZARDS, score_hazards
from benchmarks.calibration.heterogeneity import (
    OUTCOMES,
    score_exposed,
    score_hump,
    score_importance,
)
from benchmarks.calibration.peer_tests import score_mgcv, score_splines
from benchmarks.calibration.subgroups import SIZES, score_subgroups
from benchmarks.calibration.truth_scores import score_truth
from benchmarks.studies.cohorts import DESIGNS, FAMILIES

# The recipe was chosen on seeds below 100.
FIRST_FRESH_SEED = 1000
# The part "lean" repeats these cells with fewer scores, for tuning. It runs only when named.
LEAN_CELLS = ["independent", "centres", "visits", "informative", "survey", "ordinal", "multinomial"]

Scores = dict[str, float]
SCORERS: dict[str, Callable[[str, int, int], Scores]] = {
    "default": score_cohort,
    "lean": partial(score_cohort, is_lean=True),
    "clustered": score_clustered,
    "trial": score_trial,
    "two seeds": partial(score_cohort, refit=True),
    "splines": score_splines,
    "mgcv": score_mgcv,
    "exposure": score_exposure,
    "exposed": score_exposed,
    "hump": score_hump,
    "causal": score_causal,
    "importance": score_importance,
    "subgroups": score_subgroups,
    "hazards": score_hazards,
    "prune": score_pruning,
    "truth": score_truth,
    "wide": partial(score_truth, n_predictors=200),
    "HorseRule": partial(score_truth, is_textbook=True),
}


class Trial(NamedTuple):
    scorer: str
    name: str
    n_rows: int
    seed: int


def plan(first_seed: int, count: int | None = None) -> dict[str, list[Trial]]:
    """The trials of each part. ``count`` replaces each cell's own number of data sets."""

    def trials(scorer: str, names: Iterable[str], n_seeds: int, n_rows: int = 1000) -> list[Trial]:
        seeds = range(first_seed, first_seed + (count or n_seeds))
        return [Trial(scorer, name, n_rows, seed) for name in names for seed in seeds]

    designs = [name for name in DESIGNS if name != "survey"]
    variants = ["binomial in centres", "costs"]
    return {
        "designs": trials("default", designs, 200) + trials("default", ["survey"], 50),
        "families": trials("default", [name for name in FAMILIES if name not in variants], 100)
        + trials("default", variants, 50),
        "clusters": [
            trial
            for name, cell in CELLS.items()
            for trial in trials("clustered", [name], 200, cell.n_rows)
        ],
        "trials": [
            trial
            for name, n_clusters in TRIALS.items()
            for trial in trials("trial", [name], 200, n_clusters * TRIAL_CLUSTER_SIZE)
        ],
        "lean": trials("lean", LEAN_CELLS, 200),
        "sizes": trials("default", ["independent"], 100, 300)
        + trials("default", ["independent"], 50, 3000)
        + trials("default", ["independent"], 50, 10_000),
        "stability": trials("two seeds", ["independent"], 50),
        "peers": trials("splines", designs, 200) + trials("mgcv", ["independent"], 100),
        "exposure": trials("exposure", ["weak"], 200) + trials("exposure", ["curved"], 100),
        "exposed": trials("exposed", OUTCOMES, 200),
        "causal": trials("causal", PROCESSES, 100),
        "hump": trials("hump", OUTCOMES, 200, 800),
        "importance": trials("importance", ["numeric"], 200, 600),
        "subgroups": trials("subgroups", ["numeric"], 200, sum(SIZES.values())),
        "hazards": trials("hazards", HAZARDS, 200, 700),
        "prune": trials("prune", ["constant"], 100, 600) + trials("prune", ["threshold"], 50),
        "truths": trials("truth", ["d1", "d2", "noise"], 50)
        + trials("truth", ["cohort"], 300, 300)
        + trials("HorseRule", ["d2"], 50),
        "wide": trials("wide", ["linear"], 50, 400) + trials("wide", ["linear"], 50, 100),
    }


def _score(trial: Trial) -> tuple[Trial, Scores]:
    return trial, SCORERS[trial.scorer](*trial[1:])


def _read(path: Path) -> dict[Trial, Scores]:
    lines = map(json.loads, path.read_text().splitlines() if path.exists() else [])
    return {Trial(*trial): scores for trial, scores in lines}


def _summary(results: dict[Trial, Scores]) -> pd.DataFrame:
    """Each score's mean over the data sets, with its standard error in brackets."""
    table = pd.DataFrame([trial._asdict() | scores for trial, scores in results.items()])
    groups = table.drop(columns="seed").groupby(["scorer", "name", "n_rows"], sort=False)
    cells = groups.mean().map("{:.3f}".format) + groups.sem().map(" ({:.3f})".format)
    return cells.where(groups.count() > 0, "").assign(data_sets=groups.size()).T


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(list(plan(0))))
@click.option("--results", type=Path, default="build/calibration.jsonl", show_default=True)
@click.option("--first-seed", default=FIRST_FRESH_SEED, show_default=True)
@click.option(
    "--count", type=click.IntRange(1), help="Data sets in each cell, if not its own number."
)
@click.option("--name", "names", multiple=True, help="Run only these designs, families or truths.")
@click.option("--jobs", default=1, help="Trials at once; 0 only prints what is done.")
def main(
    parts: tuple[str, ...],
    results: Path,
    first_seed: int,
    count: int | None,
    names: tuple[str, ...],
    jobs: int,
) -> None:
    """Run the trials that the results file lacks, and print the means. Delete it to start anew."""
    results.parent.mkdir(parents=True, exist_ok=True)
    chosen = {
        part: [trial for trial in trials if trial.name in names or not names]
        for part, trials in plan(first_seed, count).items()
        if part in parts or (not parts and part != "lean")
    }
    done = _read(results)
    # Seed by seed, so that a run that is stopped has a little of everything.
    missing = [trial for trials in chosen.values() for trial in trials if trial not in done]
    missing.sort(key=lambda trial: trial.seed)
    if jobs:
        outcomes = Parallel(jobs, return_as="generator_unordered")(map(delayed(_score), missing))
        for trial, scores in tqdm(outcomes, total=len(missing), disable=None):
            done[trial] = scores
            with results.open("a") as file:
                print(json.dumps([trial, scores]), file=file)
    for part, trials in chosen.items():
        if finished := {trial: done[trial] for trial in trials if trial in done}:
            click.echo(f"\n{part}\n{_summary(finished).to_string()}")


if __name__ == "__main__":
    main()
