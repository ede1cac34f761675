"""Data at the edge of what can be fitted, under every shrinkage."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from pyrulefit import (
    ConditionalTrees,
    GivenRules,
    Horseshoe,
    RuleFitClassifier,
    RuleFitRegressor,
    explain,
    explain_interactions,
    load,
)
from r_bridge import RError
from small_fits import CLASSIFIER_SHRINKAGES, SHORT, SHRINKAGES, mixed_cohort, small_fit

pytestmark = pytest.mark.filterwarnings(
    "error::RuntimeWarning", "ignore::pyrulefit._data.errors.InputWarning"
)

X, Y = mixed_cohort(80)
NOISE = np.random.default_rng(5).normal(size=80)
WIDE = pd.DataFrame(np.random.default_rng(6).normal(size=(12, 40)))
BALANCED = pd.DataFrame({"a": [0, 0, 1, 1] * 4, "b": [0, 1] * 8})
TABLES = {
    "one predictor": (X[["age"]], Y, {}),
    "one factor": (X[["smoker"]], Y, {}),
    "no linear terms": (X, Y, {"linear_terms": False}),
    "pure noise": (X, NOISE, {}),
    "constant columns": (X.assign(same=0.1, word="a"), Y, {}),
    "a level with one member": (X.assign(sex=["other", *X["sex"][1:]]), Y, {}),
    "a nearly constant column": (X.assign(rare=np.arange(80) == 3).astype({"rare": float}), Y, {}),
    "copied columns": (X.assign(again=X["age"], gender=X["sex"]), Y, {}),
    "copied rows": (pd.concat([X[:8]] * 10), pd.concat([Y[:8]] * 10), {}),
    "an exact fit": (X, 2 * X["age"], {"winsorize": 0}),
    "more columns than rows": (WIDE, Y[:12].to_numpy(), {}),
    "no marginal effect": (BALANCED, (BALANCED["a"] != BALANCED["b"]).astype(float), {}),
    "eight rows": (X[["age", "smoker"]][:8], Y[:8], {}),
    "only constant columns": (X[[]].assign(same=0.1, word="a"), Y, {}),
    "no terms": (X, Y, {"linear_terms": False, "rules": GivenRules([])}),
    "only unpenalized terms": (X[["age"]], Y, {"unpenalized": "age", "rules": GivenRules([])}),
}
FITTERS = [(RuleFitRegressor, name) for name in SHRINKAGES]
FITTERS += [(RuleFitClassifier, name) for name in CLASSIFIER_SHRINKAGES]


def assert_works(model, X):
    is_binary = isinstance(model, RuleFitClassifier)
    prediction = model._linear_predictor(X, None)[0] if is_binary else model.predict(X)
    explanation = explain(model, X)
    assert np.isfinite(model.predict_proba(X) if is_binary else prediction).all()
    assert_allclose(explanation.baseline + explanation.values.sum(axis=1), prediction, atol=1e-9)
    is_constant = X.nunique().to_numpy() == 1
    assert (explanation.values.loc[:, is_constant] == 0).all(axis=None)
    assert np.isfinite(model.summary()["coefficient"]).all()
    if explanation.has_intervals:
        assert np.isfinite(explanation.interval()).all()
        assert np.isfinite(model.predict_interval(X)).all()
        assert not explanation.verdict()["matters"][is_constant].any()


@pytest.mark.parametrize(("estimator", "shrinkage"), FITTERS)
@pytest.mark.parametrize("name", TABLES)
def test_fit_predict_and_explain_work(name, estimator, shrinkage):
    X, y, params = TABLES[name]
    if name == "only unpenalized terms" and shrinkage == "variational":
        with pytest.raises(ValueError, match='Use method="gibbs"'):
            small_fit(X, y, shrinkage, **params)
        return
    y = y > np.median(y) if estimator is RuleFitClassifier else y
    assert_works(small_fit(X, y, shrinkage, estimator, **params), X)


@pytest.mark.parametrize("estimator", [RuleFitRegressor, RuleFitClassifier])
@pytest.mark.parametrize("name", TABLES)
def test_the_default_rules_can_do_everything(name, estimator, tmp_path):
    X, y, params = TABLES[name]
    y = y > np.median(y) if estimator is RuleFitClassifier else y
    shrinkage = Horseshoe(global_scale="kind", **SHORT)
    model = small_fit(X, y, shrinkage, estimator, **{"rules": "auto", "n_rule_sets": 2} | params)
    model.save(tmp_path / "model")
    for version in (load(tmp_path / "model"), model.prune(X, max_terms=2)):
        assert_works(version, X)
    assert np.isfinite(explain_interactions(model, X).to_array()).all()
    assert "R-hat" in repr(model.diagnostics())


@pytest.mark.parametrize("rules", ["auto", "conditional", "boosted", "forest", "smoothing"])
def test_three_rows_fit_with_every_rule_source(rules):
    rows = X[["age"]][:3]
    assert_works(small_fit(rows, Y[:3], rules=rules, n_rule_sets=1), rows)


@pytest.mark.parametrize("unpenalized", [[], ["age"]])
def test_the_lasso_says_why_one_odd_row_cannot_be_cross_validated(unpenalized):
    rows = X[unpenalized].assign(rare=np.arange(80) == 3)
    with pytest.raises(RError, match=r"vary in too few rows.*horseshoe"):
        small_fit(rows, Y, "lasso", rules=[], unpenalized=unpenalized)


def test_unpenalized_terms_must_leave_a_row_to_measure_the_noise():
    params = {"rules": [], "unpenalized": [0, 1, 2]}
    with pytest.raises(ValueError, match="too many for the rows"):
        small_fit(WIDE.iloc[:4, :3], NOISE[:4], **params)
    assert_works(small_fit(WIDE.iloc[:5, :3], NOISE[:5], **params), WIDE.iloc[:5, :3])


@pytest.mark.parametrize("shrinkage", SHRINKAGES)
@pytest.mark.parametrize(("offset", "unit"), [(1e9, 1), (0, 1e-9), (0, 1e12)])
def test_units_and_offsets_change_no_result(shrinkage, offset, unit):
    # Eighths are exact beside the offset, so that both fits see the same numbers.
    rows, y = X.assign(age=(X["age"] * 8).round() / 8), (Y * 8).round() / 8
    moved = rows.assign(age=rows["age"] * unit + offset)
    params = {"rules": GivenRules([]), "winsorize": 0}
    plain = small_fit(rows, y, shrinkage, **params)
    model = small_fit(moved, y * unit + offset, shrinkage, **params)
    assert_allclose((model.predict(moved) - offset) / unit, plain.predict(rows), atol=1e-5)
    assert_allclose(explain(model, moved).values / unit, explain(plain, rows).values, atol=1e-5)


@pytest.mark.parametrize(("offset", "unit"), [(1e9, 1), (0, 1e-9)])
@pytest.mark.parametrize("rules", ["auto", ConditionalTrees(n_trees=8, learning_rate=0.2)])
def test_the_whole_recipe_survives_extreme_scales(rules, offset, unit):
    moved, y = X.assign(age=X["age"] * unit + offset), Y * unit + offset
    moved.loc["person 0", "age"] = np.nan
    model = small_fit(moved, y, rules=rules, n_rule_sets=2, n_knots=3, missing="impute")
    assert model.score(moved, y) > 0.85
    assert model.prune(moved, max_terms=8).score(moved, y) > 0.85
    words = model.summary(max_terms=None).query("kind == 'hinge'")["term"]
    assert len(words) > 2
    assert words.is_unique
