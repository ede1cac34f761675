"""The spread of each predictor's Shapley values, as sina plots."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from scipy.ndimage import gaussian_filter1d

from pyrulefit._data.arrays import Floats
from pyrulefit._drawing import style
from pyrulefit._drawing.text import one_line, wrapped
from pyrulefit._shapley.explanation import Explanation
from pyrulefit.plots._dots import dot_style, thinned, thinning
from pyrulefit.plots._scale import Scale
from pyrulefit.plots._view import View

_MOST_DOTS_IN_A_LINE = 1500
_N_BINS = 200


def summary(
    explanation: Explanation,
    *,
    max_predictors: int | None = 15,
    measure: str = "shapley",
    level: float = 0.95,
    labels: Mapping[str, str] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a dot for each row and predictor, spread out where the values are dense.

    The colour is the predictor's own value, from low to high, or from the first to the last
    level of an ordered or two-level factor. Other factors, groups and missing values are grey.
    Beyond 1,500 rows the dots are a sample that keeps both extremes.

    Parameters
    ----------
    explanation : Explanation
    max_predictors : int or None, default=15
        None shows all.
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
    >>> len(plots.summary(e, max_predictors=3).get_yticks())
    3
    """
    view = View(explanation, measure, level, labels)
    shown = view.leading(max_predictors)
    keys = [_color_key(view, name) for name in shown]
    names = [_name(view.label(name), key) for name, key in zip(shown, keys, strict=True)]
    ax = style.row_axes(ax, names, least=0.32, width=7.6)
    style.zero_line(ax, vertical=True)
    values, has_grey = view.values[shown].to_numpy(), False
    edges = np.histogram_bin_edges(values, _N_BINS)
    for line, (column, key) in enumerate(zip(values.T, keys, strict=True)):
        rows = thinned(column, _MOST_DOTS_IN_A_LINE)
        x, shades = column[rows], _shades(key, len(column))[rows]
        y, is_grey = line + _offsets(x, edges, line), np.isnan(shades)
        options = dot_style(len(rows) * len(shown), 1.1)
        ax.scatter(x[is_grey], y[is_grey], color=style.GREY, **options)
        options.update(cmap=style.ORDERED_COLORS, vmin=0, vmax=1)
        ax.scatter(x[~is_grey], y[~is_grey], c=shades[~is_grey], **options)
        has_grey |= bool(is_grey.any())
    if any(keys):
        bar = style.colorbar(ax, style.ORDERED_COLORS, Normalize(0, 1), "Value of the predictor")
        bar.set_ticks([0, 1], labels=["low", "high"])
    style.x_label(ax, view.axis_title, 45)
    grey = "Grey: unordered levels, a group, or a missing value." if has_grey else ""
    style.note(
        ax,
        view.effects(shown),
        view.left_out(shown),
        thinning(len(values), _MOST_DOTS_IN_A_LINE),
        grey,
    )
    return ax


def _color_key(view: View, name: str) -> Scale | None:
    """The predictor's scale, if its values run from low to high."""
    first, *others = view.members(name)
    scale = view.scale(first)
    return scale if scale.is_ordered and scale.low < scale.high and not others else None


def _name(label: str, key: Scale | None) -> str:
    if key is None or key.is_numeric:
        return wrapped(label)
    return f"{one_line(label, 38)}\n(high: {one_line(key.names[-1], 30)})"


def _shades(key: Scale | None, n_rows: int) -> Floats:
    if key is None:
        return np.full(n_rows, np.nan)
    return np.where(key.positions == key.gap, np.nan, np.interp(key.positions, key.bulk, [0, 1]))


def _offsets(values: Floats, edges: Floats, line: int) -> Floats:
    """Random heights within the outline of a violin."""
    density = gaussian_filter1d(np.histogram(values, edges)[0].astype(float), 2)
    # The root keeps the tails visible beside ψ's pile at zero.
    width = np.sqrt(np.interp(values, (edges[1:] + edges[:-1]) / 2, density / density.max()))
    return width * style.generator(f"line {line}").uniform(-0.38, 0.38, len(values))
