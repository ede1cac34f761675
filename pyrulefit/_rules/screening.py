"""Which predictors, and which pairs of them, show any sign of an effect.

The levels are lenient, since the horseshoe has the last word: the screen only decides where to
spend terms. Each rule set screens its own subsample, so a doubtful effect is in some and not
in others, and the pooled intervals carry that doubt.
"""

from typing import NamedTuple

import numpy as np
from numpy.polynomial.legendre import legvander
from scipy.linalg import orth
from scipy.special import chdtrc
from scipy.stats import rankdata

from pyrulefit._data.arrays import Floats
from pyrulefit._data.schema import Column
from pyrulefit._families.sample import Sample

_MOST_PREDICTORS = 30
_MOST_PAIRS = 10
# How many false finds a screen may expect.
_FALSE_PREDICTORS = 0.3
_FALSE_PAIRS = 0.25
# Up to this many predictors every pair is tested, even if neither has an effect alone.
_MOST_FOR_ALL_PAIRS = 500
_MOST_LEVELS_TESTED = 20


class Screen(NamedTuple):
    predictors: list[int]
    pairs: list[tuple[int, int]]


def screen(sample: Sample) -> Screen:
    bases = _bases(sample)
    found, residual = _select_forward(bases, sample.y - sample.y.mean())
    trends = [
        _trend(column, basis, sample.y)
        for column, basis in zip(sample.schema.columns, bases, strict=True)
    ]
    pairs = _find_pairs(np.column_stack(trends), residual, found)
    return Screen(
        list(dict.fromkeys([*found, *(place for pair in pairs for place in pair)])), pairs
    )


def _bases(sample: Sample) -> list[Floats]:
    """Centred orthonormal columns: a cubic in the ranks, the trend first, or a factor's dummies."""
    ranks = rankdata(sample.x.T, axis=1)
    cubics, roots = np.linalg.qr(legvander(2 * ranks / (len(sample) + 1) - 1, 3))
    # A predictor with few distinct values has no room for the higher powers.
    sizes = (np.abs(roots.diagonal(axis1=1, axis2=2)) > 1e-9).cumprod(axis=1).sum(axis=1)
    return [
        _dummies(values) if column.kind == "factor" else cubic[:, 1:size]
        for column, values, cubic, size in zip(
            sample.schema.columns, sample.x.T, cubics, sizes, strict=True
        )
    ]


def _dummies(codes: Floats) -> Floats:
    distinct, counts = np.unique(codes, return_counts=True)
    commonest = distinct[np.argsort(-counts, kind="stable")[:_MOST_LEVELS_TESTED]]
    raw = np.column_stack([np.ones(len(codes)), codes[:, None] == commonest[1:]])
    return np.linalg.qr(raw)[0][:, 1:]


def _select_forward(bases: list[Floats], residual: Floats) -> tuple[list[int], Floats]:
    """Add the predictor with the smallest p-value, given the others, while it passes."""
    widths = np.array([basis.shape[1] for basis in bases])
    columns, owner = np.hstack(bases), np.repeat(np.arange(len(bases)), widths)
    is_first = np.diff(owner, prepend=-1) > 0
    unexplained, n_free = np.ones(len(owner)), len(residual) - 1
    negligible = 1e-20 * (residual @ residual)
    found: list[int] = []
    while len(found) < _MOST_PREDICTORS and n_free > 5 and residual @ residual > negligible:
        # A predictor's own columns are taken to stay orthogonal, which is near enough to rank.
        scores = (residual @ columns) ** 2 / np.where(unexplained > 1e-8, unexplained, np.inf)
        scores *= n_free / (residual @ residual)
        whole, trend = (
            np.bincount(owner, part, len(bases)) for part in (scores, scores * is_first)
        )
        p_values = 2 * np.minimum(chdtrc(np.maximum(widths, 1), whole), chdtrc(1, trend))
        best = int(np.lexsort([-whole, p_values])[0])
        if p_values[best] > _FALSE_PREDICTORS / len(bases):
            break
        found.append(best)
        added = orth(columns[:, owner == best], rcond=1e-6)
        shared = added.T @ columns
        columns -= added @ shared
        unexplained -= np.sum(shared**2, axis=0)
        residual, n_free = residual - added @ (residual @ added), n_free - added.shape[1]
    return found, residual if residual @ residual > negligible else np.zeros(len(residual))


def _trend(column: Column, basis: Floats, y: Floats) -> Floats:
    """One column for a predictor: its ranks, or an unordered factor's mean outcomes."""
    if column.kind == "factor" and basis.shape[1] > 1:
        return basis @ (y @ basis)
    return basis[:, :1].sum(axis=1)


def _find_pairs(trends: Floats, residual: Floats, found: list[int]) -> list[tuple[int, int]]:
    """Test products of trends. Pairs of predictors that passed alone are few, and charged less."""
    n_predictors = trends.shape[1]
    has_passed = np.isin(np.arange(n_predictors), found)
    firsts = np.flatnonzero(has_passed | (n_predictors <= _MOST_FOR_ALL_PAIRS))
    weighted = trends[:, firsts] * residual[:, None]
    variance = (weighted**2).T @ trends**2
    scores = (weighted.T @ trends) ** 2 / np.where(variance > 0, variance, np.inf)
    n_passed = has_passed[firsts, None].astype(int) + has_passed
    n_found = max(2, len(found))
    charges = [2.5 * n_predictors**2, 2 * n_found * n_predictors, n_found * (n_found - 1) / 2]
    passes = chdtrc(1, scores) * np.take(charges, n_passed) < _FALSE_PAIRS
    rows, seconds = np.nonzero(passes & (firsts[:, None] != np.arange(n_predictors)))
    order = np.argsort(-scores[rows, seconds], kind="stable")
    ranked = zip(firsts[rows[order]].tolist(), seconds[order].tolist(), strict=True)
    return list(dict.fromkeys((min(pair), max(pair)) for pair in ranked))[:_MOST_PAIRS]
