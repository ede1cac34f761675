"""From flags to ``read_table``, for a file to fit and for a file that must match a model."""

import re
import warnings
from collections import Counter
from collections.abc import Callable, Mapping
from decimal import Decimal
from pathlib import Path
from typing import Any

import click
import pandas as pd

from pyrulefit._cli._gaps import tell_of_codes
from pyrulefit._cli._lists import by_column, items, values_of
from pyrulefit._cli._messages import say
from pyrulefit._data.errors import prefixed, text_of
from pyrulefit._data.files import read_table
from pyrulefit._data.files._faults import FaultyColumnsError, SpellingWarning
from pyrulefit._data.files._levels import has_lookalikes, other_spellings
from pyrulefit._data.files._options import known_names
from pyrulefit._data.files._read import read_cells
from pyrulefit._data.messages import count, listed
from pyrulefit._data.names import respelt_names
from pyrulefit._data.schema import Column, Schema
from pyrulefit._models.checks.identifiers import note_repeating_identifiers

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
        return known_names(flag, items(self._flags[flag], self.names), self.names)

    def cell_options(self) -> dict[str, Any]:
        """What the flags say that cells mean."""
        codes: dict[str, list[str]] = {}
        for column, own in self._codes():
            for name in self.names if column is None else [column]:
                codes.setdefault(name, []).extend(own)
        return {
            "missing_codes": codes,
            "numeric": self.named("numeric"),
            "verbatim": self.named("verbatim"),
        }

    def read_for_fit(self, outcome: str, check: Callable[[pd.Series], Any]) -> pd.DataFrame:
        """The faults that ``check`` finds in columns are told together with those of reading."""
        if outcome not in self.names and outcome in self._first_cells:
            raise ValueError(
                f"{self.path.name}: {outcome!r} is not in the header, but in a row below it. If "
                f"that row has the column names, give --header-row {self._first_cells[outcome]}."
            )
        known_names("outcome", outcome, self.names)
        chosen, excluded = self.named("columns"), self.named("exclude")
        if outcome in excluded:
            raise click.UsageError(f"--exclude names the outcome {outcome!r}. Take it off.")
        options = {
            "columns": [*chosen, outcome] if chosen else None,
            "categorical": self._factors("categorical"),
            "ordered": self._factors("ordered"),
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
        for name, values in table.items():
            try:
                check(values)
            except ValueError as error:
                faults[str(name)] = text_of(error)
        if faults:
            raise FaultyColumnsError(self.path.name, faults)
        left_out = {c.name: c.cells for c in self._columns if c.name not in table}
        note_repeating_identifiers(table, pd.DataFrame(left_out))
        return table

    def read_for_model(self, schema: Schema, remembered: Flags, *also: str) -> pd.DataFrame:
        """The model's predictors and ``also`` these columns, read as they were for the fit."""
        wanted = [*schema.names, *also]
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
                categorical=[column.name for column in schema.columns if _needs_levels(column)],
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
            warnings.warn(
                f"Not copied, for want of a name of its own: {listed(unclear)}.", stacklevel=1
            )
        return [name for name in counts if name not in unclear]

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
        shared = {code for column, own in self._codes() if column is None for code in own}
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
    """Truths and ordered numbers match by value, which their spelling as text might not."""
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
    """A negative number must not be exported as text, which would get an apostrophe."""
    return Decimal(value) if isinstance(value, str) and _NEGATIVE_NUMBER.fullmatch(value) else value
