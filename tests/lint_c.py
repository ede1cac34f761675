"""Compile the sampler with R's own compiler and warnings as errors, as `make lint` does."""

import subprocess
import sys
import tempfile

from r_bridge import find_runtime
from r_bridge._build import SOURCE

# Some warnings come only from the optimiser's analysis.
FLAGS = "-O2 -fopenmp-simd -Wall -Wextra -Wpedantic -Wshadow -Wvla -Werror".split()  # noqa: SIM905

if __name__ == "__main__":
    runtime, files = find_runtime(), sorted((SOURCE / "src").glob("*.c"))
    environment = runtime.environment()
    config = [runtime.r_home / "bin" / "R", "--vanilla", "CMD", "config", "CC"]
    compiler = subprocess.check_output(config, env=environment, text=True).split()
    command = [*compiler, *FLAGS, "-isystem", runtime.r_home / "include", "-c", *files]
    with tempfile.TemporaryDirectory() as folder:
        status = subprocess.call(command, cwd=folder, env=environment)
    if status == 0:
        print(f"The compiler found nothing in {len(files)} files.")
    sys.exit(status)
