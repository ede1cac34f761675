"""Clustered studies whose right answer is a regression on cluster means, or within clusters."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy.special import expit
from scipy.stats import binom

from pyrulefit import RuleFitClassifier, RuleFitRegressor, RuleFitSurvival, Surv, contrast, explain
from pyrulefit._data.errors import InputError
from pyrulefit._data.schema import Schema
from pyrulefit._estimators.base import fitted_of
from pyrulefit._fit import pilot
from pyrulefit._study.sample import Sample
from pyrulefit._study.study import Study
from pyrulefit._terms.design import Design

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

CHEAP = {"n_rule_sets": 2, "random_state": 1}


def centres(seed, n_centres, size):
    """Only z has an effect. The arm, k0 and k1 are constant within a centre."""
    generator, centre = np.random.default_rng(seed), np.arange(n_centres).repeat(size)
    k0, k1, own = generator.normal(size=(3, n_centres))[:, centre]
    z = generator.normal(size=len(centre))
    X = pd.DataFrame({"z": z, "arm": centre % 2, "k0": k0, "k1": k1})
    return generator, X, centre, 0.4 * z + 0.5 * own


def bounds(model, X, name, **options):
    return contrast(model, X, name, **options).table.iloc[0][["estimate", "lower", "upper"]]


def assert_is_interval(found, estimate, lower, upper, tolerance=0.15):
    assert found["estimate"] == pytest.approx(estimate, abs=tolerance * (upper - lower) / 2)
    assert found["upper"] - found["lower"] == pytest.approx(upper - lower, rel=tolerance)


def interval_of(fit, name):
    return fit.params[name], *fit.conf_int().loc[name]


@pytest.mark.parametrize("outcome", ["weighted", "counts", "survival"])
def test_noise_that_is_constant_within_centres_is_rarely_named(outcome):
    n_sets, n_named = 12, 0
    for seed in range(n_sets):
        generator, X, centre, eta = centres(seed, 30, 20)
        model, weights = RuleFitRegressor(n_rule_sets=1, random_state=seed), None
        if outcome == "weighted":
            y, weights = generator.normal(eta), generator.uniform(0.7, 1.3, len(X))
        elif outcome == "counts":
            y, model.family = generator.poisson(np.exp(0.5 + eta)), "poisson"
        else:
            model = RuleFitSurvival(n_rule_sets=1, random_state=seed)
            y = Surv(generator.exponential(np.exp(-eta)), np.ones(len(X)))
        matters = explain(model.fit(X, y, weights, clusters=centre), X[:5]).verdict()["matters"]
        assert matters["z"]
        n_named += matters.drop("z").any()
    assert n_named <= binom.ppf(0.99, n_sets, 0.05)


@pytest.mark.parametrize("n_centres", [8, 20, 60])
def test_a_cluster_trial_is_a_regression_on_the_cluster_means(n_centres):
    generator, X, centre, eta = centres(n_centres, n_centres, 30)
    X, y = X[["z", "arm"]], generator.normal(eta)
    model = RuleFitRegressor(exposure="arm", **CHEAP).fit(X, y, clusters=centre)
    means = X.assign(y=y - 0.4 * X["z"]).groupby(centre).mean()
    right = sm.OLS(means["y"], sm.add_constant(means[["arm"]])).fit()
    assert_is_interval(bounds(model, X, "arm"), *interval_of(right, "arm"))
    assert fitted_of(model).record.effects.label("arm") == "between clusters"


def test_the_clusters_own_predictors_get_terms_by_their_number():
    def cuts_and_curve(n_people, n_visits):
        generator, X, person, eta = centres(0, n_people, n_visits)
        y = generator.normal(eta + 0.5 * X["k0"] ** 2)
        model = RuleFitRegressor(**CHEAP).fit(X, y, clusters=person)
        found, truth = explain(model, X).values["k0"], 0.5 * X["k0"] ** 2
        explained = 1 - np.var(found - truth) / truth.var()
        return sum("k0" in term for term in model.terms_ if "z" not in term), explained

    assert cuts_and_curve(12, 100)[0] == 1
    assert cuts_and_curve(400, 3)[1] > 0.9


def one_arm_of(n_exposed, seed):
    generator, X, centre, eta = centres(seed, 20, 30)
    X = X[["z"]].assign(exposed=1 * (centre < n_exposed))
    model = RuleFitRegressor(family="poisson", rules=[], exposure="exposed", random_state=seed)
    return model, X, generator.poisson(np.exp(0.5 + eta)), centre


def test_one_exposed_cluster_is_refused():
    model, X, y, centre = one_arm_of(1, 0)
    with pytest.raises(InputError, match="Only one cluster has 'exposed' = 1"):
        model.fit(X, y, clusters=centre)
    with pytest.raises(InputError, match="Only one cluster has 'exposed' = 1"):
        contrast(model.set_params(exposure=None).fit(X, y, clusters=centre), X, "exposed")


def test_two_exposed_clusters_give_an_interval_that_holds():
    n_sets, n_missed = 30, 0
    for seed in range(n_sets):
        model, X, y, centre = one_arm_of(2, seed)
        found = bounds(model.fit(X, y, clusters=centre), X, "exposed", measure="conditional")
        n_missed += not found["lower"] < 1 < found["upper"]
    assert n_missed <= binom.ppf(0.99, n_sets, 0.05)


@pytest.fixture(scope="module")
def confounded():
    """People's own levels raise both the exposure and the outcome. It has no effect itself."""
    generator, person = np.random.default_rng(0), np.arange(1200) // 4
    own = generator.normal(size=300)[person]
    X = pd.DataFrame(generator.normal(size=(1200, 2)), columns=["a", "z"]) + own[:, None] * [1, 0]
    return generator, X, person, 0.5 * X["z"] + own


