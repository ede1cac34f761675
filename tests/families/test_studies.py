"""Weights, clusters and offsets mean the same in every family."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from pyrulefit import Horseshoe
from pyrulefit._data.errors import InputError
from pyrulefit._estimators.base import fitted_of

pytestmark = pytest.mark.filterwarnings(
    "ignore:The chains have not mixed", "ignore::pyrulefit._data.errors.InputWarning"
)


def regression(case, rows=slice(None), **study):
    """The draws of the slopes of a model without rules or shrinkage."""
    X = case.X[["age", "marker", "smoker", "region"][: 3 + (case.name != "cox_in_full")]]
    shrinkage = Horseshoe(chains=1, warmup=100, draws=1000)
    model = case.model(shrinkage, rules=[], winsorize=0, unpenalized=list(X))
    model.fit(X.iloc[rows], case.y.iloc[rows], **study)
    return fitted_of(model).ensemble.coef_draws()[:, :3]


def test_only_the_ratios_of_weights_matter(family):
    weights = family.study["sample_weight"]
    first, second = (
        family.model(rules="auto", n_rule_sets=1).fit(family.X, family.y, weights * factor)
        for factor in (1, 12_345.678)
    )
    assert first.terms_ == second.terms_
    assert_allclose(first.coef_draws_, second.coef_draws_, rtol=0, atol=1e-9)


def test_whole_weights_give_the_estimates_of_repeated_rows(family):
    # These weights depend on the outcome, so a fit that ignored them would be far off.
    outcome = fitted_of(family.fit(rules=[])).family.code(family.y)
    outcome = outcome if outcome.ndim == 1 else outcome[:, 0]
    outcome = 1.0 * (outcome == 1) if family.name == "multinomial" else outcome
    weights = 1 + 3 * ((outcome > np.quantile(outcome, 0.45)) == family.X["smoker"]).to_numpy()
    weighted, plain = regression(family, sample_weight=weights), regression(family)
    repeated = regression(family, np.repeat(np.arange(len(weights)), weights))
    distances = (weighted.mean(axis=0) - [repeated.mean(axis=0), plain.mean(axis=0)]) / plain.std(0)
    assert np.abs(distances[0]).max() < 0.5
    assert np.abs(distances[1]).max() > 1.5


def test_copies_of_a_row_in_one_sampling_unit_add_no_certainty(family):
    weights, rows = family.study["sample_weight"], np.repeat(np.arange(len(family.X)), 4)
    once = regression(family, sample_weight=weights)
    copied = regression(family, rows, sample_weight=weights[rows], clusters=rows)
    assert_allclose(copied.std(axis=0), once.std(axis=0), rtol=0.15)


def test_clusters_may_have_any_labels(family):
    numbers = family.study["clusters"]
    labels = np.array([f"centre {number:02}" for number in numbers])
    assert_array_equal(regression(family, clusters=labels), regression(family, clusters=numbers))


def test_an_offset_takes_its_share_of_a_slope(family):
    plain = regression(family)
    shifted = regression(family, offset=0.01 * family.X["age"])
    distances = (shifted.mean(axis=0) + np.array([0.01, 0, 0]) - plain.mean(axis=0)) / plain.std(0)
    assert np.abs(distances).max() < 0.3


@pytest.mark.parametrize(
    ("name", "spoil", "words"),
    [
        ("sample_weight", lambda weights: weights - 1, "negative"),
        ("sample_weight", lambda weights: np.r_[np.nan, weights[1:]], "missing"),
        ("sample_weight", lambda weights: weights[1:], "239"),
        ("clusters", lambda clusters: 0 * clusters, "single cluster"),
        ("strata", lambda strata: np.r_[9, strata[1:]], "one"),
        ("offset", lambda offset: np.r_[-np.inf, offset[1:]], "finite"),
    ],
)
def test_a_faulty_study_is_refused_in_words(family, name, spoil, words):
    with pytest.raises(InputError, match=words):
        family.model().fit(family.X, family.y, **{name: spoil(family.study[name])})
