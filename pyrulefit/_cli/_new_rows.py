"""What ``predict`` and ``explain`` both start from."""

import warnings
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from pyrulefit._cli._messages import say
from pyrulefit._cli._tables import DataFile, Flags
from pyrulefit._data.files._column import spell
from pyrulefit._data.messages import count, listed
from pyrulefit._data.schema import level_label
from pyrulefit._models.loading import load
from pyrulefit._models.rulefit import RuleFitModel, fitted_of

# As a share of the training range. New rows often lie a little outside it.
_FAR = 0.1


def read_new_rows(
    model_file: Path, data: Path, flags: Flags
) -> tuple[RuleFitModel, pd.DataFrame, pd.DataFrame]:
    """The model, its predictors and the columns to copy, both indexed by place in the file."""
    model = load(model_file)
    file, fitted = DataFile(data, flags), fitted_of(model)
    ensemble, record = fitted.ensemble, fitted.record
    X = file.read_for_model(ensemble.schema, record.reading)
    _warn_of_far_values(X, record.ranges)
    if (event := fitted.family.event) is not None:
        say(f"The event is {level_label(event)!r} in {record.outcome!r}.")
    if ensemble.filler is not None and (n_gappy := X.isna().any(axis=1).sum()):
        say(f"Gaps in {count(n_gappy, 'row')} are filled in from each row's other predictors.")
    return model, X.reset_index(drop=True), file.read_kept(ensemble.schema, X.index)


def _warn_of_far_values(X: pd.DataFrame, ranges: Mapping[str, list[float]]) -> None:
    """One 999 or a slipped decimal point would otherwise give a confident, absurd result."""
    for name, (low, high) in ranges.items():
        values = pd.to_numeric(X[name], errors="coerce").to_numpy(float)
        margin = (high - low) * _FAR
        far = np.flatnonzero((values < low - margin) | (values > high + margin))
        if len(far):
            cells = listed((f"{spell(values[k])} in row {k + 1}" for k in far), quote=False)
            warnings.warn(
                f"Column {name!r} has values well outside those that the model was fitted on "
                f"({low:g} to {high:g}): {cells}. Their results cannot be trusted. Correct them, "
                "or name a code for a gap in --missing-codes.",
                stacklevel=1,
            )
