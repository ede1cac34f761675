"""Predictors that are jointly normal on some scale, conditioned in one step or in causal steps."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np
from scipy.special import ndtr, ndtri

from pyrulefit._data.arrays import Floats, Ints, Mask
from pyrulefit._data.chunks import row_chunks
from pyrulefit._data.messages import listed
from pyrulefit._shapley.approaches.approach import Sampler, Setting, Steps, batch_size
from pyrulefit._shapley.approaches.boxes import Boxes
from pyrulefit._shapley.approaches.catalogue import Catalogue
from pyrulefit._shapley.approaches.completions import N_BATCHES, Blocks, Completion, Draws, Predict
from pyrulefit._shapley.approaches.margins import LinearMargins, Margins
from pyrulefit._shapley.approaches.sobol import uniforms

# Directions with less than this share of the largest spread count as exact dependencies.
_RANK_TOLERANCE = 1e-7
_LEAST_SD = 1e-12


def covariance_root(scores: Floats) -> Floats:
    """R with R'R the covariance. Working on R halves the digits lost, and suits wide data."""
    return _triangle(scores - scores.mean(axis=0)) / np.sqrt(len(scores) - 1)


def principal_axes(root: Floats) -> tuple[Floats, Floats]:
    """An orthonormal basis of the root's columns, and the map that whitens rows of scores."""
    basis, sizes, directions = np.linalg.svd(root, full_matrices=False)
    kept = sizes > _RANK_TOLERANCE * sizes.max(initial=0)
    return basis[:, kept], directions[kept].T / sizes[kept]


def _triangle(matrix: Floats) -> Floats:
    """The R of QR with a positive diagonal, so that rounding cannot mirror the draws."""
    triangle = np.asarray(np.linalg.qr(matrix, mode="r"))
    return triangle * np.where(triangle.diagonal() < 0, -1, 1)[:, None]


class NormalSampler(Sampler):
    n_batches = N_BATCHES

    def __init__(self, setting: Setting, margins: Margins, n_samples: int, steps: Steps) -> None:
        if codes := list(compress(setting.schema.names, setting.is_code)):
            raise ValueError(
                f"The model reads {listed(codes)} as codes for groups, which normal draws cannot "
                'stand for. For mixed data use "ctree" or "vaeac".'
            )
        self._setting, self._margins, self._steps = setting, margins, steps
        self._size = batch_size(n_samples)
        self._root = covariance_root(margins.scores(setting.background))
        self._scores = margins.scores(setting.x)
        self.cells_per_row = max(4 * self._size * N_BATCHES, len(setting.schema))

    def complete(self, known: Mask, rows: slice) -> Completion:
        mean, spread = self._scores[rows] * known, np.zeros((0, len(known)))
        for given, wanted in self._steps(known):
            basis, to_basis = principal_axes(self._root[:, given])
            targets = self._root[:, wanted]
            loadings = basis.T @ targets
            mean[:, wanted] = mean[:, given] @ to_basis @ loadings
            spread[:, wanted] = spread[:, given] @ to_basis @ loadings
            fresh = np.zeros((min(targets.shape), len(known)))
            fresh[:, wanted] = _triangle(targets - basis @ loadings)
            spread = np.vstack([spread, fresh])

        def draw() -> Floats:
            return ndtri(uniforms(len(spread), self._size, self._setting.generator(known)))

        return _Normal(known, mean.T, spread, self._margins, draw)


@dataclass(frozen=True)
class _Normal:
    """Scores are ``mean`` (predictors, rows) plus independent normals times ``spread``."""

    known: Mask
    mean: Floats
    spread: Floats
    margins: Margins
    draw: Callable[[], Floats]

    @cached_property
    def _sd(self) -> Floats:
        return np.linalg.norm(self.spread, axis=0).clip(_LEAST_SD)

    @cached_property
    def _noise(self) -> Floats:
        """Standardised, of shape (predictors, batches, draws)."""
        return np.tensordot((self.spread / self._sd).T, self.draw(), 1)

    def _draws(self, columns: Ints) -> Iterator[tuple[slice, Draws]]:
        """A few rows at a time, as wide data have far more draws than fit in memory."""
        others = ~np.isin(np.arange(len(self.known)), columns)
        for rows in row_chunks(self.mean.shape[1], self._noise.size):
            values = [
                self.margins.values(
                    j, self.mean[j, rows, None, None] + self._sd[j] * self._noise[j]
                )
                for j in columns.tolist()
            ]
            yield rows, Draws(others, np.array(values))

    def function_means(self, predict: Predict, x: Floats, known: Mask) -> Floats:
        parts = self._draws(np.flatnonzero(~known))
        return np.vstack([draws.function_means(predict, x[rows], known) for rows, draws in parts])

    def ramp_means(self, catalogue: Catalogue, ramps: Ints) -> Floats:
        columns = catalogue.ramp_columns[ramps]
        if not isinstance(self.margins, LinearMargins):
            parts = self._draws(np.unique(columns))
            return np.hstack([draws.ramp_means(catalogue, ramps) for _, draws in parts])
        scale, (lower, upper) = self.margins.scale[columns], catalogue.ramp_bounds[ramps].T
        mean = self.margins.location[columns] + scale * self.mean[columns].T
        sd = scale * self._sd[columns]
        means = mean + sd * (_mean_gap((lower - mean) / sd) - _mean_gap((mean - upper) / sd))
        return means.T[:, :, None]

    def chances(self, catalogue: Catalogue, parts: Ints) -> Blocks:
        numbers = np.union1d(parts, [0])
        columns, unit = catalogue.rules.columns[numbers], self.spread / self._sd
        bounds = self.margins.bounds(catalogue)[numbers][:, :, None] - self.mean[columns][:, None]
        used, variable = np.unique(columns, return_inverse=True)
        boxes = Boxes(
            bounds / self._sd[columns, None, None],
            variable,
            unit[:, used].T @ unit[:, used],
            lambda: self._noise[used],
        )
        return boxes.chances(numbers.searchsorted(parts))

    def product_means(self, catalogue: Catalogue, parts: Ints) -> Blocks:
        columns = np.unique(catalogue.products.columns[parts[parts > 0]])
        if not columns.size:
            yield slice(None), np.ones((len(parts), self.mean.shape[1], 1))
            return
        blocks = (draws.product_means(catalogue, parts) for _, draws in self._draws(columns))
        yield slice(None), np.hstack([means for own in blocks for _, means in own])


def _mean_gap(bound: Floats) -> Floats:
    """The mean of max(bound - Z, 0) for a standard normal Z."""
    bound = bound.clip(-30)
    return bound * ndtr(bound) + np.exp(-(bound.clip(None, 30) ** 2) / 2) / np.sqrt(2 * np.pi)
