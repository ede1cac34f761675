"""The mean response of rows that take some predictors from one row and the rest from another.

A term's value on such a hybrid is a factor from the explained row times one from the background
row. So the linear predictor of every pair of rows is a matrix product, and no hybrid is built.
"""

from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pyrulefit._data.arrays import Floats, Ints, Mask
from pyrulefit._families.family import Parameters, Target
from pyrulefit._families.links import LOG, MOST_TIMES_ESTIMATE
from pyrulefit._model.fitted import Fitted
from pyrulefit._rules.rule import Interval, patterns
from pyrulefit._terms.factors import Ramp
from pyrulefit._terms.term import Term

_DRAWS_PER_PART = 32


class Side:
    """Some rows, with which conditions of each term they meet, and their shares in a mean."""

    def __init__(self, terms: Sequence[Term], x: Floats, weights: Floats | None = None) -> None:
        self.x = x = np.asfortranarray(x)
        weights = np.ones(len(x)) if weights is None else weights
        self.shares = weights / weights.sum()
        # A ramp's bit is always set, and its values are kept apart.
        rules = [
            tuple(Interval(f.column) if isinstance(f, Ramp) else f for f in term.factors)
            for term in terms
        ]
        self._bits = patterns(rules, x)
        numbers: dict[Ramp, int] = {}
        self._ramp_of = np.full((len(terms), max(map(len, rules), default=0)), -1)
        for row, term in zip(self._ramp_of, terms, strict=True):
            for k, factor in enumerate(term.factors):
                if isinstance(factor, Ramp):
                    row[k] = numbers.setdefault(factor, len(numbers))
        self._ramps = np.array([r.values(x[:, r.column]) for r in numbers]).reshape(-1, len(x))

    def take(self, rows: Ints) -> "Side":
        """Some of the rows, with equal shares."""
        part = copy(self)
        part.x, part.shares = self.x[rows], np.full(len(rows), 1 / len(rows))
        part._bits, part._ramps = self._bits[:, rows], self._ramps[:, rows]
        return part

    def factors(self, terms: Ints, conditions: np.ndarray) -> Floats:
        """Shape (terms, rows): each term with only the factors whose bits are set."""
        factors = ((self._bits[terms] & conditions[:, None]) == conditions[:, None]).astype(float)
        for k, ramps in enumerate(self._ramp_of[terms].T):
            has_ramp = (ramps >= 0) & (conditions >> k & 1 == 1)
            factors[has_ramp] *= self._ramps[ramps[has_ramp]]
        return factors


@dataclass(frozen=True)
class Coefficients:
    """The estimate, or one rule set's draws. ``slopes`` has the shape (outputs, terms, draws)."""

    intercept: Floats
    slopes: Floats
    parameters: Parameters
    is_estimate: bool
    is_averaged: bool = False

    @cached_property
    def used(self) -> Ints:
        return np.flatnonzero(self.slopes.any(axis=(0, 2)))

    @property
    def n_draws(self) -> int:
        return self.intercept.shape[1]

    def take(self, draws: slice) -> "Coefficients":
        parameters = {name: values[draws] for name, values in self.parameters.items()}
        return Coefficients(self.intercept[:, draws], self.slopes[..., draws], parameters, False)


@dataclass(frozen=True)
class Response:
    """One mean response of a model. Any baseline stratum in ``target`` holds for all rows."""

    fitted: Fitted
    target: Target

    @property
    def terms(self) -> Sequence[Term]:
        return self.fitted.ensemble.terms

    def predict(self, x: Floats) -> Floats:
        return self.fitted.mean(x, self._target(len(x)))

    def predict_draws(self, x: Floats) -> Floats:
        return np.vstack(list(self.fitted.mean_draws(x, self._target(len(x)))))

    def _target(self, n_rows: int) -> Target:
        return self.target.take(np.zeros(n_rows, dtype=int))

    @cached_property
    def estimate(self) -> Coefficients:
        ensembles = self.fitted.by_period
        intercept = np.array([[e.intercept] for e in ensembles])
        slopes = [e.coef for e in ensembles]
        parameters = ensembles[0].auxiliary_estimates
        return Coefficients(intercept, np.array(slopes)[..., None], parameters, is_estimate=True)

    @cached_property
    def averaged(self) -> list[Coefficients]:
        """The draws that the prediction is a mean over, in small parts; or a lasso's estimate."""
        return [
            replace(draws.take(slice(start, start + _DRAWS_PER_PART)), is_averaged=True)
            for draws in Response(self.fitted.for_means, self.target).draws()
            for start in range(0, draws.n_draws, _DRAWS_PER_PART)
        ] or [self.estimate]

    @property
    def n_averaged(self) -> int:
        return sum(part.n_draws for part in self.averaged)

    def draws(self) -> Iterator[Coefficients]:
        """The coefficients' posterior draws, one rule set after another."""
        for rule_sets in zip(*(e.rule_sets for e in self.fitted.by_period), strict=True):
            intercept = np.array([rule_set.posterior.intercept_draws for rule_set in rule_sets])
            slopes = np.zeros((len(rule_sets), len(self.terms), intercept.shape[1]))
            slopes[:, rule_sets[0].places] = [
                rule_set.posterior.coef_draws.T for rule_set in rule_sets
            ]
            yield Coefficients(intercept, slopes, rule_sets[0].posterior.auxiliary, False)

    @cached_property
    def columns(self) -> Ints:
        """Shape (terms, conditions): each condition's predictor, padded with -1."""
        columns = np.full((len(self.terms), max([1, *(len(t.columns) for t in self.terms)])), -1)
        for row, term in zip(columns, self.terms, strict=True):
            row[: len(term.columns)] = term.columns
        return columns

    def conditions_on(self, terms: Ints, predictors: Mask) -> np.ndarray:
        """For each term, a bit for each of its conditions that is on one of the predictors."""
        is_on = np.append(predictors, False)[self.columns[terms]]
        return (is_on @ (1 << np.arange(is_on.shape[1]))).astype(np.uint16)


