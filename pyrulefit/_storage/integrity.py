"""Checks that a model file holds a model. Checksums miss a file that was edited or ill written."""

import math
from io import BytesIO
from typing import Any, get_args, get_type_hints

import numpy as np
from numpy.lib.format import read_array, read_array_header_1_0, read_magic

from pyrulefit._data.schema import Column, Schema
from pyrulefit._families.survival.cox import Cox
from pyrulefit._model.ensemble import Ensemble
from pyrulefit._model.fitted import Fitted
from pyrulefit._rules.rule import MAX_DEPTH, Condition, Levels
from pyrulefit._terms.term import Term


def read_checked_array(content: bytes) -> np.ndarray:
    """An ``.npy`` member. NumPy allocates what the header claims before it reads any cell."""
    file = BytesIO(content)
    read_magic(file)
    shape, _, dtype = read_array_header_1_0(file)
    size = math.prod(shape) * dtype.itemsize
    _require(size == len(content) - file.tell(), "an array is not of the size that it states")
    return read_array(BytesIO(content), allow_pickle=False)


def check_ensemble(ensemble: Ensemble) -> None:
    """Raise a ValueError that names the first thing that no fit could have made."""
    _check_schema(ensemble.schema)
    kinds = _kinds(Term)
    for term, shares in zip(ensemble.terms, ensemble.background.shares, strict=True):
        _require(term.kind in kinds, f"no term is of the kind {term.kind!r}")
        _require(_is_valid(term, ensemble.schema), "a term does not fit its columns")
        _require(term.is_ramp or len(shares) == 2 ** len(term.conditions), "a term lacks shares")
    numbers: list[Any] = [ensemble.background.means, *ensemble.background.shares]
    if ensemble.filler is not None:
        numbers += [ensemble.filler.mean, ensemble.filler.covariance]
    for posterior in (rule_set.posterior for rule_set in ensemble.rule_sets):
        numbers += [posterior.intercept, posterior.intercept_draws, *posterior.auxiliary.values()]
        numbers += [posterior.coef, posterior.coef_draws]
    _require(all(np.isfinite(x).all() for x in numbers), "it holds numbers that are not finite")


def check_periods(fitted: Fitted) -> None:
    """Raise a ValueError unless there is a change for each period and output, and for each draw."""
    cuts = np.array(fitted.family.cuts, dtype=float)
    is_ordered = np.isfinite(cuts).all() and (np.diff(cuts, prepend=0) > 0).all()
    _require(bool(is_ordered), "its periods are not in order")
    n_changes = (len(cuts) + 1) * len(fitted.ensembles) if len(cuts) else 0
    sizes = {tuple(len(r.posterior.intercept_draws) for r in e.rule_sets) for e in fitted.sums}
    is_whole = len(fitted.changes) == n_changes and len(sizes) == 1
    _require(is_whole, "its periods and their effects do not belong together")


def check_baseline(fitted: Fitted) -> None:
    """Raise a ValueError unless any baseline hazards rise, in steps of known strata and causes."""
    family = fitted.family
    if not isinstance(family, Cox):
        return
    are_known = all(
        0 <= step.stratum < len(family.ends)
        and 0 <= step.output < family.n_outputs
        and step.start <= step.end
        for step in family.steps
    )
    heights = [r.posterior.auxiliary["baseline"] for r in fitted.ensemble.rule_sets]
    do_rise = all(own.shape[1:] == (len(family.steps),) and (own >= 0).all() for own in heights)
    _require(are_known and do_rise, "its baseline hazard does not fit its steps")


def _check_schema(schema: Schema) -> None:
    _require(len(set(schema.names)) == len(schema), "two columns have one name")
    kinds = _kinds(Column)
    for column in schema.columns:
        _require(column.kind in kinds, f"no column is of the kind {column.kind!r}")
        _require(len(set(column.levels)) == len(column.levels), "two levels have one name")


def _is_valid(term: Term, schema: Schema) -> bool:
    if term.is_ramp and (len(term.conditions) != 1 or isinstance(term.conditions[0], Levels)):
        return False
    is_short = 0 < len(set(term.columns)) == len(term.conditions) <= MAX_DEPTH
    return is_short and all(_fits(c, schema.columns[c.column]) for c in term.conditions)


def _fits(condition: Condition, column: Column) -> bool:
    if isinstance(condition, Levels):
        return all(0 <= code < len(column.levels) for code in condition.codes)
    return column.is_numeric and not (math.isnan(condition.lower) or math.isnan(condition.upper))


def _kinds(record: type) -> tuple[str, ...]:
    return get_args(get_type_hints(record)["kind"])


def _require(holds: bool, fault: str) -> None:
    if not holds:
        raise ValueError(fault)
