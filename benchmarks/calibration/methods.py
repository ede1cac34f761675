"""The methods in the study. Each fits one data set and returns an object with ``predict``."""

import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from pyrulefit import (
    BoostedTrees,
    ConditionalTrees,
    Horseshoe,
    InformativeHorseshoe,
    RandomForest,
    RuleFitClassifier,
    RuleFitRegressor,
    SmoothingForest,
)
from pyrulefit.datasets import Simulation
from r_bridge import find_runtime

Method = Callable[[Simulation, int], Any]

_CHAINS = {"draws": 500, "warmup": 150, "chains": 2}
_THESIS_RULES = [ConditionalTrees(), RandomForest(), BoostedTrees()]
_BART = """
train <- as.matrix(read.csv("train.csv"))
test <- as.matrix(read.csv("test.csv"))
set.seed({seed})
fit <- dbarts::bart(train[, -1], train[, 1], test, verbose = FALSE, keeptrainfits = FALSE)
writeLines(format(fit$yhat.test.mean, digits = 15), "predictions.txt")
"""


def _ensemble(**settings: Any) -> Method:
    """A setting may be a function of the data."""

    def fit(data: Simulation, seed: int) -> Any:
        estimator = RuleFitClassifier if data.truth.noise_sd is None else RuleFitRegressor
        own = {name: value(data) if callable(value) else value for name, value in settings.items()}
        return estimator(**own, random_state=seed, verbose=False).fit(data.X, data.y)

    return fit


def _option(rules: Any = "conditional", shrinkage: Any = None, **settings: Any) -> Method:
    """HorseRule on pre's rules, with one thing changed."""
    return _ensemble(rules=rules, shrinkage=shrinkage or Horseshoe(**_CHAINS), **settings)


def _informed(*codata: Any) -> InformativeHorseshoe:
    return InformativeHorseshoe(codata=codata, mu=1, eta=2, **_CHAINS)


def _hunches(data: Simulation) -> InformativeHorseshoe:
    """Co-data that is partly right: it suspects the first ten predictors."""
    suspected = np.arange(data.X.shape[1]) < 10
    return _informed("kind", pd.DataFrame({"suspected": suspected}, data.X.columns))


def _coded(X: pd.DataFrame) -> pd.DataFrame:
    return pd.get_dummies(X, dtype=float)


def _gradient_boosting(data: Simulation, seed: int) -> Any:
    booster = GradientBoostingRegressor(
        n_estimators=1000, learning_rate=0.05, subsample=0.5, n_iter_no_change=30, random_state=seed
    )
    return make_pipeline(FunctionTransformer(_coded), booster).fit(data.X, data.y)


def _least_squares_on_active(data: Simulation, seed: int) -> Any:
    def active(X: pd.DataFrame) -> pd.DataFrame:
        return _coded(X[data.truth.active].assign(one=1.0))

    return make_pipeline(FunctionTransformer(active), LinearRegression()).fit(data.X, data.y)


class _Bart:
    """dbarts at its defaults. It predicts while it samples, so the work is in ``predict``."""

    def __init__(self, data: Simulation, seed: int) -> None:
        self._train, self._seed = pd.concat([data.y, _coded(data.X)], axis=1), seed

    def predict(self: Self, X: pd.DataFrame) -> np.ndarray:
        runtime = find_runtime()
        with tempfile.TemporaryDirectory() as folder:
            self._train.to_csv(Path(folder, "train.csv"), index=False)
            _coded(X).to_csv(Path(folder, "test.csv"), index=False)
            command = [runtime.rscript, "--vanilla", "-e", _BART.format(seed=self._seed).strip()]
            subprocess.run(command, env=runtime.environment(), cwd=folder, check=True)
            return np.loadtxt(Path(folder, "predictions.txt"))


MAIN: dict[str, Method] = {
    "default": _ensemble(),
    "HorseRule": _option(_THESIS_RULES, winsorize=0.05),
    "RuleFit": _ensemble(rules="conditional", shrinkage="lasso"),
    "BART": _Bart,
    "gradient boosting": _gradient_boosting,
    "OLS on the true predictors": _least_squares_on_active,
}
OPTIONS: dict[str, Method] = {
    "default": MAIN["default"],
    "default, one rule set": _ensemble(n_rule_sets=1),
    "HorseRule on pre's rules": _option(),
    "boosting on residuals": _option(BoostedTrees(on_residuals=True)),
    "smoothing forest": _option(SmoothingForest()),
    "global scale per kind": _option(shrinkage=Horseshoe(global_scale="kind", **_CHAINS)),
    "three unpenalized": _option(unpenalized=lambda data: list(data.X.columns[:3])),
    "informative, by kind": _option(shrinkage=_informed("kind")),
    "informative, by source": _option(_THESIS_RULES, _informed("source")),
    "informative, user's co-data": _option(shrinkage=_hunches),
}
METHODS = MAIN | OPTIONS
