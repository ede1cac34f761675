"""``pyrulefit fit``."""

from pathlib import Path
from typing import Any

import click

from . import _options as options
from ._messages import with_flags
from ._paths import MODEL_SUFFIXES, check_output

_SHOWN = ["term", "support", "coefficient", "lower", "upper", "odds_ratio", "stability"]


@click.command(cls=options.Command, short_help="Fit a model to a data file and save it.")
@click.argument("data", type=options.INPUT)
@click.option("--outcome", required=True, metavar="COLUMN", help="Numeric, or with two values.")
@options.output_option("The model file to write, ending in .rulefit.")
@options.jobs_option
@options.quiet_option
@options.model_options
@options.column_options
@options.label_option
@options.cell_options
@options.layout_options
def fit(data: Path, outcome: str, output: Path, **flags: Any) -> None:
    """Fit a rule ensemble to DATA, save it, and print its most important terms.

    DATA is a CSV, TSV, Excel, SPSS, Stata, SAS or Parquet file. The saved model holds none of its
    rows.

    \b
    Example:
      pyrulefit fit cohort.sav --outcome chol --exclude id -o chol.rulefit
    """
    check_output(output, MODEL_SUFFIXES, [data, flags["catalog"]])
    from ._fitting import fit_model, prepare, save_model
    from ._printing import print_table
    from ._tables import DataFile

    model, X, y = prepare(DataFile(data, flags), outcome, flags)
    save_model(fit_model(model, X, y), output)
    summary = model.summary(max_terms=10).filter(_SHOWN).rename_axis(columns=None)
    if summary.empty:
        click.echo("No term was kept: the model predicts the same for every row.")
    else:
        print_table(summary, "term")
    if model.diagnostics().converged and not model.diagnostics().table.empty:
        click.echo(with_flags(model.diagnostics().message))
