"""All that marginal Shapley values need to know of a background, which holds none of its rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pyrulefit._data.arrays import Floats
from pyrulefit._data.chunks import row_chunks
from pyrulefit._rules.rule import ConditionCache
from pyrulefit._terms.factors import FactorCache
from pyrulefit._terms.term import Term, term_values


@dataclass(frozen=True)
class Background:
    """Each term's mean, and 2^m ``shares`` for each term with m factors but a single slope.

    For a 0/1 term they are the shares of rows with each pattern of conditions met. For any other
    they are the mean products of each subset of its factors.
    """

    means: Floats
    shares: Sequence[Floats]

    @classmethod
    def of(cls, terms: Sequence[Term], x: Floats, weights: Floats | None = None) -> "Background":
        means, shares = np.empty(len(terms)), []
        total = len(x) if weights is None else weights.sum()
        holds, subset_means = ConditionCache(x), _subset_means(terms, x, weights)
        for position, term in enumerate(terms):
            if term.is_ramp:
                values = term_values([term], x)[0]
                # Measuring from one value makes a constant column's mean exact.
                means[position] = values[0] + np.average(values - values[0], weights=weights)
                shares.append(np.empty(0))
                continue
            if term.is_indicator:
                bits = holds.pattern(term.nearest_rule)
                shares.append(np.bincount(bits, weights, 2 ** len(term.factors)) / total)
            else:
                shares.append(subset_means[term])
            means[position] = shares[-1][-1]
        return cls(means, shares)


def _subset_means(terms: Sequence[Term], x: Floats, weights: Floats | None) -> dict[Term, Floats]:
    sums = {t: np.zeros(2 ** len(t.factors)) for t in terms if not (t.is_ramp or t.is_indicator)}
    weights = np.ones(len(x)) if weights is None else weights
    for rows in row_chunks(len(x) if sums else 0, 1024):
        cache = FactorCache(np.asfortranarray(x[rows]))
        for term, total in sums.items():
            total += cache.subset_products(term.factors) @ weights[rows]
    return {term: total / total[0] for term, total in sums.items()}
