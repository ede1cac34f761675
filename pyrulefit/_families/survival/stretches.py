"""Merging many intervals of constant hazard into a few, to bound the cost of a restricted mean."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from pyrulefit._data.arrays import Floats, Ints
from pyrulefit._families.survival.steps import run_starts

_STRETCHES_PER_CAUSE = 10


class Stretch(NamedTuple):
    """The baseline ``hazards`` of some intervals, of shape (causes, draws), in one ``period``.

    They are taken to accrue evenly over a window with this ``width`` and ``end`` in each draw.
    ``leads`` corrects that for competing causes: it is the time lost to the cause of interest,
    weighted by how far each cause's hazard runs ahead of its own.
    """

    hazards: Floats
    period: int
    width: Floats
    end: Floats
    leads: Floats


def stretches(
    increments: Floats, times: Floats, widths: Floats, periods: Ints, output: int
) -> Iterator[Stretch]:
    """Runs of intervals that end at ``times``, shorter where the hazard is high or early.

    A window has the mean and the Gini mean difference of the times at which one cause's hazard
    accrues. With the leads, the restricted mean is then right to second order in the run's hazard.
    A run of one interval is exact.
    """
    progress = np.sqrt(increments.mean(axis=2).sum(axis=1).cumsum())
    if not progress[-1] > 0:
        return
    sizes = np.diff(progress, prepend=0) / progress[-1] * _STRETCHES_PER_CAUSE * increments.shape[1]
    is_first = run_starts(sizes) | (np.diff(periods, prepend=-1) > 0)
    for first, last in pairwise([*np.flatnonzero(is_first), len(times)]):
        own, lengths = increments[first:last], widths[first:last]
        if not (hazards := own.sum(axis=0)).any():
            continue
        all_shares, middles = own / (hazards + 1e-300), times[first:last] - lengths / 2
        all_halfway = all_shares.cumsum(axis=0) - all_shares / 2
        shares, halfway = all_shares[:, output], all_halfway[:, output]
        width = 6 * lengths @ (halfway * (1 - halfway) - shares**2 / 12)
        moments = np.einsum("j,jd,jkd->kd", times[-1] - middles, shares, all_halfway)
        moments -= np.einsum("j,jd,jkd->kd", lengths / 12, shares, all_shares)
        end, leads = middles @ shares + width / 2, moments - moments[output]
        yield Stretch(hazards, int(periods[first]), width, end, leads)
