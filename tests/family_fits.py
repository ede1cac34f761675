"""One short fit of each family, which the tests of effects, explanations and plots share."""

import warnings
from functools import cache
from typing import Any, NamedTuple

import pandas as pd

from family_cases import HORIZON, family_case
from pyrulefit._data.errors import InputWarning
from pyrulefit._estimators.base import fitted_of
from pyrulefit._model.target import target_of

_TARGETS = {
    "ordinal": {"output": "x"},
    "multinomial": {"output": "car"},
    "cox": {"time": HORIZON},
    "cox_in_full": {"time": HORIZON, "output": "death"},
}


class FamilyFit(NamedTuple):
    """``target`` has the arguments that pick a mean response, and ``link`` a linear predictor."""

    model: Any
    X: pd.DataFrame
    y: Any
    target: dict[str, Any]
    link: dict[str, Any]

    def mean_draws(self, X):
        """Shape (rows, draws), by the model's own route to a prediction."""
        fitted = fitted_of(self.model)
        (draws,) = fitted.mean_draws(fitted.ensemble.rows(X).x, target_of(fitted, X, **self.target))
        return draws


@cache
def family_fit(name):
    case = family_case(name)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", InputWarning)
        model = case.fit(n_rule_sets=2, exposure="smoker", modifiers=["region"])
    target = _TARGETS.get(name, {})
    link = {"output": target["output"]} if name in ("multinomial", "cox_in_full") else {}
    return FamilyFit(model, case.X, case.y, target, link)
