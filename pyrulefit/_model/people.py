"""Finding the people in a table, for a model that was fitted to several rows for each."""

from typing import Any

import numpy as np
import pandas as pd

from pyrulefit._data.arrays import Floats, Mask
from pyrulefit._data.errors import InputError, either, parameter
from pyrulefit._data.schema import Column
from pyrulefit._families.survival.histories import Histories
from pyrulefit._model.record import FitRecord, PeopleRecord
from pyrulefit._study.arguments import column_of
from pyrulefit._study.digests import unordered_digest

# Repeats of so few rows hardly move a mean, and different people agree that often by chance.
_MOST_SHARE_REPEATED = 0.05


def entry_rows_by_id(people: PeopleRecord, X: Any, is_usable: Mask) -> Mask | None:
    """Each person's earliest usable row, or None if the table's columns do not show it."""
    if people.id_column is None or (ids := column_of(X, people.id_column)) is None:
        return None
    codes = pd.factorize(ids[is_usable])[0]
    if (codes < 0).any():
        raise InputError(f"{people.id_column!r} is missing in some rows.", "Fill it in.")
    if codes.max(initial=-1) + 1 == len(codes):
        return is_usable
    if people.entry_column is None or (starts := column_of(X, people.entry_column)) is None:
        return None
    entry = np.asarray(Column(people.entry_column).encode(starts[is_usable]))
    is_entry = is_usable.copy()
    is_entry[is_usable] = Histories.of(codes, entry, entry).is_first
    return is_entry


def require_a_row_for_each(
    record: FitRecord, names: list[str], x: Floats, is_usable: Mask, weights: Floats | None
) -> None:
    """Raise unless the coded rows ``x`` are of different people, or the caller's weights decide.

    Weights that count every row of the training table are its sampling weights, and do not.
    """
    people = record.people
    assert people is not None
    if unordered_digest(x) == record.digests.get("table"):
        is_settled = weights is not None and int(np.count_nonzero(weights)) <= people.n_people
    else:
        fixed = pd.DataFrame(x[is_usable], columns=names)[people.constant].assign(_=0)
        is_settled = (
            weights is not None
            or fixed.duplicated().mean() <= _MOST_SHARE_REPEATED
            or unordered_digest(x[is_usable]) == record.digests.get("X at entry")
        )
    if is_settled:
        return
    cure = "Keep each person's row at entry"
    if people.id_column and people.entry_column:
        columns = f"{people.id_column!r} and {people.entry_column!r}"
        cure = f"Add the columns {columns}, or keep each person's row at entry"
    raise InputError(
        "The model was fitted to several rows for each person. Its means are over people, and it "
        "is not known whose these rows are.",
        f"{cure}. If every row is another person, say so by giving "
        + either("weights, which may be equal", parameter("sample_weight"))
        + ".",
    )
