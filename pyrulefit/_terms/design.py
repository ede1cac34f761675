"""The design matrix: terms coded for a fit, and coefficients taken back to original units."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from pyrulefit._data.arrays import Floats, Ints, Mask, group_sums
from pyrulefit._data.chunks import row_chunks
from pyrulefit._rules.rule import evaluate
from pyrulefit._study.least_squares import LeastSquares
from pyrulefit._study.sample import Sample
from pyrulefit._terms.factors import FactorCache
from pyrulefit._terms.term import Term, term_values
from pyrulefit._terms.within import ClusterMeans, centring_weights

_EDGE_SHARE = 0.1


@dataclass(frozen=True)
class Coding:
    """How terms are scaled. With ``mu`` and ``eta`` both None, rules stay 0/1."""

    mu: float | None = None
    eta: float | None = None
    linear_weight: float = 1.0
    center: bool = True


class TermSum(Protocol):
    """Terms that share one coefficient, each times its weight."""

    @property
    def weights(self) -> dict[Term, float]: ...

    def values(self, x: Floats) -> Floats: ...


class SumColumn(NamedTuple):
    terms: TermSum
    mean: float
    sd: float
    kind: str
    is_within: bool

    @property
    def is_unpenalized(self) -> bool:
        return self.kind == "unpenalized"


class Design:
    """The design matrix of one rule set, built in chunks on demand.

    Column j is ``(term j - offset[j]) * scale[j]``, and a numeric outcome is standardised.
    ``sources`` numbers the rule source of each term, with -1 for none. Constant terms are left out,
    and ``kept`` says which remain. After the terms' columns come the standardised ones of ``sums``,
    whose coefficients are handed back to their terms, and then any ``cluster_means``.
    ``roughness``, from 0 to 1, is how far this set favours steps among those that are pooled.
    """

    def __init__(
        self,
        sample: Sample,
        terms: Sequence[Term],
        coding: Coding,
        sources: Sequence[int],
        unpenalized: Sequence[int] = (),
        exposure: int | None = None,
        roughness: float = 0.5,
    ) -> None:
        mean, sd = term_moments(terms, sample.x, sample.study.weights)
        self.kept: Mask = sd > 0
        self.sample, self.mean, self.sd = sample, mean[self.kept], sd[self.kept]
        self.terms = [term for term, kept in zip(terms, self.kept, strict=True) if kept]
        self.sources = np.array(sources, dtype=int)[self.kept]
        self.prior_groups = np.array([term.prior_group for term in self.terms], dtype=str)
        self.depth = np.array([len(term.factors) for term in self.terms], dtype=int)
        self.is_unpenalized = (self.prior_groups == "linear") & np.isin(
            [term.columns[0] for term in self.terms], unpenalized
        )
        self.sums: list[SumColumn] = []
        self.cluster_means: ClusterMeans | None = None
        self.exposure, self.roughness = exposure, roughness
        self._whole: Floats | None = None
        self.scale, offset = self._code(coding)
        self.offset = self.mean if coding.center else offset
        self.y_mean, self.y_sd = sample.family.location_and_unit(sample)

    def __len__(self) -> int:
        return len(self.terms)

    @property
    def n_columns(self) -> int:
        return len(self.terms) + len(self.sums) + len(self._adjusted)

    @property
    def _adjusted(self) -> Ints:
        """The columns whose cluster means are columns too."""
        means = self.cluster_means
        return np.arange(0) if means is None else means.centred[means.adjusted]

    @property
    def is_exposure(self) -> Mask:
        """Which columns are the exposure's linear terms."""
        own = np.array([term.columns[0] == self.exposure for term in self.terms], dtype=bool)
        return np.pad(own & self.is_unpenalized, (0, self.n_columns - len(self)))

    @property
    def all_terms(self) -> list[Term]:
        """``terms``, and then those that have no column of their own but stand in a sum."""
        present = set(self.terms)
        summed = dict.fromkeys(term for column in self.sums for term in column.terms.weights)
        return self.terms + [term for term in summed if term not in present]

    def penalized_columns(self) -> tuple[Mask, np.ndarray]:
        """Which columns are penalized, and the kind of each that is."""
        of_sums = [column.is_unpenalized for column in self.sums]
        is_free = np.array([*self.is_unpenalized, *of_sums, *self._are_means_free()], bool)
        kinds = [
            *self.prior_groups,
            *(c.kind for c in self.sums),
            *["linear"] * len(self._adjusted),
        ]
        return ~is_free, np.array(kinds)[~is_free]

    def _are_means_free(self) -> Mask:
        """Which cluster means are unpenalized: those of unpenalized terms, if the clusters allow.

        Shrinking them would hand their effects to the clusters' own predictors.
        """
        is_free = np.pad(self.is_unpenalized, (0, len(self.sums)))[self._adjusted]
        n_between = 0 if self.cluster_means is None else len(self.cluster_means.between)
        has_room = is_free.sum() + n_between <= self.sample.n_clusters / 2
        return is_free if has_room else self.is_exposure[self._adjusted]

    def add_sum(self, terms: TermSum, *, kind: str, is_within: bool = False) -> None:
        """Add a column, unless it is constant.

        ``kind`` is "unpenalized", or names its global scale. ``is_within`` has it centred within
        clusters.
        """
        values, study = terms.values(self.sample.x), self.sample.study
        if np.ptp(values) > 1e-12 * np.abs(values).max():
            moments = study.mean(values), study.sd(values)
            self.sums.append(SumColumn(terms, *moments, kind, is_within))

    def adapt_to_clusters(self) -> None:
        """Centre the columns that are compared within clusters, and set each column's prior scale.

        A prior's scales are in standard errors of a column that varies freely over the rows. One
        that varies less within clusters has a larger standard error, so it is scaled up by as much.
        """
        sample = self.sample
        if (clusters := sample.clusters) is None or not self.n_columns:
            return
        rows = LeastSquares.of(sample)
        totals, means, squares = self._cluster_moments(clusters, rows.weights)
        shares = totals / totals.sum()
        between = totals[:, None] * (means - shares @ means) ** 2
        whole = np.maximum(squares - totals.sum() * (shares @ means) ** 2, 1e-300)
        is_within = self._involves(sample.effects.within) | np.r_[
            np.zeros(len(self), dtype=bool), [column.is_within for column in self.sums]
        ].astype(bool)
        kept = np.where(is_within, 0, rows.retained @ between)
        information = ((whole - between.sum(axis=0) + kept) / whole).clip(shares @ rows.retained, 1)
        # A design effect has already widened the scales of all columns.
        widths = (
            np.maximum(1, rows.design_effect / sample.working.design_effect / information) ** 0.5
        )
        if is_within.any():
            totals, means, _ = self._cluster_moments(clusters, centring_weights(sample))
            shares = totals / totals.sum()
        self.scale = self.scale * widths[: len(self)]
        of_sums = zip(self.sums, widths[len(self) :], strict=True)
        self.sums = [column._replace(sd=column.sd / width) for column, width in of_sums]
        if is_within.any():
            is_linear = np.r_[self.prior_groups == "linear", [c.is_unpenalized for c in self.sums]]
            varying = [name for name in sample.schema.names if name not in sample.effects.between]
            self.cluster_means = ClusterMeans.of(
                means * widths, shares, is_within, is_linear.astype(bool), ~self._involves(varying)
            )

    def _cluster_moments(self, clusters: Ints, weights: Floats) -> tuple[Floats, Floats, Floats]:
        """Each cluster's total weight and column means, and each column's sum of squares."""
        totals, squares = np.bincount(clusters, weights).astype(float), np.zeros(self.n_columns)
        sums = np.zeros((len(totals), self.n_columns))
        for part, chunk in self.chunks():
            weighted = chunk[:, 1:] * weights[part, None]
            sums += group_sums(clusters[part], weighted, len(totals))
            squares += np.einsum("ij,ij->j", weighted, chunk[:, 1:])
        return totals, sums / totals[:, None], squares

    def _involves(self, names: list[str]) -> Mask:
        """Which columns of terms and sums depend on one of these predictors."""
        named = set(np.flatnonzero(self.sample.is_among(names)).tolist())
        columns = [[term] for term in self.terms] + [
            c.terms.weights if named else {} for c in self.sums
        ]
        return np.array(
            [any(named.intersection(t.columns) for t in terms) for terms in columns], bool
        )

    @property
    def y(self) -> Floats:
        """An outcome with Gaussian noise, on the scale of the coefficients."""
        return (self.sample.y - self.sample.offset - self.y_mean) / self.y_sd

    def _code(self, coding: Coding) -> tuple[Floats, Floats]:
        scale, offset = coding.linear_weight / self.sd, np.zeros(len(self))
        is_rule = self.prior_groups == "rule"
        if coding.mu is None and coding.eta is None:
            scale[is_rule] = 1
        else:
            balance = 2 * np.minimum(self.mean, 1 - self.mean)[is_rule]
            simplicity = balance ** (coding.mu or 0) / self.depth[is_rule] ** (coding.eta or 0.0)
            scale[is_rule] = simplicity / self.sd[is_rule]
        for position, term in enumerate(self.terms):
            if term.kind == "level":
                n_levels = len(self.sample.schema.columns[term.columns[0]].levels)
                scale[position] = coding.linear_weight * n_levels / math.sqrt(n_levels - 1)
                offset[position] = 1 / n_levels
            elif term.kind == "hinge":
                scale[position] *= _edge_weight(term, self.sample.x)
        return scale, offset

    def matrix(self, rows: slice = slice(None)) -> Floats:
        """Shape (rows, columns)."""
        return self._with_ones(rows)[:, 1:]

    def chunks(self) -> Iterator[tuple[slice, Floats]]:
        """The matrix after a column of ones, some rows at a time. It must not be changed."""
        if self._whole is not None:
            return iter([(slice(None), self._whole)])
        return ((rows, self._with_ones(rows)) for rows in row_chunks(len(self.sample), len(self)))

    @contextmanager
    def cached(self) -> Iterator[None]:
        """Within this block a matrix that is only one chunk is built only once."""
        chunks = list(row_chunks(len(self.sample), len(self)))
        self._whole = self._with_ones(chunks[0]) if len(chunks) == 1 else None
        try:
            yield
        finally:
            self._whole = None

    def take(self, rows: Any) -> Floats:
        """Some rows of the matrix, after a column of ones. They must not be changed."""
        return self._with_ones(rows) if self._whole is None else self._whole[rows]

    def uncentred(self, rows: Any) -> Floats:
        """The same rows as the fitted model codes them: without anything of their clusters."""
        values, means = self.take(rows), self.cluster_means
        if means is None:
            return values
        values = values[:, : values.shape[1] - len(means.adjusted)].copy()
        values[:, 1 + means.centred] += means.means[np.asarray(self.sample.clusters)[rows]]
        return values

    def _with_ones(self, rows: Any) -> Floats:
        x = np.asfortranarray(self.sample.x[rows])
        values = np.empty((1 + self.n_columns, len(x)))
        values[0] = 1
        coded = term_values(self.terms, x, out=values[1 : 1 + len(self)])
        coded -= self.offset[:, None]
        coded *= self.scale[:, None]
        for row, column in zip(values[1 + len(self) :], self.sums, strict=False):
            row[:] = (column.terms.values(x) - column.mean) / column.sd
        if (means := self.cluster_means) is not None:
            of_rows = means.means[np.asarray(self.sample.clusters)[rows]].T
            values[1 + means.centred] -= of_rows
            values[1 + len(self) + len(self.sums) :] = of_rows[means.adjusted]
        return values.T

    def of_model(self, coef: Floats) -> Floats:
        """The coefficients of the ``uncentred`` columns, from those of the matrix."""
        return coef if self.cluster_means is None else self.cluster_means.of_terms(coef)

    def original_units(self, intercept: Floats, coef: Floats) -> tuple[Floats, Floats]:
        """Intercepts of shape (draws,) and the coefficients of ``all_terms``, unscaled."""
        coef = self.of_model(coef)
        slopes = coef[:, : len(self)] * (self.scale * self.y_sd)
        intercept = self.y_mean + self.y_sd * intercept - slopes @ self.offset
        if not self.sums:
            return intercept, slopes
        terms = self.all_terms
        positions = {term: position for position, term in enumerate(terms)}
        weights = np.zeros((len(self.sums), len(terms)))
        for row, column in zip(weights, self.sums, strict=True):
            term_weights = column.terms.weights
            row[[positions[term] for term in term_weights]] = list(term_weights.values())
        of_sums = coef[:, len(self) :] * [self.y_sd / column.sd for column in self.sums]
        every = of_sums @ weights
        every[:, : len(self)] += slopes
        return intercept - of_sums @ [column.mean for column in self.sums], every


