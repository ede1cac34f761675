"""Rank-normalised R-hat and bulk effective sample size (Vehtari and others, 2021).

Each function takes draws of shape (..., chains, draws), and works on all series at once.
"""

from typing import NamedTuple

import numpy as np
from scipy.fft import irfft, next_fast_len, rfft
from scipy.special import ndtri
from scipy.stats import rankdata

from pyrulefit._data.arrays import Floats


def r_hat_and_ess(draws: Floats) -> tuple[Floats, Floats]:
    """A constant series has an R-hat of 1, and each of its draws counts."""
    half = draws.shape[-1] // 2
    split = np.concatenate([draws[..., :half], draws[..., -half:]], axis=-2)
    folded = np.abs(split - np.median(split, axis=(-2, -1), keepdims=True))
    bulk, varies = _normal_scores(split), np.ptp(split, axis=(-2, -1)) > 0
    with np.errstate(divide="ignore", invalid="ignore"):
        r_hat, ess = np.fmax(_r_hat(bulk), _r_hat(_normal_scores(folded))), _ess(bulk)
    return np.where(varies, r_hat, 1.0), np.where(varies, ess, half * split.shape[-2])


class Pooled(NamedTuple):
    """``error_shares`` has each component's share of the Monte Carlo variance, on its last axis."""

    r_hat: Floats
    ess: Floats
    error_shares: Floats


def pooled_r_hat_and_ess(draws: Floats) -> Pooled:
    """The same for an equal mixture, from draws of shape (..., components, chains, draws).

    Components have different targets, so their chains are never compared. Each one's disagreement
    and Monte Carlo variance count by its share of the variance of the pooled ranks.
    """
    (r_hat, ess), n_components = r_hat_and_ess(draws), draws.shape[-3]
    scores = _normal_scores(draws.reshape(*draws.shape[:-2], -1))
    varies = np.ptp(scores, axis=(-2, -1))[..., None] > 0
    whole = np.where(varies, scores.var(axis=(-2, -1))[..., None], 1)
    shares = np.where(varies, scores.var(axis=-1) / whole, 1) / n_components
    errors = shares / ess + 1e-300
    pooled_r_hat = (1 - np.sum(shares * (1 - r_hat**-2), axis=-1)).clip(1e-12) ** -0.5
    total = errors.sum(axis=-1)
    most = np.maximum(ess.sum(axis=-1), np.prod(draws.shape[-3:]))
    return Pooled(pooled_r_hat, np.minimum(n_components / total, most), errors / total[..., None])


def _normal_scores(draws: Floats) -> Floats:
    size = draws.shape[-2] * draws.shape[-1]
    twice_ranks = 2 * rankdata(draws.reshape(*draws.shape[:-2], size), axis=-1)
    scores = ndtri((np.arange(2 * size + 1) / 2 - 3 / 8) / (size + 1 / 4))
    return scores[twice_ranks.astype(int)].reshape(draws.shape)


def _variances(draws: Floats) -> tuple[Floats, Floats]:
    """The variance within chains, and the estimate of the whole that adds that between them."""
    within, n_draws = draws.var(axis=-1, ddof=1).mean(axis=-1), draws.shape[-1]
    return within, within * (n_draws - 1) / n_draws + draws.mean(axis=-1).var(axis=-1, ddof=1)


def _r_hat(draws: Floats) -> Floats:
    within, whole = _variances(draws)
    return np.sqrt(whole / within)


def _ess(draws: Floats) -> Floats:
    """Autocorrelations are summed by Geyer's initial monotone sequence."""
    n_chains, n_draws = draws.shape[-2:]
    length = next_fast_len(2 * n_draws)
    power = np.abs(rfft(draws - draws.mean(axis=-1, keepdims=True), length)) ** 2
    covariance = irfft(power.mean(axis=-2), length)[..., : n_draws // 2 * 2] / n_draws
    within, whole = _variances(draws)
    correlation = 1 - (within[..., None] - covariance) / whole[..., None]
    correlation[..., 0] = 1
    pairs = np.minimum.accumulate(correlation[..., ::2] + correlation[..., 1::2], axis=-1)
    n_positive = np.count_nonzero(pairs > 0, axis=-1)[..., None]
    next_lag = np.minimum(2 * n_positive, correlation.shape[-1] - 2)
    following = np.take_along_axis(correlation, next_lag, axis=-1)[..., 0]
    time = 2 * pairs.clip(0).sum(axis=-1) - 1 + following.clip(0)
    return n_chains * n_draws / np.maximum(time, 1 / np.log10(n_chains * n_draws))
