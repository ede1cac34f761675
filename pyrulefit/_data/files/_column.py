"""A column as a file holds it, before its kind is settled."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from pyrulefit._data.errors import InputWarning, Text, either, parameter

# On this type pandas 2 anchors only the ends of "a|b" in fullmatch, so patterns say "(?:a|b)".
TEXT = "string[pyarrow]"


class Clock(NamedTuple):
    """What a column's numbers count: units since an epoch, or without one a duration."""

    unit: str
    epoch: str | None = None


@dataclass(frozen=True)
class Column:
    """The cells of one column, with what the file declares about them.

    ``cells`` is indexed by the number under which the user finds each row in the file.
    Text has the dtype ``TEXT``, with an empty string for an empty cell. ``level_order`` is
    "stored" if even an unordered factor keeps its order, and "lost" if the format has none to give.
    A nested column has a list or a matrix for its cells, which are not read. The numbers of a
    column with an ``unknown_class`` of R may not mean what they seem to.
    """

    name: str
    cells: pd.Series
    row_word: str = "row"
    label: str | None = None
    value_labels: dict[float | str, str] = field(default_factory=dict)
    ordinal: bool = False
    unnamed: bool = False
    clock: Clock | None = None
    level_order: Literal["stored", "lost"] | None = None
    is_nested: bool = False
    unknown_class: str | None = None

    @property
    def is_text(self) -> bool:
        return isinstance(self.cells.dtype, pd.StringDtype)

    def holds(self, row: Hashable) -> str:
        """The start of a message about one cell."""
        value = self.cells[row]
        shown = repr(shorten(value)) if isinstance(value, str) else spell(value)
        return f"Column {self.name!r} holds {shown} in {self.row_word} {row}"

    def as_gap(self, value: object) -> Text:
        """The flag that makes a value a gap. A bare code would apply to every column."""
        code = spell(value) if shorten(spell(value)) == spell(value) else "TEXT"
        return either("", " As a gap: " + parameter("missing_codes", {self.name: [code]}))


@dataclass(frozen=True)
class Table:
    """A file's columns. ``point_is_usual`` says that 1.234 is not likely to mean 1234."""

    columns: list[Column]
    point_is_usual: bool = True
    row_names: pd.Index | None = None
    notes: list[InputWarning] = field(default_factory=list)


def plain(cells: pd.Series) -> pd.Series:
    """Typed cells as numbers, dates, durations, levels or text, with rows counted from 1."""
    cells = cells.set_axis(pd.RangeIndex(1, len(cells) + 1))
    kind = infer_dtype(cells, skipna=True)
    if str(cells.dtype).lower() == "float32":
        # Widening through the shortest spelling gives back 31.7, and not 31.700000762939453.
        return cells.astype(np.float32).astype(str).astype(float)
    if kind == "integer":
        # Whole numbers beyond a float's 53 bits are identifiers, and must not be rounded.
        exact = cells.isna().all() or cells.dropna().abs().max() < 2**53
        return cells.astype("Float64").astype(float) if exact else as_text(cells)
    if kind in ("floating", "decimal", "mixed-integer-float"):
        return cells.astype(float)
    if kind in ("date", "datetime", "datetime64"):
        return pd.to_datetime(cells, utc=True).dt.tz_localize(None)
    if kind in ("categorical", "timedelta64"):
        return cells
    return as_text(cells.map(str, na_action="ignore"))


def as_text(cells: pd.Series) -> pd.Series:
    """The cells as text, without the spaces around them."""
    return cells.astype(TEXT).fillna("").str.strip()


def spell(value: object) -> str:
    """A value as text. A whole number has no decimals, however the file stores it."""
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


def shorten(text: str, limit: int = 60) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def listing(names: list[str], limit: int = 12) -> str:
    shown = ", ".join(repr(shorten(name)) for name in names[:limit])
    return shown if len(names) <= limit else f"{shown} and {len(names) - limit} more"
