"""Which level of a factor the others are compared with."""

import json
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pyrulefit._data.arrays import Floats
from pyrulefit._data.schema import Column, Schema

_KEY = "pyrulefit.given_orders"


def note_given_orders(table: pd.DataFrame, names: Iterable[str]) -> None:
    """Mark the columns whose levels the user listed, since that list may be alphabetical too."""
    if names := list(names):
        # As text, because pandas makes a deep copy of attrs for each column that is taken out.
        table.attrs[_KEY] = json.dumps(names)


def given_orders(table: Any) -> list[str]:
    return json.loads(getattr(table, "attrs", {}).get(_KEY, "[]"))


def with_usual_references(schema: Schema, x: Floats, table: Any) -> dict[str, Any]:
    """``schema`` and ``x`` recoded, with the commonest level first where no order was chosen.

    Shrinkage pulls each level towards the reference, so a rare reference makes every comparison
    imprecise. ``table`` is what ``x`` was coded from, and says which orders were given.
    """
    given = given_orders(table)
    columns, x = list(schema.columns), x.copy(order="F")
    for position, (column, codes) in enumerate(zip(schema.columns, x.T, strict=True)):
        if column.name in given or not _has_arbitrary_order(column):
            continue
        commonest = int(np.bincount(codes[~np.isnan(codes)].astype(int)).argmax())
        codes[:] = np.where(codes == commonest, 0, codes + (codes < commonest))
        levels = list(column.levels)
        columns[position] = replace(column, levels=(levels.pop(commonest), *levels))
    return {"schema": replace(schema, columns=tuple(columns)), "x": x}


def _has_arbitrary_order(column: Column) -> bool:
    """Whether a factor has over two levels, in alphabetical order.

    With two the reference changes only a sign, so "yes" stays compared with "no".
    """
    levels = list(column.levels)
    is_alphabetical = levels in (sorted(levels), sorted(levels, key=str.casefold))
    return column.kind == "factor" and len(levels) > 2 and is_alphabetical
