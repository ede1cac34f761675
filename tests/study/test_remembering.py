"""A model remembers its study: every later mean over rows is weighted, or refused."""

import pickle
import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from sklearn.base import clone
from sklearn.metrics import r2_score
from sklearn.model_selection import GridSearchCV, KFold

import pyrulefit as prf
from pyrulefit._estimators.base import fitted_of
from small_fits import small_model

pytestmark = [
    pytest.mark.filterwarnings("ignore:The chains have not mixed"),
    pytest.mark.filterwarnings("ignore:This model's rules were chosen"),
]
N = 600
ONES = np.ones(N)
PREDICTORS = ["trt", "z"]
RULE = prf.GivenRules(["trt > 0 & z > 0"])
UNKNOWN = "fitted with weights, and these rows have none"


def linear(estimator=prf.RuleFitRegressor, **params):
    return small_model("horseshoe", estimator, **{"rules": []} | params)


@pytest.fixture(scope="module")
def table():
    """The treated are half of the sample, and a twenty-first of the population."""
    rng = np.random.default_rng(1)
    table = pd.DataFrame({"trt": np.arange(N) % 2, "z": rng.normal(size=N)})
    table["w"], table["centre"] = np.where(table["trt"], 1, 20), np.arange(N) // 10
    table["years"] = rng.uniform(0.5, 3, N) + 2 * table["trt"]
    table["y"] = table["trt"] * (1 + 2 * (table["z"] > 0)) + rng.normal(0, 0.3, N)
    table["count"] = rng.poisson(table["years"] * np.exp(0.6 * table["z"]))
    return table


@pytest.fixture(scope="module")
def by_value(table):
    return linear(rules=RULE).fit(table[PREDICTORS], table["y"], table["w"])


@pytest.fixture(scope="module")
def by_name(table):
    return linear(rules=RULE).fit(table[[*PREDICTORS, "w"]], table["y"], "w")


MEANS = {
    "importance": lambda m, t, w: prf.explain(m, t, sample_weight=w).importance()["mean_abs"],
    "pairs": lambda m, t, w: prf.explain_interactions(m, t, sample_weight=w).importance(),
    "friedman_popescu": lambda m, t, w: prf.friedman_popescu(m, t, sample_weight=w).importance,
    "background": lambda m, t, w: prf.explain(m, t[:2], background=t, background_weights=w).values,
    "contrast": lambda m, t, w: prf.contrast(m, t, "z", values=[-1, 1], weights=w).table[
        "estimate"
    ],
    "prune": lambda m, t, w: m.prune(t, max_terms=1, sample_weight=w).predict(t),
    "score": lambda m, t, w: m.score(t, t["y"], w),
    "explain_linear": lambda m, t, w: prf.explain_linear(m, t, t["y"], sample_weight=w).values,
}


@pytest.mark.parametrize("mean", MEANS.values(), ids=MEANS)
def test_a_mean_over_rows_is_weighted_or_refused(mean, table, by_value, by_name, tmp_path):
    weighted = mean(by_value, table, table["w"])
    assert not np.allclose(mean(by_value, table, ONES), weighted, rtol=0.01)
    assert_allclose(mean(by_value, table, None), weighted)
    assert_allclose(mean(by_value, table, "w"), weighted)
    by_name.save(tmp_path / "model")
    others = table[100:]
    assert_allclose(mean(prf.load(tmp_path / "model"), others, None), mean(by_value, others, "w"))
    with pytest.raises(ValueError, match=UNKNOWN):
        mean(by_value, others, None)
    with pytest.raises(ValueError, match="lack the column 'w'"):
        mean(by_name, others.drop(columns="w"), None)


def test_the_importance_is_that_of_the_population(table):
    y = table["trt"] + np.random.default_rng(2).normal(0, 0.1, N)
    model = linear().fit(table[PREDICTORS], y, table["w"])
    found = prf.explain(model, table).importance()["mean_abs"]["trt"]
    assert found == pytest.approx(2 * (1 / 21) * (20 / 21), rel=0.05)


def test_a_pruned_model_is_the_weighted_projection(table, by_value):
    pruned = by_value.prune(table, max_terms=1)
    residuals = by_value.predict(table) - pruned.predict(table)
    assert np.average(residuals, weights=table["w"]) == pytest.approx(0, abs=1e-10)
    kept = r2_score(by_value.predict(table), pruned.predict(table), sample_weight=table["w"])
    assert pruned.fit_kept_ == pytest.approx(kept)


