"""An exposure named in advance, beside the regression that is correct by construction."""

import warnings
from typing import NamedTuple

import numpy as np
import pandas as pd
import statsmodels.api as sm
from scipy.special import expit

from pyrulefit import RuleFitClassifier, RuleFitRegressor, contrast, explain, explain_interactions

EFFECT, SUBGROUP_DIFFERENCE = 0.25, 0.2
_N_CONFOUNDERS = 15


class _Study(NamedTuple):
    X: pd.DataFrame
    y: np.ndarray
    correct_terms: pd.DataFrame


def _confounded(is_curved: bool, n_rows: int, generator: np.random.Generator) -> _Study:
    """Each confounder adds 0.07 to the outcome and 0.4 to the log odds of exposure.

    If ``is_curved``, the square of the first acts on both, and more strongly.
    """
    z = generator.standard_normal((n_rows, _N_CONFOUNDERS))
    curve = (z[:, 0] ** 2 - 1) * is_curved
    exposed = generator.random(n_rows) < expit(0.4 * z.sum(axis=1) + 0.5 * curve)
    is_male = generator.random(n_rows) < 0.5
    effect = EFFECT + SUBGROUP_DIFFERENCE * (is_male - is_male.mean())
    y = 0.07 * z.sum(axis=1) + 0.3 * curve + 0.2 * is_male + effect * exposed
    X = pd.DataFrame(z).add_prefix("z").assign(male=is_male, exposed=exposed)
    terms = X.assign(product=exposed * (is_male - is_male.mean()))
    terms = terms.assign(curve=curve) if is_curved else terms
    return _Study(X, y + generator.standard_normal(n_rows), terms.astype(float))


def interval_scores(name: str, row: pd.Series, truth: float) -> dict[str, float]:
    return {
        f"{name}_bias": row["estimate"] - truth,
        f"{name}_squared_error": (row["estimate"] - truth) ** 2,
        f"{name}_coverage": row["lower"] <= truth <= row["upper"],
        f"{name}_width": row["upper"] - row["lower"],
    }


def least_squares(terms: pd.DataFrame, y: np.ndarray) -> pd.DataFrame:
    fit = sm.OLS(y, sm.add_constant(terms)).fit()
    return fit.conf_int().set_axis(["lower", "upper"], axis=1).assign(estimate=fit.params)


def score_exposure(name: str, n_rows: int, seed: int) -> dict[str, float]:
    X, y, terms = _confounded(name == "curved", n_rows, np.random.default_rng([seed, n_rows]))
    model = RuleFitRegressor(exposure="exposed", modifiers="male", random_state=seed)
    with warnings.catch_warnings(action="ignore"):
        model.fit(X, y)
        overall = contrast(model, X, "exposed").table.iloc[0]
        between = contrast(model, X, "exposed", by="male").between.iloc[0]
    correct = least_squares(terms, y)
    linear = least_squares(terms.drop(columns="curve", errors="ignore"), y)
    scores = interval_scores("effect", overall, EFFECT) | interval_scores(
        "subgroup", between, SUBGROUP_DIFFERENCE
    )
    scores |= interval_scores("correct_effect", correct.loc["exposed"], EFFECT)
    scores |= interval_scores("correct_subgroup", correct.loc["product"], SUBGROUP_DIFFERENCE)
    scores |= interval_scores("linear_effect", linear.loc["exposed"], EFFECT)
    return {key: float(value) for key, value in scores.items()}


def score_pruning(name: str, n_rows: int, seed: int) -> dict[str, float]:
    """A trial with a yes/no outcome. Its log odds ratio is constant, or has a threshold."""
    generator = np.random.default_rng([seed, n_rows])
    X = pd.DataFrame(generator.standard_normal((n_rows, 6))).add_prefix("z")
    X["treated"] = generator.random(n_rows) < 0.5
    effect = -0.8 if name == "constant" else -1.8 * (X["z0"] > 0)
    y = generator.random(n_rows) < expit(
        0.7 * X["z0"] + 0.4 * X["z1"] - 0.5 + effect * X["treated"]
    )
    with warnings.catch_warnings(action="ignore"):
        model = RuleFitClassifier(random_state=seed).fit(X, y)
        pairs = explain_interactions(model, X[:30]).verdict()["matters"]
        pruned = model.prune(X)
    is_inside = any("treated" in term and "z" in term for term in pruned.terms_)
    is_found = any("treated" in pair for pair in pairs.index[pairs])
    return {
        "inside_a_rule": float(is_inside),
        "interaction_found": float(is_found),
        "found_but_lost": float(is_found and not is_inside),
        "names_exposure": float(explain(pruned, X[:30]).values["treated"].ne(0).any()),
    }
