"""Whether predictions match what was observed: overall, in slope, in groups and along a curve."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pyrulefit._data.arrays import Floats, Ints
from pyrulefit._data.schema import Column, Schema
from pyrulefit._study.regression import maximum_likelihood
from pyrulefit._study.sample import Sample
from pyrulefit._study.study import Study
from pyrulefit._study.variance import error_of_mean
from pyrulefit._validation.held_out import HeldOut, Score
from pyrulefit._validation.rivals import Basis
from pyrulefit._validation.scores import MEAN, RATE, RISK, Scale, scale_of

_MOST_GROUPS = 10
_ROWS_PER_GROUP = 30
_CURVE_POINTS, _CURVE_QUANTILES = 50, (0.01, 0.99)
# These two are in units of the link: log odds, log rates, or standard deviations of the outcome.
_LEAST_SPREAD = 0.05
_LEAST_GAP_THAT_MATTERS = 0.2
_UNKNOWN = (np.nan,) * 3


class Miscalibration(NamedTuple):
    """A departure from perfect calibration that is both beyond chance and large enough to matter.

    ``kind`` is "overall", or "group" with the ``group``'s row in the table of groups: the numbers
    are then the observed mean and its bounds, beside the ``expected`` one. Or it is "slope", and
    they are the slope and its bounds, beside 1.
    """

    kind: str
    expected: float
    estimate: float
    lower: float
    upper: float
    group: int | None = None


@dataclass(frozen=True, eq=False)
class Calibration:
    """One model's predictions of one ``target`` of the held-out rows, such as a class.

    ``name`` says what is predicted, as in "risk of death by time 5", and ``output`` is the class if
    each has its own calibration. Counts are compared as rates, for each unit of exp(offset).
    """

    held: HeldOut
    means: Floats
    level: float
    target: int = 0
    name: str = ""
    output: Any = None

    @property
    def scale(self) -> Scale:
        return scale_of(self.held.family)

    @property
    def is_risk(self) -> bool:
        return self.scale is RISK

    @cached_property
    def statistics(self) -> pd.DataFrame:
        """``estimate``, ``lower`` and ``upper`` of each measure; NaN where the data leave it open.

        The intercept is that of a regression whose slope is fixed at 1.
        """
        study, (observed, predicted) = self.held.study, self._levels(self.held, slice(None))
        rows = {
            "predicted": predicted.bounds(study, self.level),
            "observed": self._observed_bounds(self.held, observed, self.level),
        }
        if self.scale is not MEAN:
            rows["observed_over_expected"] = _UNKNOWN
            if observed.estimate > 0:
                ratio = observed.over(predicted).log()
                rows["observed_over_expected"] = np.exp(ratio.bounds(study, self.level))
        level_only = self._regress(np.empty((len(self.means), 0)), self._linear)
        line = self._regress(self._linear[:, None]) if self._varies else None
        for name, fit in (("intercept", level_only), ("slope", line)):
            rows[name] = _UNKNOWN if fit is None else fit[-1].bounds(study, self.level)
        return pd.DataFrame(list(rows.values()), list(rows), ["estimate", "lower", "upper"])

    @cached_property
    def groups(self) -> pd.DataFrame:
        """The observed and predicted means in up to ten groups of about equal weight.

        ``events`` counts those that were seen.
        """
        rows = []
        for members, part, observed, predicted in self._groups:
            bounds = self._observed_bounds(part, observed, self.level)
            rows.append([len(members), self._observed[members].sum(), predicted, *bounds])
        columns = ["rows", "events", "predicted", "observed", "lower", "upper"]
        table = pd.DataFrame(rows, columns=columns)
        return table.astype({"events": int}) if self.is_risk else table.drop(columns="events")

    @cached_property
    def curve(self) -> pd.DataFrame:
        """A smooth calibration curve with a pointwise band; empty if the rows determine none."""
        columns, study = ["predicted", "observed", "lower", "upper"], self.held.study
        basis = Basis.of(Column("prediction"), self._linear, splines=True)
        if not self._varies or (fit := self._regress(basis(self._linear))) is None:
            return pd.DataFrame(columns=columns, dtype=float)
        low, high = study.quantile(self._linear, _CURVE_QUANTILES)
        grid = np.linspace(low, high, _CURVE_POINTS)
        coef, influence = (np.array(parts) for parts in zip(*fit, strict=True))
        points = np.column_stack([np.ones(len(grid)), basis(grid)])
        bounds = [Score(at @ coef, at @ influence).bounds(study, self.level) for at in points]
        return pd.DataFrame(self.scale.inverse(np.column_stack([grid, bounds])), columns=columns)

    @cached_property
    def faults(self) -> list[Miscalibration]:
        """The departures from calibration that deserve a remark, with only the worst group.

        A group's interval has Bonferroni's correction for all groups and classes. Each gap must be
        as large as an odds or rate ratio of 1.22, or a fifth of the outcome's standard deviation.
        """
        found, table = [], self.statistics
        predicted, shift = table.at["predicted", "estimate"], table.loc["intercept"]
        observed, slope = table.loc["observed"], table.loc["slope"]
        is_off = _excludes(observed, predicted) if shift.isna().any() else _excludes(shift, 0)
        if is_off and self._gap(observed["estimate"], predicted) >= _LEAST_GAP_THAT_MATTERS:
            found.append(Miscalibration("overall", predicted, *observed))
        at_the_ends = 2 * self._spread * abs(slope["estimate"] - 1)
        if _excludes(slope, 1) and at_the_ends >= _LEAST_GAP_THAT_MATTERS:
            found.append(Miscalibration("slope", 1.0, *slope))
        return found + self._worst_group()

    def _worst_group(self) -> list[Miscalibration]:
        jointly, gaps = 1 - (1 - self.level) / len(self._groups) / len(self.held.observed), {}
        for group, (_, part, observed, predicted) in enumerate(self._groups):
            _, lower, upper = self._observed_bounds(part, observed, jointly)
            is_clear = predicted < lower or predicted > upper
            if is_clear and self._gap(observed.estimate, predicted) >= _LEAST_GAP_THAT_MATTERS:
                gaps[group] = abs(observed.estimate - predicted)
        if not gaps:
            return []
        worst = max(gaps, key=gaps.__getitem__)
        numbers = self.groups.loc[worst, ["predicted", "observed", "lower", "upper"]]
        return [Miscalibration("group", *numbers)._replace(group=worst)]

    def net_benefit(self, thresholds: Floats) -> Floats:
        """True positives per row, less false positives weighted by each threshold's odds."""
        weights, order = self.held.weights * self.held.follow_up.weights, self.means.argsort()
        by_kind = weights * np.array([self._observed, 1 - self._observed]) / weights.sum()
        above = np.c_[by_kind[:, order[::-1]].cumsum(axis=1)[:, ::-1], [0, 0]]
        true, false = above[:, self.means[order].searchsorted(thresholds)]
        return true - false * thresholds / (1 - thresholds)

    def net_benefit_at(self, threshold: float, *, treats_all: bool = False) -> Score:
        """The same at one threshold, with influence values."""
        gains = self._observed - (1 - self._observed) * threshold / (1 - threshold)
        return self.held.mean(gains if treats_all else gains * (self.means >= threshold))

    @property
    def _observed(self) -> Floats:
        return self.held.observed[self.target]

    @cached_property
    def _exposure(self) -> Floats:
        offset = self.held.study.offset
        has_exposure = self.scale is RATE and offset is not None
        return np.exp(np.asarray(offset)) if has_exposure else np.ones(len(self.means))

    @cached_property
    def _linear(self) -> Floats:
        return self.scale.link(self.means / self._exposure)

    @cached_property
    def _unit(self) -> float:
        return float(self.held.study.sd(self._observed)) if self.scale is MEAN else 1.0

    @property
    def _spread(self) -> float:
        return float(self.held.study.sd(self._linear)) / self._unit

    @property
    def _varies(self) -> bool:
        return self._spread >= _LEAST_SPREAD

    def _gap(self, observed: Any, predicted: Any) -> float:
        with np.errstate(divide="ignore"):
            return float(abs(self.scale.link(observed) - self.scale.link(predicted))) / self._unit

    @cached_property
    def _groups(self) -> list[tuple[Ints, HeldOut, Score, float]]:
        n_groups = int(np.clip(len(self.means) // _ROWS_PER_GROUP, 2, _MOST_GROUPS))
        # Rounded, so that equal rates stay equal after their division by the exposure.
        ranks = np.unique((self._linear / self._unit).round(9), return_inverse=True)[1]
        shares = np.bincount(ranks, self.held.weights).cumsum()[ranks] / len(ranks)
        codes = np.ceil(shares * n_groups - 1e-9).clip(1)
        groups: list[tuple[Ints, HeldOut, Score, float]] = []
        for code in np.unique(codes):
            part = self.held.take(members := np.flatnonzero(codes == code))
            observed, predicted = self._levels(part, members)
            groups.append((members, part, observed, predicted.estimate))
        return groups

    def _levels(self, part: HeldOut, rows: Any) -> tuple[Score, Score]:
        """The observed and the predicted mean of some rows, the former by Aalen-Johansen."""
        exposure, predicted = (
            Score(part.study.mean(values[rows]), values[rows])
            for values in (self._exposure, self.means)
        )
        observed = part.mean(self._observed[rows]).over(exposure)
        if part.has_delayed_entry and part.follow_up.weights.any():
            # Left truncation selects low risks, so the predictions get the same weights.
            predicted, exposure = part.mean(self.means[rows]), part.mean(self._exposure[rows])
        return observed, predicted.over(exposure)

    def _observed_bounds(self, part: HeldOut, observed: Score, level: float) -> Any:
        if self.is_risk:
            return _wilson(part, observed, level)
        if self.scale is MEAN:
            return observed.bounds(part.study, level)
        if observed.estimate == 0:
            return 0.0, 0.0, np.nan
        return np.exp(observed.log().bounds(part.study, level))

    def _regress(self, design: Floats, offset: Any = 0.0) -> list[Score] | None:
        """The intercept and slopes, with sandwich influence values; None under separation."""
        held, family, y = self.held, self.scale.family, self._observed
        known = held.follow_up.weights
        if not np.ptp(y[known > 0]):
            return None
        # Centred and scaled columns keep Newton's method accurate for an outcome of any size.
        centre, spread = design.mean(axis=0), design.std(axis=0)
        x = (design - centre) / spread
        study = Study(held.weights * known, offset=offset + np.log(self._exposure))
        fit = maximum_likelihood(Sample(Schema(()), x, y, family, study), x)
        if fit.diverges:
            return None
        back = np.diag(np.r_[1, 1 / spread])
        back[0, 1:] = -centre / spread
        scores = np.c_[np.ones(len(x)), x].T * family.expand(y, known, fit.at).score[0]
        influence = len(x) * back @ fit.covariance @ scores
        pairs = zip(back @ np.r_[fit.intercept, fit.coef[0]], influence, strict=True)
        return [Score(coef, held.follow_up.influence(terms)) for coef, terms in pairs]


def _excludes(bounds: pd.Series, value: float) -> bool:
    return bool(value < bounds["lower"] or value > bounds["upper"])


def _wilson(part: HeldOut, observed: Score, level: float) -> tuple[float, float, float]:
    """Wilson's interval at the effective number of rows, as Korn and Graubard (1998) advise."""
    share, n_rows = float(np.clip(observed.estimate, 0, 1)), len(part.y)
    if not (weights := part.weights * part.follow_up.weights).any():
        return _UNKNOWN
    size = weights.sum() ** 2 / (weights @ weights)
    error = error_of_mean(part.study, observed.influence)
    if (variance := error.standard_error**2) > 1e-15:
        size = min(size, share * (1 - share) / variance * n_rows / (n_rows - 1))
    else:
        size = min(size, part.study.n_clusters or n_rows)
    pull = error.critical_value(level) ** 2 / max(size, 1e-9)
    centre, half_width = share + pull / 2, np.sqrt(pull * share * (1 - share) + pull**2 / 4)
    lower, upper = (centre - half_width) / (1 + pull), (centre + half_width) / (1 + pull)
    return share, float(np.clip(lower, 0, share)), float(np.clip(upper, share, 1))


ByModel = dict[str, Calibration]
