"""Reading an outcome as numbers or as classes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from pyrulefit._data.arrays import Floats
from pyrulefit._data.errors import InputError, either, parameter
from pyrulefit._data.messages import listed
from pyrulefit._data.schema import Column, level_label, refuse_tiny


def outcome_numbers(outcome: pd.Series) -> Floats:
    try:
        return np.asarray(Column(str(outcome.name)).encode(outcome))
    except ValueError as error:
        hint = " For a yes/no outcome, use RuleFitClassifier." if outcome.nunique() == 2 else ""
        raise ValueError(f"The outcome cannot be used. {error}{hint}") from None


def refuse_constant(name: str, y: Floats) -> None:
    if np.ptp(y) == 0:
        raise ValueError(
            f"The outcome {name!r} is constant: it is {y[0]:g} in every row. "
            "Choose an outcome that varies."
        )
    refuse_tiny(name, y)


def outcome_classes(outcome: pd.Series) -> np.ndarray:
    """The labels, sorted as scikit-learn expects."""
    labels = label_array(outcome.drop_duplicates().tolist())
    if labels.dtype.kind == "f" and not np.isfinite(labels).all():
        raise ValueError(f"The outcome {outcome.name!r} holds infinity. Correct those rows.")
    if labels.dtype.kind == "f" and len(labels) > 2 and (labels % 1).any():
        raise InputError(
            f"The outcome {outcome.name!r} is continuous, with the values {listed(labels)}.",
            either("Use RuleFitRegressor.", "Use " + parameter("family", "gaussian") + "."),
        )
    if len(labels) == 1:
        raise ValueError(
            f"The outcome {outcome.name!r} has one class only, {listed(labels)}. A classifier "
            "needs rows both with and without the event."
        )
    return sorted_labels(labels.tolist())


def sorted_labels(labels: Sequence[Any]) -> np.ndarray:
    try:
        return np.sort(label_array(labels))
    except TypeError:
        return label_array(sorted(labels, key=str))


def class_codes(outcome: pd.Series, classes: Sequence[Any]) -> Floats:
    """Each row's position in ``classes``."""
    which, distinct = pd.factorize(outcome.astype(object))
    if unknown := [label for label in distinct if label not in classes]:
        raise ValueError(
            f"The outcome holds {listed(unknown)}, but the model knows only "
            f"{listed(classes)}. Recode it to match."
        )
    return np.array([classes.index(label) for label in distinct], dtype=float)[which]


def label_position(label: Any, labels: Sequence[Any], noun: str) -> int:
    """Where the label that the user gave as ``output`` stands. Its text will do."""
    texts = [level_label(known) for known in labels]
    if label is None or level_label(label) not in texts:
        given = "" if label is None else f", not {label!r}"
        raise InputError(
            "Name a " + noun + " with " + parameter("output") + f": one of {listed(labels)}{given}."
        )
    return texts.index(level_label(label))


def label_array(labels: Sequence[Any]) -> np.ndarray:
    """The labels unchanged, where NumPy would turn a mix into text or tuples into a matrix."""
    plain = [label.item() if isinstance(label, np.generic) else label for label in labels]
    kinds = set(map(type, plain))
    if kinds <= {int, float} or kinds in ({bool}, {str}):
        return np.array(plain)
    return np.fromiter(plain, dtype=object)
