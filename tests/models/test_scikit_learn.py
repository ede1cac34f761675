"""The estimators behave as scikit-learn expects."""

import pickle
from copy import deepcopy

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.exceptions import NotFittedError
from sklearn.metrics import r2_score
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.utils import estimator_checks

from family_cases import family_case
from pyrulefit import Horseshoe, RuleFitClassifier, RuleFitRegressor, RuleFitSurvival, explain
from small_fits import SHORT, small_fit, small_model

pytestmark = pytest.mark.filterwarnings("ignore:The chains have not mixed")


@estimator_checks.parametrize_with_checks(
    [
        small_model("horseshoe", rules="auto", n_rule_sets=2),
        small_model("informative", missing="impute", n_rule_sets=2),
        small_model("horseshoe", RuleFitClassifier, rules="auto", n_rule_sets=1),
        small_model("lasso", RuleFitClassifier),
        small_model("horseshoe", family="poisson"),
    ],
    expected_failed_checks=lambda estimator: {
        "check_sample_weight_equivalence_on_dense_data": "Weights are sampling weights, not counts."
    },
)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_estimators_unfitted,
        estimator_checks.check_get_params_invariance,
        estimator_checks.check_no_attributes_set_in_init,
        estimator_checks.check_parameters_default_constructible,
        estimator_checks.check_set_params,
    ],
)
def test_the_survival_model_passes_the_checks_that_need_no_outcome(check):
    check("RuleFitSurvival", RuleFitSurvival())


def test_a_pipeline_passes_a_mixed_table_through(cohort):
    X, y = cohort
    scale = make_column_transformer(
        (StandardScaler(), ["age"]), remainder="passthrough", verbose_feature_names_out=False
    )
    pipeline = make_pipeline(scale.set_output(transform="pandas"), small_model("lasso")).fit(X, y)
    assert_allclose(pipeline.predict(X), small_fit(X, y, "lasso").predict(X), atol=1e-6)


def test_a_grid_search_tunes_the_shrinkage_and_the_rules(cohort):
    grid = {"shrinkage__eta": [0, 4], "rules__max_depth": [1, 2]}
    search = GridSearchCV(small_model(), grid, cv=2, error_score="raise").fit(*cohort)
    assert len(set(search.cv_results_["mean_test_score"])) == 4 - 1, "Stumps ignore eta."
    assert search.best_params_["rules__max_depth"] == 2
    assert search.best_estimator_.shrinkage.eta == search.best_params_["shrinkage__eta"]


def test_a_named_option_takes_nested_parameters():
    model = RuleFitRegressor(shrinkage="horseshoe").set_params(shrinkage__eta=4)
    assert model.shrinkage.get_params() == Horseshoe(eta=4).get_params()
    assert model.set_params(rules="forest", rules__n_trees=3).get_params()["rules__n_trees"] == 3
    with pytest.raises(ValueError, match="To set its parameters, shrinkage must be one of"):
        RuleFitRegressor().set_params(shrinkage__eta=4)


def test_cross_validation_in_processes_equals_fits_made_here(cohort):
    X, y = cohort
    expected = [
        r2_score(y.iloc[test], small_fit(X.iloc[train], y.iloc[train]).predict(X.iloc[test]))
        for train, test in KFold(2).split(X)
    ]
    assert_array_equal(cross_val_score(small_model(), X, y, cv=2, n_jobs=2), expected)


@pytest.mark.parametrize("copy", [deepcopy, lambda value: pickle.loads(pickle.dumps(value))])
def test_copies_of_a_model_and_of_an_explanation_are_whole(pooled_model, cohort, copy):
    explanation = explain(pooled_model, cohort[0][:5])
    for other in (explain(copy(pooled_model), cohort[0][:5]), copy(explanation)):
        assert_array_equal(other.interval(), explanation.interval())


