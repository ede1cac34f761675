"""What the report says of awkward predictors, and the words that it says it in."""

import re

import numpy as np
import pandas as pd
import pytest

from pyrulefit import GivenRules, Horseshoe, RuleFitClassifier
from pyrulefit._estimators.base import fitted_of
from pyrulefit._families import Binomial
from pyrulefit._report import words
from pyrulefit._validation.residuals import residuals
from pyrulefit._validation.rows import usable_rows
from small_fits import short_chains_allowed, small_fit


@pytest.mark.parametrize("with_dose", [False, True])
def test_correlated_predictors_are_judged_as_a_group(write, no_figures, with_dose):
    generator = np.random.default_rng(0)
    size, dose, *noise = generator.normal(size=(4, 200))
    shared = {"radius": size, "area": size, "girth": size, "n1": noise[0], "n2": noise[0]}
    X = pd.DataFrame(shared) + generator.normal(0, 0.02, (200, 5))
    X["dose"], y = dose, size + with_dose * dose + noise[1]
    shrinkage = Horseshoe(chains=2, draws=400, warmup=100)
    page = write(small_fit(X, y, shrinkage, rules=GivenRules(["dose > 2"])), X, y)
    findings = page.sections["findings"]
    assert ("1 group of predictors is clearly associated" in findings) != with_dose
    group = re.search(r"too correlated to be singled out.*?: (.*?)\.", findings)[1]
    assert set(re.split(", | and ", group)) == {"radius", "area", "girth"}
    assert not re.search("No predictor is|no clear association for [^.]*radius", findings)
    assert "judged in groups" in page.sections["methods"]


@pytest.fixture(scope="module")
def default_page(write):
    generator = np.random.default_rng(0)
    X = pd.DataFrame(
        {"tiny": generator.normal(0.1, 0.01, 200), "bmi": generator.normal(26, 4, 200)}
    )
    is_ill = generator.logistic(size=200) < 150 * (X["tiny"] - 0.1)
    X.loc[:2, "bmi"], y = 999, pd.Series(np.where(is_ill, "Yes", "No"), name="CVD")
    with short_chains_allowed():
        model = RuleFitClassifier(n_rule_sets=2, random_state=0).fit(X, y)
    return write(model, X, y)


def test_a_forgotten_code_shows_in_the_findings_and_the_range(default_page):
    assert re.search("code for a gap.*'bmi' holds 999, far from", default_page.text)
    assert re.search(r"Range .* to 999", default_page.sections["data"])


def test_a_slope_is_shown_for_a_round_step(write, no_figures):
    generator = np.random.default_rng(0)
    X = pd.DataFrame({"tiny": generator.normal(0.1, 0.01, 200)})
    y = generator.logistic(size=200) < 150 * (X["tiny"] - 0.1)
    rules = GivenRules(["tiny > 0.11"])
    page = write(small_fit(X, y, "horseshoe", RuleFitClassifier, rules=rules), X, y)
    shown = re.search(r"tiny, per 0.01 increase \(flat.*?\) ([\d.]+) ", page.sections["terms"])[1]
    slope = page.table("terms").set_index("term").at["tiny, per unit", "coefficient"]
    assert float(shown) == pytest.approx(np.exp(0.01 * slope), abs=0.006)
    steps = [words.round_step(np.array(x)) for x in ([0, 1], [40, 68], [20.5, 29], [0, 0.0021])]
    assert steps == [1, 10, 5, 0.001]


def test_a_default_report_has_no_jargon(default_page):
    page = default_page
    assert page.text.startswith("Predictors of CVD Bayesian")
    assert "= Yes" not in page.sections["findings"]
    assert not re.search("ScreenedRules|smaller terms|lenient|sets apart|short scale", page.text)
    assert "Shrinkage auto: a horseshoe, with" in page.sections["versions"]
    assert "bmi (not clear)" in page.sections["effects"]
    drawn = " ".join(page.images)
    assert "Not clear" in drawn
    assert "Matters" not in drawn


