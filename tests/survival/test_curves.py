"""Conditional risks, restricted means and the rival estimators, against live R."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from pyrulefit import Surv
from pyrulefit._effects.contrast import quiet_contrast
from pyrulefit._effects.crude_risks import crude_mean
from pyrulefit._effects.regressions import regression_contrast
from pyrulefit._effects.result import ESTIMATES
from pyrulefit._estimators.base import fitted_of
from pyrulefit._families.outcomes import Target
from pyrulefit._families.survival.follow_up import FollowUp
from pyrulefit._families.survival.step_estimator import with_step_estimator
from pyrulefit._validation.folds import evaluate
from pyrulefit._validation.rivals import Regression
from pyrulefit._validation.rows import usable_rows
from r_oracle import r_numbers
from survival_studies import PREDICTORS, linear_model, trial

pytestmark = pytest.mark.filterwarnings("ignore::pyrulefit._data.errors.InputWarning")

PERSON = pd.DataFrame({"treated": [1], "z": [0.5]})
READ = 'library(survival); d <- read.csv("rows.csv"); person <- data.frame(treated = 1, z = 0.5)\n'
COX = {
    1: "fit <- coxph(Surv(time, event) ~ treated + z, d)\n",
    2: "fit <- coxph(Surv(time, factor(event)) ~ treated + z, d, id = X)\n",
}


@pytest.fixture(scope="module", params=[1, 2], ids=["one cause", "two causes"])
def study(request, tmp_path_factory):
    generator, n_causes = np.random.default_rng(0), request.param
    rows = trial(generator, 900)
    rates = np.exp(rows.to_numpy() @ np.array([[-0.5, 0.3], [0.5, 0]]))[:, :n_causes]
    times = np.c_[generator.uniform(1, 8, 900), generator.exponential(5 / rates)]
    rows["time"], rows["event"] = times.min(axis=1), times.argmin(axis=1)
    rows["weight"] = generator.uniform(0.5, 3, 900)
    rows.to_csv((folder := tmp_path_factory.mktemp("curves")) / "rows.csv")
    X, y = rows[PREDICTORS], Surv(rows["time"], rows["event"])

    def in_r(code):
        return r_numbers(READ + COX[n_causes] + code, cwd=folder)

    return rows, X, y, linear_model(event=1).fit(X, y), in_r


RISK = """
risk <- function(curve, t) {
  found <- summary(curve, times = t)
  if (is.null(found$pstate)) 1 - found$surv else matrix(found$pstate, length(t))[, 2]
}
"""


def exact_mean(model, X, y, target):
    """The person's mean under Cox's regression with a step at every event."""
    sample = usable_rows(model, X, y).coded(fitted_of(model))
    family = with_step_estimator(sample.family, sample.y, [target])
    fit = Regression(replace(sample, family=family), splines=False)
    return family.mean(fit.linear_predictor(PERSON.to_numpy())[..., None], fit.parameters, target)


def test_the_risk_among_those_still_at_risk_is_that_of_survfit(study):
    _, X, y, model, in_r = study
    theirs = in_r(RISK + "risk(survfit(fit, person, start.time = 2), c(3, 4, 5))")
    assert_allclose(exact_mean(model, X, y, Target(time=4, given=2)), theirs[1], atol=1e-4)
    widths = [np.ptp(model.predict_interval(PERSON, time=time, given=2)) for time in (3, 4, 5)]
    errors = model.predict_risk(PERSON, [3, 4, 5], given=2)[0] - theirs
    assert_allclose(errors / widths * 2 * 1.96, 0, atol=0.5)
    lower, upper = model.predict_interval(PERSON, time=4, given=2)
    assert lower[0] < theirs[1] < upper[0] < model.predict_risk(PERSON, 4)[0, 0]
    assert_allclose(model.predict_risk(PERSON, 2, given=2), 0)


@pytest.mark.parametrize("given", [5, -1, np.nan, "2"])
def test_a_condition_that_is_no_earlier_time_is_refused(study, given):
    with pytest.raises(ValueError, match="given must be a time from 0 to the horizon 3"):
        study[3].predict_risk(PERSON, 3, given=given)


def test_the_restricted_mean_is_that_of_survfit(study):
    _, X, y, model, in_r = study
    (theirs,) = in_r("""
        table <- summary(survfit(fit, person), rmean = 5)$table
        if (is.matrix(table)) 5 - table[2, "rmean"] else table["rmean"]
    """)
    target, fitted = Target(time=5, is_restricted_mean=True), fitted_of(model)
    assert_allclose(exact_mean(model, X, y, target), theirs, rtol=1e-4)
    (draws,) = fitted.mean_draws(PERSON.to_numpy(), target)
    assert draws.mean() == pytest.approx(theirs, abs=draws.std() / 2)


def test_the_restricted_mean_is_the_area_above_the_risk(study):
    model, times = study[3], np.linspace(2, 5, 301)
    area = np.trapezoid(1 - model.predict_risk(PERSON, times, given=2)[0], times)
    target = Target(time=5, given=2, is_restricted_mean=True)
    assert fitted_of(model).mean(PERSON.to_numpy(), target)[0] == pytest.approx(area, abs=1e-3)


@pytest.mark.parametrize("is_weighted", [False, True])
def test_the_crude_row_is_kaplan_meier_or_aalen_johansen(study, is_weighted):
    rows, X, y, model, in_r = study
    weights = rows["weight"] if is_weighted else None
    risks, errors = in_r(f"""
        curve <- survfit(Surv(time, factor(event)) ~ treated, d,
                         weights = {"weight" if is_weighted else "NULL"})
        found <- summary(curve, times = 3)
        c(found$pstate[, 2], found$std.err[, 2])
    """).reshape(2, 2)
    model = linear_model(event=1).set_params(shrinkage="lasso").fit(X, y, weights)
    sample = usable_rows(model, X, y, sample_weight=weights).coded(fitted_of(model))
    result = quiet_contrast(model, X, "treated", time=3, weights=weights)
    estimate, lower, upper = regression_contrast(result, sample, adjusted=False)[ESTIMATES].iloc[0]
    assert estimate == pytest.approx(risks[1] - risks[0], abs=1e-7)
    assert upper - lower == pytest.approx(2 * 1.96 * np.hypot(*errors), rel=0.01)


def test_the_crude_restricted_mean_is_that_of_survfit(study):
    rows, _, y, model, in_r = study
    theirs = in_r("""
        curve <- survfit(Surv(time, factor(event)) ~ 1, d[d$treated == 1, ])
        5 - summary(curve, rmean = 5)$table[2, "rmean"]
    """)
    follow_up, target = FollowUp.of(model._cox.code(y)), Target(time=5, is_restricted_mean=True)
    ours, _ = crude_mean(follow_up, np.ones(len(y)), rows["treated"].to_numpy() == 1, 1, target)
    assert_allclose(ours, theirs)


def test_the_cox_row_and_the_rival_have_the_risks_of_survfit(study):
    _, X, y, model, in_r = study
    theirs = in_r(
        RISK + "sapply(0:1, function(k) sapply(1:20, function(row)"
        " risk(survfit(fit, transform(d[row, ], treated = k)), 3)))"
    ).reshape(2, 20)
    fitted, rows = fitted_of(model), usable_rows(model, X, y)
    result = quiet_contrast(model, X[:20], "treated", time=3)
    estimate = regression_contrast(result, rows.coded(fitted), adjusted=True)["estimate"][0]
    assert estimate == pytest.approx(np.mean(theirs[1] - theirs[0]), abs=2e-5)
    linear = evaluate(fitted, rows, rows.take(np.arange(20)), [Target(time=3)]).predictions[1]
    assert_allclose(linear.means[0], theirs[X["treated"][:20], np.arange(20)], atol=1e-4)


def test_survival_functions_are_as_scikit_survival_gives_them(study):
    _, X, _, model, _ = study
    functions = model.predict_survival_function(X[:3])
    values = model.predict_survival_function(X[:3], return_array=True)
    assert_allclose(values, 1 - model.predict_risk(X[:3], model.unique_times_))
    assert_allclose([function.y for function in functions], values)
    assert_allclose(functions[0].x, model.unique_times_)
    assert_allclose(functions[0]([1, 3]), 1 - model.predict_risk(X[:1], [1, 3])[0], atol=1e-3)
    assert np.isnan(functions[0](100))
