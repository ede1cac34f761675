"""The results in plain sentences."""

import math

import numpy as np

from pyrulefit._data.files._codes import codes_flag, suspect_codes
from pyrulefit._data.messages import count
from pyrulefit._effects.contrasts import Contrast
from pyrulefit._families.family import Target
from pyrulefit._report._analysis import Analysis
from pyrulefit._report._measures import MEASURE_WORDS
from pyrulefit._report._words import estimate, joined, point, ratio, share, with_article
from pyrulefit._validation.comparison import SPLINES_OVERFIT, Comparison, calibrations_of
from pyrulefit._validation.scores import LINEAR, OURS, SPLINES
from pyrulefit.plots._text import number_text, percent

_MOST_LEVELS_TOLD = 3
_MOST_PAIRS_TOLD = 3
_MOST_MEMBERS_TOLD = 20
_THREE_DECIMALS = 0.5


def headline(a: Analysis) -> str:
    names, total = [a.labels[name] for name in a.mattering], len(a.labels)
    target = a.subject
    if not a.has_intervals:
        if not names:
            return f"The lasso kept no predictor of {target}: it predicts the same for every row."
        order = ", in order of importance" if len(names) > 1 else ""
        kept = f"{len(names):,} of {count(total, 'predictor')}"
        return f"The lasso kept {kept} of {target}{order}: {joined(names)}."
    if not names and a.clear_groups:
        n_groups = len(a.clear_groups)
        return (
            f"{count(n_groups, 'group')} of predictors {'is' if n_groups == 1 else 'are'} clearly "
            f"associated with {target}, but the predictors are too correlated for any one to be "
            "singled out."
        )
    if not names:
        return f"No predictor is clearly associated with {target} in these data."
    if total == 1:
        return f"{names[0]} is clearly associated with {target}."
    verb, order = ("is", "") if len(names) == 1 else ("are", ", in order of importance")
    return (
        f"{len(names):,} of the {total:,} predictors {verb} clearly associated with "
        f"{target}{order}: {joined(names)}."
    )


def group(a: Analysis, names: list[str]) -> str:
    return joined((a.labels[name] for name in names), _MOST_MEMBERS_TOLD)


def forgotten_codes(a: Analysis) -> list[tuple[str, str]]:
    """What was seen, and the flag that mends it, for each column that seems to hold a code."""
    columns = [(str(name), a.labels[name], values) for name, values in a.data.items()]
    found = []
    for name, label, values in [(a.record.outcome, a.outcome, a.outcome_values), *columns]:
        if suspects := suspect_codes(values):
            held = joined(f"{code} in {count(n, 'row')}" for code, n in suspects.items())
            found.append((f"{label} is {held}", codes_flag(name, suspects)))
    return found


def needed_evidence(a: Analysis) -> str:
    return percent(a.explanation._verdict(a.level).attrs["needed"])


def the_rest(a: Analysis) -> str:
    """A near miss is told apart, since an ordinary regression might well call it significant."""
    rest = a.importance[~a.importance["matters"]]
    rest = rest.drop([name for names in a.clear_groups for name in names])
    if not a.has_intervals:
        return f"The lasso left out {joined(rest.index.map(a.labels))}." if len(rest) else ""
    is_near, sentences = rest["evidence"] >= (1 + a.level) / 2, []
    if near := joined(rest.index[is_near].map(a.labels)):
        sentences.append(
            f"The evidence for {near} is suggestive, but falls short once the number of "
            "predictors is allowed for."
        )
    if others := joined(rest.index[~is_near].map(a.labels)):
        sentences.append(
            f"There is no clear association for {others}, given the other predictors. That does "
            "not show that there is none."
        )
    return " ".join(sentences)


