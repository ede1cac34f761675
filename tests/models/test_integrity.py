"""A model file with right checksums and impossible content is refused, in every format."""

import io
import warnings
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.lib.format import write_array_header_1_0

from fixtures import make_format_1, make_format_2
from model_edits import ARRAY_EDITS, DAMAGED, edited, load_members, random_edit, read_members
from pyrulefit import (
    GivenRules,
    InformativeHorseshoe,
    Lasso,
    RuleFitClassifier,
    RuleFitRegressor,
    RuleFitSurvival,
    explain,
    load,
)
from pyrulefit._data.errors import InputError
from pyrulefit._estimators.base import fitted_of
from small_fits import mixed_cohort

FIXTURES = Path(make_format_1.FOLDER).parent
NEGATE, REVERSE, SHIFT, NAN = map(ARRAY_EDITS.get, ["negate", "reverse", "shift", "nan"])


@cache
def members_of(name):
    return read_members(FIXTURES / f"format_{name}.rulefit")


@pytest.mark.parametrize(
    ("name", "keys", "edit", "fault"),
    [
        ("1/lasso", ("format_version",), 0, "format is not known"),
        ("1/lasso", ("terms", -1, 0), "spline", "no term is of the kind 'spline'"),
        ("1/lasso", ("rule_sets", 0, "intercept"), np.nan, "not finite"),
        ("1/lasso", ("params",), lambda params: params | {"depth": 3}, "depth"),
        ("1/imputing_classifier", ("record", "event"), "other", "classes do not fit"),
        ("2/cox", ("family", "grid"), lambda grid: grid[::-1], "steps of its baseline"),
        ("2/poisson", ("terms", -1, 1), [{"column": 0, "codes": [2]}], "does not fit"),
        ("2/poisson", ("terms", -1, 1), [{"column": -1, "lower": 0}], "does not fit"),
        ("2/poisson", ("terms", -1, 1), [{"column": 0, "lower": 9, "upper": 1}], "does not fit"),
        ("2/poisson", ("columns", 1, "name"), "age", "two columns have one name"),
        ("2/poisson", ("columns", 1, "kind"), "date", "no column is of the kind 'date'"),
        ("2/poisson", ("columns", 1, "levels"), ["a", "a"], "two levels have one name"),
        ("2/poisson", ("family", "name"), "negative_binomial", "parameters do not fit"),
        ("2/poisson", ("missing",), "guess", "rule for gaps"),
        ("3/binomial", ("rule_sets", 0, "intercept"), lambda b: b + 100, "not the means"),
        ("3/ordinal", ("rule_sets", 0, "auxiliary"), [], "parameters do not fit"),
        ("3/cox_in_full", ("family", "grids", 0), lambda grid: grid[::-1], "grids of times"),
        ("3/cox_in_full", ("family", "ends"), lambda ends: ends[1:], "follow-up"),
        ("3/cox_periods", ("family", "cut_points", 0), -1, "periods are not in order"),
        ("3/cox_periods", ("changes",), lambda changes: changes[1:], "periods and their effects"),
        ("3/gaussian_exposure", ("record", "exposure"), "dose", "names a column"),
        ("3/poisson", ("record", "ranges", "age"), [80, 20], "range is not in order"),
    ],
)
def test_an_impossible_description(tmp_path, name, keys, edit, fault):
    with pytest.raises(ValueError, match=DAMAGED + fault):
        load_members(edited(members_of(name), ("model", *keys), edit), tmp_path)


