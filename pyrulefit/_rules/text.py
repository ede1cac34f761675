"""Rules as R code, in the syntax of the ``pre`` package. Text is parsed, never evaluated."""

import math
import operator
import re
from collections.abc import Callable

from pyrulefit._data.messages import listed
from pyrulefit._data.schema import Column, Schema
from pyrulefit._rules.rule import MAX_DEPTH, Condition, Interval, Levels, Rule, conjunction

_RESERVED = {
    *("if", "else", "repeat", "while", "function", "for", "next", "break", "in"),
    *("TRUE", "FALSE", "NULL", "Inf", "NaN", "NA"),
    *("NA_integer_", "NA_real_", "NA_character_", "NA_complex_"),
}
_PLAIN_NAME = re.compile(r"(?:[A-Za-z]|\.[A-Za-z_])[A-Za-z0-9._]*")
_ESCAPES = {"\n": "n", "\r": "r", "\t": "t"}
_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_VALUE = rf"""(?:"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|{_NUMBER}|TRUE|FALSE)"""
_CONDITION = re.compile(
    rf"""[\s(]*(?P<name>`(?:[^`\\]|\\.)+`|X\[,\s*(?P<number>\d+)\]|[\w.]+)\s*
    (?P<relation><=|>=|==|!=|<|>|%in%)\s*
    (?P<values>{_VALUE}|c\(\s*{_VALUE}(?:\s*,\s*{_VALUE})*\s*\))[\s)]*(?:&(?=.)|\Z)""",
    re.VERBOSE | re.DOTALL,
)
_PRE_LINEAR_TERM = re.compile(rf"[\w.]+|{_NUMBER} <= [\w.]+ <= {_NUMBER}")
_ORDERINGS: dict[str, Callable[[float, float], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


def rule_text(rule: Rule, schema: Schema) -> str:
    """R code that is true for exactly the rows that meet the rule."""
    return " & ".join(_condition_text(c, schema.columns[c.column]) for c in rule)


def name_text(name: str) -> str:
    return name if _PLAIN_NAME.fullmatch(name) and name not in _RESERVED else _quoted(name, "`")


def number_text(value: float) -> str:
    # R may misread the shortest form of a full-precision number by one bit, but not 17 digits.
    short = f"{value:.15g}"
    return short if float(short) == value else f"{value:.17g}"


def _condition_text(condition: Condition, column: Column) -> str:
    name = name_text(column.name)
    if isinstance(condition, Levels):
        levels = ", ".join(_quoted(column.levels[code], '"') for code in condition.codes)
        return f"{name} %in% c({levels})"
    sides = [
        (">=" if condition.includes_lower else ">", condition.lower),
        ("<" if condition.excludes_upper else "<=", condition.upper),
    ]
    return " & ".join(
        f"{name} {relation} {number_text(bound)}"
        for relation, bound in sides
        if math.isfinite(bound)
    )


def _quoted(text: str, mark: str) -> str:
    escaped = re.sub(rf"[\\{mark}\n\r\t]", lambda m: "\\" + _ESCAPES.get(m[0], m[0]), text)
    return f"{mark}{escaped}{mark}"


def _unquoted(text: str) -> str:
    if text[0] not in "`\"'":
        return text
    controls = {letter: control for control, letter in _ESCAPES.items()}
    return re.sub(r"\\(.)", lambda m: controls.get(m[1], m[1]), text[1:-1], flags=re.DOTALL)


def parse_rule(text: str, schema: Schema) -> Rule:
    conditions: list[Condition] = []
    start = 0
    while start < len(text) or not conditions:
        match = _CONDITION.match(text, start)
        if match is None:
            raise ValueError(_unreadable(text, start))
        conditions.append(_parse_condition(match, schema, f"The rule {text!r}"))
        start = match.end()
    rule = conjunction(conditions)
    if len(rule) > MAX_DEPTH:
        raise ValueError(
            f"The rule {text!r} has {len(rule)} predictors, and the limit is {MAX_DEPTH}."
        )
    return rule


def _unreadable(text: str, start: int) -> str:
    if _PRE_LINEAR_TERM.fullmatch(text.strip()):
        return (
            f"{text!r} is not a rule, but how pre's coef() writes its intercept or a linear term. "
            "Give fit$rules$description, since the model adds linear terms itself. Write a range "
            "as x >= 1 & x <= 2, and a condition on a logical column as x == TRUE."
        )
    where = f" from {text[start:].strip()!r} on" if start else ""
    return (
        f"Cannot read the rule {text!r}{where}. Join conditions such as age > 50 and "
        'eth %in% c("A", "B") with &, and put odd names in backticks.'
    )


def _column_of(match: re.Match[str], schema: Schema, context: str) -> int:
    if match["number"] is None:
        return schema.position(_unquoted(match["name"]), context)
    # horserule writes a predictor as its one-based column number.
    if not 1 <= int(match["number"]) <= len(schema):
        raise ValueError(
            f"{context} names {match['name']}, but there are {len(schema)} predictors. Pass the "
            "columns that the rules were grown on, in that order."
        )
    return int(match["number"]) - 1


def _parse_condition(match: re.Match[str], schema: Schema, context: str) -> Condition:
    position = _column_of(match, schema, context)
    column, relation = schema.columns[position], match["relation"]
    values = [_unquoted(value) for value in re.findall(_VALUE, match["values"], re.DOTALL)]
    if len(values) > 1 and relation != "%in%":
        raise ValueError(f"{context} compares with several values. Use %in% for that.")
    if column.kind == "ordered" and relation in _ORDERINGS and match["values"].isdecimal():
        return Levels(position, _ranked_codes(column, relation, values[0], context))
    if not column.is_numeric:
        return Levels(position, _level_codes(column, relation, values, context))
    if relation == "!=" or len(values) > 1 or not re.fullmatch(_NUMBER, values[0]):
        raise ValueError(
            f"{context} treats the numeric column {column.name!r} as a factor. Compare it with "
            "a number by <, <=, >, >= or ==, or make it a category."
        )
    bound = float(values[0])
    if relation in ("<", "<="):
        return Interval(position, upper=bound, excludes_upper=relation == "<")
    if relation in (">", ">="):
        return Interval(position, lower=bound, includes_lower=relation == ">=")
    return Interval(position, bound, bound, includes_lower=True)


def _ranked_codes(column: Column, relation: str, number: str, context: str) -> tuple[int, ...]:
    """pre writes an ordered factor's level as its one-based rank, and a person as its name."""
    holds, codes = _ORDERINGS[relation], range(len(column.levels))
    by_name = by_rank = tuple(code for code in codes if holds(code + 1, int(number)))
    if number in column.levels:
        by_name = _level_codes(column, relation, [number], context)
    elif all(re.fullmatch(_NUMBER, level) for level in column.levels):
        by_name = tuple(code for code in codes if holds(float(column.levels[code]), int(number)))
    if by_name != by_rank:
        raise ValueError(
            f"{context} is ambiguous: {number} could be a rank, as pre writes it, or a value of "
            f"the ordered factor {column.name!r}, whose levels are {listed(column.levels)}. For "
            f"pre's rules, fit to the ranks, X[{column.name!r}].cat.codes + 1. For a level, write "
            "it in double quotes."
        )
    return by_rank


def _level_codes(column: Column, relation: str, values: list[str], context: str) -> tuple[int, ...]:
    if relation in _ORDERINGS and column.kind != "ordered":
        raise ValueError(
            f"{context} uses {relation} on {column.name!r}, whose levels have no order. "
            'Use %in% c("..."), or make the column an ordered factor. If pre wrote this for an '
            "unordered factor, it ranked the wrong column: give it ordered factors as.integer."
        )
    codes = range(len(column.levels))
    if unknown := [value for value in values if value not in column.levels]:
        raise ValueError(
            f"{context} names {listed(unknown)}, but the training rows of {column.name!r} have "
            f"the levels {listed(column.levels)}."
        )
    if relation in _ORDERINGS:
        bound = column.levels.index(values[0])
        return tuple(code for code in codes if _ORDERINGS[relation](code, bound))
    return tuple(code for code in codes if (column.levels[code] in values) != (relation == "!="))
