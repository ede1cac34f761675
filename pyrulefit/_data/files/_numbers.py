"""Numbers as people write them."""

import re
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pyrulefit._data.files._column import Column
from pyrulefit._data.files._faults import OR_EXCLUDE, ColumnError, with_options

_SIGN = "[-+−]?"
_EXPONENT = "(?:[eE][-+]?[0-9]+)?"
_SPACES = " \u00a0\u202f\u2009'’"
_OTHER_MARK = {".": ",", ",": "."}


def _pattern(decimal: str) -> str:
    grouped = f"[1-9][0-9]{{0,2}}(?:[{_OTHER_MARK[decimal]}{_SPACES}][0-9]{{3}})+"
    digits = f"(?:[0-9]+|{grouped})(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+"
    return f"{_SIGN}(?:(?:{digits}){_EXPONENT}|[Ii]nf(?:inity)?)"


_PATTERNS = {decimal: _pattern(decimal) for decimal in _OTHER_MARK}
NUMBER_LIKE = f"(?:{_PATTERNS['.']}|{_PATTERNS[',']})"
_MONEY_OR_SHARE = rf"(?:{_SIGN}[$€£¥]\s?{NUMBER_LIKE}|{NUMBER_LIKE}\s?[%$€£¥])"
_WITH_UNIT = rf"(?:[<>≤≥~]?=?\s?{NUMBER_LIKE}\s?[^0-9\s]*[23]?)"
_BEYOND_A_LIMIT = rf"[<>≤≥]=?\s?{NUMBER_LIKE}"
_MOST_DOSES = 10
_CELLS_PER_MATCH = 100_000
# A number that can be neither an identifier nor grouped in thousands, or the usual gaps.
_PLAIN = {mark: f"^(?:-?[0-9]{{1,15}}(?:[{mark}][0-9]+)?{_EXPONENT}|NA|)$" for mark in ".,"}
_PLAIN_GAPS = pa.array(["", "NA"], pa.large_string())
_NOT_A_NUMBER = pa.scalar("nan", pa.large_string())


class NumberReader:
    """Reads the numbers of one file, whose other columns can settle what 1,234 means."""

    def __init__(self, columns: list[Column], decimal: str | None, point_is_usual: bool) -> None:
        self._columns = columns
        self._decimal = decimal
        self._point_is_usual = point_is_usual

    def read_plain(self, texts: pa.Array) -> np.ndarray | None:
        """The values, if each text is a gap or a bare number with the file's decimal mark."""
        mark = self._file_decimal
        if mark is None or not pc.all(pc.match_substring_regex(texts, _PLAIN[mark])).as_py():
            return None
        texts = pc.replace_substring(texts, ",", ".") if mark == "," else texts
        texts = pc.if_else(pc.is_in(texts, _PLAIN_GAPS), _NOT_A_NUMBER, texts)
        return np.array(texts.cast(pa.float64()))

    def read(self, column: Column, texts: pd.Series) -> pd.Series:
        """The values of texts that all match ``NUMBER_LIKE``."""
        decimal = self._decimal or self._find_decimal(column, texts)
        try:
            if decimal == ".":
                return _cast(texts)
        except pa.ArrowInvalid:
            pass
        fits = texts.str.fullmatch(_PATTERNS[decimal])
        if not fits.all():
            raise ColumnError(
                f"{column.holds(fits.idxmin())}, but its decimal mark is {decimal!r}.",
                with_options("Use one mark throughout the column, or set the {decimal} option."),
            )
        bare = texts.str.replace(f"[{_OTHER_MARK[decimal]}{_SPACES}+]", "", regex=True)
        return _cast(bare.str.replace("−", "-").str.replace(",", "."))

    def _find_decimal(self, column: Column, texts: pd.Series) -> str:
        marked = texts[texts.str.contains("[.,]")]
        if marked.empty:
            return "."
        point, comma = (marked.str.fullmatch(_PATTERNS[mark]).sum() for mark in ".,")
        if min(point, comma) < len(marked):
            return "." if point >= comma else self._comma_unless_mixed(column, marked)
        mark = "." if "." in marked.iloc[0] else ","
        if self._file_decimal == mark and marked.str.contains(mark, regex=False).all():
            return mark
        raise ColumnError(
            f"{column.holds(marked.index[0])}, where {mark!r} could mark decimals or thousands.",
            with_options("Set the {decimal} option to '.' or ','."),
        )

    def _comma_unless_mixed(self, column: Column, marked: pd.Series) -> str:
        """The decimal comma, unless the file has decimal points: 1,2 may then be two answers."""
        if self._point_is_usual and "." in self._plain_marks:
            raise ColumnError(
                f"{column.holds(marked.str.contains(',').idxmax())}, but other numbers in the "
                "file have a decimal point.",
                with_options(
                    "Use one mark throughout, set the {decimal} option, or name the column in the "
                    "{categorical} option."
                ),
            )
        return ","

    @cached_property
    def _file_decimal(self) -> str | None:
        """The decimal mark that was given, or else the only one that the file suggests."""
        if self._decimal:
            return self._decimal
        marks = self._plain_marks or ({"."} if self._point_is_usual else set())
        return next(iter(marks)) if len(marks) == 1 else None

    @cached_property
    def _plain_marks(self) -> set[str]:
        """The decimal marks of the file's numbers that can be read in only one way."""
        texts = [column.cells for column in self._columns if column.is_text]
        marks = set()
        # Many short columns are matched at once, since each match compiles its pattern.
        step = _CELLS_PER_MATCH // len(self._columns[0].cells) + 1
        for start in range(0, len(texts), step):
            cells = pd.concat(texts[start : start + step], ignore_index=True).drop_duplicates()
            point, comma = (cells.str.fullmatch(_PATTERNS[mark]) for mark in ".,")
            marks |= {"."} if (point & ~comma).any() else set()
            marks |= {","} if (comma & ~point).any() else set()
        return marks


