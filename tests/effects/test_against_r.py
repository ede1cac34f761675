"""Contrasts of linear models against marginaleffects and riskRegression's ate, run live."""

from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import ndtri

from public_tables import tables, write_for_r
from pyrulefit import (
    Horseshoe,
    RuleFitClassifier,
    RuleFitRegressor,
    RuleFitSurvival,
    Surv,
    contrast,
)
from pyrulefit._effects.regressions import regression_contrast
from pyrulefit._effects.result import ESTIMATES
from pyrulefit._estimators.base import fitted_of
from pyrulefit._validation.rows import usable_rows
from r_oracle import run_r

pytestmark = pytest.mark.filterwarnings("ignore::pyrulefit._data.errors.InputWarning")

COMPARISONS = {"difference": "differenceavg", "ratio": "lnratioavg", "odds_ratio": "lnoravg"}


class Case(NamedTuple):
    """The first predictor is contrasted. ``fit`` is R code, with {} for the formula."""

    table: str
    outcome: str
    predictors: str
    values: tuple[Any, Any]
    estimator: Any
    fit: str
    measure: str = "difference"
    output: str | None = None
    weights: str | None = None
    by: str | None = None
    vcov: str = "TRUE"


BIRTH_CONTROL = ("contraception", "use", "urban age livch", ("N", "Y"), RuleFitClassifier)
LOGISTIC = "glm({}, binomial, d)"
VISITS = ("visits", "visits", "insurance chronic school", ("no", "yes"))
CASES = {
    "gaussian": Case(
        "maths", "MathAch", "SES Sex Minority", (-1, 1),
        partial(RuleFitRegressor, noise="constant"), "lm({}, d)", vcov='"HC1"',
    ),
    "risk difference": Case(*BIRTH_CONTROL, LOGISTIC),
    "risk ratio": Case(*BIRTH_CONTROL, LOGISTIC, "ratio"),
    "odds ratio": Case(*BIRTH_CONTROL, LOGISTIC, "odds_ratio"),
    "subgroups": Case(*BIRTH_CONTROL, LOGISTIC, by="livch"),
    "poisson": Case(
        *VISITS, partial(RuleFitRegressor, family="poisson"), "glm({}, poisson, d)", vcov='"HC1"'
    ),
    "negative binomial": Case(
        *VISITS, partial(RuleFitRegressor, family="negative_binomial"), "MASS::glm.nb({}, d)"
    ),
    "ordinal": Case(
        "housing", "Sat", "Cont Infl", ("High", "Low"), RuleFitClassifier,
        'MASS::polr({}, transform(d, Sat = ordered(Sat, c("Low", "Medium", "High"))), Hess = TRUE)',
        output="High",
    ),
    "multinomial": Case(
        "housing", "Type", "Cont Infl", ("High", "Low"), RuleFitClassifier,
        "nnet::multinom({}, d, trace = FALSE, reltol = 1e-14)", "ratio", output="Tower",
    ),
    "weights": Case(
        "rotterdam", "death", "chemo age grade", (0, 1), RuleFitClassifier,
        "svyglm({}, svydesign(~1, weights = ~weight, data = d), family = quasibinomial)",
        weights="weight",
    ),
}  # fmt: skip
ATE = """
fit <- coxph(Surv(dtime, death) ~ hormon + age + grade, d <- transform(d, hormon = factor(hormon)),
             x = TRUE, y = TRUE)
found <- riskRegression::ate(fit, treatment = "hormon", data = d, times = 1826, verbose = FALSE)
write.csv(with(found$diffRisk, data.frame(estimate, std.error = se)), "cox")
"""


def r_code(name, case, *, adjusted=True):
    first, *others = case.predictors.split()
    terms = [first, *others * adjusted, *([f"{first}:{case.by}"] if case.by else [])]
    weights = f'"{case.weights}"' if case.weights else "FALSE"
    call = (
        f"avg_comparisons(fit, newdata = d, variables = list({first} = c{case.values}), "
        f'comparison = "{COMPARISONS[case.measure]}", wts = {weights}, vcov = {case.vcov}'
    )
    code = f"fit <- {case.fit.format(case.outcome + ' ~ ' + ' + '.join(terms))}\n"
    if case.by:
        call += f', by = "{case.by}"'
        code += f'write.csv({call}, hypothesis = ~reference), "{name} between")\n'
    return code + f'write.csv({call}), "{name}")'


