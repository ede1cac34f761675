"""The corrected sandwich and its degrees of freedom, against live R and numerical integration."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.integrate import quad
from scipy.special import expit, log_expit
from scipy.stats import norm

from pyrulefit._data import chunks
from pyrulefit._data.schema import Schema
from pyrulefit._families import Binomial, Gaussian, Poisson
from pyrulefit._families.family import Point
from pyrulefit._study.effects import Effects
from pyrulefit._study.regression import maximum_likelihood
from pyrulefit._study.sample import Sample
from pyrulefit._study.study import Study
from pyrulefit._study.units import Matrix
from pyrulefit._study.variance import Variance, error_of_mean
from r_oracle import r_numbers

SIZES = [3, 5, 8, 8, 12, 15, 20, 20, 25, 30, 40, 54]
COLUMNS = ["arm", "level", "own"]


@pytest.fixture(scope="module")
def table():
    generator, cluster = np.random.default_rng(0), np.repeat(np.arange(len(SIZES)), SIZES)
    cluster = generator.permutation(cluster)
    level, effect, slope = generator.normal(size=(3, len(SIZES)))[:, cluster]
    own, noise = generator.normal(size=(2, len(cluster)))
    eta = 0.4 * effect + 0.3 * slope * own
    outcomes = {"y": eta + noise, "count": generator.poisson(np.exp(1 + eta))}
    columns = {"cluster": cluster, "arm": cluster % 2, "level": level, "own": own}
    return pd.DataFrame(columns | outcomes)


def study_of(table, *, is_clustered):
    if not is_clustered:
        return Study()
    return Study(None, table["cluster"].to_numpy(), np.zeros(len(SIZES), int), is_clustered=True)


def errors_and_freedom(table, family, outcome, study):
    x = table[COLUMNS].to_numpy(float)
    y = table[outcome].to_numpy(float)
    sample = Sample(Schema.infer(table[COLUMNS]), x, y, family, study)
    fit, design = maximum_likelihood(sample, x), Matrix.of(np.c_[np.ones(len(x)), x])
    variance = Variance.at(sample, fit.at, {}).corrected(design)
    sandwich = fit.covariance @ variance.covariance(design) @ fit.covariance
    contrasts = variance.of_contrasts(design, fit.covariance, fit.covariance.diagonal())
    return np.sqrt(sandwich.diagonal()), contrasts


def in_r(table, call, folder):
    table.to_csv(folder / "rows.csv", index=False)
    return r_numbers(f'd <- read.csv("rows.csv")\n{call}', cwd=folder)


@pytest.mark.parametrize("is_clustered", [True, False])
def test_it_is_the_cr2_of_estimatr(table, is_clustered, tmp_path):
    clusters = ", clusters = cluster" if is_clustered else ", clusters = seq_len(nrow(d))"
    call = f"fit <- estimatr::lm_robust(y ~ arm + level + own, d{clusters})\n"
    theirs, freedom = in_r(table, call + "c(fit$std.error, fit$df)", tmp_path).reshape(2, -1)
    study = study_of(table, is_clustered=is_clustered)
    errors, contrasts = errors_and_freedom(table, Gaussian(), "y", study)
    assert_allclose(errors, theirs, rtol=2e-3)
    # R's degrees of freedom assume independent errors, and ours the estimated correlation.
    is_trusted = contrasts.trust == 1
    assert_allclose(contrasts.freedom[is_trusted], freedom[is_trusted], rtol=0.3)
    assert is_trusted[-1]


def test_for_counts_it_is_the_hc2_of_vcovcl(table, tmp_path):
    fit = "glm(count ~ arm + level + own, poisson, d)"
    call = f'sqrt(diag(sandwich::vcovCL({fit}, d$cluster, type = "HC2")))'
    errors, _ = errors_and_freedom(table, Poisson(), "count", study_of(table, is_clustered=True))
    assert_allclose(errors, in_r(table, call, tmp_path), rtol=0.05)


def test_batches_of_clusters_give_the_same_as_the_whole(table, monkeypatch):
    study = study_of(table, is_clustered=True)
    errors, contrasts = errors_and_freedom(table, Poisson(), "count", study)
    monkeypatch.setattr(chunks, "_CELLS_PER_CHUNK", 150)
    again, in_batches = errors_and_freedom(table, Poisson(), "count", study)
    assert_allclose(again, errors, rtol=1e-4)
    assert_allclose(in_batches, contrasts, rtol=1e-3, atol=1e-9)


def test_the_error_of_a_mean_is_that_of_a_regression_on_a_constant(table, tmp_path):
    call = "fit <- estimatr::lm_robust(y ~ 1, d, clusters = cluster)\nc(fit$std.error, fit$df)"
    found = error_of_mean(study_of(table, is_clustered=True), table["y"].to_numpy())
    assert_allclose(found, in_r(table, call, tmp_path), rtol=1e-6)


def test_a_stratified_mean_has_the_freedom_of_its_simulated_variance():
    generator, units = np.random.default_rng(0), np.arange(40)
    weights = generator.lognormal(0, 0.7, 40)
    study = Study(weights / weights.mean(), units, units // 2, is_stratified=True)
    errors = [error_of_mean(study, generator.normal(size=40)) for _ in range(4000)]
    variances = np.square([error.standard_error for error in errors])
    assert errors[0].freedom == pytest.approx(2 * variances.mean() ** 2 / variances.var(), rel=0.15)


def test_random_intercepts_are_integrated_out_of_the_score(table):
    x, y, sd = table["own"].to_numpy(), 1.0 * (table["y"].to_numpy() > 0.5), 2.0
    study = study_of(table, is_clustered=True)

    def log_likelihood(slope):
        def of_cluster(rows):
            def density(z):
                signed = (2 * y[rows] - 1) * (slope * x[rows] + sd * z)
                return norm.pdf(z) * np.exp(log_expit(signed).sum() + 0.6 * rows.sum())

            return np.log(quad(density, -7, 7, points=[-1, 0, 1], epsabs=0, epsrel=1e-11)[0])

        return sum(of_cluster(study.clusters == k) for k in range(len(SIZES)))

    schema, mixed = Schema.infer(table[["own"]]), Effects("mixed")
    sample = Sample(schema, x[:, None], y, Binomial((0, 1), 1), study, effects=mixed)
    variance = Variance.at(sample, Point(0.3 * x[None]), {"cluster_sd": np.array([sd])})
    score, information = variance.derivatives(Matrix.of(x[:, None]))
    below, at, above = map(log_likelihood, (0.29, 0.3, 0.31))
    assert score[0] == pytest.approx((above - below) / 0.02, rel=1e-3)
    assert information[0, 0] == pytest.approx((2 * at - above - below) / 1e-4, rel=0.01)
    assert abs(score[0] - x @ (y - expit(0.3 * x))) > 0.5
