"""Copies of an estimator that a validation fits again, to a part of the rows."""

from copy import copy
from typing import Any

import pandas as pd
from sklearn.base import clone

from pyrulefit._data.schema import Schema
from pyrulefit._estimators.base import RuleFitModel, fitted_of, is_fitted
from pyrulefit._families.family import Family
from pyrulefit._study.study import Study


def family_of(model: RuleFitModel, X: pd.DataFrame, outcome: pd.Series, study: Study) -> Family:
    """A fitted model's family, or the one that a fit to these rows would have."""
    if is_fitted(model):
        return fitted_of(model).family
    if not study.is_clustered:
        return model._family_of(outcome)
    return model._family_in_study(outcome, Schema.infer(X).encode(X), study)


def in_family(model: RuleFitModel, family: Family | None) -> RuleFitModel:
    """A copy that fits every fold as matched sets, or as none, as ``family`` says for all rows."""
    marked = copy(model)
    marked._kept_values, marked._study_family = model._kept_values, family
    return marked


def unfitted_copy(model: RuleFitModel, **params: Any) -> RuleFitModel:
    """A clone with these parameters, which keeps any family that ``in_family`` gave the model."""
    return in_family(clone(model).set_params(**params), model._study_family)


def for_prediction_only(model: RuleFitModel) -> RuleFitModel:
    """The same model, marked so that its fit skips the verdict's tests and the checks."""
    model._needs_verdict = False
    return model
