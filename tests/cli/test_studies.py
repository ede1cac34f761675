"""Every family and study design from the command line, against the same calls in Python."""

import re
from pathlib import Path

import docx
import numpy as np
import pandas as pd
import pytest

import pyrulefit as prf
from pyrulefit._cli._options import FAMILY_NAMES
from pyrulefit._families import FAMILIES
from pyrulefit._report import drawing
from report_pages import Page, blank_images
from small_fits import short_chains_allowed, small_model

PREDICTORS = ["age", "sex"]
FIT = "fit cohort.csv --columns age,sex -o m.rulefit BAYES --outcome"
GRADES = ["none", "mild", "severe"]


@pytest.fixture
def table():
    generator = np.random.default_rng(0)
    age, male = generator.integers(20, 80, 240), generator.random(240) < 0.5
    eta, years = (age - 50) / 20 + male - 0.5, generator.uniform(0.5, 3, 240).round(2)
    latent, time = eta + generator.logistic(size=240), generator.exponential(5 * np.exp(-eta))
    columns = {
        "age": age,
        "sex": np.where(male, "male", "female"),
        "centre": np.arange(240) // 80,
        "family": np.tile(["x7", *map(str, range(19))], 12),
        "weight": generator.integers(1, 4, 240),
        "years": years,
        "cost": np.exp(latent / 2).round(3),
        "visits": generator.poisson(years * np.exp(eta / 2)),
        "ill": np.where(latent > 0, "yes", "no"),
        "pain": np.array(GRADES)[np.digitize(latent, [-1, 1])],
        "entry": (time * generator.random(240) / 3).round(2),
        "exit": time.round(2) + 0.02,
        "status": generator.choice(["censored", "relapse", "relapse", "death"], 240),
    }
    return pd.DataFrame(columns)


def same_fit_in_python(table, estimator, y, study=None, **params):
    trees = prf.ConditionalTrees(n_trees=5, learning_rate=0.3)
    model = small_model("horseshoe", estimator, rules=trees, missing="impute", **params)
    with short_chains_allowed():
        model.fit(table[PREDICTORS], y, **study or {})
    np.testing.assert_allclose(prf.load("m.rulefit").coef_draws_, model.coef_draws_, 1e-9, 1e-12)
    return model


def written(run, line):
    run(f"{line} -o out.csv")
    return pd.read_csv("out.csv")


def test_the_flag_lists_every_family():
    # Matched sets are recognised from the clusters, and are not asked for.
    assert tuple(name for name in FAMILIES if name != "matched") == FAMILY_NAMES


def test_a_survey(run, table):
    told = run(f"{FIT} cost --family lognormal --weights weight --cluster family --strata centre")
    assert "Clusters: 60, by family." in told.stderr
    assert "averaged over the population" in told.stderr
    assert "ratio_of_geometric_means" in told.stdout
    study = {
        "sample_weight": table["weight"],
        "clusters": table["family"],
        "strata": table["centre"],
    }
    model = same_fit_in_python(
        table, prf.RuleFitRegressor, table["cost"], study, family="lognormal"
    )
    table[:5].drop(columns="weight").to_csv("new.csv", index=False)
    line = "explain m.rulefit new.csv --scale response --wide --keep cost"
    assert (
        "as --background, and their weights as --weights"
        in run(f"{line} -o e.csv", status=1).stderr
    )
    for flag in ("", "--weights weight"):
        found = written(run, f"{line} --background cohort.csv {flag}")
        mean = np.average(model.predict(table), weights=table["weight"])
        np.testing.assert_allclose(found["baseline"], mean)
        np.testing.assert_allclose(found.iloc[:, 2:].sum(axis=1), model.predict(table[:5]))


def test_ids_that_are_numbered_within_centres(run, table):
    told = run(f"{FIT} ill --cluster centre,family --exclude family").stderr
    assert "within and between clusters" in told
    clusters = table.groupby(["centre", "family"]).ngroup()
    same_fit_in_python(table, prf.RuleFitClassifier, table["ill"], {"clusters": clusters})


def test_a_column_with_a_role_is_a_predictor_only_if_it_is_listed(run):
    line = "fit cohort.csv --outcome cost --cluster centre LASSO -o m.rulefit"
    run(f"{line} --exclude family")
    assert "centre" not in prf.load("m.rulefit").feature_names_in_
    run(f"{line} --columns centre,age")
    assert prf.load("m.rulefit").feature_names_in_.tolist() == ["centre", "age"]


