"""The rows that a model can use, and checks on which of them it has seen."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit
from scipy.stats import binom
from sklearn.base import is_classifier

from pyrulefit._data.arrays import Floats
from pyrulefit._data.schema import Schema, as_frame, has_names
from pyrulefit._models.rulefit import RuleFitModel
from pyrulefit._models.training_data import as_outcome
from pyrulefit._terms.background import Background

_CHANCE_OF_FALSE_ALARM = 1e-6
_MOST_SHIFT_IN_SDS = 0.25


@dataclass(frozen=True)
class Rows:
    """Predictors and outcome of the usable rows, and why the others are not."""

    X: pd.DataFrame
    y: pd.Series
    n_without_outcome: int = 0
    n_with_gaps: int = 0

    def __len__(self) -> int:
        return len(self.y)

    def take(self, places: np.ndarray) -> "Rows":
        return Rows(self.X.iloc[places], self.y.iloc[places])


def check_model(model: Any) -> None:
    if not isinstance(model, RuleFitModel):
        raise TypeError(
            f"model must be a RuleFitRegressor or RuleFitClassifier, not {type(model).__name__}."
        )


def is_fitted(model: RuleFitModel) -> bool:
    return hasattr(model, "terms_")


def usable_rows(model: RuleFitModel, X: Any, y: Any) -> Rows:
    """The rows that the model's treatment of gaps keeps, with only a fitted model's columns."""
    check_model(model)
    frame = model._ensemble.schema.align(X) if is_fitted(model) else as_frame(X)
    outcome = as_outcome(y, len(frame))
    if not has_names(X) and not (is_fitted(model) and model._ensemble.schema.named):
        # Parameters such as unpenalized=[0] refer to the columns of a bare array by place.
        frame = frame.set_axis(range(frame.shape[1]), axis=1)
    lacks_outcome = outcome.isna().to_numpy()
    has_gaps = frame.isna().any(axis=1).to_numpy() & ~lacks_outcome & (model.missing == "drop")
    kept = ~(lacks_outcome | has_gaps)
    if not kept.any():
        raise ValueError(f"None of the {len(frame):,} rows has both an outcome and its predictors.")
    outcome = outcome.set_axis(frame.index)
    return Rows(frame[kept], outcome[kept], int(lacks_outcome.sum()), int(has_gaps.sum()))


def coded_outcome(model: RuleFitModel, y: pd.Series) -> Floats:
    """Numbers, or 1 for a fitted classifier's event and 0 for its other class."""
    return model._state.family.code(y)


def was_fitted_on(model: RuleFitModel, rows: Rows) -> bool:
    """A model keeps no rows, but the mean of each of its terms identifies them."""
    if not is_fitted(model) or len(rows) != model._state.record.n_rows:
        return False
    ensemble = model._ensemble
    x, y = ensemble.rows(rows.X).x, coded_outcome(model, rows.y)
    fit = expit(ensemble.predict(x)) if is_classifier(model) else ensemble.predict(x)
    means = Background.of(ensemble.terms, x).means
    return bool(
        np.allclose(means, ensemble.background.means)
        and abs(fit.mean() - y.mean()) <= _MOST_SHIFT_IN_SDS * y.std()
    )


def refuse_overlap(model: RuleFitModel, train: Rows, test: Rows) -> None:
    """Coarse data repeat rows by chance, as often between the sets as within the training set."""
    schema: Schema = model._ensemble.schema
    seen, new = (
        pd.util.hash_pandas_object(
            pd.DataFrame(np.c_[schema.encode(rows.X), coded_outcome(model, rows.y)]), index=False
        )
        for rows in (train, test)
    )
    n_shared = int(new.isin(seen).sum())
    by_chance = (seen.duplicated(keep=False).sum() + 1) / (len(seen) + 1)
    is_same_set = len(new) == len(seen) and np.array_equal(np.sort(new), np.sort(seen))
    if is_same_set or binom.sf(n_shared - 1, len(new), by_chance) < _CHANCE_OF_FALSE_ALARM:
        raise ValueError(
            f"{n_shared:,} of the {len(new):,} test rows are also training rows, so they would "
            "flatter the model. Give rows that it has not seen, or use cross-validation."
        )
