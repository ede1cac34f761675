"""The nuisance columns that each test adjusts for."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pyrulefit._data.arrays import Floats, Ints
from pyrulefit._study.sample import Sample
from pyrulefit._verdict.bases import is_smooth
from pyrulefit._verdict.components import Team
from pyrulefit._verdict.evidence import MOST_POLYNOMIALS

_MOST_NUISANCE = 300
# Rows, or events, for each column that is adjusted for. Each costs a little power.
ROWS_PER_NUISANCE = 4
_ROWS_PER_POLYNOMIAL = 15
# A component of the fit is worth adjusting for if it is so many standard errors in size.
_NOTABLE_Z = 1.5
_CLOSE_CORRELATION = 0.7
_MOST_NEIGHBOURS = 3


class Nuisance(NamedTuple):
    """``sizes`` says how many of each basis's first vectors the other tests adjust for.

    It has an entry for each predictor, and then for each of ``pairs``.
    """

    pairs: Sequence[Team]
    sizes: Ints

    @property
    def trend_columns(self) -> Ints:
        """The predictors whose trends are among them."""
        return np.flatnonzero(self.sizes[: len(self.sizes) - len(self.pairs)])


def basis_sizes(sample: Sample, n_informative: float) -> Ints:
    units = np.minimum(n_informative, sample.independent_units)
    return np.clip(units // _ROWS_PER_POLYNOMIAL, 1, MOST_POLYNOMIALS).astype(int)


def choose_nuisance(
    sample: Sample,
    bases: list[Floats],
    components: Floats,
    pairs: Sequence[Team],
    n_informative: float,
) -> Nuisance:
    """The nuisance columns: every linear trend if the sample allows, and the fit's curves.

    ``components`` are in units of their standard error. A close correlate of a predictor is
    adjusted for as fully as it is, since the fit may have taken one for the other.
    """
    n_predictors = len(sample.schema)
    trends = np.array(
        [basis[0] if len(basis) else 0 * sample.offset for basis in bases[:n_predictors]]
    )
    centred = components[:, :n_predictors] - components[:, :n_predictors].mean(
        axis=2, keepdims=True
    )
    sizes = np.mean(centred**2, axis=2)
    bends = (sizes - np.mean(centred * trends, axis=2) ** 2).max(axis=0)
    sizes = sizes.max(axis=0)

    def with_neighbours(squares: Floats) -> list[int]:
        notable = np.argsort(-squares)[: min(_MOST_NUISANCE, np.sum(squares > _NOTABLE_Z**2))]
        closeness = np.abs(trends[notable] @ trends.T) / len(sample)
        nearest = np.argsort(-closeness, axis=1)[:, : 1 + _MOST_NEIGHBOURS]
        is_close = np.take_along_axis(closeness, nearest, 1) >= _CLOSE_CORRELATION
        return [*notable.tolist(), *nearest[is_close].tolist()]

    smooth = [*map(is_smooth, sample.schema.columns), *[True] * len(pairs)]
    first = [min(1, len(b)) if flag else len(b) for b, flag in zip(bases, smooth, strict=True)]
    room = min(_MOST_NUISANCE, n_informative // ROWS_PER_NUISANCE)
    is_narrow = sum(first[:n_predictors]) <= room
    wanted = [(k, first[k]) for k in (range(n_predictors) if is_narrow else with_neighbours(sizes))]
    wanted += [(k, min(3, len(bases[k]))) for k in with_neighbours(bends)]
    pair_sizes = components[:, n_predictors:].var(axis=2).max(axis=0)
    wanted += [(n_predictors + k, 1) for k in np.flatnonzero(pair_sizes > _NOTABLE_Z**2).tolist()]
    wanted += [(k, len(bases[k])) for k in with_neighbours(bends)]
    n_adjusted = np.zeros(len(bases), dtype=int)
    for team, size in wanted:
        if n_adjusted.sum() + size - n_adjusted[team] <= max(room, 1):
            n_adjusted[team] = max(n_adjusted[team], min(size, len(bases[team])))
    return Nuisance(pairs, n_adjusted)
