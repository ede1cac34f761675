"""Times to an event as a table, and what its event column means."""

from typing import Any

import numpy as np
import pandas as pd

from pyrulefit._data.errors import InputError, parameter
from pyrulefit._data.messages import count, listed, warn
from pyrulefit._data.schema import Column, level_label
from pyrulefit._families.survival.follow_up import NO_ENTRY
from pyrulefit._families.survival.mistakes import check_censoring_flag

_MOST_STATUSES = 20
_NEAR_TIE = np.finfo(float).eps ** 0.5
_NEGATIVE = ("0", "false", "no", "n")
_CENSORED = {
    *_NEGATIVE,
    *("none", "no event", "event-free", "event free"),
    *("censor", "censored", "cens", "alive", "living", "survived"),
}


def Surv(
    time: Any, event: Any, entry: Any = None, strata: Any = None, *, id: Any = None
) -> pd.DataFrame:
    """A survival outcome, as a DataFrame with a column for each argument that is given.

    Parameters
    ----------
    time : array of shape (rows,)
        When each row had its event or was censored, on any scale that starts at 0.
    event : array of shape (rows,)
        0, False or a word such as "censored" for no event. Several other values are competing
        causes. As in R, a column of only 1 and 2 has 1 for censored, and that is warned of. A
        flag of censoring, such as CDISC's ``CNSR``, needs ``RuleFitSurvival(event=0)``.
    entry : array of shape (rows,), optional
        When each row came under observation, if not at 0. A row is at risk after that time.
    strata : array of shape (rows,), optional
        Groups that each have a baseline hazard of their own.
    id : array of shape (rows,), optional
        Each row's person, where predictors change during follow-up or events recur. A row then
        runs from ``entry`` to ``time``, with the predictors as they were known at its start and
        the status at its end. A person's rows may leave gaps, but may not overlap.

    Examples
    --------
    >>> Surv([5.0, 8.5], [1, 0])
       time  event
    0   5.0      1
    1   8.5      0
    """
    given = {"time": time, "event": event, "entry": entry, "strata": strata, "id": id}
    columns = {
        name: _as_series(name, values) for name, values in given.items() if values is not None
    }
    if len({len(values) for values in columns.values()}) > 1:
        sizes = ", ".join(f"{name} has {len(values):,}" for name, values in columns.items())
        raise InputError(f"Surv needs as many values of each, but {sizes}.")
    indexes = [values.index for values in given.values() if isinstance(values, pd.Series)]
    if not all(index.equals(indexes[0]) for index in indexes):
        raise InputError("The Series given to Surv have different indexes.", "Align them first.")
    table = pd.DataFrame({name: values.array for name, values in columns.items()})
    table = table.set_axis(indexes[0]) if indexes else table
    table.attrs["names"] = {k: str(v.name) for k, v in columns.items() if v.name is not None}
    table.attrs["labels"] = dict(columns["event"].attrs.get("labels", {}))
    return table


def _as_series(name: str, values: Any) -> pd.Series:
    if np.ndim(values) != 1:
        raise InputError(
            f"Surv's {name} must have one value for each row.", "Pass a column itself."
        )
    return values if isinstance(values, pd.Series) else pd.Series(values)


def as_survival(y: Any) -> pd.DataFrame | None:
    """``Surv``'s table or scikit-survival's array as such a table; None for other outcomes."""
    if isinstance(y, pd.DataFrame) and {"time", "event"} <= set(y.columns):
        if odd := set(y.columns) - {"time", "event", "entry", "strata", "id"}:
            raise InputError(
                f"A survival outcome has no column {listed(odd)}.", "Make it with Surv."
            )
        return y
    if isinstance(y, np.ndarray) and len(names := y.dtype.names or ()) == 2:
        return Surv(*(pd.Series(y[name], name=name) for name in names[::-1]))
    return None


def column_name(outcome: pd.DataFrame, column: str) -> str:
    """The name that a column of a survival outcome had in the user's table."""
    return outcome.attrs.get("names", {}).get(column, column)


