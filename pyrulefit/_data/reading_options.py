"""The reading options, such as -9 for a gap, that a table carries in its attrs for the model."""

import json
from typing import Any

import pandas as pd

_KEY = "pyrulefit.reading"


def note_cell_meanings(table: pd.DataFrame, meanings: dict[str, Any]) -> None:
    if meanings:
        # As text, because pandas makes a deep copy of attrs for each column that is taken out.
        table.attrs[_KEY] = json.dumps(meanings)


def cell_meanings_of(X: Any) -> dict[str, Any]:
    return json.loads(getattr(X, "attrs", {}).get(_KEY, "{}"))
