"""``pyrulefit explain``."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from . import _options as options
from ._messages import say
from ._paths import check_output

if TYPE_CHECKING:
    import pandas as pd

    from pyrulefit._shapley.explanation import Explanation


@click.command(cls=options.Command, short_help="Give a file's rows their Shapley values.")
@click.argument("model_file", metavar="MODEL", type=options.INPUT)
@click.argument("data", type=options.INPUT)
@options.output_option("The CSV file to write.")
@options.keep_option
@click.option(
    "--wide", is_flag=True, help="One line for each row and a column for each predictor; no bounds."
)
@options.level_option
@options.quiet_option
@options.cell_options
@options.layout_options
def explain(
    model_file: Path, data: Path, output: Path, wide: bool, level: float, **flags: Any
) -> None:
    """Write the Shapley values of the rows of DATA under a MODEL, and print the importances.

    The output has a line for each row and predictor, with its credible interval. A row's values
    and the baseline add up to its prediction, as log odds for a yes/no outcome. The background is
    the training data. This needs no R.

    \b
    Example:
      pyrulefit explain chol.rulefit new.csv --keep id -o shapley.csv
    """
    check_output(output, (".csv",), [model_file, data, flags["catalog"]])
    from pyrulefit._data.files import write_csv
    from pyrulefit._data.messages import count
    from pyrulefit._shapley.explain import explain as explain_rows

    from ._new_rows import read_new_rows
    from ._printing import print_importance
    from ._tables import beside

    model, X, kept = read_new_rows(model_file, data, flags)
    say(f"Explaining {count(len(X), 'row')}.")
    explanation = explain_rows(model, X)
    results = explanation.values.reindex(X.index) if wide else _long(explanation, X, level)
    baseline = results[[]].assign(baseline=explanation.baseline)
    write_csv(beside(kept.loc[results.index], beside(results, baseline)), output, index=False)
    print_importance(explanation, level)
    click.echo(
        f"This table is of the {count(len(explanation.values), 'row')} explained here. A predictor "
        "that matters in the whole cohort can do little in a few of its rows."
    )
    say(f"Wrote {output}.")


def _long(explanation: "Explanation", X: "pd.DataFrame", level: float) -> "pd.DataFrame":
    """A row that the model cannot use keeps its lines, without Shapley values."""
    import pandas as pd

    cells = pd.MultiIndex.from_product([X.index, X.columns], names=["row", "predictor"])
    table = explanation.to_frame(level).set_index(["row", "predictor"]).reindex(cells)
    table["value"] = X.to_numpy(dtype=object).ravel()
    bounds = [] if explanation.has_intervals else ["lower", "upper"]
    return table.drop(columns=bounds).reset_index("predictor")
