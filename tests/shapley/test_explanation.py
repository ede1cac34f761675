"""What an explanation derives from its draws, against direct computation."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from enumeration import enumerated, shapley_draws
from pyrulefit import explain
from small_fits import small_fit

EXACT = {"rtol": 0, "atol": 1e-10}


@pytest.fixture(scope="module")
def explanation(pooled_model, cohort):
    return explain(pooled_model, cohort[0][:12], background=cohort[0][:25])


@pytest.fixture(scope="module")
def draws(pooled_model, cohort):
    """Shape (rows, predictors, draws)."""
    return shapley_draws(enumerated(pooled_model, cohort[0][:12], cohort[0][:25]))


@pytest.mark.parametrize("level", [0.5, 0.95])
def test_importances_follow_from_the_draws(explanation, draws, level):
    tails = [(1 - level) / 2, (1 + level) / 2]
    lower, upper = np.quantile(draws, tails, axis=2)
    psi = np.where(lower > 0, lower, np.where(upper < 0, upper, 0))
    assert_allclose(explanation.minimum_effect(level), psi, **EXACT)
    expected = [
        np.abs(draws.mean(axis=2)).mean(axis=0),
        *np.quantile(np.abs(draws).mean(axis=0), tails, axis=1),
        np.abs(psi).mean(axis=0),
        (psi != 0).mean(axis=0),
    ]
    estimates = draws.mean(axis=2, keepdims=True)
    signed = np.quantile((np.sign(estimates) * draws).mean(axis=0), tails[0], axis=1)
    reach = np.quantile(np.abs(draws - estimates).mean(axis=0), level, axis=1)
    expected[1] = np.where(expected[0] > reach, signed.clip(0), 0)
    columns = ["mean_abs", "lower", "upper", "ci_distance", "share_significant"]
    assert_allclose(explanation.importance(level)[columns].T, expected, **EXACT)


def test_a_band_is_a_multiple_of_the_sd_that_holds_whole_draws(explanation, draws):
    mean, sd = draws.mean(axis=2), draws.std(axis=2)
    largest = (np.abs(draws - mean[..., None]) / sd[..., None]).max(axis=0)
    half_width = sd * np.quantile(largest, 0.9, axis=1)
    lower, upper = np.array(explanation.band(0.9))
    assert_allclose([lower, upper], [mean - half_width, mean + half_width], **EXACT)
    is_inside = (lower[..., None] <= draws) & (draws <= upper[..., None])
    assert_allclose(is_inside.all(axis=0).mean(axis=1), 0.9, atol=1 / draws.shape[2])


def test_one_persons_terms_add_up_to_the_prediction(pooled_model, cohort):
    person = cohort[0].loc[["person 5"]]
    explanation = explain(pooled_model, person)
    table = explanation.by_term("person 5")
    assert_allclose(table["contribution"].sum(), pooled_model.predict(person), **EXACT)
    assert set(table.loc[table["kind"] == "rule", "value"]) == {0, 1}
    as_fitted = pooled_model.intercept_ + (table["value"] * table["coefficient"]).sum()
    assert_allclose(as_fitted, pooled_model.predict(person), **EXACT)
    for name, value in explanation.values.iloc[0].items():
        shares = explanation.by_term("person 5", predictor=name)
        assert_allclose(shares["contribution"].sum(), value, **EXACT)
        assert shares["term"].str.contains(name).all()


def test_a_row_label_must_occur_once(pooled_model, cohort):
    explanation = explain(pooled_model, cohort[0].iloc[[0, 0, 1]])
    for label, number in (("person 0", 2), ("nobody", 0)):
        with pytest.raises(KeyError, match=f"{number} explained rows have the label '{label}'"):
            explanation.by_term(label)


def test_a_multiindex_is_kept(pooled_model, cohort):
    index = pd.MultiIndex.from_product([["a", "b"], [1, 2]], names=["site", "visit"])
    X = cohort[0][:4].set_axis(index)
    explanation = explain(pooled_model, X)
    assert explanation.interval()[0].index.equals(index)
    assert explanation.to_frame()["row"].iloc[-1] == ("b", 2)
    assert_allclose(explanation.by_term(("b", 1))["contribution"].sum(), pooled_model.predict(X)[2])


def test_the_long_table_lines_up_with_the_wide_ones(explanation, cohort):
    row = explanation.to_frame(0.8).set_index(["row", "predictor"]).loc["person 3", "region"]
    wide = [cohort[0], explanation.values, *explanation.interval(0.8)]
    assert row.tolist() == [table.loc["person 3", "region"] for table in wide]


def test_shap_gets_the_values_and_the_labels(explanation, cohort):
    converted = explanation.to_shap()
    assert_array_equal(converted.values, explanation.values)
    assert_array_equal(converted.base_values, explanation.baseline)
    assert_array_equal(converted.display_data[:, 1], cohort[0]["sex"][:12])


def test_changing_a_returned_interval_does_not_change_the_next(explanation):
    lower, _ = explanation.interval()
    before = lower.copy()
    lower.iloc[0, 0] = 99.0
    assert explanation.interval()[0].equals(before)


@pytest.mark.parametrize("level", [0, 1, 95, "0.9", None])
def test_a_level_outside_zero_to_one_is_refused(explanation, level):
    for method in (explanation.interval, explanation.band, explanation.verdict):
        with pytest.raises(ValueError, match=r"level must be a number in \(0, 1\)"):
            method(level)


def test_after_a_lasso_fit_intervals_name_the_shrinkage_to_use(cohort):
    model = small_fit(*cohort, "lasso")
    explanation = explain(model, cohort[0])
    assert_allclose(explanation.baseline + explanation.values.sum(axis=1), model.predict(cohort[0]))
    assert explanation.importance().drop(columns="mean_abs").isna().all(axis=None)
    assert explanation.to_frame()["lower"].isna().all()
    assert not hasattr(model, "coef_draws_")
    requests = [explanation.interval, explanation.band, explanation.verdict]
    requests += [explanation.minimum_effect, lambda: model.predict_interval(cohort[0])]
    for request in requests:
        with pytest.raises(ValueError, match=r'shrinkage=.*"horseshoe"'):
            request()


def test_an_importance_lies_within_its_interval_even_for_noise(cohort):
    X, y = cohort
    X = X.assign(**{f"z{k}": np.random.default_rng(k).random(len(X)) for k in range(10)})
    table = explain(small_fit(X, y), X).importance()
    assert table["mean_abs"].between(table["lower"], table["upper"]).all()
