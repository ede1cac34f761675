"""Codes that stand for a gap: those that were declared, and those that seem forgotten."""

import shlex
from collections.abc import Iterable

import numpy as np
import pandas as pd

from pyrulefit._data.files._column import Column, spell
from pyrulefit._data.files._levels import other_spellings

_NINES = [10**digits - 1 for digits in range(1, 9)]
_USUAL_CODES = [
    *_NINES,
    *(-code for code in _NINES),
    *(777, 888, 997, 998, 7777, 8888, 9997, 9998, 99.9, 999.9, -7, -8, -77, -88),
]


def suspect_codes(values: pd.Series) -> dict[str, int]:
    """The count of each usual code that is far outside a column's other numbers."""
    if (
        values.dtype.kind not in "iuf"
        or not np.isin(values.to_numpy(float, na_value=np.nan), _USUAL_CODES).any()
    ):
        return {}
    is_code = values.isin(_USUAL_CODES)
    others = values[~is_code].dropna()
    if others.nunique() < 2:
        return {}
    low, high = float(others.min()), float(others.max())

    def is_far(code: float, n: int) -> bool:
        # A short count can well reach 9, and a lone value be real. Those must lie farther out.
        margin = (high - low) * (1 if abs(code) < 10 else 0.5) * (1 if n > 1 else 4)
        return code < 0 <= low or not low - margin <= code <= high + margin

    counts = values[is_code].astype(float).value_counts().sort_index()
    return {spell(code): n for code, n in counts.to_dict().items() if is_far(code, n)}


def codes_flag(name: str, codes: Iterable[str]) -> str:
    """The flag that declares these codes, as it is typed in a shell."""
    listing = ",".join(f'"{code}"' if "," in code else code for code in codes)
    return f"--missing-codes {shlex.quote(f'{name}={listing}')}"


def with_spellings(column: Column, codes: list[str]) -> list[str]:
    """The codes, and the column's other spellings of those that are words."""
    words = [code for code in codes if any(map(str.isalpha, code))]
    if not words:
        return codes
    is_worded = column.is_text or isinstance(column.cells.dtype, pd.CategoricalDtype)
    texts = map(str, column.cells.dropna().unique()) if is_worded else ()
    return [*codes, *other_spellings([*texts, *column.value_labels.values()], words)]


def count_code(column: Column, code: str, is_gap: np.ndarray) -> int:
    """How many of the cells that were read as gaps hold a code, as text, number or label."""
    texts = column.cells[is_gap].dropna().astype(object).map(spell).astype(str)
    spellings = with_spellings(column, [code])
    labelled = [spell(value) for value, label in column.value_labels.items() if label in spellings]
    numbers = pd.to_numeric(texts.str.replace(",", "."), errors="coerce")
    is_equal = numbers == pd.to_numeric(code.replace(",", "."), errors="coerce")
    return int((texts.isin([*spellings, *labelled]) | is_equal).sum())