def _edge_weight(hinge: Term, x: Floats) -> float:
    """A factor that narrows the prior of a hinge with few rows on its sloping side.

    Among evenly spread values, the SD of a hinge falls as its share of the rows to the power 1.5.
    Standardising alone would widen the prior of its slope by as much.
    """
    side = hinge.ramp
    values = x[:, side.column]
    share = np.mean((side.lower < values) & (values < side.upper))
    return min(1.0, float(share) / _EDGE_SHARE) ** 1.5


def term_moments(
    terms: Sequence[Term], x: Floats, weights: Floats | None = None
) -> tuple[Floats, Floats]:
    """Weighted means, and standard deviations that are exactly 0 for constant terms."""
    mean, variance = np.empty(len(terms)), np.empty(len(terms))
    shares = np.full(len(x), 1 / len(x)) if weights is None else weights / weights.sum()
    is_indicator, cache = np.array([t.is_indicator for t in terms], dtype=bool), FactorCache(x)
    for position in np.flatnonzero(~is_indicator).tolist():
        values = cache.product(terms[position].factors)
        # Measuring from one value makes a constant column's deviations exact.
        first, values = values[0], values - values[0]
        shift = values @ shares
        mean[position], variance[position] = first + shift, (values - shift) ** 2 @ shares
    rules = np.flatnonzero(is_indicator)
    for part in row_chunks(len(rules), len(x) // 8):
        fired = evaluate([terms[position].nearest_rule for position in rules[part]], x)
        counts = np.array([np.count_nonzero(row) for row in fired])
        support = counts / len(x) if weights is None else np.array([row @ shares for row in fired])
        mean[rules[part]] = support = np.where(counts == len(x), 1, support)
        variance[rules[part]] = np.maximum(0, support * (1 - support))
    return mean, np.sqrt(variance * len(x) / max(1, len(x) - 1))