@pytest.mark.parametrize(
    ("name", "array", "edit", "fault"),
    [
        ("1/pooled_regressor", "rule_sets/1/sigma_draws", NEGATE, "sigma is negative"),
        ("1/pooled_regressor", "rule_sets/0/coef", SHIFT, "not the means"),
        ("1/pooled_regressor", "rule_sets/0/coef_draws", NAN, "not finite"),
        ("1/pooled_regressor", "rule_sets/0/places", ARRAY_EDITS["zero"], "a term twice"),
        ("1/imputing_classifier", "filler/covariance", NEGATE, "negative variance"),
        ("1/lasso", "background/means", NAN, "not finite"),
        ("1/lasso", "background/shares", ARRAY_EDITS["double"], "shares are impossible"),
        ("2/cox", "rule_sets/0/baseline_draws", NEGATE, "baseline is negative"),
        ("2/cox", "rule_sets/0/baseline_draws", REVERSE, "baseline is negative"),
        ("2/ordinal", "rule_sets/0/cut_points_draws", REVERSE, "cut points are not in order"),
        ("2/negative_binomial", "rule_sets/0/dispersion_draws", NEGATE, "dispersion is negative"),
        ("3/cox", "rule_sets/0/baseline_draws", NEGATE, "baseline is negative"),
        ("3/ordinal", "rule_sets/0/cut_points_draws", REVERSE, "cut points are not in order"),
        ("3/binomial", "rule_sets/0/cluster_sd_draws", NEGATE, "cluster_sd is negative"),
        ("3/binomial", "evidence/predictors", SHIFT, "not a probability"),
        ("3/gaussian_uneven_noise", "noise/errors", REVERSE, "not in order"),
        ("3/multinomial", "outputs/1/rule_sets/0/coef", ARRAY_EDITS["to text"], "real numbers"),
    ],
)
def test_an_impossible_array(tmp_path, name, array, edit, fault):
    with pytest.raises(ValueError, match=DAMAGED + fault):
        load_members(edited(members_of(name), [array], edit), tmp_path)


def test_an_array_that_claims_more_cells_than_memory_holds(tmp_path):
    file = io.BytesIO()
    write_array_header_1_0(file, {"descr": "<f8", "fortran_order": False, "shape": (10**13,)})
    with pytest.raises(ValueError, match=DAMAGED + "not of the size that it states"):
        load_members(members_of("1/lasso") | {"rule_sets/0/coef": file.getvalue()}, tmp_path)


def assert_coherent(model, rows):
    """The results obey the laws of probability, and the Shapley values add up."""
    fitted, target = fitted_of(model), {}
    if model.missing == "impute":
        rows = rows.mask(np.eye(*rows.shape, dtype=bool) & (rows.columns == rows.columns[0]))
    if isinstance(model, RuleFitSurvival):
        risks, target = model.predict_risk(rows, [0.7, 2, 3]), {"time": 3}
        assert (np.diff(risks, prepend=0, append=1) >= -1e-9).all()
    elif isinstance(model, RuleFitClassifier):
        chances, target = model.predict_proba(rows), {"output": model.classes_[-1]}
        assert (chances >= 0).all()
        np.testing.assert_allclose(chances.sum(axis=1), 1)
    else:
        assert not np.isnan(model.predict(rows)).any()
    explanation = explain(model, rows, output=fitted.family.outputs[0])
    linear = fitted.ensemble.predict(fitted.ensemble.rows(rows).x)
    total = explanation.values.sum(axis=1, skipna=False) + explanation.baseline
    np.testing.assert_allclose(total, linear, atol=1e-6, equal_nan=False)
    if explanation.has_intervals:
        lower, upper = model.predict_interval(rows, **target)
        assert (lower <= upper).all()
        assert len(explanation.verdict()) == model.n_features_in_
    assert np.isfinite(model.summary()["coefficient"]).all()


def assert_refused_or_coherent(files, rows, folder, seed):
    generator, n_refused, n_used = np.random.default_rng(seed), 0, 0
    for members in (files[k] for k in generator.integers(len(files), size=30)):
        keys, edit = random_edit(members, generator)
        try:
            model = load_members(edited(members, keys, edit), folder)
        except ValueError as error:
            n_refused += 1
            if "damaged" not in str(error) and "Upgrade" not in str(error):
                raise
            continue
        try:
            with warnings.catch_warnings(action="ignore"):
                assert_coherent(model, rows)
            n_used += 1
        except InputError:
            # A renamed column, level or stratum makes a model that these rows do not fit.
            assert keys[1] in ("columns", "family", "named"), keys
    assert min(n_refused, n_used) >= 5


