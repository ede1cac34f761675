"""What a plot reads from a result: φ or ψ at one level, under the user's labels."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from pyrulefit._data.arrays import Floats
from pyrulefit._data.messages import check_choice, check_integer, check_level, listed
from pyrulefit._data.schema import Column, level_label
from pyrulefit._drawing.text import Labels, sentence, value_text
from pyrulefit._estimators.base import check_model, fitted_of
from pyrulefit._model.fitted import Fitted
from pyrulefit._shapley.explanation import Explanation
from pyrulefit._shapley.interactions import Interactions
from pyrulefit.plots._scale import Scale, is_yes_no

_MAKERS = {Explanation: "explain", Interactions: "explain_interactions"}


class View:
    """``values`` holds the chosen measure, and ``label`` turns a name into the text to show."""

    def __init__(
        self,
        result: Any,
        measure: str,
        level: float,
        labels: Mapping[str, str] | None,
        kind: type = Explanation,
    ) -> None:
        require(result, kind)
        check_choice("measure", measure, ("shapley", "minimum_effect"))
        check_level(level)
        self.result, self.level, self.data = result, level, result.data
        self.is_psi = measure == "minimum_effect"
        self.values: pd.DataFrame = result.minimum_effect(level) if self.is_psi else result.values
        self.label = Labels(result.data.attrs.get("labels", {}), labels, result.data.columns)
        self.outcome = self.label(result.outcome)

    @property
    def has_bounds(self) -> bool:
        """Whether the values have intervals. ψ, being an end of one, has none."""
        return self.result.has_intervals and not self.is_psi

    def bounds(self, column: Hashable) -> Floats | None:
        """A column's intervals, of shape (2, rows)."""
        if not self.has_bounds:
            return None
        return np.array([side[column] for side in self.result.interval(self.level)])

    @property
    def quantity(self) -> str:
        """What an axis of values shows, in lower case."""
        if self.is_psi:
            return f"minimum effect ψ on {self.outcome}"
        if isinstance(self.result, Interactions):
            return f"interaction effect on {self.outcome}"
        return f"contribution φ to {self.outcome}"

    @property
    def axis_title(self) -> str:
        return sentence(self.quantity)

    def leading(self, most: int | None, row: int | None = None) -> pd.Index:
        """The columns of largest mean size, or size in one row. Ties, common in ψ, go by φ."""
        if most is not None:
            check_integer("max_predictors", most, 1)
        tables = self.result.values.abs(), self.values.abs()
        sizes = [
            -(self.result._ordering(table) if row is None else table.iloc[row]) for table in tables
        ]
        return self.values.columns[np.lexsort(sizes)[:most]]

    def effects(self, shown: Iterable[Any] | None = None) -> str:
        """A sentence on which effects the ``shown`` columns are, if the study has clusters."""
        return self.result._effects_sentence(self.values if shown is None else shown, self.label)

    def left_out(self, shown: pd.Index) -> str:
        return left_out(len(shown), self.values.shape[1], "predictors")

    def members(self, name: str) -> list[str]:
        """The predictors behind a column of values."""
        groups = self.result.groups
        if name in groups:
            return groups[name]
        if owners := [group for group, inside in groups.items() if name in inside]:
            raise ValueError(f"{name!r} was explained in the group {owners[0]!r}. Plot that group.")
        raise ValueError(f"{name!r} is not a predictor. The predictors are {listed(groups)}.")

    def by_level(self, by: str) -> dict[str, "View"]:
        """The view of each level's rows against that level's own, under the level's name."""
        views, measure = {}, "minimum_effect" if self.is_psi else "shapley"
        levels, scale = self.result._by_level(by), self.scale(by, "by")
        names = dict(zip(scale.levels, scale.names, strict=True))
        for level, result in levels.items():
            view = View(result, measure, self.level, None)
            views[names.get(level_label(level), level_label(level))] = view
            view.label, view.outcome = self.label, self.outcome
        return views

    def scale(self, name: str, option: str = "predictor", *, pools_tails: bool = False) -> Scale:
        """The scale of one predictor's values. ``option`` is the argument that named it."""
        check_choice(option, name, list(self.data.columns))
        return Scale(self.data[name], self._model_column(name), pools_tails=pools_tails)

    def value_text(self, name: str, row: int) -> str:
        value = self.data[name].iloc[row]
        if (
            is_yes_no(self.data[name], self._model_column(name))
            and pd.notna(value)
            and value in (0, 1)
        ):
            return "yes" if value else "no"
        return value_text(value)

    def _model_column(self, name: str) -> Column | None:
        if (draws := self.result._draws) is None:
            return None
        return draws.ensemble.schema.columns[draws.ensemble.schema.names.index(name)]

    def check_rows(self, table: pd.DataFrame, name: str) -> None:
        if not table.index.equals(self.values.index):
            raise ValueError(
                f"The table {name!r} has other rows than the explanation. Compute both on one X."
            )


def require(result: Any, kind: type) -> None:
    if not isinstance(result, kind):
        raise TypeError(
            f"This plot needs the result of {_MAKERS[kind]}(model, X), not {type(result).__name__}."
        )


def fitted(model: Any) -> Fitted:
    check_model(model, "This plot needs")
    return fitted_of(model)


def named(others: Any, kinds: Any, option: str, example: str) -> dict[str, Any]:
    others = {} if others is None else others
    if not isinstance(others, Mapping) or not all(isinstance(v, kinds) for v in others.values()):
        raise TypeError(f"{option} must be a dict such as {example}.")
    return {str(name): other for name, other in others.items()}


def left_out(n_shown: int, n_all: int, noun: str) -> str:
    return f"The largest {n_shown:,} of {n_all:,} {noun}." if n_shown < n_all else ""
