"""The component of a fit that is due to one predictor, or to one pair."""

from collections import Counter
from collections.abc import Sequence
from itertools import combinations
from typing import Protocol

import numpy as np

from pyrulefit._data.arrays import Floats
from pyrulefit._rules.rule import ConditionCache
from pyrulefit._terms.background import Background
from pyrulefit._terms.term import Term, term_values

Team = tuple[int, ...]


class FittedTerms(Protocol):
    """One output's linear predictor, at its posterior mean."""

    @property
    def terms(self) -> Sequence[Term]: ...

    @property
    def coef(self) -> Floats: ...

    @property
    def background(self) -> Background: ...

    @property
    def auxiliary_estimates(self) -> dict[str, Floats]: ...

    def predict(self, x: Floats) -> Floats: ...


def strongest_pairs(ensembles: Sequence[FittedTerms], most: int) -> list[Team]:
    sizes: Counter[Team] = Counter()
    first = ensembles[0]
    support = first.background.means.clip(0, 1)
    importance = np.abs([e.coef for e in ensembles]).sum(axis=0) * np.sqrt(support * (1 - support))
    for term, size in zip(first.terms, importance.tolist(), strict=True):
        for pair in combinations(sorted(term.columns), 2):
            sizes[pair] += size
    return [pair for pair, _ in sizes.most_common(most)]


def fitted_components(ensembles: Sequence[FittedTerms], x: Floats, pairs: Sequence[Team]) -> Floats:
    """Shape (outputs, predictors and then pairs, rows).

    A predictor's component is the fit less its mean over that predictor, so what is left does not
    depend on it. A pair's component is what is lost by averaging over both, beyond each alone.
    """
    terms, coef = ensembles[0].terms, np.array([ensemble.coef for ensemble in ensembles])
    pair_rows = {pair: x.shape[1] + k for k, pair in enumerate(pairs)}
    parts, holds = np.zeros((len(coef), x.shape[1] + len(pairs), len(x))), ConditionCache(x)
    shares: dict[object, float] = {}
    for term, term_coef in zip(terms, coef.T[:, :, None], strict=True):
        if term.is_ramp:
            values = term_values([term], x)[0]
            parts[:, term.ramp.column] += term_coef * (values - values.mean())
            continue
        rule, columns = term.conditions, term.columns
        for condition in rule:
            if condition not in shares:
                shares[condition] = np.count_nonzero(holds[condition]) / len(x)
        bits = holds.pattern(rule).astype(np.intp)
        teams: list[tuple[int, Team]] = [(column, (k,)) for k, column in enumerate(columns)]
        for pair in combinations(range(len(rule)), 2):
            if (row := pair_rows.get(tuple(sorted(columns[k] for k in pair)))) is not None:
                teams.append((row, pair))
        for row, team in teams:
            table = [0.0] * 2 ** len(rule)
            _fill(table, len(table) - 1, [(1 << k, shares[rule[k]]) for k in team], 1.0)
            parts[:, row] += (term_coef * table).take(bits, axis=1)
    return parts


def _fill(table: list[float], pattern: int, team: list[tuple[int, float]], value: float) -> None:
    """The rule's value at each pattern, with the team's conditions less their means."""
    if not team:
        table[pattern] = value
        return
    (bit, share), *others = team
    _fill(table, pattern, others, value * (1 - share))
    _fill(table, pattern - bit, others, -value * share)
