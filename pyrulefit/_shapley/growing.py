"""Adding background rows until marginal values settle (Spadaccini, 2023, section 3.6)."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from pyrulefit._shapley.estimate import Effort, Estimate, next_size
from pyrulefit._shapley.inputs import ShapleyInputs
from pyrulefit._shapley.progress import progress

_N_BATCHES = 16
_FIRST_ROWS = 128


def grown_values(
    inputs: ShapleyInputs, solve: Callable[[ShapleyInputs, Effort], Estimate], effort: Effort
) -> Estimate:
    """Marginal values against ever more background rows, until they reach the tolerance.

    They are means over background rows, so batches of rows give their error.
    """
    generator = np.random.default_rng(effort.seed)
    weights = np.ones(len(inputs.background)) if inputs.weights is None else inputs.weights
    order = generator.permutation(np.flatnonzero(weights))
    if len(order) <= _FIRST_ROWS:
        return solve(inputs, effort)
    sums, masses = np.zeros(()), np.zeros(_N_BATCHES)
    baseline, own_variance, converged = 0.0, np.zeros(()), True
    used, wanted = 0, _FIRST_ROWS
    while True:
        batches = np.array_split(order[used:wanted], _N_BATCHES)
        seeds = generator.integers(2**31, size=_N_BATCHES).tolist()
        parts = [
            solve(inputs.against(rows), replace(effort, seed=seed))
            for rows, seed in progress(zip(batches, seeds, strict=True), "batch", _N_BATCHES)
        ]
        mass = np.array([weights[rows].sum() for rows in batches])
        sums = sums + mass[:, None, None] * [part.values for part in parts]
        own_variance = own_variance + np.tensordot(mass**2, [part.error**2 for part in parts], 1)
        baseline += mass @ [part.baseline for part in parts]
        masses += mass
        converged &= all(part.converged for part in parts)
        used, values = wanted, sums.sum(axis=0) / masses.sum()
        between = (sums - masses[:, None, None] * values).var(axis=0, ddof=1) * _N_BATCHES
        # The rows' share of the error vanishes as they run out; that of sampled coalitions stays.
        share = used / len(order)
        error = np.sqrt((1 - share) * between + share * own_variance) / masses.sum()
        shortfall = effort.shortfall(values, error, inputs.rounding)
        if shortfall <= 1 or used == len(order):
            break
        wanted = next_size(used, shortfall)
        wanted = wanted if wanted + _N_BATCHES <= len(order) else len(order)
    method = f"{parts[-1].method}, against {used:,} of {len(inputs.background):,} background rows"
    estimate = Estimate(values, error, baseline / masses.sum(), method, converged or shortfall <= 1)
    if inputs.ensemble is None:
        return estimate
    # Credible intervals need the terms' weights against all the rows that were used.
    whole = solve(inputs.against(order[:used]), effort)
    return replace(estimate, values=whole.values, draws=whole.draws)
