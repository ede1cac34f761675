"""Bars of mean size with their intervals and verdicts, for predictors or for pairs."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from pyrulefit._drawing import style
from pyrulefit._drawing.text import percent, plain, wrapped
from pyrulefit.plots._view import View

_MATTERS: dict[str, Any] = {"facecolor": style.SKY, "edgecolor": style.BLUE, "linewidth": 0.8}
_UNSURE: dict[str, Any] = {"facecolor": "white", "edgecolor": style.GREY, "linewidth": 0.8}
_UNJUDGED: dict[str, Any] = {"facecolor": style.GREY, "linewidth": 0}
_NO_VERDICT = {
    False: "This model gives no verdict on what matters.",
    True: "These rows are a subgroup, for which the verdict does not speak.",
}
MOST_RANKINGS_IN_A_ROW = 6
_CAVEAT = "This verdict has a caveat: see verdict()."


def draw_ranking(ax: Axes, view: View, shown: pd.Index, *notes: str) -> None:
    """Draw the columns ``shown`` on the rows of ``ax``."""
    result, level = view.result, view.level
    sizes = result._mean(view.values[shown].abs())
    rows = np.arange(len(shown))
    bars = ax.barh(rows, sizes, 0.68, gid="bar", **_UNJUDGED)
    style.x_label(ax, f"Mean size of {view.quantity}")
    if view.has_bounds:
        table = result.importance(level).loc[shown]
        ax.hlines(rows, table["lower"], table["upper"], style.INK, linewidth=1.2, gid="interval")
        notes = (f"Lines are {percent(level)} credible intervals.", *notes)
    ax.set_xlim(left=0)
    if result._has_verdict:
        verdict = result._verdict(level)
        matters = verdict["matters"]
        notes = (*notes, _named(view, verdict, shown), (_CAVEAT if verdict.attrs["caveat"] else ""))
        for bar, flag in zip(bars, matters.loc[shown], strict=True):
            bar.set(**(_MATTERS if flag else _UNSURE))
        if n_hidden := matters.sum() - matters.loc[shown].sum():
            verb = "matters" if n_hidden == 1 else "matter"
            notes = (*notes, f"Of those not shown, {n_hidden:,} {verb}.")
        entries = {
            f"Matters at the {percent(level)} level": Patch(**_MATTERS),
            "Not shown to matter": Patch(**_UNSURE),
        }
        style.legend_on_top(ax, entries)
    else:
        notes = (_NO_VERDICT[result.has_intervals], *notes)
    style.note(ax, view.effects(shown), *notes)


def draw_rankings(figure: Figure, view: View, tables: dict[str, pd.DataFrame]) -> None:
    """A panel for each subgroup's table of importances and verdicts, all on the same predictors."""
    _, axes = style.panels(figure, len(tables), MOST_RANKINGS_IN_A_ROW, 0, 0)
    n_letters = 84 // min(len(tables), MOST_RANKINGS_IN_A_ROW)
    longest = max(table[["mean_abs", "upper"]].max().max() for table in tables.values())
    for position, (ax, (title, table)) in enumerate(zip(axes, tables.items(), strict=True)):
        style.row_axes(ax, [wrapped(view.label(name), 24) for name in table.index])
        rows = np.arange(len(table))
        bars = ax.barh(rows, table["mean_abs"], 0.68, gid="bar")
        for bar, matters in zip(bars, table["matters"], strict=True):
            bar.set(**(_MATTERS if matters else _UNSURE))
        ax.hlines(rows, table["lower"], table["upper"], style.INK, linewidth=1.2, gid="interval")
        ax.set_xlim(0, 1.15 * longest if longest > 0 else 1)
        ax.tick_params(labelsize="small", labelleft=not position % MOST_RANKINGS_IN_A_ROW)
        ax.set_title(wrapped(title, n_letters, 4), loc="left", fontsize="small", **plain())
    note = f"Lines are {percent(view.level)} credible intervals."
    style.shared_labels(figure, f"Mean size of {view.quantity}", "", note)
    entries = {"Clear": Patch(**_MATTERS), "Not clear": Patch(**_UNSURE)}
    style.legend(figure, entries, loc="outside upper center", ncols=2)


def _named(view: View, verdict: pd.DataFrame, shown: pd.Index) -> str:
    named = [np.atleast_1d(column).tolist() for column in verdict.attrs["named"] if column in shown]
    names = ", ".join(" × ".join(map(view.label, column)) for column in named)
    return f"Named in advance, and judged alone: {names}." if named else ""
