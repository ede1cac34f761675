"""What calamine cannot tell of a workbook: which sheets are too large to load, or hold errors."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from xml.etree import ElementTree
from zipfile import ZipFile, is_zipfile

from pyrulefit._data.errors import InputError

Cell = tuple[int, int]

_ERROR_CELL = re.compile(rb"""\st=["']e["']""")
_FILLED_CELL = re.compile(rb"""\sr=["']([A-Z]+)([0-9]+)["'][^>]*(?<!/)>(?!</)""")
# Calamine takes some 32 bytes for each cell from A1 to the last, and aborts if they are not there.
_MOST_EMPTY_CELLS = 10_000_000
_ODS_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


def inspect_sheets(path: Path, sheets: list[str]) -> list[str]:
    """Refuse a sheet that is too large to load, and return those with failed formulas."""
    if path.suffix.lower() not in (".xlsx", ".xlsm") or not is_zipfile(path):
        return []
    with_errors = []
    with ZipFile(path) as archive:
        parts = _sheet_parts(archive)
        for sheet in sheets:
            xml = archive.read(parts[sheet])
            _refuse_far_cell(_xlsx_cells(xml), sheet)
            if _ERROR_CELL.search(xml):
                with_errors.append(sheet)
    return with_errors


def inspect_ods(path: Path) -> None:
    """Refuse a sheet that is too large to load. Calamine loads all those of an .ods at once."""
    with ZipFile(path) as archive:
        content = ElementTree.fromstring(archive.read("content.xml"))
    for sheet in content.iter(f"{_ODS_TABLE}table"):
        _refuse_far_cell(_ods_cells(sheet), sheet.attrib[f"{_ODS_TABLE}name"])


def _sheet_parts(archive: ZipFile) -> dict[str, str]:
    """Where each sheet's XML is in the archive."""
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {link.attrib["Id"]: link.attrib["Target"] for link in links}
    return {
        sheet.attrib["name"]: "xl/" + targets[link].removeprefix("/").removeprefix("xl/")
        for sheet in ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind("*/{*}sheet")
        for attribute, link in sheet.items()
        if attribute.endswith("}id")
    }


def _xlsx_cells(xml: bytes) -> Iterator[Cell]:
    for cell in _FILLED_CELL.finditer(xml):
        column = 0
        for letter in cell[1]:
            column = 26 * column + letter - ord("A") + 1
        yield int(cell[2]), column


def _ods_cells(sheet: ElementTree.Element) -> Iterator[Cell]:
    row = 0
    for cells in sheet.iter(f"{_ODS_TABLE}table-row"):
        row, column = row + int(cells.get(f"{_ODS_TABLE}number-rows-repeated", 1)), 0
        for cell in cells:
            column += int(cell.get(f"{_ODS_TABLE}number-columns-repeated", 1))
            if any(attribute.endswith("}value-type") for attribute in cell.attrib):
                yield row, column


def _refuse_far_cell(cells: Iterable[Cell], sheet: str) -> None:
    """``cells`` are the row and the column of each filled cell, from 1, row after row."""
    rightmost, lowest, n_filled = (0, 0), (0, 0), 0
    for lowest in cells:
        rightmost = lowest if lowest[1] > rightmost[1] else rightmost
        n_filled += 1
    if lowest[0] * rightmost[1] > _MOST_EMPTY_CELLS + 20 * n_filled:
        from openpyxl.utils import get_column_letter

        ends = (f"{get_column_letter(column)}{row}" for row, column in sorted({rightmost, lowest}))
        raise InputError(
            f"The sheet {sheet!r} reaches to {' and '.join(ends)}, but is nearly all empty.",
            "Delete the rows and columns beyond the table, where a cell may hold only a space.",
        )
