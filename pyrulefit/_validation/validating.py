"""The rule ensemble against ordinary regression, on rows that none of them has seen."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pyrulefit._data.arrays import Ints
from pyrulefit._data.errors import InputError, parameter
from pyrulefit._data.messages import check_level, warn
from pyrulefit._data.schema import level_label
from pyrulefit._estimators.base import (
    RuleFitModel,
    as_seed,
    family_of,
    fitted_of,
    in_family,
    is_fitted,
)
from pyrulefit._families.family import Family, Feature, Target
from pyrulefit._families.labels import label_array
from pyrulefit._study.arguments import SAMPLING, STUDY_ARGUMENTS, column_of
from pyrulefit._study.study import Study
from pyrulefit._study.training_data import outcome_name
from pyrulefit._validation.calibration import ByModel, Calibration
from pyrulefit._validation.comparison import Comparison
from pyrulefit._validation.folds import evaluate, refit, run_folds
from pyrulefit._validation.held_out import MODELS, HeldOut, Prediction, targets_of
from pyrulefit._validation.landmarks import (
    at_entry,
    landmark_table,
    landmark_targets,
    later_landmarks,
)
from pyrulefit._validation.matched import in_held_out_sets
from pyrulefit._validation.notes import fold_notes, left_out, range_notes, study_notes
from pyrulefit._validation.provenance import refuse_overlap, was_fitted_on
from pyrulefit._validation.rows import Rows, usable_rows
from pyrulefit._validation.scores import MEAN, scale_of, score_tables
from pyrulefit._validation.splits import LEAST_TEST_ROWS, Splits, describe, settle, size_of, splits


def compare_models(
    model: RuleFitModel,
    X: Any,
    y: Any,
    *,
    validation: Any = "auto",
    level: float = 0.95,
    sample_weight: Any = None,
    clusters: Any = None,
    strata: Any = None,
    offset: Any = None,
    person_time: Any = None,
    time: float | None = None,
) -> Comparison:
    """Test a rule ensemble beside its family's ordinary regression, plain and with splines.

    Each split repeats the whole pipeline, imputation and rule growing included, so no held-out
    row informs its own prediction. The model's ``n_jobs``, ``random_state`` and ``verbose``
    apply to the splits too. With ``Surv``'s ``id``, people are held out whole and predicted from
    their row at entry, and again from the row that is current at each of some later landmarks.

    Parameters
    ----------
    model : RuleFitRegressor, RuleFitClassifier or RuleFitSurvival
        Fitted or not. It is left unchanged.
    X, y
        The training rows. Those without an outcome are left out, and so are those with gaps if
        the model has ``missing="drop"``.
    validation : "auto", int, float, splitter or (X_test, y_test), default="auto"
        A number of folds, a share of the rows to hold out, a scikit-learn splitter, or test rows.
        "auto" is five folds for up to 10,000 rows or clusters, and a held-out fifth of more. With
        test rows, a model that was fitted on ``X`` and ``y`` is not fitted again. A third item
        gives their study: ``(X_test, y_test, {"offset": ...})``.
    level : float, default=0.95
        The intervals reflect the sampling of the held-out rows, not of the training rows.
    sample_weight, clusters, strata, offset, person_time : array or str, optional
        As in ``fit``, and by default a fitted model's own. Clusters are held out whole, and are a
        splitter's ``groups``. The scores, the calibration and the regressions are weighted, and
        the intervals are design-based.
    time : float, optional
        The horizon at which a survival model's risks are judged. By default it is a round time
        that at least a quarter of the rows are followed to.

    Returns
    -------
    Comparison

    Examples
    --------
    >>> from pyrulefit import GivenRules, RuleFitRegressor, datasets
    >>> cohort = datasets.load_nhanes().dropna()[:300]
    >>> model = RuleFitRegressor(rules=GivenRules(["age > 60"]), shrinkage="lasso")
    >>> comparison = compare_models(model, cohort[["age", "sex"]], cohort["chol"], validation=3)
    >>> comparison.differences.loc["r2"].index.tolist()
    ['linear', 'splines']
    """
    check_level(level)
    design = {"sample_weight": sample_weight, "clusters": clusters, "strata": strata}
    rows = usable_rows(model, X, y, **design, offset=offset, person_time=person_time)
    return compare_rows(model, rows, validation, level, time)


def compare_rows(
    model: RuleFitModel, rows: Rows, validation: Any, level: float, time: float | None
) -> Comparison:
    """``compare_models`` for rows that ``usable_rows`` has read."""
    family = family_of(model, rows.X, rows.y, rows.study)
    model = in_family(model, family)
    seed = fitted_of(model).record.seed if is_fitted(model) else as_seed(model.random_state)
    has_test_rows = _is_test_set(validation)
    if has_test_rows:
        fitted = model if was_fitted_on(model, rows) else refit(model, rows, random_state=seed)
        tested = _test_rows(fitted, rows, *validation)
        pairs: Splits = [(np.arange(0), np.arange(len(tested)))]
        design = f"a separate test set of {size_of(tested)}"
    else:
        settled = settle(validation, rows)
        tested, pairs = rows, splits(rows, settled, family, seed)
        design = describe(settled, pairs, rows, family)
    order, y = np.concatenate([test for _, test in pairs]), family.code(tested.y)
    horizon = _horizon(family, [rows, tested], time)
    every = HeldOut(family, y[order], _held_out_study(tested, order), horizon)
    entry, landmarks = at_entry(y, tested.study), later_landmarks(y, tested.study, horizon)
    held = entry.held_out(every, order)
    if family.supports(Feature.MATCHED_SETS):
        held = in_held_out_sets(held, pairs)
    _require_contrast(held)
    targets = targets_of(family, horizon)
    asked = targets + landmark_targets(landmarks, horizon)
    if has_test_rows:
        folds = [evaluate(fitted_of(fitted), rows, tested, asked)]
    else:
        folds = run_folds(model, rows, pairs, asked, seed)
    of_every_row = [
        Prediction.joined(parts) for parts in zip(*(f.predictions for f in folds), strict=True)
    ]
    predictions = entry.predictions(of_every_row, order, slice(len(targets)))
    is_scored = entry.is_current[order]
    table = _observed_table(held).set_axis(tested.X.index[order[is_scored]])
    numbers = np.repeat(np.arange(len(folds)) + 1, [len(test) for _, test in pairs])
    table["fold"] = numbers[is_scored]
    calibrations = _calibrations(held, predictions, targets, level, _outcome_label(model, rows))
    for name, prediction in zip(MODELS, predictions, strict=True):
        if not calibrations:
            table[name] = prediction.eta[0]
        for calibration in (models[name] for models in calibrations):
            table[
                name if calibration.output is None else f"{name}: {level_label(calibration.output)}"
            ] = calibration.means
    notes = left_out(tested, "test row" if has_test_rows else "row")
    notes += study_notes(rows.study, held) + fold_notes(folds, family)
    on_range = range_notes(fitted_of(fitted), tested) if has_test_rows else []
    for note in on_range:
        warn(note)
    return Comparison(
        *score_tables(held, predictions, level),
        table.iloc[order[is_scored].argsort(kind="stable")],
        design,
        notes + on_range,
        level,
        horizon,
        landmark_table(landmarks, every, of_every_row, order, level),
        calibrations,
        on_range,
        has_test_rows,
        outcome_name(rows.y),
    )


def _is_test_set(validation: Any) -> bool:
    """Whether it is X, y and perhaps a study, and not a list of scikit-learn's index pairs."""
    is_sequence = isinstance(validation, tuple | list) and len(validation) in (2, 3)
    return is_sequence and not all(isinstance(item, tuple) for item in validation)


