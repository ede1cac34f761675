import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

nan = np.nan


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1", ".", "n/a", "NA", "#N/A", ".a", "Missing", ""], [1] + [nan] * 7),
        (["NA", "NA"], [nan, nan]),
        (["+1", "−2", ".5", "1E-3", "Inf"], [1, -2, 0.5, 0.001, np.inf]),
        (["1,234.5", "1,000", "12"], [1234.5, 1000, 12]),
        (["1.234,5", "1.000", "12"], [1234.5, 1000, 12]),
        (["1 234,5", "1\u202f000"], [1234.5, 1000]),
        (["1,234,567", "1,000"], [1234567, 1000]),
        (["1.234", "950"], [1.234, 950]),
    ],
)
def test_numbers_as_people_write_them(read_cells, cells, values):
    assert_array_equal(read_cells(cells), values)


def test_every_digit_of_a_float_survives(read_cells):
    rng = np.random.default_rng(0)
    values = rng.normal(size=500) * 10.0 ** rng.integers(-30, 30, 500)
    assert_array_equal(read_cells(map(repr, values.tolist())), values)


@pytest.mark.parametrize(
    ("cells", "culprit"),
    [
        (["7", "<5", "9"], "'<5' in line 3"),
        (["<5", "<5", "<5", "9"], "'<5' in line 2"),
        (["None", "None", "None", "3"], "'None' in line 2"),
        (["7", "-", "9"], "'-' in line 3"),
        (["7", "1O", "9"], "'1O' in line 3"),
        (["12%", "15%"], "'12%' in line 2"),
        ([f"{weight} kg" for weight in range(60, 80)], "'60 kg' in line 2"),
        (["1.5", "2,5", "3.5"], "'2,5' in line 3"),
        (["1,234", "950"], "'1,234' in line 2"),
    ],
)
def test_spoilt_numbers_never_become_a_factor(read_cells, cells, culprit):
    with pytest.raises(ValueError, match=f"Column 'x' holds {culprit}"):
        read_cells(cells)


def test_three_digits_after_a_mark_need_evidence_or_the_option(read_text):
    with pytest.raises(ValueError, match=r"decimals or thousands.*'decimal'"):
        read_text("a;b\n1.234;2,5\n")
    assert read_text("a;b\n1.234;2,5\n", decimal=",")["a"][0] == 1234
    assert read_text("a;b\n1,234;2,5\n")["a"][0] == 1.234
    assert read_text("a;b\n1.234;2.5\n")["a"][0] == 1.234


def test_two_answers_in_a_cell_are_not_a_decimal(read_text):
    text = 'bmi,drugs\n24.5,"1,2"\n30.5,2\n'
    with pytest.raises(ValueError, match="'1,2' in line 2"):
        read_text(text)
    assert read_text(text, categorical="drugs")["drugs"].tolist() == ["1,2", "2"]


def test_missing_codes_match_by_value_and_can_be_per_column(read_text):
    text = "a,b\n-9.0,-9\n<5,1\n2,2\n"
    assert read_text(text, missing_codes=[-9, "<5"]).isna().sum().tolist() == [2, 1]
    assert read_text(text, missing_codes={"a": ["-9", "<5"]}).isna().sum().tolist() == [2, 0]


