"""The work of ``pyrulefit explain``."""

from pathlib import Path
from typing import Any

import click
import pandas as pd

from pyrulefit._cli._fitting import open_model
from pyrulefit._cli._messages import say
from pyrulefit._cli._new_rows import read_new_rows, tell_of_event
from pyrulefit._cli._outcome import class_named
from pyrulefit._cli._printing import print_importance
from pyrulefit._cli._roles import Roles
from pyrulefit._cli._tables import DataFile, Flags, beside
from pyrulefit._data.files import write_csv
from pyrulefit._data.messages import count, warn
from pyrulefit._estimators.base import fitted_of
from pyrulefit._model.fitted import Fitted
from pyrulefit._shapley.explain import explain
from pyrulefit._shapley.explanation import Explanation


def explain_file(model_file: Path, data: Path, output: Path, flags: Flags) -> None:
    model = open_model(model_file)
    fitted, level = fitted_of(model), flags["level"]
    question, file = _question(fitted, flags), DataFile(data, flags)
    # Weights that were given for the background need not be in both files.
    is_for_background = "background" in question and flags["weights"] not in file.names
    new = read_new_rows(model, file, Roles({}) if is_for_background else file.roles(), flags)
    weights = new.roles.values(new.table, "weights")
    say(f"Explaining {count(len(new.table), 'row')}.")
    # A fixed seed, since the values on the response scale may be sampled.
    explanation = explain(model, new.table, sample_weight=weights, random_state=1, **question)
    tell_of_event(model, flags["event"])
    X = new.table[fitted.ensemble.schema.names]
    results = explanation.values.reindex(X.index) if flags["wide"] else _long(explanation, X, level)
    baseline = results[[]].assign(baseline=explanation.baseline)
    write_csv(beside(new.kept.loc[results.index], beside(results, baseline)), output, index=False)
    print_importance(explanation, level)
    is_unweighted = weights is None and fitted.record.study.is_weighted
    click.echo(
        f"The scale is: {explanation.outcome}. This table is of the "
        f"{count(len(explanation.values), 'row')} explained here"
        f"{', without the --weights of the fit' * is_unweighted}. A predictor that matters in the "
        "whole cohort can do little in a few of its rows."
    )


def _question(fitted: Fitted, flags: Flags) -> dict[str, Any]:
    """The arguments of ``explain`` that say what is explained, and against which rows."""
    family, time, event = fitted.family, flags["horizon"], flags["event"]
    question = {
        "scale": flags["scale"] or ("link" if time is None else "response"),
        "time": time,
        "output": None if event is None else class_named(family, event),
    }
    if flags["background"] is None:
        return question
    file, roles = DataFile(flags["background"], flags), Roles.remembered(fitted.record.reading)
    weights = file.named("weights") or [n for n in roles.names("weights") if n in file.names]
    roles = Roles({"weights": weights} if weights else {})
    if "weights" in roles:
        say(f"The background is weighted by {roles['weights']!r}.")
    elif fitted.record.study.is_weighted:
        warn(f"The rows of {file.path.name} are not weighted.", "Name their weights in --weights.")
    table = file.read_for_model(fitted.ensemble.schema, fitted.record.reading, roles)
    return question | {"background": table, "background_weights": roles.values(table, "weights")}


def _long(explanation: Explanation, X: pd.DataFrame, level: float) -> pd.DataFrame:
    """A line for each row and predictor, without a value where the model cannot use the row."""
    cells = pd.MultiIndex.from_product([X.index, X.columns], names=["row", "predictor"])
    table = explanation.to_frame(level).set_index(["row", "predictor"]).reindex(cells)
    table["value"] = X.to_numpy(dtype=object).ravel()
    bounds = [] if explanation.has_intervals else ["lower", "upper"]
    return table.drop(columns=bounds).reset_index("predictor")
