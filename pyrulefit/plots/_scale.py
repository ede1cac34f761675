"""Where a predictor's values stand on an axis or a colour bar: numbers, levels and gaps."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import MaxNLocator
from pandas.api import types

from pyrulefit._data.arrays import Floats
from pyrulefit._data.schema import level_label
from pyrulefit.plots import _style as style
from pyrulefit.plots._text import fits, one_line, plain, wrapped

_MOST_NAMED_LEVELS = 60
_MOST_DISCRETE_NUMBERS = 2


class Scale:
    """Levels stand at 0, 1, 2 and so on, and missing values in a place of their own at the end.

    A number with only two values, such as a 0/1 code, has levels too.
    """

    def __init__(self, values: pd.Series) -> None:
        self.has_gaps = bool(values.isna().any())
        is_number = types.is_numeric_dtype(values) and not types.is_bool_dtype(values)
        self.is_numeric = is_number and values.nunique() > _MOST_DISCRETE_NUMBERS
        self.levels: list[str] = []
        if self.is_numeric:
            self.low, self.high = float(values.min()), float(values.max())
            self.is_ordered, self.step = True, (self.high - self.low) / 10
        else:
            factor = values.astype("category").cat.remove_unused_categories()
            self.levels = [level_label(level) for level in factor.cat.categories]
            self.low, self.high, self.step = 0, len(self.levels) - 1, 1
            self.is_ordered = bool(factor.cat.ordered) or len(self.levels) <= 2
        self.gap = self.high + self.step
        self.places = self.locate(values)

    def locate(self, values: pd.Series) -> Floats:
        """The places of any values, with NaN for those that the scale has no place for."""
        if self.is_numeric:
            places = values.to_numpy(dtype=float, na_value=np.nan)
        else:
            codes, distinct = pd.factorize(values)
            known = {level: place for place, level in enumerate(self.levels)}
            places = np.array([*(known.get(level_label(v), np.nan) for v in distinct), 0])[codes]
        return np.where(values.isna(), self.gap if self.has_gaps else np.nan, places)

    def is_slot(self, places: Floats) -> np.ndarray:
        """Whether each place is a level or the gap, as opposed to a point on a number line."""
        return (places == self.gap) & self.has_gaps if self.is_numeric else np.isfinite(places)

    def jittered(self) -> Floats:
        shift = style.generator("jitter").uniform(-0.27, 0.27, len(self.places))
        return self.places + shift * self.step * self.is_slot(self.places)

    @property
    def bulk(self) -> tuple[float, float]:
        """The range to spread colours over, which a few extreme numbers must not use up."""
        if self.is_numeric:
            low, high = np.quantile(self.places[self.places != self.gap], [0.02, 0.98])
            if low < high:
                return float(low), float(high)
        return self.low, self.high

    @property
    def figure_size(self) -> tuple[float, float]:
        """The inches of a plot along whose horizontal axis the levels can be read."""
        n_named = min(len(self.levels), _MOST_NAMED_LEVELS)
        return max(6.4, 1.6 + 0.2 * n_named), 4.2 if n_named < 8 else 5.2

    def mark(self, axis: Axis, *, most: int = _MOST_NAMED_LEVELS, gap: bool = True) -> str:
        """Put the ticks on an axis, and return what a note should say of them."""
        if self.is_numeric:
            if self.has_gaps:
                ticks = np.asarray(MaxNLocator(6).tick_values(self.low, self.high))
                axis.set_ticks(ticks[(ticks >= self.low) & (ticks <= self.high - self.step / 5)])
                axis.set_ticks([self.gap], ["missing"], minor=True, fontsize="small")
            return ""
        names = self.levels + ["missing"] * (self.has_gaps and gap)
        every = -(-len(names) // most)
        places = range(len(names))[::every]
        names, options = self._fitted(axis, names[::every])
        axis.set_ticks(places, names, fontsize="small", **options, **plain())
        return f"One level in {every} is named." if every > 1 else ""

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
