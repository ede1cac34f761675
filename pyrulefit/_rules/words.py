"""Rules in plain words, for tables and plots."""

import math

from pyrulefit._data.schema import Column, Schema
from pyrulefit._rules.rule import Condition, Levels, Rule


def rule_words(rule: Rule, schema: Schema) -> str:
    return " and ".join(_condition_words(c, schema.columns[c.column]) for c in rule)


def rounded(value: float) -> str:
    """A recorded value as it is, and a full-precision one at four digits or one decimal."""
    recorded = f"{value:.7g}"
    if float(recorded) == value:
        return f"{value:.15g}"
    return f"{round(value, 1) if abs(value) >= 1000 else float(f'{value:.4g}'):.15g}"


def _condition_words(condition: Condition, column: Column) -> str:
    if isinstance(condition, Levels):
        inside = [column.levels[code] for code in condition.codes]
        outside = [level for level in column.levels if level not in inside]
        if len(inside) > 2 and len(outside) == 1:
            return f"{column.name} is not {outside[0]}"
        first = f"{', '.join(inside[:-1])} or " if len(inside) > 1 else ""
        return f"{column.name} is {first}{inside[-1]}"
    below = f"{column.name} {'<' if condition.excludes_upper else '≤'} {rounded(condition.upper)}"
    if condition.lower == -math.inf:
        return below
    if condition.upper == math.inf:
        return (
            f"{column.name} {'≥' if condition.includes_lower else '>'} {rounded(condition.lower)}"
        )
    if condition.lower == condition.upper:
        return f"{column.name} = {rounded(condition.lower)}"
    return f"{rounded(condition.lower)} {'≤' if condition.includes_lower else '<'} {below}"
