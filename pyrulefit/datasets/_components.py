"""The additive pieces of a generating function, each in one predictor or two."""

from collections.abc import Callable
from dataclasses import dataclass
from math import factorial
from typing import Protocol

import numpy as np
import pandas as pd

from pyrulefit._data.arrays import Floats

Curve = Callable[[pd.Series], pd.Series]

# With this many terms the sine's series is exact to rounding for factors up to the bound.
_SINE_TERMS = 30
_SINE_BOUND = 2.0


class Component(Protocol):
    """A function of one predictor or two."""

    @property
    def columns(self) -> tuple[str, ...]:
        """The predictors that it reads."""

    def value(self, X: pd.DataFrame) -> Floats:
        """Its value in each row."""

    def partial(self, column: str, X: pd.DataFrame, background: pd.DataFrame) -> Floats:
        """Its mean over the background's rows, with ``column`` held at each of X's values."""


@dataclass(frozen=True)
class Product:
    """One curve for each predictor, multiplied together. A single curve is a main effect."""

    curves: dict[str, Curve]

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(self.curves)

    def value(self, X: pd.DataFrame) -> Floats:
        return self._product(self.columns, X)

    def partial(self, column: str, X: pd.DataFrame, background: pd.DataFrame) -> Floats:
        others = tuple(name for name in self.columns if name != column)
        return self._product((column,), X) * self._product(others, background).mean()

    def _product(self, columns: tuple[str, ...], X: pd.DataFrame) -> Floats:
        result = np.ones(len(X))
        for name in columns:
            result *= self.curves[name](X[name]).to_numpy(dtype=float)
        return result


@dataclass(frozen=True)
class SineOfProduct:
    """``height * sin(pi * a * b)``."""

    columns: tuple[str, str]
    height: float

    def value(self, X: pd.DataFrame) -> Floats:
        a, b = (X[name].to_numpy(dtype=float) for name in self.columns)
        return self.height * np.sin(np.pi * a * b)

    def partial(self, column: str, X: pd.DataFrame, background: pd.DataFrame) -> Floats:
        # The power series needs only the background's moments, where the plain mean would
        # take a sine for every pair of a row and a background row.
        (other,) = set(self.columns) - {column}
        held, averaged = _bounded(X[column]), np.pi * _bounded(background[other])
        series = np.zeros(2 * _SINE_TERMS)
        power = averaged
        for k in range(_SINE_TERMS):
            series[2 * k + 1] = (-1) ** k * power.mean() / float(factorial(2 * k + 1))
            power = power * averaged**2
        return self.height * np.asarray(np.polynomial.polynomial.polyval(held, series), float)


def _bounded(column: pd.Series) -> Floats:
    values = column.to_numpy(dtype=float)
    if np.abs(values).max() > _SINE_BOUND:
        raise ValueError(
            f"Column {column.name!r} has values beyond ±{_SINE_BOUND:g}, but this truth is made "
            "for predictors between 0 and 1. Pass the rows on their original scale."
        )
    return values


def by_level(effects: dict[str, float]) -> Curve:
    """The curve of a factor, which matches levels by label."""

    def curve(column: pd.Series) -> pd.Series:
        labels = column.astype(object)
        unknown = labels[~labels.isin(list(effects))]
        if len(unknown):
            raise ValueError(
                f"Column {column.name!r} has the level {unknown.iloc[0]!r}. "
                f"Use only the levels {list(effects)}."
            )
        return labels.map(effects)

    return curve
