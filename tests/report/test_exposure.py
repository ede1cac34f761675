"""A report that leads with an exposure."""

import re
import warnings

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy.special import expit

from pyrulefit import GivenRules, Horseshoe, RuleFitClassifier, contrast
from small_fits import small_fit

BOUNDS = ["estimate", "lower", "upper"]
RULES = GivenRules(["age > 50"])


def study(confounding, n_rows=800):
    """The treatment lowers the risk in women only, and the older are treated more often."""
    generator = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "age": generator.uniform(20, 80, n_rows),
            "sex": generator.choice(["female", "male"], n_rows),
            "year": generator.integers(1990, 2004, n_rows),
        }
    )
    X["treated"] = 1 * (generator.random(n_rows) < expit(confounding * (X["age"] - 50)))
    log_odds = 0.05 * (X["age"] - 50) - 2 * X["treated"] * (X["sex"] == "female")
    return X, (1 * (generator.logistic(size=n_rows) < log_odds)).rename("ill")


@pytest.fixture(scope="module")
def reported(write):
    X, y = study(0.03)
    options = {"rules": RULES, "exposure": "treated", "modifiers": ["sex"], "winsorize": 0}
    model = small_fit(X, y, Horseshoe(chains=2, draws=200, warmup=60), RuleFitClassifier, **options)
    return model, X, y, write(model, X, y, person=None)


def test_the_findings_open_with_the_exposure_and_its_subgroups(reported):
    model, X, _, page = reported
    value, lower, upper = 100 * contrast(model, X, "treated").table.loc[0, BOUNDS]
    opening = (
        f"Findings For treated (yes against no), the risk difference for ill is {value:.1f} "
        f"percentage points (95% CrI {lower:.1f} to {upper:.1f}) and the odds ratio is"
    )
    findings = page.sections["findings"]
    assert findings.startswith(opening.replace("-", "−"))
    assert re.search(
        r"By sex\. .*“female”.*“male”.* There is clear evidence that the odds", findings
    )
    assert "of the 3 other predictors" in findings
    assert "Poor overlap" not in findings
    assert "causal only if" in findings
    assert "propensity score joined" in page.sections["methods"]
    expected = contrast(model, X, "treated", by="sex")
    table = page.table("subgroups_1").query("measure == 'risk difference'")
    np.testing.assert_allclose(table[BOUNDS], expected.table[BOUNDS])
    np.testing.assert_allclose(table["lower_against_first"][1:], expected.between["lower"])


def test_the_three_estimates_stand_side_by_side(reported):
    _, X, y, page = reported
    table = page.table("exposure").set_index(["measure", "method"])["estimate"]
    unexposed, exposed = y.groupby(X["treated"]).mean()
    assert table["risk difference", "crude"] == pytest.approx(exposed - unexposed)
    assert table["risk ratio", "crude"] == pytest.approx(exposed / unexposed)
    peer = smf.logit("ill ~ treated + age + sex + year", X.assign(ill=y)).fit(disp=False)
    assert table["odds ratio", "regression"] == pytest.approx(np.exp(peer.params["treated"]), 1e-5)
    risks = [peer.predict(X.assign(treated=value)).mean() for value in (0, 1)]
    assert table["risk difference", "regression"] == pytest.approx(risks[1] - risks[0], 1e-5)
    assert re.search(r"Crude .* Logistic regression .* Rule ensemble", page.sections["exposure"])


def test_table_one_is_by_exposure_and_fit_to_print(reported):
    _, X, _, page = reported
    ages = X["age"].groupby(X["treated"])
    expected = abs(np.diff(ages.mean())[0]) / np.sqrt(ages.var().mean())
    table = page.table("characteristics").set_index(["variable", "group"]).sort_index()
    assert table.loc["age", "standardised_difference"].tolist() == pytest.approx([expected] * 2)
    assert table.loc["age", "median"].tolist() == pytest.approx(ages.median().tolist())
    assert f"treated: yes (n = {X['treated'].sum()})" in page.sections["data"]
    assert re.search(r"year 199\d \[199\d to (199|200)\d\]", page.sections["data"])
    assert not re.search(r"\b(1,99|2,00)\d\b[^ ]|\b(199|200)\d\.\d|treated [≤,]", page.text)
    # Only the equation's R code may compare a yes/no column with a number.
    assert "treated >" not in page.text.replace(page.sections["equation"], "")
    assert page.table("terms")["term"].str.fullmatch(r"treated is yes( \(.*)?").sum() == 1


def test_groups_that_do_not_overlap_are_warned_of(write, no_figures):
    X, y = study(0.5, 300)
    model = small_fit(X, y, "horseshoe", RuleFitClassifier, rules=RULES, exposure="treated")
    findings = write(model, X, y).sections["findings"]
    assert re.search("Poor overlap.* extrapolation.* differ most in age", findings)


def test_gaps_leave_a_yes_no_exposure_yes_or_no(write, no_figures):
    X, y = study(0.03, 300)
    X["treated"] = X["treated"].mask(X.index < 40)
    options = {"rules": RULES, "exposure": "treated", "missing": "impute"}
    page = write(small_fit(X, y, "horseshoe", RuleFitClassifier, **options), X, y)
    assert "its quartiles" not in page.text
    assert (page.table("exposure")[["reference", "value"]].astype(float) == [0, 1]).all(axis=None)


def test_the_methods_tell_of_uneven_noise_that_an_exposure_model_does_not_weight_by(
    write, no_figures
):
    generator = np.random.default_rng(0)
    X = pd.DataFrame({"age": generator.uniform(20, 80, 400), "treated": np.arange(400) % 2})
    y = X["treated"] + np.exp(X["age"] / 20) * generator.standard_normal(400)
    with warnings.catch_warnings(action="ignore"):
        model = small_fit(X, y, rules=RULES, exposure="treated", noise="varying")
    methods = write(model, X, y, person=None).sections["methods"]
    assert "The size of the errors changed with the predictors. Rows were not weighted" in methods
    assert "taken as constant" not in methods


def test_a_numeric_exposure_is_drawn_with_its_overlap(write):
    X, y = study(0.03, 400)
    X["dose"] = X["age"] + np.random.default_rng(1).normal(0, 17, 400)
    model = small_fit(X, y, "lasso", RuleFitClassifier, rules=RULES, exposure="dose")
    page = write(model, X, y, person=None)
    assert re.search(r"At .* it is an extrapolation for over a tenth", page.sections["exposure"])
    assert [image.count("Chance of dose") for image in page.images if "Few count" in image] == [5]
