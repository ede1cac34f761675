"""What matters in each of five groups of 100 to 1,500 rows, beside a regression in each."""

import warnings

import numpy as np
import pandas as pd
import statsmodels.formula.api as smf
from statsmodels.stats.multitest import multipletests

from pyrulefit import RuleFitRegressor, contrast, explain

SIZES = {"a": 1500, "b": 700, "c": 400, "d": 200, "e": 100}
# Each group's slope. The hump in age is the same in all, and three predictors are noise.
SLOPES = pd.DataFrame(
    {"bmi": [0.3, 0.3, 0.1, 0.45, 0], "smoker": [0.3, 0, 0.6, 0.3, 0.3], "pressure": 0.15},
    list(SIZES),
)
_NOISE = ["waist", "income", "urban"]
_SPLINES = "y ~ smoker + urban + " + " + ".join(
    f"cr({name}, df=3, constraints='center')"
    for name in ("age", "bmi", "pressure", "waist", "income")
)


def _age_curve(age: np.ndarray) -> np.ndarray:
    return 0.25 * age - 0.15 * age**2


def simulated(generator: np.random.Generator, share: float = 1) -> tuple[pd.DataFrame, np.ndarray]:
    """The groups differ in their means of age, BMI and the outcome. Waist follows BMI."""
    codes = np.repeat(np.arange(5), (share * np.array(list(SIZES.values()))).astype(int))
    z = generator.standard_normal((7, len(codes)))
    columns = {
        "age": z[0] - 0.2 * codes,
        "bmi": z[1] + 0.15 * codes,
        "smoker": 1 * (z[2] > 0.5),
        "pressure": z[3],
        "waist": 0.6 * z[1] + 0.8 * z[4],
        "income": np.exp(0.5 * z[5]),
        "urban": 1 * (z[6] > 0),
        "group": np.array(list(SIZES))[codes],
    }
    X = pd.DataFrame(columns)
    lines = (X[SLOPES.columns] * SLOPES.to_numpy()[codes]).sum(axis=1)
    return X, generator.normal(_age_curve(X["age"].to_numpy()) + lines + 0.2 * codes)


def score_subgroups(name: str, n_rows: int, seed: int) -> dict[str, float]:
    X, y = simulated(np.random.default_rng([seed, n_rows]))
    is_real = SLOPES.assign(age=1, **dict.fromkeys(_NOISE, 0)).stack().ne(0)
    smallest, options = X[X["group"] == "e"], {"random_state": seed, "verbose": False}
    with warnings.catch_warnings(action="ignore"):
        model = RuleFitRegressor(modifiers="group", **options).fit(X, y)
        alone = RuleFitRegressor(**options).fit(smallest.drop(columns="group"), y[smallest.index])
        verdict = explain(model, X.head(5)).verdict(by="group").loc[is_real.index]
        covered = []
        for predictor, slopes in SLOPES.items():
            between = contrast(model, X, predictor, values=[0, 1], by="group").between
            truth = (slopes - slopes.iloc[0]).to_numpy()[1:]
            covered.append((between["lower"] <= truth) & (truth <= between["upper"]))
        errors = [_curve_error(own, smallest) for own in (model, alone)]
    splines, varies = _spline_verdict(X, y)[is_real.index], (slice(None), ["bmi", "smoker"])
    scores = {
        "false": verdict["matters"][~is_real].any(),
        "power": verdict["matters"][is_real].mean(),
        "splines_false": splines[~is_real].any(),
        "splines_power": splines[is_real].mean(),
        "false_difference": verdict["differs"].drop(varies[1], level=1).any(),
        "difference_found": verdict["differs"].loc[varies].any(),
        "coverage": np.mean(covered),
        "coverage_where_groups_differ": np.mean(covered[:2]),
        "smallest_error": errors[0],
        "alone_error": errors[1],
    }
    return {key: float(value) for key, value in scores.items()}


def _curve_error(model: RuleFitRegressor, rows: pd.DataFrame) -> float:
    """The squared error of the real predictors' curves, as values against the group's own rows."""
    truth = (rows[SLOPES.columns] * SLOPES.loc["e"]).assign(age=_age_curve(rows["age"].to_numpy()))
    rows = rows[model.feature_names_in_]
    values = explain(model, rows, background=rows).values[truth.columns]
    return float(((values - truth + truth.mean()) ** 2).mean().sum())


def _spline_verdict(X: pd.DataFrame, y: np.ndarray) -> pd.Series:
    """Holm's procedure over a natural cubic spline regression in each group."""
    p_values = {}
    for group, rows in X.assign(y=y).groupby("group"):
        tests = smf.ols(_SPLINES, rows).fit().wald_test_terms(scalar=True).table["pvalue"]
        for term, p_value in tests.drop("Intercept").items():
            p_values[group, term.removeprefix("cr(").split(",")[0]] = float(p_value)
    return pd.Series(multipletests(list(p_values.values()), method="holm")[0], p_values)
