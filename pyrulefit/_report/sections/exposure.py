"""The exposure's effect: crude, by regression and by the ensemble, and in subgroups."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from pyrulefit import plots
from pyrulefit._drawing.text import percent, sentence
from pyrulefit._effects.result import ENSEMBLE, ESTIMATES, ContrastResult, measure_of
from pyrulefit._model.coded_rows import REGRESSION_IMPUTATIONS
from pyrulefit._report.analysis import Analysis
from pyrulefit._report.content import Block, Figure, Heading, Section, Table, sentences
from pyrulefit._report.drawing import on_axes
from pyrulefit._report.exposure import Estimates, Exposure
from pyrulefit._report.sections import exposure_overlap
from pyrulefit._report.sections.exposure_curves import curve_blocks
from pyrulefit._report.sections.exposure_words import (
    compared_values,
    estimate_text,
    is_in_points,
    measure_name,
    modification_verdict,
    modifier_shape,
    subgroup_name,
)
from pyrulefit._report.sections.sources import Citations
from pyrulefit._report.words import joined
from pyrulefit.plots._contrast_view import ContrastView
from pyrulefit.plots._forest import Line, draw_forest


def section(exposure: Exposure) -> Section:
    analysis = exposure.analysis
    blocks = [_estimates(exposure), *_periods(exposure), *curve_blocks(exposure)]
    if exposure.is_continuous:
        text = sentences(
            "Against the median, with the other predictors as observed.",
            exposure_overlap.along_curve(exposure),
        )
        draw = on_axes(plots.effect, exposure.curve, labels=analysis.data.attrs["labels"])
        blocks.append(Figure(f"The association along {exposure.label}.", text, (6, 4), draw))
    blocks += exposure_overlap.blocks(exposure)
    for position, by in enumerate(exposure.subgroups, start=1):
        blocks += [
            Heading(f"By {analysis.labels[by]}"),
            _subgroups(exposure, by, f"subgroups_{position}"),
            _forest(exposure, by),
        ]
    return Section("exposure", f"Exposure: {exposure.label}", blocks)


def _forest(exposure: Exposure, by: str) -> Figure:
    """The forest plot of the first measure by subgroup, in the table's units and names."""
    analysis, result = exposure.analysis, exposure.subgroups[by][0]
    view = ContrastView(result, analysis.data.attrs["labels"])
    view.axis_title, unit = _title(exposure, result), 100 if is_in_points(exposure, result) else 1
    has_several, lines = result.table["value"].nunique() > 1, []
    for _, row in result.table.iterrows():
        name = subgroup_name(exposure, by, row["subgroup"])
        name += f": {compared_values(exposure, row)}" if has_several else ""
        lines.append(Line(name, *unit * row[ESTIMATES].to_numpy(float)))
    compared = "" if has_several else f" ({compared_values(exposure, result.table.iloc[0])})"
    return Figure(
        f"{sentence(measure_name(exposure, result))} for {exposure.label}{compared}, by "
        f"{analysis.labels[by]}.",
        "",
        (6.4, 1.1 + 0.36 * max(3, len(lines))),
        on_axes(draw_forest, view, lines),
    )


def _title(exposure: Exposure, result: ContrastResult) -> str:
    unit = ", percentage points" if is_in_points(exposure, result) else ""
    return sentence(measure_name(exposure, result)) + unit


def _by_method(
    exposure: Exposure, every: list[Estimates], name: str, caption: str, note: str
) -> Table:
    analysis, lines, tables = exposure.analysis, [], []
    for estimates in every:
        result = estimates.ensemble
        by_method = {
            "crude": estimates.crude,
            "regression": estimates.adjusted,
            ENSEMBLE: result.table,
        }
        for position in range(len(estimates.crude)):
            rows = [table.iloc[position] for table in by_method.values()]
            title = "" if position else _title(exposure, result)
            cells = (estimate_text(exposure, result, row) for row in rows)
            lines.append([title, compared_values(exposure, rows[0]), *cells])
        measure = measure_name(exposure, result)
        tables += [table.assign(measure=measure, method=how) for how, table in by_method.items()]
    confidence = f"({percent(analysis.level)} CI)"
    header = [
        *("Measure", exposure.label, f"Crude {confidence}"),
        f"{sentence(analysis.words.regression)} {confidence}",
        analysis.titled("Rule ensemble"),
    ]
    data = pd.concat(tables).drop(columns="n_rows")
    data = data[["measure", "method", *data.columns.drop(["measure", "method"])]]
    table = Table(name, caption, pd.DataFrame(lines, columns=header), data, note, n_text=2)
    return _without_repeats(table, 1)


