from itertools import combinations
from math import comb

import numpy as np
import pytest
from numpy.testing import assert_allclose

from pyrulefit.datasets import simulate

TRUTHS = ["d1", "d2", "linear", "noise", "cohort", "logistic"]


def worth(truth, X, background, coalition):
    """The mean prediction over the background, with the coalition's values taken from X."""
    rows = background.iloc[np.tile(np.arange(len(background)), len(X))].reset_index(drop=True)
    for name in coalition:
        rows[name] = X[name].repeat(len(background)).reset_index(drop=True)
    return truth.predict(rows).reshape(len(X), -1).mean(axis=1)


def enumerate_shapley_values(truth, X, background):
    p = X.shape[1]
    coalitions = [frozenset(c) for size in range(p + 1) for c in combinations(X, size)]
    worths = {c: worth(truth, X, background, c) for c in coalitions}
    return np.transpose(
        [
            sum(
                (worths[c | {name}] - worths[c]) / (p * comb(p - 1, len(c)))
                for c in coalitions
                if name not in c
            )
            for name in X
        ]
    )


@pytest.mark.parametrize("name", TRUTHS)
def test_shapley_values_equal_brute_force(name):
    data = simulate(name, n_rows=40, n_predictors=7, random_state=0)
    X, background = data.X.iloc[30:, ::-1], data.X.iloc[:30]
    values = data.truth.shapley_values(X, background)
    assert values.index.equals(X.index)
    assert values.columns.equals(X.columns)
    assert_allclose(values, enumerate_shapley_values(data.truth, X, background), atol=1e-12)


@pytest.mark.parametrize("name", TRUTHS)
def test_target_importance_is_the_area_of_the_centred_partial_dependence(name):
    data = simulate(name, n_rows=40, n_predictors=8, random_state=1)
    curves = np.array([worth(data.truth, data.X, data.X, [column]) for column in data.X])
    expected = np.abs(curves - curves.mean(axis=1, keepdims=True)).mean(axis=1)
    importance = data.truth.target_importance(data.X)
    assert_allclose(importance, expected, atol=1e-12)
    assert list(importance.index[importance > 0]) == data.truth.active


@pytest.mark.parametrize("name", TRUTHS)
def test_contributions_add_up_to_the_centred_prediction(name):
    data = simulate(name, n_rows=50, random_state=2)
    signal, parts = data.truth.predict(data.X), data.truth.contributions(data.X)
    assert_allclose(parts.to_numpy(float).sum(axis=1), signal - signal.mean(), atol=1e-12)


def test_a_large_sample_gives_the_importances_known_by_integration():
    data = simulate("d1", n_rows=200_000, n_predictors=5, random_state=3)
    importance = data.truth.shapley_values(data.X).abs().mean()
    assert_allclose(importance[["x.3", "x.4", "x.5"]], [20 / (9 * 3**0.5), 2.5, 1.25], rtol=0.01)


@pytest.mark.parametrize(
    ("name", "spoil", "message"),
    [
        ("d1", lambda X: X.drop(columns="x.3"), "lacks the columns .'x.3'"),
        ("d1", lambda X: X * 100, "between 0 and 1"),
        ("d1", lambda X: X.iloc[:0], "no rows"),
        ("cohort", lambda X: X.assign(bmi=np.nan), "missing values in .'bmi'"),
        ("cohort", lambda X: X.assign(sex="M"), "'sex' has the level 'M'"),
    ],
)
def test_unusable_rows_are_refused(name, spoil, message):
    data = simulate(name, n_rows=10, random_state=4)
    with pytest.raises(ValueError, match=message):
        data.truth.shapley_values(spoil(data.X))
