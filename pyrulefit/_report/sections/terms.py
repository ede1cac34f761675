"""A few terms that stand for the whole model."""

from dataclasses import replace

import numpy as np
import pandas as pd

from pyrulefit._data.schema import Schema
from pyrulefit._drawing.text import sentence, value_text
from pyrulefit._estimators.base import fitted_of
from pyrulefit._report.analysis import Analysis
from pyrulefit._report.content import Block, Section, Table, paragraph, sentences
from pyrulefit._report.output import Output
from pyrulefit._report.words import (
    estimate,
    is_too_wide,
    level_words,
    point,
    ratio,
    round_step,
    share,
)
from pyrulefit._rules.words import rounded
from pyrulefit._terms.factors import Ramp
from pyrulefit._terms.term import Term
from pyrulefit._terms.words import product_words


def section(outputs: list[Output]) -> Section:
    analysis = outputs[0].analysis
    model, short = analysis.model, analysis.short_model
    summary = short.summary(level=analysis.level, max_terms=None).rename_axis(columns=None)
    text = "These are all the terms of the model."
    if summary.empty:
        text = "The model has no terms: it predicts the same for every row."
    elif short is not model:
        text = (
            f"The full model has {analysis.n_terms:,} terms. These {summary.index.nunique()} "
            f"reproduce {share(short.fit_kept_ / model.fit_kept_)} of the variance of its "
            "predictions. Other terms could summarise it about as well, so read no meaning into "
            "an exact threshold. They get no intervals, since they were chosen on these data."
        )
    if not summary.empty:
        text += (
            " A term is not a predictor's effect, which may be spread over several. Quote that "
            "from the sections above."
        )
    if analysis.group_columns and short is not model:
        text += " A summary can omit a difference between the groups, or keep an unclear one."
    blocks: list[Block] = [paragraph(text)]
    for output in outputs:
        terms = summary[summary["output"] == output.label] if analysis.has_outputs else summary
        if not terms.empty:
            blocks.append(_table(output, terms.copy()))
    return Section("terms", "The model in brief", blocks)


def labelled_schema(analysis: Analysis) -> Schema:
    """The schema that words a term as the report does."""
    return Schema(
        tuple(
            replace(
                column,
                name=analysis.labels[column.name],
                levels=tuple(level_words(column, level) for level in column.levels),
            )
            for column in analysis.schema.columns
        )
    )


def _table(output: Output, data: pd.DataFrame) -> Table:
    analysis, words, short = output.analysis, output.analysis.words, output.analysis.short_model
    ensemble, schema = fitted_of(short).ensembles[output.position], labelled_schema(analysis)
    terms = [ensemble.terms[position] for position in data.index]
    by_column = _steps(analysis, terms)
    steps = [[by_column[ramp.column] for ramp in _slopes(term)] for term in terms]
    data["step_shown"] = [float(np.prod(own)) for own in steps]
    data["r_code"] = [short.terms_[position] for position in data.index]
    per_step = data[["coefficient", "lower", "upper"]].mul(data["step_shown"], axis=0).to_numpy()
    shown = {
        "Term": [
            _words_per_step(term, schema, own) + _clipping(row.clip_lower, row.clip_upper)
            for term, own, row in zip(terms, steps, data.itertuples(), strict=True)
        ],
        "Rows": ["" if np.isnan(support) else share(support) for support in data["support"]],
    }
    title, is_summary = sentence(words.ratio or "coefficient"), short is not analysis.model
    shown[title if is_summary else analysis.titled(title)] = [
        _coefficient(analysis, *numbers, has_bounds=not is_summary) for numbers in per_step
    ]
    does = "adds its coefficient"
    if words.ratio:
        does = f"multiplies the {words.quantity} by its {words.ratio}"
    note = (
        f"A rule {does} where it holds, and Rows is the share for which it does. A slope is for an "
        "increase of the stated size. An extra slope applies only where it is said to, "
        "on top of the predictor's other terms: "
        f"{'under 1' if words.ratio else 'if negative'}, it lowers the {words.quantity} as the "
        "predictor increases."
    )
    used = (analysis.schema.names[column] for term in terms for column in term.columns)
    note = sentences(
        note,
        "A gradual condition counts in part between its two values, in a straight line, and so "
        "does its row in Rows."
        if any(isinstance(f, Ramp) and f.form != "slope" for term in terms for f in term.factors)
        else "",
        "Two slopes joined by × multiply: that is how much one predictor's slope changes with "
        "the other."
        if any(len(own) > 1 for own in steps)
        else "",
        analysis.effects(used),
    )
    intercept = pd.DataFrame({"term": ["intercept"], "coefficient": [ensemble.intercept]})
    order = "most important first"
    if analysis.record.unpenalized:
        order = "the unshrunk first and then by importance"
    caption = output.captioned(f"Terms of the model, {order}")
    data = pd.concat([data, intercept])
    return Table(output.named("terms"), caption, pd.DataFrame(shown), data, note)


