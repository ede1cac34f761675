"""From some models' predictions of held-out rows to their comparison."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from pyrulefit._data.arrays import Ints
from pyrulefit._data.errors import InputError, parameter
from pyrulefit._data.schema import level_label
from pyrulefit._families.family import Family, Feature, Target
from pyrulefit._families.labels import label_array
from pyrulefit._study.study import Study
from pyrulefit._study.training_data import outcome_name
from pyrulefit._validation.calibration import ByModel, Calibration
from pyrulefit._validation.comparison import Comparison
from pyrulefit._validation.held_out import HeldOut, Prediction, targets_of
from pyrulefit._validation.landmarks import (
    at_entry,
    landmark_table,
    landmark_targets,
    later_landmarks,
)
from pyrulefit._validation.matched import in_held_out_sets
from pyrulefit._validation.rows import Rows
from pyrulefit._validation.scores import MEAN, scale_of, score_tables
from pyrulefit._validation.splits import Splits


class Scoring:
    """The held-out rows of all splits, in order. It raises if their outcome cannot be scored.

    ``held`` has each person once, as at entry. ``asked`` has the means to predict for every row:
    the ``targets``, and then those of any later landmarks.
    """

    def __init__(self, family: Family, rows: Rows, pairs: Splits, horizon: float | None) -> None:
        self._rows, self._pairs = rows, pairs
        self._order, y = np.concatenate([test for _, test in pairs]), family.code(rows.y)
        self._every = HeldOut(family, y[self._order], _held_out_study(rows, self._order), horizon)
        self._entry = at_entry(y, rows.study)
        self._landmarks = later_landmarks(y, rows.study, horizon)
        self.held = self._entry.held_out(self._every, self._order)
        if family.supports(Feature.MATCHED_SETS):
            self.held = in_held_out_sets(self.held, pairs)
        _require_contrast(self.held)
        self.targets = targets_of(family, horizon)
        self.asked = self.targets + landmark_targets(self._landmarks, horizon)

    def comparison(
        self, of_every_row: Mapping[str, Prediction], level: float, outcome: str, design: str
    ) -> Comparison:
        """The comparison without its notes. ``outcome`` is the outcome's label."""
        held, order = self.held, self._order
        predictions = self._entry.predictions(of_every_row, order, slice(len(self.targets)))
        is_scored = self._entry.is_current[order]
        table = _observed_table(held).set_axis(self._rows.X.index[order[is_scored]])
        sizes = [len(test) for _, test in self._pairs]
        table["fold"] = np.repeat(np.arange(len(sizes)) + 1, sizes)[is_scored]
        calibrations = _calibrations(held, predictions, self.targets, level, outcome)
        for name, prediction in predictions.items():
            if not calibrations:
                table[name] = prediction.eta[0]
            for own in (models[name] for models in calibrations):
                title = name if own.output is None else f"{name}: {level_label(own.output)}"
                table[title] = own.means
        return Comparison(
            *score_tables(held, predictions, level),
            table.iloc[order[is_scored].argsort(kind="stable")],
            design,
            [],
            level,
            held.time,
            landmark_table(self._landmarks, self._every, of_every_row, order, level),
            _calibrations=calibrations,
            _outcome=outcome_name(self._rows.y),
        )


def as_one_split(rows: Rows) -> Splits:
    """The splits of a separate set of rows, all of which are held out."""
    return [(np.arange(0), np.arange(len(rows)))]


def _held_out_study(rows: Rows, order: Ints) -> Study:
    """The held-out rows' design, in which a row that is held out repeatedly is a cluster."""
    study = rows.study
    if len(np.unique(order)) < len(order) and not study.is_clustered:
        if study.units is None:
            study = replace(study, units=np.arange(len(rows)), unit_strata=np.zeros(len(rows), int))
        study = replace(study, is_clustered=True)
    return study.take(order)


def _require_contrast(held: HeldOut) -> None:
    if held.time is None:
        if not np.ptp(held.observed, axis=1).any():
            raise InputError("The outcome is the same in every held-out row.", "Test on more rows.")
    elif not held.observed.any():
        problem = f"No held-out row has the event by {held.time:g}."
        raise InputError(problem, "Choose a later " + parameter("time") + ".")
    elif not held.shows_survivors:
        problem = f"The held-out rows do not show who is free of the event at {held.time:g}: "
        raise InputError(
            problem + "at some time before it, none of them is at risk.",
            "Choose an earlier "
            + parameter("time")
            + "."
            + (" Or count time from when many have entered." if held.has_delayed_entry else ""),
        )


def _calibrations(
    held: HeldOut,
    predictions: Mapping[str, Prediction],
    targets: list[Target],
    level: float,
    outcome: str,
) -> list[ByModel]:
    family, found = held.family, list[ByModel]()
    if family.supports(Feature.MATCHED_SETS):
        return found
    for position, target in enumerate(targets):
        is_coded = scale_of(family) is MEAN
        name = (
            family.words.scale_name(outcome)
            if is_coded
            else family.words.mean_name(outcome, target)
        )
        found.append(
            {
                model: Calibration(
                    held, prediction.means[position], level, position, name, target.output
                )
                for model, prediction in predictions.items()
            }
        )
    return found


def _observed_table(held: HeldOut) -> pd.DataFrame:
    table = pd.DataFrame(held.y, columns=list(held.family.outcome_columns))
    if len(held.observed) > 1:
        table["observed"] = label_array(held.family.classes)[held.y.astype(int)]
    if "event" in table:
        table["event"] = label_array(held.family.classes)[table["event"].astype(int)]
        table = table[["time", "event", *["entry"] * held.has_delayed_entry]].copy()
    return table
