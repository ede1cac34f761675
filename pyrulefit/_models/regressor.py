"""The rule ensemble for a numeric outcome."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri
from sklearn.base import RegressorMixin

from pyrulefit._data.arrays import Floats
from pyrulefit._data.messages import check_choice
from pyrulefit._families import Family, Gaussian
from pyrulefit._models.rulefit import RuleFitModel


class RuleFitRegressor(RegressorMixin, RuleFitModel):
    """A sum of linear terms and rules, shrunk by a horseshoe prior or the lasso.

    The defaults give the recipe whose intervals measure best. Naming a rule source gives the
    textbook model: one rule set, no hinges, and winsorized linear terms.

    Parameters
    ----------
    rules : str, rule source or list of them, default="auto"
        :class:`ConditionalTrees` ("conditional"), :class:`BoostedTrees` ("boosted"),
        :class:`RandomForest` ("forest"), :class:`SmoothingForest` ("smoothing") or
        :class:`GivenRules`. A list, which may include "auto", gives their union.
    shrinkage : str or option object, default="auto"
        :class:`Lasso` ("lasso"), :class:`Horseshoe` ("horseshoe") or
        :class:`InformativeHorseshoe` ("informative"). The lasso gives no intervals.
    linear_terms : bool, default=True
    unpenalized : list of str, optional
        Predictors whose linear terms are not shrunk, such as an exposure and its confounders.
    winsorize : float or "auto", default="auto"
        The share of each tail at which linear terms are clipped; 0.025 in a textbook model.
    n_rule_sets : int or "auto", default="auto"
        How many rule sets are grown and fitted apart. Pooling their draws lets the intervals
        carry the randomness of the rules.
    n_knots : int or "auto", default="auto"
        The most hinges, or changes of slope, for a predictor in one rule set. It gets no more
        than the rules have cuts on it.
    missing : {"raise", "drop", "impute"}, default="raise"
        "impute" gives each rule set its own imputation. Rows without an outcome are dropped.
    unseen_levels : {"raise", "impute"}, default="raise"
        "impute" treats a level that no training row had as a gap, so that a rare level does not
        stop a cross-validation. It needs ``missing="impute"``.
    n_jobs : int, optional
        How many rule sets and chains run at once; -1 uses every core. It never changes a result.
    random_state : int, optional
        With an integer, each stage that R would randomise starts from ``set.seed`` of it.
    verbose : bool or "auto", default="auto"
        Progress bars; by default on a terminal or in a notebook.

    Attributes
    ----------
    terms_ : list of str
        R code for each term: linear terms and dummies, then hinges, then ``rules_``.
    rules_ : list of str
    coef_ : ndarray of shape (terms,)
        In original units. A prediction is ``intercept_`` plus each term times its coefficient.
    intercept_ : float
    coef_draws_ : ndarray of shape (draws, terms)
    n_dropped_ : int
        The training rows left out for missing values.
    fit_kept_ : float
        1, or after :meth:`prune` the share of the full model's fit that is kept.

    Examples
    --------
    >>> from pyrulefit import RuleFitRegressor, datasets
    >>> cohort = datasets.load_nhanes().dropna()[:500]
    >>> X, y = cohort[["age", "sex"]], cohort["chol"]
    >>> model = RuleFitRegressor(random_state=1).fit(X, y)
    >>> lower, upper = model.predict_interval(X)
    >>> bool((lower < model.predict(X)).all())
    True
    """

    def _family_of(self, outcome: pd.Series) -> Family:
        return Gaussian.of(outcome)

    def predict(self, X: Any) -> Floats:
        """The posterior mean for each row. Columns match by name, and levels by label."""
        return self._predict(X)

    def predict_interval(
        self, X: Any, *, level: float = 0.95, kind: str = "mean"
    ) -> tuple[pd.Series, pd.Series]:
        """Lower and upper credible bounds, with the index of ``X``.

        ``kind="mean"`` bounds the expected outcome, and ``"observation"`` a new person's own.
        """
        check_choice("kind", kind, ("mean", "observation"))
        if kind == "mean":
            return self._interval(X, level, 0.0)
        sigma = self._ensemble.auxiliary.get("sigma", np.empty(0))
        # One fixed, evenly spread set of errors keeps a row's interval free of the other rows.
        errors = ndtri((np.random.default_rng(0).permutation(len(sigma)) + 0.5) / len(sigma))
        return self._interval(X, level, sigma * errors)
