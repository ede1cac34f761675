"""``pyrulefit validate``. Each function imports what is heavy itself, so that --help is quick."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from . import _options as options
from ._messages import echo, say
from ._paths import REPORT_SUFFIXES, check_output

if TYPE_CHECKING:
    from pyrulefit._families.family import Family

_column_options = options.section(
    "Outcome and study (by default the columns that the fit named)",
    ("--outcome", "The outcome, or with --time the status at that time.", options.COLUMN),
    ("--time", "The time of the event or of censoring, in the units of the fit.", options.COLUMN),
    ("--entry", "When each row came under observation, on the scale of --time.", options.COLUMN),
    ("--id", "Each row's person, where a person has several rows.", options.COLUMN),
    (
        "--baseline-strata",
        "The groups that each have a baseline hazard in the model.",
        options.COLUMN,
    ),
    ("--person-time", "Each row's time at risk, for a model of rates.", options.COLUMN),
    ("--weights", "Sampling or inverse-probability weights.", options.COLUMN),
    ("--cluster", "The person, family, centre, matched set or sampling unit.", options.COLUMNS),
    ("--strata", "A survey's sampling strata.", options.COLUMNS),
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
@options.figures_option
@options.title_option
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
        check_output(output, REPORT_SUFFIXES, [model_file, data, flags["catalog"]])
    elif given := [name for name in ("figures", "title") if flags[name]]:
        raise click.UsageError(f"--{given[0]} is for a report. Name its file with -o.")
    _validate_file(model_file, data, output, flags)


def _validate_file(
    model_file: Path, data: Path, output: Path | None, flags: dict[str, Any]
) -> None:
    from pyrulefit._data.atomic import atomic_path
    from pyrulefit._data.frames import labels_of
    from pyrulefit._data.messages import count
    from pyrulefit._estimators.base import fitted_of
    from pyrulefit._report.external import external_document
    from pyrulefit._report.report import write_document
    from pyrulefit._validation.external import validate as validated

    from ._lists import items
    from ._new_rows import tell_of_event
    from ._outcome import as_in_training
    from ._roles import Roles
    from ._saved_model import open_model, validation_roles
    from ._tables import DataFile

    model, file = open_model(model_file), DataFile(data, flags)
    fitted = fitted_of(model)
    schema, roles = fitted.ensemble.schema, validation_roles(fitted, file)
    columns = {name: _columns(name, fitted.family) for name in items(flags["rival"], file.names)}
    wanted = Roles({"rival": [column for own in columns.values() for column in own]})
    table = file.read_for_model(schema, fitted.record.reading, roles | wanted)
    say(f"Read {count(len(table), 'row')} from {data.name}.")
    tell_of_event(model, None)
    outcome = as_in_training(table[roles["outcome"]], fitted.family)
    X, y, study = roles.dataset(table, schema.names, outcome)
    rivals = {name: table[list(own)].rename(columns=own) for name, own in columns.items()}
    options = {"time": flags["horizon"], "rivals": rivals, "level": flags["level"]}
    comparison = validated(model, X, y, **options, **study)
    echo(repr(comparison))
    if output is None:
        return
    files = {"Model": model_file.name, "New rows": data.name}
    document = external_document(fitted, comparison, labels_of(table), files, flags["title"])
    with atomic_path(output) as temporary:
        write_document(document, output, temporary, flags["figures"])
    say(f"Wrote {output}.")


def _columns(rival: str, family: Family) -> dict[str, str]:
    """The columns of a rival's predictions, each with its class if there are several."""
    from pyrulefit._data.schema import level_label

    if family.event is not None or not family.classes:
        return {rival: rival}
    return {f"{rival}_{label}": label for label in map(level_label, family.classes)}
