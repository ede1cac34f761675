"""A saved model comes back whole, holds no participant's row, and is refused if damaged."""

import io
import json
import pickle
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone

import pyrulefit
from pyrulefit import (
    BoostedTrees,
    GivenRules,
    Horseshoe,
    InformativeHorseshoe,
    RandomForest,
    RuleFitClassifier,
    SmoothingForest,
    explain,
    explain_interactions,
    load,
)
from pyrulefit._rules.source import RuleSource
from pyrulefit._shrinkage.shrinkage import Shrinkage
from small_fits import CLASSIFIER_SHRINKAGES, SHORT, SHRINKAGES, mixed_cohort, small_fit

pytestmark = pytest.mark.filterwarnings("ignore:The chains have not mixed")

X, Y = mixed_cohort(120)
CODATA = pd.DataFrame({"p": [*range(6), np.nan], "field": [*"aabbcc", None]}, [*X, "unused"])
ODD = X.rename(columns={"age": 'âge "$x$"\n'}).assign(sex=X["sex"] + " <♀/♂>")
ODD.attrs["labels"] = {"sex": "Sexe déclaré"}
FITS = {
    **{name: {"shrinkage": name} for name in SHRINKAGES},
    **{
        f"binary {name}": {"shrinkage": name, "estimator": RuleFitClassifier, "y": Y > 5}
        for name in CLASSIFIER_SHRINKAGES
    },
    "an event": {"estimator": RuleFitClassifier, "y": (Y > 5) + 1, "event": np.int64(1)},
    "pooled": {"n_rule_sets": np.int64(2), "n_knots": 3, "winsorize": np.float64(0.1)},
    "a union": {"rules": (RandomForest(n_trees=3), BoostedTrees(n_trees=3, on_residuals=True))},
    "smoothing": {"rules": SmoothingForest(n_trees=2), "linear_terms": False, "missing": "drop"},
    "given": {"rules": GivenRules(pd.Series(["age >= 40 & age < 60", "visits == 2"], [3, 5]))},
    "scales": {"shrinkage": Horseshoe(global_scale="kind", **SHORT), "unpenalized": X.columns[:2]},
    "co-data": {"shrinkage": InformativeHorseshoe(codata=["source", CODATA, CODATA["p"]], **SHORT)},
    "gaps": {"X": X.assign(age=X["age"].where(Y < 6)), "missing": "impute", "n_rule_sets": 2},
    "an array": {"X": X[["age", "visits"]].to_numpy(float), "unpenalized": [0]},
    "odd names": {"X": ODD},
    "a generator": {"random_state": np.random.default_rng(0)},
}


def everything(model, rows):
    explanation = explain(model, rows)
    tables = [model.predict(rows), model.terms_, model.coef_, model.fit_kept_, model.summary()]
    tables += [explanation.to_frame(), explain_interactions(model, rows).values]
    tables += [model.diagnostics().table, *model.diagnostics().traces.values()]
    tables += [list(getattr(model, "feature_names_in_", [])), explanation.outcome]
    tables.append(list(explanation.data.attrs["labels"].items()))
    if explanation.has_intervals:
        tables += [
            model.coef_draws_,
            *model.predict_interval(rows),
            *model._ensemble.auxiliary.values(),
        ]
    return [pd.DataFrame(np.atleast_1d(table).reshape(-1)) for table in tables]


def members(path):
    with ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def rewrite(path, changes):
    contents = members(path) | changes
    with ZipFile(path, "w") as archive:
        for name, content in contents.items():
            if content is not None:
                archive.writestr(name, content)


def as_npy(array):
    np.save(buffer := io.BytesIO(), array)
    return buffer.getvalue()


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.rulefit"


@pytest.fixture
def saved(pooled_model, path):
    pooled_model.save(path)
    return path


@pytest.mark.parametrize("fit", FITS.values(), ids=FITS)
def test_a_loaded_model_gives_the_same_results_and_the_same_fit_again(fit, path):
    fit = {"X": X, "y": Y} | fit
    model = small_fit(**fit)
    for version in (model.prune(fit["X"], max_terms=4), model):
        version.save(path)
        loaded = load(path)
        assert type(loaded) is type(version)
        for found, expected in zip(
            *(everything(m, fit["X"][:9]) for m in (loaded, version)), strict=True
        ):
            pd.testing.assert_frame_equal(found, expected, check_exact=True)
    assert_array_equal(clone(loaded).fit(fit["X"], fit["y"]).coef_, model.coef_)


@pytest.mark.parametrize(("name", "base"), [("rules", RuleSource), ("shrinkage", Shrinkage)])
def test_every_public_option_can_be_saved(saved, name, base):
    public = [getattr(pyrulefit, export) for export in pyrulefit.__all__]
    options = [kind for kind in public if isinstance(kind, type) and issubclass(kind, base)]
    assert len(options) >= 3
    for option in options:
        load(saved).set_params(**{name: option()}).save(saved)
        loaded = getattr(load(saved), name)
        assert (type(loaded), loaded.get_params()) == (option, option().get_params())


