"""Contrasts against a brute-force average of predictions, in every draw and for every family."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import logit

from family_cases import NAMES
from family_fits import family_fit
from pyrulefit import contrast
from pyrulefit._effects.result import ESTIMATES
from pyrulefit._estimators.base import fitted_of
from pyrulefit._terms.term import term_values
from small_fits import small_fit

WEIGHTS = np.arange(240) % 4
SCALES = {"difference": np.positive, "ratio": np.log, "odds_ratio": logit}
SHARES = ("binomial", "ordinal", "multinomial", "cox", "cox_in_full")
MEASURES = [
    *((name, "difference") for name in NAMES),
    *((name, "ratio") for name in NAMES if name != "gaussian"),
    *((name, "odds_ratio") for name in SHARES),
]


def averages(predict, X, predictor, values, weights):
    """Shape (values, draws)."""
    tables = (X.assign(**{predictor: value}) for value in values)
    return np.array([np.average(predict(table), axis=0, weights=weights) for table in tables])


def summary(draws, measure="difference", level=0.95):
    bounds = np.quantile(draws, [(1 - level) / 2, (1 + level) / 2], axis=-1)
    table = np.column_stack([draws.mean(axis=-1), *bounds])
    return table if measure == "difference" else np.exp(table)


@pytest.mark.parametrize(("name", "measure"), MEASURES)
def test_a_contrast_compares_mean_predictions_in_every_draw(name, measure):
    fit, values = family_fit(name), [0.0, -1.0, 0.5, 1.5]
    options = {"values": values, "measure": measure, "weights": WEIGHTS, "level": 0.8}
    result = contrast(fit.model, fit.X, "marker", **options, **fit.target)
    means = averages(fit.mean_draws, fit.X, "marker", values, WEIGHTS)
    draws = SCALES[measure](means[1:]) - SCALES[measure](means[0])
    assert_allclose(result._question.draws(fitted_of(fit.model))[0][0], draws, atol=1e-10)
    assert_allclose(result.table[ESTIMATES], summary(draws, measure, 0.8), atol=1e-10)
    assert_allclose(result.table["mean"], means[1:].mean(axis=1))
    assert_allclose(result.table["reference_mean"], means[0].mean())
    assert set(result.table["n_rows"]) == {180}


@pytest.mark.parametrize("name", NAMES)
def test_a_conditional_contrast_is_the_mean_change_in_the_linear_predictor(name):
    fit = family_fit(name)
    fitted = fitted_of(fit.model)
    ensemble = fitted.ensembles[fitted.family.output_position(fit.link.get("output"))]

    def predict(X):
        return ensemble.draws_at(term_values(ensemble.terms, ensemble.rows(X).x))

    means = averages(predict, fit.X, "age", [50, 30, 70], None)
    result = contrast(
        fit.model, fit.X, "age", values=[50, 30, 70], measure="conditional", **fit.link
    )
    expected = summary(means[1:] - means[0], "difference" if name == "gaussian" else "ratio")
    assert_allclose(result.table[ESTIMATES], expected, atol=1e-10)


@pytest.mark.parametrize("name", NAMES)
def test_a_named_modifier_gets_its_subgroups_and_their_differences(name):
    fit, measure = family_fit(name), "difference" if name == "gaussian" else "ratio"
    options = {"values": [False, True], "by": "region", "measure": measure, "weights": WEIGHTS}
    result = contrast(fit.model, fit.X, "smoker", **options, **fit.target)
    masks = [fit.X["region"] == region for region in result.table["subgroup"]]
    means = [averages(fit.mean_draws, fit.X, "smoker", [False, True], WEIGHTS * m) for m in masks]
    draws = np.diff(SCALES[measure](np.array(means)), axis=1)[:, 0]
    assert len(masks) == 3
    assert_allclose(result.table[ESTIMATES], summary(draws, measure), atol=1e-10)
    assert_allclose(result.between[ESTIMATES], summary(draws[1:] - draws[0], measure), atol=1e-10)
    assert not result.notes


def test_a_weight_counts_as_repeats_of_a_row_whatever_its_unit():
    model, X, *_ = family_fit("binomial")
    repeated = contrast(model, X.loc[X.index.repeat(WEIGHTS)], "smoker").table
    assert_allclose(
        contrast(model, X, "smoker", weights=1e6 * WEIGHTS).table[ESTIMATES], repeated[ESTIMATES]
    )


def test_a_lasso_gives_the_estimate_without_bounds(cohort):
    model, X = small_fit(*cohort, "lasso"), cohort[0]
    table = contrast(model, X, "income").table
    means = averages(model.predict, X, "income", ["low", "middle", "high"], None)
    assert table["value"].tolist() == ["middle", "high"]
    assert_allclose(table["estimate"], means[1:] - means[0], atol=1e-10)
    assert table[["lower", "upper"]].isna().all(axis=None)


def test_a_saved_model_gives_the_same_without_starting_r(tmp_path):
    model, X, _, target, _ = family_fit("cox_in_full")
    model.save(tmp_path / "model.rulefit")
    X.to_pickle(tmp_path / "X.pickle")
    script = f"""
import subprocess, pandas, pyrulefit
subprocess.Popen.__init__ = None
X, model = pandas.read_pickle("X.pickle"), pyrulefit.load("model.rulefit")
pyrulefit.contrast(model, X, "smoker", by="region", **{target}).between.to_pickle("found.pickle")
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    expected = contrast(model, X, "smoker", by="region", **target).between
    assert_allclose(pd.read_pickle(tmp_path / "found.pickle")[ESTIMATES], expected[ESTIMATES])
