"""What ``predict`` and ``explain`` both start from."""

from pathlib import Path

import pandas as pd

from pyrulefit._cli._messages import say
from pyrulefit._cli._tables import DataFile, Flags
from pyrulefit._data.messages import count
from pyrulefit._data.schema import level_label
from pyrulefit._models.checks.extrapolation import warn_of_extrapolation
from pyrulefit._models.loading import load
from pyrulefit._models.rulefit import RuleFitModel, fitted_of


def read_new_rows(
    model_file: Path, data: Path, flags: Flags
) -> tuple[RuleFitModel, pd.DataFrame, pd.DataFrame]:
    """The model, its predictors and the columns to copy, both indexed by place in the file."""
    model = load(model_file)
    file, fitted = DataFile(data, flags), fitted_of(model)
    ensemble, record = fitted.ensemble, fitted.record
    X = file.read_for_model(ensemble.schema, record.reading)
    warn_of_extrapolation(fitted, ensemble.encode(ensemble.schema.align(X)))
    if (event := fitted.family.event) is not None:
        say(f"The event is {level_label(event)!r} in {record.outcome!r}.")
    if ensemble.filler is not None and (n_gappy := X.isna().any(axis=1).sum()):
        say(f"Gaps in {count(n_gappy, 'row')} are filled in from each row's other predictors.")
    return model, X.reset_index(drop=True), file.read_kept(ensemble.schema, X.index)
