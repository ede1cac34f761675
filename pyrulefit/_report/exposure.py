"""The results of the library that a report shows of an exposure, each asked for once."""

from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pyrulefit._data.errors import InputError, parameter
from pyrulefit._effects.contrast import quiet_contrast
from pyrulefit._effects.crude_risks import compares_groups_over_time
from pyrulefit._effects.methods import with_regressions
from pyrulefit._effects.overlap import Overlap, Scores
from pyrulefit._effects.reported_times import reported_times
from pyrulefit._effects.result import ContrastResult, overlap_of, rows_of
from pyrulefit._effects.survival_curves import RiskCurves
from pyrulefit._effects.values import MOST_DISCRETE_VALUES, estimable_values, quantiles
from pyrulefit._families.survival.cox import Cox
from pyrulefit._families.survival.follow_up import FollowUp
from pyrulefit._report.analysis import Analysis
from pyrulefit._study.effects import MATCHED, POPULATION

_MOST_CLASSES = 6


class Asked(NamedTuple):
    """One measure of the effect, as ``contrast`` takes it."""

    measure: str
    output: Any = None
    time: float | None = None


class Estimates(NamedTuple):
    """One measure by three methods. The tables have the rows of ``ensemble.table``."""

    asked: Asked
    crude: pd.DataFrame
    adjusted: pd.DataFrame
    ensemble: ContrastResult


