"""The results in plain sentences, after whatever should make a reader doubt them."""

from collections.abc import Callable, Iterator

from pyrulefit._checks.codings import CODE_FOR_A_GAP, code_for_a_gap
from pyrulefit._data.messages import count
from pyrulefit._model.check import Check
from pyrulefit._report.analysis import Analysis
from pyrulefit._report.content import (
    Block,
    Items,
    Paragraph,
    Section,
    emphasised,
    paragraph,
    sentences,
    warning,
)
from pyrulefit._report.exposure import Exposure
from pyrulefit._report.output import Output
from pyrulefit._report.sections import (
    calibration,
    effects,
    exposure_findings,
    interactions,
    matched,
    people,
    performance,
    subgroup_findings,
)
from pyrulefit._report.subgroups import Subgroups
from pyrulefit._report.words import joined, plural
from pyrulefit._study.effects import BETWEEN, MIXED, WITHIN
from pyrulefit._validation.comparison import Comparison, notes_on_range

_MOST_EFFECTS_TOLD, _LEAST_EFFECTS_TOLD = 6, 2
_MOST_MEMBERS_TOLD = 20
_MEANINGS = {
    WITHIN: "An effect within clusters compares rows of one cluster, so nothing that a cluster "
    "shares can confound it.",
    BETWEEN: "An effect between clusters compares whole clusters, which may differ in other ways.",
    MIXED: "An effect within and between clusters uses both kinds of comparison, so what a cluster "
    "shares can confound it.",
}
_GROUPS = (
    "Each group of predictors below is clearly associated as a whole. Its members are too "
    "correlated to be singled out, as each can stand in for the others:"
)


def section(
    outputs: list[Output],
    exposure: Exposure | None,
    subgroups: list[Subgroups],
    comparison: Comparison | None,
    worded: Callable[[str], str],
) -> Section:
    analysis = outputs[0].analysis
    blocks: list[Block] = [*_warnings(analysis, worded)]
    if exposure is not None:
        is_clear = any(exposure.name in output.mattering for output in outputs)
        blocks += exposure_findings.findings(exposure, is_clear)
        blocks += people.on_exposure(analysis)
    for groups in subgroups:
        blocks += subgroup_findings.findings(groups, is_lead=len(subgroups) == 1)
    if exposure is None or len(analysis.labels) - len(matched.not_estimable(outputs[0])) > 1:
        for output in outputs:
            blocks += _associations(output)
    if design := _design(analysis):
        blocks.append(paragraph(design))
    blocks.append(paragraph(performance.summary(analysis, comparison)))
    if comparison is not None:
        blocks += calibration.findings(comparison)
        blocks += people.on_calibration(analysis, comparison)
        blocks += [
            warning("Beyond the training data.", note) for note in notes_on_range(comparison)
        ]
    return Section("findings", "Findings", [*blocks, _caution(analysis)])


def _warnings(analysis: Analysis, worded: Callable[[str], str]) -> Iterator[Paragraph]:
    if not analysis.fitted.diagnostics.converged:
        yield warning(
            "Provisional.",
            "The sampler has not mixed well, so the intervals and verdicts may change from run to "
            "run. See Diagnostics.",
        )
    for check in _checks(analysis):
        yield warning(f"Check failed: {check.name}.", worded(check.text))
    if analysis.has_intervals and (caveat := analysis.fitted.caveat):
        yield warning("The verdicts have no known error.", worded(caveat))


def _checks(analysis: Analysis) -> list[Check]:
    """The failed checks, with any codes for gaps that an older model was not checked for."""
    checks, columns = list(analysis.fitted.checks or ()), dict(analysis.data.items())
    if (outcome := analysis.outcome_columns.get(analysis.outcome)) is not None:
        columns[analysis.record.outcome] = outcome
    told = {check.columns for check in checks if check.name == CODE_FOR_A_GAP}
    codes = (code_for_a_gap(str(name), values) for name, values in columns.items())
    return [check for check in codes if check and check.columns not in told] + checks


