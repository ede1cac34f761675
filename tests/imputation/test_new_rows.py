"""The interval of a new row with a gap."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit

from family_cases import NAMES, family_case
from pyrulefit import RuleFitClassifier, RuleFitRegressor, load

LINEAR = {"rules": [], "winsorize": 0, "missing": "impute", "n_rule_sets": 2, "random_state": 1}


def cohort(n_rows, generator):
    z = generator.normal(size=n_rows)
    columns = {
        "z": z,
        "x": 0.6 * z + 0.8 * generator.normal(size=n_rows),
        "sex": 1.0 + (z + generator.logistic(size=n_rows) > 0),
        "site": generator.choice(["a", "b", "c"], n_rows),
    }
    X = pd.DataFrame(columns)
    return X, X["z"] + X["x"] + X["sex"] + X["site"].map({"a": -2, "b": -1, "c": -3})


@pytest.fixture(scope="module")
def fitted():
    generator = np.random.default_rng(0)
    X, eta = cohort(3000, generator)
    return RuleFitRegressor(**LINEAR).fit(X, eta + 0.5 * generator.normal(size=3000))


@pytest.mark.parametrize("names", [["x"], ["x", "z"], ["x", "sex", "site"]])
def test_the_interval_holds_what_the_whole_row_would_have_given(fitted, names):
    generator = np.random.default_rng(1)
    X, eta = cohort(2000, generator)
    gappy = X.assign(**dict.fromkeys(names, np.nan))
    for kind, truth in ("mean", eta), ("observation", eta + 0.5 * generator.normal(size=2000)):
        lower, upper = fitted.predict_interval(gappy, kind=kind)
        assert np.mean((lower < truth) & (truth < upper)) == pytest.approx(0.95, abs=0.02)


def test_the_interval_of_a_risk_holds_too():
    generator = np.random.default_rng(0)
    X, eta = cohort(4000, generator)
    model = RuleFitClassifier(**LINEAR).fit(X, eta + generator.logistic(size=4000) > 0)
    X, eta = cohort(2000, generator)
    lower, upper = model.predict_interval(X.assign(x=np.nan))
    assert np.mean((lower < expit(eta)) & (expit(eta) < upper)) == pytest.approx(0.95, abs=0.03)


def test_a_yes_no_stays_one_and_its_interval_reaches_both(fitted):
    X = cohort(50, np.random.default_rng(1))[0].assign(z=0.1, x=0.0)
    assert set(fitted._ensemble.rows(X.assign(sex=np.nan)).x[:, 2]) <= {1, 2}
    lower, upper = fitted.predict_interval(X.assign(sex=np.nan))
    assert_allclose(lower, fitted.predict(X.assign(sex=1)), atol=0.08)
    assert_allclose(upper, fitted.predict(X.assign(sex=2)), atol=0.08)


def test_an_interval_depends_on_no_other_row_and_survives_saving(fitted, tmp_path):
    generator = np.random.default_rng(1)
    X = cohort(12, generator)[0].mask(generator.random((12, 4)) < 0.3)
    together = np.array(fitted.predict_interval(X))
    alone = np.hstack([fitted.predict_interval(X[k : k + 1]) for k in range(12)])
    assert_allclose(alone, together, atol=1e-10)
    fitted.save(tmp_path / "model")
    assert_array_equal(load(tmp_path / "model").predict_interval(X), together)


@pytest.mark.parametrize("name", NAMES)
def test_a_gap_in_a_strong_predictor_widens_the_interval_in_every_family(name):
    case = family_case(name, 600)
    model = case.fit(missing="impute")
    rows, target = case.X[:60], case.target(model)
    whole, gappy = (
        np.diff(model.predict_interval(X, **target), axis=0).mean()
        for X in (rows, rows.assign(marker=np.nan))
    )
    assert gappy > 1.3 * whole
