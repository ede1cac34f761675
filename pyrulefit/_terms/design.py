"""The design matrix: terms coded for a fit, and coefficients taken back to original units."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pyrulefit._data.arrays import Floats, Mask
from pyrulefit._data.chunks import row_chunks
from pyrulefit._families.sample import Sample
from pyrulefit._rules.rule import Interval
from pyrulefit._terms.term import Term, term_values

_EDGE_SHARE = 0.1


@dataclass(frozen=True)
class Coding:
    """How terms are scaled. With ``mu`` and ``eta`` both None, rules stay 0/1."""

    mu: float | None = None
    eta: float | None = None
    linear_weight: float = 1.0
    center: bool = True


class Design:
    """Column j is ``(term j - offset[j]) * scale[j]``; a numeric outcome is standardised.

    ``sources`` numbers the rule source of each term, with -1 for none. Constant terms are left
    out, and ``kept`` says which remain.
    """

    def __init__(
        self,
        sample: Sample,
        terms: Sequence[Term],
        coding: Coding,
        sources: Sequence[int],
        unpenalized: Sequence[int] = (),
    ) -> None:
        mean, sd = term_moments(terms, sample.x)
        self.kept: Mask = sd > 0
        self.sample, self.mean, self.sd = sample, mean[self.kept], sd[self.kept]
        self.terms = [term for term, kept in zip(terms, self.kept, strict=True) if kept]
        self.sources = np.array(sources, dtype=int)[self.kept]
        self.prior_groups = np.array([term.prior_group for term in self.terms], dtype=str)
        self.depth = np.array([len(term.conditions) for term in self.terms], dtype=int)
        self.is_unpenalized = (self.prior_groups == "linear") & np.isin(
            [term.columns[0] for term in self.terms], unpenalized
        )
        self.scale, offset = self._code(coding)
        self.offset = self.mean if coding.center else offset
        self.y_mean, self.y_sd = sample.family.location_and_unit(sample)
        self.y = (sample.y - self.y_mean) / self.y_sd

    def __len__(self) -> int:
        return len(self.terms)

    def _code(self, coding: Coding) -> tuple[Floats, Floats]:
        scale, offset = coding.linear_weight / self.sd, np.zeros(len(self))
        is_rule = self.prior_groups == "rule"
        if coding.mu is None and coding.eta is None:
            scale[is_rule] = 1
        else:
            balance = 2 * np.minimum(self.mean, 1 - self.mean)[is_rule]
            simplicity = balance ** (coding.mu or 0) / self.depth[is_rule] ** (coding.eta or 0.0)
            scale[is_rule] = simplicity / self.sd[is_rule]
        for place, term in enumerate(self.terms):
            if term.kind == "level":
                n_levels = len(self.sample.schema.columns[term.columns[0]].levels)
                scale[place] = coding.linear_weight * n_levels / math.sqrt(n_levels - 1)
                offset[place] = 1 / n_levels
            elif term.kind == "hinge":
                scale[place] *= _edge_weight(term, self.sample.x)
        return scale, offset

    def matrix(self, rows: slice = slice(None)) -> Floats:
        """Shape (rows, terms)."""
        values = term_values(self.terms, self.sample.x[rows])
        values -= self.offset[:, None]
        values *= self.scale[:, None]
        return values.T

    @cached_property
    def gram(self) -> Floats:
        """The cross-products of the columns of [ones, matrix, y], taken in chunks of rows."""
        return self.weighted_gram(self.y)

    def weighted_gram(self, y: Floats, weights: Floats | None = None) -> Floats:
        gram = np.zeros((len(self) + 2, len(self) + 2))
        for rows in row_chunks(len(y), len(self) // 2):
            chunk = np.vstack([np.ones(len(y[rows])), self.matrix(rows).T, y[rows]])
            if weights is not None:
                chunk *= np.sqrt(weights[rows])
            gram += chunk @ chunk.T
        return gram

    def original_units(self, intercept: Floats, coef: Floats) -> tuple[Floats, Floats]:
        """Intercepts of shape (draws,) and coefficients of shape (draws, terms), unscaled."""
        slopes = coef * (self.scale * self.y_sd)
        return self.y_mean + self.y_sd * intercept - slopes @ self.offset, slopes


def _edge_weight(hinge: Term, x: Floats) -> float:
    """Keeps a few rows at the end of a range from getting a wild slope of their own.

    Among evenly spread values, the SD of a hinge falls as its share of the rows to the power 1.5.
    Standardising alone would widen the prior of its slope by as much.
    """
    side = hinge.conditions[0]
    assert isinstance(side, Interval)
    values = x[:, side.column]
    share = np.mean((side.lower < values) & (values < side.upper))
    return min(1.0, float(share) / _EDGE_SHARE) ** 1.5


def term_moments(terms: Sequence[Term], x: Floats) -> tuple[Floats, Floats]:
    """Means, and standard deviations that are exactly 0 for constant terms."""
    mean, sd = np.empty(len(terms)), np.empty(len(terms))
    for part in row_chunks(len(terms), len(x)):
        values = term_values(terms[part], x)
        mean[part] = values.mean(axis=1)
        sd[part] = np.where(np.ptp(values, axis=1) > 0, values.std(axis=1, ddof=1), 0)
    return mean, sd
