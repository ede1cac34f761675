"""Columns that name a person or unit more than once, and so show that rows are not independent."""

import json
import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from pyrulefit._data.arrays import Ints
from pyrulefit._data.chunks import sampled_positions

IDENTIFIER_NAME = re.compile(r"(?i)(?:^|[\W_])(?:id|seqn|nr)$|(?-i:[a-z]I[Dd])$")
_UNIT_NAME = re.compile(
    r"(?i)[pf]id|id[\W_].+|(?:u?subj(?:ect)?|pat(?:ient)?|participant|person|family|household|hh)"
    r"[\W_]?(?:id|no|num|number|code)?"
)
_KEY = "pyrulefit.identifiers"
_LEAST_UNITS = 10
_LEAST_SHARE_OF_REPEATS = 0.05
_MOST_PAIRS = 2000
# Each is compared with every column that was read.
_MOST_TRIED_WITHOUT_A_NAME = 10


def is_named_as_identifier(name: str) -> bool:
    return bool(IDENTIFIER_NAME.search(name) or _UNIT_NAME.fullmatch(name))


def units_repeat(n_units: int, n_rows: int) -> bool:
    return _LEAST_UNITS <= n_units <= (1 - _LEAST_SHARE_OF_REPEATS) * n_rows


def note_repeating_identifiers(table: pd.DataFrame, left_out: Mapping[str, pd.Series]) -> None:
    """Mark the table with each repeating id among the columns that were left out of it.

    Such a column has the name of an id, or several others never change within its values.
    """
    found = {}
    for number, (name, values) in enumerate(left_out.items()):
        if not (is_named := is_named_as_identifier(name)) and number >= _MOST_TRIED_WITHOUT_A_NAME:
            continue
        units, labels = pd.factorize(values.mask(values.isin([""])))
        if units_repeat(len(labels), int(np.sum(units >= 0))) and (
            is_named
            or (
                not _has_fractions(labels)
                and _n_constant_within(table, units) >= max(2, table.shape[1] / 4)
            )
        ):
            found[name] = len(labels)
    if found:
        # As text, because pandas makes a deep copy of attrs for each column that is taken out.
        table.attrs[_KEY] = json.dumps(found)


def left_out_identifiers(attrs: Mapping[str, Any]) -> dict[str, int]:
    """The number of distinct values of each id that the table was marked with."""
    return json.loads(attrs.get(_KEY, "{}"))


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
