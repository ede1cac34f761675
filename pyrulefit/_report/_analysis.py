"""The results of the library that a report shows, each asked for once."""

from collections.abc import Hashable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from pyrulefit._data.arrays import Floats
from pyrulefit._data.errors import InputError, either, parameter
from pyrulefit._data.messages import count
from pyrulefit._effects.contrasts import Contrast, contrasts, spans_percentiles
from pyrulefit._effects.groups import Groups, judge_groups
from pyrulefit._models.rulefit import RuleFitModel, fitted_of
from pyrulefit._models.summary import unpenalized_terms
from pyrulefit._shapley.explain import explain
from pyrulefit._shapley.explanation import Explanation
from pyrulefit._shapley.interactions import Interactions, explain_interactions
from pyrulefit._validation.rivals import explain_linear
from pyrulefit._validation.rows import Rows
from pyrulefit.plots._text import Labels

MOST_EXPLAINED_ROWS = 5000
MOST_PAIRS = 8
PERSON_PERCENTILE = 90
_MOST_EFFECTS, _MOST_EFFECTS_WITHOUT_VERDICT = 30, 12
_SHORT_MODEL_TERMS = 10


class Analysis:
    """A fitted model and its training rows, which are numbered from 0 here.

    ``outcome_values`` is the first column of the coded outcome.
    """

    def __init__(self, model: RuleFitModel, rows: Rows, labels: dict, level: float) -> None:
        self.model, self.fitted, self.rows, self.level = model, fitted_of(model), rows, level
        self.record, self.ensemble = self.fitted.record, self.fitted.ensemble
        self.family, self.words = self.fitted.family, self.fitted.family.words
        self.has_intervals = self.ensemble.n_draws > 0
        self.X, self.sample = rows.X.reset_index(drop=True), rows.coded(self.fitted)
        self.x, self.y, schema = self.sample.x, self.sample.y, self.ensemble.schema
        self.data = schema.decode(self.ensemble.encode(self.X))
        self.data.attrs["labels"] = known = schema.labels | labels
        label = Labels(known, None, schema.names)
        self.labels = {name: label(name) for name in schema.names}
        self.outcome = str(known.get(self.record.outcome) or self.record.outcome)
        # The fit and the report need not both have been given the rows that neither can use.
        self.n_excluded = max(self.record.n_dropped, rows.n_without_outcome + rows.n_with_gaps)
        self.subject = self.family.subject(self.outcome)
        self.scale = self.family.scale_name(self.outcome)
        self.events = self.family.events(self.y)
        self.outcome_values = pd.DataFrame(self.y)[0]

    @cached_property
    def explained(self) -> np.ndarray:
        """The rows that get Shapley values. Their background is always all rows."""
        size = min(len(self.X), MOST_EXPLAINED_ROWS)
        return np.sort(np.random.default_rng(0).choice(len(self.X), size, replace=False))

    @cached_property
    def explanation(self) -> Explanation:
        return self._labelled(explain(self.model, self.X.iloc[self.explained]))

    @cached_property
    def linear(self) -> pd.DataFrame:
        return explain_linear(self.model, self.X, self.rows.y).values.iloc[self.explained]

    @cached_property
    def interactions(self) -> Interactions:
        return self._labelled(explain_interactions(self.model, self.X.iloc[self.explained]))

    @cached_property
    def strongest_pairs(self) -> Interactions:
        return self.interactions.top(MOST_PAIRS)

    @cached_property
    def importance(self) -> pd.DataFrame:
        return self._ranked(self.explanation)

    @cached_property
    def pairs(self) -> pd.DataFrame:
        if self.interactions.values.columns.empty:
            return pd.DataFrame({"mean_abs": [], "matters": np.zeros(0, dtype=bool)})
        return self._ranked(self.strongest_pairs)

    @cached_property
    def mattering(self) -> list[str]:
        """Largest first. A lasso has no verdict, so these are then the predictors that it kept."""
        return self.importance.index[self.importance["matters"]].tolist()

    @cached_property
    def effects(self) -> dict[str, list[Contrast]]:
        """An unpenalized predictor was singled out by the user, so it is shown in any case."""
        most = _MOST_EFFECTS if self.has_intervals else _MOST_EFFECTS_WITHOUT_VERDICT
        shown = dict.fromkeys([*self.mattering[:most], *self.record.unpenalized])
        return {name: self._contrasts(name, turns=True) for name in shown}

    @cached_property
    def differences(self) -> dict[str, list[Contrast]]:
        """``effects``, plus an end-to-end contrast for each unclear predictor.

        The turning points of an unclear predictor's curve would be noise.
        """
        names = self.importance.index[: _MOST_EFFECTS * self.has_intervals]
        others = (name for name in names if name not in self.effects)
        return self.effects | {name: self._contrasts(name, turns=False) for name in others}

    def _contrasts(self, name: str, *, turns: bool) -> list[Contrast]:
        column = self.ensemble.schema.names.index(name)
        return contrasts(self.fitted, self.sample, column, self.level, turns=turns)

    def column(self, name: str) -> Floats:
        return self.x[:, self.ensemble.schema.names.index(name)]

    def spans_percentiles(self, name: str) -> bool:
        return self.data[name].dtype != "category" and spans_percentiles(self.column(name))

    @cached_property
    def groups(self) -> Groups | None:
        if not self.has_intervals:
            return None
        X = self.X.iloc[self.explained]
        return judge_groups(self.model, X, self.importance["matters"], self.level)

    @property
    def clear_groups(self) -> list[list[str]]:
        return self.groups.clear if self.groups else []

    @property
    def is_pooled(self) -> bool:
        """Whether the fit is spread over the many small terms of several rule sets."""
        return self.record.n_rule_sets > 1 and self.short_model is not self.model

    @cached_property
    def short_model(self) -> RuleFitModel:
        n_forced = int(unpenalized_terms(self.ensemble, self.record.unpenalized).sum())
        n_terms = min(n_forced + _SHORT_MODEL_TERMS, (len(self.X) - 1) // 2)
        if np.count_nonzero(self.model.coef_) <= n_terms or n_terms < n_forced:
            return self.model
        return self.model.prune(self.X, max_terms=n_terms)

    def typical_high_row(self) -> int:
        """A row with a high prediction, and with as few gaps as any has."""
        fits, gaps = (
            self.fitted.linear_predictor(self.x)[0],
            self.data.isna().sum(axis=1).to_numpy(),
        )
        distance = np.abs(fits - np.percentile(fits, PERSON_PERCENTILE))
        return int(np.lexsort([distance, gaps])[0])

    def explain_row(self, row: int) -> Explanation:
        return self._labelled(explain(self.model, self.X.iloc[[row]]))

    def _labelled(self, result: Any) -> Any:
        result.data.attrs["labels"], result.outcome = self.data.attrs["labels"], self.scale
        return result

    def _ranked(self, result: Explanation | Interactions) -> pd.DataFrame:
        table = result.importance(self.level)
        if self.has_intervals:
            table = table.join(result._verdict(self.level))
        else:
            table = table[["mean_abs"]].assign(matters=table["mean_abs"] > 0)
        return table.sort_values("mean_abs", ascending=False, kind="stable")


def row_of(person: Hashable, rows: Rows) -> int:
    matches = np.flatnonzero(rows.X.index.isin([person]))
    if len(matches) != 1:
        raise InputError(
            parameter("person")
            + f" is {person!r}, which labels {count(len(matches), 'row')} of those analysed.",
            either(
                'Give a label that occurs once in the index of X, or "auto", or None.',
                "Choose a row that has an outcome.",
            ),
        )
    return int(matches[0])
