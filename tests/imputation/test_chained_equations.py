"""Regressions on imputed tables, against the same regressions before any value was removed."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit

from family_cases import DESIGNS, ESTIMATORS, NAMES, family_case
from pyrulefit import RuleFitClassifier, RuleFitRegressor, RuleFitSurvival, Surv
from pyrulefit._imputation.chain import imputations_of
from pyrulefit._imputation.randomness import Stratified
from pyrulefit._study.regression import maximum_likelihood
from pyrulefit._study.sample import Sample
from pyrulefit._study.training_data import training_data

N = 12_000


def sample_of(X, y, model=None, **study):
    model = RuleFitRegressor() if model is None else model
    data = training_data(X, y, "impute", getattr(model, "event", None), **study)
    family = model._family_in_study(data.outcome, data.x, data.study)
    return Sample(data.schema, data.x, family.code(data.outcome), family, data.study)


def imputed(sample, size=4):
    return list(imputations_of(sample, (), 0, size))


def slopes(sample, tables, design=lambda x: x):
    return np.mean([maximum_likelihood(sample, design(x)).coef[0] for x in tables], axis=0)


def cohort():
    generator = np.random.default_rng(0)
    X = pd.DataFrame(generator.normal(size=(N, 3)), columns=["z", "u", "v"])
    X["a"] = 1.0 * (X["z"] + generator.logistic(size=N) > 0)
    return X, X["a"] + X["z"] + 0.5 * (X["u"] + X["v"]), generator


def with_gaps(X, names, driver, generator):
    """About 35% of each column is removed, more often where the ``driver`` is high."""
    chances = expit(np.asarray((driver - driver.mean()) / driver.std()) * 0.7 - 0.7)
    return X.assign(**{name: X[name].mask(generator.random(len(X)) < chances) for name in names})


@pytest.mark.parametrize("names", ["a", "z", "az"])
@pytest.mark.parametrize("family", ["gaussian", "binomial", "cox"])
def test_a_linear_effect_is_not_attenuated(family, names):
    X, eta, generator = cohort()
    model, y = ESTIMATORS[family](), eta + 0.7 * generator.normal(size=N)
    driver = y
    if family == "binomial":
        y = driver = 1.0 * (eta + generator.logistic(size=N) > 0)
    elif family == "cox":
        time, lost = generator.exponential(size=(2, N)) * [np.exp(-eta), np.ones(N)]
        y, driver = Surv(np.minimum(time, lost), time < lost), 1.0 * (time < lost)
    sample = sample_of(with_gaps(X, names, driver, generator), y, model)
    full = maximum_likelihood(sample, X.to_numpy())
    # With under half of the information missing, the difference has less than this SD.
    errors = np.sqrt(full.covariance.diagonal()[1:]) * (0.7 if family == "gaussian" else 1)
    assert (np.abs(slopes(sample, imputed(sample)) - full.coef[0]) < 3 * errors).all()


@pytest.mark.parametrize("name", ["a", "z"])
def test_the_outcome_keeps_its_curve_and_its_interaction(name):
    def design(x):
        return np.c_[x, x[:, 0] ** 2, x[:, 0] * x[:, 3], x[:, 0] * x[:, 1]]

    X, eta, generator = cohort()
    y = eta + 0.5 * X["z"] * (X["z"] + 2 * X["a"] + X["u"]) + generator.normal(size=N)
    sample = sample_of(with_gaps(X, name, X["v"], generator), y)
    full = slopes(sample, [X.to_numpy()], design)
    assert_allclose(slopes(sample, imputed(sample), design), full, atol=0.05)


def test_skewed_and_uneven_noise_attenuates_nothing():
    X, eta, generator = cohort()
    y = eta + 0.5 * (generator.lognormal(0, 0.8, N) - np.exp(0.32)) * np.exp(0.3 * X["z"])
    sample = sample_of(with_gaps(X, "az", X["v"], generator), y)
    assert_allclose(slopes(sample, imputed(sample)), slopes(sample, [X.to_numpy()]), atol=0.04)


@pytest.mark.parametrize("name", ["z", "square"])
def test_a_curve_between_two_predictors_is_kept(name):
    X, _, generator = cohort()
    X["square"] = X["z"] ** 2 + 0.5 * generator.normal(size=N)
    gappy = with_gaps(X, [name], X["v"], generator)
    x = imputed(sample_of(gappy, generator.normal(size=N)), 1)[0][gappy[name].isna()]
    true = np.corrcoef(X["z"] ** 2, X["square"])[0, 1]
    assert np.corrcoef(x[:, 0] ** 2, x[:, 4])[0, 1] == pytest.approx(true, abs=0.04)


def test_levels_of_a_factor_keep_their_effects_and_zeros_their_share():
    X, eta, generator = cohort()
    codes = np.argmax(np.outer(X["z"], [0, 1, -1, 0]) + generator.gumbel(size=(N, 4)), axis=1)
    X["dose"] = generator.exponential(size=N) * (X["u"] + generator.normal(size=N) > 0)
    y = eta + np.array([0, 1, -1, 2])[codes] + X["dose"] + generator.normal(size=N)
    X["site"] = np.array(list("pqrs"))[codes]
    sample = sample_of(with_gaps(X, ["site", "dose"], y, generator), y)
    tables, full = imputed(sample), sample.schema.encode(X)

    def design(x):
        return np.c_[x[:, :5], x[:, 5:] == [1, 2, 3]]

    assert_allclose(slopes(sample, tables, design), slopes(sample, [full], design), atol=0.06)
    assert np.mean([x[:, 4] == 0 for x in tables]) == pytest.approx(
        np.mean(X["dose"] == 0), abs=0.01
    )


def test_gaps_that_go_with_informative_weights_bias_no_weighted_estimate():
    X, eta, generator = cohort()
    weights = np.where(generator.random(N) < 0.3, 6.0, 1.0)
    X["z"] += weights / 6
    y = eta + X["z"] * (weights > 1) + generator.normal(size=N)
    sample = sample_of(with_gaps(X, "z", weights, generator), y, sample_weight=weights)
    tables = imputed(sample)
    assert_allclose(slopes(sample, tables), slopes(sample, [X.to_numpy()]), atol=0.05)
    assert sample.mean(np.mean(tables, axis=0)[:, 0]) == pytest.approx(
        sample.mean(X["z"]), abs=0.02
    )


@pytest.mark.parametrize("size", [3, 60])
@pytest.mark.parametrize("lost", ["rows", "clusters"])
def test_effects_within_and_between_clusters_are_both_kept(size, lost):
    X, _, generator = cohort()
    clusters = np.arange(N) // size

    def design(x):
        means = x[:, 0].reshape(-1, size).mean(axis=1)[clusters]
        return np.c_[x[:, 0] - means, means]

    level, own = generator.normal(size=(2, N))[:, clusters]
    y = X["z"] - level + 0.5 * own + generator.normal(size=N)
    X["z"] += level
    is_gap = (generator.random(N) < 0.35)[clusters if lost == "clusters" else slice(None)]
    sample = sample_of(X.assign(z=X["z"].mask(is_gap)), y, clusters=clusters)
    found, full = slopes(sample, imputed(sample), design), slopes(sample, [X.to_numpy()], design)
    assert found[0] == pytest.approx(full[0], abs=0.03)
    assert found[1] == pytest.approx(full[1], abs=3 * np.sqrt(0.35 * size / N))


def test_a_clusters_own_value_is_the_same_in_all_its_rows():
    X, eta, generator = cohort()
    person = np.arange(N) // 4
    X["height"] = generator.normal(size=N)[person]
    y = eta + X["height"] + generator.normal(size=N)[person] + generator.normal(size=N)
    is_known = (generator.random(N) < 0.65)[person]
    gappy = X.assign(height=X["height"].where(is_known & (np.arange(N) % 4 == 0)))
    sample = sample_of(gappy, y, clusters=person)
    tables = imputed(sample)
    for x in tables:
        assert not np.ptp(x[:, 4].reshape(-1, 4), axis=1).any()
        assert_array_equal(x[is_known, 4], X["height"][is_known])
    assert_allclose(slopes(sample, tables), slopes(sample, [X.to_numpy()]), atol=0.05)


def test_a_persons_own_value_is_the_same_in_all_their_intervals():
    X, eta, generator = cohort()
    X, time = X[:4000], generator.exponential(np.exp(-eta[:4000]))
    gappy = with_gaps(X, "z", 1.0 * (time < 2), generator)
    person = np.repeat(np.arange(4000), np.ceil(2 * time.clip(max=2)).astype(int))
    start = pd.Series(person).groupby(person).cumcount().to_numpy() / 2
    y = Surv(np.minimum(time[person], start + 0.5), time[person] <= start + 0.5, start, id=person)
    noise = generator.normal(size=len(person))
    full, rows = (t.iloc[person].assign(noise=noise).reset_index(drop=True) for t in (X, gappy))
    sample = sample_of(rows, y, RuleFitSurvival())
    tables = imputed(sample)
    assert all(pd.Series(x[:, 0]).groupby(person).nunique().max() == 1 for x in tables)
    assert_allclose(slopes(sample, tables), slopes(sample, [full.to_numpy()]), atol=0.07)


def test_an_odds_ratio_within_matched_sets_is_kept():
    X, _, generator = cohort()
    sets = np.arange(N) // 3
    X["z"] += generator.normal(size=N)[sets]
    utility = (X["a"] + 0.7 * X["z"] + generator.gumbel(size=N)).to_numpy().reshape(-1, 3)
    y = 1 * (utility == utility.max(axis=1, keepdims=True)).ravel()
    sample = sample_of(with_gaps(X, "z", y, generator), y, RuleFitClassifier(), clusters=sets)
    assert sample.is_matched
    # Gaps that go with the outcome alone leave the odds ratios of the complete rows unbiased.
    complete = sample.take(np.flatnonzero(~np.isnan(sample.x[:, 0])))
    expected = slopes(complete, [complete.x])[0]
    assert slopes(sample, imputed(sample))[0] == pytest.approx(expected, abs=0.05)


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("name", NAMES)
def test_every_family_and_design_imputes_only_observed_values(name, design):
    case = family_case(name)
    X = case.X.astype({"smoker": "boolean"}).assign(constant=1.0)
    X = X.mask(np.random.default_rng(1).random(X.shape) < 0.2)
    sample = sample_of(X, case.y, case.model(), **case.arguments(*DESIGNS[design]))
    for x in imputed(sample, 2):
        assert all(np.isin(own, given).all() for own, given in zip(x.T, sample.x.T, strict=True))


def test_the_imputations_share_out_each_random_number_evenly():
    uniforms = np.array([Stratified(0, number, 8).uniforms(4000) for number in range(8)])
    assert (np.arange(8) == np.sort(np.floor(8 * uniforms), axis=0).T).all()
    assert_allclose(np.quantile(uniforms[3], [0.1, 0.5, 0.9]), [0.1, 0.5, 0.9], atol=0.03)
