"""Dates and durations in the formats that store them as numbers."""

from datetime import datetime, timedelta

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest

from pyrulefit._data.files import read_table

WRITERS = {"sav": pyreadstat.write_sav, "dta": pyreadstat.write_dta, "xpt": pyreadstat.write_xport}
DAY, MOMENT = datetime(1955, 3, 17), datetime(2023, 11, 5, 13, 45, 10, 250_000)
STAYS = [timedelta(days=10), timedelta(hours=25), timedelta(minutes=-90), timedelta(hours=2)]
SPSS, SAS, SECOND = datetime(1582, 10, 14), datetime(1960, 1, 1), timedelta(seconds=1)


def saved(tmp_path, suffix, formats, counts):
    """A file with the same numbers under each of the formats."""
    by_name = {f"x{number}": text for number, text in enumerate(formats.split())}
    table = pd.DataFrame(dict.fromkeys(by_name, counts), dtype=float)
    WRITERS[suffix](table, tmp_path / f"a.{suffix}", variable_format=by_name)
    return tmp_path / f"a.{suffix}"


@pytest.mark.parametrize(
    ("suffix", "formats", "expected", "epoch", "unit"),
    [
        ("sav", "DATE11 ADATE8 EDATE10 SDATE10 JDATE7 QYR8 MOYR8 WKYR10", [DAY], SPSS, SECOND),
        ("sav", "DATETIME23.2 YMDHMS20", [MOMENT], SPSS, SECOND),
        ("sav", "TIME8 DTIME11 MTIME8.2", STAYS, timedelta(), SECOND),
        ("dta", "%td %tdDD/NN/CCYY %-tdMon_dd %d %dM_d,_CY", [DAY], SAS, timedelta(1)),
        ("dta", "%tc %tcDDmonCCYY_HH:MM", [MOMENT], SAS, SECOND / 1000),
        ("dta", "%tcHH:MM:SS %tchh:MM_am", STAYS, timedelta(), SECOND / 1000),
        ("xpt", "DATE9. DDMMYYP10. MONYY7. YYQ6. E8601DA. WORDDATX.", [DAY], SAS, timedelta(1)),
        ("xpt", "DATETIME22.3 E8601DT. DTDATE9. NLDATM.", [MOMENT], SAS, SECOND),
        ("xpt", "TIME12.2 HHMM. MMSS. HOUR.", STAYS, timedelta(), SECOND),
        ("sav", "F8.2 WKDAY3 MONTH3 DOLLAR8", [3], 0, 1),
        ("dta", "%9.0g %tg %tbsimple", [3], 0, 1),
        ("xpt", "BEST12. DOLLAR8. DAYGRP.", [3], 0, 1),
    ],
)
def test_each_format_gives_what_it_stands_for(tmp_path, suffix, formats, expected, epoch, unit):
    counts = [(value - epoch) / unit for value in expected]
    table = read_table(saved(tmp_path, suffix, formats, [None, *counts]))
    assert table.iloc[0].isna().all()
    assert table.iloc[1:].to_dict("list") == dict.fromkeys(table, expected)


@pytest.mark.parametrize("period", ["%tw", "%tm", "%tq", "%th", "%ty"])
def test_the_periods_of_stata_agree_with_pandas(tmp_path, period):
    path = saved(tmp_path, "dta", period, [1955, 2023] if period == "%ty" else [-53, -1, 51, 127])
    assert read_table(path)["x0"].tolist() == pd.read_stata(path)["x0"].tolist()


@pytest.mark.parametrize("suffix", ["xlsx", "csv", "parquet"])
def test_durations_in_the_other_formats(tmp_path, suffix):
    path, table = tmp_path / f"a.{suffix}", pd.DataFrame({"stay": STAYS})
    if suffix == "xlsx":
        book = openpyxl.Workbook()
        for cell in ["stay", *STAYS]:
            book.active.append([cell])
        book.save(path)
    else:
        getattr(table, f"to_{suffix}")(path, index=False)
    assert read_table(path)["stay"].tolist() == STAYS


def test_durations_as_a_spreadsheet_exports_them(read_cells):
    assert read_cells(["240:00:00", "25:00", "-1:30:00", "2:00:00"]).tolist() == STAYS


@pytest.mark.parametrize("far", [3_000_000, 99_999_999, -1e300])
def test_a_far_date_is_named_unless_an_option_deals_with_it(tmp_path, far):
    path = saved(tmp_path, "dta", "%td %9.0g", [0, far])
    with pytest.raises(ValueError, match=r"'x0' holds .* in row 2, .*years 1 to 9999"):
        read_table(path)
    assert list(read_table(path, exclude="x0")) == ["x1"]
    assert read_table(path, numeric="x0")["x0"].tolist() == [0, far]
    assert read_table(path, missing_codes=far)["x0"].tolist() == [SAS, pd.NaT]
    assert read_table(path, missing_codes=[far, "1960-01-01"])["x0"].isna().all()


def test_a_far_date_in_parquet(tmp_path):
    days = pa.array([0, 2**31 - 1], pa.date32())
    pq.write_table(pa.table({"x": [1, 2], "seen": days}), tmp_path / "a.parquet")
    with pytest.raises(ValueError, match=r"'seen' holds .* in row 2, .*years 1 to 9999"):
        read_table(tmp_path / "a.parquet")
    assert list(read_table(tmp_path / "a.parquet", exclude="seen")) == ["x"]
