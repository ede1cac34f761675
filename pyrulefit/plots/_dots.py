"""Dots for rows: a fair sample of them, coloured by their intervals or by a predictor."""

from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize, to_rgba_array
from matplotlib.markers import MarkerStyle

from pyrulefit._data.arrays import Floats, Ints, Mask
from pyrulefit._drawing import style
from pyrulefit._drawing.text import one_line
from pyrulefit.plots._numbers import round_ticks
from pyrulefit.plots._scale import Scale

MOST_DOTS = 5000
EXCLUDES_ZERO, HOLDS_ZERO = "interval excludes 0", "interval holds 0"
_MOST_VECTOR_DOTS = 1000
_FAINT = 0.3
_SHAPES = {
    m.get_marker(): m.get_path().transformed(m.get_transform())
    for m in map(MarkerStyle, style.MARKERS)
}


def thinned(values: Floats, most: int = MOST_DOTS) -> Ints:
    """The rows of a fixed random sample that keeps the smallest and the largest value.

    They are shuffled, so that in a sorted table no kind of row is always drawn on top.
    """
    priority = style.generator("sample").random(len(values))
    priority[[values.argmin(), values.argmax()]] = -1
    return np.argsort(priority)[:most][::-1]


def thinning(n_rows: int, most: int = MOST_DOTS) -> str:
    return f"Dots show a sample of {most:,} of {n_rows:,} rows." if n_rows > most else ""


def dot_style(n_dots: int, scale: float = 1) -> dict[str, Any]:
    """Scatter options under which many dots neither blot the plot nor swell a PDF."""
    size = scale * float(np.clip(300 / np.sqrt(max(1, n_dots)), 5, 28))
    is_many = n_dots > _MOST_VECTOR_DOTS
    return {"s": size, "linewidths": 0, "rasterized": is_many, "zorder": 3, "gid": "dots"}


def excludes_zero(bounds: Floats | None) -> Mask | None:
    return None if bounds is None else (bounds[0] > 0) | (bounds[1] < 0)


def draw_dots(ax: Axes, x: Floats, y: Floats, is_clear: Mask | None) -> dict[str, Artist]:
    """Dark where the row's interval excludes zero, and grey where it does not."""
    shown = thinned(y)
    options = {**dot_style(len(shown)), "alpha": 0.8}
    if is_clear is None:
        ax.scatter(x[shown], y[shown], color=style.BLUE, **options)
        return {}
    kinds = {
        EXCLUDES_ZERO: (shown[is_clear[shown]], style.NAVY),
        HOLDS_ZERO: (shown[~is_clear[shown]], style.GREY),
    }
    for rows, color in reversed(kinds.values()):
        ax.scatter(x[rows], y[rows], color=color, **options)
    return {name: style.key(color) for name, (rows, color) in kinds.items() if len(rows)}


def draw_colored_dots(
    ax: Axes,
    x: Floats,
    y: Floats,
    colors: Scale,
    label: str,
    is_clear: Mask | None = None,
    *,
    has_bar: bool = True,
) -> dict[str, Artist]:
    """A few levels get a colour and marker each, and anything else a colour bar."""
    shown = thinned(y)
    is_faint = np.zeros(len(y), dtype=bool) if is_clear is None else ~is_clear
    shown = shown[np.argsort(~is_faint[shown], kind="stable")]

    def scatter(rows: Ints, color: Any, **options: Any) -> Any:
        # Pale, and not translucent: a pile of translucent dots would look solid.
        full = np.broadcast_to(to_rgba_array(color), (len(rows), 4))
        rgba = np.where(is_faint[rows, None], 1 - _FAINT * (1 - full), full * [1, 1, 1, 0.85])
        return ax.scatter(x[rows], y[rows], color=rgba, **dot_style(len(shown)), **options)

    entries: dict[str, Artist] = {}
    positions, prefix = colors.positions[shown], one_line(label, 24)
    is_gap = (positions == colors.gap) & colors.has_gaps
    if colors.is_numeric or len(colors.levels) > len(style.COLORS):
        low, high = colors.bulk
        known, norm = shown[~is_gap], Normalize(low, high)
        scatter(known, ScalarMappable(norm, style.ORDERED_COLORS).to_rgba(colors.positions[known]))
        if has_bar:
            _draw_bar(ax, colors, norm, label)
    else:
        # One collection with mixed markers, so that no level buries the others.
        looks = [style.series(int(level)) for level in positions[~is_gap]]
        dots = scatter(shown[~is_gap], color=[look["color"] for look in looks])
        dots.set_paths([_SHAPES[look["marker"]] for look in looks])
        for level, name in enumerate(colors.names):
            entries[f"{prefix}: {name}"] = style.key(**style.series(level))
    if is_gap.any():
        scatter(shown[is_gap], color=style.GREY, marker="X")
        entries[f"{prefix}: missing"] = style.key(style.GREY, "X")
    return entries


def _draw_bar(ax: Axes, colors: Scale, norm: Normalize, label: str) -> None:
    low, high = colors.bulk
    beyond = low > colors.low, high < colors.high
    bar = style.colorbar(ax, style.ORDERED_COLORS, norm, label, beyond)
    if not colors.is_numeric:
        colors.mark(bar.ax.yaxis, most=16, gap=False)
    elif colors.is_whole:
        bar.locator = round_ticks(6, is_whole=True)
