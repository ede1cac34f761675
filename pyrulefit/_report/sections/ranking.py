"""The table and the plot that rank predictors, or pairs, with their verdicts."""

from collections.abc import Callable
from typing import Any

import pandas as pd
from matplotlib.axes import Axes

from pyrulefit._report.analysis import Analysis
from pyrulefit._report.words import estimate, p_value

MOST_RANKED = 20


def ranked(analysis: Analysis, title: str, names: pd.Series, data: pd.DataFrame) -> pd.DataFrame:
    sizes = data.reindex(columns=["mean_abs", "lower", "upper"])
    shown, scale = pd.DataFrame({title: names}), sizes.max().max()
    shown[analysis.titled("Mean size")] = [estimate(*row, scale=scale) for row in sizes.to_numpy()]
    if analysis.has_intervals:
        doubt = "p-value" if analysis.has_tests else "Posterior doubt"
        shown[doubt] = (1 - data["evidence"]).map(p_value)
        shown["Verdict"] = data["matters"].map({True: "clear", False: "not clear"})
    return shown[:MOST_RANKED]


def with_verdicts(
    draw: Callable[..., Axes], *args: Any, unclear: str = "Not clear", **options: Any
) -> Axes:
    """A ranking whose legend has the report's words for the verdict."""
    ax = draw(*args, **options)
    if legend := ax.get_legend():
        for text, verdict in zip(legend.get_texts(), ("Clear", unclear), strict=True):
            text.set_text(verdict)
    return ax
