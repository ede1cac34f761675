"""Fitting the whole pipeline and its rivals to one split, and predicting its test rows."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from joblib import Parallel, delayed, effective_n_jobs
from joblib.parallel import get_active_backend
from sklearn.exceptions import ConvergenceWarning

from pyrulefit._data.arrays import Floats
from pyrulefit._data.errors import InputError, InputWarning, text_of
from pyrulefit._data.messages import listed
from pyrulefit._data.schema import Schema, level_label
from pyrulefit._estimators.base import RuleFitModel, fitted_of, is_fitted
from pyrulefit._estimators.refitting import for_prediction_only, unfitted_copy
from pyrulefit._families.family import Family, Parameters, Target
from pyrulefit._families.survival.step_estimator import with_step_estimator
from pyrulefit._fit.monitor import monitored, single_threaded_blas
from pyrulefit._model.ensemble import Rows as CodedRows
from pyrulefit._model.fitted import Fitted
from pyrulefit._validation.held_out import Prediction
from pyrulefit._validation.rivals import Regression
from pyrulefit._validation.rows import Rows
from pyrulefit._validation.scores import MEAN, scale_of
from pyrulefit._validation.splits import Splits

_ROWS_PER_COEFFICIENT = 10


class Fold(NamedTuple):
    """Each model's prediction of the held-out rows, and the facts that the notes report."""

    predictions: list[Prediction]
    n_recoded: int
    converged: bool
    is_separated: bool
    is_overfitted: bool
    lacks_exposure: bool = False


