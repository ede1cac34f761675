"""Giving posterior draws the sandwich covariance, where the likelihood is only a working one.

The posterior's precision is about A = G + D, for the information G and the prior's precision D.
The draws are mapped linearly about their mean to the covariance A⁻¹(J + D)A⁻¹, where J is the
score's variance. If J is G they are unchanged. Williams and Savitsky (2021) adjust a survey's
pseudo-posterior to the same end.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.special import chdtri

from pyrulefit._data.arrays import Floats, Ints, Mask
from pyrulefit._families.links import LOG
from pyrulefit._shrinkage.log_link import within_reach
from pyrulefit._shrinkage.problem import Problem
from pyrulefit._study.variance import Contrasts, Variance

# The weaker columns follow their prior, which the data's variance does not change.
_COLUMNS_ALWAYS_RESCALED, _MOST_COLUMNS_RESCALED = 120, 600
_RIDGE = 1e-10
# Student's tails stop here, or a single draw could decide the mean of an exponential. That leaves
# a 95% interval as it is, and shortens a 99% one by 3% at four degrees of freedom.
_LEAST_TAIL_OF_VARIANCE = 0.02


class Rescaled(NamedTuple):
    draws: Floats
    variance: Variance


def with_sandwich(
    problem: Problem, draws: Floats, auxiliary: Mapping[str, Floats], prior: Mapping, seed: int
) -> Rescaled:
    """The rescaled draws, and the variance at their mean.

    ``prior`` has each coefficient's ``group`` and ``slab``, as the sampler takes them.
    """
    mean = draws.mean(axis=0)
    estimates = {name: np.median(values, keepdims=True) for name, values in auxiliary.items()}
    variance = Variance.at(problem.sample, problem.point(mean), estimates)
    # A horseshoe acts on a coefficient much as a normal prior with its posterior mean square.
    squares, is_free = np.mean(draws**2, axis=0) + 1e-100, prior["group"] == 0
    precision = prior["slab"] + ~is_free / squares
    strength = np.where(is_free, np.inf, squares * _information(problem, variance))
    columns = _strongest_columns(problem, strength)
    of_terms = np.add.outer(np.arange(0, problem.n_terms, problem.width), columns)
    used, design = np.r_[of_terms.ravel(), problem.n_terms : len(mean)], problem.matrix(columns)
    variance = variance.corrected(design, precision[of_terms])
    information = variance.derivatives(design)[1]
    whole = information + np.diag(precision[used])
    basis = _basis(whole, _ranks(problem, is_free)[used], strength[used])
    implied = np.einsum("ij,ij->j", basis, information @ basis).clip(1e-12)
    contrasts = variance.of_contrasts(design, basis, implied)
    white = np.linalg.solve(basis, (draws - mean)[:, used].T)
    white /= _spread_of_scales(variance, auxiliary, estimates, contrasts)
    sandwich = basis.T @ variance.covariance(design) @ basis
    deviations = _recoloured(white, sandwich, basis.T * precision[used] @ basis, contrasts, seed)
    rescaled = draws.copy()
    rescaled[:, used] = mean[used] + (basis @ (deviations - deviations.mean(axis=1)[:, None])).T
    family = problem.sample.family
    if family.link == LOG and family.has_intercept and "sigma" not in auxiliary:
        rescaled = within_reach(problem, draws, rescaled, used, design, basis)
    return Rescaled(rescaled, variance)


def _information(problem: Problem, variance: Variance) -> Floats:
    """About each coefficient's information, if it were fitted alone."""
    weights = variance.expansion.information.mean(axis=0) * problem.design.y_sd**2
    sizes = sum(np.einsum("i,ij,ij->j", weights[rows], x, x) for rows, x in problem.columns()())
    return problem.for_all(np.asarray(sizes), 1.0)


def _strongest_columns(problem: Problem, strength: Floats) -> Ints:
    by_column = strength[: problem.n_terms].reshape(-1, problem.width).max(axis=0)
    size = np.clip(np.sum(by_column > 1), _COLUMNS_ALWAYS_RESCALED, _MOST_COLUMNS_RESCALED)
    return np.sort(np.argsort(-by_column, kind="stable")[: max(size, np.isinf(by_column).sum())])


