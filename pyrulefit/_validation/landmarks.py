"""Validation by landmarks: the people at risk at a time, judged from what was known by then."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from pyrulefit._data.arrays import Floats, Ints, Mask
from pyrulefit._families.family import Target
from pyrulefit._families.survival.follow_up import NO_ENTRY, FollowUp
from pyrulefit._families.survival.histories import until_next_event
from pyrulefit._study.study import Study
from pyrulefit._validation.held_out import OURS, HeldOut, Prediction
from pyrulefit._validation.scores import score_tables

_MOST_LANDMARKS = 4
_LEAST_EVENTS = 10


class Landmark(NamedTuple):
    """The row of each person at risk at a ``time``, and a coded outcome ``y`` that goes on from it.

    A ``time`` of None is each person's entry. ``y`` has a row for each row of the table.
    """

    time: float | None
    is_current: Mask
    y: Floats

    def held_out(self, every: HeldOut, order: Ints) -> HeldOut:
        """These people, from the held-out rows ``every`` at the positions ``order``."""
        return replace(every, y=self.y[order]).take(np.flatnonzero(self.is_current[order]))

    def predictions(
        self, every: Mapping[str, Prediction], order: Ints, of: slice
    ) -> dict[str, Prediction]:
        """Each model's predictions for these people, of some of its targets."""
        own = self.is_current[order]
        return {name: Prediction(p.eta[:, own], p.means[of, own]) for name, p in every.items()}


def at_entry(y: Floats, study: Study) -> Landmark:
    """Each person's earliest row, followed to the first event. Without ids, every row."""
    if study.people is None or study.is_entry is None:
        return Landmark(None, np.ones(len(y), dtype=bool), y)
    onward = until_next_event(FollowUp.of(y), study.people, across_gaps=False)
    return Landmark(None, study.is_entry, onward.coded())


def later_landmarks(y: Floats, study: Study, horizon: float | None) -> list[Landmark]:
    """Landmarks at round times before the horizon, if people have several rows."""
    if study.people is None or horizon is None:
        return []
    rows = FollowUp.of(y)
    onward = until_next_event(rows, study.people, across_gaps=False)
    onward = onward._replace(entry=np.full(len(y), NO_ENTRY))
    return [
        Landmark(time, (rows.entry <= time) & (time < rows.time), onward.coded())
        for time in _round_times(max(0.0, rows.entry.min()), horizon)
    ]


def _round_times(start: float, end: float) -> list[float]:
    if end <= start:
        return []
    least = (end - start) / (_MOST_LANDMARKS + 1) * (1 - 1e-9)
    unit = 10.0 ** np.floor(np.log10(least))
    step = unit * min(digit for digit in (1, 2, 5, 10) if digit * unit >= least)
    multiples = np.arange(np.floor(start / step + 1e-9) + 1, np.ceil(end / step - 1e-9))
    return [float(f"{time:.10g}") for time in step * multiples]


def landmark_targets(landmarks: Sequence[Landmark], horizon: float | None) -> list[Target]:
    """The risk by the horizon among those at risk at each landmark."""
    return [Target(time=horizon, given=landmark.time or 0) for landmark in landmarks]


def landmark_table(
    landmarks: Sequence[Landmark],
    every: HeldOut,
    predictions: Mapping[str, Prediction],
    order: Ints,
    level: float,
) -> pd.DataFrame | None:
    """The scores at each landmark that has enough events, or None if there is none.

    The last of the predictions' targets are the ``landmark_targets``. A rival without those is
    left out.
    """
    tables, n_targets = {}, len(predictions[OURS].means)
    predictions = {name: p for name, p in predictions.items() if len(p.means) == n_targets}
    for target, landmark in enumerate(landmarks, n_targets - len(landmarks)):
        if not landmark.is_current[order].any():
            continue
        held = landmark.held_out(every, order)
        if (n_events := int(held.observed.sum())) >= _LEAST_EVENTS and held.shows_survivors:
            own = landmark.predictions(predictions, order, slice(target, target + 1))
            scores = score_tables(held, own, level)[0]
            risks = {name: held.study.mean(p.means[0]) for name, p in own.items()}
            tables[landmark.time] = scores.assign(
                n_at_risk=len(held.y),
                n_events=n_events,
                predicted=scores.index.get_level_values("model").map(risks),
                observed=held.mean(held.observed[0]).estimate,
            )
    return pd.concat(tables, names=["landmark"]) if tables else None
