"""The exposure's effect: crude, by regression and by the ensemble, and in subgroups."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pyrulefit import plots
from pyrulefit._data.messages import count
from pyrulefit._data.schema import level_label
from pyrulefit._effects.contrast import ESTIMATES, ContrastResult, measure_of
from pyrulefit._report.content import (
    Block,
    Figure,
    Heading,
    Items,
    Paragraph,
    Section,
    Spans,
    Table,
    emphasised,
    paragraph,
    sentences,
    warning,
)
from pyrulefit._report.drawing import on_axes
from pyrulefit._report.exposure import Estimates, Exposure
from pyrulefit._report.words import UNKNOWN, estimate, joined, level_words, ratio, share
from pyrulefit.plots._contrast_view import ContrastView
from pyrulefit.plots._forest import Line, draw_forest
from pyrulefit.plots._text import number_text, percent, sentence

_MOST_TOLD = 4


def findings(exposure: Exposure) -> list[Block]:
    """What the Findings open with."""
    analysis, chief = exposure.analysis, exposure.chief_measures
    told = [estimates for estimates in exposure.estimates if estimates.asked in chief]
    n_others, blocks = len(analysis.labels) - 1, list[Block]()
    adjusted = f", adjusted for {count(n_others, 'other predictor')}" * bool(n_others)
    for position in range(min(len(told[0].crude), _MOST_TOLD)):
        parts = [
            _told(exposure, estimates, position, is_first=estimates is told[0])
            for estimates in told
        ]
        compared = f"{exposure.label} ({_compared(exposure, told[0].crude.iloc[position])})"
        text = f"For {compared}, {joined(parts, _MOST_TOLD)}{adjusted * (not position)}."
        blocks.append(Paragraph([text], "plain" if position else "lead"))
    rest = "The other levels are in the Exposure section." * (len(told[0].crude) > _MOST_TOLD)
    blocks.append(paragraph(rest, _beside(exposure, told[0]), _uncertain(exposure, told)))
    if exposure.subgroups:
        blocks.append(Items([_subgroups_told(exposure, by) for by in exposure.subgroups]))
    if poor := exposure.overlap.warning:
        blocks.append(warning("Poor overlap.", str(poor)))
    return blocks


def _name(exposure: Exposure, result: ContrastResult, of_outcome: str = "") -> str:
    """As in "risk difference by time 5", or "odds ratio for grade = b against a"."""
    analysis, measure = exposure.analysis, measure_of(result)
    name, target = measure.name + of_outcome, measure.target
    if target.output is not None:
        return f"{name} for {analysis.outcome} = {level_label(target.output)}"
    if analysis.has_outputs:
        output = analysis.family.outputs[measure.outputs[0]]
        name += f" for {analysis.family.subject(analysis.outcome, output)}"
    return name if target.time is None else f"{name} by time {target.time:g}"


def _is_in_points(exposure: Exposure, result: ContrastResult) -> bool:
    return exposure.analysis.words.mean_is_share and not measure_of(result).is_ratio


def _numbers(exposure: Exposure, result: ContrastResult, row: Any, kind: str = "") -> str:
    """A row's estimate and bounds. All differences of one ``result`` get the same decimals."""
    numbers = row[ESTIMATES].to_numpy(float)
    if measure_of(result).is_ratio:
        with np.errstate(divide="ignore"):
            return ratio(*np.log(numbers), kind=kind)
    size = float(np.nanmax(result.table[ESTIMATES].abs()))
    if _is_in_points(exposure, result):
        return estimate(*100 * numbers, scale=10 if size > 0.02 else 100 * size, kind=kind)
    return estimate(*numbers, scale=size, kind=kind)


def _in_words(exposure: Exposure, result: ContrastResult, row: Any, kind: str = "") -> str:
    value, space, interval = _numbers(exposure, result, row, kind).partition(" ")
    if value == UNKNOWN:
        return "not estimable"
    return value + " percentage points" * _is_in_points(exposure, result) + space + interval


