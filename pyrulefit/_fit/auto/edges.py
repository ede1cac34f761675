"""Gradual edges for the rules on several predictors.

Most real interactions are smooth, and sharp rules draw them as staircases. A gradual edge is
centred on one of a few fixed quantiles, so that rules and rule sets share their edges.
"""

import math
from collections.abc import Sequence
from functools import cache

import numpy as np

from pyrulefit._data.arrays import Floats
from pyrulefit._data.chunks import sampled_rows
from pyrulefit._fit.auto.tuning import TUNING
from pyrulefit._rules.rule import Condition, Interval, Rule
from pyrulefit._terms.factors import Factor, Ramp
from pyrulefit._terms.term import Term

_QUANTILES = 20
# With fewer distinct values on its way, a ramp would be a step or two at arbitrary heights.
_LEAST_VALUES = 8


def with_gradual_edges(
    x: Floats, rules: Sequence[Rule], sharp_share: float, seed: int
) -> list[Term]:
    """One term for each rule. A share of the edges stay sharp, since some thresholds are real."""
    x, generator = sampled_rows(x, TUNING.most_rows), np.random.default_rng(seed)
    ordered = cache(lambda column: np.sort(x[:, column]))
    stretch = cache(lambda column, centre: _stretch(ordered(column), centre))

    def softened(condition: Condition) -> Factor:
        if not isinstance(condition, Interval) or generator.random() < sharp_share:
            return condition
        column, lower, upper, *_ = condition
        if math.isfinite(lower) and math.isfinite(upper):
            return condition
        is_rising = math.isfinite(lower)
        share = ordered(column).searchsorted(lower if is_rising else upper, "right") / len(x)
        ends = stretch(column, round(share * _QUANTILES))
        return Ramp(column, *ends, "rising" if is_rising else "falling") if ends else condition

    return [Term.of(list(map(softened, rule)) if len(rule) > 1 else rule) for rule in rules]


def _stretch(ordered: Floats, centre: int) -> tuple[float, float] | None:
    """The ends of the edge at one of the quantiles, or None if it must stay sharp."""
    share = centre / _QUANTILES
    reach = min(TUNING.reach_of_an_edge, share, 1 - share)
    first, last = (round((share + side * reach) * (len(ordered) - 1)) for side in (-1, 1))
    if np.count_nonzero(np.diff(ordered[first : last + 1])) < _LEAST_VALUES:
        return None
    return float(ordered[first]), float(ordered[last])
