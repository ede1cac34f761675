"""CSV and TSV files."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

from pyrulefit._data.errors import InputError
from pyrulefit._data.files._column import Table
from pyrulefit._data.files._faults import with_options
from pyrulefit._data.files._grid import SAMPLE_ROWS, Row, named_columns

# The comma is last because it loses a tie: it also occurs in names and in numbers.
_SEPARATORS = "\t;|,"
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}
_QUOTED = r'"(?:[^"]|"")*"'
_ENCODING_CURE = with_options(
    "Set the {encoding} option: 'cp1252' is usual for a CSV file from Excel in western "
    "languages, and 'utf-16' for its Unicode text."
)


def read_delimited(
    path: Path,
    *,
    encoding: str = "utf-8",
    separator: str | None = None,
    header_row: int | None = None,
) -> Table:
    try:
        with path.open(encoding=encoding, newline="") as file:
            head = [file.readline().removeprefix("\ufeff")]
            head += islice(file, SAMPLE_ROWS + (header_row or 0))
            separator = _checked(separator) if separator else _find_separator(head, header_row)
            if re.fullmatch(r"sep=.\s*", head[0]):
                head[0] = "\n"
            if header_row in (None, 1) and _has_row_names_from_r(head, separator):
                head[0] = f'""{separator}{head[0]}'
            rows = _rows(_without_nul(chain(head, file)), separator)
            columns, row_names = named_columns(rows, header_row, "line")
    except UnicodeError as error:
        raise InputError(f"The file is not {encoding} text.", _ENCODING_CURE) from error
    except LookupError as error:
        raise InputError(f"There is no encoding {encoding!r}.", _ENCODING_CURE) from error
    return Table(columns, point_is_usual=separator != ";", row_names=row_names)


def _checked(separator: str) -> str:
    separator = _SEPARATOR_NAMES.get(separator, separator)
    if len(separator) != 1 or separator in '"\r\n':
        raise InputError(
            with_options("The {separator} option must be one character, 'tab' or 'space', ")
            + f"not {separator!r}."
        )
    return separator


def _find_separator(head: list[str], header_row: int | None) -> str:
    """The separator that cuts the most lines into the same number of cells."""
    if declared := re.fullmatch(r"sep=(.)\s*", head[0]):
        return declared[1]
    lines = [line for line in head[(header_row or 1) - 1 :] if line.strip()]
    if lines and _is_header_from_r(lines[0], " "):
        return " "
    scores = {separator: _lines_in_step(lines, separator) for separator in _SEPARATORS}
    best = max(scores, key=scores.__getitem__)
    if scores[best] == 0 and len(lines) > 1 and _lines_in_step(lines, " ") == len(lines):
        raise InputError(
            "The columns seem to be separated by spaces.",
            with_options(
                "Set the {separator} option to 'space', or to 'tab' if the file has only one "
                "column."
            ),
        )
    # In a file of one column, a comma can only be part of a value.
    if scores[best] and best == "," and _is_one_column_of_decimals(lines):
        return ";"
    return best


def _is_header_from_r(line: str, separator: str) -> bool:
    """Whether every name is quoted, as by default in write.table's header."""
    return bool(re.fullmatch(rf"{_QUOTED}(?:{re.escape(separator)}{_QUOTED})+\s*", line))


def _has_row_names_from_r(head: list[str], separator: str) -> bool:
    """Whether rows start with a quoted name that has no header cell, as write.table's do."""
    if not (len(head) > 1 and _is_header_from_r(head[0], separator) and head[1].startswith('"')):
        return False
    header, *rows = (cells for _, cells in islice(_rows(head, separator), 2))
    return len(rows[0]) == len(header) + 1 and rows[0][-1] != ""


def _lines_in_step(lines: list[str], separator: str) -> int:
    rows = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        widths = Counter(map(len, rows))
    except csv.Error:
        return 0
    # A lone wide line counts only if no line is narrower, or a title's commas would win.
    counts = [count for width, count in widths.items() if width > 1]
    best = max(counts, default=0)
    return best if best > 1 or best >= widths[1] else 0


def _is_one_column_of_decimals(lines: list[str]) -> bool:
    return "," not in lines[0] and all(re.fullmatch(r"-?\d+(,\d+)?\s*", x) for x in lines[1:])


def _without_nul(lines: Iterable[str]) -> Iterator[str]:
    for number, line in enumerate(lines, start=1):
        if "\0" in line:
            raise InputError(
                f"There is a NUL character in line {number}.",
                with_options(
                    "Delete it or, if the file is UTF-16, set the {encoding} option to 'utf-16'."
                ),
            )
        yield line


def _rows(lines: Iterable[str], separator: str) -> Iterator[Row]:
    # Without strict, a quote that is never closed would swallow the rest of the file.
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    number = 1
    try:
        for cells in reader:
            yield number, cells
            number = reader.line_num + 1
    except csv.Error as error:
        if "field limit" in str(error):
            raise InputError(
                f"A cell in line {number} is longer than the limit of "
                f"{csv.field_size_limit():,} characters.",
                "Shorten it or delete its column. If no cell is that long, a quote was left open.",
            ) from error
        raise InputError(
            f"The quotes in line {number} do not enclose a whole cell ({error}).",
            "Close the quote right before the separator, and double any quote inside a cell.",
        ) from error
