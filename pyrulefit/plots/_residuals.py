"""Residuals against fitted values."""

from matplotlib.axes import Axes

from pyrulefit._drawing import style
from pyrulefit._validation.residuals import Residuals
from pyrulefit.plots._dots import MOST_DOTS


def draw_residuals(residuals: Residuals, scale: str, *, ax: Axes) -> Axes:
    """``scale`` names the linear predictor, as in "log odds of diabetes"."""
    ax, groups = style.axes(ax), residuals.groups
    style.zero_line(ax)
    if residuals.values is not None:
        rows = style.generator("residuals").permutation(len(residuals.values))[:MOST_DOTS]
        x, y = residuals.fitted[rows], residuals.values[rows]
        ax.scatter(x, y, s=7, color=style.GREY, alpha=0.35, linewidths=0, rasterized=True)
    ax.vlines(groups["fitted"], groups["lower"], groups["upper"], style.BLUE, zorder=3)
    ax.plot(groups["fitted"], groups["residual"], "o", color=style.BLUE, markersize=4, zorder=3)
    style.x_label(ax, f"Fitted {scale}")
    style.y_label(ax, "Working residual" if residuals.values is None else "Residual")
    return ax
