"""The rule ensemble against ordinary regression, on rows that none of them has seen."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed, effective_n_jobs
from scipy.special import expit
from sklearn.base import is_classifier

from pyrulefit._data.messages import check_level, count
from pyrulefit._models.monitor import monitored
from pyrulefit._models.rulefit import RuleFitModel, as_seed
from pyrulefit._report._folds import (
    LEAST_TEST_ROWS,
    Fold,
    evaluate,
    refit,
    run_fold,
    settle,
    splits,
)
from pyrulefit._report._rows import Rows, is_fitted, refuse_overlap, usable_rows, was_fitted_on
from pyrulefit._report._scores import MODELS, score_tables

if TYPE_CHECKING:
    from matplotlib.axes import Axes

SPLINES_OVERFIT = (
    "The regression with splines has fewer than ten rows, or events, for each coefficient. It may "
    "overfit, so beating it shows little."
)


@dataclass(frozen=True, repr=False, eq=False)
class Comparison:
    """Held-out performance of three models. ``compare_models`` makes it.

    The models are "rule ensemble", "linear" and "splines". The measures are "r2" and "rmse", or
    for a yes/no outcome "auc", "log_loss" and "brier".

    Attributes
    ----------
    scores : DataFrame
        ``estimate``, ``lower`` and ``upper``, indexed by measure and model.
    differences : DataFrame
        The same for the rule ensemble's score minus each regression's.
    predictions : DataFrame
        For each held-out row: ``observed``, its ``fold``, and each model's prediction. For a
        yes/no outcome these are 1 for the event, and its probabilities.
    design : str
        How rows were held out, in words.
    notes : list of str
        What to bear in mind, such as separation in a logistic regression.
    level : float
    """

    scores: pd.DataFrame
    differences: pd.DataFrame
    predictions: pd.DataFrame
    design: str
    notes: list[str]
    level: float

    def __repr__(self) -> str:
        scores, differences = (
            table.to_string(float_format="{:.4f}".format)
            for table in (self.scores, self.differences)
        )
        return "\n\n".join(
            [
                f"Performance in {self.design}, with {100 * self.level:g}% intervals:\n{scores}",
                f"The rule ensemble's score minus each regression's:\n{differences}",
                *self.notes,
            ]
        )

    def plot_calibration(self, *, ax: "Axes | None" = None) -> "Axes":
        """Observed against predicted risk of a yes/no outcome, in up to ten equal groups."""
        from matplotlib import pyplot

        from pyrulefit._report._calibration import draw_calibration

        if "auc" not in self.scores.index.unique("measure"):
            raise ValueError("A calibration plot needs a yes/no outcome, and this one is numeric.")
        if ax is None:
            ax = pyplot.figure(figsize=(4.6, 4.4), layout="constrained").add_subplot()
        return draw_calibration(ax, self.predictions, self.level)


def compare_models(
    model: RuleFitModel, X: Any, y: Any, *, validation: Any = "auto", level: float = 0.95
) -> Comparison:
    """Test a rule ensemble beside least squares or logistic regression, plain and with splines.

    Each split repeats the whole pipeline, imputation and rule growing included, so no held-out
    row informs its own prediction. The model's ``n_jobs``, ``random_state`` and ``verbose``
    apply to the splits too.

    Parameters
    ----------
    model : RuleFitRegressor or RuleFitClassifier
        Fitted or not. It is left unchanged.
    X, y
        The training rows. Those without an outcome are left out, and so are those with gaps if
        the model has ``missing="drop"``.
    validation : "auto", int, float or (X_test, y_test), default="auto"
        A number of folds, a share of the rows to hold out, or test rows. "auto" is five folds
        for up to 10,000 rows, and a held-out fifth of more. With test rows, a model that was
        fitted on ``X`` and ``y`` is not fitted again.
    level : float, default=0.95
        The intervals allow for the sampling of the held-out rows, not of the training rows.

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
    rows, binary = usable_rows(model, X, y), is_classifier(model)
    seed = model._state.record.seed if is_fitted(model) else as_seed(model.random_state)
    places: list[np.ndarray]
    if isinstance(validation, tuple | list) and len(validation) == 2:
        test, fold = _on_test_rows(model, rows, *validation, seed=seed)
        folds, places = [fold], [np.arange(len(test))]
        index, design = test.X.index, f"a separate test set of {count(len(test), 'row')}"
        notes = _left_out(test, "test row")
    else:
        settled = settle(validation, len(rows))
        pairs = splits(rows, settled, binary, seed)
        folds, places = _run_folds(model, rows, pairs, seed), [held_out for _, held_out in pairs]
        index, design = rows.X.index, _describe(settled, len(places[0]), len(rows))
        notes = _left_out(rows, "row")
    observed, fits = np.concatenate([f.observed for f in folds]), np.vstack([f.fits for f in folds])
    if np.ptp(observed) == 0:
        raise ValueError("The outcome is the same in every held-out row. Test on more rows.")
    predictions = pd.DataFrame(expit(fits) if binary else fits, columns=list(MODELS))
    predictions.insert(0, "observed", observed)
    predictions.insert(1, "fold", np.repeat(np.arange(len(folds)) + 1, list(map(len, places))))
    held_out = np.concatenate(places)
    predictions = predictions.set_axis(index[held_out]).iloc[held_out.argsort()]
    tables = score_tables(observed, fits, binary=binary, level=level)
    return Comparison(*tables, predictions, design, notes + _notes(folds), level)


