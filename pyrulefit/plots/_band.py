"""A band that holds every row's interval, and a line through values, along a predictor."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from pyrulefit._data.arrays import Floats, Mask
from pyrulefit.plots._scale import Scale

_MOST_EXACT_POSITIONS = 120
_N_BINS = 60
_HALF_SLOT = 0.36
_LEAST_BREAK = 0.03


def draw_band(
    ax: Axes,
    scale: Scale,
    positions: Floats,
    bounds: Floats,
    rows: Mask | None = None,
    **style: Any,
) -> Artist:
    """Fill from the lowest to the highest bound among the ``rows`` at each position.

    Under an interaction, rows at one position have different intervals. An average of their bounds
    would be no row's interval, and could exclude zero where theirs do not.
    """
    style = {"linewidth": 0, "zorder": 1, "gid": "band", **style}
    table = pd.DataFrame({"x": positions, "lower": bounds[0], "upper": bounds[1]})
    is_slot = scale.is_slot(positions)
    rows = np.ones(len(positions), bool) if rows is None else rows
    slots = table[is_slot & rows].groupby("x").agg({"lower": "min", "upper": "max"})
    for slot, lower, upper in slots.itertuples():
        half = _HALF_SLOT * scale.step
        ax.fill_between([slot - half, slot + half], lower, upper, **style)
    if (rows & ~is_slot).any():
        for stretch in _stretches(table[rows & ~is_slot], np.unique(positions[~is_slot])):
            ax.fill_between(*stretch, **style)
    return Patch(**style)


def _stretches(table: pd.DataFrame, every: Floats) -> Iterator[tuple[Floats, Floats, Floats]]:
    """The envelope of some rows, broken where ``every`` has only other rows' positions."""
    occupied = np.unique(table["x"])
    is_break = (np.diff(every.searchsorted(occupied)) > 1) & (
        np.diff(occupied) > _LEAST_BREAK * np.ptp(every)
    )
    borders = np.r_[every[0], (every[1:] + every[:-1]) / 2, every[-1]]
    for _, part in table.groupby(occupied[1:][is_break].searchsorted(table["x"], side="right")):
        x, lower, upper = _envelope(part)
        # A stretch reaches halfway to the next row, or one of a single place would have no width.
        start, end = borders[every.searchsorted(x[[0, -1]]) + np.arange(2)]
        yield np.r_[start, x, end], np.pad(lower, 1, "edge"), np.pad(upper, 1, "edge")


def _envelope(table: pd.DataFrame) -> tuple[Floats, Floats, Floats]:
    """Straight pieces between knots, each of which clears every row between its two knots."""
    rows = table.groupby("x").agg({"lower": "min", "upper": "max"})
    x, lower, upper = rows.index.to_numpy(), rows["lower"].to_numpy(), rows["upper"].to_numpy()
    if len(x) <= _MOST_EXACT_POSITIONS:
        return x, lower, upper
    knots = np.union1d(x[np.unique(_bins(x, _N_BINS), return_index=True)[1]], x[-1:])
    return knots, -_roof(x, -lower, knots), _roof(x, upper, knots)


def _roof(x: Floats, y: Floats, knots: Floats) -> Floats:
    piece = np.minimum(np.searchsorted(knots, x, side="right") - 1, len(knots) - 2)
    # Following the local trend keeps a steep curve from widening the band.
    means = pd.DataFrame({"x": x, "y": y}).groupby(piece).mean()
    trend = np.interp(knots, means["x"], means["y"])
    excess = pd.Series(y - np.interp(x, knots, trend)).groupby(piece).max().to_numpy()
    roof = trend + np.maximum(np.r_[excess[0], excess], np.r_[excess, excess[-1]])
    # That margin must not carry the band across zero if no row's interval reaches it.
    crosses = (roof >= 0) & (y.max() < 0)
    is_near = np.convolve(crosses, np.ones(3))[1:-1] > 0
    return np.where(crosses, y.max(), np.where(is_near, np.maximum(roof, y.max()), roof))


def _bins(x: Floats, n_bins: int) -> Floats:
    """Stretches of equal length."""
    return np.minimum(np.floor((x - x.min()) / np.ptp(x) * n_bins), n_bins - 1)


def _local_means(table: pd.DataFrame) -> pd.DataFrame:
    """The mean at each value, or over stretches if interactions would make that line zigzag."""
    means = table.groupby("x", as_index=False).mean()
    rises = np.diff(means["y"])
    directions = np.sign(rises[np.abs(rises) > 1e-9 * np.ptp(means["y"])])
    if np.count_nonzero(np.diff(directions)) <= max(6, len(means) / 10):
        return means
    n_bins = int(np.clip(np.sqrt(len(table)), 4, _N_BINS))
    return table.groupby(_bins(table["x"].to_numpy(), n_bins)).mean()


def draw_line(
    ax: Axes, scale: Scale, positions: Floats, values: Floats, **style: Any
) -> tuple[Artist, bool]:
    """Draw the local mean. Return its legend key, and whether rows stray visibly from it."""
    style = {"linewidth": 1.6, "zorder": 4, "gid": "line", **style}
    table = pd.DataFrame({"x": positions, "y": values}).dropna()
    is_slot = scale.is_slot(table["x"].to_numpy())
    slots, rest = table[is_slot], table[~is_slot]
    for slot, mean in slots.groupby("x")["y"].mean().items():
        ax.plot(slot + _HALF_SLOT * scale.step * np.array([-1, 1]), [mean, mean], **style)
    # The rows of a pooled tail differ even under a straight line.
    misses = [(slots["y"] - slots.groupby("x")["y"].transform("mean")) * ~scale.is_tail(slots["x"])]
    if len(rest):
        means = _local_means(rest)
        ax.plot(means["x"], means["y"], **style)
        inner = rest[rest["x"].between(means["x"].min(), means["x"].max())]
        misses.append(inner["y"] - np.interp(inner["x"], means["x"], means["y"]))
    strays = np.sqrt(np.mean(np.concatenate(misses) ** 2)) > 0.02 * np.ptp(table["y"]) + 1e-12
    return Line2D([], [], **style), bool(strays)
