"""Marginal Shapley values of 200 XGBoost trees of depth 3, beside woodelf-explainer and shap.

The trees are fitted to the thesis's D1, and 1,000 test rows are explained against its 1,000
training rows. Each time includes reading the model.
"""

import time
from collections.abc import Callable
from importlib.util import find_spec
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from pyrulefit import datasets, explain

Explainer = Callable[[Any, pd.DataFrame, pd.DataFrame], Any]


def with_pyrulefit(model: Any, rows: pd.DataFrame, background: pd.DataFrame) -> Any:
    return explain(model, rows, background=background).values


def with_woodelf(model: Any, rows: pd.DataFrame, background: pd.DataFrame) -> Any:
    from woodelf import WoodelfExplainer

    return WoodelfExplainer(model, background).shap_values(rows, verbose=False)


def with_shap(model: Any, rows: pd.DataFrame, background: pd.DataFrame) -> Any:
    import shap

    # By default shap keeps only 100 background rows.
    masker = shap.maskers.Independent(background, max_samples=len(background))
    return shap.TreeExplainer(model, masker, feature_perturbation="interventional").shap_values(
        rows
    )


PEERS = {"woodelf-explainer": ("woodelf", with_woodelf, 5), "shap": ("shap", with_shap, 1)}


def timed(
    explainer: Explainer, model: Any, rows: pd.DataFrame, background: pd.DataFrame, repeats: int
) -> tuple[float, np.ndarray]:
    """The median time, after a small run that takes the imports out of it."""
    explainer(model, rows[:5], background[:5])
    seconds = []
    for _ in range(repeats):
        start = time.process_time()
        values = explainer(model, rows, background)
        seconds.append(time.process_time() - start)
    return float(np.median(seconds)), np.asarray(values)


def compare() -> list[dict[str, Any]]:
    """The times, and the largest difference between the two sides' values."""
    import xgboost

    data = datasets.load_thesis("d1")
    model = xgboost.XGBRegressor(n_estimators=200, max_depth=3, n_jobs=1, random_state=0)
    job = model.fit(data.X_train, data.y_train), data.X_test[:1000], data.X_train
    seconds, values = timed(with_pyrulefit, *job, repeats=5)
    results = []
    for name, (module, explainer, repeats) in PEERS.items():
        peer = timed(explainer, *job, repeats) if find_spec(module) else None
        results.append(
            {
                "work": "Marginal values, 200 XGBoost trees, 1,000 rows on 1,000",
                "peer": name,
                "ours_seconds": seconds,
                "peer_seconds": peer and peer[0],
                "difference": peer and np.abs(peer[1] - values).max(),
            }
        )
    return results


def measure() -> list[dict[str, Any]]:
    """CPU seconds on one thread."""
    with threadpool_limits(1):
        return [{k: v for k, v in row.items() if k != "difference"} for row in compare()]


if __name__ == "__main__":
    with threadpool_limits(1):
        print(pd.DataFrame(compare()).to_string(index=False, float_format="{:.3g}".format))
