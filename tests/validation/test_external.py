import subprocess
import sys
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot

from family_cases import HORIZON, NAMES, family_case
from family_fits import family_fit
from pyrulefit import RuleFitSurvival, Surv, compare_models, load, validate, write_report
from pyrulefit._data.errors import InputError, InputWarning
from pyrulefit._estimators.base import fitted_of
from r_oracle import r_numbers
from small_fits import small_fit

OURS = "rule ensemble"
pytestmark = pytest.mark.filterwarnings("ignore:.*outside")


def new_case(name):
    return family_case(name, 400, seed=1)


def horizon(name):
    return {"time": HORIZON} if name.startswith("cox") else {}


@cache
def gappy_survey_fit():
    case = family_case("binomial").with_gaps()
    X = case.X.assign(w=case.study["sample_weight"])
    model = case.model("lasso", missing="impute").fit(X, case.y, sample_weight="w")
    return model, X, case.y


def test_a_yes_no_outcome_agrees_with_val_prob(tmp_path):
    model, new = family_fit("binomial").model, new_case("binomial")
    risk = model.predict_proba(new.X)[:, 1]
    rival = (risk**2).round(2).clip(0.01, 0.99)
    pd.DataFrame({"y": 1 * (new.y == "yes"), "p": risk, "q": rival}).to_csv(tmp_path / "rows.csv")
    script = """
        d <- read.csv("rows.csv")
        sapply(d[c("p", "q")], function(p) c(
          rms::val.prob(p, d$y, pl = FALSE)[c("C (ROC)", "Brier", "Slope")],
          coef(glm(d$y ~ offset(qlogis(p)), binomial, control = list(epsilon = 1e-12)))
        ))
    """
    result = validate(model, new.X, new.y, rivals={"old": rival})
    found = pd.concat([result.scores, result.calibration])["estimate"].unstack()
    found = found.loc[["auc", "brier", "slope", "intercept"], [OURS, "old"]]
    np.testing.assert_allclose(found.T.to_numpy().ravel(), r_numbers(script, cwd=tmp_path), 1e-6)


def test_risks_by_a_time_and_their_differences_agree_with_score(tmp_path):
    found = []
    for name in ("cox", "cox_in_full"):
        case, new = family_case(name), new_case(name)
        y, y_new = (own.y[["time", "event"]] for own in (case, new))
        model = case._replace(y=y).fit()
        risk, rival = model.predict_risk(new.X, 2.06)[:, 0], new.X["age"] / 100
        cause = y_new["event"].map({False: 0, True: 1, "censored": 0, "relapse": 1, "death": 2})
        y_new.assign(event=cause, p=risk, q=rival).to_csv(tmp_path / f"{name}.csv")
        result = validate(model, new.X, y_new, time=2.06, rivals={"age": rival})
        for measure in ("auc_at_horizon", "brier_at_horizon"):
            found += [result.scores.loc[measure], result.differences.loc[measure]]
    script = """
        suppressMessages({library(riskRegression); library(prodlim); library(survival)})
        sapply(c("cox.csv", "cox_in_full.csv"), function(file) {
          d <- read.csv(file)
          s <- Score(list(d$p, d$q), Hist(time, event) ~ 1, d, times = 2.06, cause = 1,
                     null.model = FALSE, conservative = FALSE)
          with(s, rbind(
            c(AUC$score$AUC, -AUC$contrasts$delta.AUC,
              Brier$score$Brier, -Brier$contrasts$delta.Brier),
            c(AUC$score$se, AUC$contrasts$se, Brier$score$se, Brier$contrasts$se)
          ))
        })
    """
    estimates, errors = r_numbers(script, cwd=tmp_path).reshape(-1, 2).T
    table = pd.concat(found)
    np.testing.assert_allclose(table["estimate"], estimates, 1e-6)
    np.testing.assert_allclose((table["upper"] - table["lower"]) / 2, 1.96 * errors, 0.01)


def test_net_benefit_and_its_interval_are_those_of_a_survey_mean(tmp_path):
    model, new = family_fit("binomial").model, new_case("binomial")
    design = new.arguments("sample_weight", "clusters", "strata")
    rows = pd.DataFrame(design).assign(y=1 * (new.y == "yes"), p=model.predict_proba(new.X)[:, 1])
    rows.to_csv(tmp_path / "rows.csv")
    script = """
        suppressMessages(library(survey))
        d <- transform(read.csv("rows.csv"), all = y - (1 - y) * 0.4 / 0.6)
        d <- transform(d, ours = all * (p >= 0.4), gain = -all * (p < 0.4))
        design <- svydesign(~clusters, strata = ~strata, weights = ~sample_weight, data = d)
        means <- svymean(~ ours + all + gain, design)
        c(coef(means), confint(means, df = degf(design)))
    """
    result = validate(model, new.X, new.y, **design)
    table = result.net_benefit([0.4]).loc[0.4].to_numpy()
    found, expected = np.r_[table[:, :3], table[1:, 3:]], r_numbers(script, cwd=tmp_path)
    np.testing.assert_allclose(found[:, 0], expected[:3], 1e-6)
    # Satterthwaite's degrees of freedom are a little fewer than the design's.
    np.testing.assert_allclose(found[:, 2] - found[:, 1], expected[6:] - expected[3:6], 0.01)
    np.testing.assert_allclose(result.decision_curve.loc[0.4], found[:2, 0])
    for wrong in (0, 40, [], "a"):
        with pytest.raises(InputError, match="hreshold"):
            result.net_benefit(wrong)


