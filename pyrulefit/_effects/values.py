"""The values at which a predictor is compared, and the groups that it divides rows into."""

import math
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pyrulefit._data.arrays import Floats, Ints
from pyrulefit._data.errors import InputError, parameter
from pyrulefit._data.messages import listed
from pyrulefit._data.schema import Column, level_label
from pyrulefit._rules.words import rounded
from pyrulefit._study.effects import Effects

MOST_DISCRETE_VALUES = 5
_GRID_SHARES = np.r_[0.01, 0.025, np.linspace(0.05, 0.95, 19), 0.975, 0.99]
_MOST_VALUES = 1000


class RowGroups(NamedTuple):
    """``codes`` has each row's position in ``labels``, or -1 for a gap."""

    codes: Ints
    labels: list[Any]


def quantiles(values: Floats, shares: Any, weights: Floats | None) -> Floats:
    """Quantiles that are observed values, rounded so that a sentence can quote them."""
    found = np.quantile(values, shares, weights=weights, method="inverted_cdf")
    low, high = np.quantile(values, [0.1, 0.9])
    spread = high - low or np.ptp(values) or 1
    return found.round(2 - math.floor(math.log10(spread))).clip(values.min(), values.max())


def default_values(column: Column, values: Floats, weights: Floats | None) -> Floats:
    """A factor's codes, or else the median and then a grid. Of two numbers the lower is first."""
    if column.levels:
        return np.arange(float(len(column.levels)))
    grid = np.unique(values)
    if len(grid) <= 2:
        return grid
    if len(grid) <= MOST_DISCRETE_VALUES:
        median = np.quantile(values, [0.5], weights=weights, method="inverted_cdf")
        return np.r_[median, grid[grid != median]]
    median, usual = (quantiles(values, shares, weights) for shares in ([0.5], _GRID_SHARES))
    # Nearly all rows may have one value.
    grid = np.unique(usual if np.ptp(usual) else quantiles(grid, _GRID_SHARES, None))
    return np.r_[median, grid[grid != median]]


def estimable_values(effects: Effects, name: str, codes: Floats) -> Floats:
    """Those of a predictor's values that the study can compare with one another."""
    if name in effects.absorbed or (effects.kind == "within" and name in effects.between):
        return codes[:0]
    return codes[~effects.is_lone(name, codes)]


def given_values(column: Column, given: Any) -> Floats:
    """The codes of the values that the user listed."""
    values = list(given) if pd.api.types.is_list_like(given) else [given]
    if not 2 <= len(values) <= _MOST_VALUES:
        raise InputError(
            parameter("values") + f" needs from 2 to {_MOST_VALUES:,} values, not {len(values):,}.",
            "List the reference first, and then the values to compare with it.",
        )
    if column.levels and (unknown := [v for v in values if level_label(v) not in column.levels]):
        problem = f"{column.name!r} has no level {listed(unknown)}."
        raise InputError(problem, f"Choose from {listed(column.levels)}.")
    codes = column.encode(pd.Series(values, dtype=object))
    if np.isnan(codes).any():
        raise InputError(parameter("values") + " holds a missing value.", "Leave it out.")
    return codes


def decoded(column: Column, codes: Floats) -> list[Any]:
    return [column.levels[int(code)] for code in codes] if column.levels else codes.tolist()


def groups_of(values: pd.Series, weights: Floats | None = None) -> RowGroups:
    """A group for each level or each of a few numbers. Other numbers are cut into thirds."""
    is_number = pd.api.types.is_numeric_dtype(values) and not pd.api.types.is_bool_dtype(values)
    if not is_number or values.nunique() <= MOST_DISCRETE_VALUES:
        factor = values.astype("category").cat.remove_unused_categories()
        return RowGroups(factor.cat.codes.to_numpy(dtype=int), factor.cat.categories.tolist())
    numbers = values.to_numpy(dtype=float, na_value=np.nan)
    is_known = ~np.isnan(numbers)
    known = numbers[is_known]
    thirds = quantiles(known, [1 / 3, 2 / 3], None if weights is None else weights[is_known])
    cuts = np.unique(np.minimum(thirds, np.unique(known)[-2])).tolist()
    ends = [rounded(cut) for cut in cuts]
    labels = [f"≤ {ends[0]}", *(f"> {a} to {b}" for a, b in pairwise(ends)), f"> {ends[-1]}"]
    present, positions = np.unique(np.searchsorted(cuts, known), return_inverse=True)
    codes = np.full(len(numbers), -1)
    codes[is_known] = positions
    return RowGroups(codes, [labels[position] for position in present])
