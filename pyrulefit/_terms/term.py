"""The terms of a model, and their values on rows."""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from pyrulefit._data.arrays import Floats
from pyrulefit._data.chunks import row_chunks
from pyrulefit._data.schema import Schema
from pyrulefit._rules.rule import ConditionCache, Interval, Rule
from pyrulefit._rules.text import name_text, number_text, rule_text
from pyrulefit._rules.words import rounded, rule_words


class Term(NamedTuple):
    """A function of a row, with one coefficient.

    A "linear" or "hinge" term is a ramp: its predictor clipped to its one interval. A "level"
    (a factor's dummy) or a "rule" is 1 where all its conditions hold.
    """

    kind: Literal["linear", "level", "hinge", "rule"]
    conditions: Rule

    @property
    def is_ramp(self) -> bool:
        return self.kind in ("linear", "hinge")

    @property
    def prior_group(self) -> str:
        """The kind for the purposes of priors, where a dummy counts as a linear term."""
        return "linear" if self.kind == "level" else self.kind

    @property
    def ramp(self) -> Interval:
        assert isinstance(self.conditions[0], Interval)
        return self.conditions[0]

    @property
    def columns(self) -> list[int]:
        return [condition.column for condition in self.conditions]

    def text(self, schema: Schema) -> str:
        """R code that gives the term's value."""
        if not self.is_ramp:
            return rule_text(self.conditions, schema)
        code = name_text(schema.names[self.ramp.column])
        for function, bound in (("pmax", self.ramp.lower), ("pmin", self.ramp.upper)):
            code = f"{function}({code}, {number_text(bound)})" if math.isfinite(bound) else code
        return code

    def words(self, schema: Schema) -> str:
        column = schema.columns[self.conditions[0].column]
        if self.kind == "linear" and column.numbers == "yes_no":
            return f"{column.name} is yes (against no)"
        if self.kind == "linear":
            return f"{column.name}, per unit"
        if self.kind == "hinge":
            above = math.isfinite(self.ramp.lower)
            side, knot = ("above", self.ramp.lower) if above else ("below", self.ramp.upper)
            return f"{column.name}, extra slope {side} {rounded(knot)}"
        reference = f" (against {column.levels[0]})" if self.kind == "level" else ""
        return rule_words(self.conditions, schema) + reference


def term_values(terms: Sequence[Term], x: Floats, out: Floats | None = None) -> Floats:
    """Each term's value on each row; shape (terms, rows)."""
    values = np.empty((len(terms), len(x))) if out is None else out
    holds = ConditionCache(x)
    for row, term in zip(values, terms, strict=True):
        if term.is_ramp:
            column, lower, upper, *_ = term.ramp
            np.minimum(np.maximum(x[:, column], lower, out=row), upper, out=row)
        else:
            row[:] = holds.all_of(term.conditions)
    return values


def weighted_sum(terms: Sequence[Term], coef: Floats, x: Floats) -> Floats:
    """Each row's sum of terms times coefficients, without the whole design matrix.

    A row's result does not depend on the other rows, as it would through BLAS.
    """
    used = np.flatnonzero(coef).tolist()
    total = np.zeros(len(x))
    for rows in row_chunks(len(x), 256):
        chunk, sums = np.asfortranarray(x[rows]), total[rows]
        holds = ConditionCache(chunk)
        for position in used:
            term = terms[position]
            values = (
                term_values([term], chunk)[0] if term.is_ramp else holds.all_of(term.conditions)
            )
            sums += coef[position] * values
    return total
