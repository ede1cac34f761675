"""The data frames in R's .rds and .RData files."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from rdata.conversion import convert_char
from rdata.parser import CharFlags, RObject, RObjectType

from pyrulefit._data.errors import InputError
from pyrulefit._data.files._column import Clock, Column, Table, listing, plain, spell
from pyrulefit._data.files._faults import with_options
from pyrulefit._data.files._r_objects import parse_r_file

_VECTORS = (RObjectType.LGL, RObjectType.INT, RObjectType.REAL, RObjectType.STR)
_CLOCKS = {
    "Date": Clock("days", "1970"),
    "POSIXct": Clock("secs", "1970"),
    "ITime": Clock("secs"),
    "Duration": Clock("secs"),
}
# A subclass of one of these means what its parent does.
_DECODED_CLASSES = {*_CLOCKS, "difftime", "factor", "haven_labelled", "integer64"}
# These leave the meaning of the numbers as it is.
_PLAIN_CLASSES = {
    *("numeric", "double", "integer", "logical", "array", "matrix", "table", "ts", "AsIs"),
    *("labelled", "impute", "avector", "pillar_num", "pillar_vctr", "vctrs_vctr"),
}
_S4_FLAG = 1 << 4


def read_r_data(path: Path, *, encoding: str | None = None, sheet: str | None = None) -> Table:
    stored = parse_r_file(path)
    is_workspace = stored.object.info.type is RObjectType.LIST
    objects = dict(_pairs(stored.object)) if is_workspace else {path.stem: stored.object}
    reader = _FrameReader(encoding or stored.extra.encoding or "utf-8")
    frames = [name for name, item in objects.items() if "data.frame" in reader.get(item, "class")]
    return reader.table(objects[_chosen(frames, sheet)])


def _chosen(frames: list[str], sheet: str | None) -> str:
    if not frames:
        raise InputError("It holds no data frame.", "Save one with saveRDS(as.data.frame(x), ...).")
    if sheet in frames or (sheet is None and len(frames) == 1):
        return sheet or frames[0]
    raise InputError(
        f"It holds the data frames {listing(frames)}.",
        with_options("Name one in the {sheet} option."),
    )


def _pairs(node: RObject | None) -> Iterator[tuple[str, RObject]]:
    """The names and items of a pairlist: a workspace, or an object's attributes."""
    while node is not None and node.tag is not None:
        symbol = node.tag.referenced_object or node.tag
        item, node = node.value
        yield symbol.value.value.decode(errors="replace"), item


class _FrameReader:
    """Takes only vectors from the parsed file, so that a function or a model beside them is inert.

    rdata's own converter would lose labels, dates, and one of two columns of the same name.
    """

    def __init__(self, encoding: str) -> None:
        self._encoding = encoding

    def table(self, frame: RObject) -> Table:
        row_names = self.get(frame, "row.names")
        # R stores the row numbers 1 to n as (NA, -n).
        is_numbered = len(row_names) == 2 and pd.isna(row_names[0])
        n_rows = abs(int(row_names[1])) if is_numbered else len(row_names)
        names = [(name or "").strip() for name in self.get(frame, "names")]
        columns = [
            self._column(name or f"column {number}", vector, n_rows)
            for number, (name, vector) in enumerate(zip(names, frame.value, strict=True), start=1)
        ]
        return Table(columns, row_names=None if is_numbered else pd.Index(map(spell, row_names)))

    def get(self, item: RObject | None, attribute: str) -> list[Any]:
        """The values of an attribute, or none if it is absent."""
        vector = _attribute(item, attribute)
        is_vector = vector is not None and vector.info.type in _VECTORS
        return self._values(vector).tolist() if vector and is_vector else []

    def _values(self, vector: RObject) -> pd.Series:
        if vector.info.type is RObjectType.STR:
            return pd.Series([self._text(item) for item in vector.value], dtype=object)
        numbers = pd.Series(np.ma.filled(np.ma.asarray(vector.value).astype(float), np.nan))
        return numbers.astype("boolean") if vector.info.type is RObjectType.LGL else numbers

    def _text(self, item: RObject) -> str | None:
        # R reads the text that it marks as Latin-1 as Windows-1252, which adds signs such as €.
        is_latin1 = bool(item.info.gp & CharFlags.LATIN1)
        encoding = "cp1252" if is_latin1 else self._encoding
        text = convert_char(item, default_encoding=encoding, force_default_encoding=is_latin1)
        if isinstance(text, bytes):
            raise InputError(
                f"It holds {text[:60]!r}, which is not {encoding} text.",
                with_options("Set the {encoding} option, such as to 'cp1252'."),
            )
        return text

    def _column(self, name: str, vector: RObject, n_rows: int) -> Column:
        classes = self.get(vector, "class")
        is_known = _DECODED_CLASSES.intersection(classes) or _PLAIN_CLASSES.issuperset(classes)
        unknown = None if is_known or vector.info.type is RObjectType.STR else classes[0]
        # An S4 object, such as lubridate's Period, keeps part of each value in its slots.
        has_slots = unknown is not None and vector.info.gp & _S4_FLAG
        if vector.info.type not in _VECTORS or len(vector.value) != n_rows or has_slots:
            empty = plain(pd.Series([np.nan] * n_rows))
            return Column(name, empty, is_nested=True, unknown_class=unknown)
        values = self._values(vector)
        if "factor" in classes:
            levels = self.get(vector, "levels")
            texts = values.map(dict(enumerate(levels, start=1)))
            known = pd.Index(levels).dropna().unique()
            values = texts.astype(object).astype(pd.CategoricalDtype(known, "ordered" in classes))
        elif "integer64" in classes:
            # bit64 keeps each integer's bits in a double, with the least integer for NA.
            bits = np.asarray(vector.value).view(np.int64)
            values = pd.Series(pd.arrays.IntegerArray(bits, bits == np.iinfo(np.int64).min))
        clock = next((_CLOCKS[kind] for kind in classes if kind in _CLOCKS), None)
        if "difftime" in classes:
            clock = Clock(*self.get(vector, "units"))
        label = next(map(str, self.get(vector, "label")), None)
        column = Column(name, plain(values), label=label, clock=clock, unknown_class=unknown)
        if "factor" in classes:
            return replace(column, level_order="stored")
        return self._with_haven_labels(column, vector)

    def _with_haven_labels(self, column: Column, vector: RObject) -> Column:
        """The column with the value labels and missing codes that haven keeps as attributes."""
        texts = self.get(_attribute(vector, "labels"), "names")
        labels = dict(zip(self.get(vector, "labels"), texts, strict=False))
        is_gap = column.cells.isin(self.get(vector, "na_values"))
        if bounds := self.get(vector, "na_range"):
            is_gap |= column.cells.between(*bounds)
        return replace(
            column,
            cells=column.cells.mask(is_gap, "" if column.is_text else np.nan),
            value_labels={code: text.strip() for code, text in labels.items() if text},
        )


def _attribute(item: RObject | None, name: str) -> RObject | None:
    return dict(_pairs(item.attributes)).get(name) if item else None
