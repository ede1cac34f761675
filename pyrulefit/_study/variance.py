"""The sandwich variance, with its small-sample correction and each contrast's degrees of freedom.

The correction is Bell and McCaffrey's (2002) bias-reduced linearisation, known as CR2, or as HC2
for independent rows. The degrees of freedom are Satterthwaite's.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.special import stdtrit

from pyrulefit._data.arrays import Floats, group_sums
from pyrulefit._families.expansion import Expansion, cross_products
from pyrulefit._families.family import Feature, Parameters, Point
from pyrulefit._study.random_intercepts import marginal_expansion
from pyrulefit._study.sample import Sample
from pyrulefit._study.study import Study
from pyrulefit._study.units import Batch, Matrix, StratumSums, batches, covariance_of_totals

# A sandwich with fewer degrees of freedom says next to nothing, and with a single cluster it is 0.
# The working model's variance makes up the difference.
LEAST_FREEDOM = 4
# The series for (1 - h)^(-1/2) is then within 1% up to a leverage h of 0.9, and finite at 1.
_MOST_TERMS_OF_SERIES = 32
_MOST_LEVERAGE = 0.975
_RIDGE = 1e-10
_TINY = 1e-300


class Contrasts(NamedTuple):
    """What turns the sandwich variance of some contrasts into a variance and its distribution.

    ``trust`` is the sandwich's weight against ``model_variance``, which is the variance under an
    exchangeable correlation. ``between_share`` is the part of the information that comes from
    comparing clusters.
    """

    trust: Floats
    model_variance: Floats
    freedom: Floats
    between_share: Floats

    def variance(self, sandwich: Floats) -> Floats:
        return self.trust * sandwich + (1 - self.trust) * self.model_variance


class Components(NamedTuple):
    """The residuals' variance relative to the likelihood's, and the variance between clusters."""

    dispersion: float
    cluster_variance: float


@dataclass(frozen=True)
class Variance:
    """The sampling variance of a likelihood's score at a fit.

    ``weights`` are the rows' in the likelihood, over the noise's variance. ``retained`` is the
    share of each cluster's information on its mean that random intercepts leave. ``overfit`` is
    what the leverage correction adds to each row's unweighted score, and ``leverage`` is that of
    each cluster's mean. Both have a row for each output.
    """

    sample: Sample
    weights: Floats
    expansion: Expansion
    retained: Floats | None
    overfit: Floats
    leverage: Floats

    @classmethod
    def at(cls, sample: Sample, at: Point, parameters: Parameters) -> "Variance":
        """The variance without a leverage correction. ``parameters`` are the family's estimates."""
        sigma, cluster_sd = (float(np.mean(parameters.get(k, 1))) for k in ("sigma", "cluster_sd"))
        weights, retained = sample.likelihood_weights / sigma**2, None
        if sample.has_random_intercepts:
            expansion, retained = marginal_expansion(sample, weights, at, cluster_sd**2)
        else:
            expansion = sample.family.expand(sample.y, weights, at)
        leverage = np.zeros((len(at.eta), sample.n_clusters or len(sample)))
        return cls(sample, weights, expansion, retained, np.zeros(at.eta.shape), leverage)

    def corrected(
        self, design: Matrix, precision: Floats | float = 0.0, overfit: Floats | None = None
    ) -> "Variance":
        """The variance with the leverage correction for a fit to ``design``.

        ``precision`` is the prior's, for each output and column. An ``overfit`` that is known from
        a larger fit is kept, and ``design`` then only sets the degrees of freedom.
        """
        design, n_outputs = self._centred(design), len(self.overfit)
        precision = np.broadcast_to(precision, (n_outputs, design.width))
        if not self.sample.family.has_intercept:
            design, precision = _after_ones(design), np.pad(precision, [(0, 0), (1, 0)])
        extra, leverage = np.zeros_like(self.overfit), np.zeros_like(self.leverage)
        for output in range(n_outputs):
            inverse = _inverse(self._gram(design, output) + np.diag(precision[output]))
            # The residuals of a penalized fit have the variance (I - H)² = I - (2H - H²).
            inverse += inverse * precision[output] @ inverse
            for batch in self._batches(design.width):
                x = design.take(batch.rows)
                leverage[output, batch.units] = self._mean_leverage(x, inverse, output, batch)
                if overfit is None:
                    found = leverage[output, batch.units]
                    extra[output, batch.rows] = self._correction(x, inverse, found, output, batch)
        overfit = extra / self.weights if overfit is None else overfit
        return replace(self, overfit=overfit, leverage=leverage)

    def derivatives(self, design: Matrix) -> tuple[Floats, Floats]:
        """The score and the information, for each output's columns and the family's own."""
        score, information = self.expansion.derivatives(design.chunks)
        return score, information if self.retained is None else self._gram(design, 0)

    def covariance(self, design: Matrix) -> Floats:
        """The corrected covariance of that score, which is the middle of the sandwich."""
        centred, extra = self._centred(design), self.overfit * self.weights

        def corrected_scores() -> Iterator[tuple[slice, Floats]]:
            for rows, scores in self.expansion.row_scores(design.chunks):
                x = centred.take(rows)
                for output, change in enumerate(extra[:, rows, None]):
                    scores[:, output * design.width : (output + 1) * design.width] += x * change
                yield rows, scores

        return covariance_of_totals(self.sample.study, corrected_scores())

    def of_contrasts(self, design: Matrix, contrasts: Floats, implied: Floats) -> Contrasts:
        """The degrees of freedom of the score along each column of ``contrasts``.

        ``implied`` is the information along each, which is its variance if the likelihood holds.
        """
        design, sums = self._centred(design), np.zeros((8, contrasts.shape[1]))
        by_output = contrasts[: len(self.overfit) * design.width].reshape(
            len(self.overfit), design.width, -1
        )
        study, n_rows = self.sample.study, len(self.sample)
        strata = StratumSums(study)
        for batch in self._batches(design.width + contrasts.shape[1]):
            directions = design.take(batch.rows) @ by_output
            found, by_unit = self._contrast_sums(directions, implied, batch)
            sums += found
            strata.add(batch.units, by_unit)
        information, between, kurtosis, *of_units = sums + _TINY
        variance, spread = of_units[0], _spread(*of_units[1:]) + strata.spread()
        freedom, of_design = variance**2 / spread, study.degrees_of_freedom(n_rows)
        # The family's own coefficients have no column, and like an intercept rest on every unit.
        freedom = np.where(information > 1e-9 * implied, freedom.clip(1e-9, of_design), of_design)
        of_model = max(1, of_design + 1 - self.leverage.sum(axis=1).max())
        least = min(LEAST_FREEDOM, of_model)
        trust = np.minimum(1, freedom / (1 + kurtosis / spread) / least)
        pooled = 1 / (trust**2 / freedom + (1 - trust) ** 2 / of_model)
        model_variance = implied * variance / information
        return Contrasts(trust, model_variance, pooled.clip(1, of_design), between / information)

    @cached_property
    def components(self) -> Components:
        """Moment estimates from the corrected scores, as for an exchangeable working model."""
        whole = self._batches(1, whole=True)[0]
        moments = np.zeros((2, 3))
        for output, scores in enumerate(self.expansion.score + self.overfit * self.weights):
            rows, totals, retained = self._information(output, whole)
            expected, lost = self.sample.weights * rows, (1 - retained) * totals
            of_rows = expected - whole.spread(lost / totals**2) * rows**2
            moments[0] += (
                of_rows.sum(),
                np.sum((whole.spread(retained) * rows) ** 2),
                scores @ scores,
            )
            of_units, found = whole.sums(expected) - lost, whole.sums(scores)
            moments[1] += of_units.sum(), np.sum((retained * totals) ** 2), found @ found
        (a, b, of_rows_found), (c, d, of_units_found) = moments
        excess = a * of_units_found - c * of_rows_found
        between = excess / (a * d - b * c) if excess > 0 and a * d > (1 + 1e-9) * b * c else 0.0
        between = min(between, of_rows_found / (b + _TINY))
        return Components(float((of_rows_found - between * b) / (a + _TINY)), float(between))

    def _batches(self, width: int, *, whole: bool = False) -> list[Batch]:
        study, n_rows = self.sample.study, len(self.sample)
        if whole:
            return [Batch(slice(None), slice(0, self.leverage.shape[1]), study.clusters)]
        return batches(study, n_rows, width)

    def _information(self, output: int, batch: Batch) -> tuple[Floats, Floats, Floats]:
        """The information of each row, its sum in each unit, and the share retained of that."""
        rows = self.expansion.information[output, batch.rows].clip(0)
        totals = batch.sums(rows) + 1e-100
        retained = np.ones(len(totals)) if self.retained is None else self.retained[batch.units]
        return rows, totals, retained

    def _centred(self, design: Matrix) -> Matrix:
        """The columns less what a baseline hazard or cut points absorb of them."""
        if self.sample.family.has_intercept:
            return design
        groups = self.sample.family.baseline_groups(self.sample.y)
        weights, size = self.expansion.information.sum(axis=0) + 1e-100, groups.max() + 1
        sums = sum(
            group_sums(groups[rows], x * weights[rows, None], size) for rows, x in design.chunks()
        )
        means = sums / (np.bincount(groups, weights)[:, None] + _TINY)
        return design._replace(take=lambda rows: design.take(rows) - means[groups[rows]])

    def _gram(self, design: Matrix, output: int) -> Floats:
        gram: Any = 0
        for batch in self._batches(design.width):
            x, (rows, totals, retained) = design.take(batch.rows), self._information(output, batch)
            if self.retained is not None:
                means = batch.sums(x * rows[:, None]) / totals[:, None]
                x = x - batch.spread(means * (1 - np.sqrt(retained))[:, None])
            gram = gram + cross_products(x, rows)
        return gram

    def _mean_leverage(self, x: Floats, inverse: Floats, output: int, batch: Batch) -> Floats:
        rows, totals, retained = self._information(output, batch)
        sums = batch.sums(x * rows[:, None])
        leverage = np.einsum("ij,ij->i", sums @ inverse, sums) * retained / totals
        return leverage.clip(0, _MOST_LEVERAGE)

    def _correction(
        self, x: Floats, inverse: Floats, leverage: Floats, output: int, batch: Batch
    ) -> Floats:
        """(I - H)^(-1/2) - I times the rows' scores, where H is each unit's block of the hat."""
        scores = term = self.expansion.score[output, batch.rows]
        if batch.members is None:
            return scores * ((1 - leverage) ** -0.5 - 1)
        (rows, totals, retained), total = self._information(output, batch), 0 * scores
        influence, negligible = x @ inverse, 1e-8 * np.sum(batch.sums(scores) ** 2 / totals)
        for power in range(1, _MOST_TERMS_OF_SERIES + 1):
            fit = np.einsum("ij,ij->i", influence, batch.spread(batch.sums(x * term[:, None])))
            fit -= batch.spread(batch.sums(rows * fit) * (1 - retained) / totals)
            term = (1 - 0.5 / power) * rows * fit
            total += term
            if np.sum(batch.sums(np.abs(term)) ** 2 / totals) <= negligible:
                break
        return total

    def _contrast_sums(
        self, directions: Floats, implied: Floats, batch: Batch
    ) -> tuple[Floats, Floats]:
        """Sums over some units, for directions of shape (outputs, rows, contrasts).

        They are of the information, its part between clusters, what rare events add to the
        variance of a sandwich, and then the ``_unit_sums``. Each unit's variance is returned too.
        """
        sample, (dispersion, cluster_variance) = self.sample, self.components
        sampling = sample.weights[batch.rows]
        information: Any = 0
        between: Any = 0
        variance: Any = 0
        leverage: Any = 0
        kurtosis: Any = 0
        for output, direction in enumerate(directions):
            rows, totals, retained = self._information(output, batch)
            squares = direction**2 * rows[:, None]
            of_mean = batch.sums(direction * rows[:, None]) ** 2 / totals[:, None]
            kept, lost = retained[:, None] * of_mean, (1 - retained[:, None]) * of_mean
            information, between = information + batch.sums(squares) - lost, between + kept
            leverage = leverage + kept * self.leverage[output, batch.units, None]
            squares *= dispersion * sampling[:, None]
            variance = variance + batch.sums(squares) - dispersion * lost
            variance = variance + cluster_variance * (retained * totals)[:, None] * kept
            kurtosis = kurtosis + self._excess_kurtosis(output, batch) @ squares**2 / 2
        # A unit's leverage along a contrast is at least its share of the information.
        leverage = np.maximum(leverage / (information + _TINY), information / (implied + _TINY))
        overall = information.sum(axis=0), between.sum(axis=0), kurtosis
        return np.array([*overall, *_unit_sums(variance, leverage)]), variance

    def _excess_kurtosis(self, output: int, batch: Batch) -> Floats:
        """That of a yes/no score with the row's information, which is large for a rare event."""
        sample = self.sample
        own = self.expansion.information[output, batch.rows] / self.weights[batch.rows]
        if sample.family.supports(Feature.GAUSSIAN_NOISE):
            return 0 * own
        return (sample.working.dispersion / own.clip(1e-12) - 6).clip(0)


