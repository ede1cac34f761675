"""Checking and coding the table and outcome that a model is fitted to."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.utils import column_or_1d

from pyrulefit._data.arrays import Floats, Ints, Mask
from pyrulefit._data.errors import InputError, parameter
from pyrulefit._data.frames import as_frame, has_names
from pyrulefit._data.messages import count, warn
from pyrulefit._data.schema import Schema
from pyrulefit._families.survival.mistakes import refuse_times_missing_by_status
from pyrulefit._families.survival.outcome import as_survival, column_name
from pyrulefit._study.arguments import named_columns, refuse_reordered, study_of, values_of
from pyrulefit._study.people import Intervals
from pyrulefit._study.study import Study
from pyrulefit._study.unnamed_people import with_people

UNNAMED_OUTCOME = "y"
_LEAST_ROWS = 3
_DROP = "Fit with " + parameter("missing", "drop") + " to leave those rows out"
_CURE = _DROP + ", or " + parameter("missing", "impute") + " to keep them."


class TrainingData(NamedTuple):
    """The rows to fit, at their ``positions`` in the table. ``x`` has only gaps to be imputed."""

    schema: Schema
    x: Floats
    outcome: pd.Series | pd.DataFrame
    n_dropped: int
    study: Study
    positions: Ints
    is_subpopulation: bool = False
    n_merged: int = 0

    @property
    def has_intervals(self) -> bool:
        """Whether the table had several rows for some person."""
        return self.study.people is not None or self.n_merged > 0

    def ranges(self) -> dict[str, list[float]]:
        return {
            column.name: [float(np.nanmin(values)), float(np.nanmax(values))]
            for column, values in zip(self.schema.columns, self.x.T, strict=True)
            if column.is_numeric
        }


class Selection(NamedTuple):
    """The outcome and the study of the rows that are ``kept``, with counts of the others.

    A row with the weight 0 is not kept, and is in no count. ``n_merged`` rows were joined to the
    row before them, of which they only continued the follow-up.
    """

    outcome: pd.Series | pd.DataFrame
    study: Study
    kept: Mask
    n_without_outcome: int
    n_with_gaps: int
    n_merged: int = 0

    @property
    def n_dropped(self) -> int:
        return self.n_without_outcome + self.n_with_gaps


def predictors_of(X: Any, y: Any, arguments: Mapping[str, Any]) -> pd.DataFrame:
    """``X`` without the columns that the study arguments name, or that the outcome's id is."""
    frame = as_frame(X)
    named = [column for column in named_columns(arguments).values() if column in frame]
    if (survival := as_survival(y)) is not None and "id" in survival:
        named += [name for name in [column_name(survival, "id")] if name in frame]
    if len(set(named)) == frame.shape[1]:
        problem = "Every column of X is named by a study argument, so no predictor is left."
        raise InputError(problem, "Add the predictors to X.")
    return frame.drop(columns=named) if named else frame


def select_rows(
    frame: pd.DataFrame,
    y: Any,
    missing: str,
    values: Mapping[str, Any],
    event: Any = None,
    *,
    needs_people: bool = True,
) -> Selection:
    """The rows with an outcome, a positive weight and, if ``missing`` is "drop", no gaps.

    ``values`` has the values of any of the study arguments, and ``event`` is a survival model's.
    Intervals of follow-up without an id are refused if the caller ``needs_people``.
    """
    outcome = as_outcome(y, len(frame))
    refuse_reordered(frame, "y", y)
    if isinstance(outcome, pd.DataFrame):
        refuse_times_missing_by_status(outcome["time"], outcome["event"], outcome_name(outcome))
    is_unknown = lacks_outcome(outcome)
    has_gaps = frame.isna().any(axis=1).to_numpy() & ~is_unknown & (missing == "drop")
    usable = ~(is_unknown | has_gaps)
    if isinstance(outcome, pd.DataFrame) and needs_people:
        outcome = with_people(outcome, frame, ~is_unknown, values.get("clusters"))
    study, kept = study_of(usable, **values) if usable.any() else (Study(), usable)
    n_merged = 0
    if isinstance(outcome, pd.DataFrame) and kept.any() and _repeats_ids(outcome[~is_unknown]):
        intervals = Intervals.of(outcome, ~is_unknown, event)
        outcome, is_merged = intervals.merged(frame, values)
        n_merged = int(np.sum(kept & is_merged))
        study, kept = intervals.study(usable & ~is_merged, values)
    outcome = outcome.set_axis(frame.index)[kept]
    return Selection(outcome, study, kept, int(is_unknown.sum()), int(has_gaps.sum()), n_merged)


