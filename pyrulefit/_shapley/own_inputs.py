"""One of pyrulefit's own models as the inputs of an explanation."""

from dataclasses import replace
from typing import Any

import numpy as np

from pyrulefit._checks.extrapolation import warn_of_extrapolation
from pyrulefit._data.arrays import Floats
from pyrulefit._data.errors import InputError, parameter
from pyrulefit._estimators.base import RuleFitModel, fitted_of, recall_of
from pyrulefit._model.ensemble import Rows
from pyrulefit._model.fitted import Fitted
from pyrulefit._model.provenance import differing_arguments
from pyrulefit._model.recall import Recall
from pyrulefit._model.target import checked_target, in_period, period_at
from pyrulefit._shapley.hybrids import Response
from pyrulefit._shapley.inputs import ShapleyInputs, TermSum
from pyrulefit._shapley.subgroups import selecting_predictor
from pyrulefit._study.arguments import study_of


def own_inputs(
    model: RuleFitModel,
    X: Any,
    background: Any,
    background_weights: Any,
    sample_weight: Any,
    *,
    scale: str,
    output: Any,
    time: Any,
) -> ShapleyInputs:
    fitted = fitted_of(model)
    record, family = fitted.record, fitted.family
    is_linear = scale == "link" or family.link.is_identity
    period = period_at(fitted, time) if is_linear else None
    position = family.output_position(output) if is_linear else 0
    ensemble = (fitted if period is None else fitted.during(period)).ensembles[position]
    rows, row_weights = explained_rows(recall_of(model), X, sample_weight)
    warn_of_extrapolation(fitted, rows.given)
    reference = weights = None
    if background is not None:
        coded, weights = recall_of(model).weighted_rows(
            background, background_weights, "background_weights"
        )
        reference = np.asfortranarray(coded.x)
    data = ensemble.schema.decode(rows.given[rows.usable], rows.index[rows.usable])
    if record.outcome_label != record.outcome:
        data.attrs["labels"].setdefault(record.outcome, record.outcome_label)
    outcome = family.words.scale_name(record.outcome_label, family.outputs[position])
    outcome = in_period(outcome, fitted, period)
    selected_by = selecting_predictor(fitted, rows.x, is_background=False)
    if selected_by is None and reference is not None:
        selected_by = selecting_predictor(fitted, reference, is_background=True)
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
        hypotheses=replace(fitted.hypotheses([position]), selected_by=selected_by),
        usable=rows.usable,
        row_weights=row_weights,
        effects=record.effects,
    )
    if is_linear:
        return inputs
    inputs = _on_response_scale(inputs, fitted, X, output, time)
    return _with_own_background(inputs, fitted, rows) if background is None else inputs


def explained_rows(
    recall: Recall, X: Any, sample_weight: Any
) -> tuple[Rows, Floats | InputError | None]:
    """The coded rows and their weights, or in place of those the reason why they are unknown.

    A row's own values need no weights, so only a later mean over the rows raises that error.
    """
    try:
        return recall.weighted_rows(X, sample_weight)
    except InputError as error:
        if sample_weight is not None:
            raise
        refusal = InputError(error.problem, error.cure)
    rows = recall.fitted.ensemble.rows(X)
    return rows, refusal if len(rows.x) > 1 else None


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
    response = Response(fitted.for_targets([target]), target)
    return replace(
        inputs,
        outcome=family.words.mean_name(fitted.record.outcome_label, target),
        predict=response.predict,
        term_sum=None,
        hypotheses=replace(
            fitted.hypotheses(range(family.n_outputs)), selected_by=inputs.hypotheses.selected_by
        ),
        response=response,
    )


def _with_own_background(inputs: ShapleyInputs, fitted: Fitted, rows: Rows) -> ShapleyInputs:
    """The inputs with the explained rows as the background, which must be the training rows."""
    if not isinstance(weights := inputs.row_weights, InputError):
        study, kept = study_of(np.ones(len(rows.x), dtype=bool), weights)
        if not differing_arguments(fitted, rows.given[rows.usable][kept], None, study):
            return replace(inputs, given_background=inputs.x, weights=weights)
    cure = "Pass them as " + parameter("background")
    if fitted.record.study.is_weighted:
        cure += ", and their weights as " + parameter("background_weights")
    raise InputError(
        "On the response scale, rows are compared with whole training rows, and a model holds "
        "none.",
        cure + ".",
    )
