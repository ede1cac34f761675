"""``pyrulefit fit``."""

from pathlib import Path
from typing import Any

import click

from . import _options as options
from ._combinations import check_combinations
from ._messages import echo, with_flags
from ._paths import MODEL_SUFFIXES, check_output


@click.command(cls=options.Command, short_help="Fit a model to a data file and save it.")
@click.argument("data", type=options.INPUT)
@click.option("--outcome", required=True, metavar="COLUMN", help=options.OUTCOME_HELP)
@options.output_option(
    "The model file to write, ending in .rulefit. With --exposure it can be left out, or be a "
    ".csv file for the table of effects.",
    required=False,
)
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
def fit(data: Path, output: Path | None, **flags: Any) -> None:
    """Fit a rule ensemble to DATA, save it, and print its most important terms.

    With --exposure it prints that predictor's effect instead. With --by alone it adds what matters
    in each group. DATA is a CSV, TSV, Excel, SPSS, Stata, SAS, R or Parquet file. The saved model
    holds none of its rows.

    \b
    Examples:
      pyrulefit fit cohort.sav --outcome chol --exclude id -o chol.rulefit
      pyrulefit fit cohort.sav --outcome died --time years --exposure smoke --by sex
    """
    check_combinations(flags)
    has_exposure = flags["exposure"] is not None
    if output is None and not has_exposure:
        raise click.UsageError("Missing option '-o' / '--output', the model file to write.")
    if flags["horizon"] is not None and not has_exposure:
        raise click.UsageError(
            "In a fit, --horizon is only for the effect of an --exposure. The model holds the "
            "risks by every time: give --horizon to predict, explain or report."
        )
    if output is not None:
        suffixes = (*MODEL_SUFFIXES, ".csv") if has_exposure else MODEL_SUFFIXES
        check_output(output, suffixes, [data, flags["catalog"]])
    from ._new_model import fit_model, prepare
    from ._printing import print_terms, print_verdicts_by_group
    from ._saved_model import save_model
    from ._tables import DataFile

    model, rows = prepare(DataFile(data, flags), flags)
    fit_model(model, rows)
    is_table = output is not None and output.suffix.lower() == ".csv"
    if output is not None and not is_table:
        save_model(model, output)
    if has_exposure:
        from ._effect_table import show_effects

        show_effects(model, rows, flags["level"], flags["horizon"], output if is_table else None)
    else:
        print_terms(model, flags["level"])
        print_verdicts_by_group(model, rows.X, flags["level"])
    if model.diagnostics().converged and not model.diagnostics().table.empty:
        echo(with_flags(model.diagnostics().message))
