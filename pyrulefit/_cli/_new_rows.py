"""What ``predict`` and ``explain`` both start from."""

from pathlib import Path

import pandas as pd

from pyrulefit._cli._fitting import open_model
from pyrulefit._cli._messages import say
from pyrulefit._cli._tables import DataFile, Flags
from pyrulefit._data.messages import count
from pyrulefit._data.schema import level_label
from pyrulefit._models.rulefit import RuleFitModel


def read_new_rows(
    model_file: Path, data: Path, flags: Flags
) -> tuple[RuleFitModel, pd.DataFrame, pd.DataFrame]:
    """The model, its predictors and the columns to copy, both indexed by place in the file."""
    model, remembered = open_model(model_file)
    file, ensemble, record = DataFile(data, flags), model._ensemble, model._state.record
    X = file.read_for_model(ensemble.schema, remembered)
    if record.classes:
        say(f"The event is {level_label(record.event)!r} in {record.outcome!r}.")
    if ensemble.filler is not None and (n_gappy := X.isna().any(axis=1).sum()):
        say(f"Gaps in {count(n_gappy, 'row')} are filled in from each row's other predictors.")
    return model, X.reset_index(drop=True), file.read_kept(ensemble.schema, X.index)
