"""The factors that a term multiplies: conditions and ramps, one for each of its predictors."""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from pyrulefit._data.arrays import Floats
from pyrulefit._rules.rule import Condition, Interval


class Ramp(NamedTuple):
    """A predictor clipped to an interval.

    A "slope" is that value less ``origin``. The other forms are the gradual edges of a rule: across
    the interval, they rise from 0 to 1 or fall from 1 to 0.
    """

    column: int
    lower: float = -math.inf
    upper: float = math.inf
    form: Literal["slope", "rising", "falling"] = "slope"
    origin: float = 0.0

    @property
    def zero(self) -> float:
        """The predictor's value at which the ramp is 0."""
        return {"slope": self.origin, "rising": self.lower, "falling": self.upper}[self.form]

    @property
    def unit(self) -> float:
        """The change in the predictor that raises the ramp by 1."""
        width = self.upper - self.lower
        return {"slope": 1.0, "rising": width, "falling": -width}[self.form]

    @property
    def nearest_condition(self) -> Interval:
        """Where a slope is not flat, or where a gradual edge is over a half."""
        if self.form == "slope":
            return Interval(self.column, self.lower, self.upper)
        middle = (self.lower + self.upper) / 2
        ends = (middle, math.inf) if self.form == "rising" else (-math.inf, middle)
        return Interval(self.column, *ends)

    def values(self, values: Floats) -> Floats:
        result = np.maximum(values, self.lower)
        np.minimum(result, self.upper, out=result)
        if zero := self.zero:
            result -= zero
        if self.form != "slope":
            result /= self.unit
        return result


Factor = Condition | Ramp


def factor_values(factor: Factor, values: Floats) -> np.ndarray:
    """A ramp's values, or whether a condition holds, at these values of its predictor."""
    return factor.values(values) if isinstance(factor, Ramp) else factor.holds(values)


class FactorCache(dict[Factor, np.ndarray]):
    """Each factor's values on the rows of a coded matrix. Terms share many of theirs."""

    _MOST_BYTES = 50_000_000

    def __init__(self, x: Floats) -> None:
        self._x, self._n_rows, self._n_bytes = x, len(x), 0

    def __missing__(self, factor: Factor) -> np.ndarray:
        if self._n_bytes > self._MOST_BYTES:
            self.clear()
            self._n_bytes = 0
        self[factor] = values = factor_values(factor, self._x[:, factor.column])
        self._n_bytes += values.nbytes
        return values

    def product(self, factors: Sequence[Factor]) -> np.ndarray:
        """A mask if all the factors are conditions. The result must not be changed."""
        product = self[factors[0]] if factors else np.ones(self._n_rows, dtype=bool)
        for factor in factors[1:]:
            product = product * self[factor]
        return product

    def subset_products(self, factors: Sequence[Factor]) -> Floats:
        """Shape (subsets, rows). Bit k of a subset's number says whether it has factor k."""
        products = np.empty((2 ** len(factors), self._n_rows))
        products[0] = 1
        for k, factor in enumerate(factors):
            np.multiply(products[: 2**k], self[factor], out=products[2**k : 2 ** (k + 1)])
        return products
