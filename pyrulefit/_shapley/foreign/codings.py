"""One column of someone else's table as floats, and back to the values that it held."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pandas.api import types

from pyrulefit._data.arrays import Floats

_LARGEST_EXACT_INTEGER = 2**53


class Coding(NamedTuple):
    """Numbers stand for themselves, and anything else for its position in ``levels``.

    Models tell None from NaN, so ``gaps`` has each way in which a column of objects marks a
    missing value. The first is coded as NaN, and the others as -1, -2 and so on.
    """

    dtype: Any
    levels: Any = None
    gaps: tuple[Any, ...] = ()

    def restore(self, coded: Floats) -> pd.Series:
        if self.levels is None:
            # A Gaussian draw of a count is no longer a whole number.
            keeps_type = types.is_float_dtype(self.dtype) or not (coded % 1 > 0).any()
            return pd.Series(coded).astype(self.dtype if keeps_type else float)
        if self.gaps:
            objects = pd.Series([*self.levels, *self.gaps[::-1]], dtype=object).to_numpy()
            codes = np.nan_to_num(coded - (coded < 0), nan=-1).astype(np.intp)
            return pd.Series(objects[codes], dtype=object)
        codes = np.nan_to_num(coded, nan=-1).astype(np.intp)
        return pd.Series(self.levels.take(codes, allow_fill=True), dtype=self.dtype)


def code_column(background: pd.Series, explained: pd.Series) -> tuple[Coding, Floats]:
    """One coding for both, and the codes of the background followed by those of the rows."""
    sides = [side.infer_objects() for side in (background, explained)]
    filled = [side for side in sides if side.notna().any()]
    if len({_holds_numbers(side) for side in filled if not _is_category(side)}) > 1:
        raise ValueError(
            f"Column {explained.name!r} has the type {explained.dtype} in X but "
            f"{background.dtype} in background. Convert one to match the other."
        )
    both = pd.concat(sides, ignore_index=True)
    if known := [side.cat.categories for side in sides if _is_category(side)]:
        # Unused categories stay, and in order, as some models read the codes.
        levels = known[0].append(pd.Index(both.dropna().to_numpy())).unique()
        ordered = next(side.cat.ordered for side in sides if _is_category(side))
        return _by_levels(both.astype(object).astype(pd.CategoricalDtype(levels, ordered)))
    if all(map(_holds_numbers, filled)) and not _has_huge_integers(both):
        dtype = both.dtype if _holds_numbers(both) else np.dtype(float)
        return Coding(dtype), both.to_numpy(dtype=float, na_value=np.nan)
    coding, codes = _by_levels(both)
    if "object" not in (background.dtype, explained.dtype):
        return coding, codes
    is_gap = np.isnan(codes)
    marks = np.concatenate([side.to_numpy(object) for side in (background, explained)])[is_gap]
    kinds = pd.Series([type(mark) for mark in marks], dtype=object).factorize()[0]
    codes[is_gap] = np.where(kinds == 0, np.nan, -kinds)
    return coding._replace(gaps=tuple(marks[np.unique(kinds, return_index=True)[1]])), codes


def _by_levels(values: pd.Series) -> tuple[Coding, Floats]:
    codes, distinct = values.factorize(sort=True)
    return Coding(values.dtype, distinct.array), np.where(codes < 0, np.nan, codes)


def _is_category(values: pd.Series) -> bool:
    return isinstance(values.dtype, pd.CategoricalDtype)


def _holds_numbers(values: pd.Series) -> bool:
    return types.is_any_real_numeric_dtype(values)


def _has_huge_integers(values: pd.Series) -> bool:
    """Such as hashes, which a float would merge with their neighbours."""
    return types.is_integer_dtype(values) and (values.abs() > _LARGEST_EXACT_INTEGER).any()
