"""Multiple imputation of training rows, and new rows with gaps."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from pyrulefit import GivenRules, Horseshoe, RuleFitClassifier, RuleFitRegressor, explain
from pyrulefit._data.schema import Schema
from pyrulefit._imputation.chain import imputations_of
from pyrulefit._study.sample import Sample
from small_fits import CLASSIFIER_SHRINKAGES, SHRINKAGES, mixed_cohort, small_fit

X, Y = mixed_cohort()
GAPPY = X.astype({"smoker": "boolean"}).mask(np.random.default_rng(1).random(X.shape) < 0.1)
PLAIN = {"rules": GivenRules([]), "winsorize": 0}


def imputed(table, y, seed):
    schema = Schema.infer(table := pd.DataFrame(table).rename(columns=str))
    return imputations_of(Sample(schema, schema.encode(table), np.asarray(y)), (), seed, 2)[0]


def correlated(n_rows, seed=0):
    generator = np.random.default_rng(seed)
    z = generator.normal(size=n_rows)
    table = pd.DataFrame({"x": 0.6 * z + 0.8 * generator.normal(size=n_rows), "z": z})
    return table, table["x"] + z + generator.normal(size=n_rows), generator


def slope(table, y, missing):
    shrinkage = Horseshoe(chains=1, draws=100 if missing == "impute" else 1000, warmup=5)
    options = {"missing": missing, "n_rule_sets": 20 if missing == "impute" else 1}
    model = small_fit(table, y, shrinkage, unpenalized=["x", "z"], **options, **PLAIN)
    return model.coef_draws_[:, 0]


def test_imputation_widens_the_interval_by_about_what_the_gaps_cost():
    table, y, generator = correlated(600)
    gappy = table.assign(x=table["x"].mask(generator.random(600) < 0.5))
    full, pooled = slope(table, y, "raise"), slope(gappy, y, "impute")
    # Half the rows would give a factor of 1.41, and the outcomes of the others win a little back.
    assert 1.1 < pooled.std() / full.std() < 1.7
    assert abs(pooled.mean() - 1) < 3 * pooled.std()


def test_imputation_removes_the_bias_of_gaps_that_depend_on_the_outcome():
    table, y, generator = correlated(2000)
    gappy = table.assign(x=table["x"].mask(generator.random(2000) < np.where(y > 0, 0.8, 0.05)))
    with pytest.warns(UserWarning, match="Dropped"):
        dropped = slope(gappy, y, "drop").mean()
    full, pooled = slope(table, y, "raise").mean(), slope(gappy, y, "impute").mean()
    assert abs(pooled - full) < 0.06 < abs(dropped - full)


@pytest.mark.parametrize(("offset", "unit"), [(0, 1e-12), (2**40, 1), (0, 1e90)])
def test_imputed_values_are_observed_ones_whatever_the_units(offset, unit):
    def completed(table, seed=1):
        return imputed(table, Y, seed)

    table = GAPPY.assign(age=GAPPY["age"].round())
    given, filled = Schema.infer(table).encode(table), completed(table)
    assert_array_equal(filled[~np.isnan(given)], given[~np.isnan(given)])
    assert all(np.isin(filled[:, j], given[:, j]).all() for j in range(given.shape[1]))
    assert (filled != completed(table, seed=2)).any()
    moved = completed(table.assign(age=offset + unit * table["age"]))
    assert_array_equal(moved, np.c_[offset + unit * filled[:, 0], filled[:, 1:]])


@pytest.mark.parametrize(
    ("estimator", "shrinkage"),
    [(RuleFitRegressor, name) for name in SHRINKAGES]
    + [(RuleFitClassifier, name) for name in CLASSIFIER_SHRINKAGES],
)
def test_every_shrinkage_fits_and_explains_gaps_in_every_kind_of_column(estimator, shrinkage):
    y = Y if estimator is RuleFitRegressor else Y > 5
    model = small_fit(GAPPY, y, shrinkage, estimator, missing="impute", n_rule_sets=2)
    assert model.n_dropped_ == 0
    assert model.score(X, y) > 0.8
    explanation = explain(model, GAPPY)
    (eta,) = model._linear_predictor(GAPPY, None)
    assert_allclose(explanation.baseline + explanation.values.sum(axis=1), eta, atol=1e-10)
    assert explanation.data.isna().equals(GAPPY.isna())


def test_a_gap_in_a_new_row_is_filled_by_regression_on_the_other_predictors():
    table, y, _ = correlated(300)
    table["side"] = np.where(table["z"] > 0, "right", "left")
    model = small_fit(table, y, missing="impute")
    design = np.c_[np.ones(300), table["z"], table["side"] == "right"]
    fitted = design @ np.linalg.lstsq(design, table["x"])[0]
    expected = model.predict(table.assign(x=fitted))
    explanation = explain(model, table.assign(x=np.nan))
    assert_allclose(explanation.baseline + explanation.values.sum(axis=1), expected, atol=1e-4)
    clear = table[table["z"].abs() > 0.5]
    assert_array_equal(explain(model, clear.assign(side=None)).values, explain(model, clear).values)
    typical = table[:1].assign(x=table["x"].mean(), z=table["z"].mean(), side=table["side"].mode())
    assert_allclose(explain(model, [[None, None, None]]).values, explain(model, typical).values)


def test_a_row_with_gaps_has_the_same_result_alone_as_among_others():
    model = small_fit(GAPPY, Y, missing="impute", n_rule_sets=2)
    alone = [model.predict(GAPPY[k : k + 1])[0] for k in range(20)]
    assert_allclose(alone, model.predict(GAPPY)[:20], atol=1e-10)


def test_rows_without_an_outcome_are_dropped_and_counted():
    y = Y.mask(np.arange(len(Y)) < 7)
    with pytest.warns(UserWarning, match="Dropped 7 rows of 200 with a missing outcome"):
        model = small_fit(GAPPY, y, missing="impute", n_rule_sets=2)
    assert model.n_dropped_ == 7
    assert_array_equal(
        model.coef_, small_fit(GAPPY[7:], Y[7:], missing="impute", n_rule_sets=2).coef_
    )


def test_one_imputation_is_refused_because_its_intervals_would_be_too_narrow():
    with pytest.raises(ValueError, match=r"one for each imputation.*at least 2"):
        small_fit(GAPPY, Y, missing="impute", n_rule_sets=1)


def test_a_table_without_gaps_fits_the_same_under_every_setting():
    raised, *others = (small_fit(X, Y, missing=name).coef_ for name in ("raise", "drop", "impute"))
    assert_array_equal(others, [raised, raised])


def test_under_drop_a_new_level_in_a_complete_row_is_still_refused():
    model = small_fit(X, Y, missing="drop")
    with pytest.raises(ValueError, match="1 level not seen in training: 'east'"):
        model.predict(X[:2].assign(region=["east", "mars"], age=[30, np.nan]))
    with pytest.raises(ValueError, match=r"2 in 'age'\. No row is complete"):
        model.predict(X[:2].assign(age=np.nan))


@pytest.mark.parametrize("share", [0.1, 0.4])
def test_columns_with_gaps_in_the_same_rows_keep_their_correlation(share):
    generator = np.random.default_rng(0)
    x = generator.multivariate_normal([0, 0], [[1, 0.8], [0.8, 1]], 3000)
    is_gap = generator.random(3000) < share
    completed = imputed(np.where(is_gap[:, None], np.nan, x), generator.normal(size=3000), 0)
    assert np.corrcoef(completed[is_gap].T)[0, 1] == pytest.approx(0.8, abs=0.08)


def test_a_wide_table_is_imputed_from_its_closest_columns():
    x = np.random.default_rng(0).normal(size=(400, 80))
    x[:, 0] = -x[:, 79]
    gappy = x.copy()
    gappy[:80, 0] = np.nan
    assert np.corrcoef(imputed(gappy, x[:, 1], 0)[:80, 0], x[:80, 0])[0, 1] > 0.95
