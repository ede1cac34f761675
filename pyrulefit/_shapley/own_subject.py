"""One of pyrulefit's own models as the subject of an explanation."""

from dataclasses import replace
from typing import Any

import numpy as np

from pyrulefit._data.arrays import Floats
from pyrulefit._data.errors import InputError, parameter
from pyrulefit._families.family import Feature
from pyrulefit._models.checks.extrapolation import warn_of_extrapolation
from pyrulefit._models.fitted import Fitted
from pyrulefit._models.rulefit import RuleFitModel, fitted_of
from pyrulefit._shapley.judge import Judge
from pyrulefit._shapley.response.model import Response
from pyrulefit._shapley.response.target import checked_target
from pyrulefit._shapley.subject import Subject, TermSum
from pyrulefit._terms.background import Background


def own_subject(
    model: RuleFitModel,
    X: Any,
    background: Any,
    weights: Floats | None,
    *,
    scale: str,
    output: Any,
    time: Any,
) -> Subject:
    fitted = fitted_of(model)
    record, family = fitted.record, fitted.family
    is_linear = scale == "link" or family.has_identity_link
    if is_linear and time is not None:
        family.require(Feature.TIME, "Leave out " + parameter("time") + ".")
        problem = "The log hazard ratio is the same at every " + parameter("time") + "."
        raise InputError(problem, "For the risk, use " + parameter("scale", "response") + ".")
    position = family.output_position(output) if is_linear else 0
    ensemble = fitted.ensembles[position]
    rows, reference = ensemble.rows(X), None
    warn_of_extrapolation(fitted, rows.given)
    if background is not None:
        coded = ensemble.rows(background)
        reference = np.asfortranarray(coded.x)
        weights = None if weights is None else weights[coded.usable]
        if weights is not None and not weights.any():
            raise ValueError("Every complete row of background has the weight 0.")
    data = ensemble.schema.decode(rows.given[rows.usable], rows.index[rows.usable])
    if record.outcome_label != record.outcome:
        data.attrs["labels"].setdefault(record.outcome, record.outcome_label)
    outcome = family.scale_name(record.outcome_label, family.outputs[position])
    subject = Subject(
        ensemble.schema,
        rows.x,
        data,
        record.outcome if outcome == record.outcome_label else outcome,
        ensemble.predict,
        reference,
        weights,
        TermSum(ensemble.terms, ensemble.coef, ensemble.intercept),
        ensemble,
        judge=Judge.of(fitted, [position]),
        usable=rows.usable,
    )
    return subject if is_linear else _on_response_scale(subject, fitted, X, output, time)


def _on_response_scale(subject: Subject, fitted: Fitted, X: Any, output: Any, time: Any) -> Subject:
    family = fitted.family
    target = checked_target(fitted, X, output, time, parameter("scale", "link")).take(
        subject.usable
    )
    if target.strata is not None and np.ptp(target.strata):
        raise InputError(
            "Each stratum has a baseline risk of its own, and these rows are in several.",
            f"Explain the rows of one {family.strata_column!r} at a time.",
        )
    response = Response(fitted, target)
    return replace(
        subject,
        outcome=family.mean_name(fitted.record.outcome_label, target),
        predict=response.predict,
        term_sum=None,
        judge=Judge.of(fitted, range(family.n_outputs)),
        response=response,
    )


def with_own_background(subject: Subject, weights: Floats | None) -> Subject:
    """The explained rows as the background, if they are the training rows.

    A mean response needs whole rows, and a model keeps only its terms' means, which tell.
    """
    if subject.response is None or subject.given_background is not None:
        return subject
    ensemble = subject.response.fitted.ensemble
    means = Background.of(ensemble.terms, subject.x, weights).means
    if not np.allclose(means, ensemble.background.means, rtol=1e-5):
        is_weighted = subject.response.fitted.record.study.is_weighted
        also = ", and their weights as " + parameter("background_weights") if is_weighted else ""
        raise InputError(
            "On the response scale, rows are compared with whole training rows, and a model "
            "holds none.",
            "Pass them as " + parameter("background") + also + ".",
        )
    return replace(subject, given_background=subject.x, weights=weights)
