"""Files of every format open for ever, with no R, and docs/file-format.md is enough to read one."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from fixtures import make_format_2, make_format_3
from fixtures.make_format_1 import FOLDER, ROWS, fitted_models, results
from pyrulefit import load
from small_fits import mixed_cohort
from stored_draws import StoredDraws

NAMES = ["pooled_regressor", "imputing_classifier", "lasso", "from_a_file"]
SPECIFICATION = (Path(__file__).parents[2] / "docs" / "file-format.md").read_text(encoding="utf-8")
WITHOUT_R = """
import json, sys
import psutil
import pyrulefit

heavy = {"rpy2", "matplotlib", "seaborn", "plotly", "torch"}
assert not heavy & set(sys.modules), "on import"
from fixtures.make_format_1 import ROWS, results
from small_fits import mixed_cohort

models = [pyrulefit.load(path) for path in sys.argv[1:]]
print(json.dumps([results(model) for model in models]))
X, y = mixed_cohort()
pyrulefit.explain_interactions(models[0].prune(X), ROWS).interval()
assert not heavy & set(sys.modules), "on use"
assert not psutil.Process().children()
models[0].fit(X, y)
"""


def coded_rows(model, folder):
    """The rows that a fixture's results are for, and their codes with any gaps filled."""
    rows = ROWS if folder == FOLDER else make_format_2.ROWS
    if model.missing == "impute":
        gaps = np.eye(*rows.shape, dtype=bool)
        gaps[1:] &= folder == FOLDER
        rows = rows.mask(gaps)
    return rows, model._ensemble.rows(rows).x


def posterior_means(path):
    """The predictions from the file's own draws, or None if they are those of its estimate."""
    model = load(path)
    family, (rows, x) = model._state.family, coded_rows(model, path.parent)
    if family.name == "gaussian" or not model._ensemble.n_draws:
        return None
    stored = StoredDraws(path, x)
    if family.name == "cox":
        strata = [family.strata.index(region) if family.strata else 0 for region in rows["region"]]
        return np.column_stack([stored.risk(time, strata) for time in (0.7, 3)])
    if family.name == "binomial":
        risk = stored.event_probability()[:, None]
        return np.where(model.classes_ == model.event_, risk, 1 - risk)
    if family.classes:
        chances = getattr(stored, f"{family.name}_probabilities")()
        return chances[:, [family.classes.index(label) for label in model.classes_]]
    return stored.lognormal_mean() if family.name == "lognormal" else stored.rate()


def assert_as_expected(found, name, folder=FOLDER):
    """Formats 1 and 2 recorded the response at the mean linear predictor, which is corrected."""
    expected = json.loads((folder / f"{name}.json").read_text(encoding="utf-8"))
    is_old = folder != make_format_3.FOLDER
    if is_old and (means := posterior_means(folder / f"{name}.rulefit")) is not None:
        expected["numbers"]["prediction"] = means
    assert found["exact"] == expected["exact"]
    for key, numbers in expected["numbers"].items():
        assert_allclose(found["numbers"][key], numbers, rtol=0, atol=1e-10, err_msg=key)


@pytest.mark.parametrize("name", NAMES)
def test_a_file_of_format_1_gives_the_numbers_that_it_gave_when_saved(name):
    assert_as_expected(results(load(FOLDER / f"{name}.rulefit")), name)


@pytest.mark.parametrize("name", make_format_2.FITS)
def test_a_file_of_format_2_gives_the_numbers_that_it_gave_when_saved(name, monkeypatch):
    monkeypatch.setenv("PYRULEFIT_R", "none")
    model = load(make_format_2.FOLDER / f"{name}.rulefit")
    assert_as_expected(make_format_2.results(model), name, make_format_2.FOLDER)


@pytest.mark.parametrize("name", make_format_3.FITS)
def test_a_file_of_format_3_gives_the_numbers_that_it_gave_when_saved(name, monkeypatch):
    monkeypatch.setenv("PYRULEFIT_R", "none")
    model = load(make_format_3.FOLDER / f"{name}.rulefit")
    assert_as_expected(make_format_2.results(model), name, make_format_3.FOLDER)


@pytest.mark.parametrize(
    ("name", "kind", "parameter"),
    [
        ("cox", "independent", "auto"),
        ("binomial", "mixed", "auto"),
        ("ordinal", "population", "population"),
        ("gaussian_exposure", "population", "population"),
    ],
)
def test_a_model_of_format_2_says_which_effects_it_has(name, kind, parameter, tmp_path):
    load(make_format_2.FOLDER / f"{name}.rulefit").save(tmp_path / "model")
    model = load(tmp_path / "model")
    assert (model._state.record.effects.kind, model.effects) == (kind, parameter)
    assert_as_expected(make_format_2.results(model), name, make_format_2.FOLDER)


