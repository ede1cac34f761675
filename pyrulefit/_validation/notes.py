"""The notes of a comparison: excluded rows, extrapolation, the design and the folds' fits."""

from pyrulefit._checks.extrapolation import rows_beyond_range
from pyrulefit._data.messages import count
from pyrulefit._families.family import Family
from pyrulefit._model.fitted import Fitted
from pyrulefit._validation.comparison import SPLINES_OVERFIT
from pyrulefit._validation.folds import Fold
from pyrulefit._validation.held_out import HeldOut
from pyrulefit._validation.rivals import PRIOR_SD_UNDER_SEPARATION
from pyrulefit._validation.rows import Rows

_FEW_CLUSTERS = 10


def left_out(rows: Rows, noun: str) -> list[str]:
    reasons = {"a missing outcome": rows.n_without_outcome, "missing predictors": rows.n_with_gaps}
    return [f"Left out for {reason}: {count(n, noun)}." for reason, n in reasons.items() if n]


def range_notes(fitted: Fitted, test: Rows, noun: str) -> list[str]:
    notes = []
    for name, rows in rows_beyond_range(fitted, fitted.ensemble.encode(test.X)).items():
        low, high = fitted.record.ranges[name]
        notes.append(
            f"In {count(len(rows), noun)}, {name!r} lies outside the range that the model "
            f"was fitted on, {low:g} to {high:g}. Those predictions are extrapolations, and the "
            "scores include them. Look for other units, or a code for a gap."
        )
    return notes


def study_notes(held: HeldOut, had_weights: bool, had_clusters: bool) -> list[str]:
    """Notes on the held-out rows' design, and on what only the training rows had."""
    notes, study = [], held.study
    if had_weights and study.weights is None:
        notes.append("The training rows were weighted, and the test rows were not.")
    if had_clusters and study.units is None:
        notes.append("The training rows had clusters, and the test rows were taken as independent.")
    if 0 < study.n_clusters < _FEW_CLUSTERS:
        notes.append(f"The intervals rest on only {study.n_clusters} clusters, and are rough.")
    if study.people is not None:
        notes.append(
            "Each person's risk is predicted from the values at entry, as if they stayed the "
            "same, and is judged by the first event. Nothing measured later is used. Where values "
            "tend to worsen, such risks are too low."
        )
    if held.has_delayed_entry:
        notes.append(
            "Scores and calibration at the horizon assume that the time of entry is unrelated to "
            "the predictors. The concordance does not."
        )
    return notes


def fold_notes(folds: list[Fold], family: Family) -> list[str]:
    notes = []
    if n_recoded := sum(fold.n_recoded for fold in folds):
        notes.append(
            f"{count(n_recoded, 'held-out row')} had a level that no training row had. All "
            "three models took it for the commonest level."
        )
    if any(fold.is_separated for fold in folds):
        notes.append(
            f"The {family.words.regression} predicted some training rows with certainty "
            "(separation), so its slopes were given a weak normal prior with a standard "
            f"deviation of {PRIOR_SD_UNDER_SEPARATION}."
        )
    if n_lacking := sum(fold.lacks_exposure for fold in folds):
        notes.append(
            f"In {count(n_lacking, 'validated fit')}, too few clusters were left to estimate the "
            "exposure's effect with an interval, so it was fitted as an unshrunk predictor."
        )
    if any(fold.is_overfitted for fold in folds):
        notes.append(SPLINES_OVERFIT)
    if n_poor := sum(not fold.converged for fold in folds):
        notes.append(
            f"The chains mixed poorly in {n_poor} of {count(len(folds), 'validated fit')}."
        )
    return notes
