"""Draws of the linear predictor that include the uncertainty of a row's missing values."""

from collections.abc import Mapping, Sequence

import numpy as np

from pyrulefit._data.arrays import Floats
from pyrulefit._data.chunks import row_chunks
from pyrulefit._model.ensemble import Ensemble
from pyrulefit._terms.term import term_values

_N_VERSIONS = 128


def draws_with_gaps(
    ensembles: Sequence[Ensemble], given: Floats, ranges: Mapping[str, Sequence[float]]
) -> Floats:
    """Shape (ensembles, rows, draws). The draws cycle through imputations of each row."""
    first = ensembles[0]
    assert first.filler is not None
    size = min(_N_VERSIONS, first.n_draws)
    draws = np.empty((len(ensembles), len(given), first.n_draws))
    for rows in row_chunks(len(given), size * max(len(first.terms), given.shape[1])):
        versions = first.filler.versions(given[rows], size, ranges)
        values = term_values(first.terms, np.asfortranarray(versions.reshape(-1, given.shape[1])))
        values = values.reshape(len(first.terms), size, -1).transpose(1, 2, 0)
        for ensemble, out in zip(ensembles, draws[:, rows], strict=True):
            start = 0
            for rule_set in ensemble.rule_sets:
                own, coef = values[..., rule_set.places], rule_set.posterior.coef_draws
                for block in np.split(coef, range(size, len(coef), size)):
                    turns = (start + np.arange(len(block))) % size
                    out[:, start : start + len(block)] = np.einsum("drt,dt->rd", own[turns], block)
                    start += len(block)
            out += ensemble.intercept_draws
    return draws
