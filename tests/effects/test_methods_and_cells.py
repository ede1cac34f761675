"""The crude and regression rows of a contrast, and subgroups by two columns."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose

from pyrulefit import GivenRules, Horseshoe, contrast, load, plots
from small_fits import small_model

BOUNDS = ["estimate", "lower", "upper"]
pytestmark = pytest.mark.filterwarnings("ignore:The chains have not mixed")


@pytest.fixture(scope="module")
def data():
    generator = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "age": generator.normal(size=600),
            "sex": generator.choice(["f", "m"], 600),
            "site": generator.choice(["a", "b", "c"], 600),
        }
    )
    table["trt"] = 1 * (generator.logistic(size=600) < 0.5 * table["age"])
    gain = 1 + (table["sex"] == "m") - 2 * (table["site"] == "c")
    return table, table["age"] + gain * table["trt"] + generator.normal(size=600)


def fit(X, y, modifiers=(), **study):
    options = {"rules": GivenRules(["age > 0"]), "winsorize": 0, "modifiers": list(modifiers)}
    shrinkage = Horseshoe(chains=1, draws=300, warmup=50)
    return small_model(shrinkage, exposure="trt", **options).fit(X, y, **study)


@pytest.mark.parametrize("is_weighted", [False, True])
def test_y_adds_the_crude_and_the_regressions_rows(data, is_weighted, tmp_path):
    X, y = data
    weights = 1 + is_weighted * (X["site"] == "c")
    fit(X, y, sample_weight=weights).save(tmp_path / "model")
    model = load(tmp_path / "model")
    result = contrast(model, X, "trt", y=y, weights=weights)
    table = result.table.set_index("method")
    assert table.index.tolist() == ["crude", "regression", "rule ensemble"]
    for method, terms in (("crude", "trt"), ("regression", "trt + age + sex + site")):
        peer = smf.wls(f"y ~ {terms}", X.assign(y=y), weights=weights).fit(cov_type="HC2")
        expected = [peer.params["trt"], *peer.conf_int().loc["trt"]]
        assert_allclose(table.loc[method, BOUNDS].astype(float), expected, atol=0.003)
    alone = contrast(model, X, "trt", weights=weights).table
    assert_allclose(table[BOUNDS][2:], alone[BOUNDS])
    assert len(plots.forest(result).get_yticklabels()) == 1
    assert "confidence intervals" in repr(result)


def test_y_must_be_the_fits_and_keeps_its_clusters(data):
    X, y = data
    model = fit(X, y, clusters=np.arange(600) // 10)
    effects = contrast(model, X, "trt", y=y).table["effect"].tolist()
    assert effects == [*["averaged over the population"] * 2, "within clusters"]
    with pytest.raises(ValueError, match="the outcome has other values"):
        contrast(model, X, "trt", y=y.to_numpy()[::-1])
    with pytest.raises(ValueError, match="the fit's own X and y"):
        contrast(model, X[:300], "trt", y=y[:300])
    with pytest.raises(ValueError, match="cannot go with by"):
        contrast(model, X, "trt", y=y, by="sex")


def test_two_modifiers_are_crossed(data):
    X, y = data
    model = fit(X, y, ["sex", "site"])
    result = contrast(model, X, "trt", by=["sex", "site"])
    gains = model.predict(X.assign(trt=1)) - model.predict(X.assign(trt=0))
    cells = X.assign(gain=gains).groupby(["sex", "site"])["gain"]
    assert result.table["subgroup"].tolist() == cells.size().index.tolist()
    assert result.table["n_rows"].tolist() == cells.size().tolist()
    assert_allclose(result.table["estimate"], cells.mean())
    errors = (result.between["upper"] - result.between["lower"]) / 4
    assert (np.abs(result.between["estimate"] - [0, -2, 1, 1, -1]) < 3 * errors).all()
    assert "sex = m, site = c" in plots.forest(result).get_yticklabels()[5].get_text()
    assert contrast(model, X, "trt", by=["sex"]).table["subgroup"].tolist() == ["f", "m"]


def test_cells_that_differ_in_a_column_without_a_term_are_withheld(data):
    X, y = data
    with pytest.warns(UserWarning, match="about the same across 'site'"):
        result = contrast(fit(X, y, ["sex"]), X, "trt", by=["sex", "site"])
    assert result.between.dropna()["subgroup"].tolist() == [("m", "a")]
    assert result.table["lower"].isna().all()
