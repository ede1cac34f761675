"""Names, labels and numbers as text that fits."""

import math
import re
import textwrap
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


def wrapped(text: str, width: int = 38, n_lines: int = 2) -> str:
    """What does not fit is cut from the middle, as long names tend to differ at their ends."""
    lines = textwrap.wrap(text, width)
    if len(lines) > n_lines:
        tail = " ".join(text.split())[1 - width :]
        lines[n_lines - 1 :] = ["…" + re.sub(r"^\S{0,10} ", " ", tail)]
    return "\n".join(lines)


def value_text(value: Any) -> str:
    if pd.isna(value):
        return "missing"
    if isinstance(value, float | np.floating):
        return (f"{value:,.0f}" if 1000 <= abs(value) < 1e12 else f"{value:.4g}").replace("-", "−")
    return str(value)


def number_text(value: float, scale: float, sign: str = "") -> str:
    """With the decimals that give a number the size of ``scale`` three digits."""
    decimals = max(0, 2 - math.floor(math.log10(scale))) if scale > 0 else 2
    form = f"z,.{decimals}f" if decimals < 8 else ".3g"
    return format(value, sign + form).replace("-", "−")


def percent(level: float) -> str:
    return f"{100 * level:g}%"


def fits(text: str, width: int, n_lines: int) -> bool:
    """Whether the text wraps into so many lines with no word broken."""
    lines = textwrap.wrap(text, max(1, width), break_long_words=False)
    return len(lines) <= n_lines and all(len(line) <= width for line in lines)


def one_line(text: str, width: int) -> str:
    text = " ".join(text.split())
    return text if len(text) <= width else f"{text[: width // 2]}…{text[1 - width // 2 :]}"