@dataclass(frozen=True)
class Hybrids:
    """Every pair of an explained and a background row.

    A linear predictor ``eta`` has the shape (outputs, rows, background rows, draws). With
    ``is_matched`` each draw has one background row of its own, and that axis has length 1.
    """

    response: Response
    coefficients: Coefficients
    rows: Side
    background: Side
    is_matched: bool = False

    def eta(self, known: Mask) -> Floats:
        """The linear predictor, with the ``known`` predictors from the explained row."""
        coefficients = self.coefficients
        return self._sum(coefficients.used, [(1, known)]) + coefficients.intercept[:, None, None]

    def change(self, before: Mask, after: Mask) -> Floats:
        """What knowing more predictors adds to ``eta``. Only their terms are computed."""
        used = self.coefficients.used
        terms = used[self.response.conditions_on(used, after & ~before) > 0]
        return self._sum(terms, [(1, after), (-1, before)])

    def _sum(self, terms: Ints, signed: list[tuple[int, Mask]]) -> Floats:
        """A signed sum of the terms' part of ``eta`` under some coalitions.

        Terms that depend on only one of the two rows need no product.
        """
        on_row, other = (
            np.concatenate(
                [self.response.conditions_on(terms, known ^ flip) for _, known in signed]
            )
            for flip in (False, True)
        )
        slopes = np.hstack([sign * self.coefficients.slopes[:, terms] for sign, _ in signed])
        terms, is_split = np.tile(terms, len(signed)), (on_row > 0) & (other > 0)
        alone = other == 0
        of_row = self.rows.factors(terms[alone], on_row[alone]).T @ slopes[:, alone]
        alone = on_row == 0
        factors = self.background.factors(terms[alone], other[alone])
        if self.is_matched:
            of_background = np.sum(factors * slopes[:, alone], axis=1, keepdims=True)
        else:
            of_background = factors.T @ slopes[:, alone]
        total = of_row[:, :, None] + of_background[:, None]
        if is_split.any():
            left = self.rows.factors(terms[is_split], on_row[is_split])
            right = self.background.factors(terms[is_split], other[is_split])
            right = right[:, None] if self.is_matched else right[:, :, None]
            for eta, split in zip(total, slopes[:, is_split], strict=True):
                scaled = (right * split[:, None]).reshape(len(right), -1)
                eta += (left.T @ scaled).reshape(eta.shape)
        return total

    def over_background(self, values: Floats) -> Floats:
        """The mean over the background rows, which are the last axis but one."""
        return values[..., 0, :] if self.is_matched else self.background.shares @ values

    def worth(self, eta: Floats, known: Mask) -> Floats:
        """The mean response, averaged over the background: shape (rows, draws)."""
        means = self._means(eta, known)
        if self.coefficients.is_averaged and self.response.fitted.family.link == LOG:
            estimate = replace(self, coefficients=self.response.estimate, is_matched=False)
            limit = MOST_TIMES_ESTIMATE * estimate._means(estimate.eta(known), known)
            means = np.minimum(means, limit.swapaxes(1, 2) if self.is_matched else limit)
        return self.over_background(means)

    def _means(self, eta: Floats, known: Mask) -> Floats:
        fitted, parameters = self.response.fitted, self.coefficients.parameters
        flat = eta.reshape(len(eta), -1, eta.shape[3])
        if fitted.noise is not None and fitted.family.mean_needs_noise:
            scale = self._noise_scale(flat, known).reshape(flat.shape[1], -1)
            parameters = {"sigma": scale * parameters["sigma"]}
        means = fitted.family.mean(flat, parameters, self.response._target(flat.shape[1]))
        return means.reshape(eta.shape[1:])

    def _noise_scale(self, eta: Floats, known: Mask) -> Floats:
        """The relative size of the noise in each pair of an explained and a background row."""
        noise = self.response.fitted.noise
        assert noise is not None
        if not noise.terms:
            return noise.scale(eta[0], eta[0, :, 0])
        x = np.where(known, self.rows.x[:, None], self.background.x).reshape(-1, len(known))
        if not noise.uses_fit(len(known)):
            return noise.scale(x, np.zeros(len(x)))
        if not self.coefficients.is_estimate:
            eta = replace(self, coefficients=self.response.estimate, is_matched=False).eta(known)
        return noise.scale(x, eta.ravel())
