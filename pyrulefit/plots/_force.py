"""The force plot: one row's positive and negative Shapley values, meeting at its prediction."""

from collections.abc import Hashable, Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Polygon

from pyrulefit._data.arrays import Floats
from pyrulefit._drawing import style
from pyrulefit._drawing.text import percent, plain
from pyrulefit._shapley.explanation import Explanation
from pyrulefit.plots._steps import Step, Steps, steps_of
from pyrulefit.plots._view import View

_HALF_HEIGHT = 0.16
_CAPTION_INCHES = 1.55


def force(
    explanation: Explanation,
    row: Hashable,
    *,
    max_predictors: int | None = 5,
    measure: str = "shapley",
    level: float = 0.95,
    labels: Mapping[str, str] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Show one row's Shapley values as arrows that push its prediction up and down.

    The largest stand next to the prediction. It is ``waterfall`` in one line.

    Parameters
    ----------
    explanation : Explanation
    row : label in the index of explanation.values
    max_predictors : int or None, default=5
        The others are summed in one arrow. The figure widens with the number of arrows.
    measure : {"shapley", "minimum_effect"}, default="shapley"
        φ or ψ.
    level : float, default=0.95
    labels : dict of str to str, optional
        Text to show for the names of predictors, groups and the outcome.
    ax : Axes, optional

    Returns
    -------
    Axes

    Examples
    --------
    >>> len(plots.force(e, X.index[0], max_predictors=2).patches)
    3
    """
    view = View(explanation, measure, level, labels)
    path = steps_of(view, row, max_predictors)
    up = [step for step in path.steps if step.size > 0]
    steps = up[::-1] + [step for step in path.steps if step.size < 0]
    start = path.prediction - sum(step.size for step in up)
    edges = start + np.cumsum([0, *(abs(step.size) for step in steps)])
    span = np.ptp(edges) or 1.0

    ax = style.axes(ax, max(6.4, _CAPTION_INCHES * len(steps)), 2.9)
    ax.set(xlim=(edges[0] - 0.03 * span, edges[-1] + 0.03 * span), ylim=(-1.0, 1.5), yticks=[])
    ax.spines["left"].set_visible(False)
    for position, step in enumerate(steps):
        ends = edges[position : position + 2]
        _draw_arrow(ax, step, ends, 0.008 * span)
        _draw_caption(ax, path, step, ends.mean(), (position + 0.5) / len(steps))
    _mark(
        ax, path.prediction, path.baseline, f"Prediction {path.text(path.prediction)}", -0.3, "bold"
    )
    _mark(
        ax, path.baseline, path.prediction, f"Baseline {path.text(path.baseline)}", -0.65, "normal"
    )
    style.x_label(ax, view.outcome)
    style.note(
        ax,
        f"Ranges are {percent(level)} credible intervals." if view.has_bounds else "",
        f"Arrows are minimum effects ψ at {percent(level)}." if view.is_psi else "",
        view.effects(),
    )
    return ax


def _draw_arrow(ax: Axes, step: Step, ends: Floats, point: float) -> None:
    """The middle line runs exactly between the ends, and the corners trail behind it."""
    tail, head = ends if step.size > 0 else ends[::-1]
    lag = np.sign(step.size) * point
    x = [tail, tail - lag, head - lag, head, head - lag, tail - lag]
    y = _HALF_HEIGHT * np.array([0, 1, 1, 0, -1, -1])
    ax.add_patch(Polygon(np.c_[x, y], facecolor=step.color, edgecolor="white", gid="arrow"))


def _draw_caption(ax: Axes, path: Steps, step: Step, middle: float, share: float) -> None:
    """Captions are evenly spaced, so that those of short arrows cannot collide."""
    text = f"{step.name(21, 2)}\n{path.text(step.size, '+')}"
    if step.interval is not None:
        text += "\n({} to {})".format(*map(path.text, step.interval))
    x = float(np.interp(share, [0, 1], ax.get_xlim()))
    ax.plot([middle, middle, x], [_HALF_HEIGHT, 0.26, 0.52], color=style.GREY, linewidth=0.7)
    ax.text(x, 0.56, text, ha="center", va="bottom", fontsize="small", **plain())


def _mark(ax: Axes, value: float, other: float, text: str, height: float, weight: str) -> None:
    """The text faces away from the other mark, unless the plot's edge is too near."""
    share = np.interp(value, ax.get_xlim(), [0, 1])
    side = 1 if share < 0.2 or (value > other and share < 0.8) else -1
    color = style.INK if weight == "bold" else style.GREY
    ax.vlines(value, ax.get_ylim()[0], 0, color, linewidth=1, zorder=0, gid="mark")
    ax.annotate(
        text,
        (value, height),
        (4 * side, 0),
        textcoords="offset points",
        ha="left" if side > 0 else "right",
        va="top",
        fontsize="small",
        fontweight=weight,
        bbox={"facecolor": "white", "edgecolor": "none", "pad": 1},
    )
