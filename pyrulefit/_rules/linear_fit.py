"""Sparse least squares by forward selection."""

import math
from collections.abc import Iterator
from itertools import islice

import numpy as np

from pyrulefit._data.arrays import Floats
from pyrulefit._study.least_squares import LeastSquares

_MOST_SELECTED = 200


def forward_steps(centred: Floats, target: Floats) -> Iterator[tuple[int, Floats]]:
    """Add, one by one, the column that most lowers the squared error; yield it and the residual.

    ``target`` may have a row for each of several targets, whose errors are added.
    """
    sizes = np.einsum("ij,ij->j", centred, centred)
    unexplained, residual = sizes.copy(), target
    basis = np.empty((len(centred), 0))
    while (is_free := unexplained > 1e-8 * sizes).any():
        gain = np.sum(np.atleast_2d(residual @ centred) ** 2, axis=0) / np.where(
            is_free, unexplained, np.inf
        )
        best = int(np.where(is_free, gain, -1).argmax())
        direction = centred[:, best] - basis @ (centred[:, best] @ basis)
        direction /= np.linalg.norm(direction)
        basis = np.column_stack([basis, direction])
        unexplained -= (direction @ centred) ** 2
        residual = residual - np.multiply.outer(residual @ direction, direction)
        yield best, residual


def linear_residuals(rows: LeastSquares) -> Floats:
    """The residuals of a linear fit whose predictors are chosen by BIC."""
    design = rows.schema.one_hot(rows.x)
    design -= design.mean(axis=0)
    constant = rows.whiten(np.ones(len(rows)))
    constant /= np.linalg.norm(constant)
    white, y = rows.whiten(design), rows.whiten(rows.y - rows.y.mean())
    white -= np.outer(constant @ white, constant).T
    residual = y - constant * (constant @ y)
    total, chosen = residual @ residual, []
    # The extended BIC (Chen and Chen, 2008) charges for the search among many predictors.
    least_gain = math.exp(-math.log(design.size) * rows.design_effect / len(rows))
    for column, candidate in islice(forward_steps(white, residual), _MOST_SELECTED):
        if candidate @ candidate >= least_gain * (residual @ residual):
            break
        residual = candidate
        chosen.append(column)
    if residual @ residual <= 1e-20 * total:
        return np.zeros(len(rows))
    used = np.column_stack([np.ones(len(rows)), design[:, chosen]])
    used /= np.linalg.norm(used, axis=0)
    return rows.y - rows.y.mean() - used @ np.linalg.lstsq(rows.whiten(used), y)[0]