def test_a_clone_is_unfitted_and_fits_the_same(pooled_model, cohort, tmp_path):
    model = clone(pooled_model)
    uses = [model.summary, model.diagnostics, lambda: model.save(tmp_path / "model")]
    uses += [lambda: model.predict_interval(cohort[0]), lambda: explain(model, cohort[0])]
    for use in uses:
        with pytest.raises(NotFittedError):
            use()
    assert_array_equal(model.fit(*cohort).coef_draws_, pooled_model.coef_draws_)


def test_a_second_fit_forgets_the_first(cohort):
    x = cohort[0][["age"]].to_numpy()
    model = small_fit(*cohort).fit(x, cohort[1])
    assert not hasattr(model, "feature_names_in_")
    assert_array_equal(model.coef_, small_fit(x, cohort[1]).coef_)


@pytest.mark.parametrize("generator", [np.random.default_rng, np.random.RandomState])
def test_a_generator_serves_as_random_state(cohort, generator):
    first, again, other = (
        small_fit(*cohort, Horseshoe(**SHORT), random_state=generator(seed)).intercept_
        for seed in (1, 1, 2)
    )
    assert first == again != other


def test_a_level_of_one_fold_need_not_stop_a_cross_validation(cohort):
    X, y = cohort
    X = X.assign(sex=["other", *X["sex"][1:]])
    with pytest.raises(ValueError, match='unseen_levels="impute" and missing="impute"'):
        cross_val_score(small_model("lasso"), X, y, cv=2, error_score="raise")
    model = small_model("lasso", missing="impute", unseen_levels="impute")
    assert cross_val_score(model, X, y, cv=2, error_score="raise").min() > 0.5


def test_a_search_is_explained_as_its_best_model_and_a_pipeline_says_how(cohort):
    X, y = cohort[0][["age", "visits"]], cohort[1]
    search = GridSearchCV(small_model(), {"winsorize": [0.1]}, cv=2).fit(X, y)
    assert_array_equal(explain(search, X).interval(), explain(search.best_estimator_, X).interval())
    with pytest.raises(ValueError, match=r"explain\(pipe\[-1\], pipe\[:-1\].transform\(X\)\)"):
        explain(make_pipeline(StandardScaler(), small_model()).fit(X, y), X)


def test_a_sparse_encoder_is_refused_with_its_cure(cohort):
    with pytest.raises(TypeError, match="sparse_output=False"):
        make_pipeline(OneHotEncoder(), small_model()).fit(cohort[0][["sex"]], cohort[1])


@pytest.fixture(scope="module", params=["poisson", "multinomial", "cox"])
def survey(request):
    """A case, its weights and clusters, and the coefficients of a direct fit with them."""
    case, names = family_case(request.param), ("sample_weight", "clusters")
    return case, case.arguments(*names), case.fit(*names).coef_


def test_weights_and_clusters_reach_a_fit_in_a_pipeline(survey):
    case, study, expected = survey
    pipeline = make_pipeline(FunctionTransformer(), case.model())
    step = pipeline.steps[-1][0]
    pipeline.fit(case.X, case.y, **{f"{step}__{name}": value for name, value in study.items()})
    assert_array_equal(pipeline[-1].coef_, expected)


@pytest.mark.parametrize("is_routed", [False, True], ids=["passed on", "routed"])
def test_weights_and_clusters_reach_every_fit_of_a_search(survey, is_routed):
    case, study, expected = survey
    model, folds = case.model(), GroupKFold(2)
    with config_context(enable_metadata_routing=is_routed):
        if is_routed:
            model.set_fit_request(sample_weight=True, clusters=True)
            model.set_score_request(sample_weight=True)
        search = GridSearchCV(model, {"winsorize": [0.025]}, cv=folds, error_score="raise")
        search.fit(case.X, case.y, groups=study["clusters"], **study)
    assert_array_equal(search.best_estimator_.coef_, expected)
    train, test = next(folds.split(case.X, groups=study["clusters"]))
    first = case.model().fit(
        case.X.iloc[train], case.y.iloc[train], **{name: own[train] for name, own in study.items()}
    )
    score = first.score(case.X.iloc[test], case.y.iloc[test], study["sample_weight"][test])
    assert search.cv_results_["split0_test_score"][0] == score
