"""All that marginal Shapley values need to know of a background, which holds none of its rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pyrulefit._data.arrays import Floats
from pyrulefit._rules.rule import ConditionCache
from pyrulefit._terms.term import Term, term_values


@dataclass(frozen=True)
class Background:
    """Each term's mean, and for a rule the share of rows with each pattern of conditions met."""

    means: Floats
    shares: Sequence[Floats]

    @classmethod
    def of(cls, terms: Sequence[Term], x: Floats, weights: Floats | None = None) -> "Background":
        means, shares = np.empty(len(terms)), []
        total = len(x) if weights is None else weights.sum()
        holds = ConditionCache(x)
        for position, term in enumerate(terms):
            if term.is_ramp:
                values = term_values([term], x)[0]
                # Measuring from one value makes a constant column's mean exact.
                means[position] = values[0] + np.average(values - values[0], weights=weights)
                shares.append(np.empty(0))
            else:
                bits = holds.pattern(term.conditions)
                shares.append(np.bincount(bits, weights, 2 ** len(term.conditions)) / total)
                means[position] = shares[-1][-1]
        return cls(means, shares)