def test_only_a_plain_event_goes_unnamed():
    cases = [(1, (0, 1)), (True, (False, True)), (1, (1, 2)), ("No", ("No", "Yes"))]
    subjects = [Binomial(classes, event).words.subject("y") for event, classes in cases]
    assert subjects == ["y", "y", "y = 1", "y = No"]


def test_a_held_out_sample_is_not_taken_for_the_source_of_the_estimates(awkward_page, known_page):
    assert "from the fit to all 297 rows" in awkward_page.sections["findings"]
    assert "from the fit to all" not in known_page.text


def test_poor_calibration_and_far_test_rows_are_remarked_on(write, no_figures):
    generator = np.random.default_rng(0)
    X = pd.DataFrame({"dose": generator.uniform(-1, 1, 1600)})
    y = pd.Series(generator.logistic(size=1600) < 2 * X["dose"] + (X.index >= 800), name="ill")
    model = small_fit(X[:800], y[:800], "lasso", RuleFitClassifier, rules=GivenRules(["dose > 0"]))
    X.loc[1597:, "dose"] = 99
    with pytest.warns(UserWarning, match="3 test rows"):
        page = write(model, X[:800], y[:800], validation=(X[800:], y[800:]))
    with pytest.warns(UserWarning, match="well outside"):
        predicted = model.predict_proba(X[800:])[:, 1].mean()
    findings, observed = page.sections["findings"], y[800:].mean()
    assert re.search(f"Poor calibration.* is {predicted:.1%}, but {observed:.1%} ", findings)
    assert "Beyond the training data. In 3 test rows, 'dose'" in findings
    table = page.table("calibration_statistics").set_index(["measure", "model"])["estimate"]
    assert table["observed_over_expected", "rule ensemble"] == pytest.approx(observed / predicted)


def test_a_sound_analysis_has_no_warning(known_page):
    assert 'class="warning"' not in known_page.html
    assert "It found no fault" in known_page.sections["diagnostics"]
    assert "family-wise error of 5%" in known_page.sections["methods"]


def test_failed_checks_and_an_untested_verdict_stand_first(cohort, write, no_figures):
    X, y = (pd.concat([part, part]) for part in cohort)
    with pytest.warns(UserWarning, match="repeat"):
        model = small_fit(X, y)
    warnings = write(model, X, y).sections["findings"].partition("clearly associated")[0]
    assert model.checks().at[0, "problem"] in warnings
    assert "The verdicts have no known error" in warnings


def test_a_clear_predictor_whose_contrasts_show_nothing_is_explained(write, no_figures):
    generator = np.random.default_rng(0)
    X = pd.DataFrame({"a": [0, 0, 1, 1] * 100, "b": [0, 1] * 200, "tail": np.arange(400.0)})
    y = 2 * (X["a"] ^ X["b"]) + 5 * (X["tail"] > 387) + generator.normal(size=400)
    rules = GivenRules(["a > 0 & b > 0", "tail > 387"])
    findings = write(small_fit(X, y, rules=rules), X, y).sections["findings"]
    assert "a. Its association depends on b" in findings
    assert re.search(r"tail\. .* to 39\d the prediction rises by [45]\.", findings)


@pytest.mark.parametrize("name", ["gaussian", "poisson"])
@pytest.mark.filterwarnings("ignore::pyrulefit._data.errors.InputWarning")
def test_the_residuals_show_a_missed_curve(name):
    generator = np.random.default_rng(0)
    X = pd.DataFrame({"x": generator.uniform(0, 2, 900), "z": generator.normal(size=900)})
    y = generator.poisson(np.exp(1 + X["x"] ** 3 / 3))
    model = small_fit(X, y, "lasso", family=name, rules=GivenRules(["z > 0"]), winsorize=0)
    fitted, predicted = fitted_of(model), model.predict(X)
    groups = residuals(fitted, usable_rows(model, X, y).coded(fitted), 0, 0.95).groups
    assert groups["lower"].iloc[0] > 0 < groups["lower"].iloc[-1]
    assert groups["upper"].min() < 0
    # The groups have equal information, so their mean is that of all rows.
    overall = (y - predicted).mean() / (predicted.mean() if name == "poisson" else 1)
    assert groups["residual"].mean() == pytest.approx(overall, abs=0.01)
