"""Dates and durations that SPSS, Stata, SAS and R store as a count of some unit."""

import re

import numpy as np
import pandas as pd

from pyrulefit._data.files._column import Clock, Column
from pyrulefit._data.files._faults import OR_EXCLUDE, ColumnError, with_options

_SECONDS = {"ms": 0.001, "secs": 1, "mins": 60, "hours": 3600, "days": 86_400, "weeks": 604_800}
_MONTHS = {"months": 1, "quarters": 3, "half-years": 6, "years": 12}
# Stata gives every year 52 weeks, of which the last is longer.
_STATA_WEEKS = "Stata weeks"
_SECONDS_PER_MONTH = 2_629_746
# Some 30,000 years, which 64 bits of microseconds still hold.
_MOST_SECONDS = 1e12

# Each pattern is matched against a whole format, and the first that fits counts.
SPSS_CLOCKS = {
    r"(?:[AEJS]?DATE|QYR|MOYR|WKYR|DATETIME|YMDHMS)[0-9.]*": Clock("secs", "1582-10-14"),
    r"[DM]?TIME[0-9.]*": Clock("secs"),
}
STATA_CLOCKS = {
    r"%-?t[cC](?:HH|Hh|hH|hh|MM|mm|SS|ss|\.s+|[aApP]\.?[mM]\.?|[:._])+": Clock("ms"),
    r"%-?t[cC].*": Clock("ms", "1960"),
    r"%-?t?d.*": Clock("days", "1960"),
    r"%-?tw.*": Clock(_STATA_WEEKS, "1960"),
    r"%-?tm.*": Clock("months", "1960"),
    r"%-?tq.*": Clock("quarters", "1960"),
    r"%-?th.*": Clock("half-years", "1960"),
    r"%-?ty.*": Clock("years", "0000"),
}
SAS_CLOCKS = {
    r"(?i:DATETIME|DATEAMPM|MDYAMPM|DT(?:DATE|MONYY|WEEKV|WKDATX|YEAR|YYQC)|NLDATM[A-Z]*"
    r"|[A-Z]{3}DFDT|(?:B|E|IS|ND)8601(?:D[NTXZ]|LX))[0-9.]*": Clock("secs", "1960"),
    r"(?i:DATE|DAY|DOWNAME|JULDAY|JULIAN|PDJUL[GI]|MONNAME|MONTH|MONYY|QTRR?|YEAR|YYMON"
    r"|(?:DDMMYY|MMDDYY|YYMMDD|MMYY|YYMM|YYQR?)[BCDNPS]?|(?:WEEK|WORD)DAT[EX]|WEEKDAY"
    r"|(?:YY)?WEEK[UVW]|NLDATE[A-Z]*|[A-Z]{3}DF(?:DD|DE|DN|DWN|MN|MY|WDX|WKX)|H(?:EB)?DATE"
    r"|MINGUO|NENGO|(?:B|E|IS|ND)8601DA)[0-9.]*": Clock("days", "1960"),
    r"(?i:TIME|TIMEAMPM|TOD|HHMM|HOUR|MMSS|NLTIME|NLTIMAP"
    r"|(?:B|E|IS|ND)8601(?:T[MXZ]|LZ))[0-9.]*": Clock("secs"),
}


def clock_of(display_format: str | None, clocks: dict[str, Clock]) -> Clock | None:
    return next((clocks[key] for key in clocks if re.fullmatch(key, display_format or "")), None)


def read_clock(column: Column, counts: pd.Series, clock: Clock) -> pd.Series:
    """The dates or the durations that the counts stand for."""
    if clock.unit in _SECONDS:
        seconds = _SECONDS[clock.unit]
    else:
        seconds = _MONTHS.get(clock.unit, 12 / 52) * _SECONDS_PER_MONTH
    _refuse_far(column, counts.abs() > _MOST_SECONDS / seconds)
    values = counts.to_numpy()
    if clock.unit in _SECONDS:
        times = np.round(values * (seconds * 1e6)).astype("timedelta64[us]")
    elif clock.unit in _MONTHS:
        times = (np.floor(values) * _MONTHS[clock.unit]).astype("timedelta64[M]")
    else:
        years, weeks = np.divmod(np.floor(values), 52)
        starts = np.datetime64(clock.epoch) + years.astype("timedelta64[Y]")
        times = starts + (7 * weeks).astype("timedelta64[D]") - np.datetime64(clock.epoch)
    if clock.epoch is not None:
        times = (np.datetime64(clock.epoch) + times).astype("datetime64[us]")
    return pd.Series(times, counts.index)


def within_calendar(column: Column, dates: pd.Series) -> pd.Series:
    """The dates in microseconds, which must lie in the years that Python can print."""
    _refuse_far(column, ~dates.dt.year.between(1, 9999))
    return dates.dt.as_unit("us")


def _refuse_far(column: Column, is_far: pd.Series) -> None:
    if is_far.any():
        row = is_far.idxmax()
        raise ColumnError(
            f"{column.holds(row)}, a time that reaches beyond the years 1 to 9999.",
            with_options("Mend the cell, add it to the {missing_codes} option")
            + OR_EXCLUDE
            + column.as_gap(column.cells[row]),
        )