def _test_rows(fitted: RuleFitModel, train: Rows, X: Any, y: Any, study: Any = None) -> Rows:
    study = {} if study is None else study
    if not (isinstance(study, dict) and set(study) <= set(STUDY_ARGUMENTS)):
        raise InputError(
            "The third item of " + parameter("validation") + " must be a dict with any of "
            "sample_weight, clusters, strata, offset and person_time."
        )
    # A test set may be another kind of sample, which the notes then say.
    named = {
        name: column for name, column in train.columns.items() if column_of(X, column) is not None
    }
    if study.keys() & {"offset", "person_time"}:
        named = {name: column for name, column in named.items() if name in SAMPLING}
    test = usable_rows(fitted, X, y, STUDY_ARGUMENTS, **named | study)
    if (train.study.offset is None) != (test.study.offset is None):
        raise InputError(
            "The training rows and the test rows must both have an offset, or neither.",
            "Give that of the test rows in the column that was named, or as "
            'validation=(X_test, y_test, {"offset": ...}).',
        )
    if len(test) < LEAST_TEST_ROWS:
        raise InputError(
            f"A test set needs at least {LEAST_TEST_ROWS} usable rows, but has {len(test)}."
        )
    refuse_overlap(fitted_of(fitted), train, test)
    return test


def _horizon(family: Family, tables: list[Rows], time: Any) -> float | None:
    """The horizon of the training rows, or that of the test rows if it is earlier."""
    horizons = [rows.horizon(family, time) for rows in tables]
    return (
        None if horizons[0] is None else min(horizon for horizon in horizons if horizon is not None)
    )


