"""One of pyrulefit's own models as the subject of an explanation."""

from typing import Any

import numpy as np

from pyrulefit._data.arrays import Floats
from pyrulefit._models.checks.extrapolation import warn_of_extrapolation
from pyrulefit._models.rulefit import RuleFitModel, fitted_of
from pyrulefit._shapley.judge import Judge
from pyrulefit._shapley.subject import Subject, TermSum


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
    if scale != "link" or time is not None:
        raise ValueError(
            "A rule ensemble is explained on the scale of its linear predictor. Leave out scale= "
            "and time=."
        )
    fitted = fitted_of(model)
    record, family = fitted.record, fitted.family
    position = family.output_position(output)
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
    return Subject(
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
