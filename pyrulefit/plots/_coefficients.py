"""The sizes of a model's coefficients, by the kind and depth of their terms."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter

from pyrulefit._drawing import style
from pyrulefit._model.fitted import Fitted
from pyrulefit._terms.term import Term
from pyrulefit.plots._dots import dot_style
from pyrulefit.plots._view import fitted

_KINDS = {
    "linear": "Linear terms",
    "level": "Factor levels",
    "hinge": "Hinges",
    "product": "Products of slopes",
}
_DEEPEST = 6


def coefficients(model: Any, *, standardize: bool = True, ax: Axes | None = None) -> Axes:
    """Show which kinds of term carry the fit: a dot for each coefficient's size.

    The scale is a square root, which spreads out the many small coefficients. Beside each line
    stand its number of non-zero coefficients and its share of the summed sizes. For that share,
    terms of one kind on the same predictors are added up first, since the pieces of a smooth curve
    largely cancel. Each pooled rule set gives its own dots, and so does each class or cause.

    Parameters
    ----------
    model : RuleFitRegressor, RuleFitClassifier or RuleFitSurvival
        Fitted. A Bayesian model shows its posterior means.
    standardize : bool, default=True
        Multiply by each term's standard deviation, so that slopes and rules can be compared.
        False shows original units, and takes the shares from the single terms.
    ax : Axes, optional

    Returns
    -------
    Axes

    Examples
    --------
    >>> plots.coefficients(model).get_yticklabels()[0].get_text()
    'Linear terms'
    """
    state = fitted(model)
    table = _sizes(state, standardize)
    if not table["size"].any():
        return style.empty(ax, "Every coefficient is zero.")
    lines = table.groupby(["rank", "line"])["size"]
    ax = style.row_axes(ax, [line for (_, line), _ in lines], least=0.45, width=7.6)
    generator, net = style.generator("jitter"), table.groupby("rank")["net"].sum()
    for row, ((rank, _), sizes) in enumerate(lines):
        used = sizes[sizes > 0]
        y = row + generator.uniform(-0.3, 0.3, len(used))
        color = style.RED if rank < len(_KINDS) else style.BLUE
        options = dot_style(table["size"].gt(0).sum(), 1.4)
        ax.scatter(used, y, color=color, alpha=0.65, **options)
        share = f"{net[rank] / net.sum():.0%} of the summed size"
        style.side_text(ax, row, f"{len(used):,} of {len(sizes):,} non-zero\n{share}")
    _use_root_scale(ax, table["size"].max())
    what = "Size of coefficient × SD of term" if standardize else "Size of coefficient"
    style.x_label(ax, f"{what} (square-root scale)")
    n_sets, n_outputs = len(state.ensemble.rule_sets), len(state.ensembles)
    style.note(
        ax,
        "Shares leave out what cancels." if (table["net"] < table["size"]).any() else "",
        f"The coefficients of {n_sets} rule sets." if n_sets > 1 else "",
        f"Each term has one for each of {n_outputs} classes or causes." if n_outputs > 1 else "",
    )
    return ax


def _sizes(state: Fitted, standardize: bool) -> pd.DataFrame:
    """The size of each rule set's coefficients. Their average would shrink each rare rule."""
    sets = [rule_set for ensemble in state.ensembles for rule_set in ensemble.rule_sets]
    terms = np.concatenate([rule_set.places for rule_set in sets])
    sizes = np.abs(np.concatenate([rule_set.posterior.coef for rule_set in sets]))
    lines = [_line(state.ensemble.terms[term]) for term in terms]
    table = pd.DataFrame(lines, columns=["rank", "line"])
    if not standardize:
        return table.assign(size=sizes, net=sizes)
    sizes = sizes * state.profile.sd[terms]
    return table.assign(size=sizes, net=sizes * state.profile.net[terms])


def _line(term: Term) -> tuple[int, str]:
    if term.kind in _KINDS:
        return list(_KINDS).index(term.kind), _KINDS[term.kind]
    depth = min(len(term.factors), _DEEPEST)
    return len(_KINDS) + depth, f"Rules of depth {depth}{' or more' if depth == _DEEPEST else ''}"


def _use_root_scale(ax: Axes, largest: float) -> None:
    ax.set_xscale("function", functions=(lambda x: np.sign(x) * np.sqrt(np.abs(x)), _signed_square))
    ticks = {float(f"{largest * share**2:.1g}") for share in (0, 0.15, 0.35, 0.6, 0.87)}
    ax.set_xticks(sorted(ticks))
    ax.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    ax.set_xlim(-1e-4 * largest, 1.06 * largest)


def _signed_square(x: Any) -> Any:
    return x * np.abs(x)
