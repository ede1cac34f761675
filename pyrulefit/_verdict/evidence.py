"""The test results that a model stores, and the p-values of predictors, groups and pairs."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache

import numpy as np
from scipy.linalg import pinvh
from scipy.special import fdtrc, logsumexp

from pyrulefit._data.arrays import Floats, Ints
from pyrulefit._imputation.rubin import pooled_freedom

# Plausible shapes of an effect: a line, a gentle curve, a hump and a wave. Each has a weight, and
# a prior variance for the z-scores of the trend and of ever higher polynomials. They decide the
# power against each shape, and have no bearing on the error.
_SHAPE_WEIGHTS = np.array([0.4, 0.35, 0.15, 0.1])
_SHAPE_VARIANCES = 10 * np.array(
    [
        [1, 0, 0, 0, 0, 0],
        [1, 0.4, 0.1, 0.03, 0.01, 0],
        [0.2, 1, 0.1, 0.05, 0.02, 0.01],
        [0.4, 0.4, 0.4, 0.4, 0.3, 0.3],
    ]
)
MOST_POLYNOMIALS = _SHAPE_VARIANCES.shape[1]
_NULL_DRAWS = 40_000


@dataclass(frozen=True)
class Evidence:
    """The tests of one output.

    ``predictors`` has a p-value for each. ``pairs`` has the two columns of each pair that was
    tested, and ``pair_p_values`` are already adjusted for all the pairs that could have been,
    unless the pair is an exposure and one of its modifiers.

    The rest serves the joint test of a group's trends. ``trend_columns`` are the predictors that
    were fitted together. For each imputation, ``trend_estimates`` has the slopes of the residuals
    and then, for each of those predictors, the slopes of its part of the fit.
    ``trend_covariances`` holds the model-based and the design-based covariance.

    ``subgroups`` has the column and the coded value of each level of the modifiers, if there is no
    exposure. For each of them and each predictor, ``subgroup_p_values`` tests its effect in that
    level, and ``difference_p_values`` whether that is its effect in the other levels.
    """

    predictors: Floats
    pairs: Ints
    pair_p_values: Floats
    trend_columns: Ints
    trend_estimates: Floats
    trend_covariances: Floats
    trend_freedom: Floats
    subgroups: Floats = field(default_factory=lambda: np.empty((0, 2)))
    subgroup_p_values: Floats = field(default_factory=lambda: np.empty((0, 0)))
    difference_p_values: Floats = field(default_factory=lambda: np.empty((0, 0)))

    def of_group(self, columns: Sequence[int]) -> float:
        """The p-value of a group: Bonferroni's of its members, or a joint test of their trends.

        Each of the two gets half of the level.
        """
        singly = min(1.0, len(columns) * float(self.predictors[list(columns)].min()))
        members = np.flatnonzero(np.isin(self.trend_columns, columns))
        if len(members) < 2:
            return singly
        estimates = self.trend_estimates[:, np.r_[0, members + 1]][..., members].sum(axis=1)
        implied, found = self.trend_covariances[:, members][..., members]
        covariance = implied * max(1, np.trace(pinvh(implied, rtol=1e-14) @ found) / len(members))
        freedom = self.trend_freedom[members].min()
        if len(estimates) > 1:
            between = (1 + 1 / len(estimates)) * np.cov(estimates.T)
            covariance = covariance + between
            share = np.trace(pinvh(covariance, rtol=1e-14) @ between) / len(members)
            freedom = pooled_freedom(share, len(estimates), freedom)
        mean = estimates.mean(axis=0)
        statistic = mean @ pinvh(covariance, rtol=1e-14) @ mean / len(members)
        jointly = fdtrc(len(members), freedom, max(0, statistic))
        return min(1.0, 2 * min(singly, jointly))

    def of_pair(self, first: Sequence[int], second: Sequence[int]) -> float:
        """The adjusted p-value of an interaction between two predictors or groups."""
        in_first, in_second = np.isin(self.pairs, first), np.isin(self.pairs, second)
        joins = (in_first & in_second[:, ::-1]).any(axis=1)
        return float(self.pair_p_values[joins].min(initial=1))


def holm(p_values: Floats, level: float) -> tuple[np.ndarray, float]:
    """Which tests Holm's procedure rejects, and the p-value that the next one would have needed."""
    # statsmodels runs the garbage collector here, which takes up to a second in a large session.
    order, rejected = np.argsort(p_values), np.empty(len(p_values), dtype=bool)
    passes = np.asarray(p_values)[order] <= (1 - level) / np.arange(len(order), 0, -1)
    rejected[order] = np.logical_and.accumulate(passes)
    return rejected, (1 - level) / max(1, int(np.sum(~rejected)))


def smooth_p_value(z_scores: Floats) -> float:
    """The p-value of independent z-scores: of the trend, and then of ever higher polynomials.

    The statistic is the Bayes factor of the plausible shapes. Its distribution under the null does
    not depend on the data, so the test is exact, and by Neyman and Pearson's lemma no other has
    more power on average over those shapes.
    """
    statistic = float(_log_bayes_factors(z_scores[None])[0])
    null, tail = _null_distribution(len(z_scores))
    # Markov's inequality bounds the tail beyond the table.
    return float(min(np.interp(statistic, null, tail), np.exp(-max(statistic, 0))))


def _log_bayes_factors(z_scores: Floats) -> Floats:
    variances = _SHAPE_VARIANCES[:, : z_scores.shape[1]]
    by_shape = (z_scores**2 @ (variances / (1 + variances)).T - np.log1p(variances).sum(axis=1)) / 2
    return logsumexp(by_shape, b=_SHAPE_WEIGHTS, axis=1)


@cache
def _null_distribution(size: int) -> tuple[Floats, Floats]:
    """Log Bayes factors and their tail probabilities, by importance sampling from the shapes."""
    generator = np.random.default_rng(0)
    shapes = np.repeat(np.arange(len(_SHAPE_WEIGHTS)), (_NULL_DRAWS * _SHAPE_WEIGHTS).astype(int))
    spread = np.sqrt(1 + _SHAPE_VARIANCES[shapes, :size])
    statistics = np.sort(_log_bayes_factors(spread * generator.standard_normal(spread.shape)))
    tail = np.exp(-statistics)[::-1].cumsum()[::-1]
    return statistics, tail / tail[0]
