"""Posterior selection: a few terms that stand for the whole ensemble (Hahn and Carvalho, 2015)."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from pyrulefit._data.arrays import Floats, Mask
from pyrulefit._data.chunks import row_chunks, sampled_positions
from pyrulefit._families.family import Feature
from pyrulefit._model.ensemble import Ensemble, RuleSet
from pyrulefit._model.fitted import Fitted
from pyrulefit._model.level import level_shifts, level_targets, mean_levels, shifted
from pyrulefit._model.pruning_candidates import Candidate, candidates_of
from pyrulefit._model.summary import unpenalized_terms
from pyrulefit._model.term_profile import TermProfile
from pyrulefit._rules.linear_fit import forward_steps
from pyrulefit._shrinkage.posterior import Posterior
from pyrulefit._study.study import Study
from pyrulefit._terms.background import Background
from pyrulefit._terms.linear import linear_terms
from pyrulefit._terms.term import Term, term_values

_MOST_ROWS = 10_000
_MOST_CANDIDATES = 2000
# Two models' means differ by much the same in any sample of this size.
_MOST_ROWS_FOR_LEVELS = 3000


def pruned(fitted: Fitted, x: Floats, weights: Floats | None, max_terms: int) -> Fitted:
    """The projection onto a few terms, shifted so that it keeps the mean response over ``x``."""
    weights = np.ones(len(x)) if weights is None else weights
    x, weights = x[weights > 0], weights[weights > 0]
    if len(x) <= 2 * max_terms:
        raise ValueError(
            f"Choosing {max_terms} terms needs more than {2 * max_terms} rows, but X has "
            f"{len(x)}. Pass the training rows, or lower max_terms."
        )
    is_forced = unpenalized_terms(fitted.ensemble, fitted.record.unpenalized)
    sparse, profile, kept = _select_terms(fitted, x, weights, max_terms, is_forced)
    kept *= fitted.record.fit_kept
    record = replace(fitted.record, fit_kept=kept, modifiers=[], predicts_at_estimates=True)
    model = replace(fitted.with_sums(sparse), profile=profile, record=record)
    if not level_targets(fitted, len(x)):
        return model
    rows = sampled_positions(len(x), _MOST_ROWS_FOR_LEVELS)
    x, study = np.asfortranarray(x[rows]), Study(weights[rows])
    return shifted(model, level_shifts(model, x, study, mean_levels(fitted, x, study)))


def _select_terms(
    fitted: Fitted, x: Floats, row_weights: Floats, max_terms: int, is_forced: Mask
) -> tuple[list[Ensemble], TermProfile, float]:
    """The sparse ``sums``, their profile, and the share of the fit's variance that they keep."""
    rows, every = sampled_positions(len(x), _MOST_ROWS), fitted.ensemble.terms
    x = _with_exposure_at_random(fitted, np.asfortranarray(x[rows]))
    shares = row_weights[rows] / row_weights[rows].sum()
    candidates, adjusted = _without_matching(fitted, x, shares)

    def values_of(terms: Sequence[Term]) -> Floats:
        return adjusted(term_values(terms, x))

    fit = adjusted(np.array([ensemble.predict(x) for ensemble in fitted.by_period]))
    forced = {every[position] for position in np.flatnonzero(is_forced).tolist()}
    chosen = _choose(candidates, values_of, shares, fit, max_terms, forced)
    terms = [candidate.term for candidate in chosen]
    basis = values_of(terms)
    project = _projection(basis, shares)
    estimates = project(fit)
    lost = np.mean((fit - estimates[:, :1] - estimates[:, 1:] @ basis) ** 2 @ shares)

    # Each draw's fit is projected, so intervals are those of the best summary by these terms.
    images = [project(values_of(every[part])) for part in row_chunks(len(every), len(x))]
    weights, positions = np.vstack([estimates[:0], *images]), np.arange(len(chosen))
    means, sd, stability = np.reshape([(c.mean, c.sd, c.stability) for c in chosen], (-1, 3)).T
    background, sparse = Background(means, [candidate.shares for candidate in chosen]), []
    estimates = project(adjusted(np.array([ensemble.predict(x) for ensemble in fitted.sums])))
    for ensemble, estimate in zip(fitted.sums, estimates, strict=True):
        draws = ensemble.draws_of(np.arange(len(every)), weights)
        auxiliary = dict(ensemble.auxiliary)
        if "sigma" in auxiliary:
            auxiliary["sigma"] = np.sqrt(auxiliary["sigma"] ** 2 + lost)
        intercepts = ensemble.intercept_draws + draws[0]
        posterior = Posterior(float(estimate[0]), estimate[1:], intercepts, draws[1:].T, auxiliary)
        rule_sets = [RuleSet(positions, posterior)]
        sparse.append(replace(ensemble, terms=terms, rule_sets=rule_sets, background=background))
    variance = np.sum(_centred(fit, shares) ** 2) / len(fit)
    kept = 1 - lost / variance if variance else 1.0
    ones = np.ones(len(chosen))
    return sparse, TermProfile(sd, positions, ones, stability, ones), float(kept)


