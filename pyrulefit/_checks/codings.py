"""Columns whose values may not mean what they are taken for."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from pyrulefit._checks.training import Training
from pyrulefit._data.errors import either, parameter
from pyrulefit._data.files._codes import suspect_codes
from pyrulefit._data.identifiers import IDENTIFIER_NAME
from pyrulefit._data.label_words import is_only_alphabetical, sounds_like_gap
from pyrulefit._data.messages import listed
from pyrulefit._data.reading_options import cell_meanings_of
from pyrulefit._data.references import given_orders
from pyrulefit._families.survival.outcome import column_name
from pyrulefit._model.check import Check

CODE_FOR_A_GAP = "code for a gap"
_LEAST_ROWS_OF_A_COUNTER = 20
_MANY_NUMERIC_LEVELS = 24


def doubtful_codings(training: Training, outcome: pd.Series | pd.DataFrame, X: Any) -> list[Check]:
    """The checks that fail, of the outcome and then of each predictor. ``X`` is the user's."""
    verbatim, ordered = cell_meanings_of(X).get("verbatim", ()), given_orders(X)
    sample = training.sample
    checks: list[Check | None] = []

    def check(name: str, values: pd.Series) -> Iterator[Check | None]:
        yield code_for_a_gap(name, values)
        yield None if name in verbatim else _level_for_a_gap(name, values)
        yield None if name in ordered else _alphabetical_order(name, values)

    for name, values in _outcome_columns(outcome):
        checks += check(name, values)
    for column, codes in zip(sample.schema.columns, sample.x.T, strict=True):
        values = pd.Series(column.decode(codes))
        checks += [*check(column.name, values), _numbers_as_levels(column.name, values)]
        if column.numbers == "whole":
            checks.append(_identifier(column.name, values))
    return [
        found._replace(rows=training.numbers(np.array(found.rows, dtype=int)))
        for found in checks
        if found is not None
    ]


def _outcome_columns(outcome: pd.Series | pd.DataFrame) -> list[tuple[str, pd.Series]]:
    if isinstance(outcome, pd.DataFrame):
        return [(column_name(outcome, part), outcome[part]) for part in ("time", "event")]
    return [(str(outcome.name), outcome)]


def code_for_a_gap(name: str, values: pd.Series) -> Check | None:
    """A check that fails if a usual code lies far from the other numbers. Its rows count from 0."""
    if not (codes := list(suspect_codes(values))):
        return None
    problem = (
        f"Column {name!r} holds {listed(codes, quote=False)}, far from its other values, and "
        "that is taken for a real number."
    )
    cure = "If it stands for a gap, " + _marking(name, codes) + "."
    rows = np.flatnonzero(values.isin(list(map(float, codes))))
    return Check(CODE_FOR_A_GAP, problem, cure, (name,), tuple(rows.tolist()))


def _level_for_a_gap(name: str, values: pd.Series) -> Check | None:
    if values.dtype.kind in "iufb":
        return None
    if not (levels := list(filter(sounds_like_gap, values.dropna().unique()))):
        return None
    problem = f"Column {name!r} keeps {listed(levels)} among its levels."
    keeping = either("rename them", "name the column in " + parameter("verbatim"))
    cure = (
        "If those are gaps, " + _marking(name, levels) + ". If they are answers, " + keeping + "."
    )
    rows = np.flatnonzero(values.isin(levels))
    return Check("level for a gap", problem, cure, (name,), tuple(rows.tolist()))


def _marking(name: str, codes: list[str]) -> str:
    return either("replace it by NaN", "give " + parameter("missing_codes", {name: codes}))


def _alphabetical_order(name: str, values: pd.Series) -> Check | None:
    if not (isinstance(values.dtype, pd.CategoricalDtype) and values.cat.ordered):
        return None
    if not is_only_alphabetical(levels := values.cat.remove_unused_categories().cat.categories):
        return None
    problem = (
        f"The levels of {name!r} are taken to rise in the order {listed(levels)}, which is "
        "alphabetical, as it is when no order was chosen."
    )
    cure = "If that is not their order, list them from low to high in " + either(
        "pandas.Categorical(values, categories, ordered=True).", parameter("ordered") + "."
    )
    return Check("alphabetical order", problem, cure, (name,))


def _numbers_as_levels(name: str, values: pd.Series) -> Check | None:
    if not isinstance(values.dtype, pd.CategoricalDtype) or values.cat.ordered:
        return None
    n_numbers = pd.to_numeric(pd.Series(values.cat.categories), errors="coerce").count()
    if n_numbers < _MANY_NUMERIC_LEVELS:
        return None
    problem = (
        f"Column {name!r} is a factor with {n_numbers} numbers as levels, so their order is "
        "ignored."
    )
    cure = "If it is a measurement, " + either(
        "convert it with pandas.to_numeric.",
        "make each cell a number and take it off " + parameter("categorical") + ".",
    )
    return Check("numbers as levels", problem, cure, (name,))


def _identifier(name: str, values: pd.Series) -> Check | None:
    counts_up = len(values) >= _LEAST_ROWS_OF_A_COUNTER and values.is_monotonic_increasing
    if not ((counts_up or IDENTIFIER_NAME.search(name)) and values.is_unique):
        return None
    problem = f"Column {name!r} looks like an identifier, but is used as a predictor."
    cure = "Leave it out" + either("", " with " + parameter("exclude")) + "."
    return Check("identifier", problem, cure, (name,))