class MeanError(NamedTuple):
    standard_error: float
    freedom: float

    def critical_value(self, level: float) -> float:
        return float(stdtrit(self.freedom, (1 + level) / 2))

    def half_width(self, level: float) -> float:
        return self.critical_value(level) * self.standard_error


def error_of_mean(study: Study, influence: Floats) -> MeanError:
    """The same estimator in closed form, for a weighted mean of the rows' influence values."""
    n_rows = len(influence)
    weights = (np.ones(n_rows) if study.weights is None else study.weights) / n_rows
    whole = Batch(slice(None), slice(0, study.n_clusters), study.clusters)
    leverage = whole.sums(weights).clip(max=_MOST_LEVERAGE)
    values = weights * (influence - study.mean(influence))
    if not study.is_stratified:  # Centring within strata has its own correction.
        values = values / np.sqrt(1 - whole.spread(leverage))
    variance = covariance_of_totals(study, [(slice(None), values[:, None])])[0, 0]
    expected, of_design = whole.sums(weights**2), study.degrees_of_freedom(n_rows)
    total, *sums = _unit_sums(expected, leverage * (not study.is_stratified))
    strata = StratumSums(study)
    strata.add(slice(None), expected[:, None])
    freedom = total**2 / (_spread(*sums) + np.sum(strata.spread()))
    return MeanError(float(np.sqrt(max(0, variance))), float(np.clip(freedom, 1, of_design)))


