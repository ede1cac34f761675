"""From flags to ``read_table``, for a file to fit and for a file that must match a model."""

import re
import warnings
from collections import Counter
from collections.abc import Callable, Collection, Mapping
from decimal import Decimal
from pathlib import Path
from typing import Any

import click
import pandas as pd

from pyrulefit._cli._gaps import tell_of_codes
from pyrulefit._cli._lists import by_column, items, values_of
from pyrulefit._cli._messages import say
from pyrulefit._cli._roles import OF_GROUPS, OF_OUTCOME, OF_SAMPLING, Roles
from pyrulefit._data.errors import prefixed, text_of
from pyrulefit._data.files import read_table
from pyrulefit._data.files._faults import FaultyColumnsError, SpellingWarning
from pyrulefit._data.files._levels import has_lookalikes, other_spellings
from pyrulefit._data.files._options import known_names
from pyrulefit._data.files._read import read_cells
from pyrulefit._data.messages import count, listed, warn
from pyrulefit._data.names import respelt_names
from pyrulefit._data.schema import Column, Schema

Flags = Mapping[str, Any]

_LAYOUT = ("encoding", "separator", "header_row", "sheet", "catalog", "decimal")
_HEADER_ROWS = 5
_NEGATIVE_NUMBER = re.compile(r"-[0-9]*\.?[0-9]+(?:[eE][-+]?[0-9]{1,3})?")


