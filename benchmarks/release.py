"""Whole jobs beside release 0.1.0, which is taken from the git history, and beside BART."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd

from benchmarks import workloads
from benchmarks.peers import ONE_THREAD, PeerRun, row, run_peer

ROOT = Path(__file__).resolve().parents[1]
RELEASE, RELEASE_COMMIT = "pyrulefit 0.1.0", "5adfaa3"
BART_WARMUP, BART_DRAWS = (10, 40) if workloads.IS_QUICK else (500, 2000)
TABLES = {"d1": "D1", "nhanes": "NHANES", "classifier": "a yes/no outcome"}


@contextmanager
def release_source() -> Iterator[Path]:
    """A temporary folder with the release's packages. Its fits need the R package BayesLogit."""
    with tempfile.TemporaryDirectory() as folder:
        command = ["git", "archive", RELEASE_COMMIT, "pyrulefit", "r_bridge"]
        archive = subprocess.check_output(command, cwd=ROOT)
        subprocess.run(["tar", "-x"], input=archive, cwd=folder, check=True)
        yield Path(folder).resolve()


def run_workload(name: str, source: Path) -> dict[str, Any]:
    """What a workload prints, in a new process that imports pyrulefit from ``source``."""
    environment = os.environ | ONE_THREAD | {"PYTHONPATH": str(source)}
    command = [sys.executable, "-P", workloads.__file__, name]
    result = json.loads(subprocess.check_output(command, env=environment).splitlines()[-1])
    if not Path(result["package"]).is_relative_to(source):
        raise RuntimeError(f"The workload ran {result['package']}, not the version in {source}.")
    return result


def _beside_release(work: str, name: str) -> dict[str, Any]:
    with release_source() as release:
        ours, theirs = run_workload(name, ROOT), run_workload(name, release)
    notes = [
        f"{kind.capitalize()} ESS: {ours[key]:.0f} against {theirs[key]:.0f}."
        for kind in ("median", "least")
        if (key := f"{kind}_ess") in ours
    ]
    return row(work, RELEASE, ours["seconds"], theirs["seconds"], *notes)


def _bart(name: str) -> PeerRun:
    X, y = workloads.table(name)
    with tempfile.TemporaryDirectory() as folder:
        pd.get_dummies(X, dtype=float).to_csv(Path(folder, "predictors.csv"), index=False)
        y.to_frame("y").to_csv(Path(folder, "outcome.csv"), index=False)
        return run_peer(Path(folder), "time_bart", BART_WARMUP, BART_DRAWS)


def measure_default() -> Iterator[dict[str, Any]]:
    for name, title in TABLES.items():
        yield (first := _beside_release(f"Default fit and intervals: {title}", name))
        bart, sweeps = _bart(name), f"{BART_WARMUP + BART_DRAWS:,} sweeps, without Shapley values."
        yield row(
            first["work"], "dbarts", first["ours_seconds"], bart.seconds, bart.problem or sweeps
        )


def measure_informative() -> list[dict[str, Any]]:
    return [_beside_release("Informative horseshoe: 100 effective draws", "informative")]


def measure_report() -> list[dict[str, Any]]:
    return [_beside_release("pyrulefit report on NHANES", "report")]
