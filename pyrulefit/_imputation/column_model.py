"""The distribution of one incomplete column, given the other predictors and the outcome.

By Bayes' rule its log density is that given the other predictors, plus the outcome's log
likelihood. If the column adds d to the linear predictor, that is about score * d - information *
d² / 2, at the fit without the column. Those products are regressors here, so the imputations keep
the outcome's curves and interactions, in any family, as Bartlett and others' (2015) do. Their
slopes are free and are fitted to the observed rows, and so do not need the outcome's model to be
right.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pyrulefit._data.arrays import Floats, Ints, Mask
from pyrulefit._data.chunks import row_chunks
from pyrulefit._imputation.choice import Choice, Tilt
from pyrulefit._imputation.gaps import Gaps
from pyrulefit._imputation.grouping import group_means, random_intercepts
from pyrulefit._imputation.outcome_model import Context, OutcomeModel
from pyrulefit._imputation.randomness import Stratified
from pyrulefit._imputation.screening import (
    closeness,
    further_regressors,
    residuals_of,
    spread_of,
    standardised,
)
from pyrulefit._imputation.table import Regressor, Table

_LEAST_GAPS_FOR_CURVES = 20
_LEAST_LINEAR, _ROWS_PER_LINEAR, _MOST_LINEAR = 4, 6, 40
_ROWS_PER_FURTHER, _MOST_FURTHER = 30, 8
# The commonest levels of a factor get slopes on the other predictors, with so many in all.
_MOST_SLOPED_LEVELS, _MOST_SLOPES = 12, 150
_GROUPS_PER_MEAN = 4
_MOST_SHIFT = 20
# An intercept's prior is so many times as wide as a slope's.
_WIDTH_OF_INTERCEPTS = 4.0
_PRIOR_SD_OF_LEVELS, _PRIOR_SD_OF_NUMBERS = 2.5, 10.0


@dataclass(frozen=True)
class _Choices:
    """The regressors of a column's ``mean``, of its ``spread``, and of its groups' means."""

    mean: list[Regressor]
    spread: list[Regressor]
    of_groups: list[Regressor]


class ColumnModel:
    """The regression of one column, specified and fitted on the table as it is now filled."""

    def __init__(
        self,
        gaps: Gaps,
        table: Table,
        outcome: OutcomeModel,
        context: Context,
        named: Sequence[int],
        is_usable: Mask,
        random: Stratified,
    ) -> None:
        self.gaps, self._weight = gaps, table.weight
        self._effects, slopes = outcome.on(gaps.places)
        self._slopes = slopes / outcome.unit
        self._curvature = outcome.sample.family.curvature
        # The cost's slope is minus the inverse of the dispersion, if the outcome's model is right.
        self._sd_of_cost = _PRIOR_SD_OF_NUMBERS / min(1, outcome.dispersion)
        self._choices = _choices(gaps, table, context, named, is_usable)
        self._scales: list[tuple[Floats, Floats]] = []
        self.choice = self.fit(table, context, self.intercepts(table, context, random))

    def fit(
        self, table: Table, context: Context, intercepts: Floats | None, start: Floats | None = None
    ) -> Choice:
        tilts = self._tilts(table, context, intercepts, self.gaps.donors)
        return Choice.fit(tilts, self.gaps.bins, len(self.gaps.support), start)

    def draw(self, table: Table, context: Context, random: Stratified, *, refit: bool) -> Ints:
        """The recipients' bins, under a posterior draw of the regression."""
        gaps, choice = self.gaps, self.choice
        intercepts = self.intercepts(table, context, random)
        if refit or intercepts is not None:
            choice = self.fit(table, context, intercepts, choice.mode)
        coef = choice.coefficients(random.normals(len(choice.mode)))
        uniforms = random.uniforms(len(gaps.recipients))
        return np.concatenate(
            [
                choice.choose(
                    self._tilts(table, context, intercepts, gaps.recipients[part]),
                    coef,
                    uniforms[part],
                )
                for part in row_chunks(len(uniforms), len(gaps.support))
            ]
        )

    def intercepts(self, table: Table, context: Context, random: Stratified) -> Floats | None:
        """A draw of the groups' random intercepts, of shape (groups, sloped places), if any."""
        gaps = self.gaps
        if gaps.groups is None or gaps.is_of_groups:
            return None
        features = standardised(self._features(table, context, gaps.donors))
        targets = gaps.coded_support[gaps.bins, :_MOST_SLOPED_LEVELS]
        design = np.c_[np.ones(len(features)), features]
        groups, size = gaps.groups[gaps.donors], gaps.groups.max() + 1
        draws = [random_intercepts(own, design, groups, size, random) for own in targets.T]
        return np.column_stack(draws)

    def _features(self, table: Table, context: Context, units: Ints) -> Floats:
        """What the slope of the column's own value, or of each level, depends on."""
        gaps, rows = self.gaps, self.gaps.rows_of(units)
        eta, score, information, tamed = (part[rows] for part in context)
        of_outcome = np.hstack([score, information])
        if self._weight is not None:
            of_outcome = np.hstack([of_outcome, score * table.coded[rows, self._weight][:, None]])
        of_rows = np.hstack([tamed, eta, table.values(self._choices.mean, rows)])
        features = [gaps.total(of_outcome, units), gaps.mean(of_rows, units)]
        if gaps.is_of_groups:
            features.append(gaps.mean(score, units))
        elif gaps.groups is not None:
            of_groups = np.hstack([score, table.values(self._choices.of_groups)])
            features.append(group_means(of_groups, gaps.groups)[gaps.groups[units]])
        return np.hstack(features)

    def _tilts(
        self, table: Table, context: Context, intercepts: Floats | None, units: Ints
    ) -> list[Tilt]:
        gaps, rows, first = self.gaps, self.gaps.rows_of(units), int(self.gaps.places[0])
        score, information = context.score[rows], context.information[rows]
        slopes: dict[tuple[int, int], list[Floats]] = defaultdict(list)
        features = self._features(table, context, units)
        for level in range(min(len(gaps.places), _MOST_SLOPED_LEVELS)):
            slopes[level, 0].append(features)
            if intercepts is not None:
                slopes[level, 0].append(intercepts[np.asarray(gaps.groups)[units], level, None])
        if not gaps.coding.is_discrete:
            spread = gaps.mean(table.values(self._choices.spread, rows), units)
            slopes[0, 1] += [gaps.total(information, units), spread]
        shapes, partners = [], np.ones((len(score), len(self._effects)))
        for (place, curve, partner), values in zip(self._effects, partners.T, strict=True):
            if partner is not None:
                values[:] = table.coded[rows, partner]
            if curve or partner is not None or place - first >= _MOST_SLOPED_LEVELS:
                slopes[place - first, curve].append(gaps.total(score * values[:, None], units))
            shapes.append(self._statistic(place - first, curve))
        blocks = [np.hstack(parts) for parts in slopes.values()]
        if not self._scales:
            self._scales = [(block.mean(axis=0), spread_of(block)) for block in blocks]
        sd, tilts = _PRIOR_SD_OF_LEVELS if gaps.coding.is_discrete else _PRIOR_SD_OF_NUMBERS, []
        for key, block, (centres, scales) in zip(slopes, blocks, self._scales, strict=True):
            block = ((block - centres) / scales)[:, np.isfinite(scales)]
            block = np.c_[np.full(len(units), _WIDTH_OF_INTERCEPTS), block]
            tilts.append(Tilt(self._statistic(*key), block, sd))
        if self._choices.spread:
            # If another predictor follows the square, its log likelihood has these powers too.
            powers = (gaps.coded_support[:, 0] ** power for power in (3, 4))
            tilts += [Tilt(statistic, np.ones((len(units), 1)), sd) for statistic in powers]
        if self._effects:
            shifts = ((partners * own) @ np.array(shapes) for own in self._slopes)
            costs = (self._curvature(shift.clip(-_MOST_SHIFT, _MOST_SHIFT)) for shift in shifts)
            cost = sum(own[:, None] * each for own, each in zip(information.T, costs, strict=True))
            statistic = gaps.total(np.asarray(cost), units)
            tilts.append(Tilt(statistic, np.ones((len(units), 1)), self._sd_of_cost))
        return tilts

    def _statistic(self, level: int, curve: int) -> Floats:
        return self.gaps.coding.curve(self.gaps.coded_support[:, level], curve)


