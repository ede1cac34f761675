"""One entry for every format."""

import inspect
import os
import warnings
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from pyrulefit._data.errors import InputError, InputWarning, prefixed
from pyrulefit._data.files._column import Column, Table
from pyrulefit._data.files._convert import convert
from pyrulefit._data.files._delimited import read_delimited
from pyrulefit._data.files._excel import read_workbook
from pyrulefit._data.files._faults import ColumnError, FaultyColumnsError, option, with_options
from pyrulefit._data.files._numbers import NumberReader
from pyrulefit._data.files._options import Codes, Factors, Names, TableOptions, select
from pyrulefit._data.files._parquet import read_parquet
from pyrulefit._data.files._typed import read_sas, read_spss, read_stata
from pyrulefit._data.identifiers import note_repeating_identifiers
from pyrulefit._data.reading_options import note_cell_meanings
from pyrulefit._data.references import note_given_orders


def _read_r(path: Path, *, encoding: str | None = None, sheet: str | None = None) -> Table:
    # rdata imports xarray, which the other formats should not wait for.
    from pyrulefit._data.files._r_data import read_r_data

    return read_r_data(path, encoding=encoding, sheet=sheet)


_SUFFIXES: dict[Callable[..., Table], list[str]] = {
    read_delimited: [".csv", ".tsv", ".tab", ".txt", ".dat"],
    read_workbook: [".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"],
    read_spss: [".sav", ".zsav"],
    read_stata: [".dta"],
    read_sas: [".sas7bdat", ".xpt"],
    read_parquet: [".parquet", ".pq"],
    _read_r: [".rds", ".rdata", ".rda"],
}
_READERS = {suffix: reader for reader, suffixes in _SUFFIXES.items() for suffix in suffixes}


def read_table(
    path: str | os.PathLike[str],
    *,
    columns: Names | None = None,
    exclude: Names = (),
    categorical: Factors = (),
    ordered: Factors = (),
    numeric: Names = (),
    verbatim: Names = (),
    missing_codes: Codes | Mapping[str, Codes] = (),
    decimal: str | None = None,
    date_format: str | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    header_row: int | None = None,
    sheet: str | int | None = None,
    catalog: str | os.PathLike[str] | None = None,
) -> pd.DataFrame:
    """Read a CSV, TSV, Excel, SPSS, Stata, SAS, R or Parquet file into a table to fit.

    Text and value labels become factors, and declared missing codes become missing. What
    could be read in two ways raises an error that names the cell and the option to set.

    Parameters
    ----------
    path : str or path
        Its extension gives the format. The whole file is read into memory.
    columns : list of str, optional
        The columns to read, in this order. All by default.
    exclude : list of str
        Columns to leave out.
    categorical : list of str, or dict
        Columns to read as unordered factors, such as numeric codes for groups. Their levels are
        in alphabetical order, unless a dict lists them. The first that it lists is a model's
        reference.
    ordered : list of str, or dict
        Columns to read as ordered factors, in the order of their codes. A dict gives each
        column's levels from low to high, or None for the order of its codes.
    numeric : list of str
        Columns to read as numbers, whatever their value labels or date format.
    verbatim : list of str
        Columns in which each text is a level as it is written, even "NA".
    missing_codes : list or dict
        More values or value labels that stand for a gap. A dict gives them per column.
    decimal : {".", ","}, optional
        The decimal mark of numbers that are stored as text. By default the cells show it.
    date_format : str, optional
        The spelling of dates that are stored as text, such as ``"%d/%m/%Y"``.
    encoding : str, optional
        UTF-8 by default for text files. SPSS, Stata, SAS and R files use their own.
    separator : str, optional
        One character, "tab" or "space". By default a comma, semicolon, tab or bar.
    header_row : int, optional
        The line or row with the column names, counting from 1. By default the first
        that is not empty or a title.
    sheet : str or int, optional
        A sheet's name, or its number counting from 1. Needed if several hold data. For an
        ``.RData`` file, the name of a data frame.
    catalog : str or path, optional
        The ``.sas7bcat`` file with a SAS file's value labels.

    Returns
    -------
    DataFrame
        ``attrs["labels"]`` maps each column that has a variable label to that label.
        A model that is fitted to it remembers ``missing_codes``, ``numeric`` and ``verbatim``,
        and the command line applies them to new files. A fit without ``clusters`` warns if a
        column that was left out is an id that repeats.

    Warns
    -----
    UserWarning
        If "NA" or "?" among words is read as missing, or "male" and "Male" as one level.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "cohort.csv")
    ...     _ = path.write_text("bmi;site\\n24,5;1\\n-9;2\\n")
    ...     table = read_table(path, categorical=["site"], missing_codes=[-9])
    >>> table.to_dict("list")
    {'bmi': [24.5, nan], 'site': ['1', '2']}
    """
    file, notes = _existing(path), list[InputWarning]()
    try:
        _check_layout_options(decimal, header_row)
        table = read_cells(
            file,
            decimal,
            encoding=encoding,
            separator=separator,
            header_row=header_row,
            sheet=sheet,
            catalog=None if catalog is None else _existing(catalog),
        )
        options = TableOptions(
            [column.name for column in table.columns],
            categorical=categorical,
            ordered=ordered,
            numeric=numeric,
            verbatim=verbatim,
            missing_codes=missing_codes,
            date_format=date_format,
        )
        chosen = select(table.columns, columns, exclude)
        numbers = NumberReader(table.columns, decimal, table.point_is_usual)
        values, faults = _convert_all(chosen, options, numbers, notes)
    except ValueError as error:
        raise prefixed(f"{file.name}: ", error) from error.__cause__
    if faults:
        raise FaultyColumnsError(file.name, faults)
    frame = pd.DataFrame(values, table.row_names)
    for note in [*table.notes, *notes]:
        warnings.warn(type(note)(f"{file.name}: " + note.problem, note.cure), stacklevel=2)
    frame.attrs["labels"] = {column.name: column.label for column in chosen if column.label}
    note_cell_meanings(frame, options.cell_meanings(list(values)))
    given = (c for c in chosen if c.level_order == "stored" or options.of(c.name).order is not None)
    note_given_orders(frame, (column.name for column in given))
    left_out = {column.name: column.cells for column in table.columns if column.name not in values}
    note_repeating_identifiers(frame, left_out)
    return frame


