"""The choice between enumeration and sampling, for the values and for their posterior draws."""

import math
from dataclasses import replace

import numpy as np

from pyrulefit._data.arrays import Floats
from pyrulefit._shapley.approaches.approach import Approach, Setting
from pyrulefit._shapley.approaches.marginal import Marginal
from pyrulefit._shapley.coalitions.function_game import FunctionGame
from pyrulefit._shapley.coalitions.game import Game
from pyrulefit._shapley.coalitions.solving import FEW_PLAYERS, check_size, solve_in_stages
from pyrulefit._shapley.estimate import Effort, Estimate
from pyrulefit._shapley.groups import Players
from pyrulefit._shapley.hybrids import Response
from pyrulefit._shapley.inputs import ShapleyInputs
from pyrulefit._shapley.response.coalitions import CoalitionDraws, MarginalGame, completions_per_row
from pyrulefit._shapley.response.orders import ORDERS_FOR_DRAWS, WalkedDraws, Walker, sampled_values

# So many evaluations of a simple inverse link take a few seconds.
_MOST_EVALUATIONS = 150_000_000
# The ends of a 95% interval from so many draws have an error of 0.13 standard deviations.
_FEWEST_DRAWS = 400
# With fewer background rows, the intervals of a rare event's risk are often too narrow.
_FEWEST_ROWS_PER_ORDER, _MOST_ROWS_PER_ORDER = 32, 128


def response_values(
    inputs: ShapleyInputs, response: Response, players: Players, approach: Approach, effort: Effort
) -> Estimate:
    budget = _MOST_EVALUATIONS / (len(inputs.x) * response.fitted.family.mean_cost)
    is_marginal, n_draws = isinstance(approach, Marginal), response.fitted.ensemble.n_draws
    walker, may_sample = Walker(inputs, players, response), is_marginal and effort.method == "auto"
    per_coalition = len(inputs.background) * response.n_averaged
    is_large = len(players) > FEW_PLAYERS or 2 ** len(players) * per_coalition > budget
    if effort.method == "permutation" or (may_sample and is_large):
        return _with_walked_draws(sampled_values(walker, effort), walker, budget, effort.seed)
    setting = Setting.of(inputs, players, effort.seed)
    stages, sampler = approach._stages(setting), approach._sampler(setting)
    check_size(max(map(len, stages)), effort.method)
    game: Game = FunctionGame(inputs, players, sampler)
    if is_marginal:
        game = MarginalGame(inputs, players, sampler, response)
    estimate, formula = solve_in_stages(game, stages, effort)
    per_draw = len(formula.coalitions) * completions_per_row(game)
    if may_sample and per_draw * n_draws > budget:
        return _with_walked_draws(estimate, walker, budget, effort.seed)
    if effort.method != "exact":
        estimate, response = _thinned(estimate, response, budget / per_draw)
    return replace(
        estimate, draws=CoalitionDraws(response.fitted.ensemble, game, formula, response)
    )


def _with_walked_draws(estimate: Estimate, walker: Walker, budget: float, seed: int) -> Estimate:
    n_draws = walker.response.fitted.ensemble.n_draws
    per_row = 2 * ORDERS_FOR_DRAWS * (len(walker.players) + 2)
    affordable = budget / (per_row * max(1, n_draws))
    n_rows = int(np.clip(affordable, _FEWEST_ROWS_PER_ORDER, _MOST_ROWS_PER_ORDER))
    if n_draws:
        method = f"{estimate.method}; intervals against {ORDERS_FOR_DRAWS * n_rows} background rows"
        estimate = replace(estimate, method=method)
    estimate, response = _thinned(estimate, walker.response, budget / (per_row * n_rows))
    favour = _uncertainty(response, walker.inputs.background) if n_draws else None
    walks = walker.walks(ORDERS_FOR_DRAWS, n_rows, np.random.default_rng(seed), favour)
    draws = WalkedDraws(response.fitted.ensemble, walker, response, walks, estimate.values)
    return replace(estimate, draws=draws)


def _uncertainty(response: Response, background: Floats) -> Floats:
    """Importance-sampling weights of the background rows, rising with their posterior variance.

    A few extreme rows can hold much of the baseline's variance, and a plain sample misses them.
    """
    parts = response.fitted.linear_predictor_draws(background)
    variances = np.concatenate([eta.var(axis=2).sum(axis=0) for _, eta in parts])
    return 1 + variances / (variances.mean() or 1)


def _thinned(
    estimate: Estimate, response: Response, affordable: float
) -> tuple[Estimate, Response]:
    n_draws = response.fitted.ensemble.n_draws
    step = min(math.ceil(n_draws / affordable), n_draws // _FEWEST_DRAWS)
    if step <= 1:
        return estimate, response
    per_rule_set = math.ceil(n_draws / len(response.fitted.ensemble.rule_sets) / step)
    response = replace(response, fitted=response.fitted.thinned(per_rule_set))
    method = f"{estimate.method}; {response.fitted.ensemble.n_draws:,} of {n_draws:,} draws"
    return replace(estimate, method=method), response
