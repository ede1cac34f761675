"""Coding the rows of someone else's model, and handing them back in the form that it knows."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from pyrulefit._data.arrays import Floats
from pyrulefit._data.messages import count, listed
from pyrulefit._data.schema import Column, Schema, as_frame, has_names, level_label


class Table:
    """``x`` and ``background`` as float matrices, with factors coded by the levels of both.

    Nothing is refused for its contents: what a column may hold is the model's business.
    ``fitted_names`` are the columns that the model was fitted on, if it remembers them.
    """

    def __init__(self, X: Any, background: Any, fitted_names: Sequence[Any] | None) -> None:
        rows, reference = as_frame(X), as_frame(background)
        self._labels = list(X.columns) if hasattr(X, "columns") else None
        if fitted_names is not None:
            self._labels = list(fitted_names)
            rows = _matched(rows, has_names(X), [str(name) for name in fitted_names], "X")
        by_name = has_names(background) and (has_names(X) or fitted_names is not None)
        reference = _matched(reference, by_name, list(rows.columns), "background")
        self.index, self._dtypes = rows.index, list(reference.dtypes)
        dtypes = {*self._dtypes, *rows.dtypes}
        self._is_plain = dtypes in ({np.dtype(np.float64)}, {np.dtype(np.float32)})
        self._levels: dict[int, Any] = {}
        if self._is_plain:
            self.x, self.background = rows.to_numpy(float), reference.to_numpy(float)
        else:
            coded = [self._code(j, rows[name], reference[name]) for j, name in enumerate(rows)]
            self.background, self.x = np.split(np.array(coded).T, [len(reference)])
        labels = rows.attrs.get("labels", {})
        self.schema = Schema(
            tuple(self._column(j, name, labels.get(name)) for j, name in enumerate(rows))
        )

    def rows(self, x: Floats) -> Any:
        """Coded rows as a DataFrame with the original types, or as an array if X was one."""
        if self._is_plain:
            x = x.astype(self._dtypes[0], copy=False)
            return x if self._labels is None else pd.DataFrame(x, columns=self._labels, copy=False)
        frame = pd.DataFrame({j: self._restore(j, own) for j, own in enumerate(x.T)}, copy=False)
        return frame.to_numpy() if self._labels is None else frame.set_axis(self._labels, axis=1)

    def _code(self, place: int, own: pd.Series, reference: pd.Series) -> Floats:
        sides = [side.infer_objects() for side in (reference, own)]
        filled = [side for side in sides if side.notna().any()]
        if len({_holds_numbers(side) for side in filled if not _is_category(side)}) > 1:
            raise ValueError(
                f"Column {own.name!r} has the type {own.dtype} in X but {reference.dtype} in "
                "background. Convert one to match the other."
            )
        both = pd.concat(sides, ignore_index=True)
        if known := [side.cat.categories for side in sides if _is_category(side)]:
            # Unused categories stay, and in order, as some models read the codes.
            levels = known[0].append(pd.Index(both.dropna().to_numpy())).unique()
            ordered = next(side.cat.ordered for side in sides if _is_category(side))
            both = both.astype(object).astype(pd.CategoricalDtype(levels, ordered))
        elif all(map(_holds_numbers, filled)):
            self._dtypes[place] = both.dtype if _holds_numbers(both) else np.dtype(float)
            return both.to_numpy(dtype=float, na_value=np.nan)
        codes, distinct = both.factorize(sort=True)
        self._levels[place], self._dtypes[place] = distinct.array, both.dtype
        return np.where(codes < 0, np.nan, codes)

    def _column(self, place: int, name: str, label: str | None) -> Column:
        if place not in self._levels:
            return Column(name, label=label)
        levels = self._levels[place]
        kind: Any = "ordered" if getattr(levels, "ordered", False) else "factor"
        labels = tuple(map(level_label, levels))
        if len(set(labels)) < len(labels):
            raise ValueError(
                f"Column {name!r} holds the same value in two types, such as 1 and '1'. Convert it "
                "to one type in both X and background."
            )
        return Column(name, kind, labels, label)

    def _restore(self, place: int, coded: Floats) -> pd.Series:
        dtype = self._dtypes[place]
        if place in self._levels:
            codes = np.nan_to_num(coded, nan=-1).astype(np.intp)
            return pd.Series(self._levels[place].take(codes, allow_fill=True), dtype=dtype)
        # A Gaussian draw of a count is no longer a whole number.
        keeps_type = types.is_float_dtype(dtype) or not (coded % 1 > 0).any()
        return pd.Series(coded).astype(dtype if keeps_type else float)


def _is_category(values: pd.Series) -> bool:
    return isinstance(values.dtype, pd.CategoricalDtype)


def _holds_numbers(values: pd.Series) -> bool:
    return types.is_any_real_numeric_dtype(values)


def _matched(frame: pd.DataFrame, by_name: bool, names: list[str], role: str) -> pd.DataFrame:
    if by_name:
        if absent := [name for name in names if name not in frame.columns]:
            raise ValueError(
                f"{role} lacks {count(len(absent), 'column')}: {listed(absent)}. "
                "Add or rename to match."
            )
        return frame[names]
    if frame.shape[1] != len(names):
        raise ValueError(
            f"{role} has {count(frame.shape[1], 'column')}, but {len(names)} are expected: "
            f"{listed(names)}."
        )
    return frame.set_axis(names, axis=1)
