"""Draws of the linear predictor in which a row's numbers do not depend on the other rows."""

from collections.abc import Iterator, Sequence

import numpy as np

from pyrulefit._data.arrays import Floats
from pyrulefit._data.chunks import row_chunks
from pyrulefit._model.ensemble import Ensemble
from pyrulefit._terms.term import term_values

# BLAS rounds a matrix product differently for different shapes, so every product has one shape.
_ROWS_PER_BLOCK = 192


def draws_in_blocks(ensembles: Sequence[Ensemble], x: Floats) -> Iterator[tuple[slice, Floats]]:
    """Draws of shape (outputs, rows, draws), in blocks that stay in the processor's cache."""
    first, size = ensembles[0], _ROWS_PER_BLOCK
    intercepts = np.array([ensemble.intercept_draws for ensemble in ensembles])[:, None]
    slopes = [
        np.array([rule_set.posterior.coef_draws.T for rule_set in of_outputs])
        for of_outputs in zip(*(ensemble.rule_sets for ensemble in ensembles), strict=True)
    ]
    for blocks in row_chunks(-(-len(x) // size), size * len(first.terms) // 2):
        chunk = np.asfortranarray(x[blocks.start * size : blocks.stop * size])
        values = np.zeros((len(first.terms), (blocks.stop - blocks.start) * size))
        term_values(first.terms, chunk, values[:, : len(chunk)])
        for start in range(0, len(chunk), size):
            block, n_rows = values[:, start : start + size], min(size, len(chunk) - start)
            parts = [
                block[rule_set.places].T @ coef
                for rule_set, coef in zip(first.rule_sets, slopes, strict=True)
            ]
            eta = np.concatenate(parts, axis=2)[:, :n_rows]
            eta += intercepts
            row = blocks.start * size + start
            yield slice(row, row + n_rows), eta
