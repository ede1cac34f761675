"""Shapley values of boosted trees, beside woodelf-explainer and shap.

Each library fits 200 trees of depth 3 to the thesis's D1. Then 1,000 test rows are explained:
marginally against the 1,000 training rows, and by the trees' paths. Each time includes reading the
model.
"""

import time
from collections.abc import Callable, Iterator
from importlib.util import find_spec
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from pyrulefit import datasets, explain

Explainer = Callable[[Any, pd.DataFrame, pd.DataFrame], Any]


def marginal(model: Any, rows: pd.DataFrame, background: pd.DataFrame) -> Any:
    return explain(model, rows, background=background).values


def marginal_by_woodelf(model: Any, rows: pd.DataFrame, background: pd.DataFrame) -> Any:
    from woodelf import WoodelfExplainer

    return WoodelfExplainer(model, background).shap_values(rows, verbose=False)


def marginal_by_shap(model: Any, rows: pd.DataFrame, background: pd.DataFrame) -> Any:
    import shap

    # By default shap keeps only 100 background rows.
    masker = shap.maskers.Independent(background, max_samples=len(background))
    return shap.TreeExplainer(model, masker, feature_perturbation="interventional").shap_values(
        rows
    )


def tree_path(model: Any, rows: pd.DataFrame, _: pd.DataFrame) -> Any:
    return explain(model, rows, approach="tree_path").values


def tree_path_by_shap(model: Any, rows: pd.DataFrame, _: pd.DataFrame) -> Any:
    import shap

    return shap.TreeExplainer(model).shap_values(rows)


# The values, pyrulefit's way to them, the peer's package and way, and how often each is timed.
RACES = (
    ("Marginal", marginal, "woodelf", marginal_by_woodelf, 7),
    ("Marginal", marginal, "shap", marginal_by_shap, 1),
    ("Path-dependent", tree_path, "shap", tree_path_by_shap, 7),
)


def unfitted_models() -> Iterator[tuple[str, Any]]:
    import catboost
    import lightgbm
    import xgboost

    size = {"n_estimators": 200, "max_depth": 3, "random_state": 0}
    yield "XGBoost", xgboost.XGBRegressor(n_jobs=1, **size)
    yield "LightGBM", lightgbm.LGBMRegressor(n_jobs=1, verbose=-1, **size)
    quiet = {"verbose": 0, "allow_writing_files": False}
    yield "CatBoost", catboost.CatBoostRegressor(thread_count=1, **quiet, **size)


def timed(
    explainers: list[Explainer], job: tuple[Any, pd.DataFrame, pd.DataFrame], repeats: int
) -> tuple[np.ndarray, list[np.ndarray]]:
    """Median times and values. The explainers take turns, after a small run for their imports."""
    model, rows, background = job
    for explainer in explainers:
        explainer(model, rows[:5], background[:5])
    seconds, values = np.empty((repeats, len(explainers))), {}
    for repeat, side in np.ndindex(seconds.shape):
        start = time.process_time()
        values[side] = np.asarray(explainers[side](*job))
        seconds[repeat, side] = time.process_time() - start
    return np.median(seconds, axis=0), list(values.values())


def compare() -> list[dict[str, Any]]:
    """The times, and the largest difference between the two sides' values."""
    data, results = datasets.load_thesis("d1"), []
    for library, model in unfitted_models():
        job = model.fit(data.X_train, data.y_train), data.X_test[:1000], data.X_train
        for kind, ours, package, peer, repeats in RACES:
            has_peer = find_spec(package) is not None
            seconds, values = timed([ours, peer] if has_peer else [ours], job, repeats)
            results.append(
                {
                    "work": f"{kind} values, 200 {library} trees, 1,000 rows",
                    "peer": package,
                    "ours_seconds": seconds[0],
                    "peer_seconds": seconds[1] if has_peer else None,
                    "difference": np.abs(values[1] - values[0]).max() if has_peer else None,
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
