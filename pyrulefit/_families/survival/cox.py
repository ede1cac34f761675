"""Times to an event, by proportional hazards: a sum of terms for each competing cause."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd

from pyrulefit._data.arrays import Floats, Ints, Mask, group_sums
from pyrulefit._data.errors import InputError, parameter
from pyrulefit._data.messages import listed
from pyrulefit._data.schema import level_label
from pyrulefit._families.expansion import Expansion
from pyrulefit._families.family import (
    Departure,
    Family,
    Feature,
    Parameters,
    Point,
    Target,
)
from pyrulefit._families.labels import class_codes, label_position
from pyrulefit._families.links import COMPLEMENTARY_LOG_LOG
from pyrulefit._families.outcomes import Outcomes
from pyrulefit._families.survival.follow_up import FollowUp
from pyrulefit._families.survival.outcome import column_name, exit_and_entry, status_labels
from pyrulefit._families.survival.proportional_hazards import drifting_effects
from pyrulefit._families.survival.risk_sets import CoxExpansion, RiskSets
from pyrulefit._families.survival.words import CoxWords

MOST_CAUSES = 8
MOST_STRATA = 200
_GRID_STEPS, _GRID_STEPS_OF_MANY_STRATA, _MANY_STRATA = 100, 25, 10
_ROUND_DIGITS = np.array([1, 2, 5])


@dataclass(frozen=True)
class Cox(Family):
    """Cox's model. ``FollowUp`` names the fields of its coded outcome.

    ``classes`` has the label for censoring and then the causes, with ``event`` first, and a row's
    cause is its position there. The baseline hazards are kept at the round times in ``grid``.
    ``ends`` has the first of those that is beyond each stratum's follow-up.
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
    grid: tuple[float, ...] = ()
    ends: tuple[float, ...] = ()

    @classmethod
    def of(cls, outcome: pd.DataFrame, event: Any = None) -> Self:
        classes, name = status_labels(outcome, event), None
        strata: tuple[str, ...] = ()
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
        grid = _round_grid(
            rows, _GRID_STEPS_OF_MANY_STRATA if len(strata) > _MANY_STRATA else _GRID_STEPS
        )
        ends = grid[grid.searchsorted(pd.Series(rows.time).groupby(rows.stratum).max())]
        return cls(classes, classes[1], strata, name, tuple(grid.tolist()), tuple(ends.tolist()))

    @property
    def outputs(self) -> tuple[Any, ...]:
        return self.classes[1:]

    @property
    def mean_cost(self) -> int:
        return 1 if self.n_outputs == 1 else len(self.grid) // 2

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
        times = np.c_[rows.entry, rows.time] if rows.entry.min() >= 0 else rows.time[:, None]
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
        """The cumulative baseline hazards, of shape (draws, causes, strata, grid).

        Each draw weights the sampling units at random, which is the Bayesian bootstrap. That adds
        the baseline's own uncertainty, with that of any weights and clusters.
        """
        rows, clusters, size = (
            FollowUp.of(sample.y),
            sample.clusters,
            (len(self.ends), len(self.grid)),
        )
        causes, parts = [RiskSets.of(rows, code + 1) for code in range(self.n_outputs)], []
        cells = rows.stratum * size[1] + np.searchsorted(self.grid, rows.time)
        for draws in eta:
            weights = sample.weights[:, None]
            if generator is not None:
                random = generator.exponential(
                    size=(sample.n_clusters or len(sample), draws.shape[2])
                )
                weights = weights * (random if clusters is None else random[clusters])
            steps = [
                group_sums(
                    cells[sets.events], sets.hazard_jumps(weights, cause_eta)[0], math.prod(size)
                )
                for sets, cause_eta in zip(causes, draws, strict=True)
            ]
            parts.append(np.reshape(steps, (len(causes), *size, -1)).cumsum(axis=2))
        # In the memory order of a loaded model's, so that both sum to the same last bit.
        return {"baseline": np.ascontiguousarray(np.moveaxis(np.concatenate(parts, axis=3), 3, 0))}

    def mean(self, eta: Floats, parameters: Parameters, target: Target) -> Floats:
        """The risk by ``target.time``: with competing causes, the cumulative incidence.

        The hazards are taken as constant between the times of the grid.
        """
        strata = self.strata_codes(None, eta.shape[1]) if target.strata is None else target.strata
        time, cause = self.checked_time(target.time, strata), self.output_position(target.output)
        baseline, ratios = np.moveaxis(parameters["baseline"], 0, 2), np.exp(eta)
        last = max(1, int(np.searchsorted(self.grid, time)))
        share = (time - self.grid[last - 1]) / (self.grid[last] - self.grid[last - 1])
        reached = (1 - share) * baseline[..., last - 1] + share * baseline[..., last]
        if self.n_outputs == 1:
            return -np.expm1(-reached[0, strata] * ratios[0])
        steps = np.diff(baseline[..., :last], axis=3, prepend=0, append=reached[..., None])
        risk, survival = np.zeros(eta.shape[1:]), np.ones(eta.shape[1:])
        for step in np.moveaxis(steps, 3, 0):
            if step.any():
                hazards = (step[:, strata] if self.strata else step) * ratios
                total = hazards.sum(axis=0) + 1e-300
                lost = -survival * np.expm1(-total)
                risk += lost * hazards[cause] / total
                survival -= lost
        return risk

    def checked_time(self, time: Any, strata: Ints) -> float:
        if not (isinstance(time, Real) and not isinstance(time, bool) and float(time) >= 0):
            problem = "A risk needs " + parameter("time") + f", a number from 0 up, not {time}."
            raise InputError(problem, "Give it in the units of the outcome's times.")
        end = min(self.ends[stratum] for stratum in np.unique(strata))
        if float(time) > end:
            where = " in some of these rows' strata" if end < self.grid[-1] else ""
            raise InputError(
                f"Follow-up{where} ends by {end:g}, so the risk by {float(time):g} is not known.",
                "Choose an earlier " + parameter("time") + ", in the units of the outcome's times.",
            )
        return float(time)

    def n_informative(self, y: Floats) -> float:
        return int(self.events(y).sum())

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

    def measurement(self, y: Floats) -> Floats:
        """The time from entry to an event, or NaN if censored.

        A censoring time may well follow from a predictor, so it is no sign of a leak.
        """
        rows = FollowUp.of(y)
        return np.where(rows.cause > 0, rows.time - rows.entry.clip(0), np.nan)

    def departures(self, y: Floats, weights: Floats, at: Point, x: Floats) -> list[Departure]:
        rows = FollowUp.of(y)
        return [drifting_effects(rows, k + 1, weights, eta, x) for k, eta in enumerate(at.eta)]

    def imputation_columns(self, sample: Outcomes) -> Floats:
        """Each cause's indicator and Nelson-Aalen hazard (White and Royston, 2009); the strata."""
        expansion = self.expand(sample.y, np.ones(len(sample)), self.null_fit(sample))
        rows = FollowUp.of(sample.y)
        has_cause = rows.cause[:, None] == np.arange(1, self.n_outputs + 1)
        return np.column_stack([has_cause, expansion.information.T, rows.stratum])


def _round_grid(rows: FollowUp, most_steps: int) -> Floats:
    """Round times that cover the follow-up, so that a saved model gives away no one's own.

    They are evenly spaced, and closer at the start if many events are there.
    """
    last = rows.time.max()
    rounds = np.outer(
        10.0 ** np.arange(-6, 1) * 10.0 ** math.floor(math.log10(last)), _ROUND_DIGITS
    ).ravel()
    step = rounds[rounds * most_steps >= last][0]
    early = np.quantile(rows.time[rows.cause > 0], 0.02)
    times = np.r_[
        step * np.arange(math.ceil(last / step) + 2),
        rounds[(early <= rounds) & (rounds < 3 * step)],
    ]
    grid = np.unique([float(f"{time:.6g}") for time in times])
    return grid[: grid.searchsorted(last) + 1]