def _told(exposure: Exposure, estimates: Estimates, position: int, *, is_first: bool) -> str:
    result, analysis = estimates.ensemble, exposure.analysis
    name, row = _name(exposure, result), result.table.iloc[position]
    if is_first and not analysis.has_outputs:
        subject = analysis.words.direction.format(analysis.subject)
        name = _name(
            exposure, result, f" {'for' if analysis.words.mean_is_share else 'in'} {subject}"
        )
    size = _in_words(exposure, result, row, analysis.credible * is_first)
    return f"the {name} is {size}"


def _compared(exposure: Exposure, row: Any) -> str:
    return " against ".join(
        level_words(exposure.column, row[end]) for end in ("value", "reference")
    )


def _beside(exposure: Exposure, estimates: Estimates) -> str:
    analysis, result = exposure.analysis, estimates.ensemble
    crude = _in_words(exposure, result, estimates.crude.iloc[0], f"{percent(analysis.level)} CI")
    adjusted = _in_words(exposure, result, estimates.adjusted.iloc[0])
    adjusted = f", and adjusted by {analysis.words.regression} it is {adjusted}"
    row, means = result.table.iloc[0], ""
    if "mean" in row:
        means = " against ".join(_means(exposure, row))
        means = f"By the ensemble, the standardised {analysis.words.short_mean} is {means}."
    which = f"For {_compared(exposure, row)}, the" if len(result.table) > 1 else "The"
    return sentences(
        "The two values are its quartiles." * exposure.spans_quartiles,
        f"{which} crude {_name(exposure, result)} is {crude}"
        f"{adjusted * (len(analysis.labels) > 1)}.",
        means,
    )


def _uncertain(exposure: Exposure, told: list[Estimates]) -> str:
    if not exposure.analysis.has_intervals:
        return ""
    for estimates in told:
        table, null = estimates.ensemble.table, float(measure_of(estimates.ensemble).is_ratio)
        if ((table["lower"] > null) | (table["upper"] < null)).any():
            return ""
    return "The data are compatible with no association, which does not show that there is none."


def _means(exposure: Exposure, row: Any) -> list[str]:
    means = [row["mean"], row["reference_mean"]]
    if exposure.analysis.words.mean_is_share:
        return [share(mean) for mean in means]
    return [number_text(mean, min(max(map(abs, means)), 10 * np.ptp(means))) for mean in means]


def _subgroups_told(exposure: Exposure, by: str) -> Spans:
    """Of the first measure and the first pair of values. The table has the others."""
    analysis, result = exposure.analysis, exposure.subgroups[by][0]
    table, between = (
        part[part["value"] == result.table["value"].iloc[0]]
        for part in (result.table, result.between)
    )
    title, name = f"By {analysis.labels[by]}.", _name(exposure, result)
    if len(table) < len(result.table):
        name += f" for {_compared(exposure, table.iloc[0])}"
    parts = [
        f"{_in_words(exposure, result, row)} for “{_subgroup(exposure, by, row['subgroup'])}”"
        for _, row in table.iterrows()
    ]
    text = f"The {name} is {joined(parts, _MOST_TOLD)}."
    if analysis.has_intervals and table["lower"].isna().any():
        text += " The model has no term that would give these honest intervals."
    if len(between) == 1 and between["lower"].notna().all():
        compared = "ratio" if measure_of(result).is_ratio else "difference"
        size = _in_words(exposure, result, between.iloc[0])
        text += f" The {compared} between them, the second against the first, is {size}."
    return emphasised(title, text, _modification(exposure, by))


def _subgroup(exposure: Exposure, by: str, label: Any) -> str:
    return level_words(exposure.analysis.column(by), label)


