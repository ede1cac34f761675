"""How the results of a survival model are named and worded."""

from collections.abc import Mapping
from typing import Any, Protocol

import numpy as np
import pandas as pd

from pyrulefit._data.arrays import Floats, Mask
from pyrulefit._data.errors import either, parameter
from pyrulefit._data.schema import level_label
from pyrulefit._families.outcomes import Target
from pyrulefit._families.survival.curves import Curves
from pyrulefit._families.survival.follow_up import FollowUp
from pyrulefit._families.words import Assumption, Labelled, Words, event_noun

_PLAIN_EVENTS = ("1", "2", "true", "yes", "y")


class _Causes(Labelled, Protocol):
    @property
    def outputs(self) -> tuple[Any, ...]: ...

    @property
    def curves(self) -> list[Curves]: ...

    @property
    def cuts(self) -> tuple[float, ...]: ...

    def curve_times(self, stratum: int) -> Floats: ...

    def output_position(self, output: Any) -> int: ...


class CoxWords(Words):
    outcome = "a survival outcome"
    regression = "Cox regression"
    assumptions = (
        "each hazard ratio is the same at all times (proportional hazards), and that censoring is "
        "unrelated to the hazard, given the predictors"
    )
    assumption = Assumption(
        "proportional hazards",
        "changes over time",
        "Read its hazard ratio as an average over the follow-up, or give cut points in "
        + parameter("periods")
        + "."
        + either(
            " To adjust for it without a ratio, give it as Surv's strata.",
            " To adjust for it without a ratio, give it as " + parameter("baseline_strata") + ".",
        ),
    )
    scale = "log hazard of {}"
    mean = short_mean = "risk"
    ratio = "hazard ratio"
    link = "log hazard"
    quantity = "hazard"
    prediction = "predicted risk"

    family: _Causes

    @property
    def assumed(self) -> str:
        if not (cuts := self.family.cuts):
            return self.assumptions
        return (
            f"each hazard ratio is constant within {len(cuts) + 1} periods of follow-up, cut at "
            f"time {', '.join(f'{cut:.10g}' for cut in cuts)}, and that censoring is unrelated to "
            "the hazard, given the predictors. The coefficients of linear terms could differ "
            "between periods, under a horseshoe prior on the differences if they were penalized"
        )

    def subject(self, outcome: str, output: Any = None) -> str:
        label = level_label(self.family.outputs[self.family.output_position(output)])
        is_plain = len(self.family.outputs) == 1 and label.casefold() in _PLAIN_EVENTS
        return event_noun(outcome) if is_plain else f"{outcome} = {label}"

    def mean_name(self, outcome: str, target: Target) -> str:
        subject = self.subject(outcome, target.output)
        time = "each time" if target.time is None else f"time {target.time:g}"
        name = f"risk of {subject} by {time}"
        if target.is_restricted_mean:
            spent = "without" if len(self.family.outputs) == 1 else "not lost to"
            name = f"mean time {spent} {subject} up to {time}"
        return f"{name}, if event-free at {target.given:g}" if target.given else name

    def described(self, y: Floats, outcome: str) -> dict[str, Any]:
        """The status, any entry time and the exit time. A single cause is shown as yes or no."""
        rows = FollowUp.of(y)
        name = outcome if self.subject(outcome) == event_noun(outcome) else self.subject(outcome)
        status: dict[str, Any] = {name: rows.cause.astype(float)}
        if len(self.family.outputs) > 1:
            labels = ["censored", *map(level_label, self.family.outputs)]
            status = {outcome: pd.Categorical.from_codes(rows.cause, labels)}
        entry = {"Time of entry": rows.entry} if rows.has_delayed_entry else {}
        return status | entry | {"Time of event or censoring": rows.time}

    def outcome_groups(self, y: Floats, outcome: str) -> dict[str, Mask]:
        codes = FollowUp.of(y).cause
        causes = enumerate(self.family.outputs, start=1)
        return {f"{outcome} = {level_label(cause)}": codes == code for code, cause in causes}

    def parameter_columns(self, parameters: Mapping[str, Floats], output: int) -> dict[str, Floats]:
        """The cumulative baseline hazards, at the times between which they are linear."""
        columns = {}
        for stratum, curves in enumerate(self.family.curves):
            times = self.family.curve_times(stratum)
            hazards = curves.cumulative(parameters["baseline"], times)[:, output]
            for time, draws in zip(times, hazards, strict=True):
                columns[f"baseline_{stratum}_{np.format_float_positional(time, trim='-')}"] = draws
        return columns
