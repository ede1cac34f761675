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
@click.option(
    "--horizon",
    multiple=True,
    metavar="T,U",
    callback=options.times,
    help="For a survival model, the times by which risks are wanted. Without it you get hazard "
    "ratios.",
)
@click.option(
    "--event", metavar="VALUE", help="Only this class, or another competing cause than the fit's."
)
@click.option(
    "--person-time", metavar="COLUMN", help="Each row's time at risk, to turn rates into counts."
)
@options.level_option
@options.quiet_option
@options.cell_options
@options.layout_options
def predict(model_file: Path, data: Path, output: Path, **flags: Any) -> None:
    """Predict the rows of DATA with a MODEL that fit saved. This needs no R.

    The output has a line for each row, in order: its number, the columns that are not predictors,
    the prediction with its interval, and n_missing, the count of gaps in its predictors. The
    prediction is a mean, a rate, the probability of the event or of each class, or the risk by
    each --horizon. The missing codes of the fit apply to DATA too.

    \b
    Examples:
      pyrulefit predict chol.rulefit new.csv --keep id -o predictions.csv
      pyrulefit predict death.rulefit new.csv --horizon 1,5 -o risks.csv
    """
    check_output(output, (".csv",), [model_file, data, flags["catalog"]])
    from pyrulefit._data.files import write_csv
    from pyrulefit._data.messages import count
    from pyrulefit._estimators.base import fitted_of

    from ._fitting import open_model
    from ._new_rows import read_new_rows, tell_of_event
    from ._predicting import check_request, predictions
    from ._tables import DataFile, beside

    model = open_model(model_file)
    check_request(fitted_of(model), flags)
    tell_of_event(model, flags["event"])
    file = DataFile(data, flags)
    new = read_new_rows(model, file, file.roles(), flags)
    results = predictions(model, new, flags)
    write_csv(beside(new.kept, results), output, index=False)
    say(f"Wrote {count(len(results), 'row')} to {output}.")
