"""An axis of numbers, on which a long tail is compressed so that it does not squeeze the rest."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axis import Axis
from matplotlib.ticker import MaxNLocator, ScalarFormatter

from pyrulefit._data.arrays import Floats
from pyrulefit.plots._text import value_text

_TAIL = 0.025
_FEWEST_ROWS = 40
# Both are lengths, as multiples of the bulk's.
_LONG_TAIL, _COMPRESSED_TAIL = 0.75, 0.2
_STEPS = [1, 2, 2.5, 5, 10]


@dataclass(frozen=True)
class NumberLine:
    """It is linear over the ``bulk``. ``factors`` shorten what lies below and above that."""

    ends: tuple[float, float]
    bulk: tuple[float, float]
    factors: tuple[float, float]
    is_whole: bool

    @classmethod
    def of(cls, values: Floats, *, is_whole: bool = False) -> "NumberLine":
        ends = bulk = np.array([values.min(), values.max()])
        factors = np.ones(2)
        inner = np.quantile(values, [_TAIL, 1 - _TAIL])
        if len(values) >= _FEWEST_ROWS and (width := np.ptp(inner)):
            ticks = np.asarray(_locator(10, is_whole).tick_values(*inner))
            inner = np.clip(ticks[[0, -1]], *ends)
            is_long = (tails := np.abs(ends - inner)) > _LONG_TAIL * width
            bulk = np.where(is_long, inner, ends)
            factors[is_long] = _COMPRESSED_TAIL * np.ptp(bulk) / tails[is_long]
        return cls(tuple(ends), tuple(bulk), tuple(factors), is_whole)

    @property
    def is_compressed(self) -> bool:
        return self.bulk != self.ends

    def compressed(self, values: Any) -> Floats:
        """Where values are drawn, in the units of the bulk."""
        return self._stretched(values, *self.factors)

    def restored(self, places: Any) -> Floats:
        return self._stretched(places, 1 / self.factors[0], 1 / self.factors[1])

    def _stretched(self, x: Any, below: float, above: float) -> Floats:
        inside = np.clip(x, *self.bulk)
        return inside + (x - inside) * np.where(x < inside, below, above)

    def ticks(self) -> Floats:
        """Round numbers over the bulk, and one near the end of each compressed tail."""
        (low, high), ticks = (
            self.bulk,
            np.asarray(_locator(6, self.is_whole).tick_values(*self.bulk)),
        )
        found = ticks[(ticks >= low) & (ticks <= high)].tolist()
        for end, fence in zip(self.ends, self.bulk, strict=True):
            if end != fence:
                ticks = np.asarray(_locator(5, self.is_whole).tick_values(*sorted((end, fence))))
                found.append(
                    ticks[ticks <= end].max() if end > fence else ticks[ticks >= end].min()
                )
        return np.unique(found)

    def mark(self, axis: Axis) -> str:
        """Set up an axis, and return what a note should say of it."""
        if not self.is_compressed:
            if self.is_whole:
                axis.set_major_locator(_locator("auto", is_whole=True))
                axis.set_major_formatter(ScalarFormatter(useOffset=False))
            return ""
        ax, parts = axis.axes, []
        ax.set_xscale("function", functions=(self.compressed, self.restored))
        axis.set_ticks(ticks := self.ticks(), [value_text(tick) for tick in ticks])
        for side, end, fence in zip(("below", "above"), self.ends, self.bulk, strict=True):
            if end != fence:
                ax.axvline(fence, color="#555555", linewidth=0.7, linestyle=":", gid="fence")
                parts.append(f"{side} {value_text(fence)}")
        return f"The axis is compressed {' and '.join(parts)}."


def _locator(n_steps: Any, is_whole: bool) -> MaxNLocator:
    return MaxNLocator(n_steps, steps=[1, 2, 5, 10] if is_whole else _STEPS, integer=is_whole)
