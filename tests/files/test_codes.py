import numpy as np
import pandas as pd
import pytest

from pyrulefit import datasets
from pyrulefit._data.files._codes import suspect_codes


@pytest.mark.parametrize(
    ("values", "codes"),
    [
        ([18.5, 45, 999, 999, np.nan], {"999": 2}),
        ([90, 99, 99, 190, -9, -9, 9999, 9999], {"-9": 2, "9999": 2}),
        ([1, 2, 9, 9], {"9": 2}),
        ([18.5, 45, 999], {"999": 1}),
        ([50, 400, 999], {}),
        ([18, 85, 99, 99], {}),
        ([0, 5, 9, 9], {}),
        ([-5, 20, -9, -9], {}),
        (["a", "999", "999"], {}),
    ],
)
def test_a_code_is_suspect_if_far_out(values, codes):
    assert suspect_codes(pd.Series(values)) == codes


def test_a_clean_cohort_has_no_suspects():
    assert not any(suspect_codes(values) for _, values in datasets.load_nhanes().items())


def test_a_question_mark_is_a_gap_among_words_too(read_cells):
    with pytest.warns(UserWarning, match=r"'\?' in line 4, which was read as missing"):
        assert read_cells(["Yes", "No", "?"]).isna().tolist() == [False, False, True]
