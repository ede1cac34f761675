"""Draws and means that include the uncertainty of a row's missing values."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from pyrulefit._data.arrays import Floats, Ints
from pyrulefit._data.chunks import row_chunks
from pyrulefit._imputation.new_rows import GapFiller
from pyrulefit._model.ensemble import Ensemble
from pyrulefit._terms.term import term_values

_N_VERSIONS = 128

# From complete rows, and the position of the given row that each stands for, to (results, rows).
OfRows = Callable[[Floats, Ints], Floats]


def _imputed_rows(
    given: Floats, filler: GapFiller, ranges: Mapping[str, Sequence[float]]
) -> Floats:
    """All imputations of the first row, then all of the second, and so on."""
    versions = filler.versions(given, _N_VERSIONS, ranges).swapaxes(0, 1)
    return np.asfortranarray(versions.reshape(-1, given.shape[1]))


def mean_over_gaps(
    function: OfRows,
    given: Floats,
    n_results: int,
    filler: GapFiller,
    ranges: Mapping[str, Sequence[float]],
) -> Floats:
    """Shape (results, rows): the function's mean over the imputations of each row.

    They are the imputations that ``draws_with_gaps`` uses. A complete row is evaluated once.
    """
    has_gaps, means = np.isnan(given).any(axis=1), np.empty((n_results, len(given)))
    complete, incomplete = np.flatnonzero(~has_gaps), np.flatnonzero(has_gaps)
    if len(complete):
        means[:, complete] = function(np.asfortranarray(given[complete]), complete)
    for part in row_chunks(len(incomplete), _N_VERSIONS * max(n_results, given.shape[1])):
        rows = incomplete[part]
        values = function(_imputed_rows(given[rows], filler, ranges), rows.repeat(_N_VERSIONS))
        means[:, rows] = values.reshape(n_results, len(rows), _N_VERSIONS).mean(axis=2)
    return means


def deviations_over_gaps(
    function: Callable[[Floats], Floats],
    given: Floats,
    filled: Floats,
    filler: GapFiller,
    ranges: Mapping[str, Sequence[float]],
) -> Floats:
    """The function at each imputation less that at the ``filled`` row, in single precision.

    The shape is (results, rows, imputations). The imputations are those of ``mean_over_gaps``.
    """
    parts, centres = [], function(filled)[..., None]
    for rows in row_chunks(len(given), _N_VERSIONS * given.shape[1]):
        values = function(_imputed_rows(given[rows], filler, ranges))
        deviations = values.reshape(len(values), -1, _N_VERSIONS) - centres[:, rows]
        parts.append(deviations.astype(np.float32))
    return np.concatenate(parts, axis=1)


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