def test_rates_and_expected_counts(run, table):
    assert "rate for each unit of 'years'" in run(f"{FIT} visits --person-time years").stderr
    study = {"offset": np.log(table["years"])}
    model = same_fit_in_python(
        table, prf.RuleFitRegressor, table["visits"], study, family="poisson"
    )
    rates = written(run, "predict m.rulefit cohort.csv")
    np.testing.assert_allclose(rates["rate"], model.predict(table))
    counts = written(run, "predict m.rulefit cohort.csv --person-time years")
    np.testing.assert_allclose(counts["expected"], rates["rate"] * table["years"])
    np.testing.assert_allclose(counts["upper"], model.predict_interval(table, **study)[1])


@pytest.mark.parametrize(
    ("flags", "is_ordered"),
    [
        ("--ordered pain=none,mild,severe", True),
        ("--family ordinal --categorical pain=none,mild,severe", True),
        ("--family multinomial --categorical pain=none,mild,severe", False),
    ],
)
def test_each_class_gets_a_probability(run, table, flags, is_ordered):
    assert re.search("'none' .* 'mild' .* 'severe'", run(f"{FIT} pain {flags}").stderr)
    y = table["pain"].astype(pd.CategoricalDtype(GRADES, is_ordered))
    model = same_fit_in_python(table, prf.RuleFitClassifier, y)
    found = written(run, "predict m.rulefit cohort.csv")
    chances = found[[f"probability_{label}" for label in model.classes_]]
    np.testing.assert_allclose(chances, model.predict_proba(table))
    np.testing.assert_allclose(found["lower_mild"], model.predict_interval(table, output="mild")[0])
    shares = written(run, "explain m.rulefit cohort.csv --scale response --event Mild --wide")
    np.testing.assert_allclose(shares.iloc[:, -3:].sum(axis=1), found["probability_mild"])


def test_competing_causes_with_late_entry_and_baseline_strata(run, table):
    flags = "--time exit --entry entry --baseline-strata centre --event Relapse"
    told = run(f"{FIT} status {flags}").stderr
    assert f"Competing causes: 'death' ({(table['status'] == 'death').sum()} rows)" in told
    y = prf.Surv(table["exit"], table["status"], table["entry"], table["centre"])
    model = same_fit_in_python(table, prf.RuleFitSurvival, y, event="relapse")

    risks = written(run, "predict m.rulefit cohort.csv --horizon 1,2.5")
    np.testing.assert_allclose(risks[["risk_1", "risk_2.5"]], model.predict_risk(table, [1, 2.5]))
    deaths = written(run, "predict m.rulefit cohort.csv --horizon 2 --event death")
    np.testing.assert_allclose(
        deaths["upper"], model.predict_interval(table, time=2, output="death")[1]
    )
    ratios = np.log(written(run, "predict m.rulefit cohort.csv")[["hazard_ratio", "lower"]])
    np.testing.assert_allclose(ratios.T, [model.predict(table), model.predict_interval(table)[0]])
    table[:9].to_csv("new.csv", index=False)
    shares = written(run, "explain m.rulefit new.csv --horizon 1 --background cohort.csv --wide")
    np.testing.assert_allclose(shares.iloc[:, -3:].sum(axis=1), risks["risk_1"][:9])

    for line, message in [
        ("predict m.rulefit cohort.csv --horizon 9999", "Choose an earlier --horizon"),
        ("predict m.rulefit cohort.csv --event censored", "has 'relapse', 'death'"),
        ("explain m.rulefit new.csv --scale response", "Give --horizon.* --scale link"),
    ]:
        assert re.search(message, run(f"{line} -o p.csv", status=1).stderr)


def test_periods_are_cut_where_the_flag_says(run):
    assert "cut at 1, 2." in run(f"{FIT} ill --time exit --periods 1,2").stderr
    assert prf.load("m.rulefit").periods == [1, 2]
    assert "times such as 1,5" in run(f"{FIT} ill --time exit --periods soon", status=2).stderr
    assert "--periods needs --time" in run(f"{FIT} ill --periods none", status=2).stderr


def test_survey_strata_are_not_taken_for_those_of_a_stratified_cox_model(run):
    told = run(f"{FIT} ill --time exit --strata centre -q", status=1).stderr
    assert "give that column as --baseline-strata" in told


