"""The propensity scores of the rows in an exposure's group, mirrored against the others'."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from pyrulefit._data.arrays import Floats, Mask
from pyrulefit._drawing import style
from pyrulefit._drawing.text import one_line
from pyrulefit._effects.overlap import Scores

MOST_PANELS = 6
_N_BINS = 25


def panels_of(scores: Scores) -> list[int]:
    """The groups to draw. Of two, one tells all, and of many, those that overlap least do."""
    if len(scores.limits) == 2:
        return [1]
    lacking = scores.weights @ (scores.chances < scores.limits)
    return sorted(np.argsort(-lacking, kind="stable")[:MOST_PANELS].tolist())


def draw_overlap(scores: Scores, exposure: str, names: list[str], figure: Figure) -> Figure:
    """``exposure`` and ``names`` are the text for the exposure and for each of its groups."""
    shown, is_pair = panels_of(scores), len(names) == 2
    figure, axes = style.panels(figure, len(shown), 3, 2.4, 2.6)
    for ax, group in zip(axes, shown, strict=True):
        chances, members = scores.chances[:, group], scores.groups == group
        edges = np.linspace(0, 1 if is_pair else min(1, 1.1 * chances.max()), _N_BINS + 1)
        _bars(ax, edges, chances, scores.weights, members, 1, style.BLUE)
        _bars(ax, edges, chances, scores.weights, ~members, -1, style.ORANGE)
        spans = [(0, scores.limits[group]), *([(1 - scores.limits[0], 1)] if is_pair else [])]
        for start, end in spans:
            ax.axvspan(start, end, color=style.PALE_GREY, linewidth=0, zorder=0, gid="lacking")
        style.zero_line(ax)
        ax.set_xlim(0, edges[-1])
        ax.yaxis.set_major_formatter(lambda share, _: f"{100 * abs(share):.3g}%")
        style.x_label(ax, f"Chance of {one_line(exposure, 30)}: {one_line(names[group], 30)}", 30)
    style.y_label(axes[0], "Share of the group")
    keys = [f"{exposure}: {name}" for name in names[::-1]] if is_pair else ["With it", "The others"]
    colors = style.BLUE, style.ORANGE, style.PALE_GREY
    entries = zip([*keys, "Few counterparts"], colors, strict=True)
    patches = {key: Patch(color=color) for key, color in entries}
    style.legend(figure, patches, loc="outside upper center", ncols=3)
    return figure


def _bars(
    ax: Axes, edges: Floats, chances: Floats, weights: Floats, rows: Mask, sign: int, color: str
) -> None:
    masses = np.histogram(chances[rows], edges, weights=weights[rows])[0]
    ax.stairs(sign * masses / (masses.sum() or 1), edges, fill=True, color=color, gid="bars")
