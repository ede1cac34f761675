"""An exposure named in advance, its modifiers, and what pruning may say of it."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import expit

from pyrulefit import RuleFitClassifier, RuleFitRegressor, contrast, explain, explain_interactions

pytestmark = pytest.mark.filterwarnings("ignore:The chains have not mixed")


def fit(X, y, **params):
    return RuleFitRegressor(n_rule_sets=2, random_state=0, **params).fit(X, y)


def confounded(seed):
    generator = np.random.default_rng(seed)
    X = pd.DataFrame(generator.standard_normal((800, 15))).add_prefix("z")
    total = X.sum(axis=1)
    X["exposed"] = 1.0 * (generator.random(len(X)) < expit(0.5 * total))
    return X, 0.07 * total + 0.25 * X["exposed"] + generator.standard_normal(len(X))


def trial(effect, seed=0):
    generator = np.random.default_rng(seed)
    X = pd.DataFrame(generator.standard_normal((800, 3)), columns=["risk", "age", "noise"])
    X["treated"] = generator.random(len(X)) < 0.5
    y = 1.5 * (X["risk"] > 0.3) + 0.5 * X["age"] + effect(X) * X["treated"]
    return X, y + generator.standard_normal(len(X))


def test_weak_confounders_do_not_leak_into_a_named_exposure():
    gaps = []
    for seed in range(3):
        X, y = confounded(seed)
        reference = sm.OLS(y, sm.add_constant(X)).fit()
        model = fit(X, y, exposure="exposed")
        row, error = contrast(model, X, "exposed").table.iloc[0], reference.bse["exposed"]
        gaps.append((row["estimate"] - reference.params["exposed"]) / error)
        assert row["upper"] - row["lower"] == pytest.approx(3.92 * error, rel=0.15)
    assert abs(np.mean(gaps)) < 0.25


def test_a_pruned_model_keeps_the_adjusted_effect_without_the_confounders():
    X, y = confounded(0)
    model = fit(X, y, exposure="exposed")
    full, pruned = (
        contrast(own, X, "exposed").table["estimate"].iloc[0]
        for own in (model, model.prune(X, max_terms=2))
    )
    crude = y[X["exposed"] == 1].mean() - y[X["exposed"] == 0].mean()
    assert abs(pruned - full) < 0.2 * abs(crude - full)


def test_a_numeric_modifier_gets_the_regressions_slope():
    X, y = trial(lambda X: 0.5 + 0.15 * X["age"])
    model = fit(X, y, exposure="treated", modifiers="age")
    terms = X.assign(risk=X["risk"] > 0.3, product=X["treated"] * X["age"]).astype(float)
    reference = sm.OLS(y, sm.add_constant(terms)).fit()
    effect = model.predict(X.assign(treated=True)) - model.predict(X.assign(treated=False))
    slope = np.polyfit(X["age"], effect, 1)[0]
    assert slope == pytest.approx(reference.params["product"], abs=0.5 * reference.bse["product"])


def test_uneven_noise_does_not_tilt_the_average_effect():
    generator = np.random.default_rng(0)
    X = pd.DataFrame({"z": generator.normal(size=2000), "exposed": np.arange(2000) % 2.0})
    y = X["exposed"] + np.exp(X["z"]) * generator.standard_normal(len(X))
    row = contrast(fit(X, y, exposure="exposed"), X, "exposed").table.iloc[0]
    reference = sm.OLS(y, sm.add_constant(X)).fit(cov_type="HC1")
    assert row["upper"] - row["lower"] == pytest.approx(3.92 * reference.bse["exposed"], rel=0.2)


def test_pruning_invents_no_subgroup_for_a_constant_effect():
    X, y = trial(lambda X: 0.8)
    model = fit(X, y, rules="boosted", shrinkage="auto")
    assert any("treated" in rule and "&" in rule for rule in model.rules_)
    pruned = model.prune(X, max_terms=6)
    assert not any("treated" in rule and "&" in rule for rule in pruned.rules_)
    np.testing.assert_allclose(
        explain(pruned, X).values, explain(pruned, X, background=X).values, atol=1e-10
    )


def test_pruning_keeps_an_interaction_that_the_verdict_finds():
    X, y = trial(lambda X: 1.5 * (X["risk"] > 0.3))
    model = fit(X, y)
    assert explain_interactions(model, X[:20]).verdict().loc[("risk", "treated"), "matters"]
    assert any("treated" in rule and "risk" in rule for rule in model.prune(X).rules_)


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"modifiers": "age"}, "distinct values"),
        ({"exposure": ["treated", "age"]}, "one exposure"),
        ({"exposure": "treated", "modifiers": "treated"}, "its own effect"),
        ({"exposure": "same"}, "the same in every row"),
        ({"exposure": "treated", "modifiers": "age", "shrinkage": "lasso"}, "Only the bundled"),
    ],
)
def test_a_wrong_use_is_refused_in_words(params, message):
    X, y = trial(lambda X: 0)
    with pytest.raises(ValueError, match=message):
        fit(X.assign(same=1.0), y, **params)


def test_the_effect_among_the_exposed_has_its_own_estimate():
    generator = np.random.default_rng(0)
    X = pd.DataFrame(generator.normal(size=(2000, 8))).add_prefix("z")
    severity = X.sum(axis=1) / np.sqrt(8)
    X["a"] = exposed = 1.5 * severity + generator.logistic(size=len(X)) > 1.5
    gain = 0.2 + 0.35 * severity
    y = generator.normal(0.5 * severity + exposed * gain)
    model = RuleFitRegressor(exposure="a", n_rule_sets=2, random_state=0).fit(X, y)
    everyone, own = (contrast(model, rows, "a").table.iloc[0] for rows in (X, X[exposed]))
    assert everyone["lower"] < gain.mean() < everyone["upper"]
    assert own["lower"] < gain[exposed].mean() < own["upper"]
    assert own["estimate"] - everyone["estimate"] == pytest.approx(0.3, abs=0.15)


def test_the_thirds_of_a_numeric_modifier_need_not_lie_on_a_line():
    generator = np.random.default_rng(0)
    X = pd.DataFrame({"z": generator.normal(size=1500), "a": generator.integers(2, size=1500)})
    gain = 0.6 * np.exp(-2 * X["z"] ** 2)
    model = RuleFitRegressor(exposure="a", modifiers="z", n_rule_sets=2, random_state=0)
    table = contrast(model.fit(X, generator.normal(X["a"] * gain)), X, "a", by="z").table
    truth = gain.groupby(pd.qcut(X["z"], 3, labels=False)).mean().to_numpy()
    assert ((table["lower"] < truth) & (truth < table["upper"])).all()
    assert table["estimate"].argmax() == 1


def test_the_importance_of_noise_has_an_interval_that_holds_zero():
    generator = np.random.default_rng(0)
    X = pd.DataFrame(generator.normal(size=(600, 3))).add_prefix("z")
    model = RuleFitRegressor(n_rule_sets=2, random_state=0).fit(X, generator.normal(0.5 * X["z0"]))
    table = explain(model, X).importance()
    assert table["lower"].tolist()[1:] == [0, 0]
    assert 0.2 < table["lower"]["z0"] < 0.5 * np.sqrt(2 / np.pi) < table["upper"]["z0"]


@pytest.mark.parametrize("labels", [(0, 1), ("control", "treated")])
def test_the_summary_starts_with_the_exposures_average_effect(labels):
    generator = np.random.default_rng(0)
    X = pd.DataFrame({"z": generator.normal(size=1200)})
    X["site"] = generator.choice(list("abc"), len(X))
    is_far = X["site"] != "a"
    exposed = X["z"] + 2 * is_far - 1.3 + generator.logistic(size=len(X)) > 0
    y = generator.normal(X["z"] + exposed * (0.5 + is_far))
    X["arm"] = np.take(labels, 1 * exposed)
    model = fit(X, y, exposure="arm")
    first, overall = model.summary().iloc[0], contrast(model, X, "arm").table.iloc[0]
    assert first["coefficient"] == pytest.approx(overall["estimate"], abs=0.05)
    assert not model.summary(max_terms=None)["term"].str.fullmatch(r"arm is \w+").any()


def test_a_small_study_with_a_strong_predictor_has_an_odds_ratio_near_the_regressions():
    excess = []
    for seed in range(100, 106):
        generator = np.random.default_rng(seed)
        X = pd.DataFrame(generator.normal(size=(150, 3)), columns=["a", "b", "c"])
        X["treated"] = 1 * (0.5 * X["a"] + generator.logistic(size=len(X)) > 0)
        y = generator.logistic(1.2 * X["a"] + X["treated"] - 0.5) > 0
        model = RuleFitClassifier(exposure="treated", n_rule_sets=2, random_state=0).fit(X, y)
        found = contrast(model, X, "treated", measure="conditional").table["estimate"].iloc[0]
        regression = sm.Logit(y, sm.add_constant(X)).fit(disp=False)
        excess.append((np.log(found) - regression.params["treated"]) / regression.bse["treated"])
    assert abs(np.mean(excess)) < 0.5
