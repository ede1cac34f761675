"""Effects that change between periods of follow-up, against live R and known truths."""

import json
import zipfile

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from pyrulefit import Horseshoe, RuleFitSurvival, Surv, contrast, explain, load, plots
from pyrulefit._data.errors import InputError, InputWarning
from pyrulefit._families.survival.periods import automatic_cuts, period_of
from r_oracle import r_numbers, run_r
from survival_studies import PREDICTORS, linear_model, outcome_of, trial

pytestmark = pytest.mark.filterwarnings("ignore::pyrulefit._data.errors.InputWarning")

PEOPLE = pd.DataFrame({"treated": [0, 1], "z": 0.5, "stratum": 0})


def crossing(n, seed=0, n_causes=1):
    """The hazard ratio of treatment is 0.3 until time 1, and then 2. Another cause ignores it."""
    generator = np.random.default_rng(seed)
    rows = trial(generator, n)
    rate, drawn = 0.4 * np.exp(0.5 * rows["z"]), generator.exponential(size=n)
    early, late = (rate * ratio ** rows["treated"] for ratio in (0.3, 2))
    time = np.where(drawn < early, drawn / early, 1 + (drawn - early) / late)
    other = generator.exponential(5, n) if n_causes > 1 else np.full(n, np.inf)
    times = np.c_[np.full(n, 3), time, other]
    return rows.assign(time=times.min(axis=1), event=times.argmin(axis=1))


def quick(**options):
    settings = {"n_rule_sets": 2, "shrinkage": Horseshoe(draws=150, chains=1), "random_state": 0}
    return RuleFitSurvival(**settings | options)


@pytest.fixture(scope="module")
def crossed():
    rows = crossing(1000)
    return rows[PREDICTORS], quick(exposure="treated").fit(rows[PREDICTORS], outcome_of(rows))


@pytest.fixture(scope="module")
def veteran(tmp_path_factory):
    folder = tmp_path_factory.mktemp("veteran")
    run_r('write.csv(survival::veteran, "rows.csv", row.names = FALSE)', cwd=folder)
    rows = pd.read_csv(folder / "rows.csv")
    return rows.drop(columns=["time", "status"]), Surv(rows["time"], rows["status"])


@pytest.mark.parametrize("cuts", [[90], [30, 90]])
def test_hazard_ratios_are_those_of_coxph_after_survsplit(veteran, cuts):
    (X, y), names = veteran, ["trt", "karno", "prior"]
    expected = r_numbers(f"""
        library(survival)
        d <- survSplit(Surv(time, status) ~ ., veteran, cut = c({str(cuts)[1:-1]}), episode = "k")
        fit <- coxph(Surv(tstart, time, status) ~ (trt + karno + prior):strata(k), d)
        c(coef(fit), sqrt(diag(vcov(fit))))
    """).reshape(2, len(names), -1)
    model = linear_model(unpenalized=names, periods=cuts).fit(X[names], y)
    for name, estimates, errors in zip(names, *expected, strict=True):
        values = [X[name].min(), X[name].min() + 1]
        table = contrast(
            model, X[names], name, values=values, measure="conditional", time=[*cuts, 200]
        ).table
        assert np.abs((np.log(table["estimate"]) - estimates) / errors).max() < 0.2
        assert_allclose(np.log(table["upper"] / table["lower"]) / 3.92, errors, rtol=0.15)


def test_the_check_finds_what_cox_zph_finds_in_veteran(veteran):
    X, y = veteran
    with pytest.warns(InputWarning, match="'karno' changes over time.*risks follow that over 4"):
        model = RuleFitSurvival(random_state=0).fit(X, y)
    ratios = contrast(model, X, "karno", values=[30, 80], measure="conditional", time=[10, 300])
    assert ratios.table["estimate"].is_monotonic_increasing


