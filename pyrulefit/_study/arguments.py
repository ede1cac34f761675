"""Reading and checking the arguments that say how the rows were collected."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from pyrulefit._data.arrays import Floats, Ints, Mask
from pyrulefit._data.errors import InputError, parameter
from pyrulefit._data.frames import as_frame, has_names
from pyrulefit._data.messages import count, listed
from pyrulefit._study.study import Study

SAMPLING = ("sample_weight", "clusters", "strata")
STUDY_ARGUMENTS = (*SAMPLING, "offset", "person_time")
_DURATIONS = {"timedelta64", "timedelta"}
_DATES = {"datetime64", "datetime", "date", "time", "period"}
_FILL_IN = "Fill them in, or leave those rows out."


def named_columns(arguments: Mapping[str, Any]) -> dict[str, str]:
    """The arguments that were given as the name of a column."""
    return {name: str(given) for name, given in arguments.items() if isinstance(given, str)}


def column_of(X: Any, name: str) -> pd.Series | None:
    """A table's column, or None if it has none of that name."""
    return as_frame(X, only=[name]).get(name) if has_names(X) else None


def values_of(X: Any, arguments: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments that are not None, with each name replaced by that column of ``X``."""
    values = {name: given for name, given in arguments.items() if given is not None}
    for name, column in named_columns(values).items():
        values[name] = column_of(X, column)
        if values[name] is None:
            problem = parameter(name) + f" names {column!r}, which is not a column of the table."
            raise InputError(problem, "Add that column, or give a value for each row.")
    for name, given in values.items():
        refuse_reordered(X, name, given)
    return values


def refuse_reordered(X: Any, name: str, given: Any) -> None:
    """Raise if an argument has the row labels of ``X`` in another order."""
    if not (isinstance(X, pd.DataFrame) and isinstance(given, pd.Series | pd.DataFrame)):
        return
    # Surv numbers the rows of bare arrays, and those numbers are no labels.
    is_numbered = isinstance(given.index, pd.RangeIndex) and given.attrs.get("names") == {}
    if not (is_numbered or X.index.equals(given.index)) and set(X.index) == set(given.index):
        raise InputError(
            f"The table and {name} have the same row labels in another order, so it is not clear "
            "which values belong together.",
            f"To pair them by label, pass {name}.loc[X.index]. If their present order is right, "
            f"pass {name}.set_axis(X.index).",
        )


def study_of(
    is_usable: Mask,
    sample_weight: Any = None,
    clusters: Any = None,
    strata: Any = None,
    offset: Any = None,
    person_time: Any = None,
) -> tuple[Study, Mask]:
    """The study of the usable rows that have a positive weight, and which rows those are.

    The arguments have a value for every row. The other rows may have gaps in them, and otherwise
    still count as units of the design. Equal weights are no weights.
    """
    weights, kept = None, is_usable
    if sample_weight is not None:
        # Rounding makes a fit the same to the bit when all weights are multiplied by a constant.
        rounded = row_weights("sample_weight", sample_weight, is_usable).astype(np.float32)
        kept = rounded > 0
        weights = rounded.astype(float) if np.ptp(rounded[kept]) else None
    offsets = offsets_of(kept, offset, person_time)
    stratum, stratum_names = _labels("strata", strata, kept)
    cluster, _ = _labels("clusters", clusters, kept)
    units = unit_strata = None
    if clusters is not None or strata is not None:
        # Surveys number their units within each stratum.
        key = np.arange(len(kept)) if clusters is None else stratum * len(kept) + cluster
        is_known = (stratum >= 0) & (cluster >= 0)
        units = np.full(len(kept), -1)
        _, first, units[is_known] = np.unique(key[is_known], return_index=True, return_inverse=True)
        unit_strata = stratum[is_known][first]
        _refuse_lone_units(unit_strata, stratum_names, len(np.unique(units[kept])), clusters)
    # Clusters of one row each are independent rows.
    is_clustered = units is not None and len(np.unique(units[kept])) < int(kept.sum())
    study = Study(weights, units, unit_strata, offsets, is_clustered, strata is not None)
    return study.take(kept), kept


def row_weights(name: str, given: Any, needed: Mask) -> Floats:
    """Checked weights, of which the largest is 1. A row that is not ``needed`` gets 0."""
    weights = np.where(needed, _finite_numbers(name, given, needed), 0)
    cure = "A weight is how many people a row stands for. Correct them, or give those rows 0."
    _refuse_rows(name, "negative", weights < 0, cure)
    if not weights.any():
        problem = "Every weight in " + parameter(name) + " is zero."
        raise InputError(problem, "Give some rows a positive one.")
    return weights / weights.max()


def without_equal(weights: Floats) -> Floats | None:
    """The weights, or None if they are all the same."""
    return weights if np.ptp(weights) else None


def offsets_of(needed: Mask, offset: Any = None, person_time: Any = None) -> Floats | None:
    """Each row's offset, which is the log of any person-time. It is finite where ``needed``."""
    if person_time is None:
        cure = "If it is the log of a time, leave out the rows whose time is 0."
        return None if offset is None else _finite_numbers("offset", offset, needed, cure)
    if offset is not None:
        raise InputError(
            "The log of " + parameter("person_time") + " is the offset, so only one can be given.",
            "For both, give their sum on the log scale as " + parameter("offset") + ".",
        )
    times = _finite_numbers("person_time", person_time, needed)
    cure = "A rate needs some time at risk. Correct those rows, or leave them out."
    _refuse_rows("person_time", "zero or negative", needed & (times <= 0), cure)
    return np.log(np.where(needed, times, 1))


def row_times(needed: Mask, offset: Any = None, person_time: Any = None) -> Floats:
    """The relative times at risk of the ``needed`` rows. A row with a gap there adds no time."""
    if person_time is None:
        logs = _numbers("offset", offset, needed)
        times = np.exp(logs - np.max(logs, where=np.isfinite(logs), initial=-np.inf))
    else:
        times = _numbers("person_time", person_time, needed)
        _refuse_rows("person_time", "negative", needed & (times < 0), "Correct those rows.")
    _refuse_rows("person_time", "infinite", needed & np.isinf(times), "Correct those rows.")
    return np.nan_to_num(times[needed])


def _finite_numbers(name: str, given: Any, needed: Mask, cure: str = "Correct them.") -> Floats:
    numbers = _numbers(name, given, needed)
    _refuse_rows(name, "missing", np.isnan(numbers) & needed, _FILL_IN)
    _refuse_rows(name, "infinite", np.isinf(numbers) & needed, cure)
    return numbers


def _numbers(name: str, given: Any, needed: Mask) -> Floats:
    values = _column(name, given, len(needed))
    _refuse_times(name, pd.api.types.infer_dtype(values, skipna=True))
    numbers = pd.to_numeric(values, errors="coerce").to_numpy(dtype=float, na_value=np.nan)
    if (is_text := np.isnan(numbers) & values.notna().to_numpy() & needed).any():
        problem = (
            parameter(name) + f" must be numbers, but holds {listed(values[is_text].unique())}."
        )
        raise InputError(problem, "Correct those values.")
    return numbers


def _refuse_times(name: str, contents: str) -> None:
    """Raise for dates and durations, which pandas would turn into counts of clock ticks."""
    if contents not in _DURATIONS | _DATES:
        return
    held, duration = ("dates", "(end - start)") if contents in _DATES else ("durations", "duration")
    raise InputError(
        parameter(name) + f" must be numbers, but holds {held}.",
        f"For a time at risk, choose a unit, as in {duration} / pd.Timedelta(days=365.25), and "
        "give that as " + parameter("person_time") + ".",
    )


def _labels(name: str, given: Any, needed: Mask) -> tuple[Ints, pd.Index]:
    """Codes in the order of first appearance, with -1 for a gap, and what they stand for."""
    if given is None:
        return np.zeros(len(needed), dtype=int), pd.Index([None])
    values = _column(name, given, len(needed))
    codes, labels = pd.factorize(values.mask(values.isin([""])))
    _refuse_rows(name, "missing", (codes < 0) & needed, _FILL_IN)
    return codes, labels


def _column(name: str, given: Any, n_rows: int) -> pd.Series:
    if isinstance(given, pd.DataFrame) and given.shape[1] == 1:
        given = given.iloc[:, 0]
    values = given if isinstance(given, pd.Series) else np.asarray(given)
    if values.shape != (n_rows,):
        raise InputError(
            parameter(name) + f" has the shape {values.shape}, but there are {n_rows:,} rows.",
            "Give one value for each row.",
        )
    return pd.Series(values).reset_index(drop=True)


def _refuse_rows(name: str, fault: str, is_faulty: Mask, cure: str) -> None:
    if is_faulty.any():
        rows = listed(np.flatnonzero(is_faulty) + 1)
        n_faulty = int(is_faulty.sum())
        where = f"in {'rows' if n_faulty > 1 else 'row'} {rows} (from 1)"
        problem = f" has {count(n_faulty, f'{fault} value')}, {where}."
        raise InputError(parameter(name) + problem, cure)


def _refuse_lone_units(unit_strata: Ints, names: pd.Index, n_present: int, clusters: Any) -> None:
    if clusters is not None and n_present < 2:
        raise InputError(
            "All usable rows are in a single cluster, so how much clusters differ is unknown.",
            "Leave out " + parameter("clusters") + ": the findings are then about that cluster.",
        )
    if len(lone := np.flatnonzero(np.bincount(unit_strata) == 1)):
        unit = "row" if clusters is None else "cluster"
        raise InputError(
            f"The stratum {listed(names[lone])} has only one {unit}, so its variance is unknown.",
            "Merge it with a similar stratum. To analyse a subpopulation, pass the whole sample "
            "and give the other rows a weight of 0.",
        )
