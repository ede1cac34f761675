"""Survival data that are not what they seem, and strata whose hazards differ by far."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from statsmodels.duration.hazard_regression import PHReg

from pyrulefit import RuleFitSurvival, Surv, contrast, explain
from pyrulefit._data.errors import InputWarning
from survival_studies import linear_model, trial

N = 1200


def hazard_ratio(model, X, **options):
    return contrast(model, X, "treated", measure="conditional", **options).table.iloc[0]


def assert_covers(row, truth, most_width=1.5):
    assert row["lower"] < truth < row["upper"] < most_width * row["lower"]


def test_sampling_strata_alone_are_refused_and_a_survey_is_not():
    generator, site = np.random.default_rng(1), np.arange(N) % 2
    X = trial(generator, N).assign(treated=1 * (generator.random(N) < np.where(site, 0.8, 0.2)))
    time, model = generator.exponential(np.where(site, 0.2, 1)), linear_model()
    with pytest.raises(ValueError, match=r"give that column as Surv\(strata=\)"):
        model.fit(X, Surv(time, np.ones(N)), strata=site)
    assert_covers(hazard_ratio(model.fit(X, Surv(time, np.ones(N), strata=site)), X), 1)
    y = Surv(generator.exponential(size=N), np.ones(N))
    assert_covers(hazard_ratio(model.fit(X, y, strata=site, clusters=np.arange(N) // 4), X), 1)
    model.fit(X, y, 1 + site, strata=site)
    assert_covers(hazard_ratio(model, X, weights=1 + site), 1)


@pytest.fixture(scope="module")
def adam():
    generator = np.random.default_rng(1)
    X = trial(generator, N)
    time, end = generator.exponential(20 * 2.0 ** X["treated"]), generator.uniform(6, 36, N)
    return X, np.minimum(time, end), pd.Series(1 * (end < time), name="CNSR")


def test_a_flag_of_censoring_is_refused_until_the_event_is_named(adam):
    X, time, flag = adam
    with pytest.raises(ValueError, match=r"'CNSR' marks the censored rows.*event=0"):
        linear_model().fit(X, Surv(time, flag))
    right = np.exp(PHReg(time, X, 1 - flag).fit().params[0])
    for status, event in ((flag, 0), (flag == 0, None), (1 - flag, 1)):
        model = linear_model(event=event).fit(X, Surv(time, status))
        assert hazard_ratio(model, X)["estimate"] == pytest.approx(right, rel=0.01)


def test_a_name_that_is_used_either_way_round_is_only_warned_of(adam):
    X, time, flag = adam
    with pytest.warns(InputWarning, match="'cens' marks the censored rows"):
        linear_model().fit(X, Surv(time, (1 - flag).rename("cens")))


@pytest.mark.parametrize("missing", ["raise", "drop", "impute"])
def test_censored_rows_without_a_time_are_refused(adam, missing):
    X, time, flag = adam
    y = Surv(np.where(flag, np.nan, time), flag.to_numpy() == 0)
    with pytest.raises(ValueError, match=r"time is missing in .* the last time at which"):
        linear_model(missing=missing).fit(X, y)


def test_times_that_are_missing_at_random_are_dropped(adam):
    X, time, flag = adam
    y = Surv(np.where(np.arange(N) % 3, np.nan, time), flag.to_numpy() == 0)
    with pytest.warns(InputWarning, match="Dropped 800 rows"):
        linear_model(missing="drop").fit(X, y)


@pytest.mark.parametrize("shifted", [0, 1, 2])
def test_an_offset_of_40_in_one_stratum_changes_nothing(shifted):
    generator = np.random.default_rng(0)
    X, site = trial(generator, 150), pd.Series(np.arange(150) % 3, name="site")
    time = generator.exponential(np.exp(-0.7 * X["z"]))
    y = Surv(time, time < 2, time * generator.random(150) * (generator.random(150) < 0.3), site)
    found = []
    for offset in (0.0 * site, 40.0 * (site == shifted)):
        model = linear_model().fit(X, y, offset=offset)
        risks = model.predict_risk(X.assign(site=site), 1, offset=offset)
        found.append(np.r_[model.coef_, risks[:, 0]])
    assert_allclose(*found, atol=1e-3)


@pytest.mark.parametrize("event", ["rare", "common"])
def test_a_failed_check_names_its_cause_whichever_is_of_interest(event):
    generator = np.random.default_rng(0)
    X = pd.DataFrame(generator.normal(size=(800, 5))).add_prefix("x").join(trial(generator, 800))
    time = generator.weibull(np.where(X["treated"], 0.6, 2))
    status = pd.Series(np.where(np.arange(800) < 12, "rare", "common"), name="status")
    with pytest.warns(InputWarning, match="'treated' on status = common changes over time") as told:
        linear_model(event=event).fit(X, Surv(time, status.mask(time > 3, "censored")))
    assert not any("status = rare changes" in str(warning.message) for warning in told)


def test_a_predictor_that_is_constant_within_baseline_strata_is_not_estimable():
    generator = np.random.default_rng(1)
    site = pd.Series(generator.integers(6, size=300), name="site")
    X = trial(generator, 300).assign(treated=1 * (site >= 3), beds=100 + 37 * site)
    y = Surv(pd.Series(generator.exponential(np.exp(-0.7 * X["z"]))), np.ones(300), strata=site)
    model, refusal = RuleFitSurvival(n_rule_sets=2, random_state=1), "'treated' is constant within"
    with pytest.warns(InputWarning, match="No effect of 'treated', 'beds' is estimable"):
        model.fit(X, y)
    assert all("z" in term for term in model.terms_)
    assert model.summary()["hazard_ratio"].between(0.1, 10).all()
    assert explain(model, X).verdict()["matters"].to_dict() == {
        "z": True, "treated": False, "beds": False,
    }  # fmt: skip
    with pytest.raises(ValueError, match=refusal):
        hazard_ratio(model, X.assign(site=site))
    with pytest.raises(ValueError, match=refusal):
        model.set_params(exposure="treated").fit(X, y)
    with pytest.warns(InputWarning, match="No effect of"):
        linear = linear_model().fit(X, y)
    assert_allclose(linear.coef_, PHReg(y["time"], X[["z"]], strata=site).fit().params, atol=0.02)
