"""External validation: a fitted model on new rows, without its training rows and without R."""

from dataclasses import replace
from typing import Any

import numpy as np

from pyrulefit._data.errors import InputError, either
from pyrulefit._data.messages import check_level, count, warn
from pyrulefit._estimators.base import RuleFitModel, check_model, fitted_of
from pyrulefit._families.family import Family
from pyrulefit._families.survival.cox import Cox
from pyrulefit._families.survival.follow_up import FollowUp
from pyrulefit._fit.monitor import single_threaded_blas
from pyrulefit._model.fitted import Fitted
from pyrulefit._model.new_outcome import absent_causes, check_new_outcome, outcome_digest
from pyrulefit._model.provenance import differing_arguments
from pyrulefit._study.arguments import SAMPLING
from pyrulefit._study.people import outcomes_of_people
from pyrulefit._study.sample import Sample
from pyrulefit._validation.case_mix import case_mix_table
from pyrulefit._validation.censoring import horizon_of
from pyrulefit._validation.comparison import Comparison
from pyrulefit._validation.folds import predict
from pyrulefit._validation.given_rivals import checked_rivals, rival_prediction
from pyrulefit._validation.held_out import OURS
from pyrulefit._validation.notes import left_out, range_notes, study_notes
from pyrulefit._validation.rows import Rows, usable_rows
from pyrulefit._validation.scores import RISK, scale_of
from pyrulefit._validation.scoring import Scoring, as_one_split
from pyrulefit._validation.splits import LEAST_TEST_ROWS, size_of


def validate(
    model: RuleFitModel,
    X: Any,
    y: Any,
    *,
    time: float | None = None,
    rivals: Any = None,
    level: float = 0.95,
    sample_weight: Any = None,
    clusters: Any = None,
    strata: Any = None,
    offset: Any = None,
    person_time: Any = None,
) -> Comparison:
    """The discrimination, calibration and net benefit of a fitted model on new rows.

    Nothing is fitted again, so a loaded model is enough, and no R is needed.

    Parameters
    ----------
    model : fitted RuleFitRegressor, RuleFitClassifier or RuleFitSurvival
    X, y
        Rows that the model has not seen. Those without an outcome are left out, and gaps in the
        predictors are treated as the model's ``missing`` says.
    time : float, optional
        The horizon at which a survival model's risks are judged. By default it is a round time
        that at least a quarter of the new rows are followed to, within the model's own follow-up.
    rivals : dict, optional
        Other predictions by name, each with a value for every row of ``X``: the expected outcome,
        the probability of the event, or the risk by ``time``. With several classes each has a
        column for each class, named after it or in the order of ``classes_``. For a lognormal
        outcome they are medians, and for matched sets relative log odds. A rival may also be a
        fitted model of this library.
    level : float, default=0.95
    sample_weight, clusters, strata, offset, person_time : array or str, optional
        As in ``fit``, for the new rows. By default they are the columns that the fit named. The
        new rows need an offset if the fit had one, and may have a sampling design of their own.

    Returns
    -------
    Comparison
        Its ``case_mix`` says how the new rows differ from the training rows.

    Examples
    --------
    >>> from pyrulefit import GivenRules, RuleFitClassifier, datasets
    >>> cohort = datasets.load_nhanes().dropna().query("diabetes != 'borderline'")
    >>> old, new = cohort[:1000], cohort[1000:]
    >>> model = RuleFitClassifier(rules=GivenRules(["age > 60"]), shrinkage="lasso", random_state=1)
    >>> model = model.fit(old[["age", "bmi"]], old["diabetes"])
    >>> result = validate(model, new, new["diabetes"], rivals={"age": new["age"] / 400})
    >>> result.scores.loc["auc"].index.tolist()
    ['rule ensemble', 'age']
    """
    check_model(model)
    check_level(level)
    fitted = fitted_of(model)
    family, record = fitted.family, fitted.record
    rivals = checked_rivals(rivals, family, time)
    design = {"sample_weight": sample_weight, "clusters": clusters, "strata": strata}
    rows = usable_rows(model, X, y, SAMPLING, **design, offset=offset, person_time=person_time)
    if len(rows) < LEAST_TEST_ROWS:
        problem = f"A validation needs at least {LEAST_TEST_ROWS} usable rows, but has {len(rows)}."
        raise InputError(problem, "Give more rows.")
    check_new_outcome(fitted, rows.y, rows.study)
    coded = fitted.ensemble.rows(rows.X)
    sample = Sample(fitted.ensemble.schema, coded.given, family.code(rows.y), family, rows.study)
    _refuse_training_rows(fitted, sample, rows)
    scoring = Scoring(family, rows, as_one_split(rows), _horizon(family, sample, time))
    with single_threaded_blas:
        predictions = {OURS: predict(fitted, coded, rows, scoring.asked)}
        for name, given in rivals.items():
            predictions[name] = rival_prediction(name, given, X, rows, scoring)
    found = scoring.comparison(predictions, level, record.outcome_label, _design(rows))
    on_range = range_notes(fitted, rows, "new row")
    doubts = on_range + _reversed(found, family) + absent_causes(family, sample.y)
    if record.recalibration and record.recalibration["digest"] == outcome_digest(sample):
        doubts.append(
            "The model was recalibrated on these very rows, so its calibration here is no test."
        )
    for note in doubts:
        warn(note)
    notes = left_out(rows, "row")
    if n_filled := int(np.isnan(coded.given).any(axis=1).sum()):
        notes.append(
            f"Gaps in {count(n_filled, 'row')} were filled in from each row's other predictors, "
            "as the model fills any new row's."
        )
    notes += study_notes(scoring.held, record.study.is_weighted, record.study.n_clusters > 0)
    return replace(
        found,
        predictions=found.predictions.drop(columns="fold"),
        notes=notes + doubts,
        case_mix=case_mix_table(fitted, sample),
        _notes_on_range=on_range,
        _used_test_set=True,
    )


