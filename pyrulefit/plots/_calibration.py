"""Observed against predicted risk in held-out rows."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from pyrulefit._validation.calibration import risk_groups
from pyrulefit._validation.scores import LINEAR, OURS


def draw_calibration(ax: Axes, predictions: pd.DataFrame, level: float, rival: str) -> Axes:
    """``rival`` names the plain regression in the legend."""
    ours, theirs = (
        risk_groups(predictions["observed"], predictions[model], level) for model in (OURS, LINEAR)
    )
    highest = max(
        ours["upper"].max(), *(g[["predicted", "observed"]].max().max() for g in (ours, theirs))
    )
    end = min(1.0, 1.05 * highest)
    ax.plot([0, end], [0, end], color="0.6", linewidth=1, linestyle=":", label="perfect")
    ax.plot(
        theirs["predicted"],
        theirs["observed"],
        "s",
        color="#d55e00",
        markerfacecolor="none",
        markersize=5,
        clip_on=False,
        label=rival,
    )
    ax.vlines(ours["predicted"], ours["lower"], ours["upper"], color="#0072b2", linewidth=1.2)
    ax.plot(ours["predicted"], ours["observed"], "o", color="#0072b2", clip_on=False, label=OURS)
    ax.set(xlim=(0, end), ylim=(0, end), xlabel="Predicted risk", ylabel="Observed risk")
    ax.set_aspect("equal")
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter(PercentFormatter(1, decimals=None if end < 0.2 else 0))
    ax.spines[["top", "right"]].set_visible(False)
    # Points and their intervals can reach any corner, so the legend stands above them.
    spacing = {"columnspacing": 1, "handletextpad": 0.3, "handlelength": 1.4}
    ax.legend(
        frameon=False,
        loc="lower center",
        bbox_to_anchor=(0.5, 1.01),
        ncols=3,
        fontsize="small",
        **spacing,
    )
    return ax
