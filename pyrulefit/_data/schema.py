"""The predictors' names, kinds and levels, and the coding of a table as one float matrix."""

import re
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd
from pandas.api import types

from pyrulefit._data.arrays import Floats, Mask
from pyrulefit._data.errors import InputError, either, joined, parameter, text_of
from pyrulefit._data.frames import as_frame, has_names
from pyrulefit._data.messages import MOST_FAULTS_SHOWN, count, listed

MAX_LEVELS = 500
# Sums of squares must stay finite. Stata and SPSS store their missing codes near 1e308.
MAX_SIZE = 1e100
_NUMERIC_CONTENTS = {"integer", "floating", "mixed-integer-float", "decimal"}
_DATE_CONTENTS = {"datetime64", "datetime", "date", "timedelta64", "timedelta", "time", "period"}
_CATEGORY_NOUNS = {
    *("sex", "gender", "race", "ethnicity", "arm", "group", "cohort", "site", "centre", "center"),
    *("region", "type", "class", "category", "stage", "grade", "side", "status"),
}
_BY_EXCLUDE = either("", " with " + parameter("exclude"))
_UNSEEN_AS_GAPS = either(
    'fit with unseen_levels="impute" and missing="impute"',
    "name them in " + parameter("missing_codes"),
)


@dataclass(frozen=True)
class Column:
    """One predictor. A factor's values are coded by their position in ``levels``.

    ``numbers`` says what a numeric predictor held in training. It never changes a row's coding.
    """

    name: str
    kind: Literal["numeric", "factor", "ordered"] = "numeric"
    levels: tuple[str, ...] = ()
    label: str | None = None
    numbers: Literal["real", "whole", "yes_no"] = field(default="real", compare=False)

    @property
    def is_numeric(self) -> bool:
        return self.kind == "numeric"

    @property
    def is_categorical(self) -> bool:
        """Whether its linear terms are dummies, and so span every function of it."""
        return bool(self.levels) or self.numbers == "yes_no"

    @property
    def reads_as_yes_no(self) -> bool:
        """Whether 1 means yes. In a column such as ``sex`` it is only the code of a category."""
        texts = (re.split(r"[(\[,]", text)[0] for text in (self.name, self.label or ""))
        last_words = {word for text in texts for word in re.findall("[a-z]+", text.lower())[-1:]}
        return self.numbers == "yes_no" and not last_words & _CATEGORY_NOUNS

    def encode(self, values: pd.Series, needed: Mask | None = None) -> Floats:
        """Numbers or level codes, with NaN for a gap or for a new level outside ``needed``."""
        return _numbers(self.name, values) if self.is_numeric else self._codes(values, needed)

    def decode(self, coded: Floats) -> Floats | pd.Categorical:
        if self.is_numeric:
            return coded
        codes = np.nan_to_num(coded, nan=-1).astype(int)
        return pd.Categorical.from_codes(codes, self.levels, ordered=self.kind == "ordered")

    def _codes(self, values: pd.Series, needed: Mask | None) -> Floats:
        which, distinct = pd.factorize(values)
        known = {level: code for code, level in enumerate(self.levels)}
        labels = [level_label(value) for value in distinct]
        used = labels if needed is None else [labels[k] for k in np.unique(which[needed])]
        if unseen := [label for label in used if label not in known]:
            raise InputError(
                f"Column {self.name!r} has {count(len(unseen), 'level')} not seen in training: "
                f"{listed(unseen)}.",
                f"Recode to one of {listed(self.levels)}, or drop those rows. To treat such "
                "levels as gaps, " + _UNSEEN_AS_GAPS + ".",
            )
        return np.array([*(known.get(label, np.nan) for label in labels), np.nan])[which]


