"""The printed equation, run by plain R, against the model's own predictions."""

import re
import warnings
from functools import cache

import numpy as np
import pandas as pd
import pytest

from family_cases import HORIZON, NAMES, family_case
from family_fits import family_fit
from matched_studies import matched_sets
from pyrulefit import (
    RuleFitClassifier,
    RuleFitRegressor,
    RuleFitSurvival,
    explain,
    load,
    write_report,
)
from pyrulefit._data.errors import InputError
from pyrulefit._report import drawing
from r_oracle import run_r
from report_pages import Page, blank_images
from small_fits import small_fit

AWKWARD = {"age": "lp", "marker": 'a `b` - "c"\nq()', "smoker": "t1", "region": "prediction"}


def _of_family(name):
    model, X, *_ = family_fit(name)
    return model.prune(X), X


def _default(name, *design, **params):
    case = family_case(name, 400)
    model = case.default_model(**params).fit(case.X, case.y, **case.arguments(*design))
    return model.prune(case.X), case.X


def _rates():
    case = family_case("poisson")
    X = case.X.assign(years=np.exp(case.study["offset"]))
    return case.model("lasso").fit(X, case.y, person_time="years"), X


def _uneven_lognormal():
    case = family_case("lognormal", 400)
    spread = np.random.default_rng(0).normal(size=400) * (case.X["age"] - 20) / 50
    model = RuleFitRegressor(family="lognormal", noise="varying", n_rule_sets=2, random_state=1)
    return model.fit(case.X, case.y * np.exp(spread)).prune(case.X), case.X


def _awkward_names_and_units():
    case = family_case("gaussian")
    X = case.X.assign(age=1e6 + 1e3 * case.X["age"], marker=1e-5 * case.X["marker"])
    X = X.assign(region=X["region"].replace("west", 'we"st + \\')).rename(columns=AWKWARD)
    return small_fit(X, 1e4 + 1e-2 * case.y, unpenalized=list(X)).prune(X), X


def _every_kind_of_term():
    case = family_case("gaussian", 600)
    y = case.y + case.X["age"] / 10 * (case.X["marker"] + case.X["smoker"])
    return case.default_model().fit(case.X, y), case.X


def _matched():
    X, y, sets = matched_sets(0)
    model = RuleFitClassifier(n_rule_sets=2, random_state=1).fit(X, y, clusters=sets)
    return model.prune(X), X


def _recalibrated_in_new_strata():
    new = family_case("cox", 400, seed=1)
    X, y = new.X.assign(strata=new.X["region"]), new.y.assign(strata=new.X["region"])
    return models()["periods"][0].recalibrate(X, y, slope=True), X


BUILDERS = {
    **{name: lambda name=name: _of_family(name) for name in NAMES},
    "periods": lambda: _default("cox"),
    "periods and causes": lambda: _default("cox_in_full"),
    "random intercepts": lambda: _default("binomial", "clusters"),
    "lasso of rates": _rates,
    "uneven lognormal": _uneven_lognormal,
    "awkward": _awkward_names_and_units,
    "matched": _matched,
    "unpruned": _every_kind_of_term,
}
CASES = [*BUILDERS, "recalibrated"]


@cache
def models():
    with warnings.catch_warnings(action="ignore"):
        return {name: build() for name, build in BUILDERS.items()}


@cache
def model_of(name):
    return _recalibrated_in_new_strata() if name == "recalibrated" else models()[name]


def printed(name):
    model = model_of(name)[0]
    return str(model.equation(time=HORIZON if isinstance(model, RuleFitSurvival) else None))


@pytest.fixture(scope="module")
def in_r(tmp_path_factory):
    """For each case, the predictions of the worked example and then of the table's rows."""
    folder = tmp_path_factory.mktemp("equations")
    for number, name in enumerate(CASES):
        (folder / f"{number}.R").write_text(printed(name), encoding="utf-8")
        X = model_of(name)[1]
        X.astype(dict.fromkeys(X.select_dtypes(bool), str)).replace(
            {"True": "TRUE", "False": "FALSE"}
        ).to_csv(folder / f"{number}.csv", index=False)
    script = """
        for (file in Sys.glob("*.R")) {
          text <- readLines(file)
          rows <- list2env(read.csv(sub("R$", "csv", file), check.names = FALSE))
          example <- new.env()
          eval(parse(text = text), example)
          eval(parse(text = text[-seq_len(match("## Equation", text))]), rows)
          name <- tail(sort(ls(example, pattern = "^prediction")), 1)
          write.csv(rbind(as.matrix(example[[name]]), as.matrix(rows[[name]])),
                    sub("R$", "out", file), row.names = FALSE)
        }
    """
    run_r(script, cwd=folder)
    return {name: pd.read_csv(folder / f"{number}.out") for number, name in enumerate(CASES)}


