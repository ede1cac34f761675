"""What a report says of a study with several rows for each person."""

import numpy as np

from pyrulefit._report.analysis import Analysis
from pyrulefit._report.content import Block, paragraph, sentences, warning
from pyrulefit._report.words import joined
from pyrulefit._validation.comparison import Comparison, calibrations_of


def reading(analysis: Analysis) -> str:
    """How the Findings are to be read."""
    texts = []
    if changing := joined(analysis.labels[name] for name in analysis.time_varying):
        texts.append(
            f"The values of {changing} change during follow-up. A hazard ratio compares people by "
            "their current values. Importances are averaged over people as they were at entry. A "
            "predicted risk is that if the values at entry stayed the same, so it is no prognosis."
        )
    alike = [
        name
        for name in analysis.time_varying
        if not np.ptp(analysis.values(name)[analysis.entries])
    ]
    if names := joined(analysis.labels[name] for name in alike):
        texts.append(
            f"At entry everyone is alike in {names}, so the importance there is 0, whatever the "
            "hazard ratio."
        )
    if analysis.study.has_recurrences:
        texts.append(
            "Events recur, so a hazard ratio is a ratio of event rates. A risk is the chance of at "
            "least one event if a person's events are independent, given the predictors. If some "
            "people are more prone to them than that, it is too high."
        )
    return sentences(*texts)


def on_exposure(analysis: Analysis) -> list[Block]:
    """What it means for an exposure that other predictors were measured after entry."""
    others = [name for name in analysis.time_varying if name != analysis.record.exposure]
    if not others:
        return []
    return [
        warning(
            "Adjusted for later values.",
            f"The estimates adjust for {joined(analysis.labels[name] for name in others)} as "
            "measured during follow-up, so they leave out any effect of the exposure that works "
            "through those. No adjusted risks are given: they would hold those predictors at their "
            "values at entry, and so describe nobody who was followed. For risks, and for the "
            "total effect of an exposure that is fixed at entry, adjust only for values at entry.",
        )
    ]


def on_calibration(analysis: Analysis, comparison: Comparison) -> list[Block]:
    """Why risks from entry may be miscalibrated, if they are and the predictors change."""
    if not (analysis.time_varying and calibrations_of(comparison)[0].faults):
        return []
    return [
        paragraph(
            "Some miscalibration is to be expected, and need not mean that the hazard ratios are "
            "wrong. The risks hold each predictor at its value at entry, so they miss any later "
            "rise or fall. For prognosis from entry, fit a model to the values at entry alone."
        )
    ]


def methods(analysis: Analysis) -> str:
    """The Methods' sentences on the intervals and their variance."""
    if analysis.study.people is None:
        return "Each person's rows were equal, and were joined into one."
    if analysis.study.has_recurrences:
        variance = "People stayed at risk after an event, and the variance treated each as a unit."
    elif analysis.study.is_clustered:
        variance = "Each person had at most one event."
    else:
        variance = (
            "People were taken as independent. Each had at most one event, so the partial "
            "likelihood's own variance applies."
        )
    return sentences(
        f"The follow-up of {analysis.size} was divided into {len(analysis):,} intervals, each with "
        "the predictors as they were at its start (the counting-process form of Andersen and "
        "Gill).",
        variance,
        "The table of characteristics, the Shapley values and all mean risks use each person's "
        "first interval. The percentiles of a predictor are those of all intervals.",
        "Crude risks count each interval in the group of its current exposure (Simon and Makuch's "
        "extension of the Kaplan-Meier estimator)."
        if analysis.record.exposure in analysis.time_varying
        else "",
    )
