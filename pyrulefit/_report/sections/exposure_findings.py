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
)
from pyrulefit._report.exposure import Estimates, Exposure
from pyrulefit._report.sections import exposure_overlap
from pyrulefit._report.sections.exposure_words import (
    compared_values,
    estimate_text,
    in_words,
    measure_name,
    modification_verdict,
    subgroup_name,
)
from pyrulefit._report.words import joined, share
from pyrulefit.plots._survival import group_name

_MOST_TOLD = 4


def findings(exposure: Exposure, is_clear: bool) -> list[Block]:
    """What the Findings open with. ``is_clear`` is the verdict of the exposure's test."""
    analysis, chief = exposure.analysis, exposure.chief_measures
    told = [estimates for estimates in exposure.estimates if estimates.asked in chief]
    n_others, blocks = len(analysis.labels) - 1, list[Block]()
    adjusted = f", adjusted for {count(n_others, 'other predictor')}" if n_others else ""
    positions = range(min(len(told[0].crude), _MOST_TOLD))
    for position in positions:
        parts = [
            _told(exposure, estimates, position, is_first=estimates is told[0])
            for estimates in told
        ]
        compared = f"{exposure.label} ({compared_values(exposure, told[0].crude.iloc[position])})"
        text = f"For {compared}, {joined(parts, _MOST_TOLD)}{'' if position else adjusted}."
        blocks.append(Paragraph([text], "lead"))
    if len(told[0].crude) > _MOST_TOLD:
        blocks.append(paragraph("The other levels are in the Exposure section."))
    blocks += [
        paragraph(_beside(exposure, told[0], position), _over_time(exposure, position))
        for position in positions
    ]
    remarks = sentences(
        "The two values are its quartiles." if exposure.spans_quartiles else "",
        _crude_risks(exposure),
        exposure.effects_note,
        _uncertain(exposure, told, is_clear),
    )
    if remarks:
        blocks.append(paragraph(remarks))
    if exposure.subgroups:
        blocks.append(Items([_subgroups_told(exposure, by) for by in exposure.subgroups]))
    return blocks + exposure_overlap.findings(exposure)


def _told(exposure: Exposure, estimates: Estimates, position: int, *, is_first: bool) -> str:
    result, analysis = estimates.ensemble, exposure.analysis
    name, row = measure_name(exposure, result), result.table.iloc[position]
    if is_first and not analysis.has_outputs:
        subject = analysis.words.direction.format(analysis.subject)
        name = measure_name(
            exposure, result, f" {'for' if analysis.family.classes else 'in'} {subject}"
        )
    size = in_words(exposure, result, row, analysis.credible if is_first else "")
    return f"the {name} is {size}"


def _beside(exposure: Exposure, estimates: Estimates, position: int) -> str:
    """One comparison's crude and regression estimates, and the means behind the ensemble's."""
    analysis, result = exposure.analysis, estimates.ensemble
    kind = f"{percent(analysis.level)} CI"
    crude = in_words(exposure, result, estimates.crude.iloc[position], kind)
    adjusted = in_words(exposure, result, estimates.adjusted.iloc[position])
    adjusted = f", and adjusted by {analysis.words.regression} it is {adjusted}"
    row, means = result.table.iloc[position], ""
    if "mean" in row:
        means = " against ".join(_means(exposure, row))
        means = f"By the ensemble, the standardised {analysis.words.short_mean} is {means}."
    which = f"For {compared_values(exposure, row)}, the" if len(result.table) > 1 else "The"
    return sentences(
        f"{which} crude {measure_name(exposure, result)} is {crude}"
        f"{adjusted if len(analysis.labels) > 1 else ''}.",
        means,
    )


