"""Checking and coding the table and outcome that a model is fitted to."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.utils import column_or_1d

from pyrulefit._data.arrays import Floats, Ints, Mask
from pyrulefit._data.errors import InputError, parameter
from pyrulefit._data.frames import as_frame, has_names
from pyrulefit._data.messages import count, warn
from pyrulefit._data.schema import Schema
from pyrulefit._families.survival.outcome import as_survival, column_name
from pyrulefit._study.arguments import study_of
from pyrulefit._study.study import Study

UNNAMED_OUTCOME = "y"
_LEAST_ROWS = 3
_DROP = "Fit with " + parameter("missing", "drop") + " to leave those rows out"
_CURE = _DROP + ", or " + parameter("missing", "impute") + " to keep them."


class TrainingData(NamedTuple):
    """The rows to fit, at their ``positions`` in the table. ``x`` has only gaps to be imputed."""

    schema: Schema
    x: Floats
    outcome: pd.Series | pd.DataFrame
    n_dropped: int
    study: Study
    positions: Ints

    def ranges(self) -> dict[str, list[float]]:
        return {
            column.name: [float(np.nanmin(values)), float(np.nanmax(values))]
            for column, values in zip(self.schema.columns, self.x.T, strict=True)
            if column.is_numeric
        }


def training_data(X: Any, y: Any, missing: str, **design: Any) -> TrainingData:
    """The usable rows, coded. ``design`` has any of ``fit``'s study arguments."""
    frame = as_frame(X)
    outcome = as_outcome(y, len(frame))
    warn_if_reordered(X, y=y, **design)
    schema = Schema.infer(frame, named=has_names(X))
    x = schema.encode(frame)
    dropped = lacks_outcome(outcome)
    if missing == "raise":
        schema.refuse_gaps(x, _CURE)
        if dropped.any():
            raise InputError(
                f"The outcome {outcome_name(outcome)!r} has "
                f"{count(dropped.sum(), 'missing value')} (NaN).",
                _DROP + ".",
            )
    elif missing == "drop":
        dropped = dropped | np.isnan(x).any(axis=1)
    has_gaps = dropped
    study, kept = study_of(~dropped, **design) if not dropped.all() else (Study(), ~dropped)
    dropped = ~kept
    if (n_kept := int(kept.sum())) < _LEAST_ROWS:
        raise ValueError(
            f"A fit needs at least {_LEAST_ROWS} usable rows, but there is "
            f"{count(n_kept, 'sample')} of {len(frame):,}. Add rows, or leave out the columns "
            "with the most gaps."
        )
    if has_gaps.any():
        cause = "missing values" if missing == "drop" else "a missing outcome"
        warn(f"Dropped {count(has_gaps.sum(), 'row')} of {len(frame):,} with {cause}.")
    if dropped.any():
        # A level that only dropped rows had is not one that the model has seen.
        schema = Schema.infer(frame[~dropped], named=schema.named)
        x = schema.encode(frame[~dropped])
    return TrainingData(
        schema, x, outcome[~dropped], int(has_gaps.sum()), study, np.flatnonzero(kept)
    )


def warn_if_reordered(X: Any, **arguments: Any) -> None:
    """Warn of each argument that has the row labels of ``X`` in another order."""
    for name, values in arguments.items():
        is_labelled = isinstance(X, pd.DataFrame) and isinstance(values, pd.Series | pd.DataFrame)
        if is_labelled and not X.index.equals(values.index) and set(X.index) == set(values.index):
            warn(
                f"X and {name} have the same row labels in another order. Rows are paired by "
                f"place, not by label: pass {name}.loc[X.index] to pair by label, or "
                f"{name}.to_numpy() if this order is right."
            )


def as_outcome(y: Any, n_rows: int) -> pd.Series | pd.DataFrame:
    if y is None:
        raise ValueError("A fit requires y to be passed, but the target y is None.")
    if (survival := as_survival(y)) is not None:
        y = survival
    elif isinstance(y, pd.DataFrame) and y.shape[1] == 1:
        y = y.iloc[:, 0]
    elif isinstance(y, pd.Categorical | pd.CategoricalIndex):
        y = pd.Series(y)
    elif not isinstance(y, pd.Series):
        # As objects, so that a NaN among text labels does not become the label "nan".
        values = np.array(y, dtype=object) if isinstance(y, list | tuple) else y
        y = pd.Series(column_or_1d(values, warn=True)).infer_objects()
        y = y.mask(np.ma.getmaskarray(values).ravel()) if np.ma.is_masked(values) else y
    if len(y) != n_rows:
        raise ValueError(f"X has {n_rows:,} rows, but y has {len(y):,}. They must match.")
    return (
        y if survival is not None else y.rename(UNNAMED_OUTCOME if y.name is None else str(y.name))
    )


def outcome_name(outcome: pd.Series | pd.DataFrame) -> str:
    return column_name(outcome, "event") if isinstance(outcome, pd.DataFrame) else str(outcome.name)


def lacks_outcome(outcome: pd.Series | pd.DataFrame) -> Mask:
    return pd.DataFrame(outcome).isna().any(axis=1).to_numpy()


def as_single(outcome: pd.Series | pd.DataFrame) -> pd.Series:
    if isinstance(outcome, pd.DataFrame):
        raise InputError("The outcome is a time to an event.", "Fit it with RuleFitSurvival.")
    return outcome
