"""The choice among closed forms, coalitions and permutations."""

from dataclasses import replace

import numpy as np

from pyrulefit._shapley.approaches.approach import Approach, Setting
from pyrulefit._shapley.approaches.marginal import Marginal
from pyrulefit._shapley.approaches.tree_path import TreePath, tree_path_values
from pyrulefit._shapley.closed_form import closed_form
from pyrulefit._shapley.coalitions.function_game import game_of
from pyrulefit._shapley.coalitions.solving import check_size, expected_coalitions, solve_in_stages
from pyrulefit._shapley.coalitions.term_game import TermGame
from pyrulefit._shapley.coalitions.term_weights import CoalitionWeights
from pyrulefit._shapley.draws import ShapleyDraws
from pyrulefit._shapley.estimate import Effort, Estimate
from pyrulefit._shapley.groups import Players
from pyrulefit._shapley.growing import grown_values
from pyrulefit._shapley.inputs import ShapleyInputs
from pyrulefit._shapley.permutation import permutation_values
from pyrulefit._shapley.response.routes import response_values

_MOST_PREDICTIONS = 300_000_000
_USUAL_PERMUTATIONS = 5000


def estimate_values(
    inputs: ShapleyInputs, players: Players, approach: Approach, effort: Effort
) -> Estimate:
    if isinstance(approach, TreePath):
        return tree_path_values(inputs, players, effort)
    if effort.method == "permutation" and not isinstance(approach, Marginal):
        raise ValueError(
            'method="permutation" is for the marginal approach. Use "kernel" to sample.'
        )
    if inputs.response is not None:
        return response_values(inputs, inputs.response, players, approach, effort)
    if not isinstance(approach, Marginal):
        return _by_coalitions(inputs, players, approach, effort)
    if not approach.grow:
        return _marginal(inputs, players, effort)
    if effort.method == "permutation":
        raise ValueError('method="permutation" samples the background already. Leave out grow=.')
    return grown_values(
        inputs, lambda part, part_effort: _marginal(part, players, part_effort), effort
    )


def _marginal(inputs: ShapleyInputs, players: Players, effort: Effort) -> Estimate:
    if effort.method in ("auto", "exact") and (form := closed_form(inputs, players, order=1)):
        error = np.zeros(form.cells.shape)
        return Estimate(form.cells, error, form.baseline, "closed form", draws=form.draws)
    if effort.method == "permutation" or (
        effort.method == "auto" and _permutations_pay(inputs, len(players))
    ):
        return permutation_values(inputs, players, effort)
    return _by_coalitions(inputs, players, Marginal(), effort)


def _permutations_pay(inputs: ShapleyInputs, n_players: int) -> bool:
    per_row = expected_coalitions(n_players) * len(inputs.background)
    is_heavy = per_row * len(inputs.x) > _MOST_PREDICTIONS
    return is_heavy and per_row > 4 * n_players * _USUAL_PERMUTATIONS


def _by_coalitions(
    inputs: ShapleyInputs, players: Players, approach: Approach, effort: Effort
) -> Estimate:
    setting = Setting.of(inputs, players, effort.seed)
    stages = approach._stages(setting)
    check_size(max(map(len, stages)), effort.method)
    game = game_of(inputs, players, approach._sampler(setting))
    estimate, formula = solve_in_stages(game, stages, effort)
    if inputs.ensemble is None:
        return estimate
    assert isinstance(game, TermGame)
    return replace(estimate, draws=ShapleyDraws(inputs.ensemble, CoalitionWeights(game, formula)))
