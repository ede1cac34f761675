"""Summaries of Shapley values over posterior draws, one player and chunk of rows at a time."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from pyrulefit._data.arrays import Floats, Ints
from pyrulefit._data.chunks import row_chunks
from pyrulefit._model.ensemble import Ensemble
from pyrulefit._model.quantiles import row_quantiles
from pyrulefit._terms.marginal import MarginalWeights, TermWeights
from pyrulefit._verdict.hypotheses import Hypotheses


class Quantiles(NamedTuple):
    """Bounds of shape (rows, players), and three means over rows, of shape (players, draws).

    ``mean_abs`` is that of each draw's sizes, ``mean_signed`` that of its values times the signs
    of their estimates, and ``mean_distance`` that of its distances from the estimates.
    """

    lower: Floats
    upper: Floats
    mean_abs: Floats
    mean_signed: Floats
    mean_distance: Floats

    def importance_bounds(self, probabilities: Sequence[float]) -> Floats:
        """Shape (2, players).

        Noise adds to every size, so the sizes' lower quantile would exclude an importance of 0. The
        signed mean is never above the importance, and equals it where the signs are certain. The
        bound is 0 if the draws often lie as far from the estimates as 0 does.
        """
        low, high = probabilities
        reach = np.quantile(self.mean_distance, high - low, axis=1)
        lower = np.quantile(self.mean_signed, low, axis=1).clip(0)
        lower[self.mean_signed.mean(axis=1) <= reach] = 0
        return np.array([lower, np.quantile(self.mean_abs, high, axis=1)])


def _row_means(draws: Floats, shares: np.ndarray) -> Floats:
    """Some rows' parts of the three means of ``Quantiles``, from draws of shape (rows, draws)."""
    estimates = draws.mean(axis=1)
    sizes = np.abs(draws)
    mean_abs = shares @ sizes
    np.abs(np.subtract(draws, estimates[:, None], out=sizes), out=sizes)
    return np.array([mean_abs, (shares * np.sign(estimates)) @ draws, shares @ sizes])


class Spread(NamedTuple):
    """Posterior SDs (rows, players), and each draw's largest standardised deviation over rows."""

    sd: Floats
    largest: Floats


@dataclass(frozen=True)
class Draws(ABC):
    """The posterior draws of a table of Shapley values, which are never all held at once."""

    ensemble: Ensemble
    hypotheses: Hypotheses = field(default_factory=Hypotheses, kw_only=True)

    @property
    @abstractmethod
    def _shape(self) -> tuple[int, int]:
        """The numbers of rows and columns."""

    @abstractmethod
    def chunks(self) -> Iterator[tuple[slice, int, Floats]]:
        """Rows, a column, and their draws of shape (rows, draws), which may be overwritten."""

    @property
    def n_draws(self) -> int:
        return self.ensemble.n_draws

    @property
    def n_players(self) -> int:
        return self._shape[1]

    def on_rows(self, rows: Ints) -> "Draws | None":
        """The draws of some rows alone, or None if those cannot be had more cheaply."""
        return None

    def quantiles(self, probabilities: Sequence[float], row_weights: Floats | None) -> Quantiles:
        shares = self._row_shares(row_weights)
        bounds, means = np.zeros((2, *self._shape)), np.zeros((3, self._shape[1], self.n_draws))
        for rows, column, draws in self.chunks():
            means[:, column] += _row_means(draws, shares[rows])
            bounds[:, rows, column] = row_quantiles(draws, probabilities)
        return Quantiles._make([*bounds, *means])

    def agreement(self, values: Floats) -> Floats:
        """The scalar product of each column of ``values`` with its draws: (players, draws)."""
        products = np.zeros((self._shape[1], self.n_draws))
        for rows, column, draws in self.chunks():
            products[column] += values[rows, column] @ draws
        return products

    def spread(self, values: Floats) -> Spread:
        sd, largest = np.zeros(self._shape), np.zeros((self._shape[1], self.n_draws))
        for rows, column, draws in self.chunks():
            draws -= values[rows, column, None]
            sd[rows, column] = deviation = np.sqrt(
                np.einsum("ij,ij->i", draws, draws) / draws.shape[1]
            )
            draws /= np.where(deviation > 0, deviation, 1)[:, None]
            largest[column] = np.maximum(largest[column], np.abs(draws, out=draws).max(axis=0))
        return Spread(sd, largest)

    def _row_shares(self, row_weights: Floats | None) -> Floats:
        weights = np.ones(self._shape[0]) if row_weights is None else row_weights
        return weights / weights.sum()


