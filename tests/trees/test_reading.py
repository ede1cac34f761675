"""Values read from the trees, against every coalition of the library's own predictions."""

import numpy as np
import pandas as pd
import pytest
import xgboost as xgb
from sklearn import ensemble as ens
from sklearn import tree
from sklearn.linear_model import LinearRegression

from enumeration import team_index
from mixed_tables import assert_exact, brute_force, table
from pyrulefit import explain, explain_interactions

FEW = {"n_estimators": 6, "max_depth": 4, "random_state": 0}
HISTOGRAM = {"max_iter": 6, "min_samples_leaf": 5}


def margin(model):
    return lambda rows: model.predict(rows, output_margin=True)


@pytest.mark.parametrize(
    ("model", "gaps"),
    [
        (tree.DecisionTreeRegressor(random_state=0), True),
        (tree.ExtraTreeRegressor(max_leaf_nodes=20, random_state=0), False),
        (ens.RandomForestRegressor(4, random_state=0), True),
        (ens.ExtraTreesRegressor(**FEW), True),
        (ens.GradientBoostingRegressor(**FEW), False),
        (
            ens.GradientBoostingRegressor(
                loss="absolute_error", init="zero", learning_rate=1, **FEW
            ),
            False,
        ),
        (ens.HistGradientBoostingRegressor(**HISTOGRAM), True),
        (xgb.XGBRegressor(**FEW), True),
        (xgb.XGBRegressor(tree_method="exact", gamma=20, base_score=3, **FEW), True),
        (xgb.XGBRegressor(booster="dart", rate_drop=0.5, **FEW), False),
        (xgb.XGBRegressor(missing=0, **FEW), False),
        (xgb.XGBRFRegressor(**FEW), False),
    ],
    ids=lambda value: type(value).__name__,
)
def test_regressors(model, gaps):
    X, y = table(gaps)
    assert_exact(model.fit(X, y), model.predict, X)


def test_classifiers_are_explained_on_the_scale_where_their_trees_add_up():
    X, y = table()
    sick = np.where(y > y.median(), "yes", "no")
    forest = ens.RandomForestClassifier(class_weight={"yes": 3, "no": 1}, **FEW).fit(X, sick)
    assert_exact(forest, lambda rows: forest.predict_proba(rows)[:, 1], X, "probability of yes")
    for model in (
        ens.GradientBoostingClassifier(**FEW),
        ens.HistGradientBoostingClassifier(**HISTOGRAM),
    ):
        assert_exact(model.fit(X, sick), model.decision_function, X, "log odds of yes")
    model = xgb.XGBClassifier(**FEW).fit(X, sick == "yes")
    assert_exact(model, margin(model), X, "log odds of 1")


def test_log_links():
    X, y = table()
    for model in (
        ens.HistGradientBoostingRegressor(loss="poisson", **HISTOGRAM).fit(X, y),
        xgb.XGBRegressor(objective="count:poisson", **FEW).fit(X, y),
    ):
        assert_exact(model, lambda rows, m=model: np.log(m.predict(rows)), X, "log of prediction")


@pytest.mark.parametrize(
    "model",
    [
        ens.HistGradientBoostingRegressor(**HISTOGRAM),
        xgb.XGBRegressor(enable_categorical=True, max_cat_to_onehot=1, **FEW),
        xgb.XGBRegressor(enable_categorical=True, max_cat_to_onehot=10, **FEW),
    ],
    ids=["histogram", "partition", "one-hot"],
)
def test_categorical_splits_whatever_the_order_of_the_categories(model):
    X, y = table(gaps=True, factors=True)
    model.fit(X, y)
    assert_exact(model, model.predict, X)
    assert_exact(model, model.predict, X.assign(b=X["b"].cat.reorder_categories(list("uvwxyz"))))


@pytest.mark.skipif(
    "categorical_features" not in tree.DecisionTreeRegressor().get_params(),
    reason="needs scikit-learn 1.10, and so Python 3.12",
)
@pytest.mark.parametrize("kind", ["category", "text", "numbers"])
@pytest.mark.parametrize(
    "model",
    [
        tree.DecisionTreeRegressor(max_depth=5, random_state=0),
        tree.ExtraTreeRegressor(max_depth=5, random_state=0),
        ens.RandomForestRegressor(**FEW),
        ens.ExtraTreesRegressor(**FEW),
    ],
    ids=lambda model: type(model).__name__,
)
def test_categorical_splits_of_trees_and_forests(model, kind):
    X, y = table(gaps=True, factors=True)
    X["b"] = {"text": X["b"].astype(object), "numbers": 10.0 * X["b"].cat.codes}.get(kind, X["b"])
    is_known = X["b"] != X["b"][:12].dropna().iloc[0]
    model.set_params(categorical_features=["b"]).fit(X[is_known], y[is_known])
    assert_exact(model, model.predict, X)
    by_paths = explain(model, X[:12], approach="tree_path")
    np.testing.assert_allclose(
        by_paths.values.sum(axis=1) + by_paths.baseline, model.predict(X[:12])
    )


