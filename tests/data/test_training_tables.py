"""Tables that a fit uses as they are, and those that it refuses with the cause and the cure."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from pyrulefit import GivenRules, RuleFitClassifier, explain
from small_fits import small_fit

ODD_NAMES = ["BMI kg/m2", "age<65", "âge (y)", "a & b", 'say "no"', "$x$", "<b>", "=1+1"]


def test_text_category_boolean_and_nullable_columns_are_used_as_they_are(pooled_model):
    assert pooled_model.terms_[1:7] == [
        'sex %in% c("male")',
        'region %in% c("south")',
        'region %in% c("west")',
        'income %in% c("middle")',
        'income %in% c("high")',
        'smoker %in% c("TRUE")',
    ]
    assert pooled_model.terms_[7].startswith("pmin(pmax(visits, ")
    assert any('region %in% c("north", "west")' in rule for rule in pooled_model.rules_)


def test_odd_names_and_levels_are_kept_as_text():
    generator = np.random.default_rng(0)
    X = pd.DataFrame(generator.random((200, 8)), columns=ODD_NAMES)
    X["a & b"] = generator.choice(ODD_NAMES, 200)
    y = 4 * X["a & b"].isin(ODD_NAMES[3:]) * (X["age<65"] > 0.3) + generator.normal(size=200)
    model = small_fit(X, y)
    assert list(model.feature_names_in_) == list(explain(model, X).values) == ODD_NAMES
    words, rules = " ".join(model.summary(max_terms=None)["term"]), " ".join(model.rules_)
    assert all(name in words for name in ODD_NAMES)
    assert all(text in rules for text in ("`a & b` %in%", "`age<65`", r'"say \"no\""'))
    assert_array_equal(small_fit(X, y, rules=GivenRules(model.rules_)).coef_, model.coef_)


def test_an_array_gives_the_same_fit_as_a_table(cohort):
    X, y = cohort[0][["age", "visits"]].astype(float), cohort[1]
    model = small_fit(X.to_numpy(), y.tolist(), unpenalized=[1])
    assert_array_equal(model.coef_, small_fit(X, y, unpenalized=["visits"]).coef_)
    assert not hasattr(model, "feature_names_in_")
    assert list(explain(model, X.to_numpy()).values) == ["x0", "x1"]


def test_the_index_plays_no_part_in_a_fit(cohort):
    X, y = cohort
    repeated = pd.MultiIndex.from_arrays([X["sex"], X["smoker"]])
    model = small_fit(X.set_axis(repeated), y.set_axis(repeated))
    assert_array_equal(model.coef_, small_fit(X, y).coef_)
    assert model.predict_interval(X.set_axis(repeated))[0].index.equals(repeated)


def test_an_outcome_in_another_order_than_the_rows_is_not_paired_in_silence(cohort):
    X, y = cohort
    with pytest.raises(ValueError, match="same row labels in another order"):
        small_fit(X, y.sort_values())


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (np.r_[np.inf, np.arange(49)], "'odd' has 1 infinite value. Replace"),
        (np.r_[8.9e307, np.arange(49)], "'odd' holds 8.9e.307.*mark it as missing"),
        (np.arange(50) * 1e-200, "Every value of 'odd' is below 1e-100.*Change its units"),
        (np.r_[np.nan, np.arange(49)], "1 in 'odd'.*missing=\"drop\""),
        ([None, *"ab" * 24, "a"], "1 in 'odd'"),
        (pd.array([None, *range(49)], dtype="Int64"), "1 in 'odd'"),
        (np.nan, "'odd' has only missing values.*Leave it out"),
        ([f"id{k}" for k in range(50)], "'odd' has 50 different values.*Leave it out"),
        (pd.date_range("2020", periods=50), "'odd' holds dates.*into a number"),
        (pd.date_range("2020", periods=50).date, "'odd' holds dates"),
        (pd.date_range("2020", periods=50, tz="UTC"), "'odd' holds dates"),
        (pd.to_timedelta(range(50), "D"), "'odd' holds dates"),
        (["<5", *map(str, range(49))], "'odd' holds numbers as text, and also '<5'"),
        ([".", *range(49)], "'odd' holds numbers as text, and also '.'"),
        ([f"{k % 9},5" for k in range(50)], "'odd' holds numbers as text"),
    ],
)
def test_an_unusable_column_is_named(cohort, values, message):
    with pytest.raises(ValueError, match=message):
        small_fit(cohort[0][:50].assign(odd=values), cohort[1][:50])


def test_a_masked_cell_is_a_gap(cohort):
    x = np.ma.masked_equal(cohort[0][["visits"]].to_numpy(int), 0)
    with pytest.raises(ValueError, match=f"{x.mask.sum()} in 'x0'"):
        small_fit(x, cohort[1])


def test_two_columns_of_one_name_are_refused(cohort):
    with pytest.raises(ValueError, match=r"named 'age'\. Rename"):
        small_fit(cohort[0].rename(columns={"visits": "age"}), cohort[1])


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda y: y * 0 + 7, "'outcome' is constant: it is 7"),
        (lambda y: y.mask(y == y.max()), "'outcome' has 1 missing value"),
        (lambda y: y.mask(y == y.max(), np.inf), "'outcome' has 1 infinite value"),
        (lambda y: np.where(y > 4, "case", "control"), "use RuleFitClassifier"),
        (lambda y: y * 1e200, "'outcome' holds.*change the units"),
        (lambda y: y * 1e-200, "Every value of 'outcome' is below"),
        (lambda y: np.ma.masked_equal(y.to_numpy(), y.max()), "'y' has 1 missing value"),
        (lambda y: y[1:], "X has 200 rows, but y has 199"),
        (lambda y: np.c_[y, y], "1d array"),
    ],
)
def test_an_unusable_outcome_is_named(cohort, spoil, message):
    with pytest.raises(ValueError, match=message):
        small_fit(cohort[0], spoil(cohort[1]))


def test_two_rows_are_too_few(cohort):
    with pytest.raises(ValueError, match="at least 3 usable rows"):
        small_fit(cohort[0][:2], cohort[1][:2])


def test_dropped_rows_are_counted_and_output_keeps_the_index(cohort):
    X, y = cohort[0][:50].copy(), cohort[1][:50]
    X.loc["person 7", ["age", "sex"]] = [np.nan, "other"]
    with pytest.warns(UserWarning, match="Dropped 1 row of 50"):
        model = small_fit(X, y, missing="drop")
    complete = X.dropna()
    assert model.n_dropped_ == 1
    assert_array_equal(model.coef_, small_fit(complete, y[complete.index]).coef_)
    # The level that only the dropped row had must not stop the same table from being used.
    with pytest.warns(UserWarning, match="No result for 1 row of 50"):
        predictions, (lower, _) = model.predict(X), model.predict_interval(X)
    assert lower.index.equals(X.index)
    assert list(lower.index[lower.isna()]) == list(X.index[np.isnan(predictions)]) == ["person 7"]
    with pytest.warns(UserWarning, match="No result for 1 row of 50"):
        values = explain(model, X).values
    assert_allclose(values.loc[complete.index], explain(model, complete).values)


def test_a_classifier_gives_no_label_to_a_row_that_it_cannot_use(cohort):
    model = small_fit(cohort[0], cohort[1] > 5, estimator=RuleFitClassifier, missing="drop")
    with pytest.warns(UserWarning, match="No result for 1 row"):
        labels = model.predict(cohort[0][:2].assign(age=[np.nan, 30]))
    assert labels[0] is None
    assert labels[1] in (True, False)
