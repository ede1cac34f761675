"""Rows that belong together: a cluster's own values, its means, and its random intercept."""

import numpy as np
from scipy.linalg import cholesky, solve_triangular

from pyrulefit._data.arrays import Floats, Ints, group_sums
from pyrulefit._imputation.randomness import Stratified
from pyrulefit._imputation.screening import residuals_of
from pyrulefit._study.study import Study


def groupings(study: Study) -> list[Ints]:
    """Each row's cluster and then its person, as far as the study has them."""
    people = None if study.people is None else np.unique(study.people, return_inverse=True)[1]
    return [groups for groups in (study.clusters, people) if groups is not None]


def own_values(values: Floats, groups: Ints) -> Floats | None:
    """Each group's value, or None if some group holds two. It is NaN if the group holds none."""
    low, high = np.full((2, groups.max() + 1), np.nan)
    np.fmin.at(low, groups, values)
    np.fmax.at(high, groups, values)
    return None if np.any(low < high) else low


def group_means(values: Floats, groups: Ints) -> Floats:
    sizes = np.bincount(groups)
    return group_sums(groups, values, len(sizes)) / sizes[:, None]


def random_intercepts(
    values: Floats, design: Floats, groups: Ints, n_groups: int, random: Stratified
) -> Floats:
    """A posterior draw of the intercepts in a linear mixed model, given its variances."""
    of_slopes, of_groups = random.normals(design.shape[1]), random.normals(n_groups)
    sizes = np.bincount(groups, minlength=n_groups)
    within, between = _variances(residuals_of(values, design), groups, sizes)
    if min(within, between) <= 0:
        return np.zeros(n_groups)
    precision = sizes / within + 1 / between
    sums = group_sums(groups, both := np.c_[design, values], n_groups) / within
    gram = both.T @ both / within - sums.T @ (sums / precision[:, None])
    # A weak prior settles collinear columns.
    root = cholesky(gram[:-1, :-1] + np.diag(1e-2 + 1e-9 * gram.diagonal()[:-1]))
    slopes = solve_triangular(root, solve_triangular(root, gram[:-1, -1], "T") + of_slopes)
    return (sums[:, -1] - sums[:, :-1] @ slopes) / precision + of_groups / np.sqrt(precision)


def _variances(residuals: Floats, groups: Ints, sizes: Ints) -> tuple[float, float]:
    """The variances within and between the groups, from an analysis of variance."""
    sums, n_rows = np.bincount(groups, residuals, len(sizes)), len(residuals)
    n_groups, explained = np.count_nonzero(sizes), np.sum(sums**2 / sizes.clip(1))
    within = (residuals @ residuals - explained) / max(1, n_rows - n_groups)
    between = (explained - (n_groups - 1) * within) / max(1, n_rows - sizes @ sizes / n_rows)
    return max(within, 1e-6 * between), between
