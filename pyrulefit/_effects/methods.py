"""One contrast by three methods: crude, by the ordinary regression, and by the rule ensemble."""

from dataclasses import replace
from typing import Any

import pandas as pd

from pyrulefit._data.errors import InputError, parameter
from pyrulefit._effects.regressions import regression_contrast
from pyrulefit._effects.result import ENSEMBLE, ContrastResult
from pyrulefit._estimators.base import RuleFitModel, fitted_of, recall_of
from pyrulefit._model.coded_rows import coded_sample
from pyrulefit._model.provenance import require_training_rows
from pyrulefit._study.arguments import STUDY_ARGUMENTS
from pyrulefit._study.effects import MATCHED, POPULATION
from pyrulefit._study.sample import Sample


def with_regressions(result: ContrastResult, sample: Sample) -> ContrastResult:
    """The result with a column ``method``, and crude and regression rows before the ensemble's."""
    tables, effect = {}, result._question.effect
    for method, is_adjusted in (("crude", False), ("regression", True)):
        tables[method] = regression_contrast(result, sample, adjusted=is_adjusted)
        if effect is not None:
            tables[method]["effect"] = MATCHED if effect == MATCHED else POPULATION
    table = pd.concat(tables | {ENSEMBLE: result.table}, names=["method"])[result.table.columns]
    table = table.reset_index("method").reset_index(drop=True).astype({"n_rows": "Int64"})
    return replace(result, table=table)


def training_sample(model: RuleFitModel, X: Any, y: Any, weights: Any, person_time: Any) -> Sample:
    """The coded rows of the fit, with its study. ``weights`` serve a model that lacks its own."""
    fitted, recall = fitted_of(model), recall_of(model)
    study, given = fitted.record.study, dict.fromkeys(STUDY_ARGUMENTS)
    known = recall.arguments(X, given)
    if "sample_weight" not in known and study.had_weights:
        given["sample_weight"] = weights
    if not known.keys() & {"offset", "person_time"} and study.has_offset:
        given["person_time"] = person_time
    cure = (
        "The regressions need the fit's own X and y. To average over a part of the rows, give the "
        "others the weight 0 in " + parameter("weights") + "."
    )
    for name, size in (("clusters", study.n_clusters), ("strata", study.n_strata)):
        if size and name not in known:
            raise InputError(
                f"The model was fitted with {name}, and those of these rows are not known.",
                cure + f" A saved model knows its {name} only if the fit named their column.",
            )
    rows, ensemble = recall.selection(X, y, given), fitted.ensemble
    frame, outcome = ensemble.schema.align(X)[rows.kept], fitted.family.code(rows.outcome)
    require_training_rows(fitted, ensemble.encode(frame), outcome, rows.study, cure)
    return coded_sample(fitted, frame, outcome, rows.study)
