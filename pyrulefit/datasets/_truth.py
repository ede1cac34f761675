"""A known generating function, and what a perfect explanation of it would say."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from pyrulefit._data.arrays import Floats
from pyrulefit.datasets._components import Component


class Truth:
    """The function that generated a data set: a sum of main effects and pairs.

    Get one from `simulate` or `load_thesis`. Each method takes a DataFrame that holds the
    active predictors, and its time and memory grow in proportion to the number of rows.

    Attributes
    ----------
    active : list of str
        The predictors that matter.
    noise_sd : float or None
        The standard deviation of the normal errors. None for a binary outcome.

    Examples
    --------
    >>> from pyrulefit.datasets import simulate
    >>> data = simulate("d1", n_rows=50, random_state=0)
    >>> list(data.truth.contributions(data.X))
    ['x.1:x.2', 'x.3', 'x.4', 'x.5']
    >>> data.truth.shapley_values(data.X).shape
    (50, 100)
    """

    def __init__(
        self, components: Sequence[Component], *, intercept: float = 0.0, noise_sd: float | None
    ) -> None:
        self._components = tuple(components)
        self._intercept = intercept
        self.noise_sd = noise_sd
        self.active = list(dict.fromkeys(name for part in components for name in part.columns))

    def __repr__(self) -> str:
        return f"Truth(active={self.active}, noise_sd={self.noise_sd})"

    def predict(self, X: pd.DataFrame) -> Floats:
        """The outcome without its noise, or the log-odds of a binary outcome."""
        self._check(X)
        return sum((part.value(X) for part in self._components), np.full(len(X), self._intercept))

    def contributions(self, X: pd.DataFrame) -> pd.DataFrame:
        """Each additive component, less its mean over X.

        Returns
        -------
        DataFrame of shape (n_rows, n_components)
            A component of two predictors has one column, with a name such as ``"x.1:x.2"``.
        """
        self._check(X)
        values = {":".join(part.columns): part.value(X) for part in self._components}
        centred = {name: value - value.mean() for name, value in values.items()}
        return pd.DataFrame(centred, index=X.index)

    def shapley_values(
        self, X: pd.DataFrame, background: pd.DataFrame | None = None
    ) -> pd.DataFrame:
        """The function's exact marginal Shapley values.

        Parameters
        ----------
        X : DataFrame
            The rows to explain.
        background : DataFrame, optional
            The rows that stand in for absent predictors. All are used. X by default.

        Returns
        -------
        DataFrame with X's index and columns
            A row adds up to its prediction less the background's mean prediction.
        """
        background = X if background is None else background
        self._check(X)
        self._check(background, "background")
        values = np.zeros(X.shape)
        for part in self._components:
            gain = part.value(X) - part.value(background).mean()
            alone = np.array([part.partial(name, X, background) for name in part.columns])
            # With one or two players, each gets an equal share of the gain, plus the amount
            # by which its worth alone exceeds the players' mean worth alone.
            shares = gain / len(alone) + alone - alone.mean(axis=0)
            values[:, X.columns.get_indexer(list(part.columns))] += shares.T
        return pd.DataFrame(values, index=X.index, columns=X.columns, copy=False)

    def target_importance(self, X: pd.DataFrame) -> pd.Series:
        """The benchmark for global importances of Spadaccini (2023), section 4.1.

        It is the mean absolute value of a predictor's centred contribution. A joint
        component is first averaged over its other predictor.

        Returns
        -------
        Series with one value for each column of X
        """
        self._check(X)
        importance = pd.Series(0.0, index=X.columns, name="target_importance")
        for name in self.active:
            parts = [part for part in self._components if name in part.columns]
            effect = np.sum([part.partial(name, X, X) for part in parts], axis=0)
            importance[name] = np.abs(effect - effect.mean()).mean()
        return importance

    def _check(self, rows: pd.DataFrame, what: str = "X") -> None:
        if not isinstance(rows, pd.DataFrame):
            raise TypeError(f"{what} must be a DataFrame, since predictors are matched by name.")
        if len(rows) == 0:
            raise ValueError(f"{what} has no rows. Pass at least one.")
        if absent := [name for name in self.active if name not in rows.columns]:
            raise ValueError(f"{what} lacks the columns {absent}, which the truth depends on.")
        if gaps := [name for name in self.active if rows[name].isna().any()]:
            raise ValueError(f"{what} has missing values in {gaps}. Pass complete rows.")
