"""``pyrulefit validate``."""

from pathlib import Path
from typing import Any

import click

from . import _options as options
from ._paths import check_output

_NAME = {"metavar": "COLUMN"}
_NAMES = {"multiple": True, "metavar": "A,B"}

_column_options = options.section(
    "Outcome and study (by default the columns that the fit named)",
    ("--outcome", "The outcome, or with --time the status at that time.", _NAME),
    ("--time", "The time of the event or of censoring, in the units of the fit.", _NAME),
    ("--entry", "When each row came under observation, on the scale of --time.", _NAME),
    ("--id", "Each row's person, where a person has several rows.", _NAME),
    ("--baseline-strata", "The groups that each have a baseline hazard in the model.", _NAME),
    ("--person-time", "Each row's time at risk, for a model of rates.", _NAME),
    ("--weights", "Sampling or inverse-probability weights.", _NAME),
    ("--cluster", "The person, family, centre, matched set or sampling unit.", _NAMES),
    ("--strata", "A survey's sampling strata.", _NAMES),
)


@click.command(cls=options.Command, short_help="Test a saved model on new rows.")
@click.argument("model_file", metavar="MODEL", type=options.INPUT)
@click.argument("data", type=options.INPUT)
@options.output_option(
    "A report to write, ending in .html, or in .docx for Word. Without one the scores are only "
    "printed.",
    required=False,
)
@click.option(
    "--rival",
    multiple=True,
    metavar="A,B",
    help="Columns with other models' predictions: means, probabilities, or risks by --horizon. "
    "With several classes, A stands for a column A_CLASS for each.",
)
@click.option(
    "--horizon",
    type=options.TIME,
    metavar="T",
    help="The time by which a survival model's risks are judged. By default a round time that a "
    "quarter of the rows are followed to.",
)
@click.option(
    "--figures",
    type=click.Choice(["pdf", "svg"]),
    help="Also save each figure in this format, in a folder named after the report.",
)
@click.option("--title", help="The report's heading.")
@options.level_option
@options.quiet_option
@_column_options
@options.label_option
@options.cell_options
@options.layout_options
def validate(model_file: Path, data: Path, output: Path | None, **flags: Any) -> None:
    """Test a MODEL that fit saved on DATA, whose rows it has not seen. This needs no R.

    It gives the discrimination, the calibration and the net benefit, with intervals. The report
    also says how the rows differ from the training rows. It shows no participant's row.

    \b
    Examples:
      pyrulefit validate diabetes.rulefit other-hospital.csv -o validation.html
      pyrulefit validate death.rulefit trial.dta --horizon 5 --rival old_score -o validation.docx
    """
    if output is not None:
        check_output(output, (".html", ".htm", ".docx"), [model_file, data, flags["catalog"]])
    elif given := [name for name in ("figures", "title") if flags[name]]:
        raise click.UsageError(f"--{given[0]} is for a report. Name its file with -o.")
    from ._validating import validate_on

    validate_on(model_file, data, output, flags)
