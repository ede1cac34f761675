"""The z-scores of every tested basis, in one completed data set."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri, stdtr

from pyrulefit._data.arrays import Floats, Ints, group_sums
from pyrulefit._study.units import Matrix
from pyrulefit._study.variance import Variance
from pyrulefit._verdict.nuisance import Nuisance
from pyrulefit._verdict.scores import EfficientScores

# In batches, a wide table needs no full information matrix. Each output's tests count.
_TESTS_PER_BATCH = 60
_CLUSTERS_PER_MEAN = 4


class Scores(NamedTuple):
    """One output's z-scores for each test, and what the joint test of a group's trends needs."""

    z_scores: list[Floats]
    z_freedom: list[Floats]
    estimates: Floats
    covariances: Floats
    freedom: Floats


def scores_of(
    variance: Variance, nuisance: Nuisance, bases: list[Floats], components: Floats
) -> list[Scores]:
    """Each output's scores. Each is taken at the fit less the tested ``components``."""
    sample = variance.sample
    bases, means = _within_clusters(variance, nuisance, bases)
    ones = np.ones((int(sample.family.has_intercept), len(sample)))
    adjusted = np.vstack(
        [ones, *(b[:n] for b, n in zip(bases, nuisance.sizes, strict=True)), *means]
    )
    starts, trended = len(ones) + np.cumsum(nuisance.sizes) - nuisance.sizes, nuisance.trend_columns
    if sample.working.needs_sandwich:
        variance = variance.corrected(Matrix.of(adjusted.T), overfit=variance.overfit)
    size = len(trended)
    results = [
        Scores([], [], np.zeros((1 + size, size)), np.zeros((2, size, size)), np.ones(size))
        for _ in components
    ]
    step = max(1, _TESTS_PER_BATCH // len(components))
    for first in range(0, len(bases), step):
        batch = range(first, min(first + step, len(bases)))
        further = [bases[team][nuisance.sizes[team] :] for team in batch]
        design = Matrix.of(np.vstack([adjusted, *further, *components[:, first : batch.stop]]).T)
        tests, width = _Tests(variance, design, len(adjusted)), design.width
        ends = len(adjusted) + np.cumsum([len(vectors) for vectors in further])
        for output, result in enumerate(results):
            directions = []
            for k, team in enumerate(batch):
                inside = starts[team] + np.arange(nuisance.sizes[team])
                tested = output * width + np.r_[inside, ends[k] - len(further[k]) : ends[k]]
                also_null = output * width + _products_with(team, nuisance, starts)
                directions.append(tests.efficient.directions(tested, also_null))
            removed = output * width + ends[-1] + output * len(batch) + np.arange(len(batch))
            z_scores, freedom = tests.z_scores(directions, removed)
            result.z_scores.extend(z_scores)
            result.z_freedom.extend(freedom)
            trends = output * len(adjusted) + starts[trended]
            slopes, rows = tests.efficient.inverse[trends], tests.efficient.nuisance
            for position in np.flatnonzero(np.isin(trended, batch)):
                k = trended[position] - first
                result.estimates[1 + position] = slopes @ tests.information[rows, removed[k]]
                result.freedom[position] = freedom[k][0]
            if first == 0:
                result.estimates[0] = slopes @ tests.score[rows]
                result.covariances[:] = tests.dispersion * slopes[:, trends]
                if tests.covariance is not None:
                    result.covariances[1] = slopes @ tests.covariance[np.ix_(rows, rows)] @ slopes.T
    return results


class _Tests:
    """The score of a design, whose first ``n_adjusted`` columns are nuisance for every output."""

    def __init__(self, variance: Variance, design: Matrix, n_adjusted: int) -> None:
        sample, n_outputs = variance.sample, variance.sample.family.n_outputs
        self._variance, self._design = variance, design
        self.score, self.information = variance.derivatives(design)
        by_output = np.add.outer(design.width * np.arange(n_outputs), np.arange(n_adjusted))
        nuisance = np.r_[by_output.ravel(), n_outputs * design.width : len(self.score)]
        self.efficient = EfficientScores(self.information, nuisance)
        self._residual_freedom = max(1, len(sample) - max(1, n_adjusted))
        self.covariance, self.dispersion = None, 1.0
        if sample.working.needs_sandwich:
            self.covariance = variance.covariance(design)
            if sample.family.has_dispersion:
                self.dispersion = max(variance.components.dispersion, 1e-12)

    def z_scores(
        self, directions: list[Floats], removed: Ints
    ) -> tuple[list[Floats], list[Floats]]:
        """Each test's standard normal scores, and their degrees of freedom.

        The sandwich variance is too small where a level has no event, so each z-score is the
        smaller of the robust and the model-based one.
        """
        sizes = [vectors.shape[1] for vectors in directions]
        every = np.hstack(directions)
        at_null = self.score[:, None] + self.information[:, removed.repeat(sizes)]
        scores = np.einsum("ij,ij->j", at_null, every)
        freedom = np.full(len(scores), float(self._residual_freedom))
        z_scores = _as_normal(np.abs(scores) / np.sqrt(self.dispersion), freedom)
        if self.covariance is not None:
            contrasts = self._variance.of_contrasts(self._design, every, np.ones(len(scores)))
            found = contrasts.variance(np.einsum("ij,ij->j", every, self.covariance @ every))
            freedom = contrasts.freedom
            robust = _as_normal(np.abs(scores) / np.sqrt(found.clip(1e-12)), freedom)
            z_scores = np.minimum(z_scores, robust)
        ends = np.cumsum(sizes)[:-1]
        return np.split(np.sign(scores) * z_scores, ends), np.split(freedom, ends)


def _as_normal(t_scores: Floats, freedom: Floats) -> Floats:
    return -ndtri(np.maximum(stdtr(freedom, -t_scores), 1e-300))


def _within_clusters(
    variance: Variance, nuisance: Nuisance, bases: list[Floats]
) -> tuple[list[Floats], list[Floats]]:
    """The bases, centred within clusters where the effects are, and their trends' cluster means."""
    sample = variance.sample
    is_within = sample.is_among(sample.effects.within)
    if not is_within.any():
        return bases, []
    clusters, weights = np.asarray(sample.clusters), variance.expansion.information.sum(axis=0)
    weights = weights + 1e-100
    teams = np.flatnonzero([*is_within, *(is_within[list(pair)].any() for pair in nuisance.pairs)])
    centred, means = list(bases), []
    for team in teams.tolist():
        sums = group_sums(clusters, bases[team].T * weights[:, None], sample.n_clusters)
        of_rows = (sums.T / np.bincount(clusters, weights))[:, clusters]
        deviations = bases[team] - of_rows
        centred[team] = deviations * (np.abs(deviations).max(axis=1, keepdims=True) > 1e-9)
        if team < len(is_within):
            means += [vector for vector in of_rows[:1] if np.ptp(vector) > 1e-9]
    # Each mean costs a degree of freedom between clusters, so the most varied come first.
    means.sort(key=lambda vector: -vector.var())
    return centred, means[: max(1, sample.n_clusters // _CLUSTERS_PER_MEAN)]


def _products_with(predictor: int, nuisance: Nuisance, starts: Ints) -> Ints:
    """The nuisance columns of its pairs, which would hide much of a rare predictor's effect."""
    first = len(starts) - len(nuisance.pairs)
    teams = [first + k for k, pair in enumerate(nuisance.pairs) if predictor in pair]
    return np.array([starts[t] + k for t in teams for k in range(nuisance.sizes[t])], dtype=int)
