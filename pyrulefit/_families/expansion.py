"""A log likelihood to second order, and its derivatives in a design's coefficients."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from pyrulefit._data.arrays import Floats

Columns = Callable[[], Iterator[tuple[slice, Floats]]]
"""Gives a matrix in chunks of rows, each of shape (rows, columns), as often as it is called."""


def in_one_chunk(matrix: Floats) -> Columns:
    return lambda: iter([(slice(None), matrix)])


@dataclass(frozen=True)
class Expansion:
    """The weighted log likelihood of independent rows with one linear predictor each.

    ``score`` and ``information`` have the shape (outputs, rows). Their ratio is a row's working
    residual, and the information is its working weight. A family whose Hessian is not diagonal
    overrides the methods.
    """

    log_likelihood: float
    score: Floats
    information: Floats

    def derivatives(self, columns: Columns) -> tuple[Floats, Floats]:
        """The gradient and the information matrix.

        The coefficients are those of the columns for one output after another, and then the
        family's own.
        """
        gradient: Floats = np.zeros(1)
        information: Floats = np.zeros(1)
        for rows, x in columns():
            gradient = gradient + self.score[0, rows] @ x
            information = information + cross_products(x, self.information[0, rows])
        return gradient, information

    def row_scores(self, columns: Columns) -> Iterator[tuple[slice, Floats]]:
        """Each row's part of the gradient, in chunks of shape (rows, coefficients)."""
        for rows, x in columns():
            yield rows, x * self.score[0, rows, None]


def cross_products(x: Floats, weights: Floats) -> Floats:
    # NumPy takes the product of a matrix with itself in half the time of any other.
    scaled = x if (weights == 1).all() else x * np.sqrt(weights)[:, None]
    return scaled.T @ scaled


@dataclass(frozen=True)
class OwnExpansion(Expansion):
    """An expansion that also has the family's own coefficients, such as cut points.

    ``own_score`` and ``cross_information``, with the linear predictor, have a row for each row.
    """

    own_score: Floats
    cross_information: Floats
    own_information: Floats

    def derivatives(self, columns: Columns) -> tuple[Floats, Floats]:
        gradient: Any = 0
        block: Any = 0
        cross: Any = 0
        for rows, x in columns():
            gradient = gradient + self.score[0, rows] @ x
            block = block + cross_products(x, self.information[0, rows])
            cross = cross + x.T @ self.cross_information[rows]
        information = np.block([[block, cross], [cross.T, self.own_information]])
        return np.r_[gradient, self.own_score.sum(axis=0)], information

    def row_scores(self, columns: Columns) -> Iterator[tuple[slice, Floats]]:
        for rows, scores in super().row_scores(columns):
            yield rows, np.hstack([scores, self.own_score[rows]])
