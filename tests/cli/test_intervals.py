"""Start-stop rows on the command line."""

import numpy as np
import pytest

from pyrulefit._report import drawing
from report_pages import Page, blank_images
from start_stop_tables import yearly_visits

FIT = "fit visits.csv --outcome event --time stop --entry start --exclude centre"


@pytest.fixture
def visits(run, monkeypatch):
    monkeypatch.setattr(drawing, "images_of", blank_images)
    rows = yearly_visits(np.random.default_rng(0), 150)
    rows.assign(id="P" + rows["id"].astype(str)).to_csv("visits.csv", index=False)


@pytest.mark.usefixtures("visits")
def test_a_saved_model_remembers_whose_the_rows_are(run):
    assert "follow-up of 150 people" in run(f"{FIT} --id id BAYES -o model.rulefit").output
    run("report visits.csv --model model.rulefit --no-validation -o report.html")
    assert "All people (n = 150)" in Page("report.html").text
    assert "earliest row only" in run("explain model.rulefit visits.csv -o values.csv").output


@pytest.mark.usefixtures("visits")
def test_the_flag_is_asked_for_and_needs_a_time(run):
    assert "person in --id" in run(f"{FIT},id BAYES -o model.rulefit", status=1).output
    assert (
        "--id needs --time"
        in run("fit cohort.csv --outcome chol --id id -o m.rulefit", status=2).output
    )
