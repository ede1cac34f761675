"""Sparse least squares by forward selection."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from pyrulefit._data.arrays import Floats
from pyrulefit._families.gaussian import Gaussian
from pyrulefit._families.sample import Sample

_MOST_SELECTED = 200


def forward_steps(centred: Floats, target: Floats) -> Iterator[tuple[int, Floats]]:
    """Add, one by one, the column that most lowers the squared error; yield it and the residual."""
    sizes = np.einsum("ij,ij->j", centred, centred)
    unexplained, residual = sizes.copy(), target
    basis = np.empty((len(target), 0))
    while (is_free := unexplained > 1e-8 * sizes).any():
        gain = (residual @ centred) ** 2 / np.where(is_free, unexplained, np.inf)
        best = int(np.where(is_free, gain, -1).argmax())
        direction = centred[:, best] - basis @ (centred[:, best] @ basis)
        direction /= np.linalg.norm(direction)
        basis = np.column_stack([basis, direction])
        unexplained -= (direction @ centred) ** 2
        residual = residual - direction * (direction @ residual)
        yield best, residual


def linear_residuals(sample: Sample) -> Sample:
    """The sample with its outcome replaced by the residuals of a linear fit chosen by BIC."""
    design = sample.schema.one_hot(sample.x)
    design -= design.mean(axis=0)
    residual = sample.y - sample.y.mean()
    total = residual @ residual
    # The extended BIC (Chen and Chen, 2008) charges for the search among many predictors.
    least_gain = math.exp(-math.log(len(sample) * design.shape[1]) / len(sample))
    for _, candidate in islice(forward_steps(design, residual), _MOST_SELECTED):
        if candidate @ candidate >= least_gain * (residual @ residual):
            break
        residual = candidate
    is_exact = residual @ residual <= 1e-20 * total
    return replace(sample, y=np.zeros(len(sample)) if is_exact else residual, family=Gaussian())
