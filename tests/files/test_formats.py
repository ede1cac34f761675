from decimal import Decimal
from types import SimpleNamespace
from zipfile import ZipFile

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyreadstat
import pytest
from pandas.testing import assert_frame_equal

from pyrulefit._data.files import read_table
from pyrulefit._data.frames import as_frame, has_names
from pyrulefit._data.schema import Schema
from pyrulefit.datasets import load_nhanes

WRITERS = {
    "csv": lambda table, path: table.to_csv(path, index=False),
    "tsv": lambda table, path: table.to_csv(path, index=False, sep="\t", decimal=","),
    "xlsx": lambda table, path: table.to_excel(path, index=False),
    "parquet": lambda table, path: table.to_parquet(path),
    "sav": pyreadstat.write_sav,
    "dta": pyreadstat.write_dta,
    "xpt": pyreadstat.write_xport,
}


@pytest.fixture(scope="module")
def cohort():
    table = load_nhanes().head(150)
    factors = list(table.select_dtypes("category"))
    table = table.astype(dict.fromkeys(factors, object) | {"age": "int64", "chol": "int64"})
    table["visit"] = pd.date_range("2018-01-01", periods=150).as_unit("us")
    return table, table.astype(dict.fromkeys(factors, "category"))


@pytest.mark.parametrize("suffix", WRITERS)
def test_every_format_gives_the_same_table(tmp_path, cohort, suffix):
    saved, expected = cohort
    path = tmp_path / f"cohort.{suffix.upper() if suffix == 'csv' else suffix}"
    WRITERS[suffix](saved, path)
    assert_frame_equal(read_table(path), expected, check_exact=True)


@pytest.mark.parametrize("suffix", ["xlsx", "parquet", "sav", "dta", "xpt"])
def test_a_file_cut_short_is_refused(tmp_path, cohort, suffix):
    path = tmp_path / f"cohort.{suffix}"
    WRITERS[suffix](cohort[0], path)
    path.write_bytes(path.read_bytes()[:-1001])
    with pytest.raises(ValueError, match=r"damaged|cut short"):
        read_table(path)


def test_a_stata_file_cut_in_its_value_labels_is_refused(tmp_path):
    path = tmp_path / "cohort.dta"
    pd.DataFrame({"smoke": pd.Categorical(["never", "current"])}).to_stata(path, version=118)
    path.write_bytes(path.read_bytes().partition(b"<lbl>")[0] + b"<lb")
    with pytest.raises(ValueError, match="cut short"):
        read_table(path)


@pytest.fixture
def survey(tmp_path):
    path = tmp_path / "survey.sav"
    table = {"pain": [3, 1, 2, 9], "sex": ["m", "f", "f", ""], "kg": [70, 999, 80, 75]}
    pyreadstat.write_sav(
        pd.DataFrame(table | {"job": [1, 2, 3, 3], "cm": [170, -1, 180, 175]}),
        path,
        column_labels={"pain": "Pain today"},
        variable_value_labels={
            "pain": {1: "None", 2: "Mild", 3: "Bad", 4: "Unused", 9: "Refused"},
            "sex": {"m": "Male", "f": "Female"},
            "kg": {999: "Unknown"},
            "job": {1: "Other", 2: "Other", 3: "NA"},
            "cm": {-1: "Refused"},
        },
        missing_ranges={"pain": [9], "cm": [{"lo": -9, "hi": -1}]},
        variable_measure={"pain": "ordinal"},
    )
    return path


def test_spss_labels_measures_and_missing_codes(survey):
    table = read_table(survey, exclude="kg")
    expected = {
        "pain": pd.Categorical(["Bad", "None", "Mild", None], ["None", "Mild", "Bad"], True),
        "sex": pd.Categorical(["Male", "Female", "Female", None]),
        "job": pd.Categorical(["Other (1)", "Other (2)", "NA", "NA"]),
        "cm": [170, np.nan, 180, 175],
    }
    assert_frame_equal(table, pd.DataFrame(expected))
    assert table.attrs["labels"] == {"pain": "Pain today"}


