"""What matters in each group, the groups' curves, and the differences between them."""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from pyrulefit import plots
from pyrulefit._drawing.text import percent, sentence
from pyrulefit._effects.result import ESTIMATES
from pyrulefit._report.analysis import Analysis
from pyrulefit._report.content import Block, Figure, Heading, Section, Table, paragraph, sentences
from pyrulefit._report.drawing import ranking_height
from pyrulefit._report.sections import effects
from pyrulefit._report.sections.sources import Citations
from pyrulefit._report.sections.subgroup_findings import pattern
from pyrulefit._report.subgroups import Subgroups
from pyrulefit._report.words import UNKNOWN, estimate, joined, p_value, plural
from pyrulefit.plots._dependence import panel_layout
from pyrulefit.plots._ranking import MOST_RANKINGS_IN_A_ROW, draw_rankings
from pyrulefit.plots._view import View

_MOST_RANKED, _MOST_COMPARISONS = 12, 4


def section(every: list[Subgroups]) -> Section:
    """The section on one modifier, from its results for each class or cause."""
    analysis, first = every[0].analysis, every[0]
    opening = paragraph(
        "A Shapley value is what one predictor adds to, or takes from, one row's prediction. In "
        "this section it is measured from the average row of the same group, so a group's "
        "importances and curves do not depend on how high its outcome is. They do depend on how "
        "much a predictor varies in that group.",
        f"They are those of a random {len(analysis.explained):,} of the rows, which the panels "
        "count. The tests and the comparisons use all."
        if len(analysis.explained) < len(analysis.people)
        else "",
        "The estimates borrow from the other groups, and a group's test uses only its own rows. "
        "So an interval can show an association that is not clear in that group alone. And a "
        "clear association can have an interval that shows none, since that is for one "
        "average comparison, and a test also counts curves and interactions.",
    )
    blocks = [block for groups in every for block in _blocks(groups)]
    return Section(_named(first, "groups"), f"By {first.label}", [opening, *blocks])


def _named(groups: Subgroups, name: str) -> str:
    position = groups.analysis.group_columns.index(groups.by)
    return f"{name}_by_{position + 1}" if position else name


def _blocks(groups: Subgroups) -> Iterator[Block]:
    output = groups.output
    suffix = f": {output.subject}" if groups.analysis.has_outputs else ""
    yield Heading(f"What matters in each group{suffix}")
    ranked = list(dict.fromkeys([*groups.notable, *groups.predictors]))[:_MOST_RANKED]
    ranked = [name for name in groups.predictors if name in ranked]
    yield _ranking(groups, ranked)
    yield _verdicts(groups, ranked)
    yield Heading(f"The curves{suffix}")
    if not groups.drawn:
        yield paragraph("No predictor stands out, so there is no association to draw.")
    elif len(groups.drawn) < len(groups.notable):
        yield paragraph(f"Only {len(groups.drawn)} of the {len(groups.notable):,} are drawn.")
    yield from (_curves(groups, name) for name in groups.drawn)
    if groups.contrasts:
        yield Heading(f"Differences between the groups{suffix}")
        yield _differences(groups)


def _ranking(groups: Subgroups, shown: list[str]) -> Figure:
    output = groups.output
    tables = {name: groups.table.loc[label].loc[shown] for label, name in groups.names.items()}
    view = View(output.explanation, "shapley", groups.analysis.level, None)
    n_rows = math.ceil(len(tables) / MOST_RANKINGS_IN_A_ROW)
    return Figure(
        output.captioned(f"The predictors' importance, by {groups.label}"),
        "A bar is filled if the association is clear in that group.",
        (8.1, 0.4 + n_rows * ranking_height(len(shown), 0.33)),
        lambda canvas: draw_rankings(canvas, view, tables),
        "wide",
    )


def _verdicts(groups: Subgroups, shown: list[str]) -> Table:
    analysis, output, table = groups.analysis, groups.output, groups.table
    scale, lines = table["upper"].max(), []
    for name in shown:
        for line, (label, group) in enumerate(groups.names.items()):
            row = table.loc[(label, name)]
            is_judged = pd.notna(row["difference_evidence"]) and (line or len(groups.names) > 2)
            lines.append(
                [
                    "" if line else analysis.labels[name],
                    group,
                    estimate(row["mean_abs"], row["lower"], row["upper"], scale=scale),
                    p_value(1 - row["evidence"]),
                    "clear" if row["matters"] else "not\xa0clear",
                    p_value(1 - row["difference_evidence"]) if is_judged else "",
                    ("clear" if row["differs"] else "not\xa0clear") if is_judged else "",
                ]
            )
    header = ["Predictor", groups.label, analysis.titled("Mean size"), "p-value", "Verdict"]
    header += ["p for difference", "Difference"]
    data = table.rename_axis(["group", "predictor"]).reset_index()
    data.insert(2, "label", data["predictor"].map(analysis.labels))
    limits = (1 - groups.verdict.attrs[key] for key in ("needed", "needed_to_differ"))
    note = sentences(
        analysis.effects(shown),
        "The first p-value tests for an association of any shape in that group, given the other "
        "predictors. The second tests whether the predictor's curve there differs from its curve "
        f"in the other {'group' if len(groups.names) == 2 else 'groups together'}.",
        "By Holm's procedure over all groups and predictors, an association is clear at {:.3g} or "
        "less, and a difference at {:.3g} or less.".format(*limits),
        "Only the most important predictors are shown." if len(lines) < len(data) else "",
    )
    return Table(
        output.named(_named(groups, "group_importance")),
        output.captioned(f"Importance and verdict of each predictor, by {groups.label}"),
        pd.DataFrame(lines, columns=header),
        data,
        note,
        2,
        len(data) - len(lines),
    )


