"""A column as a file holds it, before its kind is settled."""

from collections.abc import Hashable
from dataclasses import dataclass, field

import pandas as pd

from pyrulefit._data.errors import Text, either, parameter

# On this type pandas 2 anchors only the ends of "a|b" in fullmatch, so patterns say "(?:a|b)".
TEXT = "string[pyarrow]"


@dataclass(frozen=True)
class Column:
    """The cells of one column, with what the file declares about them.

    ``cells`` is indexed by the number under which the user finds each row in the file.
    Text has the dtype ``TEXT``, with an empty string for an empty cell.
    """

    name: str
    cells: pd.Series
    row_word: str = "row"
    label: str | None = None
    value_labels: dict[float | str, str] = field(default_factory=dict)
    ordinal: bool = False
    unnamed: bool = False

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