class DataFile:
    """A file, and what the flags say about its layout and cells."""

    def __init__(self, path: Path, flags: Flags) -> None:
        self.path, self._flags = path, flags
        self._layout = {name: flags[name] for name in _LAYOUT}
        try:
            columns = read_cells(path, **self._layout).columns
        except ValueError as error:
            raise prefixed(f"{path.name}: ", error) from error
        self._columns = columns
        self.names = [column.name for column in columns]
        self._unnamed = {column.name for column in columns if column.unnamed}
        self._first_cells = {
            cell: row
            for column in columns
            for row, cell in column.cells.iloc[:_HEADER_ROWS].items()
        }

    def named(self, flag: str) -> list[str]:
        """The columns that a flag names. One that takes a single column is never split."""
        given = self._flags.get(flag)
        names = items(given, self.names) if isinstance(given, tuple) else given
        return known_names(flag, names or [], self.names)

    def roles(self) -> Roles:
        outcome = self._flags.get("outcome")
        if outcome not in self.names and outcome in self._first_cells:
            raise ValueError(
                f"{self.path.name}: {outcome!r} is not in the header, but in a row below it. If "
                f"that row has the column names, give --header-row {self._first_cells[outcome]}."
            )
        return Roles(
            {role: names for role in OF_OUTCOME + OF_SAMPLING if (names := self.named(role))}
        )

    def cell_options(self) -> dict[str, Any]:
        """What the flags say that cells mean."""
        codes: dict[str, list[str]] = {}
        for column, declared in self._codes():
            for name in self.names if column is None else [column]:
                codes.setdefault(name, []).extend(declared)
        return {
            "missing_codes": codes,
            "numeric": self.named("numeric"),
            "verbatim": self.named("verbatim"),
        }

    def predictors(self, roles: Roles) -> list[str]:
        """The predictors: --columns, or else all without a role; and any named in advance."""
        chosen, excluded = self.named("columns"), self.named("exclude")
        if roles["outcome"] in excluded:
            raise click.UsageError(
                f"--exclude names the outcome {roles['outcome']!r}. Take it off."
            )
        in_advance = {flag: self.named(flag) for flag in ("exposure", "by")}
        for flag, names in in_advance.items():
            if barred := [name for name in names if name in (roles["outcome"], *excluded)]:
                other = "--exclude" if barred[0] in excluded else "--outcome"
                raise click.UsageError(
                    f"--{flag} needs a predictor, but {other} names {barred[0]!r}."
                )
        asked = [*chosen, *in_advance["exposure"], *in_advance["by"]]
        roles.check(asked)
        others = (name for name in self.names if name not in roles.names() or name in asked)
        distinct = dict.fromkeys(asked if chosen else others)
        return [name for name in distinct if name not in (roles["outcome"], *excluded)]

    def read_for_fit(self, roles: Roles, check: Callable[[pd.Series], Any]) -> pd.DataFrame:
        """The predictors and the columns with a role.

        The faults that ``check`` finds in the outcome and the predictors are told together with
        those of reading.
        """
        outcome, predictors = roles["outcome"], self.predictors(roles)
        wanted = [*predictors, *roles.names()]
        excluded = [name for name in self.named("exclude") if name not in wanted]
        groups = [name for name in roles.names(*OF_GROUPS) if name not in predictors]
        categorical, ordered = self._factors("categorical"), self._factors("ordered")
        if self._flags["family"] == "ordinal":
            ordered.setdefault(outcome, categorical.pop(outcome, None))
        options: dict[str, Any] = {
            "columns": wanted if self._flags["columns"] else None,
            "categorical": self._as_labels(groups) | categorical,
            "ordered": ordered,
            **self.cell_options(),
        }
        faults: dict[str, str] = {}
        try:
            table = self._read(exclude=excluded, **options)
        except FaultyColumnsError as error:
            faults = error.faults
            if set(options["columns"] or self.names) <= {*excluded, *faults}:
                raise
            table = self._read(exclude=[*excluded, *faults], **options)
        self._tell_of_codes(table, options["missing_codes"])
        for name, values in table.filter([outcome, *predictors]).items():
            try:
                check(values)
            except ValueError as error:
                faults[str(name)] = text_of(error)
        if faults:
            raise FaultyColumnsError(self.path.name, faults)
        return table

    def read_for_model(self, schema: Schema, remembered: Flags, roles: Roles) -> pd.DataFrame:
        """The model's predictors and the columns with a role, read as they were for the fit."""
        wanted = list(dict.fromkeys([*schema.names, *roles.names()]))
        groups = [name for name in roles.names(*OF_GROUPS) if name not in schema.names]
        factors = [column.name for column in schema.columns if _needs_levels(column)]
        in_file = {name: name for name in wanted} | respelt_names(wanted, self.names)
        if absent := [name for name in wanted if in_file[name] not in self.names]:
            raise ValueError(
                f"{self.path.name} lacks {count(len(absent), 'column')} that the model needs: "
                f"{listed(absent)}. It has {listed(self.names)}. Add or rename to match."
            )
        given = self.cell_options()
        codes = {
            name: [
                *remembered.get("missing_codes", {}).get(name, []),
                *given["missing_codes"].get(in_file[name], []),
            ]
            for name in wanted
        }
        numeric, verbatim = (
            [
                name
                for name in wanted
                if in_file[name] in given[key] or name in remembered.get(key, [])
            ]
            for key in ("numeric", "verbatim")
        )
        verbatim += [column.name for column in schema.columns if has_lookalikes(column.levels)]
        with warnings.catch_warnings():
            # The model has its own spelling of each level.
            warnings.simplefilter("ignore", SpellingWarning)
            table = self._read(
                columns=wanted,
                categorical=[*factors, *self._as_labels(groups, numeric)],
                missing_codes=codes,
                numeric=numeric,
                verbatim=verbatim,
            )
        self._tell_of_codes(table, given["missing_codes"])
        table = table.rename(columns={found: name for name, found in in_file.items()})
        for column in schema.columns:
            if _needs_levels(column) and column.name not in verbatim:
                table[column.name] = _spelt_as_in_training(table[column.name], column)
        return table

    def read_kept(self, schema: Schema, index: pd.Index) -> pd.DataFrame:
        """Each row's number or name, and the columns to copy, with their text as it stands."""
        names = self.named("keep") or self._extra_columns(schema)
        kept = pd.DataFrame(index=range(len(index)))
        if names:
            table = self._read(columns=names, verbatim=names).reset_index(drop=True)
            kept = table.astype(object).map(_as_cell)
        is_numbered = isinstance(index, pd.RangeIndex)
        rows = pd.DataFrame({"row": index + 1 if is_numbered else index})
        return beside(rows, kept)

    def _extra_columns(self, schema: Schema) -> list[str]:
        used = {*schema.names, *respelt_names(schema.names, self.names).values()}
        counts = Counter(name for name in self.names if name not in used)
        if unclear := [name for name, n in counts.items() if n > 1 or name in self._unnamed]:
            warn(f"Not copied, for want of a name of its own: {listed(unclear)}.")
        return [name for name in counts if name not in unclear]

    def _as_labels(self, groups: list[str], numeric: Collection[str] = ()) -> dict[str, None]:
        """The grouping columns to read as factors, since ids can mix numbers and words."""
        numbers = {*numeric, *self.named("numeric")}
        return dict.fromkeys(name for name in groups if name not in numbers)

    def _factors(self, flag: str) -> dict[str, list[str] | None]:
        """The columns that a flag names, with their levels where it lists them."""
        factors: dict[str, list[str] | None] = {}
        for column, listing in by_column(flag, self._flags[flag], self.names):
            if column is None:
                factors |= dict.fromkeys(items([listing], self.names))
            else:
                factors[column] = values_of(flag, listing, self.names)
        return factors

    def _codes(self) -> list[tuple[str | None, list[str]]]:
        parts = by_column("missing_codes", self._flags["missing_codes"], self.names)
        return [(name, values_of("missing_codes", text, self.names)) for name, text in parts]

    def _tell_of_codes(self, table: pd.DataFrame, codes: Mapping[str, list[str]]) -> None:
        shared = {code for column, codes in self._codes() if column is None for code in codes}
        tell_of_codes(table, self._columns, codes, shared)

    def _read(self, **options: Any) -> pd.DataFrame:
        date_format = self._flags["date_format"]
        labels = self._labels()
        table = read_table(self.path, date_format=date_format, **self._layout, **options)
        table.attrs["labels"] |= labels
        return table

    def _labels(self) -> dict[str, str]:
        labels = {}
        for column, text in by_column("label", self._flags.get("label", ()), self.names):
            if column is None:
                raise click.UsageError(f"--label takes COLUMN=TEXT, not {text!r}.")
            labels[column] = text.strip()
        return labels


