import re
from copy import copy
from dataclasses import replace
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

import r_bridge
from pyrulefit import (
    GivenRules,
    RuleFitClassifier,
    RuleFitRegressor,
    compare_models,
    explain,
    load,
    write_report,
)
from pyrulefit._effects.partial_dependence import contrasts
from pyrulefit._estimators.base import fitted_of
from pyrulefit._report import analysis, drawing, words
from pyrulefit._report.content import Figure
from pyrulefit._validation.rows import usable_rows
from report_pages import AWKWARD, SECTIONS
from small_fits import small_fit, small_model


def test_it_has_every_section_and_leads_with_the_findings(known_page):
    assert list(known_page.sections) == SECTIONS
    findings = known_page.sections["findings"]
    assert "4 of the 5 predictors are clearly associated with Blood pressure (mmHg)" in findings
    assert re.search(
        r"Age \(years\)\. From 2\d \(the 5th percentile\) to about (4[1-9]|5\d|60) the prediction "
        r"rises by .* from there to 7\d \(the 95th\) the prediction falls by",
        findings,
    )
    assert re.search(r"Compared with “north”, the prediction is higher by [34]\..*“west”", findings)
    assert "no clear association for noise," in findings
    assert "clear evidence of interaction between dose and smoker" in findings
    assert "This varies with smoker." in findings
    assert "better than linear regression" in findings
    assert "not causal effects" in findings
    assert "The chains agree" in known_page.sections["diagnostics"]
    assert re.search(r"Seed 1 .* R \d\.\d", known_page.sections["versions"])


def test_its_tables_hold_the_numbers_of_the_library(known, known_page):
    model, X, y = known
    e = explain(model, X[:400])
    table = known_page.table("importance").set_index("predictor").loc[X.columns]
    expected = e.importance().join(e.verdict())
    np.testing.assert_allclose(table[expected.columns].astype(float), expected.astype(float))
    scores = known_page.table("performance").set_index(["measure", "model"])["estimate"]
    assert scores["r2", "rule ensemble"] == pytest.approx(model.score(X[400:], y[400:]))
    cohort = known_page.table("characteristics").set_index("variable")
    assert cohort.at["Age (years)", "median"] == X["age"][:400].median()
    assert cohort.loc["site", "n"].tolist() == X["site"][:400].value_counts().sort_index().tolist()
    terms = known_page.table("terms").set_index("term")["coefficient"]
    assert terms["40 < age ≤ 60"] == pytest.approx(10, abs=0.4)


def test_the_stated_threshold_is_that_of_the_verdict(known_page, awkward_page):
    for page in (known_page, awkward_page):
        limit = float(re.search(r"clear at ([\d.]+) or less", page.sections["importance"])[1])
        table = page.table("importance")
        assert table["matters"].equals(1 - table["evidence"] <= limit)


def test_a_difference_is_that_of_the_mean_predictions(known, known_page):
    model, X, _ = known
    table = known_page.table("differences")
    assert table["predictor"].value_counts()["age"] == 2
    references = table.groupby("predictor")["reference"].first()
    assert references[["site", "smoker"]].tolist() == ["north", "FALSE"]
    for row in table.itertuples():
        kind = {"site": str, "smoker": lambda text: text.upper() == "TRUE"}.get(
            row.predictor, float
        )
        start, end = (
            model.predict(X[:400].assign(**{row.predictor: kind(value)})).mean()
            for value in (row.reference, row.value)
        )
        assert row.estimate == pytest.approx(end - start, abs=1e-9)


def test_a_difference_has_the_interval_of_its_draws(known):
    model, X, y = known
    fitted = fitted_of(model)
    west = contrasts(fitted, usable_rows(model, X, y).coded(fitted), 2, 0.8)[1]
    draws = model.coef_draws_[:, model.terms_.index('site %in% c("west")')]
    np.testing.assert_allclose(west[3:], np.quantile(draws, [0.1, 0.9]))


def test_one_person_is_the_chosen_one_or_nobody(known, write, no_figures):
    model, X, y = known
    page = write(model, X[:400], y[:400], person="id7", level=0.9)
    total = page.table("person")["contribution"].sum()
    assert total == pytest.approx(model.predict(X.loc[["id7"]])[0])
    assert "90% CrI" in page.text
    assert "95%" not in page.sections["findings"]
    assert "id7" not in page.text
    assert "not validated" in page.sections["performance"]
    assert "person" not in write(model, X[:400], y[:400], person=None).sections


