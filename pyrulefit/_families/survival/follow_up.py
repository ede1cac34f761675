"""The coded survival outcome, with named fields."""

from typing import Any, NamedTuple

import numpy as np

from pyrulefit._data.arrays import Floats, Ints

NO_ENTRY = -1.0
"""The entry time of a row that is at risk from the start, even at time 0."""


class FollowUp(NamedTuple):
    """Each row is at risk after ``entry`` and up to ``time``.

    ``cause`` is 0 if the row was censored, 1 for the event of interest, and higher for competing
    causes. Other layers carry the outcome as a matrix, whose layout only this class knows.
    """

    time: Floats
    cause: Ints
    entry: Floats
    stratum: Ints

    @classmethod
    def of(cls, y: Floats) -> "FollowUp":
        """The fields of a coded outcome."""
        time, cause, entry, stratum = y.T
        return cls(time, cause.astype(int), entry, stratum.astype(int))

    def coded(self) -> Floats:
        """The matrix that ``of`` reads."""
        return np.column_stack(self).astype(float)

    @property
    def has_delayed_entry(self) -> bool:
        return bool((self.entry > 0).any())

    def unstratified(self) -> "FollowUp":
        """The same rows in a single stratum."""
        return self._replace(stratum=np.zeros_like(self.stratum))

    def take(self, rows: Any) -> "FollowUp":
        return FollowUp(*(field[rows] for field in self))

    def n_at_risk(self, times: Floats) -> Ints:
        """How many rows are at risk at each time, in all strata together."""
        return np.sort(self.entry).searchsorted(times) - np.sort(self.time).searchsorted(times)