def test_risks_with_strata_and_delayed_entry_are_those_of_survfit(tmp_path):
    rows, generator = crossing(1200), np.random.default_rng(1)
    rows["stratum"] = generator.integers(2, size=len(rows))
    rows["entry"] = generator.uniform(-1.5, 1.5, len(rows)).clip(0)
    rows = rows[rows["entry"] < rows["time"]]
    rows.to_csv(tmp_path / "rows.csv")
    script = """
        library(survival)
        d <- survSplit(Surv(entry, time, event) ~ ., read.csv("rows.csv"), cut = 1, episode = "k")
        sapply(0:1, function(arm) {
          hazards <- sapply(1:2, function(period) {
            fit <- coxph(Surv(entry, time, event) ~ treated + z + strata(stratum),
                         d[d$k == period, ], model = TRUE)
            curve <- survfit(fit, data.frame(treated = arm, z = 0.5))[1]
            summary(curve, times = c(0.5, 1, 1.5, 2.5), extend = TRUE)$cumhaz
          })
          1 - exp(-rowSums(hazards))
        })
    """
    model = linear_model(periods=[1]).fit(rows[PREDICTORS], outcome_of(rows))
    expected = r_numbers(script, cwd=tmp_path).reshape(2, 4)
    assert_allclose(model.predict_risk(PEOPLE, [0.5, 1, 1.5, 2.5]), expected, atol=0.012)


@pytest.mark.parametrize("n_causes", [1, 2])
def test_risks_conditional_risks_and_restricted_means_follow_the_truth(n_causes):
    rows, grid = crossing(6000, n_causes=n_causes), np.linspace(0, 3, 3001)
    model = linear_model(200, periods=[1, 2], event=1).fit(rows[PREDICTORS], outcome_of(rows))
    ratios = np.where(grid[1:] <= 1, 0.3, 2) ** np.array([[0], [1]])
    hazards = 0.4 * np.exp(0.25) * ratios / 1000
    free = np.exp(-np.cumsum(hazards + (n_causes - 1) * 0.2 / 1000, axis=1))
    risks = np.cumsum(free * hazards, axis=1)
    assert_allclose(
        model.predict_risk(PEOPLE, [0.5, 1, 2.5]), risks[:, [499, 999, 2499]], atol=0.025
    )
    for given in 0.5, 1, 1.5:
        at = int(1000 * given) - 1
        later = (risks[:, 2499] - risks[:, at]) / free[:, at]
        assert_allclose(model.predict_risk(PEOPLE, 2.5, given=given)[:, 0], later, atol=0.03)
    gained = contrast(model, PEOPLE, "treated", measure="restricted_mean", time=3).table.iloc[0]
    assert gained["lower"] < (risks[0] - risks[1]).sum() / 1000 < gained["upper"]


def test_the_default_finds_risk_curves_that_cross(crossed):
    X, model = crossed
    rates, times = 0.4 * np.exp(0.5 * X["z"].to_numpy()[:, None]), np.array([0.5, 1, 3])
    treated = 0.3 * times.clip(max=1) + 2 * (times - 1).clip(0)
    truth = np.mean(np.exp(-rates * times) - np.exp(-rates * treated), axis=0)
    table = contrast(model, X, "treated", time=list(times)).table
    assert ((table["lower"] < truth) & (truth < table["upper"])).all()
    assert table["upper"][1] < 0 < table["lower"][2]


def test_results_without_a_time_are_those_of_proportional_hazards(crossed):
    X, model = crossed
    plain = quick(exposure="treated", periods=None).fit(X, outcome_of(crossing(1000)))
    assert not len(plain.periods_)
    assert_array_equal(model.predict(X), plain.predict(X))
    pd.testing.assert_frame_equal(
        explain(plain, X[:5], time=2).values, explain(model, X[:5]).values
    )


def test_shapley_values_take_the_time(crossed):
    X, model = crossed
    at = {time: explain(model, PEOPLE[PREDICTORS], time=time) for time in (0.2, 2.5)}
    for time, explanation in at.items():
        ratio = contrast(model, X, "treated", measure="conditional", time=time).table["estimate"]
        assert explanation.values["treated"].diff()[1] == pytest.approx(np.log(ratio[0]), abs=0.15)
    assert plots.over_time(at).lines
    risk = explain(model, X[:4], scale="response", time=2, background=X[:30])
    totals = risk.values.sum(axis=1) + model.predict_risk(X[:30], 2).mean()
    assert_allclose(totals, model.predict_risk(X[:4], 2)[:, 0], atol=1e-6)
    with pytest.raises(InputError, match="hazard ratio at 9 is not known"):
        explain(model, X[:4], time=9)


