"""The rules of ``rules="auto"``: steps at quantiles, and trees that stop early.

A cut that is chosen to fit the outcome, and then fitted to that outcome, is too sure of itself.
Cuts at quantiles are free of that, so they do most of the work. Trees add exact thresholds and
deeper interactions, for only as long as rows that they have not seen agree.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pyrulefit._data.arrays import Ints
from pyrulefit._fit.auto.additive import additive_residuals
from pyrulefit._fit.auto.boosting import boosted_rules
from pyrulefit._fit.auto.screening import screen
from pyrulefit._fit.auto.tuning import TUNING
from pyrulefit._rules.rule import Rule
from pyrulefit._rules.source import RuleSource
from pyrulefit._rules.tree import Split, cut_at, part_levels, spread_steps
from pyrulefit._study.least_squares import LeastSquares
from pyrulefit._study.sample import Sample


class Found(NamedTuple):
    """The rules, with the predictors and pairs that passed the screen, the strongest first.

    ``most_cuts`` limits the detail of each predictor's terms.
    """

    rules: list[Rule]
    predictors: list[int]
    pairs: list[tuple[int, int]]
    most_cuts: Ints

    def may_interact(self, columns: Iterable[int]) -> bool:
        """Whether there are units enough for a term on all these predictors."""
        return bool(self.most_cuts[list(columns)].max() >= TUNING.coarse_steps)


class ScreenedRules(RuleSource):
    """Not public, so that "auto" can stay the recipe that measures best."""

    _name = "auto"

    def _check(self) -> None:
        pass

    def _propose(self, sample: Sample, seed: int) -> Iterator[list[Rule]]:
        yield self.find(sample, seed).rules

    def find(self, sample: Sample, seed: int, roughness: float = 0.5) -> Found:
        """The rougher the rule set, the more of each curve is left to the trees."""
        generator = np.random.default_rng(seed)
        most_rows = min(TUNING.most_rows, max(1000, TUNING.most_cells // len(sample.schema)))
        if len(sample) > most_rows:
            sample = sample.take(sample.study.subsample(len(sample), most_rows, generator))
        # Around the pilot's fit, the rows that it predicts best would weigh nothing, and the trees
        # would miss the strongest rules.
        unfitted = replace(sample, working=replace(sample.working, centre=None, precision=None))
        is_narrow = len(sample.schema) <= TUNING.most_in_narrow_table
        singles = dict.fromkeys(range(len(sample.schema) * is_narrow), TUNING.coarse_steps)
        found, grown = Found([], [], [], _most_cuts(sample)), []
        # Any other predictor has all its cuts already, in its linear terms.
        is_limited = [
            column.is_numeric and len(np.unique(values)) > 2 if most < TUNING.knots else False
            for column, values, most in zip(
                sample.schema.columns, sample.x.T, found.most_cuts, strict=True
            )
        ]
        limits = np.where(is_limited, found.most_cuts, TUNING.steps).tolist()
        degree = math.ceil(TUNING.smoothest_degree * (1 - roughness))
        for output in range(sample.family.n_outputs):
            rows = LeastSquares.of(sample, output)
            size = round(TUNING.screened_share * len(rows))
            passed = screen(rows.take(rows.study.subsample(len(rows), size, generator)))
            singles |= dict.fromkeys(passed.predictors, TUNING.steps)
            found.predictors.extend(k for k in passed.predictors if k not in found.predictors)
            found.pairs.extend(
                p for p in passed.pairs if p not in found.pairs and found.may_interact(p)
            )
            # Trees choose their cuts by the outcome, which takes many units.
            if not all(is_limited[k] for k in passed.predictors):
                columns = {k: k in passed.predictors for k in singles if not is_limited[k]}
                rows = LeastSquares.of(unfitted, output)
                residual = additive_residuals(unfitted, output, passed.predictors, degree)
                grown += boosted_rules(rows, residual, columns, generator)
        for column, n_cuts in singles.items():
            steps = _splits(rows, column, min(n_cuts, limits[column]), generator)
            found.rules.extend((split.right,) for split in steps)
        found.rules.extend(
            r for r in grown if len(r) == 1 or found.may_interact(c.column for c in r)
        )
        return found


def _most_cuts(sample: Sample) -> Ints:
    """For each predictor, as many cuts as its independent units support, up to the usual number."""
    units = sample.independent_units
    within_shares = (units - sample.n_clusters) / (len(sample) - sample.n_clusters)
    # Half of the variance within clusters is as good as all, as it is in a small sample of rows.
    cuts = np.maximum(units // TUNING.clusters_per_cut, 2 * TUNING.knots * within_shares)
    return cuts.clip(max=TUNING.knots).astype(int)


def _splits(
    rows: LeastSquares, position: int, n_cuts: int, generator: np.random.Generator
) -> list[Split]:
    column, values = rows.schema.columns[position], rows.x[:, position]
    if column.kind != "factor":
        distinct = np.unique(values)
        is_coarse = len(distinct) <= n_cuts + 1
        cuts = distinct[:-1] if is_coarse else spread_steps(values, n_cuts, generator.random())
        return [cut_at(position, column, cut) for cut in cuts.tolist()]
    every = np.arange(len(column.levels))
    counts = np.bincount(values.astype(int), minlength=len(every))
    commonest = np.argsort(-counts, kind="stable")[
        : 1 if len(every) == 2 else 2 * min(n_cuts, TUNING.knots)
    ]
    return [part_levels(position, np.delete(every, code), every) for code in commonest]
