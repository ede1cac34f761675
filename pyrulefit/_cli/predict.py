"""``pyrulefit predict``."""

from pathlib import Path
from typing import Any

import click

from . import _options as options
from ._messages import say
from ._paths import check_output


@click.command(cls=options.Command, short_help="Predict a file's rows with a saved model.")
@click.argument("model_file", metavar="MODEL", type=options.INPUT)
@click.argument("data", type=options.INPUT)
@options.output_option("The CSV file to write.")
@options.keep_option
@click.option(
    "--interval",
    type=click.Choice(["mean", "observation", "none"]),
    help="Bounds on the expected outcome, or on a new person's own. By default mean, or none "
    "after a lasso fit.",
)
@options.level_option
@options.quiet_option
@options.cell_options
@options.layout_options
def predict(
    model_file: Path, data: Path, output: Path, interval: str | None, level: float, **flags: Any
) -> None:
    """Predict the rows of DATA with a MODEL that fit saved. This needs no R.

    The output has a line for each row, in order: its number, the columns that are not predictors,
    the prediction with its interval, and n_missing, the count of gaps in its predictors. For a
    yes/no outcome the prediction is the probability of the event. The missing codes of the fit
    apply to DATA too.

    \b
    Example:
      pyrulefit predict chol.rulefit new.csv --keep id -o predictions.csv
    """
    check_output(output, (".csv",), [model_file, data, flags["catalog"]])
    import pandas as pd

    from pyrulefit._data.files import write_csv
    from pyrulefit._data.messages import count
    from pyrulefit._families.family import Feature
    from pyrulefit._models.rulefit import fitted_of

    from ._new_rows import read_new_rows
    from ._tables import beside

    model, X, kept = read_new_rows(model_file, data, flags)
    fitted = fitted_of(model)
    rows, words = fitted.ensemble.rows(X), fitted.family.words
    results = pd.DataFrame({words.mean: rows.spread(fitted.mean(rows.x))})
    kind = interval or ("mean" if fitted.ensemble.n_draws else "none")
    if kind == "observation" and not fitted.family.supports(Feature.OBSERVATION_INTERVAL):
        raise click.UsageError(f"There is no --interval observation for {words.outcome}. Use mean.")
    if kind != "none":
        results["lower"], results["upper"] = model.predict_interval(X, level=level, kind=kind)
    results["n_missing"] = pd.isna(rows.given).sum(axis=1)
    write_csv(beside(kept, results), output, index=False)
    say(f"Wrote {count(len(results), 'row')} to {output}.")
