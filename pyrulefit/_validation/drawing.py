"""Observed against predicted outcomes in held-out rows, and the net benefit of using them."""

from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from pyrulefit._data.schema import level_label
from pyrulefit._drawing.style import BLUE, GREY, INK, PALE_BLUE, axes, series
from pyrulefit._drawing.text import plain, wrapped
from pyrulefit._validation.calibration import ByModel, Calibration
from pyrulefit._validation.held_out import OURS, TREAT_ALL
from pyrulefit._validation.scores import MEAN

_LABEL_WIDTH = 48


def draw_calibration(ax: Axes | None, outputs: list[ByModel], rivals: dict[str, str]) -> Axes:
    """One output beside the ``rivals``, which have these labels, or several classes together."""
    ax, first = axes(ax, 4.8, 4.9), outputs[0][OURS]
    ax.axline((0, 0), slope=1, color=GREY, linewidth=1, linestyle=":", label="perfect")
    if len(outputs) == 1:
        shown = [first, *(outputs[0][rival] for rival in rivals)]
        name = first.name
        curve = first.curve
        ax.fill_between(curve["predicted"], curve["lower"], curve["upper"], color=PALE_BLUE, lw=0)
        style: dict[str, Any] = {"mfc": "none", "markersize": 5, "clip_on": False, "ls": "none"}
        for position, (rival, label) in enumerate(rivals.items(), start=1):
            theirs = outputs[0][rival].groups
            ax.plot(
                theirs["predicted"], theirs["observed"], label=label, **style, **series(position)
            )
        _draw_model(ax, first, OURS, color=BLUE, marker="o")
    else:
        shown, name = [models[OURS] for models in outputs], "probability of each class"
        for position, calibration in enumerate(shown):
            _draw_model(ax, calibration, level_label(calibration.output), **series(position))
    _square(ax, shown)
    ax.set_xlabel(wrapped(f"Predicted {name}", _LABEL_WIDTH), **plain())
    ax.set_ylabel(wrapped(f"Observed {name}", _LABEL_WIDTH), **plain())
    _legend_above(ax, 2 if len(outputs) == 1 else 3)
    return ax


def _draw_model(ax: Axes, calibration: Calibration, label: str, color: str, marker: str) -> None:
    groups, curve = calibration.groups, calibration.curve
    ax.plot(curve["predicted"], curve["observed"], color=color, linewidth=1.2)
    ax.vlines(groups["predicted"], groups["lower"], groups["upper"], color=color, linewidth=1)
    style: dict[str, Any] = {"color": color, "markersize": 5, "clip_on": False, "linestyle": "none"}
    ax.plot(groups["predicted"], groups["observed"], marker=marker, label=label, **style)


def _square(ax: Axes, shown: list[Calibration]) -> None:
    """Give both axes the range of the groups, which the curve's tail can far exceed."""
    points = pd.concat(
        [calibration.groups[["predicted", "observed"]] for calibration in shown]
    ).stack()
    values = pd.concat([points, shown[0].groups["lower"], shown[0].groups["upper"]])
    low, high = values.min() if shown[0].scale is MEAN else 0.0, values.max()
    margin = 0.05 * (high - low)
    limits = low - margin * (shown[0].scale is MEAN), high + margin
    if shown[0].is_risk:
        limits = 0.0, min(1.0, limits[1])
        for axis in (ax.xaxis, ax.yaxis):
            axis.set_major_formatter(PercentFormatter(1, decimals=None if high < 0.2 else 0))
    ax.set(xlim=limits, ylim=limits)
    ax.set_aspect("equal")


def draw_decision_curve(
    ax: Axes | None, table: pd.DataFrame, ours: Calibration, rivals: dict[str, str]
) -> Axes:
    ax = axes(ax, 5.6, 4.4)
    ax.axhline(0, color=INK, linewidth=0.8, label="treat none")
    ax.plot(table[TREAT_ALL], color=GREY, linewidth=1.2, label=TREAT_ALL)
    for position, (rival, label) in enumerate(rivals.items(), start=1):
        ax.plot(table[rival], color=series(position)["color"], lw=1.2, ls="--", label=label)
    band = [ours.net_benefit_at(risk).bounds(ours.held.study, ours.level) for risk in table.index]
    _, lower, upper = zip(*band, strict=True)
    ax.fill_between(table.index, lower, upper, color=PALE_BLUE, lw=0)
    ax.plot(table[OURS], color=BLUE, linewidth=1.6, label=OURS)
    top = max(table.max().max(), 1e-3)
    ax.set(xlim=(0, table.index[-1]), ylim=(-0.15 * top, 1.08 * top), ylabel="Net benefit")
    ax.set_xlabel(wrapped(f"Threshold of the {ours.name}", _LABEL_WIDTH), **plain())
    ax.xaxis.set_major_formatter(PercentFormatter(1, decimals=None if table.index[-1] < 0.2 else 0))
    _legend_above(ax, 2)
    return ax


def _legend_above(ax: Axes, n_columns: int) -> None:
    """Put the legend above the axes, since points and intervals can reach any corner."""
    spacing = {"columnspacing": 1, "handletextpad": 0.3, "handlelength": 1.4}
    # Given lines and labels, a legend keeps a class whose name starts with an underscore.
    lines = [line for line in ax.lines if not str(line.get_label()).startswith("_child")]
    legend = ax.legend(
        lines,
        [wrapped(str(line.get_label()), 32) for line in lines],
        frameon=False,
        loc="lower center",
        bbox_to_anchor=(0.5, 1.01),
        ncols=n_columns,
        fontsize="small",
        **spacing,
    )
    for text in legend.get_texts():
        text.set(**plain())
