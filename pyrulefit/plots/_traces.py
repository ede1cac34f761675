"""The sampler's draws in their order."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from pyrulefit._data.arrays import Floats
from pyrulefit._data.messages import check_integer
from pyrulefit._drawing import style
from pyrulefit._drawing.text import Labels, one_line, plain, sentence
from pyrulefit._model.diagnostics import IMPORTANCE_OF
from pyrulefit.plots._view import fitted


def traces(
    model: Any,
    *,
    max_predictors: int = 4,
    labels: Mapping[str, str] | None = None,
    figure: Figure | None = None,
) -> Figure:
    """Plot each chain's draws of the largest importances, the noise and the global scale.

    Pooled rule sets stand side by side. Chains should overlap within a rule set, but rule sets
    may differ: that is the uncertainty which pooling is there to carry.

    Parameters
    ----------
    model : RuleFitRegressor, RuleFitClassifier or RuleFitSurvival
        Fitted by Gibbs sampling.
    max_predictors : int, default=4
        How many importances to show. A model keeps the traces of ten.
    labels : dict of str to str, optional
        Text to show for the names of predictors.
    figure : Figure, optional
        An empty figure to draw in.

    Returns
    -------
    Figure

    Examples
    --------
    >>> len(plots.traces(model, max_predictors=2).axes)
    4
    """
    state = fitted(model)
    schema = state.ensemble.schema
    label = Labels(schema.labels, labels, schema.names)
    check_integer("max_predictors", max_predictors, 1)
    draws, table = state.diagnostics.traces, state.diagnostics.table
    if not draws:
        raise ValueError(
            "This fit used no Markov chain, so it has no traces. "
            'Fit with shrinkage="auto" or "horseshoe".'
        )
    hidden = [name for name in draws if name.startswith(IMPORTANCE_OF)][max_predictors:]
    names = [name for name in draws if name not in hidden]
    figure, axes = style.panels(figure, len(names), 2, 4.2, 1.8)
    for ax, name in zip(axes, names, strict=True):
        entries = _draw_chains(ax, draws[name])
        title = _title(name, label, table)
        ax.set_title(title, loc="left", fontsize="small", **plain())
        ax.tick_params(labelsize="small")
    for ax in axes[-2:]:
        style.x_label(ax, "Draw" if len(draws[names[0]]) == 1 else "Draws of each rule set")
    if len(entries) > 1:
        style.legend(figure, entries, loc="outside upper center", ncols=min(6, len(entries)))
    return figure


def _title(name: str, label: Labels, table: pd.DataFrame) -> str:
    predictor = name.removeprefix(IMPORTANCE_OF)
    if predictor == name:
        title = sentence(name)
    else:
        title = f"Importance of {one_line(label(predictor), 36)}"
    if name not in table.index:
        return title
    return f"{title}\nR-hat {table.at[name, 'r_hat']:.3f}, ESS {table.at[name, 'ess']:,.0f}"


def _draw_chains(ax: Axes, draws: Floats) -> dict[str, Artist]:
    n_sets, n_chains, n_draws = draws.shape
    colors = [style.series(chain)["color"] for chain in range(n_chains)]
    for rule_set, chains in enumerate(draws):
        x = rule_set * n_draws + np.arange(1, n_draws + 1)
        for chain, color in zip(chains, colors, strict=True):
            ax.plot(x, chain, color=color, linewidth=0.6, alpha=0.8, gid="chain")
        if rule_set % 2:
            ax.axvspan(x[0], x[-1], color="#F0F0F0", linewidth=0, zorder=0)
    if n_sets > 1:
        ticks = np.arange(n_sets)[:: -(-n_sets // 12)]
        ax.set_xticks((ticks + 0.5) * n_draws, [str(tick + 1) for tick in ticks])
    ax.margins(x=0)
    return {f"Chain {k + 1}": Line2D([], [], color=color) for k, color in enumerate(colors)}