def _repeats_ids(outcome: pd.DataFrame) -> bool:
    return "id" in outcome and not outcome["id"].is_unique


def training_data(
    X: Any, y: Any, missing: str, event: Any = None, **arguments: Any
) -> TrainingData:
    """The usable rows, coded. ``arguments`` has any of ``fit``'s study arguments."""
    frame = predictors_of(X, y, arguments)
    rows = select_rows(frame, y, missing, values_of(X, arguments), event)
    schema = Schema.infer(frame, named=has_names(X))
    x = schema.encode(frame)
    if missing == "raise":
        schema.refuse_gaps(x, _CURE)
        if rows.n_without_outcome:
            raise InputError(
                f"The outcome {outcome_name(rows.outcome)!r} has "
                f"{count(rows.n_without_outcome, 'missing value')} (NaN).",
                _DROP + ".",
            )
    if (n_kept := int(rows.kept.sum())) < _LEAST_ROWS:
        raise ValueError(
            f"A fit needs at least {_LEAST_ROWS} usable rows, but there is "
            f"{count(n_kept, 'sample')} of {len(frame):,}. Add rows, or leave out the columns "
            "with the most gaps."
        )
    if rows.n_dropped:
        cause = "missing values" if missing == "drop" else "a missing outcome"
        warn(f"Dropped {count(rows.n_dropped, 'row')} of {len(frame):,} with {cause}.")
    if not rows.kept.all():
        # A level that only dropped rows had is not one that the model has seen.
        schema = Schema.infer(frame[rows.kept], named=schema.named)
        x = schema.encode(frame[rows.kept])
    is_subpopulation = n_kept + rows.n_dropped + rows.n_merged < len(frame)
    positions = np.flatnonzero(rows.kept)
    return TrainingData(
        schema,
        x,
        rows.outcome,
        rows.n_dropped,
        rows.study,
        positions,
        is_subpopulation,
        rows.n_merged,
    )


def as_outcome(y: Any, n_rows: int) -> pd.Series | pd.DataFrame:
    if y is None:
        raise ValueError("A fit requires y to be passed, but the target y is None.")
    if (survival := as_survival(y)) is not None:
        y = survival
    elif isinstance(y, pd.DataFrame) and y.shape[1] == 1:
        y = y.iloc[:, 0]
    elif isinstance(y, pd.Categorical | pd.CategoricalIndex):
        y = pd.Series(y)
    elif not isinstance(y, pd.Series):
        # As objects, so that a NaN among text labels does not become the label "nan".
        values = np.array(y, dtype=object) if isinstance(y, list | tuple) else y
        y = pd.Series(column_or_1d(values, warn=True)).infer_objects()
        y = y.mask(np.ma.getmaskarray(values).ravel()) if np.ma.is_masked(values) else y
    if len(y) != n_rows:
        raise ValueError(f"X has {n_rows:,} rows, but y has {len(y):,}. They must match.")
    return (
        y if survival is not None else y.rename(UNNAMED_OUTCOME if y.name is None else str(y.name))
    )


def outcome_name(outcome: pd.Series | pd.DataFrame) -> str:
    return column_name(outcome, "event") if isinstance(outcome, pd.DataFrame) else str(outcome.name)


def lacks_outcome(outcome: pd.Series | pd.DataFrame) -> Mask:
    return pd.DataFrame(outcome).isna().any(axis=1).to_numpy()


def as_single(outcome: pd.Series | pd.DataFrame) -> pd.Series:
    if isinstance(outcome, pd.DataFrame):
        raise InputError("The outcome is a time to an event.", "Fit it with RuleFitSurvival.")
    return outcome
