"""Names, labels and numbers as text that fits."""

import math
import re
import textwrap
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import rcParams
from matplotlib.font_manager import fontManager

# Fonts that systems ship for the scripts which Matplotlib's own font lacks.
_FALLBACK_FONTS = (
    *("Noto Sans CJK JP", "Noto Sans CJK SC", "Droid Sans Fallback", "WenQuanYi Micro Hei"),
    *("Noto Sans Devanagari", "Noto Sans Bengali", "Noto Sans Tamil", "Noto Sans Thai"),
    *("Microsoft YaHei", "Yu Gothic", "Malgun Gothic", "Nirmala UI", "Leelawadee UI"),
    "Arial Unicode MS",
)


def plain() -> dict[str, Any]:
    """Text options under which "$x$" is not mathematics, and any script finds a font."""
    installed = {font.name for font in fontManager.ttflist}
    fallbacks = [name for name in ("DejaVu Sans", *_FALLBACK_FONTS) if name in installed]
    return {"parse_math": False, "usetex": False, "family": rcParams["font.family"] + fallbacks}


def bold() -> dict[str, Any]:
    """Bold text options without fallback fonts, many of which lack a bold face."""
    return {"weight": "bold", "family": rcParams["font.family"]}


class Labels:
    """Gives each variable's label, or else its name; both where variables share a label."""

    def __init__(
        self, stored: Mapping[str, str], given: Mapping[str, str] | None, names: Iterable[str]
    ) -> None:
        if not isinstance(given, Mapping | None):
            raise TypeError('labels must map names to text, as in {"bmi": "Body mass index"}.')
        merged = {**stored, **(given or {})}
        self._known = {name: str(text) for name, text in merged.items() if text}
        self._uses = Counter(self._known.get(name, name) for name in names)

    def __call__(self, name: str) -> str:
        text = self._known.get(name, name)
        return text if self._uses[text] < 2 or text == name else f"{text} [{name}]"


def sentence(text: str) -> str:
    return text[0].upper() + text[1:]


def columns(text: str) -> int:
    """The length in Latin letters, of which a Chinese, Japanese or Korean one takes two."""
    return sum(1 + (unicodedata.east_asian_width(letter) in "WF") for letter in text)


def _n_fitting(text: str, width: int) -> int:
    return max(2, width * len(text) // max(1, columns(text)))


def wrapped(text: str, width: int = 38, n_lines: int = 2) -> str:
    """The text in so many lines, cut in the middle as long names tend to differ at their ends."""
    width = _n_fitting(text, width)
    lines = textwrap.wrap(text, width)
    if len(lines) > n_lines:
        tail = " ".join(text.split())[1 - width :]
        lines[n_lines - 1 :] = ["…" + re.sub(r"^\S{0,10} ", " ", tail)]
    return "\n".join(lines)


def value_text(value: Any) -> str:
    if pd.isna(value):
        return "missing"
    if isinstance(value, float | np.floating):
        form = ",.0f" if 9999 < abs(float(value)) < 1e12 else ".4g"
        return format(value, form).replace("-", "−")
    return str(value)


def number_text(value: float, scale: float, sign: str = "") -> str:
    """A number with the decimals that would give one of the size ``scale`` three digits."""
    decimals = max(0, 2 - math.floor(math.log10(scale))) if scale > 0 else 2
    form = f"z,.{decimals}f" if decimals < 8 else ".3g"
    is_zero = not float(format(value, form.replace(",", "")))
    return format(value, ("" if is_zero else sign) + form).replace("-", "−")


def percent(level: float) -> str:
    return f"{100 * level:g}%"


def fits(text: str, width: int, n_lines: int) -> bool:
    """Whether the text wraps into so many lines with no word broken."""
    width = _n_fitting(text, width)
    lines = textwrap.wrap(text, width, break_long_words=False)
    return len(lines) <= n_lines and all(len(line) <= width for line in lines)


def one_line(text: str, width: int) -> str:
    text, width = " ".join(text.split()), _n_fitting(text, width)
    return text if len(text) <= width else f"{text[: width // 2]}…{text[1 - width // 2 :]}"
