"""The rule ensemble against ordinary regression, on rows that none of them has seen."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed, effective_n_jobs
from joblib.parallel import get_active_backend

from pyrulefit._data.arrays import Ints
from pyrulefit._data.errors import InputError
from pyrulefit._data.messages import check_level, count
from pyrulefit._families.family import Family
from pyrulefit._models.monitor import monitored
from pyrulefit._models.rulefit import RuleFitModel, as_seed, family_of, fitted_of
from pyrulefit._validation.folds import (
    LEAST_TEST_ROWS,
    Fold,
    evaluate,
    refit,
    run_fold,
    settle,
    splits,
)
from pyrulefit._validation.rivals import PRIOR_SD_UNDER_SEPARATION
from pyrulefit._validation.rows import Rows, is_fitted, refuse_overlap, usable_rows, was_fitted_on
from pyrulefit._validation.scores import MEASURES, MODELS, Prediction, score_tables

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

        from pyrulefit.plots._calibration import draw_calibration

        if not has_risks(self):
            raise InputError("A calibration plot needs a yes/no outcome, with predicted risks.")
        if ax is None:
            ax = pyplot.figure(figsize=(4.6, 4.4), layout="constrained").add_subplot()
        return draw_calibration(ax, self.predictions, self.level, self.predictions.attrs["rival"])


def measures_of(comparison: Comparison) -> tuple[str, ...]:
    return tuple(comparison.scores.index.unique("measure"))


def has_risks(comparison: Comparison) -> bool:
    """Whether the predictions are risks, whose calibration can be judged."""
    return any(MEASURES[name].scores_risks for name in measures_of(comparison))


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
    rows = usable_rows(model, X, y)
    family = family_of(model, rows.y)
    seed = fitted_of(model).record.seed if is_fitted(model) else as_seed(model.random_state)
    held_out: list[Ints]
    if isinstance(validation, tuple | list) and len(validation) == 2:
        tested, fold = _on_test_rows(model, rows, *validation, seed=seed)
        folds, held_out = [fold], [np.arange(len(tested))]
        design = f"a separate test set of {count(len(tested), 'row')}"
        notes = _left_out(tested, "test row")
    else:
        settled = settle(validation, len(rows))
        pairs = splits(rows, settled, family, seed)
        folds, held_out = _run_folds(model, rows, pairs, seed), [test for _, test in pairs]
        tested, design = rows, _describe(settled, len(held_out[0]), len(rows))
        notes = _left_out(rows, "row")
    observed, order = np.concatenate([fold.observed for fold in folds]), np.concatenate(held_out)
    if not np.ptp(observed, axis=0).any():
        raise InputError("The outcome is the same in every held-out row.", "Test on more rows.")
    by_model = zip(*(fold.predictions for fold in folds), strict=True)
    predictions = [Prediction.joined(parts) for parts in by_model]
    tables = score_tables(family.measures, observed, predictions, tested.study.take(order), level)
    table = pd.DataFrame(observed, tested.X.index[order], list(family.outcome_columns))
    table["fold"] = np.repeat(np.arange(len(folds)) + 1, list(map(len, held_out)))
    for name, prediction in zip(MODELS, predictions, strict=True):
        table[name] = prediction.mean
    table.attrs["rival"] = family.words.regression
    return Comparison(
        *tables, table.iloc[order.argsort()], design, notes + _notes(folds, family), level
    )


def _on_test_rows(
    model: RuleFitModel, train: Rows, X_test: Any, y_test: Any, *, seed: int
) -> tuple[Rows, Fold]:
    fitted = model if was_fitted_on(model, train) else refit(model, train, random_state=seed)
    test = usable_rows(fitted, X_test, y_test)
    if len(test) < LEAST_TEST_ROWS:
        raise InputError(
            f"A test set needs at least {LEAST_TEST_ROWS} usable rows, but has {len(test)}."
        )
    refuse_overlap(fitted_of(fitted), train, test)
    return test, evaluate(fitted_of(fitted), train, test)


def _run_folds(model: RuleFitModel, rows: Rows, pairs: list, seed: int) -> list[Fold]:
    """The cores are shared out between the folds and the chains within them."""
    n_cores = effective_n_jobs(model.n_jobs)
    n_at_once = min(n_cores, len(pairs))
    params = {"n_jobs": n_cores // n_at_once, "random_state": seed, "verbose": False}
    # The multiprocessing backend can only return all results at once.
    can_stream = get_active_backend()[0].supports_return_generator
    folds = []
    with monitored("Validating", len(pairs), model.verbose) as monitor:
        for fold in Parallel(n_at_once, return_as="generator" if can_stream else "list")(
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


def _notes(folds: list[Fold], family: Family) -> list[str]:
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
    if any(fold.is_overfitted for fold in folds):
        notes.append(SPLINES_OVERFIT)
    if n_poor := sum(not fold.converged for fold in folds):
        notes.append(
            f"The chains mixed poorly in {n_poor} of {count(len(folds), 'validated fit')}."
        )
    return notes
