"""A model file with right checksums and impossible content is refused."""

import io
import json
from zipfile import ZipFile

import numpy as np
import pytest
from numpy.lib.format import write_array_header_1_0

from pyrulefit import GivenRules, load
from small_fits import mixed_cohort, small_fit

DAMAGED = "is cut short or damaged .*"


@pytest.fixture(scope="module")
def members(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model.rulefit"
    X, y = mixed_cohort(120)
    small_fit(X[["age", "sex"]], y, "horseshoe", rules=GivenRules(["age > 50"])).save(path)
    with ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def load_members(members, tmp_path):
    with ZipFile(tmp_path / "model.rulefit", "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return load(tmp_path / "model.rulefit")


@pytest.mark.parametrize(
    ("keys", "value", "fault"),
    [
        (("terms", -1, 0), "spline", "no term is of the kind 'spline'"),
        (("terms", -1, 1), [{"column": 1, "codes": [2]}], "does not fit its columns"),
        (("terms", -1, 1), [{"column": 1, "lower": 0}], "does not fit its columns"),
        (("terms", -1, 1), [{"column": 0, "lower": np.nan}], "does not fit its columns"),
        (("columns", 1, "name"), "age", "two columns have one name"),
        (("columns", 1, "kind"), "date", "no column is of the kind 'date'"),
        (("columns", 1, "levels"), ["a", "a"], "two levels have one name"),
        (("rule_sets", 0, "intercept"), np.nan, "not finite"),
    ],
)
def test_an_impossible_description(members, tmp_path, keys, value, fault):
    node = document = json.loads(members["model.json"])
    for key in keys[:-1]:
        node = node[key]
    node[keys[-1]] = value
    with pytest.raises(ValueError, match=DAMAGED + fault):
        load_members(members | {"model.json": json.dumps(document)}, tmp_path)


@pytest.mark.parametrize("name", ["rule_sets/0/coef", "rule_sets/0/coef_draws", "background/means"])
def test_a_number_that_is_not_finite(members, tmp_path, name):
    array, file = np.load(io.BytesIO(members[f"{name}.npy"])), io.BytesIO()
    array.flat[-1] = np.nan
    np.save(file, array)
    with pytest.raises(ValueError, match=DAMAGED + "not finite"):
        load_members(members | {f"{name}.npy": file.getvalue()}, tmp_path)


def test_an_array_that_claims_more_cells_than_memory_holds(members, tmp_path):
    file = io.BytesIO()
    write_array_header_1_0(file, {"descr": "<f8", "fortran_order": False, "shape": (10**13,)})
    with pytest.raises(ValueError, match=DAMAGED + "not of the size that it states"):
        load_members(members | {"rule_sets/0/coef.npy": file.getvalue()}, tmp_path)
