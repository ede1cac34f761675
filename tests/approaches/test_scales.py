"""Which number of another library's model is explained, and what it is called."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
import xgboost as xgb
from sklearn.cluster import KMeans
from sklearn.ensemble import HistGradientBoostingRegressor, IsolationForest
from sklearn.linear_model import LogisticRegression
from sklearn.mixture import GaussianMixture
from sklearn.multiclass import OutputCodeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC, OneClassSVM

from mixed_tables import brute_force, shapley_values
from pyrulefit import explain

X = pd.DataFrame(np.random.default_rng(0).normal(size=(90, 2)), columns=["a", "b"])
THREE = pd.qcut(X["a"] + X["b"] ** 2, 3, ["low", "mid", "top"]).astype(str)
TWO = np.where(THREE == "top", "yes", "no")
COUNTS = np.random.default_rng(0).poisson(np.exp(1 + X["a"]))


def assert_explains(model, predict, outcome, **options):
    found = explain(model, X[:3], background=X[3:12], **options)
    worth = brute_force(predict, X[:3], X[3:12])
    assert found.outcome == outcome
    np.testing.assert_allclose(found.values, shapley_values(worth), atol=1e-6)
    np.testing.assert_allclose(found.baseline, worth[frozenset()], atol=1e-6)
    return found


@pytest.mark.parametrize(("y", "name"), [(TWO, "no"), (TWO, "yes"), (THREE, "mid")])
def test_any_class_on_either_scale(y, name):
    model = LogisticRegression().fit(X, y)
    position = list(model.classes_).index(name)

    def chance(rows):
        return model.predict_proba(rows)[:, position]

    assert_explains(model, chance, f"probability of {name}", output=name, scale="response")
    if y is TWO:
        link, outcome = lambda rows: np.log(chance(rows) / (1 - chance(rows))), "log odds of"
    else:
        link, outcome = lambda rows: model.decision_function(rows)[:, position], "score for"
    assert assert_explains(model, link, f"{outcome} {name}", output=name).method == "closed form"


def test_the_response_of_boosting():
    response = {"scale": "response"}
    model = xgb.XGBClassifier(n_estimators=3).fit(X, TWO == "yes")
    first = lambda rows: model.predict_proba(rows)[:, 0]  # noqa: E731
    assert_explains(model, first, "probability of 0", output=0, **response)
    # This booster's own predict gives labels.
    model = xgb.XGBClassifier(n_estimators=3, objective="multi:softmax").fit(X, COUNTS % 3)
    third = lambda rows: model.predict_proba(rows)[:, 2]  # noqa: E731
    assert_explains(model.get_booster(), third, "probability of 2", output=2, **response)
    for model in (
        xgb.XGBRegressor(n_estimators=3, objective="count:poisson").fit(X, COUNTS),
        HistGradientBoostingRegressor(loss="poisson", max_iter=3).fit(X, COUNTS),
    ):
        assert_explains(model, model.predict, "prediction", **response)


def test_a_column_of_several_outputs():
    both = lambda rows: rows.assign(product=rows["a"] * rows["b"])  # noqa: E731
    product = lambda rows: both(rows)["product"]  # noqa: E731
    assert_explains(both, product, "prediction, output product", output="product")
    assert_explains(lambda rows: both(rows).to_numpy(), product, "prediction, output 2", output=2)


@pytest.mark.parametrize(
    "model",
    [
        IsolationForest(n_estimators=3, random_state=0),
        make_pipeline(StandardScaler(), OneClassSVM()),
    ],
    ids=["forest", "pipeline"],
)
def test_an_outlier_detector_is_explained_by_its_score(model):
    assert_explains(model.fit(X), model.decision_function, "score (negative for an outlier)")


def test_labels_are_not_taken_for_quantities():
    with pytest.raises(ValueError, match="predicts labels, which are not quantities"):
        explain(KMeans(3, random_state=0).fit(X), X, background=X)
    mixture = GaussianMixture(3, random_state=0).fit(X)
    first = lambda rows: mixture.predict_proba(rows)[:, 0]  # noqa: E731
    assert_explains(mixture, first, "probability of cluster 0", output=0)
    assert_explains(mixture.predict, mixture.predict, "predicted label, taken as a number")
    # The three columns of this SVC's decision_function are pairs of classes.
    for model in (SVC(decision_function_shape="ovo"), OutputCodeClassifier(SVC(), random_state=0)):
        is_top = lambda rows, m=model: m.predict(rows) == "top"  # noqa: E731
        assert_explains(model.fit(X, THREE), is_top, "indicator of predicting top", output="top")


@pytest.mark.parametrize(
    ("options", "outcome"),
    [
        ({}, "prediction"),
        ({"exposure": 2 + X["b"].abs()}, "rate per unit of exposure"),
        ({"offset": X["b"]}, "prediction at an offset of 0"),
    ],
    ids=["neither", "exposure", "offset"],
)
def test_an_offset_that_new_rows_lack_is_named(options, outcome):
    data, family = X.assign(n=COUNTS), sm.families.Poisson()
    for model in (
        smf.glm("n ~ a", data, family=family, **options).fit(),
        smf.poisson("n ~ a", data, **options).fit(disp=False),
        smf.gee("n ~ a", np.arange(90) // 3, data, family=family, **options).fit(),
    ):
        rate = lambda rows, m=model: np.exp(m.params["Intercept"] + m.params["a"] * rows["a"])  # noqa: E731
        assert_explains(model, rate, outcome)


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (LogisticRegression().fit(X, THREE), {}, "more than two classes.*output="),
        (LogisticRegression().fit(X, THREE), {"output": 1}, "classes, 'low', 'mid', 'top', not 1"),
        (LinearSVC().fit(X, TWO), {"scale": "response"}, "no probability or mean"),
        (lambda rows: rows["a"], {"output": 0}, "Leave out output="),
        (xgb.XGBRegressor(n_estimators=1).fit(X, COUNTS), {"output": 1}, "Leave out output="),
        (lambda rows: rows, {"output": "c"}, "outputs, 'a', 'b', not 'c'"),
        (lambda rows: rows["a"], {"scale": "logit"}, "scale must be one of"),
        (lambda rows: rows["a"], {"time": 5}, "own survival models"),
    ],
)
def test_what_the_model_does_not_have_is_refused(model, options, message):
    with pytest.raises(ValueError, match=message):
        explain(model, X, background=X, **options)
