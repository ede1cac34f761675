"""One contract for the report of every family, and of every design."""

import re
from copy import deepcopy

import numpy as np
import pytest

from family_cases import HORIZON, NAMES, family_case
from pyrulefit import GivenRules, compare_models, contrast, explain
from report_pages import SECTIONS

pytestmark = pytest.mark.usefixtures("no_figures")
RULES = GivenRules(["marker > 0.3"])
WORDS = {
    "gaussian": ["mean difference", "Adjusted differences in outcome", "linear regression", "R²"],
    "lognormal": ["Adjusted ratios of geometric means", "R² of the logarithm"],
    "poisson": ["Adjusted rate ratios", "Poisson regression", "times the mean"],
    "negative_binomial": ["Adjusted rate ratios", "negative binomial regression"],
    "binomial": ["risk difference", "Risk ratio", "Adjusted odds ratios", "Decision curve"],
    "ordinal": ["odds of a higher class", "proportional odds", "probability of outcome = w"],
    "multinomial": ["outcome = car against bus", "outcome = foot against bus", "each class"],
    "cox": ["Adjusted hazard ratios", "for the event by time 2 is", "proportional hazards"],
    "cox_in_full": ["hazard ratio for event = death", "cumulative incidence", "Time of entry"],
}


@pytest.mark.filterwarnings("ignore::pyrulefit._data.errors.InputWarning")
@pytest.mark.parametrize("name", NAMES)
def test_each_family_is_told_in_its_own_words_with_the_librarys_numbers(name, write):
    case, time = family_case(name), HORIZON if name.startswith("cox") else None
    model = case.fit(rules=RULES, exposure="smoker", modifiers=["region"])
    page = write(model, case.X, case.y, validation=0.4, time=time)
    assert list(page.sections) == [*SECTIONS[:2], "exposure", *SECTIONS[2:]]
    assert [words for words in WORDS[name] if words not in page.text] == []
    # The equation's R code has a logical's levels in quotes.
    in_words = page.text.replace(code := page.sections["equation"], re.sub(r'"\w+"', "", code))
    assert not re.search(r"\b(nan|inf|None|TRUE|FALSE)\b", in_words)
    assert ("odds ratio" in page.text) == (name in ("binomial", "ordinal", "multinomial"))
    assert ("hazard" in page.text) == name.startswith("cox")
    output, suffix = {"multinomial": ("foot", "_2"), "cox_in_full": ("death", "_2")}.get(
        name, (None, "")
    )
    expected = contrast(model, case.X, "smoker", measure="conditional", output=output).table
    found = page.table("exposure").query("method == 'rule ensemble'").iloc[-1]
    bounds = ["estimate", "lower", "upper"]
    np.testing.assert_allclose(found[bounds].astype(float), expected[bounds].iloc[0])
    sizes = explain(model, case.X, output=output).importance()["mean_abs"]
    table = page.table(f"importance{suffix}").set_index("predictor")
    np.testing.assert_allclose(table["mean_abs"][sizes.index], sizes)


def test_a_weighted_study_is_weighted_throughout(write):
    case, names = family_case("binomial"), ("sample_weight", "clusters", "strata")
    model, study = case.fit(*names, rules=RULES), case.arguments(*names)
    page, weights = write(model, case.X, case.y, validation=2, **study), study["sample_weight"]
    table = page.table("characteristics").set_index(["variable", "group", "level"]).sort_index()
    ill = (case.y == "yes").to_numpy()
    smokers = table.loc["smoker", "yes", "yes"]
    assert smokers["n"] == case.X["smoker"][ill].sum()
    assert smokers["share"] == pytest.approx(
        np.average(case.X["smoker"][ill], weights=weights[ill])
    )
    median = table.loc["marker", "yes"]["median"].item()
    below, through = (
        weights[ill] @ (case.X["marker"][ill] < median + hair) for hair in (-1e-9, 1e-9)
    )
    assert below <= weights[ill].sum() / 2 <= through
    sizes = np.average(explain(model, case.X).values.abs(), axis=0, weights=weights)
    found = page.table("importance").set_index("predictor")["mean_abs"]
    np.testing.assert_allclose(found[case.X.columns], sizes)
    assert "averaged over the population" in page.sections["findings"]
    assert re.search("within 3 strata.*design-based", page.sections["methods"])
    assert "24 clusters kept whole" in page.sections["performance"]
    for name in names:
        with pytest.raises(ValueError, match=name):
            write(deepcopy(model), case.X, case.y, **study | {name: None})


def test_random_intercepts_give_effects_within_a_cluster(write):
    case = family_case("gaussian")
    model, study = case.fit("clusters", "offset", rules=RULES), case.arguments("clusters", "offset")
    page = write(model, case.X, case.y, **study)
    assert "within and between clusters" in page.sections["findings"]
    assert "averaged over the population" not in page.text
    assert re.search("random intercept.*offset", page.sections["methods"])
    with pytest.raises(ValueError, match="fitted without sample_weight"):
        write(model, case.X, case.y, **study, **case.arguments("sample_weight"))
    with pytest.raises(ValueError, match="no risk by a time"):
        write(model, case.X, case.y, **study, time=3)


def test_a_lasso_tells_its_exposure_without_intervals(write):
    case = family_case("cox")
    model = case.fit(shrinkage="lasso", rules=RULES, exposure="age")
    page = write(model, case.X, case.y, time=HORIZON)
    at_three = compare_models(model, case.X, case.y, validation=0.3, time=3)
    with pytest.raises(ValueError, match="judged the risk by 3, not by 2"):
        write(model, case.X, case.y, time=HORIZON, validation=at_three)
    assert not re.search(r"CrI|credible|\bnan\b|propensity score joined", page.text)
    table = page.table("exposure")
    assert [table["reference"][0], table["value"][0]] == np.quantile(
        case.X["age"], [0.25, 0.75], method="inverted_cdf"
    ).tolist()
    risk = model.predict_risk(case.X, [HORIZON]).mean()
    assert f"against {risk:.1%} on average" in page.sections["person"]
    assert page.text.startswith("age and the event")


def test_a_bare_array_with_baseline_strata_gets_hazard_ratios(write):
    case = family_case("cox_in_full")
    case = case._replace(X=case.X[["age", "smoker"]].to_numpy(float))
    page = write(case.fit(rules=GivenRules(["x0 > 50"]), exposure=1), case.X, case.y)
    measures = page.table("exposure")["measure"].unique().tolist()
    assert measures == [f"hazard ratio for event = {cause}" for cause in ("relapse", "death")]
