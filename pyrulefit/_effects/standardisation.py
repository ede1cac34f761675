"""The mean prediction over some rows when one predictor is set to a value in all of them."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from pyrulefit._data.arrays import Floats, Ints
from pyrulefit._data.chunks import row_chunks
from pyrulefit._effects.at_risk import chance_at_risk
from pyrulefit._families.family import Target
from pyrulefit._model.ensemble import Ensemble
from pyrulefit._model.fitted import Fitted
from pyrulefit._shapley.progress import progress
from pyrulefit._terms.term import Term, term_values

# Chunks this many times smaller than the usual ones stay in the processor's cache.
_CACHE_FACTOR = 8


class Population(NamedTuple):
    """Coded rows. ``shares`` has the shape (subgroups, rows), and each subgroup's add up to 1."""

    x: Floats
    shares: Floats


def terms_on(terms: Sequence[Term], column: int) -> Ints:
    return np.flatnonzero([column in term.columns for term in terms])


def factors_on(terms: Sequence[Term], column: int, values: Floats) -> Floats:
    """Shape (terms, values): each term without its factors on other predictors."""
    restricted = [Term.of([f for f in t.factors if f.column == column]) for t in terms]
    return term_values(restricted, np.broadcast_to(values[:, None], (len(values), column + 1)))


def other_factors(terms: Sequence[Term], column: int, x: Floats) -> Floats:
    """Shape (terms, rows): the product of each term's factors on other predictors."""
    return term_values([Term.of([f for f in t.factors if f.column != column]) for t in terms], x)


def sums_of(ensemble: Ensemble, terms: Ints, weights: Floats) -> Floats:
    """Draws of weighted sums of coefficients, of shape (sums, draws).

    A model without a posterior has its estimate as the only draw.
    """
    if ensemble.n_draws:
        return ensemble.draws_of(terms, weights)
    return (ensemble.coef[terms] @ weights)[:, None]


def link_differences(
    ensemble: Ensemble, population: Population, column: int, values: Floats
) -> Floats:
    """Shape (subgroups, values, draws): the mean linear predictor, less that at the first value.

    A term's mean is its factor on this column times the mean product of its other factors.
    """
    x, shares = population
    used = terms_on(ensemble.terms, column)
    terms = [ensemble.terms[term] for term in used]
    factors = factors_on(terms, column, values)
    met = sum(
        other_factors(terms, column, x[rows]) @ shares[:, rows].T
        for rows in row_chunks(len(x), len(terms))
    )
    changes = factors - factors[:, :1]
    return np.array(
        [sums_of(ensemble, used, changes * part[:, None]) for part in np.transpose(met)]
    )


def mean_responses(
    fitted: Fitted, population: Population, column: int, values: Floats, target: Target
) -> Floats:
    """Shape (subgroups, values, draws): the mean response with the column set to each value."""
    if fitted.family.link.is_identity:
        ensemble = fitted.ensemble
        start = _mean_linear_predictor(ensemble, population, column, values[0])
        return start[:, None] + link_differences(ensemble, population, column, values)
    return mean_curves(fitted, population, column, values, [target])[0]


def mean_curves(
    fitted: Fitted, population: Population, column: int, values: Floats, targets: list[Target]
) -> Floats:
    """Shape (targets, subgroups, values, draws): mean responses that share one ``given``."""
    fitted, (x, shares) = fitted.for_targets(targets), population
    n_draws, all_terms = fitted.ensemble.n_draws, fitted.ensemble.terms
    used = terms_on(all_terms, column)
    terms = [all_terms[term] for term in used]
    factors = factors_on(terms, column, values)
    means = np.zeros((len(targets), len(shares), len(values), max(1, n_draws)))
    totals = np.zeros(means.shape[1:])
    cells = _CACHE_FACTOR * max(len(fitted.sums) * n_draws, len(all_terms))
    for rows in progress(list(row_chunks(len(x), cells)), "step"):
        chunk = _set(x[rows], column, values[0])
        design, met = term_values(all_terms, chunk), other_factors(terms, column, chunk)
        start = fitted.in_periods(partial(_linear_predictor, design=design))
        for position, changes in enumerate((factors - factors[:, :1]).T):
            moved = np.flatnonzero(changes)
            weights = changes[moved, None] * met[moved]
            eta = start + fitted.in_periods(partial(sums_of, terms=used[moved], weights=weights))
            chunk[:, column] = values[position]
            parameters = fitted.parameters(chunk, as_draws=n_draws > 0)
            asked = [target.take(rows) for target in targets]
            at_risk = chance_at_risk(fitted.family, eta, parameters, asked[0])
            totals[:, position] += shares[:, rows] @ at_risk
            for mean, found in zip(means, fitted.family.means(eta, parameters, asked), strict=True):
                mean[:, position] += shares[:, rows] @ (at_risk * found)
    return means / totals


def _set(x: Floats, column: int, value: float) -> Floats:
    x = x.copy(order="F")
    x[:, column] = value
    return x


def _linear_predictor(ensemble: Ensemble, design: Floats) -> Floats:
    intercept = ensemble.intercept_draws if ensemble.n_draws else ensemble.intercept
    return intercept + sums_of(ensemble, np.arange(len(design)), design)


def _mean_linear_predictor(
    ensemble: Ensemble, population: Population, column: int, value: float
) -> Floats:
    x, shares = population
    design = sum(
        term_values(ensemble.terms, _set(x[rows], column, value)) @ shares[:, rows].T
        for rows in row_chunks(len(x), len(ensemble.terms))
    )
    return _linear_predictor(ensemble, np.asarray(design))
