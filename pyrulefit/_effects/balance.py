"""How alike the exposed and the unexposed are: standardised differences, and overlap.

With ``data`` the decoded predictors, gaps included, and ``sample`` the same rows coded::

    groups = groups_of(data["smoke"], weights)     # the columns of Table 1
    standardised_differences(data.drop(columns="smoke"), groups, weights)
    overlap(sample, "smoke").warning               # None where the groups overlap
"""

from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.linalg import pinvh
from scipy.special import logit

from pyrulefit._data.arrays import Floats
from pyrulefit._data.errors import InputWarning
from pyrulefit._data.messages import listed
from pyrulefit._data.schema import level_label
from pyrulefit._effects.regressions import standardised_design
from pyrulefit._effects.values import RowGroups, groups_of
from pyrulefit._families import Binomial
from pyrulefit._rules.rule import Interval
from pyrulefit._study.regression import maximum_likelihood
from pyrulefit._study.sample import Sample
from pyrulefit._study.study import Study
from pyrulefit._terms.linear import linear_terms
from pyrulefit._terms.term import Term

# A row has few counterparts if its odds of exposure are this many times above or below the overall
# odds. In equal groups that is a propensity score outside 0.05 to 0.95.
EXTREME_ODDS = 19
_MOST_EXTREME_SHARE = 0.1
_MOST_NAMED = 3


def standardised_differences(
    data: pd.DataFrame, groups: RowGroups, weights: Floats | None = None
) -> pd.Series:
    """The size of each column's standardised mean difference, over the rows that have it.

    It is the difference in means over the root of the two groups' mean variance. For a factor it
    is the Mahalanobis distance between the shares of its levels. Of more than two groups, it is
    the largest over all pairs. Sizes above 0.1 are commonly taken as imbalance.
    """
    weights = np.ones(len(data)) if weights is None else np.asarray(weights)
    sizes = {name: _largest_difference(values, groups, weights) for name, values in data.items()}
    return pd.Series(sizes, name="standardised_difference", dtype=float)


def _largest_difference(values: pd.Series, groups: RowGroups, weights: Floats) -> float:
    is_factor = not pd.api.types.is_numeric_dtype(values) or values.nunique() <= 2
    coded = pd.get_dummies(values) if is_factor else values.to_frame()
    x, moments = coded.to_numpy(dtype=float, na_value=np.nan), []
    for code in range(len(groups.labels)):
        rows = (groups.codes == code) & values.notna().to_numpy() & (weights > 0)
        if (size := rows.sum()) > 1:
            spread = np.atleast_2d(np.cov(x[rows].T, aweights=weights[rows], ddof=0))
            mean = np.average(x[rows], axis=0, weights=weights[rows])
            moments.append((mean, spread * (1 if is_factor else size / (size - 1))))
    distances = [_distance(a - b, (u + v) / 2) for (a, u), (b, v) in combinations(moments, 2)]
    return max(distances, default=np.nan)


def _distance(gap: Floats, covariance: Floats) -> float:
    """Infinite if the groups differ in a direction in which neither varies."""
    solved = pinvh(covariance, rtol=1e-10) @ gap
    if not np.allclose(covariance @ solved, gap, atol=1e-8):
        return np.inf
    return float(np.sqrt(max(0, gap @ solved)))


class Overlap(NamedTuple):
    """``share`` of the rows have few counterparts, in the pair of groups that overlaps least.

    ``predictors`` are those on which that pair differs most.
    """

    share: float
    predictors: list[str]
    warning: InputWarning | None


def overlap(sample: Sample, exposure: str) -> Overlap:
    """The share of rows with few counterparts in another exposure group (positivity).

    The propensity score is a logistic regression on the other predictors, each of which may bend
    at its median. A numeric exposure is cut into thirds.
    """
    data = sample.schema.decode(sample.x)
    groups = groups_of(data.pop(exposure), sample.study.weights)
    if data.columns.empty or len(groups.labels) < 2:
        return Overlap(0.0, [], None)
    terms = _terms(sample, sample.schema.names.index(exposure))
    shares = [_extreme_share(sample, terms, groups, code) for code in range(1, len(groups.labels))]
    worst = 1 + int(np.argmax(shares))
    pair = groups._replace(codes=np.where(np.isin(groups.codes, (0, worst)), groups.codes, -1))
    sizes = standardised_differences(data, pair, sample.weights).nlargest(_MOST_NAMED)
    share, predictors = max(shares), sizes.index[sizes >= sizes.max() / 2].tolist()
    first, second = (level_label(groups.labels[code]) for code in (0, worst))
    warning = InputWarning(
        f"The rows with {exposure!r} {first} and {second} overlap "
        f"poorly: {share:.0%} have few counterparts in the other group, so the effect for them is "
        f"an extrapolation. The groups differ most in {listed(predictors)}.",
        "Restrict the analysis to rows that could be in either group, and leave out any predictor "
        "that is a result of the exposure.",
    )
    return Overlap(share, predictors, warning if share > _MOST_EXTREME_SHARE else None)


def _terms(sample: Sample, exposure: int) -> list[Term]:
    others = [column for column in range(len(sample.schema)) if column != exposure]
    bends = [
        Term("hinge", (Interval(column, lower=float(np.median(sample.x[:, column]))),))
        for column in others
        if sample.schema.columns[column].is_numeric and len(np.unique(sample.x[:, column])) > 2
    ]
    return linear_terms(sample.schema, sample.x, others, 0) + bends


def _extreme_share(sample: Sample, terms: list[Term], groups: RowGroups, code: int) -> float:
    rows = np.flatnonzero(np.isin(groups.codes, (0, code)))
    x, is_exposed = np.asfortranarray(sample.x[rows]), (groups.codes[rows] == code).astype(float)
    study = Study(sample.weights).take(rows)
    exposed = Sample(sample.schema, x, is_exposed, Binomial((0, 1), 1), study)
    design = standardised_design(terms, x)[0]
    # The prior gives the log odds a standard deviation of 2 or less, however many terms there are.
    # Without it, a small trial with many predictors would seem to be separated.
    fit = maximum_likelihood(exposed, design, max(1, len(terms) / 4))
    distance = np.abs(fit.at.eta[0] - logit(study.mean(is_exposed)))
    return float(study.mean(distance > np.log(EXTREME_ODDS)))
