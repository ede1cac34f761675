"""A column as a file holds it, before its kind is settled."""

from collections.abc import Hashable
from dataclasses import dataclass, field

import pandas as pd

from pyrulefit._data.messages import MOST_FAULTS_SHOWN

# On this type pandas 2 anchors only the ends of "a|b" in fullmatch, so patterns say "(?:a|b)".
TEXT = "string[pyarrow]"


class ColumnError(ValueError):
    """A fault in one column. Those of all columns are reported together."""


class FaultyColumnsError(ValueError):
    """The faults of a file's columns, by name. One round can then mend them all."""

    def __init__(self, file_name: str, faults: dict[str, str]) -> None:
        super().__init__(file_name, faults)
        self.file_name, self.faults = file_name, faults

    def __str__(self) -> str:
        faults = list(self.faults.values())
        if len(faults) == 1:
            return f"{self.file_name}: {faults[0]}"
        shown = "".join(f"\n- {fault}" for fault in faults[:MOST_FAULTS_SHOWN])
        return (
            f"{self.file_name}: {len(faults)} columns cannot be used as they are. The 'columns' "
            f"option limits reading to those that you need.{shown}"
        )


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