def test_a_named_column_is_no_predictor(by_value, by_name):
    assert by_name.feature_names_in_.tolist() == PREDICTORS
    assert_array_equal(by_name.coef_, by_value.coef_)


def test_values_are_in_no_file_and_no_pickle(table, by_value, tmp_path):
    by_value.save(tmp_path / "model")
    for copy in prf.load(tmp_path / "model"), pickle.loads(pickle.dumps(by_value)):
        with pytest.raises(ValueError, match=UNKNOWN):
            prf.contrast(copy, table, "trt")
    assert len(prf.contrast(by_value, table, "trt").table) == 1


@pytest.mark.parametrize("model", ["by_value", "by_name"])
def test_a_rows_own_results_need_no_weights(model, table, request):
    model, new = request.getfixturevalue(model), table[PREDICTORS][:30]
    explanation = prf.explain(model, new)
    assert_allclose(explanation.values.sum(axis=1) + explanation.baseline, model.predict(new))
    assert_frame_equal(explanation.interval()[0], prf.explain(model, table).interval()[0][:30])
    assert explanation.verdict()["matters"]["trt"]
    assert "no importances" in repr(explanation)
    assert "no importances" in repr(prf.explain_interactions(model, new).top(1))
    assert len(prf.friedman_popescu(model, new).local) == 30
    for plot in prf.plots.summary, prf.plots.heatmap:
        plot(explanation)
    with pytest.raises(ValueError, match="sample_weight"):
        prf.plots.importance(explanation)
    pyplot.close("all")


@pytest.mark.parametrize("clusters", [None, "centre"])
def test_equal_weights_are_no_weights(table, clusters):
    X, y = table[[*PREDICTORS, "centre"]], table["y"] > 0.2
    plain, equal = (
        linear(prf.RuleFitClassifier).fit(X, y, w, clusters=clusters) for w in (None, 3 * ONES)
    )
    assert_array_equal(equal.coef_draws_, plain.coef_draws_)
    assert not fitted_of(equal).record.study.is_weighted


def test_a_level_outside_the_subpopulation_is_left_out_of_every_mean(table, tmp_path):
    X = table[PREDICTORS].assign(region=np.resize(list("NSW"), N))
    y, inside = table["trt"] + np.random.default_rng(3).normal(0, 0.3, N), X["region"] != "W"
    model = linear().fit(X, y, 1.0 * inside)
    row = prf.contrast(model, X, "trt", weights=1.0 * inside).table.iloc[0]
    assert (row["estimate"], row["n_rows"]) == (pytest.approx(1, abs=0.1), inside.sum())
    assert prf.explain(model, X).values.index.equals(X.index[inside])
    assert model.score(X, y) == pytest.approx(r2_score(y[inside], model.predict(X[inside])))
    model.export(X, y, tmp_path)
    forgetful = pickle.loads(pickle.dumps(model))
    assert prf.contrast(forgetful, X[inside], "trt").table["estimate"][0] == row["estimate"]
    with pytest.raises(ValueError, match=UNKNOWN):
        prf.contrast(forgetful, X.assign(region="N"), "trt")


def test_a_score_includes_the_offset(table):
    X, y, offset = table[PREDICTORS], table["count"], np.log(table["years"])
    model = linear(family="poisson").fit(X, y, offset=offset)
    assert model.score(X, y) == r2_score(y, model.predict(X, offset)) > 0.6
    assert_allclose(model.predict(X) * table["years"], model.predict(X, offset))
    with pytest.raises(ValueError, match="fitted with an offset, and these rows have none"):
        model.score(X[1:], y[1:])


def test_an_offset_that_is_left_out_is_warned_of_unless_that_gives_a_rate(table):
    X, offset = table[PREDICTORS], 10 * table["years"]
    model = linear().fit(X, table["count"] + offset, offset=offset)
    with pytest.warns(UserWarning, match="offset, which is 0 in these predictions"):
        without = model.predict(X)
    rates = linear(family="poisson").fit(X, table["count"], person_time=table["years"])
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert_allclose(model.predict(X, offset), without + offset)
        rates.predict(X)