def exit_and_entry(outcome: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """The exit and entry times. Without an entry, a row is at risk even at time 0."""
    name = column_name(outcome, "time")
    time = np.asarray(Column(name).encode(outcome["time"]))
    cure = "Times count from the start of follow-up: correct them."
    _refuse(time < 0, f"a negative {name!r}", cure, time)
    if "entry" not in outcome:
        return _with_near_ties_equal(time), np.full(len(time), NO_ENTRY)
    entry = np.asarray(Column(column_name(outcome, "entry")).encode(outcome["entry"]))
    _refuse(entry < 0, "a negative entry time", "Count both times from an earlier origin.", entry)
    cure = "Both must be on one scale, such as age. Correct those rows, or leave them out."
    _refuse(entry >= time, f"an entry that is not before the {name!r}", cure, entry, time)
    time, entry = np.split(_with_near_ties_equal(np.r_[time, entry]), 2)
    # A row that was followed for no more than a rounding error is still at risk at its exit.
    return time, np.minimum(entry, np.nextafter(time, -np.inf))


def _with_near_ties_equal(times: np.ndarray) -> np.ndarray:
    """The times, with those that differ only by rounding error made equal.

    The tolerance is the one that R's survival documents for ``timefix``, but relative to the
    distance from the first time, so that neither the unit nor the origin matters.
    """
    distinct, which = np.unique(times, return_inverse=True)
    if len(distinct) < 2:
        return times
    tolerance = max(_NEAR_TIE * np.mean(distinct - distinct[0]), 1e-12 * distinct[-1])
    firsts = np.flatnonzero(np.r_[True, np.diff(distinct) > tolerance])
    sizes, merged = np.diff(firsts, append=len(distinct)), distinct[firsts]
    merged[sizes > 1] = [float(f"{time:.13g}") for time in merged[sizes > 1]]
    return merged.repeat(sizes)[which]


def _refuse(is_faulty: np.ndarray, fault: str, cure: str, *shown: np.ndarray) -> None:
    if n_faulty := int(is_faulty.sum()):
        example = " and ".join(f"{values[is_faulty][0]:g}" for values in shown)
        problem = f"The outcome has {count(n_faulty, 'row')} with {fault}, such as {example}."
        raise InputError(problem, cure)


def _statuses(outcome: pd.DataFrame) -> list[Any]:
    return sorted(outcome["event"].drop_duplicates().tolist(), key=level_label)


def censoring_label(outcome: pd.DataFrame, event: Any) -> Any:
    """The status that means censored, or None if no row is."""
    name, labels = column_name(outcome, "event"), _statuses(outcome)
    if len(labels) > _MOST_STATUSES:
        raise InputError(
            f"The status {name!r} has {len(labels):,} different values, as a time would.",
            "Check that the time and the status are not swapped.",
        )
    texts = [level_label(label).strip().casefold() for label in labels]
    censored = [label for label, text in zip(labels, texts, strict=True) if text in _CENSORED]
    if texts == ["1", "2"] and level_label(event) != "1":
        return labels[0]
    if len(censored) > 1 or (not censored and len(labels) > 1):
        raise InputError(
            f"It is not clear which of the values of {name!r} means censored: {listed(labels)}.",
            'Code censoring as 0, or as "censored".',
        )
    if not censored:
        return None
    is_flag = len(labels) == 2 and event is not None and _is_negative(censored[0])
    if is_flag and _is_named(censored[0], event):
        return next(label for label in labels if label not in censored)
    return censored[0]


def status_labels(outcome: pd.DataFrame, event: Any) -> tuple[Any, ...]:
    """The label for censoring (None if no row is), the cause of interest, and any other causes."""
    name, censored = column_name(outcome, "event"), censoring_label(outcome, event)
    if event is None and censored is not None:
        if level_label(censored).strip() == "1":
            warn(
                f"{name!r} holds only 1 and 2, so as in R, 1 is censored and 2 is the event.",
                "To confirm that, give "
                + parameter("event", 2)
                + ". Otherwise code censoring as 0.",
            )
        elif _is_negative(censored):
            check_censoring_flag(name, outcome["event"], censored)
    causes = [label for label in _statuses(outcome) if label != censored]
    if not causes:
        raise InputError(
            f"{name!r} has no event: every row is censored.",
            "Code an event as 1 and censoring as 0.",
        )
    chosen = [cause for cause in causes if _is_named(cause, event)]
    if not chosen and (event is not None or len(causes) > 1):
        cure = (
            "Name the one of interest with " + parameter("event") + "; the others compete with it."
        )
        raise InputError(f"The events in {name!r} are {listed(causes)}.", cure)
    first = (chosen or causes)[0]
    return censored, first, *(cause for cause in causes if cause != first)


def _is_negative(label: Any) -> bool:
    return level_label(label).strip().casefold() in _NEGATIVE


def _is_named(label: Any, event: Any) -> bool:
    return bool(level_label(label) == level_label(event) or label == event)