def _unit_sums(variance: Floats, leverage: Floats) -> list[Any]:
    """The sum of the units' parts of a contrast's variance, and then what ``_spread`` takes."""
    coupling = variance * leverage / (1 - leverage).clip(1e-9)
    return [v.sum(axis=0) for v in (variance, variance**2, coupling, coupling**2, leverage)]


def _spread(squares: Any, coupling: Any, coupling_squares: Any, leverage: Any) -> Any:
    """Half the variance of a sandwich under normal errors, as Satterthwaite's formula needs it.

    The units' residuals are correlated through the fit. The squared hat values between two units
    are taken as proportional to the product of their leverages, which is exact for a mean.
    """
    return squares + np.maximum(0, coupling**2 - coupling_squares) / (leverage + _TINY)


def _after_ones(design: Matrix) -> Matrix:
    def take(rows: Any) -> Floats:
        return np.pad(design.take(rows), [(0, 0), (1, 0)], constant_values=1)

    return Matrix(take, design.n_rows, design.width + 1)


def _inverse(matrix: Floats) -> Floats:
    """The inverse of a matrix that collinear or empty columns may have made singular."""
    ridge = _RIDGE * np.maximum(matrix.diagonal(), 1e-6 * matrix.diagonal().max(initial=1e-100))
    return cho_solve(cho_factor(matrix + np.diag(ridge)), np.eye(len(matrix)))
