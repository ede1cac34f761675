"""Rows that are plainly intervals of their people's follow-up, in an outcome without an id."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import binom

from pyrulefit._data.arrays import Floats, Ints, Mask
from pyrulefit._data.errors import InputError, either, parameter
from pyrulefit._families.survival.histories import Histories
from pyrulefit._families.survival.outcome import exit_and_entry

_CHANCE_OF_FALSE_ALARM = 1e-6
_LEAST_PAIRS = 5
_LEAST_SHARE_CONTINUED = 0.25
# Where counts are Poisson, no time has exactly one exit with a higher chance than 1 / e.
_CHANCE_OF_ONE_MATCH = 0.5


def with_people(
    outcome: pd.DataFrame, frame: pd.DataFrame, is_known: Mask, clusters: Any
) -> pd.DataFrame:
    """The outcome with the clusters as its ids if they are people, and otherwise unchanged.

    It raises if the rows continue one another and nothing says whose they are.
    """
    if "id" in outcome or "entry" not in outcome or not is_known.any():
        return outcome
    time, entry = exit_and_entry(outcome[is_known])
    if not (is_late := entry > entry.min()).any():
        return outcome
    if clusters is not None and np.size(clusters) == len(outcome):
        labels = np.ravel(np.asarray(clusters))
        if _are_people(pd.factorize(labels[is_known])[0], entry, time):
            return _with_ids(outcome, labels, clusters)
    if np.isin(entry[is_late], time).mean() >= _LEAST_SHARE_CONTINUED and (
        _follow_in_the_table(entry, time, is_late)
        or _match_one_to_one(frame[is_known], entry, time, is_late)
    ):
        raise InputError(
            "Many rows start just when another ends, so they seem to be intervals of the same "
            "people's follow-up. Risks, importances and validation would count each row as a "
            "person.",
            "Name each row's person in "
            + either("Surv(id=)", parameter("id"))
            + ". If every row is another person, give each an id of its own.",
        )
    return outcome


def _with_ids(outcome: pd.DataFrame, labels: np.ndarray, clusters: Any) -> pd.DataFrame:
    named = outcome.assign(id=labels)
    if (name := getattr(clusters, "name", None)) is not None:
        named.attrs["names"] = outcome.attrs.get("names", {}) | {"id": str(name)}
    return named


def _are_people(clusters: Ints, entry: Floats, time: Floats) -> bool:
    """Whether most rows of a cluster continue another, or all clusters are unbroken sequences.

    Parents and children need not overlap in age either, but their families do not all start
    together.
    """
    histories = Histories.of(clusters, entry, time)
    pauses = entry[histories.later] - time[histories.earlier]
    if len(pauses) < _LEAST_PAIRS or (clusters < 0).any():
        return False
    start_together = not np.ptp(entry[histories.is_first])
    return bool(np.mean(pauses == 0) > 0.5 or (start_together and (pauses >= 0).all()))


def _follow_in_the_table(entry: Floats, time: Floats, is_late: Mask) -> bool:
    """Whether rows start at the exit of the row above far more often than at any other's."""
    exits, late = np.sort(time), entry[is_late]
    chance = np.mean(exits.searchsorted(late, "right") - exits.searchsorted(late)) / len(time)
    least = max(_LEAST_SHARE_CONTINUED, 1.5 * chance)
    return _is_beyond_chance(int(np.sum(entry[1:] == time[:-1])), len(late), least)


def _match_one_to_one(frame: pd.DataFrame, entry: Floats, time: Floats, is_late: Mask) -> bool:
    """Whether most late entries have exactly one exit, by time alone or with a predictor's value.

    On a coarse scale many people enter when others leave, but not in such pairs.
    """
    moments, n_late = pd.factorize(np.r_[entry[is_late], time])[0], int(is_late.sum())
    columns = (pd.factorize(column)[0] + 1 for _, column in frame.items())
    for codes in (np.zeros(len(time), dtype=int), *columns):
        keys = pd.factorize(moments * (len(time) + 1) + np.r_[codes[is_late], codes])[0]
        entries, exits = (np.bincount(part, None, len(keys)) for part in np.split(keys, [n_late]))
        n_matched = int(np.sum((entries == 1) & (exits == 1)))
        if _is_beyond_chance(n_matched, n_late, _CHANCE_OF_ONE_MATCH):
            return True
    return False


def _is_beyond_chance(n_found: int, n_rows: int, chance: float) -> bool:
    return bool(binom.sf(n_found - 1, n_rows, min(1.0, chance)) < _CHANCE_OF_FALSE_ALARM)
