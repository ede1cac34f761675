"""Marginal values of the models whose structure is known: sums of terms, and trees."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pyrulefit._data.arrays import Floats
from pyrulefit._data.chunks import row_chunks
from pyrulefit._shapley.draws import ShapleyDraws
from pyrulefit._shapley.groups import Players
from pyrulefit._shapley.inputs import ShapleyInputs, TermSum
from pyrulefit._shapley.trees.paths import PathTooLongError
from pyrulefit._shapley.trees.tree_model import TreeModel
from pyrulefit._shapley.trees.values import forest_values
from pyrulefit._terms.background import Background
from pyrulefit._terms.marginal import MarginalWeights


class ClosedForm(NamedTuple):
    """``cells`` has a column for each team: every single player, then for order 2 the pairs."""

    cells: Floats
    teams: Sequence[tuple[int, ...]]
    baseline: float
    draws: ShapleyDraws | None = None


def closed_form(inputs: ShapleyInputs, players: Players, order: int) -> ClosedForm | None:
    if inputs.term_sum is not None:
        return _of_terms(inputs, inputs.term_sum, players, order)
    if inputs.trees is not None:
        return _of_trees(inputs, inputs.trees, players, order)
    return None


def _of_terms(inputs: ShapleyInputs, model: TermSum, players: Players, order: int) -> ClosedForm:
    if inputs.ensemble is not None and inputs.given_background is None:
        reference = inputs.ensemble.background
    else:
        reference = Background.of(model.terms, inputs.background, inputs.weights)
    weights = MarginalWeights(model.terms, reference, inputs.x, players.owner.tolist(), order)
    baseline = float(model.intercept + model.coef @ reference.means)
    if inputs.ensemble is not None:
        draws = ShapleyDraws(inputs.ensemble, weights)
        return ClosedForm(draws.mean(), weights.teams, baseline, draws)
    cells = np.zeros((weights.n_rows, weights.n_players))
    for rows in row_chunks(len(cells), len(model.terms)):
        for player, terms, part in weights.for_rows(rows):
            cells[rows, player] = model.coef[terms] @ part
    return ClosedForm(cells, weights.teams, baseline)


def _of_trees(
    inputs: ShapleyInputs, trees: TreeModel, players: Players, order: int
) -> ClosedForm | None:
    """The values of a sum of trees; None unless they add up to the model's own predictions."""
    gains = inputs.predictions - inputs.baseline
    if (forest := trees.forest) is None:
        return None
    try:
        cells, teams = forest_values(
            forest, inputs.x, inputs.background, inputs.weights, players.owner, order
        )
    except PathTooLongError:
        return None
    size = max(np.abs(inputs.predictions).max(), np.abs(inputs.background_predictions).max())
    if np.abs(cells.sum(axis=1) - gains).max() > forest.rounding(size):
        return None
    return ClosedForm(cells, teams, inputs.baseline)
