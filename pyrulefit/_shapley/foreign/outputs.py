"""The one number for each row that is explained: a scale of the model, and one of its outputs."""

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from pyrulefit._data.arrays import Floats
from pyrulefit._data.messages import count, listed
from pyrulefit._shapley.scales import PROBABILITY, Scales

_ONE_OUTPUT = (
    "Choose one with output=, or pass a function that returns one number for each row, as in "
    "lambda rows: model.predict_proba(rows)[:, 0]."
)


@dataclass(frozen=True)
class Output:
    """``function`` maps a table to one number for each row.

    If it ``adds_up``, it is ``sign`` times the model's own sum of trees or terms for ``column``.
    """

    function: Callable[[Any], Floats]
    name: str
    adds_up: bool
    column: int = 0
    sign: int = 1

    def __call__(self, rows: Any) -> Floats:
        values = self.function(rows)
        if not np.isfinite(values).all():
            raise ValueError(
                "The model returned a missing or infinite prediction. Shapley values need one for "
                "every mixture of a row of X with the background: fill in the gaps of both, and "
                "clip probabilities before taking log odds."
            )
        return values


def output_of(scales: Scales, scale: str, output: Any) -> Output:
    chosen = scales.link if scale == "link" else scales.response
    if chosen is None:
        raise ValueError(
            'The model predicts no probability or mean. Leave out scale="response" to explain its '
            f"{scales.link.name.format('a class')}."
        )
    adds_up = chosen is scales.link
    if not scales.classes:
        return Output(
            lambda rows: _column_of(chosen.function(rows), output, _n_rows(rows)),
            chosen.name if output is None else f"{chosen.name}, output {output}",
            adds_up,
            int(output) if isinstance(output, Integral) else 0,
        )
    classes = list(scales.classes)
    position = _class_position(classes, output)

    def of_class(rows: Any) -> Floats:
        values = _numbers(chosen.function(rows))
        if values.shape == (_n_rows(rows), len(classes)):
            return values[:, position]
        if len(classes) != 2:
            raise _wrong_shape(values, _n_rows(rows))
        second = _column_of(values, None, _n_rows(rows))
        return second if position == 1 else (chosen.name == PROBABILITY) - second

    name = chosen.name.format(classes[position])
    if scales.n_links == 1:
        return Output(of_class, name, adds_up, sign=1 if position == 1 else -1)
    return Output(of_class, name, adds_up, position)


def _class_position(classes: list[Any], output: Any) -> int:
    if output is None and len(classes) > 2:
        raise ValueError(f"The model has more than two classes ({listed(classes)}). {_ONE_OUTPUT}")
    if output is None:
        return len(classes) - 1
    if not np.isscalar(output) or output not in classes:
        raise ValueError(
            f"output must be one of the model's classes, {listed(classes)}, not {output!r}."
        )
    return classes.index(output)


def _column_of(given: Any, output: Any, n_rows: int) -> Floats:
    values = _numbers(given)
    if output is None:
        if values.shape not in ((n_rows,), (n_rows, 1)):
            raise _wrong_shape(values, n_rows)
        return values.ravel()
    if values.ndim != 2 or len(values) != n_rows:
        raise ValueError(
            f"output={output!r} picks one of several columns, but for {count(n_rows, 'row')} the "
            f"model returned an array of shape {values.shape}. Leave out output=."
        )
    labels = list(given.columns if isinstance(given, pd.DataFrame) else range(values.shape[1]))
    if not pd.api.types.is_hashable(output) or output not in labels:
        raise ValueError(
            f"output must be one of the model's outputs, {listed(labels)}, not {output!r}."
        )
    return values[:, labels.index(output)]


def _n_rows(rows: Any) -> int:
    return rows.shape[0]


def _numbers(given: Any) -> Floats:
    try:
        return np.asarray(given, dtype=float)
    except (TypeError, ValueError):
        raise ValueError(
            "The model's predictions are not numbers. Pass a function that returns one number for "
            "each row, as in lambda rows: model.predict(rows) == 'yes'."
        ) from None


def _wrong_shape(values: Floats, n_rows: int) -> ValueError:
    return ValueError(
        f"For {count(n_rows, 'row')} the model returned an array of shape {values.shape}. "
        + _ONE_OUTPUT
    )
