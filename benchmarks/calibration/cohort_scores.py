"""How the default model did on one simulated cohort."""

import warnings

import numpy as np
import pandas as pd
from sklearn.base import clone

from benchmarks.calibration.cohorts import ACTIVE, COHORTS, Cohort, new_rows, signal
from benchmarks.workloads import cpu_seconds
from pyrulefit import explain, explain_interactions

_SCORED_ROWS = 150
_NEW_ROWS = 250
_NEAR_THE_JUMP = 0.1
_NOISE_GROUP = {"noise": ["pressure", "waist"]}


def simulated(name: str, n_rows: int, seed: int) -> Cohort:
    return COHORTS[name](n_rows, np.random.default_rng([seed, n_rows]))


def score_cohort(name: str, n_rows: int, seed: int, *, refit: bool = False) -> dict[str, float]:
    """``refit`` adds the share of verdicts that another seed leaves as they are."""
    cohort = simulated(name, n_rows, seed)
    model, rows = cohort.model.set_params(random_state=seed), cohort.X[:_SCORED_ROWS]
    options = {} if cohort.output is None else {"output": cohort.output}
    with warnings.catch_warnings(action="ignore"):  # Poor mixing is recorded below.
        start = cpu_seconds()
        model.fit(cohort.X, cohort.y, **cohort.study)
        seconds = cpu_seconds() - start
        explanation, truth = explain(model, rows, **options), cohort.shapley_values(rows)
        lower, upper = explanation.interval()
        matters = explanation.verdict()["matters"]
        pairs = explain_interactions(model, rows[:10], **options).verdict()["matters"]
        grouped = explain(model, rows[:10], groups=_NOISE_GROUP, **options).verdict()["matters"]
    covered = (lower <= truth) & (truth <= upper)
    is_true_pair = pairs.index.isin([("age", "sex")])
    scores = {
        "coverage": covered[ACTIVE].mean().mean(),
        "coverage_at_jump": covered["glucose"][(rows["glucose"] - 6).abs() < _NEAR_THE_JUMP].mean(),
        "width": (upper - lower)[ACTIVE].mean().mean(),
        "squared_error": np.mean((explanation.values - truth).sum(axis=1) ** 2),
        "power": matters[ACTIVE].mean(),
        "false": matters.drop(ACTIVE).any(),
        "false_with_group": grouped.drop(ACTIVE).any(),
        "pair_power": pairs[is_true_pair].any(),
        "false_pair": pairs[~is_true_pair].any(),
        "converged": model.diagnostics().converged,
        "seconds": seconds,
        **{f"coverage_{column}": covered[column].mean() for column in ACTIVE},
        **{f"named_{column}": matters[column] for column in rows},
    }
    if cohort.noise is not None:
        scores |= _new_outcome_scores(cohort, np.random.default_rng(seed))
    if refit:
        with warnings.catch_warnings(action="ignore"):
            other = clone(model).set_params(random_state=seed + 1)
            again = explain(other.fit(cohort.X, cohort.y, **cohort.study), rows, **options)
            scores["same_verdict"] = again.verdict()["matters"].eq(matters).mean()
    return {key: float(value) for key, value in scores.items()}


def _new_outcome_scores(cohort: Cohort, generator: np.random.Generator) -> dict[str, float]:
    """The coverage of new outcomes in each fifth of the intervals' widths."""
    assert cohort.noise is not None
    X = new_rows(_NEW_ROWS, generator)
    y = signal(X) + cohort.noise(X, generator)
    with warnings.catch_warnings(action="ignore"):  # A few new rows are beyond the training range.
        lower, upper = cohort.model.predict_interval(X, kind="observation")
    fifths = pd.qcut((upper - lower).rank(method="first"), 5, labels=False)
    return ((lower <= y) & (y <= upper)).groupby(fifths).mean().add_prefix("new_fifth_").to_dict()
