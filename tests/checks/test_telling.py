"""Python, a saved model, the commands and the report tell of the same faults."""

import shlex
import zipfile

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from checked_fits import advice_of, clean_cohort, failed_checks, only_check, quick_model
from pyrulefit import explain, load, read_table
from pyrulefit._cli import main
from pyrulefit._report import drawing
from report_pages import Page, blank_images

X, CHOL = clean_cohort(150)
PEOPLE = np.repeat(np.arange(50), 3)
VISITS = X.assign(id=PEOPLE, chol=CHOL)
MISTYPED = X.assign(chol=CHOL.mask(X.index == 7, 597.125))
QUICK = (
    "--rule-sets 1 --shrinkage horseshoe --set shrinkage__chains=1 --set shrinkage__draws=40 "
    "--set shrinkage__warmup=20 --jobs 1"
)


@pytest.fixture(autouse=True)
def _in_a_folder_and_without_figures(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(drawing, "images_of", blank_images)


def stderr_of(line):
    result = CliRunner().invoke(main, shlex.split(line), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stderr


@pytest.mark.parametrize(
    ("table", "flags", "name", "cure"),
    [
        (VISITS.drop(columns="id").iloc[PEOPLE], "", "repeated rows", "in --cluster."),
        (VISITS, "--exclude id", "repeating id", "--cluster id"),
        (MISTYPED, "", "outlying outcome", "decimal point"),
        (X.assign(chol=np.exp(CHOL) * (X.index % 5 == 0)), "", "family", "--family poisson"),
        (X.assign(copy=CHOL, chol=CHOL), "", "leaked outcome", "with --exclude"),
        (X.assign(chol=X["bmi"] > 27), "", "separation", "with --exclude"),
    ],
)
def test_the_command_the_saved_model_and_the_findings_agree(table, flags, name, cure):
    table.to_csv("cohort.csv", index=False)
    told = stderr_of(
        f"report cohort.csv --outcome chol {flags} {QUICK} --no-validation -o report.html "
        "--save-model model.rulefit"
    )
    ((check, problem),) = load("model.rulefit").checks()[["check", "problem"]].to_numpy()
    assert check == name
    for text in (told, Page("report.html").sections["findings"]):
        assert text.count(problem) == 1
        assert cure in text


def test_checks_survive_saving_and_pruning_and_quote_no_value():
    model = quick_model()
    only_check("outlying outcome", X, MISTYPED["chol"], model)
    model.save("model.rulefit")
    for other in (load("model.rulefit"), model.prune(X, max_terms=2)):
        pd.testing.assert_frame_equal(other.checks(), model.checks())
    with zipfile.ZipFile("model.rulefit") as archive:
        (description,) = (name for name in archive.namelist() if name.endswith(".json"))
        assert b"597.1" not in archive.read(description)


@pytest.mark.parametrize("name", ["id", "code"])
def test_an_id_that_was_left_out_of_the_file(name):
    """Without the name of an id, it shows in the predictors that never change within it."""
    fixed = {column: X[column].to_numpy()[PEOPLE] for column in ("age", "sex")}
    VISITS.assign(**fixed).rename(columns={"id": name}).to_csv("visits.csv", index=False)
    table = read_table("visits.csv", exclude=[name])
    predictors, y = table.drop(columns="chol"), table["chol"]
    assert only_check("repeating id", predictors, y)["columns"] == [name]
    assert failed_checks(predictors, y, clusters=PEOPLE).empty
    assert failed_checks(predictors[::3], y[::3]).empty


def test_other_columns_that_were_left_out_are_no_ids():
    VISITS.assign(id=X.index, centre=X.index % 4).to_csv("cohort.csv", index=False)
    table = read_table("cohort.csv", exclude=["id", "centre", "age"])
    assert failed_checks(table.drop(columns="chol"), table["chol"]).empty


def test_an_id_among_the_predictors():
    assert "is a predictor" in only_check("repeating id", X.assign(id=PEOPLE), CHOL)["problem"]


@pytest.fixture(scope="module")
def model():
    fitted = quick_model()
    assert failed_checks(X, CHOL, fitted).empty
    return fitted


def test_new_rows_far_beyond_the_training_range(model):
    new, y = clean_cohort(60, seed=1)
    assert not advice_of(model.predict, new)
    new.loc[1, "bmi"] = 260
    (advice,) = advice_of(model.predict, new)
    assert "'bmi'" in advice
    assert "260 in row 2" in advice
    assert advice_of(model.predict_interval, new) == [advice]
    assert set(advice_of(explain, model, new)) == {advice}

    model.save("model.rulefit")
    X.assign(chol=CHOL).to_csv("cohort.csv", index=False)
    new.assign(chol=y).to_csv("new.csv", index=False)
    assert stderr_of("predict model.rulefit new.csv -o out.csv").count("260 in row 2") == 1
    told = stderr_of("report cohort.csv --model model.rulefit --test new.csv -o report.html")
    for text in (told, Page("report.html").sections["findings"]):
        assert "In 1 test row, 'bmi' lies outside the range" in text


def test_many_new_rows_a_little_beyond_the_training_range(model):
    (advice,) = advice_of(model.predict, X.assign(age=X["age"].clip(lower=82)))
    assert "'age'" in advice
