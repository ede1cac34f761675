"""How well the model predicts rows that it has not seen, beside ordinary regression."""

import pandas as pd

from pyrulefit._drawing.text import number_text, percent
from pyrulefit._report.analysis import Analysis
from pyrulefit._report.content import Block, Paragraph, Section, Table, paragraph, sentences
from pyrulefit._report.measures import MEASURE_WORDS, directions
from pyrulefit._report.sections import calibration
from pyrulefit._report.sections.sources import Citations
from pyrulefit._report.words import difference, estimate, share
from pyrulefit._validation.comparison import (
    NO_CALIBRATION,
    SPLINES_OVERFIT,
    Comparison,
    calibrations_of,
    has_regressions,
    has_risks,
    measures_of,
    model_titles,
    used_test_set,
)
from pyrulefit._validation.held_out import LINEAR, OURS, SPLINES

THREE_DECIMALS = 0.5


def section(analysis: Analysis, comparison: Comparison | None) -> Section:
    blocks: list[Block] = [paragraph(summary(analysis, comparison))]
    if comparison is not None:
        blocks += details(comparison)
    return Section("performance", "Performance", blocks)


def details(comparison: Comparison) -> list[Block]:
    """The tables and figures, which a report on new rows has too."""
    blocks: list[Block] = [_scores(comparison)]
    blocks += [Paragraph([note], "note") for note in comparison.notes]
    if comparison.landmarks is not None:
        blocks.append(_landmarks(comparison, comparison.landmarks))
    if not calibrations_of(comparison):
        return [*blocks, paragraph(NO_CALIBRATION)]
    return [*blocks, *calibration.blocks(comparison)]


def summary(analysis: Analysis, comparison: Comparison | None) -> str:
    if comparison is None:
        return "The model was not validated, so this report says nothing of how well it predicts."
    measure, name = analysis.family.measures[0], analysis.words.regression
    scores, gains = comparison.scores.loc[measure], comparison.differences.loc[measure]
    first, second = (against(*gains.loc[model]) for model in (LINEAR, SPLINES))
    plain, curved = (
        number_text(scores.at[model, "estimate"], THREE_DECIMALS) for model in (LINEAR, SPLINES)
    )
    rivals = f"{first} {name} ({plain}), and {second} {name} with splines ({curved})"
    if first == second:
        rivals = f"{first} {name}, whether plain ({plain}) or with splines ({curved})"
    is_hollow = SPLINES_OVERFIT in comparison.notes and gains.at[SPLINES, "lower"] > 0
    return sentences(
        headline(comparison, measure),
        f"By this measure it is {rivals}.",
        "These predictions use only what was known at entry." if analysis.time_varying else "",
        "The latter has too few rows for its size, so that shows little." if is_hollow else "",
        f"All other estimates here come from the fit to all {analysis.size}."
        if not used_test_set(comparison)
        else "",
    )


def headline(comparison: Comparison, measure: str) -> str:
    """The sentence on the model's score by one measure, and on what that score means."""
    words, (value, lower, upper) = MEASURE_WORDS[measure], comparison.scores.loc[measure].loc[OURS]
    assert words.skill is not None
    kind = f"{percent(comparison.level)} CI"
    score = estimate(value, lower, upper, scale=THREE_DECIMALS, kind=kind)
    meaning = f"that is not clearly better than {words.skill.trivial}"
    if lower > words.skill.trivial_score:
        meaning = f"it {words.skill.meaning(value)}"
    return f"In {comparison.design}, the model's {words.phrase} is {score}: {meaning}."


def against(_: float, lower: float, upper: float) -> str:
    if lower > 0:
        return "better than"
    return "worse than" if upper < 0 else "not clearly different from"


