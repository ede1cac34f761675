"""Every row's Shapley values as a stripe of colours."""

from collections.abc import Mapping
from itertools import repeat

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.ticker import MaxNLocator

from pyrulefit._data.arrays import Floats
from pyrulefit._data.messages import count
from pyrulefit._drawing import style
from pyrulefit._drawing.text import fits, one_line, plain, value_text, wrapped
from pyrulefit._shapley.explanation import Explanation
from pyrulefit.plots._scale import Scale
from pyrulefit.plots._view import View

_MOST_STRIPES = 400
_STRIP_ROWS = 2.6


def heatmap(
    explanation: Explanation,
    *,
    max_predictors: int | None = 15,
    order_by: str | None = None,
    measure: str = "shapley",
    level: float = 0.95,
    labels: Mapping[str, str] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Show each row's values as a stripe of colours, under a curve of the predictions.

    Beyond 400 rows, the stripes are rows at even steps through the order. The colours have the
    same scale for φ and ψ, so the two plots can be compared.

    Parameters
    ----------
    explanation : Explanation
    max_predictors : int or None, default=15
        The others are summed in one line.
    order_by : str, optional
        A predictor to sort the rows by. By default they are sorted by their prediction.
    measure : {"shapley", "minimum_effect"}, default="shapley"
        φ or ψ.
    level : float, default=0.95
    labels : dict of str to str, optional
        Text to show for the names of predictors, groups and the outcome.
    ax : Axes, optional

    Returns
    -------
    Axes

    Examples
    --------
    >>> plots.heatmap(e, max_predictors=3).images[0].get_array().shape
    (4, 300)
    """
    view = View(explanation, measure, level, labels)
    shown, shapley = view.leading(max_predictors), explanation.values
    predictions = explanation.baseline + shapley.sum(axis=1).to_numpy()
    key = None if order_by is None else view.scale(order_by, "order_by")
    order = np.lexsort([predictions] if key is None else [predictions, key.positions])
    rows = order[np.linspace(0, len(order) - 1, min(len(order), _MOST_STRIPES)).round().astype(int)]
    cells, names = view.values[shown].to_numpy()[rows], [wrapped(view.label(n)) for n in shown]
    if n_others := shapley.shape[1] - len(shown):
        cells = np.c_[cells, view.values.iloc[rows].drop(columns=shown).sum(axis=1)]
        names.append(count(n_others, "other predictor"))

    level_rows = 3 if key is not None and len(key.levels) > 3 else 0
    ax = style.row_axes(ax, names, width=7.6, extra=_STRIP_ROWS + level_rows)
    norm = _color_range(shapley.to_numpy())
    ax.imshow(cells.T, style.SIGNED_COLORS, norm, aspect="auto", interpolation="none")
    ax.hlines(np.arange(len(names) - 1) + 0.5, -0.5, len(rows) - 0.5, "white", linewidth=1.5)
    ax.set(xlim=(-0.5, len(rows) - 0.5), ylim=(len(names) - 0.5, -0.5 - _STRIP_ROWS), xticks=[])
    _draw_predictions(ax, predictions[rows], explanation.baseline)
    beyond = cells.min() < norm.vmin, cells.max() > norm.vmax
    style.colorbar(ax, style.SIGNED_COLORS, norm, view.axis_title, beyond)
    if key is not None:
        _mark_order(ax, key, key.positions[rows])
    by = "prediction" if order_by is None else view.label(order_by)
    style.x_label(ax, f"Rows in order of {by}", 45)
    sample = f"{len(rows):,} evenly spaced rows of {len(order):,}."
    style.note(ax, sample if len(rows) < len(order) else "", view.effects(shown))
    return ax


def _color_range(shapley: Floats) -> Normalize:
    """Symmetric about zero, and not used up by a few extreme rows."""
    largest = np.abs(shapley).max(axis=1)
    limit = np.quantile(largest, 0.98) or largest.max() or 1.0
    return Normalize(-limit, limit)


def _draw_predictions(ax: Axes, predictions: Floats, baseline: float) -> None:
    box = (-0.5, -0.5 - _STRIP_ROWS, len(predictions), _STRIP_ROWS - 0.3)
    strip = ax.inset_axes(box, transform=ax.transData)
    strip.axhline(baseline, color=style.GREY, linewidth=0.7, linestyle=":")
    strip.plot(predictions, color=style.INK, linewidth=0.9, gid="predictions")
    strip.set(xlim=ax.get_xlim(), xticks=[])
    strip.spines[["top", "right", "bottom"]].set_visible(False)
    strip.yaxis.set_major_locator(MaxNLocator(3))
    strip.tick_params(labelsize="x-small")
    strip.set_ylabel("Prediction", rotation=0, ha="right", va="center", fontsize="small")


def _mark_order(ax: Axes, key: Scale, positions: Floats) -> None:
    """Name the values at a few stripes, or the levels wide enough to hold a name."""
    if key.is_numeric:
        ticks = np.unique(np.linspace(0, len(positions) - 1, 6).astype(int))
        names = [value_text(np.nan if p == key.gap else p) for p in positions[ticks]]
    else:
        codes, starts, sizes = np.unique(
            positions.astype(int), return_index=True, return_counts=True
        )
        ax.set_xticks(starts[1:] - 0.5, minor=True)
        ax.tick_params(axis="x", which="major", length=0)
        ax.tick_params(axis="x", which="minor", length=5)
        is_wide = sizes >= len(positions) / 32
        ticks = (starts + (sizes - 1) / 2)[is_wide]
        names = [[*key.names, "missing"][code] for code in codes[is_wide]]
        rooms = (10 * ax.bbox.width / ax.figure.dpi * sizes[is_wide] / len(positions)).astype(int)
        if all(map(fits, names, rooms, repeat(3))):
            names = list(map(wrapped, names, rooms, repeat(3)))
        else:
            names = [one_line(name, 18) for name in names]
            ax.tick_params(axis="x", labelrotation=90)
    ax.set_xticks(ticks, names, fontsize="small", **plain())