def _coefficient(
    analysis: Analysis, value: float, lower: float, upper: float, *, has_bounds: bool
) -> str:
    text = (ratio if analysis.words.ratio else estimate)(value, lower, upper)
    is_quoted_whole = has_bounds or (analysis.words.ratio and is_too_wide(lower, upper))
    return text if is_quoted_whole else text.partition(" ")[0]


def _slopes(term: Term) -> list[Ramp]:
    return [f for f in term.factors if isinstance(f, Ramp) and f.form == "slope"]


def _steps(analysis: Analysis, terms: list[Term]) -> dict[int, float]:
    """One increase for all the slopes of each predictor, so that they can be added up."""
    ramps = [ramp for term in terms if term.kind != "linear" for ramp in _slopes(term)]
    for column in [term.ramp.column for term in terms if term.kind == "linear"]:
        # A linear term is the whole slope only between the nearest knots.
        own = [ramp for ramp in ramps if ramp.column == column]
        lower = max((ramp.upper for ramp in own if np.isinf(ramp.lower)), default=-np.inf)
        upper = min((ramp.lower for ramp in own if np.isinf(ramp.upper)), default=np.inf)
        ramps.append(Ramp(column, lower, upper) if lower < upper else Ramp(column))
    steps: dict[int, float] = {}
    for ramp in ramps:
        steps[ramp.column] = min(_step(analysis, ramp), steps.get(ramp.column, np.inf))
    return steps


def _step(analysis: Analysis, ramp: Ramp) -> float:
    """A round increase that fits within the stretch where a slope applies."""
    values = analysis.data.iloc[:, ramp.column].dropna().to_numpy()
    clipped = values.clip(ramp.lower, ramp.upper)
    if len(np.unique(values)) == 2:
        return float(np.ptp(clipped)) or 1.0
    step = round_step(np.r_[values[values == clipped], np.unique(clipped[values != clipped])])
    # Whole numbers move by 1 or more, though a knot may lie between two.
    return max(step, 1.0) if np.ptp(clipped) >= 1 and not (values % 1).any() else step


def _words_per_step(term: Term, schema: Schema, steps: list[float]) -> str:
    slopes = _slopes(term)
    if not slopes or (term.is_ramp and schema.columns[term.ramp.column].numbers == "yes_no"):
        return term.words(schema)
    parts = [
        f"{schema.names[ramp.column]}, per {point(step)} increase"
        + ("" if term.kind == "linear" else _stretch(ramp))
        for ramp, step in zip(slopes, steps, strict=True)
    ]
    words = " × ".join(parts) + ("" if term.kind == "linear" else " (extra slope)")
    if conditions := [factor for factor in term.factors if factor not in slopes]:
        words += f", where {product_words(conditions, schema)}"
    return words


def _stretch(ramp: Ramp) -> str:
    if np.isinf(ramp.upper):
        return f" above {rounded(ramp.lower)}" if np.isfinite(ramp.lower) else ""
    start = f" from {rounded(ramp.lower)}" if np.isfinite(ramp.lower) else " up"
    return f"{start} to {rounded(ramp.upper)}"


def _clipping(lower: float, upper: float) -> str:
    ends = {"below": lower, "above": upper}
    flat = [f"{side} {value_text(end)}" for side, end in ends.items() if not np.isnan(end)]
    return f" (flat {' and '.join(flat)})" if flat else ""
