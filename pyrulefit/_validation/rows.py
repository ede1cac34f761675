"""The rows that a model can use, and checks on which of them it has seen."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import binom

from pyrulefit._data.errors import InputError
from pyrulefit._data.schema import as_frame, has_names
from pyrulefit._families.sample import Sample
from pyrulefit._families.study import Study
from pyrulefit._models.fitted import Fitted
from pyrulefit._models.rulefit import RuleFitModel, fitted_of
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
    study: Study = field(default_factory=Study)

    def __len__(self) -> int:
        return len(self.y)

    def take(self, rows: np.ndarray) -> "Rows":
        return Rows(self.X.iloc[rows], self.y.iloc[rows], study=self.study.take(rows))

    def coded(self, fitted: Fitted) -> Sample:
        """The rows as a fitted model codes them, with gaps filled as it fills a new row's."""
        ensemble, family = fitted.ensemble, fitted.family
        x = ensemble.rows(self.X).x
        return Sample(ensemble.schema, x, family.code(self.y), family, self.study)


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
    schema = fitted_of(model).ensemble.schema if is_fitted(model) else None
    frame = as_frame(X) if schema is None else schema.align(X)
    outcome = as_outcome(y, len(frame))
    if not has_names(X) and (schema is None or not schema.named):
        # Parameters such as unpenalized=[0] refer to the columns of a bare array by place.
        frame = frame.set_axis(range(frame.shape[1]), axis=1)
    lacks_outcome = pd.DataFrame(outcome).isna().any(axis=1).to_numpy()
    has_gaps = frame.isna().any(axis=1).to_numpy() & ~lacks_outcome & (model.missing == "drop")
    kept = ~(lacks_outcome | has_gaps)
    if not kept.any():
        raise InputError(f"None of the {len(frame):,} rows has both an outcome and its predictors.")
    outcome = outcome.set_axis(frame.index)
    return Rows(frame[kept], outcome[kept], int(lacks_outcome.sum()), int(has_gaps.sum()))


def was_fitted_on(model: RuleFitModel, rows: Rows) -> bool:
    """A model keeps no rows, but the mean of each of its terms identifies them."""
    if not is_fitted(model) or len(rows) != fitted_of(model).record.n_rows:
        return False
    fitted = fitted_of(model)
    sample, ensemble = rows.coded(fitted), fitted.ensemble
    means = Background.of(ensemble.terms, sample.x).means
    return bool(np.allclose(means, ensemble.background.means)) and _is_centred(fitted, sample)


def _is_centred(fitted: Fitted, sample: Sample) -> bool:
    """Whether the residuals average about zero, as they do for the outcome that was fitted.

    A residual here is the derivative of the row's log likelihood by its linear predictor.
    """
    null = sample.family.null_fit(sample)
    at_fit = null._replace(eta=fitted.linear_predictor(sample.x) + sample.offset)
    shift, spread = sample.expand(at_fit).score.mean(axis=1), sample.expand(null).score.std(axis=1)
    return bool((np.abs(shift) <= _MOST_SHIFT_IN_SDS * spread).all())


def refuse_overlap(fitted: Fitted, train: Rows, test: Rows) -> None:
    """Coarse data repeat rows by chance, as often between the sets as within the training set."""
    schema = fitted.ensemble.schema
    seen, new = (
        pd.util.hash_pandas_object(
            pd.DataFrame(np.c_[schema.encode(rows.X), fitted.family.code(rows.y)]), index=False
        )
        for rows in (train, test)
    )
    n_shared = int(new.isin(seen).sum())
    by_chance = (seen.duplicated(keep=False).sum() + 1) / (len(seen) + 1)
    is_same_set = len(new) == len(seen) and np.array_equal(np.sort(new), np.sort(seen))
    if is_same_set or binom.sf(n_shared - 1, len(new), by_chance) < _CHANCE_OF_FALSE_ALARM:
        raise InputError(
            f"{n_shared:,} of the {len(new):,} test rows are also training rows, so they would "
            "flatter the model.",
            "Give rows that it has not seen, or use cross-validation.",
        )