def _over_time(exposure: Exposure, position: int) -> str:
    """One comparison's risk differences at the other times, and its restricted mean."""
    risks, sentence_on_mean = [], ""
    for asked, _, _, result in exposure.estimates:
        row = result.table.iloc[position]
        if asked.measure == "difference" and asked not in exposure.chief_measures and asked.time:
            risks.append(f"{estimate_text(exposure, result, row)} by time {asked.time:g}")
        if asked.measure == "restricted_mean":
            means = " against ".join(_plain_means(row))
            name = f"restricted mean survival time up to time {asked.time:g}"
            if exposure.analysis.has_outputs:
                name = measure_of(result).subject_given(exposure.analysis.outcome)
            size = in_words(exposure, result, row)
            sentence_on_mean = f"The {name} is {means}, a difference of {size}."
    others = f"Its risk difference in percentage points is {joined(risks, len(risks))}."
    return sentences(others if risks else "", sentence_on_mean)


def _crude_risks(exposure: Exposure) -> str:
    """The groups' own risks, where no adjusted ones are given."""
    curves, time = exposure.risk_curves, exposure.analysis.time
    if not exposure.withholds_risks or curves is None or time is None:
        return ""
    risks = {group_name(curves, g): curves.crude_at(g, np.array([time]))[0] for g in curves.groups}
    parts = [f"{share(risk)} for “{name}”" for name, risk in risks.items() if not np.isnan(risk)]
    subject = exposure.analysis.words.subject(exposure.analysis.outcome)
    return f"The crude risk of {subject} by time {time:g} is {joined(parts)}." if parts else ""


def _uncertain(exposure: Exposure, told: list[Estimates], is_clear: bool) -> str:
    """A sentence unless the intervals and the exposure's test both find an association."""
    if not exposure.analysis.has_intervals:
        return ""
    # Curves that cross can differ at one time and not at the horizon.
    results = [estimates.ensemble for estimates in (exposure.estimates if exposure.times else told)]
    shows_difference = any(map(_excludes_null, results))
    if shows_difference and is_clear:
        return ""
    if shows_difference:
        return (
            "One of the ensemble's intervals shows a difference, but the test for an association "
            "of any shape falls short, so the evidence is only suggestive."
        )
    if is_clear:
        return "The test finds an association of some shape, which these averages leave open."
    return "The ensemble finds no clear association, which does not show that there is none."


def _excludes_null(result: ContrastResult) -> bool:
    null = float(measure_of(result).is_ratio)
    return bool(((result.table["lower"] > null) | (result.table["upper"] < null)).any())


def _means(exposure: Exposure, row: Any) -> list[str]:
    if exposure.analysis.family.link.mean_is_share:
        return [share(row["mean"]), share(row["reference_mean"])]
    return _plain_means(row)


def _plain_means(row: Any) -> list[str]:
    means = [row["mean"], row["reference_mean"]]
    return [number_text(mean, min(max(map(abs, means)), 10 * np.ptp(means))) for mean in means]


def _subgroups_told(exposure: Exposure, by: str) -> Spans:
    """The subgroups' estimates in words, for the first measure and each pair of values."""
    analysis, result = exposure.analysis, exposure.subgroups[by][0]
    values = result.table["value"].unique()[:_MOST_TOLD]
    is_withheld = analysis.has_intervals and result.table["lower"].isna().any()
    return emphasised(
        f"By {analysis.labels[by]}.",
        *(_subgroups_at(exposure, by, result, value) for value in values),
        "Intervals are withheld where the model has no term for a difference between subgroups."
        if is_withheld
        else "",
        modification_verdict(exposure, by),
    )


def _subgroups_at(exposure: Exposure, by: str, result: ContrastResult, value: Any) -> str:
    table, between = (part[part["value"] == value] for part in (result.table, result.between))
    parts = [
        f"{in_words(exposure, result, row)} for “{subgroup_name(exposure, by, row['subgroup'])}”"
        for _, row in table.iterrows()
    ]
    which = "The"
    if len(table) < len(result.table):
        which = f"For {compared_values(exposure, table.iloc[0])}, the"
    text = f"{which} {measure_name(exposure, result)} is {joined(parts, _MOST_TOLD)}."
    if len(between) == 1 and between["lower"].notna().all():
        compared = "ratio" if measure_of(result).is_ratio else "difference"
        size = in_words(exposure, result, between.iloc[0])
        text += f" The {compared} between them, the second against the first, is {size}."
    return text
