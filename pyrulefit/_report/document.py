"""The sections of a report in their order, under its title."""

from collections.abc import Callable
from datetime import date
from typing import Any, Literal

from pyrulefit._data.messages import count
from pyrulefit._families.words import event_noun
from pyrulefit._report.analysis import Analysis
from pyrulefit._report.content import Document
from pyrulefit._report.exposure import Exposure
from pyrulefit._report.output import Output
from pyrulefit._report.sections import (
    data,
    diagnostics,
    effects,
    equation,
    findings,
    importance,
    interactions,
    methods,
    performance,
    person,
    terms,
    versions,
)
from pyrulefit._report.sections import exposure as exposure_section
from pyrulefit._report.sections import subgroups as subgroups_section
from pyrulefit._report.subgroups import Subgroups
from pyrulefit._report.words import joined
from pyrulefit._validation.comparison import Comparison


def document_of(
    analysis: Analysis,
    comparison: Comparison | None,
    title: str | None,
    row: int | Literal["auto"] | None,
    worded: Callable[[str], str],
    times: Any = None,
) -> Document:
    """The whole report. ``row`` is the person to explain, and ``worded`` words its advice."""
    outputs = [Output(analysis, position) for position in range(analysis.family.n_outputs)]
    name = analysis.record.exposure
    exposure = None if name is None else Exposure(analysis, name, times)
    by_column = [[Subgroups(output, by) for output in outputs] for by in analysis.group_columns]
    subgroups = [groups for own in by_column for groups in own]
    sections = [
        findings.section(outputs, exposure, subgroups, comparison, worded),
        data.section(analysis, outputs[0]),
        *([] if exposure is None else [exposure_section.section(exposure)]),
        *map(subgroups_section.section, by_column),
        performance.section(analysis, comparison),
        importance.section(outputs),
        effects.section(outputs),
        interactions.section(outputs),
        terms.section(outputs),
        equation.section(analysis),
        *([] if row is None else [person.section(outputs, None if row == "auto" else row)]),
        diagnostics.section(outputs, worded),
        methods.section(outputs, comparison),
        versions.section(analysis),
    ]
    opening = "Predictors of" if exposure is None else f"{exposure.label} and"
    by = joined(map(analysis.labels.__getitem__, analysis.group_columns))
    title = title or f"{opening} {_subject(analysis)}{by and f', by {by}'}"
    return Document(title, _subtitle(analysis), sections)


def _subject(analysis: Analysis) -> str:
    """The outcome, with its column's name where the words for it do not tell which it is."""
    is_vague = analysis.subject == event_noun("event") and analysis.outcome.casefold() != "event"
    return f"{analysis.subject} ({analysis.outcome})" if is_vague else analysis.subject


def _subtitle(analysis: Analysis) -> str:
    rows, study = analysis.size, analysis.record.study
    if study.n_clusters:
        rows += f" in {study.n_clusters:,} " + (
            "matched sets" if analysis.sample.is_matched else "clusters"
        )
    if (events := analysis.family.events(analysis.sample.y)) is not None:
        n_events = int(events.sum())
        rows += (
            f", {count(n_events, 'event')}"
            if analysis.study.has_recurrences
            else f", {n_events:,} with the event"
        )
    parts = [
        "Bayesian rule ensemble"
        if analysis.has_intervals
        else "Rule ensemble, fitted by the lasso",
        rows,
        "weighted" if study.is_weighted else "",
        count(len(analysis.labels), "predictor"),
        date.today().isoformat(),
    ]
    return " · ".join(filter(None, parts))