def _held_out_study(rows: Rows, order: Ints) -> Study:
    """The held-out rows' design, in which a row that is held out repeatedly is a cluster."""
    study = rows.study
    if len(np.unique(order)) < len(order) and not study.is_clustered:
        if study.units is None:
            study = replace(study, units=np.arange(len(rows)), unit_strata=np.zeros(len(rows), int))
        study = replace(study, is_clustered=True)
    return study.take(order)


def _require_contrast(held: HeldOut) -> None:
    if held.time is None:
        if not np.ptp(held.observed, axis=1).any():
            raise InputError("The outcome is the same in every held-out row.", "Test on more rows.")
    elif not held.observed.any():
        problem = f"No held-out row has the event by {held.time:g}."
        raise InputError(problem, "Choose a later " + parameter("time") + ".")
    elif not held.shows_survivors:
        problem = f"The held-out rows do not show who is free of the event at {held.time:g}: "
        raise InputError(
            problem + "at some time before it, none of them is at risk.",
            "Choose an earlier "
            + parameter("time")
            + "."
            + (" Or count time from when many have entered." if held.has_delayed_entry else ""),
        )


def _outcome_label(model: RuleFitModel, rows: Rows) -> str:
    return fitted_of(model).record.outcome_label if is_fitted(model) else outcome_name(rows.y)


def _calibrations(
    held: HeldOut, predictions: list[Prediction], targets: list[Target], level: float, outcome: str
) -> list[ByModel]:
    family, found = held.family, list[ByModel]()
    if family.supports(Feature.MATCHED_SETS):
        return found
    for position, target in enumerate(targets):
        is_coded = scale_of(family) is MEAN
        name = (
            family.words.scale_name(outcome)
            if is_coded
            else family.words.mean_name(outcome, target)
        )
        found.append(
            {
                model: Calibration(
                    held, prediction.means[position], level, position, name, target.output
                )
                for model, prediction in zip(MODELS, predictions, strict=True)
            }
        )
    return found


def _observed_table(held: HeldOut) -> pd.DataFrame:
    table = pd.DataFrame(held.y, columns=list(held.family.outcome_columns))
    if len(held.observed) > 1:
        table["observed"] = label_array(held.family.classes)[held.y.astype(int)]
    if "event" in table:
        table["event"] = label_array(held.family.classes)[table["event"].astype(int)]
        table = table[["time", "event", *["entry"] * held.has_delayed_entry]].copy()
    return table
