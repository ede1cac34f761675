"""``pyrulefit demo``."""

from pathlib import Path

import click

from . import _options as options
from ._paths import check_output


@click.command(short_help="Analyse cholesterol in NHANES, from the fit to the report.")
@click.option(
    "-o",
    "--output",
    type=click.Path(file_okay=False, path_type=Path),
    default=Path("output", "demo"),
    show_default=True,
    help="The folder for the plots and the report.",
)
@options.jobs_option
@options.quiet_option
def demo(output: Path, jobs: int | None) -> None:
    """Fit total cholesterol in NHANES 2017-2018 with the default model, test it, and explain it.

    The model is fitted to 2,000 of the 3,974 complete rows, and tested on the others.
    """
    folder = output.expanduser()
    folder.mkdir(parents=True, exist_ok=True)
    check_output(folder / "report.html", (".html",), [])
    from ._demonstration import demonstrate

    demonstrate(folder, jobs)
    click.echo(f"\nThe plots are in {output}. Open the report: {output / 'report.html'}")
