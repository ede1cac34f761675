"""The rule ensemble against ordinary regression, on rows that none of them has seen."""

from dataclasses import replace
from typing import Any

from pyrulefit._data.errors import InputError, parameter
from pyrulefit._data.messages import check_level, warn
from pyrulefit._estimators.base import RuleFitModel, as_seed, fitted_of, is_fitted
from pyrulefit._estimators.refitting import family_of, in_family
from pyrulefit._families.family import Family
from pyrulefit._study.arguments import SAMPLING, STUDY_ARGUMENTS, column_of
from pyrulefit._study.training_data import outcome_name
from pyrulefit._validation.comparison import Comparison
from pyrulefit._validation.folds import evaluate, refit, run_folds
from pyrulefit._validation.held_out import MODELS, Prediction
from pyrulefit._validation.notes import fold_notes, left_out, range_notes, study_notes
from pyrulefit._validation.provenance import refuse_overlap, was_fitted_on
from pyrulefit._validation.rows import Rows, usable_rows
from pyrulefit._validation.scoring import Scoring, as_one_split
from pyrulefit._validation.splits import LEAST_TEST_ROWS, describe, settle, size_of, splits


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
        pairs = as_one_split(tested)
        design = f"a separate test set of {size_of(tested)}"
    else:
        settled = settle(validation, rows)
        tested, pairs = rows, splits(rows, settled, family, seed)
        design = describe(settled, pairs, rows, family)
    scoring = Scoring(family, tested, pairs, _horizon(family, [rows, tested], time))
    if has_test_rows:
        folds = [evaluate(fitted_of(fitted), rows, tested, scoring.asked)]
    else:
        folds = run_folds(model, rows, pairs, scoring.asked, seed)
    by_model = zip(*(fold.predictions for fold in folds), strict=True)
    predictions = dict(zip(MODELS, map(Prediction.joined, by_model), strict=True))
    study = rows.study
    had_clusters = study.is_clustered and not study.clusters_are_people
    notes = left_out(tested, "test row" if has_test_rows else "row")
    notes += study_notes(scoring.held, study.weights is not None, had_clusters)
    on_range = range_notes(fitted_of(fitted), tested, "test row") if has_test_rows else []
    for note in on_range:
        warn(note)
    return replace(
        scoring.comparison(predictions, level, _outcome_label(model, rows), design),
        notes=notes + fold_notes(folds, family) + on_range,
        _notes_on_range=on_range,
        _used_test_set=has_test_rows,
        _regression=family.words.regression,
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


def _outcome_label(model: RuleFitModel, rows: Rows) -> str:
    return fitted_of(model).record.outcome_label if is_fitted(model) else outcome_name(rows.y)
