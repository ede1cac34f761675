"""Each row's chance of each value of an exposure, from which overlap (positivity) is read."""

import warnings
from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc, softmax
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from pyrulefit._data.arrays import Floats, Ints, Mask
from pyrulefit._data.schema import Schema
from pyrulefit._study.study import Study

# A row has few counterparts at a value if its chance of that value is under this part of the
# overall chance. In two equal groups that is Crump and others' (2009) score outside 0.1 to 0.9.
_LEAST_RELATIVE_CHANCE = 0.2
_N_BINS = 5
_MOST_ROWS, _MOST_FEATURES = 20_000, 200
_PRIOR_SD = 2.0
_FAMILY_WISE_ERROR = 0.01


@dataclass(frozen=True)
class Propensity:
    """A multinomial logistic regression of the exposure's groups, in values that JSON can hold.

    A group holds the codes above one of the ``cuts``, up to the next, and has one of the ``shares``
    of the rows. Each of the ``features`` is a column's position and a number: the code of a
    factor's level, or the knot above which a number counts, where None is the number itself.
    ``coef`` has each group's intercept and slopes. ``imbalanced`` names the predictors in which the
    groups differ most.
    """

    cuts: list[float]
    shares: list[float]
    features: list[list]
    coef: list[list[float]]
    imbalanced: list[str]

    @classmethod
    def of(cls, schema: Schema, x: Floats, column: int, study: Study) -> "Propensity | None":
        """The fit to the rows of ``x`` that have the exposure, or None if it has one value.

        The other columns have no gaps. A number with more than five values is cut into fifths.
        """
        rows, weights = _informative_rows(x[:, column], study)
        x = x[rows]
        if not (cuts := _cuts(schema, x[:, column], column, weights)):
            return None
        groups = np.searchsorted(cuts, x[:, column])
        shares = np.bincount(groups, weights) / weights.sum()
        features = _features(schema, x, column)
        kept, coef, sizes = _regression(_design(schema, features, x), groups, weights)
        ranked = [features[k][0] for k in np.argsort(-sizes) if sizes[k] > sizes.max() / 4]
        imbalanced = [schema.names[k] for k in dict.fromkeys(ranked)][:3]
        return cls(cuts, shares.tolist(), [features[k] for k in kept], coef.tolist(), imbalanced)

    @property
    def limits(self) -> Floats:
        """The chance of each group under which a row has few counterparts in it."""
        return _LEAST_RELATIVE_CHANCE * np.array(self.shares)

    def groups(self, codes: Floats) -> Ints:
        return np.searchsorted(self.cuts, codes)

    def chances(self, schema: Schema, x: Floats) -> Floats:
        """Shape (rows, groups)."""
        coef = np.array(self.coef)
        return softmax(coef[:, 0] + _design(schema, self.features, x) @ coef[:, 1:].T, axis=1)

    def lacks_counterparts(self, schema: Schema, x: Floats) -> Mask:
        """Shape (rows, groups): whether few rows of a group are like the row."""
        return self.chances(schema, x) < self.limits


def _informative_rows(values: Floats, study: Study) -> tuple[Ints, Floats]:
    """The rows to fit, with weights that add up to the number of independent exposures.

    An exposure that never changes in a person is compared at entry.
    """
    rows = np.flatnonzero(~np.isnan(values))
    if study.people is not None and _n_units(values[rows], study.people[rows]) < len(rows):
        rows = rows[np.asarray(study.is_entry)[rows]]
    if len(rows) > _MOST_ROWS:
        rows = np.random.default_rng(0).choice(rows, _MOST_ROWS, replace=False)
    weights = np.ones(len(rows)) if study.weights is None else study.weights[rows]
    size = weights.sum() ** 2 / (weights @ weights)
    if study.clusters is not None:
        size = min(size, _n_units(values[rows], study.clusters[rows]))
    return rows, weights * size / weights.sum()


def _n_units(values: Floats, blocks: Ints) -> int:
    """The number of blocks if the values are constant within them, and else that of the rows."""
    _, firsts, places = np.unique(blocks, return_index=True, return_inverse=True)
    return len(firsts) if (values == values[firsts][places]).all() else len(values)


def _cuts(schema: Schema, values: Floats, column: int, weights: Floats) -> list[float]:
    """Points halfway between the highest value of a group and the lowest of the next."""
    distinct = np.unique(values)
    tops = np.arange(len(distinct) - 1)
    if schema.columns[column].is_numeric and len(distinct) > _N_BINS:
        shares = np.arange(1, _N_BINS) / _N_BINS
        found = np.quantile(values, shares, weights=weights, method="inverted_cdf")
        tops = np.unique(distinct.searchsorted(found).clip(max=len(distinct) - 2))
    return ((distinct[tops] + distinct[tops + 1]) / 2).tolist()


def _features(schema: Schema, x: Floats, exposure: int) -> list[list]:
    features: list[list] = []
    for column, about in enumerate(schema.columns):
        distinct = np.unique(x[:, column]).tolist()
        if column == exposure or len(distinct) < 2:
            continue
        if not about.is_numeric:
            features += [[column, code] for code in distinct[len(distinct) == 2 :]]
            continue
        median = float(np.median(x[:, column]))
        features.append([column, None])
        if len(distinct) > 2 and distinct[0] < median < distinct[-1]:
            features.append([column, median])
    return features


def _design(schema: Schema, features: list[list], x: Floats) -> Floats:
    design = np.empty((len(x), len(features)), order="F")
    for values, (column, number) in zip(design.T, features, strict=True):
        if schema.columns[column].is_numeric:
            values[:] = x[:, column] if number is None else np.maximum(x[:, column], number)
        else:
            values[:] = x[:, column] == number
    return design


def _regression(design: Floats, groups: Ints, weights: Floats) -> tuple[Ints, Floats, Floats]:
    """The features that were kept, each group's coefficients, and every feature's imbalance.

    Features that are not clearly imbalanced share one prior's variance. Otherwise a small trial
    with many predictors would seem to be separated.
    """
    masses = np.bincount(groups, weights)
    if not design.shape[1]:
        return np.zeros(0, dtype=int), np.log(masses)[:, None], np.zeros(0)
    centres = np.average(design, axis=0, weights=weights)
    scales = np.sqrt(np.average((design - centres) ** 2, axis=0, weights=weights))
    design = (design - centres) / scales
    totals = ((groups == np.arange(len(masses))[:, None]) * weights) @ design
    chi_squared = (totals**2 / masses[:, None]).sum(axis=0)
    is_clear = chdtrc(len(masses) - 1, chi_squared) < _FAMILY_WISE_ERROR / len(scales)
    prior = np.where(is_clear, _PRIOR_SD, 1 / np.sqrt(len(scales)))
    kept = np.sort(np.argsort(-chi_squared)[:_MOST_FEATURES])
    prior[is_clear] /= np.sqrt(max(1, is_clear.sum() / 10))
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        fit = LogisticRegression(max_iter=200).fit(design[:, kept] * prior[kept], groups, weights)
    slopes = fit.coef_ * (prior / scales)[kept]
    coef = np.column_stack([fit.intercept_ - slopes @ centres[kept], slopes])
    return kept, coef if len(masses) > 2 else np.vstack([0 * coef, coef]), chi_squared
