"""The rivals that a user brings to a validation: predictions, or other fitted models."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from pyrulefit._data.arrays import Floats, Mask
from pyrulefit._data.errors import InputError, parameter, prefixed
from pyrulefit._data.frames import as_frame
from pyrulefit._data.messages import count, listed
from pyrulefit._data.schema import level_label
from pyrulefit._estimators.base import RuleFitModel, fitted_of
from pyrulefit._families.family import Family, Feature
from pyrulefit._families.labels import sorted_labels
from pyrulefit._study.arguments import refuse_reordered
from pyrulefit._validation.folds import predict
from pyrulefit._validation.held_out import OURS, TREAT_ALL, Prediction
from pyrulefit._validation.rows import Rows
from pyrulefit._validation.scores import MEAN, RISK, scale_of
from pyrulefit._validation.scoring import Scoring

# The other models and the columns of a comparison's tables.
_TAKEN = (OURS, TREAT_ALL, "observed", "time", "event", "entry", "set", "fold")
# Probabilities that were rounded for a file add up to about 1.
_ROUNDING = 0.02
_COMPLETE = "All models are scored on the same rows, so leave those out of the table."


def checked_rivals(rivals: Any, family: Family, time: Any) -> Mapping[str, Any]:
    if rivals is None:
        return {}
    if isinstance(rivals, pd.DataFrame):
        rivals = dict(rivals.items())
    if not (isinstance(rivals, Mapping) and all(isinstance(n, str) and n for n in rivals)):
        raise InputError('rivals must map names to predictions, as in {"old score": risks}.')
    if taken := [name for name in rivals if name in _TAKEN]:
        raise InputError(f"A rival cannot be named {taken[0]!r}.", "Give it another name.")
    has_numbers = any(not isinstance(given, RuleFitModel) for given in rivals.values())
    if has_numbers and time is None and family.supports(Feature.TIME):
        raise InputError(
            "A rival's predictions are risks by some time, and that time is not known.",
            "Give it as " + parameter("time") + ".",
        )
    return rivals


def rival_prediction(name: str, given: Any, X: Any, rows: Rows, scoring: Scoring) -> Prediction:
    """A rival's prediction of the usable ``rows`` of the table ``X``."""
    try:
        if isinstance(given, RuleFitModel):
            return _of_model(given, X, rows, scoring)
        refuse_reordered(X, "predictions", given)
        return _of_numbers(given, np.asarray(rows.kept), scoring.held.family)
    except ValueError as error:
        raise prefixed(f"The rival {name!r}: ", error) from error


def _of_model(model: RuleFitModel, X: Any, rows: Rows, scoring: Scoring) -> Prediction:
    fitted, ours = fitted_of(model), scoring.held.family
    theirs = fitted.family
    is_alike = scale_of(theirs) is scale_of(ours) and theirs.link == ours.link
    if not is_alike or theirs.event != ours.event or set(theirs.classes) != set(ours.classes):
        raise InputError("It models another kind of outcome, or another event.", "Leave it out.")
    if fitted.record.study.has_offset != (rows.study.offset is not None):
        raise InputError("Both models must have an offset, or neither.", "Give its predictions.")
    coded = fitted.ensemble.rows(fitted.ensemble.schema.align(X)[rows.kept])
    _refuse(~coded.usable, "no prediction", _COMPLETE)
    return predict(fitted, coded, rows, scoring.asked)


def _of_numbers(given: Any, kept: Mask, family: Family) -> Prediction:
    values, scale = _matrix(given, len(kept), family)[:, kept], scale_of(family)
    _refuse(~np.isfinite(values).all(axis=0), "no prediction", _COMPLETE)
    if scale is RISK:
        cure = "Give probabilities, and not percentages, points or a linear predictor."
        _refuse(((values < 0) | (values > 1)).any(axis=0), "a value outside 0 to 1", cure)
        if len(values) > 1:
            is_off = np.abs(values.sum(axis=0) - 1) > _ROUNDING
            _refuse(is_off, "probabilities that do not add up to 1", "Give one for each class.")
    elif family.link.gives_ratios and not family.supports(Feature.MATCHED_SETS):
        _refuse(values[0] <= 0, "a value of 0 or less", "Give them in the outcome's own units.")
        # A lognormal outcome is scored by its logarithm.
        values = np.log(values) if scale is MEAN else values
    # A concordance needs only their order, which is that of a linear predictor.
    return Prediction(values, values)


def _matrix(given: Any, n_rows: int, family: Family) -> Floats:
    """The predictions, of shape (targets, rows). A column for each class is as in ``classes_``."""
    if hasattr(given, "predict"):
        raise InputError("It is a model of another library.", "Give its predictions for X.")
    table = pd.DataFrame(given) if np.ndim(given) == 1 else given
    if np.ndim(table) != 2 or len(table) != n_rows:
        problem = f"Its predictions have the shape {np.shape(given)}, for {n_rows:,} rows."
        raise InputError(problem, "Give one for each row of the table.")
    table = table if isinstance(table, pd.DataFrame) else as_frame(table)
    try:
        values = table.astype("Float64").to_numpy(dtype=float, na_value=np.nan).T
    except (TypeError, ValueError):
        raise InputError("Its predictions are not all numbers.", "Correct them.") from None
    wanted = family.classes if family.event is None else (family.event,)
    has_classes = bool(family.classes) and not family.supports(Feature.TIME)
    if len(values) == 1 and len(wanted) <= 1:
        return values
    if not has_classes or len(values) != len(family.classes):
        cure = f"Give one for each of {listed(wanted)}." if len(wanted) > 1 else "Give one."
        raise InputError(f"Its predictions have {count(len(values), 'column')}.", cure)
    names = list(map(level_label, table.columns))
    if set(names) != set(map(level_label, family.classes)):
        names = list(map(level_label, sorted_labels(family.classes).tolist()))
    return values[[names.index(level_label(label)) for label in wanted]]


def _refuse(is_faulty: Any, fault: str, cure: str) -> None:
    if is_faulty.any():
        raise InputError(f"It has {fault} in {count(int(is_faulty.sum()), 'row')}.", cure)