def test_every_citation_has_its_reference(known_page, awkward_page):
    for page in (known_page, awkward_page):
        cited = re.findall(r"\[([\d, ]+)\]", page.sections["methods"])
        references = page.html.partition('class="references"')[2].count("<li>")
        assert {int(n) for group in cited for n in group.split(",")} == {*range(1, references + 1)}
    assert "Pólya" not in known_page.text


def test_a_binary_outcome_with_gaps(awkward_page):
    page = awkward_page
    assert list(page.sections) == SECTIONS
    assert page.table("rows")["rows"].tolist()[:5] == [300, 3, 0, 297, 20]
    assert "20 rows were imputed 2 times" in page.sections["methods"]
    assert "calibration slope" in page.sections["findings"]
    assert page.table("calibration")["rows"].sum() == 90
    ratios = page.table("differences").set_index("predictor").loc["$x$"]
    assert ratios["odds_ratio_lower"] > 1
    assert ratios["odds_ratio"] == pytest.approx(np.exp(ratios["estimate"]))
    assert page.sections["findings"].startswith("Findings Provisional.")


def test_text_stays_text(awkward_page):
    page = awkward_page
    assert not re.search(r"<(script|b|i|u)>|<img src=x", page.html)
    assert page.html.count("</title>") == 1
    for name in set(AWKWARD) - {"$x$"}:
        assert name in page.sections["data"]
    drawn = " ".join("".join(ElementTree.fromstring(svg).itertext()) for svg in page.images)
    assert "血圧" in drawn
    assert "<i>" in drawn
    for name in page.downloads:
        cells = page.table(name).select_dtypes(exclude=["number", "bool"]).to_numpy().ravel()
        assert not [cell for cell in cells if re.match(r"[=@+]", str(cell))]
    assert "'=1+1" in page.table("importance")["predictor"].tolist()


def test_the_users_own_style_and_windows_are_left_alone():
    figure = Figure("A line.", "", (3, 2), lambda canvas: canvas.add_subplot().plot([0, 1]))
    with matplotlib.rc_context({"figure.facecolor": "#123456"}):
        windows, svg = pyplot.get_fignums(), drawing.images_of(figure, ["svg"])["svg"]
        assert pyplot.get_fignums() == windows
        assert matplotlib.rcParams["figure.facecolor"] == "#123456"
    assert b"#123456" not in svg


def test_a_lasso_on_100_predictors_has_no_intervals(write, no_figures):
    generator = np.random.default_rng(0)
    X = generator.normal(size=(300, 100))
    y = X[:, :30] @ np.linspace(2, 1, 30) + generator.normal(size=300)
    page = write(small_fit(X, y, "lasso"), X, y, validation=0.25)
    assert list(page.sections) == SECTIONS
    assert re.search(r"The lasso kept \d+ of 100 predictors", page.sections["findings"])
    assert not re.search(r"CrI|credible|\bnan\b", page.text)
    assert "Only the most important" in page.sections["effects"]
    assert "The CSV file has 80 more" in page.sections["importance"]
    assert len(page.table("importance")) == 100
    assert "The CSV file has 70 more" in page.sections["data"]
    assert "too few rows for its size" in page.sections["findings"]


@pytest.mark.parametrize("shrinkage", ["lasso", "horseshoe", "variational"])
def test_noise_and_a_constant_column_give_no_findings(write, shrinkage, no_figures):
    generator = np.random.default_rng(0)
    X = pd.DataFrame({"x": generator.normal(size=100), "flat": 1.0})
    y = generator.normal(size=100)
    page = write(small_fit(X, y, shrinkage), X, y, validation=2)
    assert re.search("(No predictor is clearly|kept no predictor)", page.sections["findings"])
    assert "not clearly better than predicting the mean" in page.sections["performance"]
    assert not re.search(r"\bnan\b", page.text)


def test_an_exposure_is_reported_even_if_it_is_not_clear(known, write, no_figures):
    true_model, X, y = known
    X = X.assign(flat=1.0)
    page = write(small_fit(X, y, rules=true_model.rules, unpenalized=["noise"]), X, y)
    assert "noise" in page.table("differences")["predictor"].tolist()
    assert re.search(r"noise\. From .* no clear change", page.sections["findings"])
    assert "noise were not shrunk" in page.sections["methods"]


