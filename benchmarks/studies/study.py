"""A simulated study: its data, and the model and arguments that it is analysed with."""

import warnings
from dataclasses import dataclass, field
from typing import Any

import pandas as pd
from sklearn.base import clone

from pyrulefit import RuleFitRegressor


@dataclass(frozen=True)
class Study:
    """``design`` has the further arguments of ``fit``, each an array with a value for each row."""

    X: pd.DataFrame
    y: Any
    model: Any = field(default_factory=RuleFitRegressor)
    design: dict[str, Any] = field(default_factory=dict)

    def fit(self, seed: int, **parameters: Any) -> Any:
        """A fitted copy of the model. Its warnings remain in its checks and diagnostics."""
        model = clone(self.model).set_params(random_state=seed, verbose=False, **parameters)
        with warnings.catch_warnings(action="ignore"):
            return model.fit(self.X, self.y, **self.design)
