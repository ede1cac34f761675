"""The kinds of table that users bring, each read through pandas or numpy and rebuilt as it was."""

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types
from scipy import sparse

# XGBoost takes an absent sparse cell as missing, so a stored zero needs a code of its own.
_STORED_ZERO = np.finfo(float).smallest_subnormal
_MOST_SPARSE_CELLS = 100_000_000


class Container:
    """An array or a list of rows, and the base of the other kinds.

    ``data`` is the table as a DataFrame or an array, and ``labels`` its columns' names, if any.
    """

    labels: list[Any] | None = None
    is_converted = False

    def __init__(self, given: Any) -> None:
        self.given, self.data = given, given

    def as_given(self, positions: Sequence[int], n_rows: int) -> Any:
        """A copy of some columns of the first rows, made without any conversion."""
        return np.array(self.data[:n_rows], dtype=object if isinstance(self.data, list) else None)

    def rebuilt(self, rows: Any, other: "Container") -> Any:
        """Mixtures of this table's rows and the ``other``'s, as a table of this kind."""
        return rows


class PandasContainer(Container):
    def __init__(self, given: pd.DataFrame) -> None:
        super().__init__(given)
        self.labels, self._objects = list(given.columns), given.columns[given.dtypes == "object"]
        self.is_converted = len(self._objects) > 0

    def as_given(self, positions: Sequence[int], n_rows: int) -> Any:
        return self.given.iloc[:n_rows, positions].copy()

    def rebuilt(self, rows: Any, other: Container) -> Any:
        if not self.is_converted or not isinstance(other, PandasContainer):
            return rows
        shared = self._objects.intersection(other._objects).intersection(rows.columns)
        return rows.astype(dict.fromkeys(shared, object))


class SparseContainer(Container):
    def __init__(self, given: Any) -> None:
        if given.shape[0] * given.shape[1] > _MOST_SPARSE_CELLS:
            raise ValueError(
                f"A sparse table of the shape {given.shape} is too large, as every cell gets a "
                "value or takes part in one. Pass fewer rows at a time, and a smaller background."
            )
        super().__init__(given)
        self._kind = sparse.csr_array if isinstance(given, sparse.sparray) else sparse.csr_matrix
        marked = self._kind(given, dtype=float, copy=True)
        marked.sum_duplicates()
        marked.data[marked.data == 0] = _STORED_ZERO
        self.data = marked.toarray()

    def as_given(self, positions: Sequence[int], n_rows: int) -> Any:
        return self.given.tocsr()[:n_rows].asformat(self.given.format, copy=True)

    def rebuilt(self, rows: Any, other: Container) -> Any:
        matrix = self._kind(np.asarray(rows, dtype=float))
        matrix.data[matrix.data == _STORED_ZERO] = 0
        if (matrix.data.astype(self.given.dtype) == matrix.data).all():
            matrix = matrix.astype(self.given.dtype)
        return matrix.asformat(self.given.format)


class ArrowContainer(Container):
    """A pyarrow Table. Unlike pandas it has nulls in every type, and tells them from NaN."""

    is_converted = True

    def __init__(self, given: Any) -> None:
        super().__init__(given)
        self.data, arrow = given.to_pandas(), self._to_arrow()
        self.labels = list(self.data.columns)
        self._types = dict(zip(arrow.column_names, arrow.schema.types, strict=True))
        self._with_nan = {
            name
            for name in self.labels
            if types.is_float_dtype(self.data[name])
            and np.sum(self.data[name].isna()) > arrow[name].null_count
        }

    def _to_arrow(self) -> Any:
        return self.given

    def as_given(self, positions: Sequence[int], n_rows: int) -> Any:
        assert self.labels is not None
        return self.given.select([self.labels[position] for position in positions])[:n_rows]

    def rebuilt(self, rows: Any, other: Container) -> Any:
        import pyarrow as pa

        twin = other if isinstance(other, ArrowContainer) else self
        with_nan, columns = self._with_nan | twin._with_nan, {}
        for name, values in rows.items():
            columns[name] = pa.array(values.to_numpy() if name in with_nan else values)
            kind = self._types.get(name)
            has_fractions = types.is_float_dtype(values) and (values % 1 > 0).any()
            is_shared = kind is not None and kind == twin._types.get(name)
            if is_shared and not (has_fractions and pa.types.is_integer(kind)):
                columns[name] = columns[name].cast(kind)
        return pa.table(columns)


class PolarsContainer(ArrowContainer):
    def _to_arrow(self) -> Any:
        return self.given.to_arrow()

    def as_given(self, positions: Sequence[int], n_rows: int) -> Any:
        return self.given[:n_rows, list(positions)]

    def rebuilt(self, rows: Any, other: Container) -> Any:
        import polars as pl

        # Arrow has one type for a Categorical and an Enum.
        twin = other if isinstance(other, PolarsContainer) else self
        enums = {
            name: kind
            for name, kind in self.given.schema.items()
            if kind == pl.Enum and name in rows and kind == twin.given.schema.get(name)
        }
        return pl.DataFrame(super().rebuilt(rows, other)).cast(enums)


def container_of(table: Any, role: str) -> Container:
    if isinstance(table, pd.DataFrame):
        return PandasContainer(table)
    if sparse.issparse(table):
        return SparseContainer(table)
    if is_instance(table, "polars", "DataFrame"):
        return PolarsContainer(table)
    if is_instance(table, "pyarrow", "Table"):
        return ArrowContainer(table)
    for library, name in (("xgboost", "DMatrix"), ("lightgbm", "Dataset"), ("catboost", "Pool")):
        if is_instance(table, library, name):
            raise TypeError(
                f"{role} is a {name}, whose rows cannot be mixed. Pass the table that it was made "
                "from. The values are those of the model without the rows' own offsets."
            )
    return PandasContainer(table.to_pandas()) if hasattr(table, "to_pandas") else Container(table)


def is_instance(value: Any, library: str, *names: str) -> bool:
    """``isinstance`` without an import: an object of an optional library has imported it."""
    module = sys.modules.get(library)
    return module is not None and any(isinstance(value, getattr(module, name)) for name in names)
