"""Multiple imputation of training rows, and the filling of gaps in new rows."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from pyrulefit._data.arrays import Floats, Ints, Mask
from pyrulefit._data.schema import Schema

_ROUNDS = 5
_MOST_CLASSES = 20
_MOST_PREDICTORS = 50
_LEAF_SIZE = 10
# A column with few gaps does not repay a tree on every row.
_LEAST_DONORS, _DONORS_PER_GAP, _MOST_DONORS = 1000, 25, 20_000
# The starting values are noise in a column's share of gaps, and each round leaves about that
# share of the noise. Growing takes nearly all the time, so trees grown on less than this are kept.
_NOISE_WORTH_REGROWING = 0.15
_LEAST_GROUP = 5


class _DonorTree:
    """Draws an observed value from the row's leaf in a tree (Burgette and Reiter, 2010).

    Values drawn so are valid for any kind of column, and keep curves and interactions. The tree
    sees a bootstrap sample, so that imputations differ as much as the data leave open.
    """

    def __init__(
        self, ranks: np.ndarray, column: int, is_gap: Mask, generator: np.random.Generator
    ) -> None:
        self._column, self._gaps, self._generator = column, np.flatnonzero(is_gap), generator
        observed = np.flatnonzero(~is_gap)
        most = np.clip(_DONORS_PER_GAP * len(self._gaps), _LEAST_DONORS, _MOST_DONORS)
        self._donors = generator.choice(observed, min(len(observed), most))
        # A row that was drawn twice counts twice, but is sorted once.
        rows, counts = np.unique(self._donors, return_counts=True)
        self._predictors = _closest_columns(ranks[rows], column)
        distinct, codes = np.unique(ranks[rows, column], return_inverse=True)
        is_discrete = len(distinct) <= min(_MOST_CLASSES, len(rows) / 4)
        self._tree = (DecisionTreeClassifier if is_discrete else DecisionTreeRegressor)(
            min_weight_fraction_leaf=min(0.5, (_LEAF_SIZE - 0.5) / len(self._donors)),
            random_state=int(generator.integers(2**31)),
        ).fit(ranks[rows][:, self._predictors], codes, sample_weight=counts)

    def redraw(self, ranks: np.ndarray) -> None:
        """Fill the gaps anew, placing donors and recipients by their current other values."""
        rows = np.r_[self._donors, self._gaps]
        values = ranks.take(rows, axis=0).take(self._predictors, axis=1)
        leaves = self._tree.apply(values, check_input=False)
        of_donors, of_gaps = np.split(leaves, [len(self._donors)])
        sizes = np.bincount(of_donors, minlength=leaves.max() + 1)
        # A leaf loses its donors if all of them move, and its gaps then keep their values.
        has_donors = sizes[of_gaps] > 0
        ends, of_gaps = sizes.cumsum(), of_gaps[has_donors]
        chosen = self._generator.integers((ends - sizes)[of_gaps], ends[of_gaps])
        # NumPy sorts small integers by radix, in linear time.
        by_leaf = of_donors.astype(np.min_scalar_type(len(sizes))).argsort(kind="stable")
        donors = self._donors[by_leaf[chosen]]
        ranks[self._gaps[has_donors], self._column] = ranks[donors, self._column]


def _closest_columns(ranks: np.ndarray, column: int) -> Ints:
    """The other columns, or in a wide table those of the highest rank correlation with this."""
    others = np.delete(np.arange(ranks.shape[1]), column)
    if len(others) <= _MOST_PREDICTORS:
        return others
    centred = ranks - ranks.mean(axis=0, dtype=float)
    sizes = np.linalg.norm(centred, axis=0)
    closeness = np.abs(centred[:, column] @ centred) / np.where(sizes > 0, sizes, 1)
    return others[np.argsort(-closeness[others], kind="stable")[:_MOST_PREDICTORS]]


def imputed(x: Floats, auxiliary: Floats, seed: int) -> Floats:
    """One completed matrix, by chained equations that also use the complete ``auxiliary``."""
    gaps = np.isnan(x)
    if not gaps.any():
        return x
    table, generator = np.column_stack([x, auxiliary]), np.random.default_rng(seed)
    # The trees compare in float32, which holds ranks exactly whatever a column's units.
    ranks, distinct = np.empty(table.shape, dtype=np.float32), []
    for column, values in enumerate(table.T):
        known, ranks[:, column] = np.unique(values, return_inverse=True)
        distinct.append(known)
    shares = gaps.mean(axis=0)
    incomplete = [column for column in shares.argsort(kind="stable").tolist() if shares[column]]
    for column in incomplete:
        is_gap = gaps[:, column]
        ranks[is_gap, column] = generator.choice(ranks[~is_gap, column], is_gap.sum())
    trees: dict[int, _DonorTree] = {}
    # With gaps in one column only, no round depends on the one before.
    for n_done in range(_ROUNDS if len(incomplete) > 1 else 1):
        for column in incomplete:
            if shares.max() ** n_done > _NOISE_WORTH_REGROWING:
                trees[column] = _DonorTree(ranks, column, gaps[:, column], generator)
            trees[column].redraw(ranks)
    completed = x.copy(order="F")
    for column in incomplete:
        completed[:, column] = distinct[column][ranks[:, column].astype(int)]
    return completed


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
            for column in np.flatnonzero(pattern):
                block = expected[:, owner == column]
                is_numeric = self.schema.columns[column].is_numeric
                filled[rows, column] = block[:, 0] if is_numeric else block.argmax(axis=1)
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