def test_doubts_about_the_fit_and_its_verdict_reach_every_command(run, table):
    table.assign(cost=table["cost"].mask(table.index == 7, 1e6)).to_csv("cohort.csv", index=False)
    run(f"{FIT} cost")
    problems = prf.load("m.rulefit").checks()["problem"]
    assert len(problems)
    for command in ("predict", "explain"):
        result = run(f"{command} m.rulefit cohort.csv -o p.csv -q")
        assert all(f"When m.rulefit was fitted: {own}" in result.stderr for own in problems)
    assert "clear effect (see the warning)" in result.stdout
    assert "can name noise more often than its level says.\n" in result.stderr


def test_the_effect_table_has_the_numbers_of_contrast(run, table):
    line = f"{FIT} ill --columns age --exposure sex --by centre --weights weight --level 0.9"
    printed = run(line).stdout
    model, found = prf.load("m.rulefit"), written(run, line)
    assert (model.exposure, model.modifiers) == ("sex", ["centre"])
    options = {"weights": table["weight"], "level": 0.9}
    overall, within = (
        prf.contrast(model, table, "sex", by=by, **options) for by in (None, "centre")
    )
    expected = pd.concat([overall.table, within.table, within.between])[
        ["estimate", "lower", "upper"]
    ]
    differences = found[found["measure"] == "risk difference"]
    assert differences["method"][:3].tolist() == ["crude", "regression", "rule ensemble"]
    np.testing.assert_allclose(differences[list(expected)][2:], expected)
    weights = table.groupby(["sex", "ill"])["weight"].sum().unstack()
    risks = weights["yes"] / weights.sum(axis=1)
    assert differences["estimate"].iloc[0] == pytest.approx(risks["male"] - risks["female"])
    assert printed.startswith("Risk difference (probability of ill), for sex = male against female")
    shown = re.search(r"centre = 2, against 0 (.*)", printed)[1].split()
    np.testing.assert_allclose(np.array(shown, float), expected.iloc[-1], atol=5e-4)


def test_only_a_fit_with_an_exposure_does_without_a_model_file(run):
    line = "fit cohort.csv --outcome cost --columns age,sex BAYES"
    assert "Missing option '-o'" in run(line, status=2).stderr
    assert "must end in .rulefit." in run(f"{line} -o effects.csv", status=2).stderr
    assert "The values of age are its quartiles" in run(f"{line} --exposure age").stdout


def test_a_report_gets_the_study_from_the_flags_or_from_the_saved_model(run, table, monkeypatch):
    monkeypatch.setattr(drawing, "images_of", blank_images)
    table[:160].to_csv("cohort.csv", index=False)
    table[160:].drop(columns="weight").to_csv("later.csv", index=False)
    study = "--time exit --entry entry --event relapse --weights weight --cluster centre,family"
    fit = f"--outcome status --columns age --exposure sex BAYES {study} --save-model m.rulefit"
    first = run(f"report cohort.csv {fit} --horizon 2 --test later.csv -o r.html")
    again = run("report cohort.csv --model m.rulefit --horizon 2 --test later.csv -o s.html")
    assert "(risk of status = relapse by time 2)" in first.stdout
    assert "For a verdict with a known error, leave out --rules" in first.stderr
    assert first.stdout == again.stdout
    pages = Page("r.html"), Page("s.html")
    for name in pages[0].downloads:
        pd.testing.assert_frame_equal(*(page.table(name) for page in pages))

    y, clusters = prf.Surv(table["exit"], table["status"], table["entry"]), table["family"]
    clusters = clusters + "/" + table["centre"].astype(str)
    expected = prf.compare_models(
        prf.load("m.rulefit"),
        table[:160],
        y[:160],
        validation=(table[160:], y[160:], {"clusters": clusters[160:]}),
        sample_weight=table["weight"][:160],
        clusters=clusters[:160],
        time=2,
    )
    found = Page("r.html").table("performance")
    np.testing.assert_allclose(
        found[["estimate", "lower"]][:9], expected.scores[["estimate", "lower"]]
    )


def test_a_model_from_python_needs_the_flags_of_its_study(run, table):
    y, model = prf.Surv(table["exit"], table["ill"]), small_model("lasso", prf.RuleFitSurvival)
    model.fit(table[["age"]], y, table["weight"]).save("m.rulefit")
    line = "report cohort.csv --model m.rulefit --no-validation --no-person -o r.docx"
    assert "its times in --time" in run(line, status=2).stderr
    assert "Give them as --weights" in run(f"{line} --time exit", status=1).stderr
    run(f"{line} --time exit --weights weight --figures pdf")
    figures = list(Path("r-figures").iterdir())
    assert len(figures) == len(docx.Document("r.docx").inline_shapes) > 0
    assert all(figure.read_bytes().startswith(b"%PDF") for figure in figures)


