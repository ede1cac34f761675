"""Run R scripts with the runtime's own Rscript, apart from the bridge that they check."""

import subprocess
import tempfile
from pathlib import Path

import numpy as np

from r_bridge import find_runtime


def run_r(script, *arguments, cwd=None):
    """Run R code and return what it printed. It reads `arguments` with commandArgs(TRUE)."""
    runtime = find_runtime()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "script.R")
        path.write_text(script, encoding="utf-8")
        finished = subprocess.run(
            [runtime.rscript, "--vanilla", path, *map(str, arguments)],
            env=runtime.environment(),
            cwd=cwd or folder,
            capture_output=True,
            encoding="utf-8",
            check=False,
        )
    assert finished.returncode == 0, f"R failed:\n{finished.stderr}"
    return finished.stdout


def r_numbers(script, *arguments, cwd=None):
    """The value of the script's last expression, as a flat array at full precision."""
    wrapped = f'value <- local({{\n{script}\n}})\ncat("\\n", sprintf("%a", as.double(value)))'
    last_line = run_r(wrapped, *arguments, cwd=cwd).splitlines()[-1]
    return np.array([float.fromhex(word.replace("NA", "nan")) for word in last_line.split()])
