"""The default and its peers, untuned. Each predicts a mean, a probability or a log hazard ratio."""

import subprocess
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import catboost
import numpy as np
import pandas as pd
import xgboost
from interpret import glassbox

from benchmarks.accuracy.tables import Split
from pyrulefit import RuleFitClassifier, RuleFitRegressor, RuleFitSurvival, Surv
from r_bridge import find_runtime

_OBJECTIVES = {
    "numeric": "reg:squarederror",
    "binary": "binary:logistic",
    "survival": "survival:cox",
    "counts": "count:poisson",
    "classes": "multi:softprob",
}
_LOSSES = {
    "numeric": "RMSE",
    "binary": "Logloss",
    "survival": "Cox",
    "counts": "Poisson",
    "classes": "MultiClass",
}
_PREDICTIONS = {"binary": "Probability", "classes": "Probability", "counts": "Exponent"}


def _of_kind(kind: str, predicted: np.ndarray) -> np.ndarray:
    return predicted[:, 1] if kind == "binary" else predicted


def default(kind: str, split: Split) -> np.ndarray:
    options, y = {"random_state": 0, "verbose": False}, split.outcome["y"]
    if kind in ("binary", "classes"):
        return _of_kind(
            kind, RuleFitClassifier(**options).fit(split.X, y).predict_proba(split.new_X)
        )
    if kind == "counts":
        return RuleFitRegressor(family="poisson", **options).fit(split.X, y).predict(split.new_X)
    if kind == "survival":
        y = Surv(split.outcome["time"], y)
    estimator = RuleFitSurvival if kind == "survival" else RuleFitRegressor
    return estimator(**options).fit(split.X, y).predict(split.new_X)


def _ebm(kind: str, split: Split) -> np.ndarray:
    """With 4 of its 14 bags, for the sake of time."""
    options, y = {"outer_bags": 4, "n_jobs": 1}, split.outcome["y"]
    if kind == "counts":
        options |= {"objective": "poisson_deviance"}
    if kind in ("binary", "classes"):
        model = glassbox.ExplainableBoostingClassifier(**options).fit(split.X, y)
        return _of_kind(kind, model.predict_proba(split.new_X))
    return glassbox.ExplainableBoostingRegressor(**options).fit(split.X, y).predict(split.new_X)


def _xgboost(kind: str, split: Split) -> np.ndarray:
    """Cross-validation chooses the number of trees."""
    coded = pd.get_dummies(pd.concat([split.X, split.new_X])).to_numpy(dtype=float)
    y = split.outcome["y"]
    label = (2 * y - 1) * split.outcome["time"] if kind == "survival" else y
    train = xgboost.DMatrix(coded[: len(y)], label)
    options = {"objective": _OBJECTIVES[kind], "eta": 0.05, "max_depth": 4, "subsample": 0.7}
    options |= {"nthread": 1} | ({"num_class": y.nunique()} if kind == "classes" else {})
    n_trees = len(xgboost.cv(options, train, 2000, nfold=3, early_stopping_rounds=30))
    model = xgboost.train(options, train, n_trees)
    return model.predict(xgboost.DMatrix(coded[len(y) :]), output_margin=kind == "survival")


def _catboost(kind: str, split: Split) -> np.ndarray:
    """A fifth of the rows choose the number of trees, and all rows then grow them."""
    y, factors = split.outcome["y"], list(split.X.select_dtypes(exclude="number"))
    label = (2 * y - 1) * split.outcome["time"] if kind == "survival" else y
    options = {"loss_function": _LOSSES[kind], "learning_rate": 0.05, "cat_features": factors}
    options |= {"thread_count": 1, "verbose": False, "allow_writing_files": False}
    is_held_out = np.arange(len(y)) % 5 == 0
    trial = catboost.CatBoost(options | {"iterations": 2000, "early_stopping_rounds": 50})
    held_out = split.X[is_held_out], label[is_held_out]
    trial.fit(split.X[~is_held_out], label[~is_held_out], eval_set=held_out)
    model = catboost.CatBoost(options | {"iterations": trial.tree_count_}).fit(split.X, label)
    return _of_kind(kind, model.predict(split.new_X, _PREDICTIONS.get(kind, "RawFormulaVal")))


def in_r(method: str, kind: str, split: Split) -> np.ndarray:
    runtime, script = find_runtime(), Path(__file__).with_name("peers.R")
    rows = pd.concat([split.X, split.new_X])
    with tempfile.TemporaryDirectory() as folder:
        names = [f"x{position}" for position in range(rows.shape[1])]
        rows.to_csv(Path(folder, "predictors.csv"), header=names, index=False)
        split.outcome.to_csv(Path(folder, "outcome.csv"), index=False)
        command = [runtime.rscript, "--vanilla", script, method, kind]
        subprocess.run(command, env=runtime.environment(), cwd=folder, check=True)
        return np.loadtxt(Path(folder, "predictions.txt"))


def methods_for(kind: str) -> dict[str, Callable[[Split], np.ndarray]]:
    """Each peer that takes this kind of outcome."""
    methods = {"default": default, "XGBoost": _xgboost, "CatBoost": _catboost}
    of_kind = {"survival": ["mgcv", "pre", "forest"], "counts": ["mgcv", "pre"], "classes": []}
    names = of_kind.get(kind, ["mgcv", "pre", "BART"])
    methods |= {name: partial(in_r, name) for name in names}
    if kind != "survival":
        methods["EBM"] = _ebm
    return {name: partial(method, kind) for name, method in methods.items()}
