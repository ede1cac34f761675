"""What the command line makes of codes, lists and levels, and what it says of that."""

import re
import shlex

import pandas as pd
import pytest
from sklearn.base import clone

from pyrulefit import load, read_table
from pyrulefit._cli._lists import by_column, items
from pyrulefit._estimators.base import fitted_of
from pyrulefit._report import drawing
from report_pages import Page, blank_images
from small_fits import short_chains_allowed, small_fit

FIT = "fit cohort.csv --outcome chol --exclude id --missing drop LASSO -o m.rulefit"


def columns_of(path="m.rulefit"):
    return {column.name: column for column in fitted_of(load(path)).ensemble.schema.columns}


@pytest.mark.parametrize(
    ("flag", "value", "parts"),
    [
        ("missing_codes", "a=9,b=999,-9", [("a", "9"), ("b", "999,-9")]),
        ("missing_codes", "-9, b=<=5", [(None, "-9"), ("b", "<=5")]),
        ("missing_codes", 'a="x,b=1"', [("a", '"x,b=1"')]),
        ("ordered", "b,a=age<65,age>=65", [(None, "b"), ("a", "age<65,age>=65")]),
        ("label", "a=Total, mg/dL,x,y=Z", [("a", "Total, mg/dL"), ("x,y", "Z")]),
        ("label", "a=Sex (m=male,b=both), n=9", [("a", "Sex (m=male,b=both), n=9")]),
    ],
)
def test_one_flag_can_name_several_columns(flag, value, parts):
    assert by_column(flag, [value], ["a", "b", "x,y"]) == parts


def test_every_column_of_a_flag_takes_effect(run, table):
    table.loc[:2, "bmi"], table.loc[3:4, "age"] = 999, -9
    table.to_csv("cohort.csv", index=False)
    flags = "--missing-codes age=-9,bmi=999,88 --label age=Years,bmi=Mass"
    told = run(f"{FIT} {flags} --categorical sex=male,female,smoke=never,former,current").stderr
    assert "'bmi': 999 in 3 cells, 88 in 0 cells" in told
    assert load("m.rulefit").n_dropped_ == 5
    columns = columns_of()
    assert [columns[name].label for name in ("age", "bmi")] == ["Years", "Mass"]
    assert [columns[name].levels[0] for name in ("sex", "smoke")] == ["male", "never"]


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        ("--missing-codes age=9,bmx=999", 1, "Did you mean 'bmi'"),
        ("--label age=Years,bmx=Mass", 1, "Did you mean 'bmi'"),
        ("--missing-codes age,bmi=999", 2, "'age' as a value, but that is a column"),
        ("--ordered sex=male,female,age", 2, "'age' as a value, but that is a column"),
    ],
)
def test_a_column_never_passes_for_a_value(run, flags, status, message):
    assert message in run(f"{FIT} {flags}", status=status).stderr


def test_a_forgotten_code_is_pointed_out_with_a_flag_that_mends_it(run, table):
    table.loc[:2, "bmi"] = 999
    table.rename(columns={"bmi": "BMI (kg/m2)"}).to_csv("cohort.csv", index=False)
    (flag,) = re.findall(r"holds 999, far from.*give (.*)\.", run(f"{FIT} -q").stderr)
    assert shlex.split(flag) == ["--missing-codes", "BMI (kg/m2)=999"]
    assert "far from" not in run(f"{FIT} {flag}").stderr


def test_a_code_for_all_columns_says_what_it_blanked(run, table):
    table.loc[:2, "age"], table.loc[5, "bmi"] = 50, 999
    table.to_csv("cohort.csv", index=False)
    told = run(f"{FIT} --missing-codes 50,999").stderr
    assert f"'age': 50 in {(table['age'] == 50).sum()} cells." in told
    assert "'bmi': 999 in 1 cell." in told
    assert re.findall(r"missing code (\d+) blanked .* of '(\w+)'", told) == [("50", "age")]


