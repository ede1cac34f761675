"""The regressions that one would fit in place of a rule ensemble."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.interpolate import CubicSpline

from pyrulefit._data.arrays import Floats
from pyrulefit._data.schema import Column
from pyrulefit._estimators.base import RuleFitModel, fitted_of
from pyrulefit._families.family import Parameters
from pyrulefit._shapley.explain import explain
from pyrulefit._shapley.explanation import Explanation
from pyrulefit._study.regression import maximum_likelihood
from pyrulefit._study.sample import Sample
from pyrulefit._validation.rows import Rows, usable_rows

_KNOT_QUANTILES = (0.05, 0.35, 0.65, 0.95)
# On the link scale, this rules out only absurd effects of a level or of one standard deviation.
PRIOR_SD_UNDER_SEPARATION = 2.5


@dataclass(frozen=True)
class Basis:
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
    """The family's ordinary regression on complete, coded rows, without interactions."""

    def __init__(self, sample: Sample, *, splines: bool) -> None:
        pairs = zip(sample.schema.columns, sample.x.T, strict=True)
        self._bases = [Basis.of(column, values, splines) for column, values in pairs]
        design = np.hstack(self._blocks(sample.x))
        self.estimates = maximum_likelihood(sample, design)
        self.is_separated, self.n_coefficients = self.estimates.diverges, 1 + design.shape[1]
        if self.is_separated:
            # The plain fit predicts certainty, and would lose any comparison unfairly.
            self.estimates = maximum_likelihood(sample, design, PRIOR_SD_UNDER_SEPARATION**-2)
        at, family = self.estimates.at, sample.family
        # Without an intercept, the mean is 0 as the ensemble's is, so that folds can be pooled.
        self._shift = 0.0
        if not (family.has_intercept or len(at.own)):
            self._shift = sample.study.mean((at.eta - sample.offset).T)[:, None]
        eta = iter([(at.eta - self._shift)[..., None]])
        self.parameters: Parameters = family.parameters(sample, at.own[None], eta, None)

    def _blocks(self, x: Floats) -> list[Floats]:
        return [basis(values) for basis, values in zip(self._bases, x.T, strict=True)]

    def parts(self, x: Floats, output: int = 0) -> Floats:
        """Shape (rows, predictors): what each predictor adds to one output's intercept."""
        blocks = self._blocks(x)
        ends = np.cumsum([block.shape[1] for block in blocks])
        pairs = zip(blocks, np.split(self.estimates.coef[output], ends[:-1]), strict=True)
        return np.column_stack([block @ slopes for block, slopes in pairs])

    def linear_predictor(self, x: Floats) -> Floats:
        """Shape (outputs, rows), without an offset."""
        return self.estimates.predict(np.hstack(self._blocks(x))) - self._shift


def explain_linear(
    model: RuleFitModel,
    X: Any,
    y: Any,
    *,
    splines: bool = False,
    sample_weight: Any = None,
    offset: Any = None,
    person_time: Any = None,
    output: Any = None,
) -> Explanation:
    """Shapley values of the ordinary regression of ``y`` on ``X``, to draw over a model's own.

    Parameters
    ----------
    model : a fitted estimator
        It gives the predictors, the treatment of gaps, the event and the family, and so whether
        the regression is linear, logistic, Cox's and so on.
    X, y
        The rows that are fitted, explained and used as the background.
    splines : bool, default=False
        Give each numeric predictor a natural cubic spline with four knots.
    sample_weight, offset, person_time : array or str, optional
        As in ``fit``, and by default the model's own.
    output : label, optional
        The class or cause, where each has a linear predictor.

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
    given = {"sample_weight": sample_weight, "offset": offset, "person_time": person_time}
    rows = usable_rows(model, X, y, ("clusters", "strata"), **given)
    return linear_explanation(model, rows, splines=splines, output=output)


def linear_explanation(
    model: RuleFitModel, rows: Rows, *, splines: bool = False, output: Any = None
) -> Explanation:
    fitted = fitted_of(model)
    position = fitted.family.output_position(output)
    schema, coded = fitted.ensemble.schema, fitted.ensemble.rows(rows.X)
    fit = Regression(rows.coded(fitted), splines=splines)
    parts = fit.parts(coded.x, position)
    weights = rows.study.population_weights
    means = np.average(parts, axis=0, weights=weights)
    return Explanation(
        pd.DataFrame(parts - means, coded.index, schema.names),
        float(np.average(fit.linear_predictor(coded.x)[position], weights=weights)),
        schema.decode(coded.given, coded.index),
        groups={name: [name] for name in schema.names},
        approach="marginal",
        outcome=explain(model, rows.X.iloc[:1], output=output).outcome,
        sample_weight=weights,
    )
