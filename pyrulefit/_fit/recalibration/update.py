"""The regression of the new outcomes on a model's linear predictors, and its uncertainty."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import chdtri, stdtrit

from pyrulefit._data.arrays import Floats, Mask
from pyrulefit._families.family import Point
from pyrulefit._study.regression import Estimates, maximum_likelihood
from pyrulefit._study.sample import Sample
from pyrulefit._study.units import Matrix
from pyrulefit._study.variance import Variance

_STEP = 1e-4
# As for the fit's own draws, Student's tails stop before one draw can decide an exponential's mean.
_LEAST_TAIL_OF_VARIANCE = 0.02


@dataclass(frozen=True)
class Update:
    """Each output's new linear predictor is an intercept plus a slope times its ``eta``.

    The coefficients are the intercepts, then the slopes, and then the family's own. A slope is 1
    unless its output ``has_slope``. With ``is_model_based`` the variance is the likelihood's, and
    otherwise the corrected sandwich.
    """

    sample: Sample
    eta: Floats
    has_slope: Mask
    is_model_based: bool

    @cached_property
    def _centres(self) -> Floats:
        return self.eta.mean(axis=1) * self.sample.family.has_intercept

    @cached_property
    def _scales(self) -> Floats:
        return np.where(np.ptp(self.eta, axis=1) > 0, self.eta.std(axis=1), 1.0)

    @cached_property
    def _design(self) -> Floats:
        """Ones, and then each output's standardised linear predictor."""
        return np.c_[np.ones(len(self.sample)), (self.eta.T - self._centres) / self._scales]

    @cached_property
    def _held(self) -> Floats:
        return np.diag(np.where(self.has_slope, np.nan, self._scales))

    @cached_property
    def fit(self) -> Estimates:
        return maximum_likelihood(self.sample, self._design[:, 1:], held=self._held)

    @cached_property
    def _is_free(self) -> Mask:
        """Which of the regression's coefficients are estimated."""
        by_output = np.c_[
            np.full(len(self.eta), self.sample.family.has_intercept), np.isnan(self._held)
        ]
        return np.r_[by_output.ravel(), np.ones(len(self.fit.at.own), dtype=bool)]

    @cached_property
    def _back(self) -> Floats:
        """The matrix that turns the regression's coefficients into the update's."""
        size, n_own = len(self.eta), len(self.fit.at.own)
        unit = np.eye(len(self._is_free))
        starts = np.arange(size) * (size + 1)
        slopes = unit[starts + 1 + np.arange(size)] / self._scales[:, None]
        intercepts = unit[starts] - self._centres[:, None] * slopes
        return np.vstack([intercepts, slopes, unit[len(unit) - n_own :]])

    @property
    def estimates(self) -> Floats:
        fit = self.fit
        return self._back @ np.r_[np.c_[fit.intercept, fit.coef].ravel(), fit.at.own]

    @cached_property
    def _spread(self) -> tuple[Floats, float]:
        """A root of the coefficients' covariance, and its degrees of freedom."""
        contrasts = self.fit.covariance[:, self._is_free]
        covariance, freedom = contrasts[self._is_free], np.inf
        if not self.is_model_based and len(covariance):
            design, is_free = (
                Matrix.of(self._design),
                self._is_free[: self._design.shape[1] * len(self.eta)],
            )
            # A coefficient that is held has no leverage, like one with a narrow prior.
            precision = np.where(is_free, 0, 1e6 * len(self.sample)).reshape(len(self.eta), -1)
            variance = Variance.at(self.sample, self.fit.at, {}).corrected(design, precision)
            found = variance.of_contrasts(design, contrasts, covariance.diagonal())
            covariance = contrasts.T @ variance.covariance(design) @ contrasts
            variances = found.variance(sandwich := covariance.diagonal().clip(1e-300))
            kept = np.sqrt(np.minimum(variances, sandwich) / sandwich)
            covariance, freedom = covariance * np.outer(kept, kept), float(found.freedom.min())
            np.fill_diagonal(covariance, variances)
        sizes = np.sqrt(covariance.diagonal()) + 1e-150
        values, vectors = np.linalg.eigh(covariance / np.outer(sizes, sizes))
        root = sizes[:, None] * (vectors * np.sqrt(values.clip(0))) @ vectors.T
        return self._back[:, self._is_free] @ root, freedom

    def half_widths(self, level: float) -> Floats:
        root, freedom = self._spread
        return stdtrit(freedom, (1 + level) / 2) * np.linalg.norm(root, axis=1)

    def errors(self, n_draws: int, generator: np.random.Generator) -> Floats:
        """Draws of the coefficients' sampling error, of shape (coefficients, draws)."""
        root, freedom = self._spread
        white = generator.normal(size=(root.shape[1], n_draws))
        white = (white - white.mean(axis=1, keepdims=True)) / white.std(axis=1, keepdims=True)
        if np.isfinite(freedom):
            tails = ((generator.permutation(n_draws) + 0.5) / n_draws).clip(_LEAST_TAIL_OF_VARIANCE)
            white *= np.sqrt(freedom / chdtri(freedom, 1 - tails))
        return root @ white

    def sensitivity(self) -> Floats:
        """How each coefficient's estimate moves with ``eta``: (outputs, rows, coefficients).

        By the symmetry of second derivatives, that follows from how the rows' scores move with the
        coefficients, which a central difference gives for every likelihood alike.
        """
        at, size = self.fit.at, self._design.shape[1] * len(self.eta)
        steps = _STEP * np.eye(len(self._is_free))[self._is_free]
        steps *= self.sample.family.location_and_unit(self.sample)[1]

        def score(step: Floats) -> Floats:
            eta = at.eta + step[:size].reshape(len(self.eta), -1) @ self._design.T
            return self.sample.expand(Point(eta, at.own + step[size:])).score

        moves = np.empty((*self.eta.shape, len(steps)))
        for k, step in enumerate(steps):
            moves[..., k] = (score(step) - score(-step)) / (2 * step.sum())
        slopes = self.estimates[len(self.eta) : 2 * len(self.eta), None, None]
        return slopes * moves @ (self._back @ self.fit.covariance[:, self._is_free]).T


def attenuated(sample: Sample, factor: float) -> Sample:
    """The sample with any offset multiplied by a factor."""
    if sample.study.offset is None:
        return sample
    return replace(sample, study=replace(sample.study, offset=factor * sample.study.offset))
