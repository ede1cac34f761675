"""A function, or another library's model, as the subject of an explanation."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from pyrulefit._data.arrays import Floats
from pyrulefit._models.rulefit import RuleFitModel
from pyrulefit._rules.rule import Interval
from pyrulefit._shapley.outputs import fitted_names, is_xgboost, output_of
from pyrulefit._shapley.subject import Subject, TermSum
from pyrulefit._shapley.table import Table
from pyrulefit._shapley.trees import sklearn_trees, xgboost_trees
from pyrulefit._terms.term import Term


def foreign_subject(model: Any, X: Any, background: Any, weights: Floats | None) -> Subject:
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
