"""Labels and codes that Python reads, refuses or doubts as the commands do."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from statsmodels.miscmodels.ordinal_model import OrderedModel

from checked_fits import clean_cohort, failed_checks, only_check, quick_model
from pyrulefit import RuleFitClassifier, RuleFitSurvival, Surv, contrast, load, read_table
from pyrulefit._data.label_words import is_only_alphabetical
from pyrulefit._families.binomial import Binomial
from pyrulefit._storage import format_2

X, CHOL = clean_cohort()
IS_CODED = X.index % 17 == 3
PAIN = ["none", "mild", "moderate", "severe"]


def trial():
    generator = np.random.default_rng(0)
    rows = pd.DataFrame({"trt": generator.integers(2, size=1200), "z": generator.normal(size=1200)})
    return rows, rows["trt"] + generator.logistic(size=1200)


def odds_ratio(rows, y):
    model = RuleFitClassifier(rules=[], exposure="trt", random_state=1).fit(rows, y)
    return contrast(model, rows, "trt", measure="conditional").table["estimate"][0]


def test_the_odds_ratio_of_cases_and_controls_is_that_of_being_a_case():
    rows, latent = trial()
    expected = sm.Logit(1 * (latent > 0.5), sm.add_constant(rows)).fit(disp=0).params["trt"]
    found = odds_ratio(rows, np.where(latent > 0.5, "case", "control"))
    assert found == pytest.approx(np.exp(expected), rel=0.03)


@pytest.mark.parametrize(
    ("event", "other"),
    [
        *(("Dead", "Survived"), ("abnormal", "normal"), ("event", "no event"), ("died", "lived")),
        *(
            ("disease", "healthy"),
            ("yes", "no"),
            ("b", "a"),
            (1, 0),
            (2, 1),
            (0, -1),
            (True, False),
        ),
    ],
)
def test_the_event_is_the_label_that_reads_as_one_and_otherwise_the_last(event, other):
    assert Binomial.of(pd.Series([event, other, event])).event == event


def test_an_old_model_of_the_controls_is_refitted_as_one():
    family = {"name": "binomial", "classes": ["case", "control"], "event": "control"}
    document = {"record": {"study": {"n_clusters": 0}}, "params": {"event": None}, "family": family}
    assert (
        format_2.migrated(document, {"profile/sd": np.ones(1)})[0]["params"]["event"] == "control"
    )


def test_a_scale_in_alphabetical_order_is_refused_with_the_order_that_mends_it():
    rows, latent = trial()
    codes = np.digitize(-latent, [-1, 0.3, 1.8])
    pain = pd.Series(np.array(PAIN)[codes]).astype("category").cat.as_ordered()
    with pytest.raises(ValueError, match="alphabetical order") as refusal:
        odds_ratio(rows, pain)
    assert f"pandas.Categorical(y, {PAIN}, ordered=True)" in str(refusal.value)
    expected = OrderedModel(codes, rows, distr="logit").fit(method="bfgs", disp=0).params["trt"]
    found = odds_ratio(rows, pd.Categorical(pain, PAIN, ordered=True))
    assert found == pytest.approx(np.exp(expected), rel=0.03)


def test_other_words_in_alphabetical_order_are_doubted_unless_they_were_listed(tmp_path):
    levels = ["bedridden", "housebound", "mobile"]
    table = X.assign(state=pd.qcut(CHOL, 3, levels))
    model = quick_model(RuleFitClassifier)
    assert only_check("alphabetical order", X, table["state"], model)["columns"] == ["state"]
    table.to_csv(tmp_path / "rows.csv", index=False)
    read = read_table(tmp_path / "rows.csv", ordered={"state": levels})
    assert failed_checks(read.drop(columns="state"), read["state"], model).empty


def test_an_ordered_predictor_in_alphabetical_order_is_doubted():
    pain = pd.Categorical(np.array(PAIN)[X.index % 4], ordered=True)
    assert only_check("alphabetical order", X.assign(pain=pain), CHOL)["columns"] == ["pain"]


@pytest.mark.parametrize(
    "labels",
    ["A B C", "I II IIIa IV", "grade1 grade2 grade3", "mild moderate severe", "high low", "z y x"],
)
def test_an_order_that_is_plainly_meant_is_not_doubted(labels):
    assert not is_only_alphabetical(labels.split())


@pytest.mark.parametrize(("name", "code"), [("chol", 99), ("bmi", 999), ("age", -9)])
def test_a_code_for_a_gap_is_named_as_the_cause(name, code, tmp_path):
    table = X.assign(chol=CHOL)
    table.loc[IS_CODED, name], model = code, quick_model()
    check = only_check("code for a gap", table[X.columns], table["chol"], model)
    assert f"Column {name!r} holds {code}," in check["problem"]
    assert check["rows"] == (np.flatnonzero(IS_CODED) + 1).tolist()
    model.save(tmp_path / "model")
    assert load(tmp_path / "model").checks().equals(model.checks())


def test_a_code_among_the_times_of_follow_up_is_named():
    years = pd.Series(np.exp(3 - CHOL / 2).mask(IS_CODED, 999), name="years")
    checks = failed_checks(X, Surv(years, X["noise"] < 1), quick_model(RuleFitSurvival))
    assert checks.at["code for a gap", "columns"] == ["years"]


@pytest.mark.parametrize(
    ("name", "column"),
    [
        ("level for a gap", X["sex"].mask(IS_CODED, "Don't know")),
        ("numbers as levels", (X["age"] // 2).astype("category")),
        ("identifier", X.index + 1000),
    ],
)
def test_a_column_that_the_commands_doubt_is_doubted(name, column):
    assert only_check(name, X.assign(sex=column), CHOL)["columns"] == ["sex"]
