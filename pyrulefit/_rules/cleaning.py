"""Dropping rules that add no new column to the design matrix."""

from collections.abc import Iterable
from hashlib import blake2b

import numpy as np

from pyrulefit._data.arrays import Floats
from pyrulefit._rules.rule import MAX_DEPTH, ConditionCache, Rule


class RuleFilter:
    """Admits a rule unless it is constant, or equal or complementary to an earlier one."""

    def __init__(self, x: Floats) -> None:
        self.x, self._holds = x, ConditionCache(x)
        self._columns: set[bytes] = set()
        self._tried: set[frozenset] = set()

    def admits(self, rule: Rule, min_support: float = 0.0) -> bool:
        if frozenset(rule) in self._tried or len(rule) > MAX_DEPTH:
            return False
        fired = self._holds.all_of(rule)
        n_rarer = min(n_fired := np.count_nonzero(fired), len(fired) - n_fired)
        if n_rarer == 0 or n_rarer < min_support * len(fired):
            return False
        self._tried.add(frozenset(rule))
        column = blake2b(np.packbits(fired ^ fired[0]).tobytes(), digest_size=16).digest()
        is_new = column not in self._columns
        self._columns.add(column)
        return is_new

    def keep(self, rules: Iterable[Rule], min_support: float = 0.0) -> list[Rule]:
        return [rule for rule in rules if self.admits(rule, min_support)]
