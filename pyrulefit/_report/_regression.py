"""The regressions that one would fit in place of a rule ensemble, through statsmodels."""

import warnings
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.interpolate import CubicSpline
from sklearn.base import is_classifier
from statsmodels.genmod.families import Binomial
from statsmodels.genmod.generalized_linear_model import GLM
from statsmodels.regression.linear_model import OLS

from pyrulefit._data.arrays import Floats
from pyrulefit._data.schema import Column, Schema
from pyrulefit._models.rulefit import RuleFitModel
from pyrulefit._report._rows import coded_outcome, usable_rows
from pyrulefit._shapley.explain import explain
from pyrulefit._shapley.explanation import Explanation

_KNOT_QUANTILES = (0.05, 0.35, 0.65, 0.95)
_STEP_OF_DIVERGENCE = 0.1


@dataclass(frozen=True)
class _Basis:
    """One predictor's columns: dummies, a standardised line, or a natural cubic spline."""

    levels: Floats | None = None
    center: float = 0.0
    scale: float = 1.0
    spline: CubicSpline | None = None

    @classmethod
    def of(cls, column: Column, values: Floats, splines: bool) -> Self:
        if not column.is_numeric:
            present, counts = np.unique(values, return_counts=True)
            return cls(levels=np.delete(present, counts.argmax()))
        knots = np.unique(np.quantile(values, _KNOT_QUANTILES, method="nearest"))
        if splines and len(knots) > 2:
            return cls(spline=CubicSpline(knots, np.eye(len(knots))[:, 1:], bc_type="natural"))
        return cls(center=values.mean(), scale=values.std() if np.ptp(values) else np.inf)

    def __call__(self, values: Floats) -> Floats:
        if self.levels is not None:
            return (values[:, None] == self.levels).astype(float)
        if self.spline is None:
            return ((values - self.center) / self.scale)[:, None]
        inside = values.clip(self.spline.x[0], self.spline.x[-1])
        return self.spline(inside) + self.spline(inside, 1) * (values - inside)[:, None]


class Regression:
    """Least squares or logistic regression on complete, coded rows, without interactions."""

    def __init__(
        self, schema: Schema, x: Floats, y: Floats, *, binary: bool, splines: bool
    ) -> None:
        pairs = zip(schema.columns, x.T, strict=True)
        self._bases = [_Basis.of(column, values, splines) for column, values in pairs]
        blocks = self._blocks(x)
        design = np.hstack([np.ones((len(x), 1)), *blocks])
        with warnings.catch_warnings():
            # Collinearity is settled by the pseudo-inverse, and separation just below.
            warnings.simplefilter("ignore")
            coef = _logistic(design, y) if binary else OLS(y, design).fit().params
            self.is_separated = binary and _diverges(design, y, coef)
            if self.is_separated:
                coef = _penalized_logistic(design, y)
        self.n_coefficients, self.intercept = len(coef), float(coef[0])
        self._slopes = np.split(coef[1:], np.cumsum([block.shape[1] for block in blocks])[:-1])

    def _blocks(self, x: Floats) -> list[Floats]:
        return [basis(values) for basis, values in zip(self._bases, x.T, strict=True)]

    def parts(self, x: Floats) -> Floats:
        """Shape (rows, predictors): what each predictor adds to the intercept."""
        pairs = zip(self._blocks(x), self._slopes, strict=True)
        return np.column_stack([block @ slopes for block, slopes in pairs])

    def predict(self, x: Floats) -> Floats:
        """The mean, or the log odds."""
        return self.intercept + self.parts(x).sum(axis=1)


def _logistic(design: Floats, y: Floats) -> Floats:
    return GLM(y, design, family=Binomial()).fit(maxiter=30, wls_method="pinv").params


def _diverges(design: Floats, y: Floats, coef: Floats) -> bool:
    """Under separation there is no maximum, and each further step moves some log odds by 1."""
    further = GLM(y, design, family=Binomial()).fit(coef, maxiter=1, wls_method="pinv").params
    return not np.abs(design @ (further - coef)).max() < _STEP_OF_DIVERGENCE


def _penalized_logistic(design: Floats, y: Floats) -> Floats:
    """Each slope gets a made-up row with half an event, which is a weak log-F(1, 1) prior.

    Under separation the plain fit predicts certainty, and would lose any comparison unfairly.
    """
    made_up = np.eye(design.shape[1])[1:]
    return _logistic(np.vstack([design, made_up]), np.r_[y, np.full(len(made_up), 0.5)])


def explain_linear(model: RuleFitModel, X: Any, y: Any, *, splines: bool = False) -> Explanation:
    """Shapley values of the ordinary regression of ``y`` on ``X``, to draw over a model's own.

    Parameters
    ----------
    model : fitted RuleFitRegressor or RuleFitClassifier
        It gives the predictors, the treatment of gaps and the event. A regressor gets least
        squares, and a classifier logistic regression.
    X, y
        The rows that are fitted, explained and used as the background.
    splines : bool, default=False
        Give each numeric predictor a natural cubic spline with four knots.

    Returns
    -------
    Explanation
        Exact marginal values, without intervals.

    Examples
    --------
    >>> from pyrulefit import GivenRules, RuleFitRegressor, datasets
    >>> cohort = datasets.load_nhanes().dropna()[:300]
    >>> X, y = cohort[["age", "sex"]], cohort["chol"]
    >>> model = RuleFitRegressor(rules=GivenRules(["age > 60"]), shrinkage="lasso").fit(X, y)
    >>> explain_linear(model, X, y).values.shape
    (300, 2)
    """
    rows = usable_rows(model, X, y)
    schema, coded = model._ensemble.schema, model._ensemble.rows(rows.X)
    outcome = coded_outcome(model, rows.y)
    fit = Regression(schema, coded.x, outcome, binary=is_classifier(model), splines=splines)
    parts = fit.parts(coded.x)
    return Explanation(
        pd.DataFrame(parts - parts.mean(axis=0), coded.index, schema.names),
        fit.intercept + float(parts.mean(axis=0).sum()),
        schema.decode(coded.given, coded.index),
        groups={name: [name] for name in schema.names},
        approach="marginal",
        outcome=explain(model, rows.X.iloc[:1]).outcome,
    )
