"""Continuing chains until the Monte Carlo error of what users read is small."""

from collections.abc import Callable, Mapping

import numpy as np

from pyrulefit._data.arrays import Floats
from pyrulefit._data.chunks import sampled_positions
from pyrulefit._shrinkage.problem import Problem
from pyrulefit._shrinkage.r_hat import r_hat_and_ess
from pyrulefit._shrinkage.tuning import SAMPLING

Draws = Mapping[str, np.ndarray]
"""One chain's results by name. All but ``last_lambda`` have a column for each draw."""
Start = dict[str, Floats]

_N_ROWS, _N_PREDICTIONS, _N_IMPORTANCES = 40, 10, 10


def continued(
    problem: Problem,
    chains: list[Draws],
    least_ess: float,
    go_on: Callable[[list[Start], int], list[Draws]],
) -> list[Draws]:
    """The chains, doubled in length until they have ``least_ess``, and thinned to their old size.

    ``go_on`` continues them from these states, for as many draws again but with their sweeps
    multiplied by its second argument.
    """
    for doubling in range(SAMPLING.most_doublings if least_ess else 0):
        if _least_ess(problem, chains) >= least_ess:
            break
        further = go_on([_last_state(chain) for chain in chains], 2**doubling)
        chains = [_joined(*pair) for pair in zip(chains, further, strict=True)]
    return chains


def _last_state(chain: Draws) -> Start:
    return {name.removeprefix("last_"): v[:, -1] for name, v in chain.items() if v.size}


def _joined(first: Draws, second: Draws) -> Draws:
    both = {name: np.hstack([first[name], second[name]])[:, 1::2] for name in first}
    return both | {"last_lambda": second["last_lambda"]}


def _least_ess(problem: Problem, chains: list[Draws]) -> float:
    """The least effective size of some predictions, the largest importances and the noise."""
    design, n_outputs = problem.design, problem.sample.family.n_outputs
    x = design.take(sampled_positions(len(problem.sample), _N_ROWS))[:, int(not problem.has_ones) :]
    beta = np.hstack([chain["beta"][: problem.n_terms] for chain in chains])
    beta = beta.reshape(n_outputs, problem.width, -1)
    importances = []
    for columns in design.columns_of_predictors():
        columns = columns + problem.has_ones
        importances.append(np.abs(x[:, columns] @ beta[:, columns]).mean(axis=(0, 1)))
    importances.sort(key=lambda draws: -draws.mean())
    predictions = x[: max(1, _N_PREDICTIONS // n_outputs)] @ beta
    noise = np.hstack([chain["sigma2"] for chain in chains])
    series = np.vstack([*importances[:_N_IMPORTANCES], *predictions, noise])
    return float(r_hat_and_ess(series.reshape(len(series), len(chains), -1))[1].min())
