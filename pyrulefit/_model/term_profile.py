"""Finding the near-equal terms of pooled rule sets, so that a summary can show each idea once."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pyrulefit._data.arrays import Floats, Ints
from pyrulefit._data.chunks import sampled_rows
from pyrulefit._model.ensemble import Ensemble
from pyrulefit._rules.rule import evaluate
from pyrulefit._terms.design import term_moments
from pyrulefit._terms.term import term_values

_LEAST_CORRELATION = 0.8
_MOST_LEADERS = 300
_MOST_ROWS = 1500


@dataclass(frozen=True)
class TermProfile:
    """What the training rows say of each term, beyond its mean.

    ``leader`` is the term that it is merged into, with ``sign`` -1 if it is nearly that term's
    complement. ``stability`` is the share of rule sets with a term of the same leader.
    ``net`` is the share of its size that its like, on the same predictors, do not cancel.
    """

    sd: Floats
    leader: Ints
    sign: Floats
    stability: Floats
    net: Floats


def profile_terms(
    ensembles: Sequence[Ensemble],
    x: Floats,
    weights: Floats | None = None,
    unpenalized: Sequence[int] = (),
) -> TermProfile:
    """One profile for the terms that the outputs share.

    The levels of ``unpenalized`` predictors absorb nothing, and so stay their average effects.
    """
    ensemble, sizes = ensembles[0], np.abs([output.coef for output in ensembles]).sum(axis=0)
    sd, size = term_moments(ensemble.terms, x, weights)[1], len(ensemble.terms)
    some = sampled_rows(x, _MOST_ROWS)
    net = _net_shares(ensembles, some)
    if len(ensemble.rule_sets) == 1:
        return TermProfile(sd, np.arange(size), np.ones(size), np.full(size, np.nan), net)
    leader, sign = _merge(ensemble, some, sizes * sd, unpenalized)
    has_idea = [np.isin(leader, leader[rule_set.places]) for rule_set in ensemble.rule_sets]
    return TermProfile(sd, leader, sign, np.mean(has_idea, axis=0), net)


def _net_shares(ensembles: Sequence[Ensemble], x: Floats) -> Floats:
    """For the terms of one kind on the same predictors, the SD of their sum over their summed SDs.

    A smooth curve or interaction is multiplied out into overlapping terms that largely cancel.
    """
    terms, groups = ensembles[0].terms, defaultdict(list)
    for place, term in enumerate(terms):
        groups[term.prior_group, frozenset(term.columns)].append(place)
    rule_sets = [rule_set for ensemble in ensembles for rule_set in ensemble.rule_sets]
    coef, shares = np.zeros((len(rule_sets), len(terms))), np.ones(len(terms))
    for row, rule_set in zip(coef, rule_sets, strict=True):
        row[rule_set.places] = rule_set.posterior.coef
    for places in (places for places in groups.values() if len(places) > 1):
        values, own = term_values([terms[place] for place in places], x), coef[:, places]
        if (gross := (np.abs(own) @ values.std(axis=1)).sum()) > 0:
            shares[places] = min(1, (own @ values).std(axis=1).sum() / gross)
    return shares


def _merge(
    ensemble: Ensemble, x: Floats, importance: Floats, unpenalized: Sequence[int]
) -> tuple[Ints, Floats]:
    """Each term's leader and sign: from the most important down, each absorbs its near copies."""
    terms = ensemble.terms
    fired = evaluate([term.nearest_rule for term in terms], x).astype(np.float32)
    fired -= fired.mean(axis=1, keepdims=True)
    fired /= np.maximum(np.linalg.norm(fired, axis=1, keepdims=True), 1e-9)
    # A hinge is compared by the rows on its sloping side, and only with its own predictor's.
    hinged = np.array([term.columns[0] if term.kind == "hinge" else -1 for term in terms])
    is_rule = np.array([term.prior_group == "rule" for term in terms], dtype=bool)
    is_level = np.array(
        [t.kind == "level" and t.columns[0] not in unpenalized for t in terms], dtype=bool
    )
    leader, sign = np.arange(len(terms)), np.ones(len(terms))
    is_free = is_rule | (hinged >= 0)
    candidates = np.lexsort([-importance, ~is_level])
    candidates = candidates[(is_free | is_level)[candidates]][: _MOST_LEADERS + is_level.sum()]
    for candidate, correlation in zip(candidates, fired[candidates] @ fired.T, strict=True):
        if not (is_free[candidate] or is_level[candidate]):
            continue
        closeness = correlation if hinged[candidate] >= 0 else np.abs(correlation)
        # A level takes in only the rules that are that level again.
        least = 0.9999 if is_level[candidate] else _LEAST_CORRELATION
        members = is_free & (hinged == hinged[candidate]) & (closeness >= least)
        leader[members], sign[members] = candidate, np.sign(correlation[members])
        is_free &= ~members
    return leader, sign