def _cast(texts: pd.Series) -> pd.Series:
    # Arrow rounds correctly, so that a number written with 17 digits comes back unchanged.
    values = pa.array(texts).cast(pa.float64())
    return pd.Series(values.to_numpy(zero_copy_only=False), texts.index)


def refuse_spoilt_numbers(column: Column, texts: pd.Series, is_number: pd.Series) -> None:
    """Stop a column of measurements from becoming a factor because of some of its cells."""
    words = texts[~is_number]
    n_words = words.nunique()
    if is_number.any():
        spoilt = (
            is_number.mean() >= 0.5
            or texts[is_number].nunique() >= min(n_words, _MOST_DOSES)
            or words.str.contains("[0-9]").all()
        )
    else:
        # A few values with a unit, such as 10 mg and 20 mg, are more likely to be groups.
        has_units = n_words > _MOST_DOSES and words.str.fullmatch(_WITH_UNIT).mean() >= 0.5
        spoilt = has_units or words.str.fullmatch(_MONEY_OR_SHARE).mean() >= 0.5
    if spoilt:
        raise not_a_number(column, words)


def not_a_number(column: Column, words: pd.Series) -> ColumnError:
    more = f" ({len(words)} such cells)" if len(words) > 1 else ""
    if re.fullmatch(_BEYOND_A_LIMIT, words.iloc[0]):
        # Such a value is known to be extreme, so reading it as a gap would bias the fit.
        usual = "half the detection limit" if words.iloc[0][0] in "<≤" else "the limit itself"
        return ColumnError(
            f"{column.holds(words.index[0])}, which is a limit and not a number{more}.",
            f"Replace it in the file by a number, such as {usual}" + OR_EXCLUDE,
        )
    row = words.index[0]
    cure = with_options(
        "Write a number there, add the text to the {missing_codes} option, or name the column in "
        "the {categorical} option."
    )
    if row == column.cells.index[0]:
        cure += with_options(
            " If that {row} is the header, set the {header_row} option.", row=column.row_word
        )
    return ColumnError(
        f"{column.holds(row)}, which is not a plain number{more}.", cure + column.as_gap(words[row])
    )


def whole_if_possible(values: np.ndarray) -> np.ndarray:
    """Integers for whole numbers without gaps, since formats differ in how they store them."""
    whole = (np.abs(values) < 2**53).all() and (values == values.round()).all()
    return values.astype("int64") if whole else values
