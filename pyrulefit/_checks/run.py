"""All the checks of a fit."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from pyrulefit._checks.assumptions import broken_assumption
from pyrulefit._checks.codings import CODE_FOR_A_GAP, doubtful_codings
from pyrulefit._checks.design import absorbed_predictors, extreme_weights, few_clusters, few_events
from pyrulefit._checks.identifiers import repeating_identifier
from pyrulefit._checks.leaks import exact_fit, leaked_outcome
from pyrulefit._checks.matching import ignored_matching, separation_within_sets
from pyrulefit._checks.outcome import outlying_outcomes, wrong_family
from pyrulefit._checks.repeats import recurrent_events, repeated_rows
from pyrulefit._checks.separation import joint_separation, separation
from pyrulefit._checks.training import Training
from pyrulefit._data.arrays import Floats
from pyrulefit._families.family import Point
from pyrulefit._fit.monitor import single_threaded_blas
from pyrulefit._model.check import Check
from pyrulefit._model.fitted import Fitted
from pyrulefit._study.sample import Sample
from pyrulefit._study.training_data import TrainingData


def checked(fitted: Fitted, sample: Sample, filled: Floats, data: TrainingData, X: Any) -> Fitted:
    """The model with its checks. ``X`` is the user's table, and the rest is as in ``Training``."""
    with single_threaded_blas:
        own_coef = fitted.family.own_coefficients(fitted.ensemble.auxiliary_estimates)
        at = Point(fitted.linear_predictor(filled) + sample.offset, own_coef)
        changing = tuple(fitted.changing_predictors)
        training = Training(sample, filled, at, data.positions, fitted.record.outcome, changing)
        codings = doubtful_codings(training, data.outcome, X)
        others = list(filter(None, _results(training, getattr(X, "attrs", {}))))
    told = (check for check in others if not any(_explains(code, check) for code in codings))
    return replace(fitted, checks=(*codings, *told))


def _explains(coding: Check, check: Check) -> bool:
    """Whether a code for a gap in the outcome is the cause of its outliers or its misfit."""
    is_of_outcome = check.name in ("outlying outcome", "family") and check.columns == coding.columns
    return coding.name == CODE_FOR_A_GAP and is_of_outcome and {*check.rows} <= {*coding.rows}


def _results(training: Training, attrs: Mapping[str, object]) -> Iterator[Check | None]:
    """Each check, or None if it passes. A check is skipped if an earlier fault would explain it."""
    dependence = None
    if training.sample.study.blocks is None:
        yield (dependence := repeating_identifier(training, attrs) or repeated_rows(training))
    yield recurrent_events(training)
    leak = leaked_outcome(training) or separation(training) or separation_within_sets(training)
    if not (leak or dependence):
        leak = exact_fit(training) or joint_separation(training)
    yield leak
    yield outlying_outcomes(training) or wrong_family(training)
    yield (scarcity := few_events(training))
    yield absorbed_predictors(training)
    yield ignored_matching(training)
    yield few_clusters(training)
    yield extreme_weights(training)
    if not (dependence or leak or scarcity):
        yield broken_assumption(training)