@contextmanager
def without_repeated_warnings() -> Iterator[None]:
    """Silence a refit's warnings, which the fit to all rows or the notes give already."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.simplefilter("ignore", InputWarning)
        yield


def run_folds(
    model: RuleFitModel, rows: Rows, pairs: Splits, targets: list[Target], seed: int
) -> list[Fold]:
    """Each fold's predictions, with the cores shared between the folds and their chains."""
    n_cores = effective_n_jobs(model.n_jobs)
    n_at_once = min(n_cores, len(pairs))
    params = {"n_jobs": n_cores // n_at_once, "random_state": seed, "verbose": False}
    # The multiprocessing backend can only return all results at once.
    can_stream = get_active_backend()[0].supports_return_generator
    folds = []
    with monitored("Validating", len(pairs), model.verbose) as monitor, without_repeated_warnings():
        for fold in Parallel(n_at_once, return_as="generator" if can_stream else "list")(
            delayed(_run_fold)(model, rows.take(train), rows.take(test), targets, **params)
            for train, test in pairs
        ):
            folds.append(fold)
            monitor.advance(1)
    return folds


def refit(model: RuleFitModel, train: Rows, **params: Any) -> RuleFitModel:
    """A new fit of the same pipeline to ``train``, pruned again if the model was pruned."""
    is_pruned = is_fitted(model) and fitted_of(model).record.fit_kept < 1
    again = unfitted_copy(model, **params)
    if model.effects == "auto" and train.study.is_survey:
        # The refit is not given the strata, and its weights may be equal.
        again.set_params(effects="population")
    with without_repeated_warnings():
        # Pruning keeps only the interactions that the tests support, so it needs those.
        again = again if is_pruned else for_prediction_only(again)
        _fit(again, train)
        if is_pruned:
            return again.prune(train.X, max_terms=max(1, len(fitted_of(model).ensemble.terms)))
    return again


def _fit(model: RuleFitModel, train: Rows) -> None:
    """Fit the model, with its exposure as an unshrunk predictor if too few clusters have it.

    Holding clusters out can leave one exposed cluster. That gives no interval for the effect, so
    ``fit`` refuses it, but a validation needs only predictions.
    """
    try:
        model.fit(train.X, train.y, **train.fit_arguments())
    except InputError:
        if model.exposure is None or not train.study.is_clustered:
            raise
        given = [] if model.unpenalized is None else model.unpenalized
        others = list(given) if pd.api.types.is_list_like(given) else [given]
        unshrunk = list(dict.fromkeys([*others, model.exposure]))
        model.set_params(exposure=None, modifiers=None, unpenalized=unshrunk)
        model.fit(train.X, train.y, **train.fit_arguments())


def _run_fold(
    model: RuleFitModel, train: Rows, test: Rows, targets: list[Target], **params: Any
) -> Fold:
    try:
        fitted = fitted_of(refit(model, train, **params))
        known, n_recoded = _with_known_levels(fitted.ensemble.schema, train.X, test.X)
        with without_repeated_warnings():
            fold = evaluate(fitted, train, replace(test, X=known), targets)
    except ValueError as error:
        raise InputError(
            f"For validation the model is fitted again on {len(train):,} of the rows, which "
            "failed. " + text_of(error)
        ) from error
    lacks_exposure = model.exposure is not None and fitted.record.exposure is None
    return fold._replace(n_recoded=n_recoded, lacks_exposure=lacks_exposure)


def evaluate(fitted: Fitted, train: Rows, test: Rows, targets: list[Target]) -> Fold:
    """The test rows' predictions by the model, and by regressions fitted to ``train``.

    The regressions see each gap at its expected value, in both sets of rows.
    """
    family, seen, coded = fitted.family, train.coded(fitted), fitted.ensemble.rows(test.X)
    if absent := [t.output for t in targets if t.output not in (None, *family.classes)]:
        raise InputError(f"None of them has the class {listed(absent)}.", "Merge it with another.")
    targets, offset = _in_strata(family, test, targets), _offset(test)
    with single_threaded_blas:
        seen = replace(seen, family=with_step_estimator(family, seen.y, targets))
        rivals = [Regression(seen, splines=splines) for splines in (False, True)]
        predictions = [predict(fitted, coded, test, targets)] + [
            _prediction(
                seen.family, rival.linear_predictor(coded.x) + offset, rival.parameters, targets
            )
            for rival in rivals
        ]
    return Fold(
        predictions,
        n_recoded=0,
        converged=fitted.diagnostics.converged,
        is_separated=any(rival.is_separated for rival in rivals),
        is_overfitted=family.n_informative(seen.y)
        < _ROWS_PER_COEFFICIENT * rivals[1].n_coefficients,
    )


def predict(fitted: Fitted, coded: CodedRows, test: Rows, targets: list[Target]) -> Prediction:
    """A model's prediction of the test rows, whose predictors are ``coded``."""
    if scale_of(fitted.family) is MEAN:
        eta = fitted.mean_linear_predictor(coded.with_gaps) + _offset(test)
        return Prediction(eta, eta)
    eta = fitted.linear_predictor(coded.x) + _offset(test)
    targets = _in_strata(fitted.family, test, targets)
    return Prediction(eta, fitted.means(coded.with_gaps, targets, test.study.offset))


def _offset(rows: Rows) -> Floats | float:
    return 0.0 if rows.study.offset is None else rows.study.offset


def _in_strata(family: Family, rows: Rows, targets: list[Target]) -> list[Target]:
    strata = family.strata_codes(pd.DataFrame(rows.y).get("strata"), len(rows))
    return [target._replace(strata=strata) for target in targets]


def _prediction(
    family: Family, eta: Floats, parameters: Parameters, targets: list[Target]
) -> Prediction:
    if scale_of(family) is MEAN:
        return Prediction(eta, eta)  # Of the coded outcome, which may be a logarithm.
    means = [family.mean(eta[..., None], parameters, target)[:, 0] for target in targets]
    return Prediction(eta, np.array(means))


def _with_known_levels(
    schema: Schema, train: pd.DataFrame, test: pd.DataFrame
) -> tuple[pd.DataFrame, int]:
    """The test rows with each unseen level recoded to the commonest, and how many were."""
    known, is_recoded = test.copy(), np.zeros(len(test), dtype=bool)
    for position, column in enumerate(schema.columns):
        if not column.is_numeric:
            labels = test.iloc[:, position].astype(object).map(level_label, na_action="ignore")
            is_new = (labels.notna() & ~labels.isin(column.levels)).to_numpy()
            commonest = level_label(train.iloc[:, position].mode().iloc[0])
            known.isetitem(position, np.where(is_new, commonest, labels.to_numpy(dtype=object)))
            is_recoded |= is_new
    return known, int(is_recoded.sum())
