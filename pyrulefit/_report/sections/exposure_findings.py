"""The exposure's effect in sentences, with which the Findings open."""

from typing import Any

import numpy as np

from pyrulefit._data.messages import count
from pyrulefit._drawing.text import number_text, percent
from pyrulefit._effects.result import ContrastResult, measure_of
from pyrulefit._report.content import (
    Block,
    Items,
    Paragraph,
    Spans,
    emphasised,
    paragraph,
    sentences,
    warning,
)
from pyrulefit._report.exposure import Estimates, Exposure
from pyrulefit._report.sections.exposure_words import (
    compared_values,
    estimate_text,
    is_in_points,
    measure_name,
    modification_verdict,
    subgroup_name,
)
from pyrulefit._report.words import UNKNOWN, joined, share

_MOST_TOLD = 4


def findings(exposure: Exposure) -> list[Block]:
    """What the Findings open with."""
    analysis, chief = exposure.analysis, exposure.chief_measures
    told = [estimates for estimates in exposure.estimates if estimates.asked in chief]
    n_others, blocks = len(analysis.labels) - 1, list[Block]()
    adjusted = f", adjusted for {count(n_others, 'other predictor')}" if n_others else ""
    for position in range(min(len(told[0].crude), _MOST_TOLD)):
        parts = [
            _told(exposure, estimates, position, is_first=estimates is told[0])
            for estimates in told
        ]
        compared = f"{exposure.label} ({compared_values(exposure, told[0].crude.iloc[position])})"
        text = f"For {compared}, {joined(parts, _MOST_TOLD)}{'' if position else adjusted}."
        blocks.append(Paragraph([text], "plain" if position else "lead"))
    rest = (
        "The other levels are in the Exposure section." if len(told[0].crude) > _MOST_TOLD else ""
    )
    blocks.append(
        paragraph(
            rest, _beside(exposure, told[0]), exposure.effects_note, _uncertain(exposure, told)
        )
    )
    if over_time := _over_time(exposure):
        blocks.append(paragraph(over_time))
    if exposure.subgroups:
        blocks.append(Items([_subgroups_told(exposure, by) for by in exposure.subgroups]))
    if poor := exposure.overlap.warning:
        blocks.append(warning("Poor overlap.", str(poor)))
    return blocks


def _in_words(exposure: Exposure, result: ContrastResult, row: Any, kind: str = "") -> str:
    value, space, interval = estimate_text(exposure, result, row, kind).partition(" ")
    if value == UNKNOWN:
        return "not estimable"
    return (
        value + (" percentage points" if is_in_points(exposure, result) else "") + space + interval
    )


def _told(exposure: Exposure, estimates: Estimates, position: int, *, is_first: bool) -> str:
    result, analysis = estimates.ensemble, exposure.analysis
    name, row = measure_name(exposure, result), result.table.iloc[position]
    if is_first and not analysis.has_outputs:
        subject = analysis.words.direction.format(analysis.subject)
        name = measure_name(
            exposure, result, f" {'for' if analysis.family.classes else 'in'} {subject}"
        )
    size = _in_words(exposure, result, row, analysis.credible * is_first)
    return f"the {name} is {size}"


def _beside(exposure: Exposure, estimates: Estimates) -> str:
    analysis, result = exposure.analysis, estimates.ensemble
    crude = _in_words(exposure, result, estimates.crude.iloc[0], f"{percent(analysis.level)} CI")
    adjusted = _in_words(exposure, result, estimates.adjusted.iloc[0])
    adjusted = f", and adjusted by {analysis.words.regression} it is {adjusted}"
    row, means = result.table.iloc[0], ""
    if "mean" in row:
        means = " against ".join(_means(exposure, row))
        means = f"By the ensemble, the standardised {analysis.words.short_mean} is {means}."
    which = f"For {compared_values(exposure, row)}, the" if len(result.table) > 1 else "The"
    return sentences(
        "The two values are its quartiles." if exposure.spans_quartiles else "",
        f"{which} crude {measure_name(exposure, result)} is {crude}"
        f"{adjusted if len(analysis.labels) > 1 else ''}.",
        means,
    )


def _over_time(exposure: Exposure) -> str:
    """The risk differences at the other times and the restricted mean, for the first comparison."""
    risks, sentence_on_mean = [], ""
    for asked, _, _, result in exposure.estimates:
        row = result.table.iloc[0]
        if asked.measure == "difference" and asked not in exposure.chief_measures and asked.time:
            risks.append(f"{estimate_text(exposure, result, row)} by time {asked.time:g}")
        if asked.measure == "restricted_mean":
            means = " against ".join(_plain_means(row))
            name = f"restricted mean survival time up to time {asked.time:g}"
            if exposure.analysis.has_outputs:
                name = measure_of(result).subject_given(exposure.analysis.outcome)
            size = _in_words(exposure, result, row)
            sentence_on_mean = f"The {name} is {means}, a difference of {size}."
    if not sentence_on_mean:
        return ""
    table = exposure.estimates[0].ensemble.table
    which = f"For {compared_values(exposure, table.iloc[0])}, the" if len(table) > 1 else "The"
    others = f"{which} risk difference in percentage points is {joined(risks, len(risks))}."
    return sentences(others if risks else "", sentence_on_mean)


def _uncertain(exposure: Exposure, told: list[Estimates]) -> str:
    if not exposure.analysis.has_intervals:
        return ""
    # Curves that cross can differ at one time and not at the horizon.
    for estimates in exposure.estimates if exposure.times else told:
        table, null = estimates.ensemble.table, float(measure_of(estimates.ensemble).is_ratio)
        if ((table["lower"] > null) | (table["upper"] < null)).any():
            return ""
    return "The data are compatible with no association, which does not show that there is none."


def _means(exposure: Exposure, row: Any) -> list[str]:
    if exposure.analysis.family.link.mean_is_share:
        return [share(row["mean"]), share(row["reference_mean"])]
    return _plain_means(row)


def _plain_means(row: Any) -> list[str]:
    means = [row["mean"], row["reference_mean"]]
    return [number_text(mean, min(max(map(abs, means)), 10 * np.ptp(means))) for mean in means]


def _subgroups_told(exposure: Exposure, by: str) -> Spans:
    """The subgroups' estimates in words, for the first measure and pair of values."""
    analysis, result = exposure.analysis, exposure.subgroups[by][0]
    table, between = (
        part[part["value"] == result.table["value"].iloc[0]]
        for part in (result.table, result.between)
    )
    title, name = f"By {analysis.labels[by]}.", measure_name(exposure, result)
    if len(table) < len(result.table):
        name += f" for {compared_values(exposure, table.iloc[0])}"
    parts = [
        f"{_in_words(exposure, result, row)} for “{subgroup_name(exposure, by, row['subgroup'])}”"
        for _, row in table.iterrows()
    ]
    text = f"The {name} is {joined(parts, _MOST_TOLD)}."
    if analysis.has_intervals and table["lower"].isna().any():
        text += " The model has no term that would give these honest intervals."
    if len(between) == 1 and between["lower"].notna().all():
        compared = "ratio" if measure_of(result).is_ratio else "difference"
        size = _in_words(exposure, result, between.iloc[0])
        text += f" The {compared} between them, the second against the first, is {size}."
    return emphasised(title, text, modification_verdict(exposure, by))