@pytest.mark.parametrize("name", NAMES)
def test_it_scores_as_compare_models_does_and_a_copy_of_the_model_ties(name):
    (model, X, y, *_), new = family_fit(name), new_case(name)
    design = new.arguments("sample_weight", "clusters", "strata")
    if name.startswith("cox"):
        own = model.predict_risk(new.X, HORIZON)
    else:
        own = model.predict_proba(new.X) if hasattr(model, "classes_") else model.predict(new.X)
    if name == "lognormal":
        own = np.exp(fitted_of(model).linear_predictor(fitted_of(model).ensemble.rows(new.X).x)[0])
    rivals = {"numbers": own, "model": model}
    result = validate(model, new.X, new.y, rivals=rivals, **design, **horizon(name))
    both = compare_models(model, X, y, validation=(new.X, new.y, design), **horizon(name))
    for table in ("scores", "calibration"):
        ours, theirs = (getattr(one, table).xs(OURS, level="model") for one in (result, both))
        pd.testing.assert_frame_equal(ours, theirs)
    # Risks order the rows a little differently than the log hazards do.
    gains = result.differences.drop([("concordance", "numbers")], errors="ignore")
    np.testing.assert_allclose(gains, 0, atol=1e-9)
    assert "a weighted external sample of 400 rows in 24 clusters" in repr(result)


def test_a_saved_model_is_validated_without_r(tmp_path):
    family_fit("cox").model.save(tmp_path / "model.rulefit")
    (new := new_case("cox")).X.join(new.y).to_csv(tmp_path / "new.csv")
    program = (
        "import sys, pandas, r_bridge; sys.modules['rpy2'] = r_bridge.call = None;"
        "import pyrulefit as prf; new = pandas.read_csv('new.csv');"
        "y = prf.Surv(new.time, new.event); print(prf.validate(prf.load('model.rulefit'), new, y))"
    )
    done = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True)
    assert b"auc_at_horizon" in done.stdout, done.stderr
    assert b"minus" not in done.stdout


def test_the_case_mix_has_the_weighted_means_of_both_tables(tmp_path):
    (model, X, y), new = gappy_survey_fit(), new_case("binomial")
    model.save(tmp_path / "model.rulefit")
    older = new.X.assign(age=new.X["age"] + 5, marker=new.X["marker"].mask(new.X.index < 40))
    result = validate(load(tmp_path / "model.rulefit"), older, new.y.mask(new.y.index >= 390))
    table, older, known = result.case_mix, older[:390], X.dropna(subset="age")
    age, mean = table.loc["age", ""], np.average(known["age"], weights=known["w"])
    assert age["training_mean"] == pytest.approx(mean)
    assert age["training_missing"] == pytest.approx(1 - known["w"].sum() / X["w"].sum())
    assert age[["new_mean", "new_sd"]].tolist() == pytest.approx(older["age"].agg(["mean", "std"]))
    pooled = np.hypot(age["training_sd"], age["new_sd"]) / 2**0.5
    assert age["standardised_difference"] == pytest.approx((older["age"].mean() - mean) / pooled)
    assert age["outside_range"] == pytest.approx((older["age"] > X["age"].max()).mean())
    assert table.at[("marker", ""), "new_missing"] == pytest.approx(40 / 390)
    assert table.at[("region", "west"), "new_mean"] == (older["region"] == "west").mean()
    share = np.average(y == "yes", weights=X["w"])
    assert table.at[("outcome", "yes"), "training_mean"] == pytest.approx(share)
    notes = " ".join(result.notes)
    for told in ("missing outcome: 10 rows", "Gaps in 40 rows", "training rows were weighted"):
        assert told in notes


def test_a_model_saved_without_a_case_mix_still_gives_that_of_the_new_rows():
    model, new = gappy_survey_fit()[0], new_case("binomial")
    fitted = fitted_of(model)
    old = new.model()._adopt(replace(fitted, record=replace(fitted.record, case_mix=[])))
    table = validate(old, new.X, new.y).case_mix
    assert table["training_mean"].isna().all()
    assert table["new_mean"].notna().all()


