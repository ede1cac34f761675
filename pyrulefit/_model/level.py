"""Calibration in the large: shifting intercepts or baseline hazards to match mean predictions."""

from dataclasses import replace

import numpy as np
from scipy.optimize import root
from scipy.special import logit

from pyrulefit._data.arrays import Floats
from pyrulefit._families.family import Feature, Target
from pyrulefit._families.survival.cox import Cox
from pyrulefit._model.fitted import Fitted
from pyrulefit._study.study import Study

_LEAST_MEAN = 1e-12


def level_targets(fitted: Fitted, n_rows: int) -> list[Target]:
    """For each output, the mean response that its intercept or baseline is calibrated to.

    Gaussian and lognormal models, and others without an intercept or baseline, have none. A risk
    is by a typical time. The rows' own strata may not be known, so they take each in turn.
    """
    family = fitted.family
    if isinstance(family, Cox):
        time, strata = family.typical_time(), np.arange(n_rows) % len(family.ends)
        return [Target(output, time, strata) for output in family.outputs]
    if family.supports(Feature.GAUSSIAN_NOISE) or not family.has_intercept:
        return []
    return [Target(output) for output in family.outputs]


def mean_levels(fitted: Fitted, x: Floats, study: Study) -> Floats:
    """The mean prediction of each of the ``level_targets`` over some rows."""
    return study.mean(fitted.means(x, level_targets(fitted, len(x)), study.offset).T)


def level_shifts(fitted: Fitted, x: Floats, study: Study, wanted: Floats) -> Floats:
    """By how much each output must be ``shifted`` for the ``mean_levels`` to be ``wanted``."""
    few, is_share = fitted.for_means, fitted.family.link.mean_is_share

    def on_link(means: Floats) -> Floats:
        return logit(means.clip(_LEAST_MEAN, 1 - _LEAST_MEAN)) if is_share else np.log(means)

    def excess(shifts: Floats) -> Floats:
        found = on_link(mean_levels(shifted(few, shifts), x, study)) - on_link(wanted)
        # A cause without any risk has no level to match.
        return np.where(wanted > 0, found, shifts)

    return root(excess, np.zeros(len(wanted)), tol=1e-6).x


def shifted(fitted: Fitted, shifts: Floats) -> Fitted:
    """The model with a number added to each output's intercept, or to its log baseline hazard."""
    family = fitted.family
    if not isinstance(family, Cox):
        pairs = zip(fitted.ensembles, shifts.tolist(), strict=True)
        return fitted.with_sums([*(own.shifted(shift) for own, shift in pairs), *fitted.changes])
    factors, rule_sets = np.exp(shifts)[[step.output for step in family.steps]], []
    for rule_set in fitted.ensemble.rule_sets:
        old = rule_set.posterior
        new = replace(old, auxiliary={"baseline": factors * old.auxiliary["baseline"]})
        rule_sets.append(replace(rule_set, posterior=new))
    return replace(fitted, ensemble=replace(fitted.ensemble, rule_sets=rule_sets))
