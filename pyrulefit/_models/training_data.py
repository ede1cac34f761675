"""Checking and coding the table and outcome that a model is fitted to."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.utils import column_or_1d

from pyrulefit._data.arrays import Floats
from pyrulefit._data.messages import count, listed, warn
from pyrulefit._data.schema import Column, Schema, as_frame, has_names, refuse_tiny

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


def numeric_outcome(outcome: pd.Series) -> Floats:
    try:
        y = np.asarray(Column(str(outcome.name)).encode(outcome))
    except ValueError as error:
        hint = " For a yes/no outcome, use RuleFitClassifier." if outcome.nunique() == 2 else ""
        raise ValueError(f"The outcome cannot be used. {error}{hint}") from None
    if np.ptp(y) == 0:
        raise ValueError(
            f"The outcome {outcome.name!r} is constant: it is {y[0]:g} in every row. "
            "Choose an outcome that varies."
        )
    refuse_tiny(str(outcome.name), y)
    return y


def outcome_classes(outcome: pd.Series) -> np.ndarray:
    """The two labels, sorted as scikit-learn expects."""
    labels = label_array(outcome.drop_duplicates().tolist())
    if labels.dtype.kind == "f" and not np.isfinite(labels).all():
        raise ValueError(f"The outcome {outcome.name!r} holds infinity. Correct those rows.")
    if len(labels) == 1:
        raise ValueError(
            f"The outcome {outcome.name!r} has one class only, {listed(labels)}. A classifier "
            "needs rows both with and without the event."
        )
    if len(labels) > 2:
        is_continuous = labels.dtype.kind == "f" and (labels % 1).any()
        raise ValueError(
            f"Only binary classification is supported. The outcome {outcome.name!r} "
            f"{'is continuous, with' if is_continuous else 'has'} the values {listed(labels)}. "
            "Recode it into two classes, or use RuleFitRegressor for a numeric outcome."
        )
    try:
        return np.sort(labels)
    except TypeError:
        return label_array(sorted(labels, key=str))


def label_array(labels: list[Any]) -> np.ndarray:
    """The labels unchanged, where NumPy would turn a mix into text or tuples into a matrix."""
    plain = [label.item() if isinstance(label, np.generic) else label for label in labels]
    kinds = set(map(type, plain))
    if kinds <= {int, float} or kinds in ({bool}, {str}):
        return np.array(plain)
    return np.fromiter(plain, dtype=object)