class Exposure:
    """An exposure's estimates, overlap and subgroups.

    ``values`` are those that are compared, the reference first. None stands for all levels. A list
    of ``times`` replaces the round ones by which risks are compared.
    """

    def __init__(self, analysis: Analysis, name: str, times: Any = None) -> None:
        self._given_times = sorted(set(map(float, times))) if np.ndim(times) else []
        self.analysis, self.name, self.label = analysis, name, analysis.labels[name]
        self.column, is_known = analysis.column(name), analysis.data[name].notna().to_numpy()
        if name not in analysis.time_varying:
            is_known = is_known & (analysis.sample.population_weights > 0)
        # A filled-in value can lie between those that occur.
        self._observed = analysis.sample.take(np.flatnonzero(is_known))
        values = analysis.values(name)[is_known]
        if len(distinct := np.unique(values)) < 2:
            problem = (
                f"The exposure {name!r} has one value in all rows, so it has no effect to tell."
            )
            raise InputError(problem, "Fit with another " + parameter("exposure") + ".")
        self.is_continuous = self.column.is_numeric and len(distinct) > MOST_DISCRETE_VALUES
        self.values = distinct.tolist() if self.column.is_numeric else None
        self.spans_quartiles = False
        if self.is_continuous:
            ends = quantiles(values, [0.25, 0.75], self._observed.study.weights)
            self.spans_quartiles = bool(ends[0] < ends[1])
            self.values = (
                ends if self.spans_quartiles else quantiles(distinct, [0, 0.75], None)
            ).tolist()

    @property
    def effect(self) -> str | None:
        """The comparison behind the ensemble's estimates, or None without clusters."""
        return self.analysis.record.effects.label(self.name)

    @property
    def effects_note(self) -> str:
        """Sentences on which effect each method estimates, if the study has clusters."""
        analysis = self.analysis
        if self.effect is None:
            return ""
        if self.effect in (POPULATION, MATCHED):
            return f"All estimates are {self.effect}."
        note = (
            f"The ensemble's effect is {self.effect}, and the crude and the regression's are "
            f"{POPULATION}."
        )
        if analysis.record.study.has_random_intercepts and analysis.family.link.mean_is_share:
            note += (
                f" The ensemble's conditional {analysis.words.ratio} is at one random intercept."
            )
        return note

    @property
    def withholds_risks(self) -> bool:
        """Whether other predictors change during follow-up, so that adjusted risks would mislead.

        Such a risk holds them at their values at entry, which describes nobody who was followed.
        """
        return bool(set(self.analysis.time_varying) - {self.name})

    @cached_property
    def times(self) -> list[float]:
        """The times by which a survival outcome's risks are compared. One is the horizon."""
        analysis = self.analysis
        if analysis.time is None or not isinstance(analysis.family, Cox):
            return []
        if self._given_times:
            return self._given_times
        return reported_times(analysis.family, FollowUp.of(analysis.sample.y), analysis.time)

    @property
    def has_crude_groups(self) -> bool:
        """Whether crude risks by a time are those of groups, and not of a regression."""
        return compares_groups_over_time(self.estimates[0].ensemble._question, self.analysis.sample)

    @cached_property
    def risk_curves(self) -> RiskCurves | None:
        """The curves of the exposure's groups, if there are any and all can be compared."""
        analysis, codes = self.analysis, np.unique(self.analysis.values(self.name))
        shared = estimable_values(analysis.record.effects, self.name, codes)
        if not self.times or len(shared) < len(codes):
            return None
        return RiskCurves(analysis.fitted, analysis.sample, analysis.data, self.name)

    @property
    def _measures(self) -> list[Asked]:
        """Differences in the mean response, a risk ratio, any restricted mean, and model ratios."""
        analysis, targets = self.analysis, self.analysis.targets
        found = [Asked("difference", target.output, target.time) for target in targets]
        # A model of a bare array has no way to be told the rows' baseline strata.
        lacks_strata = analysis.family.strata_column is not None and not analysis.schema.named
        if len(targets) > _MOST_CLASSES or lacks_strata or analysis.sample.is_matched:
            found = []
        if self.withholds_risks:
            found = []
        if len(found) == 1 and analysis.family.link.mean_is_share:
            found.append(found[0]._replace(measure="ratio"))
        if found and self.times:
            found[:1] = [Asked("difference", time=time) for time in self.times]
            found.append(Asked("restricted_mean", time=self.times[-1]))
        if analysis.words.ratio:
            outputs = analysis.family.outputs if analysis.has_outputs else [None]
            found += [Asked("conditional", outputs[0], t) for t in [None, *self._times_in_periods]]
            found += [Asked("conditional", output) for output in outputs[1:]]
        return found

    @property
    def _times_in_periods(self) -> list[float]:
        """A time in each period of follow-up, if the exposure's hazard ratio may differ by them."""
        family = self.analysis.family
        if not isinstance(family, Cox) or self.name not in self.analysis.fitted.changing_predictors:
            return []
        return [*family.cuts, max(family.ends)]

    @property
    def chief_measures(self) -> list[Asked]:
        """The measures that the Findings tell, and that each subgroup gets."""
        has_one_mean = len(self.analysis.targets) == 1
        kinds = ("difference", "conditional") if has_one_mean else ("conditional",)
        times = {"difference": self.analysis.time, "conditional": None}
        return [
            one for one in self._measures if one.measure in kinds and one.time == times[one.measure]
        ]

    @cached_property
    def estimates(self) -> list[Estimates]:
        found, sample = [], self.analysis.sample
        for asked in self._measures:
            result = self._contrast(asked, self.values)
            both = with_regressions(result, sample)
            found.append(
                Estimates(asked, rows_of(both, "crude"), rows_of(both, "regression"), result)
            )
        return found

    @cached_property
    def subgroups(self) -> dict[str, list[ContrastResult]]:
        """For each modifier, a result for each of the chief measures."""
        return {
            by: [self._contrast(asked, self.values, by) for asked in self.chief_measures]
            for by in self.analysis.record.modifiers
        }

    @cached_property
    def curve(self) -> ContrastResult:
        """A continuous exposure's effect along a grid, on the link scale where there is one."""
        return self._contrast(self.chief_measures[-self.analysis.family.n_outputs], None)

    @property
    def overlap(self) -> Overlap | None:
        return overlap_of(self.estimates[0].ensemble)

    @cached_property
    def scores(self) -> Scores | None:
        """The propensity scores, if there is another predictor for them to depend on."""
        if self.overlap is None or not self.overlap.propensity.features:
            return None
        column = self.analysis.schema.names.index(self.name)
        return Scores.of(self.overlap.propensity, self._observed, column)

    @cached_property
    def in_own_groups(self) -> dict[Any, ContrastResult]:
        """Of an exposure with two values, the first chief measure in the rows that have each."""
        table, found = self.estimates[0].ensemble.table, {}
        if len(table) > 1 or self.is_continuous:
            return {}
        for value in table.loc[0, ["value", "reference"]]:
            members = (self.analysis.data[self.name] == value).to_numpy()
            if (weights := self.analysis.averaging["weights"] * members).any():
                found[value] = self._contrast(self.chief_measures[0], self.values, weights=weights)
        return found

    def interaction_p_value(self, modifier: str) -> float | None:
        """The p-value of the exposure's pair with a modifier; None for a model without tests."""
        fitted, names = self.analysis.fitted, self.analysis.schema.names
        hypotheses = fitted.hypotheses(range(len(fitted.ensembles)))
        if not hypotheses.evidence:
            return None
        hypotheses = replace(
            hypotheses, members={name: [names.index(name)] for name in (self.name, modifier)}
        )
        pair = pd.MultiIndex.from_tuples([(self.name, modifier)])
        return 1 - float(hypotheses.by_tests(pair, self.analysis.level)["evidence"].iloc[0])

    def _contrast(
        self, asked: Asked, values: Any, by: str | None = None, **given: Any
    ) -> ContrastResult:
        analysis = self.analysis
        options = {**analysis.averaging, "level": analysis.level, **asked._asdict(), **given}
        return quiet_contrast(analysis.model, analysis.population, self.name, values, by, **options)
