"""What a model's record must satisfy, in the parts that results are computed from."""

from typing import get_args, get_type_hints

import numpy as np

from pyrulefit._data.schema import Schema
from pyrulefit._model.case_mix import FIELDS
from pyrulefit._model.record import Assignment, FitRecord
from pyrulefit._storage.valid_arrays import ROUNDING, Conditions, are_places, is_real
from pyrulefit._study.ties import Tie

_KINDS_OF_EFFECTS = ("independent", "population", "within", "mixed", "matched")


def record_conditions(record: FitRecord, schema: Schema) -> Conditions:
    effects, study = record.effects, record.study
    named = [*record.unpenalized, *record.modifiers, *record.ranges, *record.tails]
    named += [*effects.within, *effects.between, *effects.lone_values, *effects.absorbed]
    named += [] if record.exposure is None else [record.exposure]
    named += [] if record.people is None else record.people.constant
    yield set(named) <= set(schema.names), "its record names a column that it lacks"
    yield effects.kind in _KINDS_OF_EFFECTS, f"no effects are of the kind {effects.kind!r}"
    sizes: list[float] = [record.n_rows - 1, record.n_dropped, record.n_imputed, study.n_clusters]
    sizes += [study.n_strata, study.dispersion, study.effective_size or 0]
    yield is_real(sizes, len(sizes)) and min(sizes) >= 0, "its record has a negative size"
    are_ranges = all(is_real(ends, 2) and ends[0] <= ends[1] for ends in record.ranges.values())
    are_tails = all(is_real(ends, 2) and min(ends) >= 0 for ends in record.tails.values())
    yield are_ranges and are_tails, "a predictor's range is not in order"
    yield all(len(row) == len(FIELDS) for row in record.case_mix), "its case mix lacks a field"
    if record.assignment is not None:
        yield from _assignment(record.assignment, schema)


def _assignment(assignment: Assignment, schema: Schema) -> Conditions:
    kinds, names = get_args(get_type_hints(Tie)["kind"]), set(schema.names)
    are_ties = all(tie.kind in kinds and set(tie.columns) <= names for tie in assignment.ties)
    yield are_ties, "its exposure is tied to a column that it lacks"
    if (propensity := assignment.propensity) is None:
        return
    n_groups, columns = len(propensity.cuts) + 1, [column for column, _ in propensity.features]
    is_regression = (
        is_real(propensity.cuts, n_groups - 1)
        and (np.diff(propensity.cuts) > 0).all()
        and is_real(propensity.shares, n_groups)
        and min(propensity.shares) >= 0
        and abs(sum(propensity.shares) - 1) < ROUNDING
        and are_places(columns, len(schema), len(columns))
        and is_real(propensity.coef, n_groups, 1 + len(columns))
    )
    yield is_regression, "its propensity score is impossible"