def test_a_saved_short_model_needs_no_r(known, write, tmp_path, monkeypatch, no_figures):
    def no_r(*_):
        raise r_bridge.RNotFoundError("There is no R.")

    model, X, y = known
    model.prune(X[:400], max_terms=3).save(tmp_path / "short.rulefit")
    monkeypatch.setattr(r_bridge, "call", no_r)
    monkeypatch.setattr(analysis, "MOST_EXPLAINED_ROWS", 150)
    page = write(load(tmp_path / "short.rulefit"), X[:400], y[:400])
    assert "reduced to 3 terms" in page.sections["methods"]
    assert "a random 150 of the rows" in page.sections["methods"]
    assert "These are all the terms" in page.sections["terms"]


def test_dropped_rows_are_counted_whether_or_not_they_are_given(cohort, write, no_figures):
    X, y = cohort[0][["age"]].set_axis([0] * 200), cohort[1].to_numpy().copy()
    X.iloc[:5, 0], y[3:7] = np.nan, np.nan
    with pytest.warns(UserWarning, match="Dropped 7 rows"):
        model = small_fit(X, y, "lasso", missing="drop")
    assert write(model, X, y).table("rows")["rows"].tolist() == [200, 4, 3, 193, 0]
    assert write(model, X[7:], y[7:]).table("rows")["rows"].tolist() == [200, 0, 0, 7, 193, 0]


def test_mistakes_are_refused_and_leave_an_earlier_report_alone(known, tmp_path):
    model, X, y = known
    path, train = tmp_path / "report.html", (X[:400], y[:400])
    path.write_text("earlier")
    classifier = RuleFitClassifier(rules=GivenRules(["age > 40"]), shrinkage="lasso")
    other = compare_models(classifier, X, y > 0, validation=0.2)
    mistakes = [
        (ValueError, "not the 400 that", (model, X[100:], y[100:], path), {}),
        (ValueError, "end in .html", (model, *train, tmp_path / "cohort.csv"), {}),
        (FileNotFoundError, "does not exist", (model, *train, tmp_path / "a" / "b.html"), {}),
        (ValueError, "person is 'id450'", (model, *train, path), {"person": "id450"}),
        (ValueError, "figures must be", (model, *train, path), {"figures": "png"}),
        (ValueError, "level must be", (model, *train, path), {"level": 95}),
        (ValueError, "validation must be", (model, *train, path), {"validation": "cv"}),
        (ValueError, "another kind of outcome", (model, *train, path), {"validation": other}),
        (NotFittedError, "not fitted", (RuleFitRegressor(), *train, path), {}),
        (TypeError, "must be a RuleFitRegressor", ("model", *train, path), {}),
    ]
    for kind, message, arguments, options in mistakes:
        with pytest.raises(kind, match=message):
            write_report(*arguments, **options)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]


def test_numbers_keep_the_digits_that_matter():
    assert words.estimate(-2.314, -13.6, 1.05) == "−2.3 (−13.6 to 1.1)"
    assert words.estimate(2.314, np.nan, np.nan) == "2.31"
    assert words.ratio(*np.log([1.0002, 1.0001, 1.0003])) == "1.00020 (1.00010 to 1.00030)"
    assert words.ratio(*np.log([0.5, 0.004, 26.5])) == "0.50 (0.0040 to 26.5)"
    assert [words.share(x) for x in (0, 1e-5, 0.9999)] == ["0.0%", "<0.1%", ">99.9%"]
    assert words.difference(-0.004, -0.008, -0.0002, scale=0.5) == "−0.0040 (−0.0080 to −0.0002)"
    assert words.joined(["a, b", "c", "d"]) == "a, b; c and d"


def test_a_model_saved_without_tests_or_checks_says_so(known, write, no_figures):
    model, X, y = known
    fitted = fitted_of(model)
    old = replace(fitted, ensemble=replace(fitted.ensemble, evidence=None), checks=None)
    page = write(clone(model)._adopt(old), X[:400], y[:400])
    assert "The verdicts have no known error" in page.sections["findings"]
    assert "saved without checks" in page.sections["diagnostics"]
    assert not re.search("p-value|Holm|family-wise", page.text)


def test_the_comparison_of_another_outcome_is_refused(known, write):
    model, X, y = known
    other = small_model("lasso", rules=GivenRules(["age > 40"]))
    comparison = compare_models(other, X, y.rename("dbp"), validation=0.3)
    with pytest.raises(ValueError, match="a comparison for 'dbp', not for 'sbp'"):
        write(model, X[:400], y[:400], validation=comparison)


def test_a_model_whose_parameters_were_changed_after_its_fit_is_refused(known, write):
    model, X, y = known
    with pytest.raises(ValueError, match="linear_terms was changed after the fit"):
        write(copy(model).set_params(linear_terms=False), X[:400], y[:400])
