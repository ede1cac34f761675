"""One row's prediction, by predictor and by term."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from pyrulefit import plots
from pyrulefit._data.messages import count
from pyrulefit._drawing.text import number_text, value_text
from pyrulefit._families.family import Target
from pyrulefit._model.summary import tails
from pyrulefit._report.analysis import PERSON_PERCENTILE, Analysis
from pyrulefit._report.content import Block, Figure, Section, Table, paragraph
from pyrulefit._report.drawing import on_axes, ranking_height
from pyrulefit._report.output import Output
from pyrulefit._report.sections import matched
from pyrulefit._report.sections.terms import labelled_schema
from pyrulefit._report.words import estimate, percentages, with_levels
from pyrulefit._shapley.explanation import Explanation

_MOST_STEPS = 10
_MOST_TERMS = 8
_MOST_CLASSES_TOLD = 6


def section(outputs: list[Output], row: int | None) -> Section:
    """The section on one row. Without a ``row``, one with a high prediction is chosen."""
    analysis, why = outputs[0].analysis, ""
    if row is None:
        row = analysis.typical_high_row()
        why = f"This row was chosen for a prediction near the {PERSON_PERCENTILE}th percentile."
    if analysis.time_varying:
        why += (
            " The predictors are those at entry, and the risks are those if none of them changed."
        )
    if analysis.record.averages_over_gaps and analysis.X.iloc[row].isna().any():
        why += " The figure takes this row's missing values at their expected values."
    predictions = (
        _predicted(analysis, row, target) for target in analysis.targets[:_MOST_CLASSES_TOLD]
    )
    clusters = "Predictions are averaged over the clusters, and the figure is for a typical one."
    is_averaged = (
        analysis.record.study.has_random_intercepts and not analysis.family.link.is_identity
    )
    text = paragraph(why, *predictions, _observed(analysis, row), clusters if is_averaged else "")
    blocks: list[Block] = [text]
    blocks += [block for output in outputs for block in _blocks(output, row)]
    return Section("person", "One person explained", blocks)


def _predicted(analysis: Analysis, row: int, target: Target) -> str:
    if analysis.sample.is_matched:
        return matched.odds_within_set(analysis, row)
    fitted, x = analysis.fitted, analysis.fitted.ensemble.encode(analysis.X)
    strata = pd.DataFrame(analysis.rows.y).get("strata")
    target = target._replace(strata=analysis.family.strata_codes(strata, len(x)))
    means, bounds = fitted.mean(x, target), [np.nan, np.nan]
    if analysis.has_intervals:
        draws = next(fitted.mean_draws(x[[row]], target.take([row])))
        bounds = np.quantile(draws, tails(analysis.level)).tolist()

    def text(*numbers: float) -> str:
        if analysis.family.link.mean_is_share:
            return percentages(*numbers, kind=analysis.credible)
        scale = min(np.abs(means).mean(), 10 * means.std())
        return estimate(*numbers, scale=scale, kind=analysis.credible)

    average = analysis.people.mean(means[analysis.entries])
    return (
        f"The predicted {analysis.words.mean_name(analysis.outcome, target)} is "
        f"{text(means[row], *bounds)}, against {text(average, np.nan, np.nan)} "
        "on average."
    )


def _observed(analysis: Analysis, row: int) -> str:
    columns, person = analysis.outcome_columns.items(), analysis.entries.searchsorted(row)
    parts = (f"{name} = {value_text(with_levels(values)[person])}" for name, values in columns)
    return f"Observed: {'; '.join(parts)}."


def _blocks(output: Output, row: int) -> Iterator[Block]:
    analysis, explanation = output.analysis, output.explain_row(row)
    if not explanation.values.to_numpy().any():
        return
    options = {"max_predictors": _MOST_STEPS, "level": analysis.level}
    yield Figure(
        output.captioned("From the baseline to this person's prediction"),
        "Each step is a Shapley value.",
        (7, ranking_height(min(len(analysis.labels), _MOST_STEPS + 1) + 2, 0.33)),
        on_axes(plots.waterfall, explanation, explanation.values.index[0], **options),
        "wide",
    )
    # Pooled rule sets spread a prediction over hundreds of small terms.
    if analysis.record.n_rule_sets == 1 or analysis.short_model is analysis.model:
        yield _by_term(output, explanation)


def _by_term(output: Output, explanation: Explanation) -> Table:
    analysis, data = output.analysis, explanation.by_term(explanation.values.index[0])
    top, rest = data[1 : 1 + _MOST_TERMS], data[1 + _MOST_TERMS :]
    by_words = {term.words(analysis.schema): term for term in analysis.fitted.ensemble.terms}
    lines, schema = [("Baseline", "", explanation.baseline)], labelled_schema(analysis)
    for term, _, value, _, contribution in top.itertuples(index=False):
        holds = "" if by_words[term].has_slope else {0: "no", 1: "yes"}.get(value, "in part")
        lines.append((by_words[term].words(schema), holds, contribution))
    if len(rest):
        lines.append((count(len(rest), "smaller term"), "", rest["contribution"].sum()))
    lines.append(("Prediction", "", data["contribution"].sum()))
    shown, scale = pd.DataFrame(lines), max(abs(line[2]) for line in lines[1:-1] or lines)
    shown[2] = [number_text(value, scale) for value in shown[2]]
    link = analysis.words.link
    return Table(
        output.named("person"),
        output.captioned("The same prediction, by the terms of the full model"),
        shown.set_axis(
            ["Term", "Holds", f"Contribution{f' to the {link}' if link else ''}"], axis=1
        ),
        data,
        "Contributions are measured from the average row, so a rule that does not hold contributes "
        "too.",
    )
