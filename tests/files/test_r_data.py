"""Files that R itself has just written."""

import subprocess

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pandas.testing import assert_frame_equal

import r_bridge
from pyrulefit._data.files import read_table

SCRIPT = r"""
cohort <- data.frame(
  id = 1:3, bmi = c(24.5, NA, 31), visits = c(NA, 0L, 2L), ill = c(TRUE, NA, FALSE),
  site = c("Z\u00fcrich", NA, iconv("K\u00f6ln", "UTF-8", "latin1")),
  smoke = factor(c("current", NA, "never"), c("never", "former", "current")),
  grade = factor(c(1, 2, 3), 3:1, ordered = TRUE),
  seen = as.Date(c("1950-01-31", NA, "2024-02-29")),
  drawn = as.POSIXct(c("2024-07-01 12:00:00", NA, NA), tz = "Europe/Zurich"),
  stay = as.difftime(c(240, 25, NA), units = "hours")
)
attr(cohort$bmi, "label") <- "Body mass index"
saveRDS(cohort, "gzip.rds")
saveRDS(cohort, "xz.rds", compress = "xz")
saveRDS(cohort, "bzip2.rds", compress = "bzip2")
saveRDS(cohort, "old.rds", version = 2, compress = FALSE)
save(cohort, file = "one.RData")
saveRDS(cohort[c(3, 1), 1:2], "rows.rds")
saveRDS(1:3, "vector.rds")

odd <- structure(list(
  sex = structure(c(1, 2, 9), labels = c(Male = 1, Female = 2, Refused = 9), na_values = 9,
                  class = c("haven_labelled_spss", "haven_labelled", "vctrs_vctr", "double")),
  cm = structure(c(170, -1, 180), na_range = c(-9, -1)),
  big = structure(c(2, 0, 5) * 2^-1074, class = "integer64"),
  scaled = scale(c(1, 2, 3)), items = list(1, 2:3, "a"), both = matrix(1:6, 3)
), class = c("tbl_df", "tbl", "data.frame"), row.names = c(NA, -3L))
model <- lm(id ~ bmi, cohort)
action <- compiler::cmpfun(function() file.create("ran"))
save(cohort, odd, model, action, file = "workspace.RData")
delayedAssign("promise", action())
save(promise, file = "promise.RData", eval.promises = FALSE)

logistic <- glm(am ~ wt, binomial, mtcars)
bytes <- as.raw(1:3)
save(cohort, logistic, file = "glm.RData")
save(cohort, bytes, file = "raw.RData")
save(cohort, file = "plain.RData", compress = FALSE)
saveRDS(structure(list(rank = 4:1), class = "data.frame", row.names = 14:11), "falling.rds")
wide <- as.data.frame(diag(70))
saveRDS(.Internal(wrap_meta(wide, 0L, 0L)), "wrapped.rds")
price <- c("in \x80", "caf\xe9")
Encoding(price) <- "latin1"
saveRDS(data.frame(price), "euro.rds")

# These are laid out as lubridate, zoo and Hmisc lay out theirs.
period <- setClass("Period", contains = "numeric", representation(day = "numeric"))
duration <- setClass("Duration", contains = "numeric")
saveRDS(list2DF(list(
  period = period(c(0, 0), day = c(6, 7)), duration = duration(86400 * 6:7),
  month = structure(c(2020, 2020.5), class = "yearmon"),
  age = structure(50:51, class = c("labelled", "integer")), dose = I(c(0.5, 1)),
  name = structure(c("a", "b"), class = c("glue", "character"))
)), "classes.rds")
"""
COHORT = pd.DataFrame(
    {
        "id": [1, 2, 3],
        "bmi": [24.5, np.nan, 31],
        "visits": [np.nan, 0, 2],
        "ill": pd.array([True, None, False], "boolean"),
        "site": pd.Categorical(["Zürich", None, "Köln"]),
        "smoke": pd.Categorical(["current", None, "never"], ["never", "current"]),
        "grade": pd.Categorical(["1", "2", "3"], ["3", "2", "1"], ordered=True),
        "seen": pd.to_datetime(["1950-01-31", None, "2024-02-29"]).as_unit("us"),
        "drawn": pd.to_datetime(["2024-07-01 10:00", None, None]).as_unit("us"),
        "stay": pd.to_timedelta(["10 days", "25 hours", None]).as_unit("us"),
    }
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, runtime = tmp_path_factory.mktemp("r"), r_bridge.find_runtime()
    (folder / "write.R").write_text(SCRIPT)
    command = [runtime.rscript, "--vanilla", "write.R"]
    subprocess.run(command, cwd=folder, env=runtime.environment(), check=True)
    return folder


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["gzip.rds", "xz.rds", "bzip2.rds", "old.rds", "one.RData"])
def test_factors_order_dates_and_labels_are_those_of_r(folder, name, monkeypatch):
    monkeypatch.setenv("PYRULEFIT_R", "none")
    table = read_table(folder / name)
    assert_frame_equal(table, COHORT, check_exact=True)
    assert table.attrs["labels"] == {"bmi": "Body mass index"}