@pytest.mark.parametrize("effects", ["auto", "within"])
def test_an_effect_within_clusters_is_that_with_fixed_effects(confounded, effects):
    _, X, person, eta = confounded
    y = eta + np.random.default_rng(1).normal(size=len(X))
    model = RuleFitRegressor(
        rules=[], exposure="a", unpenalized=["z"], effects=effects, winsorize=0
    )
    model.set_params(random_state=0).fit(X, y, clusters=person)
    centred = X.assign(y=y) - X.assign(y=y).groupby(person).transform("mean")
    right = (
        sm.OLS(centred["y"], centred[["a", "z"]])
        .fit()
        .get_robustcov_results("cluster", groups=person)
    )
    found = bounds(model, X, "a", values=[0, 1])
    assert_is_interval(found, right.params[0], *right.conf_int()[0], tolerance=0.1)


@pytest.mark.parametrize("family", ["gaussian", "poisson", "binomial", "ordinal", "cox"])
def test_what_a_person_shares_confounds_only_the_population_effect(confounded, family):
    (_, X, person, eta), generator = confounded, np.random.default_rng(2)
    latent = eta + generator.logistic(size=len(X))
    model, y = {
        "gaussian": (RuleFitRegressor(), generator.normal(eta)),
        "poisson": (RuleFitRegressor(family="poisson"), generator.poisson(np.exp(eta / 2))),
        "binomial": (RuleFitClassifier(), latent > 0),
        "ordinal": (RuleFitClassifier(family="ordinal"), np.digitize(latent, [-1, 1])),
        "cox": (RuleFitSurvival(), Surv(generator.exponential(np.exp(-eta)), np.ones(len(X)))),
    }[family]
    options, none = (
        {"values": [-1, 1], "measure": "conditional", "level": 0.995},
        family != "gaussian",
    )
    for effects, is_confounded in ("auto", False), ("population", True):
        model.set_params(exposure="a", effects=effects, **CHEAP).fit(X, y, clusters=person)
        found = bounds(model, X, "a", **options)
        assert (not found["lower"] < none < found["upper"]) == is_confounded
        assert explain(model, X[:5]).verdict(0.995)["matters"]["a"] == is_confounded


def test_a_hazard_ratio_within_twins_is_not_inflated():
    generator, pair = np.random.default_rng(0), np.arange(2000) // 2
    X = pd.DataFrame({"a": generator.integers(2, size=2000), "z": generator.normal(size=2000)})
    onset, end = generator.exponential([np.exp(-X["a"] - 0.3 * X["z"]), np.full(2000, 2.0)])
    time, event = np.minimum(onset, end), onset < end
    model = RuleFitSurvival(rules=[], exposure="a", periods=None, random_state=0)
    found = bounds(model.fit(X, Surv(time, event), clusters=pair), X, "a", measure="conditional")
    cox = sm.PHReg(time, X.assign(mean=X["a"].groupby(pair).transform("mean")), event).fit()
    assert np.log(found["estimate"]) == pytest.approx(cox.params[0], abs=0.3 * cox.bse[0])


def test_a_rate_ratio_within_pairs_holds_for_overdispersed_counts():
    generator, pair = np.random.default_rng(0), np.arange(3000) // 2
    X = pd.DataFrame({"a": generator.integers(2, size=3000), "z": generator.normal(size=3000)})
    y = generator.negative_binomial(1, 1 / (1 + np.exp(1 + X["a"] + 0.3 * X["z"])))
    model = RuleFitRegressor(family="negative_binomial", rules=[], exposure="a", random_state=0)
    found = bounds(model.fit(X, y, clusters=pair), X, "a", measure="conditional")
    assert found["lower"] < np.e < found["upper"]


def test_a_propensity_score_within_clusters_has_none_of_the_clusters_own_terms(monkeypatch):
    generator, X, centre, signal = centres(0, 150, 3)
    X, scores, add_sum = X.assign(a=generator.normal(size=len(X))), [], Design.add_sum

    def recorded(design, terms, **options):
        scores.extend([terms.weights] if options.get("is_within") else [])
        add_sum(design, terms, **options)

    monkeypatch.setattr(Design, "add_sum", recorded)
    y = signal + generator.normal(size=len(X))
    RuleFitRegressor(exposure="a", **CHEAP).fit(X, y, clusters=centre)
    assert scores
    assert all(X.columns.get_loc("z") in term.columns for score in scores for term in score)


