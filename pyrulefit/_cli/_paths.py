"""Checks on output paths, made before any long work."""

from collections.abc import Iterable
from pathlib import Path

import click

from pyrulefit._data.atomic import check_target

MODEL_SUFFIXES = (".rulefit", ".zip")
REPORT_SUFFIXES = (".html", ".htm", ".docx")
_OTHER_SPELLINGS = (".zip", ".htm")


def check_output(path: Path, suffixes: tuple[str, ...], inputs: Iterable[Path | None]) -> None:
    """Raise if the output is an input, cannot be written, or has a suffix of another kind."""
    target = path.expanduser()
    for given in inputs:
        if given is not None and target.exists() and target.samefile(given):
            raise click.UsageError(f"The output {path} is also an input. Choose another name.")
    if target.suffix.lower() not in suffixes:
        wants_pdf = target.suffix.lower() == ".pdf" and ".html" in suffixes
        hint = " For a PDF, open the .html file in a browser and print it." if wants_pdf else ""
        usual = " or ".join(suffix for suffix in suffixes if suffix not in _OTHER_SPELLINGS)
        raise click.UsageError(f"The name of the output {path} must end in {usual}.{hint}")
    check_target(target.resolve())