def _ranks(problem: Problem, is_free: Mask) -> Ints:
    """0 for the exposure's coefficients, 1 for other linear or unpenalized ones, and else 2."""
    design, ones = problem.design, (int(problem.has_ones), 0)
    is_linear = np.pad(design.prior_groups == "linear", (0, design.n_columns - len(design)))
    is_exposure, is_linear = (
        problem.for_all(np.pad(v, ones)) for v in (design.is_exposure, is_linear)
    )
    return np.where(is_exposure, 0, np.where(is_linear | is_free, 1, 2))


def _basis(precision: Floats, ranks: Ints, strength: Floats) -> Floats:
    """Columns B with B Bᵀ the posterior covariance, each of which gets its own degrees of freedom.

    They are chosen to be the contrasts that users read. The first is the exposure's slope in the
    projection of the fit on the linear terms. The other slopes follow, and then what is left of
    the other terms.
    """
    order = np.lexsort([-strength, ranks])
    n_linear = int(np.sum(ranks < 2))
    linear_last = np.roll(order, -n_linear)
    root = _covariance_root(precision[np.ix_(linear_last, linear_last)])
    return np.roll(root, n_linear, axis=1)[linear_last.argsort()]


def _covariance_root(precision: Floats) -> Floats:
    """The lower Cholesky factor of the inverse, without forming that inverse."""
    ridge = _RIDGE * np.maximum(precision.diagonal(), 1e-100)
    reversed_root = cholesky((precision + np.diag(ridge))[::-1, ::-1], lower=True)
    return solve_triangular(reversed_root, np.eye(len(precision)), lower=True).T[::-1, ::-1]


def _spread_of_scales(
    variance: Variance,
    auxiliary: Mapping[str, Floats],
    estimates: Mapping[str, Floats],
    contrasts: Contrasts,
) -> Floats | float:
    """How much wider each draw is for its own noise and cluster variance than for the estimates.

    That doubt is divided out, since the sandwich's degrees of freedom stand for it.
    """
    noise = auxiliary["sigma"] / estimates["sigma"] if "sigma" in auxiliary else np.ones(1)
    if variance.retained is None:
        return noise
    ratio = (auxiliary["cluster_sd"] / estimates["cluster_sd"] / noise) ** 2
    sensitivity = contrasts.between_share * (1 - variance.retained.mean())
    return noise * np.sqrt(1 + np.outer(sensitivity, ratio - 1))


def _recoloured(
    white: Floats, sandwich: Floats, of_prior: Floats, contrasts: Contrasts, seed: int
) -> Floats:
    """Standardised deviations, of shape (contrasts, draws), with the new covariance and tails."""
    variances = contrasts.variance(found := sandwich.diagonal().clip(1e-300))
    kept = np.sqrt(np.minimum(variances, found) / found)
    of_data = sandwich * np.outer(kept, kept)
    np.fill_diagonal(of_data, variances)
    covariance = of_data + of_prior
    size = covariance.diagonal().copy() + 1e-12
    np.fill_diagonal(covariance, size + 1e-7 * size.max())
    deviations = cholesky(covariance, lower=True) @ white
    # One quantile serves all contrasts of a draw, since the same units estimate their variances.
    # Evenly spread quantiles add no Monte Carlo error of their own.
    n_draws = white.shape[1]
    # Degrees of freedom that differ by under 2% share their quantiles, which are slow to compute.
    logs, which = np.unique(np.round(50 * np.log(contrasts.freedom)), return_inverse=True)
    freedom = np.exp(logs / 50)[:, None]
    tails = (np.random.default_rng(seed).permutation(n_draws) + 0.5) / n_draws
    grid = (
        np.linspace(0, 1, 33) ** 2 * (1 - _LEAST_TAIL_OF_VARIANCE - 1e-3) + _LEAST_TAIL_OF_VARIANCE
    )
    by_grid = freedom / chdtri(freedom, 1 - grid)
    inflation = np.array([np.interp(tails, grid, row) for row in by_grid])[which]
    share = (of_data.diagonal() / size)[:, None]
    return deviations * np.sqrt(1 + share * (inflation - 1))
