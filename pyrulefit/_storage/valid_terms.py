"""What a model's columns, its terms and their background must satisfy."""

import math
from typing import get_args, get_type_hints

from pyrulefit._data.arrays import Floats
from pyrulefit._data.schema import Column, Schema
from pyrulefit._model.fitted import Fitted
from pyrulefit._rules.rule import MAX_DEPTH, Levels
from pyrulefit._storage.valid_arrays import ROUNDING, Conditions, is_real
from pyrulefit._terms.factors import Factor, Ramp
from pyrulefit._terms.term import Term

_COLUMN_KINDS = get_args(get_type_hints(Column)["kind"])
_TERM_KINDS = get_args(get_type_hints(Term)["kind"])
_RAMP_FORMS = get_args(get_type_hints(Ramp)["form"])


def term_conditions(fitted: Fitted) -> Conditions:
    ensemble = fitted.ensemble
    schema, terms, background = ensemble.schema, ensemble.terms, ensemble.background
    yield from _schema(schema)
    yield ensemble.missing in ("raise", "drop", "impute"), "its rule for gaps is not known"
    yield ensemble.unseen_levels in ("raise", "impute"), "its rule for new levels is not known"
    yield is_real(background.means, len(terms)), "its terms' means are missing or not finite"
    for term, mean, shares in zip(terms, background.means, background.shares, strict=True):
        yield from _term(term, schema.columns)
        yield _is_possible(term, mean, shares), "a term's mean or shares are impossible"
    for term in () if fitted.noise is None else fitted.noise.terms:
        # The linear predictor follows the predictors, as one more column.
        yield from _term(term, (*schema.columns, Column("")))


def _schema(schema: Schema) -> Conditions:
    yield len(set(schema.names)) == len(schema), "two columns have one name"
    for column in schema.columns:
        are_texts = all(isinstance(text, str) for text in (column.name, *column.levels))
        yield are_texts, "a name or a level is not text"
        yield column.kind in _COLUMN_KINDS, f"no column is of the kind {column.kind!r}"
        yield len(set(column.levels)) == len(column.levels), "two levels have one name"
        yield column.is_numeric != bool(column.levels), "a column's levels do not fit its kind"


def _term(term: Term, columns: tuple[Column, ...]) -> Conditions:
    yield term.kind in _TERM_KINDS, f"no term is of the kind {term.kind!r}"
    kind = {"linear": "hinge", "level": "rule"}.get(term.kind, term.kind)
    is_valid = (
        0 < len(set(term.columns)) == len(term.factors) <= MAX_DEPTH
        and all(_is_place(f.column, columns) and _fits(f, columns[f.column]) for f in term.factors)
        and Term.of(term.factors).kind == kind
        and not (term.is_ramp and term.ramp.origin)
    )
    yield is_valid, "a term does not fit its columns"


def _is_place(place: object, among: tuple) -> bool:
    return type(place) is int and 0 <= place < len(among)


def _fits(factor: Factor, column: Column) -> bool:
    if isinstance(factor, Levels):
        are_known = all(_is_place(code, column.levels) for code in factor.codes)
        return are_known and factor.codes == tuple(sorted(set(factor.codes)))
    if isinstance(factor, Ramp):
        is_known = factor.form in _RAMP_FORMS
        if not (is_known and factor.unit != 0 and math.isfinite(factor.zero + factor.unit)):
            return False
    return column.is_numeric and factor.lower <= factor.upper


def _is_possible(term: Term, mean: float, shares: Floats) -> bool:
    if term.is_ramp:
        return _is_close(mean, min(max(mean, term.ramp.lower), term.ramp.upper))
    if not (is_real(shares, 2 ** len(term.factors)) and _is_close(mean, shares[-1])):
        return False
    if term.is_indicator:
        return shares.min() >= 0 and _is_close(shares.sum(), 1)
    # These are the mean products of each subset of the factors, beginning with the empty one.
    are_bounded = term.has_slope or -ROUNDING < shares.min() <= shares.max() < 1 + ROUNDING
    return are_bounded and _is_close(shares[0], 1)


def _is_close(first: float, second: float) -> bool:
    return math.isclose(first, second, rel_tol=ROUNDING, abs_tol=ROUNDING)
