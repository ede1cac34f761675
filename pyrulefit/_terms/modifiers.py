"""The interaction of an exposure with a modifier, as weighted sums of rules."""

from itertools import product

import numpy as np

from pyrulefit._data.arrays import Floats
from pyrulefit._data.schema import Schema
from pyrulefit._rules.rule import Condition, Interval, Levels
from pyrulefit._terms.term import Term

# A staircase with this many steps is correlated with a line at about 0.99.
_MOST_STEPS = 12


def product_columns(schema: Schema, x: Floats, first: int, second: int) -> list[dict[Term, float]]:
    """The products of two predictors' regression columns, each as a weight for some rules.

    A rule ensemble has no product of a ramp and a condition, so a staircase stands in for a ramp.
    """
    return [
        {Term("rule", (a, b)): left[a] * right[b] for a, b in product(left, right)}
        for left, right in product(*(_columns(schema, x, column) for column in (first, second)))
    ]


def _columns(schema: Schema, x: Floats, column: int) -> list[dict[Condition, float]]:
    if levels := schema.columns[column].levels:
        return [{Levels(column, (code,)): 1.0} for code in range(1, len(levels))]
    values = x[:, column][~np.isnan(x[:, column])]
    cuts = np.unique(values)
    if len(cuts) > _MOST_STEPS + 1:
        cuts = np.unique(np.quantile(values, np.linspace(0, 1, _MOST_STEPS + 2), method="lower"))
    cuts = cuts[:-1]
    steps = cuts.searchsorted(values)
    heights = np.diff(np.bincount(steps, values) / np.bincount(steps))
    conditions = [Interval(column, lower=cut) for cut in cuts.tolist()]
    return [dict(zip(conditions, heights.tolist(), strict=True))]
