"""What changing one predictor does to the prediction, averaged over the others as they are.

These are differences between two points of a partial dependence curve. They are linear in the
coefficients, so each has an exact credible interval.
"""

import math
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from pyrulefit._data.arrays import Floats
from pyrulefit._effects.standardisation import Population, link_differences
from pyrulefit._effects.values import (
    MOST_DISCRETE_VALUES,
    decoded,
    estimable_values,
    given_values,
    groups_of,
    quantiles,
)
from pyrulefit._model.ensemble import Ensemble
from pyrulefit._model.fitted import Fitted
from pyrulefit._model.summary import tails
from pyrulefit._study.offsets import relative_times
from pyrulefit._study.sample import Sample

_QUANTILES = np.linspace(0.05, 0.95, 19)
_TAIL_QUANTILES = (0.005, 0.01, 0.025, 0.975, 0.99, 0.995)
_LEAST_SHARE_OF_RANGE = 0.15


class Contrast(NamedTuple):
    """The prediction at ``end`` less that at ``start``. Without a posterior the bounds are NaN."""

    start: float | str
    end: float | str
    estimate: float
    lower: float
    upper: float

    @property
    def is_clear(self) -> bool:
        return self.estimate != 0 and not self.lower <= 0 <= self.upper


class _Curve:
    """The partial dependence of a linear predictor on one column, at the points of a grid."""

    def __init__(
        self, ensemble: Ensemble, sample: Sample, column: int, grid: Floats, level: float
    ) -> None:
        masses = masses_of(sample)
        population = Population(sample.x, masses[None] / masses.sum())
        self._draws = link_differences(ensemble, population, column, grid)[0]
        self.values = self._draws.mean(axis=1)
        self._names, self._tails = decoded(ensemble.schema.columns[column], grid), tails(level)

    def clearest(self) -> Contrast:
        """The pair of points whose difference is the most standard deviations from zero."""
        first, second = np.triu_indices(len(self.values), 1)
        sizes = np.abs(self.values[second] - self.values[first])
        if self._draws.shape[1] > 1:
            covariance = np.cov(self._draws)
            diagonal = np.diag(covariance)
            variances = diagonal[first] + diagonal[second] - 2 * covariance[first, second]
            sizes /= np.sqrt(variances.clip(1e-12 * diagonal.max() + 1e-300))
        return self.contrast(first[sizes.argmax()], second[sizes.argmax()])

    def contrast(self, start: int, end: int) -> Contrast:
        draws = self._draws[end] - self._draws[start]
        lower, upper = np.quantile(draws, self._tails) if draws.size > 1 else (math.nan, math.nan)
        estimate = float(self.values[end] - self.values[start])
        return Contrast(self._names[start], self._names[end], estimate, lower, upper)


def masses_of(sample: Sample) -> Floats:
    return sample.population_weights * relative_times(sample)


def contrasts(
    fitted: Fitted,
    sample: Sample,
    column: int,
    level: float,
    *,
    turns: bool = True,
    output: Any = None,
) -> list[Contrast]:
    """Contrasts of each level with the first, or of the rises and falls along a number.

    They are on the link scale of the class or cause ``output``, by default the first, and are
    averaged with the weights and any person-time. ``turns`` is for a predictor that is known to
    matter: if none of those contrasts is clear, it gets the clearest one between any two of
    its values. Without ``turns``, a numeric predictor gets one contrast, from end to end. Values
    that the study cannot compare, such as a level of one cluster, get none.
    """
    ensemble = fitted.ensembles[0 if output is None else fitted.family.output_position(output)]
    about, values = ensemble.schema.columns[column], sample.x[:, column]
    if about.numbers == "yes_no":
        values = values.round()  # A filled-in gap lies between no and yes.
    levels = about.levels
    grid = np.arange(float(len(levels))) if levels else _grid(values, sample.study.weights)
    if len(grid := estimable_values(fitted.record.effects, about.name, grid)) < 2:
        return []
    if levels:
        curve = _Curve(ensemble, sample, column, grid, level)
        found = [curve.contrast(0, position) for position in range(1, len(grid))]
    else:
        if not turns:
            return [_Curve(ensemble, sample, column, grid[[0, -1]], level).contrast(0, 1)]
        curve = _Curve(ensemble, sample, column, grid, level)
        found = _legs(curve, only_clear_turns=True)
        if not _any_clear(found):
            # A hump with ends of equal height would otherwise be told as no change at all.
            found = _legs(curve, only_clear_turns=False)
    if not turns or not found or _any_clear(found):
        return found
    if not levels:
        # The effect may lie in a tail.
        ends = quantiles(values, _TAIL_QUANTILES, sample.study.weights)
        curve = _Curve(ensemble, sample, column, np.union1d(grid, ends), level)
    if not (clearest := curve.clearest()).is_clear:
        return found
    # A number's clearest stretch would overlap the others, so it takes their place.
    return [*found, clearest] if levels else [clearest]


def in_groups(
    ensemble: Ensemble, sample: Sample, column: int, span: Contrast, other: int, level: float
) -> dict[Any, Contrast]:
    """The contrast between the ends of ``span`` in each level or third of an ``other`` column."""
    schema, masses = ensemble.schema, masses_of(sample)
    ends = given_values(schema.columns[column], span[:2])
    values = schema.decode(sample.x).iloc[:, other]
    if schema.columns[other].numbers == "yes_no":
        values = values.round()
    codes, labels = groups_of(values, sample.study.weights)
    return {
        label: _Curve(
            ensemble, sample.take(np.flatnonzero(codes == code)), column, ends, level
        ).contrast(0, 1)
        for code, label in enumerate(labels)
        if masses[codes == code].any()
    }


def _any_clear(found: list[Contrast]) -> bool:
    return any(contrast.is_clear for contrast in found)


def spans_percentiles(values: Floats, weights: Floats | None = None) -> bool:
    """Whether a predictor is followed from its 5th to its 95th percentile, not its whole range."""
    has_many = len(np.unique(values)) > MOST_DISCRETE_VALUES
    return has_many and bool(np.ptp(quantiles(values, _QUANTILES, weights)))


def _grid(values: Floats, weights: Floats | None) -> Floats:
    distinct = np.unique(values)
    if len(distinct) <= MOST_DISCRETE_VALUES:
        return distinct
    if spans_percentiles(values, weights):
        return np.unique(quantiles(values, _QUANTILES, weights))
    return np.unique(quantiles(distinct, np.linspace(0, 1, len(_QUANTILES)), None))


def _legs(curve: _Curve, *, only_clear_turns: bool) -> list[Contrast]:
    """Contrasts over the curve's whole range, split at its maximum and minimum if it turns."""
    values, last = curve.values, len(curve.values) - 1
    points = sorted({0, int(values.argmin()), int(values.argmax()), last})

    def strength(start: int, end: int) -> float:
        leg = curve.contrast(start, end)
        return abs(leg.estimate) * (leg.is_clear or not only_clear_turns)

    while len(points) > 2:
        turns = {
            middle: min(strength(before, middle), strength(middle, after))
            for before, middle, after in zip(points, points[1:], points[2:], strict=False)
        }
        weakest = min(turns, key=turns.__getitem__)
        if turns[weakest] > _LEAST_SHARE_OF_RANGE * np.ptp(values):
            break
        points.remove(weakest)
    return [curve.contrast(*leg) for leg in pairwise(points)]
