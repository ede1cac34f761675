"""Each term's Shapley values under any approach, which give the draws their intervals."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np
from scipy.linalg import get_blas_funcs

from pyrulefit._data.arrays import Floats, Ints, Mask
from pyrulefit._data.chunks import row_chunks
from pyrulefit._shapley.approaches.completions import Completion, Neighbours
from pyrulefit._shapley.coalitions.solving import Formula
from pyrulefit._shapley.coalitions.term_game import TermGame
from pyrulefit._shapley.progress import progress

_COALITIONS_AT_ONCE = 16
_MOST_CELLS_IN_DOUBLE = 2**23
_MOST_CELLS_KEPT = 2**28


class CoalitionWeights:
    """Applies the formula that gave the values to each term's expectations.

    Nothing is computed until an interval is asked for. Samplers repeat their draws exactly, so
    the weights times the mean coefficients are the values.
    """

    def __init__(self, game: TermGame, formula: Formula) -> None:
        self._game, self._formula = game, formula
        self.n_rows, self.n_players = len(game.inputs.x), len(game.players)
        self.cells_per_row = len(game.used_terms)
        n_cells = self.n_rows * self.n_players * self.cells_per_row
        self._dtype: Any = np.float64 if n_cells <= _MOST_CELLS_IN_DOUBLE else np.float32
        self._keeps_all = n_cells <= _MOST_CELLS_KEPT
        width = self.cells_per_row * (1 + self.n_players // 16)
        self._blocks = list(row_chunks(self.n_rows, max(width, game.sampler.cells_per_row)))
        self._kept: dict[int, Floats] = {}

    def for_rows(self, rows: slice) -> Iterator[tuple[int, Ints, Floats]]:
        if not self.cells_per_row:
            return
        start, stop, _ = rows.indices(self.n_rows)
        pieces = [
            self._block(block)[:, :, max(start - block.start, 0) : stop - block.start]
            for block in self._blocks
            if block.start < stop and start < block.stop
        ]
        for player in range(self.n_players):
            weights = np.hstack([piece[player] for piece in pieces], dtype=float)
            yield player, self._game.used_terms, weights

    def _block(self, rows: slice) -> Floats:
        if rows.start not in self._kept:
            if not self._keeps_all:
                self._kept.clear()
            self._kept[rows.start] = self._computed(rows)
        return self._kept[rows.start]

    def _computed(self, rows: slice) -> Floats:
        """Shape (players, terms, rows)."""
        shape = self.cells_per_row, rows.stop - rows.start
        coefficients, steps = self._ordered_steps(rows)
        means = np.empty((_COALITIONS_AT_ONCE, *shape), self._dtype)
        total = np.zeros((self.n_players, shape[0] * shape[1]), self._dtype)
        gemm, sizes = get_blas_funcs("gemm", dtype=self._dtype), np.zeros((shape[0], 1))
        for start in progress(range(0, len(coefficients), len(means)), "step"):
            batch = coefficients[start : start + len(means)]
            for out, (known, completion) in zip(means, islice(steps, len(batch)), strict=False):
                self._game.term_means(known, rows, completion, out)
            # Unlike matmul, gemm adds in place.
            gemm(
                1,
                means[: len(batch)].reshape(len(batch), -1).T,
                batch,
                1,
                total.T,
                overwrite_c=True,
            )
            if start == 0:
                sizes = np.abs(means[: len(batch)]).max(axis=(0, 2))[:, None]
        weights = total.reshape(self.n_players, *shape)
        # Rounding must not give a player with no effect an interval that excludes zero.
        for part, reach in zip(weights, np.abs(coefficients).sum(axis=0), strict=True):
            part[np.abs(part) < 16 * np.finfo(self._dtype).eps * reach * sizes] = 0
        return weights

    def _ordered_steps(self, rows: slice) -> tuple[Floats, Iterator[tuple[Mask, Completion]]]:
        """The coefficients as (coalitions, players), and completions: empty and full first."""
        game, (coalitions, coefficients) = self._game, self._formula
        is_end = coalitions.all(axis=1) | ~coalitions.any(axis=1)
        inputs, n_rows = game.inputs, rows.stop - rows.start
        everyone = Neighbours.everyone(inputs.background, inputs.weights, n_rows)

        def steps() -> Iterator[tuple[Mask, Completion]]:
            yield from (
                (coalition[game.players.owner], everyone) for coalition in coalitions[is_end]
            )
            yield from game.completions(coalitions[~is_end], rows)

        return np.vstack([coefficients.T[is_end], coefficients.T[~is_end]]), steps()
