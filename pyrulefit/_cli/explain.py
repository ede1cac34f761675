"""``pyrulefit explain``."""

from pathlib import Path
from typing import Any

import click

from . import _options as options
from ._messages import say
from ._paths import check_output


@click.command(cls=options.Command, short_help="Give a file's rows their Shapley values.")
@click.argument("model_file", metavar="MODEL", type=options.INPUT)
@click.argument("data", type=options.INPUT)
@options.output_option("The CSV file to write.")
@options.keep_option
@click.option(
    "--wide", is_flag=True, help="One line for each row and a column for each predictor; no bounds."
)
@click.option(
    "--scale",
    type=click.Choice(["link", "response"]),
    help="Explain the log odds, log rate or log hazard, or else the probability, rate or risk. "
    "By default link, unless --horizon is given.",
)
@click.option(
    "--horizon",
    type=options.TIME,
    metavar="T",
    help="Explain a survival model's risk by this time, or with --scale link its log hazard then.",
)
@click.option("--event", metavar="VALUE", help="The class or the competing cause to explain.")
@click.option(
    "--background",
    type=options.INPUT,
    help="The rows that DATA is compared with. By default the training rows, whose file the "
    "response scale needs here unless it is DATA.",
)
@click.option(
    "--weights", metavar="COLUMN", help="Sampling weights, for the importances and the background."
)
@options.level_option
@options.quiet_option
@options.cell_options
@options.layout_options
def explain(model_file: Path, data: Path, output: Path, **flags: Any) -> None:
    """Write the Shapley values of the rows of DATA under a MODEL, and print the importances.

    The output has a line for each row and predictor, with its credible interval. A row's values
    and the baseline add up to its prediction, by default as log odds, a log rate or a log hazard
    where the outcome has those. This needs no R.

    \b
    Examples:
      pyrulefit explain chol.rulefit new.csv --keep id -o shapley.csv
      pyrulefit explain death.rulefit new.csv --horizon 5 --background cohort.csv -o risk.csv
    """
    check_output(output, (".csv",), [model_file, data, flags["background"], flags["catalog"]])
    from ._explaining import explain_file

    explain_file(model_file, data, output, flags)
    say(f"Wrote {output}.")
