"""Estimated contributions beside the true ones, on simulated data."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from pyrulefit._data.arrays import Floats
from pyrulefit._data.messages import check_integer, listed
from pyrulefit._drawing import style
from pyrulefit._drawing.text import number_text, plain, wrapped
from pyrulefit._shapley.explanation import Explanation
from pyrulefit.datasets import Truth
from pyrulefit.plots._band import draw_line
from pyrulefit.plots._dots import dot_style, thinned, thinning
from pyrulefit.plots._view import View, named

_MOST_DOTS_IN_A_PANEL = 1000
_TRUTH_LINE: dict[str, Any] = {"color": style.INK, "linewidth": 1.2, "gid": "truth"}


class _Panel(NamedTuple):
    """Players whose contributions the truth does not tell apart, and their true sum."""

    players: list[str]
    true: Floats


def against_truth(
    explanation: Explanation,
    truth: Truth | pd.DataFrame,
    *,
    others: Mapping[str, Explanation | pd.DataFrame] | None = None,
    predictors: Sequence[str] | None = None,
    max_panels: int = 12,
    measure: str = "shapley",
    level: float = 0.95,
    labels: Mapping[str, str] | None = None,
    figure: Figure | None = None,
) -> Figure:
    """Compare estimated contributions with the true ones, and give their RMSE.

    A predictor that acts alone is drawn along its values, with the truth as a line. Predictors
    with a joint effect are summed, and drawn against their true sum beside the diagonal.

    Parameters
    ----------
    explanation : Explanation
    truth : datasets.Truth or DataFrame
        A ``Truth`` gives its ``contributions``, centred on the explained rows. A table, such as
        ``truth.shapley_values(X)``, has the explanation's rows, and names a joint effect ``"a:b"``.
    others : dict of str to Explanation or DataFrame, optional
        More estimates for the same rows, such as ``friedman_popescu(model, X).signed``.
    predictors : list of str, optional
        By default, those with a true effect. Any other has a truth of zero.
    max_panels : int, default=12
    measure : {"shapley", "minimum_effect"}, default="shapley"
        φ or ψ.
    level : float, default=0.95
    labels : dict of str to str, optional
        Text to show for the names of predictors, groups and the outcome.
    figure : Figure, optional
        An empty figure to draw in.

    Returns
    -------
    Figure

    Examples
    --------
    >>> [ax.get_xlabel() for ax in plots.against_truth(e, data.truth, predictors=["bmi"]).axes]
    ['bmi']
    """
    view = View(explanation, measure, level, labels)
    check_integer("max_panels", max_panels, 1)
    panels = _chosen(view, _panels(view, _true_table(view, truth)), predictors)
    shown, estimates = panels[:max_panels], _estimates(view, others)
    sums = [{n: _total(view, panel, n, t) for n, t in estimates.items()} for panel in shown]

    figure, axes = style.panels(figure, len(shown), 2 if len(shown) == 4 else 3, 3.3, 2.8)
    for ax, panel, totals in zip(axes, shown, sums, strict=True):
        _draw_panel(ax, view, panel, totals)
    _share_heights(axes)
    entries: dict[str, Artist] = {"Truth": Line2D([], [], **_TRUTH_LINE)}
    entries |= {name: style.key(**style.series(k)) for k, name in enumerate(estimates)}
    style.legend(figure, entries, loc="outside upper center", ncols=min(4, len(entries)))
    n_lines = axes[0].get_gridspec().nrows  # type: ignore[union-attr]
    figure.supylabel(wrapped(view.axis_title, 32 * n_lines), fontsize="medium", **plain())
    hidden = f"The first {len(shown)} of {len(panels)} panels." if len(shown) < len(panels) else ""
    if note := f"{hidden} {thinning(len(view.values), _MOST_DOTS_IN_A_PANEL)}".strip():
        figure.supxlabel(note, **style.NOTE)
    return figure


def _true_table(view: View, truth: Any) -> pd.DataFrame:
    if isinstance(truth, Truth):
        return truth.contributions(view.data)
    if not isinstance(truth, pd.DataFrame):
        raise TypeError(
            "truth must be a simulation's truth or a DataFrame of true contributions, "
            f"not {type(truth).__name__}."
        )
    view.check_rows(truth, "truth")
    return truth


def _panels(view: View, table: pd.DataFrame) -> list[_Panel]:
    """A panel for each true component. Those that share a player are merged."""
    owner = {member: name for name, members in view.result.groups.items() for member in members}
    owner |= {name: name for name in view.values.columns}
    positions = {name: position for position, name in enumerate(view.values.columns)}
    panels = {name: _Panel([name], np.zeros(len(table))) for name in positions}
    for component, values in table.items():
        members = [component] if component in owner else str(component).split(":")
        if unknown := [member for member in members if member not in owner]:
            raise ValueError(f"truth names {listed(unknown)}, which the explanation lacks.")
        joined = {panels[owner[m]].players[0]: panels[owner[m]] for m in members}.values()
        players = sorted(
            (name for part in joined for name in part.players), key=positions.__getitem__
        )
        true = values.to_numpy(dtype=float) + sum(part.true for part in joined)
        panels |= dict.fromkeys(players, _Panel(players, true))
    return [panel for name, panel in panels.items() if name == panel.players[0]]


def _chosen(view: View, panels: list[_Panel], predictors: Sequence[str] | None) -> list[_Panel]:
    if predictors is None:
        return [panel for panel in panels if panel.true.any()] or panels
    wanted = [predictors] if isinstance(predictors, str) else list(predictors)
    if not wanted:
        raise ValueError("predictors is empty. Name some, or leave it out.")
    for name in wanted:
        view.members(name)
    return list({p.players[0]: p for n in wanted for p in panels if n in p.players}.values())


def _estimates(view: View, others: Any) -> dict[str, pd.DataFrame]:
    estimates = {"Minimum effect ψ" if view.is_psi else "Shapley value φ": view.values}
    example = '{"Friedman–Popescu": friedman_popescu(model, X).signed}'
    for name, other in named(others, Explanation | pd.DataFrame, "others", example).items():
        estimates[name] = other.values if isinstance(other, Explanation) else other
        view.check_rows(estimates[name], name)
    return estimates


def _total(view: View, panel: _Panel, name: str, table: pd.DataFrame) -> Floats:
    columns = [c for p in panel.players for c in ([p] if p in table else view.members(p))]
    if absent := [column for column in columns if column not in table]:
        raise ValueError(f"The estimate {name!r} lacks {listed(absent)}. Leave it out.")
    return table[columns].sum(axis=1).to_numpy(dtype=float)


def _draw_panel(ax: Axes, view: View, panel: _Panel, estimates: dict[str, Floats]) -> None:
    x = _draw_truth(ax, view, panel)
    rows = thinned(panel.true, _MOST_DOTS_IN_A_PANEL)
    errors = [np.sqrt(np.mean((values - panel.true) ** 2)) for values in estimates.values()]
    entries: dict[str, Artist] = {}
    for series, values in enumerate(estimates.values()):
        options = dot_style(len(rows) * len(estimates), 0.7)
        options["zorder"] -= series / 100
        ax.scatter(x[rows], values[rows], alpha=0.6, **style.series(series), **options)
        # The spaces keep equal errors apart as keys.
        error = number_text(errors[series], max(errors)) + " " * series
        entries[error if series else f"RMSE {error}"] = style.key(**style.series(series))
    tight = {"handletextpad": 0, "columnspacing": 0.4, "borderaxespad": 0, "fontsize": "x-small"}
    style.legend(ax, entries, loc="lower left", bbox_to_anchor=(0, 1), ncols=3, **tight)
    ax.tick_params(labelsize="small")
    ax.xaxis.label.set_fontsize("small")


def _draw_truth(ax: Axes, view: View, panel: _Panel) -> Floats:
    """Draw the true contribution, and return each row's position on the horizontal axis."""
    members = [member for name in panel.players for member in view.members(name)]
    names = " + ".join(map(view.label, panel.players))
    scale = view.scale(members[0])
    if len(members) == 1:
        _, strays = draw_line(ax, scale, scale.positions, panel.true, **_TRUTH_LINE)
        if not strays:
            ticks = scale.mark(ax.xaxis, most=12)
            style.x_label(ax, names, 34)
            style.note(ax, ticks)
            return scale.jittered()
        ax.clear()
    ends = [panel.true.min(), panel.true.max()]
    ax.plot(ends, ends, zorder=4, **_TRUTH_LINE)
    style.x_label(ax, f"True contribution of {names}", 34)
    return panel.true


def _share_heights(axes: list[Axes]) -> None:
    """Give all panels one vertical range, or a noise predictor's error would look large."""
    limits = np.array([ax.get_ylim() for ax in axes])
    for ax in axes:
        ax.set_ylim(limits.min(), limits.max())
