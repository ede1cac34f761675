"""One linear predictor of a fitted model, as plain arrays that hold no training row."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pyrulefit._data.arrays import Floats, Ints, Mask
from pyrulefit._data.errors import parameter
from pyrulefit._data.messages import count, warn
from pyrulefit._data.schema import Schema
from pyrulefit._imputation.new_rows import GapFiller
from pyrulefit._shrinkage.posterior import Posterior, joined_draws
from pyrulefit._terms.background import Background
from pyrulefit._terms.term import Term, term_values, weighted_sum
from pyrulefit._verdict.evidence import Evidence

_CACHED_CELLS = 100_000
_IMPUTE = parameter("missing", "impute")


class NoPosteriorError(ValueError, AttributeError):
    """Also an AttributeError, so that ``hasattr(model, "coef_draws_")`` is simply false."""


@dataclass(frozen=True)
class RuleSet:
    """One fit. ``places`` has the position in the ensemble's terms of each coefficient."""

    places: Ints
    posterior: Posterior

    def take(self, draws: Ints) -> "RuleSet":
        """The rule set with only these draws."""
        whole = self.posterior
        part = replace(
            whole,
            intercept_draws=whole.intercept_draws[draws],
            coef_draws=whole.coef_draws[draws],
            auxiliary={name: values[draws] for name, values in whole.auxiliary.items()},
        )
        return replace(self, posterior=part)

    def plus(self, other: "RuleSet") -> "RuleSet":
        """The sum of two rule sets, draw by draw. It keeps this one's auxiliary parameters."""
        places, own, added = np.union1d(self.places, other.places), self.posterior, other.posterior
        both = np.zeros((1 + len(own.coef_draws), len(places)))
        for part, posterior in (self.places, own), (other.places, added):
            both[:, places.searchsorted(part)] += np.vstack([posterior.coef, posterior.coef_draws])
        total = replace(
            own,
            intercept=own.intercept + added.intercept,
            intercept_draws=own.intercept_draws + added.intercept_draws,
            coef=both[0],
            coef_draws=both[1:],
        )
        return RuleSet(places, total)

    def thinned(self, most: int, *, recentre: bool) -> "RuleSet":
        """The rule set with at most so many evenly spaced draws.

        ``recentre`` shifts the kept draws of the coefficients to have the mean of all draws. That
        is a control variate: it removes the part of the thinning's error that is linear in them.
        The steps of a baseline hazard are scaled to the same end.
        """
        whole, n_draws = self.posterior, len(self.posterior.intercept_draws)
        if n_draws <= most:
            return self
        part = self.take(np.arange(most) * n_draws // most)
        if recentre:
            for kept, every in (
                (part.posterior.intercept_draws, whole.intercept_draws),
                (part.posterior.coef_draws, whole.coef_draws),
            ):
                kept[:] += every.mean(axis=0) - kept.mean(axis=0)
            if (heights := part.posterior.auxiliary.get("baseline")) is not None:
                means = heights.mean(axis=0)
                heights *= whole.auxiliary["baseline"].mean(axis=0) / np.where(means > 0, means, 1)
        return part


class Rows(NamedTuple):
    """New rows. ``given`` has them all, gaps included; ``x`` has the usable ones, filled in."""

    x: Floats
    given: Floats
    index: pd.Index
    usable: Mask

    @property
    def with_gaps(self) -> Floats:
        """The usable rows as they were given."""
        return self.given if self.usable.all() else self.given[self.usable]

    def spread(self, values: Floats) -> Floats:
        """One value for each given row, with NaN where a row could not be used."""
        full = np.full(len(self.usable), np.nan)
        full[self.usable] = values
        return full


@dataclass(frozen=True)
class Ensemble:
    """One linear predictor: its terms, and the equal mixture of the rule sets' posteriors.

    The draws of one rule set follow those of another.
    """

    schema: Schema
    terms: Sequence[Term]
    rule_sets: Sequence[RuleSet]
    background: Background
    missing: str = "raise"
    filler: GapFiller | None = None
    unseen_levels: str = "raise"
    evidence: Evidence | None = None

    @cached_property
    def coef(self) -> Floats:
        coef = np.zeros(len(self.terms))
        for rule_set in self.rule_sets:
            coef[rule_set.places] += rule_set.posterior.coef
        return coef / len(self.rule_sets)

    @cached_property
    def intercept(self) -> float:
        return float(np.mean([rule_set.posterior.intercept for rule_set in self.rule_sets]))

    @cached_property
    def intercept_draws(self) -> Floats:
        return np.concatenate([rule_set.posterior.intercept_draws for rule_set in self.rule_sets])

    @cached_property
    def auxiliary(self) -> dict[str, Floats]:
        """The draws of the family's own parameters, by name."""
        return joined_draws([rule_set.posterior.auxiliary for rule_set in self.rule_sets])

    @cached_property
    def auxiliary_estimates(self) -> dict[str, Floats]:
        """The posterior means of the family's own parameters, each as a single draw."""
        return {name: draws.mean(axis=0, keepdims=True) for name, draws in self.auxiliary.items()}

    @property
    def n_draws(self) -> int:
        return len(self.intercept_draws)

    def require_draws(self) -> None:
        if not self.n_draws:
            raise NoPosteriorError(
                "A lasso fit has no posterior, so it gives no intervals or draws. Fit with "
                + parameter("shrinkage", "auto")
                + ', "horseshoe" or "informative".'
            )

    @cached_property
    def _positions(self) -> Ints:
        """Each term's position within each rule set, or -1; shape (rule sets, terms)."""
        positions = np.full((len(self.rule_sets), len(self.terms)), -1)
        for row, rule_set in zip(positions, self.rule_sets, strict=True):
            row[rule_set.places] = np.arange(len(rule_set.places))
        return positions

    def draws_of(self, terms: Ints, weights: Floats) -> Floats:
        """Draws of sums of coefficients: weights (terms, sums) give shape (sums, draws)."""
        draws = np.empty((weights.shape[1], self.n_draws))
        for columns, used_weights, coef in self._by_rule_set(terms, weights):
            np.matmul(used_weights, coef, out=draws[:, columns])
        return draws

    def draws_in_parts(self, terms: Ints, weights: Floats) -> Iterator[tuple[slice, Floats]]:
        """The draws of a few sums at a time, in a buffer that stays in the CPU's cache."""
        blocks, step = list(self._by_rule_set(terms, weights)), 1 + _CACHED_CELLS // self.n_draws
        buffer = np.empty((step, self.n_draws))
        for start in range(0, weights.shape[1], step):
            part = slice(start, min(start + step, weights.shape[1]))
            draws = buffer[: part.stop - start]
            for columns, used_weights, coef in blocks:
                np.matmul(used_weights[part], coef, out=draws[:, columns])
            yield part, draws

    def _by_rule_set(self, terms: Ints, weights: Floats) -> Iterator[tuple[slice, Floats, Floats]]:
        start = 0
        for rule_set, positions in zip(self.rule_sets, self._positions[:, terms], strict=True):
            has_term = positions >= 0
            coef = rule_set.posterior.coef_draws[:, positions[has_term]]
            used_weights = weights if has_term.all() else weights[has_term]
            yield slice(start, start + len(coef)), used_weights.T, coef.T
            start += len(coef)

    def thinned(self, most: int, *, recentre: bool = False) -> "Ensemble":
        """The ensemble with at most so many draws in each rule set."""
        return replace(self, rule_sets=[r.thinned(most, recentre=recentre) for r in self.rule_sets])

    def plus(self, other: "Ensemble") -> "Ensemble":
        """The sum of two ensembles with the same terms and aligned draws."""
        pairs = zip(self.rule_sets, other.rule_sets, strict=True)
        return replace(self, rule_sets=[own.plus(added) for own, added in pairs])

    def at_estimates(self) -> "Ensemble":
        """The ensemble with its estimates as its only draw."""
        draws = np.array([self.intercept]), self.coef[None]
        posterior = Posterior(self.intercept, self.coef, *draws, self.auxiliary_estimates)
        return replace(self, rule_sets=[RuleSet(np.arange(len(self.terms)), posterior)])

    def shifted(self, shift: float) -> "Ensemble":
        """The ensemble with a number added to its intercept, in every draw."""
        rule_sets = []
        for rule_set in self.rule_sets:
            old = rule_set.posterior
            new = replace(
                old, intercept=old.intercept + shift, intercept_draws=old.intercept_draws + shift
            )
            rule_sets.append(replace(rule_set, posterior=new))
        return replace(self, rule_sets=rule_sets)

    def coef_draws(self) -> Floats:
        """Shape (draws, terms), with zeros where a draw's rule set lacks a term."""
        self.require_draws()
        draws = np.zeros(
            (len(self.rule_sets), self.n_draws // len(self.rule_sets), len(self.terms))
        )
        for block, rule_set in zip(draws, self.rule_sets, strict=True):
            block[:, rule_set.places] = rule_set.posterior.coef_draws
        return draws.reshape(self.n_draws, len(self.terms))

    def predict(self, x: Floats) -> Floats:
        """The posterior mean of the linear predictor."""
        return self.intercept + weighted_sum(self.terms, self.coef, x)

    def draws_at(self, values: Floats) -> Floats:
        """Draws of the linear predictor, from the terms' values: (terms, rows) to (rows, draws)."""
        return self.intercept_draws + self.draws_of(np.arange(len(values)), values)

    def describe(self, row: Floats) -> pd.DataFrame:
        """Each term in words, with its value on one coded row and its coefficient."""
        columns = {
            "term": [term.words(self.schema) for term in self.terms],
            "kind": [term.kind for term in self.terms],
            "value": term_values(self.terms, row)[:, 0],
            "coefficient": self.coef,
        }
        return pd.DataFrame(columns)

    def encode(self, aligned: pd.DataFrame) -> Floats:
        """The coded rows. An unseen level is an error unless it is imputed or its row dropped."""
        if self.unseen_levels == "impute":
            return self.schema.encode(aligned, needed=np.zeros(len(aligned), dtype=bool))
        is_complete = aligned.notna().to_numpy().all(axis=1) if self.missing == "drop" else None
        return self.schema.encode(aligned, needed=is_complete)

    def rows(self, X: Any) -> Rows:
        """The coded rows, with missing values refused, dropped or imputed as ``missing`` says."""
        frame = self.schema.align(X)
        given = self.encode(frame)
        if self.missing == "raise":
            self.schema.refuse_gaps(given, "Drop those rows, or fit with " + _IMPUTE + ".")
        x = given if self.filler is None else self.filler.fill(given)
        usable = np.isnan(x).sum(axis=1) == 0
        if not usable.any():
            self.schema.refuse_gaps(x, "No row is complete. Fit with " + _IMPUTE + ".")
        if not usable.all():
            warn(
                f"No result for {count(int((~usable).sum()), 'row')} of {len(x):,} with missing "
                "values.",
                "Fit with " + _IMPUTE + " to include them.",
            )
            x = np.asfortranarray(x[usable])
        return Rows(x, given, frame.index, usable)
