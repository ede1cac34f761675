"""What the plots read from a contrast: its words, and the axis of its measure."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from pyrulefit._data.schema import level_label
from pyrulefit._drawing import style
from pyrulefit._drawing.text import Labels, one_line, sentence
from pyrulefit._effects.overlap import MOST_EXTRAPOLATED
from pyrulefit._effects.result import ContrastResult
from pyrulefit._rules.words import value_words

_MOST_TICKS = 8
_TICK_MANTISSAS = ((1, 1.5, 2, 3, 5, 7), (1, 2, 5), (1, 3), (1,))
WITHHELD = "Some intervals are withheld: see the result's notes."


class ContrastView:
    """``null`` is the estimate of no effect, and ``label`` turns a name into the text to show.

    ``effects`` says, in a study with clusters, which comparison each name's effect rests on.
    """

    def __init__(self, result: Any, labels: Mapping[str, str] | None) -> None:
        if not isinstance(result, ContrastResult):
            raise TypeError(
                "This plot needs the result of contrast(model, X, predictor), not "
                f"{type(result).__name__}."
            )
        self.result, self.question = result, result._question
        fitted, self.measure = self.question.fitted, self.question.measure
        schema, record = fitted.ensemble.schema, fitted.record
        self._columns = dict(zip(schema.names, schema.columns, strict=True))
        self.column = schema.columns[self.question.column]
        stored = {**schema.labels, record.outcome: record.outcome_label}
        self.label = Labels(stored, labels, schema.names)
        self.has_intervals = fitted.ensemble.n_draws > 0
        self.null = float(self.measure.is_ratio)
        subject = self.measure.subject_given(self.label(record.outcome))
        self.axis_title = sentence(f"{self.measure.name}: {subject}")
        overlap, effect = self.question.overlap, self.question.effect
        self.extrapolated = 0.0 if overlap is None else float(overlap.shares.max())
        self.effects = {} if effect is None else {self.label(self.question.predictor): effect}

    @property
    def overlap_note(self) -> str:
        if self.extrapolated <= MOST_EXTRAPOLATED:
            return ""
        return f"Poor overlap: extrapolated for up to {self.extrapolated:.0%} of the rows."

    def value(self, value: Any) -> str:
        return value_words(self.column, value)

    def subgroup(self, subgroup: Any) -> str:
        """As in "sex = male" or "age > 62"."""
        return ", ".join(self._part(by, label) for by, label in self.question.parts(subgroup))

    def _part(self, by: str, label: Any) -> str:
        column = self._columns.get(by)
        text = level_label(label) if column is None else value_words(column, label)
        return (
            f"{one_line(self.label(by), 24)} {'' if text.startswith(tuple('≤≥<>')) else '= '}{text}"
        )

    def mark_axis(self, ax: Axes, *, vertical: bool) -> None:
        """Draw the line of no effect. Ratios get a log axis, where 0.5 and 2 are as far from 1."""
        (ax.axhline if vertical else ax.axvline)(self.null, color=style.GREY, linewidth=0.7)
        if not self.measure.is_ratio:
            if not vertical:
                # Matplotlib's nine labels collide when each is as long as -0.035.
                ax.locator_params(axis="x", nbins=6)
            return
        (ax.set_yscale if vertical else ax.set_xscale)("log")
        ax.autoscale_view()
        axis = ax.yaxis if vertical else ax.xaxis
        ticks = _ratio_ticks(*axis.get_view_interval())
        axis.set_ticks(ticks, [f"{tick:g}" for tick in ticks])
        axis.set_ticks([], minor=True)


def _ratio_ticks(low: float, high: float) -> list[float]:
    if high / low < 4:
        even = np.asarray(MaxNLocator(7, steps=[1, 2, 5, 10]).tick_values(low, high))
        return even[(even >= low) & (even <= high)].tolist()
    powers = np.arange(np.floor(np.log10(low)), np.ceil(np.log10(high)) + 1)
    for mantissas in _TICK_MANTISSAS:
        ticks = np.outer(10**powers, mantissas).ravel()
        if len(ticks := ticks[(ticks >= low) & (ticks <= high)]) <= _MOST_TICKS:
            return ticks.tolist()
    return ticks[np.log10(ticks).round() % -(-len(ticks) // _MOST_TICKS) == 0].tolist()
