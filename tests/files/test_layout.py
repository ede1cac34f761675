import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from pyrulefit._data.files import _convert, _grid, read_table

CLEAN = "bmi,âge (y),sex\n24.5,61,Male\n,40,Female\n31.25,55,Male\n"
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")
TABLE = pd.DataFrame(
    {
        "bmi": [24.5, np.nan, 31.25],
        "âge (y)": [61, 40, 55],
        "sex": pd.Categorical(["Male", "Female", "Male"]),
    }
)
SAME_TABLE = {
    "clean": CLEAN,
    "semicolons and decimal commas": SEMICOLONS,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "byte-order mark": "\ufeff" + CLEAN,
    "Windows line ends": CLEAN.replace("\n", "\r\n"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "stray spaces": CLEAN.replace(",", " ,\u00a0").replace("\n", " \n"),
    "empty rows": "\n" + CLEAN.replace("\n", "\n,,\n\n"),
    "empty columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "title": "Cohort export\n\n" + CLEAN,
    "padded title": "Cohort, wave 2;;\n;;\n" + SEMICOLONS,
    "comment": "# exported, by hand\n" + CLEAN,
    "Excel's separator line": "sep=;\n" + SEMICOLONS,
}


@pytest.mark.parametrize("form", SAME_TABLE)
def test_ways_of_saving_give_the_same_table(read_text, form):
    assert_frame_equal(read_text(SAME_TABLE[form]), TABLE)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("Exported,today\n" + CLEAN, {"header_row": 2}, "line 2 has 3.*'header_row'"),
        ("Exported,today,\n" + CLEAN, {"header_row": 2}, "no name in the header.*'header_row'"),
        (
            "Cohort\nExported:,3 March 2024\n\n" + CLEAN,
            {"header_row": 4},
            "'header_row' option to 4",
        ),
        (CLEAN, {"encoding": "cp1252"}, "not utf-8 text.*'encoding'"),
        (CLEAN, {"encoding": "utf-16"}, "not utf-8 text.*'encoding'"),
    ],
)
def test_the_option_that_a_message_names_is_the_cure(read_text, text, options, message):
    saved_as = options.get("encoding", "utf-8")
    with pytest.raises(ValueError, match=message):
        read_text(text, saved_as=saved_as)
    assert_frame_equal(read_text(text, saved_as=saved_as, **options), TABLE)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("a,b\n", "no rows below the header"),
        ("1.5,a\n2.5,b\n", "'1.5', which looks like a value"),
        ("a,b,a \n1,2,3\n", "More than one column is called 'a'"),
        (CLEAN + "22,3", "line 5 has 2"),
        (CLEAN + "22,5,30,Male", "line 5 has 4"),
        (CLEAN + '22,30,"Male\n23,31,Male\n', "quotes in line 5"),
        (CLEAN + "22,30,Ma\0le\n", "NUL character in line 5"),
        pytest.param(CLEAN + "2,3," + "x" * 140_000, "line 5 .* limit of 131,072", id="long"),
        (CLEAN + CLEAN, "header is repeated in line 5"),
        ("site,n\nA,1\nB,2\nTotal,3\n", "line 4 with 'Total'"),
        ("site,n\nA,1\nB,2\nSource: registry,\n", "line 4 with 'Source"),
        ("a b\n1 2\n3 4\n", "separated by spaces"),
        ('a,b\n"two\nlines",1\n\nx,2\ny,<5\n', "'<5' in line 6"),
    ],
)
def test_a_faulty_file_is_refused_with_its_name_and_the_cause(read_text, text, message):
    with pytest.raises(ValueError, match=f"cohort.csv: .*{message}"):
        read_text(text)


def test_spaces_can_separate(read_text):
    assert read_text("a b\n1   2\n", separator="space").to_dict("list") == {"a": [1], "b": [2]}


def test_one_column_with_decimal_commas(read_text):
    assert read_text("x\n1,5\n2\n3,25\n")["x"].tolist() == [1.5, 2, 3.25]


def test_row_names_from_r_become_the_index(read_text):
    table = read_text('"","x"\n"1",5\n"3",6\n')
    assert table.to_dict() == {"x": {"1": 5, "3": 6}}


def test_odd_names_are_kept(read_text):
    names = ["BMI kg/m2", "age<65", "a & b", 'say "no"', "$x$", "<b>", "=1+1", "NA"]
    assert list(read_text(pd.DataFrame([range(8)], columns=names).to_csv(index=False))) == names


def test_columns_left_out_cannot_cause_errors(read_text):
    text = "a,b,c,d,d\n1,<5,2,0,0\n3,7,4,0,0\n"
    assert list(read_text(text, exclude=["b", "d"])) == ["a", "c"]
    assert list(read_text(text, columns=["c", "a"])) == ["c", "a"]


