"""From the worth of coalitions to Shapley values: all of them, or KernelSHAP on a sample.

Either way the values are linear in the worths, and the ``Formula`` that says how is returned, so
that it can be applied again to each term of a rule ensemble.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import beta

from pyrulefit._data.arrays import Floats, Ints, Mask
from pyrulefit._data.chunks import row_chunks
from pyrulefit._data.messages import count
from pyrulefit._shapley.coalitions.game import Game
from pyrulefit._shapley.estimate import Effort, Estimate, next_size

FEW_PLAYERS = 10
_MOST_PLAYERS = {"exact": 16, "kernel": 1000, "auto": 1000}
_MOST_COALITIONS = 10_000


class Formula(NamedTuple):
    """Values are ``coefficients`` (players, coalitions) times the coalitions' worths."""

    coalitions: Mask
    coefficients: Floats


class _Solution(NamedTuple):
    """``batches`` is (players, rows, batches); ``variance`` is due to sampling coalitions."""

    formula: Formula
    batches: Floats
    variance: Floats | float = 0.0
    is_sampled: bool = False
    converged: bool = True


class _Stage:
    """The game among some players, given that all of the ``earlier`` ones are known."""

    def __init__(self, game: Game, members: Ints, earlier: Mask) -> None:
        self._game, self._members, self._earlier = game, members, earlier
        self._seen: dict[bytes, Floats] = {}
        self.n_players, self.n_rows = len(members), len(game.inputs.x)
        self.rounding = game.inputs.rounding

    def widened(self, coalitions: Mask) -> Mask:
        wide = np.tile(self._earlier, (len(coalitions), 1))
        wide[:, self._members] = coalitions
        return wide

    def worth(self, coalitions: Mask, *, remember: bool = True) -> Floats:
        seen = self._seen if remember else dict(self._seen)
        if new := {
            key: coalition for coalition in coalitions if (key := coalition.tobytes()) not in seen
        }:
            worth = self._game.worth(self.widened(np.array(list(new.values()))))
            # Measuring from the baseline keeps a large intercept from costing digits.
            seen.update(zip(new, worth - self._game.inputs.baseline, strict=True))
        return np.array([seen[coalition.tobytes()] for coalition in coalitions])


def check_size(n_players: int, method: str) -> None:
    if n_players > _MOST_PLAYERS[method]:
        other = '"kernel"' if method == "exact" else '"permutation" for marginal values'
        raise ValueError(
            f"There are {n_players:,} players, and method={method!r} takes at most "
            f"{_MOST_PLAYERS[method]:,}. Use groups=, or method={other}."
        )


def expected_coalitions(n_players: int) -> int:
    return 2**n_players if n_players <= FEW_PLAYERS else 40 * n_players


def solve_in_stages(game: Game, stages: Sequence[Ints], effort: Effort) -> tuple[Estimate, Formula]:
    """Average over the orders in which each stage's players join after all earlier stages'."""
    shape = len(game.players), len(game.inputs.x)
    values, variance, earlier = np.zeros(shape), np.zeros(shape), np.zeros(shape[0], dtype=bool)
    generator, solutions, coalitions, coefficients = np.random.default_rng(effort.seed), [], [], []
    for members in stages:
        stage = _Stage(game, members, earlier.copy())
        solutions.append(solution := _solve(stage, effort, generator))
        values[members], variance[members] = solution.batches.mean(axis=2), solution.variance
        if (n_batches := solution.batches.shape[2]) > 1:
            variance[members] += solution.batches.var(axis=2, ddof=1) / n_batches
        coalitions.append(stage.widened(solution.formula.coalitions))
        coefficients.append(np.eye(shape[0])[:, members] @ solution.formula.coefficients)
        earlier[members] = True
    formula = _merged(np.vstack(coalitions), np.hstack(coefficients))
    way = "kernel sampling of" if any(part.is_sampled for part in solutions) else "all"
    error, rounding = np.sqrt(variance), game.inputs.rounding
    values[np.abs(values) < rounding] = error[error < rounding] = 0
    method = f"{way} {count(len(formula.coalitions), 'coalition')}"
    converged = all(part.converged for part in solutions)
    return Estimate(values.T, error.T, game.inputs.baseline, method, converged), formula


def _solve(stage: _Stage, effort: Effort, generator: np.random.Generator) -> _Solution:
    # With three players the singles and their complements are already all coalitions.
    few = {"auto": FEW_PLAYERS, "exact": stage.n_players, "kernel": 3}[effort.method]
    return _exact(stage) if stage.n_players <= few else _kernel(stage, effort, generator)