def _with_exposure_at_random(fitted: Fitted, x: Floats) -> Floats:
    """The rows with any exposure shuffled, so that it absorbs no dropped confounder's effect."""
    if fitted.record.exposure is None:
        return x
    x, column = x.copy(order="F"), fitted.ensemble.schema.names.index(fitted.record.exposure)
    x[:, column] = np.random.default_rng(0).permutation(x[:, column])
    return x


def _without_matching(
    fitted: Fitted, x: Floats, shares: Floats
) -> tuple[list[Candidate], Callable[[Floats], Floats]]:
    """The candidates, and a function that adjusts values for whatever sets were matched on.

    A term on that alone has no odds ratio. It is adjusted for and not kept, so that no other term
    stands in for it.
    """
    candidates, schema = candidates_of(fitted), fitted.ensemble.schema
    absorbed = {schema.names.index(name) for name in fitted.record.effects.absorbed}
    if not (absorbed and fitted.family.supports(Feature.MATCHED_SETS)):
        return candidates, np.asarray
    terms = [c.term for c in candidates if absorbed.issuperset(c.term.columns)]
    nuisance = term_values([*linear_terms(schema, x, sorted(absorbed), 0), *terms], x)
    project, centred = _projection(nuisance, shares), nuisance - (nuisance @ shares)[:, None]
    free = [c for c in candidates if not absorbed.issuperset(c.term.columns)]
    return free, lambda values: values - project(values)[:, 1:] @ centred


def _centred(values: Floats, shares: Floats) -> Floats:
    """Each row less its weighted mean, scaled so that least squares on the result is weighted."""
    # Measuring from one value first makes a constant exactly zero.
    shifted = values - values[:, :1]
    return (shifted - (shifted @ shares)[:, None]) * np.sqrt(shares)


def _projection(basis: Floats, shares: Floats) -> Callable[[Floats], Floats]:
    """Weighted least squares of each row on the basis's rows: an intercept, then slopes."""
    centred, means = _centred(basis, shares), basis @ shares
    sizes = np.linalg.norm(centred, axis=1)
    sizes[sizes == 0] = 1
    inverse = np.linalg.pinv(centred / sizes[:, None]) / sizes

    def project(values: Floats) -> Floats:
        slopes = _centred(values, shares) @ inverse
        return np.column_stack([values @ shares - slopes @ means, slopes])

    return project


def _choose(
    candidates: list[Candidate],
    values_of: Callable[[Sequence[Term]], Floats],
    shares: Floats,
    fit: Floats,
    limit: int,
    always: set[Term],
) -> list[Candidate]:
    is_forced = np.array([candidate.term in always for candidate in candidates], dtype=bool)
    importance = np.array([candidate.importance for candidate in candidates])
    forced = np.flatnonzero(is_forced)
    if len(forced) > limit:
        raise ValueError(
            f"The {len(forced)} unpenalized terms are always kept, so max_terms must be at least "
            f"{len(forced)}."
        )
    others = np.flatnonzero(~is_forced & (importance > 0))
    others = others[np.argsort(-importance[others])[:_MOST_CANDIDATES]]
    held, free = (
        [candidates[k].term for k in positions.tolist()] for positions in (forced, others)
    )
    spanned = _centred(values_of(held), shares)
    basis = np.linalg.qr(spanned[spanned.any(axis=1)].T)[0]
    columns = _centred(np.vstack([fit, values_of(free)]), shares).T
    sizes = np.linalg.norm(columns, axis=0)
    columns -= basis @ (basis.T @ columns)
    # What the kept terms already span leaves only rounding error, which must not be chosen.
    columns[:, np.linalg.norm(columns, axis=0) <= 1e-10 * sizes] = 0
    steps = islice(
        forward_steps(columns[:, len(fit) :], columns[:, : len(fit)].T), limit - len(forced)
    )
    chosen = np.sort(np.r_[forced, others[[position for position, _ in steps]]])
    return [candidates[position] for position in chosen]