def _on_test_rows(
    model: RuleFitModel, train: Rows, X_test: Any, y_test: Any, *, seed: int
) -> tuple[Rows, Fold]:
    fitted = model if was_fitted_on(model, train) else refit(model, train, random_state=seed)
    test = usable_rows(fitted, X_test, y_test)
    if len(test) < LEAST_TEST_ROWS:
        raise ValueError(
            f"A test set needs at least {LEAST_TEST_ROWS} usable rows, but has {len(test)}."
        )
    refuse_overlap(fitted, train, test)
    return test, evaluate(fitted, train, test)


def _run_folds(model: RuleFitModel, rows: Rows, pairs: list, seed: int) -> list[Fold]:
    """The cores are shared out between the folds and the chains within them."""
    n_cores = effective_n_jobs(model.n_jobs)
    n_at_once = min(n_cores, len(pairs))
    params = {"n_jobs": n_cores // n_at_once, "random_state": seed, "verbose": False}
    folds = []
    with monitored("Validating", len(pairs), model.verbose) as monitor:
        for fold in Parallel(n_at_once, return_as="generator")(
            delayed(run_fold)(model, rows.take(train), rows.take(test), **params)
            for train, test in pairs
        ):
            folds.append(fold)
            monitor.advance(1)
    return folds


def _describe(design: int | float, n_held_out: int, n_rows: int) -> str:
    if isinstance(design, int):
        return f"{design}-fold cross-validation of {n_rows:,} rows"
    return f"a held-out sample of {n_held_out:,} of the {n_rows:,} rows"


def _left_out(rows: Rows, noun: str) -> list[str]:
    reasons = {"a missing outcome": rows.n_without_outcome, "missing predictors": rows.n_with_gaps}
    return [f"Left out for {reason}: {count(n, noun)}." for reason, n in reasons.items() if n]


def _notes(folds: list[Fold]) -> list[str]:
    notes = []
    if n_recoded := sum(fold.n_recoded for fold in folds):
        notes.append(
            f"{count(n_recoded, 'held-out row')} had a level that no training row had. All "
            "three models took it for the commonest level."
        )
    if any(fold.is_separated for fold in folds):
        notes.append(
            "A logistic regression predicted some training rows with certainty (separation), "
            "so it was fitted with a weak log-F(1, 1) penalty."
        )
    if any(fold.is_overfitted for fold in folds):
        notes.append(SPLINES_OVERFIT)
    if n_poor := sum(not fold.converged for fold in folds):
        notes.append(
            f"The chains mixed poorly in {n_poor} of {count(len(folds), 'validated fit')}."
        )
    return notes
