"""Which predictors, and which pairs of them, show any sign of an effect.

The levels are lenient, since the horseshoe has the last word: the screen only decides where to
spend terms. Each rule set screens its own subsample, so a doubtful effect is in some and not
in others, and the pooled intervals carry that doubt.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, chdtri

from pyrulefit._data.arrays import Floats, Ints
from pyrulefit._data.ranks import rank_scores
from pyrulefit._fit.auto.tuning import TUNING
from pyrulefit._study.least_squares import LeastSquares

# Up to this many predictors every pair is tested, even if neither has an effect alone.
_MOST_FOR_ALL_PAIRS = 500
_MOST_LEVELS_TESTED = 20


class Screen(NamedTuple):
    predictors: list[int]
    pairs: list[tuple[int, int]]


def select_predictors(rows: LeastSquares, false_finds: float) -> list[int]:
    """The predictors that pass alone, at a level that expects so many false finds."""
    return _screen_alone(rows, rank_scores(rows.x), false_finds)[0]


def _screen_alone(
    rows: LeastSquares, ranks: Floats, false_finds: float
) -> tuple[list[int], Floats]:
    basis, owner = _orthonormal_bases(rows, ranks)
    constant = rows.whiten(np.ones(len(rows)))
    y = rows.whiten(rows.y)
    y = y - constant * (constant @ y) / (constant @ constant)
    return _select_forward(rows, basis, owner, y, false_finds)


def screen(rows: LeastSquares) -> Screen:
    ranks = rank_scores(rows.x)
    found, residual = _screen_alone(rows, ranks, TUNING.false_predictors)
    # Whitening again gives the residuals whose products with raw columns are the scores.
    root = np.sqrt(rows.weights)
    pairs = _find_pairs(_trends(rows, ranks), root * rows.whiten(residual / root), found)
    in_pairs = (column for pair in pairs for column in pair)
    return Screen(list(dict.fromkeys([*found, *in_pairs])), pairs)


def _orthonormal_bases(rows: LeastSquares, ranks: Floats) -> tuple[Floats, Ints]:
    """Each predictor's centred, whitened vectors, as rows, and the predictor that each is of.

    They span a cubic in the ranks, with the trend first, or a factor's dummies.
    """
    is_factor = np.array([column.kind == "factor" for column in rows.schema.columns])
    constant = rows.whiten(np.ones(len(rows)))
    constant /= np.linalg.norm(constant)
    trend = ranks[:, ~is_factor]
    powers: list[Floats] = []
    for raw in (trend, trend * trend, trend * trend * trend):
        vectors = np.ascontiguousarray(rows.whiten(raw).T)
        size = np.einsum("ij,ij->i", vectors, vectors)
        vectors -= np.outer(vectors @ constant, constant)
        for lower in powers:
            vectors -= lower * np.einsum("ij,ij->i", lower, vectors)[:, None]
        left = np.einsum("ij,ij->i", vectors, vectors)
        # A predictor with few distinct values has no room for the higher powers.
        vectors *= np.where(left > 1e-16 * size, 1 / np.sqrt(left + 1e-300), 0)[:, None]
        powers.append(vectors)
    owners = [np.flatnonzero(~is_factor)] * 3
    for column in np.flatnonzero(is_factor):
        codes = rows.x[:, column].astype(np.intp)
        counts = np.bincount(codes)
        commonest = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
        dummies = (codes[:, None] == commonest[1:_MOST_LEVELS_TESTED]).astype(float)
        powers.append(np.linalg.qr(np.column_stack([constant, rows.whiten(dummies)]))[0][:, 1:].T)
        owners.append(np.full(dummies.shape[1], column))
    basis, owner = np.vstack(powers), np.concatenate(owners)
    is_used = basis.any(axis=1)
    return (basis, owner) if is_used.all() else (basis[is_used], owner[is_used])


def _select_forward(
    rows: LeastSquares, basis: Floats, owner: Ints, residual: Floats, false_finds: float
) -> tuple[list[int], Floats]:
    """Add the predictor with the smallest p-value, given the others, while it passes."""
    n_predictors = len(rows.schema)
    widths = np.bincount(owner, minlength=n_predictors)
    is_first = np.isin(np.arange(len(owner)), np.unique(owner, return_index=True)[1])
    unexplained, spanned = np.ones(len(owner)), np.empty((0, len(residual)))
    negligible = 1e-20 * (residual @ residual)
    found: list[int] = []
    while len(found) < TUNING.most_predictors and residual @ residual > negligible:
        if (n_free := len(residual) - 1 - len(spanned)) <= 5:
            break
        # A predictor's own vectors are taken to stay orthogonal, which is near enough to rank.
        scores = (basis @ residual) ** 2 / np.where(unexplained > 1e-8, unexplained, np.inf)
        scores *= n_free / (residual @ residual) / rows.design_effect
        whole, trend = (np.bincount(owner, s, n_predictors) for s in (scores, scores * is_first))
        p_values = 2 * np.minimum(chdtrc(np.maximum(widths, 1), whole), chdtrc(1, trend))
        best = int(np.lexsort([-whole, p_values])[0])
        if p_values[best] > false_finds / n_predictors:
            break
        found.append(best)
        added = basis[owner == best]
        added -= added @ spanned.T @ spanned
        sizes, directions = np.linalg.eigh(added @ added.T)
        added = (directions[:, sizes > 1e-8] / np.sqrt(sizes[sizes > 1e-8])).T @ added
        unexplained -= np.sum((added @ basis.T) ** 2, axis=0)
        residual, spanned = residual - added @ residual @ added, np.vstack([spanned, added])
    return found, residual if residual @ residual > negligible else np.zeros(len(residual))


def _trends(rows: LeastSquares, ranks: Floats) -> Floats:
    """One centred column for each predictor: its ranks, or an unordered factor's mean outcomes."""
    trends = ranks.copy(order="F")
    for position, column in enumerate(rows.schema.columns):
        if column.kind == "factor" and len(column.levels) > 2:
            codes = rows.x[:, position].astype(np.intp)
            totals = np.bincount(codes, rows.weights)
            trends[:, position] = np.bincount(codes, rows.weights * rows.y)[codes] / totals[codes]
    trends -= rows.weights @ trends / rows.weights.sum()
    return trends * (np.ptp(trends, axis=0) > 0)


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
    least = chdtri(1, np.minimum(1, TUNING.false_pairs / np.array(charges)))
    passes = scores > least[n_passed]
    rows, seconds = np.nonzero(passes & (firsts[:, None] != np.arange(n_predictors)))
    order = np.argsort(-scores[rows, seconds], kind="stable")
    ranked = zip(firsts[rows[order]].tolist(), seconds[order].tolist(), strict=True)
    return list(dict.fromkeys((min(pair), max(pair)) for pair in ranked))[: TUNING.most_pairs]
