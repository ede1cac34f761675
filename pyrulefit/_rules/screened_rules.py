"""The rules of ``rules="auto"``: steps and grids at quantiles, and trees that stop early.

A cut that is chosen to fit the outcome, and then fitted to that outcome, is too sure of itself.
Cuts at quantiles are free of that, so they do most of the work. Trees add exact thresholds and
deeper interactions, for only as long as rows that they have not seen agree.
"""

from collections.abc import Iterator
from itertools import product

import numpy as np

from pyrulefit._data.schema import Schema
from pyrulefit._families.sample import Sample
from pyrulefit._rules.cart import CartGrower, in_safe_units
from pyrulefit._rules.cleaning import RuleFilter
from pyrulefit._rules.linear_fit import linear_residuals
from pyrulefit._rules.rule import Rule
from pyrulefit._rules.screening import screen
from pyrulefit._rules.source import RuleSource
from pyrulefit._rules.tree import Split, cut_at, part_levels, spread_cuts

_MOST_ROWS = 40_000
_MOST_CELLS = 10_000_000
_SCREENED_SHARE = 0.8
_STEPS = 10
# In a narrow table the other predictors get a few steps too, or an effect that is too weak to
# pass the screen would have an interval that rules it out.
_FEW_STEPS = 3
_MOST_IN_NARROW_TABLE = 30
_GRID_CUTS = 3
_MOST_TREES = 60
_LEARNING_RATE = 0.1
_MOST_ROWS_PER_TREE = 5_000
_LEAST_SUPPORT = 0.02
_ROWS_THAT_SUFFICE = 100


class ScreenedRules(RuleSource):
    """Not public, so that "auto" can stay the recipe that measures best."""

    def _check(self) -> None:
        pass

    def _admit(self, rules: list[Rule], seen: RuleFilter) -> list[Rule]:
        return seen.keep(rules, min(_LEAST_SUPPORT, _ROWS_THAT_SUFFICE / len(seen.x)))

    def _propose(self, sample: Sample, seed: int) -> Iterator[list[Rule]]:
        generator = np.random.default_rng(seed)
        n_rows = min(_MOST_ROWS, max(1000, _MOST_CELLS // len(sample.schema)))
        sample = sample.take(generator.permutation(len(sample))[:n_rows])
        found = screen(sample.take(np.arange(round(_SCREENED_SHARE * len(sample)))))
        is_narrow = len(sample.schema) <= _MOST_IN_NARROW_TABLE
        rules: list[Rule] = []
        for place in range(len(sample.schema)) if is_narrow else found.predictors:
            n_cuts = _STEPS if place in found.predictors else _FEW_STEPS
            rules += [(split.right,) for split in _splits(sample, place, n_cuts, generator)]
        for pair in found.pairs:
            grid = (_splits(sample, place, _GRID_CUTS, generator) for place in pair)
            rules += [corner for splits in product(*grid) for corner in product(*splits)]
        yield rules + _boosted(sample, found.predictors, generator)


def _splits(sample: Sample, place: int, n_cuts: int, generator: np.random.Generator) -> list[Split]:
    column, values = sample.schema.columns[place], sample.x[:, place]
    if column.kind != "factor":
        distinct = np.unique(values)
        is_coarse = len(distinct) <= n_cuts + 1
        cuts = distinct[:-1] if is_coarse else spread_cuts(values, n_cuts, generator.random())
        return [cut_at(place, column, cut) for cut in cuts.tolist()]
    every = np.arange(len(column.levels))
    counts = np.bincount(values.astype(int), minlength=len(every))
    commonest = np.argsort(-counts, kind="stable")[: 1 if len(every) == 2 else 2 * n_cuts]
    return [part_levels(place, np.delete(every, code), every) for code in commonest]


def _boosted(sample: Sample, places: list[int], generator: np.random.Generator) -> list[Rule]:
    """The rules of trees on a linear fit's residuals, up to the last that helps unseen rows."""
    if not places:
        return []
    residual = in_safe_units(linear_residuals(sample).y)
    schema = Schema(tuple(sample.schema.columns[place] for place in places))
    grower = CartGrower(Sample(schema, sample.x[:, places], residual), generator)
    trees, gains = [], [0.0]
    for _ in range(_MOST_TREES):
        rows = grower.subsample(min(0.5, _MOST_ROWS_PER_TREE / len(sample)))
        tree, rules = grower.grow(rows, residual[rows], max_depth=3, min_samples_leaf=10)
        before, residual = residual, residual - _LEARNING_RATE * tree.predict(grower.features)
        gains.append(np.delete(before**2 - residual**2, rows).sum())
        trees.append(rules)
    return [
        tuple(condition._replace(column=places[condition.column]) for condition in rule)
        for rules in trees[: np.argmax(np.cumsum(gains))]
        for rule in rules
    ]
