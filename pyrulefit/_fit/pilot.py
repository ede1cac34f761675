"""A short fit of one extra rule set, from which the real fit learns its working likelihood."""

from dataclasses import replace

import numpy as np

from pyrulefit._data.arrays import Floats
from pyrulefit._data.ranks import rank_scores
from pyrulefit._families.family import Feature, Parameters
from pyrulefit._fit.auto.additive import additive_fit
from pyrulefit._fit.auto.prior import short_horseshoe
from pyrulefit._fit.auto.screening import select_predictors
from pyrulefit._fit.auto.tuning import TUNING
from pyrulefit._fit.designs import build_design
from pyrulefit._fit.monitor import single_threaded_blas
from pyrulefit._fit.noise import fit_scale
from pyrulefit._fit.recipe import Recipe
from pyrulefit._shrinkage.shrinkage import Run, derived_seed
from pyrulefit._study.least_squares import LeastSquares
from pyrulefit._study.sample import Sample, WorkingModel
from pyrulefit._study.units import Matrix
from pyrulefit._study.variance import Variance

_COLUMNS_PER_BATCH = 50
_MOST_PILOTS, _FALL_THAT_REPEATS = 5, 4
# With more independent rows than this, the screen for uneven noise misses none that matters, and
# a sandwich without it would only cost time.
_MOST_ROWS_FOR_UNSEEN_NOISE = 20_000


def piloted(sample: Sample, recipe: Recipe, seed: int) -> Sample:
    """Estimate the dispersion, design effect, cluster variance and noise from a pilot fit."""
    needs_sandwich = _needs_sandwich(sample, recipe)
    if not (
        recipe.is_sampled and (needs_sandwich or recipe.noise_false_finds or not recipe.is_textbook)
    ):
        return sample
    with single_threaded_blas:
        guess = _first_guess(sample.completed(recipe.n_rule_sets))
        for _ in range(_MOST_PILOTS):
            first = replace(sample, working=replace(guess, needs_sandwich=needs_sandwich))
            working = _from_pilot(first, recipe, seed)
            # Under too large a dispersion the pilot is shrunk, and its misfit passes for noise.
            if working.dispersion > guess.dispersion / _FALL_THAT_REPEATS:
                break
            guess = replace(guess, dispersion=working.dispersion)
    return replace(sample, working=working)


def _from_pilot(sample: Sample, recipe: Recipe, seed: int) -> WorkingModel:
    shrinkage = short_horseshoe()
    design = build_design(sample, replace(recipe, shrinkage=shrinkage), seed, recipe.n_rule_sets)
    run = Run(derived_seed(seed, recipe.n_rule_sets), may_approximate=True, is_pilot=True)
    with design.cached():
        fit = shrinkage._fit(design, run)
    estimates = {k: draws.mean(axis=0) for k, draws in fit.posteriors[0].auxiliary.items()}
    filled = replace(design.sample, working=WorkingModel(fit.centre))
    working = _working_model(filled, estimates, fit.overfit)
    precision = None
    if recipe.noise_false_finds:
        precision = _precision(replace(filled, working=working), recipe.noise_false_finds)
    # Weights would turn an exposure's average effect into that among the least noisy rows.
    working = replace(working, precision=precision if recipe.exposure is None else None)
    if not (sample.has_independent_factors or sample.has_random_intercepts) or (
        sample.family.supports(Feature.QUASI_LIKELIHOOD)
    ):
        working = replace(working, design_effect=_design_effect(replace(filled, working=working)))
    return replace(
        working,
        needs_sandwich=sample.working.needs_sandwich or precision is not None,
        noise_sd=float(estimates.get("sigma", 0)),
    )


def _needs_sandwich(sample: Sample, recipe: Recipe) -> bool:
    """Whether the likelihood's variance is in doubt. A textbook model keeps its own."""
    family = sample.family
    if not sample.has_independent_factors or family.supports(Feature.QUASI_LIKELIHOOD):
        return True
    is_small = len(sample) <= _MOST_ROWS_FOR_UNSEEN_NOISE
    return family.supports(Feature.GAUSSIAN_NOISE) and is_small and not recipe.is_textbook


def _first_guess(sample: Sample) -> WorkingModel:
    """A working model from the fit without predictors, which overstates the noise.

    Among large counts that can overstate a dispersion a millionfold, so a regression gives it.
    """
    independent = replace(sample, effects=replace(sample.effects, kind="population"))
    working = _working_model(independent, {}, None)
    if sample.family.supports(Feature.QUASI_LIKELIHOOD):
        predictors = select_predictors(LeastSquares.of(independent), TUNING.false_predictors)
        centre = additive_fit(independent, 0, predictors, TUNING.smoothest_degree)
        fitted = _working_model(replace(independent, working=WorkingModel(centre)), {}, None)
        working = replace(working, dispersion=fitted.dispersion)
    kish = len(sample) / sample.study.effective_size(len(sample))
    return replace(working, centre=None, design_effect=kish)


def _working_model(sample: Sample, estimates: Parameters, overfit: Floats | None) -> WorkingModel:
    """The dispersion and the variance between clusters, from the residuals at the centre."""
    if sample.has_random_intercepts:
        ratio = (estimates["cluster_sd"] / estimates.get("sigma", 1.0)) ** 2
        return WorkingModel(sample.centre, cluster_ratio=float(ratio))
    variance = Variance.at(sample, sample.centre, {})
    variance = variance if overfit is None else replace(variance, overfit=overfit)
    dispersion, between = variance.components
    # Clusters that explain nearly everything leave no dispersion to measure against.
    typical = variance.expansion.information.mean()
    dispersion = max(dispersion, 1e-3 * between * typical, 1e-100)
    is_free = sample.family.supports(Feature.QUASI_LIKELIHOOD)
    return WorkingModel(
        sample.centre,
        dispersion=max(1e-8, dispersion) if is_free else 1.0,
        cluster_ratio=between / dispersion,
    )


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


def _design_effect(sample: Sample) -> float:
    """The median ratio of a slope's design-based variance to that which the likelihood implies.

    A predictor counts by its number of independent units, as the number of its terms does.
    """
    variance, n_outputs = Variance.at(sample, sample.centre, {}), sample.family.n_outputs
    weights, ratios, counts = variance.expansion.information.sum(axis=0), [], []
    for start in range(0, len(sample.schema), _COLUMNS_PER_BATCH):
        columns = slice(start, start + _COLUMNS_PER_BATCH)
        trends = rank_scores(sample.x[:, columns])
        design, size = (
            Matrix.of(trends - weights @ trends / weights.sum()),
            trends.shape[1] * n_outputs,
        )
        implied = variance.derivatives(design)[1].diagonal()[:size]
        varies = implied > 1e-9
        ratios.append(variance.covariance(design).diagonal()[:size][varies] / implied[varies])
        counts.append(np.tile(sample.independent_units[columns], n_outputs)[varies])
    if not sum(map(len, ratios)):
        return 1.0
    ratio = np.quantile(np.hstack(ratios), 0.5, weights=np.hstack(counts), method="inverted_cdf")
    if sample.family.supports(Feature.GAUSSIAN_NOISE):
        ratio /= -2 * variance.expansion.log_likelihood / len(sample) or 1
    # The noise's variance needs some degrees of freedom, however few the clusters are.
    return float(np.clip(ratio, 1, max(1, len(sample) / 20)))
