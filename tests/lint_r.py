"""Run lintr on every R file of the project, as `make lint` does."""

import sys
from pathlib import Path

from r_oracle import run_r

ROOT = Path(__file__).resolve().parent.parent

SCRIPT = """
# The worker loads these files into one environment. Do the same, so that lintr knows their names.
for (file in Sys.glob("r_bridge/R/*.R")) sys.source(file, envir = globalenv())
options(lintr.linter_file = normalizePath(".lintr"))
for (file in commandArgs(TRUE)) {
  lints <- lintr::lint(file)
  if (length(lints) > 0L) print(lints)
}
"""


def r_files():
    """All but those in hidden folders, such as .venv."""
    folders = [path for path in ROOT.iterdir() if path.is_dir() and not path.name.startswith(".")]
    return sorted(file for folder in folders for file in folder.rglob("*.R"))


if __name__ == "__main__":
    files = r_files()
    findings = run_r(SCRIPT, *files, cwd=ROOT)
    print(findings or f"lintr found nothing in {len(files)} files.")
    sys.exit(bool(findings))
