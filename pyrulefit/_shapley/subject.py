"""What is explained: a model, the rows, and the background that they are compared with."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from pyrulefit._data.arrays import Floats, Ints
from pyrulefit._data.schema import Schema
from pyrulefit._models.ensemble import Ensemble
from pyrulefit._models.rulefit import RuleFitModel
from pyrulefit._rules.rule import Interval
from pyrulefit._shapley.outputs import fitted_names, is_xgboost, output_of
from pyrulefit._shapley.table import Table
from pyrulefit._shapley.trees import sklearn_trees, xgboost_trees
from pyrulefit._shapley.trees.forest import Forest
from pyrulefit._terms.term import Term


@dataclass(frozen=True)
class TermSum:
    """A model that is linear in terms, whose expectations can be taken term by term."""

    terms: Sequence[Term]
    coef: Floats
    intercept: float


@dataclass(frozen=True)
class Subject:
    """``x`` and the background are coded by ``schema``, and ``predict`` takes coded rows.

    ``term_sum``, ``ensemble`` and ``forest`` are what is known of the model's insides.
    """

    schema: Schema
    x: Floats
    data: pd.DataFrame
    outcome: str
    predict: Callable[[Floats], Floats]
    given_background: Floats | None
    weights: Floats | None
    term_sum: TermSum | None = None
    ensemble: Ensemble | None = None
    forest: Forest | None = None

    @property
    def background(self) -> Floats:
        if self.given_background is None:
            raise ValueError(
                "A model holds no training row, and this explanation needs them. Pass them as "
                "background=."
            )
        return self.given_background

    @cached_property
    def predictions(self) -> Floats:
        return self.predict(self.x.copy())

    @cached_property
    def background_predictions(self) -> Floats:
        return self.predict(self.background.copy())

    @cached_property
    def baseline(self) -> float:
        return float(np.average(self.background_predictions, weights=self.weights))

    @cached_property
    def rounding(self) -> float:
        """The size below which a value or its error is only the rounding of predictions."""
        return 1e-12 * max(np.abs(self.predictions).max(), abs(self.baseline), 1e-100)

    def against(self, rows: Ints) -> "Subject":
        """The same with only some rows of the background."""
        weights = None if self.weights is None else self.weights[rows]
        return replace(self, given_background=self.background[rows], weights=weights)


def subject_of(model: Any, X: Any, background: Any, weights: Any = None) -> Subject:
    if weights is not None:
        weights = _checked_weights(weights, background)
    if isinstance(getattr(model, "best_estimator_", None), RuleFitModel):
        model = model.best_estimator_
    if isinstance(model, RuleFitModel):
        return _own_subject(model, X, background, weights)
    return _foreign_subject(model, X, background, weights)


def _own_subject(model: RuleFitModel, X: Any, background: Any, weights: Floats | None) -> Subject:
    record, ensemble = model._state.record, model._ensemble
    rows, reference = ensemble.rows(X), None
    if background is not None:
        coded = ensemble.rows(background)
        reference = np.asfortranarray(coded.x)
        weights = None if weights is None else weights[coded.usable]
        if weights is not None and not weights.any():
            raise ValueError("Every complete row of background has the weight 0.")
    data = ensemble.schema.decode(rows.given[rows.usable], rows.index[rows.usable])
    if record.outcome_label != record.outcome:
        data.attrs["labels"].setdefault(record.outcome, record.outcome_label)
    event = record.event_name(record.outcome_label)
    return Subject(
        ensemble.schema,
        rows.x,
        data,
        f"log odds of {event}" if record.classes else record.outcome,
        ensemble.predict,
        reference,
        weights,
        TermSum(ensemble.terms, ensemble.coef, ensemble.intercept),
        ensemble,
    )


def _foreign_subject(model: Any, X: Any, background: Any, weights: Floats | None) -> Subject:
    if isinstance(model, BaseEstimator) and type(model).__module__.startswith(("sklearn", "xgb")):
        check_is_fitted(model)
    table = Table(X, X if background is None else background, fitted_names(model))
    output = output_of(model, table.rows(table.background[:20].copy()))
    if background is None:
        _refuse_pipeline(getattr(model, "best_estimator_", model))
        raise ValueError(
            "Only a RuleFitRegressor or RuleFitClassifier remembers its background. Pass the "
            "training rows, or X itself, as background=."
        )
    reader = xgboost_trees if is_xgboost(model) else sklearn_trees
    subject = Subject(
        table.schema,
        table.x,
        table.schema.decode(table.x, table.index),
        output.name,
        lambda x: output(table.rows(x)),
        table.background,
        weights,
        forest=reader.read(model, table.rows),
    )
    return replace(subject, term_sum=_linear_terms(model, subject))


def _refuse_pipeline(model: Any) -> None:
    if isinstance(model, Pipeline) and isinstance(model[-1], RuleFitModel):
        raise ValueError(
            "For exact values with intervals, explain the Pipeline's last step: "
            "explain(pipe[-1], pipe[:-1].transform(X)), where a search's pipe is its "
            "best_estimator_. To explain the whole Pipeline, without intervals, pass the training "
            "rows as background=."
        )


def _linear_terms(model: Any, subject: Subject) -> TermSum | None:
    """One of scikit-learn's linear models as terms, if they reproduce its output."""
    is_linear = type(model).__module__.startswith("sklearn.linear_model")
    if not is_linear or not all(column.is_numeric for column in subject.schema.columns):
        return None
    coef = getattr(model, "coef_", None)
    if not isinstance(coef, np.ndarray) or coef.size != len(subject.schema):
        return None
    coef, x = coef.ravel().astype(float), np.vstack([subject.x, subject.background])
    rest = subject.predict(x.copy()) - x @ coef
    if np.ptp(rest) > 1e-9 * (np.abs(x) @ np.abs(coef)).max():
        return None
    terms = [Term("linear", (Interval(place),)) for place in range(len(coef))]
    return TermSum(terms, coef, float(rest.mean()))


def _checked_weights(given: Any, background: Any) -> Floats:
    if background is None:
        raise ValueError("background_weights needs the rows that they weigh, as background=.")
    try:
        weights = np.asarray(given, dtype=float)
    except (TypeError, ValueError):
        raise ValueError(
            "background_weights must be numbers, one for each row of background."
        ) from None
    if weights.shape != (len(background),):
        raise ValueError(
            f"background_weights needs one number for each of the {len(background):,} rows of "
            f"background, but has the shape {weights.shape}."
        )
    both_labelled = isinstance(given, pd.Series) and isinstance(background, pd.DataFrame)
    if both_labelled and not given.index.equals(background.index):
        raise ValueError(
            "background_weights and background have different indexes. Align them, as in "
            "weights.loc[background.index]."
        )
    if not (np.isfinite(weights).all() and weights.min() >= 0 and weights.any()):
        raise ValueError("background_weights must be finite, not negative, and not all zero.")
    return weights / weights.max()