def _curves(groups: Subgroups, name: str) -> Figure:
    analysis, output = groups.analysis, groups.output
    n_columns, width, height = panel_layout(len(groups.names), len(analysis.column(name).levels))
    draw = partial(plots.dependence, output.explanation, name, by=groups.by, level=analysis.level)
    return Figure(
        output.captioned(f"{analysis.labels[name]}, by {groups.label}"),
        sentences(
            f"Each dot is one row's Shapley value, and the band spans the rows' "
            f"{percent(analysis.level)} credible intervals."
            if name == groups.drawn[0]
            else "",
            pattern(groups, name),
        ),
        (n_columns * width, math.ceil(len(groups.names) / n_columns) * (height - 0.4) + 1.3),
        lambda canvas: draw(figure=canvas),
        "wide",
    )


def _differences(groups: Subgroups) -> Table:
    analysis, output, lines, records = groups.analysis, groups.output, [], []
    first, shown = next(iter(groups.names)), groups.drawn or list(groups.contrasts)[:_MOST_RANKED]
    for name, comparisons in groups.contrasts.items():
        bounds = np.abs([one[2:] for own in comparisons for pair in own.values() for one in pair])
        numbers = partial(effects.numbers, analysis, largest=np.nan_to_num(bounds).max())
        for position, by_group in enumerate(comparisons):
            for label, (own, gap) in by_group.items():
                is_first = label == first
                against = [math.nan] * 3 if is_first else gap[2:]
                records.append([name, analysis.labels[name], label, *own, *against])
                if name in shown and position < _MOST_COMPARISONS:
                    compared = effects.compared(analysis, name, own, is_exact=True)
                    title = f"{analysis.labels[name]}: {compared}" if is_first else ""
                    cell = "reference" if is_first else numbers(gap)
                    lines.append([title, groups.names[label], numbers(own), cell])
    against_first = [f"{column}_against_first" for column in ESTIMATES]
    columns = ["predictor", "label", "group", "reference", "value", *ESTIMATES, *against_first]
    data, measure = pd.DataFrame(records, columns=columns), analysis.words.ratio
    caption, gap_title = f"Adjusted differences in {analysis.outcome}", "Difference from"
    if measure:
        caption, gap_title = f"Adjusted {plural(measure)}", "Ratio to"
        data[[*ESTIMATES, *against_first]] = np.exp(data[[*ESTIMATES, *against_first]])
    header = ["Comparison", groups.label, analysis.titled(sentence(measure or "difference"))]
    header.append(analysis.titled(f"{gap_title} “{groups.names[first]}”"))
    note = sentences(
        "One predictor is changed in a group's rows, while the others keep their observed values. "
        "A number is compared at the same values as in all groups together, moved inwards where "
        "they lie outside the central 95% of a group.",
        f"A dash ({UNKNOWN}) stands where a group's rows do not reach both values."
        if any(UNKNOWN in line[2:] for line in lines)
        else "",
        *(effects.restriction(analysis, name) for name in shown),
        analysis.effects(shown),
        "Each group's estimate is shrunk towards the shared one. Each interval stands alone, "
        "whereas the verdict on a difference adjusts for the number of groups and predictors.",
        "Only the predictors that are drawn above are shown."
        if set(groups.contrasts) - set(shown) and groups.drawn
        else "",
    )
    return Table(
        output.named(_named(groups, "group_differences")),
        output.captioned(f"{caption}, by {groups.label}"),
        pd.DataFrame(lines, columns=header),
        data,
        note,
        2,
        len(data) - len(lines),
    )


def methods(analysis: Analysis, cite: Citations) -> str:
    if not (names := [analysis.labels[name] for name in analysis.group_columns]):
        return ""
    error = percent(round(1 - analysis.level, 12))
    return sentences(
        f"The groups of {joined(names)} were named in advance, and one model was fitted to all.",
        "Each group's departure from each predictor's shared trend",
        "had"
        if analysis.is_textbook
        else "and, for a predictor that passed the forward selection, from its bends, had",
        cite("a horseshoe prior", "horseshoe") + ", which shrinks it towards the shared curve.",
        "A group's Shapley values had that group's own rows as the background. Within a group, "
        "each predictor had a score test on that group's rows, beside the fit to all groups. A "
        "second score test, on all groups' rows, asked whether its curve in that group differed "
        "from that in the others.",
        f"Each of these two sets of tests was adjusted by {cite('Holm’s procedure', 'holm')} over "
        f"all groups and predictors, at a family-wise error of {error}.",
        "That holds for each grouping separately, and the interaction of two groupings was judged "
        "under the first."
        if len(names) > 1
        else "",
        "A group with fewer than five rows or events had no test within it, shown as p = 1.",
        "Groups were compared by their adjusted differences, between the same two values in each.",
    )
