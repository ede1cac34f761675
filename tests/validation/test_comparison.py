import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config
from matplotlib import pyplot
from pandas.testing import assert_frame_equal
from scipy.special import expit, ndtri
from sklearn import metrics
from sklearn.base import clone
from sklearn.model_selection import KFold

from pyrulefit import GivenRules, RuleFitClassifier, compare_models, explain_linear, validate
from pyrulefit._data.schema import Schema
from pyrulefit._families import Binomial, Gaussian
from pyrulefit._study.sample import Sample
from pyrulefit._study.study import Study
from pyrulefit._validation.folds import refit
from pyrulefit._validation.held_out import MODELS, HeldOut, Prediction
from pyrulefit._validation.rivals import Regression
from pyrulefit._validation.rows import usable_rows
from pyrulefit._validation.scores import scale_of, score_tables
from r_oracle import r_numbers
from small_fits import mixed_cohort, small_fit, small_model

FIXED = {"rules": GivenRules(["age > 50"])}


def scores_of(family, y, etas, level, weights=None):
    predictions = [Prediction(eta, scale_of(family).inverse(eta)) for eta in etas.T[:, None]]
    return score_tables(
        HeldOut(family, y, Study(weights)), dict(zip(MODELS, predictions, strict=True)), level
    )


@pytest.fixture(scope="module")
def validated(cohort):
    return compare_models(small_model("lasso"), *cohort, validation=3)


def test_each_row_is_predicted_by_a_fit_that_never_saw_it(cohort, validated):
    X, y = cohort
    table = validated.predictions
    assert table.index.equals(X.index)
    np.testing.assert_array_equal(table["observed"], y)
    held_out = table["fold"] == 2
    refitted = small_model("lasso").fit(X[~held_out], y[~held_out])
    np.testing.assert_allclose(table["rule ensemble"][held_out], refitted.predict(X[held_out]))
    for name in ("rule ensemble", "linear", "splines"):
        assert validated.scores.at[("r2", name), "estimate"] == pytest.approx(
            metrics.r2_score(y, table[name])
        )
    assert "3-fold cross-validation of 200 rows" in repr(validated)


@pytest.mark.parametrize("backend", ["loky", "multiprocessing", "threading"])
def test_neither_the_number_of_jobs_nor_their_backend_changes_anything(cohort, validated, backend):
    with parallel_config(backend):
        again = compare_models(small_model("lasso", n_jobs=2), *cohort, validation=3)
    assert_frame_equal(again.predictions, validated.predictions)


@pytest.mark.parametrize("binary", [False, True])
def test_the_regressions_are_those_of_r(cohort, tmp_path, binary):
    X, y = cohort[0][["age", "region", "smoker"]], cohort[1]
    if binary:
        y = (y + np.random.default_rng(0).logistic(size=200) > y.median()).astype(int)
    options = FIXED | ({"estimator": RuleFitClassifier} if binary else {})
    model = small_fit(X[:150], y[:150], "lasso", **options)
    found = compare_models(model, X[:150], y[:150], validation=(X[150:], y[150:])).predictions
    X.assign(y=y).to_csv(tmp_path / "rows.csv")
    knots = np.quantile(X["age"][:150], [0.05, 0.35, 0.65, 0.95], method="nearest")
    script = """
        rows <- read.csv("rows.csv"); given <- commandArgs(TRUE); k <- as.numeric(given[-1])
        fit <- function(formula) glm(formula, given[1], rows[1:150, ])
        plain <- fit(y ~ age + region + smoker)
        curve <- function(x) splines::ns(x, knots = k[2:3], Boundary.knots = k[c(1, 4)])
        curved <- fit(y ~ curve(age) + region + smoker)
        tested <- sapply(list(plain, curved), predict, rows[151:200, ], type = "response")
        c(tested, predict(plain, type = "terms"))
    """
    expected = r_numbers(script, "binomial" if binary else "gaussian", *knots, cwd=tmp_path)
    np.testing.assert_allclose(
        found[["linear", "splines"]].T.to_numpy().ravel(), expected[:100], 1e-6
    )
    # An additive model's Shapley values are its centred terms.
    shapley = explain_linear(model, X[:150], y[:150]).values
    np.testing.assert_allclose(shapley.T.to_numpy().ravel(), expected[100:], atol=1e-6)


