"""The terms of a model, and their values on rows."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from pyrulefit._data.arrays import Floats
from pyrulefit._data.chunks import row_chunks
from pyrulefit._data.schema import Schema
from pyrulefit._rules.rule import Rule
from pyrulefit._terms.factors import Factor, FactorCache, Ramp
from pyrulefit._terms.words import linear_words, product_text, product_words


class Term(NamedTuple):
    """A product of factors on distinct predictors, with one coefficient.

    - A "linear" term or a "hinge" is one slope.
    - A "level", which is a factor's dummy, or a "rule" has only conditions.
    - A "gradual" rule has a gradual edge in place of one or more of its conditions.
    - A "product" has a slope, times conditions or other slopes.
    """

    kind: Literal["linear", "level", "hinge", "product", "gradual", "rule"]
    factors: tuple[Factor, ...]

    @classmethod
    def of(cls, factors: Sequence[Factor]) -> "Term":
        """The rule, gradual rule, hinge or product that has these factors."""
        forms = {factor.form for factor in factors if isinstance(factor, Ramp)}
        if "slope" in forms:
            return cls("product" if len(factors) > 1 else "hinge", tuple(factors))
        return cls("gradual" if forms else "rule", tuple(factors))

    @property
    def is_ramp(self) -> bool:
        """Whether it is a single slope."""
        return self.kind in ("linear", "hinge")

    @property
    def is_indicator(self) -> bool:
        """Whether it is either 0 or 1."""
        return self.kind in ("level", "rule")

    @property
    def has_slope(self) -> bool:
        """Whether it has a predictor's unit. Any other term lies between 0 and 1."""
        return self.kind in ("linear", "hinge", "product")

    @property
    def prior_group(self) -> str:
        """The kind for the purposes of priors."""
        return {"level": "linear", "gradual": "rule"}.get(self.kind, self.kind)

    @property
    def ramp(self) -> Ramp:
        assert isinstance(self.factors[0], Ramp)
        return self.factors[0]

    @property
    def nearest_rule(self) -> Rule:
        """Its conditions, with the nearest condition in place of each ramp."""
        return tuple(f.nearest_condition if isinstance(f, Ramp) else f for f in self.factors)

    @property
    def columns(self) -> list[int]:
        return [factor.column for factor in self.factors]

    def text(self, schema: Schema) -> str:
        """R code that gives the term's value."""
        return product_text(self.factors, schema)

    def words(self, schema: Schema) -> str:
        column = schema.columns[self.factors[0].column]
        if self.is_ramp:
            return linear_words(self.ramp, column, is_hinge=self.kind == "hinge")
        reference = f" (against {column.levels[0]})" if self.kind == "level" else ""
        return product_words(self.factors, schema) + reference


def term_values(terms: Sequence[Term], x: Floats, out: Floats | None = None) -> Floats:
    """Each term's value on each row; shape (terms, rows)."""
    values = np.empty((len(terms), len(x))) if out is None else out
    cache = FactorCache(x)
    for row, term in zip(values, terms, strict=True):
        row[:] = cache.product(term.factors)
    return values


def weighted_sum(terms: Sequence[Term], coef: Floats, x: Floats) -> Floats:
    """Each row's sum of terms times coefficients, without the whole design matrix.

    A row's result does not depend on the other rows, as it would through BLAS.
    """
    used = np.flatnonzero(coef).tolist()
    total = np.zeros(len(x))
    for rows in row_chunks(len(x), 256):
        cache, sums = FactorCache(np.asfortranarray(x[rows])), total[rows]
        for position in used:
            sums += coef[position] * cache.product(terms[position].factors)
    return total
