import docx
import numpy as np
import pandas as pd
import pytest

from family_cases import NAMES, family_case
from family_fits import family_fit
from matched_studies import matched_sets
from pyrulefit import Surv, load, validate
from pyrulefit._report import drawing
from report_pages import Page, blank_images

pytestmark = pytest.mark.filterwarnings("ignore:.*outside")


@pytest.fixture
def without_figures(monkeypatch):
    monkeypatch.setattr(drawing, "images_of", blank_images)


@pytest.mark.parametrize("name", NAMES)
def test_the_report_has_the_numbers_of_python(run, without_figures, name):
    model, new = family_fit(name).model, family_case(name, 300, seed=1)
    model.save("model.rulefit")
    rows, flags, options = new.X.join(pd.DataFrame(new.y)), "", {}
    if name.startswith("cox"):
        flags, options = "--time time --horizon 2" + " --entry entry" * (name != "cox"), {"time": 2}
    rows.assign(w=new.study["sample_weight"], site=new.study["clusters"]).to_csv("new.csv")
    run(f"validate model.rulefit new.csv --weights w --cluster site {flags} -o v.html")
    expected = validate(
        model, new.X, new.y, **new.arguments("sample_weight", "clusters"), **options
    )
    page, ends = Page("v.html"), ["estimate", "lower", "upper"]
    np.testing.assert_allclose(page.table("performance")[ends], expected.scores)
    np.testing.assert_allclose(page.table("calibration_statistics")[ends], expected.calibration)
    np.testing.assert_allclose(page.table("case_mix")["new_mean"], expected.case_mix["new_mean"])
    assert "a weighted external sample of 300 rows in 24 clusters" in page.sections["findings"]
    for wrong in ("nan", "None", "held-out", "minus this model"):
        assert wrong not in page.text


def test_the_fits_columns_are_remembered_and_a_rivals_name_stays_text(run):
    old, new = (family_case("cox", 300, seed) for seed in (0, 1))
    old.X.join(old.y).assign(w=old.study["sample_weight"]).to_csv("old.csv", index=False)
    rows = new.X.join(new.y).assign(age=new.X["age"] + 8, **{"<b>$x$": new.X["age"] / 100})
    rows.to_csv("new.csv", index=False)
    run("fit old.csv --outcome event --time time --weights w -o m.rulefit BAYES")
    line = "validate m.rulefit new.csv --rival '<b>$x$' --label 'age=Age <i>'"
    assert "--horizon" in run(line, status=1).output
    assert "auc_at_horizon" in run(f"{line} --horizon 2 -o v.html").stdout
    page = Page("v.html")
    assert "<b>$x$" not in page.html
    assert "Age <i> (mean" in page.sections["findings"]
    assert "training rows were weighted" in page.sections["performance"]
    assert all("&lt;b&gt;$x$" in image for image in page.images)
    y, rival = Surv(rows["time"], rows["event"]), {"a": rows["<b>$x$"]}
    table = page.table("net_benefit")
    expected = validate(load("m.rulefit"), rows, y, time=2, rivals=rival)
    gains = expected.net_benefit(table["threshold"].unique())
    np.testing.assert_allclose(table[gains.columns], gains, atol=1e-12)
    assert "flatter" in run("validate m.rulefit old.csv", status=1).output


def test_a_rival_of_several_classes_is_read_by_class_and_word_is_written(run, without_figures):
    model, new = family_fit("ordinal").model, family_case("ordinal", 300, seed=1)
    model.save("m.rulefit")
    same = pd.DataFrame(model.predict_proba(new.X), columns=model.classes_).add_prefix("same_")
    new.X.join([new.y, same]).to_csv("new.csv")
    run("validate m.rulefit new.csv --rival same -o v.docx --title Elsewhere")
    text = [paragraph.text for paragraph in docx.Document("v.docx").paragraphs]
    assert text[0] == "Elsewhere"
    assert any("not clearly different from same" in line for line in text)


def test_matched_sets_are_scored_within_sets(run):
    for seed, file in enumerate(["old.csv", "new.csv"]):
        X, y, sets = matched_sets(seed)
        X.assign(case=y, set=sets, guess=X["z"]).to_csv(file, index=False)
    run("fit old.csv --outcome case --cluster set --exclude guess -o m.rulefit BAYES")
    run("validate m.rulefit new.csv --rival guess -o v.html")
    z = X["z"].to_numpy().reshape(-1, 3)
    expected = (z[y.to_numpy().reshape(-1, 3) == 1][:, None] > z).sum() / (2 * len(z))
    assert Page("v.html").table("performance")["estimate"][1] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("name", "flags", "status", "message"),
    [
        ("cox", "", 2, "--time"),
        ("cox", "--time days", 1, "days"),
        ("cox", "--time time --horizon 99", 1, "earlier --horizon"),
        ("cox", "--time time --baseline-strata region", 2, "one baseline hazard"),
        ("binomial", "--time age", 2, "no --time for a yes/no outcome"),
        ("binomial", "--outcome result --horizon 2", 1, "Leave out --horizon"),
        ("binomial", "", 2, "Name its own with --outcome"),
        ("binomial", "--outcome result --rival nobody", 1, "nobody"),
        ("binomial", "--outcome result --rival age", 1, "outside 0 to 1"),
        ("binomial", "--title a", 2, "-o"),
        ("binomial", "-o v.pdf", 2, ".html or .docx"),
    ],
)
def test_a_mistake_is_named_with_its_flag(run, name, flags, status, message):
    family_fit(name).model.save("m.rulefit")
    new = family_case(name, seed=1)
    new.X.join(pd.DataFrame(new.y)).rename(columns={"outcome": "result"}).to_csv("new.csv")
    assert message in run(f"validate m.rulefit new.csv {flags}", status=status).output
