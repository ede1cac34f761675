"""A predictor's contrasts in each level of a modifier, at values that the levels have in common.

They are the numbers of ``contrast(measure="conditional", by=)``, on the link scale.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pyrulefit._data.arrays import Floats, Mask
from pyrulefit._effects.partial_dependence import Contrast, masses_of, spans_percentiles
from pyrulefit._effects.standardisation import Population, link_differences
from pyrulefit._effects.values import decoded, given_values, quantiles
from pyrulefit._model.ensemble import Ensemble
from pyrulefit._model.summary import tails
from pyrulefit._study.sample import Sample

_CENTRAL_SHARES = 0.025, 0.975
# A smaller level's range would shorten the comparison for all the others.
LEAST_ROWS_FOR_A_RANGE = 40


class LevelContrast(NamedTuple):
    """One level's contrast, and that less the first level's. Either is NaN if it is withheld."""

    own: Contrast
    against_first: Contrast


def in_levels(
    ensemble: Ensemble,
    sample: Sample,
    column: int,
    spans: Sequence[Contrast],
    modifier: int,
    codes: Floats,
    level: float,
) -> list[list[LevelContrast]]:
    """For each of the ``spans``, the contrast between its ends in each of the levels ``codes``.

    A number's ends move inwards to the range that the levels share. A level whose rows do not
    reach both ends gets no estimate, which would rest on the other levels alone.
    """
    about, values, masses = ensemble.schema.columns[column], sample.x[:, column], masses_of(sample)
    values = values.round() if about.numbers == "yes_no" else values
    members = (sample.x[:, modifier] == codes[:, None]) & (masses > 0)
    shares = members * masses
    population = Population(sample.x, shares / shares.sum(axis=1, keepdims=True).clip(1e-300))
    pairs = np.array([given_values(about, span[:2]) for span in spans])
    if not about.levels and spans_percentiles(values, sample.study.weights):
        shortened = pairs.clip(*_shared_range(values, members, sample.study.weights))
        if (is_left := np.ptp(shortened, axis=1) > 0).any():
            pairs = shortened[is_left]
    found = []
    for ends in pairs:
        draws = link_differences(ensemble, population, column, ends)[:, 1]
        for own, rows in zip(draws, members, strict=True):
            if not _reaches(values[rows], ends, is_factor=bool(about.levels)):
                own[:] = math.nan
        names = decoded(about, ends)
        found.append(
            [
                LevelContrast(_summary(names, own, level), _summary(names, own - draws[0], level))
                for own in draws
            ]
        )
    return found


def _shared_range(values: Floats, members: Mask, weights: Floats | None) -> tuple[float, float]:
    """The stretch within the central 95% of each level that varies, or all if there is none."""
    ranges = [
        quantiles(values[rows], _CENTRAL_SHARES, None if weights is None else weights[rows])
        for rows in members
        if rows.sum() >= LEAST_ROWS_FOR_A_RANGE
    ]
    ranges = [ends for ends in ranges if np.ptp(ends)]
    low = max((ends[0] for ends in ranges), default=-math.inf)
    high = min((ends[1] for ends in ranges), default=math.inf)
    return (low, high) if low < high else (-math.inf, math.inf)


def _reaches(values: Floats, ends: Floats, *, is_factor: bool) -> bool:
    if is_factor or not len(values):
        return bool(np.isin(ends, values).all())
    return bool(values.min() <= ends.min() and ends.max() <= values.max())


def _summary(ends: Sequence[float | str], draws: Floats, level: float) -> Contrast:
    lower, upper = np.quantile(draws, tails(level)).tolist()
    return Contrast(ends[0], ends[1], float(draws.mean()), lower, upper)
