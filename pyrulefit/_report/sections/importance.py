"""The predictors by the mean size of their Shapley values."""

from collections.abc import Iterator

from pyrulefit import plots
from pyrulefit._report.content import Block, Figure, Section, Table, paragraph, sentences
from pyrulefit._report.drawing import on_axes, ranking_height
from pyrulefit._report.output import Output
from pyrulefit._report.sections import matched
from pyrulefit._report.sections.ranking import MOST_RANKED, ranked, with_verdicts


def section(outputs: list[Output]) -> Section:
    analysis = outputs[0].analysis
    link, weighted = analysis.words.link, ("weighted " if analysis.record.study.is_weighted else "")
    opening = paragraph(
        "A Shapley value is what one predictor adds to, or takes from, one row's prediction, "
        f"compared with the average row. A predictor's importance is the {weighted}mean size of "
        f"its Shapley values, {f'on the {link} scale' if link else 'in the units of the outcome'}. "
        "Correlated predictors can share or hide each other's importance.",
        "This section and the next are about all groups together."
        if analysis.group_columns
        else "",
    )
    blocks = [block for output in outputs for block in _blocks(output)]
    return Section("importance", "Importance", [opening, *blocks])


def _blocks(output: Output) -> Iterator[Block]:
    analysis = output.analysis
    yield from output.heading
    if output.importance["mean_abs"].any():
        options = {"max_predictors": MOST_RANKED, "level": analysis.level}
        unclear = "Not clear on its own" if output.interacting else "Not clear"
        if matched.not_estimable(output):
            unclear += ", or not estimable"
        yield Figure(
            output.captioned("The predictors by importance"),
            "",
            (6, ranking_height(min(len(analysis.labels), MOST_RANKED))),
            on_axes(
                with_verdicts, plots.importance, output.explanation, unclear=unclear, **options
            ),
        )
    data = output.importance.rename_axis("predictor").reset_index()
    data.insert(1, "label", data["predictor"].map(analysis.labels))
    shown = ranked(analysis, "Predictor", data["label"], data)
    if analysis.has_intervals:
        for line, name in enumerate(data["predictor"][: len(shown)]):
            if name in output.interacting:
                shown.loc[line, "Verdict"] = output.only_how(name)
    if analysis.sample.is_matched:
        shown = matched.without_verdicts(output, shown, data["predictor"])
    yield Table(
        output.named("importance"),
        output.captioned("Importance of each predictor"),
        shown,
        data if analysis.has_intervals else data.drop(columns="matters"),
        sentences(
            analysis.effects(data["predictor"]),
            matched.importance_note(analysis),
            _note(output) if analysis.has_intervals else "",
        ),
        n_hidden=len(data) - len(shown),
    )


def _note(output: Output) -> str:
    analysis, limit = output.analysis, 1 - output.importance.attrs["needed"]
    meaning = "The p-value tests for an association of any shape, given the other predictors."
    rule = "Holm's step-down procedure"
    if not analysis.has_tests:
        rule = "a fixed rule"
        meaning = "Doubt is the posterior probability that the Shapley values point the other way."
    exposure = analysis.labels.get(analysis.record.exposure or "")
    return sentences(
        meaning,
        f"By {rule}, which adjusts for the number of predictors, an association is clear at "
        f"{limit:.3g} or less.",
        "A predictor that falls short of that can still belong to a clear pair"
        + (", or be clear within a group." if analysis.group_columns else ".")
        if output.interacting
        else "",
        exposure and f"The exposure, {exposure}, is tested alone, at {1 - analysis.level:.3g}.",
        "The verdict does not rest on the interval, since a size is never negative.",
    )
