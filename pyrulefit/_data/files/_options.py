"""What the user says about the columns of a file."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

from pyrulefit._data.errors import InputError
from pyrulefit._data.files._column import Column, listing, spell
from pyrulefit._data.files._faults import OR_EXCLUDE, option, with_options
from pyrulefit._data.names import respelt_names

Names = str | Iterable[str]
Code = str | float
Codes = Code | Iterable[Code]
Factors = Names | Mapping[str, Iterable[Code] | None]


@dataclass(frozen=True)
class ColumnOptions:
    """The options that bear on one column."""

    categorical: bool
    ordered: bool
    order: list[str] | None
    numeric: bool
    verbatim: bool
    missing_codes: list[str]
    date_format: str | None

    @property
    def wants_levels(self) -> bool:
        return self.categorical or self.ordered or self.verbatim


class TableOptions:
    """The options that name columns, checked against those that the file has."""

    def __init__(
        self,
        names: list[str],
        *,
        categorical: Factors,
        ordered: Factors,
        numeric: Names,
        verbatim: Names,
        missing_codes: Codes | Mapping[str, Codes],
        date_format: str | None,
    ) -> None:
        self._categorical = known_names("categorical", categorical, names)
        self._ordered = known_names("ordered", ordered, names)
        self._numeric = known_names("numeric", numeric, names)
        self._verbatim = known_names("verbatim", verbatim, names)
        self._orders: dict[str, Iterable[Code] | None] = {}
        for factors, named in ((categorical, self._categorical), (ordered, self._ordered)):
            if isinstance(factors, Mapping):
                self._orders.update(zip(named, factors.values(), strict=True))
        self._date_format = date_format
        if isinstance(missing_codes, Mapping):
            coded = known_names("missing_codes", missing_codes, names)
            self._missing = dict(zip(coded, map(_texts, missing_codes.values()), strict=True))
        else:
            self._missing = dict.fromkeys(names, _texts(missing_codes))
        with_levels = {*self._categorical, *self._ordered, *self._verbatim}
        if both := [name for name in self._numeric if name in with_levels]:
            raise InputError(
                f"The options ask for both numbers and levels in {listing(both)}.", "Choose one."
            )

    def cell_meanings(self, names: list[str]) -> dict[str, Any]:
        """The options that a later file needs too, if its cells are to mean the same."""
        meanings = {
            "missing_codes": {name: codes for name in names if (codes := self._missing.get(name))},
            "numeric": [name for name in names if name in self._numeric],
            "verbatim": [name for name in names if name in self._verbatim],
        }
        return {name: value for name, value in meanings.items() if value}

    def of(self, name: str) -> ColumnOptions:
        order = self._orders.get(name)
        return ColumnOptions(
            categorical=name in self._categorical,
            ordered=name in self._ordered,
            order=None if order is None else _texts(order),
            numeric=name in self._numeric,
            verbatim=name in self._verbatim,
            missing_codes=self._missing.get(name, []),
            date_format=self._date_format,
        )


def select(columns: list[Column], keep: Names | None, exclude: Names) -> list[Column]:
    """The columns to read, each with a name of its own."""
    names = [column.name for column in columns]
    left_out = known_names("exclude", exclude, names)
    wanted = dict.fromkeys(names if keep is None else known_names("columns", keep, names))
    positions = {name: position for position, name in enumerate(wanted) if name not in left_out}
    chosen = sorted((c for c in columns if c.name in positions), key=lambda c: positions[c.name])
    if not chosen:
        raise InputError(
            with_options("The {columns} and {exclude} options leave no column to read.")
        )
    counts = Counter(column.name for column in chosen)
    if repeated := [name for name, count in counts.items() if count > 1]:
        raise InputError(
            f"More than one column is called {listing(repeated)}.",
            "Give each its own name in the file" + OR_EXCLUDE,
        )
    return chosen


def known_names(parameter: str, given: Names, names: list[str]) -> list[str]:
    """The columns that an option names, as the file spells them."""
    respelt, present = respelt_names(_as_list(given), names), set(names)
    chosen = [respelt.get(name, name) for name in _as_list(given)]
    for name in chosen:
        if name not in present:
            by_case = {known.casefold(): known for known in names}
            close = get_close_matches(str(name).casefold(), by_case, n=1)
            hint = f"Did you mean {by_case[close[0]]!r}?" if close else f"It has {listing(names)}."
            raise InputError(
                "The "
                + option(parameter)
                + f" option names the column {name!r}, which the file lacks.",
                hint,
            )
    return chosen


def _as_list(given: Any) -> list[Any]:
    if given is None:
        return []
    return [given] if isinstance(given, str) or not isinstance(given, Iterable) else list(given)


def _texts(codes: Codes) -> list[str]:
    return [spell(code).strip() for code in _as_list(codes)]
