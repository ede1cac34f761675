"""What the missing codes did to a table, and which seem to have been forgotten."""

from collections.abc import Collection, Mapping

import pandas as pd

from pyrulefit._checks.codings import code_for_a_gap
from pyrulefit._cli._messages import say
from pyrulefit._data.files._codes import count_code
from pyrulefit._data.files._column import Column, spell
from pyrulefit._data.messages import count, warn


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
                warn(
                    f"The missing code {code} blanked {count(n, 'cell')} of {column.name!r}, but "
                    f"lies among its real values ({_range(values)}). To keep those, give each code "
                    f"its column, as in --missing-codes COLUMN={code}."
                )
        # A fit repeats this check in the same words, and a command shows each warning once.
        if check := code_for_a_gap(column.name, values):
            warn(check.problem, check.cure)


def _lies_among(code: str, values: pd.Series) -> bool:
    number = pd.to_numeric(code, errors="coerce")
    return values.dtype.kind in "iuf" and values.min() < number < values.max()


def _range(values: pd.Series) -> str:
    return f"{spell(float(values.min()))} to {spell(float(values.max()))}"