def test_a_partly_labelled_column_needs_a_decision(survey):
    with pytest.raises(ValueError, match="'kg' holds 999 in row 2, labelled 'Unknown'"):
        read_table(survey)
    for code in (999, "Unknown"):
        assert read_table(survey, missing_codes=code)["kg"].mean() == 75
    assert read_table(survey, numeric="kg")["kg"].max() == 999
    assert read_table(survey, categorical="kg")["kg"].tolist() == ["70", "Unknown", "80", "75"]


def test_stata_labels_tagged_gaps_and_single_precision(tmp_path):
    path = tmp_path / "cohort.dta"
    smoke = pd.Categorical(["never", "current"], ["never", "current"])
    table = pd.DataFrame({"bmi": np.float32([31.7, np.nan]), "smoke": smoke})
    table.to_stata(path, write_index=False, variable_labels={"bmi": "BMI"})
    found = read_table(path)
    expected = table.assign(bmi=[31.7, np.nan], smoke=pd.Categorical(["never", "current"]))
    assert_frame_equal(found, expected, check_exact=True)
    assert found.attrs["labels"] == {"bmi": "BMI"}
    tagged = pd.DataFrame({"x": [1.5, "a"]})
    pyreadstat.write_dta(tagged, path, missing_user_values={"x": ["a"]})
    assert read_table(path)["x"].isna().tolist() == [False, True]


def test_parquet_keeps_levels_labels_and_rows(tmp_path):
    nhanes = load_nhanes().iloc[::7]
    nhanes.to_parquet(tmp_path / "cohort.parquet")
    levels = {name: nhanes[name].cat.categories for name in ("smoke", "diabetes")}
    found = read_table(tmp_path / "cohort.parquet", categorical=levels)
    assert_frame_equal(found, nhanes.astype({"chol": "int64", "age": "int64"}))
    assert found.attrs["labels"] == nhanes.attrs["labels"]


def test_parquet_types(tmp_path):
    table = {
        "count": pd.array([1, None], "Int8"),
        "flag": pd.array([True, None], "boolean"),
        "price": [Decimal("1.5"), None],
        "id": pd.array([2**62 + 1, None], "Int64"),
        "single": pd.array([31.7, None], "Float32"),
        "group": pd.Categorical([2, None]),
        "empty": [None, None],
    }
    pd.DataFrame(table, pd.Index([7, 8], name="key")).to_parquet(tmp_path / "cohort.parquet")
    found = read_table(tmp_path / "cohort.parquet")
    assert found.iloc[0, :-1].tolist() == [7, 1, True, 1.5, str(2**62 + 1), 31.7, "2"]
    assert found.iloc[1, 1:].isna().all()


