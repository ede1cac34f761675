"""The short model as an equation, with a worked example."""

import pandas as pd

from pyrulefit._data.schema import level_label
from pyrulefit._estimators.base import fitted_of
from pyrulefit._families.formulas import r_number
from pyrulefit._model.equation import Equation
from pyrulefit._model.writing_out import equation_of
from pyrulefit._report.analysis import Analysis
from pyrulefit._report.content import Block, Code, Paragraph, Section, Table, paragraph
from pyrulefit._report.sections.terms import labelled_schema
from pyrulefit._report.words import joined, point


def section(analysis: Analysis) -> Section:
    short = fitted_of(analysis.short_model)
    equation = equation_of(short, analysis.time)
    is_summary = analysis.short_model is not analysis.model
    blocks: list[Block] = [
        paragraph(
            f"These steps give the {equation.outcome}, by the model in brief.",
            "Any performance in this report is that of the full model." if is_summary else "",
            None
            if short.is_its_equation
            else "The model's own predictions average over its posterior, and differ a little.",
            *equation.notes,
        )
    ]
    if len(equation.terms):
        blocks.append(_terms(analysis, equation))
    for words, code in equation.steps:
        blocks.append(paragraph(words))
        # A loop over the baseline's table is left to its words.
        if "\n" not in code:
            blocks.append(Paragraph([Code(code)]))
    if equation.baseline is not None and analysis.has_outputs:
        blocks.append(_baseline(analysis, equation.baseline))
    values = joined((f"{name} = {value}" for name, value in equation.example.items()), 100)
    results = joined((f"{name} = {value}" for name, value in equation.results.items()), 100)
    opening = f"Take the invented values {values}. Then" if values else "For every row,"
    blocks.append(paragraph(f"Worked example. {opening} {results}."))
    return Section("equation", "The equation", blocks)


def _terms(analysis: Analysis, equation: Equation) -> Table:
    terms, schema = fitted_of(analysis.short_model).ensemble.terms, labelled_schema(analysis)
    shown = {
        "Symbol": equation.terms.index,
        "Term": [terms[position].words(schema) for position in equation.terms["position"]],
        "Its value, as R code": equation.terms["code"].to_numpy(),
        "In the example": [point(float(f"{value:.6g}")) for value in equation.terms["example"]],
    }
    data = equation.coefficients.join(equation.terms).rename_axis("symbol").reset_index()
    note = "Compute each term from its code, whose thresholds are not rounded."
    return Table(
        "equation", "The terms of the equation.", pd.DataFrame(shown), data, note, n_text=3
    )


def _baseline(analysis: Analysis, data: pd.DataFrame) -> Table:
    causes = enumerate(analysis.family.outputs, start=1)
    titles = {"stratum": "Stratum", "until": "Until time", "period": "Period"}
    titles = {
        name: title for name, title in titles.items() if name == "until" or data[name].max() > 1
    }
    titles |= {f"hazard_{k}": f"Hazard of {level_label(cause)}" for k, cause in causes}
    shown = data[list(titles)].map(lambda value: r_number(value, 6)).rename(columns=titles)
    note = "Use only the lines of a row's own stratum." if "stratum" in titles else ""
    return Table("baseline", "The baseline hazard that each interval adds.", shown, data, note)
