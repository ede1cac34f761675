"""Whether predicted risks match observed ones."""

import warnings

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter
from scipy.special import logit
from statsmodels.genmod.families import Binomial
from statsmodels.genmod.generalized_linear_model import GLM
from statsmodels.stats.proportion import proportion_confint

from pyrulefit._report._scores import LINEAR, OURS

_MOST_GROUPS = 10
_ROWS_PER_GROUP = 30
_LEAST_SPREAD_OF_LOG_ODDS = 0.05


def risk_groups(observed: pd.Series, risk: pd.Series, level: float) -> pd.DataFrame:
    """Groups of about equal size by predicted risk, with Wilson's interval for each."""
    n_groups = int(np.clip(len(risk) // _ROWS_PER_GROUP, 2, _MOST_GROUPS))
    groups = np.ceil(risk.rank(method="max", pct=True).to_numpy() * n_groups)
    table = observed.groupby(groups).agg(rows="size", events="sum").astype(int)
    table["predicted"] = risk.groupby(groups).mean()
    table["observed"] = table["events"] / table["rows"]
    bounds = proportion_confint(table["events"], table["rows"], 1 - level, method="wilson")
    return table.assign(lower=bounds[0], upper=bounds[1]).reset_index(drop=True)


def calibration_slope(
    observed: pd.Series, risk: pd.Series, level: float
) -> tuple[float, float, float] | None:
    """The slope of the outcome on the predicted log odds, unless the data leave it open."""
    log_odds, is_event = logit(risk.to_numpy().clip(1e-12, 1 - 1e-12)), observed.to_numpy() == 1
    is_separated = log_odds[is_event].min() >= log_odds[~is_event].max()
    if is_separated or log_odds.std() < _LEAST_SPREAD_OF_LOG_ODDS:
        return None
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        design = np.c_[np.ones(len(risk)), log_odds]
        fit = GLM(observed.to_numpy(), design, family=Binomial()).fit()
    lower, upper = fit.conf_int(1 - level)[1]
    return fit.params[1], lower, upper


def draw_calibration(ax: Axes, predictions: pd.DataFrame, level: float) -> Axes:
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
        label="logistic regression",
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
