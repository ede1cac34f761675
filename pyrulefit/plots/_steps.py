"""One row's way from the baseline to its prediction, which the waterfall and force plots draw."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from pyrulefit._data.messages import count
from pyrulefit._drawing import style
from pyrulefit._drawing.text import columns, number_text, one_line, wrapped
from pyrulefit.plots._view import View


class Step(NamedTuple):
    """``is_rest`` marks a sum of what the other steps leave out, which has no interval."""

    label: str
    size: float
    value: str = ""
    interval: tuple[float, float] | None = None
    is_rest: bool = False

    def name(self, width: int, n_lines: int = 1) -> str:
        """The label and the row's value, each cut by itself so that neither hides the other."""
        if not self.value:
            return wrapped(self.label, width)
        if columns(whole := f"{self.label} = {self.value}") <= width:
            return whole
        label = wrapped(self.label, width, n_lines) if n_lines > 1 else one_line(self.label, width)
        return f"{label}\n= {one_line(self.value, width - 2)}"

    @property
    def color(self) -> str:
        return style.PALE_GREY if self.is_rest else style.ORANGE if self.size > 0 else style.SKY


class Steps(NamedTuple):
    steps: list[Step]
    baseline: float
    prediction: float

    def text(self, value: float, sign: str = "") -> str:
        return number_text(value, max(abs(step.size) for step in self.steps), sign)


def steps_of(view: View, row: Hashable, most: int | None) -> Steps:
    """The largest values first, then the remainders that make them add up."""
    e = view.result
    position = e._position(row)
    shapley, values = e.values.iloc[position], view.values.iloc[position]
    shown = view.leading(most, position)
    steps = [_step(view, name, position) for name in shown]
    if len(rest := values.drop(shown)):
        steps.append(Step(count(len(rest), "other predictor"), rest.sum(), is_rest=True))
    if view.is_psi:
        steps.append(Step("Uncertain part, φ − ψ", np.sum(shapley - values), is_rest=True))
    return Steps(steps, e.baseline, e.baseline + shapley.sum())


def _step(view: View, name: str, row: int) -> Step:
    inside, bounds = view.members(name), view.bounds(name)
    interval = None if bounds is None else (bounds[0, row], bounds[1, row])
    label, size = view.label(name), view.values[name].iloc[row]
    if len(inside) > 1:
        return Step(f"{label} ({len(inside)} predictors)", size, "", interval)
    return Step(label, size, view.value_text(inside[0], row), interval)
