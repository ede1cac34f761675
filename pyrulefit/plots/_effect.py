"""A contrast along a numeric predictor: the dose-response curve against a reference value."""

from collections.abc import Mapping

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from scipy.interpolate import PchipInterpolator

from pyrulefit._data.arrays import Floats
from pyrulefit._drawing import style
from pyrulefit._drawing.text import percent
from pyrulefit._effects.result import ESTIMATES, ContrastResult, results_by_time, rows_of
from pyrulefit._effects.values import MOST_DISCRETE_VALUES
from pyrulefit._study.effect_labels import effects_sentence
from pyrulefit.plots._contrast_view import WITHHELD, ContrastView
from pyrulefit.plots._dots import thinned
from pyrulefit.plots._forest import draw_forest, lines_of
from pyrulefit.plots._numbers import round_ticks

_N_POINTS = 300
_MOST_RUG_MARKS = 1000
_DASHES = ("-", "--", "-.", ":")


def effect(
    contrast: ContrastResult, *, labels: Mapping[str, str] | None = None, ax: Axes | None = None
) -> Axes:
    """Draw a contrast as a curve along its predictor, with a pointwise credible band.

    The band closes at the reference value, which every other value is compared with. Between
    the contrast's values the curve is a monotone interpolation. Ratios stand on a log axis, and
    a rug shows where the rows are. Each time and subgroup has a curve. A factor, or five values or
    fewer, are drawn by ``forest``.

    Parameters
    ----------
    contrast : result of contrast
    labels : dict of str to str, optional
        Text to show for the names of predictors and the outcome.
    ax : Axes, optional

    Returns
    -------
    Axes

    Examples
    --------
    >>> plots.effect(contrast(model, X, "age")).get_xlabel()
    'age'
    """
    view = ContrastView(contrast, labels)
    question = view.question
    grid, positions = np.unique(question.values, return_index=True)
    if not view.column.is_numeric or len(grid) <= MOST_DISCRETE_VALUES:
        return draw_forest(view, lines_of(view), ax=ax)
    ax, entries = style.axes(ax), dict[str, Artist]()
    names = _series_names(view)
    tables = rows_of(contrast)[ESTIMATES].to_numpy().reshape(len(names), -1, 3)
    for series, (name, table) in enumerate(zip(names, tables, strict=True)):
        line = _draw_curve(
            ax, view, grid, np.insert(table, 0, view.null, axis=0)[positions], series
        )
        if name:
            entries[name] = line
    ax.plot(question.values[0], view.null, "o", color=style.INK, markersize=4, gid="reference")
    ax.margins(y=0.1)
    view.mark_axis(ax, vertical=True)
    observed = question.population.x[:, question.column]
    inside = observed[(observed >= grid[0]) & (observed <= grid[-1])]
    _draw_rug(ax, inside)
    ax.xaxis.set_major_locator(round_ticks(8, is_whole=view.column.numbers == "whole"))
    style.x_label(ax, view.label(question.predictor))
    style.y_label(ax, view.axis_title)
    is_missing = np.isnan(tables[..., 1])
    style.note(
        ax,
        f"The reference is {view.value(question.values[0])}.",
        effects_sentence(view.effects),
        f"Bands are pointwise {percent(question.level)} credible intervals."
        if not is_missing.all()
        else "",
        WITHHELD if view.has_intervals and is_missing.any() else "",
        view.overlap_note,
        _rug_note(len(inside), len(observed)),
    )
    style.legend_on_top(ax, entries)
    return ax


def _series_names(view: ContrastView) -> list[str]:
    """The name of each time's and subgroup's curve, which is empty if there is only one."""
    question = view.question
    times = [f"time {time:g}" for time in results_by_time(view.result)] or [""]
    subgroups = list(map(view.subgroup, question.subgroups)) if question.by else [""]
    return [", ".join(filter(None, (time, subgroup))) for time in times for subgroup in subgroups]


def _draw_curve(ax: Axes, view: ContrastView, grid: Floats, table: Floats, series: int) -> Line2D:
    """Draw a monotone interpolation and its band, which add no crossing of the null."""
    x = np.union1d(grid, np.linspace(grid[0], grid[-1], _N_POINTS))
    is_ratio, is_withheld = view.measure.is_ratio, np.isnan(table[:, 1])
    knots = np.where(np.isnan(table), table[:, :1], table)
    smooth = PchipInterpolator(grid, np.log(knots) if is_ratio else knots)(x)
    estimate, lower, upper = view.measure.reported(smooth).T
    color = style.series(series)["color"]
    if (has_band := np.interp(x, grid, is_withheld) == 0).sum() > 1:
        ax.fill_between(x, lower, upper, has_band, color=color, alpha=0.2, lw=0, gid="band")
    return ax.plot(x, estimate, _DASHES[series % len(_DASHES)], color=color, gid="line")[0]


def _draw_rug(ax: Axes, values: Floats) -> None:
    """Draw the rug, with ties spread out so that one row does not look like hundreds."""
    if len(values):
        marks, gaps = values[thinned(values, _MOST_RUG_MARKS)], np.diff(np.unique(values))
        spread = min(0.3 * gaps.min(initial=np.inf), 0.02 * np.ptp(values))
        marks = marks + style.generator("jitter").uniform(-spread, spread, len(marks))
        alpha = float(np.clip(120 / len(marks), 0.12, 0.6))
        along_x = ax.get_xaxis_transform()
        ax.vlines(marks, 0, 0.03, style.INK, lw=0.7, alpha=alpha, transform=along_x, gid="rug")


def _rug_note(n_inside: int, n_rows: int) -> str:
    marks = f"a sample of {_MOST_RUG_MARKS:,} rows" if n_inside > _MOST_RUG_MARKS else "the rows"
    beyond = (
        f"; {n_rows - n_inside:,} of {n_rows:,} lie beyond the curve" if n_inside < n_rows else ""
    )
    return f"The rug marks {marks}{beyond}."
