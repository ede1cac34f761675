"""A contrast's question in coded form, and its result."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from pyrulefit._data.arrays import Floats
from pyrulefit._data.errors import InputWarning
from pyrulefit._data.schema import level_label
from pyrulefit._effects.measures import Measure
from pyrulefit._effects.overlap import Overlap
from pyrulefit._effects.standardisation import Population
from pyrulefit._effects.values import decoded
from pyrulefit._model.fitted import Fitted
from pyrulefit._study.effect_labels import effects_sentence

ESTIMATES = ["estimate", "lower", "upper"]
ENSEMBLE = "rule ensemble"


@dataclass(frozen=True)
class Question:
    """A contrast in coded form: the ``column`` at each of ``values``, against the first.

    With several names in ``by``, each of the ``subgroups`` is a tuple of their labels.
    """

    fitted: Fitted
    population: Population
    column: int
    values: Floats
    measure: Measure
    by: tuple[str, ...]
    subgroups: list[Any]
    level: float
    overlap: Overlap | None = None

    @property
    def predictor(self) -> str:
        return self.fitted.ensemble.schema.names[self.column]

    @property
    def effect(self) -> str | None:
        """The comparison that the effect rests on, or None in a study without clusters."""
        return self.fitted.record.effects.label(self.predictor)

    def parts(self, subgroup: Any) -> list[tuple[str, Any]]:
        """Each name in ``by``, with its label in this subgroup."""
        return [
            (name, subgroup[k] if len(self.by) > 1 else subgroup) for k, name in enumerate(self.by)
        ]

    def subgroup_name(self, subgroup: Any) -> str:
        return ", ".join(f"{name} {level_label(label)}" for name, label in self.parts(subgroup))

    def draws(self, fitted: Fitted) -> tuple[Floats, Floats | None]:
        return self.measure.draws(fitted, self.population, self.column, self.values)

    def table(self, estimates: Floats, subgroups: list[Any]) -> pd.DataFrame:
        """Tidy rows, from estimates and bounds of shape (3, subgroups, later values)."""
        reference, *later = decoded(self.fitted.ensemble.schema.columns[self.column], self.values)
        table = pd.DataFrame({"value": later * len(subgroups), "reference": reference})
        if self.by:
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
        by = f", by {' and '.join(question.by)}" if question.by else ""
        others = " (confidence intervals for the other methods)" if "method" in self.table else ""
        hidden = [] if "method" in self.table else ["effect"]
        parts = [
            f"{question.predictor} and {question.measure.subject}{by}: {question.measure.name}, "
            f"with {100 * question.level:g}% credible intervals{others}",
            self.table.drop(columns=hidden, errors="ignore").to_string(**shown),
        ]
        if question.effect is not None and "method" not in self.table:
            parts.insert(1, effects_sentence({question.predictor: question.effect}))
        if self.between["estimate"].notna().any():
            first = question.subgroup_name(question.subgroups[0])
            parts += [f"Against {first}:", self.between.to_string(**shown)]
        return "\n".join([*parts, *map(str, self.notes)])


def measure_of(result: ContrastResult) -> Measure:
    return result._question.measure


def overlap_of(result: ContrastResult) -> Overlap | None:
    return result._question.overlap


def rows_of(result: ContrastResult, method: str = ENSEMBLE) -> pd.DataFrame:
    """One method's rows of the table, which without a column ``method`` are the ensemble's."""
    if "method" not in (table := result.table):
        return table
    return table[table["method"] == method].drop(columns="method").reset_index(drop=True)


def results_by_time(result: ContrastResult) -> dict[float, ContrastResult]:
    """The result at each time if a list of times was asked for, and else nothing."""
    return result._by_time or {}


def stacked_by_time(tables: dict[float, pd.DataFrame]) -> pd.DataFrame:
    """The tables one below another, with a first column ``time``."""
    return pd.concat(tables, names=["time"]).reset_index("time").reset_index(drop=True)
