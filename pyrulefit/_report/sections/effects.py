"""How the prediction changes along each predictor: in sentences, plots and a table."""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from pyrulefit import plots
from pyrulefit._data.messages import count
from pyrulefit._drawing.text import percent, sentence
from pyrulefit._effects.partial_dependence import Contrast, spans_percentiles
from pyrulefit._effects.result import ESTIMATES
from pyrulefit._effects.values import decoded, quantiles
from pyrulefit._report.analysis import Analysis
from pyrulefit._report.content import Block, Figure, Gallery, Section, Table, paragraph, sentences
from pyrulefit._report.drawing import on_axes
from pyrulefit._report.output import Output
from pyrulefit._report.sections import matched
from pyrulefit._report.words import (
    estimate,
    joined,
    level_words,
    plural,
    point,
    ratio,
    with_article,
)

_MOST_LEVELS_TOLD, _MOST_GROUPS_TOLD = 3, 6
_MOST_CONTRASTS = 12
_MOST_LEVELS_AT_HALF_WIDTH = 6


def section(outputs: list[Output]) -> Section:
    analysis, blocks = outputs[0].analysis, list[Block]()
    if any(output.effects for output in outputs):
        blocks.append(
            paragraph(
                "Each dot is one row's Shapley value. Dots spread vertically where a predictor "
                "interacts with others.",
                f"The band spans the rows' {percent(analysis.level)} credible intervals."
                if analysis.has_intervals
                else "",
                f"The dashed line is what ordinary {analysis.words.regression} gives.",
                "It ignores the clusters." if analysis.record.study.has_random_intercepts else "",
                "A dot marked “missing” shows the value that was filled in, and no effect of the "
                "gap itself."
                if analysis.record.n_imputed
                else "",
            )
        )
    blocks += [block for output in outputs for block in _blocks(output)]
    return Section("effects", "Shape of the associations", blocks)


def _blocks(output: Output) -> Iterator[Block]:
    yield from output.heading
    if not output.effects:
        yield paragraph(
            f"No {'other' if output.analysis.record.exposure else 'single'} predictor stands out, "
            "so there is no association to draw."
        )
    else:
        if not set(output.mattering) <= {*output.effects, output.analysis.record.exposure}:
            n_all = len(output.mattering)
            yield paragraph(f"Only the most important of the {n_all:,} predictors are drawn.")
        yield Gallery([_figure(output, name) for name in output.effects])
    if any(output.differences.values()):
        yield _differences(output)


def _figure(output: Output, name: str) -> Figure:
    analysis = output.analysis
    is_wide = len(analysis.column(name).levels) > _MOST_LEVELS_AT_HALF_WIDTH
    overlay = {sentence(analysis.words.regression): output.linear}
    return Figure(
        output.captioned(analysis.labels[name]),
        told(output, name),
        (8, 4.8) if is_wide else (5, 4),
        on_axes(plots.dependence, output.explanation, name, overlay=overlay, level=analysis.level),
        "wide" if is_wide else "half",
    )


def told(output: Output, name: str) -> str:
    """How the prediction changes along one predictor, on average over the others."""
    analysis, every = output.analysis, output.effects[name]
    if not every:
        return _why_not_compared(analysis, name)
    if _has_levels(analysis, name):
        text = sentences(_levels(analysis, name, every), _lone_levels(analysis, name))
    else:
        text = _legs(analysis, name, every)
    text = sentences(text, restriction(analysis, name))
    if not analysis.has_intervals:
        return text
    if name in analysis.unsteady and (assumption := analysis.words.assumption):
        text += f" That is an average, since the effect {assumption.fault}."
    others = joined(map(analysis.labels.__getitem__, output.partners(name)))
    shows_something = any(contrast.is_clear for contrast in every)
    if others and not (shows_something and name in output.mattering):
        average = "" if shows_something else ", and is not clear on average"
        text = _by_partner(output, name) or text
        return f"Its association depends on {others}{average}. {text}"
    if name in output.interacting:
        return sentences(text, f"By the verdict's tests it is clear {output.only_how(name)}.")
    if name not in output.mattering:
        return sentences(
            text, "By the verdict's test this is only suggestive." if shows_something else ""
        )
    if shows_something:
        return sentences(text, f"This varies with {others}." if others else "")
    if _has_levels(analysis, name):
        text = _levels(analysis, name, [max(every, key=lambda found: abs(found.estimate))])
    return sentences(_unshrunk(output, name), text)


