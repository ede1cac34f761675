"""The smooth interactions that the screen suggests."""

from functools import cache, partial
from itertools import combinations, product

from pyrulefit._data.chunks import sampled_rows
from pyrulefit._fit.auto.screened_rules import Found
from pyrulefit._fit.auto.tuning import TUNING
from pyrulefit._study.sample import Sample
from pyrulefit._terms.products import Product, curves


def screened_interactions(sample: Sample, found: Found, shift: float) -> list[Product]:
    """Product columns for the screened pairs, and coarse ones for the strongest predictors.

    ``shift`` moves the curves' bends, so that pooled rule sets smooth them.
    """
    sides = cache(partial(curves, sample.schema, sampled_rows(sample.x, TUNING.most_rows)))
    coarse = 1, 0.5
    fine = TUNING.product_degree, shift
    strongest = sorted(found.predictors[: TUNING.most_predictors_paired])
    shapes = dict.fromkeys(combinations(strongest, 2), coarse) | dict.fromkeys(found.pairs, fine)
    degrees = found.most_cuts.clip(1).tolist()
    return [
        Product(*columns)
        for pair, (degree, bends) in shapes.items()
        if found.may_interact(pair)
        for columns in product(*(sides(k, min(degree, degrees[k]), bends) for k in pair))
    ]
