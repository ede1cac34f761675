"""Checks that a model file holds a model. Checksums miss a file that was edited or ill written."""

import math
from io import BytesIO
from itertools import chain
from operator import index
from typing import Any, get_args, get_type_hints

import numpy as np
from numpy.lib.format import read_array, read_array_header_1_0, read_magic

from pyrulefit._data.arrays import Floats
from pyrulefit._data.schema import Column, Schema
from pyrulefit._model.ensemble import Ensemble
from pyrulefit._model.fitted import Fitted
from pyrulefit._rules.rule import MAX_DEPTH, Levels
from pyrulefit._storage.valid_arrays import ROUNDING, are_places, array_conditions, is_real
from pyrulefit._storage.valid_family import family_conditions
from pyrulefit._storage.valid_record import record_conditions
from pyrulefit._terms.factors import Factor, Ramp
from pyrulefit._terms.term import Term, term_values


def read_checked_array(content: bytes) -> np.ndarray:
    """An ``.npy`` member. NumPy allocates what the header claims before it reads any cell."""
    file = BytesIO(content)
    read_magic(file)
    shape, _, dtype = read_array_header_1_0(file)
    _require(dtype.kind in "fi", "an array does not hold real numbers")
    size = math.prod(shape) * dtype.itemsize
    _require(size == len(content) - file.tell(), "an array is not of the size that it states")
    return read_array(BytesIO(content), allow_pickle=False)


def finite_number(text: str) -> float:
    """A number of the JSON document, in which no fit writes NaN or an infinity."""
    _require(math.isfinite(float(text)), "it holds numbers that are not finite")
    return float(text)


def check_model(fitted: Fitted) -> None:
    """Raise a ValueError that names the first thing that no fit could have made."""
    schema = fitted.ensemble.schema
    _check_ensemble(fitted.ensemble)
    for term in () if fitted.noise is None else fitted.noise.terms:
        # The linear predictor follows the predictors, as one more column.
        is_valid = _is_valid(term, Schema((*schema.columns, Column(""))))
        _require(is_valid and term.kind in _kinds(Term), "a term of its noise does not fit")
    for holds, fault in chain(
        family_conditions(fitted),
        array_conditions(fitted),
        record_conditions(fitted.record, schema),
    ):
        _require(holds, fault)


def _check_ensemble(ensemble: Ensemble) -> None:
    _require(ensemble.missing in ("raise", "drop", "impute"), "its rule for gaps is not known")
    _require(ensemble.unseen_levels in ("raise", "impute"), "its rule for levels is not known")
    _check_schema(ensemble.schema)
    kinds = _kinds(Term)
    for term, shares in zip(ensemble.terms, ensemble.background.shares, strict=True):
        _require(term.kind in kinds, f"no term is of the kind {term.kind!r}")
        _require(_is_valid(term, ensemble.schema), "a term does not fit its columns")
        _require(term.is_ramp or len(shares) == 2 ** len(term.factors), "a term lacks shares")
    numbers: list[Any] = [ensemble.background.means, *ensemble.background.shares]
    _require(all(is_real(x, len(x)) for x in numbers), "it holds numbers that are not finite")
    background = ensemble.background
    for term, mean, shares in zip(ensemble.terms, background.means, background.shares, strict=True):
        _require(_has_ordered_bounds(term, ensemble.schema), "a term does not fit its columns")
        _require(_is_possible(term, mean, shares), "a term's mean or shares are impossible")


def _has_ordered_bounds(term: Term, schema: Schema) -> bool:
    return are_places(term.columns, len(schema), len(term.columns)) and all(
        part.codes == tuple(sorted(set(map(index, part.codes))))
        if isinstance(part, Levels)
        else part.lower <= part.upper
        for part in term.factors
    )


def _is_possible(term: Term, mean: float, shares: Floats) -> bool:
    if term.is_ramp:
        nearest = term_values([term], np.full((1, 1 + term.ramp.column), mean))[0, 0]
        return math.isclose(mean, nearest, rel_tol=ROUNDING, abs_tol=ROUNDING)
    if not term.is_indicator:
        are_shares = term.has_slope or -ROUNDING < shares.min() <= shares.max() < 1 + ROUNDING
        return are_shares and shares[0] == 1 and mean == shares[-1]
    are_shares = shares.min() >= 0 and abs(shares.sum() - 1) < ROUNDING
    return are_shares and abs(mean - shares[-1]) < ROUNDING


def _check_schema(schema: Schema) -> None:
    _require(len(set(schema.names)) == len(schema), "two columns have one name")
    kinds = _kinds(Column)
    for column in schema.columns:
        are_texts = all(isinstance(text, str) for text in (column.name, *column.levels))
        _require(are_texts, "a name or a level is not text")
        _require(column.kind in kinds, f"no column is of the kind {column.kind!r}")
        _require(len(set(column.levels)) == len(column.levels), "two levels have one name")
        _require(column.is_numeric != bool(column.levels), "a column's levels do not fit its kind")


def _is_valid(term: Term, schema: Schema) -> bool:
    kind = {"linear": "hinge", "level": "rule"}.get(term.kind, term.kind)
    is_short = 0 < len(set(term.columns)) == len(term.factors) <= MAX_DEPTH
    is_of_kind = Term.of(term.factors).kind == kind and not (term.is_ramp and term.ramp.origin)
    return is_short and is_of_kind and all(_fits(f, schema.columns[f.column]) for f in term.factors)


def _fits(factor: Factor, column: Column) -> bool:
    if isinstance(factor, Levels):
        return all(0 <= code < len(column.levels) for code in factor.codes)
    if isinstance(factor, Ramp):
        is_known = factor.form in get_args(get_type_hints(Ramp)["form"])
        is_ordered = is_known and factor.lower <= factor.upper and factor.unit != 0
        return column.is_numeric and is_ordered and math.isfinite(factor.zero + factor.unit)
    return column.is_numeric and not (math.isnan(factor.lower) or math.isnan(factor.upper))


def _kinds(record: type) -> tuple[str, ...]:
    return get_args(get_type_hints(record)["kind"])


def _require(holds: bool, fault: str) -> None:
    if not holds:
        raise ValueError(fault)
