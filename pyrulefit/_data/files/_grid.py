"""From the rows of a text file or a sheet to named columns."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pyrulefit._data.errors import InputError
from pyrulefit._data.files._column import TEXT, Column, listing, shorten
from pyrulefit._data.files._dates import DATE_LIKE
from pyrulefit._data.files._faults import with_options
from pyrulefit._data.files._numbers import NUMBER_LIKE
from pyrulefit._data.names import tidy_name

Row = tuple[int, list[str]]

SAMPLE_ROWS = 200
_CELLS_PER_BATCH = 500_000
_SUMMARY = re.compile(r"(grand )?(totals?|sum|mean|average):?", re.IGNORECASE)


def named_columns(
    rows: Iterable[Row], header_row: int | None, row_word: str
) -> tuple[list[Column], pd.Index | None]:
    """The columns below the header, and the row names if the first column holds them."""
    filled = (row for row in rows if any(map(str.strip, row[1])))
    header, body = _split_at_header(filled, header_row, row_word)
    names = [tidy_name(cell) for cell in header[1]]
    cells = _gather(_of_equal_width(body, header, row_word), len(names))
    if len(cells[0]) == 0:
        raise InputError(f"There are no rows below the header in {row_word} {header[0]}.")
    columns = [
        Column(name or f"column {position}", values, row_word, unnamed=not name)
        for position, (name, values) in enumerate(zip(names, cells, strict=True), start=1)
        if name or (values != "").any()
    ]
    _refuse_repeated_header(columns)
    _refuse_footer(columns)
    if len(columns) > 1 and _holds_row_names(columns[0]):
        return columns[1:], pd.Index(columns[0].cells.tolist())
    return columns, None


def _split_at_header(
    rows: Iterator[Row], header_row: int | None, row_word: str
) -> tuple[Row, Iterator[Row]]:
    if header_row is not None:
        header = next((row for row in rows if row[0] >= header_row), None)
        if header is None or header[0] != header_row:
            raise InputError(
                with_options("The {header_row} option is ")
                + f"{header_row}, but that {row_word} is empty.",
                f"Give the number of the {row_word} with the column names, counting from 1.",
            )
        return header, rows
    sample = list(islice(rows, SAMPLE_ROWS))
    if not sample:
        raise InputError("The file is empty.")
    n_titles = _count_titles(sample)
    _refuse_values_as_names(sample[n_titles:], row_word)
    return sample[n_titles], chain(sample[n_titles + 1 :], rows)


def _count_titles(sample: list[Row]) -> int:
    """The number of leading rows that are titles or comments, which fill only one cell."""
    filled = [[column for column, cell in enumerate(cells) if cell.strip()] for _, cells in sample]
    width = max(Counter(map(len, filled)).items(), key=lambda pair: pair[::-1])[0]
    left = min(columns[0] for columns in filled)
    for count, columns in enumerate(filled):
        is_comment = sample[count][1][columns[0]].startswith("# ")
        if len(columns) >= width or not (columns == [left] or is_comment):
            return count
    return 0


def _refuse_values_as_names(sample: list[Row], row_word: str) -> None:
    number, cells = sample[0]
    if (value := _first_value(cells)) is None:
        return
    widths = [sum(bool(cell.strip()) for cell in cells) for _, cells in sample]
    full_number, full_cells = sample[widths.index(max(widths))]
    if _first_value(full_cells) is None:
        raise InputError(
            f"The header seems to be in {row_word} {full_number}, the first of full width, but "
            f"{row_word} {number} has cells too.",
            with_options(
                "If those are a title, set the {header_row} option to {n}.", n=full_number
            ),
        )
    raise InputError(
        f"The header seems to be in {row_word} {number}, but it holds {value!r}, which "
        "looks like a value.",
        with_options(
            "Set the {header_row} option to the {row} with the column names ({n} if these are "
            "the names), or add one to the file.",
            row=row_word,
            n=number,
        ),
    )


def _first_value(cells: list[str]) -> str | None:
    texts = map(str.strip, cells)
    return next(
        (x for x in texts if re.fullmatch(NUMBER_LIKE, x) or re.fullmatch(DATE_LIKE, x)), None
    )


def _of_equal_width(body: Iterator[Row], header: Row, row_word: str) -> Iterator[Row]:
    width = len(header[1])
    named = max(column for column, cell in enumerate(header[1], start=1) if cell.strip())
    for number, cells in body:
        if len(cells) != width:
            if len(cells) < named or any(map(str.strip, cells[width:])):
                raise InputError(
                    f"The header in {row_word} {header[0]} has {named} cells, but {row_word} "
                    f"{number} has {len(cells)}: {listing(cells, 6)}.",
                    with_options(
                        "Mend or delete that {row}, or set the {separator} or {header_row} option.",
                        row=row_word,
                    ),
                )
            cells = (cells + [""] * width)[:width]
        yield number, cells


def _gather(body: Iterator[Row], width: int) -> list[pd.Series]:
    """Turn rows into columns by batches, since Python's strings take several times the memory."""
    numbers: list[int] = []
    chunks: list[list[pa.Array]] = [[] for _ in range(width)]
    while batch := list(islice(body, _CELLS_PER_BATCH // width + 1)):
        numbers += [number for number, _ in batch]
        flat = pa.array([cell for _, cells in batch for cell in cells], pa.large_string())
        flat = pc.utf8_trim_whitespace(flat)
        for position, column in enumerate(chunks):
            column.append(flat.take(np.arange(position, len(flat), width)))
    index = pd.Index(numbers)
    arrays = (pa.chunked_array(column, pa.large_string()) for column in chunks)
    return [pd.Series(pd.arrays.ArrowStringArray(array), index, TEXT) for array in arrays]


def _refuse_repeated_header(columns: list[Column]) -> None:
    named = [column for column in columns if not column.unnamed]
    repeats = named[0].cells == named[0].name
    if len(named) == 1 or not repeats.any():
        return
    for column in named[1:]:
        repeats &= column.cells == column.name
    if repeats.any():
        word = named[0].row_word
        raise InputError(
            f"The header is repeated in {word} {repeats.idxmax()}.", f"Delete that {word}."
        )


def _refuse_footer(columns: list[Column]) -> None:
    """Raise if the last row is a total or a note, which would pass for a participant."""
    first, *others = columns
    text, number = first.cells.iloc[-1], first.cells.index[-1]
    alone = len(others) > 0 and not any(column.cells.iloc[-1] for column in others)
    is_note = alone and (" " in text or text.startswith("#"))
    if (is_note or _SUMMARY.fullmatch(text)) and (first.cells == text).sum() == 1:
        raise InputError(
            f"The table ends in {first.row_word} {number} with {shorten(text)!r}, which looks "
            "like a total or a note.",
            f"Delete that {first.row_word}, or move it up if it is data.",
        )


def _holds_row_names(column: Column) -> bool:
    """Whether this is a column of row names, which R and pandas write under an empty name."""
    cells = column.cells
    blank_or_decimal = r"(?:-?\d*[.,]\d+)?"
    return column.unnamed and cells.is_unique and not cells.str.fullmatch(blank_or_decimal).any()
