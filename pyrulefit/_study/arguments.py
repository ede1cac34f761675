"""Checking the arguments that say how the rows were collected."""

from typing import Any

import numpy as np
import pandas as pd

from pyrulefit._data.arrays import Floats, Ints, Mask
from pyrulefit._data.errors import InputError, parameter
from pyrulefit._data.messages import count, listed
from pyrulefit._study.study import Study


def study_of(
    is_usable: Mask,
    sample_weight: Any = None,
    clusters: Any = None,
    strata: Any = None,
    offset: Any = None,
) -> tuple[Study, Mask]:
    """The study of the usable rows that have a positive weight, and which rows those are.

    The arguments have a value for every row. The other rows may have gaps in them, and otherwise
    still count as units of the design.
    """
    weights = None if sample_weight is None else _weights(sample_weight, is_usable)
    kept = is_usable if weights is None else is_usable & (weights > 0)
    offsets = None if offset is None else row_numbers("offset", offset, kept)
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


def row_numbers(name: str, given: Any, needed: Mask) -> Floats:
    """A finite number for each row that is ``needed``."""
    values = _column(name, given, len(needed))
    numbers = pd.to_numeric(values, errors="coerce").to_numpy(dtype=float, na_value=np.nan)
    if (is_text := np.isnan(numbers) & values.notna().to_numpy() & needed).any():
        problem = (
            parameter(name) + f" must be numbers, but holds {listed(values[is_text].unique())}."
        )
        raise InputError(problem, "Correct those values.")
    _refuse_rows(
        name, "missing", np.isnan(numbers) & needed, "Fill them in, or leave those rows out."
    )
    cure = "If it is the log of a time, leave out the rows whose time is 0."
    _refuse_rows(name, "infinite", np.isinf(numbers) & needed, cure * (name == "offset"))
    return numbers


def _weights(given: Any, is_usable: Mask) -> Floats:
    weights = np.where(is_usable, row_numbers("sample_weight", given, is_usable), 0)
    cure = "A weight is how many people a row stands for. Correct them, or give those rows 0."
    _refuse_rows("sample_weight", "negative", weights < 0, cure)
    if not weights.any():
        problem = "Every weight in " + parameter("sample_weight") + " is zero."
        raise InputError(problem, "Give some rows a positive one.")
    # Rounding makes the result the same to the bit when all weights are multiplied by a constant.
    return (weights / weights.max()).astype(np.float32).astype(float)


def _labels(name: str, given: Any, needed: Mask) -> tuple[Ints, pd.Index]:
    """Codes in the order of first appearance, with -1 for a gap, and what they stand for."""
    if given is None:
        return np.zeros(len(needed), dtype=int), pd.Index([None])
    values = _column(name, given, len(needed))
    codes, labels = pd.factorize(values.mask(values.isin([""])))
    _refuse_rows(name, "missing", (codes < 0) & needed, "Fill them in, or leave those rows out.")
    return codes, labels


def _column(name: str, given: Any, n_rows: int) -> pd.Series:
    if isinstance(given, str):
        raise InputError(
            parameter(name) + " takes a value for each row, not a column's name.",
            f"Pass table[{given!r}], and leave that column out of the predictors.",
        )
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
        where = f"in row{'s' * (n_faulty > 1)} {rows} (from 1)"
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
