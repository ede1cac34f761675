"""The pairs of predictors ranked by the mean size of their interaction."""

from collections.abc import Mapping

from matplotlib.axes import Axes

from pyrulefit._data.messages import check_integer
from pyrulefit._drawing import style
from pyrulefit._drawing.text import columns, one_line
from pyrulefit._shapley.interactions import Interactions
from pyrulefit.plots._ranking import draw_ranking
from pyrulefit.plots._view import View, left_out, require


def interactions(
    interactions: Interactions,
    *,
    max_pairs: int = 10,
    measure: str = "shapley",
    level: float = 0.95,
    labels: Mapping[str, str] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Rank the strongest pairs by their mean absolute interaction, with credible intervals.

    It reads like ``importance``. Intervals are computed only for the pairs that are shown.

    Parameters
    ----------
    interactions : Interactions
    max_pairs : int, default=10
    measure : {"shapley", "minimum_effect"}, default="shapley"
        The interaction values, or their ψ. Either way the pairs are chosen by the former.
    level : float, default=0.95
    labels : dict of str to str, optional
        Text to show for the names of predictors, groups and the outcome.
    ax : Axes, optional

    Returns
    -------
    Axes

    Examples
    --------
    >>> len(plots.interactions(explain_interactions(model, X), max_pairs=2).patches)
    2
    """
    require(interactions, Interactions)
    check_integer("max_pairs", max_pairs, 1)
    n_pairs = interactions.values.shape[1]
    if n_pairs == 0:
        return style.empty(ax, "The model has no interactions.")
    view = View(interactions.top(max_pairs), measure, level, labels, Interactions)
    return draw_pairs(view, n_pairs, ax=ax)


def draw_pairs(view: View, n_pairs: int, *, ax: Axes | None) -> Axes:
    """Rank the pairs in ``view``, which are the strongest of ``n_pairs``."""
    shown = view.leading(None)
    ax = style.row_axes(ax, [_pair_text(*map(view.label, pair)) for pair in shown])
    draw_ranking(ax, view, shown, left_out(len(shown), n_pairs, "pairs"))
    return ax


def _pair_text(first: str, second: str) -> str:
    space = " " if columns(first + second) < 34 else "\n"
    return f"{one_line(first, 38)}{space}× {one_line(second, 36)}"
