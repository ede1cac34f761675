"""Every family has both horseshoes. Any other fit is either made or refused in words."""

import numpy as np
import pytest

from pyrulefit import BoostedTrees, Horseshoe, RandomForest, SmoothingForest
from pyrulefit._data.errors import InputError
from pyrulefit._estimators.base import fitted_of
from small_fits import SHORT

WITHOUT_LASSO = ("negative_binomial", "ordinal")
WITH_NOISE = ("gaussian", "lognormal")


def assert_follows_the_truth(case, model):
    truth = 0.03 * case.X["age"] + 1.6 * (case.X["marker"] > 0.3) + 0.7 * case.X["smoker"]
    fitted = fitted_of(model)
    eta = fitted.linear_predictor(fitted.ensemble.rows(case.X).x)[0]
    assert np.corrcoef(eta, truth)[0, 1] > 0.7


@pytest.mark.parametrize("shrinkage", ["horseshoe", "informative"])
@pytest.mark.parametrize("study", [(), ("clusters",), ("sample_weight",)], ids=str)
def test_both_horseshoes_fit(family, shrinkage, study):
    assert_follows_the_truth(family, family.fit(*study, shrinkage=shrinkage))


def test_other_rule_sources_grow_on_every_family(family):
    for source in (BoostedTrees(n_trees=5), RandomForest(n_trees=5), SmoothingForest(n_trees=3)):
        model = family.fit("sample_weight", rules=source, linear_terms=False)
        assert any("marker" in rule for rule in model.rules_)


def test_the_lasso_imputes_where_glmnet_has_the_family(family):
    options = {"shrinkage": "lasso", "missing": "impute", "n_rule_sets": 2}
    if family.name in WITHOUT_LASSO:
        with pytest.raises(InputError, match=r"There is no lasso for an? \w+.*Use shrinkage="):
            family.with_gaps().fit(**options)
        return
    model = family.with_gaps().fit(**options)
    assert_follows_the_truth(family, model)
    assert np.isfinite(family.means(model, family.with_gaps().X)).all()
    with pytest.raises(ValueError, match="lasso"):
        model.predict_interval(family.X, **family.target(model))


def test_the_variational_fit_needs_gaussian_noise_and_independent_rows(family):
    if family.name not in WITH_NOISE:
        with pytest.raises(InputError, match="There is no variational fit for"):
            family.fit(shrinkage="variational")
        return
    assert_follows_the_truth(family, family.fit(shrinkage="variational"))
    with pytest.raises(InputError, match="weights, clusters or strata"):
        family.fit("clusters", shrinkage="variational")


def test_the_reference_engine_refuses_what_its_packages_cannot_fit(family):
    reason = "weights, clusters" if family.name in WITH_NOISE else "no fit by the reference engine"
    with pytest.raises(ValueError, match=reason):
        family.fit("sample_weight", shrinkage=Horseshoe(engine="reference", **SHORT))


def test_a_mean_that_the_family_lacks_is_refused(family):
    model = family.fit(rules=[])
    if family.name in (*WITH_NOISE, "negative_binomial"):
        lower, upper = model.predict_interval(family.X, kind="observation")
        assert np.mean((lower <= family.y) & (family.y <= upper)) > 0.9
    else:
        with pytest.raises(ValueError, match="observation"):
            model.predict_interval(family.X, kind="observation", **family.target(model))