def effect(a: Analysis, name: str) -> str:
    """How the prediction changes along one predictor, on average over the others."""
    every = a.effects[name]
    if not every:
        return "It has the same value in every row."
    clear = [contrast for contrast in every if contrast.is_clear]
    if isinstance(every[0].start, str):
        text = _levels(a, clear, every[0].start)
    else:
        points = stops(a, name, every)
        if a.spans_percentiles(name):
            points[0] += " (the 5th percentile)"
            points[-1] += " (the 95th)"
        spans = [f"{points[0]} to {points[1]}", *(f"there to {end}" for end in points[2:])]
        legs = (_leg(a, leg, span, leg is every[0]) for leg, span in zip(every, spans, strict=True))
        text = f"From {'; from '.join(legs)}."
    pairs = a.pairs.index[a.pairs["matters"]] if a.has_intervals else []
    if others := [a.labels[pair[pair[0] == name]] for pair in pairs if name in pair]:
        text += f" This varies with {joined(others)}."
    return text


def stops(a: Analysis, name: str, legs: list[Contrast]) -> list[str]:
    """The ends of a numeric predictor's legs. The data place a turning point only roughly."""
    ends = [float(legs[0].start), *(float(leg.end) for leg in legs)]
    texts = [point(end) for end in ends]
    if a.spans_percentiles(name) and len(legs) > 1:
        decimals = 1 - math.floor(math.log10(ends[-1] - ends[0]))
        texts[1:-1] = [f"about {point(round(end, decimals))}" for end in ends[1:-1]]
    return texts


def _leg(a: Analysis, leg: Contrast, span: str, is_first: bool) -> str:
    kind = f"{percent(a.level)} CrI" * is_first
    ending = "" if a.words.quantity_is_plural else "s"
    verb = ("rise" if leg.estimate > 0 else "fall") + ending
    if a.words.ratio:
        change = verb if leg.is_clear else f"show{ending} no clear change"
        size = f"{with_article(a.words.ratio)} of {ratio(*leg[2:], kind=kind)}"
        return f"{span} the {a.words.quantity} {change}, with {size}"
    if not leg.is_clear:
        return f"{span} there is no clear change, at {estimate(*leg[2:], kind=kind)}"
    return f"{span} the {a.words.quantity} {verb} by {_size(leg, kind)}"


def _levels(a: Analysis, clear: list[Contrast], reference: str) -> str:
    if not clear:
        return f"Averaged over all rows, no level differs clearly from “{reference}”."
    parts: list[str] = []
    for contrast in sorted(clear, key=lambda c: -abs(c.estimate))[:_MOST_LEVELS_TOLD]:
        kind = "" if parts else f"{percent(a.level)} CrI"
        if a.words.ratio:
            change = ratio(*contrast[2:], kind=kind)
        else:
            change = f"{'higher' if contrast.estimate > 0 else 'lower'} by {_size(contrast, kind)}"
        parts.append(f"{change} for “{contrast.end}”")
    if (n_more := len(clear) - len(parts)) > 0:
        parts.append(f"also differs for {count(n_more, 'other level')}")
    return (
        f"Compared with “{reference}”, the {a.words.ratio or a.words.quantity} is {joined(parts)}."
    )


def _size(contrast: Contrast, kind: str) -> str:
    value, lower, upper = contrast[2:]
    return estimate(*((value, lower, upper) if value > 0 else (-value, -upper, -lower)), kind=kind)


def interactions(a: Analysis) -> str:
    if a.pairs.empty:
        return "No rule in the model joins two predictors, so it has no interactions."
    scale = f" on the {a.words.link.replace(' ', '-')} scale" if a.words.link else ""
    if not a.has_intervals:
        pairs = (" × ".join(map(a.labels.__getitem__, pair)) for pair in a.interactions.values)
        names = joined(pairs, _MOST_PAIRS_TOLD)
        return f"The model's interactions{scale}, strongest first, are {names}."
    clear = a.pairs.index[a.pairs["matters"]]
    if clear.empty:
        return f"No interaction between two predictors is clear{scale}."
    told = [f"between {a.labels[first]} and {a.labels[second]}" for first, second in clear]
    if (n_more := len(told) - _MOST_PAIRS_TOLD) > 0:
        told[_MOST_PAIRS_TOLD:] = [f"in {count(n_more, 'weaker pair')}"]
    return f"There is clear evidence of interaction{scale} {', and '.join(told)}."


