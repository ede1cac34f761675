"""The names and numbers of an exposure's effect, as the Findings and its section share them."""

from typing import Any

import numpy as np

from pyrulefit._data.schema import level_label
from pyrulefit._effects.result import ESTIMATES, ContrastResult, measure_of
from pyrulefit._model.target import in_period
from pyrulefit._report.analysis import Analysis
from pyrulefit._report.exposure import Exposure
from pyrulefit._report.words import UNKNOWN, estimate, level_words, ratio


def measure_name(exposure: Exposure, result: ContrastResult, of_outcome: str = "") -> str:
    """The measure, as in "risk difference by time 5" or "odds ratio for grade = b against a"."""
    analysis, measure = exposure.analysis, measure_of(result)
    name, target = measure.name + of_outcome, measure.target
    if target.output is not None:
        return f"{name} for {analysis.outcome} = {level_label(target.output)}"
    if analysis.has_outputs:
        output = analysis.family.outputs[measure.outputs[0]]
        name += f" for {analysis.words.subject(analysis.outcome, output)}"
    if target.time is None:
        return in_period(name, analysis.fitted, measure.period)
    return f"{name} {'up to' if target.is_restricted_mean else 'by'} time {target.time:g}"


def is_in_points(exposure: Exposure, result: ContrastResult) -> bool:
    return exposure.analysis.family.link.mean_is_share and measure_of(result).kind == "difference"


def estimate_text(exposure: Exposure, result: ContrastResult, row: Any, kind: str = "") -> str:
    """A row's estimate and bounds. All differences of one ``result`` get the same decimals."""
    numbers = row[ESTIMATES].to_numpy(float)
    if measure_of(result).is_ratio:
        with np.errstate(divide="ignore"):
            return ratio(*np.log(numbers), kind=kind)
    size = float(np.nanmax(result.table[ESTIMATES].abs()))
    if is_in_points(exposure, result):
        return estimate(*100 * numbers, scale=10 if size > 0.02 else 100 * size, kind=kind)
    return estimate(*numbers, scale=size, kind=kind)


def in_words(exposure: Exposure, result: ContrastResult, row: Any, kind: str = "") -> str:
    """``estimate_text`` for a sentence, with any unit."""
    text = estimate_text(exposure, result, row, kind)
    if text == UNKNOWN:
        return "not estimable"
    value, space, interval = text.partition(" ")
    return f"{value} percentage points{space}{interval}" if is_in_points(exposure, result) else text


def compared_values(exposure: Exposure, row: Any) -> str:
    return " against ".join(
        level_words(exposure.column, row[end]) for end in ("value", "reference")
    )


def subgroup_name(exposure: Exposure, by: str, label: Any) -> str:
    return level_words(exposure.analysis.column(by), label)


def modification_verdict(exposure: Exposure, by: str) -> str:
    """A sentence on whether the effect differs by a modifier, tested on the link scale."""
    analysis = exposure.analysis
    if (p_value := exposure.interaction_p_value(by)) is None:
        return ""
    shown = "< 0.001" if p_value < 0.001 else f"= {p_value:#.2g}"
    which = "any" if analysis.has_outputs else "the"
    effect = f"{which} {analysis.words.ratio or 'association'} differs (p for interaction {shown})"
    if p_value <= 1 - analysis.level:
        return f"There is clear evidence that {effect}."
    return f"There is no clear evidence that {effect}."


def modifier_shape(analysis: Analysis, by: str) -> str:
    """A sentence on how the exposure's effect may change along a modifier, if that is a number."""
    if not analysis.column(by).is_numeric or analysis.data[by].nunique() <= 2:
        return ""
    if analysis.is_textbook:
        return f"The unshrunk interaction is a straight line in {analysis.labels[by]}."
    return (
        f"Along {analysis.labels[by]} the effect may follow a broken line, with bends at the "
        "quartiles. The bends are shrunk only if the data are too few for them."
    )