def test_the_default_horizon_stays_within_the_models_follow_up():
    model, new = family_fit("cox").model, new_case("cox")
    longer = Surv(10 * new.y["time"], new.y["event"])
    assert validate(model, new.X, longer).time <= 7.3
    with pytest.raises(InputError, match="in the model's units"):
        validate(model, new.X, Surv(10 + new.y["time"], new.y["event"]))


def test_a_rivals_numbers_are_judged_from_entry_and_a_model_at_landmarks_too():
    def intervals(seed):
        case = family_case("cox", 300, seed)
        first = case.X.join(case.y).assign(id=case.X.index, entry=0.0)
        later = first[first["time"] > 1].assign(entry=1.0, marker=lambda d: d["marker"] + 0.5)
        first = first.assign(
            event=first["event"] & (first["time"] <= 1), time=first["time"].clip(0, 1)
        )
        rows = pd.concat([first, later], ignore_index=True)
        return rows[case.X.columns], Surv(rows["time"], rows["event"], rows["entry"], id=rows["id"])

    model, (X, y) = small_fit(*intervals(0), "lasso", RuleFitSurvival), intervals(1)
    result = validate(model, X, y, time=3, rivals={"age": X["age"] / 100, "same": model})
    assert len(result.predictions) == 300
    assert result.landmarks.index.unique("model").tolist() == [OURS, "same"]
    assert result.case_mix.at[("marker", ""), "new_mean"] == pytest.approx(X["marker"][:300].mean())


def test_plots_name_each_rival_as_plain_text():
    model, new = family_fit("binomial").model, new_case("binomial")
    result = validate(model, new.X, new.y, rivals={r"$\oops$": new.X["age"] / 100, "_b": model})
    for ax in (result.plot_calibration(), result.plot_decision_curve()):
        ax.figure.canvas.draw()
        assert {r"$\oops$", "_b", OURS} <= {text.get_text() for text in ax.get_legend().texts}
        pyplot.close(ax.figure)


def test_chances_of_survival_given_as_risks_are_warned_of():
    model, new = family_fit("cox").model, new_case("cox")
    with pytest.warns(InputWarning, match="'old' rank the rows worse than chance"):
        validate(model, new.X, new.y, time=2, rivals={"old": 1 - model.predict_risk(new.X, 2)})


RISKS = pd.Series(np.linspace(0.1, 0.9, 400))


@pytest.mark.parametrize(
    ("name", "rivals", "message"),
    [
        ("binomial", [RISKS], "must map names"),
        ("binomial", {OURS: RISKS}, "cannot be named"),
        ("binomial", {"a": RISKS[:9]}, "The rival 'a': .* for 400 rows"),
        ("binomial", {"a": 0.5}, "for 400 rows"),
        ("binomial", {"a": 100 * RISKS}, "not percentages"),
        ("binomial", {"a": RISKS.mask(RISKS.index < 3)}, "no prediction in 3 rows"),
        ("binomial", {"a": RISKS[::-1]}, "another order"),
        ("binomial", {"a": ["low"] * 400}, "not all numbers"),
        ("multinomial", {"a": RISKS}, "one for each of 'bus', 'car', 'foot'"),
        ("multinomial", {"a": np.full((400, 3), 0.5)}, "add up to 1"),
        ("poisson", {"a": np.log(RISKS)}, "0 or less"),
        ("cox", {"a": RISKS}, "that time is not known"),
    ],
)
def test_a_faulty_rival_is_refused(name, rivals, message):
    new = new_case(name)
    with pytest.raises(InputError, match=message):
        validate(family_fit(name).model, new.X, new.y, rivals=rivals)


def test_rows_that_cannot_validate_the_model_are_refused(tmp_path):
    (model, X, y, *_), new, timed = family_fit("binomial"), new_case("binomial"), new_case("cox")
    for rows, options, message in [
        ((X[::-1], y[::-1]), {}, "would flatter it"),
        ((new.X[:9], new.y[:9]), {}, "at least 10"),
        ((new.X, new.y.where(new.y == "no", "no")), {}, "same in every"),
        ((new.X, timed.y), {}, "has times"),
        ((new.X, new.y), {"time": 2}, "Leave out time"),
        ((new.X, new.y), new.arguments("offset"), "fitted without offset"),
        ((new.X, new.y), {"rivals": {"a": family_fit("cox").model}}, "another kind of outcome"),
    ]:
        with pytest.raises(InputError, match=message):
            validate(model, *rows, **options)
    with pytest.raises(InputError, match="needs times and events"):
        validate(family_fit("cox").model, new.X, new.y)
    with pytest.raises(InputError, match="a result of validate"):
        write_report(model, X, y, tmp_path / "a.html", validation=validate(model, new.X, new.y))
