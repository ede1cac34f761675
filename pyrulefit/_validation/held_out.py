"""Held-out outcomes, what a model predicts for them, and estimates with influence values."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pyrulefit._data.arrays import Floats, Ints
from pyrulefit._families.family import Family, Target
from pyrulefit._families.survival.censoring import Censored
from pyrulefit._families.survival.follow_up import FollowUp
from pyrulefit._study.study import Study
from pyrulefit._study.variance import error_of_mean
from pyrulefit._validation.censoring import Uncensored

OURS, LINEAR, SPLINES = MODELS = "rule ensemble", "linear", "splines"
TREAT_ALL = "treat all"


class Prediction(NamedTuple):
    """The linear predictor, of shape (outputs, rows), and the means, of shape (targets, rows)."""

    eta: Floats
    means: Floats

    @classmethod
    def joined(cls, parts: Sequence["Prediction"]) -> "Prediction":
        return cls(*map(np.hstack, zip(*parts, strict=True)))


def targets_of(family: Family, time: float | None) -> list[Target]:
    """The means that are validated: each class's probability, unless one class is the event."""
    if family.classes and family.event is None:
        return [Target(label) for label in family.classes]
    return [Target(time=time)]


@dataclass(frozen=True)
class HeldOut:
    """The coded outcome of the rows that were predicted, and the horizon if it has times."""

    family: Family
    y: Floats
    study: Study
    time: float | None = None

    @cached_property
    def observed(self) -> Floats:
        """What the means predict, of shape (targets, rows)."""
        if (events := self.family.events(self.y)) is not None:
            in_time = True if self.time is None else FollowUp.of(self.y).time <= self.time
            return np.array([events & in_time], dtype=float)
        by_class = self.family.rows_by_class(self.y)
        return np.array(list(by_class.values()) if by_class else [self.y], dtype=float)

    @property
    def weights(self) -> Floats:
        return np.ones(len(self.y)) if self.study.weights is None else self.study.weights

    @property
    def has_delayed_entry(self) -> bool:
        return self.time is not None and FollowUp.of(self.y).has_delayed_entry

    @cached_property
    def follow_up(self) -> Censored | Uncensored:
        if self.time is None:
            return Uncensored(np.ones(len(self.y)))
        rows = FollowUp.of(self.y)
        by_stratum = Censored(rows, self.time, self.weights)
        if by_stratum.is_complete:
            return by_stratum
        return Censored(rows.unstratified(), self.time, self.weights)

    @property
    def shows_survivors(self) -> bool:
        """Whether some rows are at risk at every time to the horizon, and some outlast it."""
        seen = self.observed[:, self.follow_up.weights > 0]
        return bool(self.follow_up.is_complete and seen.any() and not seen.all())

    def take(self, rows: Ints) -> "HeldOut":
        return replace(self, y=self.y[rows], study=self.study.take(rows))

    def mean(self, values: Floats) -> "Score":
        """The population's mean of values that depend on the outcome, adjusted for censoring."""
        terms = self.follow_up.weights * values
        return Score(self.study.mean(terms), self.follow_up.influence(terms))


class Score(NamedTuple):
    """An estimate whose error is about the weighted mean of the centred ``influence`` values."""

    estimate: float
    influence: Floats

    def bounds(self, study: Study, level: float) -> tuple[float, float, float]:
        half_width = error_of_mean(study, self.influence).half_width(level)
        return self.estimate, self.estimate - half_width, self.estimate + half_width

    def less(self, other: "Score") -> "Score":
        return Score(self.estimate - other.estimate, self.influence - other.influence)

    def over(self, other: "Score") -> "Score":
        ratio = self.estimate / other.estimate
        return Score(ratio, (self.influence - ratio * other.influence) / other.estimate)

    def log(self) -> "Score":
        return Score(np.log(self.estimate), self.influence / self.estimate)
