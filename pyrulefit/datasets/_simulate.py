"""Fresh data from a known truth."""

from dataclasses import dataclass, field
from numbers import Real

import numpy as np
import pandas as pd
from scipy.special import expit

from pyrulefit._data.messages import check_integer
from pyrulefit.datasets import _cohort, _uniform
from pyrulefit.datasets._truth import Truth

_UNIFORM = {
    "d1": _uniform.d1,
    "d2": _uniform.d2,
    "linear": _uniform.linear,
    "noise": _uniform.noise,
}
_COHORT = {"cohort": _cohort.cohort, "logistic": _cohort.logistic}
_TRUTHS = _UNIFORM | _COHORT


@dataclass(frozen=True, eq=False)
class Simulation:
    """What `simulate` returns.

    Attributes
    ----------
    X : DataFrame of shape (n_rows, n_predictors)
    y : Series of length n_rows
    truth : Truth
        The function that generated y.
    """

    X: pd.DataFrame = field(repr=False)
    y: pd.Series = field(repr=False)
    truth: Truth


def simulate(
    truth: str,
    *,
    n_rows: int = 1000,
    n_predictors: int | None = None,
    correlation: float | None = None,
    random_state: int | np.random.Generator | None = None,
) -> Simulation:
    """Draw a data set whose true contributions and Shapley values are known.

    Parameters
    ----------
    truth : {"d1", "d2", "linear", "noise", "cohort", "logistic"}
        The first four have uniform predictors named x.1, x.2, and so on.

        - "d1", "d2": the two functions of Spadaccini (2023), as in `load_thesis`.
        - "linear": slopes of 10, -8, 6, -4 and 2. R² is 0.7 without correlation.
        - "noise": no predictor matters.
        - "cohort": correlated predictors, some skewed and some factors. Age has a curved
          effect that differs by sex, BMI a linear one and glucose a threshold; smoking
          and education matter too. R² is about 0.1.
        - "logistic": the same predictors and kinds of effect, on the log-odds of a 0/1
          outcome with about 25% events.
    n_rows : int, default=1000
    n_predictors : int, optional
        20 for "cohort" and "logistic", and 100 for the others. The predictors that
        matter come first.
    correlation : float in [0, 1), optional
        The correlation of every pair of uniform predictors in a Gaussian copula, which
        keeps their margins. By default they are independent.
    random_state : int or numpy.random.Generator, optional

    Returns
    -------
    Simulation
        With ``X``, ``y`` and ``truth``.

    Examples
    --------
    >>> data = simulate("cohort", n_rows=200, random_state=0)
    >>> data.X.shape
    (200, 20)
    >>> data.truth.active
    ['age', 'sex', 'bmi', 'glucose', 'smoking', 'education']
    """
    if truth not in _TRUTHS:
        raise ValueError(f"truth must be one of {list(_TRUTHS)}, not {truth!r}.")
    function = _TRUTHS[truth]()
    if n_predictors is None:
        n_predictors = _cohort.N_NAMED if truth in _COHORT else 100
    check_integer("n_rows", n_rows, 1)
    check_integer(f"n_predictors for {truth!r}", n_predictors, max(1, len(function.active)))
    _check_correlation(correlation, truth)

    rng = np.random.default_rng(random_state)
    if truth in _COHORT:
        X = _cohort.draw_predictors(rng, n_rows, n_predictors)
    else:
        X = _uniform.draw_predictors(rng, n_rows, n_predictors, correlation or 0.0)
    return Simulation(X, _draw_outcome(rng, function, X), function)


def _draw_outcome(rng: np.random.Generator, truth: Truth, X: pd.DataFrame) -> pd.Series:
    signal = truth.predict(X)
    if truth.noise_sd is None:
        return pd.Series(rng.binomial(1, expit(signal)), name="y")
    return pd.Series(rng.normal(signal, truth.noise_sd), name="y")


def _check_correlation(correlation: float | None, truth: str) -> None:
    if correlation is None:
        return
    if truth in _COHORT:
        raise ValueError(f"{truth!r} has correlations of its own. Leave out correlation.")
    if not isinstance(correlation, Real) or not 0 <= correlation < 1:
        raise ValueError(f"correlation must be at least 0 and below 1, not {correlation!r}.")
