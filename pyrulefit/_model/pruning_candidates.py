"""The terms that a pruned model may have: no interaction that the full model does not support.

A rule such as "treated and high risk" is a cheap stand-in for two main effects, and would be read
as a subgroup. So an unsupported rule is replaced by its single conditions.
"""

from collections.abc import Sequence
from functools import cache
from itertools import combinations
from typing import NamedTuple

import numpy as np

from pyrulefit._data.arrays import Floats
from pyrulefit._model.fitted import Fitted
from pyrulefit._terms.factors import Ramp
from pyrulefit._terms.term import Term

_LEVEL_OF_INTERACTIONS = 0.05


class Candidate(NamedTuple):
    """A term, with what the background and the profile hold of it."""

    term: Term
    mean: float
    shares: Floats
    sd: float
    stability: float
    importance: float


def candidates_of(fitted: Fitted) -> list[Candidate]:
    """The model's own terms that may stay, in order, and then conditions of those that may not."""
    ensemble, profile = fitted.ensemble, fitted.profile
    importance = np.abs([output.coef for output in fitted.by_period]).sum(axis=0) * profile.sd
    facts = ensemble.background.means, ensemble.background.shares, profile.sd, profile.stability
    every = list(map(Candidate, ensemble.terms, *facts, importance))
    tests = [output.evidence for output in fitted.ensembles if output.evidence is not None]

    @cache
    def is_supported(first: int, second: int) -> bool:
        p_values = [evidence.of_pair([first], [second]) for evidence in tests]
        return min(p_values, default=0) * len(tests) <= _LEVEL_OF_INTERACTIONS

    kept, dropped = list[Candidate](), list[Candidate]()
    for candidate in every:
        may_stay = all(is_supported(a, b) for a, b in combinations(candidate.term.columns, 2))
        (kept if may_stay else dropped).append(candidate)
    taken = {candidate.term.factors for candidate in kept}
    return kept + [single for single in _conditions(dropped) if single.term.factors not in taken]


def _conditions(rules: Sequence[Candidate]) -> list[Candidate]:
    singles: dict[Term, Candidate] = {}
    for rule in sorted(rules, key=lambda candidate: -candidate.importance):
        for bit, factor in enumerate(rule.term.factors):
            if not isinstance(factor, Ramp) and (term := Term("rule", (factor,))) not in singles:
                met = np.arange(len(rule.shares)) >> bit & 1 == 1
                share = min(1.0, rule.shares[met if rule.term.is_indicator else 1 << bit].sum())
                shares, sd = np.array([1 - share, share]), np.sqrt(share * (1 - share))
                singles[term] = rule._replace(term=term, mean=share, shares=shares, sd=sd)
    return list(singles.values())
