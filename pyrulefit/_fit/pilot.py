"""A short fit of one extra rule set, from which the real fit learns its working likelihood."""

from dataclasses import replace

import numpy as np

from pyrulefit._data.arrays import Floats
from pyrulefit._data.ranks import rank_scores
from pyrulefit._families.expansion import in_one_chunk
from pyrulefit._families.family import Feature, Point
from pyrulefit._fit.auto.prior import short_horseshoe
from pyrulefit._fit.auto.tuning import TUNING
from pyrulefit._fit.designs import build_design
from pyrulefit._fit.monitor import single_threaded_blas
from pyrulefit._fit.noise import fit_scale
from pyrulefit._fit.recipe import Recipe
from pyrulefit._shrinkage.shrinkage import Run, derived_seed
from pyrulefit._study.least_squares import LeastSquares
from pyrulefit._study.sample import Sample, WorkingModel
from pyrulefit._terms.design import Design
from pyrulefit._terms.term import term_values

_MOST_COLUMNS_FOR_DESIGN_EFFECT = 30
_ROWS_FOR_INTERACTIONS = 2000


def piloted(sample: Sample, recipe: Recipe, seed: int) -> tuple[Sample, Recipe]:
    """The sample with all that its likelihood should allow for, and the recipe that suits it."""
    needs_sandwich = _needs_sandwich(sample)
    is_needed = needs_sandwich or sample.has_random_intercepts or not recipe.is_textbook
    if not (recipe.is_sampled and (is_needed or recipe.noise_false_finds)):
        return sample, recipe
    shrinkage = short_horseshoe()
    with single_threaded_blas:
        first = replace(sample, working=_first_guess(sample))
        design = build_design(first, replace(recipe, shrinkage=shrinkage), seed, recipe.n_rule_sets)
        run = Run(derived_seed(seed, recipe.n_rule_sets), may_approximate=True, is_pilot=True)
        with design.cached():
            fit = shrinkage._fit(design, run)
            eta, own_coef = fit.training_draws()
        auxiliary = {
            name: draws.mean(axis=0) for name, draws in fit.posteriors[0].auxiliary.items()
        }
        sigma, centre = auxiliary.get("sigma", 1.0), Point(eta.mean(axis=2), own_coef.mean(axis=0))
        # The posterior variance of a row's fit, times its information, is its leverage.
        n_fitted = np.sum(first.expand(centre).information * eta.var(axis=2, ddof=1)) / sigma**2
        working = WorkingModel(
            centre,
            cluster_ratio=float(auxiliary.get("cluster_sd", 0) / sigma) ** 2,
            residual_inflation=1 / (1 - min(0.5, n_fitted / centre.eta.size)),
        )
        filled = replace(design.sample, working=working)
        if (
            recipe.is_adaptive
            and _interaction_to_noise(design, filled, sigma) > TUNING.least_intricate
        ):
            recipe = recipe.for_strong_interactions()
        precision = (
            _precision(filled, recipe.noise_false_finds) if recipe.noise_false_finds else None
        )
        # Weights would turn an exposure's average effect into that among the least noisy rows.
        working = replace(working, precision=precision if recipe.exposure is None else None)
        working = replace(working, dispersion=_dispersion(filled) * _inflation(filled))
        is_uneven = precision is not None and not sample.has_random_intercepts
        if sample.has_random_intercepts:
            working = replace(working, information_share=_information_share(filled))
        if needs_sandwich:
            effect = _design_effect(replace(filled, working=working), sigma)
            working = replace(working, design_effect=effect)
    working = replace(working, needs_sandwich=needs_sandwich or is_uneven)
    return replace(sample, working=working), recipe


def _needs_sandwich(sample: Sample) -> bool:
    is_modelled = sample.study.is_simple or sample.has_random_intercepts
    return not is_modelled or sample.family.supports(Feature.QUASI_LIKELIHOOD)


def _first_guess(sample: Sample) -> WorkingModel:
    """A working model from the fit without predictors, which overstates the noise."""
    working = WorkingModel(
        dispersion=_dispersion(sample),
        design_effect=len(sample) / sample.study.effective_size(len(sample)),
    )
    if not sample.has_random_intercepts:
        return working
    rows, clusters = LeastSquares.of(sample), np.asarray(sample.study.clusters)
    sizes = np.bincount(clusters)
    means = np.bincount(clusters, rows.y) / sizes
    within = np.sum((rows.y - means[clusters]) ** 2) / (len(rows) - len(sizes))
    ratio = means.var(ddof=1) / max(within, 1e-3 * rows.y.var()) - np.mean(1 / sizes)
    information = sample.expand(sample.centre).information.mean()
    return replace(working, cluster_ratio=max(0, ratio) / information)


