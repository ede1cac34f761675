"""Co-data, unpenalized terms and global scales."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning

from pyrulefit import (
    ConditionalTrees,
    GivenRules,
    Horseshoe,
    InformativeHorseshoe,
    Lasso,
    RuleFitClassifier,
)
from pyrulefit._shrinkage import informative
from small_fits import SHORT, mixed_cohort, small_fit

X, Y = mixed_cohort()
FEW = X[["age", "sex", "visits"]]
RULES = [GivenRules(["age > 50", 'visits <= 2 & sex == "male"']), GivenRules(["visits > 4"])]
KNOWN = pd.DataFrame(
    {"p": [0.9, 0.1, 0.2, np.nan], "field": ["habit", "body", "body", None]},
    index=["visits", "age", "sex", "unused"],
)
LONG = {"chains": 1, "draws": 1000, "warmup": 100}


def codata_sent(codata, monkeypatch):
    """The co-data of the terms age, sex and visits, then of the three rules, as R gets them."""
    sent, call = {}, informative.Run.call

    def record(run, function, **arguments):
        sent.update(arguments["prior"])
        return call(run, function, **arguments)

    monkeypatch.setattr(informative.Run, "call", record)
    small_fit(FEW, Y, InformativeHorseshoe(codata=codata, **SHORT), rules=RULES)
    assert not sent["codata"][0].any(), "The intercept has no co-data."
    return sent["codata"][1:].T, sent["source"]


def test_built_in_codata_describe_each_term(monkeypatch):
    columns, source = codata_sent(("kind", "depth", "support", "source"), monkeypatch)
    fired = [X["age"] > 50, (X["visits"] <= 2) & (X["sex"] == "male"), X["visits"] > 4]
    kind = [[1, 1, 1, 0, 0, 0], [0, 0, 0, 1, 1, 1]]
    depth = [[1, 1, 1, 1, 0, 1], [0, 0, 0, 0, 1, 0]]
    support = [1, 1, 1, *(min(rows.mean(), 1 - rows.mean()) for rows in fired)]
    grower = [[1, 1, 1, 0, 0, 0], [0, 0, 0, 1, 1, 0], [0, 0, 0, 0, 0, 1]]
    assert_allclose(columns, [*kind, *depth, support, *grower])
    assert_array_equal(source, [1, 1, 2, 2, 3, 4, 4, 4])


def test_a_rule_takes_the_mean_of_its_predictors_codata(monkeypatch):
    columns, source = codata_sent([KNOWN, KNOWN["p"]], monkeypatch)
    p, body = [0.1, 0.2, 0.9, 0.1, 0.55, 0.9], np.array([1, 1, 0, 1, 0.5, 0])
    assert_allclose(columns, [p, body, 1 - body, p])
    assert_array_equal(source, [1, 1, 1, 2])


def test_good_codata_beat_shuffled_codata():
    generator = np.random.default_rng(0)
    table = pd.DataFrame(generator.normal(size=(100, 80))).add_prefix("x")
    truth = np.where(np.arange(80) < 15, 1.0, 0)
    y = table @ truth + generator.normal(0, 2, 100)

    def error(known):
        codata = pd.DataFrame({"known": known > 0}, index=table.columns).astype(str)
        shrinkage = InformativeHorseshoe(codata=codata, noise_prior=(0.01, 0.01), **LONG)
        model = small_fit(table, y, shrinkage, rules=GivenRules([]), winsorize=0)
        return np.sum((model.coef_ - truth) ** 2)

    assert error(truth) < 0.7 * error(generator.permutation(truth))


@pytest.mark.parametrize(
    ("codata", "message"),
    [
        ((), "codata is empty"),
        ("size", "must be one of 'kind', 'depth', 'support', 'source'"),
        (KNOWN.drop("age"), "one row for each predictor, and has none or several for 'age'"),
        (pd.concat([KNOWN, KNOWN[:1]]), "none or several for 'visits'"),
        (KNOWN.replace(0.1, np.nan), "missing or infinite"),
        (KNOWN.replace(0.1, np.inf), "missing or infinite"),
    ],
)
def test_bad_codata_are_refused(codata, message):
    with pytest.raises(ValueError, match=message):
        small_fit(FEW, Y, InformativeHorseshoe(codata=codata, **SHORT))


def test_with_every_term_unpenalized_the_horseshoe_is_least_squares():
    ols = sm.OLS(Y, sm.add_constant(pd.get_dummies(FEW, drop_first=True).astype(float))).fit()
    order = ["age", "sex_male", "visits"]
    options = {"rules": GivenRules([]), "unpenalized": list(FEW), "winsorize": 0}
    model = small_fit(FEW, Y, Horseshoe(chains=1, draws=4000, warmup=10), **options)
    table, se = model.summary().sort_index(), ols.bse[order].to_numpy()
    # Four Monte Carlo standard errors of a mean, and of a 2.5% quantile, of 4,000 draws.
    assert_allclose((model.coef_ - ols.params[order]) / se, 0, atol=0.065)
    assert_allclose(
        (table[["lower", "upper"]] - ols.conf_int().loc[order].values).T / se, 0, atol=0.18
    )
    assert_allclose(small_fit(FEW, Y, "lasso", **options).coef_, ols.params[order], atol=1e-10)


def test_with_every_term_unpenalized_the_lasso_is_logistic_regression():
    table, y = X[["age", "visits"]].astype(float), Y > 5
    options = {"rules": GivenRules([]), "unpenalized": list(table), "winsorize": 0}
    model = small_fit(table, y, "lasso", RuleFitClassifier, **options)
    expected = sm.Logit(y, sm.add_constant(table)).fit(disp=False).params
    assert_allclose([model.intercept_, *model.coef_], expected, atol=1e-6)


@pytest.mark.parametrize("shrinkage", [Lasso(), Horseshoe(**LONG), InformativeHorseshoe(**LONG)])
def test_a_weak_exposure_is_shrunk_unless_unpenalized(shrinkage):
    generator = np.random.default_rng(0)
    # Orthonormal columns make the least-squares slope exactly 0.1, at 1.4 standard errors.
    basis = np.linalg.qr(np.c_[np.ones(200), generator.normal(size=(200, 32))])[0] * np.sqrt(200)
    table = pd.DataFrame(basis[:, 2:]).add_prefix("x")
    y = 0.1 * table["x0"] + table["x1"] + basis[:, 1]
    options = {"rules": GivenRules([]), "winsorize": 0}
    free = small_fit(table, y, shrinkage, unpenalized="x0", **options)
    assert free.coef_[0] == pytest.approx(0.1, abs=0.01)
    assert free.summary(max_terms=1)["term"].tolist() == ["x0, per unit"]
    assert small_fit(table, y, shrinkage, **options).coef_[0] < 0.06


def test_an_unpenalized_factor_keeps_its_dummies_without_other_linear_terms():
    model = small_fit(X, Y, linear_terms=False, unpenalized=["region"])
    assert model.terms_[: -len(model.rules_)] == [
        f'region %in% c("{r}")' for r in ("south", "west")
    ]


def test_a_scale_for_each_kind_shrinks_needless_rules_harder():
    generator = np.random.default_rng(0)
    table = pd.DataFrame(generator.normal(size=(300, 20))).add_prefix("x")
    y = table.sum(axis=1) + generator.normal(0, 3, 300)
    rules = GivenRules([f"{name} > {cut}" for name in table for cut in (-0.5, 0.5)])
    shared, by_kind = (
        small_fit(table, y, Horseshoe(global_scale=scale, **LONG), rules=rules, winsorize=0).coef_
        for scale in ("shared", "kind")
    )
    assert np.abs(by_kind[20:]).sum() < 0.6 * np.abs(shared[20:]).sum()
    assert np.abs(by_kind[:20] - 1).mean() < np.abs(shared[:20] - 1).mean()


@pytest.mark.parametrize("method", ["gibbs", "variational"])
def test_rule_sets_with_and_without_rules_can_be_pooled(method):
    noise = np.random.default_rng(0).normal(size=len(X))
    shrinkage = InformativeHorseshoe(method=method, max_iter=5, tol=0, chains=2, draws=20, warmup=5)
    options = {"rules": ConditionalTrees(n_trees=1, alpha=0.2), "linear_terms": False}
    model = small_fit(X, noise, shrinkage, n_rule_sets=6, **options)
    assert {len(rule_set.places) > 0 for rule_set in model._ensemble.rule_sets} == {False, True}
    assert model.coef_draws_.shape == (6 * 2 * 20, len(model.terms_))


def test_a_variational_fit_that_stops_early_says_so():
    with pytest.warns(ConvergenceWarning, match="after 2 sweeps. Raise max_iter"):
        small_fit(X, Y, InformativeHorseshoe(method="variational", max_iter=2, **SHORT))


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"unpenalized": ["weight"]}, "unpenalized names 'weight', which is not a predictor"),
        ({"unpenalized": ["age", "months"]}, "'age', 'months' are collinear"),
        ({"shrinkage": Horseshoe(global_scale="each")}, "global_scale must be one of"),
        ({"shrinkage": Horseshoe(eta=-1)}, "eta must be a number"),
        ({"shrinkage": Horseshoe(draws=1e3)}, "draws must be a whole number"),
        ({"shrinkage": InformativeHorseshoe(noise_prior=1)}, r"must be \(shape, rate\)"),
        ({"shrinkage": Lasso(n_folds=2)}, "n_folds must be a whole number of at least 3"),
        ({"shrinkage": Lasso}, "or an object such as Lasso()"),
        ({"winsorize": 0.5}, "the share clipped in each tail"),
        ({"n_jobs": 0}, "n_jobs must be a number of cores"),
        ({"n_rule_sets": 0}, "n_rule_sets"),
        ({"missing": "mean"}, "missing must be one of 'raise', 'drop', 'impute'"),
        ({"random_state": -1}, "random_state must be a whole number"),
    ],
)
def test_a_bad_option_is_named(params, message):
    with pytest.raises(ValueError, match=message):
        small_fit(X.assign(months=12 * X["age"]), Y, **params)
