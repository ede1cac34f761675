"""One of pyrulefit's own models as the inputs of an explanation."""

from dataclasses import replace
from typing import Any

import numpy as np

from pyrulefit._checks.extrapolation import warn_of_extrapolation
from pyrulefit._data.arrays import Floats
from pyrulefit._data.errors import InputError, parameter
from pyrulefit._estimators.base import RuleFitModel, fitted_of
from pyrulefit._families.family import Feature
from pyrulefit._model.fitted import Fitted
from pyrulefit._model.target import checked_target
from pyrulefit._shapley.hybrids import Response
from pyrulefit._shapley.inputs import ShapleyInputs, TermSum
from pyrulefit._terms.background import Background


def own_inputs(
    model: RuleFitModel,
    X: Any,
    background: Any,
    weights: Floats | None,
    *,
    scale: str,
    output: Any,
    time: Any,
) -> ShapleyInputs:
    fitted = fitted_of(model)
    record, family = fitted.record, fitted.family
    is_linear = scale == "link" or family.link.is_identity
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
    outcome = family.words.scale_name(record.outcome_label, family.outputs[position])
    inputs = ShapleyInputs(
        ensemble.schema,
        rows.x,
        data,
        record.outcome if outcome == record.outcome_label else outcome,
        ensemble.predict,
        reference,
        weights,
        TermSum(ensemble.terms, ensemble.coef, ensemble.intercept),
        ensemble,
        hypotheses=fitted.hypotheses([position]),
        usable=rows.usable,
    )
    return inputs if is_linear else _on_response_scale(inputs, fitted, X, output, time)


def _on_response_scale(
    inputs: ShapleyInputs, fitted: Fitted, X: Any, output: Any, time: Any
) -> ShapleyInputs:
    family = fitted.family
    target = checked_target(fitted, X, output, time, parameter("scale", "link")).take(inputs.usable)
    if target.strata is not None and np.ptp(target.strata):
        raise InputError(
            "Each stratum has a baseline risk of its own, and these rows are in several.",
            f"Explain the rows of one {family.strata_column!r} at a time.",
        )
    response = Response(fitted, target)
    return replace(
        inputs,
        outcome=family.words.mean_name(fitted.record.outcome_label, target),
        predict=response.predict,
        term_sum=None,
        hypotheses=fitted.hypotheses(range(family.n_outputs)),
        response=response,
    )


def with_own_background(inputs: ShapleyInputs, weights: Floats | None) -> ShapleyInputs:
    """The explained rows as the background, if they are the training rows.

    A mean response needs whole rows, and a model keeps only its terms' means, which tell.
    """
    if inputs.response is None or inputs.given_background is not None:
        return inputs
    ensemble = inputs.response.fitted.ensemble
    means = Background.of(ensemble.terms, inputs.x, weights).means
    if not np.allclose(means, ensemble.background.means, rtol=1e-5):
        is_weighted = inputs.response.fitted.record.study.is_weighted
        also = ", and their weights as " + parameter("background_weights") if is_weighted else ""
        raise InputError(
            "On the response scale, rows are compared with whole training rows, and a model "
            "holds none.",
            "Pass them as " + parameter("background") + also + ".",
        )
    return replace(inputs, given_background=inputs.x, weights=weights)