def _modification(exposure: Exposure, by: str) -> str:
    """The test is of the model's own scale, on which a constant effect needs no interaction."""
    analysis = exposure.analysis
    if (p_value := exposure.interaction_p_value(by)) is None:
        return ""
    shown = "< 0.001" if p_value < 0.001 else f"= {p_value:#.2g}"
    which = "any" if analysis.has_outputs else "the"
    effect = f"{which} {analysis.words.ratio or 'association'} differs (p for interaction {shown})"
    if p_value <= 1 - analysis.level:
        return f"There is clear evidence that {effect}."
    return f"There is no clear evidence that {effect}."


def section(exposure: Exposure) -> Section:
    analysis, blocks = exposure.analysis, list[Block]([_estimates(exposure)])
    overlap = exposure.overlap
    if len(analysis.labels) > 1:
        blocks.append(
            paragraph(
                f"Overlap: {share(overlap.share)} of the rows have few counterparts among those "
                f"with another value of {exposure.label}, by a logistic propensity score.",
                "For them the estimates are extrapolations." * bool(overlap.warning),
            )
        )
    if exposure.is_continuous:
        text = "Against the median, with the other predictors as observed."
        draw = on_axes(plots.effect, exposure.curve, labels=analysis.data.attrs["labels"])
        blocks.append(Figure(f"The association along {exposure.label}.", text, (6, 4), draw))
    for position, by in enumerate(exposure.subgroups, start=1):
        blocks += [
            Heading(f"By {analysis.labels[by]}"),
            _subgroups(exposure, by, f"subgroups_{position}"),
            _forest(exposure, by),
        ]
    return Section("exposure", f"Exposure: {exposure.label}", blocks)


def _forest(exposure: Exposure, by: str) -> Figure:
    """Of the first measure, in the units and with the short names of the table."""
    analysis, result = exposure.analysis, exposure.subgroups[by][0]
    view = ContrastView(result, analysis.data.attrs["labels"])
    view.axis_title, unit = _title(exposure, result), 100 if _is_in_points(exposure, result) else 1
    has_several, lines = result.table["value"].nunique() > 1, []
    for _, row in result.table.iterrows():
        name = _subgroup(exposure, by, row["subgroup"])
        name += f": {_compared(exposure, row)}" * has_several
        lines.append(Line(name, *unit * row[ESTIMATES].to_numpy(float)))
    compared = "" if has_several else f" ({_compared(exposure, result.table.iloc[0])})"
    return Figure(
        f"{sentence(_name(exposure, result))} for {exposure.label}{compared}, by "
        f"{analysis.labels[by]}.",
        "",
        (6.4, 1.1 + 0.36 * max(3, len(lines))),
        on_axes(draw_forest, view, lines),
    )


def _title(exposure: Exposure, result: ContrastResult) -> str:
    name = _name(exposure, result)
    if measure_of(result).kind == "conditional" and len(exposure.estimates) > 1:
        name = f"conditional {name}"
    return sentence(name) + ", percentage points" * _is_in_points(exposure, result)


