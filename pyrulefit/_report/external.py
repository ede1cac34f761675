"""The report of an external validation, which needs no training row."""

from datetime import date
from importlib.metadata import version

import numpy as np
import pandas as pd

from pyrulefit._data.messages import count
from pyrulefit._drawing.text import Labels, number_text, percent, sentence
from pyrulefit._model.fitted import Fitted
from pyrulefit._report.content import (
    Block,
    Document,
    Facts,
    Items,
    Section,
    Table,
    paragraph,
    sentences,
    warning,
)
from pyrulefit._report.sections import calibration, performance
from pyrulefit._report.sections.sources import Citations
from pyrulefit._report.words import UNKNOWN, difference, estimate, joined, level_words, share
from pyrulefit._validation.comparison import (
    Comparison,
    calibrations_of,
    has_risks,
    model_titles,
    notes_on_range,
)
from pyrulefit._validation.held_out import OURS

# Cohen's threshold for a small effect.
_NOTABLE_DIFFERENCE = 0.2
_MOST_LINES = 60
_THRESHOLDS = (0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
_MOST_THRESHOLDS = 5


def external_document(
    fitted: Fitted, comparison: Comparison, labels: dict, files: dict[str, str], title: str | None
) -> Document:
    """The report on a result of ``validate``. ``files`` names the inputs by what they are."""
    record, schema = fitted.record, fitted.ensemble.schema
    known = {record.outcome: record.outcome_label} | schema.labels | labels
    mix = _worded_case_mix(fitted, comparison, Labels(known, None, schema.names))
    facts = files | {
        "Fitted by": f"pyrulefit {record.version}, with the seed {record.seed}",
        "Report written with": f"pyrulefit {version('pyrulefit')}",
    }
    sections = [
        Section("findings", "Findings", _findings(fitted, comparison, mix)),
        Section("data", "The new rows", [_case_mix(fitted, comparison, mix)]),
        Section("performance", "Performance", _performance(comparison)),
        Section("methods", "Methods", _methods(fitted, comparison)),
        Section("versions", "Files and versions", [Facts(facts)]),
    ]
    size = f"{len(comparison.predictions):,} new {_unit(comparison)}"
    parts = ["Rule ensemble", size, count(len(schema), "predictor"), date.today().isoformat()]
    heading = title or f"External validation of a model of {record.outcome_label}"
    return Document(heading, " · ".join(parts), sections)


def _unit(comparison: Comparison) -> str:
    every = calibrations_of(comparison)
    return "people" if every and every[0].held.study.people is not None else "rows"


def _findings(fitted: Fitted, comparison: Comparison, mix: pd.DataFrame) -> list[Block]:
    measure = fitted.family.measures[0]
    scores = comparison.scores.loc[measure]
    rivals = [
        f"{performance.against(*gain)} {name} "
        f"({number_text(scores.at[name, 'estimate'], performance.THREE_DECIMALS)})"
        for (own, name), *gain in comparison.differences.itertuples()
        if own == measure
    ]
    return [
        paragraph(
            performance.headline(comparison, measure),
            f"By this measure it is {joined(rivals)}." if rivals else "",
        ),
        *calibration.findings(comparison),
        paragraph(_differences(mix)),
        *(warning("Beyond the training data.", note) for note in notes_on_range(comparison)),
    ]


def _differences(mix: pd.DataFrame) -> str:
    if mix["training_mean"].isna().all():
        return (
            "The model was saved without the means of its training rows, so the new rows cannot "
            "be compared with them."
        )
    own = mix[mix["is_predictor"]]
    # Of two levels that differ equally, the later is the one such as "yes".
    sizes = (
        own["standardised_difference"]
        .abs()
        .round(9)[::-1]
        .sort_values(ascending=False, kind="stable")
    )
    largest = own.loc[sizes.index[sizes >= _NOTABLE_DIFFERENCE]].drop_duplicates("variable")
    limit = f"a standardised difference of {_NOTABLE_DIFFERENCE} or more"
    if largest.empty:
        return f"No predictor differs from the training rows by {limit}."
    told = [
        f"{row.label} (mean {row.new} against {row.training})"
        if pd.isna(row.level_shown)
        else f"{row.label} ({row.level_shown} in {row.new} against {row.training})"
        for row in largest.itertuples()
    ]
    return f"The new rows differ from the training rows, by {limit}, in {joined(told, 5)}."


def _worded_case_mix(fitted: Fitted, comparison: Comparison, label: Labels) -> pd.DataFrame:
    """The case mix with its labels, and with each table's mean and SD as text."""
    assert comparison.case_mix is not None
    columns, lines = {column.name: column for column in fitted.ensemble.schema.columns}, []
    table = comparison.case_mix.reset_index()
    for row in table.itertuples():
        column, means = columns.get(row.variable), np.array([row.training_mean, row.new_mean])
        level = (row.level and (level_words(column, row.level) if column else row.level)) or None
        is_event = row.variable == fitted.family.words.subject(fitted.record.outcome) and bool(
            fitted.family.classes
        )
        if level is None and (is_event or (column and column.numbers == "yes_no")):
            level = "yes"
        scale = np.nanmax([10 * row.training_sd, 10 * row.new_sd, 0])
        scale = min(scale, np.nanmax([*np.abs(means), scale / 10]))
        texts = [
            UNKNOWN if np.isnan(number) else share(number) if level else number_text(number, scale)
            for number in (*means, row.training_sd, row.new_sd)
        ]
        lines.append([label(row.variable), level, column is not None, *texts])
    names = ["label", "level_shown", "is_predictor", "training", "new", "training_s", "new_s"]
    return table.join(pd.DataFrame(lines, columns=names))


def _case_mix(fitted: Fitted, comparison: Comparison, mix: pd.DataFrame) -> Table:
    def cell(mean: str, sd: str, level: str | None) -> str:
        return mean if mean == UNKNOWN or pd.notna(level) else f"{mean} ({sd})"

    assert comparison.case_mix is not None
    record, is_first = fitted.record, ~mix["variable"].duplicated()
    n_training = record.people.n_people if record.people else record.n_rows
    sizes = {"training": n_training, "new": len(comparison.predictions)}
    shown = {"Variable": mix["label"].where(is_first, ""), "Level": mix["level_shown"].fillna("")}
    for name, size in sizes.items():
        cells = map(cell, mix[name], mix[f"{name}_s"], mix["level_shown"])
        shown[f"{name.title()} (n = {size:,})"] = pd.Series(cells)
    shown["Standardised difference"] = mix["standardised_difference"].map(
        lambda value: number_text(value, 1) if np.isfinite(value) else UNKNOWN
    )
    shares = {
        "Missing in training": mix["training_missing"],
        "Missing in new": mix["new_missing"],
        "New outside training range": mix["outside_range"],
    }
    for title, values in shares.items():
        if (values > 0).any():
            shown[title] = values.map(share).where(is_first & (values > 0), "")
    note = (
        "Cells hold the mean (SD), or the share with a level, among those with a value. They are "
        "weighted where the rows are. The standardised difference is the new mean less the "
        "training mean, over the root of the mean of the two variances."
    )
    if comparison.time is not None:
        note += " The share with an event is over all of follow-up, whose length may differ."
    # The outcome comes last in the table, and stays when many predictors are cut.
    lines = pd.DataFrame(shown)[(mix.index < _MOST_LINES) | ~mix["is_predictor"]]
    caption, data = "The new rows beside the training rows.", comparison.case_mix.reset_index()
    return Table("case_mix", caption, lines, data, note, n_text=2, n_hidden=len(mix) - len(lines))


def _performance(comparison: Comparison) -> list[Block]:
    blocks = performance.details(comparison)
    if has_risks(comparison) and len(calibrations_of(comparison)) == 1:
        blocks.append(_net_benefit(comparison))
    return blocks


def _net_benefit(comparison: Comparison) -> Table:
    curve = comparison.decision_curve
    # Below the lowest predictions, a model only does what treating all does.
    lowest = calibrations_of(comparison)[0].groups["predicted"].iloc[0]
    known = [risk for risk in _THRESHOLDS if risk in curve.index]
    thresholds = [risk for risk in known if risk >= lowest][:_MOST_THRESHOLDS] or known[-1:]
    data, titles = comparison.net_benefit(thresholds).reset_index(), model_titles(comparison)
    scale = min(performance.THREE_DECIMALS, max(0.005, curve.max().max()))
    lines = [
        [
            percent(threshold) if model == OURS else "",
            titles.get(model) or sentence(model),
            estimate(*numbers[:3], scale=scale),
            "" if model == OURS else difference(*numbers[3:], scale=scale),
        ]
        for threshold, model, *numbers in data.itertuples(index=False)
    ]
    interval = f"({percent(comparison.level)} CI)"
    header = ["Threshold", "Model", f"Net benefit {interval}", f"Ensemble minus this {interval}"]
    note = "Treating none has a net benefit of 0."
    caption = "Net benefit at some thresholds of risk."
    return Table("net_benefit", caption, pd.DataFrame(lines, columns=header), data, note, n_text=2)


def _methods(fitted: Fitted, comparison: Comparison) -> list[Block]:
    cite, record, every = Citations(), fitted.record, calibrations_of(comparison)
    has_rivals = not comparison.differences.empty
    is_simple = not every or every[0].held.study.is_simple
    text = sentences(
        cite("The model is a rule ensemble", "rulefit")
        + f" that was fitted to {count(record.n_rows, 'row')}.",
        f"It was pruned to {count(len(fitted.ensemble.terms), 'term')}."
        if record.fit_kept < 1
        else None,
        f"It was recalibrated on {count(record.recalibration['n_rows'], 'row')}."
        if record.recalibration
        else None,
        f"We applied it unchanged to {comparison.design}.",
        "The rivals' predictions were taken as given, and scored on the same rows."
        if has_rivals
        else None,
        "Confidence intervals (CI) come from each row's influence on a measure, and reflect the "
        "sampling of the new rows.",
        "Differences between models are paired." if has_rivals else None,
        None if is_simple else "The intervals adjust for the new rows' sampling design.",
        None
        if comparison.time is None
        else f"Risks were judged at time {comparison.time:g}, with inverse probability of "
        "censoring weights that assume censoring to be unrelated to the predictors.",
        "A row with a competing event counts as free of the event at that time, and as censored "
        "in the concordance."
        if comparison.time is not None and fitted.family.n_outputs > 1
        else None,
        "The calibration slope is that of the outcome's regression on the prediction, on the scale "
        "of log odds for a risk, and of logarithms for a rate. For the intercept, which is "
        "calibration in the large, that slope was fixed at 1."
        if every
        else "Each case was compared only with the controls of its own set.",
        cite("Net benefit was assessed by decision curve analysis", "decision") + "."
        if has_risks(comparison)
        else None,
    )
    return [paragraph(text), Items([[source] for source in cite.references], is_numbered=True)]
