"""The range and the ticks of a numeric axis, robust to a few outlying rows."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from pyrulefit._data.arrays import Floats, Mask
from pyrulefit._data.messages import count
from pyrulefit._drawing.text import number_text

_TAIL = 0.025
_FEWEST_ROWS = 40
# As a multiple of the range between the tails.
_LONG_TAIL = 0.75


def round_ticks(n_steps: int, is_whole: bool) -> MaxNLocator:
    """Whole numbers, such as years, get no ticks between them."""
    return MaxNLocator(n_steps, steps=[1, 2, 5, 10], integer=is_whole)


def without_long_tails(values: Floats, is_whole: bool) -> tuple[float, float]:
    """The ends of the values, or in place of a long tail a round number near where it starts."""
    ends, inner = np.array([values.min(), values.max()]), np.quantile(values, [_TAIL, 1 - _TAIL])
    if len(values) >= _FEWEST_ROWS and (width := np.ptp(inner)):
        fences = np.asarray(round_ticks(10, is_whole).tick_values(*inner))[[0, -1]]
        fences = np.array([float(f"{fence:.12g}") for fence in fences])
        ends = np.where((ends - fences) * [-1, 1] > _LONG_TAIL * width, fences, ends)
    return float(ends[0]), float(ends[1])


def fit_height(ax: Axes, y: Floats, bounds: Floats | None, is_tail: Mask) -> None:
    """Fit the vertical axis to the lines, the rows outside a pooled tail, and most rows in it."""
    if is_tail.any():
        lines = [np.asarray(line.get_ydata()) for line in ax.lines if line.get_gid() == "line"]
        inside = (y if bounds is None else bounds)[..., ~is_tail].ravel()
        shown = np.concatenate([[0], inside, np.quantile(y[is_tail], [0.1, 0.9]), *lines])
        if margin := 0.05 * np.ptp(shown):
            ax.set_ylim(shown.min() - margin, shown.max() + margin)


def share_height(axes: list[Axes]) -> None:
    """Give the panels one vertical axis, which holds what each would show alone."""
    ends = [end for ax in axes for end in ax.get_ylim()]
    for ax in axes[1:]:
        ax.sharey(axes[0])
    axes[0].set_ylim(min(ends), max(ends))


def off_the_plot(ax: Axes, y: Floats) -> str:
    """What a note should say of the dots above and below the axes."""
    low, high = ax.get_ylim()
    if not (beyond := y[(y < low) | (y > high)]).size:
        return ""
    farthest = beyond[np.abs(beyond).argmax()]
    return (
        f"Off the plot: {count(beyond.size, 'row')}, out to {number_text(farthest, abs(farthest))}."
    )
