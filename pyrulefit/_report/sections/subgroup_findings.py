"""In sentences: where the groups differ, and what matters in each."""

import math
from collections.abc import Iterator

from pyrulefit._effects.between_groups import LevelContrast
from pyrulefit._report.content import Block, Items, Paragraph, emphasised, paragraph, sentences
from pyrulefit._report.sections.effects import compared, numbers
from pyrulefit._report.subgroups import Subgroups
from pyrulefit._report.words import joined

_MOST_DIFFERENCES_TOLD = 6


def findings(groups: Subgroups, *, is_lead: bool) -> Iterator[Block]:
    labels = groups.analysis.labels
    yield Paragraph([_headline(groups)], "lead" if is_lead else "plain")
    if told := groups.differing[:_MOST_DIFFERENCES_TOLD]:
        yield Items([emphasised(f"{labels[name]}.", difference(groups, name)) for name in told])
    yield paragraph(
        "Other differences may have been missed, above all in a small group."
        if groups.differing
        else "That does not show that the groups are alike.",
        _near_misses(groups),
    )
    yield paragraph(
        f"Within each group, the predictors below are clearly associated with "
        f"{groups.output.subject}, in order of importance. A suggestive one falls short once the "
        "number of groups and predictors is adjusted for."
    )
    yield Items(
        [
            emphasised(f"{name} (n = {groups.sizes[label]:,}).", _within(groups, label))
            for label, name in groups.names.items()
        ]
    )
    if caution := _caution(groups):
        yield paragraph(caution)


def _within(groups: Subgroups, label: object) -> str:
    labels, own = groups.analysis.labels, groups.verdict.loc[label]
    is_near = ~own["matters"] & (own["evidence"] >= groups.analysis.level)
    clear = joined(map(labels.__getitem__, groups.clear_in(label)))
    near = joined(labels[name] for name in groups.predictors if is_near[name])
    return sentences(f"Clear: {clear or 'none'}.", near and f"Suggestive: {near}.")


def _caution(groups: Subgroups) -> str:
    """Sentences on why the groups' verdicts need not be alike, or be that of all together."""
    pooled = [
        groups.analysis.labels[name]
        for name in groups.output.mattering
        if name != groups.by and not groups.where(name, "matters")
    ]
    return sentences(
        "A predictor can be clear in one group and not in another without acting differently "
        "there, since a smaller group gives less evidence."
        if len({frozenset(groups.clear_in(label)) for label in groups.names}) > 1
        else "",
        f"{joined(pooled)} {'is' if len(pooled) == 1 else 'are'} clear in all groups together, "
        "but in no single one."
        if pooled
        else "",
    )


def _headline(groups: Subgroups) -> str:
    analysis, subject = groups.analysis, groups.output.subject
    between = f"between the {len(groups.names)} groups of {groups.label}"
    if link := analysis.words.link:
        between += f", on the {link.replace(' ', '-')} scale"
    earlier = analysis.group_columns[: analysis.group_columns.index(groups.by)]
    aside = joined(map(analysis.labels.__getitem__, earlier))
    aside = aside and f"Its interaction with {aside} is judged above."
    if not (names := [analysis.labels[name] for name in groups.differing]):
        which = "other predictor" if earlier else "predictor"
        return sentences(
            f"No {which}'s association with {subject} differs clearly {between}.", aside
        )
    noun, verb = ("association", "differs") if len(names) == 1 else ("associations", "differ")
    return sentences(
        f"The {noun} of {joined(names)} with {subject} {verb} clearly {between}.", aside
    )


def pattern(groups: Subgroups, name: str) -> str:
    """Sentences on the groups in which a predictor is clear, and on those in which it differs."""
    clear, differs = (groups.where(name, answer) for answer in ("matters", "differs"))
    where = "every group" if len(clear) == len(groups.names) else _quoted(groups, clear)
    return sentences(
        f"It is clear in {where}." if clear else "It is not clear in any single group.",
        _which_differ(groups, differs) if differs else "",
        "No group differs clearly from the others."
        if not differs and groups.verdict["difference_evidence"].xs(name, level=1).notna().any()
        else "",
    )


def _quoted(groups: Subgroups, labels: list) -> str:
    return joined((f"“{groups.names[label]}”" for label in labels), len(labels))


def _which_differ(groups: Subgroups, labels: list) -> str:
    if len(groups.names) == 2:
        return "The two groups differ clearly."
    verb = "differs" if len(labels) == 1 else "each differ"
    return f"{_quoted(groups, labels)} {verb} clearly from the other groups together."


def difference(groups: Subgroups, name: str) -> str:
    """Which groups differ in a predictor's association, and the clearest such difference."""
    analysis = groups.analysis
    differs = groups.where(name, "differs")
    first = next(iter(groups.names))
    candidates = [
        (by_group[first].own, label, found)
        for by_group in groups.contrasts.get(name, [])
        for label, found in by_group.items()
        if label != first
        and (label in differs or first in differs)
        and math.isfinite(found.against_first.estimate)
    ]
    opening = _which_differ(groups, differs)
    if not candidates:
        return f"{opening} The size of that difference cannot be given."
    reference, label, found = max(candidates, key=lambda one: _clarity(one[2]))
    measure, gap = analysis.words.ratio, found.against_first
    largest = max(abs(number) for one in (reference, *found) for number in one[2:])
    return sentences(
        opening,
        f"For {compared(analysis, name, gap, is_exact=True)}, the {measure or 'difference'} is "
        f"{numbers(analysis, found.own, analysis.credible, largest)} in “{groups.names[label]}” "
        f"and {numbers(analysis, reference, '', largest)} in “{groups.names[first]}”.",
        f"{'Their ratio is' if measure else 'These differ by'} "
        f"{numbers(analysis, gap, '', largest)}.",
        ""
        if gap.is_clear
        else "So this shrunk estimate leaves the size open: the test looks at the whole curve.",
    )


def _clarity(found: LevelContrast) -> float:
    gap = found.against_first
    return abs(gap.estimate) / (gap.upper - gap.lower or math.inf)


def _near_misses(groups: Subgroups) -> str:
    """A sentence on the differences that a p-value or an interval shows before the adjustment."""
    analysis = groups.analysis
    evidence = groups.verdict["difference_evidence"].groupby(level=1).max().dropna()
    leaning = {
        name
        for name in groups.drawn
        for by_group in groups.contrasts.get(name, [])
        if any(
            math.isfinite(found.against_first.estimate) and found.against_first.is_clear
            for found in by_group.values()
        )
    }
    near = joined(
        analysis.labels[name]
        for name in groups.predictors
        if name in evidence.index
        and name not in groups.differing
        and (name in leaning or evidence[name] >= analysis.level)
    )
    return near and (
        f"The evidence of a difference for {near} is suggestive, but falls short once the number "
        "of groups and predictors is adjusted for."
    )
