import numpy as np
import pandas as pd
import pytest
import shap
import xgboost
from sklearn.ensemble import GradientBoostingRegressor, RandomForestRegressor
from sklearn.tree import DecisionTreeRegressor

from enumeration import coalition_values, team_index
from pyrulefit import explain, explain_interactions
from pyrulefit._data import chunks
from pyrulefit._shapley.trees import leaf_games, paths


@pytest.fixture(scope="module")
def data():
    generator = np.random.default_rng(0)
    X = pd.DataFrame(generator.random((400, 25), dtype=np.float32).astype(float)).add_prefix("v")
    return X, X["v0"] * X["v1"] * 4 + X["v2"] + generator.normal(size=len(X))


@pytest.fixture(scope="module")
def forest(data):
    return RandomForestRegressor(2, random_state=0).fit(*data)


@pytest.mark.parametrize(
    "model",
    [
        xgboost.XGBRegressor(n_estimators=30, max_depth=3),
        GradientBoostingRegressor(n_estimators=20, random_state=0),
        RandomForestRegressor(3, random_state=0),
    ],
    ids=lambda model: type(model).__name__,
)
def test_values_equal_shaps_on_the_full_background(model, data):
    X, y = data
    model.fit(X, y)
    masker = shap.maskers.Independent(X, max_samples=len(X))
    expected = shap.TreeExplainer(model, masker, feature_perturbation="interventional")(X[:40])
    found = explain(model, X[:40], background=X)
    assert found.method == "closed form"
    np.testing.assert_allclose(found.values, expected.values, atol=1e-5)
    np.testing.assert_allclose(found.baseline, expected.base_values, atol=1e-5)


def test_pairing_patterns_equals_brute_force(data, monkeypatch):
    monkeypatch.setattr(leaf_games, "_MOST_PLAYERS_TABLED", 0)
    x = data[0].to_numpy()[:, :7]
    model = DecisionTreeRegressor(random_state=0).fit(x, data[1])
    worth = coalition_values(model.predict, x[:10], x[10:60])
    cube = explain_interactions(model, x[:10], background=x[10:60]).to_array()
    for j in range(7):
        np.testing.assert_allclose(cube[:, [j]].sum(axis=2), team_index(worth, (j,)), atol=1e-12)
        for k in range(j):
            np.testing.assert_allclose(2 * cube[:, j, [k]], team_index(worth, (j, k)), atol=1e-12)


def chain(n_players):
    """A tree that is 1 only if no predictor is set, so that one path holds them all."""
    x = np.vstack([np.zeros(n_players), np.eye(n_players)])
    model = DecisionTreeRegressor(random_state=0).fit(x, x.sum(axis=1) == 0)
    assert model.get_depth() == n_players
    return model, np.zeros((1, n_players)), np.ones((1, n_players))


@pytest.mark.parametrize("n_players", [9, 17, 40, 64])
def test_a_deep_path_shares_its_leaf_equally(n_players):
    model, row, background = chain(n_players)
    found = explain(model, row, background=background)
    assert found.method == "closed form"
    np.testing.assert_allclose(found.values, 1 / n_players)
    pairs = explain_interactions(model, row, background=background).values
    np.testing.assert_allclose(
        pairs, np.full((1, n_players * (n_players - 1) // 2), 1 / (n_players - 1))
    )


def test_a_path_with_more_players_than_bits_is_sampled():
    model, row, background = chain(65)
    found = explain(model, row, background=background, tol=0.5, random_state=0)
    assert found.method.startswith("kernel sampling")
    assert found.values.sum(axis=1).item() == pytest.approx(1)


def test_groups_and_weights_agree_with_predictions(data, forest):
    X = data[0]
    options = {
        "background": X[:50],
        "background_weights": np.arange(50),
        "groups": {f"g{k}": list(X.columns[k::4]) for k in range(4)},
    }
    read, asked = (explain(model, X[50:60], **options) for model in (forest, forest.predict))
    assert (read.method, asked.method) == ("closed form", "all 16 coalitions")
    pd.testing.assert_frame_equal(read.values, asked.values, atol=1e-12)


def test_chunks_do_not_change_the_values(data, forest, monkeypatch):
    X = data[0]
    whole = explain(forest, X[:20], background=X[20:50])
    monkeypatch.setattr(chunks, "_CELLS_PER_CHUNK", 500)
    monkeypatch.setattr(paths, "_ROWS_AT_ONCE", 12)
    pieces = explain(forest, X[:20], background=X[20:50])
    assert pieces.method == "closed form"
    pd.testing.assert_frame_equal(pieces.values, whole.values, atol=1e-12)


def test_a_tree_without_splits_has_no_values(data):
    X = data[0]
    model = DecisionTreeRegressor().fit(X, np.full(len(X), 2.0))
    found = explain(model, X[:2], background=X)
    assert found.baseline == 2
    assert not found.values.any(axis=None)
    assert explain_interactions(model, X[:2], background=X).values.shape == (2, 0)
