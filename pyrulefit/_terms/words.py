"""A term's factors as R code, and in plain words."""

import math
from collections.abc import Sequence

from pyrulefit._data.schema import Column, Schema
from pyrulefit._rules.text import name_text, number_text, rule_text
from pyrulefit._rules.words import rounded, rule_words, value_words
from pyrulefit._terms.factors import Factor, Ramp


def product_text(factors: Sequence[Factor], schema: Schema) -> str:
    ramps = [_ramp_text(factor, schema) for factor in factors if isinstance(factor, Ramp)]
    if not (rule := tuple(factor for factor in factors if not isinstance(factor, Ramp))):
        return " * ".join(ramps)
    conditions = rule_text(rule, schema)
    return " * ".join([*ramps, f"({conditions})"]) if ramps else conditions


def _ramp_text(ramp: Ramp, schema: Schema) -> str:
    code = name_text(schema.names[ramp.column])
    for function, bound in (("pmax", ramp.lower), ("pmin", ramp.upper)):
        code = f"{function}({code}, {number_text(bound)})" if math.isfinite(bound) else code
    if ramp.form == "slope":
        return _less(code, ramp.origin)
    upper = number_text(ramp.upper)
    height = _less(code, ramp.lower) if ramp.form == "rising" else f"({upper} - {code})"
    return f"{height} / {_less(upper, ramp.lower)}"


def _less(code: str, number: float) -> str:
    return f"({code} {'-' if number > 0 else '+'} {number_text(abs(number))})" if number else code


def linear_words(ramp: Ramp, column: Column, *, is_hinge: bool) -> str:
    if is_hinge:
        return f"{column.name}, extra slope {_stretch(ramp)}"
    if column.numbers == "yes_no":
        return f"{column.name} is {value_words(column, 1)} (against {value_words(column, 0)})"
    return f"{column.name}, per unit"


def product_words(factors: Sequence[Factor], schema: Schema) -> str:
    slopes, conditions = [], []
    for factor in factors:
        name = schema.names[factor.column]
        if not isinstance(factor, Ramp):
            conditions.append(rule_words((factor,), schema))
        elif factor.form == "slope":
            slopes.append(_slope_words(factor, name))
        else:
            condition = rule_words((factor.nearest_condition,), schema)
            conditions.append(f"{condition} (gradually, {_stretch(factor)})")
    parts = " × ".join(slopes), " and ".join(conditions)
    return ", where ".join(filter(None, parts))


def _slope_words(ramp: Ramp, name: str) -> str:
    details = [_stretch(ramp), f"centred at {rounded(ramp.origin)}" if ramp.origin else ""]
    return f"slope of {name}" + (f" ({', '.join(filter(None, details))})" if any(details) else "")


def _stretch(ramp: Ramp) -> str:
    """Where the ramp is not flat, or "" if that is everywhere."""
    if math.isinf(ramp.upper):
        return f"above {rounded(ramp.lower)}" if math.isfinite(ramp.lower) else ""
    if math.isinf(ramp.lower):
        return f"below {rounded(ramp.upper)}"
    return f"from {rounded(ramp.lower)} to {rounded(ramp.upper)}"
