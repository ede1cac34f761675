"""Posterior selection: a few terms that stand for the whole ensemble (Hahn and Carvalho, 2015)."""

from collections.abc import Callable
from dataclasses import replace
from itertools import islice

import numpy as np

from pyrulefit._data.arrays import Floats, Ints, Mask
from pyrulefit._data.chunks import row_chunks, sampled_rows
from pyrulefit._models.ensemble import Ensemble, RuleSet
from pyrulefit._models.merging import TermProfile
from pyrulefit._rules.linear_fit import forward_steps
from pyrulefit._shrinkage.posterior import Posterior
from pyrulefit._terms.term import term_values

_MOST_ROWS = 10_000
_MOST_CANDIDATES = 2000


def select_terms(
    ensemble: Ensemble, profile: TermProfile, x: Floats, max_terms: int, is_forced: Mask
) -> tuple[Ensemble, TermProfile, float]:
    """The sparse ensemble, its profile, and the share of the fit's variance that it keeps."""
    x = sampled_rows(x, _MOST_ROWS)
    fit = ensemble.predict(x)
    chosen = _choose(ensemble, profile, x, fit, max_terms, is_forced)
    terms = [ensemble.terms[place] for place in chosen]
    basis = term_values(terms, x)
    project = _projection(basis)
    estimate = project(fit[None])[0]
    lost = np.mean((fit - estimate[0] - estimate[1:] @ basis) ** 2)

    # Each draw's fit is projected, so intervals are those of the best summary by these terms.
    parts = row_chunks(len(ensemble.terms), len(x))
    images = [project(term_values(ensemble.terms[part], x)) for part in parts]
    weights = np.vstack([np.empty((0, len(estimate))), *images])
    draws = ensemble.draws_of(np.arange(len(ensemble.terms)), weights)
    posterior = Posterior(
        float(estimate[0]),
        estimate[1:],
        ensemble.intercept_draws + draws[0],
        draws[1:].T,
        {name: np.sqrt(own**2 + lost) for name, own in ensemble.auxiliary.items()},
    )
    places = np.arange(len(chosen))
    background = ensemble.background.select(chosen.tolist())
    sparse = replace(
        ensemble, terms=terms, rule_sets=[RuleSet(places, posterior)], background=background
    )
    kept = 1 - lost / fit.var() if np.ptp(fit) > 0 else 1.0
    own = TermProfile(profile.sd[chosen], places, np.ones(len(chosen)), profile.stability[chosen])
    return sparse, own, float(kept)


def _centred(values: Floats) -> Floats:
    # Measuring from one value first makes a constant exactly zero.
    shifted = values - values[:, :1]
    return shifted - shifted.mean(axis=1, keepdims=True)


def _projection(basis: Floats) -> Callable[[Floats], Floats]:
    """Least squares of each row of the argument on the basis's rows: an intercept, then slopes."""
    centred, means = _centred(basis), basis.mean(axis=1)
    sizes = np.linalg.norm(centred, axis=1)
    sizes[sizes == 0] = 1
    inverse = np.linalg.pinv(centred / sizes[:, None]) / sizes

    def project(values: Floats) -> Floats:
        slopes = _centred(values) @ inverse
        return np.column_stack([values.mean(axis=1) - slopes @ means, slopes])

    return project


def _choose(
    ensemble: Ensemble, profile: TermProfile, x: Floats, fit: Floats, limit: int, is_forced: Mask
) -> Ints:
    forced, importance = np.flatnonzero(is_forced), np.abs(ensemble.coef) * profile.sd
    if len(forced) > limit:
        raise ValueError(
            f"The {len(forced)} unpenalized terms are always kept, so max_terms must be at least "
            f"{len(forced)}."
        )
    others = np.flatnonzero(~is_forced & (importance > 0))
    others = others[np.argsort(-importance[others])[:_MOST_CANDIDATES]]
    held, free = ([ensemble.terms[k] for k in places.tolist()] for places in (forced, others))
    spanned = _centred(term_values(held, x))
    basis = np.linalg.qr(spanned[spanned.any(axis=1)].T)[0]
    columns = _centred(np.vstack([fit, term_values(free, x)])).T
    sizes = np.linalg.norm(columns, axis=0)
    columns -= basis @ (basis.T @ columns)
    # What the kept terms already span leaves only rounding error, which must not be chosen.
    columns[:, np.linalg.norm(columns, axis=0) <= 1e-10 * sizes] = 0
    steps = islice(forward_steps(columns[:, 1:], columns[:, 0]), limit - len(forced))
    return np.sort(np.r_[forced, others[[place for place, _ in steps]]])
