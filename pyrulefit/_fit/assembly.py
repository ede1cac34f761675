"""The steps around ``Fitter``: settle the settings before it, and assemble the model after it."""

from collections.abc import Mapping
from dataclasses import replace
from importlib.metadata import version
from typing import Any

import numpy as np

from pyrulefit._data.arrays import Floats
from pyrulefit._data.chunks import sampled_rows
from pyrulefit._data.frames import labels_of
from pyrulefit._data.reading_options import cell_meanings_of
from pyrulefit._data.references import with_usual_references
from pyrulefit._data.schema import Schema
from pyrulefit._fit.auto.mean_level import at_observed_mean
from pyrulefit._fit.fitter import Fitter, Pooled
from pyrulefit._fit.periods import with_periods
from pyrulefit._fit.recipe import Recipe, resolve
from pyrulefit._model.case_mix import case_mix_of
from pyrulefit._model.fitted import Fitted
from pyrulefit._model.recall import table_digests
from pyrulefit._model.record import Assignment, FitRecord, PeopleRecord, StudyRecord
from pyrulefit._model.term_profile import profile_terms
from pyrulefit._study.arguments import named_columns
from pyrulefit._study.digests import training_digests
from pyrulefit._study.sample import Sample
from pyrulefit._study.training_data import TrainingData, outcome_name

_MOST_ROWS_FOR_DECILES = 20_000


def settled(params: Mapping[str, Any], sample: Sample, X: Any) -> tuple[Sample, Recipe]:
    """The recipe for an estimator's parameters, and the sample as that recipe fits it.

    The sample gets its estimand, any periods of follow-up, and the default's reference levels.
    """
    recipe = resolve(params, sample)
    sample = replace(sample, effects=recipe.effects)
    family, recipe = with_periods(params.get("periods"), recipe, sample)
    sample = replace(sample, family=family)
    if not recipe.is_textbook:
        sample = replace(sample, **with_usual_references(sample.schema, sample.x, X))
    return sample, recipe


def fit_record(
    fitter: Fitter,
    pooled: Pooled,
    sample: Sample,
    data: TrainingData,
    X: Any,
    y: Any,
    given: Mapping[str, Any],
) -> FitRecord:
    """The record of a fit. ``X``, ``y`` and the ``given`` study arguments are the user's own."""
    name = outcome_name(data.outcome)
    record = FitRecord(
        outcome=name,
        outcome_label=str(labels_of(y, X).get(name) or name),
        n_rows=len(sample),
        n_dropped=data.n_dropped,
        n_imputed=int(np.isnan(data.x).any(axis=1).sum()),
        seed=fitter.seed,
        version=version("pyrulefit"),
        averages_over_gaps=True,
        ranges=data.ranges(),
        tails=_tail_lengths(data.schema, data.x),
        reading=cell_meanings_of(X),
        study=replace(
            StudyRecord.of(pooled.sample),
            columns=named_columns(given),
            is_subpopulation=data.is_subpopulation,
            has_person_time=given["person_time"] is not None,
        ),
        digests=training_digests(sample.x, sample.family.code(data.outcome), data.study)
        | table_digests(data, X),
        people=PeopleRecord.of(data),
        case_mix=case_mix_of(sample, name),
        **fitter.recipe.as_record(sample.schema, pooled.route),
    )
    if record.exposure is None or not fitter.needs_verdict:
        return record
    return replace(record, assignment=Assignment.of(sample, pooled.sample.x, record.exposure))


def fitted_model(recipe: Recipe, pooled: Pooled, record: FitRecord, unseen_levels: str) -> Fitted:
    """The model, still without its checks."""
    sample = pooled.sample
    first, *others = (replace(e, unseen_levels=unseen_levels) for e in pooled.ensembles)
    fitted = Fitted(
        first,
        profile_terms(pooled.ensembles, sample.x, sample.study.weights, recipe.unpenalized),
        pooled.diagnostics,
        record,
        sample.family,
        tuple(others),
        pooled.noise,
        sources=pooled.sources,
        changes=tuple(pooled.changes),
    )
    return fitted if recipe.is_textbook else at_observed_mean(fitted, sample.completed(0))


def _tail_lengths(schema: Schema, x: Floats) -> dict[str, list[float]]:
    """How far each numeric predictor reaches beyond its first and last decile, to two digits."""
    lengths = {}
    for column, values, some in zip(
        schema.columns, x.T, sampled_rows(x, _MOST_ROWS_FOR_DECILES).T, strict=True
    ):
        if column.is_numeric and len(known := some[~np.isnan(some)]):
            low, high = np.quantile(known, [0.1, 0.9])
            ends = low - np.nanmin(values), np.nanmax(values) - high
            lengths[column.name] = [float(f"{length:.2g}") for length in ends]
    return lengths