def _associations(output: Output) -> Iterator[Block]:
    analysis, record = output.analysis, output.analysis.record
    is_lead = record.exposure is None and not (analysis.has_outputs or analysis.group_columns)
    text = sentences(headline(output), _interacting(output))
    spans = emphasised("All groups together.", text) if analysis.group_columns else [text]
    yield Paragraph(spans, "lead" if is_lead else "plain")
    most = max(_LEAST_EFFECTS_TOLD, _MOST_EFFECTS_TOLD // analysis.family.n_outputs)
    named = set(record.unpenalized) - {record.exposure, *record.modifiers}
    told = {*_others(output)[:most], *output.interacting[:_LEAST_EFFECTS_TOLD], *named}
    if names := [name for name in output.effects if name in told]:
        units = ", and in the units of the outcome" if not analysis.words.ratio else ""
        yield paragraph(f"With the other predictors held as they are{units}:")
        yield Items(
            [emphasised(f"{analysis.labels[name]}.", effects.told(output, name)) for name in names]
        )
    if {*_others(output), *output.interacting} - told:
        yield paragraph("The others are told under Shape of the associations.")
    if output.clear_groups:
        yield paragraph(_GROUPS)
        members = (map(analysis.labels.__getitem__, group) for group in output.clear_groups)
        yield Items([[f"{joined(labels, _MOST_MEMBERS_TOLD)}."] for labels in members])
    yield paragraph(_the_rest(output), interactions.summary(output))


def _others(output: Output) -> list[str]:
    return [name for name in output.mattering if name != output.analysis.record.exposure]


def headline(output: Output) -> str:
    """The sentence that names the clear predictors, other than any exposure."""
    analysis, target = output.analysis, output.subject
    names = [analysis.labels[n] for n in _others(output)]
    has_exposure = bool(analysis.record.exposure)
    total = len(analysis.labels) - has_exposure - len(matched.not_estimable(output))
    noun = ("other " if has_exposure else "") + "predictor"
    order = ", in order of importance" if len(names) > 1 else ""
    if not analysis.has_intervals:
        if not names:
            return f"The lasso kept no {noun} of {target}."
        kept = f"{len(names):,} of {count(total, noun)}"
        return f"The lasso kept {kept} of {target}{order}: {joined(names)}."
    if not names and (n_groups := len(output.clear_groups)):
        return (
            f"{count(n_groups, 'group')} of predictors {'is' if n_groups == 1 else 'are'} clearly "
            f"associated with {target}, but the predictors are too correlated for any one to be "
            "singled out."
        )
    if not names:
        how = "on its own" if output.interacting else "in these data"
        return f"No {noun} is clearly associated with {target} {how}."
    if total == 1:
        return f"{names[0]} is clearly associated with {target}."
    which = "All" if len(names) == total > 2 else f"{len(names):,} of the"
    return (
        f"{which} {count(total, noun)} {'is' if len(names) == 1 else 'are'} clearly "
        f"associated with {target}{order}: {joined(names)}."
    )


def _interacting(output: Output) -> str:
    by_way = dict[str, list[str]]()
    for name in output.interacting:
        by_way.setdefault(output.only_how(name), []).append(output.analysis.labels[name])
    return " ".join(
        f"{joined(names)} {'is' if len(names) == 1 else 'are'} clear {way}."
        for way, names in by_way.items()
    )


def _the_rest(output: Output) -> str:
    """Sentences on the unclear predictors.

    A near miss is told apart, since an ordinary regression might well call it significant.
    """
    analysis, table = output.analysis, output.importance
    told = [analysis.record.exposure, *(name for group in output.clear_groups for name in group)]
    told += [*matched.not_estimable(output), *output.interacting]
    rest = table[~table["matters"] & ~table.index.isin(told)]
    # An interval that shows a difference is a near miss too, whatever the test says.
    leaning = [name for name, own in output.differences.items() if any(c.is_clear for c in own)]
    rest = rest.assign(
        leans=rest.index.isin(leaning), is_unsteady=rest.index.isin(analysis.unsteady)
    )
    rest = rest.rename(index=analysis.labels)
    if not analysis.has_intervals:
        return f"The lasso left out {joined(rest.index)}." if len(rest) else ""
    # A posterior probability of a direction is like one less a one-sided p-value.
    least = analysis.level if analysis.has_tests else (1 + analysis.level) / 2
    texts, assumption = [], analysis.words.assumption
    if assumption and (unsteady := joined(rest.index[rest["is_unsteady"]])):
        texts.append(f"The effect of {unsteady} {assumption.fault}, and its average is not clear.")
    rest = rest[~rest["is_unsteady"]]
    is_near = (rest["evidence"] >= least) | rest["leans"]
    if near := joined(rest.index[is_near]):
        texts.append(
            f"The evidence for {near} is suggestive, but falls short once the number of "
            "predictors is adjusted for."
        )
    if others := joined(rest.index[~is_near]):
        texts.append(
            f"There is no clear association for {others}, given the other predictors. That does "
            "not show that there is none."
        )
    return " ".join(texts)


def _design(analysis: Analysis) -> str:
    study, effects, texts = analysis.record.study, analysis.record.effects, []
    if study.is_weighted:
        texts.append("All estimates are weighted, so they describe the population of the weights.")
    if analysis.sample.is_matched:
        texts.append(matched.design(analysis))
    elif study.n_clusters:
        used = {effects.label(name) for name in analysis.labels}
        texts += [
            f"The rows are in {study.n_clusters:,} clusters.",
            analysis.effects(analysis.labels),
        ]
        texts += [meaning for label, meaning in _MEANINGS.items() if label in used]
    if study.has_random_intercepts and analysis.family.link.mean_is_share:
        texts.append(
            f"The {plural(analysis.words.ratio or 'effect')} are conditional on a cluster's random "
            "intercept, so they lie further from 1 than those averaged over the population."
        )
    texts.append(people.reading(analysis))
    if study.has_offset:
        texts.append("Predictions are for an offset of 0, such as one unit of time at risk.")
    if "person_time" in analysis.averaging:
        texts.append("Rates are averaged by person-time.")
    return sentences(*texts)


def _caution(analysis: Analysis) -> Paragraph:
    reading = (
        "Shapley values describe how the model predicts, and are not causal effects. Confounding, "
        "selection and reverse causation affect them as they do any regression."
    )
    if analysis.record.exposure is not None:
        reading = (
            "The exposure's estimate is causal only if it was randomised, or if the predictors "
            "hold all its confounders and none of its consequences. The other predictors' "
            "estimates are not causal effects."
        )
    intervals = "CrI is a credible interval, and CI a confidence interval."
    if not analysis.has_intervals:
        intervals = (
            "A lasso fit has no intervals, and a predictor that it kept may be there by chance."
        )
    return Paragraph(emphasised("These are associations.", reading, intervals), "remark")
