"""What the arrays of a model must satisfy. Each function yields conditions and their faults."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.linalg.lapack import dpotrf

from pyrulefit._data.arrays import Floats
from pyrulefit._imputation.new_rows import GapFiller
from pyrulefit._model.ensemble import RuleSet
from pyrulefit._model.fitted import Fitted
from pyrulefit._model.noise import Noise
from pyrulefit._model.term_profile import TermProfile
from pyrulefit._verdict.evidence import Evidence

# A condition may rely on those before it, since the first that fails ends the check.
Conditions = Iterator[tuple[Any, str]]

ROUNDING = 1e-6
# A variational fit's estimate is exact, and so differs from the mean of its draws by chance.
_MOST_STANDARD_ERRORS = 20


def is_real(values: Any, *shape: int) -> bool:
    """Whether these are finite numbers of this shape."""
    values = np.asarray(values)
    return values.shape == shape and values.dtype.kind in "fi" and bool(np.isfinite(values).all())


def are_places(values: Any, size: int, *shape: int) -> bool:
    """Whether these are whole numbers from 0 to below ``size``, of this shape."""
    values = np.asarray(values)
    is_whole = values.shape == shape and (values.dtype.kind == "i" or not values.size)
    return is_whole and bool(((values >= 0) & (values < size)).all())


def array_conditions(fitted: Fitted) -> Conditions:
    ensemble, n_terms = fitted.ensemble, len(fitted.ensemble.terms)
    sizes = [[len(r.posterior.intercept_draws) for r in e.rule_sets] for e in fitted.sums]
    yield (np.array(sizes) == sizes[0][0]).all(), "its rule sets differ in their numbers of draws"
    for output in fitted.sums:
        for rule_set in output.rule_sets:
            yield from _rule_set(rule_set, n_terms)
        if output.evidence is not None:
            yield from _evidence(output.evidence, len(ensemble.schema))
    yield from _profile(fitted.profile, n_terms)
    if ensemble.filler is not None:
        yield from _filler(ensemble.filler)
    if fitted.noise is not None:
        yield from _noise(fitted.noise)
    shapes = {trace.shape[:1] for trace in fitted.diagnostics.traces.values() if trace.ndim == 3}
    yield len(shapes) == bool(fitted.diagnostics.traces), "its traces are not by chain"


def _rule_set(rule_set: RuleSet, n_terms: int) -> Conditions:
    places, posterior = rule_set.places, rule_set.posterior
    n_draws, size = len(posterior.intercept_draws), len(places)
    yield are_places(places, n_terms, size), "a rule set has terms that the model lacks"
    yield len(np.unique(places)) == size, "a rule set has a term twice"
    for values, *shape in (
        (posterior.intercept,),
        (posterior.coef, size),
        (posterior.intercept_draws, n_draws),
        (posterior.coef_draws, n_draws, size),
    ):
        yield is_real(values, *shape), "its coefficients are missing or not finite"
    if n_draws:
        is_central = _is_mean(posterior.coef, posterior.coef_draws)
        is_central &= _is_mean(posterior.intercept, posterior.intercept_draws)
        yield is_central, "its estimates are not the means of its draws"


def _is_mean(estimates: Floats | float, draws: Floats) -> bool:
    slack = _MOST_STANDARD_ERRORS * draws.std(axis=0) / np.sqrt(len(draws))
    slack += ROUNDING * np.abs(draws).max(initial=1)
    return bool((np.abs(estimates - draws.mean(axis=0)) <= slack).all())


def _evidence(evidence: Evidence, n_columns: int) -> Conditions:
    n_pairs, size = len(evidence.pairs), len(evidence.trend_columns)
    has_shapes = (
        evidence.predictors.shape == (n_columns,)
        and are_places(evidence.pairs, n_columns, n_pairs, 2)
        and evidence.pair_p_values.shape == (n_pairs,)
        and are_places(evidence.trend_columns, n_columns, size)
        and len(evidence.trend_estimates) > 0
        and evidence.trend_estimates.shape[1:] == (1 + size, size)
        and evidence.trend_covariances.shape == (2, size, size)
        and evidence.trend_freedom.shape == (size,)
    )
    yield has_shapes, "its tests do not fit its columns"
    by_level = evidence.subgroup_p_values, evidence.difference_p_values
    if n_levels := len(evidence.subgroups):
        has_shapes = all(is_real(own, n_levels, n_columns) for own in by_level)
        is_known = is_real(evidence.subgroups, n_levels, 2)
        is_known = is_known and set(evidence.subgroups[:, 0]) <= set(range(n_columns))
        yield has_shapes and is_known, "its tests by subgroup do not fit its columns"
    p_values = np.r_[evidence.predictors, evidence.pair_p_values, np.ravel(by_level)]
    yield not ((p_values < 0) | (p_values > 1 + ROUNDING)).any(), "a p-value is not a probability"
    yield not (evidence.trend_freedom < 0).any(), "a test has negative degrees of freedom"


def _profile(profile: TermProfile, n_terms: int) -> Conditions:
    is_valid = (
        is_real(profile.sd, n_terms)
        and (profile.sd >= 0).all()
        and are_places(profile.leader, n_terms, n_terms)
        and is_real(profile.sign, n_terms)
        and (np.abs(profile.sign) == 1).all()
        and is_real(profile.net, n_terms)
        and ((profile.net >= 0) & (profile.net <= 1)).all()
        and profile.stability.shape == (n_terms,)
        and not ((profile.stability < 0) | (profile.stability > 1 + ROUNDING)).any()
    )
    yield is_valid, "the profile of its terms is impossible"


def _filler(filler: GapFiller) -> Conditions:
    size = sum(len(column.levels) or 1 for column in filler.schema.columns)
    is_whole = is_real(filler.mean, size) and is_real(filler.covariance, size, size)
    is_whole &= is_real(filler.shift, size) and is_real(filler.pairs, len(filler.schema), 2)
    yield is_whole, "its means and covariances are missing or not finite"
    variances = filler.covariance.diagonal()
    yield (variances >= 0).all(), "a predictor has a negative variance"
    sd = np.sqrt(np.where(variances > 0, variances, 1))
    correlation = filler.covariance / np.outer(sd, sd)
    yield np.allclose(correlation, correlation.T), "its covariances are not symmetric"
    _, failure = dpotrf(correlation + ROUNDING / 2 * np.eye(size))
    yield not failure, "its covariances are not positive semidefinite"


def _noise(noise: Noise) -> Conditions:
    is_whole = is_real(noise.coef, len(noise.terms)) and is_real(noise.intercept)
    yield is_whole, "the coefficients of its noise are missing or not finite"
    is_whole = len(noise.errors) > 1 and is_real(noise.errors, len(noise.errors))
    is_sorted = is_whole and (np.diff(noise.errors) >= -ROUNDING).all()
    yield is_sorted, "the quantiles of its noise are not in order"
