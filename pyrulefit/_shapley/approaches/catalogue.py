"""A model's terms by their distinct factors, and rows packed as one bit for each condition."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pyrulefit._data.arrays import Floats, Ints, Mask
from pyrulefit._rules.rule import Interval
from pyrulefit._terms.factors import Factor, Ramp, factor_values


class Evaluated(NamedTuple):
    """``ramps`` is (ramps, rows), ``bits`` (conditions, words) and ``factors`` (factors, rows)."""

    ramps: Floats
    bits: Ints
    factors: Floats
    n_rows: int


class FactorTable:
    """Terms as rows of factor numbers. Factor 0 is always 1, and pads the short terms."""

    def __init__(self, terms: Sequence[Sequence[Factor]]) -> None:
        distinct = list(dict.fromkeys(factor for term in terms for factor in term))
        self.factors: list[Factor] = [Interval(0), *distinct]
        self.columns = np.array([factor.column for factor in self.factors])
        numbers = {factor: number for number, factor in enumerate(distinct, start=1)}
        self._terms = np.zeros((len(terms), max(map(len, terms), default=1)), dtype=int)
        for row, term in zip(self._terms, terms, strict=True):
            row[: len(term)] = [numbers[factor] for factor in term]

    def values(self, x: Floats) -> Floats:
        """Shape (factors, rows)."""
        return np.array([factor_values(f, x[:, f.column]) for f in self.factors], dtype=float)

    def restricted(self, kept: Mask) -> Ints:
        """The terms with only their factors on the ``kept`` predictors."""
        return self._terms * kept[self.columns][self._terms]

    def distinct_parts(self, kept: Mask) -> tuple[Ints, Ints]:
        """The distinct restricted terms, padded on the left, and which of them each term has."""
        parts = np.sort(self.restricted(kept), axis=1)
        keys = parts[:, 0]
        for numbers in parts.T[1:]:
            if keys.max() > 2**62 // len(self.factors):
                keys = np.unique(keys, return_inverse=True)[1]
            keys = keys * len(self.factors) + numbers
        _, first, part_of = np.unique(keys, return_index=True, return_inverse=True)
        return parts[first], part_of


class Catalogue:
    """A model's single slopes, its 0/1 ``rules``, and the ``products`` that are neither."""

    def __init__(
        self,
        ramps: Sequence[Ramp],
        rules: Sequence[Sequence[Factor]],
        products: Sequence[Sequence[Factor]],
        background: Floats,
    ) -> None:
        self.ramps, self._background = ramps, background
        self.ramp_columns = np.array([ramp.column for ramp in ramps], dtype=int)
        self.ramp_bounds = np.array([(ramp.lower, ramp.upper) for ramp in ramps]).reshape(-1, 2)
        self.rules, self.products = FactorTable(rules), FactorTable(products)

    @cached_property
    def background(self) -> Evaluated:
        return self.evaluate(self._background)

    @cached_property
    def bounds(self) -> tuple[Floats, Mask]:
        """Of shape (conditions, 2): the bounds, and whether a value equal to one lies below it."""
        intervals = [factor for factor in self.rules.factors if isinstance(factor, Interval)]
        assert len(intervals) == len(self.rules.factors)
        below = [
            (not interval.includes_lower, not interval.excludes_upper) for interval in intervals
        ]
        return np.array([(interval.lower, interval.upper) for interval in intervals]), np.array(
            below
        )

    def evaluate(self, x: Floats) -> Evaluated:
        x = np.asfortranarray(x)
        ramps = x.T[self.ramp_columns].clip(self.ramp_bounds[:, :1], self.ramp_bounds[:, 1:])
        bits = np.array([packed(factor_values(f, x[:, f.column])) for f in self.rules.factors])
        return Evaluated(ramps, bits, self.products.values(x), len(x))


def packed(holds: Mask) -> Ints:
    """The last axis as words of up to 64 bits, padded with zeros."""
    octets = np.packbits(holds, axis=-1)
    n_octets = octets.shape[-1]
    if n_octets in (1, 2, 4) or n_octets % 8 == 0:
        return np.ascontiguousarray(octets).view(f"u{min(n_octets, 8)}")
    padded = np.zeros((*octets.shape[:-1], n_octets + -n_octets % 8), dtype=np.uint8)
    padded[..., :n_octets] = octets
    return padded.view(np.uint64)


def unpacked(words: Ints, length: int) -> Mask:
    return np.unpackbits(words.view(np.uint8), axis=-1, count=length).view(bool)


def all_of(bits: Ints, parts: Ints) -> Ints:
    """For each row of condition numbers, the bits that all its conditions have."""
    joint = bits[parts[:, 0]]
    for numbers in parts.T[1:]:
        joint &= bits[numbers]
    return joint


def product_of(values: Floats, parts: Ints) -> Floats:
    """For each row of factor numbers, the product of those factors' values."""
    product = values[parts[:, -1]]
    for numbers in parts.T[:-1]:
        if (rows := np.flatnonzero(numbers)).size:
            product[rows] *= values[numbers[rows]]
    return product


def count_bits(words: Ints) -> Floats:
    """The number of bits set along the last axis."""
    # A product with ones beats sum on so short an axis, and float32 counts exactly up to 2^24.
    counts = np.bitwise_count(words).reshape(-1, words.shape[-1]).astype(np.float32)
    return (counts @ np.ones(words.shape[-1], np.float32)).reshape(words.shape[:-1]).astype(float)