@dataclass(frozen=True)
class Schema:
    """The columns of a table. ``named`` is false when they came from a bare array."""

    columns: tuple[Column, ...]
    named: bool = True

    @classmethod
    def infer(cls, frame: pd.DataFrame, *, named: bool = True) -> "Schema":
        labels = frame.attrs.get("labels", {})
        return cls(
            tuple(_infer_column(name, values, labels.get(name)) for name, values in frame.items()),
            named,
        )

    def __len__(self) -> int:
        return len(self.columns)

    @cached_property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @cached_property
    def labels(self) -> dict[str, str]:
        return {column.name: column.label for column in self.columns if column.label}

    def position(self, name: str, context: str) -> int:
        """A predictor's column number. ``context`` says who asked, for the error."""
        if name not in self.names:
            close = get_close_matches(str(name), self.names, n=1)
            raise InputError(
                context + f" names {name!r}, which is not a predictor.",
                f"The predictors are {listed(self.names)}."
                + (f" Did you mean {close[0]!r}?" if close else ""),
            )
        return self.names.index(name)

    def align(self, X: Any) -> pd.DataFrame:
        """The predictors of ``X`` in training order: by name if both have names, else as given."""
        by_name = self.named and has_names(X)
        frame = as_frame(X, only=self.names if by_name else None)
        if by_name:
            if absent := [name for name in self.names if name not in frame.columns]:
                raise InputError(
                    parameter("X")
                    + f" lacks {count(len(absent), 'column')} that the model was fitted on: "
                    f"{listed(absent)}.",
                    "Add or rename to match.",
                )
            return frame[self.names]
        if isinstance(X, pd.DataFrame) and set(frame.columns) == set(self.names):
            # Labels that are not text, such as years, still tell which column is which.
            return frame[self.names]
        if frame.shape[1] != len(self):
            raise InputError(
                parameter("X")
                + f" has {frame.shape[1]} features, but RuleFit is expecting {len(self)} "
                f"features as input: {listed(self.names)}."
            )
        return frame.set_axis(self.names, axis=1)

    def encode(self, aligned: pd.DataFrame, *, needed: Mask | None = None) -> Floats:
        """The coded table, of shape (rows, predictors), column-major, with NaN for a gap.

        An unknown level is an error in the rows that are ``needed``, by default all, else a gap.
        """
        matrix = np.empty(aligned.shape, order="F")
        faults = []
        for column, (_, values) in enumerate(aligned.items()):
            try:
                matrix[:, column] = self.columns[column].encode(values, needed)
            except ValueError as fault:
                faults.append(text_of(fault))
        if faults:
            raise InputError(joined("\n", faults[:MOST_FAULTS_SHOWN]))
        return matrix

    def encode_leniently(self, X: Any) -> Floats:
        """Any table, aligned and coded, with a gap for each unknown level."""
        frame = self.align(X)
        return self.encode(frame, needed=np.zeros(len(frame), dtype=bool))

    def decode(self, matrix: Floats, index: pd.Index | None = None) -> pd.DataFrame:
        columns = {c.name: c.decode(matrix[:, column]) for column, c in enumerate(self.columns)}
        frame = pd.DataFrame(columns, index=index)
        frame.attrs["labels"] = dict(self.labels)
        return frame

    def one_hot(self, matrix: Floats) -> Floats:
        """Numeric columns as they are, and an indicator for every level of a factor."""
        blocks = [
            values if column.is_numeric else values[:, None] == np.arange(len(column.levels))
            for column, values in zip(self.columns, matrix.T, strict=True)
        ]
        return np.column_stack(blocks).astype(np.float64, copy=False)

    def refuse_gaps(self, matrix: Floats, cure: str) -> None:
        gaps = np.isnan(matrix).sum(axis=0)
        if gaps.any():
            incomplete = np.flatnonzero(gaps)
            where = listed((f"{gaps[j]} in {self.names[j]!r}" for j in incomplete), quote=False)
            raise InputError(parameter("X") + f" has missing values (NaN): {where}.", cure)


def level_label(value: Any) -> str:
    """The text that R would show for a value, so that 1, 1.0 and "1" are one level."""
    if isinstance(value, bool | np.bool_):
        return "TRUE" if value else "FALSE"
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return str(value)


