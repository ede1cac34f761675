"""The rows that a model can use, with their outcome and their study design."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from pyrulefit._data.arrays import Mask
from pyrulefit._data.errors import InputError
from pyrulefit._data.frames import has_names, without_names
from pyrulefit._estimators.base import RuleFitModel, check_model, fitted_of, is_fitted, recall_of
from pyrulefit._families.family import Family
from pyrulefit._model.coded_rows import coded_sample
from pyrulefit._model.fitted import Fitted
from pyrulefit._study.arguments import STUDY_ARGUMENTS, named_columns, values_of
from pyrulefit._study.people import outcomes_of_people
from pyrulefit._study.sample import Sample
from pyrulefit._study.study import Study
from pyrulefit._study.training_data import predictors_of, select_rows
from pyrulefit._validation.censoring import horizon_of


@dataclass(frozen=True)
class Rows:
    """The predictors and the outcome of the usable rows, with counts of the others.

    ``kept`` marks them among the rows that were given. A row with the weight 0 is not usable.
    ``columns`` has the study arguments that were given as names. ``n_merged`` rows were joined to
    the row before them.
    """

    X: pd.DataFrame
    y: pd.Series | pd.DataFrame
    n_without_outcome: int = 0
    n_with_gaps: int = 0
    study: Study = field(default_factory=Study)
    kept: Mask | None = None
    columns: dict[str, str] = field(default_factory=dict)
    has_person_time: bool = False
    n_merged: int = 0

    def __len__(self) -> int:
        return len(self.y)

    def take(self, rows: np.ndarray) -> "Rows":
        X, y, study = self.X.iloc[rows], self.y.iloc[rows], self.study.take(rows)
        return Rows(X, y, study=study, has_person_time=self.has_person_time)

    def fit_arguments(self) -> dict[str, Any]:
        """The study as ``fit`` takes it, without the strata: a fold can leave one a single unit."""
        study = self.study
        clusters = study.clusters if study.n_clusters > 1 else None
        arguments = {"sample_weight": study.weights, "clusters": clusters}
        if self.has_person_time and study.offset is not None:
            return arguments | {"person_time": np.exp(study.offset)}
        return arguments | {"offset": study.offset}

    def horizon(self, family: Family, time: Any) -> float | None:
        """The checked ``time``, or else the default horizon for these people's follow-up.

        Of a list of times it is the latest.
        """
        if np.ndim(time) == 1 and len(time):
            return max(self.horizon(family, one) or 0.0 for one in time)
        return horizon_of(family, outcomes_of_people(family.code(self.y), self.study), time)

    def coded(self, fitted: Fitted) -> Sample:
        """The rows as a fitted model codes them, with gaps filled as it fills a new row's."""
        return coded_sample(fitted, self.X, fitted.family.code(self.y), self.study)


def usable_rows(
    model: RuleFitModel, X: Any, y: Any, optional: Collection[str] = (), **given: Any
) -> Rows:
    """The rows that the model's treatment of gaps keeps, with only a fitted model's columns.

    ``given`` has any of the study arguments. A fitted model supplies the others, and refuses rows
    that lack one which it was fitted with, unless that is ``optional``.
    """
    check_model(model)
    columns = named_columns(given)
    has_person_time, is_named = given.get("person_time") is not None, has_names(X)
    if is_fitted(model):
        fitted = fitted_of(model)
        rows = recall_of(model).selection(X, y, dict.fromkeys(STUDY_ARGUMENTS) | given, optional)
        frame = fitted.ensemble.schema.align(X)
        columns = fitted.record.study.columns | columns
        has_person_time |= fitted.record.study.has_person_time
        is_named |= fitted.ensemble.schema.named
    else:
        frame = predictors_of(X, y, given)
        event = getattr(model, "event", None)
        rows = select_rows(frame, y, model.missing, values_of(X, given), event)
    if not rows.kept.any():
        raise InputError(f"None of the {len(frame):,} rows has both an outcome and its predictors.")
    if not is_named:
        # Parameters such as unpenalized=[0] refer to these labels, and a model aligns by them.
        frame = without_names(frame)
    return Rows(
        frame[rows.kept],
        rows.outcome,
        rows.n_without_outcome,
        rows.n_with_gaps,
        rows.study,
        rows.kept,
        columns,
        has_person_time,
        rows.n_merged,
    )
