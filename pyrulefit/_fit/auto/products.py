"""The default's smooth interactions: products of two predictors' trends."""

from functools import cache, partial
from itertools import combinations, product

from pyrulefit._data.chunks import sampled_rows
from pyrulefit._fit.auto.screened_rules import Found
from pyrulefit._fit.auto.tuning import TUNING
from pyrulefit._study.sample import Sample
from pyrulefit._terms.products import Product, curves


def screened_interactions(sample: Sample, found: Found) -> list[Product]:
    """Product columns for the screened pairs, and for those of the strongest predictors."""
    x = sampled_rows(sample.x, TUNING.most_rows)
    trends = cache(partial(curves, sample.schema, x, degree=1))
    strongest = sorted(found.predictors[: TUNING.most_predictors_paired])
    return [
        Product(*columns)
        for pair in dict.fromkeys([*combinations(strongest, 2), *found.pairs])
        if found.may_interact(pair)
        for columns in product(*map(trends, pair))
    ]
