"""How alike the exposed and the unexposed are, by standardised mean differences."""

from itertools import combinations

import numpy as np
import pandas as pd
from scipy.linalg import pinvh

from pyrulefit._data.arrays import Floats
from pyrulefit._effects.values import RowGroups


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
