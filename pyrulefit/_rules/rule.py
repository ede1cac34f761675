"""A rule as a value: one interval or one set of levels for each of its predictors."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from pyrulefit._data.arrays import Floats, Mask

# A rule on d predictors is explained through a table of 4^d entries.
MAX_DEPTH = 10


class Interval(NamedTuple):
    """``lower < x <= upper``, unless the flags say otherwise."""

    column: int
    lower: float = -math.inf
    upper: float = math.inf
    includes_lower: bool = False
    excludes_upper: bool = False

    def holds(self, values: Floats) -> Mask:
        if self.lower == -math.inf:
            return self._below(values)
        above = values >= self.lower if self.includes_lower else values > self.lower
        return above if self.upper == math.inf else above & self._below(values)

    def _below(self, values: Floats) -> Mask:
        return values < self.upper if self.excludes_upper else values <= self.upper


class Levels(NamedTuple):
    """The factor's code is one of ``codes``, which are sorted."""

    column: int
    codes: tuple[int, ...]

    def holds(self, values: Floats) -> Mask:
        if len(self.codes) == 1:
            return values == self.codes[0]
        is_member = np.zeros(max(self.codes, default=0) + 2, dtype=bool)
        is_member[list(self.codes)] = True
        return is_member.take(values.astype(np.intp), mode="clip")


Condition = Interval | Levels
# The conditions keep the order of the splits, for reading; compare rules as frozensets.
Rule = tuple[Condition, ...]


def narrowed(rule: Rule, condition: Condition) -> Rule:
    """The rule with one more condition, merged with any that it has on that predictor."""
    for position, present in enumerate(rule):
        if present.column == condition.column:
            return (*rule[:position], _intersection(present, condition), *rule[position + 1 :])
    return (*rule, condition)


def conjunction(conditions: Iterable[Condition]) -> Rule:
    rule: Rule = ()
    for condition in conditions:
        rule = narrowed(rule, condition)
    return rule


def _intersection(first: Condition, second: Condition) -> Condition:
    if isinstance(first, Levels) and isinstance(second, Levels):
        return Levels(first.column, tuple(code for code in first.codes if code in second.codes))
    assert isinstance(first, Interval)
    assert isinstance(second, Interval)
    floor = max(first, second, key=lambda side: (side.lower, not side.includes_lower))
    roof = min(first, second, key=lambda side: (side.upper, not side.excludes_upper))
    return Interval(
        first.column, floor.lower, roof.upper, floor.includes_lower, roof.excludes_upper
    )


class ConditionCache(dict[Condition, Mask]):
    """Which rows of a coded matrix meet each condition. Rules share most of theirs."""

    _MOST_BYTES = 50_000_000

    def __init__(self, x: Floats) -> None:
        self._x = x

    def __missing__(self, condition: Condition) -> Mask:
        if len(self) * len(self._x) > self._MOST_BYTES:
            self.clear()
        self[condition] = holds = condition.holds(self._x[:, condition.column])
        return holds

    def all_of(self, rule: Rule) -> Mask:
        """The rows that meet a rule. The result must not be changed."""
        fired = self[rule[0]] if rule else np.ones(len(self._x), dtype=bool)
        for condition in rule[1:]:
            fired = fired & self[condition]
        return fired

    def pattern(self, rule: Rule) -> np.ndarray:
        """Bit k says whether a row meets the rule's k-th condition. It must not be changed."""
        if not rule:
            return np.zeros(len(self._x), dtype=np.uint8)
        bits = self[rule[-1]].view(np.uint8)
        bits = bits if len(rule) <= 8 else bits.astype(np.uint16)
        for condition in rule[-2::-1]:
            bits = bits + bits + self[condition].view(np.uint8)
        return bits


def evaluate(rules: Sequence[Rule], x: Floats) -> Mask:
    """Which rows of the coded matrix meet each rule; shape (rules, rows)."""
    fired, holds = np.empty((len(rules), len(x)), dtype=bool), ConditionCache(x)
    for row, rule in zip(fired, rules, strict=True):
        row[:] = holds.all_of(rule)
    return fired


def patterns(rules: Sequence[Rule], x: Floats) -> np.ndarray:
    """Bit k says whether a row meets a rule's k-th condition; shape (rules, rows)."""
    bits, holds = np.empty((len(rules), len(x)), dtype=np.uint16), ConditionCache(x)
    for row, rule in zip(bits, rules, strict=True):
        row[:] = holds.pattern(rule)
    return bits