@pytest.fixture(scope="module")
def from_r(tmp_path_factory):
    folder = tmp_path_factory.mktemp("effects")
    lines = ["library(marginaleffects)", "library(survival)", "library(survey)"]
    for name, case in CASES.items():
        lines += [write_for_r(case.table, folder), r_code(name, case)]
        if name in ("risk ratio", "weights"):
            lines.append(r_code(f"crude {name}", case, adjusted=False))
    run_r("\n".join([*lines, write_for_r("rotterdam", folder), ATE]), cwd=folder)

    def read(name, output=None):
        table = pd.read_csv(folder / name)
        return table if output is None else table[table["group"] == output]

    return read


def linear_fit(estimator, X, y, weights=None, **options):
    settings = {"rules": [], "winsorize": 0, "unpenalized": list(X), "random_state": 0}
    model = estimator(shrinkage=Horseshoe(chains=1, draws=2000, warmup=200), **settings, **options)
    rows = usable_rows(model.fit(X, y, weights), X, y, sample_weight=weights)
    return model, rows.coded(fitted_of(model))


@cache
def answer(name):
    case = CASES[name]
    data, columns = tables()[case.table], case.predictors.split()
    X, weights = data[columns], data.get(case.weights)
    named = {"exposure": columns[0], "modifiers": [case.by]} if case.by else {}
    model, sample = linear_fit(case.estimator, X, data[case.outcome], weights, **named)
    options = {"values": case.values, "by": case.by, "measure": case.measure, "output": case.output}
    return contrast(model, X, columns[0], weights=weights, **options), sample


def assert_agrees(table, theirs, measure, errors, widths):
    """Estimates within so many standard errors, and widths within that share."""
    estimate, lower, upper = table[ESTIMATES].to_numpy().T
    if measure != "difference":
        estimate, lower, upper = np.log([estimate, lower, upper])
    error = theirs["std.error"].to_numpy()
    assert len(error) == len(estimate) > 0
    assert_allclose((estimate - theirs["estimate"].to_numpy()) / error, 0, atol=errors)
    assert_allclose((upper - lower) / (2 * ndtri(0.975)), error, rtol=widths)


@pytest.mark.parametrize("name", CASES)
def test_the_posterior_matches_marginaleffects(name, from_r):
    case, (result, _) = CASES[name], answer(name)
    assert_agrees(result.table, from_r(name, case.output), case.measure, 0.2, 0.1)
    if case.by:
        assert_agrees(result.between, from_r(f"{name} between"), case.measure, 0.2, 0.1)


@pytest.mark.parametrize("name", [name for name, case in CASES.items() if not case.by])
def test_the_adjusted_regression_equals_marginaleffects(name, from_r):
    case, table = CASES[name], regression_contrast(*answer(name), adjusted=True)
    assert_agrees(table, from_r(name, case.output), case.measure, 0.005, 0.01)


@pytest.mark.parametrize("name", ["risk ratio", "weights"])
def test_the_crude_regression_equals_marginaleffects(name, from_r):
    table = regression_contrast(*answer(name), adjusted=False)
    assert_agrees(table, from_r(f"crude {name}"), CASES[name].measure, 0.005, 0.01)


def test_a_risk_difference_at_a_horizon_matches_ate(from_r):
    data = tables()["rotterdam"]
    X = data[["hormon", "age", "grade"]]
    model, sample = linear_fit(RuleFitSurvival, X, Surv(data["dtime"], data["death"]))
    result = contrast(model, X, "hormon", time=1826)
    for table in (result.table, regression_contrast(result, sample, adjusted=True)):
        assert_agrees(table, from_r("cox"), "difference", 0.2, 0.1)
