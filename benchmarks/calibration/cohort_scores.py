"""How the default model did on one simulated cohort."""

import warnings
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.studies.cohorts import ACTIVE, COHORTS, Cohort, new_rows, signal
from benchmarks.workloads import cpu_seconds
from pyrulefit import explain, explain_interactions

_SCORED_ROWS = 150
_NEW_ROWS = 250
_NEAR_THE_JUMP = 0.1
_NOISE_GROUP = {"noise": ["pressure", "waist"]}


def simulated(name: str, n_rows: int, seed: int) -> Cohort:
    return COHORTS[name](n_rows, np.random.default_rng([seed, n_rows]))


def score_cohort(
    name: str, n_rows: int, seed: int, *, is_lean: bool = False, refit: bool = False
) -> dict[str, float]:
    """``is_lean`` keeps only the verdict's error and power, the coverage and the squared error.

    ``refit`` adds the share of verdicts that another seed leaves as they are.
    """
    cohort = simulated(name, n_rows, seed)
    rows, options = (
        cohort.X[:_SCORED_ROWS],
        {} if cohort.output is None else {"output": cohort.output},
    )
    start = cpu_seconds()
    model = cohort.fit(seed)
    seconds = cpu_seconds() - start
    with warnings.catch_warnings(action="ignore"):
        explanation, truth = explain(model, rows, **options), cohort.shapley_values(rows)
        lower, upper = explanation.interval()
        matters = explanation.verdict()["matters"]
        covered = (lower <= truth) & (truth <= upper)
        scores = {
            "coverage": covered[ACTIVE].mean().mean(),
            "squared_error": np.mean((explanation.values - truth).sum(axis=1) ** 2),
            "power": matters[ACTIVE].mean(),
            "false": matters.drop(ACTIVE).any(),
        }
        if not is_lean:
            is_near_jump = (rows["glucose"] - 6).abs() < _NEAR_THE_JUMP
            scores |= {
                "coverage_at_jump": covered["glucose"][is_near_jump].mean(),
                "width": (upper - lower)[ACTIVE].mean().mean(),
                **_pair_and_group_scores(model, rows[:10], options),
                "converged": model.diagnostics().converged,
                "seconds": seconds,
                **{f"coverage_{column}": covered[column].mean() for column in ACTIVE},
                **{f"named_{column}": matters[column] for column in rows},
                **_new_outcome_scores(model, cohort, np.random.default_rng(seed)),
            }
        if refit:
            again = explain(cohort.fit(seed + 1), rows, **options)
            scores["same_verdict"] = again.verdict()["matters"].eq(matters).mean()
    return {key: float(value) for key, value in scores.items()}


def _pair_and_group_scores(
    model: Any, rows: pd.DataFrame, options: dict[str, Any]
) -> dict[str, float]:
    pairs = explain_interactions(model, rows, **options).verdict()["matters"]
    grouped = explain(model, rows, groups=_NOISE_GROUP, **options).verdict()["matters"]
    is_true_pair = pairs.index.isin([("age", "sex")])
    return {
        "false_with_group": grouped.drop(ACTIVE).any(),
        "pair_power": pairs[is_true_pair].any(),
        "false_pair": pairs[~is_true_pair].any(),
    }


def _new_outcome_scores(
    model: Any, cohort: Cohort, generator: np.random.Generator
) -> dict[str, float]:
    """The coverage of new outcomes in each fifth of the intervals' widths."""
    if cohort.noise is None:
        return {}
    X = new_rows(_NEW_ROWS, generator)
    y = signal(X) + cohort.noise(X, generator)
    lower, upper = model.predict_interval(X, kind="observation")
    fifths = pd.qcut((upper - lower).rank(method="first"), 5, labels=False)
    return ((lower <= y) & (y <= upper)).groupby(fifths).mean().add_prefix("new_fifth_").to_dict()