@pytest.mark.parametrize("labels", [[2, 0, 1], [2019, 1999, 2009]])
def test_integer_labels_of_columns_keep_their_meaning(labels):
    generator = np.random.default_rng(0)
    X = pd.DataFrame(generator.normal(size=(300, 3)), columns=labels)
    y = 3 * X[labels[1]] + generator.normal(size=300)
    model = small_model("lasso", rules=GivenRules([]), linear_terms=False, unpenalized=labels[1:])
    old, new = (X[:200], y[:200]), (X[200:], y[200:])
    expected = clone(model).fit(*old).predict(new[0])
    for given in (model, clone(model).fit(*old)):
        found = compare_models(given, *old, validation=new).predictions["rule ensemble"]
        np.testing.assert_allclose(found, expected)
    np.testing.assert_allclose(validate(given, *new).predictions["rule ensemble"], expected)


def test_separation_is_told_from_an_extreme_but_finite_fit():
    generator = np.random.default_rng(0)
    x = np.c_[np.r_[30, generator.normal(size=299)], np.arange(300) >= 296]
    y = (generator.logistic(size=300) < 2 * x[:, 0]).astype(float)
    schema = Schema.infer(pd.DataFrame(x, columns=["dose", "rare"]))
    for outcomes_of_the_rare, is_separated in (([0, 1, 0, 1], False), ([0, 0, 0, 0], True)):
        y[296:] = outcomes_of_the_rare
        fit = Regression(Sample(schema, x, y, Binomial()), splines=False)
        assert fit.is_separated == is_separated
        assert fit.linear_predictor(x)[0, 0] > 30


def test_binary_scores_and_delongs_interval():
    generator = np.random.default_rng(0)
    fits = (generator.normal(size=(300, 1)) + generator.normal(size=(300, 3))).round(1)
    y = (generator.random(300) < expit(fits[:, 0] - 1)).astype(float)
    scores, differences = scores_of(Binomial(), y, fits, 0.9)
    measures = {
        "auc": metrics.roc_auc_score,
        "log_loss": metrics.log_loss,
        "brier": metrics.brier_score_loss,
    }
    for name, measure in measures.items():
        assert scores.at[(name, "linear"), "estimate"] == pytest.approx(
            measure(y, expit(fits[:, 1]))
        )
    wins = (np.sign(fits[y == 1][:, None] - fits[y == 0]) + 1) / 2
    gain = wins[..., 0] - wins[..., 1]
    error = np.sqrt(sum(m.var(ddof=1) / len(m) for m in (gain.mean(axis=0), gain.mean(axis=1))))
    estimate, lower, _ = differences.loc["auc", "linear"]
    assert estimate == pytest.approx(gain.mean())
    assert estimate - lower == pytest.approx(ndtri(0.95) * error, rel=0.01)


def test_weighted_scores_are_those_of_scikit_learn():
    generator = np.random.default_rng(0)
    etas, weights = generator.normal(size=(200, 3)).round(1), generator.exponential(size=200)
    y, weights = (generator.logistic(size=200) < etas[:, 0]).astype(float), weights / weights.mean()
    for family, mean, peers in [
        (Gaussian(), etas[:, 0], [metrics.r2_score, metrics.root_mean_squared_error]),
        (
            Binomial(),
            expit(etas[:, 0]),
            [metrics.roc_auc_score, metrics.log_loss, metrics.brier_score_loss],
        ),
    ]:
        found = scores_of(family, y, etas, 0.95, weights)[0].xs("rule ensemble", level="model")
        expected = [peer(y, mean, sample_weight=weights) for peer in peers]
        np.testing.assert_allclose(found["estimate"], expected)


def test_intervals_of_r2_and_its_differences_cover_the_truth():
    generator, covered = np.random.default_rng(0), []
    for _ in range(300):
        signal = generator.normal(size=500)
        y, fits = signal + generator.normal(size=500), signal[:, None] * [1, 0.5, 0.8]
        scores, differences = scores_of(Gaussian(), y, fits, 0.95)
        truths = [
            (scores.loc["r2", "rule ensemble"], 0.5),
            (differences.loc["r2", "linear"], 0.125),
            (differences.loc["rmse", "linear"], 1 - np.sqrt(1.25)),
        ]
        covered.append([row["lower"] < truth < row["upper"] for row, truth in truths])
    # Three standard errors of a share of 300.
    np.testing.assert_allclose(np.mean(covered, axis=0), 0.95, atol=0.038)