def _infer_column(name: str, values: pd.Series, label: str | None) -> Column:
    if values.isna().all():
        raise InputError(
            f"Column {name!r} has only missing values (NaN).", "Leave it out" + _BY_EXCLUDE + "."
        )
    if isinstance(values.dtype, pd.ArrowDtype) and hasattr(values.dtype.pyarrow_dtype, "ordered"):
        # An Arrow dictionary is a factor, whose order pandas gives only as a Categorical.
        values = values.array.__arrow_array__().to_pandas()
    contents = types.infer_dtype(values, skipna=True)
    if contents in _NUMERIC_CONTENTS:
        refuse_tiny(name, numbers := _numbers(name, values))
        return Column(name, label=label, numbers=kind_of_numbers(numbers))
    if contents in _DATE_CONTENTS:
        raise InputError(
            f"Column {name!r} holds dates or times.",
            "Turn it into a number, such as years since baseline, or leave it out"
            + _BY_EXCLUDE
            + ".",
        )
    if contents == "categorical":
        used = values.cat.remove_unused_categories().cat.categories
        levels = tuple(dict.fromkeys(map(level_label, used)))
    else:
        _refuse_non_levels(name, values)
        levels = tuple(sorted(set(map(level_label, values.dropna().unique()))))
    _refuse_identifier(name, len(levels), int(values.count()))
    is_ordered = contents == "categorical" and values.cat.ordered
    return Column(name, "ordered" if is_ordered else "factor", levels, label)


def kind_of_numbers(numbers: Floats) -> Literal["real", "whole", "yes_no"]:
    known = numbers[~np.isnan(numbers)]
    if not len(known) or (known != known.round()).any():
        return "real"
    return "yes_no" if (known.min(), known.max()) == (0, 1) else "whole"


def _refuse_non_levels(name: str, values: pd.Series) -> None:
    if types.is_complex_dtype(values) or not values.map(types.is_hashable).all():
        raise TypeError(
            f"Column {name!r} cannot be used: each argument must be a string or a real number."
        )
    distinct = pd.Series(values.dropna().unique()).astype(str)
    is_number = pd.to_numeric(distinct.str.replace(",", "."), errors="coerce").notna()
    # A few numerals among words, as in "0", "1", "2+", are levels; many are a measurement.
    if is_number.sum() > max(5, (~is_number).sum()):
        odd = f", and also {listed(distinct[~is_number])}" if not is_number.all() else ""
        raise InputError(
            f"Column {name!r} holds numbers as text{odd}.",
            'Convert it with pandas.to_numeric, or, if these are codes, with .astype("category").',
        )


def _refuse_identifier(name: str, n_levels: int, n_values: int) -> None:
    if n_levels == n_values > 2 or n_levels > max(20, 0.8 * n_values):
        raise InputError(
            f"Column {name!r} has {n_levels} different values in {n_values} rows, like an "
            "identifier or free text.",
            "Leave it out" + _BY_EXCLUDE + ", or group its values.",
        )
    if n_levels > MAX_LEVELS:
        raise InputError(
            f"Column {name!r} has {n_levels} levels, and the limit is {MAX_LEVELS}.",
            "Group its rare levels, or leave it out" + _BY_EXCLUDE + ".",
        )


def refuse_tiny(name: str, numbers: Floats) -> None:
    if 0 < np.nanmax(np.abs(numbers)) < 1 / MAX_SIZE:
        raise InputError(
            f"Every value of {name!r} is below {1 / MAX_SIZE:g} in size, which is too small to "
            "square.",
            "Change its units, or take logarithms.",
        )


def _numbers(name: str, values: pd.Series) -> Floats:
    if types.infer_dtype(values, skipna=True) in _DATE_CONTENTS:
        raise InputError(f"Column {name!r} must hold numbers, but holds dates.", "Convert it.")
    if types.is_complex_dtype(values):
        raise InputError(f"Column {name!r} holds complex numbers.", "Convert it to real ones.")
    parsed = values if types.is_numeric_dtype(values) else pd.to_numeric(values, errors="coerce")
    if parsed is not values and (unread := parsed.isna() & values.notna()).any():
        raise InputError(
            f"Column {name!r} must hold numbers, but holds {listed(values[unread].unique())}.",
            "Correct those values or mark them as missing.",
        )
    numbers = parsed.to_numpy(dtype=np.float64, na_value=np.nan)
    if n_infinite := int(np.isinf(numbers).sum()):
        raise InputError(
            f"Column {name!r} has {count(n_infinite, 'infinite value')}.",
            "Replace infinity by a number, or mark it as missing.",
        )
    if (is_huge := np.abs(numbers) > MAX_SIZE).any():
        raise InputError(
            f"Column {name!r} holds {numbers[is_huge][0]:g}, beyond the limit of {MAX_SIZE:g}.",
            "If that is a code for a gap, mark it as missing; otherwise change the units.",
        )
    return numbers
