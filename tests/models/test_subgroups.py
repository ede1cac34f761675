"""Modifiers without an exposure: what matters in each subgroup, and where subgroups differ."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from pyrulefit import (
    RuleFitClassifier,
    RuleFitRegressor,
    RuleFitSurvival,
    Surv,
    contrast,
    explain,
    load,
    plots,
)
from pyrulefit._data.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
QUICK = {"modifiers": ["group"], "n_rule_sets": 2, "random_state": 0}
GENERATOR = np.random.default_rng(0)
X = pd.DataFrame(GENERATOR.normal(size=(900, 3)), columns=["a", "b", "noise"])
X["group"] = GENERATOR.choice(["east", "north", "south"], len(X), p=[0.45, 0.35, 0.2])
X["a"] += X["group"] == "north"
# The slope of a is 0 in the north, and that of b is shared.
ETA = (0.8 * X["a"] * (X["group"] != "north") + 0.6 * X["b"]).to_numpy()
Y = GENERATOR.normal(ETA)
TRUTH = [True, True, False, False, True, False, True, True, False]


@pytest.fixture(scope="module")
def model():
    return RuleFitRegressor(**QUICK).fit(X, Y)


def test_the_verdict_is_each_groups_own(model):
    verdict = explain(model, X.head(3)).verdict(by="group")
    assert verdict.index.names == ["group", "predictor"]
    assert verdict["matters"].tolist() == TRUTH
    assert verdict["differs"]["north", "a"]
    assert not verdict["differs"].drop("a", level="predictor").any()


def test_an_importance_is_against_the_groups_own_rows(model):
    explanation = pickle.loads(pickle.dumps(explain(model, X)))
    table, north = explanation.importance(by="group"), X[X["group"] == "north"]
    own = explain(model, north, background=north).importance().drop("group")
    assert_allclose(table.loc["north"], own)
    assert table["lower"]["north", "a"] == 0
    assert table["lower"]["east", "a"] < 0.8 * np.sqrt(2 / np.pi) < table["upper"]["east", "a"]


def test_any_predictors_differences_between_groups_are_estimated(model):
    for predictor, truth in ("a", [-0.8, 0]), ("b", [0, 0]):
        between = contrast(model, X, predictor, values=[0, 1], by="group").between
        assert ((between["lower"] < truth) & (truth < between["upper"])).all()
        # Separate straight lines would give widths of 0.3 or more, and no term for it a width of 0.
        assert (between["upper"] - between["lower"] > 0.15).all()
    assert contrast(model, X, "a", values=[0, 1], by="group").between["upper"].iloc[0] < 0


def test_the_tests_by_group_are_saved(model, tmp_path):
    model.save(tmp_path / "model")
    saved, fresh = (
        explain(m, X.head()).verdict(by="group") for m in (load(tmp_path / "model"), model)
    )
    pd.testing.assert_frame_equal(saved, fresh)


@pytest.mark.parametrize("with_background", [False, True])
def test_the_whole_cohorts_verdict_is_refused_for_a_subgroup(model, with_background):
    for rows, name in (X[X["group"] == "east"], "group"), (X[X["b"] > 0.5], "b"):
        explanation = explain(model, rows, background=rows if with_background else None)
        with pytest.raises(InputError, match=rf"subgroup by '{name}'.*verdict\(by='{name}'\)"):
            explanation.verdict()
    assert plots.importance(explanation).get_legend() is None
    assert explain(model, X.sort_values("group").head(20)).verdict()["matters"]["a"]


def test_a_model_without_such_terms_gives_nothing_by_group(model):
    for other in model.prune(X), RuleFitRegressor(rules=[], random_state=0).fit(X, Y):
        for method in explain(other, X).importance, explain(other, X).verdict:
            with pytest.raises(InputError, match=r"modifiers=\['group'\]"):
                method(by="group")
    with pytest.raises(InputError, match=r"900 distinct values.*cuts it into groups"):
        RuleFitRegressor(modifiers="a").fit(X, Y)


def _survival(generator):
    time = generator.exponential(np.exp(-ETA))
    return Surv(time.clip(max=2), time < 2)


STUDIES = {
    "binomial": lambda g: (RuleFitClassifier(), g.logistic(2 * ETA) > 0, {}),
    "ordinal": lambda g: (
        RuleFitClassifier(),
        pd.cut(g.logistic(2 * ETA), [-99, -1, 1, 99], labels=["low", "middle", "high"]),
        {},
    ),
    "counts in a survey": lambda g: (
        RuleFitRegressor(family="poisson"),
        g.poisson(np.exp(0.7 * ETA)),
        {"sample_weight": g.uniform(1, 3, len(X)), "clusters": np.arange(len(X)) % 60},
    ),
    "survival": lambda g: (RuleFitSurvival(), _survival(g), {}),
    "centres": lambda g: (
        RuleFitRegressor(),
        Y + g.normal(size=30)[np.arange(len(X)) % 30],
        {"clusters": np.arange(len(X)) % 30},
    ),
}


@pytest.mark.parametrize("name", STUDIES)
def test_every_outcome_and_design_has_a_verdict_by_group(name):
    estimator, y, study = STUDIES[name](np.random.default_rng(1))
    explanation = explain(estimator.set_params(**QUICK).fit(X, y, **study), X)
    assert explanation.verdict(by="group")["matters"].tolist() == TRUTH
    assert explanation.importance(by="group")["mean_abs"]["east"].idxmax() == "a"


def test_gaps_in_a_predictor_and_in_the_group_keep_the_groups_apart():
    gappy = X.mask(np.random.default_rng(2).random(X.shape) < [0.25, 0, 0, 0.05])
    model = RuleFitRegressor(missing="impute", **QUICK | {"n_rule_sets": 5}).fit(gappy, Y)
    assert explain(model, gappy).verdict(by="group")["matters"].tolist() == TRUTH
