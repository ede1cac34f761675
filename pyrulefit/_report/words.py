"""Numbers and lists as a report prints them."""

import math
import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from pyrulefit._data.schema import Column, level_label
from pyrulefit._drawing.text import number_text
from pyrulefit._rules.words import value_words

UNKNOWN = "–"


def estimate(value: float, lower: float, upper: float, *, scale: float = 0, kind: str = "") -> str:
    """Text such as "2.31 (1.05 to 3.60)", with three digits for the largest or for ``scale``."""
    if math.isnan(value):
        return UNKNOWN
    scale = scale or float(np.nanmax(np.abs([value, lower, upper])))
    text, low, high = (
        number_text(x, scale) if math.isfinite(x) else "" for x in (value, lower, upper)
    )
    return f"{text} ({kind} {low} to {high})".replace("( ", "(") if low and high else text


def difference(value: float, lower: float, upper: float, *, scale: float) -> str:
    """``estimate`` with up to two more decimals, if a bound would otherwise round to 0."""
    for _ in range(2):
        if all(number_text(end, scale).strip("0.") for end in (lower, upper) if end):
            break
        scale /= 10
    return estimate(value, lower, upper, scale=scale)


def ratio(value: float, lower: float, upper: float, *, kind: str = "") -> str:
    """A ratio and its interval as text, from their logarithms. Near 1 it gets more decimals."""
    if math.isnan(value):
        return UNKNOWN
    size = min(float(np.nanmax(np.abs([value, lower, upper]))), 1)
    decimals = int(np.clip(1 - math.floor(math.log10(size or 1)), 2, 8))

    def text(log: float) -> str:
        if not -4 < log < 9:
            return f"{math.exp(min(log, 700)):.2g}"
        return f"{math.exp(log):,.{decimals if log < math.log(10) else 1}f}"

    if math.isnan(lower):
        return text(value)
    return f"{text(value)} ({kind} {text(lower)} to {text(upper)})".replace("( ", "(")


def with_article(noun: str) -> str:
    return f"{'an' if noun[0] in 'aeiou' else 'a'} {noun}"


def share(value: float) -> str:
    """A share as a percentage that is neither rounded down to 0% nor up to 100%."""
    if 0 < value < 0.001 or 0.999 < value < 1:
        return "<0.1%" if value < 0.5 else ">99.9%"
    return f"{value:.1%}"


def point(value: float) -> str:
    """A predictor's value, with every digit that it was rounded to."""
    return f"{value + 0.0:.10g}".replace("-", "−")


def p_value(value: float) -> str:
    return "<0.0001" if value < 0.0001 else f"{value:#.2g}"


def percentages(value: float, lower: float, upper: float, *, kind: str = "") -> str:
    """Text such as "52.0% (48.1% to 55.9%)"."""
    if math.isnan(lower + upper):
        return UNKNOWN if math.isnan(value) else share(value)
    return f"{share(value)} ({kind} {share(lower)} to {share(upper)})".replace("( ", "(")


def level_words(column: Column, value: Any) -> str:
    """A predictor's value. A 0/1 or logical column reads as yes and no."""
    if column.levels == ("FALSE", "TRUE"):
        return "yes" if level_label(value) == "TRUE" else "no"
    text = value_words(column, value) if column.is_numeric else level_label(value)
    return text.replace("-", "−") if column.is_numeric else text


def with_levels(values: pd.Series) -> pd.Series:
    """A column of two numbers as a factor, and one of 0 and 1 as no and yes."""
    if values.dtype != "category":
        if values.nunique() > 2:
            return values
        values = values.astype("category").cat.rename_categories("{:.10g}".format)
    is_yes_no = list(values.cat.categories) in (["0", "1"], ["FALSE", "TRUE"])
    return values.cat.rename_categories(["no", "yes"]) if is_yes_no else values


def plural(noun: str) -> str:
    """The plural of a measure, as in "odds ratios" and "ratios of geometric means"."""
    head, of, rest = noun.partition(" of ")
    return f"{head}s{of}{rest}"


def round_step(values: np.ndarray) -> float:
    """The 1 or 5 times a power of ten that is nearest the standard deviation; whole for counts."""
    spread = float(values.std()) or 1.0
    power = math.floor(math.log10(spread))
    steps = (float(f"{digits}e{power}") for digits in (1, 5, 10))
    step = min(steps, key=lambda step: abs(math.log(step / spread)))
    return max(step, 1.0) if (values == values.round()).all() else step


def unbroken(text: str) -> str:
    """The text with no-break spaces in its closing interval, so that a line breaks before it."""
    return re.sub(r"[(\[][^()\[\]]*[)\]]$", lambda end: end[0].replace(" ", "\xa0"), text)


def joined(items: Iterable[str], most: int = 8) -> str:
    """A list in prose, cut after ``most`` items. Semicolons part items that hold commas."""
    texts = list(items)
    if len(texts) > most + 1:
        texts = [*texts[:most], f"{len(texts) - most:,} others"]
    comma = "; " if any("," in text for text in texts[:most]) else ", "
    return " and ".join(filter(None, [comma.join(texts[:-1]), *texts[-1:]]))