def _by_partner(output: Output, name: str) -> str:
    """A predictor's contrast in each group of its partner, unless those have their own section."""
    analysis, partner = output.analysis, output.partners(name)[0]
    if {name, partner} & set(analysis.group_columns):
        return ""
    found, parts = output.by_partner(name), list[str]()
    for label, contrast in list(found.items())[:_MOST_GROUPS_TOLD]:
        size = numbers(analysis, contrast, "" if parts else analysis.credible)
        where = "for" if parts else f"where {analysis.labels[partner]} is"
        parts.append(f"{size} {where} “{level_words(analysis.column(partner), label)}”")
    ends = compared(analysis, name, next(iter(found.values())))
    return f"For {ends}, the {analysis.words.ratio or 'difference'} is {joined(parts)}."


def restriction(analysis: Analysis, name: str) -> str:
    """A sentence on the rows that a predictor's contrasts are limited to, or on why it has none."""
    sample, tie = analysis.comparable(name)
    if tie is None:
        return ""
    others = joined(analysis.labels[other] for other in tie.columns if other != name)
    if sample is None:
        return (
            f"No effect is given for {analysis.labels[name]}, which cannot change with {others} "
            "held fixed."
        )
    return (
        f"The effect of {analysis.labels[name]} is that in the {len(sample):,} rows in which it "
        f"can change with {others} held fixed."
    )


def _why_not_compared(analysis: Analysis, name: str) -> str:
    if not np.ptp(analysis.values(name)):
        return "It has the same value in every row."
    if analysis.sample.is_matched and name in analysis.record.effects.absorbed:
        return matched.NOT_ESTIMABLE
    return (
        restriction(analysis, name)
        or _lone_levels(analysis, name)
        or "It is constant within clusters, so it has no effect within them."
    )


def _lone_levels(analysis: Analysis, name: str) -> str:
    column, codes = analysis.column(name), analysis.record.effects.lone_values.get(name)
    if not codes:
        return ""
    levels = (f"“{level_words(column, level)}”" for level in decoded(column, np.array(codes)))
    return f"No effect is given for {joined(levels)}, since that takes more than one cluster."


def _unshrunk(output: Output, name: str) -> str:
    """Sentences for a predictor that the test finds, although its shrunk intervals hold 0."""
    analysis = output.analysis
    opening = "The test finds an association, but the ensemble's shrunk estimate leaves its"
    found = None if analysis.comparable(name).tie else output.by_regression(name)
    if not (found and found.is_clear and math.isfinite(found.estimate)):
        return f"{opening} size and shape open."
    size = numbers(analysis, found, f"{percent(analysis.level)} CI")
    return (
        f"{opening} size open. Unshrunk, {analysis.words.regression} gives "
        f"{with_article(analysis.words.ratio or 'difference')} of {size} for "
        f"{compared(analysis, name, found)}. The ensemble's estimate follows."
    )


def _has_levels(analysis: Analysis, name: str) -> bool:
    column = analysis.column(name)
    return not column.is_numeric or analysis.data[name].nunique() == 2


def _percentiles(analysis: Analysis, name: str) -> list[float]:
    """The 5th and 95th percentiles if the predictor is followed between those, else none."""
    sample = analysis.comparable(name).sample or analysis.sample
    values, weights = sample.x[:, analysis.schema.names.index(name)], sample.study.weights
    if _has_levels(analysis, name) or not spans_percentiles(values, weights):
        return []
    return quantiles(values, [0.05, 0.95], weights).tolist()


def _stop(value: float | str, percentiles: list[float]) -> str:
    """A contrast's end in words. A turning point is only roughly known, so it is rounded."""
    if not percentiles or not percentiles[0] < float(value) < percentiles[1]:
        return point(float(value))
    decimals = 1 - math.floor(math.log10(percentiles[1] - percentiles[0]))
    return f"about {point(round(float(value), decimals))}"


def compared(analysis: Analysis, name: str, contrast: Contrast, *, is_exact: bool = False) -> str:
    ends = contrast.end, contrast.start
    if _has_levels(analysis, name):
        return " against ".join(level_words(analysis.column(name), end) for end in ends)
    percentiles = [] if is_exact else _percentiles(analysis, name)
    return " against ".join(_stop(end, percentiles) for end in ends)


def numbers(analysis: Analysis, contrast: Contrast, kind: str = "", largest: float = 0) -> str:
    """A contrast as text. A difference takes the decimals of ``largest`` unless far smaller."""
    if analysis.words.ratio:
        return ratio(*contrast[2:], kind=kind)
    size = np.nan_to_num(np.abs(contrast[2:])).max()
    return estimate(*contrast[2:], scale=largest if size < largest < 30 * size else 0, kind=kind)


def _legs(analysis: Analysis, name: str, legs: list[Contrast]) -> str:
    percentiles, texts = _percentiles(analysis, name), list[str]()
    remarks = dict(zip(percentiles, (" (the 5th percentile)", " (the 95th)"), strict=False))
    for previous, leg in zip([None, *legs], legs, strict=False):
        start, end = (
            _stop(value, percentiles) + remarks.pop(float(value), "") for value in leg[:2]
        )
        span = f"{'there' if previous and previous.end == leg.start else start} to {end}"
        texts.append(f"{span} {_change(analysis, leg, '' if texts else analysis.credible)}")
    return f"From {'; from '.join(texts)}."