def all_coalitions(n_players: int) -> Mask:
    return (np.arange(2**n_players)[:, None] >> np.arange(n_players) & 1).astype(bool)


def _exact(stage: _Stage) -> _Solution:
    coalitions = all_coalitions(stage.n_players)
    others = coalitions.sum(axis=1) - coalitions.T
    coefficients = np.where(coalitions.T, 1, -1) * beta(others + 1, stage.n_players - others)
    batches = sum(
        np.tensordot(coefficients[:, part], stage.worth(coalitions[part], remember=False), 1)
        for part in row_chunks(len(coalitions), stage.n_rows)
    )
    return _Solution(Formula(coalitions, coefficients), np.asarray(batches))


def kernel_sample(n_players: int, sizes: Ints, n: int, generator: np.random.Generator) -> Mask:
    """Coalitions of the given sizes, drawn in proportion to the Shapley kernel."""
    mass = 1 / (sizes * (n_players - sizes))
    drawn = generator.choice(sizes, n, p=mass / mass.sum())
    return generator.permuted(np.arange(n_players) < drawn[:, None], axis=1)


def _kernel(stage: _Stage, effort: Effort, generator: np.random.Generator) -> _Solution:
    """KernelSHAP on all single players and sampled larger coalitions, each with its complement."""
    n_players = stage.n_players
    most = effort.max_samples or max(_MOST_COALITIONS, 40 * n_players)
    most_pairs, sizes = most // 2 - n_players - 1, np.arange(2, n_players - 1)
    if most_pairs < n_players:
        raise ValueError(f"{n_players} players need max_samples of at least {4 * n_players + 2}.")
    sampled, wanted = np.empty((0, n_players), dtype=bool), min(32 + 2 * n_players, most_pairs)
    while True:
        more = kernel_sample(n_players, sizes, wanted - len(sampled), generator)
        sampled = np.vstack([sampled, more])
        solution = _paired_regression(stage, sampled, (1 / (sizes * (n_players - sizes))).sum())
        values, error = solution.batches.mean(axis=2).T, np.sqrt(np.asarray(solution.variance)).T
        shortfall = effort.shortfall(values, error, stage.rounding)
        if shortfall <= 1:
            return solution
        if 2**n_players <= min(2 * next_size(wanted, shortfall), most):
            return _exact(stage)
        if wanted == most_pairs:
            return solution._replace(converged=False)
        wanted = min(next_size(wanted, shortfall), most_pairs)


def _paired_regression(stage: _Stage, sampled: Mask, sampled_mass: float) -> _Solution:
    """Weighted least squares on v(S) - v(not S), with the values held to their known total."""
    n_players = stage.n_players
    halves = np.vstack([np.eye(n_players, dtype=bool), sampled])
    weights = np.full(len(halves), sampled_mass / len(sampled))
    weights[:n_players] = 2 / (n_players * (n_players - 1))
    share = halves.mean(axis=1)
    design = halves - share[:, None]
    # Adding a constant removes the direction in which centred rows say nothing.
    inverse = np.linalg.solve((design.T * weights) @ design + 1 / n_players, design.T * weights)
    ends = 1 / n_players - inverse @ (share - 0.5)
    full = np.ones((1, n_players), dtype=bool)
    coalitions = np.vstack([halves, ~halves, full, ~full])
    coefficients = np.column_stack([inverse / 2, -inverse / 2, ends, -ends])
    worth = stage.worth(coalitions)
    batches, mean = np.tensordot(coefficients, worth, 1), worth.mean(axis=2)
    differences = (mean[: len(halves)] - mean[len(halves) : -2]) / 2
    residuals = differences - (halves - 0.5) @ batches.mean(axis=2)
    # Dividing by one less the leverage makes this the jackknife over sampled pairs.
    residuals /= (1 - np.einsum("ij,ji->i", design, inverse)).clip(1e-3)[:, None]
    variance = inverse[:, n_players:] ** 2 @ residuals[n_players:] ** 2
    return _Solution(Formula(coalitions, coefficients), batches, variance, is_sampled=True)


def _merged(coalitions: Mask, coefficients: Floats) -> Formula:
    distinct, which = np.unique(coalitions, axis=0, return_inverse=True)
    summed = np.zeros((len(distinct), len(coefficients)))
    np.add.at(summed, which.ravel(), coefficients.T)
    return Formula(distinct, summed.T)
