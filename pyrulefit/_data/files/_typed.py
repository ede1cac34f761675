"""The formats that store each column with a type: SPSS, Stata, SAS and Parquet."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
from pandas.api.types import infer_dtype

from pyrulefit._data.errors import InputError
from pyrulefit._data.files._column import Column, Table, as_text
from pyrulefit._data.files._faults import DAMAGED, with_options

_XPORT_RECORD_BYTES = 80


def read_spss(path: Path, *, encoding: str | None = None) -> Table:
    return _labelled_table(*_call(pyreadstat.read_sav, path, "SPSS", encoding))


def read_stata(path: Path, *, encoding: str | None = None) -> Table:
    return _labelled_table(*_call(pyreadstat.read_dta, path, "Stata", encoding))


def read_sas(path: Path, *, encoding: str | None = None, catalog: Path | None = None) -> Table:
    is_transport = path.suffix.lower() == ".xpt"
    # A transport file states no number of rows, so its length is the only sign of a cut.
    if is_transport and path.stat().st_size % _XPORT_RECORD_BYTES:
        raise InputError(
            f"It does not have the length of a SAS transport file. {DAMAGED}",
            "Save or copy it again.",
        )
    reader = pyreadstat.read_xport if is_transport else pyreadstat.read_sas7bdat
    frame, about = _call(reader, path, "SAS", encoding)
    if catalog is not None:
        formats = _call(pyreadstat.read_sas7bcat, catalog, "SAS catalog", encoding)[1].value_labels
        about.variable_value_labels = {
            name: formats[key] for name, key in about.variable_to_label.items() if key in formats
        }
    return _labelled_table(frame, about)


def read_parquet(path: Path) -> Table:
    try:
        with pq.ParquetFile(path) as file:
            stored = file.read(use_pandas_metadata=True)
        frame = _restore_factors(stored.to_pandas(integer_object_nulls=True), stored.schema)
    except (pa.ArrowException, OSError) as error:
        raise InputError(
            f"It cannot be read as a Parquet file ({error}). {DAMAGED}", "Save or copy it again."
        ) from error
    if any(name is not None for name in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    labels = frame.attrs.get("labels", {})
    columns = [
        Column(str(name).strip(), _plain(cells), label=labels.get(name))
        for name, cells in frame.items()
    ]
    return Table(columns, row_names=frame.index)


def _restore_factors(frame: pd.DataFrame, schema: pa.Schema) -> pd.DataFrame:
    """Parquet gives back a factor whose levels are numbers as plain numbers."""
    for about in (schema.pandas_metadata or {}).get("columns", []):
        name = about["name"]
        if about["pandas_type"] == "categorical" and name in frame.columns:
            frame[name] = pd.Categorical(frame[name], ordered=about["metadata"]["ordered"])
    return frame


def _call(
    reader: Callable[..., Any], path: Path, kind: str, encoding: str | None
) -> tuple[pd.DataFrame, Any]:
    try:
        return reader(str(path), encoding=encoding)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
        raise InputError(
            f"It cannot be read as a {kind} file ({error}). {DAMAGED}",
            with_options(
                "Save or copy it again, or set the {encoding} option if the fault is in its text."
            ),
        ) from error


def _labelled_table(frame: pd.DataFrame, about: Any) -> Table:
    columns = []
    for name, cells in frame.items():
        if about.readstat_variable_types.get(name) == "float" and cells.dtype == np.float64:
            cells = cells.astype(np.float32)
        labels = about.variable_value_labels.get(name, {})
        columns.append(
            Column(
                name,
                _plain(cells),
                label=(about.column_names_to_labels.get(name) or "").strip(),
                value_labels={code: text.strip() for code, text in labels.items() if text.strip()},
                ordinal=about.variable_measure.get(name) == "ordinal",
            )
        )
    return Table(columns)


def _plain(cells: pd.Series) -> pd.Series:
    """The cells as numbers, truth values, dates, levels or text, with rows counted from 1."""
    cells = cells.set_axis(pd.RangeIndex(1, len(cells) + 1))
    kind = infer_dtype(cells, skipna=True)
    if str(cells.dtype).lower() == "float32":
        # Widening through the shortest spelling gives back 31.7, and not 31.700000762939453.
        return cells.astype(np.float32).astype(str).astype(float)
    if kind == "integer":
        # Whole numbers beyond a float's 53 bits are identifiers, and must not be rounded.
        exact = cells.dropna().abs().max() < 2**53 or cells.isna().all()
        return cells.astype("Float64").astype(float) if exact else as_text(cells)
    if kind in ("floating", "decimal", "mixed-integer-float"):
        return cells.astype(float)
    if kind in ("date", "datetime", "datetime64"):
        return pd.to_datetime(cells, utc=True).dt.tz_localize(None).dt.as_unit("us")
    if kind in ("categorical", "timedelta64"):
        return cells
    return as_text(cells.map(str, na_action="ignore"))
