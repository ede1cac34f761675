"""Settle the kind of each column, in the same way for every format."""

import re
from contextlib import suppress
from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.api.extensions import ExtensionArray

from pyrulefit._data.errors import InputWarning
from pyrulefit._data.files import _levels
from pyrulefit._data.files._clocks import read_clock, within_calendar
from pyrulefit._data.files._codes import with_spellings
from pyrulefit._data.files._column import Column, spell
from pyrulefit._data.files._dates import TIME_LIKE, read_dates, read_times
from pyrulefit._data.files._faults import OR_EXCLUDE, ColumnError, with_options
from pyrulefit._data.files._numbers import (
    NUMBER_LIKE,
    NumberReader,
    not_a_number,
    refuse_spoilt_numbers,
    whole_if_possible,
)
from pyrulefit._data.files._options import ColumnOptions

# "None" and "-" are not here: among counts they can mean zero, and among words they are levels.
_GAP_MARK = r"(?i:\.[a-z]?|n/?a|n\.a\.?|#n/a|<na>|nan|nat|null|\\n|\?)"
_GAP_WORD = r"(?i:missing)"
# #N/A is not here: it is how a spreadsheet says that a value is missing.
_FAILED_FORMULA = r"(?:#(?:DIV/0!|VALUE!|REF!|NAME\?|NUM!|NULL!|SPILL!|CALC!)|Err:5[0-9]{2})"
_IDENTIFIER = "[0-9]{16,}"
_WHOLE_CODE = "-?(?:0|[1-9][0-9]*)(?:[.,]00?)?"
_PLAIN_WORDS = re.compile(
    f"(?!(?:{_GAP_MARK}|{_GAP_WORD}|(?i:true|false|inf|infinity))$)[A-Za-z][-A-Za-z_ /]*"
)

Values: TypeAlias = np.ndarray | ExtensionArray


def convert(
    column: Column, options: ColumnOptions, numbers: NumberReader, notes: list[InputWarning]
) -> Values:
    """The column's values, with gaps. What the user should hear of is added to ``notes``."""
    if column.unnamed:
        raise ColumnError(
            f"{column.holds((column.cells != '').idxmax())}, but has no name in the header.",
            with_options(
                "Name it, leave it out with the {exclude} option, or set the {header_row} option."
            ),
        )
    if column.unknown_class and (column.is_nested or not options.numeric):
        as_stored = ", take its stored numbers with the {numeric} option"
        raise ColumnError(
            f"Column {column.name!r} has the R class {column.unknown_class!r}, which is not known.",
            "Convert it in R to numbers, dates or a factor"
            + with_options("" if column.is_nested else as_stored)
            + OR_EXCLUDE,
        )
    if column.is_nested:
        raise ColumnError(
            f"Column {column.name!r} is a list or a matrix, and not one plain value a row.",
            "Convert it in R, as with as.POSIXct() or unlist()" + OR_EXCLUDE,
        )
    if (plain := _if_plain(column, options, numbers)) is not None:
        return plain
    cells = _without_gaps(column, options)
    if column.clock and cells.dtype == float and not options.numeric:
        cells = _without_codes(read_clock(column, cells, column.clock), options.missing_codes)
    if cells.dtype.kind == "M":
        cells = within_calendar(column, cells)
    if cells.empty:
        values = pd.Series(dtype=float)
    elif isinstance(cells.dtype, pd.CategoricalDtype):
        values = _from_factor(column, cells, options, numbers, notes)
    elif column.is_text and column.value_labels and not options.numeric:
        values = _levels.from_codes(column, cells, options)
    elif column.is_text:
        values = _from_text(column, cells, options, numbers, notes)
    elif cells.dtype == float:
        values = _from_numbers(column, cells, options)
    else:
        values = _levels.from_codes(column, cells, options) if options.wants_levels else cells
    return _with_gaps(values, column.cells.index)


def _if_plain(column: Column, options: ColumnOptions, numbers: NumberReader) -> Values | None:
    """The values of a column of bare numbers or words, by a quick route; otherwise None."""
    if not column.is_text or column.value_labels or options.wants_levels:
        return None
    texts = pa.array(column.cells.array)
    if (found := numbers.read_plain(texts)) is not None:
        if options.missing_codes:
            found = np.where(np.isin(found, _as_numbers(options.missing_codes)), np.nan, found)
        return whole_if_possible(found)
    if options.numeric or options.missing_codes or options.date_format:
        return None
    words = [word for word in pc.unique(texts).to_pylist() if word]
    if not all(map(_PLAIN_WORDS.fullmatch, words)) or _levels.has_lookalikes(words):
        return None
    levels = _levels.in_natural_order(words)
    codes = pc.index_in(texts, pa.array(levels, texts.type)).fill_null(-1)
    return pd.Categorical.from_codes(codes.to_numpy(), levels) if levels else None


def _without_gaps(column: Column, options: ColumnOptions) -> pd.Series:
    cells, missing_codes = column.cells.dropna(), options.missing_codes
    if not options.verbatim:
        missing_codes = with_spellings(column, missing_codes)
    labelled = [code for code, label in column.value_labels.items() if label in missing_codes]
    if column.is_text:
        return cells[~cells.isin(["", *missing_codes, *map(spell, labelled)])]
    if cells.dtype == float:
        return cells[~cells.isin([*_as_numbers(missing_codes), *labelled])]
    return _without_codes(cells, missing_codes)


