"""The columns that are not predictors: the outcome, its times, and how the rows were collected."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations
from typing import Any, NamedTuple

import click
import numpy as np
import pandas as pd

from pyrulefit._cli._options import flag_of
from pyrulefit._data.arrays import Floats
from pyrulefit._data.reading_options import cell_meanings_of, note_cell_meanings
from pyrulefit._families.survival.outcome import Surv
from pyrulefit._model.record import FitRecord
from pyrulefit._study.arguments import offsets_of

OF_OUTCOME = ("outcome", "time", "entry", "id", "baseline_strata", "person_time")
OF_SAMPLING = ("weights", "cluster", "strata")
OF_GROUPS = ("id", "baseline_strata", "cluster", "strata")
# Age can be both the entry and a predictor, and a centre both a stratum and a predictor.
_MAY_PREDICT = {"entry", "person_time", "weights", "cluster", "strata"}
_KEY = "roles"
_ARGUMENTS = {
    "weights": "sample_weight",
    "cluster": "clusters",
    "strata": "strata",
    "person_time": "person_time",
    "offset": "offset",
}


class Dataset(NamedTuple):
    """What ``fit`` takes. ``study`` has its keyword arguments."""

    X: pd.DataFrame
    y: pd.Series | pd.DataFrame
    study: dict[str, Any]


@dataclass(frozen=True)
class Roles:
    """The columns that each flag names. Only clusters and strata can have several."""

    columns: Mapping[str, list[str]]

    @classmethod
    def remembered(cls, record: FitRecord) -> "Roles":
        """The roles in the command that fitted a model, or the columns that ``fit`` was told."""
        named = record.study.columns
        columns = {role: [named[name]] for role, name in _ARGUMENTS.items() if name in named}
        return cls(columns | record.reading.get(_KEY, {}))

    def note_in(self, X: pd.DataFrame) -> None:
        """Mark ``X``, so that a model which is fitted to it remembers these roles."""
        if set(self.columns) != {"outcome"}:
            note_cell_meanings(X, cell_meanings_of(X) | {_KEY: self.columns})

    def __or__(self, later: "Roles") -> "Roles":
        return Roles({**self.columns, **later.columns})

    def __contains__(self, role: str) -> bool:
        return role in self.columns

    def __getitem__(self, role: str) -> str:
        return self.columns[role][0]

    def names(self, *roles: str) -> list[str]:
        """The columns with any of these roles, or by default with any role."""
        named = (name for role in roles or self.columns for name in self.columns.get(role, []))
        return list(dict.fromkeys(named))

    def without_absent_sampling(self, names: list[str]) -> "Roles":
        """These roles, less any weights, clusters or strata that a test file lacks."""
        kept = {
            role: columns
            for role, columns in self.columns.items()
            if role not in OF_SAMPLING or set(columns) <= set(names)
        }
        return Roles(kept)

    def check(self, predictors: list[str]) -> None:
        """Raise if a column has two roles that clash. ``predictors`` are those named in flags."""
        for first, second in combinations(self.columns, 2):
            shared = set(self.columns[first]) & set(self.columns[second])
            if shared and not {first, second} <= set(OF_GROUPS):
                raise click.UsageError(
                    f"{flag_of(first)} and {flag_of(second)} both name {shared.pop()!r}. "
                    "Each needs a column of its own."
                )
        for role in self.columns.keys() - _MAY_PREDICT - {"outcome"}:
            if self[role] in predictors:
                raise click.UsageError(
                    f"{flag_of(role)} names {self[role]!r}, so that cannot be a predictor too."
                )

    def dataset(self, table: pd.DataFrame, predictors: list[str], outcome: pd.Series) -> Dataset:
        study = {name: self.values(table, role) for role, name in _ARGUMENTS.items()}
        y: pd.Series | pd.DataFrame = outcome
        if "time" in self:
            others = (self.values(table, role) for role in ("entry", "baseline_strata"))
            y = Surv(table[self["time"]], outcome, *others, id=self.values(table, "id"))
        given = {name: values for name, values in study.items() if values is not None}
        return Dataset(table[predictors], y, given)

    def values(self, table: pd.DataFrame, role: str) -> pd.Series | None:
        """The role's column, or a label for each combination of its columns."""
        if role not in self:
            return None
        if len(names := self.columns[role]) == 1:
            return table[names[0]]
        texts = table[names].astype(str)
        return (
            texts[names[0]].str.cat(texts[names[1:]], "/").where(table[names].notna().all(axis=1))
        )

    def offset(self, table: pd.DataFrame, needed: np.ndarray) -> Floats | None:
        """The log of the time at risk, which the ``needed`` rows must have."""
        return offsets_of(needed, person_time=self.values(table, "person_time"))
