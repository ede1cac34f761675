"""What a contrast withholds, warns of and refuses."""

import numpy as np
import pandas as pd
import pytest

from family_cases import family_case
from family_fits import family_fit
from pyrulefit import GivenRules, Horseshoe, contrast
from pyrulefit._data.errors import InputError, InputWarning
from pyrulefit._effects.partial_dependence import contrasts
from pyrulefit._effects.result import ESTIMATES
from pyrulefit._estimators.base import fitted_of
from pyrulefit._validation.rows import usable_rows
from small_fits import mixed_cohort, small_fit

DRAWS = Horseshoe(chains=1, draws=400, warmup=100)


def trial(modification):
    generator = np.random.default_rng(0)
    X = pd.DataFrame(generator.integers(2, size=(400, 2)), columns=["treated", "male"])
    X["age"] = generator.integers(20, 80, 400)
    return X, X["treated"] * (1 + modification * X["male"]) + generator.normal(size=400)


@pytest.mark.parametrize("rules", [[], GivenRules(["treated > 0 & male > 0"])])
def test_a_difference_with_no_term_or_a_shrunk_one_is_withheld(rules):
    X, y = trial(0)
    model = small_fit(X, y, DRAWS, rules=rules)
    with pytest.warns(
        InputWarning, match=r"does not show that there is none.*modifiers=\['male'\]"
    ):
        result = contrast(model, X, "treated", by="male")
    assert result.between[ESTIMATES].isna().all(axis=None)
    assert result.table[["lower", "upper"]].isna().all(axis=None)
    assert "Against" not in repr(result)


def test_a_difference_that_the_tests_support_is_given_without_being_named():
    X, y = trial(2)
    model = small_fit(X, y, DRAWS, rules=GivenRules(["treated > 0 & male > 0"]))
    lower, upper = contrast(model, X, "treated", by="male").between.loc[0, ["lower", "upper"]]
    assert 1 < lower < 2 < upper


@pytest.mark.parametrize(("by", "n_subgroups"), [("male", 2), ("age", 3)])
def test_a_named_modifier_has_a_wide_interval_where_there_is_no_difference(by, n_subgroups):
    X, y = trial(0)
    model = small_fit(X, y, DRAWS, rules=[], exposure="treated", modifiers=[by])
    between = contrast(model, X, "treated", by=by).between
    assert len(between) == n_subgroups - 1
    # Halves of 400 rows with unit noise give a standard error of 0.2, and thirds one of 0.24.
    width = between["upper"].iloc[-1] - between["lower"].iloc[-1]
    assert width == pytest.approx(3.92 * np.sqrt(8 * n_subgroups / 400), rel=0.2)


def test_subgroups_by_a_column_that_is_no_predictor_get_no_difference():
    model, X, *_ = family_fit("binomial")
    with pytest.warns(InputWarning, match="Add 'site' to the predictors"):
        result = contrast(model, X.assign(site=X.index % 2), "smoker", by="site")
    assert result.between["estimate"].isna().all()


def test_values_that_no_term_tells_apart_get_no_interval():
    X, y = trial(0)
    model = small_fit(X, y, rules=[], winsorize=0.2, n_knots=0)
    with pytest.warns(InputWarning, match="no term that tells some of these values"):
        table = contrast(model, X, "age", values=[21, 23, 60]).table
    assert table["lower"].isna().tolist() == [True, False]


def test_extrapolation_is_warned_of():
    case = family_case("gaussian")
    model = case.fit("sample_weight", rules=[])
    with pytest.warns(InputWarning) as caught:
        notes = contrast(model, case.X, "age", values=[50, 120]).notes
    assert [str(warning.message) for warning in caught] == list(map(str, notes))
    assert "from 20 to 80, so its effect at 120" in notes[0].problem


def test_the_default_grid_starts_at_the_median_and_keeps_whole_numbers_whole():
    model, X, *_ = family_fit("gaussian")
    table = contrast(model, X, "age").table
    assert abs(table["reference"][0] - X["age"].median()) <= 0.5
    assert table["value"].isin(X["age"]).all()
    assert table["value"].is_monotonic_increasing


def test_a_clear_effect_in_a_tail_is_described_by_a_clear_contrast():
    generator = np.random.default_rng(0)
    X = pd.DataFrame(generator.normal(size=(600, 2)), columns=["dose", "noise"])
    y = 4 * (X["dose"] > 2) + generator.normal(size=600)
    model = small_fit(X, y, DRAWS, rules=GivenRules(["dose > 2"]))
    fitted = fitted_of(model)
    found = contrasts(fitted, usable_rows(model, X, y).coded(fitted), 0, 0.95)
    assert any(own.is_clear and own.end > 2 and own.lower < 4 < own.upper for own in found)


@pytest.mark.parametrize(
    ("name", "predictor", "options", "words"),
    [
        ("gaussian", "smokes", {}, "Did you mean 'smoker'"),
        ("gaussian", "age", {"measure": "odds_ratio"}, "no odds ratio"),
        ("gaussian", "marker", {"measure": "ratio"}, "can be 0 or less"),
        ("gaussian", "age", {"time": 2}, "Leave out time"),
        ("gaussian", "age", {"values": [50]}, "needs from 2"),
        ("gaussian", "age", {"values": [50, None]}, "missing value"),
        ("gaussian", "region", {"values": ["north", "east"]}, "no level 'east'"),
        ("gaussian", "age", {"by": "age"}, "cannot be both"),
        ("gaussian", "age", {"by": ["region", 3]}, "list of different names"),
        ("gaussian", "age", {"weights": -np.ones(240)}, "240 negative values"),
        ("cox", "age", {}, "A risk needs a horizon"),
        ("cox", "age", {"time": 100}, "Follow-up ends by"),
        ("cox", "age", {"time": 1e9, "measure": "conditional"}, "is not known"),
        ("multinomial", "age", {}, "output"),
        ("multinomial", "age", {"output": "boat"}, "'boat'"),
    ],
)
def test_a_question_without_an_answer_is_refused_in_words(name, predictor, options, words):
    model, X, *_ = family_fit(name)
    with pytest.raises(InputError, match=words):
        contrast(model, X, predictor, **options)


def test_weights_that_leave_one_subgroup_are_refused():
    X, y = mixed_cohort()
    model = small_fit(X, y, rules=GivenRules(["age > 50"]), exposure="smoker", modifiers=["sex"])
    with pytest.raises(ValueError, match="into 1 subgroup"):
        contrast(model, X, "smoker", by="sex", weights=1.0 * (X["sex"] == "male"))
