"""Contrasts at several times, of restricted means, and among those still at risk."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

from pyrulefit import RuleFitRegressor, Surv, contrast, plots
from pyrulefit._effects.regressions import regression_contrast
from pyrulefit._effects.result import ESTIMATES
from pyrulefit._estimators.base import fitted_of
from pyrulefit._families.outcomes import Target
from pyrulefit._validation.rows import usable_rows
from r_oracle import r_numbers
from survival_studies import PREDICTORS, linear_model, trial

pytestmark = pytest.mark.filterwarnings("ignore::pyrulefit._data.errors.InputWarning")

N, TIMES = 400, [1, 2, 5]


@pytest.fixture(scope="module", params=[1, 2], ids=["one cause", "two causes"])
def study(request, tmp_path_factory):
    generator, n_causes = np.random.default_rng(0), request.param
    rows = trial(generator, N)
    rates = np.exp(rows.to_numpy() @ np.array([[-0.5, 0.3], [1, 0.5]]))[:, :n_causes]
    times = np.c_[generator.uniform(1, 12, N), generator.exponential(5 / rates)]
    rows["time"], rows["event"] = times.min(axis=1), times.argmin(axis=1)
    rows.to_csv((folder := tmp_path_factory.mktemp("follow_up")) / "rows.csv")
    X, y = rows[PREDICTORS], Surv(rows["time"], rows["event"])

    def in_r(code):
        return r_numbers('library(survival); d <- read.csv("rows.csv")\n' + code, cwd=folder)

    return X, y, linear_model(2000, event=1).fit(X, y), in_r


def cox_row(model, X, y, result, adjusted=True):
    sample = usable_rows(model, X, y).coded(fitted_of(model))
    return regression_contrast(result, sample, adjusted=adjusted)


def test_several_times_stack_the_tables_of_each(study):
    X, _, model, _ = study
    result = contrast(model, X, "treated", by="z", time=np.array([5, 1]))
    for time in (5, 1):
        alone = contrast(model, X, "treated", by="z", time=time)
        for both, one in ((result.table, alone.table), (result.between, alone.between)):
            assert_frame_equal(both[both["time"] == time].iloc[:, 1:].reset_index(drop=True), one)
    assert result.table["time"].tolist() == [5, 5, 5, 1, 1, 1]
    assert len(result.notes) == len(alone.notes)
    assert "by each time" in repr(result)


def test_the_plots_show_each_time(study):
    X, _, model, _ = study
    ax = plots.forest(contrast(model, X[:40], "treated", time=TIMES))
    names = [label.get_text() for label in ax.get_yticklabels()]
    assert names == [f"treated: yes vs no, time {time}" for time in TIMES]
    ax = plots.effect(contrast(model, X[:20], "z", time=[1, 2], by="treated"))
    assert len([line for line in ax.lines if line.get_gid() == "line"]) == 4


@pytest.mark.parametrize("measure", ["difference", "restricted_mean"])
def test_those_still_at_risk_are_weighted_by_their_chance_of_it(study, measure):
    X, _, model, _ = study
    fitted, weights, means = fitted_of(model), np.linspace(1, 3, 50), []

    def draws(treated, target):
        x = X[:50].assign(treated=treated).to_numpy()
        return np.concatenate(list(fitted.mean_draws(x, target)))

    for treated in (0, 1):
        free = 1 - sum(draws(treated, Target(cause, 2)) for cause in fitted.family.outputs)
        own = draws(treated, Target(None, 5, None, 2, measure == "restricted_mean"))
        means.append(weights @ (free * own) / (weights @ free))
    found = contrast(model, X[:50], "treated", measure=measure, time=5, given=2, weights=weights)
    difference = means[1] - means[0]
    expected = [difference.mean(), *np.quantile(difference, [0.025, 0.975])]
    assert_allclose(found.table[ESTIMATES].iloc[0].astype(float), expected, atol=1e-10)


def test_risks_at_several_times_are_those_of_risk_regression(study):
    X, y, model, in_r = study
    is_competing = len(model._cox.outputs) > 1
    fit = "CSC(Hist(time, event) ~ treated + z, d)"
    if not is_competing:
        fit = "coxph(Surv(time, event) ~ treated + z, d, x = TRUE)"
    theirs, errors, before, after = in_r(f"""
        library(riskRegression); library(prodlim); d$treated <- factor(d$treated)
        fit <- {fit}
        found <- ate(fit, data = d, treatment = "treated", times = c(1, 2, 5), cause = 1,
                     verbose = FALSE)$diffRisk
        c(found$estimate, found$se, found$estimate.A, found$estimate.B)
    """).reshape(4, 3)
    result = contrast(model, X, "treated", time=TIMES)
    assert_allclose((result.table["estimate"] - theirs) / errors, 0, atol=0.2)
    assert_allclose((result.table["upper"] - result.table["lower"]) / 3.92, errors, rtol=0.1)
    assert_allclose((cox_row(model, X, y, result)["estimate"] - theirs) / errors, 0, atol=0.05)
    if not is_competing:
        later = [(risks[2] - risks[1]) / (1 - risks[1]) for risks in (before, after)]
        result = contrast(model, X, "treated", time=5, given=2)
        assert_allclose(cox_row(model, X, y, result)["estimate"], np.diff(later), atol=1e-4)


def test_the_restricted_mean_difference_is_that_of_survfit(study):
    X, y, model, in_r = study
    adjusted, crude, error = in_r("""
        d$state <- factor(d$event)
        fit <- if (max(d$event) > 1) coxph(Surv(time, state) ~ treated + z, d, id = X) else
          coxph(Surv(time, event) ~ treated + z, d)
        area <- function(row, k) {
          table <- summary(survfit(fit, transform(d[row, ], treated = k)), rmean = 5)$table
          if (is.matrix(table)) 5 - table[2, "rmean"] else table["rmean"]
        }
        lost <- sapply(0:1, function(k) {
          curve <- survfit(Surv(time, state) ~ 1, d[d$treated == k, ], influence = TRUE)
          summary(curve, rmean = 5)$table[2, c("rmean", "se(rmean)")]
        })
        c(mean(sapply(1:10, area, 1) - sapply(1:10, area, 0)), -diff(lost[1, ]),
          sqrt(sum(lost[2, ]^2)))
    """)
    result = contrast(model, X[:10], "treated", measure="restricted_mean", time=5)
    estimate, lower, upper = result.table[ESTIMATES].iloc[0]
    assert estimate == pytest.approx(adjusted, abs=0.2 * (upper - lower) / 3.92)
    assert_allclose(cox_row(model, X, y, result)["estimate"], adjusted, atol=1e-3)
    estimate, lower, upper = cox_row(model, X, y, result, adjusted=False)[ESTIMATES].iloc[0]
    assert estimate == pytest.approx(crude, abs=1e-7)
    assert (upper - lower) / 3.92 == pytest.approx(error, rel=0.02)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"time": []}, "a number or a list of numbers"),
        ({"time": [1, 100]}, "Follow-up ends by"),
        ({"time": [1, 3], "given": 2}, "must be before the horizon 1"),
        ({"time": 3, "given": -1}, "given"),
        ({"measure": "restricted_mean"}, "needs a horizon"),
        ({"measure": "conditional", "given": 1}, "already among those"),
    ],
)
def test_times_without_an_answer_are_refused(study, options, words):
    with pytest.raises(ValueError, match=words):
        contrast(study[2], study[0][:5], "treated", **options)


@pytest.mark.parametrize("options", [{"measure": "restricted_mean"}, {"given": 1}, {"time": [1]}])
def test_other_outcomes_have_no_times(options):
    X = pd.DataFrame({"z": np.arange(30.0)})
    model = RuleFitRegressor(rules=[], shrinkage="lasso").fit(X, X["z"] + np.sin(X["z"]))
    with pytest.raises(ValueError, match="no risk by a time for a numeric outcome"):
        contrast(model, X, "z", **options)