def test_a_model_is_asked_only_for_what_it_has(run):
    run(f"{FIT} cost")
    for line, status, message in [
        ("predict m.rulefit cohort.csv --horizon 5 -o p.csv", 1, "Leave out --horizon"),
        ("explain m.rulefit cohort.csv --horizon 5 -o p.csv", 1, "Leave out --horizon"),
        ("predict m.rulefit cohort.csv --event 1 -o p.csv", 1, "no --event for"),
        ("predict m.rulefit cohort.csv --person-time years -o p.csv", 2, "has no rates"),
        ("report cohort.csv --model m.rulefit --weights weight -o r.html", 2, "without --weights"),
        ("report cohort.csv --model m.rulefit --horizon 5 -o r.html", 1, "Leave out --horizon"),
    ]:
        assert message in run(line, status=status).stderr


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        ("ill --entry entry", 2, "--entry needs --time"),
        ("ill --horizon 5", 2, "--horizon needs --time"),
        ("ill --time exit --horizon 5", 2, "only for the effect of an --exposure"),
        ("ill --family cox", 2, "--family cox needs --time"),
        ("visits --time years --family poisson", 2, "give that column as --person-time"),
        ("visits --time exit --person-time years", 2, "only one of --time"),
        ("visits --person-time years --family gaussian", 2, "--person-time is for a rate"),
        ("pain --family multinomial --event mild", 2, "no use with --family multinomial"),
        ("cost --weights cost", 2, "--outcome and --weights both name 'cost'"),
        ("ill --time age", 2, "cannot be a predictor too"),
        ("ill --exposure ill", 2, "--exposure needs a predictor"),
        ("ill --exposure sx", 1, "--exposure option names the column 'sx'.*'sex'"),
        ("exit --time ill", 1, "If it is the time, give it as --time"),
        ("status --time exit", 1, "Name the one of interest with --event"),
        ("ill --time entry --entry exit", 1, "entry that is not before"),
        ("ill --time exit --exposure sex --horizon 9999", 1, "earlier --horizon"),
        ("pain --family ordinal", 1, "List its levels in the --ordered option"),
        ("pain --family binomial", 1, "Name one with --event"),
        ("ill --family poisson", 1, "--family poisson needs numbers"),
        ("visits --family lognormal", 1, "Use --family poisson"),
        ("cost --family negative_binomial", 1, "time at risk as --person-time"),
        ("visits --person-time centre", 1, "--person-time has 80 zero or negative values"),
        ("cost --weights ill", 1, "--weights must be numbers"),
        ("cost --strata family --cluster family", 1, "has only one cluster"),
    ],
)
def test_what_is_not_offered_is_refused_before_the_fit(run, flags, status, message):
    told = run(f"{FIT} {flags}", status=status).stderr
    assert re.search(message, told)
    assert "Fitting in R" not in told


def test_by_without_an_exposure_tells_each_group(run, monkeypatch):
    monkeypatch.setattr(drawing, "images_of", blank_images)
    assert "cuts it into groups" in run(f"{FIT} ill --by age", status=1).stderr
    printed = run(f"{FIT} ill --by sex").stdout
    assert re.search(r"By sex\n  \w+: clear: age.*; differs from the other groups", printed)
    run("report cohort.csv --model m.rulefit --no-validation --no-person -o report.html")
    assert "By sex" in Path("report.html").read_text(encoding="utf-8")


def test_the_default_event_is_never_the_opposite_of_pythons(run, table):
    rare = table["age"] > 65
    table.assign(first=2 - rare, last=1 + rare).to_csv("cohort.csv", index=False)
    assert "either could be the event" in " ".join(run(f"{FIT} first", status=1).output.split())
    run(f"{FIT} first --event 1")
    assert prf.load("m.rulefit").event_ == 1
    run(f"{FIT} last")
    in_python = same_fit_in_python(table, prf.RuleFitClassifier, 1 + rare)
    assert prf.load("m.rulefit").event_ == in_python.event_ == 2


def test_a_report_takes_the_weights_of_a_subpopulation(run, table, monkeypatch):
    monkeypatch.setattr(drawing, "images_of", blank_images)
    table.assign(inside=1 * (table["weight"] > 1)).to_csv("cohort.csv", index=False)
    run(f"{FIT} cost --weights inside")
    run("report cohort.csv --model m.rulefit --weights inside -o report.html")
