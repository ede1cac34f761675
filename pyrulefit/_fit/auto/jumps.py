"""Steps near a predictor's jumps, drawn from the likelihood of the jump's position.

Cuts at quantiles miss a sharp threshold by many rows, and a single best cut is too sure of
itself. Several likely cuts let the posterior carry the doubt about where the jump lies.
"""

from collections.abc import Sequence

import numpy as np

from pyrulefit._data.arrays import Floats
from pyrulefit._data.ranks import rank_scores
from pyrulefit._fit.auto.tuning import TUNING
from pyrulefit._rules.rule import Interval, Rule
from pyrulefit._study.least_squares import LeastSquares

# With fewer values, the steps at quantiles already have every cut.
_LEAST_VALUES = 12
_SMOOTH_DEGREE = 4


def jump_rules(
    rows: LeastSquares, columns: Sequence[int], generator: np.random.Generator
) -> list[Rule]:
    root, ranks = np.sqrt(rows.weights), rank_scores(rows.x[:, list(columns)])
    bases = [
        root[:, None] * np.vander(column_ranks, 1 + _SMOOTH_DEGREE) for column_ranks in ranks.T
    ]
    smooth, y = np.hstack(bases), root * rows.within(rows.y - rows.study.mean(rows.y))
    ridge = 1e-8 * len(rows) * np.eye(smooth.shape[1])
    residual = y - smooth @ np.linalg.solve(smooth.T @ smooth + ridge, y @ smooth)
    variance = rows.design_effect * (residual @ residual) / max(1, len(rows) - smooth.shape[1])
    rules: list[Rule] = []
    for column, basis in zip(columns, bases, strict=True):
        values = rows.x[:, column]
        if rows.schema.columns[column].is_numeric and variance > 0:
            cuts = _likely_cuts(values, root, basis, residual / np.sqrt(variance), generator)
            rules += [(Interval(column, lower=cut),) for cut in cuts]
    return rules


def _likely_cuts(
    values: Floats, root: Floats, basis: Floats, residual: Floats, generator: np.random.Generator
) -> list[float]:
    """Cuts near one jump after another, while a step explains much more than the basis does."""
    order = values.argsort()
    values, root, basis, residual = values[order], root[order], basis[order], residual[order]
    ends = np.flatnonzero(values[:-1] < values[1:])
    cuts: list[float] = []
    for _ in range(TUNING.most_jumps if len(ends) >= _LEAST_VALUES else 0):
        basis = np.linalg.qr(basis)[0]
        residual = residual - basis @ (residual @ basis)
        spanned = np.sum((root[:, None] * basis).cumsum(axis=0)[ends] ** 2, axis=1)
        free = (root**2).cumsum()[ends] - spanned
        chi_squared = (root * residual).cumsum()[ends] ** 2 / np.where(free > 1, free, np.inf)
        if chi_squared.max() < TUNING.least_jump:
            break
        # Gumbel noise on log weights draws without replacement.
        keys = chi_squared / TUNING.jump_temperature / 2 + generator.gumbel(size=len(ends))
        cuts += values[ends[np.argsort(-keys)[: TUNING.cuts_per_jump]]].tolist()
        basis = np.column_stack(
            [basis, root * (np.arange(len(root)) <= ends[chi_squared.argmax()])]
        )
    return cuts
