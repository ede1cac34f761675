"""Shapley values of the mean response from the worth of coalitions, and their draws."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pyrulefit._data.arrays import Floats, Mask
from pyrulefit._data.chunks import row_chunks
from pyrulefit._shapley.approaches.approach import Sampler
from pyrulefit._shapley.approaches.completions import Completion
from pyrulefit._shapley.coalitions.game import Game
from pyrulefit._shapley.coalitions.solving import Formula
from pyrulefit._shapley.draws import Draws
from pyrulefit._shapley.groups import Players
from pyrulefit._shapley.hybrids import Hybrids, Response, Side
from pyrulefit._shapley.inputs import ShapleyInputs
from pyrulefit._shapley.progress import progress

_USUAL_SAMPLES = 1024


class MarginalGame(Game):
    """The marginal game of the posterior mean response, computed by matrix products."""

    def __init__(
        self, inputs: ShapleyInputs, players: Players, sampler: Sampler, response: Response
    ) -> None:
        super().__init__(inputs, players, sampler)
        self._response = response
        self._background = Side(response.terms, inputs.background, inputs.weights)
        per_pair = response.fitted.family.n_outputs * response.averaged[0].n_draws
        self.cells_per_row = max(len(response.terms), 4 * per_pair * len(inputs.background))
        self._latest: tuple[slice, Side] | None = None

    def _worth(self, known: Mask, rows: slice, completion: Completion) -> Floats:
        response = self._response
        if self._latest is None or self._latest[0] != rows:
            self._latest = rows, Side(response.terms, self.inputs.x[rows])
        parts = (Hybrids(response, c, self._latest[1], self._background) for c in response.averaged)
        worth = np.hstack([hybrids.worth(hybrids.eta(known), known) for hybrids in parts])
        return worth.mean(axis=1, keepdims=True)


@dataclass(frozen=True)
class CoalitionDraws(Draws):
    """Each draw's Shapley values, from the same coalitions and weights as the mean values."""

    game: Game
    formula: Formula
    response: Response

    @property
    def _shape(self) -> tuple[int, int]:
        return len(self.game.inputs.x), len(self.game.players)

    @cached_property
    def _baseline(self) -> Floats:
        background, weights = self.game.inputs.background, self.game.inputs.weights
        weights = np.ones(len(background)) if weights is None else weights
        parts = row_chunks(len(background), self.n_draws)
        total = sum(weights[rows] @ self.response.predict_draws(background[rows]) for rows in parts)
        return total / weights.sum()

    def chunks(self) -> Iterator[tuple[slice, int, Floats]]:
        (n_rows, n_players), game = self._shape, self.game
        width = max(n_players, completions_per_row(game))
        for rows in progress(list(row_chunks(n_rows, width * self.n_draws)), "step"):
            draws = np.zeros((n_players, rows.stop - rows.start, self.n_draws))
            for coefficients, worth in self._worths(rows):
                draws += coefficients[:, None, None] * (worth - self._baseline)
            # Rounding must not give a player with no effect an interval that excludes zero.
            draws[np.abs(draws) < game.inputs.rounding] = 0
            yield from ((rows, player, values) for player, values in enumerate(draws))

    def _worths(self, rows: slice) -> Iterator[tuple[Floats, Floats]]:
        """The coefficients and the draws of the worth of every coalition but the empty one."""
        (coalitions, coefficients), predict = self.formula, self.response.predict_draws
        x, is_full = self.game.inputs.x[rows], coalitions.all(axis=1)
        yield coefficients[:, is_full].sum(axis=1), predict(x)
        is_proper = coalitions.any(axis=1) & ~is_full
        completions = self.game.completions(coalitions[is_proper], rows)
        for weights, (known, completion) in zip(
            coefficients.T[is_proper], completions, strict=True
        ):
            yield weights, completion.function_means(predict, x, known).mean(axis=1)


def completions_per_row(game: Game) -> int:
    """About how many completed rows stand for one explained row in a coalition."""
    if game.sampler.n_batches == 1:
        return len(game.inputs.background)
    return max(_USUAL_SAMPLES, game.sampler.cells_per_row // len(game.inputs.schema))
