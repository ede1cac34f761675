"""One predictor's Shapley values against its own values."""

from collections.abc import Mapping
from functools import partial
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from pyrulefit._data.arrays import Floats
from pyrulefit._drawing import style
from pyrulefit._drawing.text import percent
from pyrulefit._shapley.explanation import Explanation
from pyrulefit.plots._band import draw_band, draw_line
from pyrulefit.plots._dots import (
    EXCLUDES_ZERO,
    HOLDS_ZERO,
    draw_colored_dots,
    draw_dots,
    excludes_zero,
    thinning,
)
from pyrulefit.plots._numbers import fit_height, off_the_plot
from pyrulefit.plots._scale import Scale
from pyrulefit.plots._view import View, named

_Overlays = dict[str, tuple[pd.Series, Floats]]
_PALEST_GREY = "#EAEAEA"
_OVERLAY_COLORS = (style.RED, style.INK, style.GREEN, style.PURPLE, style.ORANGE)
_OVERLAY_DASHES = ("--", "-", ":", "-.")


def dependence(
    explanation: Explanation,
    predictor: str,
    *,
    overlay: Explanation | Mapping[str, Explanation | pd.DataFrame] | None = None,
    against: str | None = None,
    color_by: str | None = None,
    measure: str = "shapley",
    level: float = 0.95,
    labels: Mapping[str, str] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Plot each row's Shapley value against the predictor's value, with a credible band.

    Rows whose interval excludes zero are blue, and so is the band that holds their intervals.
    The other rows and their band are grey. Where interactions give rows of equal value different
    intervals, a band runs from their lowest to their highest bound. A long tail stands apart in
    one place, as do missing values. Beyond 5,000 rows the dots are a sample, and the
    bands are still of all.

    Parameters
    ----------
    explanation : Explanation
    predictor : str
        A predictor or group.
    overlay : Explanation, or dict of str to Explanation or DataFrame, optional
        Other Shapley values, such as a linear model's, to draw as lines. A DataFrame must have
        the explanation's rows.
    against : str, optional
        The predictor on the horizontal axis. For a group, it is the first member by default.
    color_by : str, optional
        A predictor to colour the dots by, which shows an interaction.
    measure : {"shapley", "minimum_effect"}, default="shapley"
        φ, or ψ, which has no band. Overlays always show φ.
    level : float, default=0.95
    labels : dict of str to str, optional
        Text to show for the names of predictors, groups and the outcome.
    ax : Axes, optional

    Returns
    -------
    Axes

    Examples
    --------
    >>> plots.dependence(e, "age", color_by="sex").get_xlabel()
    'age'
    """
    view = View(explanation, measure, level, labels)
    inside = view.members(predictor)
    against = inside[0] if against is None else against
    scale = view.scale(against, "against", pools_tails=True)
    colors = None if color_by is None else view.scale(color_by, "color_by")
    overlays = _overlays(overlay, view, predictor, against)
    x, y, bounds = scale.jittered(), view.values[predictor].to_numpy(), view.bounds(predictor)

    ax = style.axes(ax, *scale.figure_size)
    style.zero_line(ax)
    entries: dict[str, Any]
    if colors is None:
        entries = draw_dots(ax, x, y, excludes_zero(bounds))
        if bounds is not None:
            bands = _draw_bands_by_sign(ax, scale, bounds)
            entries = {f"{percent(level)} {k}": (bands[k], dot) for k, dot in entries.items()}
    else:
        entries = draw_colored_dots(ax, x, y, colors, view.label(str(color_by)))
        if bounds is not None:
            band = draw_band(ax, scale, scale.positions, bounds, color=style.PALE_BLUE)
            entries[f"Span of {percent(level)} intervals"] = band
    entries |= _draw_overlays(ax, scale, overlays)
    ticks = scale.mark(ax.xaxis)
    style.x_label(ax, view.label(against))
    style.y_label(ax, view.axis_title)
    whose = "" if [against] == inside else f"The values are those of {view.label(predictor)}."
    fit_height(ax, y, bounds, scale.is_tail(scale.positions))
    style.legend_on_top(ax, entries)
    style.note(ax, whose, view.effects([predictor]), thinning(len(y)), ticks, off_the_plot(ax, y))
    return ax


def _draw_bands_by_sign(ax: Axes, scale: Scale, bounds: Floats) -> dict[str, Artist]:
    """Draw separate bands for the rows whose intervals are above, below and around zero."""
    is_above, is_below = bounds[0] > 0, bounds[1] < 0
    draw = partial(draw_band, ax, scale, scale.positions, bounds)
    unclear = draw(~is_above & ~is_below, color=_PALEST_GREY, zorder=0.9)
    draw(is_below, color=style.PALE_BLUE)
    return {EXCLUDES_ZERO: draw(is_above, color=style.PALE_BLUE), HOLDS_ZERO: unclear}


def _overlays(overlay: Any, view: View, predictor: str, against: str) -> _Overlays:
    given = {"Other model": overlay} if isinstance(overlay, Explanation) else overlay
    example = '{"Linear model": explain(linear_model, X)}, or one explanation'
    overlays = {}
    for name, other in named(given, Explanation | pd.DataFrame, "overlay", example).items():
        if isinstance(other, Explanation):
            data, values = other.data, other.values
            # Another model may know a factor only as a group of dummies.
            if against not in data.columns and data.index.equals(view.data.index):
                data = view.data
        else:
            view.check_rows(other, name)
            data, values = view.data, other
        for table, needed in ((values, predictor), (data, against)):
            if needed not in table.columns:
                raise ValueError(
                    f"The overlay {name!r} lacks {needed!r} among its "
                    f"{'values' if table is values else 'predictors'}. Explain the same rows and "
                    "predictors with both models, or leave it out."
                )
        overlays[name] = data[against], values[predictor].to_numpy(dtype=float)
    return overlays


def _draw_overlays(ax: Axes, scale: Scale, overlays: _Overlays) -> dict[str, Artist]:
    entries = {}
    looks = zip(cycle(_OVERLAY_COLORS), cycle(_OVERLAY_DASHES))
    for (name, (x, y)), (color, dashes) in zip(overlays.items(), looks, strict=False):
        positions = scale.locate(x)
        if np.isnan(positions).all():
            raise ValueError(f"The overlay {name!r} has other levels of {x.name!r}. Recode them.")
        line, strays = draw_line(ax, scale, positions, y, color=color, linestyle=dashes)
        entries[f"{name} (local mean)" if strays else name] = line
    return entries