def test_separation_rare_levels_and_gaps_are_told(cohort):
    X = cohort[0][["age", "sex"]].assign(site=["one", *["a", "b"] * 99, "a"])
    y = (X["age"] > 50).map({True: "case", False: "control"}).mask(X.index == X.index[5])
    model = small_model("lasso", RuleFitClassifier, event="case", missing="drop", **FIXED)
    comparison = compare_models(model, X, y, validation=2)
    notes = " ".join(comparison.notes)
    for told in ("missing outcome: 1 row", "1 held-out row had a level", "separation"):
        assert told in notes
    assert np.isfinite(comparison.scores).all().all()
    assert (comparison.scores.loc["auc", "estimate"] > 0.95).all()
    ax = comparison.plot_calibration()
    assert ax.get_xlabel() == "Predicted probability of age = case"
    ax.figure.draw_without_rendering()
    assert not ax.get_legend().get_window_extent().overlaps(ax.bbox)
    pyplot.close()
    assert not hasattr(model, "terms_")


def test_a_model_that_saw_the_test_rows_is_fitted_again(cohort):
    X, y = cohort
    saw_all, test = small_fit(X, y, "lasso"), (X[150:], y[150:])
    found = compare_models(saw_all, X[:150], y[:150], validation=test).predictions
    honest = clone(saw_all).fit(X[:150], y[:150]).predict(X[150:])
    np.testing.assert_allclose(found["rule ensemble"], honest)
    with pytest.raises(ValueError, match="50 of the 50 test rows are also training rows"):
        compare_models(saw_all, X, y, validation=test)


@pytest.mark.parametrize(
    ("validation", "message"),
    [(1, "must be"), (True, "must be"), (201, "from 2 to 200"), (0.01, "at least 10 rows")],
)
def test_a_design_that_cannot_work_is_refused(cohort, validation, message):
    with pytest.raises(ValueError, match=message):
        compare_models(small_model(), *cohort, validation=validation)


def test_too_few_events_and_the_wrong_plot_are_refused(cohort, validated):
    with pytest.raises(ValueError, match="rarer class of the outcome has 3 rows"):
        compare_models(small_model(estimator=RuleFitClassifier), cohort[0], np.arange(200) < 3)
    with pytest.raises(ValueError, match="needs predicted risks"):
        validated.plot_decision_curve()


def test_a_new_level_in_a_test_set_is_a_gap_if_the_model_imputes_those():
    X, y = mixed_cohort(160)
    options = {"missing": "impute", "unseen_levels": "impute", "rules": GivenRules(["age > 50"])}
    model = small_fit(X[:120], y[:120], "lasso", **options)
    new = X[120:].assign(sex=["other", *X["sex"][121:]])
    comparison = compare_models(model, X[:120], y[:120], validation=(new, y[120:]))
    np.testing.assert_allclose(comparison.predictions["rule ensemble"], model.predict(new))


def test_a_test_outcome_in_another_order_is_refused():
    X, y = mixed_cohort(160)
    model = small_fit(X[:120], y[:120], "lasso", rules=GivenRules(["age > 50"]))
    with pytest.raises(ValueError, match="same row labels in another order"):
        compare_models(model, X[:120], y[:120], validation=(X[120:], y[120:].sort_values()))


def test_a_pruned_model_is_validated_without_the_interactions_that_pruning_forbids():
    generator = np.random.default_rng(0)
    X = pd.DataFrame(generator.integers(2, size=(400, 3)), columns=["a", "b", "c"])
    y = X["a"] + X["b"] + generator.normal(0, 0.5, 400)
    rules = GivenRules(["a > 0 & b > 0"])
    pruned = small_fit(X, y, rules=rules, linear_terms=True).prune(X, max_terms=1)
    again = refit(pruned, usable_rows(pruned, X, y))
    assert again.terms_ == pruned.terms_


def test_a_list_of_index_pairs_is_not_taken_for_a_test_set():
    X, y = mixed_cohort(60)
    with pytest.raises(ValueError, match="a splitter or a pair"):
        compare_models(small_model("lasso"), X, y, validation=list(KFold(2).split(X)))
