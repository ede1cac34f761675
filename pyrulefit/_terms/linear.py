"""The terms on one predictor: winsorized linear terms, dummies and hinges."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np

from pyrulefit._data.arrays import Floats
from pyrulefit._data.schema import Schema
from pyrulefit._rules.rule import Interval, Levels, Rule
from pyrulefit._rules.tree import spread_cuts
from pyrulefit._terms.factors import Ramp
from pyrulefit._terms.term import Term

_MOST_HINGED = 50


def linear_terms(
    schema: Schema, x: Floats, positions: Sequence[int], winsorize: float
) -> list[Term]:
    """One term for a numeric predictor, and one for each level but the first of a factor."""
    terms = []
    for position in positions:
        column = schema.columns[position]
        if column.is_numeric:
            terms.append(Term("linear", (_clipping(position, x[:, position], winsorize),)))
        terms += [
            Term("level", (Levels(position, (code,)),)) for code in range(1, len(column.levels))
        ]
    return terms


def _clipping(column: int, values: Floats, share: float) -> Ramp:
    if share == 0:
        return Ramp(column)
    lower, upper = np.nanquantile(values, [share, 1 - share]).tolist()
    return Ramp(column, lower, upper) if lower < upper else Ramp(column)


def hinge_terms(x: Floats, rules: Sequence[Rule], n_knots: int, offset: float) -> list[Term]:
    """Changes of slope: as many for a numeric predictor as the rules have cuts, up to ``n_knots``.

    The knots are evenly spaced quantiles, moved along by ``offset`` so that pooled rule sets
    differ in them too. A hinge opens towards the fewer rows, which leaves the linear term as
    the slope in the middle of the data.
    """
    intervals = [c for rule in rules for c in rule if isinstance(c, Interval)]
    cuts = {(c.column, end) for c in intervals for end in (c.lower, c.upper) if math.isfinite(end)}
    terms = []
    for column, n_cuts in sorted(Counter(c for c, _ in sorted(cuts)).most_common(_MOST_HINGED)):
        values = x[:, column]
        knots = spread_cuts(values, min(n_cuts, n_knots), offset)
        for knot in knots[(values.min() < knots) & (knots < values.max())].tolist():
            opens_upwards = np.count_nonzero(values > knot) <= np.count_nonzero(values < knot)
            side = Ramp(column, lower=knot) if opens_upwards else Ramp(column, upper=knot)
            terms.append(Term("hinge", (side,)))
    return terms
