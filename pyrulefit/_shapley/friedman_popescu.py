"""The importances of Friedman and Popescu (2008), which Shapley values are compared with."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pyrulefit._data.arrays import Floats
from pyrulefit._data.errors import InputError
from pyrulefit._data.messages import count
from pyrulefit._estimators.base import check_model, fitted_of, recall_of
from pyrulefit._model.ensemble import Ensemble
from pyrulefit._shapley.own_inputs import explained_rows
from pyrulefit._terms.term import term_values


@dataclass(frozen=True, eq=False, repr=False)
class FriedmanPopescu:
    """What ``friedman_popescu`` returns, on the model's link scale.

    Attributes
    ----------
    local : DataFrame
        The index of the rows, and a column for each predictor: the summed sizes of its shares.
    signed : DataFrame
        The same shares with their signs. A row adds up to its prediction less the mean
        prediction of the training rows.
    importance : Series
        For each predictor, the summed standard deviations of its shares.
    """

    local: pd.DataFrame
    signed: pd.DataFrame
    _importance: pd.Series | InputError

    @property
    def importance(self) -> pd.Series:
        if isinstance(self._importance, InputError):
            raise InputError(self._importance.problem, self._importance.cure)
        return self._importance

    def __repr__(self) -> str:
        table = str(self._importance)
        if isinstance(self._importance, pd.Series):
            table = self._importance.nlargest(10).to_string(float_format="{:.4g}".format)
        return f"Friedman and Popescu's importances on {count(len(self.local), 'row')}:\n{table}"


def friedman_popescu(
    model: Any, X: Any, *, output: Any = None, sample_weight: Any = None
) -> FriedmanPopescu:
    """Friedman and Popescu's local and global importances of each predictor.

    Each term contributes its coefficient times its distance from its training mean, and a
    rule's contribution is shared equally among its predictors. A predictor's linear term and
    hinges count as one term, and so do a factor's dummies. So slopes that cancel add nothing,
    and the choice of reference level does not matter.

    Parameters
    ----------
    model : RuleFitRegressor, RuleFitClassifier or RuleFitSurvival
        Fitted. A Bayesian model is measured at its posterior mean.
    X : DataFrame or array of shape (rows, predictors)
        The training rows give the published global measure. Other rows, such as a subgroup,
        give the root mean square of each contribution in those rows.
    output : label, optional
        The class or competing cause, as in ``explain``.
    sample_weight : array of shape (rows,) or str, optional
        The rows' weights in ``importance``, as in ``explain``.

    Returns
    -------
    FriedmanPopescu
        With ``local``, ``signed`` and ``importance``.

    Examples
    --------
    >>> from pyrulefit import GivenRules, RuleFitRegressor, datasets
    >>> data = datasets.simulate("d1", n_rows=200, random_state=0)
    >>> model = RuleFitRegressor(rules=GivenRules(["x.3 > 0.9"]), shrinkage="lasso", random_state=0)
    >>> friedman_popescu(model.fit(data.X, data.y), data.X).local.shape
    (200, 100)
    """
    check_model(model, "Friedman and Popescu's importances need", "Use explain for other models.")
    fitted = fitted_of(model)
    ensemble = fitted.ensembles[fitted.family.output_position(output)]
    n_train = fitted.record.n_rows
    rows, weights = explained_rows(recall_of(model), X, sample_weight)
    names, known = ensemble.schema.names, None if isinstance(weights, InputError) else weights
    local, signed = np.zeros(rows.x.shape, order="F"), np.zeros(rows.x.shape, order="F")
    importance = np.zeros(len(names))
    for columns, contribution in _contributions(ensemble, rows.x):
        share = contribution / len(columns)
        # On the training rows this is the sample SD, which Spadaccini (2023) takes for all terms.
        importance[columns] += np.sqrt(
            np.average(share**2, weights=known) * n_train / (n_train - 1)
        )
        for column in columns:
            signed[:, column] += share
            local[:, column] += np.abs(share)
    index = rows.index[rows.usable]
    return FriedmanPopescu(
        pd.DataFrame(local, index, names),
        pd.DataFrame(signed, index, names),
        weights
        if isinstance(weights, InputError)
        else pd.Series(importance, names, name="friedman_popescu"),
    )


def _contributions(ensemble: Ensemble, x: Floats) -> Iterator[tuple[list[int], Floats]]:
    """The predictors and centred contribution of each rule, then of each predictor's own terms."""
    additive: dict[int, Floats] = defaultdict(lambda: np.zeros(len(x)))
    for term, coef, mean in zip(
        ensemble.terms, ensemble.coef, ensemble.background.means, strict=True
    ):
        if coef == 0:
            continue
        contribution = coef * (term_values([term], x)[0] - mean)
        if term.prior_group in ("rule", "product"):
            yield term.columns, contribution
        else:
            additive[term.columns[0]] += contribution
    for column, contribution in additive.items():
        yield [column], contribution
