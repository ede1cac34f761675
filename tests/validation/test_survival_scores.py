import numpy as np
import pandas as pd
import pytest
from sksurv import metrics
from sksurv.util import Surv as SksurvSurv

from pyrulefit import RuleFitSurvival, Surv, compare_models
from pyrulefit._families import Cox, Ordinal
from pyrulefit._study.study import Study
from pyrulefit._study.units import covariance_of_totals
from pyrulefit._validation.calibration import Calibration
from pyrulefit._validation.censoring import horizon_of
from pyrulefit._validation.held_out import HeldOut, Prediction
from pyrulefit._validation.scores import MEASURES
from r_oracle import r_numbers
from small_fits import short_chains_allowed, small_fit, small_model

HORIZON, FAMILY = 0.975, Cox((0, 1, 2), 1)


def followed(n_rows=400, seed=0):
    """Tied times and scores, two causes, late entries, strata, weights and clusters."""
    generator = np.random.default_rng(seed)
    x = generator.normal(size=n_rows).round(1)
    times = generator.exponential(size=(3, n_rows)) * [2 + 0 * x, np.exp(-x), 3 + 0 * x]
    time, weight = np.ceil(20 * times.min(axis=0)) / 20, generator.uniform(0.3, 3, n_rows)
    entry = np.floor(20 * time * generator.random(n_rows) - 1e-9).clip(0) / 20
    columns = {
        "time": time,
        "event": times.argmin(axis=0),
        "entry": entry * (generator.random(n_rows) < 0.4),
        "stratum": generator.integers(2, size=n_rows),
        "weight": weight / weight.mean(),
        "cluster": generator.integers(60, size=n_rows),
        "x": x,
        "risk": (1 - np.exp(-0.6 * np.exp(x))).round(2).clip(0.01, 0.99),
    }
    return pd.DataFrame(columns)


def coded(rows):
    return rows[["time", "event", "entry", "stratum"]].to_numpy(dtype=float)


def plain_error(held, score):
    """The standard error without a small-sample correction, as R's functions give it."""
    values = held.weights * (score.influence - held.study.mean(score.influence)) / len(held.y)
    return np.sqrt(covariance_of_totals(held.study, [(slice(None), values[:, None])])[0, 0])


def scored(name, held, risk):
    score = MEASURES[name].score(held, Prediction(risk[None], risk[None]))
    return score.estimate, plain_error(held, score)


def test_concordance_is_that_of_survival(tmp_path):
    (rows := followed()).to_csv(tmp_path / "rows.csv")
    script = """
        library(survival); rows <- read.csv("rows.csv")
        timed <- concordance(Surv(entry, time, event == 1) ~ risk + strata(stratum), rows,
                             weights = weight, cluster = cluster, reverse = TRUE)
        ordinal <- concordance(event ~ risk, rows, weights = weight)
        c(timed$concordance, sqrt(timed$var), ordinal$concordance, sqrt(ordinal$var))
    """
    expected, weights = r_numbers(script, cwd=tmp_path), rows["weight"].to_numpy()
    study = Study(weights, rows["cluster"].to_numpy(), np.zeros(60, int), is_clustered=True)
    found = scored("concordance", HeldOut(FAMILY, coded(rows), study, 1), rows["risk"].to_numpy())
    np.testing.assert_allclose(found, expected[:2])
    held = HeldOut(Ordinal((0, 1, 2)), rows["event"].to_numpy(float), Study(weights))
    chances = np.array([1 - rows["risk"], 0 * weights, rows["risk"]])
    score = MEASURES["ordinal_concordance"].score(held, Prediction(chances[2:], chances))
    found = score.estimate, plain_error(held, score)
    np.testing.assert_allclose(found, expected[2:])


def test_auc_and_brier_score_at_a_horizon_are_those_of_risk_regression(tmp_path):
    (rows := followed().assign(entry=-1, stratum=0)).to_csv(tmp_path / "rows.csv")
    script = """
        suppressMessages({library(riskRegression); library(prodlim); library(survival)})
        rows <- read.csv("rows.csv")
        sapply(list(rows, transform(rows, event = as.integer(event == 1))), function(rows) {
          s <- Score(list(rows$risk), Hist(time, event) ~ 1, rows, times = 0.975, cause = 1,
                     null.model = FALSE, conservative = FALSE)
          c(s$AUC$score$AUC, s$AUC$score$se, s$Brier$score$Brier, s$Brier$score$se)
        })
    """
    expected = r_numbers(script, cwd=tmp_path).reshape(4, 2)
    found = np.array(
        [
            scored(name, HeldOut(FAMILY, coded(own), Study(), HORIZON), own["risk"].to_numpy())
            for own in (rows, rows.assign(event=rows["event"] == 1))
            for name in ("auc_at_horizon", "brier_at_horizon")
        ]
    )
    np.testing.assert_allclose(found[:, 0], expected[:, 0], 1e-9)
    np.testing.assert_allclose(found[:, 1], expected[:, 1], 0.01)


def test_observed_risks_are_aalen_and_johansens(tmp_path):
    rows = followed().assign(stratum=0)
    held = HeldOut(FAMILY, coded(rows), Study(rows["weight"].to_numpy()), HORIZON)
    groups = Calibration(held, rows["risk"].to_numpy(), 0.95).groups
    order = rows["risk"].rank(method="first").to_numpy()
    rows.assign(group=groups["rows"].cumsum().searchsorted(order)).to_csv(tmp_path / "rows.csv")
    script = """
        library(survival); rows <- read.csv("rows.csv")
        by_horizon <- function(rows) {
          fit <- survfit(Surv(entry, time, factor(event, 0:2)) ~ 1, rows, weights = weight, id = X)
          with(summary(fit, times = 0.975, extend = TRUE), c(pstate[, 2], std.err[, 2]))
        }
        c(by_horizon(rows), sapply(split(rows, rows$group), by_horizon)[1, ])
    """
    expected, overall = r_numbers(script, cwd=tmp_path), held.mean(held.observed[0])
    error = plain_error(held, overall)
    np.testing.assert_allclose([overall.estimate, error, *groups["observed"]], expected, atol=1e-9)


