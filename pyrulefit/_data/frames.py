"""Any kind of table that a user passes, as a DataFrame with distinct names."""

import re
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.utils import check_array

from pyrulefit._data.errors import InputError
from pyrulefit._data.messages import listed
from pyrulefit._data.names import respelt_names


def has_names(X: Any) -> bool:
    return any(isinstance(name, str) for name in _column_names(X))


def _column_names(X: Any) -> Any:
    # An Arrow table's ``columns`` are its arrays.
    return X.schema.names if hasattr(X, "num_columns") else getattr(X, "columns", ())


def as_frame(X: Any, *, only: list[str] | None = None) -> pd.DataFrame:
    """Any table, or ``only`` some of its columns, as a DataFrame with distinct text names."""
    if hasattr(X, "to_pandas"):
        X = X.to_pandas()
    if isinstance(X, pd.Series):
        raise InputError(
            "X is a Series, but a table is needed.",
            "Reshape your data with double brackets: "
            "table.iloc[[row]] for one row, or table[[name]] for one predictor.",
        )
    if issparse(X):
        raise TypeError(
            "X is sparse, but dense data is required. Factors need no encoder, so pass them as "
            "they are; or set the encoder's sparse_output=False, or call X.toarray()."
        )
    if not isinstance(X, pd.DataFrame):
        X = np.array(X, dtype=object) if isinstance(X, list) else X
        X = pd.DataFrame(X).to_numpy() if np.ma.is_masked(X) else X
        X = pd.DataFrame(check_array(X, dtype=None, ensure_all_finite=False), copy=False)
    if 0 in X.shape:
        raise InputError(f"X is empty: it has {X.shape[0]} rows and {X.shape[1]} columns.")
    prefix = "" if has_names(X) else "x"
    names = pd.Index([f"{prefix}{name}" for name in X.columns])
    if only is not None:
        wanted = {found: name for name, found in respelt_names(only, names).items()}
        names = pd.Index([wanted.get(name, name) for name in names]) if wanted else names
        X, names = X.loc[:, names.isin(only)], names[names.isin(only)]
    if names.has_duplicates:
        raise InputError(
            f"More than one column is named {listed(names[names.duplicated()].unique())}.",
            "Rename or drop the repeats.",
        )
    return X.set_axis(names, axis=1)


def without_names(frame: pd.DataFrame) -> pd.DataFrame:
    """A table that ``as_frame`` named, with its integer labels again, or else with positions."""
    labels = [re.fullmatch(r"x(-?[0-9]+)", name) for name in frame.columns]
    numbers = [int(label[1]) for label in labels if label]
    return frame.set_axis(numbers if all(labels) else range(len(labels)), axis=1)


def labels_of(*tables: Any) -> dict[Any, Any]:
    """The labels in the ``attrs`` of some tables or columns. An earlier one's take precedence."""
    every = (getattr(table, "attrs", {}).get("labels", {}) for table in reversed(tables))
    return {name: label for labels in every for name, label in labels.items()}
