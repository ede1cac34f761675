"""A contrast's tables of estimates, from its question in coded form."""

from dataclasses import replace
from functools import partial

import numpy as np

from pyrulefit._data.arrays import Floats
from pyrulefit._data.errors import InputWarning, parameter
from pyrulefit._effects.result import ContrastResult, Question, stacked_by_time
from pyrulefit._effects.subgroups import estimable_differences
from pyrulefit._model.summary import tails


def estimated(question: Question, notes: list[InputWarning]) -> ContrastResult:
    """The posterior means and credible intervals, without those that the model cannot support."""
    fitted, (draws, means) = question.fitted, question.draws(question.fitted)
    within = _summarised(draws, question.level)
    between = _summarised(draws[1:] - draws[0], question.level)
    if question.by:
        is_estimable, withheld = estimable_differences(question)
        between[:, ~is_estimable] = np.nan
        within[1:, :, ~is_estimable.any(axis=0)] = np.nan
        if len(question.by) > 1:
            # A cell that borrows the rows of another has too narrow an interval of its own.
            within[1:, :, ~is_estimable.all(axis=0)] = np.nan
        notes = [*notes, *withheld]
    has_no_term = ~draws.any(axis=2) & (question.values[1:] != question.values[0])
    if fitted.ensemble.n_draws and has_no_term.any():
        within[1:, has_no_term] = np.nan
        notes = [*notes, _no_term(question.predictor)]
    table = question.table(within, question.subgroups)
    if means is not None:
        table["mean"] = means[:, 1:].mean(axis=2).ravel()
        table["reference_mean"] = means[:, 0].mean(axis=1).repeat(draws.shape[1])
    table["n_rows"] = np.count_nonzero(question.population.shares, axis=1).repeat(draws.shape[1])
    if question.overlap is not None:
        table["extrapolated"] = question.overlap.shares.ravel()
    if question.effect is not None:
        table["effect"] = question.effect
    return ContrastResult(table, question.table(between, question.subgroups[1:]), notes, question)


def over_times(results: dict[float, ContrastResult]) -> ContrastResult:
    """One result for several times, whose measure is worded without a time."""
    question = next(iter(results.values()))._question
    fitted, measure = question.fitted, question.measure
    target = measure.target._replace(time=None)
    subject = partial(fitted.family.words.mean_name, target=target)
    if measure.kind == "conditional":
        output = fitted.family.outputs[measure.outputs[0]]
        subject = partial(fitted.family.words.subject, output=output)
    worded = replace(
        measure, target=target, subject=subject(fitted.record.outcome_label), subject_given=subject
    )
    return ContrastResult(
        stacked_by_time({time: result.table for time, result in results.items()}),
        stacked_by_time({time: result.between for time, result in results.items()}),
        list({str(note): note for result in results.values() for note in result.notes}.values()),
        replace(question, measure=worded),
        results,
    )


def _summarised(draws: Floats, level: float) -> Floats:
    """The mean and the bounds over the last axis. A single draw is an estimate without bounds."""
    summary = np.full((3, *draws.shape[:2]), np.nan)
    summary[0] = draws.mean(axis=2)
    if draws.shape[2] > 1 and draws.size:
        summary[1:] = np.quantile(draws, tails(level), axis=2)
    return summary


def _no_term(name: str) -> InputWarning:
    return InputWarning(
        f"The model has no term that tells some of these values of {name!r} apart, so it assumes "
        "no effect there, and the interval is withheld.",
        "To estimate it, fit with " + parameter("exposure", name) + ".",
    )
