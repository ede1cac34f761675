"""A model's ramps and distinct conditions, and rows packed as one bit for each condition."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pyrulefit._data.arrays import Floats, Ints, Mask
from pyrulefit._rules.rule import Interval, Rule


class Evaluated(NamedTuple):
    """``ramps`` is (ramps, rows), and ``bits`` is (conditions, words)."""

    ramps: Floats
    bits: Ints
    n_rows: int


class Catalogue:
    """A model's ramps, and its rules as rows of condition numbers.

    Condition 0 always holds, and pads short rules.
    """

    def __init__(
        self, ramps: Sequence[Interval], rules: Sequence[Rule], background: Floats
    ) -> None:
        self.ramps, self._background = ramps, background
        self.ramp_columns = np.array([ramp.column for ramp in ramps], dtype=int)
        self.ramp_bounds = np.array([(ramp.lower, ramp.upper) for ramp in ramps]).reshape(-1, 2)
        # Tuples of two classes can be equal, but a Levels is never as long as an Interval.
        distinct = list(dict.fromkeys(condition for rule in rules for condition in rule))
        self.conditions = [Interval(0), *distinct]
        self.columns = np.array([condition.column for condition in self.conditions])
        numbers = {condition: number for number, condition in enumerate(distinct, start=1)}
        self._rules = np.zeros((len(rules), max(map(len, rules), default=1)), dtype=int)
        for row, rule in zip(self._rules, rules, strict=True):
            row[: len(rule)] = [numbers[condition] for condition in rule]

    @cached_property
    def background(self) -> Evaluated:
        return self.evaluate(self._background)

    @cached_property
    def bounds(self) -> tuple[Floats, Mask]:
        """Of shape (conditions, 2): the bounds, and whether a value equal to one lies below it."""
        intervals = [condition for condition in self.conditions if isinstance(condition, Interval)]
        assert len(intervals) == len(self.conditions)
        below = [
            (not interval.includes_lower, not interval.excludes_upper) for interval in intervals
        ]
        return np.array([(interval.lower, interval.upper) for interval in intervals]), np.array(
            below
        )

    def evaluate(self, x: Floats) -> Evaluated:
        x = np.asfortranarray(x)
        ramps = x.T[self.ramp_columns].clip(self.ramp_bounds[:, :1], self.ramp_bounds[:, 1:])
        bits = np.array(
            [packed(condition.holds(x[:, condition.column])) for condition in self.conditions]
        )
        return Evaluated(ramps, bits, len(x))

    def restricted(self, kept: Mask) -> Ints:
        """The rules with only their conditions on the ``kept`` predictors."""
        return self._rules * kept[self.columns][self._rules]

    def distinct_parts(self, kept: Mask) -> tuple[Ints, Ints]:
        """The distinct restricted rules, padded on the left, and which of them each rule has."""
        parts = np.sort(self.restricted(kept), axis=1)
        keys = parts[:, 0]
        for numbers in parts.T[1:]:
            if keys.max() > 2**62 // len(self.conditions):
                keys = np.unique(keys, return_inverse=True)[1]
            keys = keys * len(self.conditions) + numbers
        _, first, part_of = np.unique(keys, return_index=True, return_inverse=True)
        return parts[first], part_of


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


def count_bits(words: Ints) -> Floats:
    """The number of bits set along the last axis."""
    # A product with ones beats sum on so short an axis, and float32 counts exactly up to 2^24.
    counts = np.bitwise_count(words).reshape(-1, words.shape[-1]).astype(np.float32)
    return (counts @ np.ones(words.shape[-1], np.float32)).reshape(words.shape[:-1]).astype(float)