def test_early_stopping_counts_for_the_wrapper_and_not_for_its_booster():
    X, y = table()
    model = xgb.XGBRegressor(learning_rate=1, early_stopping_rounds=3, num_parallel_tree=2)
    model.fit(X[:200], y[:200], eval_set=[(X[200:], y[200:])], verbose=False)
    booster = model.get_booster()
    assert model.best_iteration + 1 < booster.num_boosted_rounds()
    assert_exact(model, model.predict, X)
    assert_exact(booster, lambda rows: booster.predict(xgb.DMatrix(rows)), X)


@pytest.mark.parametrize(
    "model",
    [
        tree.DecisionTreeRegressor(),
        ens.HistGradientBoostingRegressor(max_iter=2, min_samples_leaf=1),
        xgb.XGBRegressor(n_estimators=2),
    ],
    ids=lambda model: type(model).__name__,
)
def test_rows_within_rounding_of_a_threshold(model):
    model.fit(np.repeat([[0.1], [0.3]], 10, axis=0), np.repeat([0.0, 1.0], 10))
    near = np.linspace(-4e-8, 4e-8, 41)
    rows = np.concatenate([0.2 + near, 0.3 + near, np.nextafter(0.2, [0, 1])])[:, None]
    found = explain(model, rows, background=[[0.0]])
    assert found.method == "closed form"
    np.testing.assert_allclose(found.values["x0"] + found.baseline, model.predict(rows), atol=1e-6)


class Squared(ens.RandomForestRegressor):
    def predict(self, X):
        return super().predict(X) ** 2


@pytest.mark.parametrize(
    "model",
    [
        Squared(**FEW),
        ens.GradientBoostingRegressor(init=LinearRegression(), **FEW),
        ens.AdaBoostRegressor(n_estimators=3, random_state=0),
        xgb.XGBRegressor(booster="gblinear", n_estimators=5),
    ],
    ids=lambda model: type(model).__name__,
)
def test_what_is_not_a_sum_of_trees_takes_the_general_path(model):
    X, y = table()
    found = explain(model.fit(X, y), X[:3], background=X[3:20])
    worth = brute_force(model.predict, X[:3], X[3:20])
    assert found.method == "all 32 coalitions"
    np.testing.assert_allclose(found.values[["a"]], team_index(worth, (0,)), atol=1e-5)
    with pytest.raises(TypeError, match="read exactly as rules"):
        explain_interactions(model, X[:3], background=X)


@pytest.mark.parametrize("kind", [ens.RandomForestClassifier, xgb.XGBClassifier])
def test_more_than_two_classes_are_refused(kind):
    X, y = table()
    with pytest.raises(ValueError, match=r"more than two classes.*predict_proba"):
        explain(kind(**FEW).fit(X, y.round() % 3), X, background=X)


@pytest.mark.parametrize("kind", [ens.RandomForestRegressor, xgb.XGBRegressor])
def test_several_outputs_are_refused(kind):
    X, y = table()
    with pytest.raises(ValueError, match=r"shape \(300, 2\)"):
        explain(kind(**FEW).fit(X, np.column_stack([y, -y])), X, background=X)


@pytest.mark.parametrize(
    ("model", "method", "outcome"),
    [
        (ens.RandomForestClassifier(**FEW), "predict_proba", "probability of 1"),
        (ens.GradientBoostingClassifier(**FEW), "decision_function", "score for 1"),
        (ens.HistGradientBoostingClassifier(**HISTOGRAM), "decision_function", "score for 1"),
        (xgb.XGBClassifier(num_parallel_tree=2, **FEW), None, "score for 1"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_one_of_three_classes(model, method, outcome):
    X, y = table()
    model.fit(X, pd.qcut(y, 3, labels=False))
    every = getattr(model, method) if method else margin(model)
    assert_exact(model, lambda rows: every(rows)[:, 1], X, outcome, output=1)


def test_the_first_of_two_classes():
    X, y = table()
    forest = ens.RandomForestClassifier(**FEW).fit(X, y > 21)
    first = lambda rows: forest.predict_proba(rows)[:, 0]  # noqa: E731
    assert_exact(forest, first, X, "probability of False", output=False)
    model = xgb.XGBClassifier(**FEW).fit(X, y > 21)
    assert_exact(model, lambda rows: -margin(model)(rows), X, "log odds of 0", output=0)


@pytest.mark.parametrize("kind", [ens.RandomForestRegressor, xgb.XGBRegressor])
def test_one_of_several_outputs(kind):
    X, y = table()
    model = kind(**FEW).fit(X, np.column_stack([y, X["a"] * X["c"]]))
    assert_exact(model, lambda rows: model.predict(rows)[:, 1], X, "prediction, output 1", output=1)


@pytest.mark.parametrize(
    "levels",
    [
        ["no", "sí", "ñandú", "zz"],
        ["é", "è", "ü", "a"],
        ["東京", "大阪", "京都", "x"],
        [7, 3, 10, 5],
    ],
    ids=["accents", "same first byte", "wide characters", "numbers"],
)
def test_xgboosts_categories_need_not_be_ascii(levels):
    X, y = table()
    codes = np.arange(len(X)) % 4
    X["b"] = pd.Categorical.from_codes(codes, levels)
    model = xgb.XGBRegressor(enable_categorical=True, **FEW).fit(X, y + 3 * codes)
    assert_exact(model, model.predict, X)
