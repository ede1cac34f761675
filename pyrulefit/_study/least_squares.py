"""A sample as weighted least squares with correlated errors, for the screen and the trees."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pyrulefit._data.arrays import Floats, Ints, group_sums
from pyrulefit._data.schema import Schema
from pyrulefit._study.sample import Sample
from pyrulefit._study.study import Study

# A row whose event was thought impossible would otherwise have a boundless working response.
_LEAST_SHARE_OF_MEAN_INFORMATION = 0.1
# Each matched set has a free intercept. A finite variance keeps the whitening invertible.
_RATIO_OF_MATCHED_SETS = 10.0


def working_weights(sample: Sample, information: Floats) -> Floats:
    """The likelihood's weights times each row's information, which is kept away from 0."""
    floor = _LEAST_SHARE_OF_MEAN_INFORMATION * information.mean()
    return sample.likelihood_weights * np.maximum(information, floor)


@dataclass(frozen=True)
class LeastSquares:
    """One output's working response ``y`` and working ``weights``, which have the mean 1.

    Rows of a cluster share an intercept, whose variance is ``cluster_ratio`` times that of a row
    with the weight 1. ``design_effect`` is how much more a score varies than all this implies.
    """

    schema: Schema
    x: Floats
    y: Floats
    weights: Floats
    study: Study
    cluster_ratio: float = 0.0
    design_effect: float = 1.0

    @classmethod
    def of(cls, sample: Sample, output: int = 0) -> "LeastSquares":
        working, centre = sample.working, sample.centre
        expansion = sample.expand(centre)
        information = expansion.information[output] / sample.likelihood_weights
        weights = working_weights(sample, information)
        y = centre.eta[output] - sample.offset + expansion.score[output] / weights
        size = weights.mean()
        ratio, effect = working.cluster_ratio * size / working.power, working.design_effect
        if sample.is_matched:
            ratio = _RATIO_OF_MATCHED_SETS
        if ratio:  # Whitening then removes the part of the design effect that is due to clusters.
            effect = len(sample) / sample.study.effective_size(len(sample))
        return cls(sample.schema, sample.x, y, weights / size, sample.study, ratio, effect)

    def __len__(self) -> int:
        return len(self.y)

    def take(self, rows: Ints) -> "LeastSquares":
        x, study = np.asfortranarray(self.x[rows]), self.study.take(rows)
        return replace(self, x=x, y=self.y[rows], weights=self.weights[rows], study=study)

    def whiten(self, values: Floats) -> Floats:
        """The values, transformed so that ordinary least squares is generalised least squares."""
        return (np.sqrt(self.weights) * self._less_cluster_means(values, 0.5).T).T

    def within(self, residual: Floats) -> Floats:
        """Residuals less their cluster's predicted intercept."""
        return self._less_cluster_means(residual, 1)

    @property
    def retained(self) -> Floats:
        """The share of each cluster's information on its mean that its intercept leaves."""
        return 1 / (1 + self.cluster_ratio * self._clusters[1])

    def _less_cluster_means(self, values: Floats, power: float) -> Floats:
        if not self.cluster_ratio:
            return values
        clusters, totals = self._clusters
        share = (1 - (1 + self.cluster_ratio * totals) ** -power) / totals
        sums = group_sums(clusters, (self.weights * values.T).T, len(totals))
        return values - (share * sums.T).T[clusters]

    @cached_property
    def _clusters(self) -> tuple[Ints, Floats]:
        clusters = np.asarray(self.study.clusters)
        return clusters, np.bincount(clusters, self.weights).astype(np.float64)
