"""The report of a model with modifiers and no exposure."""

import re

import docx
import numpy as np
import pandas as pd
import pytest
from docx.enum.section import WD_ORIENT
from numpy.testing import assert_allclose

from pyrulefit import (
    Explanation,
    GivenRules,
    Horseshoe,
    RuleFitClassifier,
    RuleFitRegressor,
    RuleFitSurvival,
    Surv,
    contrast,
    explain,
)
from pyrulefit._effects.result import ESTIMATES
from pyrulefit._report import as_word, content
from report_pages import SECTIONS
from small_fits import short_chains_allowed, small_fit

NORTH = "<i>north $x$"
GENERATOR = np.random.default_rng(0)
X = pd.DataFrame(GENERATOR.normal(size=(600, 3)), columns=["a", "b", "noise"])
X["group"] = GENERATOR.choice(["east", NORTH, "south"], len(X), p=[0.45, 0.35, 0.2])
X["a"] += X["group"] == NORTH
# The slope of a is 0 in the north, and that of b is shared.
ETA = (X["a"] * (X["group"] != NORTH) + 0.8 * X["b"]).to_numpy()
Y = pd.Series(GENERATOR.normal(ETA), name="y")


def quick_fit(X, y, estimator=RuleFitRegressor, modifiers=("group",), **params):
    shrinkage = Horseshoe(chains=1, draws=200, warmup=50)
    options = {"rules": GivenRules(["b > 0"]), "modifiers": list(modifiers)}
    return small_fit(X, y, shrinkage, estimator, **options | params)


@pytest.fixture(scope="module")
def model():
    with short_chains_allowed():
        return RuleFitRegressor(modifiers="group", n_rule_sets=2, random_state=0).fit(X, Y)


@pytest.fixture(scope="module")
def page(model, write):
    return write(model, X, Y, validation=2)


def test_the_findings_lead_with_the_groups(page):
    findings = page.sections["findings"]
    assert list(page.sections) == [*SECTIONS[:2], "groups", *SECTIONS[2:]]
    assert "The association of a with y differs clearly between the 3 groups of group" in findings
    assert re.search(rf"{re.escape(NORTH)} \(n = \d+\)\. Clear: b\.", findings)
    assert re.search(r"east \(n = \d+\)\. Clear: (a and b|b and a)\.", findings)
    assert "This varies with group" in findings
    assert "Leaving aside group, no interaction" in findings
    assert "cross-validation" in findings
    assert "<i>" not in page.html
    assert sum("north $x$" in image for image in page.images) >= 3
    assert "over all groups and predictors" in page.sections["methods"]
    assert "exposure" not in page.text


def test_its_tables_are_what_python_gives(model, page):
    explanation, shown = explain(model, X), page.table("group_importance")
    expected = explanation.verdict(by="group").join(explanation.importance(by="group"))
    for column in "matters", "differs", "evidence", "mean_abs", "lower", "upper":
        assert_allclose(shown[column], expected[column].astype(float))
    shown = page.table("group_differences").query("predictor == 'a'")
    values = shown[["reference", "value"]].iloc[0].astype(float).tolist()
    found = contrast(model, X, "a", values=values, by="group")
    assert_allclose(shown[ESTIMATES], found.table[ESTIMATES])
    assert_allclose(shown.filter(like="against_first")[1:], found.between[ESTIMATES])
    for _, own in X.groupby("group")["a"]:
        assert own.quantile(0.01) < values[0] < values[1] < own.quantile(0.99)
    table_1 = page.table("characteristics").query("variable == 'y'").set_index("group")
    assert table_1["n"].to_dict() == X["group"].value_counts().to_dict()


def test_no_verdict_denies_what_a_group_shows(write, no_figures):
    """The slopes of noise cancel over the groups."""
    y = 2 * X["b"] + Y - ETA + X["noise"] * X["group"].map({"east": 0, NORTH: -0.57, "south": 1})
    page = write(quick_fit(X, y), X, y)
    assert "The association of noise with" in page.sections["findings"]
    assert "depends on group, and is not clear on average" in page.sections["findings"]
    assert not re.search(r"no clear association for [^.]*noise", page.text)
    assert not re.search(r"noise (\(not clear|[\d.]+ \([^)]*\) [\d.]+ not clear)", page.text)
    assert "No interaction between" not in page.text


