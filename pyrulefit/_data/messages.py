"""Wording and checks shared by error messages."""

import inspect
import math
import warnings
from collections.abc import Collection, Iterable
from numbers import Integral, Real
from typing import Any

import numpy as np

from pyrulefit._data.errors import InputError, InputWarning

MOST_FAULTS_SHOWN = 20
_MOST_LISTED = 8
_LIBRARIES = ("pyrulefit.", "sklearn.")


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(items: Iterable[Any], *, quote: bool = True) -> str:
    """The first few items, and how many more there are."""
    plain = [item.item() if isinstance(item, np.generic) else item for item in items]
    shown = ", ".join(map(repr if quote else str, plain[:_MOST_LISTED]))
    more = len(plain) - _MOST_LISTED
    return f"{shown} and {more:,} more" if more > 0 else shown


def warn(problem: str, cure: str = "") -> None:
    """Warn from the user's own line, however deep the call.

    Python 3.12 has ``skip_file_prefixes`` for this.
    """
    frame, level = inspect.currentframe(), 1
    while frame is not None and frame.f_globals.get("__name__", "").startswith(_LIBRARIES):
        frame, level = frame.f_back, level + 1
    warnings.warn(InputWarning(problem, cure), stacklevel=level)


def option_text(option: Any) -> str:
    """An option object as the call that makes it, which scikit-learn would wrap over lines."""
    return " ".join(str(option).split())


def check_integer(name: str, value: Any, least: int, most: float = math.inf) -> None:
    if (
        isinstance(value, bool)
        or not isinstance(value, Integral)
        or not least <= int(value) <= most
    ):
        span = f"of at least {least}" if most == math.inf else f"from {least} to {most}"
        raise InputError(name + f" must be a whole number {span}, not {value!r}.")


def check_number(
    name: str, value: Any, low: float, high: float = math.inf, *, ends: str = "[)"
) -> None:
    """``ends`` says, as in mathematics, which ends of the range are allowed."""
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    on_allowed_end = is_number and (
        (value, ends[0]) == (low, "[") or (value, ends[1]) == (high, "]")
    )
    if not (on_allowed_end or (is_number and low < value < high)):
        raise InputError(
            name + f" must be a number in {ends[0]}{low}, {high}{ends[1]}, not {value!r}."
        )


def check_level(level: Any) -> None:
    check_number("level", level, 0, 1, ends="()")


def check_choice(name: str, value: Any, choices: Collection[Any]) -> None:
    if not np.isscalar(value) or value not in choices:
        raise InputError(name + f" must be one of {listed(choices)}, not {value!r}.")