def _estimates(exposure: Exposure) -> Table:
    analysis, lines, tables = exposure.analysis, [], []
    for estimates in exposure.estimates:
        result = estimates.ensemble
        by_method = {
            "crude": estimates.crude,
            "regression": estimates.adjusted,
            "rule ensemble": result.table,
        }
        for position in range(len(estimates.crude)):
            rows = [table.iloc[position] for table in by_method.values()]
            title = "" if position else _title(exposure, result)
            cells = (_numbers(exposure, result, row) for row in rows)
            lines.append([title, _compared(exposure, rows[0]), *cells])
        name = _name(exposure, result)
        tables += [table.assign(measure=name, method=how) for how, table in by_method.items()]
    confidence = f"({percent(analysis.level)} CI)"
    header = [
        *("Measure", exposure.label, f"Crude {confidence}"),
        f"{sentence(analysis.words.regression)} {confidence}",
        analysis.titled("Rule ensemble"),
    ]
    # A risk is averaged over the random intercepts, so only its conditional ratio is within one.
    within = "estimates are"
    if analysis.words.mean_is_share:
        within = f"conditional {analysis.words.ratio} is"
    note = sentences(
        "The regression and the rule ensemble adjust for all other predictors: the regression by "
        "a slope for each, and the ensemble also by curves and interactions. Estimates are "
        "standardised: the exposure is set to each value in every row, and the predictions are "
        "averaged.",
        f"A conditional {analysis.words.ratio} compares rows that are alike in the other "
        "predictors." * bool(analysis.words.ratio),
        "The two values are the exposure's quartiles." * exposure.spans_quartiles,
        f"The ensemble's {within} within a cluster, and the others are averaged over the "
        "population." * analysis.record.study.has_random_intercepts,
        "The ensemble gives less weight to rows with larger errors, and the regression does not."
        * analysis.record.study.has_varying_noise,
        "The crude and the regression's estimates take the filled-in values as known."
        * bool(analysis.record.n_imputed),
    )
    data = pd.concat(tables).drop(columns="n_rows")
    data = data[["measure", "method", *data.columns.drop(["measure", "method"])]]
    caption = f"The association of {exposure.label} with {analysis.subject}."
    table = Table("exposure", caption, pd.DataFrame(lines, columns=header), data, note, n_text=2)
    return _without_repeats(table, 1)


def _subgroups(exposure: Exposure, by: str, name: str) -> Table:
    analysis, results = exposure.analysis, exposure.subgroups[by]
    lines = [line for result in results for line in _subgroup_lines(exposure, by, result)]
    header = ["Measure", analysis.labels[by], exposure.label, "Rows"]
    header += [analysis.titled("Estimate"), analysis.titled("Against the first subgroup")]
    keys, tables = ["subgroup", "value", "reference"], []
    for result in results:
        table = result.table.merge(result.between, "left", keys, suffixes=("", "_against_first"))
        table.insert(0, "measure", _name(exposure, result))
        tables.append(table)
    has_ratios = any(measure_of(result).is_ratio for result in results)
    note = sentences(
        "Estimates are the rule ensemble's, standardised within each subgroup.",
        "Subgroups are compared by the difference of differences, or the ratio of ratios. A "
        f"difference can vary between subgroups that share one {analysis.words.ratio}."
        * has_ratios,
        f"The unshrunk interaction is a trend in {analysis.labels[by]}, so the subgroups borrow "
        "from one another." * (analysis.column(by).is_numeric and analysis.data[by].nunique() > 2),
        _modification(exposure, by),
        *dict.fromkeys(str(note.problem) for result in results for note in result.notes),
    )
    caption = (
        f"The association of {exposure.label} with {analysis.subject}, by {analysis.labels[by]}."
    )
    table = Table(name, caption, pd.DataFrame(lines, columns=header), pd.concat(tables), note, 3)
    return _without_repeats(table, 2)


def _without_repeats(table: Table, column: int) -> Table:
    """If every line compares the same two values, the caption names them instead of a column."""
    compared = table.shown.iloc[:, column]
    if compared.nunique() > 1:
        return table
    shown = table.shown.iloc[:, np.arange(table.shown.shape[1]) != column]
    caption = f"{table.caption[:-1]}: {compared.iloc[0]}."
    return replace(table, caption=caption, shown=shown, n_text=table.n_text - 1)


def _subgroup_lines(exposure: Exposure, by: str, result: ContrastResult) -> Iterator[list[str]]:
    n_first = len(result.table) - len(result.between)
    for line, (_, row) in enumerate(result.table.iterrows()):
        subgroup, against = _subgroup(exposure, by, row["subgroup"]), "reference"
        if exposure.analysis.column(by).is_numeric:
            subgroup = subgroup.replace(" ", "\xa0")
        if line >= n_first:
            against = _numbers(exposure, result, result.between.iloc[line - n_first])
        yield [
            "" if line else _title(exposure, result),
            "" if line % n_first else subgroup,
            _compared(exposure, row),
            f"{int(row['n_rows']):,}",
            _numbers(exposure, result, row),
            against,
        ]