def _scores(comparison: Comparison) -> Table:
    models = model_titles(comparison, with_splines=True)
    interval = f"({percent(comparison.level)} CI)"
    gains = comparison.differences.rename_axis(["measure", "model"]).add_prefix("difference_")
    data, lines = comparison.scores.join(gains).reset_index(), []
    for measure, model, *numbers in data.itertuples(index=False):
        words = MEASURE_WORDS[measure]
        scale = words.size or numbers[0]
        # A difference is small beside a score in the outcome's units, and needs one more digit.
        gain = "" if model == OURS else difference(*numbers[3:], scale=words.size or scale / 10)
        title = words.title if model == OURS else ""
        lines.append([title, models[model], estimate(*numbers[:3], scale=scale), gain])
    header = ["Measure", "Model", f"Score {interval}", f"Ensemble minus this model {interval}"]
    horizon = (
        comparison.time and f"The horizon is time {comparison.time:g}. Scores adjust for censoring."
    )
    note = sentences(directions(measures_of(comparison)), horizon or None)
    rows = "rows that no model had seen" if has_regressions(comparison) else "the new rows"
    shown = pd.DataFrame(lines, columns=header).iloc[:, : 4 if len(models) > 1 else 3]
    return Table("performance", f"Performance on {rows}.", shown, data, note, n_text=2)


def _landmarks(comparison: Comparison, scores: pd.DataFrame) -> Table:
    present, lines = scores.index.unique("model"), []
    models = {name: title for name, title in model_titles(comparison).items() if name in present}
    measures = [MEASURE_WORDS[name] for name in measures_of(comparison)]
    for time in scores.index.unique("landmark"):
        for model, title in models.items():
            own = scores.xs((time, model), level=["landmark", "model"])
            sizes = [f"{time:g}", *(f"{own[n].iloc[0]:,}" for n in ("n_at_risk", "n_events"))]
            observed, predicted = (share(own[name].iloc[0]) for name in ("observed", "predicted"))
            numbers = own[["estimate", "lower", "upper"]].to_numpy()
            cells = [
                estimate(*row, scale=words.size or row[0])
                for words, row in zip(measures, numbers, strict=True)
            ]
            lines.append(
                [*([*sizes, observed] if model == OURS else [""] * 4), title, predicted, *cells]
            )
    header = ["Landmark", "At risk", "Events", "Observed risk", "Model", "Predicted risk"]
    header += [words.title for words in measures]
    note = (
        "The people at risk at each landmark are predicted from their latest values by then. "
        f"Events and risks are those up to the horizon, time {comparison.time:g}. Brackets hold "
        f"{percent(comparison.level)} confidence intervals."
    )
    caption, shown = "Performance from later landmarks.", pd.DataFrame(lines, columns=header)
    return Table("landmarks", caption, shown, scores.reset_index(), note, n_text=5)


def methods(analysis: Analysis, comparison: Comparison | None, cite: Citations) -> str:
    if comparison is None:
        return "Predictive performance was not assessed."
    measures = (MEASURE_WORDS[name] for name in analysis.family.measures)
    special = "".join(
        cite(f", by {words.method[0]} for the {words.title}", words.method[1])
        for words in measures
        if words.method and analysis.study.is_simple
    )
    return sentences(
        f"Performance was assessed in {comparison.design}. No step of the fit, rule growing "
        "included, saw the rows that it was tested on. We compared it with "
        f"{analysis.words.regression} on the same rows, without interactions, both plain and with "
        "a natural cubic spline of up to four knots for each numeric predictor. Confidence "
        "intervals (CI) of the scores and of their paired differences reflect the sampling of "
        f"the held-out rows{special}.",
        None
        if comparison.time is None
        else f"Risks were judged at time {comparison.time:g}, with inverse probability of "
        "censoring weights.",
        "People were held out whole. At entry and at each later landmark, those at risk were "
        "predicted from the values known by then."
        if analysis.study.people is not None
        else None,
        "The calibration slope is that of the outcome's regression on the prediction, on the link "
        "scale. For the intercept that slope was fixed at 1."
        if calibrations_of(comparison)
        else "Each case was compared only with the controls of its own set.",
        cite("Net benefit was assessed by decision curve analysis", "decision") + "."
        if has_risks(comparison)
        else None,
    )