@pytest.mark.parametrize(
    ("flags", "options", "reference"),
    [
        ("", {}, "never"),
        (
            "--categorical smoke=current,former,never",
            {"categorical": {"smoke": ["current", "former", "never"]}},
            "current",
        ),
        ("--rules conditional --set rules__n_trees=5", {}, "current"),
    ],
)
def test_python_and_the_commands_fit_one_model_with_one_reference(
    run, table, monkeypatch, flags, options, reference
):
    monkeypatch.setattr(drawing, "images_of", blank_images)
    table.loc[:40, "smoke"], table.loc[50, "smoke"] = "never", None
    table.to_csv("cohort.csv", index=False)
    line = "report cohort.csv --outcome chol --exclude id SHORT --rule-sets 2 --no-validation"
    told = run(f"{line} -o r.html --save-model m.rulefit {flags}").stderr
    assert f"'{reference}' for smoke" in told
    assert "%|" not in told
    assert columns_of()["smoke"].levels[0] == reference
    differences = Page("r.html").table("differences").set_index("predictor")
    assert set(differences.loc["smoke", "reference"]) == {reference}

    saved, read = load("m.rulefit"), read_table("cohort.csv", exclude=["id"], **options)
    for rows in [read] if options else [read, table.drop(columns="id")]:
        with short_chains_allowed():
            model = clone(saved).fit(rows.drop(columns="chol"), rows["chol"])
        assert model.terms_ == saved.terms_
        assert model.coef_.tolist() == saved.coef_.tolist()


def test_all_faults_are_told_in_one_round(run, table):
    status = ["Yes", "No", "Lost to follow-up"] * 40
    odd = table.assign(chol=status, seen=pd.date_range("2020", periods=120), name="p" + table["id"])
    odd.assign(crp=["<0.3", *range(119)], dose=["?!", *range(119)]).to_csv(
        "cohort.csv", index=False
    )
    faults = run(FIT, status=1).stderr.split("\n- ")[1:]
    told = {re.search(r"'(\w+)'", fault)[1]: fault for fault in faults}
    assert set(told) == {"chol", "seen", "name", "crp", "dose"}
    assert re.search("--missing-codes 'chol=Lost to follow-up'.*--event", told["chol"])
    assert re.search("half the detection limit.*--exclude", told["crp"])
    assert "--missing-codes 'dose=?!'" in told["dose"]


def test_a_measurement_made_categorical_is_pointed_out(run):
    assert re.search(r"'age' is a factor with \d\d numbers", run(f"{FIT} --categorical age").stderr)


@pytest.mark.parametrize(
    "value", ['a,SBP, mmHg,5" b', 'a, "SBP, mmHg", 5" b', 'a , SBP, mmHg , 5" b']
)
def test_a_list_keeps_a_known_name_with_a_comma_whole(value):
    assert items([value], ["a", "SBP", "SBP, mmHg", '5" b']) == ["a", "SBP, mmHg", '5" b']


def test_a_level_that_reads_as_a_gap_is_pointed_out_with_a_flag_that_mends_it(run, table):
    table.loc[:6, "smoke"] = "Don't know"
    table.to_csv("cohort.csv", index=False)
    flag = re.search(r"Warning: .* If those are gaps, give (.*)\. If they", run(FIT).stderr)[1]
    assert "Don't know" in columns_of()["smoke"].levels
    assert "are gaps" not in run(f"{FIT} {flag}").stderr
    assert "Don't know" not in columns_of()["smoke"].levels


@pytest.mark.parametrize("command", ["predict", "explain"])
def test_one_far_value_in_a_new_file_is_pointed_out(run, table, command):
    run(FIT)
    line = f"{command} m.rulefit new.csv -o p.csv"
    table[:3].assign(age=[18, 50, 83]).to_csv("new.csv", index=False)
    assert "Warning" not in run(line).stderr
    table[:3].assign(age=[50, 999, 50], bmi=[25, 25, 2.7]).to_csv("new.csv", index=False)
    told = run(line).stderr
    assert f"({table['age'].min()} to {table['age'].max()}): 999 in row 2." in told
    assert "2.7 in row 3." in told


