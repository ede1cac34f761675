import json
from pathlib import Path

import pytest

from pyrulefit.datasets import load_nhanes, load_thesis

EXPECTED = json.loads((Path(__file__).parents[1] / "reference/thesis/expected.json").read_text())


@pytest.mark.parametrize("name", ["d1", "d2"])
def test_thesis_rows_are_those_of_r(name):
    data, expected = load_thesis(name), EXPECTED[name]
    found = {
        "train_first_row_x1": data.X_train.loc[0, "x.1"],
        "train_y_mean": data.y_train.mean(),
        "train_y_sd": data.y_train.std(),
        "test_y_mean": data.y_test.mean(),
        "rules": len(data.rules),
    }
    assert found == pytest.approx({key: expected[key] for key in found}, abs=1e-10)
    assert data.X_test.shape == (10_000, 100)


def test_thesis_rules_cut_at_training_values():
    data = load_thesis("d1")
    column, _, threshold = data.rules[0].split()
    assert (data.X_train[column] - float(threshold)).abs().min() < 1e-14


def test_unknown_thesis_data_is_refused():
    with pytest.raises(ValueError, match="'d1' or 'd2'"):
        load_thesis("d3")


def test_nhanes_keeps_every_value_and_has_labels():
    nhanes = load_nhanes()
    assert nhanes.shape == (4937, 10)
    assert len(nhanes.dropna()) == 3974
    factors = nhanes.select_dtypes("category")
    assert list(factors) == ["sex", "eth", "smoke", "diabetes", "educ"]
    assert [name for name in factors if nhanes[name].cat.ordered] == ["educ"]
    assert list(nhanes.attrs["labels"]) == list(nhanes)
