"""New rows match the training table by column name and level label."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from pyrulefit import explain, load
from small_fits import small_fit

RECODINGS = {
    "columns swapped": lambda X: X.iloc[:, ::-1],
    "extra columns": lambda X: X.assign(id=X.index, seen=pd.Timestamp(0), gap=np.nan),
    "an extra column twice": lambda X: pd.concat([X, X[[]].assign(a=1), X[[]].assign(a=2)], axis=1),
    "levels reordered": lambda X: X.assign(
        region=X["region"].cat.reorder_categories(["west", "north", "south"]),
        income=X["income"].cat.reorder_categories(["high", "low", "middle"]),
    ),
    "an unused new level": lambda X: X.assign(region=X["region"].cat.add_categories("east")),
    "other dtypes": lambda X: X.astype(
        {"region": str, "sex": "category", "smoker": "boolean", "visits": np.int8}
    ),
    "all objects": lambda X: X.astype(object),
    "arrow": lambda X: X.convert_dtypes(dtype_backend="pyarrow"),
    "an array": lambda X: X.to_numpy(),
    "lists": lambda X: X.to_numpy().tolist(),
}


@pytest.mark.parametrize("recode", RECODINGS.values(), ids=RECODINGS)
def test_the_form_of_a_table_changes_no_prediction(pooled_model, cohort, recode):
    assert_array_equal(pooled_model.predict(recode(cohort[0])), pooled_model.predict(cohort[0]))


def test_rows_of_one_level_get_the_same_results_as_in_the_full_table(pooled_model, cohort):
    X = cohort[0]
    chosen = (X["sex"] == "male") & (X["region"] == "west") & X["smoker"]
    men = X[chosen].assign(region=lambda part: part["region"].cat.remove_unused_categories())
    assert_array_equal(pooled_model.predict(men), pooled_model.predict(X)[chosen])
    pd.testing.assert_frame_equal(
        explain(pooled_model, men).values, explain(pooled_model, X).values[chosen]
    )


@pytest.mark.parametrize("labels", [[0, 1], [2020, 2019], [("a", 1), ("a", 2)]])
def test_columns_match_by_labels_that_are_not_text(cohort, labels):
    X = cohort[0][["age", "visits"]].set_axis(pd.Index(labels), axis=1)
    model = small_fit(X, cohort[1])
    assert_array_equal(model.predict(X.iloc[:, ::-1]), model.predict(X))
    assert_array_equal(model.predict(X.to_numpy()), model.predict(X))


def test_codes_match_whether_they_come_as_integers_floats_or_text(cohort):
    X = pd.DataFrame({"code": cohort[0]["region"].cat.codes.astype("category")})
    model = small_fit(X, cohort[1])
    for dtype in (int, float, str):
        assert_array_equal(model.predict(X.astype(dtype)), model.predict(X))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda X: X.drop(columns="sex"), "lacks 1 column .*'sex'"),
        (lambda X: X.assign(region="east"), "'region' has 1 level not seen in training: 'east'"),
        (lambda X: X.assign(age="old"), "'age' must hold numbers, but holds 'old'"),
        (lambda X: X.assign(age=np.inf), "'age' has 200 infinite values"),
        (lambda X: X.assign(age=pd.Timestamp(0)), "'age' must hold numbers, but holds dates"),
        (lambda X: X.assign(age=1j), "'age' holds complex numbers"),
        (lambda X: X.assign(sex=None), "200 in 'sex'"),
        (lambda X: pd.concat([X, X["age"]], axis=1), "More than one column is named 'age'"),
        (lambda X: X.to_numpy()[:, :2], "X has 2 features, but RuleFit is expecting 6"),
        (lambda X: X.iloc[0], "Series.*double brackets"),
        (lambda X: X[:0], "X is empty"),
    ],
)
def test_unusable_rows_are_refused_with_the_cause(pooled_model, cohort, spoil, message):
    with pytest.raises(ValueError, match=message):
        pooled_model.predict(spoil(cohort[0]))


def test_neither_a_fit_nor_an_explanation_changes_the_input(cohort):
    X, y = cohort[0].copy(), cohort[1].copy()
    X.loc["person 1", "age"] = np.nan
    before = X.copy()
    explain(small_fit(X, y, missing="impute", n_rule_sets=2), X)
    pd.testing.assert_frame_equal(X, before)
    pd.testing.assert_series_equal(y, cohort[1])


def test_an_unseen_level_can_be_filled_like_a_gap(cohort, tmp_path):
    X, y = cohort
    small_fit(X, y, missing="impute", unseen_levels="impute").save(tmp_path / "m")
    model = load(tmp_path / "m")
    unseen, gappy = (X[:3].assign(region=[level, "south", "west"]) for level in ("east", None))
    assert_array_equal(model.predict(unseen), model.predict(gappy))
    assert_array_equal(explain(model, unseen).values, explain(model, gappy).values)
    with pytest.raises(ValueError, match='Fit with missing="impute" too'):
        small_fit(X, y, unseen_levels="impute")


def test_a_warning_of_dropped_rows_points_at_the_callers_line(cohort):
    X, y = cohort
    model = small_fit(X, y, "lasso", missing="drop")
    gappy = X.assign(age=X["age"].where(X["age"] > 25))
    for call in (lambda: explain(model, gappy), lambda: model.fit(gappy, y)):
        with pytest.warns(UserWarning, match="missing values") as caught:
            call()
        assert {warning.filename for warning in caught} == {__file__}