def _is_of_period(estimates: Estimates) -> bool:
    return measure_of(estimates.ensemble).period is not None


def _estimates(exposure: Exposure) -> Table:
    analysis = exposure.analysis
    overall = [estimates for estimates in exposure.estimates if not _is_of_period(estimates)]
    is_trend = exposure.column.is_numeric and analysis.data[exposure.name].nunique() > 2
    note = sentences(
        "The regression and the rule ensemble adjust for all other predictors: the regression by "
        "a slope for each, and the ensemble also by curves and interactions.",
        "The ensemble also lets the effect differ along the propensity score. Where it does, the "
        "average over all rows can lie far from the regression's single effect."
        if analysis.has_propensity_score and not analysis.is_textbook
        else "",
        f"The crude and the regression's estimates assume a straight line in {exposure.label}."
        if is_trend
        else "",
        "Estimates are standardised: the exposure is set to each value in every row, and the "
        "predictions are averaged."
        if any(estimates.asked.measure != "conditional" for estimates in overall)
        else "",
        f"An adjusted {analysis.words.ratio} is conditional: it compares rows that are alike in "
        "the other predictors."
        if analysis.words.ratio
        else "",
        "A hazard ratio is the average over follow-up." if analysis.family.cuts else "",
        _survival_note(exposure),
        "The two values are the exposure's quartiles." if exposure.spans_quartiles else "",
        exposure.effects_note,
        "The ensemble gives less weight to rows with larger errors, and the regression does not."
        if analysis.record.study.has_varying_noise
        else "",
        f"The crude and the regression's estimates are pooled over {REGRESSION_IMPUTATIONS} "
        "imputations by Rubin's rules."
        if analysis.record.n_imputed
        else "",
        *(str(note.problem) for note in exposure.estimates[0].ensemble.notes),
    )
    caption = f"The association of {exposure.label} with {analysis.subject}."
    return _by_method(exposure, overall, "exposure", caption, note)


def _periods(exposure: Exposure) -> list[Block]:
    if not (by_period := list(filter(_is_of_period, exposure.estimates))):
        return []
    note = (
        "The ensemble shrinks each period's hazard ratio towards the average. The crude and the "
        "regression's come from a separate fit to each period. A later period compares those still "
        "at risk, who may differ between the groups even in a randomised trial."
    )
    caption = f"The hazard ratio of {exposure.label} in each period of follow-up."
    return [_by_method(exposure, by_period, "exposure_periods", caption, note)]


def _survival_note(exposure: Exposure) -> str:
    if not any(found.asked.measure == "restricted_mean" for found in exposure.estimates):
        return ""
    analysis, is_grouped = exposure.analysis, exposure.has_crude_groups
    estimator = "Aalen-Johansen" if analysis.has_outputs else "Kaplan-Meier"
    meaning = "The restricted mean survival time is the area under the survival curve"
    if analysis.has_outputs:
        meaning = (
            "With competing causes, the restricted mean is the time that is not lost to this "
            "cause: the area above its cumulative incidence"
        )
    return sentences(
        f"{meaning}, in the units of the outcome's times. A positive difference is time gained.",
        "The regression's risks assume proportional hazards." if analysis.family.cuts else "",
        f"Crude risks and restricted means are {estimator} estimates." if is_grouped else "",
    )


