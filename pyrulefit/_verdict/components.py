"""The component of a fit that is due to one predictor, or to one pair."""

import functools
from collections import Counter
from collections.abc import Sequence
from itertools import combinations
from typing import Protocol

import numpy as np

from pyrulefit._data.arrays import Floats
from pyrulefit._data.chunks import sampled_rows
from pyrulefit._terms.design import term_moments
from pyrulefit._terms.factors import FactorCache
from pyrulefit._terms.term import Term

Team = tuple[int, ...]
_ROWS_FOR_SIZES = 2000


class FittedTerms(Protocol):
    """One output's linear predictor, at its posterior mean."""

    @property
    def terms(self) -> Sequence[Term]: ...

    @property
    def coef(self) -> Floats: ...

    @property
    def auxiliary_estimates(self) -> dict[str, Floats]: ...

    def predict(self, x: Floats) -> Floats: ...


def strongest_pairs(ensembles: Sequence[FittedTerms], x: Floats, most: int) -> list[Team]:
    sizes: Counter[Team] = Counter()
    terms = ensembles[0].terms
    joint = [position for position, term in enumerate(terms) if len(term.factors) > 1]
    sd = term_moments([terms[k] for k in joint], sampled_rows(x, _ROWS_FOR_SIZES))[1]
    importance = np.abs([e.coef[joint] for e in ensembles]).sum(axis=0) * sd
    for position, size in zip(joint, importance.tolist(), strict=True):
        for pair in combinations(sorted(terms[position].columns), 2):
            sizes[pair] += size
    varies = np.ptp(x, axis=0) > 0
    return [pair for pair, _ in sizes.most_common() if varies[list(pair)].all()][:most]


def fitted_components(ensembles: Sequence[FittedTerms], x: Floats, pairs: Sequence[Team]) -> Floats:
    """Shape (outputs, predictors and then pairs, rows).

    A predictor's component is the fit less its mean over that predictor, so what is left does not
    depend on it. A pair's component is what is lost by averaging over both, beyond each alone.
    """
    terms, coef = ensembles[0].terms, np.array([ensemble.coef for ensemble in ensembles])
    pair_rows = {pair: x.shape[1] + k for k, pair in enumerate(pairs)}
    parts, cache = np.zeros((len(coef), x.shape[1] + len(pairs), len(x))), FactorCache(x)
    mean_of = functools.cache(lambda factor: cache[factor].mean())
    for term, term_coef in zip(terms, coef.T[:, :, None], strict=True):
        factors, columns = term.factors, term.columns
        centred = [cache[factor] - mean_of(factor) for factor in factors]
        teams: list[tuple[int, Team]] = [(column, (k,)) for k, column in enumerate(columns)]
        for pair in combinations(range(len(factors)), 2):
            if (row := pair_rows.get(tuple(sorted(columns[k] for k in pair)))) is not None:
                teams.append((row, pair))
        for row, team in teams:
            sides = (centred[k] if k in team else cache[f] for k, f in enumerate(factors))
            parts[:, row] += term_coef * functools.reduce(np.multiply, sides)
    return parts
