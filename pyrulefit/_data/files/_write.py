"""Tables for spreadsheets."""

import os
import re

import pandas as pd

from pyrulefit._data.atomic import atomic_path

_FORMULA_START = re.compile(r"[\t\r\n]|\s*[-=+@]")


def write_csv(frame: pd.DataFrame, path: str | os.PathLike[str], *, index: bool) -> None:
    """Write ``csv_bytes`` of a table, whole or not at all."""
    with atomic_path(path) as temporary:
        temporary.write_bytes(csv_bytes(frame, index=index))


def csv_bytes(frame: pd.DataFrame, *, index: bool) -> bytes:
    """A table as CSV, of which a spreadsheet runs none of the text.

    Text that starts like a formula gets an apostrophe in front, in the cells, the header and
    the index. Numbers keep all their digits. The file is UTF-8 with a byte-order mark, without
    which Excel would garble accents.
    """
    safe = frame.copy(deep=False)
    for column, dtype in enumerate(frame.dtypes):
        if dtype.kind in "OU":
            cells = map(_as_text, frame.iloc[:, column].astype(object))
            safe.isetitem(column, pd.Series(list(cells), frame.index, dtype=object))
    safe.columns = _safe_axis(frame.columns)
    safe.index = _safe_axis(frame.index)
    return safe.to_csv(index=index, lineterminator="\r\n").encode("utf-8-sig")


def _safe_axis(axis: pd.Index) -> pd.Index:
    levels = [axis.get_level_values(level).map(_as_text) for level in range(axis.nlevels)]
    safe = pd.MultiIndex.from_arrays(levels) if len(levels) > 1 else levels[0]
    return safe.set_names([_as_text(name) for name in axis.names])


def _as_text(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and _FORMULA_START.match(value) else value
