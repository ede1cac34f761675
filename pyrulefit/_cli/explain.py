"""``pyrulefit explain``. Each function imports what is heavy itself, so that --help is quick."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from . import _options as options
from ._messages import echo, say
from ._paths import check_output

if TYPE_CHECKING:
    import pandas as pd

    from pyrulefit._model.fitted import Fitted
    from pyrulefit._shapley.explanation import Explanation

    from ._roles import Roles
    from ._tables import DataFile, Flags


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
    _explain_file(model_file, data, output, flags)
    say(f"Wrote {output}.")


def _explain_file(model_file: Path, data: Path, output: Path, flags: Flags) -> None:
    from pyrulefit._data.files import write_csv
    from pyrulefit._data.messages import count
    from pyrulefit._estimators.base import fitted_of
    from pyrulefit._shapley.explain import explain as shapley_values

    from ._new_rows import read_new_rows, tell_of_event
    from ._printing import print_importance
    from ._saved_model import open_model
    from ._tables import DataFile, beside

    model = open_model(model_file)
    fitted, level = fitted_of(model), flags["level"]
    question, file = _question(fitted, flags), DataFile(data, flags)
    # Weights that were given for the background need not be in both files.
    is_for_background = "background" in question and flags["weights"] not in file.names
    roles = _weights_role(fitted, file, [] if is_for_background else file.named("weights"))
    new = read_new_rows(model, file, roles | _people_roles(fitted, file), flags)
    weights = _weights(roles, new.table)
    say(f"Explaining {count(len(new.table), 'row')}.")
    # A fixed seed, since the values on the response scale may be sampled.
    explanation = shapley_values(
        model, new.table, sample_weight=weights, random_state=1, **question
    )
    tell_of_event(model, flags["event"])
    X = new.table[fitted.ensemble.schema.names]
    results = explanation.values.reindex(X.index) if flags["wide"] else _long(explanation, X, level)
    baseline = results[[]].assign(baseline=explanation.baseline)
    write_csv(beside(new.kept.loc[results.index], beside(results, baseline)), output, index=False)
    print_importance(explanation, level)
    weighting = ""
    if "weights" in roles:
        weighting = f", weighted by {roles['weights']!r}"
    elif fitted.record.study.had_weights:
        weighting = ", without the --weights of the fit"
    if _people_roles(fitted, file).columns:
        weighting += ", with each person's earliest row only"
    elif fitted.record.people is not None:
        weighting += ", each taken as a person"
    echo(
        f"The scale is: {explanation.outcome}. This table is of the "
        f"{count(len(explanation.values), 'row')} explained here{weighting}. A predictor that "
        "matters in the whole cohort can do little in a few of its rows."
    )


def _weights_role(fitted: Fitted, file: DataFile, given: list[str]) -> Roles:
    """The column in --weights, or else that of the fit if the file has it."""
    from ._roles import Roles

    remembered = Roles.remembered(fitted.record).names("weights")
    names = given or [name for name in remembered if name in file.names]
    return Roles({"weights": names} if names else {})


def _people_roles(fitted: Fitted, file: DataFile) -> Roles:
    """The columns that show each person's earliest row, if the fit had them and the file has."""
    from ._roles import Roles

    people = fitted.record.people
    if people is None or not {people.id_column, people.entry_column} <= set(file.names):
        return Roles({})
    return Roles({"id": [str(people.id_column)], "entry": [str(people.entry_column)]})


def _weights(roles: Roles, table: pd.DataFrame) -> pd.Series:
    """The rows' weights, or equal ones. The caller says when a weighted model gets those."""
    import pandas as pd

    return table[roles["weights"]] if "weights" in roles else pd.Series(1.0, table.index)


def _question(fitted: Fitted, flags: Flags) -> dict[str, Any]:
    """The arguments of ``explain`` that say what is explained, and against which rows."""
    from pyrulefit._data.messages import warn

    from ._outcome import class_named
    from ._tables import DataFile

    family, time, event = fitted.family, flags["horizon"], flags["event"]
    question = {
        "scale": flags["scale"] or ("link" if time is None else "response"),
        "time": time,
        "output": None if event is None else class_named(family, event),
    }
    if flags["background"] is None:
        return question
    file = DataFile(flags["background"], flags)
    roles = _weights_role(fitted, file, file.named("weights")) | _people_roles(fitted, file)
    if "weights" in roles:
        say(f"The background is weighted by {roles['weights']!r}.")
    elif fitted.record.study.had_weights:
        warn(f"The rows of {file.path.name} are not weighted.", "Name their weights in --weights.")
    table = file.read_for_model(fitted.ensemble.schema, fitted.record.reading, roles)
    return question | {"background": table, "background_weights": _weights(roles, table)}


def _long(explanation: Explanation, X: pd.DataFrame, level: float) -> pd.DataFrame:
    """A line for each row and predictor, without a value where the model cannot use the row."""
    import pandas as pd

    cells = pd.MultiIndex.from_product([X.index, X.columns], names=["row", "predictor"])
    table = explanation.to_frame(level).set_index(["row", "predictor"]).reindex(cells)
    table["value"] = X.to_numpy(dtype=object).ravel()
    bounds = [] if explanation.has_intervals else ["lower", "upper"]
    return table.drop(columns=bounds).reset_index("predictor")