def save_workbook(path, merged=None, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
        if merged:
            sheet.merge_cells(merged)
    book.save(path)
    return path


def test_a_sheet_with_a_title_and_numbers_typed_as_text(tmp_path):
    rows = [[], [None, "Cohort"], [None, "a", "b"], [None, 1.234, "x"], [], [None, "2,5", "y"]]
    path = save_workbook(tmp_path / "cohort.xlsx", merged="B2:C2", data=[*rows, [None, 0.5, "y"]])
    with pytest.raises(ValueError, match="'2,5' in row 6"):
        read_table(path)
    expected = {"a": [1.234, 2.5, 0.5], "b": ["x", "y", "y"]}
    assert read_table(path, decimal=",").to_dict("list") == expected


@pytest.mark.parametrize("good", [1.5, "word"])
@pytest.mark.parametrize("suffix", ["xlsx", "csv"])
def test_a_failed_formula_is_neither_a_gap_nor_a_level(tmp_path, suffix, good):
    path = tmp_path / f"cohort.{suffix}"
    WRITERS[suffix](pd.DataFrame({"id": [1, 2, 3], "x": [good, good, "#DIV/0!"]}), path)
    with pytest.raises(ValueError, match=r"'x' holds '#DIV/0!' in (row|line) 4.*'missing_codes'"):
        read_table(path)
    assert read_table(path, missing_codes="#DIV/0!")["x"].isna().tolist() == [False, False, True]


def test_errors_at_the_edges_of_a_sheet_keep_their_place(tmp_path):
    rows = [[], [None, "a", "b"], [None, 1, "#N/A"], [None, 2, 5], [None, "#N/A", "#REF!"]]
    path = save_workbook(tmp_path / "cohort.xlsx", data=rows)
    with pytest.raises(ValueError, match="'b' holds '#REF!' in row 5"):
        read_table(path)
    assert read_table(path, exclude="b")["a"].isna().tolist() == [False, False, True]


def test_unordered_levels_have_one_order_in_every_format(tmp_path):
    labels = {1: "never", 2: "former", 3: "current"}
    coded = pd.DataFrame({"smoke": [1, 2, 3], "change": [-2, 1, -1]})
    pyreadstat.write_sav(coded, tmp_path / "a.sav", variable_value_labels={"smoke": labels})
    coded.assign(smoke=coded["smoke"].map(labels)).to_csv(tmp_path / "a.csv", index=False)
    for name in ("a.sav", "a.csv"):
        found = read_table(tmp_path / name, categorical="change")
        assert list(found["smoke"].cat.categories) == ["current", "former", "never"]
        assert list(found["change"].cat.categories) == ["-2", "-1", "1"]
        chosen = read_table(tmp_path / name, categorical={"smoke": labels.values()})["smoke"]
        assert chosen.dtype == pd.CategoricalDtype(labels.values(), ordered=False)
        assert chosen.cat.categories[0] == "never"
        with pytest.raises(ValueError, match="'categorical' option does not list"):
            read_table(tmp_path / name, categorical={"smoke": ["never"]})


def test_one_of_several_sheets_must_be_chosen(tmp_path):
    path = save_workbook(tmp_path / "cohort.xlsx", first=[["a"], [1]], second=[["b"], [2]])
    with pytest.raises(ValueError, match=r"'first', 'second'.*'sheet'"):
        read_table(path)
    with pytest.raises(ValueError, match="no sheet 'third'"):
        read_table(path, sheet="third")
    assert [list(read_table(path, sheet=sheet)) for sheet in ("second", 3, "3")] == [["b"]] * 3


def test_merged_cells_are_not_read_as_gaps(tmp_path):
    rows = [["site", "x"], ["A", 1], [None, 2]]
    with pytest.raises(ValueError, match="merged at row 2, column 1"):
        read_table(save_workbook(tmp_path / "cohort.xlsx", merged="A2:A3", data=rows))


def test_a_far_cell_is_named_before_its_sheet_is_loaded(tmp_path):
    book = openpyxl.Workbook()
    for sheet in (book.active, book.create_sheet("stray")):
        sheet.append(["a"])
        sheet.append([1])
        sheet["ALL100000"].number_format = "0.0"
    sheet["ALL100000"] = " "
    book.save(tmp_path / "cohort.xlsx")
    with pytest.raises(ValueError, match="'stray' reaches to ALL100000"):
        read_table(tmp_path / "cohort.xlsx")
    assert read_table(tmp_path / "cohort.xlsx", sheet=1).to_dict("list") == {"a": [1]}


@pytest.mark.parametrize("encoding", ["latin-1", "latin_1", "cp1252", "ISO-8859-15"])
def test_a_stata_file_takes_the_names_of_encodings_that_python_takes(tmp_path, encoding):
    pd.DataFrame({"site": ["Zürich"]}).to_stata(tmp_path / "a.dta", write_index=False)
    assert read_table(tmp_path / "a.dta", encoding=encoding)["site"].tolist() == ["Zürich"]


def test_a_sas_catalog_labels_formats_of_any_width_or_warns(tmp_path, monkeypatch):
    # Only SAS writes catalogs, so this is what pyreadstat gives for one.
    labels = {"$SEX.": {"1": "Male", "2": "Female"}, "YESNO.": {0.0: "No", 1.0: "Yes"}}
    about = SimpleNamespace(value_labels=labels)
    monkeypatch.setattr(pyreadstat, "read_sas7bcat", lambda *_, **__: (None, about))
    path, catalog = tmp_path / "a.xpt", tmp_path / "formats.sas7bcat"
    catalog.touch()
    table = pd.DataFrame({"sex": ["1", "2"], "ill": [1, 0]})
    pyreadstat.write_xport(table, path, variable_format={"sex": "$SEX6.", "ill": "yesno3."})
    expected = {"sex": ["Male", "Female"], "ill": ["Yes", "No"]}
    assert read_table(path, catalog=catalog).to_dict("list") == expected
    pyreadstat.write_xport(table, path)
    with pytest.warns(UserWarning, match=r"No column has any of the formats in formats\.sas7bcat"):
        read_table(path, catalog=catalog)


@pytest.mark.filterwarnings("error")
def test_the_order_that_parquet_does_not_store_is_asked_for(tmp_path):
    path, contents = tmp_path / "a.parquet", []
    for levels in ([1, 2, 3], [3, 2, 1]):
        pd.DataFrame({"grade": pd.Categorical([2, 1, 3], levels, True)}).to_parquet(path)
        contents.append(path.read_bytes())
    assert contents[0] == contents[1]
    with pytest.warns(UserWarning, match="'grade'.* read as '1', '2', '3'.*'ordered' option"):
        read_table(path)
    found = read_table(path, ordered={"grade": [3, 2, 1]})["grade"]
    assert found.dtype == pd.CategoricalDtype(["3", "2", "1"], ordered=True)
    pd.DataFrame({"grade": found}).to_parquet(path)
    assert read_table(path)["grade"].dtype == found.dtype


@pytest.mark.parametrize("kind", ["pandas", "arrow", "pandas of arrow"])
def test_every_kind_of_table_keeps_its_names_and_its_order(kind):
    table = pd.DataFrame({"grade": pd.Categorical([2, 1, 3, 1], [3, 2, 1], True)})
    if kind != "pandas":
        table = pa.Table.from_pandas(table)
        table = table if kind == "arrow" else table.to_pandas(types_mapper=pd.ArrowDtype)
    (column,) = Schema.infer(as_frame(table)).columns
    assert has_names(table)
    assert (column.name, column.kind, column.levels) == ("grade", "ordered", ("3", "2", "1"))
    assert column.encode(as_frame(table)["grade"]).tolist() == [1, 2, 0, 2]


def save_ods(path, *rows):
    """Each row is how often it repeats, and the XML of its cells."""
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table")
    )
    body = "".join(
        f'<table:table-row table:number-rows-repeated="{n}">{cells}</table:table-row>'
        for n, cells in rows
    )
    sheet = f'<table:table table:name="data">{body}</table:table>'
    with ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr("content.xml", f"<office:body {spaces}>{sheet}</office:body>")
    return path


def test_durations_and_a_far_cell_in_an_ods_file(tmp_path):
    def cell(kind, value):
        return f'<table:table-cell office:value-type="{kind}" office:{kind}-value="{value}"/>'

    blanks = '<table:table-cell table:number-columns-repeated="999"/>'
    times = ["PT240H00M00S", "PT02H00M00S", "-PT01H30M00S"]
    rows = [(1, cell("string", "stay")), *((1, cell("time", x)) for x in times), (99_995, blanks)]
    stays = read_table(save_ods(tmp_path / "a.ods", *rows))["stay"]
    assert (stays / pd.Timedelta(hours=1)).tolist() == [240, 2, -1.5]
    with pytest.raises(ValueError, match="'data' reaches to ALL100000"):
        read_table(save_ods(tmp_path / "a.ods", *rows, (1, blanks + cell("string", "."))))
