"""Cox's model with the ordinary step estimator of its baseline, for the rival regressions."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from pyrulefit._data.arrays import Floats
from pyrulefit._families.family import Family
from pyrulefit._families.outcomes import Outcomes, Target
from pyrulefit._families.survival.baseline import step_heights
from pyrulefit._families.survival.cox import Cox
from pyrulefit._families.survival.follow_up import FollowUp
from pyrulefit._families.survival.periods import ROUNDING
from pyrulefit._families.survival.steps import Step, run_starts

# An incidence costs rows times jumps. In a large study many events even out within a jump.
_LEAST_JUMPS, _ROWS_TIMES_JUMPS = 64, 1_000_000


@dataclass(frozen=True)
class _StepCox(Cox):
    """Its steps show single events, so it is never saved."""

    def parameters(
        self,
        sample: Outcomes,
        own_coef: Floats,
        eta: Iterator[Floats],
        generator: np.random.Generator | None,
    ) -> dict[str, Floats]:
        return {"baseline": step_heights(self.steps, sample, eta, generator, is_pooled=False)}


def with_step_estimator(family: Family, y: Floats, targets: Sequence[Target]) -> Family:
    """The family with Breslow's baseline and Efron's ties, if the targets are risks by a time.

    Its cumulative hazards are exact at the targets' times. In a large study, close events between
    those share a jump at their mean time, to bound the cost. Any other family is returned as it is.
    """
    times = [time for t in targets if t.time is not None for time in (t.given or -1, t.time)]
    if not (isinstance(family, Cox) and times):
        return family
    rows, limits = FollowUp.of(y), np.unique(times) * (1 + ROUNDING)
    n_jumps = max(_LEAST_JUMPS, _ROWS_TIMES_JUMPS // len(y))
    steps: list[Step] = []
    for stratum in range(len(family.ends)):
        steps += _jumps(rows.take((rows.stratum == stratum) & (rows.cause > 0)), limits, n_jumps)
    names = family.classes, family.event, family.strata, family.strata_name
    exact = _StepCox(*names, family.start, family.ends, tuple(steps))
    return replace(exact, grids=tuple(tuple(curves.corners()) for curves in exact.curves))


def for_many_draws(family: Family) -> Family:
    """The family with its incidences summed over a coarse grid, which is enough for a variance."""
    return family.with_steps(family.steps) if isinstance(family, Cox) else family


def _jumps(events: FollowUp, limits: Floats, n_jumps: int) -> Iterator[Step]:
    """The jumps of one stratum's events, none of which joins events from both sides of a limit."""
    if not len(events.time):
        return
    distinct, which, sizes = np.unique(events.time, return_inverse=True, return_counts=True)
    stretch = limits.searchsorted(distinct)
    sizes = sizes * (stretch < len(limits))
    is_first = run_starts(sizes * n_jumps / max(1, sizes.sum()))
    runs = np.cumsum(is_first | (np.diff(stretch, prepend=-1) > 0))[which]
    times = (np.bincount(runs - 1, events.time) / np.bincount(runs - 1)).tolist()
    cells, counts = np.unique(np.c_[runs - 1, events.cause - 1], axis=0, return_counts=True)
    for (run, output), size in zip(cells.tolist(), counts.tolist(), strict=True):
        yield Step(int(events.stratum[0]), output, times[run], times[run], size)
