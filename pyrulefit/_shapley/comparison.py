"""Choosing an approach by how well its v(S) predicts the model's output on held-out rows."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from pyrulefit._data.arrays import Floats, Mask
from pyrulefit._data.messages import check_integer, option_text
from pyrulefit._estimators.base import as_seed
from pyrulefit._shapley.approaches.approach import Approach, Setting
from pyrulefit._shapley.approaches.named import approach_of
from pyrulefit._shapley.arguments import inputs_of
from pyrulefit._shapley.coalitions.function_game import game_of
from pyrulefit._shapley.coalitions.game import Game
from pyrulefit._shapley.coalitions.solving import all_coalitions, kernel_sample
from pyrulefit._shapley.groups import players_of


def compare_approaches(
    model: Any,
    X: Any,
    *,
    background: Any,
    approaches: Any = None,
    groups: Any = None,
    max_coalitions: int = 128,
    random_state: Any = None,
) -> pd.DataFrame:
    """Rank approaches by the mean squared difference between v(S) and the prediction.

    The true conditional expectation makes that difference smallest, so a lower error means better
    conditional values. It cannot say whether conditional values are what the question calls for.

    Parameters
    ----------
    model, groups, random_state
        As in ``explain``.
    X : DataFrame or array
        Held-out rows. Rows that are also in the background flatter the approaches that copy them.
    background : DataFrame or array
        Its rows count alike, since the conditional approaches take no weights.
    approaches : sequence or dict, optional
        Names or option objects; a dict gives them labels. By default, those of "marginal",
        "gaussian", "copula", "empirical" and "ctree" that take the predictors' types.
    max_coalitions : int, default=128
        With more coalitions than this, so many are sampled, the same for every approach.

    Returns
    -------
    DataFrame
        A row for each approach, best first. ``mse`` weighs coalitions by the Shapley kernel, and
        ``excess`` is its distance from the best. ``mse_se`` and ``excess_se`` are standard errors
        over the rows; the second is paired, and so says whether a difference is real.

    Examples
    --------
    >>> x = np.random.default_rng(0).multivariate_normal([0, 0], [[1, 0.9], [0.9, 1]], 300)
    >>> table = compare_approaches(
    ...     lambda rows: rows.sum(axis=1), x[:50], background=x[50:],
    ...     approaches=["marginal", "gaussian"], random_state=0,
    ... )
    >>> list(table.index)
    ['gaussian', 'marginal']
    """
    check_integer("max_coalitions", max_coalitions, 2)
    inputs = inputs_of(model, X, background, _equal_weights(background))
    players = players_of(groups, inputs.schema, lambda: inputs.background)
    if len(players) < 2 or len(inputs.x) < 2:
        raise ValueError("Comparing approaches needs at least two players and two rows of X.")
    setting = Setting.of(inputs, players, as_seed(random_state))
    options = _labelled(approaches, setting)
    coalitions, weights = _coalitions(len(players), max_coalitions, setting.seed)
    games = {
        name: game_of(inputs, players, option._sampler(setting)) for name, option in options.items()
    }
    errors = pd.DataFrame(
        {name: weights @ _errors(game, coalitions) for name, game in games.items()}
    )
    excess = errors.sub(errors[errors.mean().idxmin()], axis=0)
    columns = {
        "mse": errors.mean(),
        "mse_se": errors.sem(),
        "excess": excess.mean(),
        "excess_se": excess.sem(),
    }
    return pd.DataFrame(columns).sort_values("mse", kind="stable").rename_axis("approach")


def _equal_weights(table: Any) -> Floats | None:
    return None if table is None else np.ones(np.shape(table)[0])


def _labelled(approaches: Any, setting: Setting) -> dict[str, Approach]:
    if approaches is None:
        numeric = (
            [] if setting.factors or setting.is_code.any() else ["gaussian", "copula", "empirical"]
        )
        approaches = ["marginal", *numeric, "ctree"]
    if not pd.api.types.is_list_like(approaches) or not len(approaches):
        raise ValueError(
            f'approaches must be a list such as ["ctree", "vaeac"], not {approaches!r}.'
        )
    if not isinstance(approaches, Mapping):
        approaches = {option_text(approach): approach for approach in approaches}
    options = {
        name: approach_of(approach, "Each approach") for name, approach in approaches.items()
    }
    if any(option._name in ("causal", "asymmetric") for option in options.values()):
        raise ValueError(
            "Held-out rows cannot judge a causal ordering. Compare the conditional approaches, and "
            "give the best to Causal as conditional=."
        )
    return options


def _coalitions(n_players: int, most: int, seed: int) -> tuple[Mask, Floats]:
    if 2**n_players - 2 > most:
        drawn = kernel_sample(n_players, np.arange(1, n_players), most, np.random.default_rng(seed))
        coalitions, counts = np.unique(drawn, axis=0, return_counts=True)
        return coalitions, counts / most
    coalitions = all_coalitions(n_players)[1:-1]
    sizes = coalitions.sum(axis=1)
    weights = 1 / (np.bincount(sizes)[sizes] * sizes * (n_players - sizes))
    return coalitions, weights / weights.sum()


def _errors(game: Game, coalitions: Mask) -> Floats:
    """Shape (coalitions, rows)."""
    return (game.worth(coalitions).mean(axis=2) - game.inputs.predictions) ** 2
