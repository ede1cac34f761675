"""One prediction, built up from the baseline one predictor at a time."""

from collections.abc import Hashable, Mapping

import numpy as np
from matplotlib.axes import Axes

from pyrulefit._drawing import style
from pyrulefit._drawing.text import bold, percent
from pyrulefit._shapley.explanation import Explanation
from pyrulefit.plots._numbers import round_ticks
from pyrulefit.plots._steps import steps_of
from pyrulefit.plots._view import View


def waterfall(
    explanation: Explanation,
    row: Hashable,
    *,
    max_predictors: int | None = 10,
    measure: str = "shapley",
    level: float = 0.95,
    labels: Mapping[str, str] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Show how one row's Shapley values lead from the baseline to its prediction.

    Each line is the credible interval of one step, drawn from where that step starts.

    Parameters
    ----------
    explanation : Explanation
    row : label in the index of explanation.values
    max_predictors : int or None, default=10
        The others are summed in one bar.
    measure : {"shapley", "minimum_effect"}, default="shapley"
        φ, or ψ, with a last bar for what ψ leaves of the prediction.
    level : float, default=0.95
    labels : dict of str to str, optional
        Text to show for the names of predictors, groups and the outcome.
    ax : Axes, optional

    Returns
    -------
    Axes

    Examples
    --------
    >>> plots.waterfall(e, X.index[0]).get_yticklabels()[-1].get_text()
    'Prediction'
    """
    view = View(explanation, measure, level, labels)
    path = steps_of(view, row, max_predictors)
    names = ["Baseline", *(step.name(38) for step in path.steps), "Prediction"]
    ax = style.row_axes(ax, names, least=0.3, width=7.6)
    sizes = [step.size for step in path.steps]
    ends = path.baseline + np.cumsum([0, *sizes])
    rows, last = range(1, len(ends)), len(ends)
    ax.use_sticky_edges = False
    ax.barh(rows, sizes, 0.62, left=ends[:-1], color=[s.color for s in path.steps], gid="bar")
    ax.vlines(ends, np.arange(last), np.arange(last) + 1, style.GREY, linewidth=0.7, zorder=0)
    for line, step, start in zip(rows, path.steps, ends, strict=False):
        text = path.text(step.size, "+")
        if step.interval is not None:
            low, high = start + step.interval
            ax.hlines(line, low, high, style.INK, linewidth=1.1, gid="interval")
            text += "  ({} to {})".format(*map(path.text, step.interval))
        style.side_text(ax, line, text)
    for line, value in ((0, path.baseline), (last, path.prediction)):
        ax.plot(value, line, "D", color=style.INK, markersize=5)
        style.side_text(ax, line, path.text(value), **bold())
        ax.get_yticklabels()[line].set(**bold())
    ax.xaxis.set_major_locator(round_ticks(5, is_whole=False))
    style.x_label(ax, view.outcome, 45)
    style.note(
        ax,
        f"Lines are {percent(level)} credible intervals of each step." if view.has_bounds else "",
        f"Steps are minimum effects ψ at {percent(level)}." if view.is_psi else "",
        view.effects(),
    )
    return ax
