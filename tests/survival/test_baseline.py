"""The baseline hazard: right at every time, and silent on any one event."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from benchmarks.audit.baseline import risk_errors, survfit_curves
from pyrulefit import RuleFitSurvival, Surv, load
from pyrulefit._families import Cox
from pyrulefit._families.outcomes import Target
from pyrulefit._families.survival.follow_up import FollowUp
from survival_studies import PREDICTORS, linear_model, outcome_of, random_cohort, trial

pytestmark = pytest.mark.filterwarnings("ignore::pyrulefit._data.errors.InputWarning")

SEEDS, N = range(12), 1200


@pytest.fixture(scope="module")
def curves():
    return dict(zip(SEEDS, survfit_curves(SEEDS), strict=True))


@pytest.mark.parametrize("seed", SEEDS)
def test_risks_are_those_of_survfit_at_and_between_event_times(seed, curves):
    assert risk_errors(seed, curves[seed])["excess"].max() <= 1


@pytest.mark.parametrize("seed", range(40))
def test_no_step_stands_for_fewer_than_five_events(seed):
    y = outcome_of(random_cohort(seed)[: [25, 60, 200, 1000][seed % 4]])
    family = Cox.of(y, 1)
    rows = FollowUp.of(family.code(y))
    for stratum, output, start, end, n_events in family.steps:
        own = rows.take(rows.stratum == stratum)
        times = own.time[own.cause == output + 1]
        if len(times) < 5:
            assert start <= own.entry.min()
            assert end == family.ends[stratum]
            continue
        assert n_events >= 5
        assert np.sum((times >= start * (1 - 1e-12)) & (times <= end * (1 + 1e-12))) >= 5


def visits_in_days(generator):
    years = np.ceil(generator.exponential(4, N))
    return Surv(365 * years.clip(max=6), years <= 6), 365, np.mean(years <= 1)


def early_deaths(generator):
    early, late = generator.uniform(20, 28, N), 28 + generator.exponential(3000, N)
    days = np.where(generator.random(N) < 0.25, early, late)
    return Surv(days.clip(max=3650), days < 3650), 30, np.mean(days <= 30)


def calendar_time(generator):
    year = 2005 + generator.exponential(15, N)
    return Surv(year.clip(max=2021), year < 2021, np.full(N, 2005)), 2020, np.mean(year <= 2020)


def ties_broken_by_rounding(generator):
    years, age = np.ceil(generator.exponential(3, N)), generator.uniform(10, 16, N).round(1)
    return Surv((age + years.clip(max=8)).round(1) - age, years <= 8), 5, np.mean(years <= 5)


def two_causes_at_visits(generator):
    years, cause = np.ceil(generator.exponential(2, N)), generator.integers(1, 3, N)
    return Surv(years.clip(max=4), cause * (years <= 4)), 2, np.mean((years <= 2) & (cause == 1))


@pytest.mark.parametrize(
    "case",
    [visits_in_days, early_deaths, calendar_time, ties_broken_by_rounding, two_causes_at_visits],
)
def test_the_mean_risk_is_the_share_with_the_event(case):
    generator = np.random.default_rng(1)
    X, (y, time, share) = trial(generator, N), case(generator)
    model = linear_model(500, event=1).fit(X, y)
    assert model.predict_risk(X, time).mean() == pytest.approx(share, abs=0.005)


def test_constant_predictors_give_the_risk_of_the_cohort():
    time, X = np.random.default_rng(1).exponential(size=200), pd.DataFrame({"arm": np.ones(200)})
    model = RuleFitSurvival(n_rule_sets=2, random_state=0).fit(X, Surv(time, time > 0))
    shares = np.mean(time[:, None] <= (horizons := [0.1, 0.5, 2]), axis=0)
    errors = np.sqrt(shares * (1 - shares) / 200)
    assert_allclose((model.predict_risk(X[:1], horizons)[0] - shares) / errors, 0, atol=0.5)


def test_a_horizon_outside_a_calendar_follow_up_is_refused():
    generator = np.random.default_rng(1)
    X = trial(generator, N)
    model = linear_model(200).fit(X, calendar_time(generator)[0])
    with pytest.raises(ValueError, match="Follow-up ends by 2021, so the risk by 2022"):
        model.predict_risk(X, 2022)
    with pytest.raises(ValueError, match=r"No one is followed before 2005.*such as an age"):
        model.predict_risk(X, 5)
    assert not model.predict_risk(X, 2005).any()


def test_a_stratum_without_events_gets_an_upper_bound():
    generator = np.random.default_rng(0)
    X, time = trial(generator, 600), generator.exponential(5, 600)
    X["site"] = np.where(np.arange(600) < 100, "quiet", "busy")
    time[:100] = 10
    model = linear_model().fit(X[PREDICTORS], Surv(time.clip(max=5), time < 5, strata=X["site"]))
    lower, upper = model.predict_interval(X[:100], time=5)
    # Jeffreys' interval for no events among 100.
    assert lower.max() < 1e-4
    assert upper.mean() == pytest.approx(0.0247, rel=0.15)


def test_many_small_strata_keep_the_average_risk():
    generator = np.random.default_rng(0)
    X, time = trial(generator, 1500), generator.exponential(30, 1500)
    X["site"] = np.arange(1500) % 150
    model = linear_model(300).fit(X[PREDICTORS], Surv(time.clip(max=3), time < 3, strata=X["site"]))
    assert model.predict_risk(X, 3).mean() == pytest.approx(np.mean(time < 3), abs=0.005)


def test_the_file_of_a_study_with_three_events_does_not_tell_their_months(tmp_path):
    X, months = trial(np.random.default_rng(0), 200), np.r_[3, 11, 17, np.full(197, 24)]
    linear_model().fit(X, Surv(months, months < 24)).save(tmp_path / "model")
    model = load(tmp_path / "model")
    assert [step[2:4] for step in model._cox.steps] == [(0, 24)]
    assert_allclose(np.diff(model.predict_risk(X[:1], range(25)), 2), 0, atol=1e-5)


def test_the_steps_and_the_cost_of_an_incidence_are_bounded():
    generator = np.random.default_rng(0)
    y = Surv(generator.exponential(size=100_000), generator.integers(9, size=100_000))
    family = Cox.of(y, 1)
    assert len(family.steps) <= 8 * 150
    assert family.mean_cost <= 70


def test_incidences_never_fall_and_add_up_to_the_risk_of_any_cause():
    generator = np.random.default_rng(0)
    y = Surv(generator.exponential(size=3000), generator.integers(4, size=3000))
    family, times = Cox.of(y, 1), np.linspace(0, 4, 300)
    heights = {"baseline": generator.gamma(5, 0.002, (2, len(family.steps)))}
    eta = generator.normal(size=(3, 4, 2))
    risks = np.array([[family.mean(eta, heights, Target(k, t)) for t in times] for k in (1, 2, 3)])
    assert np.diff(risks, axis=1).min() >= -1e-15
    hazards = family.curves[0].cumulative(heights["baseline"], times)[:, :, None] * np.exp(eta)
    assert_allclose(risks.sum(axis=0), -np.expm1(-hazards.sum(axis=1)), atol=0.002)