def performance(a: Analysis, comparison: Comparison | None) -> str:
    if comparison is None:
        return "The model was not validated, so this report says nothing of how well it predicts."
    measure, kind = a.family.measures[0], f"{percent(comparison.level)} CI"
    scores, gains = comparison.scores.loc[measure], comparison.differences.loc[measure]
    value, lower, _ = scores.loc[OURS]
    score = estimate(*scores.loc[OURS], scale=_THREE_DECIMALS, kind=kind)
    words, name = MEASURE_WORDS[measure], a.words.regression
    assert words.skill is not None
    meaning = f"that is not clearly better than {words.skill.trivial}"
    if lower > words.skill.trivial_score:
        meaning = f"it {words.skill.meaning(value)}"
    verdicts = [
        f"{_against(*gains.loc[model])} {text} "
        f"({number_text(scores.at[model, 'estimate'], _THREE_DECIMALS)})"
        for model, text in ((LINEAR, name), (SPLINES, f"{name} with splines"))
    ]
    is_hollow = SPLINES_OVERFIT in comparison.notes and gains.at[SPLINES, "lower"] > 0
    caveat = " The latter has too few rows for its size, so that shows little." if is_hollow else ""
    if "test set" not in comparison.design:
        caveat += f" All other estimates here come from the fit to all {len(a.y):,} rows."
    return (
        f"In {comparison.design}, the model's {words.title} is {score}: {meaning}. "
        f"By this measure it is {verdicts[0]}, and {verdicts[1]}.{caveat}"
    )


def _against(_: float, lower: float, upper: float) -> str:
    return (
        "better than" if lower > 0 else "worse than" if upper < 0 else "not clearly different from"
    )


def calibration(comparison: Comparison) -> str:
    statistics = calibrations_of(comparison)[0].statistics
    risk, observed = statistics.loc[["predicted", "observed"], "estimate"]
    overall = (
        f"In the held-out rows the mean predicted risk is {share(risk)}, and the observed "
        f"risk is {share(observed)}."
    )
    if np.isnan(slope := statistics.loc["slope"].to_numpy()).any():
        return f"{overall} These rows do not determine a calibration slope."
    meaning = "compatible with the ideal of 1"
    if not slope[1] <= 1 <= slope[2]:
        meaning = f"so the predicted risks are too {'extreme' if slope[0] < 1 else 'moderate'}"
    text = estimate(*slope, scale=1, kind=f"{percent(comparison.level)} CI")
    return f"{overall} The calibration slope is {text}, {meaning}."


def person(a: Analysis, row: int) -> str:
    """One row's mean response, beside that at the baseline and what was observed."""
    at_baseline = np.full((1, 1, 1), a.explanation.baseline)
    baseline = a.family.mean(at_baseline, a.ensemble.auxiliary_estimates, Target()).item()
    spread = 0.0 if a.words.mean_is_share else float(a.outcome_values.std(ddof=0))

    def text(mean: float) -> str:
        return share(mean) if a.words.mean_is_share else number_text(mean, spread)

    prediction = text(a.fitted.mean(a.x[[row]]).item())
    if a.has_intervals:
        lower, upper = a.model.predict_interval(a.X.iloc[[row]], level=a.level)
        prediction += f" ({percent(a.level)} CrI {text(lower.iloc[0])} to {text(upper.iloc[0])})"
    against = f"a baseline of {text(baseline)}, the mean prediction"
    if a.words.link:
        against = f"{text(baseline)} at the baseline, the mean {a.words.link}"
    if a.events is None:
        observed = f"The observed value is {text(a.outcome_values[row])}."
    else:
        observed = f"The event was {'' if a.events[row] else 'not '}observed."
    return f"The {a.words.prediction} is {prediction}, against {against}. {observed}"