def _inflation(sample: Sample) -> float:
    is_estimated = sample.family.supports(Feature.QUASI_LIKELIHOOD)
    return sample.working.residual_inflation if is_estimated else 1.0


def _dispersion(sample: Sample) -> float:
    """The quasi-likelihood's dispersion, or 1.

    It is a ratio of sums, since the rows with least information would rule Pearson's mean of
    ratios.
    """
    if not sample.family.supports(Feature.QUASI_LIKELIHOOD):
        return 1.0
    expansion = sample.expand(sample.centre)
    squares = np.sum(expansion.score**2 / sample.likelihood_weights)
    return max(1e-8, float(squares / expansion.information.sum()))


def _precision(sample: Sample, false_finds: float) -> Floats | None:
    """Each row's working weight, if the residuals show that their variance changes."""
    eta = sample.centre.eta[0] - sample.offset
    residual = LeastSquares.of(sample).within(sample.y - sample.centre.eta[0])
    noise = fit_scale(sample, eta, residual, false_finds)
    if not noise.terms:
        return None
    variance = noise.scale(sample.x, eta) ** 2
    precision = 1 / np.maximum(variance, np.median(variance) / TUNING.most_relative_precision)
    precision **= TUNING.power_of_precision
    return precision / sample.study.mean(precision)


def _information_share(sample: Sample) -> float:
    rows, trends = (
        LeastSquares.of(sample),
        rank_scores(sample.x[:, :_MOST_COLUMNS_FOR_DESIGN_EFFECT]),
    )
    trends = trends[:, np.ptp(trends, axis=0) > 0]
    shares = np.sum(rows.whiten(trends) ** 2, axis=0) / (rows.weights @ trends**2)
    return float(np.median(shares)) if len(shares) else 1.0


def _design_effect(sample: Sample, sigma: float) -> float:
    """The typical ratio of a slope's design-based variance to that which the likelihood implies."""
    trends = rank_scores(sample.x[:, :_MOST_COLUMNS_FOR_DESIGN_EFFECT])
    expansion = sample.expand(sample.centre)
    weights = expansion.information.sum(axis=0)
    columns = in_one_chunk(trends - weights @ trends / weights.sum())
    n_slopes = trends.shape[1] * sample.family.n_outputs
    implied = expansion.derivatives(columns)[1].diagonal()[:n_slopes]
    found = sample.study.covariance(expansion.row_scores(columns)).diagonal()[:n_slopes]
    if sample.family.supports(Feature.GAUSSIAN_NOISE):
        sigma = np.sqrt(-2 * expansion.log_likelihood / len(sample)) or sigma
    ratios = (found / sigma**2)[implied > 1e-9] / implied[implied > 1e-9]
    # The noise's variance needs some degrees of freedom, however few the clusters are.
    return float(np.clip(np.median(ratios) if len(ratios) else 1, 1, max(1, len(sample) / 20)))


def _interaction_to_noise(design: Design, sample: Sample, sigma: float) -> float:
    """The fit's variance beyond single predictors and smooth products, over the noise's."""
    size = min(len(sample), _ROWS_FOR_INTERACTIONS)
    rows = sample.study.subsample(len(sample), size, np.random.default_rng(0))
    terms = [term for term in design.all_terms if len(term.conditions) == 1]
    x = np.asfortranarray(sample.x[rows])
    products = [column.terms.values(x) for column in design.sums]
    columns = np.vstack([np.ones(len(rows)), term_values(terms, x), *products])
    columns[1:] -= columns[1:].mean(axis=1, keepdims=True)
    # At the fit itself, the rows that a strong rule predicts would have no information.
    information = design.sample.expand(sample.family.null_fit(sample)).information[:, rows]
    total = 0.0
    for eta, root in zip(sample.centre.eta - sample.offset, np.sqrt(information), strict=True):
        white, fit = (columns * root).T, eta[rows] * root
        white /= np.linalg.norm(white, axis=0) + 1e-300
        slopes = np.linalg.solve(white.T @ white + 1e-8 * np.eye(len(columns)), fit @ white)
        total += np.mean((fit - white @ slopes) ** 2)
    return float(total / sigma**2)
