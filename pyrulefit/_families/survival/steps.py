"""The steps in which a baseline hazard is saved, each of which pools at least five events."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pyrulefit._data.arrays import Floats, Ints, Mask
from pyrulefit._families.survival.follow_up import FollowUp

LEAST_EVENTS = 5
_MOST_STEPS, _MOST_STEPS_OF_A_CURVE, _ALWAYS_ALLOWED = 5000, 150, 25
# In standard errors of the cumulative hazard: the error that is worth one more step, and the
# distance between the places where a step may end.
_WORTH_A_STEP, _SPACING_OF_CUTS = 0.12, 0.15
# Beyond this many events the error is held to a share of the hazard, which bounds the steps.
_PRECISE_EVENTS = 2500
# With fewer events so far, or fewer rows at risk, pooling five events cannot be that accurate.
_FEW = 20
_FRAILTY_VARIANCE = 1.0
_EVENTS_CUT_ANYWHERE = 100
_MOST_BLOCKS_IN_A_STEP = 40


class Step(NamedTuple):
    """A rise of one cumulative hazard, even from ``start`` to ``end``, or a jump if they are equal.

    It stands for the next ``n_events`` of the stratum's events of that ``output``, in the order of
    time. Neighbouring steps may overlap a little, and then add up.
    """

    stratum: int
    output: int
    start: float
    end: float
    n_events: int


def observed_spans(rows: FollowUp) -> Floats:
    """The start and end of each stratum's follow-up, rounded outwards unless five rows share it."""
    span, spans = np.ptp(rows.time) or rows.time.max(), []
    for members in (rows.stratum == stratum for stratum in np.unique(rows.stratum)):
        start = -_beyond(-rows.entry[members].clip(0), span)
        spans.append([max(0.0, start), _beyond(rows.time[members], span)])
    return np.array(spans)


def _beyond(times: Floats, span: float) -> float:
    last = np.sort(times)[-LEAST_EVENTS:]
    if len(last) == LEAST_EVENTS and last[0] == last[-1]:
        return float(last[-1])
    unit = _round_below(np.clip(np.ptp(last) / (LEAST_EVENTS - 1), span / 50, span / 5))
    return _tidy((np.floor(last[-1] / unit + 1e-9) + 1) * unit)


