"""Coding the rows of someone else's model, and handing them back in the form that it knows."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pyrulefit._data.arrays import Floats
from pyrulefit._data.frames import as_frame
from pyrulefit._data.schema import Column, Schema, level_label
from pyrulefit._shapley.foreign.codings import Coding, code_column
from pyrulefit._shapley.foreign.columns import check_width, positions_by_name
from pyrulefit._shapley.foreign.containers import SparseContainer, container_of


class FittedNames(NamedTuple):
    """The columns that a model was fitted on, and whether it expects them on unnamed rows too."""

    names: Sequence[Any] | None = None
    are_expected: bool = False


class Table:
    """``x`` and ``background`` as float matrices, with factors coded by the levels of both.

    Nothing is refused for its contents: what a column may hold is the model's business.
    """

    def __init__(self, X: Any, background: Any, fitted: FittedNames) -> None:
        self._rows = container_of(X, "X")
        self._reference = self._rows if background is X else container_of(background, "background")
        rows = self._matched_to_model(as_frame(self._rows.data), fitted)
        reference = self._matched_to_rows(as_frame(self._reference.data), rows.columns)
        self._index, dtypes = rows.index, {*reference.dtypes, *rows.dtypes}
        self._is_plain = dtypes in ({np.dtype(np.float64)}, {np.dtype(np.float32)})
        if self._is_plain:
            self._codings = [Coding(*dtypes)] * rows.shape[1]
            self.x, self.background = rows.to_numpy(float), reference.to_numpy(float)
        else:
            pairs = [code_column(reference[name], rows[name]) for name in rows]
            self._codings, coded = [pair[0] for pair in pairs], [pair[1] for pair in pairs]
            self.background, self.x = np.split(np.array(coded).T, [len(reference)])
        labels = rows.attrs.get("labels", {})
        self.schema = Schema(
            tuple(
                _column(name, coding, labels.get(name))
                for name, coding in zip(rows, self._codings, strict=True)
            )
        )

    @property
    def data(self) -> pd.DataFrame:
        """The explained rows, for people to read."""
        is_factor = np.array([coding.levels is not None for coding in self._codings])
        return self.schema.decode(np.where(is_factor & (self.x < 0), np.nan, self.x), self._index)

    @property
    def is_converted(self) -> bool:
        """Whether ``rows`` may differ from ``inferred_rows``."""
        return self._rows.is_converted

    @property
    def is_lossless(self) -> bool:
        """Whether both tables are floats of one kind, from which ``rows`` drops only the index."""
        is_one_kind = type(self._rows) is type(self._reference)
        return self._is_plain and is_one_kind and not self.is_converted

    def rows(self, x: Floats) -> Any:
        """Coded rows as the same kind of table as X, with the same types."""
        return self._rows.rebuilt(self._restored(x), self._reference)

    def inferred_rows(self, x: Floats) -> Any:
        """The same in pandas rather than polars or Arrow, and with types inferred for objects."""
        return self._restored(x) if self.is_converted else self.rows(x)

    def given_rows(self) -> Any:
        """X as the user has it, with the model's columns in the model's order."""
        return self._rows.as_given(self._positions, len(self.x))

    def given_background(self, n_rows: int, *, reordered: bool = True) -> Any:
        positions = self._background_positions
        return self._reference.as_given(positions if reordered else sorted(positions), n_rows)

    @property
    def has_unsettled_order(self) -> bool:
        """Whether X and the background order their columns differently, and no model says how."""
        positions = self._background_positions
        return not self._is_matched and positions != sorted(positions)

    def _matched_to_model(self, rows: pd.DataFrame, fitted: FittedNames) -> pd.DataFrame:
        labels = self._rows.labels
        positions = positions_by_name(labels, fitted.names, "X")
        self._is_matched = positions is not None
        self._positions = positions or list(range(rows.shape[1]))
        self._labels = labels and [labels[position] for position in self._positions]
        if self._positions != list(range(rows.shape[1])):
            rows = rows.iloc[:, self._positions]
        if fitted.names is None or not fitted.are_expected:
            return rows
        if not self._is_matched:
            check_width(rows.shape[1], fitted.names, "X")
            self._labels = list(fitted.names)
        assert self._labels is not None
        return rows.set_axis([str(label) for label in self._labels], axis=1)

    def _matched_to_rows(self, reference: pd.DataFrame, names: pd.Index) -> pd.DataFrame:
        positions = positions_by_name(self._reference.labels, self._labels, "background")
        self._background_positions = positions or list(range(reference.shape[1]))
        if self._background_positions != list(range(reference.shape[1])):
            reference = reference.iloc[:, self._background_positions]
        check_width(reference.shape[1], list(names), "background")
        return reference.set_axis(names, axis=1)

    def _restored(self, x: Floats) -> Any:
        labels = None if isinstance(self._rows, SparseContainer) else self._labels
        if self._is_plain:
            x = x.astype(self._codings[0].dtype, copy=False)
            return x if labels is None else pd.DataFrame(x, columns=_index(labels), copy=False)
        columns = {j: coding.restore(x[:, j]) for j, coding in enumerate(self._codings)}
        frame = pd.DataFrame(columns, copy=False)
        return frame.to_numpy() if labels is None else frame.set_axis(_index(labels), axis=1)


def _index(labels: list[Any]) -> pd.Index:
    """Tuples become a MultiIndex again."""
    return pd.Index(labels, tupleize_cols=True)


def _column(name: str, coding: Coding, label: str | None) -> Column:
    if coding.levels is None:
        return Column(name, label=label)
    kind: Any = "ordered" if getattr(coding.levels, "ordered", False) else "factor"
    levels = tuple(map(level_label, coding.levels))
    if len(set(levels)) < len(levels):
        raise ValueError(
            f"Column {name!r} holds the same value in two types, such as 1 and '1'. Convert it "
            "to one type in both X and background."
        )
    return Column(name, kind, levels, label)