def test_a_pruned_model_keeps_its_periods(crossed):
    X, model = crossed
    short = model.prune(X, max_terms=4)
    assert_allclose(
        *(m.predict_risk(PEOPLE[PREDICTORS], [1, 3]) for m in (short, model)), atol=0.03
    )


def test_a_saved_model_predicts_the_same_and_one_without_its_changes_is_refused(crossed, tmp_path):
    X, model = crossed
    model.save(tmp_path / "model")
    assert_array_equal(load(tmp_path / "model").predict_risk(X, 2), model.predict_risk(X, 2))
    with zipfile.ZipFile(tmp_path / "model") as old, zipfile.ZipFile(tmp_path / "cut", "w") as new:
        document = json.loads(old.read("model.json"))
        new.writestr("model.json", json.dumps(document | {"changes": document["changes"][1:]}))
        for name in old.namelist()[1:]:
            new.writestr(name, old.read(name))
    with pytest.raises(ValueError, match="periods and their effects do not belong together"):
        load(tmp_path / "cut")


def test_the_export_has_each_periods_changes(crossed, tmp_path):
    X, model = crossed
    model.export(X, outcome_of(crossing(1000)), tmp_path)
    changes, draws = (pd.read_csv(tmp_path / f"{name}.csv") for name in ("periods", "draws"))
    assert changes.groupby("end").size().to_dict() == dict.fromkeys(
        [*model.periods_, np.inf], len(draws)
    )
    assert changes.groupby("period")["t1"].mean().iloc[[0, -1]].diff().iloc[1] > 1


def test_clusters_of_copies_add_no_information_on_the_changes():
    rows, widths = crossing(300), []
    for table in rows, pd.concat([rows] * 4):
        model = linear_model(periods=[1])
        model.fit(table[PREDICTORS], outcome_of(table), clusters=table.index.to_numpy())
        found = contrast(model, rows[PREDICTORS], "treated", measure="conditional", time=1).table
        widths.append(np.log(found["upper"] / found["lower"])[0])
    assert widths[1] == pytest.approx(widths[0], rel=0.15)


def test_gaps_are_imputed_for_the_changes_too():
    rows = crossing(500)
    X = rows[PREDICTORS].assign(z=rows["z"].mask(rows.index % 5 == 0))
    model = quick(exposure="treated", missing="impute").fit(X, outcome_of(rows))
    table = contrast(model, X, "treated", measure="conditional", time=[0.2, 2.5]).table
    assert table["upper"][0] < 1 < table["lower"][1]


@pytest.mark.parametrize("n_events", [0, 59, 60, 150, 5000])
@pytest.mark.parametrize(("origin", "unit"), [(0, 1e-3), (0, 365), (2005, 1)])
def test_automatic_cuts_go_by_the_events_and_show_none(n_events, origin, unit):
    times = origin + unit * np.random.default_rng(0).exponential(size=n_events)
    cuts = automatic_cuts(times)
    assert len(cuts) == max(0, min(10, n_events // 30) - 1)
    assert not np.isin(cuts, times).any()
    assert not cuts or np.bincount(period_of(cuts, times)).min() >= 12


def test_ties_leave_no_empty_period():
    assert automatic_cuts(np.repeat([1.0, 2.0], [200, 100])) == (1,)
    assert automatic_cuts(np.full(300, 5.0)) == ()


@pytest.mark.parametrize("options", [{"rules": []}, {"shrinkage": "lasso", "rules": []}])
def test_a_textbook_model_keeps_proportional_hazards(options):
    rows = crossing(300)
    assert not len(quick(**options).fit(rows[PREDICTORS], outcome_of(rows)).periods_)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"periods": [2, 1]}, "increasing times above 0"),
        ({"periods": [0, 1]}, "increasing times above 0"),
        ({"periods": "yearly"}, "increasing times above 0"),
        ({"periods": [1, 365]}, "after time 365 has 0 events"),
        ({"periods": np.arange(1, 13) / 5}, "may have 11"),
        ({"periods": [1], "shrinkage": "lasso"}, "Only the bundled Gibbs sampler"),
        ({"periods": [1], "linear_terms": False}, "this model has none"),
    ],
)
def test_impossible_periods_are_refused(options, message):
    rows = crossing(200)
    with pytest.raises(InputError, match=message):
        quick(**options).fit(rows[PREDICTORS], outcome_of(rows))
