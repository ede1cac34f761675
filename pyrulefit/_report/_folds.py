"""Splitting the rows, and fitting the whole pipeline and its rivals to one split."""

import warnings
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import clone, is_classifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import KFold, StratifiedKFold, train_test_split

from pyrulefit._data.arrays import Floats, Ints
from pyrulefit._data.messages import count
from pyrulefit._data.schema import level_label
from pyrulefit._models.monitor import single_threaded_blas
from pyrulefit._models.rulefit import RuleFitModel
from pyrulefit._report._regression import Regression
from pyrulefit._report._rows import Rows, coded_outcome, is_fitted

LEAST_TEST_ROWS = 10
_LEAST_OF_A_CLASS = 5
_MOST_ROWS_FOR_FOLDS = 10_000
_AUTO_FOLDS, _AUTO_SHARE = 5, 0.2
_ROWS_PER_COEFFICIENT = 10


class Fold(NamedTuple):
    """Held-out outcomes, each model's fit to them (log odds if binary), and what went amiss."""

    observed: Floats
    fits: Floats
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
    raise ValueError(
        f'validation must be "auto", a number of folds from 2 to {n_rows:,}, a share of the rows '
        f"between 0 and 1, or a pair (X_test, y_test), not {validation!r:.60}."
    )


def splits(rows: Rows, design: int | float, binary: bool, seed: int) -> list[tuple[Ints, Ints]]:
    """The training and test places of each split. A yes/no outcome is spread evenly."""
    places, strata = np.arange(len(rows)), pd.factorize(rows.y)[0] if binary else None
    n_tested = len(rows) if isinstance(design, int) else design * len(rows)
    if n_tested < LEAST_TEST_ROWS:
        raise ValueError(
            f"Validation needs at least {LEAST_TEST_ROWS} rows to test on, but would have "
            f"{n_tested:.0f}. Test on more rows, or go without validation."
        )
    if strata is not None:
        least = max(_LEAST_OF_A_CLASS, design) if isinstance(design, int) else _LEAST_OF_A_CLASS
        if (n_rarer := np.bincount(strata).min()) < least:
            raise ValueError(
                f"The rarer class of the outcome has {count(n_rarer, 'row')}, and this "
                f"validation needs {least}. Use fewer folds, or go without validation."
            )
    if isinstance(design, float):
        train, test = train_test_split(places, test_size=design, stratify=strata, random_state=seed)
        return [(np.sort(train), np.sort(test))]
    splitter = StratifiedKFold if binary else KFold
    return list(splitter(design, shuffle=True, random_state=seed).split(places, strata))


def refit(model: RuleFitModel, train: Rows, **params: Any) -> RuleFitModel:
    """The same pipeline from scratch, with the choice of terms if the model was pruned."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # The comparison's notes tell of it.
        fitted = clone(model).set_params(**params).fit(train.X, train.y)
    if is_fitted(model) and model.fit_kept_ < 1:
        return fitted.prune(train.X, max_terms=max(1, len(model.terms_)))
    return fitted


def run_fold(model: RuleFitModel, train: Rows, test: Rows, **params: Any) -> Fold:
    try:
        fitted = refit(model, train, **params)
    except ValueError as error:
        raise ValueError(
            f"For validation the model is fitted again on {len(train):,} of the rows, which "
            f"failed. {error}"
        ) from error
    known, n_recoded = _with_known_levels(fitted, train.X, test.X)
    return evaluate(fitted, train, Rows(known, test.y))._replace(n_recoded=n_recoded)


def evaluate(fitted: RuleFitModel, train: Rows, test: Rows) -> Fold:
    """The regressions see the model's own rows, with gaps filled as it fills a new row's."""
    ensemble, binary = fitted._ensemble, is_classifier(fitted)
    x, new, y = ensemble.rows(train.X).x, ensemble.rows(test.X).x, coded_outcome(fitted, train.y)
    with single_threaded_blas:
        rivals = [
            Regression(ensemble.schema, x, y, binary=binary, splines=splines)
            for splines in (False, True)
        ]
        fits = np.column_stack([ensemble.predict(new), *(rival.predict(new) for rival in rivals)])
    n_informative = min(y.sum(), (1 - y).sum()) if binary else len(y)
    return Fold(
        coded_outcome(fitted, test.y),
        fits,
        n_recoded=0,
        converged=fitted.diagnostics().converged,
        is_separated=any(rival.is_separated for rival in rivals),
        is_overfitted=n_informative < _ROWS_PER_COEFFICIENT * rivals[1].n_coefficients,
    )


def _with_known_levels(
    fitted: RuleFitModel, train: pd.DataFrame, test: pd.DataFrame
) -> tuple[pd.DataFrame, int]:
    """A level that only held-out rows have becomes the commonest, so that no row is lost."""
    known, is_recoded = test.copy(), np.zeros(len(test), dtype=bool)
    for place, column in enumerate(fitted._ensemble.schema.columns):
        if not column.is_numeric:
            labels = test.iloc[:, place].astype(object).map(level_label, na_action="ignore")
            is_new = (labels.notna() & ~labels.isin(column.levels)).to_numpy()
            commonest = level_label(train.iloc[:, place].mode().iloc[0])
            known.isetitem(place, np.where(is_new, commonest, labels.to_numpy(dtype=object)))
            is_recoded |= is_new
    return known, int(is_recoded.sum())
