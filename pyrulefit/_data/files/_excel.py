"""Excel and OpenDocument workbooks."""

import re
import zlib
from contextlib import closing
from datetime import timedelta
from itertools import chain
from pathlib import Path
from typing import Any
from xml.etree import ElementTree
from zipfile import BadZipFile

import pandas as pd
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from pyrulefit._data.errors import InputError
from pyrulefit._data.files._column import Table, listing, spell
from pyrulefit._data.files._faults import with_options
from pyrulefit._data.files._grid import named_columns
from pyrulefit._data.files._sheet_xml import inspect_ods, inspect_sheets

# Calamine gives a duration in an .ods file as text, unless it could be a time of day.
_ISO_DURATION = re.compile(r"(-?)PT([0-9]+)H([0-9]{2})M([0-9]{2}(?:\.[0-9]+)?)S")


def read_workbook(
    path: Path,
    *,
    sheet: str | int | None = None,
    header_row: int | None = None,
    decimal: str = ".",
) -> Table:
    try:
        if path.suffix.lower() == ".ods":
            inspect_ods(path)
        with CalamineWorkbook.from_path(path) as workbook:
            names = _visible_sheets(workbook) if sheet is None else [_named_sheet(workbook, sheet)]
            with_errors = inspect_sheets(path, names)
            page = _only_filled([workbook.get_sheet_by_name(name) for name in names])
            cells, merged = page.to_python(skip_empty_area=False), page.merged_cell_ranges
    except (CalamineError, BadZipFile, KeyError, zlib.error, ElementTree.ParseError) as error:
        raise InputError(
            f"It cannot be read as a workbook ({error}). It may be damaged, have a password, or "
            "be of another format than its name says.",
            "Open it and save it again as .xlsx.",
        ) from error
    if page.name in with_errors:
        _restore_errors(cells, path, page.name)
    # A sheet's column can mix true numbers with numbers typed as text, so all go the way of text.
    rows = ([_as_text(cell, decimal) for cell in row] for row in cells)
    columns, row_names = named_columns(enumerate(rows, start=1), header_row, "row")
    _refuse_merged_cells(merged or [], first_row=columns[0].cells.index[0])
    return Table(columns, row_names=row_names)


def _visible_sheets(workbook: CalamineWorkbook) -> list[str]:
    return [
        about.name
        for about in workbook.sheets_metadata
        if about.typ == SheetTypeEnum.WorkSheet and about.visible == SheetVisibleEnum.Visible
    ]


def _only_filled(pages: list[CalamineSheet]) -> CalamineSheet:
    filled = [page for page in pages if page.start is not None]
    if not filled:
        raise InputError(
            "The workbook's visible sheets are empty."
            if len(pages) != 1
            else f"The sheet {pages[0].name!r} is empty."
        )
    if len(filled) > 1:
        raise InputError(
            f"The workbook has data on the sheets {listing([page.name for page in filled])}.",
            with_options("Choose one with the {sheet} option."),
        )
    return filled[0]


def _named_sheet(workbook: CalamineWorkbook, sheet: str | int) -> str:
    names = workbook.sheet_names
    choices = {str(number): name for number, name in enumerate(names, start=1)}
    if isinstance(sheet, str) or str(sheet) not in choices:
        choices |= {name: name for name in names}
    if str(sheet) not in choices:
        raise InputError(
            f"The workbook has no sheet {sheet!r}.",
            with_options("Set the {sheet} option to one of ")
            + f"{listing(names)}, or to a number from 1 to {len(names)}.",
        )
    return choices[str(sheet)]


def _restore_errors(cells: list[list[Any]], path: Path, sheet: str) -> None:
    """Put back the errors, such as #DIV/0!, that calamine gives as empty cells."""
    import openpyxl

    with closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as workbook:
        workbook[sheet].reset_dimensions()  # Some programs state a wrong size.
        for cell in chain.from_iterable(workbook[sheet].iter_rows()):
            if cell.data_type == "e":
                cells[cell.row - 1][cell.column - 1] = cell.value


def _as_text(cell: object, decimal: str) -> str:
    if isinstance(cell, timedelta):
        return str(pd.Timedelta(cell))
    if isinstance(cell, str) and (duration := _ISO_DURATION.fullmatch(cell)):
        return duration.expand(r"\1\2:\3:\4")
    return spell(cell).replace(".", decimal) if isinstance(cell, float) else str(cell)


def _refuse_merged_cells(
    merged: list[tuple[tuple[int, int], tuple[int, int]]], first_row: int
) -> None:
    """Raise if data cells are merged, since all but the first would seem missing."""
    for (top, left), (bottom, _) in merged:
        if bottom + 1 >= first_row:
            raise InputError(
                f"Cells are merged at row {top + 1}, column {left + 1}.",
                "Unmerge them, and give each cell its own value.",
            )