@dataclass(frozen=True)
class ShapleyDraws(Draws):
    """Values on the link scale, which are the terms' Shapley weights times the coefficients.

    ``players`` picks and orders the columns.
    """

    weights: TermWeights
    players: Sequence[int] | None = None

    @property
    def n_players(self) -> int:
        return self.weights.n_players

    @property
    def _columns(self) -> dict[int, int]:
        players = range(self.weights.n_players) if self.players is None else self.players
        return {player: column for column, player in enumerate(players)}

    @property
    def _shape(self) -> tuple[int, int]:
        return self.weights.n_rows, len(self._columns)

    def select(self, columns: Sequence[int]) -> "ShapleyDraws":
        players = list(self._columns)
        return replace(self, players=[players[column] for column in columns])

    def on_rows(self, rows: Ints) -> "ShapleyDraws | None":
        if not isinstance(self.weights, MarginalWeights):
            return None
        return replace(self, weights=self.weights.on_rows(rows))

    def _parts(self, cells_per_row: int) -> Iterator[tuple[slice, int, np.ndarray, Floats]]:
        columns = self._columns
        for rows in row_chunks(self.weights.n_rows, max(cells_per_row, self.weights.cells_per_row)):
            for player, terms, weights in self.weights.for_rows(rows):
                if player in columns:
                    yield rows, columns[player], terms, weights

    def mean(self) -> Floats:
        values = np.zeros(self._shape)
        for rows, column, terms, weights in self._parts(len(self.ensemble.terms) // 4):
            values[rows, column] = self.ensemble.coef[terms] @ weights
        return values

    def chunks(self) -> Iterator[tuple[slice, int, Floats]]:
        self.ensemble.require_draws()
        for rows, column, terms, weights in self._parts(self.ensemble.n_draws):
            yield rows, column, self.ensemble.draws_of(terms, weights)

    def quantiles(self, probabilities: Sequence[float], row_weights: Floats | None) -> Quantiles:
        self.ensemble.require_draws()
        n_draws, shares = self.n_draws, self._row_shares(row_weights)
        bounds, means = np.zeros((2, *self._shape)), np.zeros((3, self._shape[1], n_draws))
        for rows, column, terms, weights in self._parts(len(self.ensemble.terms) // 4):
            if len(terms) == 1:
                # Most predictors of a wide table have one term, whose own quantiles serve.
                coef = self.ensemble.draws_of(terms, np.ones((1, 1)))
                rising, falling = (row_quantiles(sign * coef, probabilities) for sign in (1, -1))
                bounds[:, rows, column] = np.abs(weights) * np.where(weights < 0, falling, rising)
                means[:, column] += _row_means(coef, np.abs(weights) @ shares[rows])
                continue
            first, which = _distinct_columns(weights)
            masses = np.bincount(which, shares[rows])
            ends = np.empty((2, len(first)))
            for part, draws in self.ensemble.draws_in_parts(terms, weights[:, first]):
                means[:, column] += _row_means(draws, masses[part])
                ends[:, part] = row_quantiles(draws, probabilities)
            bounds[:, rows, column] = ends[:, which]
        return Quantiles._make([*bounds, *means])

    def agreement(self, values: Floats) -> Floats:
        products = np.zeros((self._shape[1], self.ensemble.n_draws))
        for rows, column, terms, weights in self._parts(len(self.ensemble.terms) // 4):
            products[column] += self.ensemble.draws_of(terms, weights @ values[rows, [column]])[0]
        return products


def _distinct_columns(weights: Floats) -> tuple[Ints, Ints]:
    """One column of each kind, and each column's kind. Rows often share their weights."""
    mixer = np.random.default_rng(0).uniform(1, 2, (2, len(weights)))
    key = np.ascontiguousarray((mixer @ weights).T).view(complex)[:, 0]
    return np.unique(key, return_index=True, return_inverse=True)[1:]
