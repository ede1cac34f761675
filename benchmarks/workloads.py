"""Whether to shrink a benchmark's work, and the CPU time that it takes, R's included."""

import os

import psutil

IS_QUICK = os.environ.get("PYRULEFIT_QUICK") == "1"


def cpu_seconds() -> float:
    own = psutil.Process()
    return sum(sum(process.cpu_times()[:4]) for process in [own, *own.children(recursive=True)])
