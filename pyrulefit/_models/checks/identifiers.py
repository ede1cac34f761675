"""Columns that were left out of a fit, and show that its rows are not independent."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from pyrulefit._data.arrays import Ints
from pyrulefit._data.chunks import sampled_positions
from pyrulefit._data.errors import either, parameter
from pyrulefit._models.checks.check import Check

IDENTIFIER_NAME = re.compile(r"(?i)(?:^|[\W_])(?:id|seqn|nr)$|(?-i:[a-z]I[Dd])$")
_UNIT_NAME = re.compile(
    r"(?i)[pf]id|id[\W_].+|(?:u?subj(?:ect)?|pat(?:ient)?|participant|person|family|household|hh)"
    r"[\W_]?(?:id|no|num|number|code)?"
)
_ATTRIBUTE = "repeating_identifiers"
_LEAST_UNITS = 10
_LEAST_SHARE_OF_REPEATS = 0.05
_MOST_PAIRS = 2000


def note_repeating_identifiers(X: pd.DataFrame, left_out: pd.DataFrame) -> None:
    """Mark ``X``, so that a fit without clusters warns of any repeating id among ``left_out``.

    Such a column has the name of an id, or several predictors never change within its values.
    """
    found = {}
    for name, values in left_out.items():
        units, labels = pd.factorize(values.mask(values.isin([""])))
        n_rows = int(np.sum(units >= 0))
        if not _LEAST_UNITS <= len(labels) <= (1 - _LEAST_SHARE_OF_REPEATS) * n_rows:
            continue
        is_named = IDENTIFIER_NAME.search(str(name)) or _UNIT_NAME.fullmatch(str(name))
        if is_named or (
            not _has_fractions(labels) and _n_constant_within(X, units) >= max(2, X.shape[1] / 4)
        ):
            found[str(name)] = [len(labels), n_rows]
    X.attrs[_ATTRIBUTE] = found


def _has_fractions(labels: pd.Index) -> bool:
    """A measurement, or a weight that is shared by an age group and sex, is no id."""
    return bool(labels[:_MOST_PAIRS].astype(str).str.fullmatch(r"-?\d*[.,]\d*[1-9]\d*").any())


def _n_constant_within(X: pd.DataFrame, units: Ints) -> int:
    """The predictors that vary much between the units, and never within one."""
    order = np.flatnonzero(units >= 0)[units[units >= 0].argsort(kind="stable")]
    pairs = np.flatnonzero(np.diff(units[order]) == 0)
    pairs = pairs[sampled_positions(len(pairs), _MOST_PAIRS)]
    n_constant = 0
    for _, values in X.iloc[order[np.r_[pairs, pairs + 1]]].items():
        first, second = pd.factorize(values)[0].reshape(2, -1)
        n_unlike_by_chance = np.sum(first != np.roll(second, len(pairs) // 2))
        n_constant += bool((first == second).all() and n_unlike_by_chance >= _LEAST_UNITS)
    return n_constant


def left_out_identifiers(attrs: Mapping[str, Any]) -> Check | None:
    if not (found := attrs.get(_ATTRIBUTE)):
        return None
    name = max(found, key=found.get)
    n_units, n_rows = found[name]
    problem = (
        f"The column {name!r} was left out, and looks like an id that repeats: it has {n_units:,} "
        f"values in {n_rows:,} rows. Rows that share one are taken as independent, so the "
        "intervals are too narrow and validation flatters the model."
    )
    cure = either("Pass that column as clusters", "Give " + parameter("clusters", name))
    return Check("repeating id", problem, cure + ", or keep one row for each.", (name,))
