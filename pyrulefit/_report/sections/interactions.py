"""The pairs of predictors that act together."""

from collections.abc import Iterator

from pyrulefit import plots
from pyrulefit._data.messages import count
from pyrulefit._report.content import Block, Figure, Section, Table, paragraph, sentences
from pyrulefit._report.drawing import on_axes, ranking_height
from pyrulefit._report.output import Output
from pyrulefit._report.sections.ranking import ranked, with_verdicts
from pyrulefit._report.words import joined
from pyrulefit._shapley.interactions import Interactions
from pyrulefit.plots._interactions import draw_pairs
from pyrulefit.plots._view import View

_MOST_PAIRS_TOLD, _MOST_PAIRS_DRAWN = 3, 2


def section(outputs: list[Output]) -> Section:
    blocks = [block for output in outputs for block in _blocks(output)]
    if not all(output.pairs.empty for output in outputs):
        text = "An interaction is the part of a prediction that two predictors give only together."
        blocks.insert(0, paragraph(text))
    return Section("interactions", "Interactions", blocks)


def summary(output: Output) -> str:
    analysis, labels = output.analysis, output.analysis.labels
    link = analysis.words.link
    scale = f" on the {link.replace(' ', '-')} scale" if link else ""
    if by := joined(map(labels.__getitem__, analysis.group_columns)):
        if not output.clear_pairs:
            return f"Leaving aside {by}, no interaction between two predictors is clear{scale}."
    elif output.pairs.empty:
        return "No term of the model joins two predictors, so it has no interactions."
    if not analysis.has_intervals:
        pairs = (" × ".join(map(labels.__getitem__, pair)) for pair in output.interactions.values)
        names = joined(pairs, _MOST_PAIRS_TOLD)
        return f"The model's interactions{scale}, strongest first, are {names}."
    if not output.clear_pairs:
        return f"No interaction between two predictors is clear{scale}."
    told = [f"between {labels[first]} and {labels[second]}" for first, second in output.clear_pairs]
    if (n_more := len(told) - _MOST_PAIRS_TOLD) > 0:
        told[_MOST_PAIRS_TOLD:] = [f"in {count(n_more, 'weaker pair')}"]
    return f"There is clear evidence of interaction{scale} {', and '.join(told)}."


def _blocks(output: Output) -> Iterator[Block]:
    analysis = output.analysis
    yield from output.heading
    yield paragraph(summary(output))
    if output.pairs.empty:
        return
    if len(output.pairs) > 1 and output.clear_pairs:
        # The table has computed these pairs' intervals, which plots.interactions would do again.
        view = View(output.strongest_pairs, "shapley", analysis.level, None, Interactions)
        draw = on_axes(with_verdicts, draw_pairs, view, len(output.judged_pairs))
        size = 6, ranking_height(len(output.pairs), 0.36)
        yield Figure(output.captioned("The strongest pairs"), "", size, draw)
    for pair in output.clear_pairs[:_MOST_PAIRS_DRAWN]:
        yield _pair(output, pair)
    data = output.pairs.reset_index()
    names = data["first"].map(analysis.labels) + " × " + data["second"].map(analysis.labels)
    note = sentences(
        "These are the strongest pairs. The verdict adjusts for the number of all pairs.",
        "So does the p-value, which is 1 for a pair that was too weak to be tested."
        if analysis.has_tests
        else "",
        "The exposure's pairs with its named modifiers are judged on their own."
        if analysis.record.modifiers and analysis.record.exposure
        else "",
        f"Pairs with {joined(map(analysis.labels.__getitem__, analysis.group_columns))} are left "
        "out, since the tests by group judge them."
        if analysis.group_columns
        else "",
    )
    yield Table(
        output.named("interactions"),
        output.captioned("Strength of the interactions"),
        ranked(analysis, "Pair", names, data),
        data if analysis.has_intervals else data.drop(columns="matters"),
        sentences(
            note if analysis.has_intervals else "",
            output.interactions._effects_sentence(output.pairs.index, analysis.labels.__getitem__),
        ),
    )


def _pair(output: Output, pair: tuple[str, str]) -> Figure:
    """A pair's dependence plot, along the predictor with more values and coloured by the other."""
    analysis = output.analysis
    colour, along = sorted(pair, key=lambda name: analysis.data[name].nunique())
    return Figure(
        output.captioned(" × ".join(analysis.labels[name] for name in pair)),
        "Where the colours separate, one predictor's contribution depends on the other.",
        (6, 4.2),
        on_axes(plots.dependence, output.explanation, along, color_by=colour, level=analysis.level),
    )
