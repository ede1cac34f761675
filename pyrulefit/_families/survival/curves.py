"""Risks and restricted means, from the steps of the baseline hazards."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from pyrulefit._data.arrays import Floats, Ints
from pyrulefit._families.survival.periods import ROUNDING, period_of
from pyrulefit._families.survival.steps import Step, run_starts
from pyrulefit._families.survival.stretches import stretches

_INTERVALS = 32


@dataclass(frozen=True)
class Curves:
    """One stratum's cumulative hazards. Its steps are at ``places`` among the model's.

    ``heights`` always has the shape (draws, all steps), and ``ratios`` has the hazard ratios of
    some rows, of shape (periods, causes, rows, draws). The periods lie between the ``cuts``, and
    the last one in ``ratios`` holds ever after. A ``given`` of 0 includes the events at time 0.
    """

    places: Ints
    outputs: Ints
    starts: Floats
    ends: Floats
    n_events: Floats
    n_outputs: int
    cuts: tuple[float, ...]

    @classmethod
    def of(
        cls, steps: Sequence[Step], n_strata: int, n_outputs: int, cuts: tuple[float, ...] = ()
    ) -> list["Curves"]:
        """The curves of each stratum."""
        strata, outputs, starts, ends, sizes = np.array(steps, dtype=float).T
        return [
            cls(own, outputs[own].astype(int), starts[own], ends[own], sizes[own], n_outputs, cuts)
            for own in (np.flatnonzero(strata == stratum) for stratum in range(n_strata))
        ]

    def corners(self) -> Floats:
        """The times between which every hazard is constant. A jump has one on each side."""
        before_jumps = self.starts[self.starts == self.ends] * (1 - 10 * ROUNDING)
        return np.unique(np.r_[0, self.starts, self.ends, before_jumps, self.cuts])

    def grid(self) -> Floats:
        """At most about 64 corners, closer where events are many or early.

        Between them the causes are taken to keep their proportions, which bounds the cost of a
        cumulative incidence. Each cause's cumulative hazard stays exact.
        """
        corners = self.corners()
        # The half event gives a step without events its place.
        progress = np.sqrt((self.n_events + 0.5) @ self._shares(corners))
        if len(corners) <= _INTERVALS:
            return corners
        is_kept = run_starts(np.diff(progress) * _INTERVALS / progress[-1])
        return np.union1d(corners[np.r_[is_kept, True]], self.cuts)

    def _shares(self, times: Floats) -> Floats:
        """The part of each step that is done by each time, of shape (steps, times)."""
        starts, widths = self.starts[:, None], (self.ends - self.starts)[:, None]
        risen = ((times - starts) / np.where(widths > 0, widths, 1)).clip(0, 1)
        return np.where(widths > 0, risen, times * (1 + ROUNDING) >= starts)

    def cumulative(self, heights: Floats, times: Floats) -> Floats:
        """The cumulative baseline hazards, of shape (times, causes, draws)."""
        return self._sums(heights, self._shares(times))

    def _sums(self, heights: Floats, shares: Floats) -> Floats:
        causes = (self.outputs == output for output in range(self.n_outputs))
        return np.stack([shares[own].T @ heights[:, self.places[own]].T for own in causes], axis=1)

    def _increments(self, heights: Floats, given: float, times: Floats) -> Floats:
        """The baseline hazards from ``given`` to the first time, and then between the times."""
        return self._sums(heights, np.diff(self._shares(np.r_[given or -1.0, times])))

    def _in_force(self, ratios: Floats, times: Floats) -> list[Floats]:
        """The hazard ratios of the period that holds each time."""
        return [ratios[k] for k in period_of(self.cuts[: len(ratios) - 1], times).tolist()]

    def risks(
        self,
        heights: Floats,
        ratios: Floats,
        output: int,
        given: float,
        times: Sequence[float],
        grid: Floats,
    ) -> Iterator[Floats]:
        """The cumulative incidence by each time of those event-free at ``given``: (rows, draws).

        The ``times`` must not decrease, so that one pass over the grid serves them all.
        """
        if self.n_outputs == 1:
            yield from self._risks_of_one_cause(heights, ratios[:, 0], given, times)
            return
        risk, survival, n_done = np.zeros(ratios.shape[2:]), np.ones(ratios.shape[2:]), 0
        for time in times:
            passed, later = grid[(grid >= given) & (grid < time)], grid[grid >= time]
            increments = self._increments(heights, given, np.r_[passed, time, later[:1]])
            *earlier, last = self._in_force(ratios, np.r_[passed[n_done:], time])
            for total, share in _hazards(increments[n_done : len(passed)], earlier, output):
                lost = -survival * np.expm1(-total)
                risk += lost * share
                survival -= lost
            n_done, reached = len(passed), risk.copy()
            # Progress through the last interval goes by the cause's own hazard, so no risk falls.
            done, whole = increments[n_done, output], increments[n_done:].sum(axis=0)
            for total, share in _hazards(whole[None], [last], output):
                reached -= survival * share * np.expm1(-total * (done / (whole[output] + 1e-300)))
            yield reached

    def _risks_of_one_cause(
        self, heights: Floats, ratios: Floats, given: float, times: Sequence[float]
    ) -> Iterator[Floats]:
        cuts, earlier, n_done = self.cuts[: len(ratios) - 1], np.zeros(1), 0
        for time in times:
            period = period_of(cuts, time)
            ends = np.r_[cuts[:period], time].clip(given or -1.0)
            increments = self._increments(heights, given, ends)[:, 0]
            for k in range(n_done, period):
                earlier = earlier + increments[k] * ratios[k]
            n_done = period
            yield -np.expm1(-increments[period] * ratios[period] - earlier)

    def restricted_mean(
        self, heights: Floats, ratios: Floats, output: int, given: float, time: float
    ) -> Floats:
        """The integral of one less the risk, from ``given`` to ``time``: (rows, draws)."""
        corners = self.corners()
        times = np.r_[corners[(corners >= given) & (corners < time)], time]
        increments, widths = self._increments(heights, given, times), np.diff(times, prepend=given)
        periods = period_of(self.cuts[: len(ratios) - 1], times)
        mean, survival = np.full(ratios.shape[2:], time - given), np.ones(ratios.shape[2:])
        merged = stretches(increments, times, widths, periods, output)
        for hazards, period, width, end, leads in merged:
            ((total, share),) = _hazards(hazards[None], [ratios[period]], output)
            failing = -np.expm1(-total)
            mean -= survival * share * (width * (1 - failing / total) + (time - end) * failing)
            if self.n_outputs > 1:
                ahead = np.einsum("kd,krd->rd", hazards * leads, ratios[period]) / total
                mean += survival * share * failing**2 * ahead
            survival *= 1 - failing
        return mean


def _hazards(
    increments: Floats, ratios: list[Floats], output: int
) -> Iterator[tuple[Floats, Floats]]:
    """For each interval with any hazard, that of all causes and one cause's share of it."""
    for increment, in_force in zip(increments, ratios, strict=True):
        if increment.any():
            hazards = increment[:, None] * in_force
            total = hazards.sum(axis=0) + 1e-300
            yield total, hazards[output] / total
