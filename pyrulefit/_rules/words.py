"""Rules in plain words, for tables and plots."""

import math

import numpy as np

from pyrulefit._data.schema import Column, Schema, level_label
from pyrulefit._rules.rule import Condition, Interval, Levels, Rule


def rule_words(rule: Rule, schema: Schema) -> str:
    return " and ".join(_condition_words(c, schema.columns[c.column]) for c in rule)


def rounded(value: float) -> str:
    """A recorded value as it is, and a full-precision one at four digits or one decimal."""
    recorded = f"{value:.7g}"
    if float(recorded) == value:
        return f"{value:.15g}"
    return f"{round(value, 1) if abs(value) >= 1000 else float(f'{value:.4g}'):.15g}"


def value_words(column: Column, value: float | str) -> str:
    """A level as it is, 0 and 1 of a yes/no column as words, and another number rounded."""
    if not column.is_numeric or isinstance(value, str):
        return level_label(value)
    if column.reads_as_yes_no and value in (0, 1):
        return "yes" if value else "no"
    return rounded(value)


def _with_whole_ends(interval: Interval) -> Interval:
    """The same whole numbers: a tree cuts halfway between two, as at the year 1995.5."""
    if math.isfinite(interval.lower) and interval.lower % 1:
        interval = interval._replace(lower=math.floor(interval.lower), includes_lower=False)
    if math.isfinite(interval.upper) and interval.upper % 1:
        interval = interval._replace(upper=math.floor(interval.upper), excludes_upper=False)
    return interval


def _condition_words(condition: Condition, column: Column) -> str:
    if isinstance(condition, Levels):
        inside = [column.levels[code] for code in condition.codes]
        outside = [level for level in column.levels if level not in inside]
        if len(inside) > 2 and len(outside) == 1:
            return f"{column.name} is not {outside[0]}"
        first = f"{', '.join(inside[:-1])} or " if len(inside) > 1 else ""
        return f"{column.name} is {first}{inside[-1]}"
    if column.numbers == "yes_no" and np.ptp(holds := 1 * condition.holds(np.arange(2.0))):
        return f"{column.name} is {value_words(column, int(holds.argmax()))}"
    if column.numbers == "whole":
        condition = _with_whole_ends(condition)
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
