"""Marginal values of the mean response, from random orders of the players.

Each order, with its reverse, is walked from a few background rows to the explained row. The exact
values on the link scale are a control variate: times the response's slope, they are nearly the
answer, so only what the link's curvature adds is left to sampling.

The values are means over the draws that the prediction is a mean over. A round of sampling visits
every one of those draws, each with a random background row of its own, so that the cost does not
grow as draws times background rows. Rounds are independent, and their spread is the error.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pyrulefit._data.arrays import Floats, Ints
from pyrulefit._data.chunks import row_chunks
from pyrulefit._data.messages import count
from pyrulefit._shapley.draws import Draws
from pyrulefit._shapley.estimate import Effort, Estimate, next_size
from pyrulefit._shapley.groups import Players
from pyrulefit._shapley.hybrids import Coefficients, Hybrids, Response, Side
from pyrulefit._shapley.inputs import ShapleyInputs
from pyrulefit._shapley.progress import progress
from pyrulefit._terms.background import Background
from pyrulefit._terms.marginal import MarginalWeights

ORDERS_FOR_DRAWS = 2
_ROWS_PER_ORDER = 32
_ROWS_FOR_SLOPES, _ROWS_IN_POOL = 16, 256
_FEWEST_ROUNDS, _MOST_ROUNDS = 8, 1000
_SLOPE_STEP = 1e-4

Walk = tuple[Side, Ints]
"""Background rows, and the order in which the players join."""


@dataclass(frozen=True)
class Walker:
    inputs: ShapleyInputs
    players: Players
    response: Response

    @cached_property
    def _link_weights(self) -> MarginalWeights:
        inputs, terms = self.inputs, self.response.terms
        reference = Background.of(terms, inputs.background, inputs.weights)
        return MarginalWeights(terms, reference, inputs.x, self.players.owner.tolist())

    def walks(
        self,
        n_orders: int,
        n_rows: int,
        generator: np.random.Generator,
        favour: Floats | None = None,
    ) -> list[Walk]:
        """Random orders, each with a systematic sample of background rows by their prediction.

        A row is drawn ``favour`` times as often as its weight says, and counts that much less.
        """
        inputs, size = self.inputs, n_orders * n_rows
        ranked = np.argsort(inputs.background_predictions, kind="stable")
        favour = np.ones(len(ranked)) if favour is None else favour
        chances = (favour if inputs.weights is None else favour * inputs.weights)[ranked].cumsum()
        shares = (generator.random() + np.arange(size)) / size
        drawn = ranked[chances.searchsorted(shares * chances[-1]).clip(0, len(ranked) - 1)]
        return [
            (
                Side(self.response.terms, inputs.background[rows], 1 / favour[rows]),
                generator.permutation(len(self.players)),
            )
            for rows in drawn.reshape(n_rows, n_orders).T
        ]

    def slopes(self, hybrids: Hybrids) -> Floats:
        """Shape (outputs, rows, draws): the response's mean slope, halfway to the background."""
        known = np.ones(len(self.players.owner), dtype=bool)
        middle = (hybrids.eta(known) + hybrids.eta(~known)) / 2
        steps = _SLOPE_STEP * np.eye(len(middle))[:, :, None, None, None]
        moved = np.array([hybrids.worth(middle + step, known) for step in steps])
        return (moved - hybrids.worth(middle, known)) / _SLOPE_STEP

    def link_weights(self, rows: slice) -> Iterator[tuple[int, Ints, Floats]]:
        return self._link_weights.for_rows(rows)

    def curvature(self, hybrids: Hybrids, order: Ints, slopes: Floats) -> Floats:
        """Shape (players, rows, draws): each player's mean gain, less its linear approximation."""
        gains = np.zeros((len(order), *slopes.shape[1:]))
        nobody = np.zeros(len(self.players.owner), dtype=bool)
        start = hybrids.eta(nobody)
        baseline = hybrids.worth(start, nobody)
        for players in (order, order[::-1]):
            known, eta, worth = nobody, start.copy(), baseline
            for player in players:
                before, known = known, known | (self.players.owner == player)
                change = hybrids.change(before, known)
                eta += change
                earlier, worth = worth, hybrids.worth(eta, known)
                gains[player] += (
                    worth - earlier - np.sum(slopes * hybrids.over_background(change), axis=0)
                )
        return gains / 2


def _linear_parts(
    walker: Walker, rows: slice, parts: list[tuple[Coefficients, Floats]]
) -> Iterator[tuple[int, Floats]]:
    """Each player's exact values on the link scale times the slopes, of shape (rows, draws)."""
    for player, terms, weights in walker.link_weights(rows):
        linear = [
            np.sum(slopes * (weights.T @ coefficients.slopes[:, terms]), 0)
            for coefficients, slopes in parts
        ]
        yield player, np.hstack(linear)


def sampled_values(walker: Walker, effort: Effort) -> Estimate:
    inputs, n_terms = walker.inputs, len(walker.response.terms)
    response = walker.response
    per_part = 4 * len(walker.players) * response.averaged[0].n_draws
    cells = max(n_terms, per_part, 4 * response.n_averaged * len(response.fitted.by_period))
    chunks = list(row_chunks(len(inputs.x), cells))
    parts = [_sampled_chunk(walker, rows, effort) for rows in progress(chunks, "step")]
    values, error = (np.vstack([part[k] for part in parts]) for k in (0, 1))
    # What sampling left of each row's total goes to its values in proportion to their variances.
    gaps = inputs.predictions - inputs.baseline - values.sum(axis=1)
    totals = np.sum(error**2, axis=1, keepdims=True)
    values += gaps[:, None] * error**2 / np.where(totals > 0, totals, 1)
    method = f"permutation sampling of {count(max(part[2] for part in parts), 'pair')} of orders"
    return Estimate(values, error, inputs.baseline, method, all(part[3] for part in parts))


