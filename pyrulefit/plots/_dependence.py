"""One predictor's Shapley values against its own values."""

from collections.abc import Mapping
from functools import partial
from itertools import cycle
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pyrulefit._data.arrays import Floats
from pyrulefit._data.schema import level_label
from pyrulefit._drawing import style
from pyrulefit._drawing.text import percent, plain, wrapped
from pyrulefit._shapley.explanation import Explanation
from pyrulefit.plots._band import draw_band, draw_line
from pyrulefit.plots._dots import (
    EXCLUDES_ZERO,
    HOLDS_ZERO,
    MOST_DOTS,
    draw_colored_dots,
    draw_dots,
    excludes_zero,
    thinning,
)
from pyrulefit.plots._numbers import fit_height, off_the_plot, share_height
from pyrulefit.plots._scale import Scale
from pyrulefit.plots._view import View, named

_PALEST_GREY = "#EAEAEA"
_OVERLAY_COLORS = (style.RED, style.INK, style.GREEN, style.PURPLE, style.ORANGE)
_OVERLAY_DASHES = ("--", "-", ":", "-.")
_PANEL_INCHES = 2.7, 2.5


class _Overlay(NamedTuple):
    """Other Shapley values, and the rows that they are of."""

    data: pd.DataFrame
    values: Floats


def dependence(
    explanation: Explanation,
    predictor: str,
    *,
    by: str | None = None,
    overlay: Explanation | Mapping[str, Explanation | pd.DataFrame] | None = None,
    against: str | None = None,
    color_by: str | None = None,
    measure: str = "shapley",
    level: float = 0.95,
    labels: Mapping[str, str] | None = None,
    ax: Axes | None = None,
    figure: Figure | None = None,
) -> Any:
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
    by : str, optional
        One of the ``modifiers`` of a model without an exposure. Each of its levels gets a panel,
        in which that level's rows are compared with one another. The panels share their axes, and
        each is drawn only over its own rows. An overlay is shifted to each panel's mean.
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
        Where to draw without ``by``.
    figure : Figure, optional
        An empty figure to draw in with ``by``.

    Returns
    -------
    Axes, or with ``by`` a Figure

    Examples
    --------
    >>> plots.dependence(e, "age", color_by="sex").get_xlabel()
    'age'
    """
    if (figure if by is None else ax) is not None:
        raise ValueError("With by= the plot has panels, and takes figure=. Without it, give ax=.")
    view = View(explanation, measure, level, labels)
    inside = view.members(predictor)
    against = inside[0] if against is None else against
    scale = view.scale(against, "against", pools_tails=True)
    colors = None if color_by is None else view.scale(color_by, "color_by")
    overlays = _overlays(overlay, view, predictor, against)
    plot = _Plot(view, predictor, against, scale, color_by, colors, overlays)
    whose = "" if [against] == inside else f"The values are those of {view.label(predictor)}."
    if by is not None:
        return _by_level(plot, by, figure, whose)

    ax, y = style.axes(ax, *scale.figure_size), plot.y
    entries = plot.draw(ax)
    ticks = scale.mark(ax.xaxis)
    style.x_label(ax, view.label(against))
    style.y_label(ax, view.axis_title)
    style.legend_on_top(ax, entries)
    style.note(ax, whose, view.effects([predictor]), thinning(len(y)), ticks, off_the_plot(ax, y))
    return ax


class _Plot(NamedTuple):
    """The contents of one pair of axes."""

    view: View
    predictor: str
    against: str
    scale: Scale
    color_by: str | None
    colors: Scale | None
    overlays: dict[str, _Overlay]

    @property
    def y(self) -> Floats:
        return self.view.values[self.predictor].to_numpy()

    def draw(self, ax: Axes, *, has_bar: bool = True) -> dict[str, Any]:
        """Draw the dots, bands and lines, and return the legend's entries."""
        view, scale, level = self.view, self.scale, percent(self.view.level)
        x, y, bounds = scale.jittered(), self.y, view.bounds(self.predictor)
        style.zero_line(ax)
        entries: dict[str, Any]
        if self.colors is None:
            entries = draw_dots(ax, x, y, excludes_zero(bounds))
            if bounds is not None:
                bands = _draw_bands_by_sign(ax, scale, bounds)
                entries = {f"{level} {k}": (bands[k], dot) for k, dot in entries.items()}
        else:
            label = view.label(str(self.color_by))
            entries = draw_colored_dots(ax, x, y, self.colors, label, has_bar=has_bar)
            if bounds is not None:
                band = draw_band(ax, scale, scale.positions, bounds, color=style.PALE_BLUE)
                entries[f"Span of {level} intervals"] = band
        entries |= _draw_overlays(ax, scale, self.against, self.overlays)
        fit_height(ax, y, bounds, scale.is_tail(scale.positions))
        return entries

    def within(self, view: View, by: str) -> "_Plot":
        """The same plot of one level's rows, on the scales of all rows."""
        data, overlays = view.data, {}
        level, centre = level_label(data[by].iloc[0]), view.values[self.predictor].mean()
        for name, (rows, values) in self.overlays.items():
            if by not in rows.columns:
                raise ValueError(f"The overlay {name!r} lacks {by!r}. Explain the same predictors.")
            if (is_own := (rows[by].map(level_label, "ignore") == level).to_numpy(bool)).any():
                own = values[is_own]
                overlays[name] = _Overlay(rows[is_own], own - np.nanmean(own) + centre)
        return self._replace(
            view=view,
            scale=self.scale.of_rows(data[self.against]),
            colors=self.colors and self.colors.of_rows(data[self.color_by]),
            overlays=overlays,
        )