def test_the_faults_of_all_columns_are_told_at_once(read_text):
    with pytest.raises(ValueError, match=r"(?s)2 columns.*'a' holds '<5'.*'b' holds '>9'"):
        read_text("a,b\n1,2\n<5,>9\n")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"categorical": "SEX"}, "Did you mean 'sex'"),
        ({"missing_codes": {"weight": 9}}, "'weight', which the file lacks"),
        ({"numeric": ["bmi"], "ordered": ["bmi"]}, "both numbers and levels"),
        ({"columns": []}, "no column to read"),
        ({"sheet": 1}, "'sheet' option has no use"),
        ({"header_row": 0}, "counts from 1"),
        ({"header_row": 9}, "that line is empty"),
        ({"decimal": ";"}, "'decimal' option must be"),
        ({"separator": ";;"}, "one character"),
        ({"encoding": "klingon"}, "no encoding 'klingon'"),
    ],
)
def test_bad_options_are_refused(read_text, options, message):
    with pytest.raises(ValueError, match=message):
        read_text(CLEAN, **options)


def test_paths_that_are_no_table(tmp_path):
    with pytest.raises(FileNotFoundError, match="no file"):
        read_table(tmp_path / "absent.csv")
    with pytest.raises(IsADirectoryError, match="is a folder"):
        read_table(tmp_path)
    (tmp_path / "notes.docx").write_text("a")
    with pytest.raises(ValueError, match="format is not known"):
        read_table(tmp_path / "notes.docx")


def test_a_file_of_several_batches_keeps_every_value(read_text, monkeypatch):
    monkeypatch.setattr(_grid, "_CELLS_PER_BATCH", 500)
    table = pd.DataFrame(np.arange(1800).reshape(-1, 3), columns=list("abc"))
    assert_frame_equal(read_text(table.to_csv(index=False)), table)


def test_decomposed_accents_are_the_same_names_and_levels(read_text):
    table = read_text("a\u0302ge,site\n1,Ko\u0308ln\n2,Bonn\n")
    assert table.to_dict("list") == {"\xe2ge": [1, 2], "site": ["K\xf6ln", "Bonn"]}


@pytest.mark.parametrize("separator", [" ", "\t", ","])
def test_write_table_of_r_gives_its_row_names(read_text, separator):
    text = '"bmi, kg"|"sex"\n"p 1"|24.5|"a man"\n"p2"|NA|"woman"\n'.replace("|", separator)
    expected = {"bmi, kg": [24.5, np.nan], "sex": pd.Categorical(["a man", "woman"])}
    assert_frame_equal(read_text(text), pd.DataFrame(expected, ["p 1", "p2"]))


def test_a_short_header_alone_does_not_mean_row_names(read_text):
    with pytest.raises(ValueError, match="line 2 has 3"):
        read_text("id,bmi\n1,24,5\n2,31,2\n")
    assert read_text('"a","b"\n"x",1,\n"y",2,\n')["b"].tolist() == [1, 2]


def test_an_option_matches_a_name_with_a_line_break(read_text):
    name = "bmi\n(kg)"
    table = read_text(f'"{name}",b\n9,1\n24,2\n', columns=[name], missing_codes={name: 9})
    assert_frame_equal(table, pd.DataFrame({"bmi (kg)": [np.nan, 24]}))


@pytest.mark.filterwarnings("ignore::pyrulefit._data.errors.InputWarning")
@pytest.mark.parametrize("options", [{}, {"missing_codes": [1, "a"]}, {"decimal": ","}])
def test_the_short_cut_for_plain_columns_changes_no_result(read_cells, monkeypatch, options):
    def outcome(cells):
        try:
            values = read_cells(cells, **options)
        except ValueError as error:
            return str(error)
        return repr(values.dtype), list(map(repr, values))

    texts = ["", "NA", "1", "007", "1.234", "1,234", "0.5", "0,5", "1e3", "1" * 16]
    texts += ["a", "A", "no way", "inf", "true", "missing", "n/a"]
    columns = [[first, second] for k, first in enumerate(texts) for second in texts[k::3]]
    quick = list(map(outcome, columns))
    monkeypatch.setattr(_convert, "_if_plain", lambda *_: None)
    assert quick == list(map(outcome, columns))


def test_numbers_and_words_of_a_wide_file_take_the_short_cut(read_text, monkeypatch):
    monkeypatch.delattr(_convert, "_from_text")
    assert_frame_equal(read_text(CLEAN), TABLE)
    assert_frame_equal(read_text(SEMICOLONS), TABLE)
