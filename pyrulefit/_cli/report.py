"""``pyrulefit report``."""

from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from . import _options as options
from ._combinations import check_combinations
from ._messages import say
from ._paths import MODEL_SUFFIXES, check_output

_ONLY_FOR_FITTING = (
    *("family", "event", "exposure", "by", "effects"),
    *("missing", "shrinkage", "rules", "unpenalized", "rule_sets", "set", "seed"),
    *("columns", "exclude", "categorical", "ordered", "save_model"),
)

_validation_options = options.section(
    "Validation (by default 5 folds, or a held-out fifth of over 10,000 rows)",
    (
        "--folds",
        "Cross-validate. Each fold is one more fit.",
        {"type": click.IntRange(min=2), "metavar": "N"},
    ),
    (
        "--holdout",
        "Hold out this share of the rows from one more fit.",
        {"type": options.SHARE, "metavar": "SHARE"},
    ),
    ("--test", "Test on another file, which needs no more fits.", {"type": options.INPUT}),
    ("--no-validation", "Say nothing of performance.", {"is_flag": True}),
)


@click.command(cls=options.Command, short_help="Analyse a data file and write a report.")
@click.argument("data", type=options.INPUT)
@click.option("--outcome", metavar="COLUMN", help=options.OUTCOME_HELP)
@options.output_option("The file to write, ending in .html, or in .docx for Word.")
@click.option(
    "--figures",
    type=click.Choice(["pdf", "svg"]),
    help="Also save each figure in this format, in a folder named after the report.",
)
@click.option("--title", help="The report's heading.")
@click.option(
    "--person",
    type=click.IntRange(min=1),
    metavar="N",
    help="The row whose values the report shows and explains, from 1 below the header. By "
    "default one with a high prediction.",
)
@click.option("--no-person", is_flag=True, help="Show no participant's row.")
@click.option("--save-model", type=options.OUTPUT, help="Also save the model, as a .rulefit file.")
@click.option(
    "--model", "model_file", type=options.INPUT, help="Use a model that was fitted on DATA."
)
@options.level_option
@options.jobs_option
@options.quiet_option
@options.outcome_options
@options.study_options
@_validation_options
@options.model_options
@options.column_options
@options.label_option
@options.cell_options
@options.layout_options
def report(data: Path, output: Path, model_file: Path | None, **flags: Any) -> None:
    """Fit a rule ensemble to DATA, validate it, and write a report as one HTML or Word file.

    DATA is a CSV, TSV, Excel, SPSS, Stata, SAS, R or Parquet file. Gaps in predictors are imputed,
    and rows without an outcome are left out. The report shows one participant's row unless you
    give --no-person.

    \b
    Examples:
      pyrulefit report cohort.csv --outcome chol --exclude id -o report.html
      pyrulefit report trial.dta --outcome relapse --exposure arm --cluster site -o trial.docx
      pyrulefit report cohort.sav --outcome chol --by ethnicity -o groups.docx
    """
    _check_flags(model_file, flags)
    if flags["test"] and flags["test"].samefile(data):
        raise click.UsageError("--test is DATA itself. Give other rows, or use --folds.")
    inputs = [data, model_file, flags["test"], flags["catalog"]]
    check_output(output, (".html", ".htm", ".docx"), inputs)
    if flags["save_model"]:
        check_output(flags["save_model"], MODEL_SUFFIXES, inputs)
    from ._reporting import report_on

    report_on(data, output, model_file, flags)
    say(f"Wrote {output}.")


def _check_flags(model_file: Path | None, flags: dict[str, Any]) -> None:
    for rivals in (("folds", "holdout", "test", "no_validation"), ("person", "no_person")):
        if len(given := [options.flag_of(name) for name in rivals if flags[name]]) > 1:
            raise click.UsageError(f"Give only one of {' and '.join(given)}.")
    if flags["outcome"] is None and model_file is None:
        raise click.UsageError("Missing option '--outcome', the column to predict.")
    source = click.get_current_context().get_parameter_source
    given = [
        options.flag_of(name)
        for name in _ONLY_FOR_FITTING
        if source(name) is ParameterSource.COMMANDLINE
    ]
    if model_file and given:
        raise click.UsageError(f"{given[0]} has no use with --model, which is fitted already.")
    if model_file is None:
        check_combinations(flags)