def _existing(path: str | os.PathLike[str]) -> Path:
    file = Path(path).expanduser()
    if file.is_dir():
        raise IsADirectoryError(f"{file} is a folder. Give the path of a file in it.")
    if not file.exists():
        raise FileNotFoundError(f"There is no file {file}. Check its name and its folder.")
    return file


def _check_layout_options(decimal: str | None, header_row: int | None) -> None:
    if decimal not in (None, ".", ","):
        raise InputError(
            with_options("The {decimal} option must be '.' or ',', not ") + f"{decimal!r}."
        )
    if header_row is not None and (not isinstance(header_row, int) or header_row < 1):
        raise InputError(
            with_options("The {header_row} option counts from 1, so it cannot be ")
            + f"{header_row!r}."
        )


def read_cells(path: Path, decimal: str | None, **options: Any) -> Table:
    suffix = path.suffix.lower()
    if suffix not in _READERS:
        raise InputError("The format is not known.", f"Use one of {', '.join(_READERS)}.")
    reader = _READERS[suffix]
    accepted = inspect.signature(reader).parameters
    given = {name: value for name, value in options.items() if value is not None}
    if useless := [name for name in given if name not in accepted]:
        raise InputError(
            "The " + option(useless[0]) + f" option has no use for a {suffix} file.",
            "Leave it out.",
        )
    if decimal and "decimal" in accepted:
        given["decimal"] = decimal
    table = reader(path, **given)
    if not table.columns or table.columns[0].cells.empty:
        raise InputError("The file has no rows.")
    return table


def _convert_all(
    columns: list[Column], options: TableOptions, numbers: NumberReader, notes: list[InputWarning]
) -> tuple[dict[str, Any], dict[str, str]]:
    """Each column's values, or else its fault."""
    values: dict[str, Any] = {}
    faults: dict[str, str] = {}
    for column in columns:
        try:
            values[column.name] = convert(column, options.of(column.name), numbers, notes)
        except ColumnError as fault:
            faults[column.name] = fault.text
    return values, faults