def _without_codes(cells: pd.Series, codes: list[str]) -> pd.Series:
    if not codes:
        return cells
    texts = cells.astype(object).map(str).astype(object)
    return cells[~(texts.isin(codes) | texts.str.removesuffix(" 00:00:00").isin(codes))]


def _with_gaps(values: pd.Series, rows: pd.Index) -> Values:
    if values.dtype == bool and len(values) < len(rows):
        values = values.astype("boolean")
    values = values.reindex(rows)
    return whole_if_possible(values.to_numpy()) if values.dtype == float else values.array


def _as_numbers(codes: list[str]) -> list[float]:
    numbers = []
    for code in codes:
        with suppress(ValueError):
            numbers.append(float(code.replace(",", ".")))
    return numbers


def _from_numbers(column: Column, values: pd.Series, options: ColumnOptions) -> pd.Series:
    if options.numeric:
        return values
    if not options.wants_levels:
        if not values.isin(list(column.value_labels)).any():
            return values
        _levels.refuse_partial_labels(column, values)
    return _levels.from_codes(column, values, options)


def _from_factor(
    column: Column,
    cells: pd.Series,
    options: ColumnOptions,
    numbers: NumberReader,
    notes: list[InputWarning],
) -> pd.Series:
    cells = cells.cat.remove_unused_categories().cat.rename_categories(spell)
    if options.numeric:
        return _from_text(column, cells.astype("string[pyarrow]"), options, numbers, [])
    if column.level_order == "lost" and cells.cat.ordered and not options.wants_levels:
        notes.append(_levels.order_is_lost(column, list(cells.cat.categories)))
    return _levels.factor(column, cells, list(cells.cat.categories), options, cells.cat.ordered)


def _from_text(
    column: Column,
    texts: pd.Series,
    options: ColumnOptions,
    numbers: NumberReader,
    notes: list[InputWarning],
) -> pd.Series:
    texts = _composed(texts)
    if options.verbatim:
        return _levels.from_text(column, texts, options)
    _refuse_failed_formulas(column, texts)
    is_number = texts.str.fullmatch(NUMBER_LIKE)
    gaps = texts[~is_number].str.fullmatch(f"(?:{_GAP_MARK}|{_GAP_WORD})")
    present = texts.drop(gaps.index[gaps])
    is_number = is_number.drop(gaps.index[gaps])
    if present.empty:
        return pd.Series(dtype=float)
    if is_number.all():
        return _from_number_texts(column, present, options, numbers)
    if options.numeric:
        raise not_a_number(column, present[~is_number])
    if not options.wants_levels:
        if (values := _truths_or_dates(column, present, options)) is not None:
            return values
        refuse_spoilt_numbers(column, present, is_number)
    texts = _levels.merge_spellings(column, _without_gap_marks(column, texts, notes), notes)
    return _levels.from_text(column, texts, options)


def _composed(texts: pd.Series) -> pd.Series:
    """The texts in Unicode's composed form, since macOS can save ö as o and two dots."""
    return (
        texts if pc.all(pc.string_is_ascii(pa.array(texts))).as_py() else texts.str.normalize("NFC")
    )


def _refuse_failed_formulas(column: Column, texts: pd.Series) -> None:
    has_failed = texts.str.fullmatch(_FAILED_FORMULA)
    if has_failed.any():
        raise ColumnError(
            f"{column.holds(has_failed.idxmax())}, the error of a spreadsheet's formula "
            f"({has_failed.sum()} in all).",
            with_options("Mend the formula, or add the error to the {missing_codes} option.")
            + column.as_gap(texts[has_failed.idxmax()]),
        )


def _from_number_texts(
    column: Column, texts: pd.Series, options: ColumnOptions, numbers: NumberReader
) -> pd.Series:
    # Identifiers, and codes such as 007 or the diagnosis 250.10, lose their meaning as numbers.
    if not options.numeric and texts.str.fullmatch(_IDENTIFIER).all():
        return _levels.from_text(column, texts, options)
    if options.categorical and not texts.str.fullmatch(_WHOLE_CODE).all():
        as_codes = pd.to_numeric(texts.str.replace(",", "."), errors="coerce")
        is_gap = as_codes.isin(_as_numbers(options.missing_codes))
        return _levels.from_text(column, texts[~is_gap], options)
    values = numbers.read(column, texts)
    values = values[~values.isin(_as_numbers(options.missing_codes))]
    return _levels.from_codes(column, values, options) if options.wants_levels else values


def _truths_or_dates(column: Column, texts: pd.Series, options: ColumnOptions) -> pd.Series | None:
    if texts.str.lower().isin(["true", "false"]).all():
        return (texts.str.lower() == "true").astype(bool)
    if texts.str.fullmatch(TIME_LIKE).all():
        return read_times(texts)
    return read_dates(column, texts, options.date_format)


def _without_gap_marks(column: Column, texts: pd.Series, notes: list[InputWarning]) -> pd.Series:
    """The texts without marks such as NA, with a note, since NA could be North America."""
    marks = [text for text in texts.unique() if re.fullmatch(_GAP_MARK, text)]
    is_gap = texts.isin(marks)
    if marks:
        row = is_gap.idxmax()
        notes.append(
            InputWarning(
                f"{column.holds(row)}, which was read as missing ({is_gap.sum()} in all).",
                with_options(
                    "Confirm that with the {missing_codes} option, or name the column in the "
                    "{verbatim} option if it is a level."
                )
                + column.as_gap(texts[row]),
            )
        )
    return texts[~is_gap]
