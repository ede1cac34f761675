"""A contrast's question in coded form, and its result."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from pyrulefit._data.arrays import Floats
from pyrulefit._data.errors import InputWarning
from pyrulefit._data.schema import level_label
from pyrulefit._effects.measures import Measure
from pyrulefit._effects.standardisation import Population
from pyrulefit._effects.values import decoded
from pyrulefit._model.fitted import Fitted
from pyrulefit._study.effect_labels import effects_sentence

ESTIMATES = ["estimate", "lower", "upper"]


@dataclass(frozen=True)
class Question:
    """A contrast in coded form: the ``column`` at each of ``values``, against the first."""

    fitted: Fitted
    population: Population
    column: int
    values: Floats
    measure: Measure
    by: str | None
    subgroups: list[Any]
    level: float

    @property
    def predictor(self) -> str:
        return self.fitted.ensemble.schema.names[self.column]

    @property
    def effect(self) -> str | None:
        """The comparison that the effect rests on, or None in a study without clusters."""
        return self.fitted.record.effects.label(self.predictor)

    def draws(self, fitted: Fitted) -> tuple[Floats, Floats | None]:
        return self.measure.draws(fitted, self.population, self.column, self.values)

    def table(self, estimates: Floats, subgroups: list[Any]) -> pd.DataFrame:
        """Tidy rows, from estimates and bounds of shape (3, subgroups, later values)."""
        reference, *later = decoded(self.fitted.ensemble.schema.columns[self.column], self.values)
        table = pd.DataFrame({"value": later * len(subgroups), "reference": reference})
        if self.by is not None:
            table.insert(0, "subgroup", [label for label in subgroups for _ in later])
        table[ESTIMATES] = self.measure.reported(estimates).reshape(3, -1).T
        return table


@dataclass(frozen=True, eq=False, repr=False)
class ContrastResult:
    """What ``contrast`` returns. Its fields are described there."""

    table: pd.DataFrame
    between: pd.DataFrame
    notes: list[InputWarning]
    _question: Question
    _by_time: dict[float, "ContrastResult"] | None = None

    def __repr__(self) -> str:
        question, shown = self._question, {"index": False, "float_format": "{:.4g}".format}
        by = "" if question.by is None else f", by {question.by}"
        parts = [
            f"{question.predictor} and {question.measure.subject}{by}: {question.measure.name}, "
            f"with {100 * question.level:g}% credible intervals",
            self.table.drop(columns="effect", errors="ignore").to_string(**shown),
        ]
        if question.effect is not None:
            parts.insert(1, effects_sentence({question.predictor: question.effect}))
        if self.between["estimate"].notna().any():
            first = f"{question.by} {level_label(question.subgroups[0])}"
            parts += [f"Against {first}:", self.between.to_string(**shown)]
        return "\n".join([*parts, *map(str, self.notes)])


def measure_of(result: ContrastResult) -> Measure:
    return result._question.measure


def results_by_time(result: ContrastResult) -> dict[float, ContrastResult]:
    """The result at each time if a list of times was asked for, and else nothing."""
    return result._by_time or {}


def stacked_by_time(tables: dict[float, pd.DataFrame]) -> pd.DataFrame:
    """The tables one below another, with a first column ``time``."""
    return pd.concat(tables, names=["time"]).reset_index("time").reset_index(drop=True)
