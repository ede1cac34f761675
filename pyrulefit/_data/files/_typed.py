"""SPSS, Stata and SAS files, which store each column with a type, a format and labels."""

import codecs
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyreadstat

from pyrulefit._data.errors import InputError, InputWarning
from pyrulefit._data.files._clocks import SAS_CLOCKS, SPSS_CLOCKS, STATA_CLOCKS, clock_of
from pyrulefit._data.files._column import Clock, Column, Table, listing, plain
from pyrulefit._data.files._faults import DAMAGED, with_options

_XPORT_RECORD_BYTES = 80


def read_spss(path: Path, *, encoding: str | None = None) -> Table:
    return _labelled_table(*_call(pyreadstat.read_sav, path, "SPSS", encoding), SPSS_CLOCKS)


def read_stata(path: Path, *, encoding: str | None = None) -> Table:
    # The value labels come last, and pyreadstat does without them if the file is cut there.
    with path.open("rb") as file:
        has_tags = file.read(11) == b"<stata_dta>"
        file.seek(max(0, path.stat().st_size - 64))
        if has_tags and b"</stata_dta>" not in file.read():
            raise InputError(f"It does not end as a Stata file does. {DAMAGED}", "Copy it again.")
    return _labelled_table(*_call(pyreadstat.read_dta, path, "Stata", encoding), STATA_CLOCKS)


def read_sas(path: Path, *, encoding: str | None = None, catalog: Path | None = None) -> Table:
    is_transport = path.suffix.lower() == ".xpt"
    # A transport file states no number of rows, so its length is the only sign of a cut.
    if is_transport and path.stat().st_size % _XPORT_RECORD_BYTES:
        raise InputError(
            f"It does not have the length of a SAS transport file. {DAMAGED}",
            "Save or copy it again.",
        )
    reader = pyreadstat.read_xport if is_transport else pyreadstat.read_sas7bdat
    frame, about = _call(reader, path, "SAS", encoding)
    notes = [] if catalog is None else _add_catalog_labels(about, catalog, encoding)
    return replace(_labelled_table(frame, about, SAS_CLOCKS), notes=notes)


def _add_catalog_labels(about: Any, catalog: Path, encoding: str | None) -> list[InputWarning]:
    listed = _call(pyreadstat.read_sas7bcat, catalog, "SAS catalog", encoding)[1].value_labels
    labels = {_format_name(key): texts for key, texts in listed.items()}
    used = {name: _format_name(key) for name, key in about.original_variable_types.items() if key}
    about.variable_value_labels = {name: labels[key] for name, key in used.items() if key in labels}
    if about.variable_value_labels:
        return []
    problem = f"No column has any of the formats in {catalog.name} ({listing(list(labels))})."
    return [InputWarning(problem, "Check that the catalog belongs to this file.")]


def _format_name(display_format: str) -> str:
    """A SAS format without its width and decimals. No name ends in a digit."""
    return display_format.upper().rstrip("0123456789.")


def _call(
    reader: Callable[..., Any], path: Path, kind: str, encoding: str | None
) -> tuple[pd.DataFrame, Any]:
    # pyreadstat knows few date formats, wraps durations at 24 hours, and fails on a far date.
    options = {} if reader is pyreadstat.read_sas7bcat else {"disable_datetime_conversion": True}
    try:
        return reader(str(path), encoding=encoding and _iconv_name(encoding), **options)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
        raise InputError(
            f"It cannot be read as a {kind} file ({error}). {DAMAGED}",
            with_options(
                "Save or copy it again, or set the {encoding} option if the fault is in its text."
            ),
        ) from error


def _iconv_name(encoding: str) -> str:
    """The encoding's name in iconv, which pyreadstat uses and which lacks Python's aliases."""
    with suppress(LookupError):
        return codecs.lookup(encoding).name.replace("_", "-").replace("mac-roman", "macintosh")
    return encoding


def _labelled_table(frame: pd.DataFrame, about: Any, clocks: dict[str, Clock]) -> Table:
    columns = []
    for name, cells in frame.items():
        clock = clock_of(about.original_variable_types.get(name), clocks)
        is_single = about.readstat_variable_types.get(name) == "float"
        if is_single and cells.dtype == np.float64 and clock is None:
            cells = cells.astype(np.float32)
        labels = about.variable_value_labels.get(name, {})
        columns.append(
            Column(
                name,
                plain(cells),
                label=(about.column_names_to_labels.get(name) or "").strip(),
                value_labels={code: text.strip() for code, text in labels.items() if text.strip()},
                ordinal=about.variable_measure.get(name) == "ordinal",
                clock=clock,
            )
        )
    return Table(columns)