def panel_layout(n_panels: int, n_levels: int) -> tuple[int, float, float]:
    """The columns of a plot by group along so many levels, and the inches of one panel."""
    width, height = _PANEL_INCHES
    n_columns = min(n_panels, 1 if n_levels > 16 else 2 if n_levels > 6 or n_panels == 4 else 3)
    return n_columns, 3 * width / n_columns, height + 0.5 * (n_columns < 3)


def _by_level(whole: _Plot, by: str, figure: Figure | None, whose: str) -> Figure:
    view, scale = whole.view, whole.scale
    views = view.by_level(by)
    if view.members(whole.predictor) == [by]:
        raise ValueError(f"{by!r} is constant in each of its own panels. Leave out by=.")
    plots = [whole.within(own, by) for own in views.values()]
    n_columns, width, height = panel_layout(len(plots), len(scale.levels))
    figure, axes = style.panels(figure, len(plots), n_columns, width, height)
    entries: dict[str, Any] = {}
    for ax, title, plot in zip(axes, views, plots, strict=True):
        entries |= plot.draw(ax, has_bar=ax is axes[-1])
        title = f"{wrapped(title, int(11 * width))}\n(n = {len(plot.y):,})"
        ax.set_title(title, fontsize="small", **plain())
        ax.grid(axis="y", color=_PALEST_GREY, linewidth=0.6)
        ax.set_axisbelow(True)
    share_height(axes)
    ends = [end for ax in axes for end in ax.get_xlim()]
    for position, ax in enumerate(axes):
        if position:
            ax.sharex(axes[0])
        ticks = scale.mark(ax.xaxis, has_little_room=True)
        is_lowest, is_first = position + n_columns >= len(axes), not position % n_columns
        ax.tick_params(which="both", labelsize="small", labelbottom=is_lowest, labelleft=is_first)
    axes[0].set_xlim(min(ends), max(ends))
    note = [
        f"A panel for each level of {view.label(by)}, whose rows are compared with one another.",
        whose,
        view.effects([whole.predictor]),
        f"A panel shows at most {MOST_DOTS:,} dots."
        if max(len(p.y) for p in plots) > MOST_DOTS
        else "",
        ticks,
        off_the_plot(axes[0], np.concatenate([plot.y for plot in plots])),
    ]
    style.shared_labels(figure, view.label(whole.against), view.axis_title, *note)
    if entries:
        style.legend(figure, entries, loc="outside upper center", ncols=min(3, len(entries)))
    return figure


def _draw_bands_by_sign(ax: Axes, scale: Scale, bounds: Floats) -> dict[str, Artist]:
    """Draw separate bands for the rows whose intervals are above, below and around zero."""
    is_above, is_below = bounds[0] > 0, bounds[1] < 0
    draw = partial(draw_band, ax, scale, scale.positions, bounds)
    unclear = draw(~is_above & ~is_below, color=_PALEST_GREY, zorder=0.9)
    draw(is_below, color=style.PALE_BLUE)
    return {EXCLUDES_ZERO: draw(is_above, color=style.PALE_BLUE), HOLDS_ZERO: unclear}


def _overlays(overlay: Any, view: View, predictor: str, against: str) -> dict[str, _Overlay]:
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
        overlays[name] = _Overlay(data, values[predictor].to_numpy(dtype=float))
    return overlays


def _draw_overlays(
    ax: Axes, scale: Scale, against: str, overlays: dict[str, _Overlay]
) -> dict[str, Artist]:
    entries = {}
    looks = zip(cycle(_OVERLAY_COLORS), cycle(_OVERLAY_DASHES))
    for (name, (data, y)), (color, dashes) in zip(overlays.items(), looks, strict=False):
        positions = scale.locate(data[against])
        if np.isnan(positions).all():
            raise ValueError(f"The overlay {name!r} has other levels of {against!r}. Recode them.")
        line, strays = draw_line(ax, scale, positions, y, color=color, linestyle=dashes)
        entries[f"{name} (local mean)" if strays else name] = line
    return entries
