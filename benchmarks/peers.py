"""Running an R package as a peer, and the rows of a comparison with one."""

import os
import shutil
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from benchmarks.workloads import cpu_seconds
from r_bridge import find_runtime

ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "RCPP_PARALLEL_NUM_THREADS"), "1"
)


class PeerRun(NamedTuple):
    """``seconds`` is None, and ``problem`` says why, if there is no result."""

    seconds: float | None
    draws: np.ndarray | None = None
    problem: str = ""


def rscript() -> tuple[str, dict[str, str]]:
    """The Rscript that PYRULEFIT_BENCH_RSCRIPT names, or pyrulefit's, and its environment."""
    if named := os.environ.get("PYRULEFIT_BENCH_RSCRIPT"):
        return named, os.environ | ONE_THREAD
    runtime = find_runtime()
    return str(runtime.rscript), runtime.environment() | ONE_THREAD


def run_peer(inputs: Path, function: str, *numbers: int, patience: float | None = None) -> PeerRun:
    """The result of a function of r_peers.R, on the CSV files in the folder ``inputs``."""
    results, (program, environment) = inputs / "peer", rscript()
    shutil.rmtree(results, ignore_errors=True)
    results.mkdir()
    command = [program, Path(__file__).resolve().with_name("r_peers.R"), function, *numbers]
    try:
        subprocess.run(
            list(map(str, command)),
            cwd=inputs,
            env=environment,
            stdout=subprocess.DEVNULL,
            timeout=patience,
            check=True,
        )
    except subprocess.TimeoutExpired:
        return PeerRun(None, problem=f"The peer was stopped after {patience:.0f} s.")
    if not (results / "seconds.csv").exists():
        return PeerRun(None, problem="The peer is not installed.")
    seconds, draws = float((results / "seconds.csv").read_text()), results / "draws.csv"
    if np.isinf(seconds):
        return PeerRun(None, problem="This build of the peer returns NaN.")
    return PeerRun(seconds, np.loadtxt(draws, delimiter=",") if draws.exists() else None)


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    start = cpu_seconds()
    result = work()
    return cpu_seconds() - start, result


def row(work: str, peer: str, ours: float, theirs: float | None, *notes: str) -> dict[str, Any]:
    note = " ".join(filter(None, notes))
    return {"work": work, "peer": peer, "ours_seconds": ours, "peer_seconds": theirs, "note": note}