@pytest.mark.parametrize(
    ("answer", "way"), [("matters", "only within a group"), ("differs", "only in an interaction")]
)
def test_what_only_a_test_by_group_finds_is_called_so_throughout(
    answer, way, write, no_figures, monkeypatch
):
    original = Explanation._verdict_by

    def with_a_finding(self, by, level):
        table = original(self, by, level)
        table.loc[("south", "noise"), answer] = True
        return table

    monkeypatch.setattr(Explanation, "_verdict_by", with_a_finding)
    sections = write(quick_fit(X, Y), X, Y, person=None).sections
    assert f"noise is clear {way}" in sections["findings"]
    assert "no clear association for noise" not in sections["findings"]
    assert way in sections["importance"]
    assert f"noise ({way})" in sections["effects"]
    assert "noise, by group" in sections["groups"]


@pytest.mark.parametrize("outcome", ["binary", "classes", "counts", "survival"])
def test_every_outcome_is_told_in_its_own_ratio(outcome, write, no_figures):
    generator = np.random.default_rng(1)
    time = generator.exponential(np.exp(-ETA))
    classes = np.where(generator.logistic(2 * ETA) > 0, "ill", generator.choice(["p", "q"], len(X)))
    estimator, y, params, ratio = {
        "binary": (RuleFitClassifier, classes == "ill", {}, "odds"),
        "classes": (RuleFitClassifier, classes, {}, "odds"),
        "counts": (RuleFitRegressor, generator.poisson(np.exp(ETA)), {"family": "poisson"}, "rate"),
        "survival": (RuleFitSurvival, Surv(time.clip(max=2), time < 2), {}, "hazard"),
    }[outcome]
    model = quick_fit(X, y, estimator, **params)
    page = write(model, X, y, person=None)
    assert f"Adjusted {ratio} ratios, by group" in page.sections["groups"]
    name, output = "group_differences", None
    if outcome == "classes":
        name, output = "group_differences_1", "p"
    shown = page.table(name).query("predictor == 'b'")[:3]
    values = shown[["reference", "value"]].iloc[0].astype(float).tolist()
    found = contrast(model, X, "b", values=values, by="group", measure="conditional", output=output)
    assert_allclose(shown[ESTIMATES], found.table[ESTIMATES])


def test_many_coded_groups_two_groupings_and_a_level_that_a_group_lacks(write, no_figures):
    coded = X[["a", "b"]].assign(code=np.arange(len(X)) % 7 + 1, old=X["noise"] > 0)
    coded["diet"] = np.where((X["a"] > 0.3) & (coded["code"] != 5), "vegan", "mixed")
    coded["diet"] = coded["diet"].where(np.arange(len(X)) // 7 % 2 == 0, "mixed")
    y = Y + 3 * (coded["diet"] == "vegan")
    model = quick_fit(coded, y, modifiers=["code", "old"])
    page = write(model, coded, y, person=None)
    assert "by code (continued)" in page.sections["data"]
    assert "Its interaction with code is judged above" in page.sections["findings"]
    assert re.search(r"yes \(n = \d+\)\. Clear", page.sections["findings"])
    diet = page.table("group_differences").query("predictor == 'diet'").set_index("group")
    assert diet.index[diet["estimate"].isna()].tolist() == [5]
    assert len(contrast(model, coded, "b", values=[0, 1], by="code").table) == 7


def test_word_turns_the_page_for_a_table_of_many_groups(tmp_path):
    tables = (pd.DataFrame([["1"] * size]) for size in (3, 10, 3))
    sections = [content.Section("a", "A", [content.Table("t", "T.", t, t)]) for t in tables]
    as_word.write(content.Document("T", "S", sections), {}, tmp_path / "report.docx")
    turns = [section.orientation for section in docx.Document(tmp_path / "report.docx").sections]
    assert turns == [WD_ORIENT.PORTRAIT, WD_ORIENT.LANDSCAPE, WD_ORIENT.PORTRAIT]


def test_the_methods_name_the_terms_and_the_exposures_model(page, write, no_figures):
    assert "products of a slope with a subgroup" in page.sections["methods"]
    assert "those of the pooled draws" in page.sections["diagnostics"]
    treated = X[["a", "b"]].assign(drug=X["noise"] + X["b"] > 0)[:300]
    for rules, shape in ("auto", "bends at the quartiles"), ([], "a straight line in a"):
        options = {"exposure": "drug", "rules": rules, "modifiers": ["a"]}
        report = write(quick_fit(treated, Y[:300], **options), treated, Y[:300], person=None)
        assert shape in report.sections["exposure"]
        assert shape in report.sections["methods"]
        assert ("differ along that score" in report.text) == (rules == "auto")
