"""Contrasts as a forest plot: an estimate and its interval on each line."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from pyrulefit._drawing import style
from pyrulefit._drawing.text import number_text, percent, wrapped
from pyrulefit._effects.result import ESTIMATES, ContrastResult, results_by_time, rows_of
from pyrulefit._study.effect_labels import effects_sentence
from pyrulefit.plots._contrast_view import ContrastView


class Line(NamedTuple):
    """``is_between`` marks a comparison of two subgroups. What is withheld is NaN."""

    name: str
    estimate: float
    lower: float
    upper: float
    is_between: bool = False


def forest(
    contrasts: ContrastResult | Sequence[ContrastResult] | Mapping[str, ContrastResult],
    *,
    labels: Mapping[str, str] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw each estimate of one or more contrasts with its credible interval and its numbers.

    Ratios stand on a log axis. Subgroups are followed by their differences from the first, as
    diamonds. An estimate whose interval was withheld is hollow. Each time has its own lines.

    Parameters
    ----------
    contrasts : result of contrast, or a list or dict of them
        Several must share a measure and a level. A dict's keys are put before its lines' names.
    labels : dict of str to str, optional
        Text to show for the names of predictors and the outcome.
    ax : Axes, optional

    Returns
    -------
    Axes

    Examples
    --------
    >>> ax = plots.forest(contrast(model, X, "age", values=[40, 60]))
    >>> ax.get_yticklabels()[0].get_text()
    'age: 60 vs 40'
    """
    given: list[tuple[str, Any]]
    if isinstance(contrasts, Mapping):
        given = [(f"{key}, ", result) for key, result in contrasts.items()]
    else:
        several = contrasts if isinstance(contrasts, list | tuple) else [contrasts]
        given = [("", result) for result in several]
    views = [(prefix, ContrastView(result, labels)) for prefix, result in given]
    kinds = {f"{view.axis_title} at {percent(view.question.level)}": view for _, view in views}
    if len(kinds) != 1:
        raise ValueError(
            "A forest plot needs contrasts of one measure, outcome and level, but was given "
            f"{'; '.join(kinds) or 'none'}. Draw each kind in a plot of its own."
        )
    lines = [
        line._replace(name=prefix + line.name) for prefix, view in views for line in lines_of(view)
    ]
    first = views[0][1]
    first.extrapolated = max(view.extrapolated for _, view in views)
    if any(view.effects for _, view in views):
        first.effects = {
            prefix + view.label(view.question.predictor): view.question.effect or "without clusters"
            for prefix, view in views
        }
    return draw_forest(first, lines, ax=ax)


def lines_of(view: ContrastView) -> list[Line]:
    """For each time and value, its subgroups and then their differences."""
    parts = {f", time {time:g}": part for time, part in results_by_time(view.result).items()}
    return [
        line
        for when, result in (parts or {"": view.result}).items()
        for line in _lines_at(view, result, when)
    ]


def _lines_at(view: ContrastView, result: ContrastResult, when: str) -> list[Line]:
    question, table, between = view.question, rows_of(result), result.between
    n_values, lines = len(question.values) - 1, []
    first, *later = subgroups = [view.subgroup(label) for label in question.subgroups]
    for position, (value, reference) in enumerate(table[["value", "reference"]][:n_values].values):
        name = f"{view.label(question.predictor)}: {view.value(value)} vs {view.value(reference)}"
        name += when
        if not question.by:
            lines += _lines([name], table[position::n_values])
            continue
        sign = "÷" if view.measure.is_ratio else "−"
        lines += _lines(
            [f"{name}; {subgroup}" for subgroup in subgroups], table[position::n_values]
        )
        names = [f"({subgroup}) {sign} ({first})" for subgroup in later]
        lines += _lines(names, between[position::n_values], is_between=True)
    return lines


def _lines(names: list[str], table: pd.DataFrame, *, is_between: bool = False) -> list[Line]:
    rows = zip(names, table[ESTIMATES].to_numpy(), strict=True)
    return [Line(name, estimate, low, high, is_between) for name, (estimate, low, high) in rows]


def draw_forest(
    view: ContrastView,
    lines: list[Line],
    *,
    intervals: str = "credible intervals",
    ax: Axes | None = None,
) -> Axes:
    """Draw any lines on the measure of ``view``. ``intervals`` names their kind, for the note."""
    ax = style.row_axes(ax, [wrapped(line.name, 44) for line in lines], least=0.3, width=8)
    numbers = np.array([line[1:4] for line in lines])
    size = np.abs(numbers[np.isfinite(numbers)] - view.null).max(initial=0)
    scale = min(1, 10 * size) if view.measure.is_ratio else size
    for row, line in enumerate(lines):
        color, marker = (style.INK, "D") if line.is_between else (style.BLUE, "s")
        has_bounds = not np.isnan(line.lower)
        if has_bounds:
            ax.hlines(row, line.lower, line.upper, color, linewidth=1.4, gid="interval")
        face = color if has_bounds or not view.has_intervals else "white"
        ax.plot(line.estimate, row, marker, color=color, markerfacecolor=face, ms=6, gid="estimate")
        style.side_text(ax, row, _numbers(view, line, scale))
    view.mark_axis(ax, vertical=False)
    style.x_label(ax, view.axis_title)
    bounds = f"Lines are {percent(view.question.level)} {intervals}."
    bounds = "" if np.isnan(numbers[:, 1]).all() else bounds
    style.note(ax, bounds, effects_sentence(view.effects), view.overlap_note)
    return ax


def _numbers(view: ContrastView, line: Line, scale: float) -> str:
    def text(value: float) -> str:
        is_small_ratio = view.measure.is_ratio and value < 0.1
        return f"{value:.2g}" if is_small_ratio else number_text(value, scale)

    if np.isnan(line.estimate):
        return "not estimated"
    if np.isnan(line.lower):
        return text(line.estimate) + (" (interval withheld)" if view.has_intervals else "")
    return f"{text(line.estimate)} ({text(line.lower)} to {text(line.upper)})"
