"""Each person's rows in order of time, in a survival outcome that has several for each."""

from typing import NamedTuple

import numpy as np

from pyrulefit._data.arrays import Floats, Ints, Mask
from pyrulefit._families.survival.follow_up import FollowUp


class Histories(NamedTuple):
    """The rows' ``order`` by person and time, in which ``later`` is the row after ``earlier``."""

    order: Ints
    earlier: Ints
    later: Ints

    @classmethod
    def of(cls, people: Ints, entry: Floats, time: Floats) -> "Histories":
        order = np.lexsort([time, entry, people])
        is_same = np.diff(people[order]) == 0
        return cls(order, order[:-1][is_same], order[1:][is_same])

    @property
    def is_first(self) -> Mask:
        """Which rows are their person's earliest."""
        is_first = np.ones(len(self.order), dtype=bool)
        is_first[self.later] = False
        return is_first

    def last_rows(self, is_joined: Mask | bool = True) -> Ints:
        """For each row, the last of the run that it is in, where runs join these pairs of rows."""
        ends_run = np.ones(len(self.order), dtype=bool)
        ends_run[self.earlier] = np.logical_not(is_joined)
        ends = np.flatnonzero(ends_run[self.order])
        last = np.empty_like(self.order)
        last[self.order] = self.order[ends[ends.searchsorted(np.arange(len(last)))]]
        return last


def until_next_event(rows: FollowUp, people: Ints, *, across_gaps: bool) -> FollowUp:
    """Each row's follow-up, extended over its person's later rows up to the first event.

    Unless it goes ``across_gaps``, it is censored where the person is next out of observation.
    """
    histories = Histories.of(people, rows.entry, rows.time)
    is_joined = rows.cause[histories.earlier] == 0
    if not across_gaps:
        is_joined &= rows.time[histories.earlier] == rows.entry[histories.later]
    last = histories.last_rows(is_joined)
    return rows._replace(time=rows.time[last], cause=rows.cause[last])
