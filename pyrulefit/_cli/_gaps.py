"""What the missing codes did to a table, and which seem to have been forgotten."""

import re
import warnings
from collections.abc import Collection, Mapping

import pandas as pd

from pyrulefit._cli._messages import say
from pyrulefit._data.files._codes import codes_flag, count_code, suspect_codes
from pyrulefit._data.files._column import Column, spell
from pyrulefit._data.messages import count, listed

_LIKE_A_GAP = re.compile(
    r"unknown|missing|refused|declined|(?:don.?t|do not) know|no answer"
    r"|not (?:known|stated|answered|recorded|reported)",
    re.IGNORECASE,
)


def tell_of_codes(
    table: pd.DataFrame,
    columns: list[Column],
    codes: Mapping[str, list[str]],
    shared: Collection[str],
) -> None:
    """Say what each missing code blanked, and warn of codes that seem wrong or forgotten.

    ``shared`` are the codes that were given for every column, and so may hit real values.
    """
    for column in (column for column in columns if column.name in table):
        values, declared = table[column.name], codes.get(column.name, [])
        counts = {code: count_code(column, code, values.isna().to_numpy()) for code in declared}
        if told := [
            f"{code} in {count(n, 'cell')}" for code, n in counts.items() if n or code not in shared
        ]:
            say(f"Read as missing in {column.name!r}: {', '.join(told)}.")
        for code, n in counts.items():
            if n and code in shared and _lies_among(code, values):
                warnings.warn(
                    f"The missing code {code} blanked {count(n, 'cell')} of {column.name!r}, but "
                    f"lies among its real values ({_range(values)}). To keep those, give each code "
                    f"its column, as in --missing-codes COLUMN={code}.",
                    stacklevel=1,
                )
        _warn_of_forgotten_codes(column.name, values)


def tell_of_gap_levels(X: pd.DataFrame, exempt: Collection[str]) -> None:
    """Say which levels, such as "Unknown", were kept although they sound like gaps."""
    for name, values in X.select_dtypes("category").drop(columns=exempt, errors="ignore").items():
        if levels := list(filter(_LIKE_A_GAP.fullmatch, map(str, values.cat.categories))):
            say(
                f"Column {name!r} keeps {listed(levels)} among its levels "
                f"({count(values.isin(levels).sum(), 'row')}). If those are gaps, "
                f"give {codes_flag(str(name), levels)}."
            )


def _lies_among(code: str, values: pd.Series) -> bool:
    number = pd.to_numeric(code, errors="coerce")
    return values.dtype.kind in "iuf" and values.min() < number < values.max()


def _range(values: pd.Series) -> str:
    return f"{spell(float(values.min()))} to {spell(float(values.max()))}"


def _warn_of_forgotten_codes(name: str, values: pd.Series) -> None:
    if suspects := suspect_codes(values):
        held = " and ".join(f"{code} in {count(n, 'row')}" for code, n in suspects.items())
        others = values[~values.isin(list(map(float, suspects)))]
        warnings.warn(
            f"Column {name!r} holds {held}, far from its other values ({_range(others)}). If that "
            f"stands for a gap, give {codes_flag(name, suspects)}.",
            stacklevel=1,
        )
