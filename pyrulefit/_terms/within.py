"""Columns that are centred within clusters, so that nothing a cluster shares can confound them.

This is the within-between model of Mundlak (1978) and of Neuhaus and Kalbfleisch (1998). Its
cluster means belong to no term, so the fitted model leaves them out. What they would have added
to a cluster's linear predictor is its contextual effect.
"""

from typing import NamedTuple

import numpy as np

from pyrulefit._data.arrays import Floats, Ints, Mask
from pyrulefit._study.least_squares import working_weights
from pyrulefit._study.sample import Sample

# If the cluster's own predictors explain so much of a column's means, as the arm does those of
# "treated" in a before-after trial, a contextual effect cannot be told from theirs.
_MOST_EXPLAINED = 0.9
_NEGLIGIBLE_VARIANCE = 1e-12


def centring_weights(sample: Sample) -> Floats:
    """Each row's weight in its cluster's mean, which is the information expected of it.

    Weights that depend on the row's own outcome would bias an effect in small clusters.
    """
    return working_weights(sample, sample.family.expected_information(sample.y, sample.centre))


class ClusterMeans(NamedTuple):
    """The ``means`` of the ``centred`` columns, of shape (clusters, columns), less the grand mean.

    The means at the positions ``adjusted`` are columns of the design too. ``transfer`` has the
    slopes of each mean on the ``between`` columns, if those explain it, and else 0.
    """

    centred: Ints
    means: Floats
    shares: Floats
    adjusted: Ints
    between: Ints
    transfer: Floats
    left_over: Floats

    @classmethod
    def of(
        cls, means: Floats, shares: Floats, is_centred: Mask, is_linear: Mask, is_between: Mask
    ) -> "ClusterMeans":
        """From every column's cluster means, and each cluster's share of the weight."""
        means, root = means - shares @ means, np.sqrt(shares)[:, None]
        centred, between = np.flatnonzero(is_centred), np.flatnonzero(is_between & is_linear)
        own, theirs = means[:, centred], means[:, between]
        slopes = np.linalg.lstsq(root * theirs, root * own)[0]
        variance, unexplained = shares @ own**2, shares @ (own - theirs @ slopes) ** 2
        is_explained = unexplained <= (1 - _MOST_EXPLAINED) * variance + _NEGLIGIBLE_VARIANCE
        adjusted, transfer = (
            np.flatnonzero(is_linear[centred] & ~is_explained),
            slopes * is_explained,
        )
        return cls(centred, own, shares, adjusted, between, transfer, own - theirs @ transfer)

    def of_terms(self, coef: Floats) -> Floats:
        """The coefficients of the uncentred columns, from the design's, of shape (draws, all)."""
        kept = coef[:, : coef.shape[1] - len(self.adjusted)].copy()
        kept[:, self.between] -= coef[:, self.centred] @ self.transfer.T
        return kept

    def contextual_variance(self, coef: Floats) -> Floats:
        """Each draw's variance between clusters of what ``of_terms`` leaves out."""
        slopes = -coef[:, self.centred]
        slopes[:, self.adjusted] += coef[:, coef.shape[1] - len(self.adjusted) :]
        covariance = self.left_over.T * self.shares @ self.left_over
        return np.einsum("ij,ij->i", slopes @ covariance, slopes).clip(0)
