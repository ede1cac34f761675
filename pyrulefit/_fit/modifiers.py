"""The columns that let effects differ: an exposure's by its modifiers, or any by subgroup."""

from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np

from pyrulefit._data.chunks import sampled_rows
from pyrulefit._fit.auto.tuning import TUNING
from pyrulefit._fit.recipe import Recipe
from pyrulefit._study.sample import Sample
from pyrulefit._terms.design import Design
from pyrulefit._terms.products import Curve, Product, curves, indicators, regression_columns

# A line with three pieces misses a hump in the middle third by a fifth of its height.
_PIECES_OF_A_MODIFIER = 4
_PIECES_IN_A_SUBGROUP = 3


def add_modified_effects(design: Design, recipe: Recipe, screened: Sequence[int]) -> None:
    """``screened`` has the predictors that showed an effect in the whole sample."""
    if recipe.exposure is None:
        for column, kind in _differences(design.sample, recipe, screened):
            design.add_sum(column, kind=kind)
        return
    sample = design.sample
    for side, modifier in product(
        regression_columns(sample.schema, sample.x, recipe.exposure), recipe.modifiers
    ):
        for own in regression_columns(sample.schema, sample.x, modifier):
            design.add_sum(Product(side, own), kind="unpenalized")
        if sample.schema.columns[modifier].is_numeric and not recipe.is_textbook:
            bends = curves(sample.schema, sample.x, modifier, _PIECES_OF_A_MODIFIER)[1:]
            has_room = has_room_for_a_slope(sample, side, 1 + len(bends), modifier)
            for bend in bends:
                design.add_sum(Product(side, bend), kind="unpenalized" if has_room else "product")


def has_room_for_a_slope(sample: Sample, side: Curve, n_slopes: int, *others: int) -> bool:
    """Whether the rarer side of the exposure has units enough for so many unshrunk slopes."""
    units = sample.independent_units[[side.column, *others]].max()
    # A balanced yes/no outcome has half as many events as rows.
    units = min(units, 2 * sample.family.n_informative(sample.y))
    rarer = min(-side.base, 1 + side.base) if side.base else 0.5
    return bool(rarer * units >= n_slopes * TUNING.units_per_unshrunk_slope)


def _differences(
    sample: Sample, recipe: Recipe, screened: Sequence[int]
) -> Iterator[tuple[Product, str]]:
    """Each subgroup's departure from each predictor's shared trend, and from its bends."""
    schema, x = sample.schema, sampled_rows(sample.x, TUNING.most_rows)
    varying = np.flatnonzero(np.ptp(x, axis=0) > 0).tolist()
    for position, modifier in enumerate(recipe.modifiers):
        levels = indicators(schema, sample.x, modifier)
        for column in (k for k in varying if k not in recipe.modifiers[: position + 1]):
            if schema.columns[column].levels:
                trends, bends = regression_columns(schema, x, column), []
            else:
                trend, *bends = curves(schema, x, column, _PIECES_IN_A_SUBGROUP)
                trends = [trend]
            is_expected = column in screened or len(schema) <= TUNING.most_in_narrow_table
            for level in levels:
                kind = "difference" if is_expected else "product"
                yield from ((Product(level, trend), kind) for trend in trends)
                yield from ((Product(level, b), "product") for b in bends if column in screened)
