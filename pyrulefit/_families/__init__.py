"""The families of outcomes: their likelihoods, links and words."""

import pandas as pd

from pyrulefit._families.binomial import Binomial
from pyrulefit._families.family import Family
from pyrulefit._families.gaussian import Gaussian
from pyrulefit._families.lognormal import Lognormal
from pyrulefit._families.matched import Matched
from pyrulefit._families.multinomial import Multinomial
from pyrulefit._families.negative_binomial import NegativeBinomial
from pyrulefit._families.ordinal import Ordinal
from pyrulefit._families.poisson import Poisson
from pyrulefit._families.survival.cox import Cox


def _by_name(*families: type[Family]) -> dict[str, type[Family]]:
    return {family.name: family for family in families}


FOR_NUMBERS = _by_name(Gaussian, Lognormal, Poisson, NegativeBinomial)
FOR_CLASSES = _by_name(Binomial, Ordinal, Multinomial)
FAMILIES = FOR_NUMBERS | FOR_CLASSES | _by_name(Matched, Cox)


def usual_for_classes(outcome: pd.Series) -> type[Family]:
    """The family that "auto" stands for: binomial, ordinal if ordered, or else multinomial."""
    if outcome.nunique() <= 2:
        return Binomial
    is_ordered = isinstance(outcome.dtype, pd.CategoricalDtype) and outcome.cat.ordered
    return Ordinal if is_ordered else Multinomial
