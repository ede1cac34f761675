"""Efficient score tests of added columns, at a fit and allowing for how the rows were collected."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.linalg import inv

from pyrulefit._data.arrays import Floats, Ints, group_sums
from pyrulefit._families.expansion import in_one_chunk
from pyrulefit._families.family import Feature, Parameters, Point
from pyrulefit._study.sample import Sample

# With fewer, the clusters' own scatter says less about the variance than the model does.
_LEAST_CLUSTERS_FOR_SANDWICH = 20
_RIDGE = 1e-9
# A column of which the others explain all but this share cannot be told from them.
_LEAST_OWN_INFORMATION = 1e-6


class Derivatives(NamedTuple):
    """The score, with its model-based variance and its design-based one, if that is needed."""

    score: Floats
    information: Floats
    variance: Floats | None


@dataclass(frozen=True)
class Scorer:
    """A likelihood at the posterior mean. With random intercepts it is the population's.

    ``attenuation`` takes a linear predictor within clusters to the population's.
    """

    sample: Sample
    at: Point
    attenuation: float
    dispersion: float
    cluster_variance: float

    @classmethod
    def of(cls, sample: Sample, eta: Floats, parameters: Parameters) -> "Scorer":
        # The tests find each column's own design effect.
        working = replace(sample.working, design_effect=1.0)
        sample, family = replace(sample, working=working), sample.family
        eta = eta + sample.offset
        attenuation, dispersion = family.population_scales(eta, parameters)
        if family.supports(Feature.GAUSSIAN_NOISE):
            # A prior that is wider than the effects, as the floors make it, biases the noise's
            # posterior variance down by the share of the degrees of freedom that the fit uses.
            dispersion *= working.residual_inflation
        variance = float(np.mean(parameters.get("cluster_sd", 0.0))) ** 2 * attenuation**2
        at = Point(attenuation * eta, family.own_coefficients(parameters))
        return cls(sample, at, attenuation, dispersion, variance)

    def derivatives(self, columns: Floats) -> Derivatives:
        """The score and its variances, for ``columns`` (rows, columns) and the family's own."""
        sample, study = self.sample, self.sample.study
        expansion = sample.expand(self.at)
        score, information = expansion.derivatives(in_one_chunk(columns))
        variance = None
        if sample.working.needs_sandwich:
            variance = study.covariance(expansion.row_scores(in_one_chunk(columns)))
            variance *= sample.working.residual_inflation
        elif sample.has_random_intercepts:
            clusters, ratio = np.asarray(study.clusters), self.cluster_variance / self.dispersion
            weights, residuals = expansion.information[0], expansion.score[0]
            sums = group_sums(clusters, columns * weights[:, None], study.n_clusters)
            shrunk = sums * (ratio / (1 + ratio * np.bincount(clusters, weights)))[:, None]
            by_cluster = group_sums(clusters, columns * residuals[:, None], study.n_clusters)
            by_cluster -= shrunk * np.bincount(clusters, residuals)[:, None]
            score, information = by_cluster.sum(axis=0), information - shrunk.T @ sums
            if study.n_clusters >= _LEAST_CLUSTERS_FOR_SANDWICH:
                by_cluster -= by_cluster.mean(axis=0)
                variance = by_cluster.T @ by_cluster
        variance = None if variance is None else variance / self.dispersion**2
        return Derivatives(score / self.dispersion, information / self.dispersion, variance)


class Adjusted:
    """Tests that allow for the ``nuisance`` coefficients, other than those being tested."""

    def __init__(self, derivatives: Derivatives, nuisance: Ints) -> None:
        self.derivatives, self.nuisance = derivatives, nuisance
        self._rows = derivatives.information[nuisance]
        block = self._rows[:, nuisance]
        ridge = _RIDGE * np.maximum(block.diagonal(), 1e-3 * block.diagonal().max(initial=1e-100))
        self.inverse = inv(block + np.diag(ridge)) if len(block) else block

    def z_scores(self, tested: Ints, part: int, also_null: Ints) -> tuple[Floats, Floats]:
        """Each tested column's z-score given those before it, and its design effect.

        The score is taken at the fit less column ``part``, which is the fit under the null.
        ``also_null`` are nuisance columns that vanish under that null, and are not allowed for.
        """
        score, information, variance = self.derivatives
        is_outside = ~np.isin(tested, self.nuisance)
        inside = self.nuisance.searchsorted(np.concatenate([also_null, tested[~is_outside]]))
        outside = tested[is_outside]
        # Each tested column less its regression on the others, as weights on the columns.
        of_inside = self.inverse[:, inside] @ np.linalg.inv(self.inverse[np.ix_(inside, inside)])
        slopes = self.inverse @ self._rows[:, outside]
        residuals = np.zeros((len(self.nuisance) + len(outside), len(inside) + len(outside)))
        residuals[: len(self.nuisance)] = np.hstack(
            [of_inside, of_inside @ slopes[inside] - slopes]
        )
        residuals[len(self.nuisance) :, len(inside) :] = np.eye(len(outside))
        residuals, used = residuals[:, len(also_null) :], np.r_[self.nuisance, outside]
        gram = residuals.T @ information.take(used, axis=0).take(used, axis=1) @ residuals
        least = _LEAST_OWN_INFORMATION * information.diagonal()[tested]
        directions = residuals @ _orthonormalising(gram, least)
        z_scores = (score[used] + information[used, part]) @ directions
        if variance is None:
            return z_scores, np.ones(len(tested))
        found = variance.take(used, axis=0).take(used, axis=1) @ directions
        return z_scores, np.einsum("ij,ij->j", directions, found)


def _orthonormalising(gram: Floats, least: Floats) -> Floats:
    """Gram-Schmidt's weights, with a column of zeros where nothing is left of a vector."""
    weights = np.eye(len(gram))
    for k in range(len(gram)):
        weights[:, k] -= weights[:, :k] @ (gram[k] @ weights[:, :k])
        size = weights[:, k] @ gram @ weights[:, k]
        weights[:, k] *= 1 / np.sqrt(size) if size > max(least[k], 0) else 0
    return weights