def _round(
    walker: Walker, side: Side, slopes: list[Floats], generator: np.random.Generator
) -> Floats:
    """An unbiased estimate of what curvature adds to the values, of shape (players, rows)."""
    response = walker.response
    if response.n_averaged == 1:
        background, order = walker.walks(1, _ROWS_PER_ORDER, generator)[0]
        hybrids = Hybrids(response, response.averaged[0], side, background)
        return walker.curvature(hybrids, order, slopes[0])[..., 0]
    pool, _ = walker.walks(1, _ROWS_IN_POOL, generator)[0]
    everyone = np.ones(len(walker.players.owner), dtype=bool)
    total = np.zeros((len(walker.players), len(side.x)))
    for part, slope in zip(response.averaged, slopes, strict=True):
        own = Hybrids(response, part, pool, pool.take(np.zeros(1, dtype=int)))
        drawn, weights = _by_importance(own.worth(own.eta(everyone), everyone), generator)
        hybrids = Hybrids(response, part, side, pool.take(drawn), is_matched=True)
        order = generator.permutation(len(walker.players))
        total += walker.curvature(hybrids, order, slope) @ weights
    return total / response.n_averaged


def _by_importance(means: Floats, generator: np.random.Generator) -> tuple[Ints, Floats]:
    """One row for each draw, by importance sampling, and its weight. ``means`` is (rows, draws).

    In any one draw, a few rows can hold most of the mean of a rate or a rare risk.
    """
    favour = means + (means.mean() or 1)
    chances, draws = favour / favour.sum(axis=0), np.arange(means.shape[1])
    shares = (generator.permutation(draws) + generator.random()) / len(draws)
    drawn = np.sum(chances.cumsum(axis=0)[:-1] < shares, axis=0)
    return drawn, 1 / (len(means) * chances[drawn, draws])


def _sampled_chunk(walker: Walker, rows: slice, effort: Effort) -> tuple[Floats, Floats, int, bool]:
    """The values, their standard errors, the number of orders, and whether that was enough."""
    response, generator = walker.response, np.random.default_rng(effort.seed)
    side, parts = Side(response.terms, walker.inputs.x[rows]), response.averaged
    most = effort.max_samples // len(parts) if effort.max_samples else _MOST_ROUNDS
    background, _ = walker.walks(1, _ROWS_FOR_SLOPES, generator)[0]
    slopes = [walker.slopes(Hybrids(response, part, side, background)) for part in parts]
    linear = np.zeros((len(walker.players), len(side.x)))
    for player, of_draws in _linear_parts(walker, rows, list(zip(parts, slopes, strict=True))):
        linear[player] += of_draws.mean(axis=1)

    sums, squares, done, wanted = 0 * linear, 0 * linear, 0, _FEWEST_ROUNDS
    while True:
        for _ in range(wanted - done):
            gains = _round(walker, side, slopes, generator)
            sums, squares = sums + gains, squares + gains**2
        done, values = wanted, (linear + sums / wanted).T
        error = np.sqrt((squares - sums**2 / done).clip(0) / (done * (done - 1))).T
        shortfall = effort.shortfall(values, error, walker.inputs.rounding)
        if shortfall <= 1 or done >= most:
            return values, error, done * len(parts), shortfall <= 1
        wanted = min(next_size(done, shortfall), most)


@dataclass(frozen=True)
class WalkedDraws(Draws):
    """Each posterior draw's values: ``values``, plus the draw's distance from the mean.

    Both are measured on the same few ``walks``, so their errors mostly cancel. ``response`` has
    the draws to use, and the walker's own has those that ``values`` are a mean over.
    """

    walker: Walker
    response: Response
    walks: list[Walk]
    values: Floats

    @property
    def _shape(self) -> tuple[int, int]:
        return len(self.values), len(self.walker.players)

    def chunks(self) -> Iterator[tuple[slice, int, Floats]]:
        ensembles, n_players = self.response.fitted.by_period, self._shape[1]
        n_averaged = self.walker.response.n_averaged
        per_walk = len(ensembles) * len(self.walks[0][0].x) * self.n_draws
        cells = max(
            n_players * (n_averaged + self.n_draws), 4 * per_walk // len(self.ensemble.rule_sets)
        )
        every = [*self.walker.response.averaged, *self.response.draws()]
        cells = max(cells, len(self.response.terms))
        for rows in progress(list(row_chunks(len(self.values), cells)), "step"):
            gains = self._gains(rows, every)
            shift = self.values[rows].T - gains[..., :n_averaged].mean(axis=2)
            draws = gains[..., n_averaged:] + shift[..., None]
            yield from ((rows, player, values) for player, values in enumerate(draws))

    def _gains(self, rows: slice, every: list[Coefficients]) -> Floats:
        walker, parts, gains = self.walker, [], []
        side = Side(self.response.terms, walker.inputs.x[rows])
        for coefficients in every:
            walks = [
                (Hybrids(walker.response, coefficients, side, b), order) for b, order in self.walks
            ]
            slopes = np.mean([walker.slopes(hybrids) for hybrids, _ in walks], axis=0)
            gains.append(sum(walker.curvature(*walk, slopes) for walk in walks) / len(walks))
            parts.append((coefficients, slopes))
        joined = np.concatenate(gains, axis=2)
        for player, linear in _linear_parts(walker, rows, parts):
            joined[player] += linear
        return joined