@pytest.mark.parametrize("name", ["auc_at_horizon", "brier_at_horizon"])
def test_influence_values_are_derivatives_under_delayed_entry_and_strata(name):
    rows = followed(150)
    risk = rows["risk"].to_numpy()[None]

    def score(weights):
        held = HeldOut(FAMILY, coded(rows), Study(weights / weights.mean()), HORIZON)
        return MEASURES[name].score(held, Prediction(risk, risk))

    estimate, influence = score(weights := rows["weight"].to_numpy())
    slopes = [
        (score(weights + step).estimate - estimate) * 150e6 for step in 1e-6 * np.eye(150)[:25]
    ]
    np.testing.assert_allclose(
        slopes, (influence - np.average(influence, weights=weights))[:25], atol=1e-4
    )


def test_true_risks_are_calibrated_under_censoring_and_delayed_entry():
    generator = np.random.default_rng(0)
    hazard, entry = (
        np.exp(generator.normal(size=30_000)),
        generator.uniform(-0.5, 1, 30_000).clip(0),
    )
    death, loss = generator.exponential(1 / hazard), entry + generator.exponential(2, 30_000)
    y = np.c_[np.minimum(death, loss), death < loss, entry, 0 * entry][death > entry]
    held = HeldOut(FAMILY, y, Study(), 1.0)
    calibration = Calibration(held, -np.expm1(-hazard[death > entry]), 0.99)
    table = calibration.statistics.loc[["observed_over_expected", "intercept", "slope"]]
    assert (table["lower"] < [1, 0, 1]).all()
    assert (table["upper"] > [1, 0, 1]).all()
    assert not calibration.faults


@pytest.mark.parametrize(
    ("first", "last", "expected"), [(0, 8, 5), (0, 0.3, 0.2), (0, 4400, 2000), (60, 95, 80)]
)
def test_the_default_horizon_is_round_and_has_events_before_it(first, last, expected):
    times = np.linspace(first, last, 101)
    assert (
        horizon_of(FAMILY, np.c_[times, np.arange(101) % 2, 0 * times - 1, 0 * times], None)
        == expected
    )


@pytest.fixture(scope="module")
def trial():
    rows = followed(300)
    X, y = rows[["x", "cluster"]], SksurvSurv.from_arrays(rows["event"] == 1, rows["time"])
    return X, y, small_fit(X, y, "horseshoe", RuleFitSurvival)


def test_scikit_survivals_scorers_work(trial):
    X, y, model = trial
    times, eta = np.array([0.3, 0.6, 0.9]), model.predict(X)
    harrell = metrics.concordance_index_censored(y["event"], y["time"], eta)[0]
    assert model.score(X, y) == pytest.approx(harrell)
    survival = 1 - model.predict_risk(X, times)
    for scorer, options, expected in [
        (
            metrics.as_concordance_index_ipcw_scorer,
            {"tau": 1},
            metrics.concordance_index_ipcw(y, y, eta, 1)[0],
        ),
        (
            metrics.as_cumulative_dynamic_auc_scorer,
            {"times": times},
            metrics.cumulative_dynamic_auc(y, y, eta, times)[1],
        ),
        (
            metrics.as_integrated_brier_score_scorer,
            {"times": times},
            -metrics.integrated_brier_score(y, y, survival, times),
        ),
    ]:
        with short_chains_allowed():
            assert scorer(model, **options).fit(X, y).score(X, y) == pytest.approx(expected, 1e-3)


def test_a_horizon_without_information_is_refused(trial):
    X, y, model = trial
    for time, message in [
        (0.001, "No held-out row has the event"),
        (99, "Follow-up ends by"),
        (-1, "from 0 up"),
    ]:
        with pytest.raises(ValueError, match=message):
            compare_models(model, X, y, time=time)


def test_the_rival_is_coxs_regression_with_its_risks(tmp_path):
    rows = followed(500).assign(time=lambda own: own["time"] + np.linspace(0, 1e-3, 500) - 2e-3)
    rows = rows.assign(event=rows["event"] == 1)
    rows.to_csv(tmp_path / "rows.csv")
    X, y = (
        rows[["x", "cluster"]],
        Surv(*(rows[name] for name in ("time", "event", "entry", "stratum"))),
    )
    model, weights = small_model("horseshoe", RuleFitSurvival), rows["weight"]
    test = X[400:], y[400:], {"sample_weight": weights[400:]}
    found = compare_models(
        model, X[:400], y[:400], validation=test, sample_weight=weights[:400], time=0.5
    )
    script = """
        library(survival); rows <- read.csv("rows.csv"); new <- rows[401:500, ]
        fit <- coxph(Surv(entry, time, event == "True") ~ x + cluster + strata(stratum),
                     rows[1:400, ], weights = weight)
        1 - summary(survfit(fit, new, se.fit = FALSE), times = 0.5)$surv
    """
    np.testing.assert_allclose(found.predictions["linear"], r_numbers(script, cwd=tmp_path), 1e-6)
    assert "time of entry is unrelated" in " ".join(found.notes)
