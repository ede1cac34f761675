"""Checking and coding the table and outcome that a model is fitted to."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.utils import column_or_1d

from pyrulefit._data.arrays import Floats
from pyrulefit._data.messages import count, warn
from pyrulefit._data.schema import Schema, as_frame, has_names

_LEAST_ROWS = 3
_CURE = 'Fit with missing="drop" to leave those rows out, or missing="impute" to keep them.'


class TrainingData(NamedTuple):
    """The rows to fit. ``x`` has gaps only if they are to be imputed."""

    schema: Schema
    x: Floats
    outcome: pd.Series
    n_dropped: int

    def ranges(self) -> dict[str, list[float]]:
        return {
            column.name: [float(np.nanmin(values)), float(np.nanmax(values))]
            for column, values in zip(self.schema.columns, self.x.T, strict=True)
            if column.is_numeric
        }


def training_data(X: Any, y: Any, missing: str) -> TrainingData:
    frame = as_frame(X)
    outcome = as_outcome(y, len(frame))
    _warn_if_reordered(X, y)
    schema = Schema.infer(frame, named=has_names(X))
    x = schema.encode(frame)
    dropped = outcome.isna().to_numpy()
    if missing == "raise":
        schema.refuse_gaps(x, _CURE)
        if dropped.any():
            raise ValueError(
                f"The outcome {outcome.name!r} has {count(dropped.sum(), 'missing value')} (NaN). "
                'Fit with missing="drop" to leave those rows out.'
            )
    elif missing == "drop":
        dropped = dropped | np.isnan(x).any(axis=1)
    if (n_kept := int((~dropped).sum())) < _LEAST_ROWS:
        raise ValueError(
            f"A fit needs at least {_LEAST_ROWS} usable rows, but there is "
            f"{count(n_kept, 'sample')} of {len(frame):,}. Add rows, or leave out the columns "
            "with the most gaps."
        )
    if dropped.any():
        cause = "missing values" if missing == "drop" else "a missing outcome"
        warn(f"Dropped {count(dropped.sum(), 'row')} of {len(frame):,} with {cause}.")
        # A level that only dropped rows had is not one that the model has seen.
        schema = Schema.infer(frame[~dropped], named=schema.named)
        x = schema.encode(frame[~dropped])
    return TrainingData(schema, x, outcome[~dropped], int(dropped.sum()))


def _warn_if_reordered(X: Any, y: Any) -> None:
    if not (isinstance(X, pd.DataFrame) and isinstance(y, pd.Series | pd.DataFrame)):
        return
    if not X.index.equals(y.index) and set(X.index) == set(y.index):
        warn(
            "X and y have the same row labels in another order. Rows are paired by place, not by "
            "label: pass y.loc[X.index] to pair by label, or y.to_numpy() if this order is right."
        )


def as_outcome(y: Any, n_rows: int) -> pd.Series:
    if y is None:
        raise ValueError("A fit requires y to be passed, but the target y is None.")
    if isinstance(y, pd.DataFrame) and y.shape[1] == 1:
        y = y.iloc[:, 0]
    if not isinstance(y, pd.Series):
        # As objects, so that a NaN among text labels does not become the label "nan".
        values = np.array(y, dtype=object) if isinstance(y, list | tuple) else y
        y = pd.Series(column_or_1d(values, warn=True)).infer_objects()
        y = y.mask(np.ma.getmaskarray(values).ravel()) if np.ma.is_masked(values) else y
    if len(y) != n_rows:
        raise ValueError(f"X has {n_rows:,} rows, but y has {len(y):,}. They must match.")
    return y.rename("y" if y.name is None else str(y.name))
