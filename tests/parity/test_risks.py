"""Risks and their intervals against the R package riskRegression, run live."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from public_tables import tables, write_for_r
from pyrulefit import RuleFitSurvival, Surv
from r_oracle import run_r

pytestmark = pytest.mark.filterwarnings("ignore:The effect of .* changes over time")

ROWS = [0, 40, 150, 300, 500, 700]
COX = """
fit <- coxph({formula}, d, x = TRUE, y = TRUE)
p <- predictCox(fit, times, newdata = d[rows, ], type = "survival", se = TRUE)
found <- list(risk = 1 - p$survival, error = p$survival.se, lower = 1 - p$survival.upper,
              upper = 1 - p$survival.lower)
"""
# At tied times CSC takes a step of the hazard for a probability, so these times have no ties.
CAUSES = """
fit <- CSC({formula}, d)
p <- predict(fit, d[rows, ], times, cause = {cause}, se = TRUE)
found <- list(risk = p$absRisk, error = p$absRisk.se, lower = p$absRisk.lower,
              upper = p$absRisk.upper)
"""
# The table, the columns of the outcome, the predictors, the cause, the times and the R code.
CASES = {
    "days": (
        "rotterdam", "dtime death", "age size grade", None, [1000, 1826, 3652],
        COX.format(formula="Surv(dtime, death) ~ age + size + grade"),
    ),
    "ties and strata": (
        "rotterdam", "years death size", "age grade", None, [2, 5, 10],
        COX.format(formula="Surv(years, death) ~ age + grade + strata(size)"),
    ),
    "first cause": (
        "mgus", "untied cause", "age sex", 1, [60, 120, 240],
        CAUSES.format(formula="Hist(untied, cause) ~ age + sex", cause=1),
    ),
    "second cause": (
        "mgus", "untied cause", "age sex", 2, [10, 60, 240],
        CAUSES.format(formula="Hist(untied, cause) ~ age + sex", cause=2),
    ),
}  # fmt: skip


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("risks")
    lines = ["library(survival)", "library(prodlim)", "library(riskRegression)"]
    for name, (table, *_, times, code) in CASES.items():
        lines += [write_for_r(table, folder), f"rows <- 1 + c{(*ROWS,)}", f"times <- c{(*times,)}"]
        lines += [code, f'write.csv(sapply(found, c), "{name}")']
    run_r("\n".join(lines), cwd=folder)
    return folder


@pytest.mark.parametrize("name", CASES)
def test_risks_and_their_bounds_are_those_of_r(name, folder):
    table, outcome, predictors, cause, times, _ = CASES[name]
    data, columns, theirs = tables()[table], predictors.split(), pd.read_csv(folder / name)
    given = dict(zip(["time", "event", "strata"], map(data.get, outcome.split()), strict=False))
    model = RuleFitSurvival(
        rules=[], winsorize=0, unpenalized=columns, event=cause and 1, random_state=0
    ).fit(data[columns], Surv(**given))
    rows = data.loc[ROWS]
    risks = model.predict_risk(rows, times, output=cause).T.ravel()
    lower, upper = np.hstack([model.predict_interval(rows, time=t, output=cause) for t in times])
    # Deaths are so sparse by month 240 that one step of five spans 30 months.
    is_sparse = (cause == 2) & (np.repeat(times, len(ROWS)) == 240)
    errors = ((risks - theirs["risk"]) / theirs["error"]).abs()
    assert (errors <= np.where(is_sparse, 0.5, 0.2)).all()
    # Theirs rest on each row's influence, and ours on the model, so single widths differ by chance.
    widths = (upper - lower) / (theirs["upper"] - theirs["lower"])
    assert_allclose(widths, 1, atol=0.15)
    assert widths.mean() == pytest.approx(1, abs=0.05)
