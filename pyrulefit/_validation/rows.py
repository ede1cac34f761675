"""The rows that a model can use, with their outcome and their study design."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from pyrulefit._data.arrays import Mask
from pyrulefit._data.errors import InputError
from pyrulefit._data.frames import as_frame, has_names
from pyrulefit._estimators.base import RuleFitModel, check_model, fitted_of, is_fitted
from pyrulefit._model.fitted import Fitted
from pyrulefit._study.arguments import study_of
from pyrulefit._study.sample import Sample
from pyrulefit._study.study import Study
from pyrulefit._study.training_data import as_outcome, lacks_outcome, warn_if_reordered


@dataclass(frozen=True)
class Rows:
    """The predictors and the outcome of the usable rows, with counts of the others.

    ``kept`` marks them among the rows that were given. A row with the weight 0 is not usable.
    """

    X: pd.DataFrame
    y: pd.Series | pd.DataFrame
    n_without_outcome: int = 0
    n_with_gaps: int = 0
    study: Study = field(default_factory=Study)
    kept: Mask | None = None

    def __len__(self) -> int:
        return len(self.y)

    def take(self, rows: np.ndarray) -> "Rows":
        return Rows(self.X.iloc[rows], self.y.iloc[rows], study=self.study.take(rows))

    def fit_arguments(self) -> dict[str, Any]:
        """The study as ``fit`` takes it, without the strata: a fold can leave one a single unit."""
        study = self.study
        # A survey's effects are averaged over the population, even if its weights are equal.
        equal = np.ones(len(self)) if study.is_survey else None
        return {
            "sample_weight": equal if study.weights is None else study.weights,
            "clusters": study.clusters if study.n_clusters > 1 else None,
            "offset": study.offset,
        }

    def coded(self, fitted: Fitted) -> Sample:
        """The rows as a fitted model codes them, with gaps filled as it fills a new row's."""
        ensemble, family = fitted.ensemble, fitted.family
        x = ensemble.rows(self.X).x
        return Sample(ensemble.schema, x, family.code(self.y), family, self.study)


def usable_rows(model: RuleFitModel, X: Any, y: Any, **design: Any) -> Rows:
    """The rows that the model's treatment of gaps keeps, with only a fitted model's columns.

    ``design`` has any of ``sample_weight``, ``clusters``, ``strata`` and ``offset``.
    """
    check_model(model)
    schema = fitted_of(model).ensemble.schema if is_fitted(model) else None
    frame = as_frame(X) if schema is None else schema.align(X)
    outcome = as_outcome(y, len(frame))
    warn_if_reordered(X, y=y, **design)
    if not has_names(X) and (schema is None or not schema.named):
        # Parameters such as unpenalized=[0] refer to the columns of a bare array by position.
        frame = frame.set_axis(range(frame.shape[1]), axis=1)
    is_unknown = lacks_outcome(outcome)
    has_gaps = frame.isna().any(axis=1).to_numpy() & ~is_unknown & (model.missing == "drop")
    kept = ~(is_unknown | has_gaps)
    if not kept.any():
        raise InputError(f"None of the {len(frame):,} rows has both an outcome and its predictors.")
    outcome = outcome.set_axis(frame.index)
    study, kept = study_of(kept, **design)
    return Rows(frame[kept], outcome[kept], int(is_unknown.sum()), int(has_gaps.sum()), study, kept)
