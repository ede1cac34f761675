"""The predictors ranked by the mean size of their Shapley values."""

from collections.abc import Mapping

from matplotlib.axes import Axes

from pyrulefit._drawing import style
from pyrulefit._drawing.text import wrapped
from pyrulefit._shapley.explanation import Explanation
from pyrulefit.plots._ranking import draw_ranking
from pyrulefit.plots._view import View


def importance(
    explanation: Explanation,
    *,
    max_predictors: int | None = 20,
    measure: str = "shapley",
    level: float = 0.95,
    labels: Mapping[str, str] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Rank the predictors by their mean absolute Shapley value, with credible intervals.

    A bar is filled if ``explanation.verdict`` says that the predictor matters. The interval is
    that of ``explanation.importance``. It starts at 0 where the values could all be 0, but is no
    test.

    Parameters
    ----------
    explanation : Explanation
    max_predictors : int or None, default=20
        None shows all.
    measure : {"shapley", "minimum_effect"}, default="shapley"
        φ, or ψ, whose mean size is the CI distance and has no interval.
    level : float, default=0.95
    labels : dict of str to str, optional
        Text to show for the names of predictors, groups and the outcome.
    ax : Axes, optional

    Returns
    -------
    Axes

    Examples
    --------
    >>> len(plots.importance(e, max_predictors=3).patches)
    3
    """
    view = View(explanation, measure, level, labels)
    shown = view.leading(max_predictors)
    ax = style.row_axes(ax, [wrapped(view.label(name)) for name in shown])
    draw_ranking(ax, view, shown, view.left_out(shown))
    return ax
