"""Numbers and lists as a report prints them."""

import math
import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from pyrulefit._data.schema import Column, level_label
from pyrulefit._drawing.text import number_text
from pyrulefit._effects.values import MOST_DISCRETE_VALUES
from pyrulefit._rules.words import value_words

UNKNOWN = "–"
# The middle of a wider interval, on the log scale, says more of the prior than of the data.
_WIDEST_RATIO = math.log(10_000)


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
    """A ratio and its interval as text, from their logarithms. Near 1 it gets more decimals.

    Of an interval that spans over four orders of magnitude, only the bound nearer to 1 is given.
    """
    if math.isnan(value):
        return UNKNOWN
    size = min(float(np.nanmax(np.abs([value, lower, upper]))), 1)
    decimals = int(np.clip(1 - math.floor(math.log10(size or 1)), 2, 8))

    def text(log: float) -> str:
        if -9 < log < math.log(0.1):
            return f"{math.exp(log):#.2g}"
        if not -9 < log < 9:
            return f"{math.exp(min(log, 700)):.2g}"
        return f"{math.exp(log):,.{decimals if log < math.log(10) else 1}f}"

    if math.isnan(lower):
        return text(value)
    if is_too_wide(lower, upper):
        bound = f"over {text(lower)}" if lower > 0 else f"under {text(upper)}"
        return f"{'unknown' if lower <= 0 <= upper else bound} (too few data to estimate)"
    return f"{text(value)} ({kind} {text(lower)} to {text(upper)})".replace("( ", "(")


def is_too_wide(lower: float, upper: float) -> bool:
    """Whether a ratio with these logarithmic bounds is too uncertain to be quoted."""
    return upper - lower > _WIDEST_RATIO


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


def with_levels(values: pd.Series, column: Column | None = None) -> pd.Series:
    """A few numbers as a factor, whose levels read as a predictor's ``column`` words them.

    An outcome has no column. Its 0 and 1 are no and yes.
    """
    if values.dtype != "category":
        if values.nunique() > (2 if column is None else MOST_DISCRETE_VALUES):
            return values
        values = values.astype("category").cat.rename_categories("{:.10g}".format)
    is_yes_no = list(values.cat.categories) in (["0", "1"], ["FALSE", "TRUE"])
    if column is not None:
        is_yes_no &= column.reads_as_yes_no or column.levels == ("FALSE", "TRUE")
    return values.cat.rename_categories(["no", "yes"]) if is_yes_no else values


def plural(noun: str) -> str:
    """The plural of a measure, as in "odds ratios" and "ratios of geometric means"."""
    head, of, rest = noun.partition(" of ")
    return f"{head}s{of}{rest}"


def round_step(values: np.ndarray) -> float:
    """The 1 or 5 times a power of ten that is nearest the standard deviation; whole for counts.

    It is no longer than the values' range.
    """
    spread = float(values.std()) or 1.0
    power = math.floor(math.log10(spread))
    steps = [float(f"{digits}e{power}") for digits in (1, 5, 10)]
    steps = [step for step in steps if step <= (np.ptp(values) or step)]
    step = min(steps, key=lambda step: abs(math.log(step / spread)))
    return max(step, 1.0) if (values == values.round()).all() else step


def unbroken(text: str) -> str:
    """The text with no-break spaces in its closing interval, so that a line breaks before it."""
    return re.sub(r"[(\[](?=.*\d)[^()\[\]]*[)\]]$", lambda end: end[0].replace(" ", "\xa0"), text)


def joined(items: Iterable[str], most: int = 8) -> str:
    """A list in prose, cut after ``most`` items. Semicolons part items that hold commas."""
    texts = list(items)
    if len(texts) > most + 1:
        texts = [*texts[:most], f"{len(texts) - most:,} others"]
    comma = "; " if any("," in text for text in texts[:most]) else ", "
    return " and ".join(filter(None, [comma.join(texts[:-1]), *texts[-1:]]))
