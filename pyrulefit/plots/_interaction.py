"""The shape of one pair's interaction."""

from collections.abc import Mapping

from matplotlib.axes import Axes

from pyrulefit._data.messages import check_choice
from pyrulefit._drawing import style
from pyrulefit._drawing.text import percent
from pyrulefit._shapley.interactions import Interactions
from pyrulefit.plots._dots import draw_colored_dots, excludes_zero, thinning
from pyrulefit.plots._numbers import fit_height, off_the_plot
from pyrulefit.plots._view import View, require


def interaction(
    interactions: Interactions,
    first: str,
    second: str,
    *,
    against: str | None = None,
    color_by: str | None = None,
    measure: str = "shapley",
    level: float = 0.95,
    labels: Mapping[str, str] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Plot a pair's interaction along the first predictor, coloured by the second.

    A dot is faint if its row's credible interval holds zero.

    Parameters
    ----------
    interactions : Interactions
    first, second : str
        Predictors or groups, in either order.
    against, color_by : str, optional
        The predictors that stand for ``first`` and ``second``, where these are groups.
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
    >>> plots.interaction(explain_interactions(model, X), "age", "sex").get_xlabel()
    'age'
    """
    require(interactions, Interactions)
    rank = _rank_of(interactions, first, second)
    view = View(interactions.top(rank + 1), measure, level, labels, Interactions)
    pair = view.values.columns[rank]
    against, color_by = against or first, color_by or second
    for name, option in ((against, "against"), (color_by, "color_by")):
        if name not in view.data.columns and name in pair:
            raise ValueError(f"{name!r} is a group. Name one of its predictors with {option}=.")
    scale = view.scale(against, "against", pools_tails=True)
    colors = view.scale(color_by, "color_by")
    values, is_clear = view.values[pair].to_numpy(), excludes_zero(view.bounds(pair))

    ax = style.axes(ax, *scale.figure_size)
    style.zero_line(ax)
    entries = draw_colored_dots(
        ax, scale.jittered(), values, colors, view.label(color_by), is_clear
    )
    ticks = scale.mark(ax.xaxis)
    style.x_label(ax, view.label(against))
    style.y_label(ax, view.axis_title)
    whose = f"The values are those of {view.label(first)} × {view.label(second)}."
    fit_height(ax, values, None, scale.is_tail(scale.positions))
    style.legend_on_top(ax, entries)
    style.note(
        ax,
        "" if (against, color_by) == (first, second) else whose,
        view.effects([(first, second), (second, first)]),
        f"Faint dots have a {percent(level)} interval that holds 0." if view.has_bounds else "",
        thinning(len(values)),
        ticks,
        off_the_plot(ax, values),
    )
    return ax


def _rank_of(interactions: Interactions, first: str, second: str) -> int:
    for option, name in (("first", first), ("second", second)):
        check_choice(option, name, list(interactions.main_effects.columns))
    for rank, pair in enumerate(interactions.values.columns):
        if set(pair) == {first, second}:
            return rank
    raise ValueError(
        f"{first!r} and {second!r} have no interaction in this model. "
        "The pairs that have one are in interactions.values.columns."
    )