def test_leaving_out_the_contextual_effect_keeps_the_mean_prediction(confounded):
    (_, X, person, eta), generator = confounded, np.random.default_rng(3)
    y = generator.poisson(np.exp(eta))
    model = RuleFitRegressor(family="poisson", exposure="a", **CHEAP).fit(X, y, clusters=person)
    error = pd.Series(y).groupby(person).mean().sem()
    assert model.predict(X).mean() == pytest.approx(y.mean(), abs=error / 5)
    is_case = generator.random(len(X)) < expit(eta - 2)
    model = RuleFitClassifier(exposure="a", **CHEAP).fit(X, is_case, clusters=person)
    error = pd.Series(is_case).groupby(person).mean().sem()
    assert model.predict_proba(X)[:, 1].mean() == pytest.approx(is_case.mean(), abs=error / 5)


def test_a_before_after_trial_does_not_count_its_effect_again_for_the_arm():
    generator, person = np.random.default_rng(0), np.arange(800) // 2
    X = pd.DataFrame({"arm": person % 2, "after": np.arange(800) % 2})
    X["treated"] = X["arm"] * X["after"]
    y = 2 * X["treated"] + generator.normal(size=400)[person] + generator.normal(0, 0.5, 800)
    model = RuleFitRegressor(rules=[], exposure="treated", unpenalized=["arm", "after"])
    model.set_params(random_state=0).fit(X, y, clusters=person)
    assert_allclose(
        model.predict(X), y.groupby([X["arm"], X["after"]]).transform("mean"), atol=0.01
    )


@pytest.mark.parametrize("fault", ["slopes vary", "uneven noise"])
def test_random_intercepts_do_not_narrow_an_interval_that_the_sandwich_widens(fault):
    generator, X, centre, eta = centres(0, 40, 30)
    if fault == "slopes vary":
        a = generator.normal(size=len(X))
        y = generator.normal(eta + 0.4 * generator.normal(size=40)[centre] * a)
    else:
        a = 1.0 * (generator.random(len(X)) < 0.1)
        y = generator.normal(eta, 1 + 2 * a)
    X = X[["z"]].assign(a=a)
    model = RuleFitRegressor(rules=[], exposure="a", winsorize=0, random_state=0)
    model.fit(X, y, clusters=centre)
    centred = X.assign(y=y) - X.assign(y=y).groupby(centre).transform("mean")
    right = sm.OLS(centred["y"], centred[["a", "z"]]).fit()
    robust = right.get_robustcov_results("cluster", groups=centre, use_t=True)
    assert robust.bse[0] > 1.5 * right.bse["a"]
    found = bounds(model, X, "a", values=[0, 1])
    assert_is_interval(found, robust.params[0], *robust.conf_int()[0])


def test_the_design_effect_of_a_wide_survey_does_not_depend_on_the_order_of_its_columns():
    generator, unit = np.random.default_rng(0), np.arange(40).repeat(25)
    shared = generator.normal(size=(40, 31))[unit]
    x, y = np.c_[shared[:, :30], generator.normal(size=(1000, 40))], generator.normal(shared[:, 30])
    study, schema = (
        Study(None, unit, np.zeros(40, int), is_clustered=True),
        Schema.infer(pd.DataFrame(x).add_prefix("x")),
    )
    first, last = (pilot._design_effect(Sample(schema, v, y, study=study)) for v in (x, x[:, ::-1]))
    assert first == pytest.approx(last)
    assert first < 1.5


def test_a_sandwich_keeps_the_dispersion_of_a_rare_count():
    generator, cluster = np.random.default_rng(0), np.arange(300) // 3
    X = pd.DataFrame({"x": generator.normal(size=300)})
    y = generator.negative_binomial(0.5, 0.5 / (0.5 + 0.15 * np.exp(0.3 * X["x"])))
    model, medians = RuleFitRegressor(family="negative_binomial", rules=[], random_state=0), []
    for clusters in (None, cluster):
        (rule_set,) = fitted_of(model.fit(X, y, clusters=clusters)).ensemble.rule_sets
        medians.append(np.median(rule_set.posterior.auxiliary["dispersion"]))
    assert medians[1] == pytest.approx(medians[0], rel=0.3)


def test_a_wild_row_does_not_decide_the_mean_prediction_of_a_rare_count():
    generator = np.random.default_rng(0)
    X = pd.DataFrame(generator.normal(size=(600, 3))).add_prefix("x")
    X.loc[0, "x0"], weights = 15, generator.lognormal(0, 0.5, 600)
    y = generator.negative_binomial(1, 1 / 1.15, 600)
    model = RuleFitRegressor(family="negative_binomial", **CHEAP).fit(X, y, weights)
    assert np.average(model.predict(X) - y, weights=weights) == pytest.approx(0, abs=0.02)