def beside(first: pd.DataFrame, second: pd.DataFrame) -> pd.DataFrame:
    """Two tables side by side. A column of the second gets a suffix if its name is taken."""
    names = list(first.columns)
    for name in second.columns:
        while name in names:
            name = f"{name}_"
        names.append(name)
    parts = [table.reset_index(drop=True) for table in (first, second)]
    return pd.concat(parts, axis=1).set_axis(names, axis=1)


def _needs_levels(column: Column) -> bool:
    """Whether to read a column as text levels. Logicals and ordered numbers match by value."""
    if column.is_numeric or set(column.levels) <= {"TRUE", "FALSE"}:
        return False
    are_numbers = pd.to_numeric(pd.Series(column.levels), errors="coerce").notna().all()
    return not (column.kind == "ordered" and are_numbers)


def _spelt_as_in_training(values: pd.Series, column: Column) -> pd.Series:
    respelt = other_spellings(map(str, values.dropna().unique()), column.levels)
    if not respelt:
        return values
    say(f"Column {column.name!r}: {listed(respelt)} read as {listed(respelt.values())}.")
    return values.astype(object).replace(respelt).astype("category")


def _as_cell(value: Any) -> Any:
    """A copied cell, with a negative number as a number so that it gets no apostrophe."""
    return Decimal(value) if isinstance(value, str) and _NEGATIVE_NUMBER.fullmatch(value) else value
