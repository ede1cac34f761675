"""Multiple imputation of training rows, and the filling of gaps in new rows."""

import warnings
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import solve
from scipy.stats import rankdata
from sklearn.base import BaseEstimator
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from pyrulefit._data.arrays import Floats
from pyrulefit._data.schema import Schema

try:
    from sklearn.impute import IterativeImputer
except ImportError:
    # scikit-learn needs this switch before 1.10, and warns of it from then on.
    from sklearn.experimental import enable_iterative_imputer  # noqa: F401
    from sklearn.impute import IterativeImputer

_ROUNDS = 5
_MOST_CLASSES = 20
_MOST_PREDICTORS = 50
_MOST_DONORS = 20_000
_LEAST_GROUP = 5


class _DonorTree(BaseEstimator):
    """Draws an observed value from the row's leaf in a tree (Burgette and Reiter, 2010).

    Values drawn so are valid for any kind of column, and keep curves and interactions. The tree
    sees a bootstrap sample, so that imputations differ as much as the data leave open.
    """

    def __init__(self, seed: int = 0) -> None:
        self.seed = seed

    def fit(self, X: Floats, y: Floats) -> Self:
        # The imputer clones this estimator for each column and round; the data tell them apart.
        self.generator_ = np.random.default_rng([self.seed, hash((X.sum(), y.sum())) % 2**63])
        rows = self.generator_.integers(len(y), size=min(len(y), _MOST_DONORS))
        distinct, codes = np.unique(y, return_inverse=True)
        is_discrete = len(distinct) <= min(_MOST_CLASSES, len(y) / 4)
        tree = DecisionTreeClassifier if is_discrete else DecisionTreeRegressor
        self.tree_ = tree(min_samples_leaf=10, random_state=self.seed).fit(X[rows], codes[rows])
        leaves = self.tree_.apply(X[rows])
        order = leaves.argsort(kind="stable")
        self.leaves_, self.donors_ = leaves[order], y[rows][order]
        return self

    def predict(self, X: Floats) -> Floats:
        leaves = self.tree_.apply(X)
        first, last = (self.leaves_.searchsorted(leaves, side) for side in ("left", "right"))
        return self.donors_[self.generator_.integers(first, last)]


def imputed(x: Floats, auxiliary: Floats, seed: int) -> Floats:
    """One completed matrix, by chained equations that also use the complete ``auxiliary``."""
    if not np.isnan(x).any():
        return x
    imputer = IterativeImputer(
        _DonorTree(seed),
        # With gaps in one column only, no round depends on the one before.
        max_iter=_ROUNDS if np.isnan(x).any(axis=0).sum() > 1 else 1,
        tol=0,
        initial_strategy="most_frequent",
        n_nearest_features=_MOST_PREDICTORS,
        skip_complete=True,
        random_state=seed,
    )
    # Random draws never settle, so the imputer's test for that says nothing. This runs in
    # threads, where catch_warnings is not safe.
    warnings.filterwarnings("ignore", r"\[IterativeImputer\] Early stopping")
    # The trees compare in float32, which holds ranks exactly whatever a column's units.
    table = np.column_stack([x, auxiliary])
    ranks = rankdata(table, "min", axis=0, nan_policy="omit") - 1
    completed = np.take_along_axis(
        np.sort(table, axis=0), imputer.fit_transform(ranks).astype(int), 0
    )
    return np.asfortranarray(completed[:, : x.shape[1]])


def _without_rare_values(schema: Schema, x: Floats) -> Floats:
    """The one-hot matrix, with nothing left that singles out a few rows.

    The covariances of a level with one member would spell out that member's whole row, and so
    would those of a numeric column in which one row differs from the rest.
    """
    blocks = []
    for column, values in zip(schema.columns, x.T, strict=True):
        block = Schema((column,)).one_hot(values[:, None])
        _, which, counts = np.unique(values, return_inverse=True, return_counts=True)
        if len(x) - counts.max() < _LEAST_GROUP:
            block[:] = 0
        elif not column.is_numeric:
            is_rare = counts[which] < _LEAST_GROUP
            block[is_rare] = 0 if is_rare.all() else block[~is_rare].mean(axis=0)
        blocks.append(block)
    return np.hstack(blocks)


@dataclass(frozen=True)
class GapFiller:
    """Fills a gap with its linear prediction from the row's other predictors.

    A factor gets its likeliest level. Only moments of the completed training data are kept.
    """

    schema: Schema
    mean: Floats
    covariance: Floats

    @classmethod
    def of(cls, schema: Schema, completed: list[Floats]) -> "GapFiller":
        means = [schema.one_hot(x).mean(axis=0) for x in completed]
        masked = (_without_rare_values(schema, x) for x in completed)
        covariance = sum(np.atleast_2d(np.cov(values.T)) for values in masked)
        return cls(schema, np.mean(means, axis=0), np.asarray(covariance) / len(completed))

    def fill(self, x: Floats) -> Floats:
        gaps, filled = np.isnan(x), x.copy(order="F")
        incomplete = np.flatnonzero(gaps.any(axis=1))
        owner = np.repeat(np.arange(x.shape[1]), [len(c.levels) or 1 for c in self.schema.columns])
        patterns, which = np.unique(gaps[incomplete], axis=0, return_inverse=True)
        for number, pattern in enumerate(patterns):
            rows = incomplete[which.ravel() == number]
            expected = self._expected(self.schema.one_hot(x[rows]), ~pattern[owner])
            for place in np.flatnonzero(pattern):
                block = expected[:, owner == place]
                is_numeric = self.schema.columns[place].is_numeric
                filled[rows, place] = block[:, 0] if is_numeric else block.argmax(axis=1)
        return filled

    def _expected(self, values: Floats, is_known: np.ndarray) -> Floats:
        sd = np.sqrt(np.diag(self.covariance))
        known = np.flatnonzero(is_known & (sd > 0))
        correlation = self.covariance[np.ix_(known, known)] / np.outer(sd[known], sd[known])
        # A factor's indicators add up to 1, so the matrix is singular without the ridge.
        slopes = solve(
            correlation + 1e-6 * np.eye(len(known)), self.covariance[known] / sd[known, None]
        )
        return self.mean + (values[:, known] - self.mean[known]) / sd[known] @ slopes