def test_an_unseen_level_is_refused_with_a_flag_that_makes_it_a_gap(run, table):
    run(FIT)
    table[:3].assign(smoke=["pipe", "never", "former"]).to_csv("new.csv", index=False)
    line = "predict m.rulefit new.csv -o p.csv"
    assert "as gaps, name them in --missing-codes." in run(line, status=1).stderr
    run(f"{line} --missing-codes smoke=pipe")
    assert pd.read_csv("p.csv")["n_missing"].tolist() == [1, 0, 0]


def test_a_model_from_python_remembers_its_missing_codes_through_every_copy(run, table):
    read = read_table("cohort.csv", exclude=["id"], missing_codes=[999])
    X = read.drop(columns="chol")
    small_fit(X, read["chol"], missing="impute").save("first.rulefit")
    load("first.rulefit").prune(X, max_terms=3).save("m.rulefit")
    table[:2].assign(bmi=[999, 25]).to_csv("new.csv", index=False)
    run("predict m.rulefit new.csv -o p.csv")
    assert pd.read_csv("p.csv")["n_missing"].tolist() == [1, 0]


def test_a_code_that_is_a_word_matches_in_any_letter_case(run, table):
    table.loc[:3, "smoke"] = ["Refused", "refused", "REFUSED", "Refused."]
    table.to_csv("cohort.csv", index=False)
    assert "Refused in 4 cells" in run(f"{FIT} --missing-codes smoke=Refused").stderr
    assert set(columns_of()["smoke"].levels) == {"never", "former", "current"}


def test_new_rows_take_the_spelling_of_the_fit_and_unseen_levels_are_told_together(run, table):
    run(FIT)
    line = "predict m.rulefit new.csv -o p.csv"
    predictions = []
    for smoke in ("former", "FORMER"):
        table[:1].assign(smoke=smoke).to_csv("new.csv", index=False)
        told = run(line).stderr
        predictions.append(pd.read_csv("p.csv")["prediction"].item())
    assert "'FORMER' read as 'former'" in told
    assert predictions[0] == predictions[1]
    table[:1].assign(smoke="pipe", sex="F").to_csv("new.csv", index=False)
    assert re.findall(r"in training: '(\w+)'", run(line, status=1).stderr) == ["F", "pipe"]


def test_listed_levels_match_the_file_in_any_letter_case(run):
    run(f"{FIT} --categorical smoke=Never,Former,Current")
    assert columns_of()["smoke"].levels == ("Never", "Former", "Current")


def test_a_new_file_hears_only_advice_that_applies_to_it(run, table):
    run(FIT)
    line = "predict m.rulefit new.csv -o p.csv"
    table[:3].assign(sex=["MALE", "MALE", "male"]).to_csv("new.csv", index=False)
    assert re.findall(r"'\w+' read as '\w+'", run(line).stderr) == ["'MALE' read as 'male'"]
    table[:3].assign(age=[">89", 30, 40], bmi=["<15", 20, 30]).to_csv("new.csv", index=False)
    told = run(line, status=1).stderr
    assert told.count("is a limit and not a number") == 2
    assert not re.search("--exclude|--columns", told)


def test_spellings_that_a_model_keeps_apart_stay_apart_in_new_rows(run, table):
    X = table[["age"]].assign(group=table["sex"].map({"male": "ABC", "female": "abc"}))
    model = small_fit(X, table["chol"], "lasso")
    model.save("m.rulefit")
    X.to_csv("new.csv", index=False)
    run("predict m.rulefit new.csv -o p.csv")
    assert pd.read_csv("p.csv")["prediction"].to_numpy() == pytest.approx(model.predict(X))
