"""Which columns each test allows for, and how many degrees of freedom its variance has."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pyrulefit._data.arrays import Floats, Ints
from pyrulefit._study.sample import Sample
from pyrulefit._verdict.bases import is_smooth
from pyrulefit._verdict.components import Team
from pyrulefit._verdict.evidence import MOST_POLYNOMIALS

_MOST_NUISANCE = 300
# Rows, or events, for each column that is allowed for. Each costs a little power.
ROWS_PER_NUISANCE = 4
_ROWS_PER_POLYNOMIAL = 15
# A part of the fit is worth allowing for if it is so many standard errors in size.
_NOTABLE_Z = 1.5
_CLOSE_CORRELATION = 0.7
_MOST_NEIGHBOURS = 3
# A predictor with this share of its variance between clusters is tested between clusters.
_BETWEEN_SHARE = 0.5


class Plan(NamedTuple):
    """Each array has an entry for each predictor, and then for each of ``pairs``.

    ``n_allowed`` is how many of its first basis vectors the other tests allow for.
    """

    pairs: Sequence[Team]
    n_allowed: Ints
    is_between: np.ndarray


def basis_sizes(sample: Sample, is_between: np.ndarray) -> Ints:
    n_rows = sample.family.n_informative(sample.y)
    units = np.where(is_between, min(n_rows, sample.study.n_clusters), n_rows)
    return np.clip(units // _ROWS_PER_POLYNOMIAL, 1, MOST_POLYNOMIALS).astype(int)


def varies_between_clusters(sample: Sample) -> np.ndarray:
    if (clusters := sample.study.clusters) is None:
        return np.zeros(len(sample.schema), dtype=bool)
    sizes = np.bincount(clusters)
    within = [np.sum((v - (np.bincount(clusters, v) / sizes)[clusters]) ** 2) for v in sample.x.T]
    return np.array(within) / (len(sample) - len(sizes)) < _BETWEEN_SHARE * sample.x.var(axis=0)


def make_plan(
    sample: Sample,
    bases: list[Floats],
    parts: Floats,
    pairs: Sequence[Team],
    is_between: np.ndarray,
) -> Plan:
    """The nuisance columns: every trend if there is room, and the curves that the fit has.

    ``parts`` are in units of their standard error. A close correlate of a predictor is allowed for
    as fully as it is, since the fit may have taken one for the other.
    """
    n_predictors = len(sample.schema)
    trends = np.array(
        [basis[0] if len(basis) else 0 * sample.offset for basis in bases[:n_predictors]]
    )
    centred = parts[:, :n_predictors] - parts[:, :n_predictors].mean(axis=2, keepdims=True)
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
    room = min(_MOST_NUISANCE, sample.family.n_informative(sample.y) // ROWS_PER_NUISANCE)
    is_narrow = sum(first[:n_predictors]) <= room
    wanted = [(k, first[k]) for k in (range(n_predictors) if is_narrow else with_neighbours(sizes))]
    wanted += [(k, min(3, len(bases[k]))) for k in with_neighbours(bends)]
    pair_sizes = parts[:, n_predictors:].var(axis=2).max(axis=0)
    wanted += [(n_predictors + k, 1) for k in np.flatnonzero(pair_sizes > _NOTABLE_Z**2).tolist()]
    wanted += [(k, len(bases[k])) for k in with_neighbours(bends)]
    n_allowed = np.zeros(len(bases), dtype=int)
    for team, size in wanted:
        if n_allowed.sum() + size - n_allowed[team] <= max(room, 1):
            n_allowed[team] = max(n_allowed[team], min(size, len(bases[team])))
    pairs_between = [is_between[list(pair)].all() for pair in pairs]
    return Plan(pairs, n_allowed, np.r_[is_between, pairs_between].astype(bool))


def freedom_and_inflation(sample: Sample, plan: Plan) -> tuple[Floats, Floats]:
    """Each test's degrees of freedom, and the factor that its sandwich variance falls short by."""
    of_design = sample.study.degrees_of_freedom(len(sample))
    of_rows = len(sample) - 1 - plan.n_allowed.sum()
    within = min(of_design, of_rows) if sample.working.needs_sandwich else of_rows
    between = max(1, of_design - plan.n_allowed[plan.is_between].sum())
    freedom = np.where(plan.is_between, between, max(1, within))
    return freedom.astype(float), np.where(plan.is_between, of_design / between, 1.0)