def test_row_names_become_the_index(folder):
    assert read_table(folder / "rows.rds")["bmi"].to_dict() == {"3": 31, "1": 24.5}


def test_a_workspace_gives_the_chosen_frame_and_runs_nothing(folder, monkeypatch):
    monkeypatch.chdir(folder)
    with pytest.raises(ValueError, match=r"data frames 'cohort', 'odd'.*'sheet' option"):
        read_table("workspace.RData")
    assert_frame_equal(read_table("workspace.RData", sheet="cohort"), COHORT)
    with pytest.raises(ValueError, match="saveRDS"):
        read_table("promise.RData")
    assert not (folder / "ran").exists()


def test_columns_of_other_packages_are_read_or_named(folder):
    with pytest.raises(ValueError, match=r"(?s)'items' is a list.*'both' is a list or a matrix"):
        read_table(folder / "workspace.RData", sheet="odd")
    expected = {
        "sex": pd.Categorical(["Male", "Female", None]),
        "cm": [170, np.nan, 180],
        "big": [2, 0, 5],
        "scaled": [-1, 0, 1],
    }
    table = read_table(folder / "workspace.RData", sheet="odd", exclude=["items", "both"])
    assert_frame_equal(table, pd.DataFrame(expected))


def test_what_is_no_data_frame_is_refused(folder):
    with pytest.raises(ValueError, match="holds no data frame"):
        read_table(folder / "vector.rds")
    for name in ("gzip.rds", "xz.rds", "bzip2.rds", "old.rds"):
        (folder / "cut.rds").write_bytes((folder / name).read_bytes()[:-40])
        with pytest.raises(ValueError, match="may be cut short"):
            read_table(folder / "cut.rds")
    (folder / "text.rds").write_text("a,b\n1,2\n")
    with pytest.raises(ValueError, match="is not an R data file"):
        read_table(folder / "text.rds")


@pytest.mark.parametrize("name", ["old.rds", "plain.RData"])
def test_zstd_is_read_unless_it_is_cut_short(folder, tmp_path, name):
    # Compressed here, since only some builds of R can write it.
    content = pa.compress((folder / name).read_bytes(), "zstd", asbytes=True)
    (tmp_path / name).write_bytes(content)
    assert_frame_equal(read_table(tmp_path / name), COHORT)
    (tmp_path / name).write_bytes(content[:-40])
    with pytest.raises(ValueError, match="may be cut short"):
        read_table(tmp_path / name)


@pytest.mark.parametrize("name", ["glm.RData", "raw.RData"])
def test_a_whole_workspace_is_not_called_damaged(folder, name):
    with pytest.raises(ValueError, match=r"only R can read.*alone with saveRDS") as caught:
        read_table(folder / name)
    assert "cut short" not in str(caught.value)


def test_compact_and_wrapped_vectors_are_expanded(folder):
    expected = {"14": 4, "13": 3, "12": 2, "11": 1}
    assert read_table(folder / "falling.rds")["rank"].to_dict() == expected
    np.testing.assert_array_equal(read_table(folder / "wrapped.rds"), np.eye(70))


def test_latin1_is_read_as_r_reads_it(folder):
    assert read_table(folder / "euro.rds")["price"].tolist() == ["in €", "café"]


def test_a_class_that_is_not_known_is_refused_by_name(folder):
    path = folder / "classes.rds"
    with pytest.raises(ValueError, match=r"(?s)2 columns.*'Period'.*'yearmon'.*'numeric' option"):
        read_table(path)
    with pytest.raises(ValueError, match="'period' has the R class 'Period'"):
        read_table(path, numeric=["period", "month"])
    assert read_table(path, exclude=["period"], numeric=["month"]).to_dict("list") == {
        "duration": [pd.Timedelta(days=6), pd.Timedelta(days=7)],
        "month": [2020, 2020.5],
        "age": [50, 51],
        "dose": [0.5, 1],
        "name": ["a", "b"],
    }
