"""Marginal values from random orders of the players (Spadaccini, 2023, section 3.2).

Each sample pairs one background row with one order and its reverse, so the cost does not depend
on the size of the background.
"""

import numpy as np

from pyrulefit._data.arrays import Floats, Ints
from pyrulefit._data.chunks import row_chunks
from pyrulefit._data.messages import count
from pyrulefit._shapley.estimate import Effort, Estimate, next_size
from pyrulefit._shapley.groups import Players
from pyrulefit._shapley.inputs import ShapleyInputs
from pyrulefit._shapley.progress import progress

_FIRST_SAMPLES = 256
_MOST_SAMPLES = 50_000


def permutation_values(inputs: ShapleyInputs, players: Players, effort: Effort) -> Estimate:
    generator, most = np.random.default_rng(effort.seed), effort.max_samples or _MOST_SAMPLES
    chances = None if inputs.weights is None else inputs.weights / inputs.weights.sum()
    moments, wanted = _Moments(), min(_FIRST_SAMPLES, most)
    while True:
        drawn = generator.choice(len(inputs.background), wanted - moments.n, p=chances)
        for part in progress(list(row_chunks(len(drawn), 2 * inputs.x.size)), "batch"):
            gains = _gains(inputs, players, drawn[part], generator)
            moments.add(gains, inputs.background_predictions[drawn[part]] - inputs.baseline)
        values, error = moments.adjusted()
        shortfall = effort.shortfall(values, error, inputs.rounding)
        if shortfall <= 1 or wanted == most:
            # It is the background's own mean, unless every drawn row had one prediction.
            baseline = float((inputs.predictions - values.sum(axis=1)).mean())
            method = f"permutation sampling of {count(wanted, 'pair')} of orders"
            return Estimate(values, error, baseline, method, shortfall <= 1)
        wanted = min(next_size(wanted, shortfall), most)


def _gains(
    inputs: ShapleyInputs, players: Players, drawn: Ints, generator: np.random.Generator
) -> Floats:
    """What each player adds on joining, of shape (samples, rows, players)."""
    n_players, (n_rows, n_columns) = len(players), inputs.x.shape
    turns = generator.permuted(np.tile(np.arange(n_players), (len(drawn), 1)), axis=1)
    rows, others = inputs.x.T[:, None, :], inputs.background[drawn].T[:, :, None]
    total = np.zeros((len(drawn), n_rows, n_players))
    for turn in (turns, n_players - 1 - turns):
        walk = np.empty((len(drawn), n_rows, n_players + 1))
        walk[:, :, 0] = inputs.background_predictions[drawn, None]
        walk[:, :, -1] = inputs.predictions
        joins = turn[:, players.owner].T[:, :, None]
        for step in range(1, n_players):
            mixed = np.where(joins < step, rows, others).reshape(n_columns, -1).T
            walk[:, :, step] = inputs.predict(mixed).reshape(len(drawn), n_rows)
        total += np.take_along_axis(np.diff(walk), turn[:, None, :], axis=2)
    return total / 2


class _Moments:
    """Running sums for a regression of the gains on the drawn rows' centred predictions.

    The predictions' true mean is zero. As a control variate they remove noise, and make the
    values add up to the prediction less the mean over the whole background.
    """

    def __init__(self) -> None:
        self.n = 0
        self._design = np.zeros((2, 2))
        self._cross = self._squares = np.zeros(())

    def add(self, gains: Floats, control: Floats) -> None:
        design = np.vstack([np.ones(len(control)), control])
        self.n += len(control)
        self._design += design @ design.T
        self._cross = self._cross + np.tensordot(design, gains, 1)
        self._squares = self._squares + np.einsum("ijk,ijk->jk", gains, gains)

    def adjusted(self) -> tuple[Floats, Floats]:
        control_mean, control_square = self._design[1] / self.n
        mean, variance = self._cross[0] / self.n, control_square - control_mean**2
        covariance = self._cross[1] / self.n - mean * control_mean
        slope = covariance / variance if variance > 1e-12 * control_square else 0 * covariance
        left = self._squares / self.n - mean**2 - slope * covariance
        return mean - slope * control_mean, np.sqrt(left.clip(0) / (self.n - 2))