def test_saving_a_loaded_model_gives_the_same_bytes(saved, tmp_path):
    load(str(saved)).save(tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == saved.read_bytes()


@pytest.mark.parametrize("failure", [OSError("No space left on device"), KeyboardInterrupt()])
def test_a_failed_save_leaves_the_old_file_and_nothing_else(saved, monkeypatch, failure):
    def fail(*_, **__):
        raise failure

    before, model = saved.read_bytes(), small_fit(X, Y)
    monkeypatch.setattr(np, "save", fail)
    with pytest.raises(type(failure)):
        model.save(saved)
    assert list(saved.parent.iterdir()) == [saved]
    assert saved.read_bytes() == before


def test_a_missing_file_or_folder_is_named(pooled_model, path):
    with pytest.raises(FileNotFoundError, match=r"model\.rulefit"):
        load(path)
    with pytest.raises(FileNotFoundError, match="does not exist"):
        pooled_model.save(path / "model")


def test_a_file_holds_only_json_and_numbers_and_nothing_by_row(path):
    table, y = mixed_cohort(211)
    table.loc["person 1", "age"] = np.nan
    small_fit(table, y, missing="impute", n_rule_sets=2, n_knots=3).save(path)
    arrays = members(path)
    assert "person" not in arrays.pop("model.json").decode().replace("has_person_time", "")
    for name, content in arrays.items():
        array = np.load(io.BytesIO(content), allow_pickle=False)
        assert array.dtype in (np.float64, np.int64), name
        assert len(table) not in array.shape, name
        assert not np.isin(array, [*table["age"], *y]).any(), name


@pytest.mark.parametrize("marks", [["one", *"ab" * 59, "a"], np.eye(120)[0]], ids=["level", "flag"])
def test_the_moments_kept_for_filling_gaps_do_not_spell_out_a_rare_row(marks, path):
    table = pd.DataFrame({"age": X["age"].to_numpy(), "mark": marks})

    def covariance_of_mark_with_age(age):
        table.loc[0, "age"] = age
        small_fit(table, Y.to_numpy(), missing="impute").save(path)
        return np.load(path)["filler/covariance"][0, 1:]

    young, old = covariance_of_mark_with_age(20), covariance_of_mark_with_age(80)
    np.testing.assert_allclose(young, old, atol=1e-12)


def test_a_newer_format_asks_for_an_upgrade(saved):
    rewrite(saved, {"model.json": json.dumps({"format_version": 4})})
    with pytest.raises(ValueError, match=r"has model format 4.*up to 3\. Upgrade pyrulefit"):
        load(saved)


def test_a_file_cut_short_anywhere_is_refused(saved):
    whole = saved.read_bytes()
    for length in np.linspace(0, len(whole) - 1, 60).astype(int):
        saved.write_bytes(whole[:length])
        with pytest.raises(ValueError, match="cut short or damaged"):
            load(saved)


def test_one_wrong_bit_is_refused_or_changes_nothing(path):
    small_fit(X[["age"]], Y, "lasso", rules=GivenRules(["age > 50"])).save(path)
    whole, contents, n_refused = path.read_bytes(), members(path), 0
    for place in range(0, len(whole), 3):
        path.write_bytes(
            whole[:place] + bytes([whole[place] ^ 1 << place % 8]) + whole[place + 1 :]
        )
        try:
            load(path).save(path)
        except ValueError as error:
            n_refused += "is cut short or damaged" in str(error) or pytest.fail(str(error))
        else:
            assert members(path) == contents
    assert n_refused > len(whole) / 6


@pytest.mark.parametrize(
    "changes",
    [
        {"model.json": None},
        {"model.json": "[]"},
        {"model.json": '{"format_version": 1, "params": 3}'},
        {"rule_sets/1/coef.npy": None},
        {"rule_sets/1/coef.npy": as_npy(np.zeros(2))},
        {"profile/sd.npy": as_npy(np.zeros(2))},
        {"rule_sets/0/coef.npy": as_npy(np.array([{}]))},
        {"rule_sets/0/coef.npy": pickle.dumps([1.0])},
    ],
    ids=range(8),
)
def test_an_archive_with_a_wrong_part_is_refused(saved, changes):
    rewrite(saved, changes)
    with pytest.raises(ValueError, match="is not a pyrulefit model, or is cut short or damaged"):
        load(saved)


def test_a_pickled_model_is_not_opened(pooled_model, path):
    path.write_bytes(pickle.dumps(pooled_model))
    with pytest.raises(ValueError, match="is not a pyrulefit model"):
        load(path)