def _subgroups(exposure: Exposure, by: str, name: str) -> Table:
    analysis, results = exposure.analysis, exposure.subgroups[by]
    lines = [line for result in results for line in _subgroup_lines(exposure, by, result)]
    header = ["Measure", analysis.labels[by], exposure.label, "Rows"]
    header += [analysis.titled("Estimate"), analysis.titled("Against the first subgroup")]
    keys, tables = ["subgroup", "value", "reference"], []
    for result in results:
        table = result.table.merge(result.between, "left", keys, suffixes=("", "_against_first"))
        table.insert(0, "measure", measure_name(exposure, result))
        tables.append(table)
    shape = modifier_shape(analysis, by)
    has_ratios = any(measure_of(result).is_ratio for result in results)
    note = sentences(
        "Estimates are the rule ensemble's, standardised within each subgroup.",
        analysis.effects([exposure.name]),
        "Subgroups are compared by the difference of differences, or the ratio of ratios. A "
        f"difference can vary between subgroups that share one {analysis.words.ratio}."
        if has_ratios
        else "",
        shape and f"{shape} Neighbouring subgroups borrow from one another.",
        modification_verdict(exposure, by),
        *dict.fromkeys(str(note.problem) for result in results for note in result.notes),
    )
    caption = (
        f"The association of {exposure.label} with {analysis.subject}, by {analysis.labels[by]}."
    )
    table = Table(name, caption, pd.DataFrame(lines, columns=header), pd.concat(tables), note, 3)
    return _without_repeats(table, 2)


def _without_repeats(table: Table, column: int) -> Table:
    """The table with a column of one repeated comparison moved into its caption."""
    compared = table.shown.iloc[:, column]
    if compared.nunique() > 1:
        return table
    shown = table.shown.iloc[:, np.arange(table.shown.shape[1]) != column]
    caption = f"{table.caption[:-1]}: {compared.iloc[0]}."
    return replace(table, caption=caption, shown=shown, n_text=table.n_text - 1)


def _subgroup_lines(exposure: Exposure, by: str, result: ContrastResult) -> Iterator[list[str]]:
    n_first = len(result.table) - len(result.between)
    for line, (_, row) in enumerate(result.table.iterrows()):
        subgroup, against = subgroup_name(exposure, by, row["subgroup"]), "reference"
        if exposure.analysis.column(by).is_numeric:
            subgroup = subgroup.replace(" ", "\xa0")
        if line >= n_first:
            against = estimate_text(exposure, result, result.between.iloc[line - n_first])
        yield [
            "" if line else _title(exposure, result),
            "" if line % n_first else subgroup,
            compared_values(exposure, row),
            f"{int(row['n_rows']):,}",
            estimate_text(exposure, result, row),
            against,
        ]


def methods(analysis: Analysis, cite: Citations) -> str:
    record, labels = analysis.record, analysis.labels
    if record.exposure is None:
        return ""
    texts = [f"{labels[record.exposure]} was named in advance as the exposure."]
    if analysis.has_propensity_score:
        texts.append(
            cite(
                "To keep the shrinkage of confounders from biasing its effect, an unshrunk "
                "propensity score joined the terms",
                "confounding",
            )
            + "."
        )
        if not analysis.is_textbook:
            texts.append(
                "Its effect could differ along that score, so that the effect among the exposed "
                "has an estimate of its own."
            )
    if record.modifiers:
        texts.append(
            f"Its interaction with {joined(labels[name] for name in record.modifiers)} was also "
            "named in advance, and was not shrunk."
        )
        texts += [modifier_shape(analysis, name) for name in record.modifiers]
    return sentences(
        *texts,
        f"Its effect was standardised over {analysis.whom} (g-computation). The crude and the "
        f"regression-adjusted estimates come from {analysis.words.regression} without "
        "interactions, standardised alike, with confidence intervals by the delta method.",
        "Overlap was judged by a multinomial logistic propensity score: a row had few counterparts "
        "at a value if its chance of that value was under a fifth of the overall chance."
        if len(labels) > 1
        else "",
        _risks_over_time(analysis),
    )


def _risks_over_time(analysis: Analysis) -> str:
    if analysis.time is None:
        return ""
    estimator = "Aalen-Johansen" if analysis.has_outputs else "Kaplan-Meier"
    if set(analysis.time_varying) - {analysis.record.exposure}:
        return f"Risks are crude {estimator} estimates. Ties were handled by Efron's method."
    return (
        f"Crude curves, and the crude risks of groups, are instead {estimator} estimates. The "
        "restricted mean goes up to the last time at which risks were compared. Ties were handled "
        "by Efron's method. The ensemble's baseline hazard is Breslow's estimator, in steps of at "
        "least five events, with its uncertainty from the Bayesian bootstrap."
    )