def _choices(
    gaps: Gaps, table: Table, context: Context, named: Sequence[int], is_usable: Mask
) -> _Choices:
    """The ``named`` columns and the closest others, and any curves that the residuals show."""
    units, rows = gaps.donors, gaps.rows_of(gaps.donors)
    targets = gaps.coded_support[gaps.bins, :_MOST_SLOPED_LEVELS]
    places = np.flatnonzero(is_usable[table.owners] & (table.owners != gaps.column))
    values, score = (gaps.mean(part[rows], units) for part in (table.coded, context.score))
    strength = closeness(values, targets)[places]
    strength += np.isin(table.owners[places], named) | (places == table.weight)
    n_informative = len(units)
    if gaps.coding.is_discrete:
        n_informative = 2 * (len(units) - np.bincount(gaps.bins).max()) // targets.shape[1]
    most = min(n_informative // _ROWS_PER_LINEAR, _MOST_LINEAR, _MOST_SLOPES // targets.shape[1])
    places = places[np.argsort(-strength, kind="stable")[: max(_LEAST_LINEAR, most)]]
    linear, values = list(map(Regressor, places.tolist())), values[:, places]
    further, spread, of_groups = [], [], []
    if gaps.groups is not None and not gaps.is_of_groups:
        of_groups = linear[: gaps.groups.max() // _GROUPS_PER_MEAN]
    if len(gaps.recipients) >= _LEAST_GAPS_FOR_CURVES and is_usable.all():
        ones, most = np.ones(len(units)), min(n_informative // _ROWS_PER_FURTHER, _MOST_FURTHER)
        residuals = residuals_of(targets, np.c_[ones, score, values])
        if not gaps.is_of_groups:
            for residual in residuals.T:
                share = most // residuals.shape[1]
                further += further_regressors(table, units, linear, residual, ones, share)
        if not gaps.coding.is_discrete:
            chi_squared = len(units) * closeness(values, np.abs(residuals)) ** 2
            order = np.argsort(-chi_squared, kind="stable")[:most]
            spread = [linear[k] for k in order if chi_squared[k] > 4 + 2 * np.log(len(linear))]
    return _Choices(list(dict.fromkeys(linear + further)), spread, of_groups)
