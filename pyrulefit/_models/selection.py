"""Posterior selection: a few terms that stand for the whole ensemble (Hahn and Carvalho, 2015)."""

from dataclasses import replace
from itertools import islice

import numpy as np

from pyrulefit._data.arrays import Floats, Ints, Mask
from pyrulefit._data.chunks import row_chunks, spaced_rows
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
    x = spaced_rows(x, _MOST_ROWS)
    fit = ensemble.predict(x)
    chosen = _choose(ensemble, profile, x, fit, max_terms, is_forced)
    terms = [ensemble.terms[place] for place in chosen]
    basis = np.vstack([np.ones(len(x)), term_values(terms, x)])
    sizes = np.maximum(np.linalg.norm(basis, axis=1), 1e-300)
    projector = np.linalg.pinv(basis / sizes[:, None]) / sizes
    estimate = fit @ projector
    lost = np.mean((fit - estimate @ basis) ** 2)

    # Each draw's fit is projected, so intervals are those of the best summary by these terms.
    parts = row_chunks(len(ensemble.terms), len(x))
    images = [term_values(ensemble.terms[part], x) @ projector for part in parts]
    weights = np.vstack([np.empty((0, len(basis))), *images])
    draws = ensemble.draws_of(np.arange(len(ensemble.terms)), weights)
    posterior = Posterior(
        float(estimate[0]),
        estimate[1:],
        ensemble.intercept_draws + draws[0],
        draws[1:].T,
        np.sqrt(ensemble.sigma_draws**2 + lost),
    )
    places = np.arange(len(chosen))
    background = ensemble.background.select(chosen.tolist())
    sparse = replace(
        ensemble, terms=terms, rule_sets=[RuleSet(places, posterior)], background=background
    )
    kept = 1 - lost / fit.var() if np.ptp(fit) > 0 else 1.0
    own = TermProfile(profile.sd[chosen], places, np.ones(len(chosen)), profile.stability[chosen])
    return sparse, own, float(kept)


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
    held = np.vstack([np.ones(len(x)), term_values([ensemble.terms[k] for k in forced], x)])
    basis = np.linalg.qr(held.T)[0]
    columns = np.vstack([fit, term_values([ensemble.terms[k] for k in others], x)]).T
    sizes = np.linalg.norm(columns, axis=0)
    columns -= basis @ (basis.T @ columns)
    # What the kept terms already span leaves only rounding error, which must not be chosen.
    columns[:, np.linalg.norm(columns, axis=0) <= 1e-10 * sizes] = 0
    steps = islice(forward_steps(columns[:, 1:], columns[:, 0]), limit - len(forced))
    return np.sort(np.r_[forced, others[[place for place, _ in steps]]])
