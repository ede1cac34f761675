"""How each predictor's share of a survival model's risk or log hazard changes with time."""

from collections.abc import Mapping
from numbers import Real

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from pyrulefit._data.arrays import Floats
from pyrulefit._data.messages import check_integer
from pyrulefit._drawing import style
from pyrulefit._drawing.text import percent
from pyrulefit._model.summary import tails
from pyrulefit._shapley.explanation import Explanation
from pyrulefit.plots._view import View, left_out


def over_time(
    explanations: Mapping[float, Explanation],
    *,
    max_predictors: int | None = 6,
    level: float = 0.95,
    labels: Mapping[str, str] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Plot each predictor's share of the summed mean absolute Shapley values, against time.

    On the link scale the shares are those of the log hazard in the period that holds each time, so
    they move only where effects change over time. Those of a risk also move because risks level
    off, or because a competing cause takes its toll.

    Parameters
    ----------
    explanations : dict of number to Explanation
        The same rows at two or more times, as from
        ``{t: explain(model, X, scale="response", time=t) for t in (1, 5, 10)}``.
    max_predictors : int or None, default=6
        Those whose share is largest at any time. None shows all.
    level : float, default=0.95
        Of the credible band of each share.
    labels : dict of str to str, optional
        Text to show for the names of predictors and groups.
    ax : Axes, optional

    Returns
    -------
    Axes
    """
    is_valid = isinstance(explanations, Mapping) and len(explanations) > 1
    if not is_valid or not all(isinstance(time, Real) for time in explanations):
        raise TypeError(
            "over_time needs a dict from two or more times to their explanations, such as "
            '{t: explain(model, X, scale="response", time=t) for t in (1, 5)}.'
        )
    times = sorted(explanations)
    first, *_ = views = [View(explanations[time], "shapley", level, labels) for time in times]
    for time, view in zip(times, views, strict=True):
        first.check_rows(view.values, f"at {time:g}")
        if not view.values.columns.equals(first.values.columns):
            raise ValueError("The explanations have different predictors or groups. Use the same.")
    if max_predictors is not None:
        check_integer("max_predictors", max_predictors, 1)
    shares, lower, upper = np.stack([_shares(view) for view in views], axis=2)
    shown = np.argsort(-np.nan_to_num(shares).max(axis=1), kind="stable")[:max_predictors]
    ax, entries = style.axes(ax), dict[str, Artist]()
    for series, column in enumerate(shown):
        look = style.series(series)
        (line,) = ax.plot(times, shares[column], markersize=4, gid="line", **look)
        entries[first.label(first.values.columns[column])] = line
        if first.has_bounds:
            options = {"color": look["color"], "alpha": 0.13, "linewidth": 0, "gid": "band"}
            ax.fill_between(times, lower[column], upper[column], **options)
    ax.set_ylim(bottom=0)
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    style.x_label(ax, "Time")
    style.y_label(ax, "Share of the summed mean sizes of φ")
    bands = f"Bands are {percent(level)} credible intervals." if first.has_bounds else ""
    style.note(ax, bands, first.effects(), left_out(len(shown), len(shares), "predictors"))
    style.legend_on_top(ax, entries)
    return ax


def _shares(view: View) -> Floats:
    """The estimate and its bounds, of shape (3, predictors). NaN before the first event."""
    sizes = view.result._mean(view.values.abs()).to_numpy()
    with np.errstate(invalid="ignore"):
        lower = upper = shares = sizes / sizes.sum()
        if view.has_bounds:
            draws = view.result._quantiles(view.level).mean_abs
            lower, upper = np.quantile(draws / draws.sum(axis=0), tails(view.level), axis=1)
    # Noise adds to the size of a small predictor in each draw, and so takes from the large ones.
    return np.array([shares, np.minimum(lower, shares), np.maximum(upper, shares)])
