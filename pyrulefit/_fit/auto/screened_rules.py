"""The rules of ``rules="auto"``: steps and grids at quantiles, and trees that stop early.

A cut that is chosen to fit the outcome, and then fitted to that outcome, is too sure of itself.
Cuts at quantiles are free of that, so they do most of the work. Trees add exact thresholds and
deeper interactions, for only as long as rows that they have not seen agree.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np

from pyrulefit._fit.auto.boosting import boosted_rules
from pyrulefit._fit.auto.jumps import jump_rules
from pyrulefit._fit.auto.screening import screen
from pyrulefit._fit.auto.tuning import TUNING, Style
from pyrulefit._rules.cleaning import RuleFilter
from pyrulefit._rules.linear_fit import linear_residuals
from pyrulefit._rules.rule import Rule
from pyrulefit._rules.source import RuleSource
from pyrulefit._rules.tree import Split, cut_at, part_levels, spread_cuts
from pyrulefit._study.least_squares import LeastSquares
from pyrulefit._study.sample import Sample


class Found(NamedTuple):
    """The rules, with the predictors and pairs that passed the screen, the strongest first."""

    rules: list[Rule]
    predictors: list[int]
    pairs: list[tuple[int, int]]


class ScreenedRules(RuleSource):
    """Not public, so that "auto" can stay the recipe that measures best."""

    _name = "auto"

    def __init__(self, is_intricate: bool = False) -> None:
        self.is_intricate = is_intricate

    @property
    def style(self) -> Style:
        return TUNING.intricate if self.is_intricate else TUNING.plain

    def _check(self) -> None:
        pass

    def _admit(self, rules: list[Rule], seen: RuleFilter) -> list[Rule]:
        return seen.keep(rules, min(TUNING.least_support, TUNING.rows_that_suffice / len(seen.x)))

    def _propose(self, sample: Sample, seed: int) -> Iterator[list[Rule]]:
        yield self.find(sample, seed).rules

    def find(self, sample: Sample, seed: int) -> Found:
        generator = np.random.default_rng(seed)
        most_rows = min(TUNING.most_rows, max(1000, TUNING.most_cells // len(sample.schema)))
        if len(sample) > most_rows:
            sample = sample.take(sample.study.subsample(len(sample), most_rows, generator))
        # Around the pilot's fit, the rows that it predicts best would weigh nothing, and the trees
        # would miss the strongest rules.
        unfitted = replace(sample, working=replace(sample.working, centre=None, precision=None))
        is_narrow = len(sample.schema) <= TUNING.most_in_narrow_table
        singles = dict.fromkeys(range(len(sample.schema) * is_narrow), TUNING.steps_if_unscreened)
        predictors, pairs, grown = [], [], []
        for output in range(sample.family.n_outputs):
            rows = LeastSquares.of(sample, output)
            size = round(TUNING.screened_share * len(rows))
            passed = screen(rows.take(rows.study.subsample(len(rows), size, generator)))
            singles |= dict.fromkeys(passed.predictors, TUNING.steps)
            predictors += passed.predictors
            pairs += passed.pairs
            if passed.predictors:
                grown += jump_rules(rows, passed.predictors, generator)
                columns = list(singles) if self.style.splits_unscreened else passed.predictors
                rows = LeastSquares.of(unfitted, output)
                grown += boosted_rules(rows, linear_residuals(rows), columns, self.style, generator)
        rules: list[Rule] = []
        for column, n_cuts in singles.items():
            rules += [(split.right,) for split in _splits(rows, column, n_cuts, generator)]
        for pair in dict.fromkeys(pairs):
            grid = (_splits(rows, column, TUNING.grid_cuts, generator) for column in pair)
            for splits in product(*grid):
                rules.append(tuple(split[generator.integers(2)] for split in splits))
        return Found(rules + grown, list(dict.fromkeys(predictors)), list(dict.fromkeys(pairs)))


def _splits(
    rows: LeastSquares, position: int, n_cuts: int, generator: np.random.Generator
) -> list[Split]:
    column, values = rows.schema.columns[position], rows.x[:, position]
    if column.kind != "factor":
        distinct = np.unique(values)
        is_coarse = len(distinct) <= n_cuts + 1
        cuts = distinct[:-1] if is_coarse else spread_cuts(values, n_cuts, generator.random())
        return [cut_at(position, column, cut) for cut in cuts.tolist()]
    every = np.arange(len(column.levels))
    counts = np.bincount(values.astype(int), minlength=len(every))
    commonest = np.argsort(-counts, kind="stable")[: 1 if len(every) == 2 else 2 * n_cuts]
    return [part_levels(position, np.delete(every, code), every) for code in commonest]
