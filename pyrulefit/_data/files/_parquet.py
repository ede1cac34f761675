"""Parquet files."""

from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from pyrulefit._data.errors import InputError
from pyrulefit._data.files._column import Column, Table, plain
from pyrulefit._data.files._faults import DAMAGED


def read_parquet(path: Path) -> Table:
    try:
        with pq.ParquetFile(path) as file:
            stored = file.read(use_pandas_metadata=True)
        frame = stored.to_pandas(integer_object_nulls=True, date_as_object=False)
    except (pa.ArrowException, OSError) as error:
        raise InputError(
            f"It cannot be read as a Parquet file ({error}). {DAMAGED}", "Save or copy it again."
        ) from error
    sorted_factors = _restore_factors(frame, stored.schema)
    if any(name is not None for name in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    labels = frame.attrs.get("labels", {})
    columns = [
        Column(
            str(name).strip(),
            plain(cells),
            label=labels.get(name),
            level_order="lost" if name in sorted_factors else None,
        )
        for name, cells in frame.items()
    ]
    return Table(columns, row_names=frame.index)


def _restore_factors(frame: pd.DataFrame, schema: pa.Schema) -> list[str]:
    """Make factors again of the columns whose levels are not text, and return their names.

    Parquet stores those as plain values: 1 < 2 < 3 and 3 < 2 < 1 give the same bytes.
    """
    names = []
    for about in (schema.pandas_metadata or {}).get("columns", []):
        name = about["name"]
        is_factor = about["pandas_type"] == "categorical" and name in frame.columns
        if is_factor and frame[name].dtype != "category":
            frame[name] = pd.Categorical(frame[name], ordered=about["metadata"]["ordered"])
            names.append(name)
    return names
