"""Times to an event, by Cox's model: a sum of terms for each competing cause."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd

from pyrulefit._data.arrays import Floats, Ints, Mask
from pyrulefit._data.errors import InputError, parameter
from pyrulefit._data.messages import listed
from pyrulefit._data.schema import level_label
from pyrulefit._families.expansion import Expansion
from pyrulefit._families.family import Departure, Family, Feature, Parameters, Point, Target
from pyrulefit._families.labels import class_codes, label_position
from pyrulefit._families.links import COMPLEMENTARY_LOG_LOG
from pyrulefit._families.outcomes import Outcomes
from pyrulefit._families.survival.baseline import step_heights
from pyrulefit._families.survival.curves import Curves
from pyrulefit._families.survival.follow_up import NO_ENTRY, FollowUp
from pyrulefit._families.survival.outcome import column_name, exit_and_entry, status_labels
from pyrulefit._families.survival.periods import ROUNDING, period_of, roundest
from pyrulefit._families.survival.proportional_hazards import drifting_effects
from pyrulefit._families.survival.risk_sets import CoxExpansion, RiskSets
from pyrulefit._families.survival.steps import Step, observed_spans, pooled_steps
from pyrulefit._families.survival.words import CoxWords

MOST_CAUSES = 8
MOST_STRATA = 200


@dataclass(frozen=True)
class Cox(Family):
    """Cox's model. ``FollowUp`` names the fields of its coded outcome.

    ``classes`` has the label for censoring and then the causes, with ``event`` first, and a row's
    cause is its position there. The baseline hazards rise in ``steps``, whose heights are the
    parameter "baseline". Follow-up is from ``start`` to each stratum's time in ``ends``. With
    competing causes, each stratum's incidences are summed over its times in ``grids``. Hazard
    ratios may change at the times in ``cut_points``.
    """

    name = "cox"
    likelihood = "cox"
    glmnet = "cox"
    link = COMPLEMENTARY_LOG_LOG
    wording = CoxWords
    measures = ("concordance", "auc_at_horizon", "brier_at_horizon")
    features = frozenset({Feature.LASSO, Feature.TIME})
    has_intercept = False
    outcome_columns = ("time", "event", "entry", "stratum")

    strata: tuple[str, ...] = ()
    strata_name: str | None = None
    start: float = 0.0
    ends: tuple[float, ...] = ()
    steps: tuple[Step, ...] = ()
    grids: tuple[tuple[float, ...], ...] = ()
    cut_points: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        # A model file has lists for these.
        object.__setattr__(self, "steps", tuple(Step(*step) for step in self.steps))
        object.__setattr__(self, "grids", tuple(map(tuple, self.grids)))

    @classmethod
    def of(cls, outcome: pd.DataFrame, event: Any = None) -> Self:
        return cls.followed(outcome, status_labels(outcome, event))

    @classmethod
    def followed(cls, outcome: pd.DataFrame, classes: tuple[Any, ...]) -> Self:
        """The family with these labels, and with the outcome's strata, follow-up and steps."""
        strata: tuple[str, ...] = ()
        name = None
        if "strata" in outcome:
            strata = tuple(sorted(set(map(level_label, outcome["strata"].drop_duplicates()))))
            name = column_name(outcome, "strata")
        for noun, size, most in (
            ("causes", len(classes) - 1, MOST_CAUSES),
            ("strata", len(strata), MOST_STRATA),
        ):
            if size > most:
                raise InputError(
                    f"The outcome has {size:,} {noun}, and may have {most}.", "Merge some."
                )
        rows = FollowUp.of(cls(classes, classes[1], strata).code(outcome))
        if rows.time.max() == 0:
            raise InputError(
                f"Every {column_name(outcome, 'time')!r} is 0.", "Give the time of follow-up."
            )
        spans = observed_spans(rows)
        family = cls(
            classes, classes[1], strata, name, spans[:, 0].min().item(), tuple(spans[:, 1].tolist())
        )
        return family.with_steps(tuple(pooled_steps(rows, family.n_outputs, spans)))

    def with_steps(self, steps: tuple[Step, ...]) -> Self:
        """The same family with these steps, and the grids that go with them."""
        curves = replace(self, steps=steps).curves if self.n_outputs > 1 else []
        return replace(self, steps=steps, grids=tuple(tuple(c.grid().tolist()) for c in curves))

    def with_cuts(self, cuts: tuple[float, ...]) -> Self:
        """The same family with periods of follow-up that are cut at these times."""
        return replace(self, cut_points=cuts).with_steps(self.steps)

    @property
    def cuts(self) -> tuple[float, ...]:
        return self.cut_points

    @cached_property
    def curves(self) -> list[Curves]:
        """The cumulative hazards of each stratum."""
        return Curves.of(self.steps, len(self.ends), self.n_outputs, self.cuts)

    @property
    def outputs(self) -> tuple[Any, ...]:
        return self.classes[1:]

    @property
    def mean_cost(self) -> int:
        return 1 + len(self.cuts) if self.n_outputs == 1 else max(map(len, self.grids))

    @property
    def strata_column(self) -> str | None:
        return self.strata_name

    def output_position(self, output: Any) -> int:
        return 0 if output is None else label_position(output, self.outputs, "cause")

    def code(self, outcome: pd.DataFrame) -> Floats:
        time, entry = exit_and_entry(outcome)
        strata = self.strata_codes(outcome.get("strata"), len(time))
        cause = class_codes(outcome["event"], self.classes).astype(int)
        return FollowUp(time, cause, entry, strata).coded()

    def strata_codes(self, labels: Any, n_rows: int) -> Ints:
        if not self.strata:
            return np.zeros(n_rows, dtype=int)
        if labels is None:
            raise InputError(
                "Each stratum has a baseline hazard of its own, and these rows have no strata.",
                f"Add the column {self.strata_name!r} to them.",
            )
        texts = pd.Series(labels).astype(object).map(level_label)
        if unknown := set(texts) - set(self.strata):
            problem = f"The model has no baseline hazard for the stratum {listed(sorted(unknown))}."
            raise InputError(problem, f"Recode to one of {listed(self.strata)}.")
        return class_codes(texts, self.strata).astype(int)

    def null_fit(self, sample: Outcomes) -> Point:
        return Point(np.tile(sample.offset, (self.n_outputs, 1)))

    def expected_information(self, y: Floats, at: Point) -> Floats:
        return np.ones(len(y))  # It depends on the censoring, which is not modelled.

    def expand(self, y: Floats, weights: Floats, at: Point) -> Expansion:
        return CoxExpansion.of(FollowUp.of(y), weights, at.eta)

    def for_sampler(self, y: Floats, weights: Floats) -> dict[str, Any]:
        """The risk sets as arrays, with the slots and the rows of one cause after another."""
        follow_up, parts, n_slots = FollowUp.of(y), [], 0
        for output in range(self.n_outputs):
            sets = RiskSets.of(follow_up, output + 1)
            rows, slots = sets.events + output * len(y), sets.slots + n_slots
            tied = sets.tie_means(weights[sets.events])
            parts.append(
                [sets.entry + n_slots, sets.exit + n_slots, rows, slots, sets.fractions, tied]
            )
            n_slots += sets.n_slots
        names = ("entry", "exit", "events", "slots", "fractions", "tie_weights")
        arrays = dict(zip(names, map(np.concatenate, zip(*parts, strict=True)), strict=True))
        return {"y": follow_up.time, "n_slots": n_slots, **arrays}

    def for_glmnet(self, sample: Outcomes) -> list[dict[str, Any]]:
        """A lasso for each cause. The times go as ranks, since glmnet refuses a time of 0."""
        rows, lassos = FollowUp.of(sample.y), []
        times = (
            np.c_[rows.entry, rows.time] if (rows.entry != NO_ENTRY).any() else rows.time[:, None]
        )
        ranks = np.unique(times, return_inverse=True)[1].reshape(times.shape) + 1
        for cause in range(1, self.n_outputs + 1):
            kind = (rows.cause == cause).astype(float)
            lasso = {"family": self.glmnet, "y": np.c_[ranks, kind], "kind": kind, "least": 2}
            lassos.append(lasso | ({"strata": rows.stratum + 1.0} if len(self.strata) > 1 else {}))
        return lassos

    def parameters(
        self,
        sample: Outcomes,
        own_coef: Floats,
        eta: Iterator[Floats],
        generator: np.random.Generator | None,
    ) -> dict[str, Floats]:
        """The height of each of the ``steps``, of shape (draws, steps)."""
        return {"baseline": step_heights(self.steps, sample, eta, generator, is_pooled=True)}

    def mean(self, eta: Floats, parameters: Parameters, target: Target) -> Floats:
        """The restricted mean or the risk, which with competing causes is an incidence."""
        return next(self._over_time(eta, parameters, [target]))

    def means(self, eta: Floats, parameters: Parameters, targets: list[Target]) -> Iterator[Floats]:
        start = 0
        for end in range(1, len(targets) + 1):
            if end == len(targets) or not _continues(targets[end - 1], targets[end]):
                yield from self._over_time(eta, parameters, targets[start:end])
                start = end

    def _over_time(
        self, eta: Floats, parameters: Parameters, targets: list[Target]
    ) -> Iterator[Floats]:
        """The means of targets that differ only in their times, which do not decrease."""
        first = targets[0]
        strata = self.strata_codes(None, eta.shape[1]) if first.strata is None else first.strata
        times = [self.checked_time(target.time, strata) for target in targets]
        output = self.output_position(first.output)
        given = self._checked_given(first.given, times[0])

        by_period = eta.reshape(len(eta) // self.n_outputs, self.n_outputs, *eta.shape[1:])
        by_period = by_period[: 1 + period_of(self.cuts, times[-1])]

        def of_stratum(stratum: int, rows: Any) -> Iterator[Floats]:
            curves = self.curves[stratum]
            asked = parameters["baseline"], np.exp(by_period[:, :, rows]), output
            if first.is_restricted_mean:
                return (curves.restricted_mean(*asked, given or self.start, time) for time in times)
            grid = np.array(self.grids[stratum] if self.grids else ())
            return curves.risks(*asked, given, times, grid)

        present = np.unique(strata)
        members = [strata == stratum if len(present) > 1 else slice(None) for stratum in present]
        for parts in zip(*map(of_stratum, present, members), strict=True):
            means = np.empty(eta.shape[1:])
            for rows, part in zip(members, parts, strict=True):
                means[rows] = part
            yield means

    def checked_time(self, time: Any, strata: Ints) -> float:
        if not _is_time(time):
            problem = "A risk needs " + parameter("time") + f", a number from 0 up, not {time}."
            raise InputError(problem, "Give it in the units of the outcome's times.")
        time, end = float(time), min(self.ends[stratum] for stratum in np.unique(strata))
        if time > end * (1 + ROUNDING):
            where = " in some of these rows' strata" if end < max(self.ends) else ""
            raise InputError(
                f"Follow-up{where} ends by {end:.10g}, so the risk by {time:.10g} is not known.",
                "Choose an earlier " + parameter("time") + ", in the units of the outcome's times.",
            )
        if time < self.start * (1 - ROUNDING):
            raise InputError(
                f"No one is followed before {self.start:.10g}, so the risk by {time:.10g} is "
                "not known.",
                "Give " + parameter("time") + " on the scale of the entry times, such as an age or "
                "a year, and not as a length of follow-up.",
            )
        return time

    def _checked_given(self, given: Any, time: float) -> float:
        """The time of the condition, or 0 if that is before anyone was followed."""
        if not (_is_time(given) and given <= time):
            raise InputError(
                parameter("given")
                + f" must be a time from 0 to the horizon {time:.10g}, not {given}.",
                "Both count from the outcome's origin: for three more years after the second, "
                "give 2 and a horizon of 5.",
            )
        return float(given) if given > self.start else 0.0

    def typical_time(self) -> float:
        """A round time by which most events have happened, to which every stratum is followed."""
        steps = [step for step in self.steps if step.output == 0]
        times = np.repeat([step.end for step in steps], [step.n_events for step in steps])
        return roundest(*np.quantile(times, [0.5, 0.75, 0.9]).clip(max=min(self.ends)).tolist())

    def curve_times(self, stratum: int) -> Floats:
        """The times of a stratum's follow-up between which its hazards are constant."""
        end = self.ends[stratum]
        return np.unique(np.r_[self.curves[stratum].corners(), end].clip(self.start, end))

    def n_informative(self, y: Floats) -> float:
        return int(self.events(y).sum())

    def informative_counts(self, y: Floats) -> list[float]:
        return np.bincount(FollowUp.of(y).cause, minlength=len(self.classes))[1:].tolist()

    def baseline_groups(self, y: Floats) -> Ints:
        return FollowUp.of(y).stratum

    def split_strata(self, y: Floats) -> Ints:
        return FollowUp.of(y).cause

    def events(self, y: Floats) -> Mask:
        return FollowUp.of(y).cause == 1

    def tree_response(self, sample: Outcomes, at: Point, *, is_first: bool) -> Floats:
        """Martingale residuals with Breslow's ties, as in ``pre``."""
        rows, residuals, weights = FollowUp.of(sample.y), [], sample.weights[:, None]
        for code, eta in enumerate(at.eta, start=1):
            sets = RiskSets.of(rows, code)
            sets = replace(sets, fractions=0 * sets.fractions)
            hazards = sets.accrued(sets.hazard_jumps(weights, eta[:, None])[0]).of(slice(None))
            residuals.append((rows.cause == code) - np.exp(eta) * hazards[:, 0])
        return np.array(residuals)

    def departure(self, y: Floats, weights: Floats, at: Point, x: Floats, output: int) -> Departure:
        return drifting_effects(FollowUp.of(y), output + 1, weights, at.eta[output], x)

    def score_without(self, y: Floats, at: Point, part: Floats) -> tuple[Floats, Floats]:
        """The baseline hazard stays that of the whole fit, as in Bartlett and others (2015)."""
        whole = self.expand(y, np.ones(len(y)), at)
        expected = whole.information * np.exp(-part)
        return whole.score + whole.information - expected, expected

    def curvature(self, shift: Floats) -> Floats:
        return np.expm1(shift) - shift


def _continues(earlier: Target, later: Target) -> bool:
    """Whether two targets are points of one curve, in order of time."""
    first, second = (target._replace(time=None, strata=None) for target in (earlier, later))
    times: list[Any] = [earlier.time, later.time]
    is_in_order = all(map(_is_time, times)) and times[0] <= times[1]
    strata: list[Any] = [earlier.strata, later.strata]
    return is_in_order and first == second and np.array_equal(*strata)


def _is_time(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and float(value) >= 0