def _refuse_training_rows(fitted: Fitted, sample: Sample, rows: Rows) -> None:
    if len(rows) != fitted.record.n_rows:
        return
    differing = differing_arguments(fitted, sample.x, fitted.family.code(rows.y), rows.study)
    if "X" not in differing and "y" not in differing:
        raise InputError(
            "These are the rows that the model was fitted on, so they would flatter it.",
            "Give rows that it has not seen, or cross-validate with "
            + either("compare_models.", "pyrulefit report."),
        )


def _horizon(family: Family, sample: Sample, time: Any) -> float | None:
    y = outcomes_of_people(sample.y, sample.study)
    if time is None and isinstance(family, Cox):
        rows = FollowUp.of(y)
        end = np.array(family.ends)[rows.stratum].min()
        within = rows._replace(time=rows.time.clip(max=end), cause=rows.cause * (rows.time <= end))
        if not (within.cause == 1).any():
            raise InputError(
                f"No new row has the event by {end:g}, when the model's follow-up ends.",
                "Check the status, and that the times are in the model's units.",
            )
        y = within.coded()
    return horizon_of(family, y, time)


def _design(rows: Rows) -> str:
    study = rows.study
    n_clusters = 0 if study.clusters_are_people else study.n_clusters
    sample = "a weighted external sample" if study.weights is not None else "an external sample"
    return f"{sample} of {size_of(rows)}" + (f" in {n_clusters:,} clusters" if n_clusters else "")


def _reversed(comparison: Comparison, family: Family) -> list[str]:
    """Notes on the models that rank the rows clearly worse than chance."""
    if scale_of(family) is not RISK:
        return []
    scores = comparison.scores.loc[family.measures[0]]
    return [
        f"The predictions of {name!r} rank the rows worse than chance. Check how the outcome is "
        "coded, and that they are risks of the event and not chances of staying free of it."
        for name in scores.index[scores["upper"] < 0.5]
    ]
