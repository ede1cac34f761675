"""Several measures of global importance, side by side."""

from collections.abc import Mapping

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pyrulefit._data.messages import listed
from pyrulefit._drawing import style
from pyrulefit._drawing.text import number_text, percent, plain, wrapped
from pyrulefit._shapley.explanation import Explanation
from pyrulefit.plots._view import View, named


def importance_measures(
    explanation: Explanation,
    others: Mapping[str, pd.Series] | None = None,
    *,
    max_predictors: int | None = 10,
    level: float = 0.95,
    labels: Mapping[str, str] | None = None,
    figure: Figure | None = None,
) -> Figure:
    """Compare the mean sizes of φ and ψ, the significant share, and any other importances.

    Each measure has its own panel and scale, as their units may differ. Without intervals,
    the explanation gives only the first.

    Parameters
    ----------
    explanation : Explanation
    others : dict of str to Series, optional
        More measures, indexed by predictor, such as ``friedman_popescu(model, X).importance``
        or ``truth.target_importance(X)``. A group that a measure lacks gets its members' sum.
    max_predictors : int or None, default=10
        Those that rank highest by φ or any of ``others`` are shown, in the order of φ.
    level : float, default=0.95
    labels : dict of str to str, optional
        Text to show for the names of predictors and groups.
    figure : Figure, optional
        An empty figure to draw in.

    Returns
    -------
    Figure

    Examples
    --------
    >>> others = {"Friedman–Popescu": friedman_popescu(model, X).importance}
    >>> len(plots.importance_measures(e, others).axes)
    4
    """
    view = View(explanation, "shapley", level, labels)
    n_shown, table = len(view.leading(max_predictors)), explanation.importance(level)
    measures = [("Mean size of φ", table["mean_abs"])]
    if explanation.has_intervals:
        measures.append((f"Mean size of ψ ({percent(level)} CI distance)", table["ci_distance"]))
        measures.append(("Rows whose interval excludes 0 (%)", 100 * table["share_significant"]))
    n_own = len(measures)
    example = '{"Friedman–Popescu": friedman_popescu(model, X).importance}'
    for name, sizes in named(others, pd.Series, "others", example).items():
        measures.append((name, _by_player(view, name, sizes)))
    # A predictor that only another measure finds is the most telling one to show.
    rivals = pd.concat([sizes for _, sizes in measures[:1] + measures[n_own:]], axis=1)
    ranked = view.leading(None)
    best = rivals.loc[ranked].abs().rank(ascending=False, method="max").min(axis=1)
    shown = ranked[ranked.isin(best.sort_values(kind="stable").index[:n_shown])]

    names = [wrapped(view.label(name)) for name in shown]
    width = 1.7 + 0.075 * min(38, max(map(len, names))) / len(measures)
    height = 0.4 + style.rows_height(names)
    figure, axes = style.panels(figure, len(measures), len(measures), width, height)
    for panel, (ax, (title, sizes)) in enumerate(zip(axes, measures, strict=True)):
        style.row_axes(ax, names).tick_params(labelleft=panel == 0)
        _draw_bars(ax, sizes[shown], style.SKY if panel < n_own else style.ORANGE)
        ax.set_title(wrapped(title, 20, 3), loc="left", fontsize="small", **plain())
    if note := f"{view.effects(shown)} {view.left_out(shown)}".strip():
        figure.supxlabel(wrapped(note, 100, 4), **style.NOTE, **plain())
    return figure


def _by_player(view: View, measure: str, sizes: pd.Series) -> pd.Series:
    known = sizes.dropna()
    parts = {name: [name] if name in known.index else view.members(name) for name in view.values}
    if absent := [
        name for members in parts.values() for name in members if name not in known.index
    ]:
        raise ValueError(
            f"The measure {measure!r} has no value for {listed(absent)}. "
            "Index it by the names of the predictors."
        )
    return pd.Series({name: known[members].sum() for name, members in parts.items()}, dtype=float)


def _draw_bars(ax: Axes, sizes: pd.Series, color: str) -> None:
    """The numbers stand at the bars, so the panel needs no axis."""
    largest = sizes.abs().max()
    ax.barh(range(len(sizes)), sizes, 0.68, color=color, gid="bar")
    for row, size in enumerate(sizes):
        x = max(size, 0) + 0.03 * largest
        ax.text(x, row, number_text(size, largest), va="center", fontsize="x-small")
    ax.set(xlim=(min(0, sizes.min()), 1.35 * largest or 1), xticks=[])
    ax.spines["bottom"].set_visible(False)
    style.zero_line(ax, vertical=True)
