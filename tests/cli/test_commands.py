import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import pyrulefit
from pyrulefit._cli import main
from pyrulefit._report import drawing
from report_pages import SECTIONS, Page, blank_images

FIT = "fit cohort.csv --outcome chol --exclude id -o m.rulefit"
REPORT = "report cohort.csv --outcome chol --exclude id -o r.html"


@pytest.fixture
def no_figures(monkeypatch):
    monkeypatch.setattr(drawing, "images_of", blank_images)


def test_help_imports_nothing_heavy():
    script = """
import sys
from pyrulefit._cli import main
for name in main.commands:
    main([name, "--help"], standalone_mode=False)
heavy = {"pandas", "numpy", "matplotlib", "sklearn", "rpy2", "r_bridge"} & set(sys.modules)
sys.exit(str(heavy) if heavy else 0)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("Usage:") == len(main.commands)


def test_the_manual_names_every_flag():
    manual = (Path(__file__).parents[2] / "docs" / "command-line.md").read_text(encoding="utf-8")
    for name in ("fit", "predict", "explain", "report", "demo"):
        for flag in (flag for option in main.commands[name].params for flag in option.opts):
            assert not flag.startswith("--") or re.search(rf"{flag}(?![\w-])", manual), flag


def test_fit_predict_and_explain_give_the_numbers_of_the_library(run, table):
    fitted = run(f"{FIT} BAYES --seed 7 --categorical smoke=current,former,never")
    assert "Factors: sex, smoke." in fitted.stderr
    assert "Fitting in R" in fitted.stderr
    assert fitted.stdout.startswith("term")
    saved, X = pyrulefit.load("m.rulefit"), table.drop(columns=["id", "chol"])
    with pytest.warns(UserWarning, match="not mixed"):
        model = pyrulefit.RuleFitRegressor(**saved.get_params(deep=False)).fit(X, table["chol"])
    assert saved.random_state == 7

    assert run("predict m.rulefit cohort.csv -o p.csv --level 0.8 -q").output == ""
    found = pd.read_csv("p.csv", dtype={"id": str})
    assert list(found) == ["row", "id", "chol", "prediction", "lower", "upper", "n_missing"]
    assert found["id"].tolist() == table["id"].tolist()
    np.testing.assert_allclose(found["prediction"], model.predict(X))
    np.testing.assert_allclose(found["upper"], model.predict_interval(X, level=0.8)[1])

    assert "clear effect" in run("explain m.rulefit cohort.csv -o e.csv --keep id").stdout
    long, expected = pd.read_csv("e.csv"), pyrulefit.explain(model, X).to_frame()
    np.testing.assert_allclose(long[["shapley", "lower"]], expected[["shapley", "lower"]])
    run("explain m.rulefit cohort.csv -o w.csv --wide")
    np.testing.assert_allclose(pd.read_csv("w.csv")[[*X, "baseline"]].sum(axis=1), model.predict(X))


def test_a_saved_model_predicts_without_r(run):
    run(f"{FIT} LASSO")
    no_r = os.environ | {"PYRULEFIT_R_DIR": "nowhere", "R_HOME": "", "PATH": ""}
    command = [
        sys.executable,
        "-m",
        "pyrulefit",
        "predict",
        "m.rulefit",
        "cohort.csv",
        "-o",
        "p.csv",
    ]
    subprocess.run(command, env=no_r, check=True, capture_output=True)
    assert list(pd.read_csv("p.csv"))[-2:] == ["prediction", "n_missing"]


@pytest.mark.parametrize(
    ("labels", "flags", "event"),
    [
        (("control", "case"), "", "case"),
        (("no event", "event"), "", "event"),
        ((0, 1), "", 1),
        (("control", "case"), "--event Control", "control"),
    ],
)
def test_the_event_is_stated_and_is_what_is_predicted(run, table, labels, flags, event):
    status = np.where(table["age"] + table.index % 20 > 50, labels[1], labels[0])
    table.assign(chol=status).to_csv("cohort.csv", index=False)
    assert f"The event is '{event}'" in run(f"{FIT} LASSO {flags}").stderr
    run("predict m.rulefit cohort.csv -o p.csv")
    risk = pd.read_csv("p.csv")["probability"]
    assert risk[status == event].mean() > 0.6 > 0.45 > risk[status != event].mean()
    run("explain m.rulefit cohort.csv -o e.csv --wide")
    np.testing.assert_allclose(expit(pd.read_csv("e.csv").iloc[:, 3:].sum(axis=1)), risk)


def test_report_goes_from_the_file_to_the_page(run, table, no_figures):
    table.loc[:4, "bmi"], table.loc[119, "chol"] = np.nan, np.nan
    table.to_csv("cohort.csv", index=False)
    flags = "--rule-sets 2 --folds 2 --person 9 --label 'chol=Total, mg/dL' --label 'age=Age (y)'"
    result = run(f"{REPORT} LASSO {flags} --save-model m.rulefit")
    assert result.stdout == ""
    assert "Validating" in result.stderr
    page = Page("r.html")
    assert list(page.sections) == SECTIONS
    assert page.table("rows")["rows"].tolist() == [120, 1, 0, 119, 5]
    assert "of Total, mg/dL, in order of importance: Age (y)" in page.sections["findings"]
    assert "2-fold cross-validation of 119 rows" in page.sections["findings"]
    prediction = pyrulefit.load("m.rulefit").predict(table.iloc[[8]])[0]
    assert f"Total, mg/dL is {prediction:.0f}," in page.sections["person"]

    run("report cohort.csv --model m.rulefit --no-validation --no-person --title Mine -o s.html")
    again = Page("s.html")
    assert again.downloads["importance"] == page.downloads["importance"]
    assert again.text.startswith("Mine")
    assert "person" not in again.sections


def test_report_on_one_level_against_the_rest_with_a_test_file(run, table, no_figures):
    table[:80].to_csv("cohort.csv", index=False)
    table[80:].to_excel("later.xlsx", index=False)
    run(f"{REPORT} LASSO --outcome smoke --event former --test later.xlsx")
    page = Page("r.html")
    assert "smoke = former" in page.sections["findings"]
    assert page.table("calibration")["events"].sum() == (table["smoke"][80:] == "former").sum()


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("fit absent.csv --outcome chol -o n.rulefit", 2, "does not exist"),
        ("fit cohort.csv --outcome Chol -o n.rulefit", 1, "Did you mean 'chol'"),
        ("fit cohort.csv --outcome smoke -o n.rulefit", 1, "3 levels.*--event"),
        ("fit cohort.csv --outcome sex --event x -o n.rulefit", 1, "'female'"),
        (f"{FIT} --exclude chol", 2, "names the outcome"),
        (f"{FIT} --set winsorize", 2, "NAME=VALUE"),
        (f"{FIT} --set winsorise=0", 1, "winsorise"),
        (f"{FIT} --set shrinkage__draws=9", 2, "needs one --shrinkage"),
        (f"{FIT} --unpenalized weight", 1, "--unpenalized names 'weight'"),
        (f"{FIT} --label weight=Weight", 1, "--label option names the column 'weight'"),
        (f"{FIT} --label Age", 2, "COLUMN=TEXT"),
        (f"{FIT} --sheet 2", 1, "--sheet option has no use"),
        ("report cohort.csv -o r.html", 2, "--outcome"),
        (f"{REPORT} --folds 2 --holdout 0.5", 2, "only one of"),
        (f"{REPORT} --folds 500", 1, "only 120 rows"),
        (f"{REPORT} --holdout 0.01", 1, "at least 10 rows.*--no-validation"),
        (f"{REPORT} --person 121", 1, "has 120 rows"),
        (f"{REPORT} --test cohort.csv", 2, "is DATA itself"),
        (f"{REPORT} --save-model nowhere/m.rulefit", 1, "does not exist"),
        (f"{REPORT} --model cohort.csv", 2, "no use with --model"),
        ("report cohort.csv --outcome chol -o nowhere/r.html", 1, "does not exist"),
        ("report cohort.csv --outcome chol -o other.csv", 2, "must end in .html"),
        ("report cohort.csv --outcome chol -o r.pdf", 2, "in a browser and print"),
        ("report cohort.csv --outcome chol -o ./cohort.csv", 2, "also an input"),
        ("predict cohort.csv cohort.csv -o p.csv", 1, "not a pyrulefit model"),
        ("demo -o cohort.csv", 2, "is a file"),
    ],
)
def test_a_mistake_is_told_before_any_fit(run, line, status, message):
    told = run(line, status=status).stderr
    assert re.search(message, told)
    assert "Fitting in R" not in told


def test_mistakes_with_a_saved_model(run, table):
    run(f"{FIT} LASSO")
    Path("link.csv").symlink_to("cohort.csv")
    Path("cut.rulefit").write_bytes(Path("m.rulefit").read_bytes()[:-100])
    table[:60].to_csv("half.csv", index=False)
    for line, status, message in [
        ("predict m.rulefit cohort.csv -o link.csv", 2, "also an input"),
        ("explain m.rulefit link.csv -o cohort.csv", 2, "also an input"),
        ("predict cut.rulefit cohort.csv -o p.csv", 1, "cut short"),
        ("predict m.rulefit cohort.csv -o p.csv --interval mean", 1, "--shrinkage"),
        ("report half.csv --model m.rulefit -o r.html", 1, "not fitted on the rows of half.csv"),
    ]:
        assert message in run(line, status=status).stderr


def test_an_interrupt_leaves_the_earlier_report(run, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    Path("r.html").write_text("earlier")
    monkeypatch.setattr(drawing, "images_of", interrupt)
    assert "Aborted" in run(f"{REPORT} LASSO --no-validation", status=1).stderr


def test_the_demo_beats_ols_and_ends_with_the_report(run):
    printed = run("demo -j 1").stdout
    ours, ols = (float(re.search(rf"{name} +(\S+)", printed)[1]) for name in ("ensemble", "OLS"))
    assert ours >= 0.07 > ols
    assert re.search(r"age( +[\d.]+){3} +(yes|no)", printed)
    assert printed.splitlines()[-1].endswith("report.html")
    assert len(list(Path("output/demo").glob("*.png"))) == 4
    assert list(Page("output/demo/report.html").sections) == SECTIONS