@pytest.mark.parametrize(
    ("cells", "options", "levels"),
    [
        (["None", "mild", "Severe", "missing"], {}, ["mild", "missing", "None", "Severe"]),
        (["10 mg", "5 mg"], {}, ["5 mg", "10 mg"]),
        (["<65", ">=65"], {}, ["<65", ">=65"]),
        (["10", "2.0", "2", "NA"], {"categorical": "x"}, ["2", "10"]),
        (["007", "7", "250.10", "250.1"], {"categorical": "x"}, ["007", "7", "250.1", "250.10"]),
        (["1.5", "9.0"], {"categorical": "x", "missing_codes": 9}, ["1.5"]),
        (["0", "3+", "1"], {"ordered": "x"}, ["0", "1", "3+"]),
        (["1,5", "-2", "1,25"], {"ordered": "x"}, ["-2", "1.25", "1.5"]),
        (["high", "low"], {"ordered": {"x": ["low", "mid", "high"]}}, ["low", "mid", "high"]),
        (["NA", "EU", "eu"], {"verbatim": "x"}, ["EU", "eu", "NA"]),
        (["12345678901234567891"], {}, ["12345678901234567891"]),
    ],
)
def test_levels_and_their_order(read_cells, cells, options, levels):
    column = read_cells(cells, **options)
    assert list(column.cat.categories) == levels
    assert column.cat.ordered == ("ordered" in options)


def test_an_order_is_never_guessed_and_never_drops_a_level(read_cells):
    with pytest.raises(ValueError, match="gives no order"):
        read_cells(["low", "high"], ordered=["x"])
    with pytest.raises(ValueError, match="'mid' in line 3"):
        read_cells(["low", "mid"], ordered={"x": ["low", "high"]})


def test_na_among_words_is_missing_with_a_warning(read_cells, recwarn):
    assert read_cells(["EU", "NA"], missing_codes="NA").isna().tolist() == [False, True]
    assert not recwarn
    with pytest.warns(UserWarning, match="'NA' in line 3.*'verbatim'"):
        assert read_cells(["EU", "NA"]).isna().tolist() == [False, True]


def test_spellings_of_one_level_are_merged_with_a_warning(read_cells):
    with pytest.warns(UserWarning, match="read as 'Male'"):
        assert read_cells(["male", "Male", "MALE", "Male", "Male."]).tolist() == ["Male"] * 5
    with pytest.raises(ValueError, match="'verbatim'"):
        read_cells(["AA", "Aa", "aa"])


def test_truth_values(read_cells):
    assert read_cells(["TRUE", "false"]).dtype == bool
    assert read_cells(["TRUE", "NA", "False"]).tolist() == [True, pd.NA, False]


@pytest.mark.parametrize(
    "cells",
    [
        ["2024-01-31", "2024-02-03"],
        ["2024/1/31", "2024-02-03T01:00:00+01:00"],
        ["31/01/2024", "03/02/2024"],
        ["1/31/2024", "2/3/2024 12:00 AM"],
        ["31.1.2024", "2024-02-03"],
        ["31JAN2024", "3-Feb-2024"],
        ["January 31, 2024", "3rd February 2024"],
    ],
)
def test_dates_as_people_write_them(read_cells, cells):
    expected = [pd.Timestamp(2024, 1, 31), pd.Timestamp(2024, 2, 3), pd.NaT]
    assert read_cells([*cells, "NA"]).tolist() == expected


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["01/02/2024", "03/04/2024"], "'01/02/2024' in line 2.*'date_format'"),
        (["31/01/58"], "no century"),
        (["31/01/2024", "01/31/2024"], "'01/31/2024' in line 3"),
        (["2024-01-31", "2024-02-30"], "'2024-02-30' in line 3"),
        (["2024-01-31", "2024-13-01"], "'2024-13-01' in line 3"),
        (["2024-01-31", "soon"], "'soon' in line 3"),
    ],
)
def test_doubtful_dates_are_refused(read_cells, cells, message):
    with pytest.raises(ValueError, match=message):
        read_cells(cells)


def test_date_format_settles_the_order(read_cells):
    assert read_cells(["01/02/24"], date_format="%d/%m/%y")[0] == pd.Timestamp(2024, 2, 1)
    with pytest.raises(ValueError, match="'13/02/2024' in line 3"):
        read_cells(["01/02/2024", "13/02/2024"], date_format="%m/%d/%Y")


def test_times_of_day_are_not_a_factor(read_cells):
    assert read_cells(["08:30", "9:00:30"]).dt.total_seconds().tolist() == [30600, 32430]