@pytest.mark.parametrize("version", [1, 2, 3])
def test_a_randomly_edited_model_is_refused_or_is_still_a_model(tmp_path, version):
    paths = sorted((FIXTURES / f"format_{version}").glob("*.rulefit"))
    rows = (make_format_1 if version == 1 else make_format_2).ROWS
    assert_refused_or_coherent(list(map(read_members, paths)), rows, tmp_path, version)


@pytest.fixture(scope="module")
def todays(tmp_path_factory):
    """The members and some rows of a new fit with each kind of term, an exposure and gaps."""
    generator, path = np.random.default_rng(0), tmp_path_factory.mktemp("new") / "model"
    X = pd.DataFrame(generator.normal(size=(300, 3)), columns=["a", "b", "c"])
    X["drug"] = generator.integers(2, size=len(X))
    y = 3 * np.tanh(2 * X["a"]) * (X["b"] > 0) + X["drug"] * X["c"] + generator.normal(0, 0.3, 300)
    X.loc[:19, "a"] = np.nan
    model = RuleFitRegressor(exposure="drug", modifiers=["c"], missing="impute", n_rule_sets=2)
    with warnings.catch_warnings(action="ignore"):
        model.set_params(random_state=0).fit(X, y).save(path)
    return read_members(path), X[20:25]


def test_a_randomly_edited_new_fit_is_refused_or_is_still_a_model(todays, tmp_path):
    assert_refused_or_coherent([todays[0]], todays[1], tmp_path, 0)


@pytest.mark.parametrize(
    ("kind", "change"),
    [
        ("gradual", {"form": "wavy"}),
        ("gradual", {"form": "slope"}),
        ("gradual", {"lower": 1, "upper": 1}),
        ("product", {"lower": 1, "upper": -1}),
        ("product", {"origin": "1"}),
    ],
)
def test_an_impossible_ramp(todays, tmp_path, kind, change):
    members, terms = todays[0], todays[0]["model"]["terms"]
    place = [term[0] for term in terms].index(kind)
    factors = [factor | change if "form" in factor else factor for factor in terms[place][1]]
    with pytest.raises(ValueError, match=DAMAGED):
        load_members(edited(members, ("model", "terms", place, 1), factors), tmp_path)


@pytest.mark.parametrize(
    ("keys", "edit", "fault"),
    [
        (("filler/shift",), NAN, "not finite"),
        (("filler/pairs",), ARRAY_EDITS["shorten"], "missing"),
        (("model", "record", "assignment", "propensity", "shares"), [2, -1], "propensity score"),
    ],
)
def test_an_impossible_model_of_gaps_or_of_the_exposure(todays, tmp_path, keys, edit, fault):
    with pytest.raises(ValueError, match=DAMAGED + fault):
        load_members(edited(todays[0], keys, edit), tmp_path)


@pytest.mark.parametrize(
    ("family", "params"),
    [
        ("lognormal", {"shrinkage": Lasso(n_folds=3), "n_rule_sets": 2}),
        ("gaussian", {"shrinkage": InformativeHorseshoe(method="variational", draws=10, chains=1)}),
    ],
)
def test_an_unusual_fit_is_not_taken_for_a_damaged_one(tmp_path, family, params):
    X, y = mixed_cohort(120)
    model = RuleFitRegressor(
        family=family, rules=GivenRules(["age > 50"]), random_state=0, **params
    )
    for saved in model.fit(X, y - y.min() + 1), model.prune(X):
        saved.save(tmp_path / "model")
        np.testing.assert_allclose(load(tmp_path / "model").predict(X), saved.predict(X))
