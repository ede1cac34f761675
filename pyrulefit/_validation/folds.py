"""Splitting the rows, and fitting the whole pipeline and its rivals to one split."""

import warnings
from dataclasses import replace
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from pyrulefit._data.arrays import Floats, Ints
from pyrulefit._data.errors import InputError, either, parameter, text_of
from pyrulefit._data.messages import count
from pyrulefit._data.schema import Schema, level_label
from pyrulefit._families.family import Family, Target
from pyrulefit._models.fitted import Fitted
from pyrulefit._models.monitor import single_threaded_blas
from pyrulefit._models.rulefit import RuleFitModel, fitted_of
from pyrulefit._validation.rivals import Regression
from pyrulefit._validation.rows import Rows, is_fitted
from pyrulefit._validation.scores import Prediction

LEAST_TEST_ROWS = 10
_LEAST_OF_A_CLASS = 5
_MOST_ROWS_FOR_FOLDS = 10_000
_AUTO_FOLDS, _AUTO_SHARE = 5, 0.2
_ROWS_PER_COEFFICIENT = 10
_GO_WITHOUT = either("go without validation.", "go without, by " + parameter("no_validation") + ".")


class Fold(NamedTuple):
    """Held-out outcomes, each model's prediction of them, and what went amiss."""

    observed: Floats
    predictions: list[Prediction]
    n_recoded: int
    converged: bool
    is_separated: bool
    is_overfitted: bool


def settle(validation: Any, n_rows: int) -> int | float:
    """A number of folds or a held-out share. A fifth of many rows is enough, and is one fit."""
    if isinstance(validation, str) and validation == "auto":
        return _AUTO_FOLDS if n_rows <= _MOST_ROWS_FOR_FOLDS else _AUTO_SHARE
    if isinstance(validation, Integral) and 2 <= int(validation) <= n_rows:
        return int(validation)
    if isinstance(validation, Real) and 0 < float(validation) < 1:
        return float(validation)
    raise InputError(
        parameter("validation")
        + f' must be "auto", a number of folds from 2 to {n_rows:,}, a share of the rows '
        f"between 0 and 1, or a pair (X_test, y_test), not {validation!r:.60}."
    )


def splits(rows: Rows, design: int | float, family: Family, seed: int) -> list[tuple[Ints, Ints]]:
    """The training and test rows of each split, with the outcome's classes spread evenly."""
    n_tested = len(rows) if isinstance(design, int) else design * len(rows)
    if n_tested < LEAST_TEST_ROWS:
        raise InputError(
            f"Validation needs at least {LEAST_TEST_ROWS} rows to test on, but would have "
            f"{n_tested:.0f}.",
            "Test on more rows, or " + _GO_WITHOUT,
        )
    if (strata := family.split_strata(family.code(rows.y))) is not None:
        # Numbered by first appearance, so that the choice of the event changes no split.
        strata = pd.factorize(strata)[0]
        least = max(_LEAST_OF_A_CLASS, design) if isinstance(design, int) else _LEAST_OF_A_CLASS
        if (n_rarer := np.bincount(strata).min()) < least:
            raise InputError(
                f"The rarer class of the outcome has {count(n_rarer, 'row')}, and this "
                f"validation needs {least}.",
                "Use fewer folds, or " + _GO_WITHOUT,
            )
    if isinstance(design, float):
        return [rows.study.holdout(len(rows), design, seed, strata)]
    return rows.study.folds(len(rows), design, seed, strata)


def refit(model: RuleFitModel, train: Rows, **params: Any) -> RuleFitModel:
    """The same pipeline from scratch, with the choice of terms if the model was pruned."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # The comparison's notes tell of it.
        fitted = clone(model).set_params(**params)
        fitted._needs_verdict = False
        fitted.fit(train.X, train.y)
    if is_fitted(model) and model.fit_kept_ < 1:
        return fitted.prune(train.X, max_terms=max(1, len(model.terms_)))
    return fitted


def run_fold(model: RuleFitModel, train: Rows, test: Rows, **params: Any) -> Fold:
    try:
        fitted = fitted_of(refit(model, train, **params))
    except ValueError as error:
        raise InputError(
            f"For validation the model is fitted again on {len(train):,} of the rows, which "
            "failed. " + text_of(error)
        ) from error
    known, n_recoded = _with_known_levels(fitted.ensemble.schema, train.X, test.X)
    return evaluate(fitted, train, replace(test, X=known))._replace(n_recoded=n_recoded)


def evaluate(fitted: Fitted, train: Rows, test: Rows) -> Fold:
    """The regressions see the model's own rows, with gaps filled as it fills a new row's."""
    seen, new = train.coded(fitted), test.coded(fitted)
    with single_threaded_blas:
        rivals = [Regression(seen, splines=splines) for splines in (False, True)]
        models: list[Fitted | Regression] = [fitted, *rivals]
        etas = [model.linear_predictor(new.x) + new.offset for model in models]
    family, parameters = fitted.family, fitted.ensemble.auxiliary_estimates
    n_needed = _ROWS_PER_COEFFICIENT * rivals[1].n_coefficients
    return Fold(
        new.y,
        [Prediction(eta, family.mean(eta[..., None], parameters, Target())[:, 0]) for eta in etas],
        n_recoded=0,
        converged=fitted.diagnostics.converged,
        is_separated=any(rival.is_separated for rival in rivals),
        is_overfitted=family.n_informative(seen.y) < n_needed,
    )


def _with_known_levels(
    schema: Schema, train: pd.DataFrame, test: pd.DataFrame
) -> tuple[pd.DataFrame, int]:
    """A level that only held-out rows have becomes the commonest, so that no row is lost."""
    known, is_recoded = test.copy(), np.zeros(len(test), dtype=bool)
    for position, column in enumerate(schema.columns):
        if not column.is_numeric:
            labels = test.iloc[:, position].astype(object).map(level_label, na_action="ignore")
            is_new = (labels.notna() & ~labels.isin(column.levels)).to_numpy()
            commonest = level_label(train.iloc[:, position].mode().iloc[0])
            known.isetitem(position, np.where(is_new, commonest, labels.to_numpy(dtype=object)))
            is_recoded |= is_new
    return known, int(is_recoded.sum())
