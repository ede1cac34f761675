"""Standardised and crude risk curves of some groups, with the numbers at risk."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pyrulefit._data.arrays import Floats, Ints, Mask
from pyrulefit._data.errors import InputError, parameter
from pyrulefit._data.messages import check_number
from pyrulefit._effects.crude_risks import crude_curve
from pyrulefit._effects.result import ESTIMATES
from pyrulefit._effects.standardisation import Population, mean_curves
from pyrulefit._effects.values import groups_of, quantiles
from pyrulefit._families.family import Target
from pyrulefit._families.survival.cox import Cox
from pyrulefit._families.survival.follow_up import FollowUp
from pyrulefit._families.survival.periods import ROUNDING
from pyrulefit._model.fitted import Fitted
from pyrulefit._model.summary import tails
from pyrulefit._study.sample import Sample

# A curve costs rows times draws times points, so each has a limit.
MOST_ROWS, _MOST_DRAWS = 1000, 500
_EVEN_POINTS, _MOST_CORNERS, _MOST_JUMPS = 30, 50, 30
_FEW_AT_RISK = 10


@dataclass(frozen=True)
class Group:
    """The rows that make a crude curve, and what every row is set to for the adjusted one.

    ``value`` is the code of the predictor, and ``stratum`` that of a baseline stratum. None leaves
    the rows as they are.
    """

    label: Any
    members: Mask
    value: float | None = None
    stratum: int | None = None


class RiskCurves:
    """The risk of one cause over time, in the ``groups`` of a predictor or of the baseline strata.

    ``observed`` has the rows of ``sample`` with their gaps, which are in no group. A number with
    more than five values is cut into thirds, and is set to the median of each. Risks count from
    ``start``: the first entry, or ``given`` for the risks of those who are still at risk then.
    """

    def __init__(
        self,
        fitted: Fitted,
        sample: Sample,
        observed: pd.DataFrame,
        by: Any,
        output: Any = None,
        given: float = 0,
    ) -> None:
        if not isinstance(family := fitted.family, Cox):
            problem = f"There are no survival curves for {family.words.outcome}."
            raise InputError(problem, "Fit RuleFitSurvival to a Surv outcome.")
        self.fitted, self.family, self.sample, self.by = fitted, family, sample, by
        self.output, self._cause = output, 1 + family.output_position(output)
        check_number("given", given, 0, min(family.ends))
        self.given, self.start = float(given), max(family.start, given)
        self.rows, schema = FollowUp.of(sample.y), fitted.ensemble.schema
        is_strata = by is not None and by == family.strata_column
        self.column = None
        if by is not None and (not is_strata or by in schema.names):
            self.column = schema.position(by, parameter("by"))
        self.groups = [Group(None, np.ones(len(sample), dtype=bool))]
        if is_strata:
            self.groups = [self._stratum(code) for code in np.unique(self.rows.stratum)]
        elif by is not None:
            self.groups = self._groups(observed[by])
            values = np.array([group.value for group in self.groups])
            fitted.record.effects.require_estimable(schema, by, values)

    def _stratum(self, code: int) -> Group:
        members = self.rows.stratum == code
        return Group(self.family.strata[code], members, self._median(members), int(code))

    def _groups(self, values: pd.Series) -> list[Group]:
        codes, labels = groups_of(values, self.sample.population_weights)
        return [Group(name, codes == k, self._median(codes == k)) for k, name in enumerate(labels)]

    def _median(self, members: Mask) -> float | None:
        if self.column is None:
            return None
        values = self.sample.x[members, self.column]
        weights = self.sample.population_weights[members]
        return float(quantiles(values, [0.5], weights if weights.any() else None)[0])

    @property
    def holds_predictors_still(self) -> bool:
        """Whether the adjusted curves fix at entry a predictor that changed, other than ``by``."""
        people, names = self.fitted.record.people, self.sample.schema.names
        return people is not None and bool(set(names) - {self.by, *people.constant})

    @property
    def has_moves(self) -> bool:
        """Whether some person is in different groups at different times."""
        if (people := self.sample.study.people) is None:
            return False
        visits = np.concatenate([np.unique(people[group.members]) for group in self.groups])
        return len(np.unique(visits)) < len(visits)

    def is_range(self, group: Group) -> bool:
        """Whether the group's rows differ in the predictor, as those of a third do."""
        return (
            isinstance(group.label, str)
            and group.label.startswith(("≤", ">"))
            and (self.column is not None and self.sample.schema.columns[self.column].is_numeric)
        )

    def end(self, group: Group) -> float:
        """The time up to which all the strata of an adjusted curve were followed."""
        return min(self.family.ends[stratum] for stratum in np.unique(self._strata(group)))

    def last_informative_time(self) -> float:
        """The last time at which ten rows are at risk, after which curves are mostly noise."""
        times = self.rows.time
        return float(times[self.rows.n_at_risk(times) >= _FEW_AT_RISK].max(initial=self.start))

    def _strata(self, group: Group) -> Ints:
        own = self.rows.stratum
        return own if group.stratum is None else np.full_like(own, group.stratum)

    def grid(self, group: Group, end: float) -> Floats:
        """Times to draw an adjusted curve through, with both sides of the largest jumps."""
        family, strata, end = self.family, np.unique(self._strata(group)), min(end, self.end(group))
        corners = np.concatenate([family.curve_times(stratum) for stratum in strata])
        shares = np.linspace(0, 1, _MOST_CORNERS)
        corners = np.quantile(np.r_[corners[corners < end], end], shares, method="nearest")
        jumps = [s for s in family.steps if s.start == s.end <= end and s.stratum in strata]
        largest = [s.end for s in sorted(jumps, key=lambda s: -s.n_events)[:_MOST_JUMPS]]
        sides = np.outer(largest, [1 - 10 * ROUNDING, 1]).ravel()
        even = np.linspace(self.start, end, _EVEN_POINTS)
        return np.unique(np.r_[corners, sides, even].clip(self.start, end))

    def adjusted(self, group: Group, times: Any, level: float, *, is_exact: bool = False) -> Floats:
        """The standardised risk and its credible bounds, of shape (3, times). A lasso's are NaN.

        Unless it ``is_exact``, a large study is represented by some of its rows and draws.
        """
        fitted, sample, strata = self.fitted, self.sample, self._strata(group)
        # Setting a further column, which no term uses, leaves the rows as they are.
        x = np.column_stack([sample.x, np.zeros(len(sample))])
        column = sample.x.shape[1] if self.column is None else self.column
        x[:, column] = value = group.value or 0.0
        kept: Ints = np.flatnonzero(sample.population_weights)
        masses = sample.population_weights[kept]
        if not is_exact:
            most = math.ceil(_MOST_DRAWS / len(fitted.ensemble.rule_sets))
            fitted = fitted.thinned(most, recentre=True)
            order = np.lexsort([fitted.linear_predictor(x[kept])[self._cause - 1], strata[kept]])
            kept, masses = _representatives(kept[order], sample.population_weights)
        population = Population(np.asfortranarray(x[kept]), masses[None] / masses.sum())
        targets = [Target(self.output, float(time), strata[kept], self.given) for time in times]
        draws = mean_curves(fitted, population, column, np.array([value]), targets)[:, 0, 0]
        bounds = np.full((2, len(targets)), np.nan)
        if fitted.ensemble.n_draws:
            bounds = np.quantile(draws, tails(level), axis=1)
        return np.vstack([draws.mean(axis=1), bounds])

    def crude(self, group: Group) -> tuple[Floats, Floats]:
        """The group's Kaplan-Meier or Aalen-Johansen risks, from each of their times on."""
        members = group.members & (self.rows.time > (self.given or -1) * (1 + ROUNDING))
        if not members.any():
            return np.zeros(0), np.zeros(0)
        times, risks = crude_curve(
            self.rows.take(members), self.sample.weights[members], self._cause
        )
        return times.clip(self.start), risks

    def crude_at(self, group: Group, times: Floats) -> Floats:
        """The crude risk by each time. It is NaN after follow-up, unless no one was left."""
        steps, risks = self.crude(group)
        own = self.rows.take(group.members)
        found = np.r_[0, risks][steps.searchsorted(times * (1 + ROUNDING), "right")]
        is_open = not own.cause[own.time == steps[-1]].all()
        return np.where(is_open & (times * (1 - ROUNDING) > steps[-1]), np.nan, found)

    def crude_median(self, group: Group) -> float:
        """When the crude risk passes a half, or NaN. As in R, a stay at a half gives its middle."""
        times, risks = self.crude(group)
        reached, passed = risks.searchsorted([0.5 - 1e-9, 0.5 + 1e-9])
        if reached == len(times):
            return np.nan
        return float(times[reached] + times[min(passed, len(times) - 1)]) / 2

    def table(self, times: list[float], level: float, *, is_adjusted: bool = True) -> pd.DataFrame:
        """For each time and group: the counts, the crude risk, and any adjusted one with bounds."""
        parts, at = [], np.array(times)
        for group in self.groups:
            events = np.sort(self.rows.time[group.members & (self.rows.cause == self._cause)])
            columns = {
                "time": at,
                "group": group.label,
                "n_at_risk": self.n_at_risk(group, at),
                "n_events": events.searchsorted(at * (1 + ROUNDING), "right"),
                "crude": self.crude_at(group, at),
            }
            if is_adjusted:
                adjusted = self.adjusted(group, at, level, is_exact=True)
                columns |= dict(zip(ESTIMATES, adjusted, strict=True))
            parts.append(pd.DataFrame(columns))
        return pd.concat(parts).sort_values("time", kind="stable", ignore_index=True)

    def n_at_risk(self, group: Group, times: Floats) -> Ints:
        """How many are at risk just before each time, or just after the start. Not weighted."""
        own = self.rows.take(group.members)
        just_after = np.nextafter(times * (1 + ROUNDING), np.inf)
        is_start = (times <= self.start) & ((times > 0) | (own.entry == 0).any())
        return own.n_at_risk(np.where(is_start, just_after, times * (1 - ROUNDING)))


def _representatives(order: Ints, weights: Floats) -> tuple[Ints, Floats]:
    """A systematic sample along ``order``, in proportion to the weights, and its own weights."""
    if len(order) <= MOST_ROWS:
        return order, weights[order]
    totals = weights[order].cumsum()
    places = totals.searchsorted((np.arange(MOST_ROWS) + 0.5) / MOST_ROWS * totals[-1])
    places, counts = np.unique(places, return_counts=True)
    return order[places], counts.astype(float)