def last_digit(text):
    """The worth of a printed number's last digit."""
    digits, _, power = text.partition("e")
    return 10.0 ** (int(power or 0) - len(digits.partition(".")[2]))


@pytest.mark.parametrize("name", CASES)
def test_r_gets_the_predictions_from_the_printed_equation(name, in_r):
    (model, X), found = model_of(name), in_r[name]
    if isinstance(model, RuleFitSurvival):
        expected = model.predict_risk(X, HORIZON)
    elif name == "matched":
        expected = np.exp(model.decision_function(X))[:, None]
    elif isinstance(model, RuleFitClassifier):
        chances = pd.DataFrame(model.predict_proba(X), columns=model.classes_)
        expected = chances[found.columns if found.shape[1] > 1 else [model.event_]].to_numpy()
    else:
        expected = model.predict(X)[:, None]
    assert np.ptp(expected) > 0
    example = printed(name).partition("## Worked example")[2].replace("\n#", "")
    told = re.findall(r"prediction_?(?: of \w+)? = ([-\d.e+]+)", example)
    units = np.array(list(map(last_digit, told)))
    assert np.all(np.abs(found.iloc[0] - np.array(told, dtype=float)) < 0.6 * units)
    # A mean is printed to fixed decimals, and anything else to three significant digits.
    if name not in ("gaussian", "awkward", "unpruned"):
        units = 10 ** (np.floor(np.log10(expected)) - 2)
    assert np.all(np.abs(found[1:].to_numpy() - expected) < 0.5 * units)


def test_the_cases_have_what_they_are_named_for():
    assert "up to time" in printed("periods")
    assert "step$period" in printed("periods and causes")
    assert "averaged over clusters" in printed("random intercepts")
    assert "sigma <- exp(" in printed("uneven lognormal")
    assert "[stratum]" in printed("recalibrated")


def test_the_baseline_risk_gives_the_usual_power_formula():
    model, X = model_of("cox")
    equation = model.equation(time=HORIZON)
    risks = 1 - (1 - equation.baseline_risk[0]) ** np.exp(model.predict(X))
    np.testing.assert_allclose(model.predict_risk(X, HORIZON)[:, 0], risks)
    assert f"{equation.baseline_risk[0]:.3f}" in str(equation)
    assert re.search(r"by time \d\.$", str(model.equation()).splitlines()[0])


@pytest.mark.parametrize("name", ["poisson", "binomial", "multinomial", "cox"])
def test_pruning_keeps_the_mean_prediction(name):
    (model, X, *_), case = family_fit(name), family_case(name)
    means = []
    for own in (model, model.prune(X, max_terms=6)):
        if name == "cox":
            time = re.search(r"by time (\S+)\.\n", str(model.prune(X).equation()))[1]
            means.append(own.predict_risk(X, float(time)).mean())
        else:
            means.append(case.means(own, X).mean())
    assert means[1] == pytest.approx(means[0], 1e-5)


def test_a_pruned_model_saves_and_explains_the_predictions_of_its_equation(tmp_path):
    model, X = model_of("binomial")
    model.save(tmp_path / "short.rulefit")
    loaded = load(tmp_path / "short.rulefit")
    assert str(loaded.equation()) == printed("binomial")
    risks = explain(loaded, X[:5], background=X[:50], scale="response")
    total = risks.values.sum(axis=1) + risks.baseline
    np.testing.assert_allclose(total, model.predict_proba(X[:5])[:, 1])


def test_an_equation_that_would_not_be_the_model_is_refused():
    with pytest.raises(InputError, match=r"prune\(X\).equation\(\)"):
        family_fit("binomial").model.equation()
    with pytest.raises(InputError, match="Leave out time"):
        model_of("binomial")[0].equation(time=2)
    with pytest.raises(InputError, match="earlier time"):
        model_of("cox")[0].equation(time=99)


@pytest.mark.parametrize("name", ["ordinal", "cox_in_full"])
def test_the_report_has_the_equation(name, tmp_path, monkeypatch):
    monkeypatch.setattr(drawing, "images_of", blank_images)
    (model, X, y, *_), time = family_fit(name), HORIZON if name == "cox_in_full" else None
    write_report(model, X, y, tmp_path / "report.html", validation=None, time=time, person=None)
    page = Page(tmp_path / "report.html")
    equation = model.prune(X, max_terms=len(page.table("equation")) - 1).equation(time=time)
    for text in (equation.steps[0].code, *equation.terms["code"], *equation.results.values()):
        assert text in page.sections["equation"]
    assert ("baseline" in page.downloads) == (time is not None)