def _change(analysis: Analysis, leg: Contrast, kind: str) -> str:
    words = analysis.words
    ending = "" if words.quantity_is_plural else "s"
    verb = ("rise" if leg.estimate > 0 else "fall") + ending
    if words.ratio:
        change = verb if leg.is_clear else f"show{ending} no clear change"
        size = f"{with_article(words.ratio)} of {numbers(analysis, leg, kind)}"
        return f"the {words.quantity} {change}, with {size}"
    if not leg.is_clear:
        return f"there is no clear change, at {numbers(analysis, leg, kind)}"
    return f"the {words.quantity} {verb} by {_size(leg, kind)}"


def _levels(analysis: Analysis, name: str, every: list[Contrast]) -> str:
    column, words = analysis.column(name), analysis.words
    shown = [contrast for contrast in every if contrast.is_clear] or every[: len(every) == 1]
    reference = level_words(column, (shown or every)[0].start)
    if not shown:
        return f"Averaged over all rows, no level differs clearly from “{reference}”."
    parts: list[str] = []
    for contrast in sorted(shown, key=lambda found: -abs(found.estimate))[:_MOST_LEVELS_TOLD]:
        kind = "" if parts else analysis.credible
        change = numbers(analysis, contrast, kind)
        if not words.ratio:
            side = f"{'higher' if contrast.estimate > 0 else 'lower'} by {_size(contrast, kind)}"
            change = side if contrast.is_clear else f"not clearly different, at {change},"
        parts.append(f"{change} for “{level_words(column, contrast.end)}”")
    if (n_more := len(shown) - len(parts)) > 0:
        parts.append(f"also differs for {count(n_more, 'other level')}")
    return f"Compared with “{reference}”, the {words.ratio or words.quantity} is {joined(parts)}."


def _size(contrast: Contrast, kind: str) -> str:
    value, lower, upper = contrast[2:]
    return estimate(*((value, lower, upper) if value > 0 else (-value, -upper, -lower)), kind=kind)


def _differences(output: Output) -> Table:
    analysis, lines, records = output.analysis, [], []
    sizes = (abs(contrast.estimate) for every in output.differences.values() for contrast in every)
    text_of = partial(numbers, analysis, largest=max(sizes, default=0))
    for name, contrasts in output.differences.items():
        label = analysis.labels[name]
        if analysis.has_intervals and name not in output.mattering:
            label += f" ({output.only_how(name) if name in output.interacting else 'not clear'})"
        lines += [
            ["" if line else label, compared(analysis, name, contrast), text_of(contrast)]
            for line, contrast in enumerate(contrasts[:_MOST_CONTRASTS])
        ]
        records += [[name, analysis.labels[name], *contrast] for contrast in contrasts]
    data = pd.DataFrame(records, columns=["predictor", "label", "reference", "value", *ESTIMATES])
    if analysis.record.study.n_clusters:
        data["effect"] = data["predictor"].map(analysis.record.effects.label)
    caption = f"Adjusted differences in {analysis.outcome}"
    if measure := analysis.words.ratio:
        stem, caption = analysis.words.ratio_column, f"Adjusted {plural(measure)}"
        data[[stem, f"{stem}_lower", f"{stem}_upper"]] = np.exp(data[ESTIMATES].astype(float))
    title = analysis.titled(sentence(measure or "difference"))
    exposure = analysis.record.exposure
    named = joined(
        analysis.labels[name] for name in analysis.record.unpenalized if name != exposure
    )
    exceptions = f", except for {named}" if named else ""
    note = sentences(
        "One predictor is changed while the others keep their observed values. A numeric predictor "
        "is compared at its 5th and 95th percentiles, or at its extremes if it has few values, and "
        "about where its curve turns. A clear one that shows nothing there gets its clearest "
        "stretch instead.",
        *(restriction(analysis, name) for name in output.differences),
        analysis.effects(data["predictor"]),
        f"The estimates are shrunk towards no difference{exceptions}.",
        "Each interval stands alone. The verdict is a test that adjusts for the number of "
        "predictors, and so asks for more."
        if analysis.has_intervals
        else "",
        "Only the most important predictors are shown."
        if analysis.has_intervals
        and len(output.differences) < len(analysis.labels) - bool(exposure)
        else "",
    )
    shown = pd.DataFrame(lines, columns=["Predictor", "Comparison", title])
    name, n_hidden = output.named("differences"), len(data) - len(shown)
    return Table(name, output.captioned(caption), shown, data, note, 2, n_hidden)