def pooled_steps(rows: FollowUp, n_outputs: int, spans: Floats) -> Iterator[Step]:
    """The steps of each cause and stratum. Fewer than five events get one, over all follow-up."""
    most = np.clip(_MOST_STEPS // (n_outputs * len(spans)), _ALWAYS_ALLOWED, _MOST_STEPS_OF_A_CURVE)
    for output in range(n_outputs):
        for stratum, (start, end) in enumerate(spans.tolist()):
            members = rows.take(rows.stratum == stratum)
            times = np.sort(members.time[members.cause == output + 1])
            if len(times) < LEAST_EVENTS:
                yield Step(stratum, output, start, end, len(times))
                continue
            blocks = _Blocks.of(times, members.n_at_risk(times))
            for first, last, size in _best_steps(blocks, (start, end), most):
                yield Step(stratum, output, _tidy(first), _tidy(last), size)


class _Blocks(NamedTuple):
    """Runs of events that no step divides, with the Nelson-Aalen hazard on both sides of each.

    ``unit`` is the error in that hazard which counts as one standard error, after the block. A
    small tie may be divided: ``below`` and ``above`` are the hazard on both sides of all of it.
    """

    first: Floats
    last: Floats
    size: Ints
    n_times: Ints
    before: Floats
    after: Floats
    below: Floats
    above: Floats
    unit: Floats

    @classmethod
    def of(cls, times: Floats, n_at_risk: Ints) -> "_Blocks":
        rank, first_tied = np.arange(len(times)), times.searchsorted(times)
        n_so_far = times.searchsorted(times, "right")
        jumps = 1 / (n_at_risk - (rank - first_tied))
        # Without this cap, the variance of a few early events would allow coarse steps later.
        unit = np.minimum(np.sqrt(np.cumsum(jumps**2)), jumps * np.sqrt(rank + 1))[n_so_far - 1]
        unit = np.where(
            (n_so_far < _FEW) | (n_at_risk < _FEW), np.maximum(unit, np.sqrt(_FEW) * jumps), unit
        ) * np.sqrt(np.maximum(1, n_so_far / _PRECISE_EVENTS))
        is_new = first_tied == rank
        is_cut = (rank < _EVENTS_CUT_ANYWHERE) & (is_new | (n_so_far - first_tied < LEAST_EVENTS))
        lengths = np.add.reduceat(jumps / unit, np.flatnonzero(is_new))
        is_cut[is_new] |= run_starts(lengths / _SPACING_OF_CUTS)
        starts = np.flatnonzero(is_cut)
        ends, hazard = np.r_[starts[1:], len(times)], np.r_[0, jumps.cumsum()]
        n_times = np.add.reduceat(is_new.astype(int), starts)
        sizes, bounds = (ends - starts, n_times), (times[starts], times[ends - 1])
        own = (hazard[starts], hazard[ends])
        whole = (hazard[first_tied[starts]], hazard[n_so_far[ends - 1]])
        return cls(*bounds, *sizes, *own, *whole, unit[ends - 1])


def run_starts(sizes: Floats) -> Mask:
    """Which items begin a run, so that runs add up to about 1 and larger items stand alone."""
    level, is_large = np.floor(np.cumsum(sizes) - sizes / 2), sizes >= 1
    return np.r_[True, (np.diff(level) > 0) | is_large[1:] | is_large[:-1]]


def _best_steps(
    blocks: _Blocks, span: tuple[float, float], most: int
) -> list[tuple[float, float, int]]:
    """The start, end and events of the steps that follow the hazard best, for their number."""
    n_blocks = len(blocks.size)
    # The last axes are the block that a step ends before, and its length less one.
    options = np.full((3, n_blocks + 1, min(n_blocks, _MOST_BLOCKS_IN_A_STEP)), np.inf)
    for length in range(1, options.shape[2] + 1):
        options[:, length:, length - 1] = _fitted_steps(blocks, length, span)
    errors, starts, ends = options
    # The high power makes the largest error count for most.
    costs, price = (errors / _WORTH_A_STEP) ** 8, 1.0
    while len(cuts := _cheapest_cuts(costs + price)) - 1 > most and price < 1e12:
        price *= 8
    stops, lengths = cuts[1:], np.diff(cuts) - 1
    sizes = np.add.reduceat(blocks.size, cuts[:-1]).tolist()
    return list(zip(starts[stops, lengths], ends[stops, lengths], sizes, strict=True))


def _fitted_steps(blocks: _Blocks, length: int, span: tuple[float, float]) -> Floats:
    """The largest error, the start and the end of a step over each run of ``length`` blocks."""
    windows: list[Any] = [sliding_window_view(np.asarray(field), length) for field in blocks]
    runs = _Blocks(*windows)
    ramp, jump = _ramps(runs, span), _jumps(runs)
    best = np.where(jump[0] <= ramp[0], jump, ramp)
    best[0, runs.size.sum(axis=1) < LEAST_EVENTS] = np.inf
    return best


def _ramps(runs: _Blocks, span: tuple[float, float]) -> Floats:
    """Even rises between round times, about half a gap before the first event and after the last.

    The times are rounded to about the gap between events, so that they show no event's own.
    """
    first, last = runs.first[:, 0], runs.last[:, -1]
    width = np.where(last > first, last - first, np.nan)
    n_gaps = runs.n_times.sum(axis=1) - (runs.n_times[:, 0] > 0)
    margin = width / (2 * np.maximum(1, n_gaps))
    unit = _round_below(width / np.maximum(1, runs.size.sum(axis=1) - 1))
    start, end = (np.round(np.array([first - margin, last + margin]) / unit) * unit).clip(*span)
    low = runs.before[:, :1]
    slope = (runs.after[:, -1:] - low) / (end - start)[:, None]
    early = np.abs(low + slope * (runs.first - start[:, None]) - runs.below)
    late = np.abs(low + slope * (runs.last - start[:, None]) - runs.above)
    early[:, 1:] /= runs.unit[:, :-1]
    early[:, 0] /= runs.unit[:, 0]
    # High-risk rows leave first (frailty), so within a step the baseline departs from this hazard.
    bend = (runs.after - low) * (runs.after[:, -1:] - runs.after) * _FRAILTY_VARIANCE / 2
    errors = (np.maximum(early, late / runs.unit) + bend / runs.unit).max(axis=1)
    return np.array([np.nan_to_num(errors, nan=np.inf), start, end])


def _jumps(runs: _Blocks) -> Floats:
    """Jumps at the largest tie, if it has five events. Other events of the run are moved there."""
    tied = np.where(runs.first == runs.last, runs.size, 0)
    each, largest = np.arange(len(tied)), tied.argmax(axis=1)
    early = (runs.before[each, largest] - runs.before[:, 0]) / runs.unit[each, largest - 1]
    late = (runs.after[:, -1] - runs.after[each, largest]) / runs.unit[each, largest]
    errors = np.where(tied[each, largest] >= LEAST_EVENTS, np.maximum(early, late), np.inf)
    return np.array([errors, runs.first[each, largest], runs.first[each, largest]])


def _cheapest_cuts(costs: Floats) -> Ints:
    """The cuts, from 0 to the end, whose runs cost least in all: by dynamic programming."""
    totals, previous = np.zeros(len(costs)), np.zeros(len(costs), dtype=int)
    for stop in range(1, len(costs)):
        earlier = totals[max(0, stop - costs.shape[1]) : stop][::-1]
        candidates = earlier + costs[stop, : len(earlier)]
        totals[stop], previous[stop] = candidates.min(), stop - 1 - candidates.argmin()
    cuts = [len(costs) - 1]
    while cuts[-1]:
        cuts.append(previous[cuts[-1]])
    return np.array(cuts[::-1])


def _round_below(values: Any) -> Any:
    """The largest number below each that is 1, 2 or 5 times a power of ten."""
    lower = values * (1 - 1e-6)
    power = 10 ** np.floor(np.log10(lower))
    return power * np.select([lower >= 5 * power, lower >= 2 * power], [5, 2], 1)


def _tidy(time: float) -> float:
    return float(f"{time:.13g}")
