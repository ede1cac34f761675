"""The exported files of every family hold its fit, its own parameters and its study."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from family_cases import DESIGNS, family_case
from pyrulefit._estimators.base import fitted_of


def exported(case, folder, *study):
    model = case.fit(*study)
    model.export(case.X, case.y, folder, **case.arguments(*study))
    return model, {path.stem: pd.read_csv(path) for path in folder.iterdir()}


def linear_predictors(files, table):
    """Shape (rows of that table, training rows), as the manual's R code finds them."""
    terms = files["terms"]
    values = files["design"].to_numpy() / terms["scale"].to_numpy() + terms["offset"].to_numpy()
    return table[["intercept"]].to_numpy() + table[terms["term"]].to_numpy() @ values.T


@pytest.mark.parametrize("design", ["plain", "survey"])
def test_the_files_give_each_linear_predictor_and_its_draws(family, design, tmp_path):
    model, files = exported(family, tmp_path, *DESIGNS[design])
    fitted = fitted_of(model)
    x = fitted.ensemble.rows(family.X).x
    assert_allclose(
        linear_predictors(files, files["estimate"]), fitted.linear_predictor(x), atol=1e-9
    )
    ((_, draws),) = fitted.linear_predictor_draws(x)
    assert_allclose(linear_predictors(files, files["draws"]), np.hstack(draws).T, atol=1e-9)


def test_the_study_is_exported_and_must_be_the_fits(family, tmp_path):
    model, files = exported(family, tmp_path, *DESIGNS["survey"])
    outcome, study = files["outcome"], family.study
    assert_allclose(outcome["weight"], study["sample_weight"] / study["sample_weight"].mean())
    assert_allclose(outcome["offset"], study["offset"])
    for column, name in (("cluster", "clusters"), ("survey_stratum", "strata")):
        assert_array_equal(pd.factorize(outcome[column])[0], pd.factorize(study[name])[0])
    with pytest.raises(ValueError, match="sample_weight has other values than in the fit"):
        model.export(family.X, family.y, tmp_path, sample_weight=study["sample_weight"] ** 2)


def test_the_exported_baseline_hazard_gives_the_risks(tmp_path):
    case = family_case("cox")
    model, files = exported(case, tmp_path)
    ratios = np.exp(linear_predictors(files, files["draws"]))
    time = model.unique_times_[len(model.unique_times_) // 2]
    risks = 1 - np.exp(-files["draws"][[f"baseline_0_{time:g}"]].to_numpy() * ratios)
    assert_allclose(
        np.quantile(risks, [0.025, 0.975], 0), model.predict_interval(case.X, time=time)
    )


def test_the_exported_cut_points_give_the_probabilities(tmp_path):
    case = family_case("ordinal")
    model, files = exported(case, tmp_path)
    eta, cuts = linear_predictors(files, files["draws"]), files["draws"][["cut_points_1"]]
    lowest = np.mean(1 / (1 + np.exp(eta - cuts.to_numpy())), axis=0)
    assert_allclose(lowest, model.predict_proba(case.X)[:, list(model.classes_).index("z")])


@pytest.mark.parametrize("name", ["gaussian", "cox"])
def test_the_default_recipe_with_an_exposure_is_exported_too(name, tmp_path):
    case = family_case(name)
    named = {"exposure": "smoker", "modifiers": ["age"]}
    model = case.fit(rules="auto", n_rule_sets=2, **named)
    model.export(case.X, case.y, tmp_path)
    files = {path.stem: pd.read_csv(path) for path in tmp_path.iterdir()}
    assert_allclose(linear_predictors(files, files["estimate"])[0], model.predict(case.X))
