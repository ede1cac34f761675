"""``pyrulefit fit``."""

from pathlib import Path
from typing import Any

import click

from . import _options as options
from ._combinations import check_combinations
from ._messages import with_flags
from ._paths import MODEL_SUFFIXES, check_output


@click.command(cls=options.Command, short_help="Fit a model to a data file and save it.")
@click.argument("data", type=options.INPUT)
@click.option("--outcome", required=True, metavar="COLUMN", help=options.OUTCOME_HELP)
@options.output_option("The model file to write, ending in .rulefit.")
@options.level_option
@options.jobs_option
@options.quiet_option
@options.outcome_options
@options.study_options
@options.model_options
@options.column_options
@options.label_option
@options.cell_options
@options.layout_options
def fit(data: Path, output: Path, **flags: Any) -> None:
    """Fit a rule ensemble to DATA, save it, and print its most important terms.

    With --exposure it prints that predictor's effect instead. DATA is a CSV, TSV, Excel, SPSS,
    Stata, SAS, R or Parquet file. The saved model holds none of its rows.

    \b
    Examples:
      pyrulefit fit cohort.sav --outcome chol --exclude id -o chol.rulefit
      pyrulefit fit cohort.sav --outcome died --time years --exposure smoke --by sex
    """
    check_combinations(flags)
    check_output(output, MODEL_SUFFIXES, [data, flags["catalog"]])
    from ._fitting import fit_model, prepare, save_model
    from ._printing import print_terms
    from ._tables import DataFile

    model, rows = prepare(DataFile(data, flags), flags)
    fit_model(model, rows)
    save_model(model, output)
    print_terms(model, flags["level"])
    if model.diagnostics().converged and not model.diagnostics().table.empty:
        click.echo(with_flags(model.diagnostics().message))