@pytest.mark.parametrize("name", NAMES)
def test_a_model_of_format_1_can_be_saved_again(name, tmp_path):
    load(FOLDER / f"{name}.rulefit").save(tmp_path / "model")
    assert_as_expected(results(load(tmp_path / "model")), name)


def test_a_model_of_format_1_can_be_exported(tmp_path):
    model = load(FOLDER / "pooled_regressor.rulefit")
    model.export(*mixed_cohort(), tmp_path)
    assert pd.read_csv(tmp_path / "terms.csv")["code"].tolist() == model.terms_


def test_a_file_of_format_1_keeps_what_it_knows_of_new_files():
    record = load(FOLDER / "from_a_file.rulefit")._state.record
    assert record.reading == {"missing_codes": {"age": ["999"]}, "numeric": ["visits"]}
    assert list(record.ranges) == ["age", "visits"]


def test_the_pooled_fixture_has_every_kind_of_term():
    kinds = {term.kind for term in load(FOLDER / "pooled_regressor.rulefit")._ensemble.terms}
    assert kinds == {"linear", "level", "hinge", "rule"}


def test_without_r_or_plotting_libraries_everything_but_a_fit_works():
    finished = subprocess.run(
        [sys.executable, "-c", WITHOUT_R, *(FOLDER / f"{name}.rulefit" for name in NAMES)],
        env=os.environ | {"PYRULEFIT_R": "none", "PYTHONPATH": str(FOLDER.parents[1])},
        capture_output=True,
        text=True,
        check=False,
    )
    assert "RNotFoundError: Fitting needs R" in finished.stderr.splitlines()[-1], finished.stderr
    for found, name in zip(json.loads(finished.stdout), NAMES, strict=True):
        assert_as_expected(found, name)


@pytest.mark.parametrize("name", ["pooled_regressor", "lasso"])
def test_the_reader_in_the_specification_predicts_the_same(name):
    namespace, path = {}, FOLDER / f"{name}.rulefit"
    exec(re.findall(r"```python\n(.*?)```", SPECIFICATION, re.DOTALL)[-1], namespace)
    rows = ROWS.assign(smoker=ROWS["smoker"].astype(str).str.upper()).to_dict("records")
    found = [namespace["predict"](path, row) for row in rows]
    assert_allclose(found, load(path).predict(ROWS), rtol=0, atol=1e-10)


@pytest.mark.parametrize(
    "path",
    [
        make_format_2.FOLDER / "cox.rulefit",
        make_format_3.FOLDER / "cox.rulefit",
        make_format_3.FOLDER / "gaussian_subgroups.rulefit",
    ],
)
def test_the_reader_in_the_specification_reads_later_formats(path):
    namespace = {}
    exec(re.findall(r"```python\n(.*?)```", SPECIFICATION, re.DOTALL)[-1], namespace)
    table = make_format_2.ROWS
    rows = table.assign(smoker=table["smoker"].astype(str).str.upper()).to_dict("records")
    found = [namespace["predict"](path, row) for row in rows]
    assert_allclose(found, load(path).predict(table), rtol=0, atol=1e-10)


def test_the_specification_names_everything_that_is_saved_today(tmp_path):
    names = set()
    fits = (make_format_2.fitted_model(*fit) for fit in make_format_3.FITS.values())
    for model in [*fitted_models().values(), *fits]:
        model.save(tmp_path / "model")
        with ZipFile(tmp_path / "model") as archive:
            document = json.loads(archive.read("model.json"))
            numbered = r"(outputs|rule_sets|changes)/\d+/|\.npy$"
            names |= {re.sub(numbered, "", name) for name in archive.namelist()}
        record, family = document["record"], document["family"]
        names |= {*document, *record, *record["study"], *family, f'"{family["name"]}"'}
        names |= {*record["effects"], f'"{record["effects"]["kind"]}"'}
        names |= {*document["columns"][0], *document["rule_sets"][0], *(document["noise"] or ())}
        names |= {key for _, conditions in document["terms"] for part in conditions for key in part}
        names |= {f'"{kind}"' for kind, _ in document["terms"]}
    assert {name for name in names if f"`{name}`" not in SPECIFICATION} == set()


def test_a_survival_model_of_format_2_keeps_proportional_hazards_in_a_refit():
    assert load(make_format_2.FOLDER / "cox.rulefit").periods is None


def test_a_baseline_hazard_of_an_unknown_stratum_is_refused(tmp_path):
    with ZipFile(make_format_3.FOLDER / "cox.rulefit") as old, ZipFile(tmp_path / "m", "w") as new:
        document = json.loads(old.read("model.json"))
        document["family"]["steps"][0][0] = 1
        new.writestr("model.json", json.dumps(document))
        for name in old.namelist()[1:]:
            new.writestr(name, old.read(name))
    with pytest.raises(ValueError, match="steps of its baseline hazard are impossible"):
        load(tmp_path / "m")
