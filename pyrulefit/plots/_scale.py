"""Where a predictor's values stand on an axis or a colour bar: numbers, levels and gaps."""

from copy import copy
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from pandas.api import types

from pyrulefit._data.arrays import Floats, Mask
from pyrulefit._data.messages import count
from pyrulefit._data.schema import Column, level_label
from pyrulefit._drawing import style
from pyrulefit._drawing.text import fits, one_line, plain, value_text, wrapped
from pyrulefit.plots._numbers import round_ticks, without_long_tails

_MOST_NAMED_LEVELS = 60
_MOST_DISCRETE_NUMBERS = 2
_INCHES_FOR_TWO_SLOTS = 5.5
_YES_NO = {"0": "no", "1": "yes"}


def is_yes_no(values: pd.Series, column: Column | None) -> bool:
    """A model remembers what it was trained on. Otherwise the values themselves must tell."""
    if column is not None and column.is_numeric and column.numbers != "real":
        return column.reads_as_yes_no
    is_number = types.is_numeric_dtype(values) and not types.is_bool_dtype(values)
    return is_number and set(values.dropna().unique()) == {0, 1}


class Scale:
    """Levels stand at 0, 1, 2 and so on, and missing values in a place of their own at the end.

    A number with only two values has levels too. ``names`` are the levels as they are shown, which
    for 0 and 1 is "no" and "yes". ``column`` is what a model knows of the predictor, if anything.
    With ``pools_tails``, a long tail also gets one place, so that it does not squeeze the rest.
    """

    def __init__(
        self, values: pd.Series, column: Column | None = None, *, pools_tails: bool = False
    ) -> None:
        self.has_gaps = bool(values.isna().any())
        is_number = types.is_numeric_dtype(values) and not types.is_bool_dtype(values)
        self.is_numeric = is_number and values.nunique() > _MOST_DISCRETE_NUMBERS
        self.levels: list[str] = []
        self._tails: dict[float, str] = {}
        if self.is_numeric:
            self._set_number_line(values.dropna().to_numpy(dtype=float), pools_tails)
        else:
            factor = values.astype("category").cat.remove_unused_categories()
            self.levels = [level_label(level) for level in factor.cat.categories]
            self.low, self.high, self.step = 0.0, len(self.levels) - 1.0, 1.0
            self.is_ordered = bool(factor.cat.ordered) or len(self.levels) <= 2
        words = _YES_NO if is_yes_no(values, column) else {}
        self.names = [words.get(level, level) for level in self.levels]
        self.gap = max([self.high, *self._tails]) + self.step
        self.positions = self._all_positions = self.locate(values)

    def of_rows(self, values: pd.Series) -> "Scale":
        """The same scale, with the positions of only some of its rows."""
        part = copy(self)
        part.positions = self.locate(values)
        return part

    def _set_number_line(self, known: Floats, pools_tails: bool) -> None:
        self.is_ordered, self.is_whole = True, not np.any(known % 1)
        ends = float(known.min()), float(known.max())
        self.low, self.high = without_long_tails(known, self.is_whole) if pools_tails else ends
        self.step = (self.high - self.low) / (10 if (self.low, self.high) == ends else 8)
        if ends[0] < self.low:
            self._tails[self.low - self.step] = f"< {value_text(self.low)}"
        if ends[1] > self.high:
            self._tails[self.high + self.step] = f"> {value_text(self.high)}"

    def locate(self, values: pd.Series) -> Floats:
        """The positions of any values, with NaN for those that the scale lacks."""
        if self.is_numeric:
            positions = values.to_numpy(dtype=float, na_value=np.nan)
            for slot in self._tails:
                is_beyond = positions > self.high if slot > self.high else positions < self.low
                positions = np.where(is_beyond, slot, positions)
        else:
            codes, distinct = pd.factorize(values)
            known = {level: code for code, level in enumerate(self.levels)}
            positions = np.array([*(known.get(level_label(v), np.nan) for v in distinct), 0])[codes]
        return np.where(values.isna(), self.gap if self.has_gaps else np.nan, positions)

    def is_tail(self, positions: Any) -> Mask:
        return np.isin(positions, list(self._tails))

    def is_slot(self, positions: Floats) -> Mask:
        """Whether each position is a level, a tail or the gap, and not a point on a number line."""
        if not self.is_numeric:
            return np.isfinite(positions)
        return self.is_tail(positions) | (positions == self.gap) & self.has_gaps

    def jittered(self) -> Floats:
        shift = style.generator("jitter").uniform(-0.27, 0.27, len(self.positions))
        return self.positions + shift * self.step * self.is_slot(self.positions)

    @property
    def bulk(self) -> tuple[float, float]:
        """The range to spread colours over, which a few extreme numbers must not use up."""
        if self.is_numeric:
            every = self._all_positions
            low, high = np.quantile(every[every != self.gap], [0.02, 0.98])
            if low < high:
                return float(low), float(high)
        return self.low, self.high

    @property
    def figure_size(self) -> tuple[float, float]:
        """The inches of a plot along whose horizontal axis the levels can be read."""
        n_named = min(len(self.levels), _MOST_NAMED_LEVELS)
        return max(6.4, 1.6 + 0.2 * n_named), 4.2 if n_named < 8 else 5.2

    def mark(
        self,
        axis: Axis,
        *,
        most: int = _MOST_NAMED_LEVELS,
        gap: bool = True,
        has_little_room: bool = False,
    ) -> str:
        """Put the ticks on an axis, and return what a note should say of them."""
        if self.is_numeric:
            return self._mark_numbers(axis, has_little_room=has_little_room)
        names = self.names + ["missing"] * (self.has_gaps and gap)
        every = -(-len(names) // most)
        ticks = range(len(names))[::every]
        names, options = self._fitted(axis, names[::every])
        axis.set_ticks(ticks, names, fontsize="small", **options, **plain())
        return f"One level in {every} is named." if every > 1 else ""

    def _mark_numbers(self, axis: Axis, *, has_little_room: bool) -> str:
        if self.is_whole:
            axis.set_major_locator(round_ticks(5 if has_little_room else 8, is_whole=True))
        if slots := self._tails | ({self.gap: "missing"} if self.has_gaps else {}):
            ticks = np.asarray(round_ticks(6, self.is_whole).tick_values(self.low, self.high))
            axis.set_ticks(ticks[(ticks >= self.low) & (ticks <= self.high - self.step / 5)])
            # A tail's name and "missing" stand side by side.
            is_narrow = axis.axes.bbox.width < _INCHES_FOR_TWO_SLOTS * axis.axes.figure.dpi
            is_crowded = is_narrow and sum(slot > self.high for slot in slots) > 1
            options = {"rotation": 90} if has_little_room or is_crowded else {}
            axis.set_ticks(
                list(slots), list(slots.values()), minor=True, fontsize="small", **options
            )
        return " ".join(
            f"The tail {name} is pooled ({count(int(np.sum(self.positions == slot)), 'row')})."
            for slot, name in self._tails.items()
        )

    @staticmethod
    def _fitted(axis: Axis, names: list[str]) -> tuple[list[str], dict]:
        """Names side by side if their words fit, and slanted if not."""
        ax: Axes = axis.axes
        room = int(13.5 * ax.bbox.width / ax.figure.dpi / len(names))
        if axis is ax.xaxis and all(fits(name, room, 4) for name in names):
            return [wrapped(name, room, 4) for name in names], {}
        short = [one_line(name, 28) for name in names]
        slant = {"rotation": 50, "ha": "right", "rotation_mode": "anchor"}
        return short, slant if axis is ax.xaxis else {}
