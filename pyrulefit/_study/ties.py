"""Columns that cannot stay as they are when one predictor is set to another value.

A pattern counts only if chance would give it less than once in a million tables, by a union bound
over the columns and over the functions that could have been found.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import gammaln
from scipy.stats import rankdata
from sklearn.tree import DecisionTreeClassifier

from pyrulefit._data.arrays import Floats, Ints, Mask
from pyrulefit._data.schema import Column, Schema

_LOG_ODDS_AGAINST_CHANCE = 14
_MOST_ROWS, _LEAST_ROWS, _MOST_CELLS = 5000, 200, 1_000_000
_FEW_VALUES = 5
_MOST_TURNS, _MOST_LEAVES, _LEAST_RUN = 3, 8, 15
_MOST_CANDIDATES = 100
_ROWS_PER_REGRESSOR, _LEAST_UNUSUAL_ROWS = 4, 20
# A residual this small beside the spread is the rounding of a recorded value.
_ROUNDING = 0.015


@dataclass(frozen=True)
class Tie:
    """How some ``columns`` are bound to a predictor.

    They are "derived" from it, or are its "source", or are "joint" with it in one equation.
    A "constant" tie has two columns, of which one is the predictor: wherever the first has the code
    ``level``, the second has the code ``value``, where None is a gap. It ``is_exclusive`` if no
    other row has that value, and ``is_absence`` if the value says that the thing does not exist
    there, as a dose of 0 among the unexposed does.
    """

    kind: Literal["derived", "source", "joint", "constant"]
    columns: list[str]
    level: float | None = None
    value: float | None = None
    is_exclusive: bool = False
    is_absence: bool = False

    def has_value(self, codes: Floats) -> Mask:
        return np.isnan(codes) if self.value is None else codes == self.value


def find_ties(schema: Schema, x: Floats, column: int, blocks: Ints | None = None) -> list[Tie]:
    """The ties of one column to the others. ``x`` has its gaps.

    If the column is constant within ``blocks``, such as clusters, each block counts as one row.
    """
    x = x[_rows(x[:, column], blocks, len(schema))]
    own, names, ties = x[:, column], schema.names, list[Tie]()
    if len(schema) < 2 or not len(own) or not np.ptp(own):
        return []
    needed = _LOG_ODDS_AGAINST_CHANCE + np.log(len(schema) - 1)
    about, free = schema.columns[column], []
    for other in _candidates(x, column):
        theirs, values = schema.columns[other], x[:, other]
        found = [
            *_constant_ties(theirs, values, about, own, needed, is_own=False),
            *_constant_ties(about, own, theirs, values, needed, is_own=True),
        ]
        if not any(tie.is_absence for tie in found):
            if _is_function(values, theirs, own, about, needed):
                found = [Tie("derived", [names[other]])]
            elif _is_function(own, about, values, theirs, needed):
                found = [Tie("source", [names[other]])]
        ties += found
        if all(tie.kind == "constant" and not tie.is_absence for tie in found):
            free.append(other)
    numbers = np.array([k for k in free if schema.columns[k].is_numeric], dtype=int)
    if about.is_numeric and len(joint := numbers[_in_equation(own, x[:, numbers])]):
        return [*ties, Tie("joint", [names[k] for k in joint])]
    if len(source := np.array(free, dtype=int)[_in_definition(own, x[:, free], needed)]):
        return [*ties, Tie("source", [names[k] for k in source])]
    return ties


def _rows(values: Floats, blocks: Ints | None, n_columns: int) -> Ints:
    """The rows to search: those with a value, and a random part of a large table."""
    rows = np.flatnonzero(~np.isnan(values))
    if blocks is not None:
        _, firsts, places = np.unique(blocks[rows], return_index=True, return_inverse=True)
        if (values[rows] == values[rows[firsts]][places]).all():
            rows = rows[firsts]
    size = int(np.clip(_MOST_CELLS // max(1, n_columns), _LEAST_ROWS, _MOST_ROWS))
    return rows if len(rows) <= size else np.random.default_rng(0).choice(rows, size, replace=False)


def _candidates(x: Floats, column: int) -> list[int]:
    """The other columns. Of a wide table, those that go most with this one, or with its square."""
    others = np.delete(np.arange(x.shape[1]), column)
    if len(others) <= _MOST_CANDIDATES:
        return others.tolist()
    # A gap counts as the highest value, since a column may be missing in all the unexposed.
    ranks = rankdata(np.nan_to_num(x, nan=np.inf), axis=0)
    ranks -= ranks.mean(axis=0)
    ranks /= np.linalg.norm(ranks, axis=0).clip(1)
    square = ranks[:, column] ** 2 - np.mean(ranks[:, column] ** 2)
    shapes = np.array([ranks[:, column], square / max(np.linalg.norm(square), 1e-9)])
    sizes = np.abs(shapes @ ranks[:, others]).max(axis=0)
    return np.sort(others[np.argsort(-sizes)[:_MOST_CANDIDATES]]).tolist()


def _log_arrangements(counts: Sequence[float] | np.ndarray) -> float:
    """The logarithm of the number of orders in which values with these counts can stand."""
    return float(gammaln(np.sum(counts) + 1) - gammaln(np.add(counts, 1)).sum())


def _constant_ties(
    by: Column, groups: Floats, about: Column, values: Floats, needed: float, *, is_own: bool
) -> Iterator[Tie]:
    """A tie for each level of ``by``, or the lowest of many numbers, that fixes ``about``."""
    is_known = ~np.isnan(groups)
    groups, values = groups[is_known], np.nan_to_num(values[is_known], nan=np.inf)
    levels = np.unique(groups)
    is_discrete = not by.is_numeric or len(levels) <= _FEW_VALUES
    for level in levels if is_discrete else levels[:1]:
        inside = values[groups == level]
        # A few gaps among the unexposed do not hide that all their doses are 0.
        inside = inside if np.isinf(inside).all() else inside[np.isfinite(inside)]
        if (inside != (value := inside[0])).any():
            continue
        pool = values if np.isinf(value) else values[np.isfinite(values)]
        size, n_alike = len(inside), int(np.sum(pool == value))
        surprise = _log_arrangements([size, len(pool) - size])
        surprise -= _log_arrangements([size, n_alike - size])
        if surprise <= needed + np.log(len(levels) if is_discrete else 1):
            continue
        is_exclusive, is_two_valued = n_alike == size, len(np.unique(pool)) == 2
        is_none = np.isinf(value) or (value == 0 if about.is_numeric else is_exclusive)
        is_none |= about.levels == ("FALSE", "TRUE") and value == 0
        # Two yes/no columns that exclude each other, as a drug and its contraindication do, limit
        # the overlap. So does a centre that gave nobody a dose.
        if is_own:
            is_absence = is_none
            if is_two_valued and np.isfinite(value):
                is_absence &= level == levels[0] and (is_discrete or is_exclusive)
        else:
            is_absence = is_none and not is_two_valued and len(levels) == 2
        code = None if np.isinf(value) else float(value)
        names = [by.name, about.name]
        yield Tie("constant", names, float(level), code, is_exclusive, bool(is_absence))


def _is_function(values: Floats, about: Column, inputs: Floats, of: Column, needed: float) -> bool:
    """Whether ``values`` are a look-up of a few ``inputs``, or a simple curve or steps of many."""
    is_known = ~np.isnan(values + inputs)
    values, inputs = values[is_known], inputs[is_known]
    distinct, firsts, places = np.unique(inputs, return_index=True, return_inverse=True)
    curve = values[firsts]
    if len(distinct) < 2 or (values != curve[places]).any():
        return False
    counts = np.unique(values, return_counts=True)[1]
    if not of.is_numeric or len(distinct) <= _FEW_VALUES:
        return bool(_log_arrangements(counts) - len(distinct) * np.log(len(counts)) > needed)
    steps = np.sign(np.diff(curve))
    steps = steps[steps != 0]
    if not (n_turns := np.count_nonzero(np.diff(steps))):
        return _log_arrangements(counts) > needed + 1
    # Rows that share an input may be one cluster, so a curve with turns has to hold over inputs.
    if about.is_numeric and len(counts) > _FEW_VALUES:
        if n_turns > _MOST_TURNS:
            return False
        log_functions = len(distinct) * np.log(n_turns + 1)
    else:
        # Under a steep but random assignment, strays make short runs near the threshold.
        runs = np.r_[0, np.diff(curve) != 0].cumsum()
        if len(steps) >= len(counts) and np.bincount(runs[places]).min() < _LEAST_RUN:
            return False
        log_functions = (len(steps) + 1) * np.log(len(distinct) * len(counts))
    arrangements = _log_arrangements(np.unique(curve, return_counts=True)[1])
    return bool(arrangements - log_functions > needed)


def _in_equation(own: Floats, x: Floats) -> Ints:
    """The columns with which ``own`` forms a sum, a product of powers or an interaction."""
    # Columns join in the order of their gaps, while half of the rows stay complete.
    order = np.argsort(np.isnan(x).sum(axis=0), kind="stable")
    kept = np.sort(
        order[np.logical_or.accumulate(np.isnan(x[:, order]), axis=1).mean(axis=0) < 0.5]
    )
    is_complete = ~np.isnan(x[:, kept]).any(axis=1)
    table = np.unique(np.column_stack([own, x[:, kept]])[is_complete], axis=0)
    own, x = table[:, 0], table[:, 1:]
    if not len(own) or np.sum(own != np.median(own)) < _LEAST_UNUSUAL_ROWS:
        return kept[:0]
    found = _in_sum(own, x)
    if not len(found) and own.min() > 0:
        positive = np.flatnonzero(x.min(axis=0) > 0)
        found = positive[_in_sum(np.log(own), np.log(x[:, positive]))]
    if not len(found):
        rows = slice(None, None, max(1, len(own) // _LEAST_ROWS))
        products, columns = (own[:, None] * x)[rows, :, None], x[rows, None]
        is_product = np.isclose(products, columns, rtol=1e-3, atol=0).all(axis=0)
        is_moved = (products != 0) & ~np.isclose(products, x[rows, :, None], rtol=0.01)
        is_product &= is_moved.sum(axis=0) >= _LEAST_UNUSUAL_ROWS
        found = np.unique(np.nonzero(is_product))
    return kept[found]


def _in_sum(own: Floats, x: Floats) -> Ints:
    """The columns of an exact linear regression, among those most correlated with ``own``."""
    varying = np.flatnonzero(np.ptp(x, axis=0))
    design = (x[:, varying] - x[:, varying].mean(axis=0)) / x[:, varying].std(axis=0)
    centred, room = own - own.mean(), len(own) // _ROWS_PER_REGRESSOR
    chosen = np.sort(np.argsort(-np.abs(centred @ design))[:room])
    slopes = np.linalg.lstsq(design[:, chosen], centred)[0]
    # A wild code that two columns share would pass for an equation beside the standard deviation.
    spread = min(own.std(), np.ptp(np.quantile(own, [0.25, 0.75])) or np.inf)
    is_exact = (centred - design[:, chosen] @ slopes).std() < _ROUNDING * spread
    return varying[chosen[is_exact & (np.abs(slopes) > 2 * _ROUNDING * spread)]]


def _in_definition(own: Floats, x: Floats, needed: float) -> Ints:
    """The columns of a few thresholds that decide ``own``, as two pressures do hypertension."""
    _, classes, counts = np.unique(own, return_inverse=True, return_counts=True)
    if len(counts) > _FEW_VALUES or x.shape[1] < 2:
        return np.zeros(0, dtype=int)
    # Ranks, since the tree computes in single precision.
    ranks = np.column_stack([np.unique(values, return_inverse=True)[1] for values in x.T])
    tree = DecisionTreeClassifier(
        max_leaf_nodes=_MOST_LEAVES, min_samples_leaf=_LEAST_RUN, random_state=0
    ).fit(ranks, classes)
    used = tree.tree_.feature[tree.tree_.feature >= 0]
    log_functions = len(used) * np.log(2 * x.size * len(counts))
    is_exact = (tree.predict(ranks) == classes).all()
    return np.unique(
        used if is_exact and _log_arrangements(counts) - log_functions > needed else used[:0]
    )
