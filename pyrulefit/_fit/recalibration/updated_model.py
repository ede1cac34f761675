"""A model with a new intercept or baseline hazard, and if asked a new slope.

The new rows inform only the update, and not the terms' coefficients: this is a cut posterior. Each
draw gets the update that the new rows would give if that draw were the model, to first order, plus
a draw of the update's sampling error. So the old model's doubt about its level gives way to the new
rows', and its doubt about the differences between rows remains.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from pyrulefit._data.arrays import Floats, Mask
from pyrulefit._data.errors import InputError, parameter
from pyrulefit._data.messages import warn
from pyrulefit._families.family import Feature, Target
from pyrulefit._families.gaussian import noise_sd
from pyrulefit._fit.auto.mean_level import at_observed_mean
from pyrulefit._fit.recalibration.gaps import gap_moments, log_frailties, noise_variance
from pyrulefit._fit.recalibration.new_rows import NewRows
from pyrulefit._fit.recalibration.update import Update, attenuated
from pyrulefit._model.ensemble import Ensemble
from pyrulefit._model.fitted import Fitted
from pyrulefit._model.level import level_shifts, level_targets, shifted
from pyrulefit._study.sample import Sample

_LEVEL = 0.95
_LEAST_EVENTS_FOR_A_SLOPE = 10
_STEP = 1e-3


def recalibrated(fitted: Fitted, rows: NewRows, *, slope: bool) -> Fitted:
    sample, family, size = rows.sample, rows.sample.family, fitted.family.n_outputs
    if sample.is_matched and not slope:
        raise InputError(
            "A model of matched sets has no intercept to update.",
            "Give " + parameter("slope", True) + " to scale its log odds ratios.",
        )
    factor = _attenuation(fitted, sample)
    eta = factor * rows.linear_predictor(fitted)
    has_slope = _outputs_with_a_slope(sample, eta) if slope else np.zeros(size, dtype=bool)
    is_model_based = sample.has_independent_factors and not family.has_dispersion
    update = Update(attenuated(rows.pieces, factor), eta, has_slope, is_model_based)
    if update.fit.diverges:
        raise InputError(
            "The predictions separate the outcomes of these rows, so the update has no estimate.",
            "Give more rows, or leave out " + parameter("slope") + ".",
        )
    # Seeded apart from an earlier recalibration, whose errors the draws may hold.
    generator = np.random.default_rng([fitted.record.seed, int(rows.digest, 16), slope])
    # An attenuated regression's intercepts are in its own units, and its slopes in any.
    units = np.where(np.arange(len(update.estimates)) < size, 1 / factor, 1.0)
    estimates, errors = units * update.estimates, np.empty((len(units), 0))
    if n_draws := fitted.ensemble.n_draws:
        errors = rows.sums_of_draws(fitted, factor * update.sensitivity())
        errors = units[:, None] * (errors + update.errors(n_draws, generator))
        errors -= errors.mean(axis=1, keepdims=True)
    model = _rescaled(replace(fitted, family=family), estimates, errors, eta.mean(axis=1) / factor)
    if family.has_intercept:
        shifts = _level_shifts(model, rows, update)
        model, estimates[:size] = shifted(model, shifts), estimates[:size] + shifts
    own = (estimates[:, None] + errors if n_draws else estimates[:, None])[2 * size :].T
    draws = rows.linear_predictor_draws(model)
    if family.supports(Feature.TIME):
        frailties = log_frailties(model, rows)[..., None]
        draws = (chunk + frailties for chunk in draws)
    parameters = family.parameters(rows.pieces, own, draws, generator if n_draws else None)
    model = _with_parameters(model, parameters)
    if n_draws and family.supports(Feature.GAUSSIAN_NOISE):
        model = _with_new_noise(model, rows, 1 + slope, generator)
    reach = units * update.half_widths(_LEVEL)
    bounds = np.c_[estimates, estimates - reach, estimates + reach]
    _warn_of_weak_slopes(bounds[size : 2 * size][has_slope])
    is_told = np.r_[np.full(size, family.has_intercept), has_slope]
    told = [
        [k % size, "intercept" if k < size else "slope", *bounds[k].tolist()]
        for k in np.flatnonzero(is_told).tolist()
    ]
    entry = {"n_rows": len(sample), "digest": rows.digest, "estimates": told}
    return replace(model, record=replace(fitted.record, recalibration=entry))


def _attenuation(fitted: Fitted, sample: Sample) -> float:
    """The slope of the predicted log odds on the linear predictor.

    It is below 1 with random intercepts, which a prediction averages over.
    """
    family, parameters = fitted.family, fitted.ensemble.auxiliary_estimates
    if "cluster_sd" not in parameters or family.supports(Feature.GAUSSIAN_NOISE):
        return 1.0
    eta = (fitted.linear_predictor(sample.x) + sample.offset)[..., None]
    low, high = (family.mean(eta + step, parameters, Target())[:, 0] for step in (0, _STEP))
    return float(sample.mean(high - low) / sample.mean(low * (1 - low))) / _STEP


def _outputs_with_a_slope(sample: Sample, eta: Floats) -> Mask:
    """The outputs whose predictions vary, less any competing cause with few events."""
    family, varies = sample.family, np.ptp(eta, axis=1) > 0
    if not varies.any():
        raise InputError(
            "The model predicts the same for all these rows, so there is no slope to estimate.",
            "Leave out " + parameter("slope") + ".",
        )
    has_events = np.array(family.informative_counts(sample.y)) >= _LEAST_EVENTS_FOR_A_SLOPE
    if not has_events[0]:
        raise InputError(
            f"A slope needs at least {_LEAST_EVENTS_FOR_A_SLOPE} events, or rows of each class.",
            "Give more rows, or leave out " + parameter("slope") + ".",
        )
    for output in np.flatnonzero(varies & ~has_events):
        warn(f"The cause {family.outputs[output]!r} has too few events, so its slope stays at 1.")
    return varies & has_events


def _warn_of_weak_slopes(bounds: Floats) -> None:
    for estimate, lower, upper in bounds[bounds[:, 1] <= 0]:
        warn(
            f"A recalibration slope is {estimate:.2f} (95% CI {lower:.2f} to {upper:.2f}), so "
            "these rows do not show that a higher prediction means a higher outcome.",
            "Check how the outcome is coded, or recalibrate on more rows.",
        )


def _rescaled(fitted: Fitted, estimates: Floats, errors: Floats, centres: Floats) -> Fitted:
    """The model with each sum of terms multiplied by its output's slope, and with the intercepts.

    A slope's error multiplies the mean of the draw's own rule set, which keeps its terms sparse.
    Those errors are centred in each rule set, so that the draws still average to the estimates.
    """
    size, sums = len(fitted.ensembles), []
    for place, ensemble in enumerate(fitted.sums):
        output, is_whole, rule_sets = place % size, place < size, []
        intercept, slope = estimates[output] * is_whole, estimates[size + output]
        parts = _by_rule_set(ensemble, errors[[output, size + output]].T)
        for rule_set, part in zip(ensemble.rule_sets, parts, strict=True):
            old, shared = rule_set.posterior, part[:, 1].mean() if len(part) else 0.0
            of_slope, of_intercept = part[:, 1] - shared, 0 * part[:, 0]
            if is_whole and fitted.family.has_intercept:
                of_intercept = part[:, 0] + shared * centres[output]
            new = replace(
                old,
                intercept=float(intercept + slope * old.intercept),
                coef=slope * old.coef,
                intercept_draws=intercept
                + of_intercept
                + slope * old.intercept_draws
                + of_slope * old.intercept,
                coef_draws=np.ascontiguousarray(
                    slope * old.coef_draws + np.outer(of_slope, old.coef)
                ),
            )
            rule_sets.append(replace(rule_set, posterior=new))
        sums.append(replace(ensemble, rule_sets=rule_sets))
    return fitted.with_sums(sums)


def _by_rule_set(ensemble: Ensemble, draws: Floats) -> list[Floats]:
    sizes = [len(rule_set.posterior.intercept_draws) for rule_set in ensemble.rule_sets]
    return np.split(draws, np.cumsum(sizes)[:-1])


def _level_shifts(model: Fitted, rows: NewRows, update: Update) -> Floats:
    """What each intercept needs for the mean prediction to be that of the regression.

    A prediction is a mean over the draws, any clusters and any gaps, which a curved link moves.
    """
    sample = rows.sample
    if sample.family.supports(Feature.GAUSSIAN_NOISE):
        return np.array([-sample.mean(gap_moments(model, rows)[0])])
    if not (targets := level_targets(model, len(sample))):
        return np.zeros(model.family.n_outputs)
    means = model.family.means(update.fit.at.eta[..., None], {}, targets)
    wanted = np.array([sample.mean(mean[:, 0]) for mean in means])
    return level_shifts(model, rows.with_gaps, sample.study, wanted)


def _with_parameters(fitted: Fitted, parameters: Mapping[str, Floats]) -> Fitted:
    """The model with new draws of some of the family's parameters."""
    ensemble, rule_sets = fitted.ensemble, list(fitted.ensemble.rule_sets)
    for name, draws in parameters.items():
        parts = _by_rule_set(ensemble, draws) if ensemble.n_draws else [draws] * len(rule_sets)
        for k, (rule_set, part) in enumerate(zip(rule_sets, parts, strict=True)):
            auxiliary = {**rule_set.posterior.auxiliary, name: np.ascontiguousarray(part)}
            rule_sets[k] = replace(
                rule_set, posterior=replace(rule_set.posterior, auxiliary=auxiliary)
            )
    return replace(fitted, ensemble=replace(ensemble, rule_sets=rule_sets))


def _with_new_noise(
    model: Fitted, rows: NewRows, n_coefficients: int, generator: np.random.Generator
) -> Fitted:
    """The model with its noise scaled to the new residuals. Its shape and its trend stay."""
    ensemble, sample = model.ensemble, rows.sample
    shifts, of_gaps = gap_moments(model, rows)
    residuals = sample.y - sample.offset - ensemble.predict(sample.x) - shifts
    expected = np.ravel(noise_sd(model.parameters(sample.x, as_draws=False)))
    if model.noise is not None:
        expected = expected * np.sqrt(np.mean(model.noise.errors**2))
    variance, share = noise_variance(
        (residuals / expected) ** 2, of_gaps / expected**2, sample.weights
    )
    size = sample.study.effective_size(len(sample))
    freedom = max(3, share * (size - n_coefficients))
    squares = variance * size * freedom / max(3, size - n_coefficients)
    factors = np.sqrt(squares / generator.chisquare(freedom, ensemble.n_draws))
    names = {"sigma", "cluster_sd"} & ensemble.auxiliary.keys()
    model = _with_parameters(
        model, {name: factors * ensemble.auxiliary_estimates[name] for name in names}
    )
    return at_observed_mean(model, replace(sample, x=rows.with_gaps))
