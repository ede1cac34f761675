"""Dates and times as people write them."""

import pandas as pd

from pyrulefit._data.files._column import Column
from pyrulefit._data.files._faults import OR_EXCLUDE, ColumnError, with_options

_MONTH = "(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[A-Za-z]*"
_WEEKDAY = "(?:[A-Z][a-z]{2,8},? )?"
_DAY = "[0-9]{1,2}(?:st|nd|rd|th)?"
_YEAR = "[0-9]{2}(?:[0-9]{2})?"
_CLOCK = r"(?:,?[ T][0-9]{1,2}:[0-9:.]+(?: ?[AaPp][Mm])?(?: ?(?:Z|UTC|[-+][0-9:]{2,5}))?)?"
_YEAR_FIRST = "[0-9]{4}[-/.][0-9]{1,2}[-/.][0-9]{1,2}"
_YEAR_LAST = f"[0-9]{{1,2}}[-/.][0-9]{{1,2}}[-/.]{_YEAR}"
_WORDED = f"{_WEEKDAY}(?:{_DAY}[-/. ]*{_MONTH}[-/., ]*|{_MONTH}[-. ]+{_DAY}[-, ]+){_YEAR}"
DATE_LIKE = f"(?:{_YEAR_FIRST}|{_YEAR_LAST}|{_WORDED}){_CLOCK}"
_SECONDS = r"[0-9]{1,6}:[0-5][0-9]:[0-5][0-9](?:\.[0-9]+)?"
# A time of day, or a duration as a spreadsheet or pandas writes it.
TIME_LIKE = rf"(?:[0-9]{{2}}:[0-5][0-9]|-?{_SECONDS}|-?[0-9]{{1,5}} days(?: \+?{_SECONDS})?)"

_CURE = with_options("Set the {date_format} option, such as '%d/%m/%Y' or '%m/%d/%y'") + OR_EXCLUDE


def read_dates(column: Column, texts: pd.Series, date_format: str | None) -> pd.Series | None:
    """The dates, or None if most of the texts do not look like dates."""
    dates = (_parse(texts, date_format) if date_format else _parse(texts[:0], "ISO8601")).dropna()
    rest = texts.drop(dates.index)
    looks_right = rest.str.fullmatch(DATE_LIKE)
    if len(dates) + looks_right.sum() < len(texts) / 2:
        return None
    if len(dates):
        # Where the format fits some cells, another order of day and month is a mistake.
        looks_right &= ~rest.str.match(_YEAR_LAST)
    if not looks_right.all():
        raise _not_a_date(column, looks_right.idxmin())
    dates = pd.concat([dates, _parse(_year_first(column, rest), "mixed")]).reindex(texts.index)
    if dates.isna().any():
        raise _not_a_date(column, dates.isna().idxmax())
    return dates


def read_times(texts: pd.Series) -> pd.Series:
    """Durations, and times of day as the time since midnight."""
    return pd.to_timedelta(texts.mask(texts.str.count(":") == 1, texts + ":00")).dt.as_unit("us")


def _parse(texts: pd.Series, date_format: str) -> pd.Series:
    dates = pd.to_datetime(texts.astype(object), format=date_format, errors="coerce", utc=True)
    return dates.dt.tz_localize(None).dt.as_unit("us")


def _year_first(column: Column, texts: pd.Series) -> pd.Series:
    """Respell dates such as 31/01/2024, since pandas would guess the order cell by cell."""
    has_century = texts.str.replace("[ T][0-9]{1,2}:.*", "", regex=True).str.contains("[0-9]{4}")
    if not has_century.all():
        raise ColumnError(f"{column.holds(has_century.idxmin())}, a date with no century.", _CURE)
    parts = texts.str.extract(r"^([0-9]{1,2})([-/.])([0-9]{1,2})[-/.]([0-9]{4})(.*)").dropna()
    first, mark, second, year, clock = (parts[group] for group in parts)
    beyond_twelve = first.astype(int) > 12, second.astype(int) > 12
    day_first = beyond_twelve[0].any() or (not beyond_twelve[1].any() and (mark == ".").all())
    differ = first.astype(int) != second.astype(int)
    if not day_first and not beyond_twelve[1].any() and differ.any():
        raise ColumnError(
            f"{column.holds(differ.idxmax())}, where the day or the month could be first.", _CURE
        )
    if day_first and beyond_twelve[1].any():
        raise _not_a_date(column, beyond_twelve[1].idxmax())
    day, month = (first, second) if day_first else (second, first)
    return (year + "-" + month + "-" + day + clock).reindex(texts.index).fillna(texts)


def _not_a_date(column: Column, row: int) -> ColumnError:
    return ColumnError(
        f"{column.holds(row)}, which is not a date like the others.",
        with_options(
            "Mend the cell, add the text to the {missing_codes} option, or name the column in the "
            "{categorical} or {exclude} option."
        )
        + column.as_gap(column.cells[row]),
    )
