"""Checks of a survival outcome: reversed censoring flags, missing times, and misplaced strata."""

import re
from collections.abc import Mapping
from typing import Any

import pandas as pd

from pyrulefit._data.errors import InputError, either, parameter
from pyrulefit._data.messages import count, warn
from pyrulefit._data.schema import level_label

# CDISC's CNSR is 1 for censored. Published tables use the other two names either way round.
_FLAGS_OF_CENSORING, _DOUBTFUL_FLAGS = ("cnsr", "censored", "iscensored"), ("cens", "censor")
_LEAST_ROWS_WITHOUT_TIME, _MOST_OF_THEM, _FEW_OF_THEM = 5, 0.5, 0.1


def check_censoring_flag(name: str, status: pd.Series, negative: Any) -> None:
    """Raise or warn if the name of a status says that its ``negative`` value is the event.

    A comparison such as ``CNSR == 0`` keeps the column's name, so booleans are only warned of, and
    only where the name is a boolean's.
    """
    word, is_boolean = re.sub(r"[\W_]", "", name.casefold()), status.dtype.kind == "b"
    problem = (
        f"By its name, {name!r} marks the censored rows, but {level_label(negative)} is read as "
        "censored and any other value as an event."
    )
    cure = (
        f"If {level_label(negative)} is the event, give "
        + parameter("event", negative)
        + ". If it is censored, confirm that by naming the event's value in "
        + parameter("event")
        + "."
    )
    if word in _FLAGS_OF_CENSORING and not is_boolean:
        raise InputError(problem, cure)
    if word in (_FLAGS_OF_CENSORING[1:] if is_boolean else _DOUBTFUL_FLAGS):
        warn(problem, cure)


def refuse_times_missing_by_status(time: pd.Series, status: pd.Series, name: str) -> None:
    """Raise if most rows of one status lack a time, and few others do."""
    is_known = status.notna().to_numpy()
    is_missing = time.isna().to_numpy()[is_known]
    codes, labels = pd.factorize(status[is_known])
    for code in set(codes[is_missing].tolist()):
        own, others = is_missing[codes == code], is_missing[codes != code]
        is_typical = own.sum() >= _LEAST_ROWS_WITHOUT_TIME and own.mean() >= _MOST_OF_THEM
        if is_typical and len(others) and others.mean() <= _FEW_OF_THEM:
            raise InputError(
                f"The time is missing in {own.sum():,} of the {count(len(own), 'row')} with "
                f"{name!r} = {level_label(labels[code])}, and seldom otherwise. Leaving those rows "
                "out would bias every risk and hazard ratio.",
                "Give each row a time: that of its event, or if it is censored, the last time at "
                "which it was known to be free of the event.",
            )


def refuse_sampling_strata_alone(outcome: Any, arguments: Mapping[str, Any]) -> None:
    """Raise if a survival outcome has a survey's strata, and no other sign of a survey."""
    if not isinstance(outcome, pd.DataFrame) or "strata" in outcome:
        return
    is_survey = arguments["sample_weight"] is not None or arguments["clusters"] is not None
    if arguments["strata"] is not None and not is_survey:
        raise InputError(
            parameter("strata") + " names a survey's strata, which all share one baseline hazard, "
            "but there are no weights or clusters.",
            "For a stratified Cox model, give that column as "
            + either("Surv(strata=)", parameter("baseline_strata"))
            + ". For a stratified sample, give its weights in "
            + parameter("sample_weight")
            + " too, even if they are equal.",
        )