def test_named_person_time_is_read_by_every_prediction(table):
    X, y = table[[*PREDICTORS, "years"]], table["count"]
    model = linear(family="poisson").fit(X, y, person_time="years")
    logged = linear(family="poisson").fit(X[PREDICTORS], y, offset=np.log(X["years"]))
    assert_allclose(model.predict(X), logged.predict(X, np.log(X["years"])))
    assert_allclose(model.predict_interval(X.assign(years=1)), logged.predict_interval(X))
    with pytest.raises(ValueError, match=r"lack the column 'years'.*fill it with 1"):
        model.predict(X[PREDICTORS])


def test_a_search_scores_with_the_named_weights_and_person_time(table):
    X, y = table[[*PREDICTORS, "w", "years"]], table["count"]
    names = {"sample_weight": "w", "person_time": "years"}
    search = GridSearchCV(linear(family="poisson"), {"winsorize": [0]}, cv=2, error_score="raise")
    train, test = next(KFold(2).split(X))
    fold = linear(family="poisson", winsorize=0).fit(X.iloc[train], y[train], **names)
    counts = fold.predict(X.iloc[test].assign(years=1)) * X["years"][test]
    expected = r2_score(y[test], counts, sample_weight=X["w"][test])
    assert search.fit(X, y, **names).cv_results_["split0_test_score"][0] == pytest.approx(expected)


@pytest.mark.parametrize("is_fitted", [False, True])
def test_a_validation_reads_named_columns_in_the_test_rows_too(table, is_fitted):
    X, y = table[[*PREDICTORS, "w", "years"]], table["count"]
    model, names = linear(family="poisson"), {"sample_weight": "w", "person_time": "years"}
    train, test = (
        {name: part[column] for name, column in names.items()} for part in (X[:400], X[400:])
    )
    expected = prf.compare_models(
        model, X[PREDICTORS][:400], y[:400], validation=(X[400:], y[400:], test), **train
    )
    if is_fitted:
        model, names = model.fit(X[:400], y[:400], **names), {}
    found = prf.compare_models(model, X[:400], y[:400], validation=(X[400:], y[400:]), **names)
    assert_frame_equal(found.scores, expected.scores, rtol=1e-4)


def test_a_table_of_rates_is_averaged_by_person_time():
    X = pd.DataFrame({"trt": np.tile([0, 1], 60), "age": np.repeat(np.arange(40, 90, 5), 12)})
    years, rate = 20_000 * np.exp(-0.1 * (X["age"] - 40)), 0.002 * np.exp(0.08 * (X["age"] - 40))
    y = np.random.default_rng(1).poisson(years * rate * 1.5 ** X["trt"])
    model = linear(family="poisson", exposure="trt").fit(X, y, offset=np.log(years))
    found = prf.contrast(model, X, "trt").table["estimate"][0]
    assert found == pytest.approx(0.5 * np.average(rate, weights=years), rel=0.15)
    split = prf.contrast(
        model,
        pd.concat([X, X[:60]]),
        "trt",
        person_time=np.r_[years[:60] / 2, years[60:], years[:60] / 2],
    )
    assert split.table["estimate"][0] == pytest.approx(found)
    with pytest.raises(ValueError, match="Rates are averaged by person-time"):
        prf.contrast(model, X[1:], "trt")


def test_a_report_takes_the_training_rows_in_any_order_and_no_other_outcome(
    table, by_name, tmp_path
):
    path, rows = tmp_path / "report.html", table.sample(frac=1, random_state=0)
    prf.write_report(by_name, rows, rows["y"], path, validation=None, person=None)
    assert "All estimates are weighted" in path.read_text()
    with pytest.raises(ValueError, match="the outcome has other values than in the fit"):
        prf.write_report(by_name, table, rows["y"].to_numpy(), path, validation=None)


def test_a_model_without_digests_knows_its_rows_by_their_term_means(table, by_value, tmp_path):
    fitted, y = fitted_of(by_value), table["y"]
    model = clone(by_value)._adopt(replace(fitted, record=replace(fitted.record, digests={})))
    model.export(table, y, tmp_path, sample_weight="w")
    with pytest.raises(ValueError, match="These 600 rows are not the 600"):
        model.export(table.assign(z=table["z"] + 1), y, tmp_path, sample_weight="w")
    with pytest.raises(ValueError, match="fitted without clusters"):
        model.export(table, y, tmp_path, sample_weight="w", clusters="centre")
